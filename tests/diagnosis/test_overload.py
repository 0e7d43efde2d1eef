import pytest
from logbook import id_of, said

DROPPED = "dropped internal Raft message since sending buffer is full (overloaded network)"


@pytest.fixture(autouse=True)
def routine(cluster):
    """Among these, a few drops are not what the log is about."""
    for at in range(10, 310, 10):
        cluster.go_on(at, "ab")


def drop(cluster, count, at=60, is_active=True):
    for number in range(count):
        cluster.log(
            "a",
            at + number / 10,
            DROPPED,
            "warn",
            message_type="MsgApp",
            remote_peer_id=id_of("c"),
            remote_peer_active=is_active,
        )


def test_many_drops_to_a_live_peer_are_overload_and_blame_no_member(cluster):
    drop(cluster, 30)
    (finding,) = cluster.alarms()
    assert (finding["cause"], finding["nodes"]) == ("overload", [])
    assert "dropped 30 times" in said(finding) and DROPPED in said(finding)
    assert "slow-network" in finding["alternatives"]


def test_a_few_drops_raise_no_alarm(cluster):
    drop(cluster, 2)
    assert cluster.alarms() == []


def test_a_few_drops_among_slow_requests_name_the_busiest_resource(cluster):
    drop(cluster, 2)
    for at in (59, 60, 61):
        cluster.slow_read("a", at)
    (finding,) = cluster.alarms()
    assert finding["cause"] == "overload"
    assert "3 of the slow requests were for pods, such as /registry/pods/shop/" in said(finding)


def test_drops_to_a_peer_that_died_are_not_overload(cluster):
    cluster.kill("c", 59)
    drop(cluster, 30)
    assert cluster.blamed() == [("member-down", "c")]


def test_drops_to_an_inactive_peer_point_at_that_peer(cluster):
    drop(cluster, 30, is_active=False)
    (finding,) = cluster.alarms(only="a")
    assert (finding["cause"], finding["confidence"]) == ("member-down", "low")
    assert finding["summary"].endswith("didn't accept raft messages")
    assert "network-partition" in finding["alternatives"]
