from support import capture, zap
from wrapping import load

from etcdtui.analysis.scope import Scope
from etcdtui.index.loading.loader import Loader, Progress
from etcdtui.index.workers.pool import Workers
from etcdtui.output.json import report_object
from etcdtui.report.analyst import Analyst
from etcdtui.sources.opening import open_sources
from etcdtui.sources.options import Reading
from etcdtui.ui.session.moment import Latest


def test_it_starts_over_when_rows_that_it_has_read_turn_out_to_be_repeats(tmp_path):
    """While following, a second copy of a log is read first and recognised afterwards."""

    def loaded(logs):
        opened = open_sources(list(map(str, logs)), Reading(1 << 30))
        return Loader(opened, workers, 1 << 30)

    def slow_requests(analyst, records):
        list(analyst.read(records))
        report = analyst.digest(analyst.requests.oldest_first(), []).report(Scope())
        return sum(node["slow_requests"] for node in report_object(report)["nodes"])

    workers, log = Workers(0), capture("slow-disk-leader")[0]
    (copy := tmp_path / "copy.log.gz").write_bytes(log.read_bytes())
    once = slow_requests(Analyst(workers), loaded([log]).load())
    loader, analyst = loaded([log, copy]), Analyst(workers)
    settle, loader.index.settled_snapshot = loader.index.settled_snapshot, loader.index.snapshot
    assert slow_requests(analyst, loader.load()) == 2 * once > 0
    assert slow_requests(analyst, settle()) == once


def test_a_report_is_dropped_once_the_rows_are_numbered_anew():
    text = "".join(zap(at, "slow fdatasync", "warn", fields={"took": "2s"}) for at in range(9))
    before, after = load({"a.log": text}), load({"a.log": text})  # each numbers its own rows
    latest = Latest()
    report = Analyst(Workers(0)).digest_of(before).report(Scope())
    latest.put(progress=Progress(before, True, False), report=report)
    assert latest.moment.report is report
    latest.put(progress=Progress(after, True, False))
    assert latest.moment.report is None
    latest.put(report=report)  # the analysis of the old rows ends late
    assert latest.moment.report is None
