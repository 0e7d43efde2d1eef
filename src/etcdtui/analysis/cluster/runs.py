"""Each run of a member's process, from its start to its end, as its own log tells it."""

from dataclasses import dataclass
from enum import Enum

from etcdtui.analysis.cluster.coverage import Coverage
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.observations import Observations, Seen
from etcdtui.analysis.config.starts import Start
from etcdtui.index.storage.records import Records
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import FOREVER_US, MINUTE_US, SECOND_US

_SET_BY_ETCD = {"member-initialized", "initial-cluster"}
_SHUTDOWN_US = MINUTE_US  # records can follow a signal for this long
_AFTER_EXIT_US = 5 * SECOND_US  # and a fatal error or a finished shutdown for this long
_EARLY_US = SECOND_US // 2  # a few records come just before those that mark a start
_CALLERS_AT_A_START = ("etcdmain", "embed", "flags", "pkg/flags")


class Ending(Enum):
    NONE = "still running"
    STOPPED = "stopped cleanly"
    REMOVED = "removed from the cluster"
    CRASHED = "crashed"
    VANISHED = "ended without a shutdown"
    # Only peers can show these:
    SILENT = "stopped answering"  # their connections time out. It may have been running
    NEVER_SEEN = "was not answering"  # they never reached it, so nothing says that it was up


_ENDING_OF = {
    Topic.STOP: Ending.STOPPED,
    Topic.CLOSING: Ending.STOPPED,
    Topic.CLOSED: Ending.STOPPED,
    Topic.SELF_REMOVED: Ending.REMOVED,
    Topic.CRASH: Ending.CRASHED,
}


@dataclass(eq=False)
class Run:
    member: Member
    start: Start | None  # None: its start is not in the log
    start_us: int
    has_served: bool = False
    ending: Ending = Ending.NONE
    end_us: int = FOREVER_US
    end_row: int = -1  # its error, its signal, or else its last record
    was_signalled: bool = False
    is_closed: bool = False  # the shutdown is complete
    last_word_us: int = 0

    @property
    def failed_to_start(self) -> bool:
        """Whether it ended soon, without serving. A longer run counts as having run."""
        limit_us = MINUTE_US if self.ending == Ending.CRASHED else _AFTER_EXIT_US
        is_brief = self.end_us - self.start_us < limit_us
        return is_brief and not self.has_served and self.ending != Ending.NONE

    @property
    def silent_from_us(self) -> int:
        """The time after which any record must be from a new process."""
        is_over = self.is_closed or self.ending == Ending.CRASHED
        return self.last_word_us + (_AFTER_EXIT_US if is_over else _SHUTDOWN_US)


def was_reconfigured(run: Run) -> bool:
    """Return whether the next start had other settings, which says why this run was stopped."""
    after = next((start for start in run.member.starts if start.time_us >= run.end_us), None)
    if not run.start or not after:
        return False
    before, later = run.start.settings, after.settings
    return any(before[name] != later[name] for name in before.keys() & later.keys() - _SET_BY_ETCD)


class _RunReader:
    def __init__(self, records: Records, member: Member, coverage: Coverage) -> None:
        self._records, self._member, self._coverage = records, member, coverage
        self.runs: list[Run] = []
        first_us = coverage.first_us
        if not member.starts or member.starts[0].time_us - first_us > 2 * _EARLY_US:
            self.runs.append(Run(member, None, first_us))

    def advance_to(self, time_us: int) -> None:
        """Add a run whose start is missing, if records follow the last ending before this time."""
        if self.runs and self.runs[-1].ending != Ending.NONE:
            resumed_us = self._coverage.first_time_after(self.runs[-1].silent_from_us)
            if resumed_us is not None and resumed_us < time_us - _AFTER_EXIT_US:
                # A log can end in a start's first few records, before those that mark a start.
                is_the_end = self._coverage.last_us - resumed_us < _EARLY_US
                caller = self._records.kind_at(self._coverage.rows[-1]).caller
                is_starting = is_the_end and caller.startswith(_CALLERS_AT_A_START)
                self.runs.append(Run(self._member, None, resumed_us, has_served=not is_starting))

    def take_start(self, start: Start) -> None:
        if self.runs and (run := self.runs[-1]).ending == Ending.NONE:
            last = self._coverage.last_row_before(start.time_us - _EARLY_US)
            if not last or last[1] < run.start_us:
                last = (run.start or start).row, run.start_us
            run.ending, (run.end_row, run.end_us) = Ending.VANISHED, last
        self.runs.append(Run(self._member, start, start.time_us))

    def _is_from_a_new_process(self, run: Run, topic: Topic, row: int, time_us: int) -> bool:
        if run.ending == Ending.NONE:
            return False
        if topic == Topic.READY or time_us > run.silent_from_us:
            return time_us > run.last_word_us + _EARLY_US
        is_timed = self._records.own_time_us(row) is not None
        if topic == Topic.CRASH and run.was_signalled:
            return run.is_closed or not is_timed
        is_repeat = self._records.kind[row] == self._records.kind[run.end_row]
        return bool(is_repeat) and (not is_timed or time_us - run.end_us > _EARLY_US)

    def take_record(self, topic: Topic, row: int, time_us: int) -> None:
        if not self.runs or self._is_from_a_new_process(self.runs[-1], topic, row, time_us):
            self.runs.append(Run(self._member, None, time_us))
        run = self.runs[-1]
        if topic == Topic.READY:
            run.has_served = True
            return
        ending = _ENDING_OF[topic]
        # A failed start closes the server first, and gives its error last.
        if run.ending == Ending.NONE or (run.ending == Ending.STOPPED and ending != run.ending):
            run.ending, run.end_us, run.end_row = ending, time_us, row
        run.was_signalled |= topic == Topic.STOP
        run.is_closed |= topic == Topic.CLOSED
        run.last_word_us = time_us


def find_runs(
    records: Records, member: Member, coverage: Coverage, seen: Seen, deaths: Observations
) -> list[Run]:
    """Return a member's runs. `deaths` come from witnesses, and show a kill at the log's end."""
    topics = (Topic.CRASH,) if member.is_unattributed else (*_ENDING_OF, Topic.READY)
    words = seen(*topics).on(member.node)
    events: list[tuple[int, int, Start | Topic]] = [
        (time_us, row, Topic(topic))
        for time_us, row, topic in words.tuples("time_us", "row", "topic")
    ]
    events += [(start.time_us, start.first_row, start) for start in member.starts]
    reader = _RunReader(records, member, coverage)
    for time_us, row, event in sorted(events, key=lambda event: event[:2]):
        reader.advance_to(time_us)
        if isinstance(event, Start):
            reader.take_start(event)
        else:
            reader.take_record(event, row, time_us)
    reader.advance_to(FOREVER_US)
    last = deaths.between(coverage.last_us - SECOND_US, FOREVER_US).on(member.node)
    if last and reader.runs and (run := reader.runs[-1]).ending == Ending.NONE:
        run.ending, run.end_row = Ending.VANISHED, last.first_row
        run.end_us = run.last_word_us = max(last.first_us, coverage.last_us)
    return reader.runs
