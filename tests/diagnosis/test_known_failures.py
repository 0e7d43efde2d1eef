import pytest
from logbook import advised, said
from support import as_json, zap

from etcdtui.diagnosis.known_failures import FAILURES, When, failure_in

DAMAGE = ("discovery failed", "walpb: crc mismatch")


def rows(*whens):
    found = [row for row in FAILURES if not whens or row.when in whens]
    return pytest.mark.parametrize("row", found, ids=[row.sample[:60] for row in found])


@rows()
def test_no_earlier_row_takes_a_sample(row):
    is_fatal = row.when != When.OTHERWISE_UNEXPLAINED
    assert failure_in(row.sample, is_fatal) is row


@rows(When.FATAL, When.ALWAYS)
def test_a_member_that_dies_of_a_sample_gets_its_cause_and_a_way_out(cluster, row):
    cluster.crash("c", 60, row.sample)
    (finding,) = cluster.alarms()
    assert (finding["cause"], finding["nodes"]) == (row.cause, ["c"])
    assert row.sample[:60] in said(finding) and row.meaning in said(finding)
    assert finding["steps"] and "{members}" not in finding["summary"] + advised(finding)


@rows(When.REPEATED, When.OTHERWISE_UNEXPLAINED)
def test_a_sample_that_keeps_coming_gets_its_cause(cluster, row):
    for at in range(600, 612):
        cluster.log("c", at, row.sample, "warn")
    (finding,) = cluster.alarms()
    assert finding["cause"] == row.cause and row.sample[:60] in said(finding)


def test_what_the_host_refused_is_found_in_any_message(cluster):
    cluster.log("b", 60, "failed to tidy the attic", "warn", error="write x: input/output error")
    assert cluster.blamed() == [("io-error", "b")]


def test_a_full_disk_is_not_taken_for_damage(cluster):
    cluster.crash("c", 60, "failed to open database", "no space left on device")
    assert cluster.blamed() == [("disk-full", "c")]


def test_last_words_mean_nothing_in_a_warning(cluster):
    cluster.log("c", 60, "failed to read WAL", "warn", error="walpb: crc mismatch")
    cluster.go_on(300)
    assert "data-damaged" not in [finding["cause"] for finding in cluster.findings()]


def test_one_mistyped_password_raises_no_alarm(cluster):
    for at in range(10, 100, 10):
        cluster.go_on(at)
    cluster.log("c", 60, "invalid password", "warn", user_name="shop")
    assert cluster.alarms() == []


def test_one_pasted_line_gets_its_cause_and_no_step_that_gives_up_data():
    line = zap(0, DAMAGE[0], "fatal", fields={"error": DAMAGE[1]})
    (finding,) = as_json("report", "-", stdin=line)["findings"]
    assert finding["cause"] == "data-damaged"
    assert "empty no data folder" in advised(finding)
    assert not any(step["command"] for step in finding["steps"])
