import random
import re
import threading
import time

import pytest
from support import CASES, DEMO, as_json, capture, capture_text, run, zap
from terminal import terminal
from test_config import start, write
from test_traces import trace

from etcdtui.cli.progress import showing_progress


def findings(*logs, alarms=True):
    return [
        f for f in as_json("report", *logs)["findings"] if not alarms or f["severity"] != "info"
    ]


def verdicts(*logs):
    return [(finding["cause"], finding["nodes"]) for finding in findings(*logs)]


def test_the_demo_s_history():
    report = as_json("report", "--demo")
    assert [(t["term"], t["node"], t["how"]) for t in report["leaders"]] == [
        (2, "cp-2", "bootstrap"),
        (3, "cp-3", "handover"),
        (4, "cp-2", "failover"),
    ]
    kinds = " ".join(e["kind"] for e in report["events"] if e["node"] == "cp-3")
    assert kinds == (
        "start stop start election fault fault-end crash fault start fault-end "
        "witness crash fault start crash start crash start crash"
    )
    assert [(n["name"], n["role"], n["starts"], n["version"]) for n in report["nodes"]][1:] == [
        ("cp-2", "leader", 2, "3.5.16"),
        ("cp-3", "down", 6, "3.5.16"),
    ]
    assert [f["cause"] for f in report["findings"]] == [
        "data-damaged",
        "slow-disk",
        "member-down",
        "restart",
        "config-drift",
        "version-advisory",
    ]
    assert "leader change cp-3 → cp-2" in report["findings"][1]["led_to"]


def test_a_report_narrows_to_a_time_and_a_node():
    window = ("--since", "12:14:25", "--until", "12:15:00")
    assert verdicts("--demo", *window) == [("member-down", ["cp-3"])]
    assert verdicts("--demo", "--node", "cp-1") == []


def test_a_member_without_a_log_is_named_and_asked_for():
    (finding,) = findings(*capture("member-down-follower-host-off")[1:])
    assert finding["nodes"] == ["cp-1"] and finding["confidence"] == "low"
    assert finding["cause"] == "member-down" and "network-partition" in finding["alternatives"]
    assert finding["next_steps"][0] == "Add the log of cp-1"


def test_logs_that_start_mid_life(tmp_path):
    for name, wanted in (
        ("slow-disk-mild-leader", "slow-disk"),
        ("network-partition-leader", "network-partition"),
        ("member-down-leader", "member-down"),
    ):
        whole = verdicts(*capture(name))
        tails = {
            f"cp-{n}": capture_text(name, f"cp-{n}")
            .split("enabled capabilities", 1)[1]
            .split("\n", 2)[2]
            for n in (1, 2, 3)
        }
        assert verdicts(*write(tmp_path, **tails)) == whole and whole[0][0] == wanted


def test_unrelated_clusters_are_never_correlated():
    report = as_json(
        "report",
        *capture("slow-disk-leader"),
        *capture("106-3.5-quorum-loss-follower-left"),
        *capture("102-3.5-partition-one-way"),
    )
    assert len({node["cluster_id"] for node in report["nodes"]}) == 3
    assert sorted(f["cause"] for f in report["findings"] if f["severity"] != "info") == [
        "network-partition",
        "quorum-loss",
        "slow-disk",
    ]


def test_a_week_of_hiccups_does_not_bury_the_incident(tmp_path):
    rng, logs = random.Random(1), {}
    for name in "abc":
        times = sorted(rng.uniform(60, 7 * 86400) for _ in range(7 * 24 * 4))
        lines = [(at, trace(at, round(100 * rng.paretovariate(2), 1) + 2)) for at in times]
        if name == "b":
            lines += [
                (at, zap(at, "slow fdatasync", "warn", fields={"took": "1.5s"}))
                for at in range(300_000, 300_020, 2)
            ]
        logs[name] = start(0, name) + "".join(line for _, line in sorted(lines))
    found = findings(*write(tmp_path, **logs), alarms=False)
    assert [
        (f["cause"], f["nodes"], f["start"][:16]) for f in found if f["severity"] != "info"
    ] == [("slow-disk", ["b"], "2026-03-04T23:19")]
    assert len(found) == 2 and found[1]["summary"].startswith("Occasional slow requests")


def test_ids_are_shown_as_names():
    assert re.search(r"raft.node: cp-1 elected leader cp-2 at term 2", run("logs", "--demo").stdout)


def test_log_text_stays_text_in_markdown(tmp_path):
    name = "<b>[x](y)|`z`#"
    syncs = zap(60, "slow fdatasync", "warn", fields={"took": "2s", "note": "```\n# heading"})
    text = run(
        "report",
        *write(tmp_path, a=start(0, "a").replace('"name":"a"', f'"name":"{name}"') + syncs),
        "--markdown",
    ).stdout
    prose = re.sub(r"(?ms)^```text\n.*?^```$", "", text)
    assert (
        "<b>" not in prose
        and "[x]" not in prose
        and "`z`" not in prose
        and "# heading" not in prose
    )
    assert "## Warning: Slow disk on \\<b\\>" in prose and "etcdtui" not in text


def test_a_filter_that_hides_an_incident_says_so():
    text = run("report", "--demo", "--node", "cp-1").stdout
    assert "The filter hides 3 incidents" in text and "No incident" not in text


def test_a_fault_that_keeps_coming_back_lists_only_its_latest_times():
    log = "".join(
        zap(600 * spell + n, "slow fdatasync", "warn", "wal/wal.go:1", {"took": "1.5s"})
        for spell in range(30)
        for n in range(4)
    )
    report = run("report", "--all", "-", stdin=log).stdout
    listed = report.partition("It happened 30 times, most recently:\n")[2].partition("  1. ")[0]
    assert listed.count("4 WAL syncs") == 5


@pytest.mark.parametrize("no_color", ["", "1"])
def test_on_a_terminal_prose_is_wrapped_and_severities_are_coloured(no_color):
    with terminal("report", "--demo", size=(70, 120), NO_COLOR=no_color) as screen:
        assert screen.status() == 0
        assert (b"\x1b[1;31mCRITICAL" in screen.received) == (not no_color)
        opening = screen.received.decode().split("\r\n\r\n")[0].splitlines()
    assert len(opening) > 1 and max(map(len, opening)) <= 70
    assert " ".join(opening) == run("report", "--demo").stdout.splitlines()[0]


def test_paths_are_shortened_to_the_part_that_differs(tmp_path):
    for log in DEMO.glob("cp-*.log"):
        folder = tmp_path / log.stem / "var/log/pods"
        folder.mkdir(parents=True)
        (folder / "etcd.log").write_bytes(log.read_bytes())
    text = run("report", tmp_path).stdout
    assert "(cp-3/…/etcd.log:" in text and str(tmp_path) not in text


def test_a_request_that_ends_during_a_fault_counts_towards_it():
    case = sorted((CASES / "bundles/longest-sync-left-out").glob("*.log*"))
    assert "120 requests failed." in as_json("report", *case)["verdict"]


def test_the_errors_of_every_api_server_count():
    text = run("report", *(CASES / "control-plane/slow-disk-leader").glob("cp-*")).stdout
    assert "72 errors in the API server" in text


def test_progress_shows_on_a_terminal_after_a_second_and_is_erased(monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    asked = threading.Event()
    with showing_progress(lambda: asked.set() or "Reading 50%", time.monotonic() - 1):
        assert asked.wait(30)
    assert capsys.readouterr().err.endswith("\rReading 50%\r\r           \r")
    with showing_progress(lambda: "Reading 50%", time.monotonic() + 600):
        pass
    assert capsys.readouterr().err == ""
