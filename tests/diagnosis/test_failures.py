import pytest
from logbook import id_of, said, second_of


def test_a_full_disk_is_critical_and_one_finding_however_often_it_crashes(cluster):
    for at in (60, 90, 120):
        cluster.crash("c", at, "failed to commit tx", "write db: no space left on device")
        cluster.start("c", at + 10)
    report = cluster.report()
    (finding,) = report["findings"]
    assert (finding["cause"], finding["nodes"], finding["severity"]) == (
        "disk-full",
        ["c"],
        "critical",
    )
    assert finding["occurrences"] == 1
    assert [second_of(e["time"]) for e in report["events"] if e["kind"] == "crash"] == [60, 90, 120]


def test_a_full_disk_in_warnings_only(cluster):
    cluster.log(
        "b", 60, "failed to defragment", "warn", error="write db.tmp: no space left on device"
    )
    assert [(f["cause"], f["severity"]) for f in cluster.alarms()] == [("disk-full", "critical")]


def test_a_failed_start_is_quoted_not_the_stop_before_it(cluster):
    cluster.stop("c", 60)
    for at in (65, 75):
        cluster.start("c", at, serves=False)
        cluster.log("c", at + 0.5, "closing etcd server")
        cluster.log("c", at + 0.6, "discovery failed", "fatal", error="the moon is in the way")
    report = cluster.report()
    (finding,) = report["findings"]
    assert (
        finding["evidence"][0]["text"]
        == "c failed to start twice with: discovery failed: the moon is in the way"
    )
    assert "c can't start. 2 of 3 members keep the quorum." in report["verdict"]


def test_two_different_errors_stay_two(cluster):
    cluster.crash("c", 60, "the moon is in the way")
    cluster.start("c", 70)
    cluster.crash("c", 9000, "the sun is in the way")
    assert sorted("moon" in said(finding) for finding in cluster.alarms()) == [False, True]


@pytest.mark.parametrize("only", ["abc", "b"])
@pytest.mark.parametrize(("serves", "state"), [(False, "ongoing"), (True, "over")])
def test_a_crash_is_over_only_once_a_start_has_worked(cluster, only, serves, state):
    cluster.crash("b", 100, "failed to save Raft hard state and entries", "input/output error")
    cluster.start("b", 110, serves=serves)
    cluster.go_on(130, "ac")
    assert [(f["cause"], f["state"]) for f in cluster.alarms(only=only)] == [("io-error", state)]


@pytest.mark.parametrize("only", ["abc", "b"])
@pytest.mark.parametrize(
    ("caller", "msg", "state"),
    [
        ("embed/config.go:689", "Running http and grpc server on single port.", "ongoing"),
        ("mvcc/index.go:214", "compact tree index", "over"),
    ],
)
def test_the_first_line_of_a_start_does_not_end_a_crash(cluster, only, caller, msg, state):
    cluster.crash("b", 100, "failed to save Raft hard state and entries", "input/output error")
    cluster.log("b", 110, msg, caller=caller)
    cluster.go_on(130, "ac")
    assert [(f["cause"], f["state"]) for f in cluster.alarms(only=only)] == [("io-error", state)]


@pytest.mark.parametrize(("lasts", "state"), [(False, "ongoing"), (True, "over")])
def test_a_connection_ends_a_crash_only_if_it_lasts(cluster, lasts, state):
    cluster.crash("b", 100, "failed to save Raft hard state and entries", "input/output error")
    cluster.log("a", 110, "peer became active", peer_id=id_of("b"))
    if not lasts:
        cluster.kill("b", 110.03, seen_by="a")
    cluster.go_on(130, "ac")
    assert [(f["cause"], f["state"]) for f in cluster.alarms()] == [("io-error", state)]
