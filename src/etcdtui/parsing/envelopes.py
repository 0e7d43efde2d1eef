"""What a log store or a shipper puts around a record, in JSON or as a table's row.

No vendor is named here. The record, its node and its time are found by what the keys are called,
wherever they are nested.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from etcdtui.parsing.formats import MAX_DEPTH, RECORD_START, zap_keys
from etcdtui.parsing.record import LEVELS, Level

# In order of preference. A key is compared by its last words, in lower case and without the rest.
_ROLES = {
    "text": ("log", "message", "line", "textpayload", "raw", "body", "content", "msg", "text"),
    "node": (
        *("podname", "pod", "hostname", "host", "nodename", "node", "instance", "instanceid"),
        *("computer", "logstreamname", "logstream", "containername", "container"),
    ),
    "time": ("timestamp", "time", "ts", "date", "datetime", "timegenerated"),
    "level": ("level", "severity", "loglevel"),
}
_SEVERITIES = LEVELS | {"notice": Level.INFO, "err": Level.ERROR, "crit": Level.FATAL}
_SEVERITIES |= {"critical": Level.FATAL}
_UNIT = re.compile(r" [(\[].*")  # as in `Time (UTC)`
_LABELS_IN_A_CELL = ("labels", "tags", "kubernetes")
_OF_THE_WRITER = ("_COMM", "SYSLOG_IDENTIFIER", "CONTAINER_PARTIAL_MESSAGE", "logtag", "_p")
_LABEL = re.compile(r'([\w.]{1,100}+)"?[=:] ?"([^"]*+)"')
_MAX_VALUES = 2000  # of one envelope


class Contents(NamedTuple):
    text: str | None  # None: it holds no line
    node: str
    time: object
    level: Level | None


def level_named(name: object) -> Level | None:
    return _SEVERITIES.get(name.lower()) if isinstance(name, str) else None


@lru_cache(maxsize=4096)  # saves a third of the CPU of `report` on nested envelopes
def _role(path: str) -> tuple[str, int]:
    """Return what a key holds, and its rank. `pod.name`, `pod_name` and `podName` are alike."""
    path = _UNIT.sub("", path[-100:])
    words = re.findall(r"[a-z0-9]+", path.lower())
    last_key = re.sub(r"[^a-z0-9]", "", path.rpartition(".")[2].lower())
    for ending in ("".join(words[-count:]) for count in (3, 2, 1)):
        for role, names in _ROLES.items():
            # A host or a time is named by the whole of the last key: `remote-host` is no node.
            if ending in names and len(ending) >= len(last_key):
                return role, names.index(ending)
    return ("node", 0) if words[-2:] == ["pod", "name"] else ("", 0)


def may_name_the_writer(key: str) -> bool:
    """Return whether a key's value could say who wrote a line, or that the line is partial."""
    is_known = key in _OF_THE_WRITER or key.lower() in _LABELS_IN_A_CELL
    return is_known or _role(key)[0] == "node"


def _values(entry: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value with its dotted path, outer ones first. A nested record is one value."""
    nested = {}
    for name, value in entry.items():
        if isinstance(value, dict) and not zap_keys(value):
            nested[name] = value
        elif isinstance(value, str) and name.lower() in _LABELS_IN_A_CELL:
            nested[name] = dict(_LABEL.findall(value[:4000]))
        elif isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
            yield prefix + name, value[0]
        else:
            yield prefix + name, value
    for name, value in nested.items() if prefix.count(".") < MAX_DEPTH else ():
        yield from _values(value, f"{prefix}{name}.")


def contents_of(entry: Mapping[str, Any]) -> Contents:
    best: dict[str, tuple[int, Any]] = {}
    for _, (path, value) in zip(range(_MAX_VALUES), _values(entry), strict=False):
        role, rank = _role(path)
        if isinstance(value, dict):
            role, rank = "text", -2
        elif isinstance(value, str) and RECORD_START.search(value, 0, 400) and role != "time":
            role, rank = "text", -1  # whatever its key is called
        elif not (isinstance(value, str) and (value or role == "text")) and role != "time":
            continue
        if role and (role not in best or rank < best[role][0]):
            best[role] = rank, value
    text, node, time, level = (best.get(role, (0, None))[1] for role in _ROLES)
    if best.get("text", (0,))[0] >= 0:
        text = flattened_record(entry) or text
    if isinstance(text, dict):
        text = _as_record(text, time, level)
    if isinstance(time, str) and time.isdecimal() and len(time) < 20:
        time = int(time)
    return Contents(text, node or "", time, level_named(level))


def flattened_record(entry: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the record whose fields have keys such as `payload.caller`, if there is one."""
    caller = next((name for name in entry if name.endswith(".caller")), None)
    if not caller:
        return None
    prefix = caller.removesuffix("caller")
    fields = {k.removeprefix(prefix): v for k, v in entry.items() if k.startswith(prefix)}
    return fields if zap_keys(fields) else None


def _as_record(fields: dict[str, Any], time: object, level: object) -> str | None:
    """Return fields as JSON, with the level and time that a store moved to the envelope."""
    keys = zap_keys(fields)
    assert keys
    moved = {"level": level, "ts": time}
    missing = {name: value for name, value in moved.items() if not keys[name] and value}
    try:
        return orjson.dumps(missing | fields).decode()
    except orjson.JSONEncodeError:  # nested too deep
        return None


def node_among(fields: Mapping[str, Any]) -> str:
    """Return the node in the keys that a shipper added to a record. A plain `host` is etcd's."""
    added = {k: v for k, v in fields.items() if isinstance(v, dict) or _role(k)[0] == "node"}
    if isinstance(added.get("host"), str):
        del added["host"]
    return contents_of(added).node if added else ""
