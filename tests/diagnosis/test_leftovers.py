import pytest
from logbook import id_of, said
from support import as_json, zap

ODD = "failed to wind the clock"


@pytest.fixture
def busy(cluster):
    """Among this many records, one warning is not what the log is about."""
    for at in range(30, 1200, 30):
        cluster.go_on(at)
    return cluster


def test_one_unknown_error_is_quoted(busy):
    busy.log("b", 600, ODD, "error", error="the key is bent")
    report = busy.report()
    (finding,) = report["findings"]
    assert (finding["cause"], finding["severity"]) == ("unexplained", "warning")
    assert f"{ODD}: the key is bent" in said(finding)
    assert "No incident stands out" not in report["verdict"]


def test_an_unknown_warning_that_keeps_coming_is_one_finding(busy):
    for at in range(600, 660, 5):
        busy.log("b", at, ODD, "warn")
    (finding,) = busy.alarms()
    assert finding["cause"] == "unexplained" and f"12 times: {ODD}" in said(finding)


def test_one_unknown_warning_in_a_long_log_is_no_finding(busy):
    busy.log("b", 600, ODD, "warn")
    assert busy.findings() == []


def test_warnings_far_apart_are_not_a_run(busy):
    for at in range(600, 600 * 13, 600):
        busy.log("b", at, ODD, "warn")
    assert busy.alarms() == []


def test_one_pasted_warning_gets_a_note():
    (finding,) = as_json("report", "-", stdin=zap(0, ODD, "warn"))["findings"]
    assert (finding["cause"], finding["severity"]) == ("unexplained", "info")
    assert ODD in said(finding)


@pytest.mark.parametrize("error", ["lease not found", "context canceled"])
def test_what_clients_do_to_themselves_raises_no_alarm(busy, error):
    for at in range(600, 660, 2):
        busy.log("b", at, ODD, "warn", error=error)
    assert busy.findings() == []


@pytest.mark.parametrize(
    ("first", "causes"), [(605, ["member-down"]), (1000, ["member-down", "unexplained"])]
)
def test_an_outage_accounts_for_warnings_only_while_it_lasts(cluster, first, causes):
    cluster.kill("c", 600)
    cluster.start("c", 660)
    for at in range(first, first + 24, 2):
        cluster.log("b", at, ODD, "warn")
    cluster.go_on(1200)
    assert [cause for cause, _ in cluster.blamed()] == causes


def test_a_slow_disk_on_one_follower_does_not_account_for_an_error_on_another(busy):
    busy.slow_sync("c", 600)
    busy.log("b", 600, ODD, "error")
    assert busy.blamed() == [("slow-disk", "c"), ("unexplained", "")]


def test_a_paste_that_ends_in_elections_has_no_majority():
    call = f"{id_of('a')} is starting a new election at term"
    lines = "".join(zap(at, f"{call} {at + 4}") for at in (0, 1))
    (finding,) = as_json("report", "-", stdin=lines)["findings"]
    assert (finding["cause"], finding["confidence"]) == ("quorum-loss", "low")
    assert "called an election twice and got no leader" in said(finding)


def test_an_election_that_was_won_is_no_lost_quorum(busy):
    busy.campaign("b", (1198, 1199))
    busy.elect("b", 1200)
    assert "quorum-loss" not in [finding["cause"] for finding in busy.findings()]


def test_a_long_message_is_cut_between_words_in_the_title(busy):
    busy.log("b", 600, f"{ODD} because the spring that drives the pendulum snapped", "error")
    (finding,) = busy.findings()
    assert finding["summary"].endswith("because the spring that drives the…")


def test_a_count_says_that_it_leaves_out_what_a_fault_accounts_for(cluster):
    cluster.kill("c", 600)
    cluster.start("c", 660)
    for at in (*range(605, 615), *range(1000, 1024, 2)):
        cluster.log("b", at, ODD, "warn")
    assert "12 times, not counting those during other findings" in " ".join(
        map(said, cluster.alarms())
    )
