"""Peers that can't be reached where they are supposed to be, whether or not they run."""

import re
from collections.abc import Iterator

from etcdtui.analysis.cluster.errors import Problem, own_words
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.links import COMPLAINTS
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.cluster.runs import Ending
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.candidate import Basis, Candidate, span_of, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.detectors.pastes import is_much_of_the_log
from etcdtui.diagnosis.timing import EFFECTS_BEFORE_US, RETRY_GAP_US
from etcdtui.parsing.catalogue import Topic

_LASTING_S = 3
_NOT_REACHED = "{writers} could not reach {peers}: {words}"


def _while_not_known_down(facts: Facts, member: Member, complaints: Observations) -> Observations:
    """Return the complaints about a member, except while it is known to be down.

    A pod's name goes from DNS while the pod is down, and its port refuses connections.
    """
    known = (o for o in facts.outages if o.member is member and o.ending != Ending.NEVER_SEEN)
    down = ((o.start_us - EFFECTS_BEFORE_US, o.end_us + EFFECTS_BEFORE_US) for o in known)
    return complaints.about(*member.ids).outside(down)


def unresolved_names(facts: Facts) -> Iterator[Candidate]:
    """Yield the members whose names their peers can't resolve."""
    if not (failed := facts.seen(*COMPLAINTS).saying(Problem.NO_SUCH_HOST)):
        return
    failed = Observations.joined(
        _while_not_known_down(facts, m, failed) for m in facts.subjects(failed)
    )
    for burst in failed.bursts(RETRY_GAP_US):
        # The pods of a new cluster get their names one by one.
        came_up = facts.seen(Topic.LINK_UP).between(burst.last_us, burst.last_us + RETRY_GAP_US)
        is_forming = (
            burst.span_s < 120 and came_up and not facts.leadership.terms_between(0, burst.first_us)
        )
        if not is_forming and (burst.span_s >= _LASTING_S or is_much_of_the_log(facts, burst)):
            yield Candidate(
                Cause.PEER_UNREACHABLE,
                facts.subjects(burst),
                *span_of(burst),
                Basis.DIRECT,
                [wording.counted(facts, burst, _NOT_REACHED)],
                title="The name of {members} doesn't resolve",
                action=Action.FIX_DNS,
                repeat_key="name",
            )


def not_listed(facts: Facts) -> Iterator[Candidate]:
    """Yield k3s and RKE2 servers that wait because the cluster lists them at another address."""
    for node, said in facts.witnessed(Topic.NOT_A_MEMBER).split_by("node").items():
        member, row = facts.roster.on_node(node), int(said["row"][-1])
        words = own_words(facts.records, row)
        own = re.search(r"expect: ([\w.-]+)=(?:https://)?(\[[\w:]+\]|[\w.-]+)", words)
        listed = own and re.search(rf"{re.escape(own[1])}=https://(\[[\w:]+\]|[\w.-]+):", words)
        clues = [stated(f"Its server says: {wording.quoted(facts, row)}", [row])]
        if has_moved := bool(own and listed and own[2] != listed[1]):
            assert own and listed
            text = (
                f"The cluster knows {member.described} at {listed[1]}, "
                f"and its host now has {own[2]}"
            )
            clues.insert(0, stated(text, [row]))
        yield Candidate(
            Cause.ADDRESS_CHANGED if has_moved else Cause.MEMBERSHIP_MISMATCH,
            [member],
            *span_of(said),
            Basis.DIRECT,
            clues,
            action=None if has_moved else Action.COMPARE_MEMBER_LISTS,
            is_from_warnings=True,
        )


def _ports(urls: object) -> set[str]:
    return set(re.findall(r":(\d+)\b", str(urls)))


def wrong_ports(facts: Facts) -> Iterator[Candidate]:
    """Yield the members that listen on another port than their peers dial.

    Such a member dials out and follows the leader, so its clients notice nothing.
    """
    refused = facts.seen(Topic.UNREACHABLE, Topic.PROBE_FAILED).saying(Problem.REFUSED)
    for member in facts.subjects(refused):
        for burst in _while_not_known_down(facts, member, refused).bursts(RETRY_GAP_US):
            if not (start := member.start_before(burst.first_us)) or burst.span_s < _LASTING_S:
                continue
            listens = start.settings.get("listen-peer-urls")
            if listens and member.peer_url and not _ports(listens) & _ports(member.peer_url):
                urls = ", ".join(listens) if isinstance(listens, tuple) else listens
                text = (
                    f"{member.described} listens for peers on {urls}, but they "
                    f"know it as {member.peer_url}"
                )
                yield Candidate(
                    Cause.PEER_UNREACHABLE,
                    [member],
                    start.time_us,
                    burst.last_us,
                    Basis.DIRECT,
                    [stated(text, [start.row]), wording.counted(facts, burst, _NOT_REACHED)],
                    title="{members} listens on another port than its peers dial",
                    action=Action.FIX_LISTEN_PORT,
                    is_over=start is not member.starts[-1],
                    repeat_key="port",
                )
