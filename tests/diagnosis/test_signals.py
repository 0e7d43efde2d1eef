from logbook import Logbook, advised, said


def restart(cluster, name, times):
    for at in times:
        cluster.stop(name, at)
        cluster.start(name, at + 10)


def test_a_member_that_is_stopped_again_and_again(cluster):
    restart(cluster, "c", (60, 180, 300, 420))
    cluster.go_on(600)
    (finding,) = cluster.alarms()
    assert (finding["cause"], finding["nodes"]) == ("stopped-from-outside", ["c"])
    assert (finding["confidence"], finding["alternatives"]) == ("high", [])
    assert "c was told to stop 4 times in 6m" in said(finding)
    assert "Find out who sends c the signal" in advised(finding)


def test_its_own_log_alone_cannot_rule_out_planned_restarts(cluster):
    restart(cluster, "c", (60, 180, 300, 420))
    (finding,) = cluster.alarms(only="c")
    assert (finding["cause"], finding["alternatives"]) == ("stopped-from-outside", ["restart"])


def test_two_restarts_raise_no_alarm(cluster):
    restart(cluster, "c", (60, 180))
    cluster.go_on(600)
    assert cluster.alarms() == []


def test_restarts_hours_apart_raise_no_alarm(cluster):
    restart(cluster, "c", (3600, 7200, 10800, 14400))
    cluster.go_on(15000)
    assert cluster.alarms() == []


def test_rollouts_that_stop_every_member_raise_no_alarm(cluster):
    for name, first in zip("abc", (60, 100, 140), strict=True):
        restart(cluster, name, (first, first + 150, first + 300))
    cluster.go_on(600)
    assert cluster.alarms() == []


def test_a_log_that_ends_in_a_stop_just_after_its_start(tmp_path):
    cluster = Logbook(tmp_path, "a")
    cluster.stop("a", 80)
    (finding,) = cluster.alarms()
    assert (finding["cause"], finding["alternatives"]) == ("stopped-from-outside", ["restart"])
    assert "received signal; shutting down" in said(finding)


def test_a_stop_after_a_long_run_is_a_clean_stop(tmp_path):
    cluster = Logbook(tmp_path, "a")
    cluster.stop("a", 7200)
    assert [finding["summary"] for finding in cluster.findings()] == ["Clean stop of a"]
