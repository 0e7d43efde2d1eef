"""Who is a member, which records are its own, and when they were written."""

import os

from logbook import Logbook, id_of
from support import as_json, capture, capture_text, run, zap


def test_the_throwaway_etcd_of_k3s_is_not_the_member(cluster):
    cluster.stop("a", 60)
    cluster.start(
        "a",
        62,
        serves=False,
        data_dir="/var/lib/rancher/k3s/server/db/etcd-tmp",
        force_new_cluster=True,
    )
    for peer in "bc":
        cluster.log("a", 63, "removed member", removed_remote_peer_id=id_of(peer))
    cluster.elect("a", 64, term=9, seen_by="a")
    cluster.log("a", 65, "closed etcd server")
    cluster.start("a", 70)
    report = cluster.report()
    assert [finding["cause"] for finding in report["findings"]] == ["restart"]
    assert [term["term"] for term in report["leaders"]] == [2]
    assert [(node["name"], node["starts"]) for node in report["nodes"]] == [
        ("a", 2),
        ("b", 1),
        ("c", 1),
    ]


def test_a_client_s_records_make_no_node(cluster, tmp_path):
    fields = {"logger": "etcd-client", "error": "context canceled"}
    (app := tmp_path / "shop.log").write_text(
        zap(9, "retrying of unary invoker failed", "warn", fields=fields)
    )
    assert [node["name"] for node in cluster.report(app)["nodes"]] == ["a", "b", "c"]


def merged(name):
    lines = [line for n in (1, 2, 3) for line in capture_text(name, f"cp-{n}").splitlines(True)]
    return "".join(sorted(lines, key=lambda line: line.partition('"ts":"')[2][:26]))


def test_members_in_one_unlabelled_file_are_told_apart_by_their_ids():
    report = as_json("report", "-", stdin=merged("network-partition-follower"))
    apart = as_json("report", *capture("network-partition-follower"))
    assert sorted(node["name"] for node in report["nodes"]) == [
        "cp-1",
        "cp-2",
        "cp-3",
        "unattributed",
    ]
    assert [(f["cause"], f["nodes"]) for f in report["findings"] if f["severity"] != "info"] == [
        ("network-partition", apart["findings"][0]["nodes"])
    ]


def test_where_the_ids_do_not_tell_the_report_says_so():
    report = as_json("report", "-", stdin=merged("slow-disk-follower"))
    finding = report["findings"][0]
    assert (finding["cause"], finding["nodes"], finding["confidence"]) == (
        "slow-disk",
        ["unattributed"],
        "medium",
    )
    assert (
        "can't be told apart" in " ".join(report["notes"])
        and "which member" in finding["next_steps"][0]
    )


def test_a_handover_seen_only_by_a_third_member(tmp_path):
    cluster = Logbook(tmp_path, pre_vote=True)
    cluster.log(
        "c",
        60,
        f"{id_of('c')} [term: 2] received a MsgVote message with higher term from {id_of('b')} [term: 3]",
    )
    cluster.elect("b", 60.01, seen_by="c")
    assert cluster.report(only="c")["leaders"][-1]["how"] == "handover"
    cluster.log(
        "c",
        59.99,
        f"{id_of('c')} [logterm: 2, index: 9, vote: 0] cast MsgPreVote for {id_of('b')} [logterm: 2, index: 9] at term 2",
    )
    assert cluster.report(only="c")["leaders"][-1]["how"] == "failover"


def test_a_stray_date_is_printed_as_it_is_and_changes_no_since():
    stray = zap(61, "stray").replace("2026", "2099")
    log = zap(0, "first") + zap(60, "second") + stray + zap(120, "third")
    records = as_json("logs", "-", "--since", "12:00:30", stdin=log)
    assert [(each["msg"], each["time"][:4]) for each in records] == [
        ("second", "2026"),
        ("stray", "2099"),
        ("third", "2026"),
    ]


def test_a_time_from_the_file_is_marked(tmp_path):
    (log := tmp_path / "a.log").write_text(
        "panic: runtime error: oops\n\ngoroutine 1 [running]:\ngo.etcd.io/etcd/server/v3/etcdserver.run()\n"
    )
    os.utime(log, (1_700_000_000, 1_700_000_000))
    assert "2023-11-14 22:13:20 UTC (the file's modification time)" in run("report", log).stdout
    assert as_json("report", log)["findings"][0]["has_file_time"]


def test_records_counts_only_etcd_s():
    report = as_json("report", "-", stdin=zap(0, "one") + "some other program\n" + zap(1, "two"))
    assert report["nodes"][0]["records"] == 2
