"""Reading the records that tell a cluster's story into a table for each topic. Runs in workers."""

import re
from functools import cache, lru_cache
from typing import Any
from zlib import crc32

import numpy as np

from etcdtui.analysis.cluster.errors import ERROR_FIELDS, error_in, problem_in
from etcdtui.index.storage.columns import Column, Mask, Rows, numbered
from etcdtui.index.storage.records import RowBatch
from etcdtui.index.storage.streams import member_id
from etcdtui.parsing.catalogue import CATALOGUE, OPENING, REQUEST, Topic
from etcdtui.parsing.columns import columns_in, read_columns
from etcdtui.parsing.entries import read_fields
from etcdtui.parsing.gotime import parse_duration_ms
from etcdtui.parsing.messages import lookup, text_fields
from etcdtui.parsing.record import Level
from etcdtui.parsing.requests import text_of
from etcdtui.parsing.witnesses import without_clocks

COMMON_COLUMNS = [
    ("row", np.uint32),
    ("problem", np.uint8),
    ("peer", np.uint64),  # the id of the member that it is about
    ("address", np.uint32),  # `host_code` of whoever connected
    ("wording", np.uint32),  # equal for records that differ only in their numbers
]
_READ_ELSEWHERE = (*OPENING, *REQUEST, Topic.SETTING, Topic.IDENTITY, Topic.CLIENT)
# 0 stays: `lastIndex(0)` means a wiped member.
_NUMBER = re.compile(r"\b[0-9a-f]{8,}\b|[1-9][\d.]*")


def is_observed(levels: Column, topics: Column, has_fragments: bool) -> Mask:
    """Return which kinds of message are read as observations, given their levels and topics."""
    # A fragment was only kept for words that we know, and may have lost its level.
    may_warn = (levels >= Level.WARN) | ((levels == Level.UNKNOWN) & has_fragments)
    is_noteworthy = (topics != Topic.NONE) | may_warn
    observed: Mask = is_noteworthy & ~np.isin(topics, _READ_ELSEWHERE)
    return observed


@cache
def _number_fields(topic: Topic) -> dict[str, str]:
    entries = (entry for entry in CATALOGUE if entry.topic == topic)
    return {name: field for entry in entries for name, field in entry.numbers.items()}


@cache
def columns_of(topic: Topic) -> np.dtype[np.void]:
    return np.dtype([*COMMON_COLUMNS, *((name, np.float64) for name in _number_fields(topic))])


def host_code(address: str) -> int:
    """Return a number for the host: one for both `https://10.0.0.1:2380` and `10.0.0.1:51234`."""
    return crc32(address.rpartition("//")[2].rpartition(":")[0].encode(errors="replace"))


def _number(value: object) -> float:
    if isinstance(value, str):
        value = float(value) if value.isdecimal() and len(value) < 19 else parse_duration_ms(value)
    return value if isinstance(value, (int, float)) and abs(value) < 1e18 else 0


def _members(topic: Topic, values: dict[str, Any], msg: str) -> list[tuple[int, ...]]:
    """Return the id of each member that a record names, or 0. A list of voters adds is_learner."""
    if topic == Topic.VOTERS:
        roles = re.findall(r"(voters|learners)=\(([\d ]{0,500})\)", msg)
        return [(int(x) % 2**64, role == "learners") for role, ids in roles for x in ids.split()]
    about = entry.about if (entry := lookup(msg)) else ()
    named = next((values[field] for field in about if field in values), "")
    ids = named.split(",")[:20] if isinstance(named, str) else [named]
    return [(int(member_id(each) or "0", 16),) for each in ids]


def _said(topic: Topic, words: dict[str, Any]) -> list[tuple[int, ...]]:
    """Return a row for each member that a record names, with only what its words say filled in."""
    msg = text_of(words, "msg")
    values = text_fields(msg) | {field: word for field, word in words.items() if word is not None}
    error = error_in(values)
    wording = crc32(_NUMBER.sub("", f"{msg[:500]} {error}").encode(errors="replace"))
    problem = problem_in(error or msg[:500])
    return [(0, problem, peer, 0, wording, *rest) for peer, *rest in _members(topic, values, msg)]


def _read_witness(raw: bytes) -> dict[str, Any]:
    """Return the fields of a witness's line.

    A flood's lines differ only in their times, so they are cached without those. That takes
    `report` on 80,000 errors of an API server from 20 s of CPU to 1.6 s.
    """
    return _fields_at_any_time(without_clocks(raw)[0])


_fields_at_any_time = lru_cache(maxsize=256)(read_fields)


@cache
def _word_fields(topic: Topic) -> dict[str, None]:
    """Return the fields that `_said` may read in a record of this topic. Any message can crash."""
    entries = (entry for entry in CATALOGUE if topic in (entry.topic, Topic.CRASH))
    about = (field for entry in entries for field in entry.about)
    return dict.fromkeys(("msg", *ERROR_FIELDS, *about))


def _values_of(field: str, columns: dict[str, list[Any]]) -> list[Any]:
    """Return each record's value of a field. In a text log, it stands in the message."""
    if None not in columns[field]:
        return columns[field]
    in_message = {msg: text_fields(str(msg)).get(field, "") for msg in set(columns["msg"])}
    pairs = zip(columns[field], columns["msg"], strict=True)
    return [in_message[msg] if value is None else value for value, msg in pairs]


def _observe(topic: Topic, rows: Rows, entries: list[bytes]) -> Column:
    """Return the table for these records. Words that a flood repeats are read once."""
    word_fields = _word_fields(topic)
    number_fields = {} if topic == Topic.VOTERS else _number_fields(topic)
    wanted = word_fields | dict.fromkeys(["remote-addr", *number_fields.values()])
    if topic.row.is_witness:
        found = columns_in(list(map(_read_witness, entries)), wanted)
    else:
        found = read_columns(entries, wanted)
    columns = dict(zip(wanted, found, strict=True))
    wordings, which = numbered(zip(*found[: len(word_fields)], strict=True))
    said = [_said(topic, dict(zip(word_fields, words, strict=True))) for words in wordings]
    zeros = [0] * len(number_fields)
    known = np.array([(*each, *zeros) for own in said for each in own], columns_of(topic))

    # A record that names several members has a row for each.
    sizes = np.array(list(map(len, said)))
    counts, ends = sizes[which], sizes.cumsum()[which]
    table: Column = known.take(np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts))
    table["row"] = np.repeat(rows, counts)
    addresses, address_of_row = numbered(_values_of("remote-addr", columns))
    hosts = np.take([host_code(str(address)) for address in addresses], address_of_row)
    table["address"] = np.repeat(hosts, counts)
    for name, field in number_fields.items():
        table[name] = np.repeat(list(map(_number, _values_of(field, columns))), counts)
    return table


def read_observations(batch: RowBatch, topics: Column, text: bytes) -> dict[Topic, Column]:
    """Return a table for each topic among a batch's records."""
    tables = {}
    for topic in map(Topic, set(topics.tolist()) - set(_READ_ELSEWHERE)):
        mine = np.flatnonzero(topics == topic)
        tables[topic] = _observe(topic, batch.rows[mine], batch.entries(text, mine))
    return tables
