"""Starts side by side."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from etcdtui.analysis.config.meanings import Version, meaning_of
from etcdtui.analysis.config.settings import (
    BOOTSTRAP,
    SHOULD_MATCH,
    SHOWN_ONLY_BY_A_FLAG,
    UNSET,
    Value,
    names_the_node,
)
from etcdtui.analysis.config.starts import Start
from etcdtui.parsing.secrets import MASK, is_secret, mask_secrets

Status = Literal["differs", "identity", "same"]
STATUSES: tuple[Status, ...] = ("differs", "identity", "same")
_NOTHING = (0, "0s", "", ())


class ConfigColumn(NamedTuple):
    node: int
    start: Start | None  # None: this node's log has no start


@dataclass(frozen=True)
class Setting:
    name: str
    values: list[Value | None]  # None: not logged. Secrets are masked
    odd: list[bool]  # in the minority
    status: Status
    why: str
    defaults: list[Value | None]  # of each column's version. None: it has none, or isn't known
    is_changed: bool  # some start has another value than its default

    def holders_of_items(self) -> dict[str, list[int]]:
        """Return the columns that have each item, if the values are lists."""
        lists = {at: value for at, value in enumerate(self.values) if isinstance(value, tuple)}
        items = sorted({item for value in lists.values() for item in value})
        return {item: [at for at, value in lists.items() if item in value] for item in items}


@dataclass(frozen=True)
class ConfigDiff:
    columns: list[ConfigColumn]
    settings: list[Setting]  # real differences first

    @property
    def is_a_comparison(self) -> bool:
        return sum(bool(start) for _, start in self.columns) > 1

    def having(self, status: Status) -> list[Setting]:
        return [setting for setting in self.settings if setting.status == status]

    @property
    def clusters(self) -> int:
        nodes = {node: start.cluster_id for node, start in self.columns if start}
        return len(set(nodes.values()) - {""})


def columns_for(starts: Sequence[Start], nodes: Sequence[int], every: bool) -> list[ConfigColumn]:
    """Return a column for each node's latest start, or for every start."""
    columns = []
    for node in nodes:
        own: list[Start | None] = [start for start in starts if start.node == node]
        columns += [ConfigColumn(node, start) for start in (own if every else own[-1:]) or [None]]
    return columns


def _masked(name: str, value: Value | None) -> Value | None:
    if value and value != UNSET and is_secret(name):
        return MASK
    if isinstance(value, tuple):
        return tuple(map(mask_secrets, value))
    flag = f"--{name}="  # some values are known as secrets only after their flag
    return mask_secrets(flag + value).removeprefix(flag) if isinstance(value, str) else value


def _bootstraps_clash(starts: Sequence[Start]) -> bool:
    """Return whether new members' lists overlap but disagree. A late joiner's only adds names."""
    first_starts = (start for start in starts if not start.is_restart)
    new = [s for s in first_starts if s.settings.get("initial-cluster-state") == "new"]
    lists = [set(v) for s in new if isinstance(v := s.settings.get("initial-cluster"), tuple)]
    return any(a & b and a - b and b - a for a in lists for b in lists)


def _version_of(start: Start | None) -> Version | None:
    version = str(start.settings.get("etcd-version")) if start else ""
    found = re.match(r"(\d{1,3})\.(\d{1,3})", version)
    return (int(found[1]), int(found[2])) if found else None


def _is_changed(value: Value | None, default: Value | None) -> bool:
    """Return whether a logged value is not the default. Nothing, 0 and 0s are all alike."""
    if value is None or default is None or value == UNSET:
        return False
    return value != default and not (value in _NOTHING and default in _NOTHING) and value != ""


def compare_starts(columns: list[ConfigColumn]) -> ConfigDiff:
    starts = [start for _, start in columns if start]
    # If any version states a setting, a start that doesn't is silent on it, not at the default.
    stated = {name for start in starts for name in start.stated}
    stated -= {name for name in stated if name.endswith(("-file", "-cert-auth"))}
    one_node = len({column.node for column in columns}) == 1
    versions = [_version_of(start) for _, start in columns]
    settings = []
    for name in sorted({name for start in starts for name in start.settings}):
        unset = meaning_of(name).default if name in SHOWN_ONLY_BY_A_FLAG else UNSET
        unset = None if name in stated or name.startswith("initial-cluster") else unset
        values = [
            start.settings.get(name, unset if start.lists_flags else None) if start else None
            for _, start in columns
        ]
        counts = Counter(value for value in values if value is not None)
        status: Status = "same" if len(counts) <= 1 else "differs"
        if status == "differs" and names_the_node(name):
            moved = one_node and name not in BOOTSTRAP
            clash = name == "initial-cluster" and _bootstraps_clash(starts)
            status = "differs" if moved or clash else "identity"
        most = max(counts.values(), default=0)
        usual = [value for value, count in counts.items() if count == most]
        # With no majority, mark what changed for one node, and everything for several.
        usual = usual[:1] if len(usual) == 1 or one_node else []
        odd = [status == "differs" and value is not None and value not in usual for value in values]
        why = SHOULD_MATCH.get(name, "") if status == "differs" else ""
        defaults = [meaning_of(name).default_in(version) for version in versions]
        is_changed = any(map(_is_changed, values, defaults))
        masked = [_masked(name, value) for value in values]
        settings.append(Setting(name, masked, odd, status, why, defaults, is_changed))
    settings.sort(key=lambda setting: (STATUSES.index(setting.status), not setting.why))
    return ConfigDiff(columns, settings)


def differing_parts(texts: Sequence[str], width: int = 28) -> list[str]:
    """Shorten long values by cutting what they all share: their ends first, then the middle."""
    words = [re.findall(r"[^\W_]+|[\W_]", text) for text in texts]
    if len(set(texts)) < 2:
        return list(texts)
    shortest = min(map(len, words))
    head = next((i for i in range(shortest) if len({w[i] for w in words}) > 1), shortest)
    rest = shortest - head
    tail = next((i for i in range(rest) if len({w[-1 - i] for w in words}) > 1), rest)
    for context in (2, 1, 0):
        start, cut = max(0, head - context), max(0, tail - context)
        before, after = "…" if start else "", "…" if cut else ""
        parts = [before + "".join(w[start : len(w) - cut]) + after for w in words]
        if max(map(len, parts)) <= width:
            return parts
    shared = set.intersection(*map(set, words))
    own = [[word for word in each if word not in shared and word.isalnum()] for each in words]
    return ["…".join(["", *each, ""]) for each in own] if len(set(map(tuple, own))) > 1 else parts
