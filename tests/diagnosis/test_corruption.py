from logbook import advised, id_of


def hashed(cluster, at, **hashes):
    for name, value in hashes.items():
        cluster.log(
            name, at, "storing new hash", hash=value, revision=at, compact_revision=at - 300
        )


def test_the_odd_hash_is_blamed_before_any_alarm(cluster):
    hashed(cluster, 300, a=5, b=7, c=5)
    (finding,) = cluster.alarms("--platform=systemd")
    assert (finding["cause"], finding["nodes"], finding["confidence"]) == (
        "data-corruption",
        ["b"],
        "high",
    )
    steps = advised(finding)
    assert (
        steps.index("snapshot save")
        < steps.index("hashkv --rev")
        < steps.index("member remove")
        < steps.index("alarm disarm")
    )


def test_of_two_that_differ_neither_is_replaced(cluster):
    hashed(cluster, 300, a=5, b=7)
    (finding,) = cluster.alarms(only="ab")
    assert finding["confidence"] == "medium" and "member remove" not in advised(finding)


def test_hashes_that_agree_again_are_no_corruption(cluster):
    hashed(cluster, 300, a=5, b=7, c=5)
    hashed(cluster, 600, a=9, b=9, c=9)
    assert cluster.alarms() == []


def test_the_hash_after_a_resumed_compaction_is_not_trusted(cluster):
    cluster.log("b", 299, "resume scheduled compaction")
    hashed(cluster, 300, a=5, b=7, c=5)
    assert cluster.alarms() == []


def test_the_leader_that_checks_is_not_the_one_that_differs(cluster):
    cluster.log(
        "a",
        300,
        "Detected compaction hash mismatch",
        "error",
        leader_id=id_of("a"),
        peer_ids=id_of("c"),
    )
    assert cluster.blamed() == [("data-corruption", "c")]
