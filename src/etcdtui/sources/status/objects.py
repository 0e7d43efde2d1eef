"""etcdctl's JSON and fields formats, and the member list of etcd's HTTP gateway."""

import json
import re
from collections.abc import Iterator
from typing import Any

from etcdtui.sources.status.answers import Answer, hex_of

# The names of the fields format, as the tables have them. JSON's differ only in case and _.
_NAMES = {
    "clusterid": "CLUSTER",
    "memberid": "ID",
    "id": "ID",
    "leader": "LEADER",
    "endpoint": "ENDPOINT",
    "version": "VERSION",
    "name": "NAME",
    "islearner": "IS LEARNER",
    "dbsize": "DB SIZE",
    "dbsizeinuse": "IN USE",
    "dbsizequota": "QUOTA",
    "raftterm": "RAFT TERM",
    "raftindex": "RAFT INDEX",
    "revision": "REVISION",
    "errors": "ERRORS",
    "health": "HEALTH",
    "error": "ERROR",
    "peerurl": "PEER ADDRS",
    "peerurls": "PEER ADDRS",
    "clienturl": "CLIENT ADDRS",
    "clienturls": "CLIENT ADDRS",
    "hash": "HASH",
    "hashrevision": "HASH REVISION",
    "compactrevision": "COMPACT REVISION",
    "alarm": "ALARM",
    "alarmtype": "ALARM",
}
_IDS = ("CLUSTER", "ID", "LEADER")
_FIELD = re.compile(r'"(\w+)" : (.*)')
_DOCUMENT = re.compile(r'^[ \t]*(\[\s*\{\s*"[Ee]ndpoint"|\{\s*"(?:header|members|alarms)")', re.M)
_MAX_DOCUMENTS = 200  # each that is cut short is read to the file's end


def _cells(fields: dict[str, Any], ids_are_decimal: bool) -> dict[str, str]:
    cells = {}
    for key, value in fields.items():
        if name := _NAMES.get(key.lower().replace("_", "")):
            if name in _IDS:
                is_decimal = ids_are_decimal and re.fullmatch(r"[0-9]{1,20}", str(value))
                value = hex_of(int(value) if is_decimal else value)
            cells[name] = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return cells


def answers_in_fields(lines: list[str]) -> Iterator[Answer]:
    """Yield an answer for each paragraph of `"Name" : value` lines."""
    fields: dict[str, str] = {}
    first = 0
    for number, line in enumerate([*lines, ""], 1):
        if found := _FIELD.fullmatch(line.strip()):
            first = first if fields else number
            if not (found[1] in fields and found[1].endswith("URL")):  # the first URL is kept
                fields[found[1]] = found[2].strip().strip('"')
        elif fields and not line.startswith("{"):  # the client's warnings come in between
            yield Answer(first, _cells(fields, ids_are_decimal=True))
            fields = {}


def _objects(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _flattened(answer: dict[str, Any]) -> dict[str, Any]:
    fields = dict(answer)
    for name in ("Status", "HashKV", "header"):
        fields |= inner if isinstance(inner := fields.pop(name, None), dict) else {}
    if "Status" in answer:  # what is false, zero or empty is left out
        return {"leader": 0, "errors": [], "isLearner": False, "raftIndex": 0} | fields
    return fields


def _in_document(document: Any, is_alarm_list: bool) -> Iterator[dict[str, str]]:
    if isinstance(document, list):
        yield from (_cells(_flattened(each), False) for each in _objects(document))
        return
    header = document.get("header") if isinstance(document.get("header"), dict) else {}
    # The gateway writes every number as a string, and --hex only the ids.
    is_gateway = isinstance(header.get("raft_term"), str)
    cluster = {"cluster_id": header.get("cluster_id", "")}
    for member in _objects(document.get("members")):
        yield _cells({"isLearner": False, "peerURLs": []} | cluster | member, is_gateway)
    alarms = _objects(document.get("alarms"))
    yield from ({"ALARM": str(alarm.get("alarm"))} for alarm in alarms)
    if is_alarm_list and not alarms and set(document) <= {"header", "alarms"}:
        yield {"ALARM": ""}


def answers_in_json(text: str, is_alarm_list: bool) -> Iterator[Answer]:
    """Yield the answers of each JSON document. Only a file's name marks an empty alarm list."""
    if is_alarm_list and text.strip() == "{}":
        yield Answer(1, {"ALARM": ""})
    read_to = 0
    for found in list(_DOCUMENT.finditer(text))[:_MAX_DOCUMENTS]:
        if found.start(1) < read_to:
            continue
        try:
            document, read_to = json.JSONDecoder().raw_decode(text, found.start(1))
        except (ValueError, RecursionError):
            continue
        line = text.count("\n", 0, found.start(1)) + 1
        yield from (Answer(line, cells) for cells in _in_document(document, is_alarm_list))
