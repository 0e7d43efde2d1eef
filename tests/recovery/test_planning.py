"""What the planner decides, and when it asks instead."""

import re

import pytest
from logbook import Logbook, host_of, id_of, url_of
from support import as_json, run

CRC = ("discovery failed", "walpb: crc mismatch")


def plan_of(cluster, *flags, only=None):
    return as_json("steps", *cluster.files(only), "--platform=systemd", *flags)


def commands(plan, on=None):
    return "\n".join(step["command"] for step in plan["steps"] if on in (None, step["on"]))


def flags_asked(plan):
    return [question["flag"] for question in plan["questions"]]


def damage(cluster, name, at=100):
    cluster.stop(name, at)
    cluster.start(name, at + 5, serves=False)
    cluster.log(name, at + 6, CRC[0], "fatal", error=CRC[1])


def lose(cluster, gone, positions, error="i/o timeout"):
    """The hosts of `gone` lose power. Each survivor then calls elections from its position."""
    for name in gone:
        cluster.lose_link(positions, name, 100, error)
        cluster.probe_fails(positions, name, range(105, 160, 5), error)
    for name, position in positions.items():
        cluster.campaign(name, range(102, 160, 2))
        if position:
            term, index = position
            words = f"{id_of(name)} [logterm: {term}, index: {index}] sent MsgPreVote request to 1 at term 9"
            cluster.log(name, 158, words)


def test_a_healthy_cluster_gets_no_step(cluster):
    plan = plan_of(cluster)
    assert (plan["steps"], plan["questions"]) == ([], [])
    assert "Nothing needs fixing" in run("steps", *cluster.files()).stdout


def test_a_plan_saves_the_evidence_and_a_backup_first_and_ends_with_a_check(cluster):
    damage(cluster, "c")
    steps = plan_of(cluster)["steps"]
    changes = [step["command"] for step in steps if step["kind"] == "change"]
    assert "journalctl" in changes[0] and "snapshot save" in changes[1]
    assert "endpoint health" in [step["command"] for step in steps if step["command"]][-1]
    assert all(step["on"] == "c" and step["expect"] for step in steps if step["command"])


def test_two_findings_share_one_plan(tmp_path):
    cluster = Logbook(tmp_path, "abcde")
    damage(cluster, "d")
    cluster.crash("e", 120, "tocommit(9) is out of range [lastIndex(0)]", seen_by="abc")
    cluster.go_on(200, "abc")
    first, second = cluster.alarms("--platform=systemd")
    assert first["steps"] == second["steps"]
    plan = plan_of(cluster)
    assert [s["on"] for s in plan["steps"] if "member remove" in s["command"]] == ["d", "e"]
    relied_on = set(re.findall(r"(?m)^others=(.*)", commands(plan)))
    assert relied_on == {",".join(f"http://{host_of(name)}:2379" for name in "abc")}


def test_a_blamed_member_is_no_part_of_the_healthy_majority(cluster):
    """b runs and follows the leader, but its data is corrupt. With c damaged, only a is sound."""
    for name, digest in zip("abc", (1, 2, 1), strict=True):
        cluster.log(name, 50, "storing new hash", hash=digest, revision=7, compact_revision=-1)
    damage(cluster, "c")
    cluster.go_on(200, "ab")
    plan = plan_of(cluster)
    assert "member remove" not in commands(plan) and "set_data_aside" not in commands(plan)
    assert flags_asked(plan) == ["--gone b --gone c"]


def test_the_broken_hosts_log_alone_gets_endpoints_and_guards(cluster):
    damage(cluster, "c")
    plan = plan_of(cluster, only="c")
    assert f"others=http://{host_of('a')}:2379,http://{host_of('b')}:2379" in commands(plan)
    assert "restore" not in commands(plan)


def test_a_wiped_first_member_alone_is_never_restored(tmp_path):
    """It lists only itself, but only a leader elsewhere can have made it panic so."""
    cluster = Logbook(tmp_path, "a")
    cluster.crash("a", 3, "tocommit(368) is out of range [lastIndex(1)]. Was the raft log lost?")
    plan = plan_of(cluster, "--snapshot=/backup.db")
    assert (plan["steps"], flags_asked(plan)) == ([], ["SOURCE"])


@pytest.mark.parametrize("error", ["i/o timeout", "connect: connection refused"])
def test_there_is_no_last_resort_until_all_that_are_missing_are_said_to_be_gone(cluster, error):
    lose(cluster, "bc", {"a": (2, 40)}, error)
    for flags in ([], ["--gone=b"], ["--gone=b", "--gone=mistyped"]):
        plan = plan_of(cluster, *flags)
        assert "force-new-cluster" not in commands(plan) and "--gone c" in flags_asked(plan)[0]
    assert "No member is known as mistyped" in " ".join(plan["notes"])
    assert "force-new-cluster" in commands(plan_of(cluster, "--gone=b", f"--gone={host_of('c')}"))


def test_names_that_no_log_gives_stand_for_as_many_nameless_members(cluster):
    lose(cluster, "bc", {"a": (2, 40)})
    assert "force-new-cluster" not in commands(plan_of(cluster, "--gone=x", only="a"))
    assert "force-new-cluster" in commands(plan_of(cluster, "--gone=x,y", only="a"))


@pytest.mark.parametrize(
    ("positions", "furthest"),
    [({"a": (2, 40), "b": (2, 90)}, "b"), ({"a": (3, 41), "b": (2, 90)}, "a")],
    ids=["index", "term"],
)
def test_the_furthest_survivor_goes_on(tmp_path, positions, furthest):
    lose(cluster := Logbook(tmp_path, "abcde"), "cde", positions)
    plan = plan_of(cluster, "--gone=c,d,e")
    assert {s["on"] for s in plan["steps"] if "force-new-cluster" in s["command"]} == {furthest}


def test_a_survivor_whose_position_is_unknown_is_asked_about(tmp_path):
    lose(cluster := Logbook(tmp_path, "abcde"), "cde", {"a": (2, 40), "b": None})
    plan = plan_of(cluster, "--gone=c,d,e")
    assert "force-new-cluster" not in commands(plan) and flags_asked(plan) == ["--metrics"]


def test_a_member_that_was_removed_on_purpose_is_stopped_and_not_added(cluster):
    cluster.remove("c", 50)
    cluster.start("c", 100, serves=False)
    cluster.log(
        "c",
        101,
        "discovery failed",
        "fatal",
        error="the member has been permanently removed from the cluster",
    )
    assert "member add" in commands(plan_of(cluster)) and flags_asked(plan_of(cluster)) == [
        "--gone c"
    ]
    retiring = commands(plan_of(cluster, "--gone=c"))
    assert "systemctl disable" in retiring and "member add" not in retiring


def test_a_time_in_the_past_gets_no_plan(cluster):
    damage(cluster, "c")
    cluster.start("c", 300)
    plan = plan_of(cluster, "--until=12:03:00")
    assert plan["steps"] == [] and "--until" in plan["summary"]


def test_a_filter_on_nodes_hides_nothing_from_the_plan(tmp_path):
    cluster = Logbook(tmp_path, "abcde")
    damage(cluster, "d")
    damage(cluster, "e")
    assert plan_of(cluster, "--node=d") == plan_of(cluster)


@pytest.mark.parametrize(
    ("version", "has", "lacks"),
    [
        ("3.3.15", ["ETCDCTL_API=3", "etcdctl snapshot restore"], ["--bump-revision", "etcdutl"]),
        ("3.5.9", ["etcdctl snapshot restore"], ["--bump-revision"]),
        ("3.5.10", ["--bump-revision", "--mark-compacted"], ["ETCDCTL_API"]),
        ("3.6.4", ["etcdutl snapshot restore", "--bump-revision"], ["etcdctl snapshot restore"]),
    ],
)
def test_a_restore_has_the_flags_of_the_members_version(tmp_path, version, has, lacks):
    damage(cluster := Logbook(tmp_path, "a", etcd_version=version), "a")
    written = commands(plan_of(cluster))
    assert [each for each in has + lacks if each in written] == has


@pytest.mark.parametrize(("version", "is_a_learner"), [("3.3.15", False), ("3.4.23", True)])
def test_a_member_joins_as_a_learner_where_there_are_learners(tmp_path, version, is_a_learner):
    damage(cluster := Logbook(tmp_path, etcd_version=version), "c")
    written = commands(plan_of(cluster))
    assert ("--learner" in written, "member promote" in written) == (is_a_learner,) * 2


def test_a_moved_member_is_told_to_the_cluster_before_it_starts(cluster):
    cluster.stop("c", 100)
    cluster.start("c", 105, serves=False)
    error = f"listen tcp {host_of('c')}:2380: bind: cannot assign requested address"
    cluster.log("c", 106, "discovery failed", "fatal", error=error)
    written = commands(as_json("steps", *cluster.files(), "--platform=kubeadm"))
    order = ["new=$(ip", "certs etcd-peer", "member update", f"replace_address {host_of('c')} $new"]
    assert sorted(order, key=written.rindex) == order and "set_data_aside" not in written


def test_expired_certificates_are_renewed_everywhere_before_any_restart(cluster):
    error = "x509: certificate has expired or is not yet valid: current time X is after Y"
    for name in "abc":
        cluster.campaign(name, range(100, 140, 2))
        for peer in cluster.others(name):
            cluster.probe_fails(name, peer, range(100, 140, 2), error)
    steps = as_json("steps", *cluster.files(), "--platform=kubeadm")["steps"]
    kinds = [
        k
        for s in steps
        for k in ("certs renew", "&& stop_etcd", "on_control_plane stop")
        if k in s["command"]
    ]
    assert kinds == ["certs renew"] * 3 + ["&& stop_etcd"] * 3 + ["on_control_plane stop"] * 3


@pytest.mark.parametrize(
    "value", ["$(touch x)", "a b; reboot", "`id`", "a'b", "-rf", "a\nb", "/../.."]
)
def test_no_value_from_a_log_becomes_part_of_a_command(tmp_path, value):
    urls = {
        "initial_advertise_peer_urls": [f"{url_of('c')}{value}"],
        "advertise_client_urls": [f"http://{value}:1"],
    }
    cluster = Logbook(tmp_path)
    cluster.stop("c", 100)
    cluster.start("c", 105, serves=False, data_dir=f"/var/{value}", **urls)
    cluster.log("c", 106, CRC[0], "fatal", error=CRC[1])
    (log,) = cluster.files("c")
    log.write_text(log.read_text().replace('"name":"c"', f'"name":"{value}"'.replace("\n", "\\n")))
    for platform in ("kubeadm", "systemd", "docker", "k3s", "talos", "openshift"):
        written = commands(as_json("steps", *cluster.files("ab"), log, f"--platform={platform}"))
        assert value not in written.replace("data=/var/-rf", "").replace("d=/var/-rf", "").replace(
            "node-rf", ""
        )


@pytest.mark.parametrize("flag", ["--snapshot=backup.db", "--snapshot=/a;b", "--platform=rke"])
def test_an_answer_that_cannot_be_used_is_refused_in_a_line(flag):
    done = run("steps", "--demo", flag)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
