"""What must hold for any input. Seeds are fixed, so a failure can be run again."""

from datetime import UTC
from random import Random

import numpy as np
import pytest
from support import FORMS, capture_text
from wrapping import JOURNALS, MESSAGE, NAMING, RECORDS, WRAPPERS, any_nesting, load, mutated, wrap

from etcdtui.parsing.block import parse_block
from etcdtui.parsing.entries import read_entries, read_record
from etcdtui.parsing.fastpath import shapes
from etcdtui.parsing.fastpath.chunk import Chunk
from etcdtui.parsing.fastpath.scan import scan_lines
from etcdtui.parsing.record import ONE_ZAP_LINE, Level
from etcdtui.parsing.wrappers import WrappedLine, peel


def essence(text):
    """What each record says. Only a record with no time of its own takes its wrapper's."""
    records = [entry.record for entry in read_entries(text.encode() + b"\n")]
    return [
        (r.level, r.msg, r.caller, r.fields, r.took_ms, r.damaged, r.form != "Go panic" and r.stamp)
        for r in records
    ]


def nestings(count):
    random = Random(count)
    return [*([name] for name in WRAPPERS), *(any_nesting(random) for _ in range(count))]


@pytest.mark.parametrize("form", RECORDS)
def test_any_nesting_of_wrappers_gives_the_same_record(form):
    text = "\n".join([RECORDS["raft"], RECORDS[form], RECORDS["zap"]])
    assert len(want := essence(text)) == 3
    assert [names for names in nestings(120) if essence(wrap(text, names)) != want] == []


@pytest.mark.parametrize("journal", JOURNALS)
def test_a_bare_message_is_etcds_inside_the_journal(journal):
    for outer in ([], ["docker"], ["colour"], ["Talos"]):
        record = read_record(wrap(MESSAGE, [journal, *outer]).encode())
        assert (record.level, record.msg) == (Level.UNKNOWN, MESSAGE), outer


def test_other_programs_lines_are_kept_whole_as_theirs():
    for line in (
        f"Mar 01 12:00:00 cp-1 kube-apiserver[1]: {RECORDS['zap']}",
        'I0301 12:00:00.000000 1 a.go:1] got {"replicas":1,"generation":20} want {"replicas":2}',
    ):
        assert [level for level, *_ in essence(line)] == [Level.OTHER]


def test_records_run_together_come_apart_but_not_into_crumbs():
    assert essence(RECORDS["cut off"] + RECORDS["zap"] * 2)[1:] == essence(RECORDS["zap"]) * 2
    assert len(essence('{"level":' + '}{"' * 3000)) < 400


def test_prefixes_separate_nodes():
    for names in nestings(30):
        if NAMING.keys() & names:
            lines = [
                wrap(text, names, node) for text in RECORDS.values() for node in ("a-1.lan", "b-2")
            ]
            records = load({"all.log": "\n".join(lines)})
            found = [records.nodes[node].name for node in records.node_of(slice(None))]
            assert found == ["a-1.lan", "b-2"] * len(RECORDS), names


@pytest.mark.parametrize(
    "heading",
    [
        "==> {} [5b0e71c94ad2] <==",
        "==== START logs for container {0} of pod kube-system/{0}-1 ====",
    ],
)
def test_a_dumps_sections_say_whose_lines_they_are(heading):
    text = "\n".join(RECORDS.values())
    for names in nestings(10):
        parts = [
            f"{heading.format(name)}\n{wrap(text, names)}\n" for name in ("dns", "etcd", "api")
        ]
        records = load({"dump.txt": "".join(parts)})
        assert np.count_nonzero(records.level_of_kind[records.kind]) == len(RECORDS), names


def messy_log(seed, share=0.3):
    random = Random(seed)
    texts = [*RECORDS.values(), MESSAGE, "", "==> etcd [5b0e71c94ad2] <==", "I0301 not etcd's"]
    lines = [
        line
        for names in (any_nesting(random) for _ in range(6))
        for text in random.choices(texts, k=8)
        for line in wrap(text, names, random.choice("ab")).encode().split(b"\n")
    ]
    lines = [mutated(random, line) if random.random() < share else line for line in lines]
    return b"\n".join(lines) + b"\n"


def table(records):
    return [
        (
            int(records.time_us[row]),
            records.kind_at(row),
            records.nodes[records.node_at(row)].name,
            records.place(row),
            records.raw(row),
        )
        for row in range(records.size)
    ]


@pytest.mark.parametrize("seed", range(30))
def test_any_cut_into_blocks_gives_the_same_index(seed):
    random = Random(seed)
    data = sorted(FORMS.glob("*.log"))[seed].read_bytes() if seed < 15 else messy_log(seed)
    files = {"a.log": data.decode(errors="surrogateescape")}
    cut = load(files, random.randint(1, 300), chunk_bytes=random.randint(16, 2000))
    assert table(cut) == table(load(files))


@pytest.mark.parametrize("seed", range(15))
def test_every_line_is_in_one_record_unless_blank_inside_its_wrappers(seed):
    data = messy_log(seed)
    rows, end = parse_block(data).rows, 0
    for offset, length in [*rows[["offset", "length"]].tolist(), (len(data), 0)]:
        assert offset >= end
        for entry in read_entries(data[end:offset]):
            assert not peel(WrappedLine(entry.record.text, UTC)).text.strip()
        end = offset + length
    assert rows["line"].tolist() == [data.count(b"\n", 0, at) for at in rows["offset"].tolist()]


def both_ways(data):
    def columns(block):
        rows = block.rows
        rows["flags"] &= ~np.uint8(ONE_ZAP_LINE)  # only the fast path sets it
        return (
            [block.kinds[kind] for kind in rows["kind"]],
            [block.labels[label] for label in rows["stream"]],
            rows[["time_us", "offset", "length", "line", "flags"]].tolist(),
            [f"{took:.5g}" for took in rows["took_ms"].tolist()],
            (block.forms, block.damaged_lines, block.sections, block.line_count),
        )

    return columns(parse_block(data)), columns(parse_block(data, fast=False))


def lines_of(form):
    zap_lines = capture_text("slow-disk-leader", "cp-1").splitlines()[:200]
    if form == "zap":
        return zap_lines
    if form == "k3s":
        others = [
            *(
                f'I0301 12:00:0{n}.000000   812 a.go:{n}] "Observed" pod="web-{n}"'
                for n in range(9)
            ),
            'time="2026-03-01T12:00:00Z" level=info msg="Reconciling"',
            'E0301 12:00:00.000000 1 a.go:1] "failed" err="etcdserver: request timed out"',
        ]
        return zap_lines + others * 60
    text_lines = capture_text("119-3.3-slow-disk-follower", "m1").splitlines()
    return text_lines if form == "text" else [line.partition(": ")[2] for line in text_lines]


FAST_FORMS = {
    "zap": [None, "docker", "short", "journal JSON", "Fluent Bit", "coloured compose"],
    "text": [None, "docker", "short"],
    "k3s": ["short"],
    "bare": ["short"],
}


def wrapped_lines(form, wrapper, random):
    text = wrap("\n".join(random.choices(lines_of(form), k=300)), [wrapper] if wrapper else [])
    return (
        (text.replace(" etcd[812]", " k3s[812]") if form == "k3s" else text).encode().split(b"\n")
    )


@pytest.mark.parametrize("form", FAST_FORMS)
@pytest.mark.parametrize("seed", range(8))
def test_the_fast_path_agrees_with_the_general_parser(form, seed):
    shapes.known.clear()
    random = Random(seed)
    for wrapper in (
        *FAST_FORMS[form],
        random.choice(sorted(WRAPPERS)),
        random.choice(sorted(JOURNALS)),
    ):
        real = wrapped_lines(form, wrapper, random)
        for share in (0, 0.15):
            data = b"\n".join(mutated(random, x) if random.random() < share else x for x in real)
            fast, general = both_ways(data + b"\n")
            assert fast == general, wrapper


@pytest.mark.parametrize("form", FAST_FORMS)
def test_the_fast_path_takes_most_lines_of_the_common_forms(form):
    for wrapper in FAST_FORMS[form]:
        data = b"\n".join(wrapped_lines(form, wrapper, Random(0))) + b"\n"
        assert scan_lines(Chunk(data), UTC).odd.mean() < 0.6, wrapper
