"""What a log store, jq, a terminal or an e-mail gives reads as the clean log does."""

import csv
import io
import json
import quopri
import random
import re
import textwrap
from collections import Counter
from datetime import datetime
from functools import cache, partial

import pytest
from support import as_json, capture_text, run, zap

NODES = ("cp-1", "cp-2", "cp-3")
ROWS = sorted(
    (json.loads(line)["ts"], f"etcd-{node}", line)
    for node in NODES
    for line in capture_text("slow-disk-leader", node).splitlines()
    if line.startswith("{")
)
ROWS.sort(key=lambda row: datetime.fromisoformat(row[0]))
ONE = [line for _, pod, line in ROWS if pod == "etcd-cp-3"]


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def json_lines(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def renamed(line, **more):
    names = {"level": "severity", "ts": "timestamp", "msg": "message"}
    return {names.get(name, name): value for name, value in json.loads(line).items()} | more


def nanoseconds(time):
    return f"{datetime.fromisoformat(time).timestamp() * 1e6:.0f}000"


def cut(lines, width):
    return [line[at : at + width] for line in lines for at in range(0, len(line), width)]


NEWEST_FIRST = ROWS[::-1]
HITS = [{"_source": {"message": x, "kubernetes": {"pod": {"name": p}}}} for _, p, x in NEWEST_FIRST]
STREAMS = [
    {
        "stream": {"pod": pod},
        "values": [[nanoseconds(t), x] for t, p, x in NEWEST_FIRST if p == pod],
    }
    for pod in (f"etcd-{node}" for node in NODES)
]
OF_A_CLUSTER = {
    "labels": "".join(f'{t[:19]}Z {{app="kv", pod="{p}"}} {x}\n' for t, p, x in NEWEST_FIRST),
    "lines": json_lines({"labels": {"pod": p}, "line": x, "timestamp": t} for t, p, x in ROWS),
    "hits": json_lines(HITS),
    "a whole answer": json.dumps({"took": 3, "hits": {"total": {"value": 9}, "hits": HITS}}),
    "streams": json.dumps({"data": {"result": STREAMS}}, indent=2),
    "an object": json_lines(
        {"payload": json.loads(x), "resource": {"labels": {"pod_name": p}}} for _, p, x in ROWS
    ),
    "renamed keys": json_lines(renamed(x, metadata={"pod_name": p}) for _, p, x in ROWS),
    "csv": table([["Time", "pod", "Line"], *NEWEST_FIRST]),
    "titled, with semicolons": table([["My export"], [], ["when", "Host", "what"], *ROWS], ";"),
    "a padded title": table([["My export", "", ""], ["", "", ""], ["Time", "pod", "Line"], *ROWS]),
    "labels in a cell": table(
        [["labels", "Time [UTC]", "Line"], *([json.dumps({"pod": p}), t, x] for t, p, x in ROWS)]
    ),
    "an envelope in a cell": table(
        [["@message", "@logStream"], *([json.dumps({"time": t, "log": x}), p] for t, p, x in ROWS)]
    ),
    "columns and rows": json.dumps(
        {"tables": [{"columns": [{"name": n} for n in ("Time", "PodName", "Log")], "rows": ROWS}]}
    ),
    "an object for each field": json.dumps(
        {
            "results": [
                [{"field": "pod", "value": p}, {"field": "@message", "value": x}]
                for _, p, x in ROWS
            ]
        },
        indent=1,
    ),
    "values in lists": json_lines(
        {"fields": {"message": [x], "k8s.pod.name": [p]}} for _, p, x in ROWS
    ),
    "flattened keys": json_lines(
        {"labels.pod": p} | {f"payload.{k}": v for k, v in json.loads(x).items()}
        for _, p, x in ROWS
    ),
    "a stream's name": "".join(f"{t} {p} {x}\n" for t, p, x in ROWS),
    "tabs": table([["@timestamp", "kubernetes.pod_name", "log"], *ROWS], "\t"),
}
OF_ONE_NODE = {
    "pretty": "".join(json.dumps(json.loads(x), indent=2) + "\n" for x in ONE),
    "an array": json.dumps(list(map(json.loads, ONE))),
    "an array of strings": json.dumps(ONE, indent=1),
    "in a fence": f"```json\n{json.dumps(list(map(json.loads, ONE)), indent=2)}\n```\n",
    "no header": table([x] for x in ONE),
    "CR": "\r".join(ONE) + "\r",
    "no-break spaces": "\n".join(ONE).replace(" ", "\xa0"),
    "grep -n -C": "".join(
        f"a/b.log{f'{c}{n}{c}'}{x}\n" for n, x in enumerate(ONE) for c in ":-"[n % 2]
    ),
    "curly quotes": re.sub(r'"([^"\n]*)"', r"“\1”", "\n".join(ONE)),
    "a saved e-mail": quopri.encodestring("\n".join(ONE).encode()).decode(),
    "a terminal": "\n".join(piece.rstrip() for piece in cut(ONE, 80)),
    "a frame": "\n".join(f"│ {piece:100} │" for piece in cut(ONE, 100)),
}


def brief(text):
    records = [r for r in as_json("logs", "-", stdin=text) if r["level"] != "other"]
    said = sorted((r["time"], r["level"], r["msg"], r["fields"].get("took") or "") for r in records)
    return said, sorted(Counter(r["node"] for r in records).values())


def diagnosis(text):
    report = as_json("report", "-", stdin=text)
    return report["verdict"], [(f["cause"], sorted(f["nodes"])) for f in report["findings"]]


@cache
def of_the_clean(read, is_cluster):
    return read(
        "".join(f"[pod/{p}/etcd] {x}\n" for _, p, x in ROWS) if is_cluster else "\n".join(ONE)
    )


@pytest.mark.parametrize("form", OF_A_CLUSTER)
def test_an_export_has_the_same_records_nodes_and_diagnosis(form):
    assert brief(OF_A_CLUSTER[form]) == of_the_clean(brief, True)
    assert diagnosis(OF_A_CLUSTER[form]) == of_the_clean(diagnosis, True)


LABELLED = {
    "text": lambda t, pod, x: f"{t[:19]}Z {{{pod and f'pod={json.dumps(pod)}'}}} {x}\n",
    "JSON": lambda t, pod, x: json_lines([{"labels": {"pod": pod} if pod else {}, "line": x}]),
    "csv": lambda t, pod, x: table([[t, pod, x]]),
}


def without_shared_labels(form, batch_lines):
    """As logcli prints: a batch that comes from one pod doesn't name it."""
    batches = [ROWS[at : at + batch_lines] for at in range(0, len(ROWS), batch_lines)]
    return ("Time,pod,Line\n" if form == "csv" else "") + "".join(
        LABELLED[form](t, pod if len({row[1] for row in batch}) > 1 else "", x)
        for batch in batches
        for t, pod, x in batch
    )


def report_of(text):
    return json.loads(run("report", "--json", "-", stdin=text).stdout)


@pytest.mark.parametrize("batch_lines", [8, 25])
@pytest.mark.parametrize("form", LABELLED)
def test_lines_that_lost_their_label_are_no_voter_and_no_proof(form, batch_lines):
    report = report_of(without_shared_labels(form, batch_lines))
    assert report["verdict"].startswith("These logs were read only in part.")
    assert "All 3 members" in report["verdict"]
    assert "--include-label=pod" in json.dumps(report)
    faults = [f for f in report["findings"] if f["severity"] != "info"]
    assert "slow-disk" in {f["cause"] for f in faults}
    assert "high" not in {f["confidence"] for f in faults}


def test_labels_that_first_show_after_megabytes_disown_the_lines_before():
    time, _, start = ROWS[0]
    flood = [
        json.dumps({"level": "info", "ts": time, "caller": "a/b.go:1", "msg": f"{n:01000}"})
        for n in range(3000)
    ]
    bare = "".join(LABELLED["text"](time, "", x) for x in [start, *flood])
    report = report_of(bare + "".join(LABELLED["text"](*row) for row in ROWS[1:]))
    assert sorted(node["name"] for node in report["nodes"]) == [*NODES, "unattributed"]
    assert "All 3 members" in report["verdict"]


def test_a_bare_log_joined_to_labelled_ones_is_still_a_node():
    labelled = "".join(f"[pod/{p}/etcd] {x}\n" for _, p, x in ROWS if p != "etcd-cp-3")
    assert diagnosis(labelled + "\n".join(ONE)) == of_the_clean(diagnosis, True)


@pytest.mark.parametrize("form", OF_ONE_NODE)
def test_a_copy_has_the_same_records(form):
    assert brief(OF_ONE_NODE[form]) == of_the_clean(brief, False)


def test_a_quoted_e_mail_is_joined_at_its_spaces():
    line = zap(
        0,
        "lost a peer",
        "warn",
        fields={"error": "read tcp: " + "connection was reset " * 9 + "here"},
    )
    pieces = textwrap.wrap(line, 60, break_long_words=False, break_on_hyphens=False)
    (record,) = as_json("logs", "-", stdin="".join(f"> {piece}\n" for piece in pieces))
    assert record["fields"]["error"] == json.loads(line)["error"]


def folded(line, width):
    """As fold -s does it."""
    return re.findall(rf".{{1,{width}}}$|.{{0,{width - 1}}} |.{{{width}}}", line)


WRAPPINGS = {
    "at spaces": partial(textwrap.wrap, break_long_words=False, break_on_hyphens=False),
    "at hyphens and in long words": textwrap.wrap,
    "fold": folded,
    "fold, then copied": lambda line, width: map(str.rstrip, folded(line, width)),
}


@pytest.mark.parametrize("how", WRAPPINGS)
@pytest.mark.parametrize("case", ["slow-disk-leader", "v3.4-text-slow-disk-leader"])
def test_a_log_wrapped_between_words_has_the_same_diagnosis(case, how):
    chance = random.Random(how + case)
    lines, width = capture_text(case, "cp-3").splitlines(), chance.randint(68, 120)
    quote = chance.choice(["", "> "])
    text = "".join(f"{quote}{piece}\n" for line in lines for piece in WRAPPINGS[how](line, width))
    assert diagnosis(text) == diagnosis("\n".join(lines))
    got, want = (as_json("logs", "-", stdin=each) for each in (text, "\n".join(lines)))
    said = [
        [r["msg"].replace(" ", "") for r in each if r["level"] != "other"] for each in (got, want)
    ]
    assert said[0] == said[1]


def test_grep_s_context_lines_of_a_text_log_make_no_node():
    text = "".join(
        f"{node}.log{':-'[n % 2]}{line}\n"
        for node in NODES
        for n, line in enumerate(capture_text("v3.4-text-slow-disk-leader", node).splitlines())
    )
    assert sorted(node["name"] for node in as_json("report", "-", stdin=text)["nodes"]) == [*NODES]


def test_a_wrapped_text_log_is_joined():
    lines = [
        f"2026-03-01 12:00:0{n}.000000 W | rafthttp: {'lost the connection ' * 7}{n}"
        for n in range(5)
    ]
    records = as_json("logs", "-", stdin="\n".join(cut(lines, 80)))
    assert [(r["line"], r["msg"]) for r in records] == [
        (1 + 3 * n, line.partition("rafthttp: ")[2]) for n, line in enumerate(lines)
    ]


@pytest.mark.parametrize("indent", ["", " ", "        "])
def test_a_stack_that_lost_its_tabs_is_one_record(indent):
    frames = (
        "panic: page 3 already freed",
        "",
        "goroutine 9 [running]:",
        "go.etcd.io/bbolt.(*freelist).free(0xc0)",
        f"{indent}/go/pkg/mod/go.etcd.io/bbolt@v1.3.8/freelist.go:175 +0x2c5",
        "created by go.etcd.io/etcd/server/v3/mvcc.New",
        f"{indent}go.etcd.io/etcd/server/v3/mvcc/kv.go:20 +0x1",
    )
    (record,) = as_json("logs", "-", stdin="\n".join(frames))
    assert record["level"] == "panic" and "kv.go:20" in record["fields"]["stack"]


def test_a_record_names_the_line_that_it_began_on():
    text = "".join(json.dumps(json.loads(zap(n, "hello")), indent=2) + "\n" for n in (3, 2, 1))
    assert [r["line"] for r in as_json("logs", "-", stdin=text)] == [13, 7, 1]


@pytest.mark.parametrize("seed", range(6))
def test_an_export_that_is_cut_anywhere_gives_what_precedes_the_cut(seed):
    chance = random.Random(seed)
    text = chance.choice([OF_ONE_NODE["pretty"], OF_ONE_NODE["an array"], OF_A_CLUSTER["csv"]])
    kept = text[: chance.randrange(len(text) // 2, len(text))]
    whole = kept.count("caller")
    assert whole - 2 <= len(brief(kept)[0]) <= whole


def test_the_first_line_says_when_much_of_a_file_is_unreadable():
    text = "\n".join([*ONE[:60], *(line[25:] for line in ONE[60:])])
    first_line = run("report", "-", stdin=text).stdout.partition("\n")[0]
    assert (
        first_line.startswith("These logs were read only in part")
        and "No incident" not in first_line
    )


def test_an_export_over_the_limit_is_refused():
    done = run("logs", "-", "--max-memory", "32M", stdin=OF_ONE_NODE["pretty"] * 90)
    assert done.returncode == 2 and "a JSON document" in done.stderr and "4 MiB" in done.stderr


@pytest.mark.parametrize(
    ("start", "name"), [(b"\x04\x22\x4d\x18", "lz4"), (b"7z\xbc\xaf", "7-Zip")]
)
def test_a_compression_that_is_not_read_is_named(tmp_path, start, name):
    (tmp_path / "etcd.log.1").write_bytes(start + bytes(100))
    (tmp_path / "etcd.log").write_text(zap(0, "hello"))
    done = run("report", tmp_path)
    assert f"compressed with {name}" in done.stdout and "No incident" not in done.stdout


def test_a_journal_without_its_long_messages_names_the_flag():
    entries = [{"MESSAGE": text, "SYSLOG_IDENTIFIER": "etcd"} for text in (ONE[0], None)]
    assert "--all" in run("report", "-", stdin=json_lines(entries)).stdout
