"""The thread that answers the query, and then does the panes' jobs. It alone uses the matcher."""

import threading
from datetime import tzinfo

from etcdtui.analysis.requests.terms import rows_in_requests
from etcdtui.errors import UserError
from etcdtui.index.loading.loader import Progress
from etcdtui.index.queries.matcher import Matcher
from etcdtui.index.queries.query import Query, Term, parse_query
from etcdtui.index.queries.selection import select
from etcdtui.index.queries.vocabulary import Vocabulary
from etcdtui.index.storage.columns import Mask
from etcdtui.index.storage.nodes import names_by_id
from etcdtui.index.storage.records import Records
from etcdtui.index.workers.memory import release_free_memory
from etcdtui.index.workers.pool import Workers
from etcdtui.ui.session.jobs import Jobs
from etcdtui.ui.session.moment import Latest


def _last_good(query: Query, wrong_text: str) -> Query:
    """Drop the words that only began a wrong term, such as `level` on the way to `level:wran`."""
    words = wrong_text.split()

    def is_unfinished(term: Term) -> bool:
        is_gone = term.name == "text" and term.source not in words
        return is_gone and any(word.startswith(term.source) for word in words)

    return Query(tuple(term for term in query.terms if not is_unfinished(term)))


def _size_of_vocabulary(records: Records) -> tuple[int, ...]:
    return len(records.kinds), len(records.nodes), records.epoch


class Selector:
    def __init__(self, latest: Latest, workers: Workers, query: Query, zone: tzinfo | None) -> None:
        self.wanted = query  # the latest that parsed, which may not be answered yet
        self.error = ""
        self.vocabulary: Vocabulary | None = None
        self.matcher = Matcher(workers, zone, self._in_requests)
        self.jobs = Jobs(self.wake)
        self._latest, self._workers, self._good = latest, workers, query
        self._asked = 0  # counts the queries, so that an answer can tell that it is out of date
        self._answered: object = None
        self._is_due, self._is_running = threading.Event(), False

    @property
    def is_busy(self) -> bool:
        return self._is_due.is_set() or self._is_running

    def wake(self) -> None:
        self._is_due.set()

    def ask(self, text: str) -> None:
        """Apply a query. A wrong one sets `error` and leaves the last good one."""
        try:
            self.wanted, self.error = parse_query(text), ""
        except UserError as error:
            self.wanted, self.error = _last_good(self.wanted, text), str(error)
        self._asked += 1
        self.wake()

    def run(self) -> None:
        while self._is_due.wait() and not self._latest.is_closed:
            self._is_running = True
            self._is_due.clear()
            if progress := self._latest.moment.progress:
                self._answer(progress, self._asked)
            if self._latest.moment.report and not self._is_due.is_set():
                self._workers.stop_workers()  # those of a search; the next starts its own
            self._is_running = False

    def _answer(self, progress: Progress, asked: int) -> None:
        def is_overtaken() -> bool:
            return asked != self._asked or self._latest.is_closed

        moment, records = self._latest.moment, progress.records
        query = self._checked(progress, asked)
        names = moment.report.member_names if moment.report else names_by_id(records.nodes)
        self.matcher.member_names = names
        inputs = (str(query), self.matcher.zone, names, query.needs_requests and moment.ranked)
        earlier = moment.selection if inputs == self._answered else None
        if not earlier or earlier.records is not records:
            self._answered = None
            for selection in select(query, records, self.matcher, earlier):
                if is_overtaken():
                    return
                if selection:
                    self._latest.publish(selection=selection)
                    if not moment.is_following:
                        release_free_memory()
            self._answered = inputs
        self.jobs.run(is_overtaken, self._latest.changed)

    def _checked(self, progress: Progress, asked: int) -> Query:
        """Return the wanted query, or the last good one if it names what these logs don't have."""
        records, query, known = progress.records, self.wanted, self.vocabulary
        if not known or _size_of_vocabulary(known.records) != _size_of_vocabulary(records):
            known = self.vocabulary = Vocabulary(records)
        known.records = records  # an older snapshot would keep the columns that were outgrown
        try:
            if query != self._good:
                known.check(query, all_nodes_known=progress.finished)
        except UserError as error:
            query = _last_good(self._good, str(query))
            if asked == self._asked:
                self.wanted, self.error = query, str(error)
            self._latest.changed()
        self._good = query
        return query

    def _in_requests(self, term: Term, records: Records) -> Mask:
        ranked = self._latest.moment.ranked
        return rows_in_requests(ranked.requests if ranked else None, term, records)
