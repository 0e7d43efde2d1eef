"""A cluster's members, with or without a log of their own."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field

from etcdtui import units
from etcdtui.analysis.config.starts import Start

_STARTS_SEARCHED = 30
_THIS_MEMBER = "this member"


@dataclass(eq=False)
class Member:
    name: str
    ids: list[int]  # more than one if it was removed and added again
    node: int | None = None  # None: we don't have its log
    peer_url: str = ""
    starts: list[Start] = field(default_factory=list)
    client_url: str = ""  # from a status; a start has it among its settings
    # Not a member, but the lines of a merged file that could be any member's.
    is_unattributed: bool = False
    may_lack_lines: bool = False  # some of its own may have lost their label in an export
    mentioned: dict[str, str] = field(default_factory=dict)  # settings seen outside a start
    is_nameless: bool = False  # it wrote a paste that names no host, so `name` is only the file's
    dialled_at: str = ""  # the address in its peers' errors

    def start_before(self, time_us: int) -> Start | None:
        at = bisect_right(self.starts, time_us, key=lambda start: start.time_us)
        return self.starts[at - 1] if at else None

    def setting(self, name: str) -> object:
        """Return a setting from the latest start that logged it. A failed start logs few."""
        latest = [*self.starts[: -_STARTS_SEARCHED - 1 : -1], *self.starts[:1]]
        logged = (start.settings[name] for start in latest if name in start.settings)
        return next(logged, self.mentioned.get(name) or None)

    @property
    def is_only_an_id(self) -> bool:
        """Whether no source gives it a name."""
        return any(self.name == f"{each:x}" for each in self.ids)

    @property
    def described(self) -> str:
        """The name to use in a sentence. If we know only an id, its address is added."""
        if self.is_nameless:
            return _THIS_MEMBER
        address = self.peer_url or self.dialled_at or self.client_url.rpartition("//")[2]
        return f"{self.name} ({address})" if address and self.is_only_an_id else self.name

    @property
    def quota_bytes(self) -> int | None:
        quota = self.setting("quota-backend-bytes")
        return quota if isinstance(quota, int) and quota > 0 else None


def capitalised(text: str) -> str:
    """Capitalise "this member" wherever it begins a sentence. Real names keep their case."""
    return re.sub(rf"(?:^|(?<=\. )){_THIS_MEMBER}", _THIS_MEMBER.capitalize(), text)


def names(members: Iterable[Member], last: str = "and") -> str:
    return units.listed([member.described for member in members], last)


@dataclass(eq=False)
class Roster:
    cluster_id: str
    members: list[Member]
    is_complete: bool  # a log lists the members. Otherwise there may be more than were mentioned

    @property
    def logged(self) -> list[Member]:
        return [member for member in self.members if member.node is not None]

    @property
    def nodes(self) -> list[int]:
        return [member.node for member in self.members if member.node is not None]

    def with_id(self, identifier: int) -> Member | None:
        return next((member for member in self.members if identifier in member.ids), None)

    def on_node(self, node: int) -> Member:
        return next(member for member in self.members if member.node == node)

    def in_order(self, members: Iterable[Member | None]) -> list[Member]:
        """Return these members once each, in the roster's order."""
        wanted = set(members)
        return [member for member in self.members if member in wanted]
