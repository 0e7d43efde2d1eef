"""Exports that are cut off, damaged or joined give every entry that is whole."""

import json
import random
import re

import pytest
from support import run, zap
from test_exports import nanoseconds, table
from test_sources import printed

from etcdtui.parsing.layouts import document

ROWS = [
    (json.loads(line)["ts"], pod, line)
    for at, pod in enumerate(("etcd-a", "etcd-b"))
    for line in (zap(n, f"line {n}.").strip() for n in range(100 * at, 100 * at + 100))
]
WHOLE = {json.loads(line)["msg"]: pod for _, pod, line in ROWS}
STREAMS = [
    {"stream": {"pod": pod}, "values": [[nanoseconds(t), x] for t, p, x in ROWS if p == pod]}
    for pod in ("etcd-a", "etcd-b")
]
HITS = [{"_index": "i", "_source": {"message": x, "pod": p}, "sort": [1]} for _, p, x in ROWS]
ANSWERS = {
    "Loki": {"status": "success", "data": {"result": STREAMS, "stats": {"summary": {"n": 1}}}},
    "Elasticsearch": {"took": 3, "hits": {"total": {"value": 200}, "hits": HITS}},
    "columns": {"tables": [{"columns": ["Time", "pod", "Log"], "rows": ROWS}]},
    "an array": [{"pod": p, "line": x} for _, p, x in ROWS],
}


def read(text):
    """Return the node of each message, and what was said about the file."""
    done = run("logs", "--json", "-", stdin=text)
    return {r["msg"]: r["node"] for r in printed(done) if r["level"] != "other"}, done.stderr


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("store", ANSWERS)
def test_an_answer_that_is_cut_off_gives_its_whole_entries(store, indent):
    text = json.dumps(ANSWERS[store], indent=indent)
    assert read(text[:-1])[0] == WHOLE and "1 damaged line" in read(text[:-1])[1]
    nodes, said = read(text[: text.index("line 150.")])
    assert nodes == dict(list(WHOLE.items())[:150]) and "1 damaged line" in said


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("store", ANSWERS)
def test_damage_in_an_answer_costs_only_its_entry(store, indent):
    nodes, said = read(re.sub(r"line (7|99)\.", '"', json.dumps(ANSWERS[store], indent=indent)))
    assert nodes == {m: pod for m, pod in WHOLE.items() if m not in ("line 7.", "line 99.")}
    assert "2 damaged lines" in said


@pytest.mark.parametrize("store", ANSWERS)
def test_a_cut_at_any_place_loses_at_most_one_entry_and_is_marked(store):
    text = json.dumps(ANSWERS[store])
    for size in random.Random(store).sample(range(1000, len(text)), 40):
        *entries, last = (line for _, line in document.lines(text[:size]))
        assert sum("caller" in line for line in entries) >= text[:size].count("caller") - 1
        assert last.endswith("\0")


def test_the_errors_of_a_damaged_array_do_not_each_go_over_the_text_before_them(monkeypatch):
    """Each of the decoder's errors counts the lines up to its position."""
    positions, error = [], json.JSONDecodeError.__init__

    def noted(self, message, text, position):
        positions.append(position)
        error(self, message, text, position)

    monkeypatch.setattr(json.JSONDecodeError, "__init__", noted)
    items = (zap(n, "hello").strip()[: -9 if n % 2 else None] for n in range(2000))
    text = "[\n" + ",\n".join(items) + "\n]"
    assert sum(line.endswith('"hello"}') for _, line in document.lines(text)) == 1000
    assert sum(positions) < 2 * len(text)


FIRST = table([["Time", "pod", "Line"], *ROWS[:100]])
TURNED = [["Line", "Time", "pod"], *([x, t, p] for t, p, x in ROWS[100:])]
JOINED = {
    "another order": FIRST + table(TURNED),
    "a byte order mark": f"\ufeff{FIRST}\ufeff{table(TURNED)}",
    "no last newline": FIRST.rstrip() + table(TURNED),
    "padded cells": FIRST + table([TURNED[0], *([f" {c} " for c in r] for r in TURNED[1:])]),
    "semicolons": FIRST + table(TURNED, ";"),
    "other names": FIRST + table([["message", "@timestamp", "host"], *TURNED[1:]]),
}


@pytest.mark.parametrize("how", JOINED)
def test_joined_tables_are_each_read_by_their_own_header(how):
    assert read(JOINED[how]) == (WHOLE, "")


@pytest.mark.parametrize("rows", [[["Time", "pod", "Line"], *ROWS[100:]], TURNED])
def test_a_cut_row_leaves_the_next_one_whole(rows):
    nodes, said = read(re.sub(r"line 1[05]3\..*", "", table(rows)))
    assert list(nodes) == [f"line {n}." for n in range(100, 200) if n not in (103, 153)]
    assert set(nodes.values()) == {"etcd-b"} and "2 damaged lines, first at line 5" in said


def test_a_cell_of_several_lines_is_still_one_row():
    pretty = [[t, p, json.dumps(json.loads(x), indent=1)] for t, p, x in ROWS]
    assert "damaged" not in read(table([["Time", "pod", "Line"], *ROWS[:20], *pretty[20:]]))[1]
