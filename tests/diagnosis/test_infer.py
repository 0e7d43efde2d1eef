import pytest
from logbook import second_of

LOCK = "range keys from in-memory index tree"


def test_waiting_for_the_backend_is_never_proof_of_a_disk(cluster):
    for at in range(60, 100):
        cluster.slow_read("b", at, step=LOCK)
    (finding,) = cluster.alarms()
    assert (finding["cause"], finding["nodes"]) == ("slow-disk", ["b"])
    assert (finding["confidence"], finding["alternatives"]) == ("medium", ["process-stall"])


def test_a_lowered_threshold_logs_requests_that_are_not_slow(cluster):
    for at in range(60, 100):
        cluster.slow_read("b", at, 0.03, step=LOCK)
    assert cluster.findings() == []


def test_a_storm_of_elections_is_one_finding(cluster):
    for turn in range(12):
        cluster.elect("bca"[turn % 3], 60 + 40 * turn, lost="abc"[turn % 3])
    (finding,) = cluster.alarms()
    assert (
        finding["summary"] == "The leader keeps changing" and finding["led_to"][0] == "12 elections"
    )


def test_an_election_has_one_cause(cluster):
    cluster.slow_sync("b", 59)
    cluster.slow_sync("b", 61)
    cluster.kill("a", 60)
    cluster.elect("c", 61.5, seen_by="bc", lost="a")
    changes = {f["cause"]: "leader change a → c" in f["led_to"] for f in cluster.alarms()}
    assert changes == {"member-down": True, "slow-disk": False}


def test_slowness_with_no_cause_is_never_called_no_incident(cluster):
    assert cluster.report()["verdict"].startswith("No incident stands out in these logs.")
    cluster.slow_read("b", 60)
    assert cluster.report()["verdict"].startswith(
        "Some requests were slow, and the logs don't prove why."
    )


def test_the_verdict_says_whose_log_ends_long_before_the_others(cluster):
    cluster.go_on(600)
    assert "rests on" not in cluster.report()["verdict"]
    cluster.go_on(4200, "bc")
    assert cluster.report()["verdict"].endswith("the last 1h00m has no record from a.")


def test_evidence_counts_over_the_whole_finding(cluster):
    for at in (*range(60, 100), *range(110, 130)):
        cluster.slow_read("b", at, step=LOCK)
    (finding,) = cluster.alarms()
    assert {each["text"].split()[0] for each in finding["evidence"]} == {"60"}


def test_the_impact_counts_the_incidents_past_those_that_are_judged_singly(cluster):
    for incident in range(45):
        for second in range(10):
            cluster.slow_read("b", 600 * (incident + 1) + second, step=LOCK)
    assert sum(each["impact"]["slow_requests"] for each in cluster.alarms()) == 450


def test_many_incidents_of_slowness_start_with_the_first_and_explain_their_warnings(cluster):
    late_answer = "ignored out-of-date read index response; local node read indexes queueing up"
    for incident in range(150):
        # The longest are judged singly, and here they are the last.
        for second in range(10 + incident // 30):
            cluster.slow_read("b", 600 * (incident + 1) + second, step=LOCK)
            cluster.log("b", 600 * (incident + 1) + second, late_answer, "warn")
    [alarm] = cluster.alarms()
    assert (alarm["cause"], round(second_of(alarm["start"]), -1)) == ("slow-disk", 600)


@pytest.mark.parametrize(("going_on", "state"), [("abc", "over"), ("bc", "unknown")])
def test_a_fault_is_not_over_because_its_members_log_ends(cluster, going_on, state):
    for at in range(100, 130, 3):
        cluster.slow_sync("a", at)
    for at in range(300, 3600, 300):
        cluster.go_on(at, going_on)
    assert [(each["cause"], each["state"]) for each in cluster.alarms()] == [("slow-disk", state)]


def test_the_first_line_says_when_a_fault_accounts_for_only_some_slow_requests(cluster):
    for at in range(100, 130, 3):
        cluster.slow_sync("a", at)
        cluster.slow_read("a", at - 1)
    cluster.slow_read("b", 400, took_s=0.11)
    assert "10 of 11 slow requests came with this incident." in cluster.report()["verdict"]


@pytest.mark.parametrize(("going_on", "cause"), [("abc", "process-stall"), ("bc", "unexplained")])
def test_a_leader_is_not_said_to_stall_because_its_log_ends(cluster, going_on, cause):
    for at in range(300, 3600, 300):
        cluster.go_on(at, going_on)
    for at in range(3000, 3030, 3):
        cluster.slow_read("bc", at)
    (finding,) = cluster.alarms()
    assert (finding["cause"], finding["nodes"]) == (cause, ["a"])
    assert ("Add the rest of the log of a" in cluster.text()) == (cause == "unexplained")


@pytest.mark.parametrize(("going_on", "state"), [("abc", "over"), ("bc", "unknown")])
def test_a_fault_is_not_over_because_its_log_was_copied_a_minute_sooner(cluster, going_on, state):
    for at in range(100, 130, 3):
        cluster.slow_sync("a", at)
    cluster.go_on(190, going_on)
    assert [(each["cause"], each["state"]) for each in cluster.alarms()] == [("slow-disk", state)]
