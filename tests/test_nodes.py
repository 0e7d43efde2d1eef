"""Which lines are one node's, and what it is called."""

from support import as_json, capture_text, zap
from wrapping import load, wrap

PODS = "pods/kube-system_etcd-{}_0a1b/etcd/{}.log"


def start(seconds, name, member_id):
    settings = {"name": name, "initial-advertise-peer-urls": [f"https://{member_id}:2380"]}
    identity = {"local-member-id": member_id, "cluster-id": "c1"}
    return zap(seconds, "starting an etcd server", fields=settings) + zap(
        seconds + 0.1, "starting local member", fields=identity
    )


def work(first, stop):
    return "".join(zap(seconds + 0.123, f"working {seconds}") for seconds in range(first, stop))


def sizes(files):
    records = load(files)
    nodes = records.node_of(records.order).tolist()
    return {node.name: nodes.count(number) for number, node in enumerate(records.nodes)}


def test_a_name_is_the_members_or_the_pods_or_the_files():
    files = {
        "x.log": start(0, "cp-1", "a1"),
        PODS.format("cp-2", 0): work(1, 2),
        "y.log": work(2, 3),
    }
    assert list(sizes(files)) == ["cp-1", "etcd-cp-2", "y"]


def test_a_folder_with_a_members_name_holds_its_files_unless_they_overlap():
    files = {
        "cp-1/etcd-0.log": start(0, "cp-1", "a1") + work(1, 10),
        "cp-1/etcd-1.log": work(10, 20),
        "cp-1/other.log": work(0, 20).replace(".123", ".456"),
        "logs/etcd-2.log": start(0, "cp-2", "b2"),
        "logs/etcd-3.log": work(30, 31),
    }
    assert sizes(files) == {"cp-1": 21, "other": 20, "cp-2": 2, "etcd-3": 1}


def test_a_given_name_wins(tmp_path):
    (log := tmp_path / "x.log").write_text(start(0, "cp-1", "a1"))
    assert {record["node"] for record in as_json("logs", f"mine={log}")} == {"mine"}


def test_members_with_one_name_stay_apart():
    files = {"a.log": start(0, "default", "a1"), "b.log": start(1, "default", "b1")}
    assert sizes(files) == {"a": 2, "b": 2}


def test_files_with_one_name_are_told_by_their_folders():
    files = {"a/etcd.log": work(0, 5), "b/etcd.log": work(5, 8)}
    assert sizes(files) == {"a/etcd": 5, "b/etcd": 3}


def test_rotated_files_and_restarts_are_one_node():
    files = {
        PODS.format("cp-1", 0) + ".20260301-120000": start(0, "cp-1", "a1") + work(1, 5),
        PODS.format("cp-1", 0): work(5, 10),
        PODS.format("cp-1", 1): start(20, "cp-1", "a1"),
        "saved-later.log": start(90, "cp-1", "a1"),
    }
    assert sizes(files) == {"cp-1": 15}


def test_logs_joined_by_cat_come_apart():
    texts = {node: capture_text("member-down-leader", node) for node in ("cp-1", "cp-2", "cp-3")}
    assert sizes({"all.log": "".join(texts.values())}) == sizes(texts)


def test_overlapping_copies_count_once_whatever_wraps_them():
    files = {"a.log": work(0, 20), "b.log": wrap(work(10, 30).rstrip(), ["CRI"])}
    assert list(sizes(files).values()) == [30]


def test_writers_that_say_the_same_at_once_are_not_copies():
    log = "\n".join(wrap(work(0, 9).rstrip(), ["compose"], node) for node in "ab")
    assert sizes({"all.log": log}) == {"a": 9, "b": 9}
