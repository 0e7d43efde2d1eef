import json
import os

import pytest
from logbook import Logbook, id_of, said
from scrapes import QUICK, SLOW, metrics_server, scrape
from support import START, as_json, run

LOCK = "range keys from in-memory index tree"


def save(cluster, text, name="scrape.txt", at=300):
    path = cluster.folder / name
    path.write_text(text)
    os.utime(path, (START.timestamp() + at,) * 2)
    return path


@pytest.fixture
def waiting(cluster):
    """By its log alone, the disk of b is probably slow."""
    for at in range(60, 100):
        cluster.slow_read("b", at, step=LOCK)
    return cluster


def test_a_scrape_is_tied_to_its_member_by_id_and_not_by_file_name(cluster):
    report = cluster.report(save(cluster, scrape("b", a=3), "a.metrics"))
    assert [node["name"] for node in report["nodes"]] == ["a", "b", "c"]
    (metrics,) = report["metrics"]
    assert (metrics["node"], metrics["from"][11:19], metrics["to"][11:19]) == (
        "b",
        "12:00:00",
        "12:05:00",
    )
    assert metrics["wal_sync"] == {
        "count": 200,
        "mean_ms": 1.5,
        "p99_over_ms": 1,
        "p99_under_ms": 2,
    }
    assert [(trip["to"], trip["mean_ms"]) for trip in metrics["round_trips"]] == [("a", 3)]
    assert report["findings"] == []


def test_a_scrape_of_a_stranger_blames_no_member(cluster):
    report = cluster.report(save(cluster, scrape("f", SLOW)))
    assert all(each["nodes"] == [id_of("f")] for each in report["findings"])
    assert "Nothing shows that these nodes are of one cluster" in report["verdict"]


def test_two_scrapes_also_give_the_time_between_them(cluster):
    later = save(cluster, scrape("b", [*QUICK, 100, 100]), "1.txt", at=310)
    earlier = save(cluster, scrape("b"), "2.txt")
    syncs = [each["wal_sync"] for each in cluster.report(later, earlier)["metrics"]]
    assert [each["count"] for each in syncs] == [202, 2] and syncs[1]["mean_ms"] == 100


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("_count 200", "_count many", "is not in Prometheus' text format"),
        ("etcd_server_id{", "etcd_server_version{", "has no etcd_server_id"),
    ],
)
def test_a_scrape_of_no_use_is_named_and_the_report_goes_on(waiting, old, new, complaint):
    path = save(waiting, scrape("b").replace(old, new))
    done = run("report", *waiting.files(), path)
    assert f"scrape.txt: {complaint}" in " ".join((done.stdout + done.stderr).split())
    assert "slow disk on b" in done.stdout.lower()


def test_slow_syncs_confirm_the_disk(waiting):
    (finding,) = waiting.alarms(save(waiting, scrape("b", SLOW)))
    assert (finding["cause"], finding["nodes"]) == ("slow-disk", ["b"])
    assert (finding["confidence"], finding["alternatives"]) == ("high", [])
    assert "50% of WAL syncs took over 16 ms" in said(finding)


def test_quick_syncs_rule_the_disk_out(waiting):
    (finding,) = waiting.alarms(save(waiting, scrape("b")))
    assert (finding["cause"], finding["nodes"]) == ("process-stall", ["b"])
    assert "slow-disk" not in finding["alternatives"]
    assert "The metrics of b rule its disk out" in said(finding)


@pytest.mark.parametrize(
    "text",
    [scrape("c"), scrape("b", started=200), scrape("b", SLOW, started=200), scrape("b", [1.5] * 3)],
    ids=["another member", "quick since then", "slow since then", "too few syncs"],
)
def test_metrics_that_do_not_cover_the_fault_settle_nothing(waiting, text):
    (finding,) = waiting.alarms(save(waiting, text))
    assert (finding["cause"], finding["nodes"]) == ("slow-disk", ["b"])
    assert (finding["confidence"], finding["alternatives"]) == ("medium", ["process-stall"])


@pytest.mark.parametrize(("slow", "blamed"), [(40, [("slow-disk", "c")]), (4, [])])
def test_metrics_alone_show_a_slow_disk_if_enough_syncs_are_slow(cluster, slow, blamed):
    assert cluster.blamed(save(cluster, scrape("c", QUICK + [40] * slow))) == blamed


@pytest.mark.parametrize(("to_b_ms", "blamed"), [(90, [("slow-network", "c")]), (1, [])])
def test_a_member_is_blamed_for_the_network_only_if_all_its_links_are_slow(
    cluster, to_b_ms, blamed
):
    paths = [
        save(cluster, scrape("a", b=1, c=90), "1.txt"),
        save(cluster, scrape("c", a=90, b=to_b_ms), "2.txt"),
    ]
    assert cluster.blamed(*paths) == blamed


@pytest.fixture
def server():
    with metrics_server() as running:
        yield running


def test_a_member_is_scraped_twice_with_the_flag_and_never_without(tmp_path, server):
    cluster = Logbook(tmp_path, "a", listen_metrics_urls=[server.url])
    assert cluster.report()["metrics"] == [] and server.asked == []
    metrics = cluster.report("--metrics")["metrics"]
    assert server.asked == ["/metrics", "/health"] * 2
    assert [(each["node"], each["wal_sync"]["count"]) for each in metrics] == [("a", 200), ("a", 0)]


@pytest.mark.parametrize("status", [302, 503])
def test_a_redirect_or_a_refusal_is_noted_and_not_followed_up(tmp_path, server, status):
    server.status = status
    cluster = Logbook(tmp_path, "a", listen_metrics_urls=[server.url])
    done = run("report", *cluster.files(), "--metrics", "--json")
    assert done.returncode == 0 and json.loads(done.stdout)["metrics"] == []
    assert f"no metrics from {server.url}/metrics" in done.stderr
    assert server.asked == ["/metrics"]


def test_each_member_that_refuses_is_noted(tmp_path, server):
    with metrics_server() as other:
        server.status = other.status = 503
        cluster = Logbook(tmp_path, "a", listen_metrics_urls=[server.url])
        (tmp_path / "other").mkdir()
        beside = Logbook(tmp_path / "other", "b", listen_metrics_urls=[other.url])
        done = run("report", *cluster.files(), *beside.files(), "--metrics")
    assert all(f"no metrics from {each.url}/" in done.stderr for each in (server, other))


def urls_given_to_curl(folder, url):
    """This curl only writes its arguments down, and no other is on the PATH."""
    (folder / "bin").mkdir()
    curl, noted = folder / "bin/curl", folder / "arguments"
    curl.write_text('#!/bin/sh\nprintf "%s\\n" "$@" >> "$NOTED"\n')
    curl.chmod(0o755)
    noted.touch()
    cluster = Logbook(folder, "a", listen_metrics_urls=[url], listen_client_urls=[url])
    environment = os.environ | {"PATH": str(curl.parent), "NOTED": str(noted)}
    as_json("report", *cluster.files(), "--metrics", env=environment)
    return [argument for argument in noted.read_text().splitlines() if "://" in argument]


@pytest.mark.parametrize(
    "url",
    ["http://192.0.2.9:4001", "http://etcd.example:4001", "http://127.0.0.1.etcd.example:4001"],
)
def test_another_host_in_a_log_is_never_contacted(tmp_path, url):
    assert urls_given_to_curl(tmp_path, url) == []


@pytest.mark.parametrize(
    "url",
    ["http://0.0.0.0:4001", "http://localhost:4001/other", "http://127.0.0.1:4001@etcd.example"],
)
def test_a_log_gives_only_the_port(tmp_path, url):
    assert urls_given_to_curl(tmp_path, url) == ["http://127.0.0.1:4001/metrics"]
