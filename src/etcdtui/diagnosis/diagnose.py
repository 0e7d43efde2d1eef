"""The steps of the diagnosis, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Roster, names
from etcdtui.diagnosis.attribute import Fault, attribute
from etcdtui.diagnosis.causes import CAUSES, Cause, CauseInfo
from etcdtui.diagnosis.detectors import DETECTORS
from etcdtui.diagnosis.finding import Finding, State
from etcdtui.diagnosis.incidents import findings_of, going_on, incidents_at_other_times
from etcdtui.diagnosis.infer import infer
from etcdtui.diagnosis.leftovers import leftovers
from etcdtui.diagnosis.measured import weigh_metrics
from etcdtui.diagnosis.statuses import only_in_statuses


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]  # most important first
    hidden_incidents: list[str]  # the titles of those known of other nodes and times
    by_cluster: dict[Roster, list[Finding]]  # with those of other nodes, for the plan


def _faults(facts: Facts) -> list[Fault]:
    candidates = [candidate for detect in DETECTORS for candidate in detect(facts)]
    faults = attribute(facts, candidates)
    inferred = list(infer(facts, faults))
    if inferred or facts.metrics:
        candidates = weigh_metrics(facts, candidates + inferred)
        faults = attribute(facts, candidates)
    if left_over := list(leftovers(facts, faults)):
        faults = attribute(facts, candidates + left_over)
    if facts.statuses:
        faults += attribute(facts, list(only_in_statuses(facts, going_on(facts, faults))))
    return faults


def _info(finding: Finding) -> CauseInfo:
    return CAUSES[Cause(finding.cause)]


def _is_in_scope(facts: Facts, finding: Finding) -> bool:
    blamed = [member.node for member in finding.members if member.node is not None]
    concerns_all = _info(finding).is_a_lost_quorum or not blamed
    return facts.is_in_scope if concerns_all else any(map(facts.scope.has, blamed))


def _shared_key(finding: Finding) -> object:
    """Return a key that is equal for notes and states that several clusters can share."""
    is_state = finding.is_condition and not finding.members
    if _info(finding).is_same_for_any_cluster or is_state:
        return finding.cause, finding.title, finding.severity
    if _info(finding).is_slowness and not finding.is_incident and finding.members:
        return finding.cause, finding.title_pattern
    return id(finding)


def _together(same: list[Finding]) -> Finding:
    """Merge the findings that several clusters share into one."""
    first, *others = same
    if not others:
        return first
    members = sorted((m for each in same for m in each.members), key=lambda m: m.node or 0)
    occurrences = sorted((o for each in same for o in each.occurrences), key=lambda o: o.start_us)
    joined = replace(first, members=members, occurrences=occurrences)
    if _info(first).is_same_for_any_cluster:
        return joined
    who = names(members) if len(members) < 4 else f"{len(members)} nodes"
    return replace(
        joined,
        title=first.title_pattern.replace("{members}", who),
        # Each cluster keeps its own figures: the strongest first, and then the rest.
        evidence=[
            e for part in (slice(1), slice(1, 2)) for each in same for e in each.evidence[part]
        ],
        confidence=min(each.confidence for each in same),
        alternatives=list(dict.fromkeys(cause for each in same for cause in each.alternatives)),
        led_to=[],
    )


def _said_once(findings: list[Finding]) -> list[Finding]:
    alike: dict[object, list[Finding]] = {}
    for finding in findings:
        alike.setdefault(_shared_key(finding), []).append(finding)
    return list(map(_together, alike.values()))


def _importance(finding: Finding) -> tuple[object, ...]:
    """Return a key that sorts the most important finding first."""
    state = finding.state if finding.is_incident else len(State)  # notes come after all alarms
    weight = (-finding.severity, -finding.weight, -finding.confidence)
    return state, *weight, finding.start_us, finding.title


def diagnose(clusters: Sequence[Facts]) -> Diagnosis:
    shown, hidden, by_cluster = [], [], {}
    for facts in clusters:
        faults = _faults(facts)
        hidden += incidents_at_other_times(facts, faults)
        by_cluster[facts.roster] = findings = sorted(findings_of(facts, faults), key=_importance)
        for finding in findings:
            if _is_in_scope(facts, finding):
                shown.append(finding)
            elif finding.is_incident:
                hidden.append(finding.title)
    shown = _said_once(shown) if clusters[1:] else shown
    return Diagnosis(sorted(shown, key=_importance), hidden, by_cluster)
