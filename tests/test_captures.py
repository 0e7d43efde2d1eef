"""The diagnosis, on real clusters with a known fault."""

import json
import sys

import pytest
from support import CAPTURES, ROOT

from etcdtui.analysis.report import build_report
from etcdtui.index.loader import Loader
from etcdtui.index.workers import Workers
from etcdtui.output.json import report_object
from etcdtui.sources.opening import Reading, open_sources

sys.path.insert(0, str(ROOT / "scripts"))
from score import confidently_wrong, is_right

# What is said instead, where it can't be what was injected.
KNOWN = {
    "321-3.3-quorum-loss-leader-left": ["quorum-loss", "process-stall"],  # and the host was busy
    "305-3.5-stall-mild-follower": [],
    "325-3.3-disk-full-leader": ["member-down"],  # 3.3 panics without a word of the disk
    "112-3.5-stall-follower": [],  # an idle follower's pauses leave no record at all
    "207-3.5-slow-disk-leader+slow-disk-follower": ["slow-disk"],  # one node twice: a repeat
    "218-3.3-data-corruption": [
        "tls-failure"
    ],  # 3.3's hash check can't connect, and logs only that
}


def alarms(logs):
    """In this process, since 300 runs of the command would take minutes."""
    workers, memory = Workers(0), 1 << 30
    records = Loader(open_sources(list(map(str, logs)), Reading(memory)), workers, memory).load()
    report = build_report(records, workers)
    findings = report_object(report, report.findings)["findings"]
    for finding in findings:
        assert finding["evidence"] and finding["next_steps"]
        assert finding["confidence"] != "high" or not finding["alternatives"]
    return [finding for finding in findings if finding["severity"] != "info"]


@pytest.mark.parametrize("case", sorted(CAPTURES.glob("*/*")), ids=lambda case: case.name)
def test_the_fault_is_named_and_a_missing_log_never_makes_it_confidently_wrong(case):
    faults, logs = (
        json.loads((case / "truth.json").read_text())["faults"],
        sorted(case.glob("*.gz")),
    )
    found = alarms(logs)
    if case.name in KNOWN:
        assert [finding["cause"] for finding in found] == KNOWN[case.name]
    else:
        assert is_right(found, faults), found
    for missing in logs:
        assert not confidently_wrong(alarms([log for log in logs if log != missing]), faults)
    for alone in logs:
        assert not confidently_wrong(alarms([alone]), faults)
