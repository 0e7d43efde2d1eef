"""Plans pasted on real etcd: in order, twice, backwards, and when their guards must refuse."""

import json
import shutil
import socket
from urllib.request import urlopen

import pytest
from real_etcd import KEYS, changes_in, step_that, steps_before, wait_for
from support import program, zap

THREE = "ash birch cedar"
BIG = "x" * 60_000
ELECTION = "is starting a new election"


def garble_the_wal(host):
    (wal,) = (host.data / "member/wal").glob("*.wal")
    with wal.open("r+b") as file:
        file.seek(file.read(1 << 20).index(next(iter(KEYS.values())).encode()))
        file.write(b"????")


def zero_the_db(host):
    with (host.data / "member/snap/db").open("r+b") as file:
        file.write(bytes(1 << 14))


def damage(host, how):
    host.stop()
    how(host)
    host.start_and_fail()


def assert_is_over(cluster, *flags):
    assert changes_in(cluster.plan(*flags)) == []


@pytest.mark.parametrize(
    ("platform", "how"), [("systemd", garble_the_wal), ("kubeadm", zero_the_db)]
)
def test_a_damaged_member_is_replaced_though_each_step_is_pasted_twice(found, platform, how):
    cluster, user = found(THREE, platform=platform)
    damage(cedar := cluster["cedar"], how)
    plan = cluster.plan()
    user.follow(plan["steps"], times=2)
    cluster.assert_is_whole()
    assert cedar.saved("old-*/member/wal/*.wal") and cedar.saved("snapshot.db")

    # Pasted again once it runs, no step after the stop touches it.
    members = cedar.ask("member", "list")["members"]
    for words in ("Remove it", "Move its old data", "Add it"):
        assert user.is_refused(step_that(plan, words), "stop etcd first")
    assert cedar.ask("member", "list")["members"] == members
    assert_is_over(cluster)


def test_a_replacement_refuses_whatever_is_not_safe_yet(found):
    cluster, user = found(THREE)
    damage(cedar := cluster["cedar"], garble_the_wal)
    plan = cluster.plan()
    stop, remove, set_aside, add, join = (
        step_that(plan, words)
        for words in ("Stop etcd", "Remove it", "Move its old data", "Add it", "Start it")
    )
    for step in changes_in(plan):  # in a shell that is not set up
        assert user.is_refused(step, on="ash")
    assert cluster["ash"].runs

    user.follow(steps_before(plan, "Save a backup"))
    for step in (stop, remove, set_aside):
        assert user.is_refused(step, "no backup yet")
    cedar.install("df", "echo; echo disk 9 9 1 99% /")
    user.paste({"on": "cedar", "command": "hash -r"})
    assert user.is_refused(step_that(plan, "Save a backup"), "too little free space")
    (cedar.root / "bin/df").unlink()
    user.paste({"on": "cedar", "command": "hash -r"})
    user.follow([step_that(plan, "Save a backup")])
    assert user.is_refused(set_aside, "remove the member first")
    assert user.is_refused(add, "move the old data aside first")

    cluster["birch"].kill()
    for step in (stop, remove, set_aside):
        assert user.is_refused(step, "has no quorum")
    assert (cedar.data / "member/snap/db").exists()

    cluster["birch"].start()
    cluster["birch"].wait_until_healthy()
    user.follow([stop, remove, set_aside])
    assert user.is_refused(join, "add the member first") and not cedar.runs


def test_a_plan_that_is_asked_for_half_way_goes_on_from_there(found):
    cluster, user = found(THREE)
    # Only a leader that remembers its entries makes the member panic, so that one must stay.
    wiped = next(host for host in cluster if host is not cluster.leader())
    damage(wiped, lambda host: shutil.rmtree(host.data))
    user.follow(steps_before(cluster.plan(), "Start it"))
    user.log_out()
    plan = cluster.plan()
    assert not any(
        "member remove" in s["command"] or "member add" in s["command"] for s in plan["steps"]
    )
    user.follow(plan["steps"])
    cluster.assert_is_whole()


def test_a_member_is_not_taken_for_corrupt_while_its_hash_agrees(found):
    cluster, user = found(THREE)
    for host, digest in zip(cluster, (1, 1, 2), strict=True):
        line = zap(
            0, "storing new hash", fields={"hash": digest, "revision": 5, "compact-revision": -1}
        )
        last = json.loads(host.log.read_text().splitlines()[-1])["ts"]
        with host.log.open("a") as log:
            log.write(json.dumps(json.loads(line) | {"ts": last}) + "\n")
    plan = cluster.plan()
    user.follow(steps_before(plan, "Stop etcd"))
    assert user.is_refused(step_that(plan, "Stop etcd", "cedar"), "the hashes do not show")
    cluster.assert_is_whole()


@pytest.mark.parametrize("platform", ["systemd", "kubeadm"])
def test_a_lone_member_goes_on_from_its_own_database(found, platform):
    cluster, user = found("ash", platform=platform)
    damage(ash := cluster["ash"], garble_the_wal)
    plan = cluster.plan()
    user.follow(steps_before(plan, "Restore its own"))
    assert user.is_refused(step_that(plan, "Move the old data"), "restore first")
    assert user.is_refused(step_that(plan, "Start etcd on the restored"), "in place first")
    user.follow(plan["steps"], times=2)
    cluster.assert_is_whole()
    assert ash.saved("old-*/member/wal/*.wal")

    cluster.keys["/shop/later"] = "kept"
    ash.ask("put", "/shop/later", "kept")
    user.follow(plan["steps"])  # all of it again
    cluster.assert_is_whole()
    assert_is_over(cluster)


def test_a_lone_member_with_a_damaged_database_waits_for_a_snapshot(found, tmp_path):
    cluster, user = found("ash")
    snapshot = tmp_path / "nightly backup.db"
    assert cluster["ash"].etcdctl("snapshot", "save", snapshot).returncode == 0
    damage(cluster["ash"], zero_the_db)
    asking = cluster.plan()
    assert [q["flag"] for q in asking["questions"]] == ["--snapshot FILE"] and not changes_in(
        asking
    )
    user.follow(cluster.plan(f"--snapshot={snapshot}")["steps"])
    cluster.assert_is_whole()
    assert_is_over(cluster, f"--snapshot={snapshot}")


def test_a_first_member_is_not_restored_as_if_it_were_alone(found):
    """Its flags name only itself, as kubeadm's first member's do, and its log is all that we get."""
    cluster, user = found(THREE)
    ash = cluster["ash"]
    ash.stop()
    ash.configure(f"ash={ash.urls['peer']}", [])
    ash.log.unlink()
    garble_the_wal(ash)
    ash.start_and_fail()
    # etcd 3.4 doesn't log its command line.
    first = json.loads(ash.log.read_text().splitlines()[0])
    running = first | {
        "msg": "Running: ",
        "args": ["etcd", f"--initial-cluster=ash={ash.urls['peer']}"],
    }
    ash.log.write_text(f"{json.dumps(running)}\n{ash.log.read_text()}")
    others = cluster.hosts
    cluster.hosts = {"ash": ash}
    plan = cluster.plan()
    cluster.hosts = others
    for step in (
        each for each in plan["steps"] if each["command"] and "Check the result" not in each["text"]
    ):
        user.paste(step)
    assert user.is_refused(step_that(plan, "Restore its own"), "names other members")
    assert not ash.runs and not ash.saved("old-*")


def fill(cluster, key_of):
    ash, numbers = cluster["ash"], iter(range(1000))
    wait_for(lambda: "exceeded" in ash.etcdctl("put", key_of(next(numbers)), stdin=BIG).stderr)
    for host in cluster:
        wait_for(lambda host=host: "alarm raised" in host.log.read_text())


def raise_alarm(host, alarm, action="ACTIVATE"):
    body = json.dumps({"action": action, "memberID": "1", "alarm": alarm}).encode()
    urlopen(f"{host.urls['client']}/v3/maintenance/alarm", body).close()


def test_old_revisions_are_dropped_and_the_quota_stays(found):
    cluster, user = found("ash birch", f"--quota-backend-bytes={4 << 20}")
    fill(cluster, lambda _: "/big")
    plan = cluster.plan()
    user.follow(steps_before(plan, "Allow writes"), times=2)
    raise_alarm(cluster["ash"], "CORRUPT")
    assert user.is_refused(step_that(plan, "Allow writes"), "CORRUPT alarm too")
    raise_alarm(cluster["ash"], "CORRUPT", "DEACTIVATE")
    user.follow(plan["steps"][-3:])
    cluster.assert_is_whole()
    assert all(f"={4 << 20}" in host.unit.read_text() for host in cluster)


def test_live_keys_get_a_larger_quota(found):
    cluster, user = found(THREE, f"--quota-backend-bytes={4 << 20}")
    fill(cluster, lambda number: f"/registry/configmaps/big-{number}")
    plan = cluster.plan()
    user.follow(steps_before(plan, "See what fills"))
    assert "/registry/configmaps" in user.paste(step_that(plan, "See what fills"))[1].split("\n")[0]
    user.follow(plan["steps"])
    cluster.assert_is_whole()
    assert cluster["ash"].etcdctl("put", "/more", stdin=BIG * 20).returncode == 0
    assert all(f"={8 << 20}" in host.unit.read_text() for host in cluster)


def test_stopped_members_are_started_but_never_without_their_data(found):
    cluster, user = found(THREE)
    for name in ("birch", "cedar"):
        cluster[name].stop()
    cluster["ash"].wait_for_line(ELECTION, 8)
    plan = cluster.plan()
    assert not any("force" in step["command"] for step in plan["steps"])
    cedar = cluster["cedar"]
    cedar.data.rename(elsewhere := cedar.root / "unmounted")
    user.follow(steps_before(plan, "Start etcd", "cedar"))
    assert user.is_refused(step_that(plan, "Start etcd", "cedar"), "holds no data")
    elsewhere.rename(cedar.data)
    user.follow(plan["steps"])
    cluster.assert_is_whole()


def test_the_survivor_that_is_furthest_ahead_goes_on_and_the_other_joins(found):
    cluster, user = found("ash birch cedar dogwood elm")
    behind, ahead, *gone = cluster
    behind.stop()
    ahead.wait_until_healthy()
    cluster.keys["/shop/late"] = "kept"
    ahead.ask("put", "/shop/late", "kept")
    ahead.ask("get", "/shop/late")
    if (
        ahead.ask("endpoint", "status")[0]["Status"]["leader"]
        == ahead.ask("get", "/")["header"]["member_id"]
    ):
        ahead.stop()  # as the leader, it would bring the other up to date
        ahead.start()
        ahead.wait_until_healthy()
    for host in gone:
        host.kill()
    ahead.wait_for_line(ELECTION)
    behind.start()
    behind.wait_for_line(ELECTION, 3)
    # Where a link was not yet up, only the prober tells of a kill, up to five seconds later.
    refusals = [
        f"{host.urls['peer'].partition('//')[2]}: connect: connection refused" for host in gone
    ]
    wait_for(lambda: all(each in ahead.log.read_text() for each in refusals), ahead.log.read_text)

    asking = cluster.plan()
    assert not any("force-new" in step["command"] for step in asking["steps"])
    assert asking["questions"][0]["flag"] == "--gone cedar --gone dogwood --gone elm"
    flags = [f"--gone={host.name}" for host in gone]
    plan = cluster.plan(*flags)
    force = step_that(plan, "as a cluster of one", "birch")
    user.follow(steps_before(plan, "Stop etcd", "ash"))
    assert user.is_refused(force, "stop etcd first")

    with socket.socket() as listener:  # a member that is said to be gone turns out to be there
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("127.0.0.1", int(gone[0].urls["peer"].rpartition(":")[2])))
        listener.listen(99)
        assert user.is_refused(step_that(plan, "Stop etcd", "ash"), "so it is not gone")
    user.follow(steps_before(plan, "Copy its data"))
    assert user.is_refused(force, "copy the data first")
    user.follow(plan["steps"])
    cluster.assert_is_whole("ash", "birch")
    assert ahead.saved("copy/member/snap/db") and behind.saved("old-*/member")
    assert not list(ahead.unit.parent.glob("**/force*"))

    for step in reversed(changes_in(plan)):  # all of it again, backwards
        user.paste(step)
    cluster.assert_is_whole("ash", "birch")


def test_a_member_that_is_gone_is_removed(found):
    cluster, user = found(THREE)
    cluster["cedar"].kill()
    cluster["ash"].wait_until_healthy()
    cluster["ash"].wait_for_line("connection refused", 0)
    user.follow(cluster.plan("--gone=cedar")["steps"], times=2)
    cluster.assert_is_whole("ash", "birch")
    assert_is_over(cluster, "--gone=cedar")


def test_a_flag_that_etcd_lacks_is_taken_out(found):
    cluster, user = found(THREE)
    cedar = cluster["cedar"]
    unit = cedar.unit.read_text()
    damage(cedar, lambda _: cedar.unit.write_text(unit.replace("=zap", "=zap --no-such-flag=1")))
    user.follow(cluster.plan()["steps"])
    cluster.assert_is_whole()
    assert cedar.unit.read_text() == unit


def test_metrics_come_from_each_members_own_loopback_url(found):
    program("curl")
    cluster, _ = found(THREE)
    assert cluster.answer("report")["metrics"] == []
    metrics = cluster.answer("report", "--metrics")["metrics"]
    for name in cluster.hosts:
        since_start, between = (each for each in metrics if each["node"] == name)
        assert since_start["wal_sync"]["count"] > between["wal_sync"]["count"]
        assert since_start["commit"]["count"] > 0 and not since_start["has_file_time"]
