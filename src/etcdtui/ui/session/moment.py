"""What the threads have found so far, as one value that never changes."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from etcdtui.analysis.requests.table import Requests
from etcdtui.index.loading.loader import Progress
from etcdtui.index.queries.selection import Selection
from etcdtui.index.storage.columns import Rows
from etcdtui.report.analyst import Report


@dataclass(frozen=True, eq=False)
class Ranked:
    requests: Requests
    slowest_first: Rows
    oldest_first: Rows


@dataclass(frozen=True, eq=False)
class Moment:
    """Holds the latest results. Some may cover more records, but a row means the same in all."""

    progress: Progress | None = None
    selection: Selection | None = None
    ranked: Ranked | None = None
    report: Report | None = None
    analysed: float = 0  # the share done, until there is a report

    @property
    def is_loading(self) -> bool:
        return not (self.progress and self.progress.settled)

    @property
    def is_following(self) -> bool:
        return bool(self.progress and self.progress.settled and not self.progress.finished)


def _of_one_numbering(moment: Moment) -> Moment:
    """Drop the results from before the memory limit renumbered the rows."""
    store = moment.progress.records.store if moment.progress else None
    selection, ranked, report = moment.selection, moment.ranked, moment.report
    return replace(
        moment,
        selection=selection if selection and selection.records.store is store else None,
        ranked=ranked if ranked and ranked.requests.records.store is store else None,
        report=report if report and report.records.store is store else None,
    )


class Latest:
    """Holds the newest `Moment`, which the threads add their results to."""

    def __init__(self) -> None:
        self.moment = Moment()
        self.changed: Callable[[], object] = lambda: None
        self.is_closed = False
        self._lock = threading.Lock()

    def put(self, **parts: Any) -> None:
        with self._lock:
            self.moment = _of_one_numbering(replace(self.moment, **parts))

    def publish(self, **parts: Any) -> None:
        self.put(**parts)
        self.changed()
