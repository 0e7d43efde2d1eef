from support import capture

from etcdtui.analysis.scope import Scope
from etcdtui.index.loading.loader import Loader
from etcdtui.index.workers.pool import Workers
from etcdtui.output.json import report_object
from etcdtui.report.analyst import Analyst
from etcdtui.sources.opening import open_sources
from etcdtui.sources.options import Reading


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
