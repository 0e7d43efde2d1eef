import copy
from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from support import capture, capture_text, zap
from wrapping import load

from etcdtui.analysis.intake import Intake
from etcdtui.analysis.requests.parts import LABELS
from etcdtui.analysis.scope import Scope
from etcdtui.index.loading.loader import Loader, Progress
from etcdtui.index.workers.pool import Workers
from etcdtui.output.json import report_object
from etcdtui.report.analyst import digest_of
from etcdtui.sources.opening import open_sources
from etcdtui.sources.options import Reading
from etcdtui.ui.session.moment import Latest


def test_it_starts_over_when_rows_that_it_has_read_turn_out_to_be_repeats(tmp_path):
    """While following, a second copy of a log is read first and recognised afterwards."""

    def loaded(logs):
        opened = open_sources(list(map(str, logs)), Reading(1 << 30))
        return Loader(opened, workers, 1 << 30)

    def slow_requests(intake, records):
        report = digest_of(intake, records).report(Scope())
        return sum(node["slow_requests"] for node in report_object(report)["nodes"])

    workers, log = Workers(0), capture("slow-disk-leader")[0]
    (second := tmp_path / "copy.log.gz").write_bytes(log.read_bytes())
    once = slow_requests(Intake(workers), loaded([log]).load())
    loader, intake = loaded([log, second]), Intake(workers)
    settle, loader.index.settled_snapshot = loader.index.settled_snapshot, loader.index.snapshot
    assert slow_requests(intake, loader.load()) == 2 * once > 0
    assert slow_requests(intake, settle()) == once


def _contents(digest):
    requests = digest.slow.requests
    table, labels = requests.table, np.array(requests.labels)
    columns = [labels[table[n]] if n in LABELS else table[n] for n in table.dtype.names]
    steps = zip(
        requests.steps[["trace", "took_ms"]].tolist(), labels[requests.steps["step"]], strict=True
    )
    observed = {topic: table.tolist() for topic, table in digest.tables.items()}
    return sorted(zip(*columns, strict=True)), sorted(steps), observed


@pytest.mark.parametrize("form", ["plain", "with a copy", "with another program's section"])
def test_what_is_read_while_loading_is_what_is_read_afterwards(form, tmp_path, monkeypatch):
    """The last node is read first, so the nodes are numbered anew as each file arrives."""
    monkeypatch.setattr("etcdtui.analysis.requests.table._BATCH_PARTS", 100)
    monkeypatch.setattr("etcdtui.index.loading.loader._HAND_OVER_EVERY_S", 0)
    texts = [capture_text("slow-disk-mild-leader", node) for node in ("cp-3", "cp-2", "cp-1")]
    if form == "with a copy":
        texts.append(texts[0])
    elif form != "plain":
        heading = "==== START logs for container proxy of pod web/proxy ====\n"
        texts[1] += heading + texts[0]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.log").write_text(text)
    workers = Workers(0)
    opened = open_sources([str(tmp_path)], Reading(1 << 30))
    loader, early = Loader(opened, workers, 1 << 30, chunk_bytes=30_000), Intake(workers)
    early.prepare(loader)
    records = loader.load(on_the_way=early.keep_up)
    afterwards = _contents(
        digest_of(Intake(workers), replace(records, store=_unread(records.store)))
    )
    if form == "plain":
        monkeypatch.setattr("etcdtui.analysis.worker_job.expand", None)  # nothing is read twice
    assert _contents(digest_of(early, records)) == afterwards
    assert len(afterwards[0]) > 300


def _unread(store):
    without = copy.copy(store)
    without.read_early = deque()
    return without


def test_a_report_is_dropped_once_the_rows_are_numbered_anew():
    text = "".join(zap(at, "slow fdatasync", "warn", fields={"took": "2s"}) for at in range(9))
    before, after = load({"a.log": text}), load({"a.log": text})  # each numbers its own rows
    latest = Latest()
    report = digest_of(Intake(Workers(0)), before).report(Scope())
    latest.put(progress=Progress(before, True, False), report=report)
    assert latest.moment.report is report
    latest.put(progress=Progress(after, True, False))
    assert latest.moment.report is None
    latest.put(report=report)  # the analysis of the old rows ends late
    assert latest.moment.report is None
