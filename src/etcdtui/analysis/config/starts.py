"""Each time that a node's etcd started, and the settings that it logged."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from etcdtui.analysis.config.settings import Value, canonical, comparable
from etcdtui.index.storage.records import Records
from etcdtui.index.storage.streams import member_id, values_of
from etcdtui.parsing.catalogue import OPENING, Topic
from etcdtui.units import MINUTE_US

_TOPICS = (*OPENING, Topic.SETTING, Topic.IDENTITY)
_PROOF = (Topic.ARGUMENTS, Topic.SETTINGS, Topic.SETTING, Topic.IDENTITY)
_TLS_FILES = {"cert": "cert-file", "key": "key-file", "trusted-ca": "trusted-ca-file"}


@dataclass(eq=False)
class Start:
    records: Records
    node: int
    time_us: int
    rows: dict[Topic, list[int]] = field(default_factory=dict)
    is_apart: bool = False  # in a cluster that it founded itself, though with the old one's ids

    @property
    def row(self) -> int:
        return next(self.rows[t][0] for t in (Topic.SETTINGS, *_TOPICS) if t in self.rows)

    @property
    def first_row(self) -> int:
        return min(rows[0] for rows in self.rows.values())

    @property
    def lists_flags(self) -> bool:
        """Whether a flag that isn't here was really not given."""
        return Topic.ARGUMENTS in self.rows and Topic.CONFIG_FILE not in self.rows

    @property
    def config_file(self) -> str:
        loaded = next(iter(self._values(Topic.CONFIG_FILE)), {})
        in_text = re.search(r'from "?([^" ]+)', str(loaded.get("msg")))
        return str(loaded.get("path") or (in_text[1] if in_text else ""))

    def _values(self, *topics: Topic) -> list[dict[str, Any]]:
        rows = (row for topic in topics for row in self.rows.get(topic, ()))
        records = (self.records.record(row, masked=False) for row in rows)
        return [{"msg": record.msg} | values_of(record) for record in records]

    @cached_property
    def _identity(self) -> dict[str, Any]:
        return next(iter(self._values(Topic.IDENTITY)), {})

    @property
    def cluster_id(self) -> str:
        return member_id(self._identity.get("cluster-id"))

    @property
    def member_id(self) -> str:
        return member_id(self._identity.get("local-member-id"))

    @property
    def is_restart(self) -> bool:
        restarted = str(self._identity.get("msg")).startswith("restarting")
        return restarted or self.stated.get("member-initialized") is True

    @cached_property
    def stated(self) -> dict[str, Value]:
        """The settings that etcd itself says are in effect."""
        found: dict[str, Any] = {}
        for values in self._values(Topic.BANNER, Topic.SETTING, Topic.SETTINGS):
            msg = values.pop("msg")
            prefix = "peer-" if "peer" in msg[:20] else ""
            if info := values.pop("tls-info", None) or values.pop("peer-tls-info", None):
                values = {prefix + name: value for name, value in _tls(str(info)).items()}
            elif msg == "force new cluster":
                values = {"force-new-cluster": True}
            elif "quota" in msg:
                values = {"quota-backend-bytes": values.get("quota-size-bytes", 0)}
            found |= values
        for noise in ("environment-variable", "logger", "stack"):
            found.pop(noise, None)
        if "feature-gates" in found:  # from 3.6, where the fields they replace are always false
            found |= {"initial-corrupt-check": False, "compact-check-time-enabled": False}
        return _comparable(found)

    @cached_property
    def settings(self) -> dict[str, Value]:
        given: dict[str, Any] = {}
        if Topic.CONFIG_FILE not in self.rows:
            for values in self._values(Topic.ENVIRONMENT):
                name = str(values.get("variable-name")).removeprefix("ETCD_")
                given[name.lower().replace("_", "-")] = values.get("variable-value", "")
            for values in self._values(Topic.ARGUMENTS):
                given |= _flags(values.get("args"))
        settings = _comparable(given) | self.stated
        if self.is_restart:  # ignored, and logged empty
            settings.pop("initial-cluster-token", None)
            settings.pop("initial-cluster", None)
            if listed := _comparable(given).get("initial-cluster"):
                settings["initial-cluster"] = listed
        return settings


def _comparable(found: dict[str, Any]) -> dict[str, Value]:
    gates = re.findall(r"(\w+)=(\w+)", str(found.get("feature-gates", "")))
    named = {canonical(name): value for name, value in [*found.items(), *gates]}
    return {name: comparable(name, v) for name, v in named.items() if name != "feature-gates"}


def _tls(info: str) -> dict[str, str]:
    pairs = re.findall(r"([\w-]+) ?= ?([^,]*)", info[:4096])
    return {_TLS_FILES.get(k, k): v for k, v in pairs if k in (*_TLS_FILES, "client-cert-auth")}


def _flags(arguments: object) -> dict[str, str]:
    """Parse flags in Go's syntax: --a=b, --a b, -a, and a bare flag for true."""
    flags: dict[str, str] = {}
    bare = ""
    for argument in map(str, arguments[1:] if isinstance(arguments, list) else ()):
        if re.match(r"--?[a-zA-Z]", argument):
            name, equals, value = argument.lstrip("-").partition("=")
            flags[name], bare = (value, "") if equals else ("true", name)
        elif bare:
            flags[bare], bare = argument, ""
    return flags


def _begins_anew(start: Start, topic: Topic, row: int) -> bool:
    """Return whether this record is from a later process than `start`."""
    records = start.records
    if topic not in OPENING:
        return topic == Topic.IDENTITY and topic in start.rows
    is_version = topic == Topic.BANNER and records.kind_at(row).template.startswith("etcd Version")
    written_once = is_version or topic == Topic.ARGUMENTS
    again = written_once and records.kind[row] in records.kind[start.rows.get(topic, [])]
    is_complete = bool(start.rows.keys() & {Topic.SETTINGS, Topic.IDENTITY})
    return again or is_complete or abs(int(records.time_us[row]) - start.time_us) > MINUTE_US


def find_starts(records: Records) -> list[Start]:
    """Return every node's starts, oldest first."""
    wanted = np.isin(records.topic_of_kind, (*_TOPICS, Topic.CRASH))[records.kind]
    rows = records.new_rows(0, wanted)
    is_member = np.array([not (s.is_throwaway or s.is_unattributed) for s in records.streams], bool)
    rows = rows[is_member[records.stream[rows]]]
    # In the order written: 3.5.0 gives its first records finer times than those that follow.
    began_us = np.array([stream.first_us for stream in records.streams], np.int64)
    streams = records.stream[rows]
    starts: list[Start] = []
    current: dict[int, Start] = {}
    for row in rows[np.lexsort((rows, streams, began_us[streams]))].tolist():
        node, topic = records.node_at(row), records.kind_at(row).topic
        start = current.pop(node, None)
        if topic == Topic.CRASH:
            continue
        if not start or _begins_anew(start, topic, row):
            starts.append(start := Start(records, node, int(records.time_us[row])))
        start.rows.setdefault(topic, []).append(row)
        current[node] = start
    proven = (s for s in starts if s.rows.keys() & _PROOF or "etcd-version" in s.stated)
    return sorted(proven, key=lambda start: start.time_us)
