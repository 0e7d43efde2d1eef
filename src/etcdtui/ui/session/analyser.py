"""The thread that ranks the slow requests and diagnoses, again as the logs grow."""

import threading
import time
from collections.abc import Callable

from etcdtui.analysis.intake import Intake
from etcdtui.analysis.scope import Scope
from etcdtui.index.storage.records import Records
from etcdtui.index.workers.memory import release_free_memory
from etcdtui.report.analyst import digest_so_far
from etcdtui.report.setup import Setup
from etcdtui.ui.session.moment import Latest, Ranked


class _Pace:
    """Keeps repeated work to a twentieth of a core, however large the log has grown."""

    _due = 0.0

    def __enter__(self) -> None:
        self._began_s = time.thread_time()

    def __exit__(self, *_: object) -> None:
        self._due = time.monotonic() + max(0.5, 19 * (time.thread_time() - self._began_s))

    @property
    def wait_s(self) -> float:
        return max(0.0, self._due - time.monotonic())


class Analyser:
    def __init__(self, latest: Latest, setup: Setup, has_news: Callable[[], object]) -> None:
        self._latest, self._loader, self._has_news = latest, setup.loader, has_news
        self._answers = setup.work.answers
        self._intake = Intake(setup.workers)
        self._intake.prepare(setup.loader)
        self._is_due, self._is_running = threading.Event(), False

    @property
    def is_busy(self) -> bool:
        return self._is_due.is_set() or self._is_running

    def wake(self) -> None:
        self._is_due.set()

    def run(self) -> None:
        """Analyse new records as they come. Sorting and diagnosing read all, so they are paced."""
        latest = self._latest
        sorting, diagnosing = _Pace(), _Pace()
        is_stale = False  # the report lacks records that have been read
        while True:
            has_records = self._is_due.wait(diagnosing.wait_s if is_stale else None)
            self._is_running = True
            is_following = latest.moment.is_following
            if has_records:
                time.sleep(sorting.wait_s if is_following else 0)
                self._is_due.clear()
                if latest.is_closed or not (progress := latest.moment.progress):
                    return
                if not progress.settled:
                    self._intake.keep_up(progress.records)
                    continue
                if not self._read(progress.records):
                    return
                self._intake.finish(progress.records)
                with sorting:
                    requests = self._intake.requests
                    ranked = Ranked(requests, requests.slowest_first(), requests.oldest_first())
                latest.publish(ranked=ranked)
                self._has_news()
            if not (is_stale := is_following and diagnosing.wait_s > 0):
                with diagnosing:
                    digest = digest_so_far(
                        self._intake, ranked.oldest_first, self._loader.notices()
                    )
                    latest.publish(report=digest.report(Scope(), self._answers))
                self._has_news()
                self._is_running = False
                release_free_memory()

    def _read(self, records: Records) -> bool:
        """Take in the new records. Return False if the app has closed."""
        for share in self._intake.take_in(records):
            if self._latest.is_closed:
                break
            if not self._latest.moment.report and share - self._latest.moment.analysed >= 0.05:
                self._latest.publish(analysed=share)
        return not self._latest.is_closed
