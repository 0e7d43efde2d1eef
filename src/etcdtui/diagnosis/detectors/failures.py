"""Errors that a member died of, or survived, looked up in the table of known failures."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from etcdtui.analysis.cluster.errors import Problem, first_frames, own_words
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.links import COMPLAINTS
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.cluster.outages import Outage
from etcdtui.analysis.cluster.runs import Ending, Run, was_reconfigured
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.candidate import Basis, Candidate, Clue, Counted, span_of, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.detectors.outages import own_account, peers_account
from etcdtui.diagnosis.detectors.pastes import is_much_of_the_log
from etcdtui.diagnosis.detectors.witnesses import testimony, unlogged_starts
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.known_failures import Failure, When, failure_in
from etcdtui.diagnosis.timing import BACK_OFF_US
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.record import Level
from etcdtui.units import FOREVER_US, MINUTE_US

_REPEATS = 10
_REPEATS_IN_A_PASTE = 3
_RUNS_READ = 50
_SWAP_US = MINUTE_US // 2
_FRAGMENTS_READ = 200


def crashes(facts: Facts) -> Iterator[Candidate]:
    """Yield a candidate for each cause that a member crashed of in an outage."""
    fatal, records = facts.seen(Topic.CRASH), facts.records
    wording_of = dict(fatal.tuples("row", "wording"))
    known = {
        number: failure_in(own_words(records, same.first_row), is_fatal=True)
        or failure_in(
            f"{own_words(records, same.first_row)} {first_frames(records, same.first_row)}",
            is_fatal=True,
        )
        for number, same in fatal.split_by("wording").items()
    }
    for outage in facts.outages:
        # Errors of one cause are one fault. Unknown ones are as many faults as they have wordings.
        alike: dict[Cause | int, list[Run]] = defaultdict(list)
        for run in outage.crashes:
            failure = known[number := wording_of[run.end_row]]
            alike[failure.cause if failure else number].append(run)
        for key, runs in alike.items():
            yield _crash(facts, outage, runs, known[wording_of[runs[0].end_row]], str(key))


def _last_words(facts: Facts, runs: list[Run]) -> Clue:
    first, name = runs[0], runs[0].member.described
    verb = "failed to start" if all(run.start and run.failed_to_start for run in runs) else "exited"
    how_often = f" {wording.times(len(runs))}" if len(runs) > 1 else ""
    text = f"{name} {verb}{how_often} with: {wording.quoted(facts, first.end_row)}"
    return stated(text, [run.end_row for run in [*runs[:3], *runs[3:][-1:]]])


def _as_it_fits(facts: Facts, failure: Failure, run: Run) -> Failure:
    """Return the row with its other cause, if these flags have worked before or may have."""
    if not failure.if_it_ran_before:
        return failure
    other = replace(failure, cause=failure.if_it_ran_before, title="")
    served = [r for r in facts.runs[run.member] if r.has_served and r.start_us < run.start_us]
    if served:
        return failure if was_reconfigured(served[-1]) else other
    # It has run, but no log shows with which flags.
    has_data = facts.seen(Topic.HAS_DATA).on(run.member.node)
    return replace(other, could_be=(failure.cause,)) if has_data else failure


def _crash(
    facts: Facts, outage: Outage, runs: list[Run], failure: Failure | None, repeat_key: str
) -> Candidate:
    is_first = runs[0] is outage.crashes[0]
    clues = [_last_words(facts, runs), *unlogged_starts(facts, runs[-1])]
    if failure:
        clues.append(stated(failure.meaning, [runs[0].end_row]))
        if failure.cause == Cause.VERSION_MISMATCH and (start := runs[0].start):
            version = start.settings.get("etcd-version")
            clues += [stated(f"It is etcd {version}", [start.row])] if version else []
    if is_first and outage.ending != Ending.CRASHED:
        clues += testimony(facts, outage)
    if is_first and outage.runs[0].ending != Ending.CRASHED:
        clues.append(own_account(facts, outage))
    clues.append(peers_account(facts, outage))
    start_us = outage.start_us if is_first else runs[0].end_us
    down = Candidate(
        Cause.MEMBER_DOWN,
        [outage.member],
        start_us,
        outage.end_us,
        Basis.DIRECT,
        clues,
        severity=Severity.CRITICAL,
        is_over=outage.has_returned,
    )
    if failure:
        row = _as_it_fits(facts, failure, runs[0])
        return replace(
            down, cause=row.cause, title=row.title, action=row.action, could_be=row.could_be
        )
    cannot_start = runs[-1].start and runs[-1].failed_to_start
    title = "{members} can't start" if cannot_start else "{members} crashed"
    down = replace(down, title=title, action=Action.READ_THE_ERROR, repeat_key=repeat_key)
    # Go's own panic names no cause; 3.3 dies so when its disk is full.
    if "runtime error" in facts.records.kind_at(runs[0].end_row).template:
        decide = "The panic gives no reason, so check for a full disk with df -h"
        return replace(down, could_be=[Cause.DISK_FULL, Cause.DATA_DAMAGED], would_decide=decide)
    return down


def _perhaps_fatal(facts: Facts, run: Run) -> Iterator[tuple[int, int]]:
    """Yield the row and time of each record that may be a fatal error, though it doesn't say so."""
    records, coverage = facts.records, facts.coverage[run.member.node or 0]
    last = coverage.last_row_before(min(run.end_us, facts.end_us) + 1)
    if run.ending not in (Ending.NONE, Ending.VANISHED) or not last:
        return
    if records.kind_at(last[0]).level in (Level.UNKNOWN, Level.ERROR):
        yield last
    # A fragment may have lost its level, and a paste its order.
    for row in map(int, coverage.rows[-_FRAGMENTS_READ:]) if records.has_fragments else ():
        if records.kind_at(row).level == Level.UNKNOWN and run.start_us <= records.time_us[row]:
            yield row, int(records.time_us[row])


def last_words(facts: Facts) -> Iterator[Candidate]:
    """Yield the known failures that a run's log ends with, though they aren't marked as fatal.

    That happens where a log keeps only the messages, or is cut short.
    """
    for member, runs in facts.runs.items():
        for run in runs[-_RUNS_READ:]:
            for row, time_us in _perhaps_fatal(facts, run):
                failure = failure_in(own_words(facts.records, row), is_fatal=True)
                if not failure or not failure.blames_writer or failure.when == When.REPEATED:
                    continue
                failure = _as_it_fits(facts, failure, run)
                text = f"The log of {member.described} ends with: {wording.quoted(facts, row)}"
                yield Candidate(
                    failure.cause,
                    [member],
                    time_us,
                    time_us,
                    Basis.DIRECT if run.ending == Ending.VANISHED else Basis.INDIRECT,
                    [stated(text, [row]), stated(failure.meaning, [row])],
                    title=failure.title,
                    action=failure.action,
                    could_be=failure.could_be,
                    is_over=run is not runs[-1] and runs[-1].has_served,
                )
                break


def _warnings(facts: Facts) -> Observations:
    """Return every warning and error, but for those whose topic says why not."""
    records, parts = facts.records, []
    for topic, found in facts.seen.by_topic.items():
        if not topic.row.never_left_over:
            levels = records.level_of_kind[records.kind[found["row"]]]
            is_unknown = (levels == Level.UNKNOWN) & (topic == Topic.NONE)
            is_warning = (levels >= Level.WARN) | is_unknown
            parts.append(found if topic.row.is_trouble else found.where(is_warning))
    return Observations.joined(parts)


def known_warnings(facts: Facts) -> Iterator[tuple[Failure | None, Observations]]:
    """Yield the warnings of each wording, with the known failure that they match, if any."""
    for same in _warnings(facts).split_by("wording").values():
        words = own_words(facts.records, same.first_row)
        # Other detectors judge a peer's name, and the lookup that checks a certificate's.
        if same["topic"][0] in COMPLAINTS and same["problem"][0] == Problem.NO_SUCH_HOST:
            words = ""
        elif same["problem"][0] == Problem.THEIR_CERT:
            words = words.partition("(lookup ")[0]
        yield failure_in(words, is_fatal=False), same


def in_warnings(facts: Facts, failure: Failure, warnings: Observations, basis: Basis) -> Candidate:
    wordings = sorted(warnings.split_by("wording").values(), key=lambda same: same.first_row)
    first, *more = (Counted(same, partial(wording.logged, facts)) for same in wordings[:3])
    return Candidate(
        failure.cause,
        facts.writers(warnings) if failure.blames_writer else [],
        *span_of(warnings),
        basis,
        [first, Counted(warnings, lambda _: failure.meaning), *more],
        title=failure.title,
        severity=failure.survived,
        action=failure.action,
        could_be=failure.could_be,
        is_from_warnings=True,
    )


def _ends_in_a_restart(facts: Facts, burst: Observations) -> bool:
    """Return whether the member was stopped soon after these began, and then served again."""
    stops = facts.seen(Topic.STOP).on(*burst.per_node())
    ready = facts.seen(Topic.READY).on(*burst.per_node()).between(burst.last_us, FOREVER_US)
    return bool(ready and stops.between(burst.first_us, burst.first_us + _SWAP_US))


def survived(facts: Facts) -> Iterator[Candidate]:
    """Yield the known failures that members logged as warnings and went on running."""
    found: dict[tuple[Failure, int], list[Observations]] = defaultdict(list)
    for failure, same in known_warnings(facts):
        if failure and failure.when in (When.ALWAYS, When.REPEATED):
            for node, own in same.split_by("node").items():
                found[failure, node if failure.blames_writer else -1].append(own)
    for (failure, _), parts in found.items():
        is_once_enough = failure.when == When.ALWAYS
        gap_us = BACK_OFF_US if is_once_enough else MINUTE_US
        for burst in Observations.joined(parts).bursts(gap_us):
            enough = _REPEATS_IN_A_PASTE if is_much_of_the_log(facts, burst) else _REPEATS
            if is_once_enough or len(burst) >= enough:
                found_in = in_warnings(facts, failure, burst, Basis.DIRECT)
                is_a_swap = failure.is_usual_before_a_restart and _ends_in_a_restart(facts, burst)
                yield replace(found_in, severity=Severity.INFO) if is_a_swap else found_in
