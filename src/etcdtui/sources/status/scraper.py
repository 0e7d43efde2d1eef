"""Asking a member for its /metrics and /health, which --metrics allows.

A log gives us only a port number. The address is always loopback on the host that the log came
from, so nothing in a log can send us elsewhere.
"""

import re
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from etcdtui.sources.disk import NOT_INSTALLED, Disk
from etcdtui.sources.events import Notice, Origin, Source, Trouble
from etcdtui.sources.following.follow import Part
from etcdtui.sources.metrics import MAX_SCRAPE_BYTES
from etcdtui.sources.status.host import time_us_on
from etcdtui.sources.status.live import LiveFile
from etcdtui.sources.status.member import From, MemberStatus

_SCRAPE_INTERVAL_S = 5
_TIMEOUT_S = 10
_HEALTH_TIMEOUT_S = 3  # without a leader it answers at once; with one it reads a key
_MAX_PORTS = 9
_KUBEADM_PORT = 2381
_LOOPBACK = re.compile(r"(?:^|http://)(?:127\.0\.0\.1|localhost|0\.0\.0\.0|\[::\]):(\d{1,5})")
_BY_HAND = "save the output of curl on its /metrics, and give that file as a source"
# curl's exit statuses.
_NOT_HTTP, _REFUSED, _CUT_SHORT, _TIMED_OUT, _TOO_LARGE = 1, 7, 18, 28, 63


@dataclass(frozen=True)
class _Answer:
    body: bytes = b""
    http_status: int = 0
    error: str = ""
    is_silent: bool = False  # nothing listens, or nothing came in time


@dataclass(frozen=True)
class Target:
    """Names a port to scrape, and the log or manifest that gave it."""

    port: int
    log_path: str
    name: str
    file: LiveFile
    is_own_host: bool  # otherwise the log may be a copy, and silence here proves nothing


def _get(disk: Disk, url: str, timeout_s: int) -> _Answer:
    # -q: no .curlrc. curl follows no redirect unless it is told to.
    options = ("-q", "--silent", "--show-error", "--noproxy", "*", "--max-time", str(timeout_s))
    limit = ("--max-filesize", str(MAX_SCRAPE_BYTES))
    run = disk.run(("curl", *options, *limit, "--write-out", "\n%{http_code}", url))
    text, tail = b"", b""
    for chunk in run.output:
        text += chunk[: MAX_SCRAPE_BYTES + 8 - len(text)]
        tail = (tail + chunk)[-3:]
    body = text[: -len(b"\n200")]
    if not run.status:
        return _Answer(body, int(tail) if tail.isdigit() else 0)
    reasons = {
        NOT_INSTALLED: "curl is not installed",
        _REFUSED: "nothing listens on that port",
        _CUT_SHORT: "the answer was cut short",
        _NOT_HTTP: "the answer is not HTTP",
        _TOO_LARGE: f"the answer is over the limit of {MAX_SCRAPE_BYTES >> 20} MiB",
        _TIMED_OUT: "the answer stopped half-way" if body else f"no answer in {timeout_s} s",
    }
    error = reasons.get(run.status) or run.errors.strip() or f"curl failed with {run.status}"
    return _Answer(error=error, is_silent=run.status in (_REFUSED, _TIMED_OUT) and not body)


def _what_is_wrong(answer: _Answer) -> str:
    if answer.error:
        return answer.error
    if 300 <= answer.http_status < 400:
        return f"the answer was HTTP {answer.http_status}, a redirect, which we don't follow"
    if answer.http_status != 200:
        return f"the answer was HTTP {answer.http_status}"
    if b"etcd_server_id" not in answer.body:
        return "the answer is not etcd's metrics"
    # Without a length to go by, curl takes a closed connection for the end.
    return "" if answer.body.endswith(b"\n") else "the answer was cut short"


def _alarms(disk: Disk, port: int) -> tuple[str, ...] | None:
    """Return the alarms that /health names, or None if it fails for another reason."""
    body = _get(disk, f"http://127.0.0.1:{port}/health", _HEALTH_TIMEOUT_S).body
    if named := re.findall(rb"ALARM (NOSPACE|CORRUPT)", body):
        return tuple(alarm.decode() for alarm in named)
    return () if re.search(rb'"health": ?"true"', body) else None


def scrape(disk: Disk, target: Target) -> Source:
    """Scrape once. A failure is both told and kept, so that it can't pass for an all-clear."""
    url = f"http://127.0.0.1:{target.port}/metrics"
    answer = _get(disk, url, _TIMEOUT_S)
    error = _what_is_wrong(answer)
    time_us = time_us_on(disk)
    if error:
        yield Notice(Trouble.NOTE, disk.host, f"no metrics from {url}: {error}")
    else:
        yield from target.file.add_scrape(answer.body, time_us)
    found = re.search(rb'^etcd_server_id\{server_id="([0-9a-f]{1,16})"', answer.body, re.M)
    status = MemberStatus(
        From.METRICS,
        time_us,
        member_id=found[1].decode() if found else "",
        name=target.name,
        log_path=target.log_path,
        is_running=False if answer.is_silent and target.is_own_host else None,
        alarms=None if error else _alarms(disk, target.port),
        error=error,
    )
    yield from target.file.add_status(status)


def _has_address(urls: str) -> bool:
    """Return whether this host has the IPv4 address in a URL. Binding to it sends nothing."""
    if not (found := re.search(r"//(\d+(?:\.\d+){3}|localhost):", urls)):
        return False
    with socket.socket() as probe:
        try:
            probe.bind((found[1], 0))
        except OSError:
            return False
    return True


def target_of(
    settings: dict[str, str], origin: Origin, log_path: str, found: bool
) -> Target | None:
    """Return what to scrape for these settings. `found` says that we found them on their host."""
    listed = (settings.get(f"listen-{use}-urls", "") for use in ("metrics", "client"))
    ports = [int(port) for urls in listed for port in _LOOPBACK.findall(urls)]
    if "kube-system_etcd-" in log_path:  # its start may have been rotated away
        ports.append(_KUBEADM_PORT)
    if not ports:
        return None
    peer_urls = settings.get("initial-advertise-peer-urls", "")
    is_own_host = found or bool(origin.host) or _has_address(peer_urls)
    file = LiveFile(f"{origin.host}:http://127.0.0.1:{ports[0]}/metrics".removeprefix(":"), origin)
    return Target(ports[0], log_path, settings.get("name", ""), file, is_own_host)


class Repeated:
    """Repeats a request every so often, while following."""

    def __init__(self, ask: Callable[[], Source], every_s: float) -> None:
        self._ask, self._every_s = ask, every_s
        self._due_s = time.monotonic() + every_s

    def poll(self) -> Source:
        if time.monotonic() >= self._due_s:
            yield from self._ask()
            self._due_s = time.monotonic() + self._every_s  # from its end, so a sick host gets rest


def scrape_targets(disk: Disk, named: list[Target | None], followed: list[Part]) -> Source:
    """Scrape the last target of each port, and add it to `followed` to be scraped from then on.

    Those that answer are scraped twice now, since only the difference shows the present.
    """
    by_port = {target.port: target for target in named if target}
    if named and not by_port:
        text = f"no metrics: the logs name no plain HTTP port on loopback; {_BY_HAND}"
        yield Notice(Trouble.NOTE, disk.host, text)
    targets = list(by_port.values())[-_MAX_PORTS:]
    answered = []
    for target in targets:
        events = list(scrape(disk, target))
        yield from events
        if not isinstance(events[0], Notice):
            answered.append(target)
    if answered:
        time.sleep(_SCRAPE_INTERVAL_S)
    for target in answered:
        yield from scrape(disk, target)
    followed += [Repeated(partial(scrape, disk, target), _SCRAPE_INTERVAL_S) for target in targets]
