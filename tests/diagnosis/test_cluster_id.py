from logbook import advised, id_of


def wiped(cluster, names):
    for name in names:
        cluster.stop(name, 60)
        cluster.start(name, 65, restart=False, cluster_id="d2d2d2d2d2d2d2d2")
    for at in range(66, 80):
        for name in names:
            for peer in set("abc") - set(names):
                cluster.log(
                    peer,
                    at,
                    "request cluster ID mismatch",
                    "warn",
                    remote_peer_server_name=id_of(name),
                )
                cluster.log(
                    name,
                    at,
                    "request cluster ID mismatch",
                    "warn",
                    remote_peer_server_name=id_of(peer),
                )


def test_a_wiped_member_is_rebuilt_from_a_healthy_majority_after_a_backup(cluster):
    wiped(cluster, "c")
    (finding,) = cluster.alarms("--platform=systemd")
    assert (finding["cause"], finding["nodes"], finding["confidence"]) == (
        "cluster-id-mismatch",
        ["c"],
        "high",
    )
    steps = advised(finding)
    assert (
        steps.index("snapshot save") < steps.index("member remove") < steps.rindex("set_data_aside")
    )


def test_a_wiped_majority_is_blamed_and_the_last_copy_is_kept(cluster):
    wiped(cluster, "bc")
    (finding,) = cluster.alarms()
    assert finding["nodes"] == ["b", "c"]
    assert "--gone b --gone c" in advised(finding) and "member remove" not in advised(finding)
    (finding,) = cluster.alarms("--platform=systemd", "--gone=b,c")
    changed = {
        words: [step["on"] for step in finding["steps"] if words in step["text"]]
        for words in ("cluster of one", "move its old data")
    }
    assert changed == {"cluster of one": ["a"], "move its old data": ["b", "c"]}


def test_from_the_survivor_s_log_alone_nothing_is_emptied(cluster):
    wiped(cluster, "bc")
    (finding,) = (f for f in cluster.alarms(only="a") if f["cause"] == "cluster-id-mismatch")
    assert finding["confidence"] != "high" and "Empty no data folder" in advised(finding)
    assert "member remove" not in advised(finding)


def test_a_member_that_has_rejoined_is_left_alone(cluster):
    wiped(cluster, "c")
    cluster.stop("c", 80)
    cluster.start("c", 85)
    (finding,) = cluster.alarms()
    assert [step["kind"] for step in finding["steps"]] == ["look"]


def test_its_own_log_alone_never_leads_to_a_forced_recovery(cluster):
    wiped(cluster, "c")
    (finding,) = cluster.alarms("--platform=systemd", only="c")
    assert "force-new-cluster" not in advised(finding) and "restore" not in advised(finding)
    giving_up = [s["command"] for s in finding["steps"] if "member remove" in (s["command"] or "")]
    assert all("in_quorum $others" in command for command in giving_up)
