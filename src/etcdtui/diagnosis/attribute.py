"""Sort candidates into faults and their consequences, and set each fault's confidence.

Only the candidates' own contents decide, never the order in which they were found.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.leadership import RaftTerm
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.scope import Scope
from etcdtui.diagnosis.candidate import Basis, Candidate
from etcdtui.diagnosis.causes import CAUSES, Cause, Reach
from etcdtui.diagnosis.finding import Confidence
from etcdtui.diagnosis.reach import edges, effects_before_us, effects_span, may_lead, merged
from etcdtui.diagnosis.timing import EFFECTS_AFTER_US, EFFECTS_BEFORE_US, REJOIN_US
from etcdtui.parsing.formats import PARTLY_READ

_RANK = {cause: rank for rank, cause in enumerate(Cause)}


@dataclass(eq=False)
class Fault:
    root: Candidate
    consequences: list[Candidate] = field(default_factory=list)
    elections: list[RaftTerm] = field(default_factory=list)
    alternatives: list[Cause] = field(default_factory=list)
    confidence: Confidence = Confidence.LOW

    @property
    def candidates(self) -> list[Candidate]:
        return [self.root, *self.consequences]


def _support_key(candidate: Candidate) -> tuple[object, ...]:
    """Return a key that sorts the best supported first, and breaks ties the same way each time."""
    rank = _RANK[candidate.cause]
    support = (candidate.is_inferred, -candidate.basis, rank, candidate.is_from_warnings)
    who = sorted(member.name for member in candidate.members)
    return *support, -len(who), candidate.start_us, -candidate.end_us, who, candidate.title


def _overlapping(candidates: Sequence[Candidate]) -> Iterator[tuple[Candidate, Candidate]]:
    """Yield each pair of candidates that are near in time, in both orders."""
    active: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda each: each.start_us - effects_before_us(each)):
        from_us = candidate.start_us - effects_before_us(candidate)
        active = [other for other in active if other.end_us + REJOIN_US >= from_us]
        for other in active:
            yield from ((other, candidate), (candidate, other))
        active.append(candidate)


def _fits_in(effect: Candidate, start_us: int, end_us: int) -> bool:
    """Return whether an effect begins in this time, and doesn't go on for long after it."""
    late_us = REJOIN_US if effect.is_noticed_late else 0
    if not start_us <= effect.start_us <= end_us + late_us:
        return False
    overrun_us = effect.end_us - end_us - late_us
    is_brief = overrun_us <= max(EFFECTS_AFTER_US, (end_us - effect.start_us) // 2)
    return is_brief or CAUSES[effect.cause].is_an_outage


def _is_enough_for(cause: Candidate, effect: Candidate) -> bool:
    """Return whether a cause stalled long enough: a few short stalls don't explain a long fault."""
    if not cause.stall_spans or effect.cause in CAUSES[cause.cause].explains:
        return True
    if effect.is_inferred and not cause.is_inferred:  # the stalls left this slowness over
        return not effect.members
    shared = (
        (max(a, effect.start_us), min(b, effect.end_us)) for a, b in merged(cause.stall_spans)
    )
    return 2 * sum(max(0, b - a) for a, b in shared) >= effect.end_us - effect.start_us


def _accounts_for(facts: Facts, cause: Candidate, effect: Candidate, is_stronger: bool) -> Reach:
    """Return how much of `effect` is explained by `cause`.

    CLUSTER is all of it, SAME_MEMBER the part on the members that they share, and NO_ONE none.
    """
    info = CAUSES[cause.cause]
    is_repeat = (cause.cause, cause.repeat_key) == (effect.cause, effect.repeat_key)
    is_weak = is_stronger and effect.basis < Basis.DIRECT
    reach = info.explains.get(effect.cause) or (is_weak and info.mimics.get(effect.cause))
    if not reach and not (is_repeat and is_stronger):
        return Reach.NO_ONE
    whole = effects_span(cause)
    fits = _fits_in(effect, *whole)
    is_everywhere = {
        Reach.CLUSTER: fits,
        Reach.IF_LEADER: fits and may_lead(facts, cause, effect.start_us - EFFECTS_BEFORE_US),
        Reach.AT_ITS_EDGES: any(_fits_in(effect, *edge) for edge in edges(cause)),
    }
    if reach and is_everywhere.get(reach) and _is_enough_for(cause, effect):
        return Reach.CLUSTER
    # Slowness that only touches a fault of the same member is more of that fault.
    touches = effect.start_us <= whole[1] and whole[0] <= effect.end_us
    if not (fits or (touches and (effect.is_inferred or is_repeat))):
        return Reach.NO_ONE
    misled = effect.seen_on and set(effect.seen_on) <= set(cause.members)
    # Slowness that points at no one is not a second fault beside a known one.
    misled = misled or (
        effect.is_inferred
        and not effect.members
        and not cause.stall_spans
        and _fits_in(effect, whole[0] - EFFECTS_AFTER_US, whole[1])
    )
    if misled or (is_repeat and not effect.members):
        return Reach.CLUSTER
    return Reach.SAME_MEMBER if set(effect.members) & set(cause.members) else Reach.NO_ONE


def _causes_of(facts: Facts, candidates: list[Candidate]) -> dict[Candidate, Candidate]:
    """Map each candidate that others wholly account for to the best supported of those."""
    place = {candidate: at for at, candidate in enumerate(candidates)}
    explainers: dict[Candidate, list[Candidate]] = {}
    covered: dict[Candidate, set[Member | None]] = {}
    for cause, effect in _overlapping(candidates):
        can_be_caused = not effect.is_condition or CAUSES[effect.cause].is_caused_though_a_state
        if cause.is_condition or not can_be_caused:
            continue
        reach = _accounts_for(facts, cause, effect, is_stronger=place[cause] < place[effect])
        if reach != Reach.NO_ONE:
            explainers.setdefault(effect, []).append(cause)
            whom = [None] if reach == Reach.CLUSTER else cause.members
            covered.setdefault(effect, set()).update(whom)
    return {
        effect: min(causes, key=place.__getitem__)
        for effect, causes in explainers.items()
        if None in covered[effect] or covered[effect] >= set(effect.members)
    }


def _root_of(candidate: Candidate, cause_of: dict[Candidate, Candidate]) -> Candidate:
    chain = {candidate: None}
    while candidate in cause_of:
        candidate = cause_of[candidate]
        if candidate in chain:  # they account for each other
            return min(list(chain)[list(chain).index(candidate) :], key=_support_key)
        chain[candidate] = None
    cause_of.update((link, candidate) for link in chain if link is not candidate)
    return candidate


def _rests_on_fragments(facts: Facts, root: Candidate) -> bool:
    """Return whether all that its strongest evidence cites was only partly read."""
    if not facts.records.has_fragments:
        return False
    strongest = next(filter(None, (clue(Scope()) for clue in root.clues)))
    return all(facts.records.record(row).form == PARTLY_READ for row in strongest.rows)


def _set_confidence(facts: Facts, faults: dict[Candidate, Fault]) -> None:
    """Set each fault's alternative causes and its confidence.

    High confidence takes direct evidence, no alternative, and the blamed members' whole logs.
    """
    for root, fault in faults.items():
        fault.alternatives = [cause for cause in root.could_be if cause != root.cause]
    for rival, root in _overlapping([root for root in faults if not root.is_condition]):
        looks_alike = root.cause in CAUSES[rival.cause].mimics and rival.cause != root.cause
        at_once = rival.start_us <= root.start_us <= rival.end_us
        is_known = rival.cause in faults[root].alternatives
        if looks_alike and at_once and not is_known and set(rival.members) & set(root.members):
            faults[root].alternatives.append(rival.cause)
    is_surely_etcd = not facts.records.may_be_foreign
    for root, fault in faults.items():
        has_whole_logs = all(
            m.node is not None and not (m.is_unattributed or m.may_lack_lines) for m in root.members
        )
        is_stated = root.basis == Basis.DIRECT and not _rests_on_fragments(facts, root)
        if is_stated and is_surely_etcd and has_whole_logs and not fault.alternatives:
            fault.confidence = Confidence.HIGH
        elif root.basis > Basis.GUESS:
            fault.confidence = Confidence.MEDIUM


def _assign_elections(facts: Facts, faults: Sequence[Fault]) -> None:
    """Give each election to one fault: that of the leader who lost, or else the nearest."""
    best: dict[RaftTerm, tuple[tuple[bool, int], Fault]] = {}
    for fault in faults:
        for candidate in fault.candidates:
            info = CAUSES[candidate.cause]
            if candidate.is_condition or info.moves_leader == Reach.NO_ONE:
                continue
            for term in facts.leadership.terms_between(*effects_span(candidate)):
                was_its = term.previous_leader in (None, *candidate.members)
                at_edge = any(a <= term.since_us <= b for a, b in edges(candidate))
                is_within_reach = info.moves_leader == Reach.CLUSTER or candidate.is_inferred
                is_within_reach |= info.moves_leader == Reach.AT_ITS_EDGES and at_edge
                if term.how in ("failover", "handover") and (was_its or is_within_reach):
                    claim = (not was_its, abs(term.since_us - candidate.start_us))
                    if term not in best or claim < best[term][0]:
                        best[term] = claim, fault
    for term, (_, fault) in best.items():
        fault.elections.append(term)


def attribute(facts: Facts, candidates: Sequence[Candidate]) -> list[Fault]:
    """Group candidates into faults, each with its consequences, elections and confidence."""
    ordered = sorted(candidates, key=_support_key)
    cause_of = _causes_of(facts, ordered)
    roots = {candidate: _root_of(candidate, cause_of) for candidate in ordered}
    faults = {root: Fault(root) for root in ordered if roots[root] is root}
    for candidate, root in roots.items():
        if candidate is not root:
            faults[root].consequences.append(candidate)
    _set_confidence(facts, faults)
    _assign_elections(facts, list(faults.values()))
    return list(faults.values())
