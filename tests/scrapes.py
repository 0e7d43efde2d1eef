"""Scrapes of /metrics, and a server on loopback that gives them."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from logbook import id_of
from support import START, program

BOUNDS_MS = [2**power for power in range(14)]
QUICK, SLOW = [1.5] * 200, [1.5] * 100 + [100] * 100


def histogram(name, times_ms, label=""):
    for bound_ms in [*BOUNDS_MS, float("inf")]:
        le = f"{bound_ms / 1000:g}".replace("inf", "+Inf")
        count = sum(ms <= bound_ms for ms in times_ms)
        yield f'{name}_bucket{{{label}{label and ","}le="{le}"}} {count}'
    labels = f"{{{label}}}" if label else ""
    yield f"{name}_sum{labels} {sum(times_ms) / 1000}"
    yield f"{name}_count{labels} {len(times_ms)}"


def scrape(name, syncs_ms=QUICK, started=0, **round_trips_ms):
    lines = [
        "# HELP etcd_server_id Server or member ID in hexadecimal format.",
        f'etcd_server_id{{server_id="{id_of(name)}"}} 1',
        f"process_start_time_seconds {START.timestamp() + started}",
        *histogram("etcd_disk_wal_fsync_duration_seconds", syncs_ms),
        *histogram("etcd_disk_backend_commit_duration_seconds", QUICK),
    ]
    for peer, ms in round_trips_ms.items():
        to = f'To="{id_of(peer)}"'
        lines += histogram("etcd_network_peer_round_trip_time_seconds", [ms] * 10, to)
    return "\n".join([*lines, ""])


@contextmanager
def metrics_server():
    """Answers as member a does, and notes the paths that it is asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            self.send_response(self.server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(self.server.body if self.server.status == 200 else b"")

        def log_message(self, *_):
            pass

    program("curl")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.body = [], 200, scrape("a").encode()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
