"""How the user asked for the sources to be read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    memory_bytes: int
    follow: bool = False
    sudo: bool = False
    since_s: float | None = None
    with_witnesses: bool = False  # read other programs' lines about etcd, and saved metrics
    lists_witnesses: bool = False  # and list those lines among the records
    needs_an_end: bool = False  # nothing is shown until every source has ended
    with_metrics: bool = False  # scrape each member
