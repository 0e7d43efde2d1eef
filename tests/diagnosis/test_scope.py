"""A report on part of the logs."""

import re

import pytest
from driving import using
from logbook import said, second_of
from support import run, ts
from test_limits import incompressible


@pytest.fixture
def troubled(cluster):
    for at in range(1000, 3000, 5):
        cluster.slow_sync("b", at, 9 if at < 1100 else 1.5)
        cluster.slow_read("b", at - 1, 8 if at < 1100 else 0.7)
    cluster.kill("c", 500)
    cluster.probe_fails("ab", "c", range(505, 4000, 20))
    cluster.start("c", 4000)
    return cluster


def test_a_window_has_its_own_figures(troubled):
    window = ("--since", ts(2000), "--until", ts(2100))
    report = troubled.report(*window)
    disk = next(finding for finding in report["findings"] if finding["cause"] == "slow-disk")
    assert disk["severity"] == "warning" and "21 WAL syncs" in said(disk)
    assert disk["led_to"] == ["20 slow requests (worst 700ms)"]
    assert [(node["slow_requests"], node["worst_ms"]) for node in report["nodes"]] == [
        (0, None),
        (20, 700),
        (0, None),
    ]
    assert "c is down." in report["verdict"]
    assert "9.00s" not in troubled.text(*window) and "8.00s" not in troubled.text(*window)


def test_a_flag_and_a_query_give_the_same_report(troubled):
    by_flag = troubled.report("--since", ts(2000), "--until", ts(2100))
    assert by_flag == troubled.report("-q", f"since:{ts(2000)} until:{ts(2100)}")


async def test_the_app_shows_the_figures_that_report_prints(troubled):
    query = f"since:{ts(2000)} until:{ts(2100)} node:b"
    report = troubled.report("-q", query)
    async with using(*troubled.files(), size=(200, 50)) as user:
        await user.answer("/", query)
        assert (
            report["verdict"] in " ".join(user.screen.split())
            and report["findings"][0]["led_to"][0] in user.screen
        )


def test_a_node_has_its_own_figures_and_what_is_hidden_is_counted(troubled):
    report = troubled.report("--node", "a")
    assert [node["name"] for node in report["nodes"]] == ["a"] and report["findings"] == []
    assert report["verdict"].startswith("The filter hides 2 incidents, such as: Slow disk on b")


def test_a_time_that_the_logs_do_not_cover_is_not_called_calm(cluster):
    assert cluster.report("--since", ts(90_000))["verdict"].startswith(
        "The logs don't cover this time."
    )


@pytest.mark.parametrize("form", [[], ["--markdown"], ["--json"]])
def test_at_the_memory_limit_it_names_what_was_not_read(tmp_path, form):
    (tmp_path / "first.log").write_bytes(incompressible(12_000))
    (tmp_path / "second.log").write_bytes(incompressible(1))
    done = run("report", "first.log", "second.log", "--max-memory", "32M", *form, cwd=tmp_path)
    assert (
        done.returncode == 2 and "No incident" not in done.stdout and "only in part" in done.stdout
    )
    assert re.search(r"first.log: [\d,]+ of its oldest records were dropped", done.stdout)
    assert "second.log: " not in done.stdout


def test_the_timeline_says_when_a_fault_began_and_ended(troubled):
    events = [
        (e["kind"], second_of(e["time"]))
        for e in troubled.report()["events"]
        if "Slow disk" in e["text"]
    ]
    assert events == [("fault", 991), ("fault-end", 2995)]


def test_status_goes_by_the_end_of_the_time_that_was_asked_for(cluster):
    cluster.kill("c", 100)
    cluster.probe_fails("ab", "c", range(105, 160, 5))
    cluster.start("c", 160)
    cluster.go_on(300)
    during = run("status", "--check", *cluster.files(), "--until", ts(130))
    assert during.returncode == 1
    assert "That ended only after this time. At the end of this time: c is down." in during.stdout
    assert "is over. At the end of" in cluster.report("--until", ts(250))["verdict"]
    assert "this time" not in cluster.report()["verdict"]


def test_status_is_not_ok_at_a_time_when_writes_were_refused(cluster):
    cluster.log("abc", 100, "alarm raised", "warn", alarm="NOSPACE")
    cluster.log("abc", 160, "alarm disarmed", "warn", alarm="NOSPACE")
    cluster.go_on(300)
    states = [run("status", "--check", *cluster.files(), "--until", ts(at)) for at in (130, 250)]
    assert [each.stdout.partition(":")[0] for each in states] == ["CRITICAL", "UNKNOWN"]
