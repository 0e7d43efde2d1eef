"""The diagnosis, on logs whose fault is known."""

import gzip
import re
from collections import Counter
from datetime import datetime
from random import Random

import pytest
from score import alarms_in, confidently_wrong, golden_line, misses, report_on, sources_of, truth_of
from support import CASES

from etcdtui import units

GOLDEN = {
    folder / line.partition(": ")[0]: line
    for folder in sorted(CASES.iterdir())
    if (folder / "golden.txt").exists()
    for line in (folder / "golden.txt").read_text().splitlines()
}
EVERY_CASE = sorted({*GOLDEN, *(truth.parent for truth in CASES.glob("*/*/truth.json"))})
SLOW_SYNC = re.compile(rb'(?:slow fdatasync","took":"|wal: sync duration of )([\d.]+)s')


def longest_sync_s(case):
    """Read from the files themselves, so that a record which the product drops still counts."""
    seconds = [0]
    for path in case.rglob("*"):
        if path.is_file() and path.name != "truth.json":
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            seconds += map(float, SLOW_SYNC.findall(data))
    return max(seconds)


def length_s(spell):
    start, end = map(datetime.fromisoformat, (spell["start"], spell["end"]))
    return (end - start).total_seconds()


def assert_the_figures_add_up(report):
    blamed = sum(finding["impact"]["slow_requests"] for finding in report["findings"])
    assert blamed <= sum(node["slow_requests"] for node in report["nodes"])
    for finding in report["findings"]:
        spells_s = sum(map(length_s, finding["spells"]))
        # The duration is rounded to a millisecond.
        assert finding["impact"]["duration_s"] <= spells_s + 0.001, finding["summary"]


def assert_it_reads_in_a_minute(report):
    assert len(report["verdict"]) <= 240
    assert len(report["brief"].splitlines()) <= 50
    titles = Counter(alarm["summary"] for alarm in alarms_in(report))
    assert [title for title, count in titles.items() if count > 1] == []
    states = [alarm["state"] for alarm in alarms_in(report)]
    assert states == sorted(states, key=["ongoing", "unknown", "over"].index)


def assert_the_longest_sync_is_shown(report, case):
    blames_a_disk = any(alarm["cause"] == "slow-disk" for alarm in alarms_in(report))
    if blames_a_disk and (seconds := longest_sync_s(case)):
        assert units.duration(seconds * 1000) in report["brief"]


@pytest.mark.parametrize("case", EVERY_CASE, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_the_report_is_truthful_and_its_findings_are_as_they_were(case):
    """After a change that is meant, review the diff of `scripts/score.py --golden`."""
    report = report_on(sources_of(case))
    if case in GOLDEN:  # a case that is diagnosed wrongly has no golden answer
        assert list(misses(report, truth_of(case))) == []
        assert golden_line(case, report) == GOLDEN[case]
    assert_the_figures_add_up(report)
    assert_it_reads_in_a_minute(report)
    assert_the_longest_sync_is_shown(report, case)


@pytest.mark.parametrize("case", sorted(CASES.glob("incidents/*/")), ids=lambda case: case.name)
def test_a_missing_log_never_makes_it_confidently_wrong(case):
    """For one of its logs, alone and left out. scripts/score.py leaves out each in turn."""
    logs = sources_of(case)
    log = Random(case.name).choice(logs)
    for given in ([log], [other for other in logs if other != log]):
        assert confidently_wrong(report_on(given), truth_of(case)) == []
