"""What the kubelet, systemd and the kernel say of an outage."""

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.cluster.outages import Outage
from etcdtui.analysis.cluster.runs import Ending, Run
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.candidate import Clue, stated
from etcdtui.parsing.catalogue import Topic
from etcdtui.sources.paths import kubelet_start_of
from etcdtui.units import SECOND_US

# The most telling first.
SAYINGS = {
    Topic.OOM_KILL: "The kernel killed etcd for memory",
    Topic.UNIT_TIMED_OUT: "systemd says that its start timed out",
    Topic.MANIFEST_CHANGED: "The kubelet saw its manifest change",
    Topic.PROBE_KILL: "The kubelet says that its probe failed",
    Topic.SANDBOX_CHANGED: "The kubelet replaced its pod's sandbox",
    Topic.UNIT_STOPPING: "systemd was told to stop it",
    Topic.CONTAINER_KILLED: "The kubelet stopped its container",
    Topic.CRASH_LOOP: "The kubelet says that it is in a crash loop",
    Topic.UNIT_EXITED: "systemd saw it exit",
    Topic.LAST_STATE: "Kubernetes saw it exit",
    Topic.TASK_BLOCKED: "The kernel saw it blocked, most often by a disk",
    Topic.STARTER_FAILED: "The program that runs it reports trouble",
}
_BEFORE_US = 15 * SECOND_US  # a signal comes at once, but peers notice a little later
_KILLS = (Topic.OOM_KILL, Topic.TASK_BLOCKED)


def witnesses_of(facts: Facts, outage: Outage) -> Observations:
    said = facts.witnessed(*SAYINGS)
    if not said:
        return said
    is_sudden = outage.ending in (Ending.VANISHED, Ending.SILENT)
    # Of a log that only breaks off, the end can be any time before the next start.
    until_us = outage.start_us + _BEFORE_US if outage.is_start_known else outage.end_us
    until_us = min(until_us, outage.end_us) if outage.has_returned else until_us
    near = facts.dated(said.between(outage.start_us - _BEFORE_US, until_us).on(outage.member.node))
    run = outage.runs[0] if outage.runs else None
    near = near.between(run.start_us + 1, until_us) if run and run.start else near
    return near if is_sudden else near.excluding(near.of(*_KILLS))


def testimony(facts: Facts, outage: Outage) -> list[Clue]:
    """Return the most telling thing that a witness said of an outage, if any did."""
    said = witnesses_of(facts, outage)
    for topic, saying in SAYINGS.items() if said else ():
        if lines := said.of(topic):
            text = f"{saying}: {wording.quoted(facts, lines.first_row)}"
            return [stated(text, [lines.first_row, *said.excluding(lines).sample(2)])]
    return []


def unlogged_starts(facts: Facts, run: Run) -> list[Clue]:
    """Return the count of starts that the file's name gives, if the logs hold fewer."""
    numbered = kubelet_start_of(facts.records.place(run.end_row).file)
    if not numbered or numbered[1] <= len(facts.runs[run.member]):
        return []
    text = f"That was start {numbered[1]:,} of this pod. The kubelet keeps only the latest logs"
    return [stated(text, [run.end_row])]


def undated_kills(facts: Facts, member: Member) -> list[Clue]:
    """Return a clue for kills for memory that have no date: dmesg counts seconds since the boot."""
    kills = facts.witnessed(Topic.OOM_KILL).on(member.node)
    if not (undated := kills.excluding(facts.dated(kills))):
        return []
    words = wording.quoted(facts, undated.first_row)
    return [stated(f"At some time the kernel killed etcd for memory: {words}", undated.sample())]
