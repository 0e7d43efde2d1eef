"""Turn faults into findings: nearby faults make an occurrence, and its repeats a finding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import Any

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member, capitalised, names
from etcdtui.analysis.scope import Scope
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.attribute import Fault
from etcdtui.diagnosis.candidate import Candidate, Clue, Counted, Span
from etcdtui.diagnosis.causes import CAUSES, Cause
from etcdtui.diagnosis.finding import Evidence, Finding, Impact, Occurrence, Severity
from etcdtui.diagnosis.harm import Harm, Unclaimed, harm_of
from etcdtui.diagnosis.present import is_over_by_now
from etcdtui.diagnosis.reach import effects_before_us, merged
from etcdtui.diagnosis.tense import in_the_past
from etcdtui.diagnosis.timing import REJOIN_US
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import FOREVER_US, SECOND_US

_CONSEQUENCES_CITED = 3
_ROWS_CITED = 12
_UNATTRIBUTED = "The file doesn't say which member wrote these lines: give each member's own log"


@dataclass(frozen=True)
class _Weighed:
    faults: list[Fault]  # the clearest first
    harm: Harm
    occurrence: Occurrence


def _title_pattern(root: Candidate, is_over: bool | None) -> str:
    title = root.title or CAUSES[root.cause].title
    return in_the_past(title) if is_over else title


def _title(root: Candidate, members: Sequence[Member], is_over: bool | None = None) -> str:
    return capitalised(_title_pattern(root, is_over).replace("{members}", names(members)))


def _span(fault: Fault) -> Span:
    """Return a fault's start and end, widened by the slowness that it accounts for."""
    root = fault.root
    same = [c for c in fault.consequences if c.is_inferred or c.cause == root.cause]
    same = [root, *(c for c in same if set(c.members) <= set(root.members))]
    return min(each.start_us for each in same), max(each.end_us for each in same)


def _is_in_time(facts: Facts, fault: Fault) -> bool:
    start_us, end_us = _span(fault)
    window = facts.scope.window
    if fault.root.is_condition and start_us == end_us:  # a setting holds from its start on
        return start_us <= window.until_us
    start_us -= effects_before_us(fault.root) if fault.root.is_noticed_late else 0
    goes_on_into_it = fault.root.is_over is False and start_us <= window.until_us
    return window.touches(start_us, end_us) or goes_on_into_it


def _evidence(candidate: Candidate, scope: Scope) -> list[Evidence]:
    return [evidence for clue in candidate.clues if (evidence := clue(scope))]


def _own_evidence(fault: Fault, scope: Scope) -> list[Evidence]:
    root = fault.root
    found = _evidence(root, scope)
    if scope.is_everything:
        return found
    strongest = next(clue for clue in root.clues if clue(Scope()))
    if strongest(scope) or (found and root.is_inferred) or not (outside := strongest(Scope())):
        return found
    return [Evidence(f"Outside the filter: {outside.text}", outside.rows), *found]


def _is_over(facts: Facts, faults: list[Fault], start_us: int, end_us: int) -> bool | None:
    """Return whether the logs show that these faults have ended, or None if they can't tell."""
    latest_us = max(fault.root.end_us for fault in faults)
    stated = [fault.root.is_over for fault in faults if fault.root.end_us == latest_us]
    if stated and None not in stated:
        return all(stated)
    if False in stated:
        return False
    if any(fault.root.needs_proof for fault in faults):
        return None
    recovered = facts.seen(Topic.READY).between(end_us - SECOND_US, FOREVER_US)
    blamed = {member for fault in faults for member in fault.root.members}
    has_recovered = bool(blamed) and all(recovered.on(member.node) for member in blamed)
    quiet_us = SECOND_US if start_us == end_us else REJOIN_US
    # A fault may show only in its member's log, so quiet after that log's end proves nothing.
    present = (m for m in blamed if facts.role_of(m) != "removed")
    ends_us = [facts.coverage[m.node].last_us for m in present if m.node is not None]
    return has_recovered or min([facts.end_us, *ends_us]) - end_us > quiet_us or None


def _clearest_first(fault: Fault) -> tuple[int, ...]:
    root = fault.root
    return root.is_from_warnings, -fault.confidence, -root.basis, root.start_us - root.end_us


def _weighed(facts: Facts, faults: list[Fault], unclaimed: Unclaimed) -> _Weighed:
    spans = list(map(_span, faults))
    start_us, end_us = min(span[0] for span in spans), max(span[1] for span in spans)
    is_over = _is_over(facts, faults, start_us, end_us)
    if not is_over and all(is_over_by_now(facts, f.root) or f.root.is_over for f in faults):
        is_over = True
    faults = sorted(faults, key=_clearest_first)
    harm = harm_of(facts, faults, unclaimed)
    severity = harm.raised(max(fault.root.least_severity for fault in faults))
    members = facts.roster.in_order(member for fault in faults for member in fault.root.members)
    evidence = _own_evidence(faults[0], facts.scope)[0]
    occurrence = Occurrence(members, start_us, end_us, is_over, severity, evidence, harm.phrases)
    return _Weighed(faults, harm, occurrence)


def _occurrences(facts: Facts, faults: list[Fault], unclaimed: Unclaimed) -> Iterator[_Weighed]:
    stretches: list[Fault] = []
    reached_us = 0
    for fault in sorted(faults, key=_span):
        start_us, end_us = _span(fault)
        if stretches and start_us > reached_us + CAUSES[fault.root.cause].repeat_gap_us:
            yield _weighed(facts, stretches, unclaimed)
            stretches = []
        stretches.append(fault)
        reached_us = max(reached_us, end_us)
    yield _weighed(facts, stretches, unclaimed)


def _repeats(faults: Sequence[Fault]) -> list[list[Fault]]:
    """Group faults of one cause on the same members, even if it spreads to more of them."""
    by_members: dict[tuple[Cause, str, bool], dict[frozenset[Member], list[Fault]]] = {}
    for fault in faults:
        root = fault.root
        kind = (root.cause, root.repeat_key, root.least_severity == Severity.INFO)
        by_members.setdefault(kind, defaultdict(list))[frozenset(root.members)].append(fault)
    groups = []
    for (cause, _, is_note), same in by_members.items():
        if CAUSES[cause].is_a_rollout and is_note:
            groups.append([fault for each in same.values() for fault in each])
            continue
        for members in sorted(same, key=len):
            if wider := next((other for other in same if members and members < other), None):
                same[wider] += same[members]
            else:
                groups.append(same[members])
    return groups


def _figures(faults: Sequence[Fault]) -> dict[str, Counted[Any]]:
    """Return each figure once, counted over all these faults. The best shown come first."""
    own = [c for f in faults for c in f.candidates if c is f.root or c.cause == f.root.cause]
    alike: dict[str, list[Counted[Any]]] = defaultdict(list)
    for candidate in sorted(own, key=lambda each: -each.basis):
        for clue in candidate.clues:
            if isinstance(clue, Counted) and clue.figure:
                alike[clue.figure].append(clue)
    return {name: first.together_with(rest) for name, (first, *rest) in alike.items()}


def _has_a_figure(clue: Clue) -> bool:
    """Return whether a clue is counted together with its like over the whole finding."""
    return isinstance(clue, Counted) and bool(clue.figure)


def _cited(facts: Facts, clearest: _Weighed, faults: Sequence[Fault]) -> list[Evidence]:
    fault, *repeats = clearest.faults
    root = fault.root
    plain = list(takewhile(lambda clue: not _has_a_figure(clue), root.clues))
    rest = [clue for clue in root.clues[len(plain) :] if not _has_a_figure(clue)]
    whole = replace(root, clues=[*plain, *_figures(faults).values(), *rest])
    evidence = _own_evidence(replace(fault, root=whole), facts.scope)
    cited = {row for each in evidence for row in each.rows[:1]}
    said = {each.text for each in evidence}
    further = [*(each.root for each in repeats), *fault.consequences]
    uncounted = (c for c in further if c.cause != root.cause or not _has_a_figure(c.clues[0]))
    for candidate in islice(uncounted, _CONSEQUENCES_CITED):
        for each in _evidence(candidate, facts.scope)[:1]:
            # The same sentence with other numbers would read as a contradiction.
            is_again = candidate not in fault.consequences and each.text not in said
            text = f"Another time: {each.text}" if is_again else each.text
            evidence += [] if each.rows[0] in cited else [Evidence(text, each.rows)]
    texts: dict[str, list[int]] = defaultdict(list)
    for each in evidence:
        texts[capitalised(each.text)] += each.rows
    return [Evidence(text, rows[:_ROWS_CITED]) for text, rows in texts.items()]


def _would_decide(facts: Facts, root: Candidate, members: list[Member]) -> str:
    if any(member.is_unattributed for member in members):
        return _UNATTRIBUTED
    unheard = [member for member in members if member.node is None]
    return root.would_decide or (wording.add_logs(facts, unheard) if unheard else "")


def _clarity(weighed: _Weighed) -> tuple[float, ...]:
    """Return a key that is highest for the best shown occurrence, then the worst and latest."""
    fault, occurrence = weighed.faults[0], weighed.occurrence
    support = fault.confidence, fault.root.basis
    return *support, occurrence.severity, weighed.harm.impact, occurrence.start_us


def _finding(facts: Facts, faults: list[Fault], unclaimed: Unclaimed) -> Finding:
    weighed = list(_occurrences(facts, faults, unclaimed))
    clearest = max(weighed, key=_clarity)
    fault = clearest.faults[0]
    harm = Harm.total([each.harm for each in weighed])
    root = fault.root
    latest = weighed[-1].faults[0].root  # what is to be done goes by how it fails now
    members = facts.roster.in_order(m for each in weighed for m in each.occurrence.members)
    is_over = weighed[-1].occurrence.is_over
    spans_us = merged((each.occurrence.start_us, each.occurrence.end_us) for each in weighed)
    lasted_us = sum(end_us - start_us for start_us, end_us in spans_us)
    return Finding(
        roster=facts.roster,
        cause=str(root.cause),
        title=_title(root, members, is_over),
        title_pattern=_title_pattern(root, is_over),
        members=members,
        severity=max(each.occurrence.severity for each in weighed),
        confidence=fault.confidence,
        alternatives=list(map(str, fault.alternatives)),
        evidence=_cited(facts, clearest, faults),
        led_to=harm.phrases,
        action=latest.action or CAUSES[latest.cause].action,
        error=_evidence(latest, Scope())[0].text,
        would_decide=_would_decide(facts, root, members),
        occurrences=[each.occurrence for each in weighed],
        is_condition=root.is_condition,
        impact=Impact(harm.slow, harm.failed, lasted_us),
        weight=_weight(facts, root, harm),
    )


def _weight(facts: Facts, root: Candidate, harm: Harm) -> float:
    if not root.is_condition:
        return harm.impact
    if root.is_inferred:  # a note on slowness: it leads to nothing, being made of those requests
        slow = facts.slow.between(root.start_us, root.end_us).within(facts.scope)
        return len(slow.on(*(member.node for member in root.members)) if root.members else slow)
    return CAUSES[root.cause].note_weight


def going_on(facts: Facts, faults: Sequence[Fault]) -> list[Candidate]:
    """Return the candidates of the alarms that are not over."""
    alarms = (fault for fault in faults if fault.root.least_severity > Severity.INFO)
    unended = (fault for fault in alarms if not _is_over(facts, [fault], *_span(fault)))
    still = (fault for fault in unended if not is_over_by_now(facts, fault.root))
    return [candidate for fault in still for candidate in fault.candidates]


def incidents_at_other_times(facts: Facts, faults: Sequence[Fault]) -> list[str]:
    """Return the titles of the incidents that were diagnosed but lie outside the scope's time."""
    alarms = [fault for fault in faults if fault.root.least_severity > Severity.INFO]
    hidden = (same for same in _repeats(alarms) if not any(_is_in_time(facts, f) for f in same))
    latest = (max(same, key=_span) for same in hidden)
    return [_title(f.root, f.root.members, _is_over(facts, [f], *_span(f))) for f in latest]


def _claim(faults: list[Fault]) -> tuple[object, ...]:
    """Return a key that sorts first the finding with the best claim to a request."""
    roots = [fault.root for fault in faults]
    is_note = all(root.least_severity == Severity.INFO for root in roots)
    lasted_us = sum(root.end_us - root.start_us for root in roots)
    return is_note, -max(root.basis for root in roots), lasted_us, roots[0].start_us, roots[0].cause


def findings_of(facts: Facts, faults: Sequence[Fault]) -> list[Finding]:
    """Return a finding for each fault in the scope's time, with its repeats folded in."""
    current = [
        fault
        for fault in faults
        if _is_in_time(facts, fault)
        and (not fault.root.is_inferred or _evidence(fault.root, Scope(facts.scope.window)))
    ]
    unclaimed = Unclaimed(facts)
    return [_finding(facts, same, unclaimed) for same in sorted(_repeats(current), key=_claim)]
