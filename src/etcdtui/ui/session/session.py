"""Starts the threads, and is the panes' one way to their results."""

import threading
from collections import deque
from collections.abc import Callable
from datetime import tzinfo

from etcdtui.analysis.scope import Scope, scope_of
from etcdtui.index.queries.query import Query
from etcdtui.output.naming import DisplayNames
from etcdtui.report.analyst import Digest, Report
from etcdtui.report.setup import Setup
from etcdtui.ui.session.analyser import Analyser
from etcdtui.ui.session.moment import Latest
from etcdtui.ui.session.selector import Selector


class Session:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.loader, self.naming = setup, setup.loader, DisplayNames(setup.zone)
        self.answers = setup.work.answers
        self.ticks = set(setup.work.ticks)  # the keys of the plan's steps that are done
        self._latest = Latest()
        self.moment = self._latest.moment  # what panes read; it moves only in `catch_up`
        self.selector = Selector(self._latest, setup.workers, setup.query, setup.zone)
        self.jobs = self.selector.jobs
        self._analyser = Analyser(self._latest, setup, self.selector.wake)
        self._failure: Exception | None = None
        self._errands: list[threading.Thread] = []
        self._finished: deque[Callable[[], object]] = deque()

    @property
    def query(self) -> Query:
        """The query whose answer is on screen."""
        return self.moment.selection.query if self.moment.selection else self.setup.query

    @property
    def is_idle(self) -> bool:
        is_busy = self._analyser.is_busy or self.selector.is_busy or bool(self._finished)
        is_busy = is_busy or any(errand.is_alive() for errand in self._errands)
        return not (is_busy or self.moment.is_loading) and self.moment is self._latest.moment

    @property
    def scoped_report(self) -> Report | None:
        """The report for the query's time and nodes. Until it is ready, the one before it."""
        if not (report := self.moment.report) or not (selection := self.moment.selection):
            return None
        scope = scope_of(selection.query, selection.time_range_us, report.records)
        if scope.is_everything:
            return self.answered_report
        inputs = (report.digest, scope, self.answers)
        return self.jobs.result("report", Digest.report, *inputs) or report

    @property
    def answered_report(self) -> Report | None:
        """The report for all the logs, whatever the query, with the user's latest answers."""
        if not (report := self.moment.report) or report.answers == self.answers:
            return report
        inputs = (report.digest, Scope(), self.answers)
        return self.jobs.result("answered report", Digest.report, *inputs) or report

    def start(self) -> None:
        for work in (self._load, self.selector.run, self._analyser.run):
            threading.Thread(target=self._guarded, args=(work,), daemon=True).start()

    def on_change(self, changed: Callable[[], object]) -> None:
        """Have `changed` called, from any thread, whenever there is a new result."""
        self._latest.changed = changed

    def catch_up(self) -> bool:
        """Take the threads' latest results. Return whether the rows have been renumbered."""
        if self._failure:
            raise self._failure
        old, self.moment = self.moment.progress, self._latest.moment
        new = self.moment.progress
        if is_renumbered := bool(old and new and old.records.store is not new.records.store):
            self.jobs.forget()
        if self.moment.report:
            self.naming.member_names = self.moment.report.member_names
        while self._finished:
            self._finished.popleft()()
        return is_renumbered

    def close(self) -> None:
        self._latest.is_closed = True
        self.on_change(lambda: None)
        self.loader.stop()
        self.selector.wake()
        self._analyser.wake()
        for errand in self._errands:  # a save in progress finishes, or removes its draft
            errand.join()

    def set_zone(self, zone: tzinfo | None) -> None:
        self.naming.zone = self.selector.matcher.zone = zone
        self.selector.wake()

    def in_background(self, work: Callable[[], Callable[[], object]]) -> None:
        """Run `work` to its end in a thread; what it returns is then called on the UI's."""

        def run() -> None:
            self._finished.append(work())
            self._latest.changed()

        self._errands = [errand for errand in self._errands if errand.is_alive()]
        self._errands.append(threading.Thread(target=self._guarded, args=(run,), daemon=True))
        self._errands[-1].start()

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._failure = error
            self._latest.changed()

    def _load(self) -> None:
        for progress in self.loader.run(live=True):
            self._latest.put(progress=progress)  # the screen changes once its rows are selected
            self.selector.wake()
            self._analyser.wake()
