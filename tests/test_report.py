import random
import re

from support import as_json, capture, capture_text, run, zap
from test_config import start, write
from test_traces import trace

A, B, C = (name.encode().hex().rjust(16, "a") for name in "abc")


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
    assert [e["kind"] for e in report["events"] if e["node"] == "cp-3"] == [
        "start",
        "stop",
        "start",
        "election",
        "crash",
        "start",
    ]
    assert [(n["name"], n["role"], n["starts"], n["version"]) for n in report["nodes"]][1:] == [
        ("cp-2", "leader", 2, "3.5.16"),
        ("cp-3", "follower", 3, "3.5.16"),
    ]
    assert [f["cause"] for f in report["findings"]] == [
        "slow-disk",
        "member-down",
        "restart",
        "config-drift",
        "version-advisory",
    ]
    assert "leader change cp-3 → cp-2" in report["findings"][0]["led_to"]


def test_a_report_narrows_to_a_time_and_a_node():
    assert verdicts("--demo", "--since", "12:14:25") == [("member-down", ["cp-3"])]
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
    assert len(found) == 2 and found[1]["summary"].startswith("Brief stalls")


def test_a_fault_that_all_members_share_is_one_finding(tmp_path):
    syncs = "".join(
        zap(at, "slow fdatasync", "warn", fields={"took": f"1.{at}s"}) for at in (60, 63, 66)
    )
    logs = write(tmp_path, **{name: start(0, name) + syncs for name in "abc"})
    assert verdicts(*logs) == [("slow-disk", ["a", "b", "c"])]


def test_clock_drift_blames_the_member_that_differs_from_both(tmp_path):
    def ahead_of(peer):
        fields = {"remote-peer-id": peer, "clock-drift": "3.2s", "rtt": "1ms"}
        return "".join(
            zap(at, "prober found high clock drift", "warn", fields=fields) for at in (30, 60, 90)
        )

    assert verdicts(
        *write(
            tmp_path, a=start(0, "a") + ahead_of(C), b=start(0, "b") + ahead_of(C), c=start(0, "c")
        )
    ) == [("clock-drift", ["c"])]
    assert verdicts(
        *write(
            tmp_path, a=start(0, "a") + ahead_of(B) + ahead_of(C), b=start(0, "b"), c=start(0, "c")
        )
    ) == [("clock-drift", ["a"])]


def test_differing_hashes_are_found_before_any_alarm(tmp_path):
    def hashed(value):
        return zap(
            300, "storing new hash", fields={"hash": value, "revision": 90, "compact-revision": 40}
        )

    logs = write(
        tmp_path, **{name: start(0, name) + hashed(7 if name == "b" else 5) for name in "abc"}
    )
    assert verdicts(*logs) == [("data-corruption", ["b"])]


def test_a_database_heading_for_its_quota(tmp_path):
    def log(step_mb):
        sizes = (
            zap(
                300 * n,
                "finished scheduled compaction",
                fields={"took": "1ms", "current-db-size-bytes": (1200 + step_mb * n) << 20},
            )
            for n in range(1, 13)
        )
        return write(tmp_path, a=start(0, "a", quota_backend_bytes=2**31) + "".join(sizes))

    assert findings(*log(0)) == []
    (finding,) = findings(*log(20))
    assert (
        finding["cause"] == "quota-exceeded" and "full in 2h32m" in finding["evidence"][0]["text"]
    )


def test_risky_settings_old_versions_and_sampling_are_notes(tmp_path):
    flood = "".join(
        zap(50 + n / 200, "dropped Raft message since sending buffer is full", "warn")
        for n in range(101)
    )
    logs = write(tmp_path, a=start(0, "a", ["--unsafe-no-fsync"], etcd_version="3.5.1") + flood)
    found = {f["cause"]: f for f in findings(*logs, alarms=False)}
    assert found.keys() == {"risky-setting", "version-advisory", "log-sampling"}
    assert {f["severity"] for f in found.values()} == {"info"}
    assert "silently diverge" in found["version-advisory"]["evidence"][0]["text"]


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
    assert "## Warning: Slow disk on \\<b\\>" in prose and "etcdtui report " in text


def test_a_filter_that_hides_an_incident_says_so():
    text = run("report", "--demo", "--node", "cp-1").stdout
    assert "The filter hides 2 incidents" in text and "No incident" not in text
