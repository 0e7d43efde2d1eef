"""One member's answer to a status command, under the names that etcdctl's formats share.

Each format's reader gives an `Answer`: a row's cells or an object's fields, by a column's name in
capitals. This turns those into statuses, so the formats can't disagree on what they mean.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from etcdtui.sources.status.member import From, MemberStatus

_SIZE = re.compile(r"(\d{1,19}(?:\.\d+)?) ?([kMGT]?)B?\b")
_ALARM = re.compile(r"NOSPACE|CORRUPT")
_ALARM_NUMBERS = {"1": "NOSPACE", "2": "CORRUPT"}
_MAX_TEXT_CHARS = 300
_QUOTA_IS_RIGHT_FROM = (3, 6, 6)
_ERRORS_FROM = (3, 4)


@dataclass(frozen=True)
class Answer:
    line: int
    cells: Mapping[str, str]  # ids are in hex

    def text(self, *names: str) -> str:
        found = next((self.cells[name] for name in names if name in self.cells), "")
        return found.strip()[:_MAX_TEXT_CHARS]

    def url(self, *names: str) -> str:
        return re.split(r"[, ]", self.text(*names))[0]

    def hex_id(self, *names: str) -> str:
        text = self.text(*names).lower()
        return text.lstrip("0") if re.fullmatch(r"[0-9a-f]{1,16}", text) else ""

    def number(self, name: str) -> int | None:
        text = self.text(name)
        return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else None

    def size_bytes(self, name: str) -> int | None:
        """Read a size such as `6.4 MB`. A server too old to know one gives 0."""
        if not (found := _SIZE.match(self.text(name))):
            return None
        size = int(float(found[1]) * 1000 ** " kMGT".index(found[2] or " "))
        return size if 0 < size < 2**62 else None

    def truth(self, *names: str) -> bool | None:
        return {"true": True, "false": False}.get(self.text(*names).lower())


def hex_of(number: object) -> str:
    """Return a decimal id in hex. With --hex it is one already."""
    if isinstance(number, int) and 0 <= number < 2**64:
        return f"{number:x}"
    return number if isinstance(number, str) else ""


def _alarms_in(text: str) -> tuple[str, ...]:
    return tuple(sorted(set(_ALARM.findall(text))))


def _endpoint_status(answer: Answer) -> dict[str, Any]:
    member_id = answer.hex_id("ID", "MEMBER")
    errors = answer.text("ERRORS")
    version = answer.text("VERSION", "PROTOCOL")
    numbers = tuple(map(int, re.findall(r"\d{1,4}", version)[:3]))
    has_errors = "ERRORS" in answer.cells and (not numbers or numbers >= _ERRORS_FROM)
    leader_id = answer.hex_id("LEADER")
    if "LEADER" in answer.cells:
        has_leader: bool | None = bool(leader_id)
        is_leader: bool | None = leader_id == member_id
    else:
        is_leader = answer.truth("IS LEADER")
        has_leader = "no leader" not in errors if has_errors else is_leader or None
    return {
        "source": From.ENDPOINT_STATUS,
        "member_id": member_id,
        "cluster_id": answer.hex_id("CLUSTER"),
        "version": version,
        "is_running": True,
        "has_leader": has_leader,
        "is_leader": is_leader,
        "leader_id": leader_id,
        "is_learner": answer.truth("IS LEARNER", "LEARNER"),
        "raft_term": answer.number("RAFT TERM"),
        "raft_index": answer.number("RAFT INDEX"),
        "db_bytes": answer.size_bytes("DB SIZE"),
        "in_use_bytes": answer.size_bytes("IN USE"),
        "quota_bytes": answer.size_bytes("QUOTA") if numbers >= _QUOTA_IS_RIGHT_FROM else None,
        "alarms": _alarms_in(errors) if has_errors else None,
    }


def _health(answer: Answer) -> dict[str, Any]:
    error = answer.text("ERROR")
    if answer.truth("HEALTH") or _alarms_in(error):  # it has an alarm only if it could ask for them
        alarms = _alarms_in(error) or None
        return {"source": From.HEALTH, "is_running": True, "has_leader": True, "alarms": alarms}
    return {"source": From.HEALTH, "error": error or "it is unhealthy"}


def _member(answer: Answer) -> dict[str, Any]:
    name = answer.text("NAME", "HOSTNAME")
    return {
        "source": From.MEMBER_LIST,
        "member_id": answer.hex_id("ID"),
        "cluster_id": answer.hex_id("CLUSTER"),
        "name": name,
        "peer_url": answer.url("PEER ADDRS", "PEER URLS"),
        "client_url": answer.url("CLIENT ADDRS", "CLIENT URLS"),
        "is_learner": answer.truth("IS LEARNER", "LEARNER"),
        "is_unstarted": not name,  # a member publishes its name when it first starts
    }


def _hash(answer: Answer) -> dict[str, Any]:
    compacted = answer.text("COMPACT REVISION")
    return {
        "source": From.HASHES,
        "member_id": answer.hex_id("ID"),
        "is_running": True,
        "data_hash": answer.number("HASH"),
        "revision": answer.number("HASH REVISION") or answer.number("REVISION"),
        "compact_revision": 0 if compacted == "-1" else answer.number("COMPACT REVISION"),
    }


def _status_fields(answer: Answer) -> dict[str, Any]:
    """Return an answer's `MemberStatus` fields. Its columns tell which command gave it."""
    cells = answer.cells
    if "RAFT INDEX" in cells:
        return _endpoint_status(answer)
    if "HEALTH" in cells:
        return _health(answer)
    if "PEER ADDRS" in cells or "PEER URLS" in cells:
        return _member(answer)
    if "HASH" in cells and "ENDPOINT" in cells:
        return _hash(answer)
    if "ALARM" in cells:
        alarm = answer.text("ALARM")
        return {"source": From.ALARM_LIST, "alarms": _alarms_in(_ALARM_NUMBERS.get(alarm, alarm))}
    if "FAILED" in cells:
        return {"source": From.ENDPOINT_STATUS, "error": answer.text("FAILED")}
    return {}


def statuses_of(answers: list[Answer], time_us: int) -> Iterator[tuple[int, MemberStatus]]:
    """Yield the status in each of one file's answers, with its line."""
    said = [(answer, fields) for answer in answers if (fields := _status_fields(answer))]
    # With the wrong certificates no endpoint answers. So silence counts only if another did.
    answering = {fields["source"] for _, fields in said if fields.get("is_running")}
    raised = tuple(sorted({alarm for _, fields in said for alarm in fields.get("alarms") or ()}))
    for answer, fields in said:
        if fields.get("error") and fields["source"] in answering:
            # A health check also fails on a member that runs, and only has no leader.
            is_down = fields["source"] != From.HEALTH or "refused" in fields["error"]
            fields |= {"is_running": False} if is_down else {"has_leader": False}
        if fields["source"] == From.ALARM_LIST:  # each line has one, and together they are the list
            fields["alarms"] = raised
        fields.setdefault("client_url", answer.url("ENDPOINT"))
        if "ENDPOINT" not in answer.cells and fields["source"] == From.ENDPOINT_STATUS:
            fields["address"] = answer.text("NODE")
        yield answer.line, MemberStatus(time_us=time_us, **fields)
