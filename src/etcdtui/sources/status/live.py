"""A file that grows by a scrape or a status at a time, for as long as we follow a host."""

import time
from dataclasses import replace
from datetime import UTC, datetime

from etcdtui.sources.events import LogFile, Origin, Source, Text
from etcdtui.sources.metrics import SCRAPE_BEGINS, lines_to_keep
from etcdtui.sources.status.member import MemberStatus, line_of


class LiveFile:
    """Collects repeated scrapes and statuses in one file each: the index holds only so many."""

    def __init__(self, path: str, origin: Origin) -> None:
        log = LogFile(path, origin, time.time(), is_witness=True)
        self._scrapes = replace(log, is_scrape=True)
        self._statuses = replace(log, is_status=True)

    def add_status(self, status: MemberStatus) -> Source:
        yield Text(self._statuses, line_of(status).encode())

    def add_scrape(self, text: bytes, time_us: int) -> Source:
        when = datetime.fromtimestamp(time_us / 1e6, UTC)
        heading = f"{when:%Y-%m-%dT%H:%M:%S.%fZ} {SCRAPE_BEGINS}"
        # A file's last line is held back until more comes, so a scrape ends with one of no use.
        lines = [heading.encode(), *lines_to_keep(text).values(), b"# end", b""]
        yield Text(self._scrapes, b"\n".join(lines))
