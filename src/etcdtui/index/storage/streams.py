"""Files, and the streams in them: one writer's lines, from one start to the next."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from etcdtui.parsing.formats import PARTLY_READ
from etcdtui.parsing.messages import text_fields
from etcdtui.parsing.record import Record
from etcdtui.sources.events import LogFile

_HEX_ID = re.compile(r"[0-9a-f]{1,16}")
UNATTRIBUTED = "unattributed"  # the label of a merged file's lines that don't say whose they are


@dataclass(eq=False)
class FileSummary:
    """Counts what was found in one file, for the Sources view."""

    log: LogFile
    forms: Counter[str] = field(default_factory=Counter)
    lines: int = 0
    records: int = 0  # etcd's
    other: int = 0
    damaged: int = 0
    first_damaged_line: int = 0
    withheld: int = 0  # by journalctl
    zoneless: int = 0
    excluded: int = 0  # by --since and --until
    repeated: int = 0  # also in another file
    stray_dates: int = 0
    is_timeless: bool = False  # no line has a time
    is_merged: bool = False  # several members' lines, mixed and unlabelled
    has_lost_labels: bool = False  # only some of those lines are unlabelled

    @property
    def partly_read(self) -> int:
        """The number of its records that were made from fragments."""
        return sum(count for form, count in self.forms.items() if form.endswith(PARTLY_READ))


@dataclass(eq=False)
class Stream:
    number: int
    file: FileSummary
    label: str  # the pod or host in the lines' prefix
    first_us: int = 0  # 0 until it has a record of etcd's
    last_us: int = 0
    started: bool = False  # it holds a start's settings
    has_stepped_back: bool = False  # it begins earlier than the lines above it end
    member_id: str = ""
    cluster_id: str = ""
    name: str = ""
    peer_url: str = ""
    data_dir: str = ""
    # At each restart, k3s and RKE2 run an etcd on a copy of the data. It is not the member.
    is_throwaway: bool = False
    is_placed: bool = True  # False for a witness whose host has no member that we know

    @property
    def is_unattributed(self) -> bool:
        return self.file.is_merged and self.label == UNATTRIBUTED

    def forget_writer(self) -> None:
        """Mark the stream as unattributed, once its lines turn out to be several members'."""
        self.label = UNATTRIBUTED
        self.member_id = self.cluster_id = self.name = self.peer_url = self.data_dir = ""

    def learn(self, record: Record, startup: bool) -> None:
        """Fill in the writer's ids, name and paths from a record that may state them."""
        fields = values_of(record)
        self.member_id = self.member_id or member_id(fields.get("local-member-id"))
        self.cluster_id = self.cluster_id or member_id(fields.get("cluster-id"))
        if isinstance(folder := fields.get("data-dir"), str):  # also as it closes
            self.data_dir = self.data_dir or folder
            self.name = self.name or str(fields.get("name") or "")
        if startup:
            published = re.match(r"\{Name:(\S+)", str(fields.get("local-member-attributes")))
            self.name = self.name or str(published[1] if published else fields.get("name") or "")
            self.peer_url = self.peer_url or first_url(fields.get("initial-advertise-peer-urls"))
            self.is_throwaway |= str(fields.get("data-dir")).endswith("etcd-tmp")
        if self.is_throwaway:
            self.peer_url = ""  # it listens on a port of its own


def values_of(record: Record) -> dict[str, Any]:
    """Return a record's fields, with those that raft puts inside its message."""
    return text_fields(record.msg) | record.fields


def member_id(value: object) -> str:
    """Return an id as hex, or "" if it is 0 or no id. Three warnings give it as a number."""
    text = f"{value:x}" if isinstance(value, int) else str(value)
    return text.lstrip("0") if _HEX_ID.fullmatch(text) else ""


def first_url(urls: object) -> str:
    found = re.search(r"\w+://[^\s,'\"]+", str(urls))
    return found[0] if found else ""
