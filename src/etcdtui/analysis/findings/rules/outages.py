"""Members that were not running."""

from collections.abc import Iterator

from etcdtui import units
from etcdtui.analysis.cluster.absences import STALE_US, Absence, Ending
from etcdtui.analysis.findings.case import Case, names
from etcdtui.analysis.findings.finding import Confidence, Evidence, Finding, Severity
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.gotime import MINUTE_US, SECOND_US

_PLANNED_US = 5 * MINUTE_US  # a clean stop that lasts longer is more than a restart
_CAUSES = ("disk-full", "tls-failure", "cluster-id-mismatch", "quorum-loss", "network-partition")


def _open(case: Case, *endings: Ending) -> list[Absence]:
    """The absences that no fault has explained."""
    return [
        absence
        for absence in case.cluster.absences
        if absence.ending in endings
        and (absence.returned or not absence.member.removed)
        and not case.explains(absence.start_us, absence.member, *_CAUSES)
    ]


def _evidence(case: Case, absence: Absence) -> list[Evidence]:
    name, length = absence.member.name, units.duration((absence.end_us - absence.start_us) / 1000)
    back = f"started again {length} later" if absence.returned else "does not start again"
    evidence = []
    if absence.own_log:
        how = {
            Ending.CLEAN: "was stopped cleanly",
            Ending.CRASH: f"crashed ({case.records.kind_at(absence.rows[0]).template})",
            Ending.KILLED: "ends without a shutdown",
        }
        evidence.append(Evidence(f"{name} {how[absence.ending]}, and {back}", absence.rows))
    if complaints := absence.complaints:
        verb = "timed out on" if absence.ending == Ending.SILENT else "lost the connection to"
        text = f"{names(case.writers(complaints))} {verb} {name} for {length}"
        evidence.append(Evidence(text, complaints.sample()))
    return evidence


def _why_it_died(who: str) -> list[str]:
    return [
        f"journalctl -k on {who} for an OOM kill; last reboot; the kubelet's log for a failed probe"
    ]


def membership_changes(case: Case) -> Iterator[Finding]:
    """No fault: a second member costs the quorum until it starts, and a leader can be removed."""
    for member in case.roster.members:
        span = case.signs.between(member.added_us, member.added_us + _PLANNED_US)
        if member.added_us and (up := span.of(Topic.LINK_UP).about(*member.ids)):
            case.claim("restart", member.added_us, up.first_us)
    for removal in case.signs.of(Topic.MEMBER_REMOVED).bursts(5):
        case.claim("restart", removal.first_us, removal.last_us)
    yield from ()


def quorum_loss(case: Case) -> Iterator[Finding]:
    """Too many members were down at once for the rest to elect a leader."""
    size, absences = case.roster.size, _open(case, *Ending)
    reached_us = 0
    for last in absences if size > 1 else ():
        down = [a for a in absences if a.start_us <= last.start_us < a.end_us - 2 * SECOND_US]
        members = list(dict.fromkeys(absence.member for absence in down))
        if (size - len(members)) * 2 > size or last.start_us < reached_us:
            continue
        if all(absence.ending == Ending.SILENT for absence in down):
            continue  # from inside, being cut off looks the same; the partition rule says so
        end_us = min(absence.end_us for absence in down)
        waiting = case.signs.between(last.start_us, end_us).of(Topic.CAMPAIGN, Topic.STEPPED_DOWN)
        planned = all(absence.ending == Ending.CLEAN for absence in down)
        if planned and (waiting.span_s < 5 or len(members) == size):
            continue
        together = [a for a in absences if last.start_us < a.start_us < end_us]
        down, members = down + together, list(dict.fromkeys(members + [a.member for a in together]))
        start_us, reached_us = down[0].start_us, max(absence.end_us for absence in down)
        evidence = [each for absence in down for each in _evidence(case, absence)]
        if waiting:
            left = names(case.writers(waiting))
            text = f"{left} called {len(waiting):,} elections, and no majority answered"
            evidence.insert(0, Evidence(text, waiting.sample()))
        # One of them may have been down for days; the loss of quorum is the event.
        start_us = max(start_us, last.start_us - MINUTE_US)
        case.claim("quorum-loss", start_us, reached_us)
        finding = Finding(
            cause="quorum-loss",
            title=f"Quorum lost: {names(members)} were down",
            members=members,
            start_us=start_us,
            end_us=end_us,
            severity=Severity.CRITICAL,
            evidence=evidence,
            next_steps=[
                "Start the members that are down; restore from a snapshot only if they can't be",
                *_why_it_died(names(members)),
            ],
            windows=[(start_us, reached_us)],
        )
        silent = [absence.member for absence in down if absence.ending == Ending.SILENT]
        yield (
            finding.doubt(Confidence.MEDIUM, "network-partition", decide=case.add_logs(silent))
            if silent
            else finding
        )


def _down(case: Case, absence: Absence, title: str) -> Finding:
    member = absence.member
    case.claim("member-down", absence.start_us, absence.end_us, [member])
    # Requests are slow only around its leaving and its return, however long it is away.
    return Finding(
        cause="member-down",
        title=f"{member.name} {title}",
        members=[member],
        start_us=absence.start_us,
        end_us=absence.end_us,
        severity=Severity.WARNING,
        evidence=_evidence(case, absence),
        next_steps=_why_it_died(member.name),
    )


def member_down(case: Case) -> Iterator[Finding]:
    """A log that stops without a shutdown, and peers whose connections broke at once."""
    for absence in _open(case, Ending.CRASH, Ending.KILLED, Ending.CLEAN):
        if absence.ending == Ending.CRASH:
            finding = _down(case, absence, "crashed")
            finding.severity = Severity.CRITICAL
            finding.next_steps = ["Read the error in its last record"]
            if "runtime error" in case.records.kind_at(absence.rows[0]).template:
                # Go's own panic names no cause; 3.3 dies so when its disk is full.
                step = f"df -h on {absence.member.name}, since the panic gives no reason"
                finding.doubt(Confidence.MEDIUM, "disk-full", "data-corruption", decide=step)
            yield finding
        elif absence.ending == Ending.CLEAN:
            missed_us = absence.complaints.last_us - absence.start_us if absence.complaints else 0
            if missed_us > (_PLANNED_US if absence.returned else MINUTE_US):
                finding = _down(case, absence, "was stopped and stayed down")
                finding.next_steps = [
                    "Start it, or remove it from the cluster: one more failure may cost the quorum"
                ]
                yield finding
        elif not absence.own_log:
            finding = _down(case, absence, "went down")
            yield finding.doubt(
                Confidence.MEDIUM, "disk-full", "restart", decide=case.add_logs([absence.member])
            )
        elif absence.complaints:
            yield _down(case, absence, "was killed or lost its host")
        else:
            finding = _down(case, absence, "restarted without a shutdown")
            yield finding.doubt(
                Confidence.MEDIUM, "restart", decide="Check that no part of its log is missing"
            )


def unreachable_member(case: Case) -> Iterator[Finding]:
    """Timeouts alone can't tell a dead host from a cut cable or a frozen process."""
    for absence in _open(case, Ending.SILENT):
        complaints = absence.complaints
        if not complaints or not (complaints.of(Topic.LINK_DOWN) or complaints.span_s > 3):
            continue  # one lost probe
        finding = _down(case, absence, "stopped answering")
        case.claim("member-down", absence.start_us - STALE_US, absence.start_us, [absence.member])
        others = ("network-partition", "process-stall")
        yield finding.doubt(Confidence.LOW, *others, decide=case.add_logs([absence.member]))


def planned_restarts(case: Case) -> Iterator[Finding]:
    """Clean stops cause a hundred warnings and a handover, and no harm."""
    stops = [
        a
        for a in _open(case, Ending.CLEAN)
        if not case.explains(a.start_us, a.member, "member-down")
    ]
    if not stops:
        return
    for absence in stops:
        case.claim("restart", absence.start_us, absence.end_us, [absence.member])
    members = list(dict.fromkeys(absence.member for absence in stops))
    verb = "restart" if all(absence.returned for absence in stops) else "stop"
    finding = Finding(
        cause="restart",
        title=f"Clean {verb} of {names(members)}",
        members=members,
        start_us=stops[0].start_us,
        end_us=stops[-1].end_us,
        severity=Severity.INFO,
        evidence=[_evidence(case, absence)[0] for absence in stops[-6:]],
        next_steps=["If no one planned it, look for a failed liveness probe or a changed manifest"],
        windows=[(a.start_us, a.end_us if a.returned else a.start_us) for a in stops],
    )
    unseen = [absence.member for absence in stops if not absence.own_log]
    yield (
        finding.doubt(Confidence.MEDIUM, "member-down", decide=case.add_logs(unseen[:1]))
        if unseen
        else finding
    )
