from logbook import id_of


def test_joining_and_leaving_are_notes(cluster):
    cluster.add("d", 30, learner=True)
    cluster.remove("c", 60)
    cluster.log("c", 60.1, "data-dir used by this member must be removed", "warn")
    report = cluster.report()
    assert {(f["severity"], f["summary"]) for f in report["findings"]} == {
        ("info", "d was added to the cluster"),
        ("info", "c was removed from the cluster"),
    }
    assert [node["role"] for node in report["nodes"]] == [
        "leader",
        "follower",
        "removed",
        "learner",
    ]


def test_what_a_restart_replays_is_no_change(cluster):
    cluster.stop("c", 60)
    cluster.start("c", 65)
    cluster.list_member("c", 65.3, "e")
    cluster.log("c", 65.4, "removed member", removed_remote_peer_id=id_of("e"))
    assert [finding["cause"] for finding in cluster.findings()] == ["restart"]
    assert "All 3 members" in cluster.report()["verdict"]
