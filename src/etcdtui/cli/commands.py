"""The commands. Each yields the lines to print.

What needs the diagnosis is imported where it is used, so that `logs` starts sooner.
"""

import shlex
import sys
import time
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from etcdtui import units
from etcdtui.analysis.config.diff import columns_for, compare_starts
from etcdtui.analysis.config.starts import find_starts
from etcdtui.analysis.records.context import with_context
from etcdtui.analysis.records.counts import count_by
from etcdtui.analysis.requests.groups import group_requests
from etcdtui.analysis.requests.slowest import build_requests, slowest
from etcdtui.analysis.requests.table import Requests, request_rows
from etcdtui.analysis.requests.terms import rows_in_requests, why_no_request
from etcdtui.analysis.scope import scope_of
from etcdtui.cli.messages import say
from etcdtui.cli.progress import showing_progress
from etcdtui.errors import UserError
from etcdtui.index.queries.explain import has_time_of_day
from etcdtui.index.queries.matcher import Matcher
from etcdtui.index.queries.matching import wanted_nodes
from etcdtui.index.queries.query import Term
from etcdtui.index.queries.selection import select_all
from etcdtui.index.queries.time_range import with_fixed_times
from etcdtui.index.queries.vocabulary import Vocabulary
from etcdtui.index.storage.columns import Mask, Rows
from etcdtui.index.storage.nodes import names_by_id
from etcdtui.index.storage.records import Records
from etcdtui.output import record_text, request_text
from etcdtui.output.naming import DisplayNames
from etcdtui.output.printing import RecordFormat, RequestFormat, records_text, requests_text
from etcdtui.output.safe import dumps
from etcdtui.output.terminal import fitted
from etcdtui.report.setup import Setup
from etcdtui.sources.events import Notice, Trouble

if TYPE_CHECKING:
    from etcdtui.analysis.intake import Intake
    from etcdtui.report.analyst import Report

_PASSED_OVER_SHOWN = 5


class Command:
    def __init__(self, arguments: Namespace, setup: Setup) -> None:
        self._arguments, self._setup, self._query = arguments, setup, setup.query
        self._matcher = Matcher(setup.workers, setup.zone, self._in_requests)
        self._naming = DisplayNames(setup.zone)
        self._requests: Requests | None = None
        self._told: set[str] = set()
        self._check_status = 0
        self._started_s = time.monotonic()

    def run(self) -> int:
        self._setup.loader.tell = self._tell_once
        if self._arguments.follow:
            self._follow()
        else:
            with showing_progress(self._reading_text, self._started_s):
                records = self._load()
            self._refuse_if_empty()
            if self._setup.once_read:
                self._query, work = self._setup.once_read()
                self._setup = replace(self._setup, work=work)
            Vocabulary(records).check(self._query, all_nodes_known=not self._failed)
            self._tell_notices()
            self._name_members(records)
            self._say_which_day(records)
            self._print(getattr(self, f"_{self._arguments.command}")(records))
        if self._arguments.check:
            return self._check_status
        return 2 if self._failed else 0

    @cached_property
    def _intake(self) -> "Intake":
        from etcdtui.analysis.intake import Intake

        return Intake(self._setup.workers)

    def _load(self) -> Records:
        if self._arguments.command not in ("report", "status", "steps"):
            return self._setup.loader.load()
        self._intake.prepare(self._setup.loader)
        return self._setup.loader.load(on_the_way=self._intake.keep_up)

    def _reading_text(self) -> str:
        """Return how much is read, or "" with no size to go by: ssh may be asking a question."""
        share = self._setup.loader.fraction
        return f"Reading {share:.0%}" if share else ""

    def _in_requests(self, term: Term, records: Records) -> Mask:
        if self._requests is None or self._requests.records is not records:
            self._requests = build_requests(records, self._setup.workers, request_rows(records))
        return rows_in_requests(self._requests, term, records)

    def _name_members(self, records: Records) -> None:
        self._naming.member_names = self._matcher.member_names = names_by_id(records.nodes)

    def _say_which_day(self, records: Records) -> None:
        days = {self._naming.clock(time_us, date=True)[:10] for time_us in records.span_us}
        if len(days) > 1 and has_time_of_day(self._query):
            taken = self._naming.range_text(self._matcher.time_range_us(self._query, records))
            say(f"these logs cover several days; the time was taken as {taken}")

    @property
    def _failed(self) -> bool:
        return any(notice.trouble == Trouble.FAILED for notice in self._setup.loader.notices())

    def _refuse_if_empty(self) -> None:
        if cause := self._setup.loader.why_empty():
            raise UserError(cause)

    def _tell_once(self, notice: Notice) -> None:
        """Print a notice, unless it was printed before, even with another count in it."""
        if notice.topic not in self._told:
            self._told.add(notice.topic)
            say(notice)

    def _tell_notices(self) -> None:
        notices = self._setup.loader.notices()
        passed = [notice for notice in notices if notice.trouble == Trouble.PASSED_OVER]
        for notice in notices:
            if not notice.trouble.is_routine:
                self._tell_once(notice)
        if passed and passed[0].topic not in self._told:
            self._told.add(passed[0].topic)
            shown = passed if self._arguments.verbose else passed[:_PASSED_OVER_SHOWN]
            paths = ", ".join(notice.path for notice in shown)
            if more := len(passed) - len(shown):
                paths += f" and {more:,} more (--verbose lists all)"
            say(f"passed over, as not etcd's logs: {paths}")

    @staticmethod
    def _print(lines: Iterable[str]) -> None:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()

    def _follow(self) -> None:
        left = self._arguments.limit
        loader = self._setup.loader
        for progress in loader.run(live=True):
            if not progress.settled:
                continue
            if progress.finished:
                self._refuse_if_empty()
            self._tell_notices()
            self._name_members(progress.records)
            rows = select_all(self._query, progress.records, self._matcher).rows[:left]
            self._print(self._records(progress.records, rows))
            self._matcher.forget(self._query, progress.records)
            loader.index.forget()
            if left is not None and not (left := left - len(rows)):
                return

    def _records(self, records: Records, rows: Rows) -> Iterable[str]:
        to_lines: RecordFormat = partial(record_text.lines, naming=self._naming)
        if self._arguments.json:
            to_lines = record_text.json_lines
        elif self._arguments.raw:
            placed = len(records.nodes) > 1 and not self._arguments.no_filename
            to_lines = partial(record_text.raw_lines, placed=placed)
        return records_text(records, rows, to_lines, self._setup.workers)

    def _logs(self, records: Records) -> Iterable[str]:
        selection = select_all(self._query, records, self._matcher)
        arguments, rows = self._arguments, selection.rows
        if not len(rows) and self._query.terms:
            say(selection.why_empty(self._matcher) or "no record matches")
        if arguments.by:
            from etcdtui.output import text

            counts = count_by(records, rows, arguments.by, self._naming.zone)[: arguments.limit]
            if arguments.json:
                return (dumps({"by": arguments.by, "group": g, "count": n}) for g, n in counts)
            return text.table([("COUNT", arguments.by.upper()), *((str(n), g) for g, n in counts)])
        rows = rows[: arguments.limit]
        if arguments.count:
            return [str(len(rows))]
        if arguments.context:
            rows = with_context(records, rows, arguments.context)
        return self._records(records, rows)

    def _traces(self, records: Records) -> Iterable[str]:
        by, limit, matcher = self._arguments.by, self._arguments.limit, self._matcher
        for _ in matcher.search(self._query, records):
            pass
        max_rows = None if by else limit
        requests, order = slowest(records, self._setup.workers, self._query, matcher, max_rows)
        if not len(order) and limit != 0:
            say(why_no_request(requests, self._query, matcher))
            return []
        if by:
            from etcdtui.output import json, text

            groups = islice(group_requests(requests, order, by, self._naming.zone), limit)
            if self._arguments.json:
                return (dumps(json.group_object(group, by)) for group in groups)
            return text.group_lines(groups, by, self._naming)
        as_text = partial(request_text.lines, naming=self._naming)
        to_lines: RequestFormat = request_text.json_lines if self._arguments.json else as_text
        return requests_text(requests, order, to_lines, self._setup.workers)

    def _config(self, records: Records) -> Iterable[str]:
        from etcdtui.output import json, text

        _, until_us = self._matcher.time_range_us(self._query, records)
        starts = [start for start in find_starts(records) if start.time_us <= until_us]
        nodes = np.flatnonzero(wanted_nodes(self._query, records)).tolist()
        diff = compare_starts(columns_for(starts, nodes, self._arguments.all_starts))
        if self._arguments.json:
            return [dumps(json.config_object(diff, records), indent=True)]
        return text.config_lines(diff, records, self._naming, self._arguments.all)

    def _diagnose(self, records: Records) -> "Report":
        from etcdtui.report.analyst import digest_of

        scope = scope_of(self._query, self._matcher.time_range_us(self._query, records), records)
        if unused := self._query.without("node", "since", "until").terms:
            why = "a diagnosis needs all records, and takes only nodes and times"
            say(f"{unused[0].source} doesn't apply: {why}")
        with showing_progress(lambda: f"Analysing {self._intake.share_read:.0%}", self._started_s):
            digest = digest_of(self._intake, records, self._setup.loader.notices())
            self._setup.workers.close()  # the process that starts them holds 10 MB
            return digest.report(scope, self._setup.work.answers)

    def _status(self, records: Records) -> Iterable[str]:
        from etcdtui.output.report import status_lines
        from etcdtui.output.status import status_object
        from etcdtui.report.status import health

        report = self._diagnose(records)
        self._check_status = int(health(report))
        if self._arguments.json:
            return [dumps(status_object(report), indent=True)]
        return fitted(status_lines(report, self._naming))

    def _steps(self, records: Records) -> Iterable[str]:
        from etcdtui.output.plan import plan_lines, plan_object

        plan = self._diagnose(records).plan
        if self._arguments.redact:
            say("with --redact, the commands hold stand-ins: they are for reading, not for pasting")
        if self._arguments.json:
            return [dumps(plan_object(plan), indent=True)]
        return plan_lines(plan)

    def _report(self, records: Records) -> Iterable[str]:
        from etcdtui.output import json
        from etcdtui.output.export import Export
        from etcdtui.output.marks import restored, unplaced_lines
        from etcdtui.output.report import report_lines

        report = self._diagnose(records)
        if self._arguments.json:
            return [dumps(json.report_object(report), indent=True)]
        if not self._arguments.markdown:
            if any(mark.note for mark in self._setup.work.marks):
                say("this investigation has notes, which --markdown includes")
            return fitted(report_lines(report, self._naming, self._arguments.all))
        query = f" -q {shlex.quote(str(self._query))}" if self._query.terms else ""
        command = f"etcdtui report {self._setup.sources}{query}"
        marks, unplaced = restored(self._setup.work.marks, report, self._naming)
        export = Export(
            "etcd report", [command], records, self._naming, report.findings, marks, report
        )
        return chain(export.lines(".md"), unplaced_lines(unplaced, self._naming))

    def _save(self, records: Records) -> Iterable[str]:
        from etcdtui.output.investigation import write_investigation
        from etcdtui.output.losses import left_out
        from etcdtui.output.saving import remove_drafts_when_killed, save

        setup, path = self._setup, Path(self._arguments.output)
        work = replace(setup.work, query=with_fixed_times(self._query, records, setup.zone))
        write = partial(write_investigation, records, setup.loader.notices(), setup.read_as, work)
        remove_drafts_when_killed()
        try:
            save(path, write, overwrite=False)
        except FileExistsError:
            raise UserError(f"{path} exists; choose another name, or delete it first") from None
        say(f"saved {units.count(len(records.order), 'record')} in {path}")
        if self._query.terms:
            say("the file holds every record that was read; your filter applies when it opens")
        for sentence in left_out(setup.loader):
            say(sentence)
        return []
