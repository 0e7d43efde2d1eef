"""A scrape of /metrics, cut down to the lines that we read."""

from dataclasses import replace

from etcdtui.sources.events import End, LogFile, Notice, Source, Text, Trouble

MAX_SCRAPE_BYTES = 16 << 20  # etcd's is about 200 kB
SCRAPE_BEGINS = "# scrape"  # after its time, before each of our own scrapes
_ID = b"etcd_server_id"
_READ = (
    _ID,
    b"process_start_time_seconds",
    b"etcd_disk_wal_fsync_duration_seconds",
    b"etcd_disk_backend_commit_duration_seconds",
    b"etcd_network_peer_round_trip_time_seconds",
    b"etcd_server_heartbeat_send_failures_total",
    *(b"etcd_server_has_leader", b"etcd_server_is_leader", b"etcd_server_is_learner"),
    *(b"etcd_server_proposals_committed_total", b"etcd_server_version"),
    *(b"etcd_mvcc_db_total_size", b"etcd_debugging_mvcc_db_total_size"),
    *(b"etcd_server_quota_backend_bytes", b"etcd_debugging_server_alarms"),
)


def lines_to_keep(text: bytes) -> dict[int, bytes]:
    """Return the lines of a scrape that we read, by their numbers."""
    return {n: line for n, line in enumerate(text.split(b"\n"), 1) if line.startswith(_READ)}


def scrape_in(log: LogFile, text: bytes) -> Source:
    """Yield the scrapes that were saved in one file, each as a file of its own."""
    if len(text) >= MAX_SCRAPE_BYTES:
        limit = f"is over the limit of {MAX_SCRAPE_BYTES >> 20} MiB for metrics"
        yield Notice(Trouble.FAILED, log.path, limit)
        return
    for kept in _each_scrape(lines_to_keep(text)):
        own = replace(log, is_witness=True, is_scrape=True, line_jumps=list(enumerate(kept, 1)))
        yield from (Text(own, b"\n".join([*kept.values(), b""])), End(own))


def _each_scrape(lines: dict[int, bytes]) -> list[dict[int, bytes]]:
    """Split scrapes that were joined into one file. A series that comes again begins the next."""
    scrapes: list[dict[int, bytes]] = [{}]
    seen: set[bytes] = set()
    for number, line in lines.items():
        series = line.rpartition(b" ")[0]
        series = _ID if series.startswith(_ID) else series
        if series in seen:
            scrapes.append({})
            seen.clear()
        seen.add(series)
        scrapes[-1][number] = line
    return scrapes
