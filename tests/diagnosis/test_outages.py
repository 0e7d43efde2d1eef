from logbook import id_of, said, second_of, url_of


def test_a_kill_is_dated_by_the_peers_and_ends_at_the_next_start(cluster):
    cluster.kill("c", 600)
    cluster.start("c", 700)
    (finding,) = cluster.alarms()
    assert (finding["cause"], finding["nodes"], finding["severity"]) == (
        "member-down",
        ["c"],
        "warning",
    )
    assert (second_of(finding["start"]), second_of(finding["end"])) == (600, 700)


def test_a_restart_is_a_note_unless_the_member_stays_down(cluster):
    cluster.stop("c", 60)
    assert [(f["cause"], f["severity"]) for f in cluster.findings()] == [("restart", "info")]
    cluster.probe_fails("ab", "c", range(65, 200, 5))
    assert cluster.blamed() == [("member-down", "c")]


def test_records_after_a_stop_show_that_it_runs_again(cluster):
    cluster.stop("c", 60)
    cluster.go_on(1800)
    text = cluster.text("--all")
    assert "It ran again within" in text and "c is down" not in text


def test_a_peer_that_was_never_up_was_not_killed(cluster):
    cluster.add("d", 30, learner=True)
    cluster.probe_fails("abc", "d", range(35, 200, 5))
    (finding,) = cluster.alarms()
    assert finding["summary"].endswith("did not answer") and url_of("d") in said(finding)


def test_timeouts_alone_leave_the_cause_open(cluster):
    cluster.lose_link("ab", "c", 60, "read tcp: i/o timeout")
    (finding,) = cluster.alarms(only="ab")
    assert finding["confidence"] == "low" and "network-partition" in finding["alternatives"]
    assert finding["next_steps"][0] == f"Add the log of {id_of('c')} (https://192.0.2.3:2380)"


def test_a_member_that_one_peer_still_hears_is_not_down(cluster):
    cluster.kill("c", 60, seen_by="a")
    cluster.go_on(300, "ab")
    assert "is down" not in cluster.report(only="ab")["verdict"]


def test_a_connection_that_breaks_and_is_back_at_once_is_no_death(cluster):
    cluster.kill("c", 60, seen_by="a")
    cluster.log("a", 60.1, "peer became active", peer_id=id_of("c"))
    assert cluster.alarms(only="a") == []
    assert "A fault on 2 other members may not show" in cluster.report(only="a")["verdict"]
