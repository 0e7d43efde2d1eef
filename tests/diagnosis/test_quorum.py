import pytest
from logbook import Logbook, id_of, second_of


@pytest.mark.parametrize(
    ("names", "killed", "is_lost"),
    [
        ("ab", "b", True),
        ("abc", "c", False),
        ("abc", "bc", True),
        ("abcd", "d", False),
        ("abcd", "cd", True),
        ("abcde", "de", False),
        ("abcde", "cde", True),
    ],
)
def test_it_takes_a_majority_of_any_size(tmp_path, names, killed, is_lost):
    cluster = Logbook(tmp_path, names)
    for turn, name in enumerate(killed):
        cluster.kill(name, 60 + 5 * turn, seen_by=[n for n in names if n not in killed[: turn + 1]])
    losses = [finding for finding in cluster.alarms() if finding["cause"] == "quorum-loss"]
    deciding = 60 + 5 * (len(killed) - 1)
    assert [(f["nodes"], second_of(f["start"])) for f in losses] == [
        (list(killed), deciding)
    ] * is_lost


def test_a_member_that_was_down_for_a_day_is_its_own_finding(cluster):
    cluster.kill("c", 60)
    cluster.probe_fails("ab", "c", range(65, 40_000, 30))
    cluster.kill("b", 40_000, seen_by="a")
    cluster.campaign("a", range(40_002, 40_020, 2))
    assert cluster.blamed() == [("member-down", "c"), ("quorum-loss", "bc")]


def test_a_learner_counts_only_once_it_is_promoted(cluster):
    cluster.add("d", 30, learner=True)
    cluster.start("d", 31)
    cluster.kill("d", 100)
    cluster.kill("c", 105, seen_by="ab")
    assert cluster.blamed(only="abc") == [("member-down", "c"), ("member-down", id_of("d"))]
    cluster.log("abc", 50, "promote member", promoted_member_id=id_of("d"))
    assert [cause for cause, _ in cluster.blamed(only="abc")] == ["quorum-loss"]


def test_a_removed_member_no_longer_counts(tmp_path):
    cluster = Logbook(tmp_path, "abcd")
    cluster.remove("d", 30)
    cluster.kill("d", 31)
    cluster.kill("c", 100)
    assert cluster.blamed(only="abc") == [("member-down", "c")]


def test_a_voter_added_before_it_runs(tmp_path):
    cluster = Logbook(tmp_path, "a")
    cluster.add("b", 60)
    cluster.campaign("a", range(62, 90, 2))
    report = cluster.report()
    assert [f["cause"] for f in report["findings"] if f["severity"] == "critical"] == [
        "quorum-loss"
    ]
    assert report["verdict"].startswith("No quorum until ")


def test_members_that_die_of_one_cause_are_that_cause(cluster):
    cluster.crash("b", 60, "failed to commit tx", "no space left on device")
    cluster.crash("c", 62, "failed to commit tx", "no space left on device", seen_by="a")
    cluster.campaign("a", range(64, 90, 2))
    assert cluster.blamed() == [("disk-full", "b"), ("disk-full", "c")]
    assert "26.0s without a quorum" in [each for f in cluster.alarms() for each in f["led_to"]]


def test_members_that_connect_and_die_again_as_the_logs_end_are_not_back(cluster):
    for name in "bc":
        cluster.kill(name, 100, seen_by="a")
        cluster.probe_fails("a", name, [105, 110])
        cluster.log("a", 112, "peer became active", peer_id=id_of(name))
        cluster.kill(name, 113, seen_by="a")
        cluster.probe_fails("a", name, [115])
    cluster.campaign("a", range(102, 116, 2))
    report = cluster.report(only="a")
    (lost,) = [each for each in report["findings"] if each["cause"] == "quorum-loss"]
    assert lost["state"] == "ongoing" and "is over" not in report["verdict"]


def test_a_member_that_dies_soon_after_it_first_connects_is_down_from_then(tmp_path):
    cluster = Logbook(tmp_path)
    cluster.probe_fails("ab", "c", [0.3])
    cluster.kill("c", 3)
    cluster.probe_fails("ab", "c", [5])
    (down,) = cluster.alarms(only="ab")
    assert (down["cause"], second_of(down["start"]), down["state"]) == ("member-down", 3, "ongoing")


def test_a_member_that_has_just_restarted_is_believed_about_a_death(cluster):
    cluster.stop("a", 100)
    cluster.start("a", 100.4)
    cluster.kill("c", 101, seen_by="a")
    cluster.go_on(104, "a")
    assert cluster.blamed(only="a") == [("member-down", id_of("c"))]
