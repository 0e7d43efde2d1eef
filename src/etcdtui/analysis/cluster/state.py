"""Each member's last known state, from its log, its host and saved commands. The newest wins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.statuses import StatusAt
from etcdtui.parsing.catalogue import Topic
from etcdtui.sources.status.member import From, Host, MemberStatus
from etcdtui.units import MINUTE_US, SECOND_US

if TYPE_CHECKING:
    from etcdtui.analysis.cluster.facts import Facts

_UNANSWERED_US = 10 * SECOND_US
_TOGETHER_US = 2 * SECOND_US


@dataclass(frozen=True)
class MemberState:
    """A member's last known state. A field is None if no source gives it."""

    statuses: Sequence[StatusAt]  # oldest first, with those that the logs amount to
    is_running: bool | None
    has_leader: bool | None
    is_leader: bool | None
    is_learner: bool | None
    version: str | None
    host: Host | None
    raft_term: int | None
    raft_index: int | None
    db_bytes: int | None
    in_use_bytes: int | None
    quota_bytes: int | None

    @property
    def serves(self) -> bool:
        """Whether it is known to run, and not known to be without a leader."""
        return bool(self.is_running) and self.has_leader is not False

    @property
    def why_unasked(self) -> str:
        """The error of the last try to ask it, if that says nothing of the member itself."""
        asked = (each.status for each in self.statuses[::-1] if each.status.source != From.LOG)
        tries = [status for status in asked if status.error or status.is_running]
        newest_us = tries[0].time_us if tries else 0
        # Of the commands in one collection, one that got an answer is enough.
        last = [
            s
            for s in tries
            if s is tries[0] or (s.source.is_saved_output and newest_us - s.time_us < MINUTE_US)
        ]
        is_telling = any(s.is_running is not None or s.has_leader is not None for s in last)
        return "" if is_telling or not last or self.is_running is False else last[0].error

    def is_asked(self, field: str) -> bool:
        """Return whether the last word on a field is the member's or its host's, not a log's."""
        return self.answer_on(field) is not None

    def answer_on(self, field: str) -> StatusAt | None:
        """Return the last word on a field, if that is not a log's."""
        said = self.last_word_on(field)
        return said if said and said.status.source != From.LOG else None

    def last_word_on(self, field: str) -> StatusAt | None:
        """Return the newest status that gives this field."""
        return _last_word_on(field, self.statuses)


def _last_word_on(field: str, statuses: Sequence[StatusAt]) -> StatusAt | None:
    saying = (each for each in statuses[::-1] if getattr(each.status, field) not in (None, ""))
    return next(saying, None)


def _logged(time_us: int, row: int, **said: Any) -> StatusAt:
    return StatusAt(MemberStatus(From.LOG, time_us, **said), row)


def _running(facts: "Facts", member: Member) -> Iterator[StatusAt]:
    if outage := next((each for each in facts.down_at_end if each.member is member), None):
        ends_us = [run.end_us for run in outage.runs if run.end_us <= facts.end_us]
        yield _logged(max([outage.start_us, *ends_us]), outage.first_row, is_running=False)
    elif member.node is not None:
        if last := facts.coverage[member.node].last_row_before(facts.end_us + 1):
            yield _logged(last[1], last[0], is_running=True)
    elif heard := facts.seen(Topic.LINK_UP).about(*member.ids).between(0, facts.end_us):
        yield _logged(heard.last_us, int(heard["row"][-1]), is_running=True)


def _raft(facts: "Facts", member: Member) -> Iterator[StatusAt]:
    said = facts.seen(Topic.LEADER, Topic.LOST_LEADER, Topic.CAMPAIGN, Topic.STEPPED_DOWN)
    if own := said.between(0, facts.end_us).on(member.node):
        has_leader = bool(own["topic"][-1] == Topic.LEADER)
        yield _logged(own.last_us, int(own["row"][-1]), has_leader=has_leader)
    terms = facts.seen(Topic.LEADER).between(0, facts.end_us)
    if terms := terms.on(member.node):
        yield _logged(terms.last_us, int(terms["row"][-1]), raft_term=int(terms["term"][-1]))
    if leader := facts.leadership.leader_at(facts.end_us):
        elected = facts.leadership.terms_between(0, facts.end_us)[-1:]
        time_us, row = (elected[0].since_us, elected[0].row) if elected else (0, 0)
        yield _logged(time_us, row, is_leader=leader is member)
    # A member's index goes on rising while it has a leader, and is logged only when it has none.
    calls = facts.seen(Topic.VOTE_REQUEST).between(terms.last_us if terms else 0, facts.end_us)
    if calls := calls.on(member.node):
        term, index = int(calls["log_term"][-1]), int(calls["index"][-1])
        yield _logged(calls.last_us, int(calls["row"][-1]), raft_term=term, raft_index=index)


def _settings_and_sizes(facts: "Facts", member: Member) -> Iterator[StatusAt]:
    if start := member.start_before(facts.end_us):
        version = start.settings.get("etcd-version") or member.setting("etcd-version")
        said = {"version": str(version or ""), "quota_bytes": member.quota_bytes}
        yield _logged(start.time_us, start.row, **said)
    if sizes := facts.db_sizes(member).between(0, facts.end_us):
        size, in_use = int(sizes["db_bytes"][-1]), int(sizes["in_use_bytes"][-1]) or None
        yield _logged(sizes.last_us, int(sizes["row"][-1]), db_bytes=size, in_use_bytes=in_use)
    seats = [s for s in facts.membership.seats if s.member is member]
    if member in facts.membership.members_at(facts.end_us):
        is_learner = member not in facts.membership.voters_at(facts.end_us)
        changes_us = (t for s in seats for t in (s.added_us, s.votes_from_us) if t <= facts.end_us)
        yield _logged(max(changes_us, default=0), 0, is_learner=is_learner)


def _has_gone_quiet(facts: "Facts", member: Member) -> bool:
    """Return whether its log ends while another member goes on calling elections in vain.

    If it ran, it would log those calls, or that it can't reach the caller.
    """
    last_us = facts.coverage[member.node].last_us if member.node is not None else 0
    calls = facts.seen(Topic.CAMPAIGN).between(last_us, facts.end_us)
    elected = facts.seen(Topic.LEADER).between(calls.last_us, facts.end_us) if calls else None
    return bool(last_us and calls and not elected) and calls.last_us - last_us > _UNANSWERED_US


def last_word_on_alarms(facts: "Facts") -> StatusAt | None:
    """Return the newest list of alarms: a member's, or the one that the logs amount to."""
    said = [each for each in facts.statuses if each.status.alarms is not None]
    changes = facts.seen(Topic.ALARM, Topic.ALARM_CLEARED).between(0, facts.end_us)
    raised = []
    for alarm, problem in (("CORRUPT", Problem.CORRUPT), ("NOSPACE", Problem.QUOTA)):
        if (own := changes.saying(problem)) and own["topic"][-1] == Topic.ALARM:
            raised.append(alarm)
    if changes:
        said.append(_logged(changes.last_us, int(changes["row"][-1]), alarms=tuple(raised)))
    # The commands of one collection are run within moments, and not all of them list every alarm.
    newest_us = max((each.status.time_us for each in said), default=0)
    newest = [
        each
        for each in said
        if each.status.time_us == newest_us
        or (each.status.source.is_saved_output and newest_us - each.status.time_us < _TOGETHER_US)
    ]
    return max(newest, key=lambda each: len(each.status.alarms or ()), default=None)


def state_of(facts: "Facts", member: Member) -> MemberState:
    """Merge what the logs say of a member with its other statuses, field by field."""
    logged = [*_running(facts, member), *_raft(facts, member), *_settings_and_sizes(facts, member)]
    own = [each._replace(member=member) for each in logged]
    own += [each for each in facts.statuses if each.member is member]
    in_order = sorted(own, key=lambda each: each.status.time_us)
    newest: dict[str, Any] = {}
    for field in (each.name for each in fields(MemberState) if each.name != "statuses"):
        said = _last_word_on(field, in_order)
        newest[field] = getattr(said.status, field) if said else None
    running = _last_word_on("is_running", in_order)
    if running and running.status.source == From.LOG and _has_gone_quiet(facts, member):
        newest["is_running"] = newest["is_running"] and None
    if not newest["is_running"] and (running or member.node is not None):
        newest["has_leader"] = newest["is_leader"] = None
    if newest["is_running"] is False or newest["has_leader"] is False:
        newest["is_leader"] = False
    return MemberState(in_order, **newest)
