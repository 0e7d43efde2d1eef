"""Members that were not running, and gave no error."""

from collections.abc import Iterator
from dataclasses import replace

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import names
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.cluster.outages import Outage
from etcdtui.analysis.cluster.runs import Ending
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.candidate import Basis, Candidate, Clue, Counted, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.detectors.pastes import is_much_of_the_log
from etcdtui.diagnosis.detectors.witnesses import testimony, undated_kills, witnesses_of
from etcdtui.diagnosis.timing import PLANNED_STOP_US
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import MINUTE_US

_PEERS_SAW = {
    Ending.STOPPED: "saw {} close its connections",
    Ending.VANISHED: "lost the connection to {}",
    Ending.SILENT: "timed out on {}",
}


def own_account(facts: Facts, outage: Outage) -> Clue:
    """Make a clue of what a member's own log says of its outage."""
    name, first, last = outage.member.described, outage.runs[0], outage.runs[-1]
    how = {
        Ending.STOPPED: f"{name} was stopped cleanly",
        Ending.REMOVED: f"{name} was removed from the cluster and stopped itself",
        Ending.VANISHED: f"The log of {name} breaks off without a shutdown",
    }.get(first.ending) or f"{name} exited with “{wording.quoted(facts, first.end_row)}”"
    if failed := len(outage.runs) - 1:
        how += f". It then failed to start {wording.times(failed)}"
    start = outage.next_run.start if outage.next_run else None
    if start:
        how += f". It started again after {wording.length(outage.start_us, start.time_us)}"
    elif outage.has_returned:
        length = wording.length(outage.start_us, outage.end_us)
        how += f". It ran again within {length}, though that start is not in the log"
    elif not failed:
        how += ". Its log shows no later start"
    rows = [first.end_row, last.end_row, *([start.row] if start else [])]
    return stated(how, list(dict.fromkeys(rows)))


def peers_account(facts: Facts, outage: Outage) -> Clue:
    def say(complaints: Observations) -> str:
        member = outage.member
        address = member.peer_url or member.dialled_at
        who = f"{member.name} ({address})" if member.node is None and address else member.described
        saw = _PEERS_SAW.get(outage.ending, "could not reach {}").replace("{}", who)
        with_error = complaints.where(complaints["problem"] != 0) or complaints
        text = f"{names(facts.writers(complaints))} {saw}"
        return text if outage.runs else f"{text}: {wording.quoted(facts, with_error.first_row)}"

    return Counted(outage.complaints, say)


def accounts(facts: Facts, outage: Outage) -> list[Clue]:
    own = [own_account(facts, outage)] if outage.runs else []
    return [*testimony(facts, outage), *own, peers_account(facts, outage)]


def without_an_error(facts: Facts) -> Iterator[Candidate]:
    """Yield the stops, kills and silences of members that neither crashed nor were removed."""
    for outage in facts.outages:
        was_removed = facts.membership.is_removed(outage.member, outage.end_us - 1)
        is_retired = was_removed and outage.ending == Ending.STOPPED
        if outage.crashes or outage.ending == Ending.REMOVED or is_retired:
            continue
        if candidate := _candidate(facts, outage):
            yield candidate


def _as_a_witness_saw(facts: Facts, outage: Outage, down: Candidate) -> Candidate | None:
    if not (said := witnesses_of(facts, outage)):
        return None
    sure = replace(down, basis=Basis.DIRECT, would_decide="")
    if said.of(Topic.OOM_KILL):
        return replace(
            sure, cause=Cause.OUT_OF_MEMORY, title="The kernel killed {members} for memory"
        )
    if said.of(Topic.UNIT_TIMED_OUT):
        title = "systemd ended {members}: its start timed out"
        return replace(sure, title=title, action=Action.FIND_WHY_NOT_READY, repeat_key="timeout")
    if said.of(Topic.MANIFEST_CHANGED, Topic.UNIT_STOPPING) and outage.has_returned:
        why = "its manifest changed" if said.of(Topic.MANIFEST_CHANGED) else "systemd was told to"
        title = f"Restart of {{members}}: {why}"
        return replace(sure, cause=Cause.RESTART, title=title, action=Action.ASK_WHO_RESTARTED)
    if said.of(Topic.UNIT_STOPPING) and outage.ending != Ending.STOPPED:
        return replace(sure, title="systemd stopped {members}", action=Action.START_MEMBER)
    was_stopped = said.of(Topic.CONTAINER_KILLED) or outage.ending == Ending.STOPPED
    if said.of(Topic.PROBE_KILL) and was_stopped:
        title = "The kubelet stopped {members}: its probe failed"
        return replace(sure, title=title, action=Action.FIND_WHY_NOT_READY, repeat_key="probe")
    return None


def _candidate(facts: Facts, outage: Outage) -> Candidate | None:
    member, complaints = outage.member, outage.complaints
    down = Candidate(
        Cause.MEMBER_DOWN,
        [member],
        outage.start_us,
        outage.end_us,
        Basis.DIRECT if outage.runs else Basis.INDIRECT,
        accounts(facts, outage),
        would_decide="" if outage.runs else wording.add_logs(facts, [member]),
        is_over=outage.has_returned,
    )
    if told := _as_a_witness_saw(facts, outage, down):
        return told
    if outage.ending == Ending.STOPPED:
        missed_us = complaints.last_us - outage.start_us if complaints else 0
        if missed_us > (PLANNED_STOP_US if outage.has_returned else MINUTE_US):
            title = "{members} was stopped and stayed down"
            return replace(down, title=title, action=Action.START_MEMBER, repeat_key="stopped")
        could_be = [] if outage.runs else [Cause.MEMBER_DOWN]
        title = "" if outage.has_returned else "Clean stop of {members}"
        return replace(down, cause=Cause.RESTART, title=title, could_be=could_be)
    if outage.ending == Ending.SILENT:
        is_one_lost_probe = not complaints.of(Topic.LINK_DOWN) and complaints.span_s <= 3
        if is_one_lost_probe and (outage.has_returned or not is_much_of_the_log(facts, complaints)):
            return None
        # Timeouts alone can't tell a dead host from a cut cable or a frozen process.
        return replace(
            down,
            basis=Basis.GUESS,
            title="{members} stopped answering",
            action=Action.START_MEMBER,
            could_be=[Cause.NETWORK_PARTITION, Cause.PROCESS_STALL],
            seen_on=facts.writers(complaints),
            is_noticed_late=True,
        )
    if outage.ending == Ending.NEVER_SEEN:
        title = "{members} did not answer"
        silent = replace(down, title=title, action=Action.START_MEMBER, repeat_key="never seen")
        # A log that has its start would also have the link coming up.
        has_start = any(m.start_before(outage.start_us) for m in facts.writers(complaints))
        if has_start and member.node is None and not facts.seen(Topic.LINK_UP).about(*member.ids):
            return replace(
                silent, cause=Cause.PEER_UNREACHABLE, could_be=[Cause.MEMBER_DOWN], action=None
            )
        return replace(silent, could_be=[Cause.PEER_UNREACHABLE])
    if undated := undated_kills(facts, member):
        down = replace(down, clues=[*down.clues, *undated], could_be=[Cause.OUT_OF_MEMORY])
    if outage.runs and outage.runs[0].start and not outage.runs[0].has_served and not complaints:
        # Until it is ready, etcd logs no signal.
        return replace(
            down,
            basis=Basis.INDIRECT,
            title="{members} ended before it was ready",
            action=Action.FIND_WHY_NOT_READY,
            could_be=[Cause.RESTART],
        )
    if not outage.runs:
        return replace(down, could_be=[Cause.OUT_OF_MEMORY, Cause.DISK_FULL])
    if complaints:
        return replace(down, title="{members} was killed or lost its host")
    return replace(
        down,
        basis=Basis.INDIRECT,
        title="{members} restarted without a shutdown",
        could_be=[Cause.RESTART],
        would_decide="Check that no part of its log is missing",
    )
