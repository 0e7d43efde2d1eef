"""The shapes that logs come in, the catalogue's samples, and times that lack a zone or a year."""

import json
import os
from collections import Counter
from datetime import datetime

import pytest
from support import FORMS, as_json, run, zap

from etcdtui.parsing.catalogue import CATALOGUE
from etcdtui.parsing.messages import lookup


@pytest.mark.parametrize("log", sorted(FORMS.glob("*.log")), ids=lambda log: log.stem)
def test_a_form_gives_its_answers(log):
    want = json.loads(log.with_suffix(".expected.json").read_text())
    records = as_json("logs", log)
    etcd = [record for record in records if record["level"] != "other"]
    assert Counter(record["level"] for record in etcd) == want["levels"]
    assert len(records) - len(etcd) == want["other_lines"]
    assert len({record["node"] for record in etcd}) == want["nodes"]
    first = min(datetime.fromisoformat(record["time"]) for record in etcd if record["time"])
    assert abs(first - datetime.fromisoformat(want["first_time"])).total_seconds() <= 1e-6
    if want["slowest_trace_ms"]:
        traced = [request for request in as_json("traces", log) if request["traced"]]
        assert len(traced) == want["traces"]
        assert traced[0]["duration_ms"] == pytest.approx(want["slowest_trace_ms"], abs=0.01)


def test_each_sample_in_the_catalogue_is_its_own_entry():
    assert [entry.sample for entry in CATALOGUE if lookup(entry.sample) is not entry] == []


def times(*arguments, **options):
    return [record["time"] for record in as_json("logs", *arguments, **options)]


def test_timezone_moves_only_times_that_state_no_zone():
    log = "2026-03-01 13:00:01.000000 I | etcdserver: local\n" + zap(2, "exact")
    assert "--timezone" in run("logs", stdin=log).stderr
    assert run("logs", "--timezone", "Europe/Berlin", stdin=log).stderr == ""
    for zone in ("Europe/Berlin", "+01:00"):
        assert times("--timezone", zone, stdin=log) == [
            "2026-03-01T12:00:01.000000Z",
            "2026-03-01T12:00:02.000000Z",
        ]


NEW_YEAR = "Dec 31 23:59:59 db etcd[1]: before\nJan  1 00:00:01 db etcd[1]: after\n"
ACROSS = ["2020-12-31T23:59:59.000000Z", "2021-01-01T00:00:01.000000Z"]


def test_yearless_times_end_when_the_file_was_last_written(tmp_path):
    (log := tmp_path / "messages").write_text(NEW_YEAR)
    os.utime(log, (written := datetime.fromisoformat("2021-01-03T00:00Z").timestamp(), written))
    assert times(log) == ACROSS


def test_yearless_times_take_the_year_from_the_journals_heading():
    heading = "-- Logs begin at Thu 2020-12-31 09:00:00 UTC, end at Fri 2021-01-01 02:00:00 UTC. --"
    assert times("--level", "debug", stdin=f"{heading}\n{NEW_YEAR}") == ACROSS


def test_yearless_times_take_the_year_from_a_later_record():
    dated = "Jan  1 00:00:02 db etcd[1]: 2021-01-01 00:00:02.000000 I | raft: dated\n"
    assert times(stdin=NEW_YEAR + dated)[:2] == ACROSS
