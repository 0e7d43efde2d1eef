"""Each shortcut gives what the plain way gives, on real lines and on damaged ones."""

import json
from datetime import UTC, date, timedelta
from functools import cache
from random import Random

import numpy as np
import pytest
from msgspec import Raw
from support import ROOT, capture_text, run
from wrapping import load, mutated, wrap

from etcdtui.analysis.cluster.observe import _observe
from etcdtui.analysis.requests.parts import _starts_us
from etcdtui.analysis.requests.steps import read_steps
from etcdtui.index.queries.query import Term, parse_query
from etcdtui.index.queries.search import _field_test, search
from etcdtui.index.storage.columns import Names
from etcdtui.output.redaction.identities import names_among, names_in
from etcdtui.output.redaction.stand_ins import StandIns
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.columns import read_columns
from etcdtui.parsing.entries import read_fields, read_record, read_unwrapping
from etcdtui.parsing.formats import ZAP_JSON, load_object
from etcdtui.parsing.gotime import parse_stamp
from etcdtui.parsing.request_summary import is_of_a_request, request_summary
from etcdtui.parsing.requests import steps_of
from etcdtui.parsing.witness_block import _read, parse_witness_block
from etcdtui.parsing.witnesses import WITNESSES

seeded = pytest.mark.parametrize("seed", range(8))


@cache
def real_lines():
    logs = (capture_text("slow-disk-leader", node) for node in ("cp-1", "cp-3"))
    return [line for log in logs for line in log.splitlines() if line.startswith("{")]


def entries(seed, holding="", count=400):
    """Lines in one of the usual wrappers. For odd seeds, many are damaged."""
    random = Random(seed)
    text = "\n".join(random.choices([x for x in real_lines() if holding in x], k=count))
    lines = wrap(text, [[], ["short"], ["docker"], ["colour"]][seed // 2 % 4]).encode().split(b"\n")
    damaged = (mutated(random, x) if seed % 2 and random.random() < 0.7 else x for x in lines)
    return [line for line in damaged if b"\n" not in line]


def whole_records(raws):
    """Where a line is several records, or none, the index doesn't hand it over as one."""
    read = ((raw, read_unwrapping(raw)) for raw in raws)
    return [
        (raw, record)
        for raw, record in read
        if record.form == ZAP_JSON
        and raw.count(b'{"level') <= 1
        and '"' not in "".join(record.fields)
    ]


@seeded
def test_a_record_reads_as_when_it_is_unwrapped_layer_by_layer(seed):
    for raw, record in whole_records(entries(seed, count=1500)):
        assert read_record(raw) == record, raw


@seeded
def test_a_text_that_is_taken_unparsed_is_the_records(seed):
    secret = real_lines()[0][:-1].encode() + b',"password":"hunter2"}'
    lines = [*entries(seed, count=1500), *[secret] * 9]
    records = load({"a.log": b"\r\n".join(lines).decode(errors="replace")})
    rows = np.arange(records.size, dtype=np.uint32)
    pairs = [x for x in zip(records.zap_texts(rows), records.each(rows), strict=True) if x[0]]
    for text, record in pairs:
        assert (record.text, record.form, record.damaged) == (text, ZAP_JSON, False)
    assert pairs or seed // 2 % 4 >= 2  # which have to be unwrapped


@seeded
def test_the_fields_are_the_records(seed):
    for raw, record in whole_records(entries(seed, count=1500)):
        fields = read_fields(raw)
        assert {name: fields[name] for name in record.fields} == record.fields, raw
        assert fields["msg"] == record.msg, raw


@seeded
def test_columns_hold_each_entrys_fields(seed):
    wanted = (("msg", ""), ("detail", ""), ("step_count", -1), ("start", None))
    raws = [raw for raw, _ in whole_records(entries(seed, "trace["))]
    for some in (raws[at : at + 4] for at in range(0, len(raws), 4)):
        for (name, default), column in zip(wanted, read_columns(some, dict(wanted)), strict=True):
            values = [read_fields(raw).get(name) for raw in some]
            plain = [v if default is None or type(v) is type(default) else default for v in values]
            assert list(column) == plain, some


@seeded
def test_words_that_are_remembered_say_what_each_record_says_alone(seed):
    raws = entries(seed, '"warn"')
    for topic in (Topic.NONE, Topic.LATE_HEARTBEAT):
        rows = np.arange(len(raws), dtype=np.uint32)
        alone = [_observe(topic, rows[at : at + 1], [raw]) for at, raw in enumerate(raws)]
        assert _observe(topic, rows, raws).tolist() == np.concatenate(alone).tolist()


@seeded
def test_starts_are_read_as_any_time_is(seed):
    starts = [read_fields(raw).get("start") for raw in entries(seed, "trace[")]
    starts += ["2026-03-01T12:00:00", "1969-01-01T00:00:00Z", "2160-01-01T00:00:00.000001Z", 1.7e9]
    starts += ["2026-03-01T12:00:00.123456789+05:30", "2026-03-01T12:00:60Z", "", 20260301, ["x"]]
    read = _starts_us([json.dumps(each).encode() for each in starts])
    assert read.tolist() == [parse_stamp(each).time_us for each in starts]


@seeded
def test_steps_are_read_as_each_trace_gives_them(seed):
    lists = [read_fields(raw).get("steps") for raw in entries(seed, "trace[", 1500)]
    lists = [steps for steps in lists if isinstance(steps, list)]
    for some in (lists[at : at + 3] for at in range(0, len(lists), 3)):
        table, _ = read_steps(
            [Raw(json.dumps(s, ensure_ascii=False)) for s in some], names := Names()
        )
        read = [(n, step) for n, steps in enumerate(some) for step in steps_of({"steps": steps})]
        plain = [(n, step.name, step.duration_ms) for n, step in read]
        got = [(n, names.texts[step], pytest.approx(ms, 1e-6)) for n, step, ms in table.tolist()]
        assert got == plain, some


@seeded
@pytest.mark.parametrize("query", ["resource:leases,pods", "namespace:kube-system", "key:/reg"])
def test_a_search_for_a_key_finds_the_records_that_have_it(seed, query):
    (term,) = parse_query(query).terms
    records = load({"a.log": b"\n".join(entries(seed, "/registry/")).decode(errors="replace")})
    rows = np.arange(records.size, dtype=np.uint32)
    found = np.concatenate([search(batch, term) for batch, _ in records.jobs(rows)])
    plain = [_field_test(term)(records.record(row).fields) for row in rows]
    # A record that is no longer JSON may be found by a key that it still shows.
    is_whole = [r.form == ZAP_JSON and bool(load_object(r.text)) for r in records.each(rows)]
    wrong = np.flatnonzero((found != plain) & is_whole)
    assert any(plain) and [records.raw(row) for row in wrong] == []


@seeded
def test_any_words_of_a_requests_summary_find_its_record(seed):
    random, forms = Random(seed), sorted((ROOT / "tests/data/forms").glob("*.log"))
    texts = {path.name: path.read_text(errors="replace") for path in forms[seed::8]}
    records = load(texts | {"a.log": b"\n".join(entries(2 * seed, "/registry/", 40)).decode()})
    rows = np.arange(records.size, dtype=np.uint32)
    summaries = {
        row: words
        for row, record in enumerate(records.each(rows))
        if is_of_a_request(record.fields) and (words := request_summary(record.fields).split())
    }
    assert summaries
    for row, words in summaries.items():
        start = random.choice([0, random.randrange(len(words))])
        term = Term("text", ":", (" ".join(words[start : start + random.randint(1, 3)]),))
        found = np.concatenate([search(batch, term) for batch, _ in records.jobs(rows)])
        assert found[row], (term, records.raw(row))


@seeded
def test_redaction_passes_over_only_what_holds_no_name(seed, monkeypatch):
    texts = [read_unwrapping(raw).text for raw in entries(seed)]
    names = names_among(texts)
    assert set(names) == {name for text in texts for name in names_in(text)}
    quick = list(map(StandIns({}, names).text, texts))
    monkeypatch.setattr("etcdtui.output.redaction.stand_ins._LONGEST_REMEMBERED", 0)
    monkeypatch.setattr("etcdtui.output.redaction.stand_ins._KEY_HINTS", [""])
    assert quick == list(map(StandIns({}, names).text, texts))


@pytest.mark.parametrize("words", ["logs", "traces --json", "logs --raw --redact"])
def test_workers_print_what_one_process_prints(tmp_path, words):
    text = "\n".join(line for line in real_lines() if "trace[" in line) + "\n"
    days = (date(2026, 1, 1) + timedelta(n) for n in range(1 + 9000 // text.count("\n")))
    (tmp_path / "a.log").write_text("".join(text.replace("2026-12-25", str(day)) for day in days))
    alone, shared = (run(*words.split(), tmp_path, "--jobs", n).stdout for n in "02")
    assert alone.count("\n") > 8000 and alone == shared


@seeded
def test_a_witness_s_line_reads_as_it_does_alone(seed):
    random, lines = Random(seed), []
    forms = (
        "2026-03-01T12:{0}Z stderr F E0301 12:{1} 1 a.go:1] {2}",
        "Mar 01 12:{0} cp-1 kubelet[7]: {2}",
        "E0301 12:{0} 1 a.go:1] {2} since 11:{1}",
        "[12.5] {2}",
    )
    for _ in range(600):
        clocks = [
            f"0{random.randrange(2)}:0{random.randrange(2)}.{random.randrange(2)}" for _ in "ab"
        ]
        line = random.choice(forms).format(*clocks, random.choice(WITNESSES[-3:]).sample)
        lines.append(line.encode())
    block = parse_witness_block(b"\n".join([*lines, b""]))
    for line, row in zip(lines, block.rows, strict=True):
        read = row["time_us"], block.kinds[row["kind"]], block.labels[row["stream"]], row["flags"]
        assert read == _read(line, UTC), line
