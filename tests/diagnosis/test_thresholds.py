"""A log just on each side of every threshold in infer.py and episodes.py.

The numbers are written out, not imported, so that changing a threshold fails its row.
"""

import json

import pytest
from logbook import AGREE, Logbook, id_of, said, second_of
from score import alarms_in, report_on

LOCK = "range keys from in-memory index tree"
LATE = (
    "leader failed to send out heartbeat on time; took too long, "
    "leader is overloaded likely from slow disk"
)


def findings_in(book):
    return report_on(book.files())["findings"]


def in_short(finding):
    kind = "note" if finding["severity"] == "info" else "alarm"
    return " ".join([kind, finding["cause"], *finding["nodes"]])


def reads(book, count=1, took_s=0.15, on="b", at=300, every_s=1, **how):
    for number in range(count):
        book.slow_read(on, at + number * every_s, took_s, **how)


def late_heartbeats(book, count=1, late_ms=60, every_s=1):
    for number in range(count):
        at = 300 + number * every_s
        book.log("a", at, LATE, "warn", to=id_of("b"), exceeded_duration=f"{late_ms}ms")


def incidents_then_a_lesser_one_on_c(book, count):
    for number in range(count):
        reads(book, 2, 6, at=300 + 60 * number)
    reads(book, 1, 6, on="c", at=200)


def hiccups_then_one_long_wait(book, count):
    """Each hiccup has more requests than the long wait, so it is looked at first."""
    for number in range(count):
        reads(book, 2, at=300 + 20 * number)
    reads(book, 1, 6, at=200)


def elections(book, count):
    for turn in range(count):
        book.elect("bca"[turn % 3], 300 + 40 * turn, lost="abc"[turn % 3])


def cold_reads(book, until_s=60, worst_s=0.5):
    reads(book, 8, 0.5, at=until_s - 10, step=LOCK)
    reads(book, 1, worst_s, at=until_s - worst_s, step=LOCK)


def lock_waits_on_c_beside_20_on_b(book, count):
    reads(book, 20, step=LOCK)
    reads(book, count, on="c", at=300.5, step=LOCK)


def lock_waits_among_others(book, locked, others):
    reads(book, locked, step=LOCK)
    reads(book, others, at=300 + locked, step=AGREE)


def a_late_heartbeat_in_a_wait(book, late_ms, waited_s):
    late_heartbeats(book, late_ms=late_ms)
    reads(book, 1, waited_s)


def reads_on_a_leader_that_is_voted_out(book, count):
    reads(book, count, on="a", every_s=0.2)
    book.elect("b", 303, lost="a")


def stray_reads_before_a_spell(book, count):
    reads(book, count, at=293 - count)
    reads(book, 20 - count)


def a_wait_after_a_slow_sync(book, gap_s):
    """The sync itself accounts for a second after it."""
    book.slow_sync("b", 300)
    reads(book, 1, 6, on="c", at=301 + gap_s)


STALL, NETWORK, DISK = "alarm process-stall b", "alarm slow-network b", "alarm slow-disk b"
LEADER_STALL = "alarm process-stall a"
VAGUE_NOTE, STALL_NOTE = "note unexplained", "note process-stall b"
NETWORK_NOTE, DISK_NOTE = "note slow-network b", "note slow-disk b"

# What writes the log, and the findings for a figure on either side of the threshold.
THRESHOLDS = {
    "_JUDGED_SINGLY": (
        incidents_then_a_lesser_one_on_c,
        {39: f"{STALL}; alarm process-stall c", 40: f"{STALL}; alarm unexplained"},
    ),
    "_MOST_SPELLS": (
        hiccups_then_one_long_wait,
        {199: f"{STALL}; {NETWORK_NOTE}", 200: NETWORK_NOTE},
    ),
    "_STORM_ELECTIONS": (
        elections,
        {3: f"{LEADER_STALL}; {STALL}; alarm process-stall c", 4: "alarm unexplained"},
    ),
    "_SYMPTOMS_FOR_A_GUESS, for a note": (reads, {2: "", 3: STALL_NOTE}),
    "_SYMPTOMS_FOR_A_GUESS, for a cause": (
        lambda book, n: reads(book, n, 0.3),
        {2: VAGUE_NOTE, 3: NETWORK_NOTE},
    ),
    "_BARELY_SLOW_MS": (lambda book, s: reads(book, 1, s), {0.199: "", 0.201: VAGUE_NOTE}),
    "_WARM_UP_US": (lambda book, s: cold_reads(book, until_s=s), {119: DISK_NOTE, 121: DISK}),
    "_COLD_READ_MS": (lambda book, s: cold_reads(book, worst_s=s), {0.99: DISK_NOTE, 1.01: DISK}),
    "_REAL_SHARE": (lock_waits_on_c_beside_20_on_b, {3: DISK, 4: "alarm slow-disk b c"}),
    "_LOCK_WAITS": (lambda book, n: lock_waits_among_others(book, n, 8), {1: STALL, 2: DISK}),
    "_LOCK_WAITS_SHARE": (
        lambda book, n: lock_waits_among_others(book, 2, n),
        {37: DISK, 39: NETWORK},
    ),
    "_LATE_AFTER_MS": (
        lambda book, s: a_late_heartbeat_in_a_wait(book, 400, s),
        {5.9: LEADER_STALL, 6.1: STALL},
    ),
    "_STALLED_SHARE": (
        lambda book, ms: a_late_heartbeat_in_a_wait(book, ms, 20),
        {1790: STALL, 1810: LEADER_STALL},
    ),
    "_TAKEN_WHILE_RUNNING": (
        reads_on_a_leader_that_is_voted_out,
        {9: LEADER_STALL, 10: "alarm slow-network a"},
    ),
    "_STEADY_SHARE": (lambda book, s: reads(book, 10, s), {0.22: STALL, 0.24: NETWORK}),
    "_TOO_MANY_FOR_A_PAUSE": (reads, {19: STALL, 20: NETWORK}),
    "HEARTBEAT_ROUND_US": (
        lambda book, s: late_heartbeats(book, 3, every_s=s),
        {0.09: "note process-stall a", 0.11: LEADER_STALL},
    ),
    "REPEATED, heartbeats": (late_heartbeats, {2: VAGUE_NOTE, 3: LEADER_STALL}),
    "REPEATED, failures": (
        lambda book, n: reads(book, n, error="context deadline exceeded"),
        {2: VAGUE_NOTE, 3: STALL},
    ),
    "REPEATED, waits": (
        lambda book, n: reads(book, n, 1.5, every_s=3),
        {2: VAGUE_NOTE, 3: NETWORK},
    ),
    "_VERY_LATE_MS": (
        lambda book, ms: late_heartbeats(book, 3, ms),
        {49: "note process-stall a", 51: LEADER_STALL},
    ),
    "_LONG_WAIT_S, at once": (lambda book, s: reads(book, 1, s), {4.9: VAGUE_NOTE, 5.1: STALL}),
    "_LONG_WAIT_S, in three waits": (
        lambda book, s: reads(book, 3, s, every_s=2),
        {0.82: NETWORK_NOTE, 0.85: NETWORK},
    ),
    "_MANY_WAITS": (reads, {7: STALL_NOTE, 8: STALL}),
    "_TAIL_GAP_US": (a_wait_after_a_slow_sync, {1.9: DISK, 2.1: f"alarm process-stall c; {DISK}"}),
}


@pytest.mark.parametrize(("write", "wanted"), THRESHOLDS.values(), ids=THRESHOLDS)
def test_the_findings_differ_on_either_side_of_a_threshold(tmp_path, write, wanted):
    found = {}
    for figure in wanted:
        book = Logbook(tmp_path)
        write(book, figure)
        book.go_on(5000)
        found[figure] = "; ".join(sorted(map(in_short, findings_in(book))))
    assert found == wanted
    assert len(set(found.values())) == 2


@pytest.mark.parametrize(("strays", "start_s"), [(4, 300), (5, 288)])
def test_a_spell_begins_after_early_strays_unless_they_are_over_a_fifth(cluster, strays, start_s):
    """_ONSET_SHARE"""
    stray_reads_before_a_spell(cluster, strays)
    assert [second_of(each["start"]) for each in findings_in(cluster)] == [start_s]


def test_a_peer_that_boots_20_seconds_after_the_others_raises_no_alarm(tmp_path):
    book = Logbook(tmp_path, "ab")
    book.add("c", 0.2)
    book.probe_fails("ab", "c", (5, 10, 15, 20))
    book.start("c", 20, restart=False)
    book.elect("a", 20.6, term=2, seen_by="c")
    book.go_on(300)
    assert alarms_in(report_on(book.files())) == []


@pytest.mark.parametrize("step", [LOCK, AGREE], ids=["backend", "raft"])
def test_a_few_half_second_reads_just_after_a_start_raise_no_alarm(cluster, step):
    reads(cluster, 5, 0.5, at=3, step=step)
    cluster.go_on(300)
    assert alarms_in(report_on(cluster.files())) == []


@pytest.mark.parametrize(
    ("step", "count", "is_alarm"),
    [(AGREE, 7, False), (AGREE, 8, True), (LOCK, 39, False), (LOCK, 40, True)],
)
def test_many_slow_reads_after_a_start_are_an_alarm(cluster, step, count, is_alarm):
    reads(cluster, count, 0.5, at=3, step=step)
    cluster.go_on(300)
    assert bool(alarms_in(report_on(cluster.files()))) == is_alarm


def test_one_request_of_100_ms_gives_no_finding(cluster):
    reads(cluster, 1, 0.1)
    report = report_on(cluster.files())
    assert sum(node["slow_requests"] for node in report["nodes"]) == 1
    assert report["findings"] == []


def test_a_config_file_that_cannot_be_read_is_not_damaged_data(cluster):
    cluster.crash(
        "b", 300, "failed to unmarshal config file", "yaml: line 3: did not find expected key"
    )
    findings = findings_in(cluster)
    assert any("failed to unmarshal config file" in said(each) for each in findings)
    assert "data-damaged" not in [each["cause"] for each in findings]


def test_slow_syncs_on_all_members_at_once_point_at_shared_storage(cluster):
    for at in (300, 303, 306):
        for lag_s, name in enumerate("abc"):
            cluster.slow_sync(name, at + lag_s / 10)
    (finding,) = findings_in(cluster)
    assert in_short(finding) == "alarm slow-disk a b c"
    assert "shared storage" in said(finding)


def test_a_record_with_no_time_keeps_its_duration(tmp_path):
    log = tmp_path / "paste.log"
    log.write_text(json.dumps({"level": "warn", "msg": "slow fdatasync", "took": "2.14s"}) + "\n")
    (finding,) = report_on([log])["findings"]
    assert "2.14s" in said(finding) and "1.00s" not in said(finding)
