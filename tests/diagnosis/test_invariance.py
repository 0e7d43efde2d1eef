"""What must not change the answer, tried on real captures."""

import gzip
import json
import random
import re
from datetime import datetime, timedelta

import pytest
from score import alarms_in, digest_from, in_brief, is_about, report_on, sources_of, truth_of
from support import CASES

from etcdtui.analysis.scope import Scope
from etcdtui.diagnosis import diagnose
from etcdtui.diagnosis.detectors import DETECTORS
from etcdtui.output.json import report_object

RIGHT = [
    line.partition(": ")[0] for line in (CASES / "incidents/golden.txt").read_text().splitlines()
]
CAPTURES = [CASES / "incidents" / name for name in RIGHT]
IN_JSON = [case for case in CAPTURES if not re.search(r"3\.[34]", case.name)]


def named(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def record(moment, msg, **fields):
    return (
        json.dumps(
            {
                "level": "warn" if fields else "info",
                "ts": moment.isoformat(),
                "caller": "wal/wal.go:1",
                "msg": msg,
                **fields,
            }
        )
        + "\n"
    )


def time_of(line):
    found = re.search(r'"ts": ?"([^"]+)"', line)
    return found and datetime.fromisoformat(found[1])


def logs_of(case):
    return {
        log.name.removesuffix(".log.gz"): gzip.decompress(log.read_bytes())
        .decode()
        .splitlines(True)
        for log in sources_of(case)
    }


def report_of(logs, folder):
    for name, lines in logs.items():
        (folder / f"{name}.log").write_text("".join(lines))
    return report_on(sorted(folder.iterdir()))


@named(CAPTURES[::4])
def test_the_order_of_the_detectors(case, monkeypatch):
    digest = digest_from(sources_of(case))
    wanted = report_object(digest.report(Scope()))["findings"]
    shuffled = random.Random(case.name).sample(DETECTORS, len(DETECTORS))
    for detectors in (DETECTORS[::-1], shuffled):
        monkeypatch.setattr(diagnose, "DETECTORS", detectors)
        assert report_object(digest.report(Scope()))["findings"] == wanted


@named([case for case in IN_JSON if truth_of(case)["faults"]])
def test_a_mild_fault_on_another_member(case, tmp_path):
    logs, faults = logs_of(case), truth_of(case)["faults"]
    blamed = {member for fault in faults for member in fault["members"]}
    for innocent in set(logs) - blamed:
        began = datetime.fromisoformat(faults[0]["start"])
        lines = logs[innocent].copy()
        for seconds in (2, 5, 8):
            moment = began + timedelta(seconds=seconds)
            at = next(
                (n for n, line in enumerate(lines) if (time_of(line) or began) > moment), len(lines)
            )
            lines.insert(at, record(moment, "slow fdatasync", took="1.05s"))
        alarms = alarms_in(report_of(logs | {innocent: lines}, tmp_path))
        for fault in faults:
            assert any(is_about(alarm, fault) for alarm in alarms), (
                innocent,
                list(map(in_brief, alarms)),
            )


@named(IN_JSON[::2])
def test_hours_of_quiet_around_it(case, tmp_path):
    logs, report = logs_of(case), report_on(sources_of(case))
    began = min(datetime.fromisoformat(node["first"]) for node in report["nodes"])
    ended = max(datetime.fromisoformat(node["last"]) for node in report["nodes"])
    running = [node["name"] for node in report["nodes"] if node["role"] not in ("down", "removed")]
    for name in running:
        logs[name] += [
            record(ended + timedelta(minutes=5 * n), "compact tree index") for n in range(1, 60)
        ]
    # A day earlier, an unrelated cluster, so that nothing can lean on where the logs begin.
    logs["elsewhere"] = [
        record(began - timedelta(days=1, minutes=-5 * n), "compact tree index") for n in range(60)
    ]
    # The quiet may show that a fault is over, which moves it down the list.
    assert sorted(map(in_brief, alarms_in(report_of(logs, tmp_path)))) == sorted(
        map(in_brief, alarms_in(report))
    )


@pytest.mark.parametrize("year", ["1970", "2099"])
@named(IN_JSON[::12])
def test_one_stray_date(case, year, tmp_path):
    logs, wanted = logs_of(case), report_on(sources_of(case))
    name = random.Random(case.name).choice(sorted(logs))
    stray = record(datetime.fromisoformat(f"{year}-01-01T00:00:09Z"), "compact tree index")
    for at in (0, len(logs[name]) // 2, len(logs[name])):
        report = report_of(logs | {name: [*logs[name][:at], stray, *logs[name][at:]]}, tmp_path)
        assert report["verdict"] == wanted["verdict"]
        assert [(in_brief(f), f["end"]) for f in report["findings"]] == [
            (in_brief(f), f["end"]) for f in wanted["findings"]
        ]
