"""Decide what to do without a quorum. The last resort waits until the user says who is gone."""

from etcdtui.diagnosis.actions import Action
from etcdtui.recovery.answers import snapshot_of
from etcdtui.recovery.platforms.platform import Platform, Unanswered
from etcdtui.recovery.server import Server, listed
from etcdtui.recovery.situation import Situation
from etcdtui.recovery.step import Asks, Question, Step


def ask_if_gone(servers: list[Server], what_then: str) -> Question:
    verb, whose = ("Are", "their") if servers[1:] else ("Is", "its")
    text = f"{verb} {listed(servers)} gone for good, with {whose} data? {what_then}"
    return Question(text, Asks.GONE, tuple(each.described for each in servers))


def _ask_for_logs(server: Server) -> Unanswered:
    text = (
        f"How are the members other than {server.described}? Nothing here shows a healthy "
        "majority. Give their logs too, and empty no data folder until then"
    )
    return Unanswered(Question(text, Asks.LOGS))


def _restore(situation: Situation, platform: Platform) -> tuple[str, list[Step]]:
    """Plan for a cluster in which no member has usable data."""
    hosts = [each for each in situation.servers if situation.is_there(each)]
    node, path = snapshot_of(situation.answers)
    server = next((each for each in hosts if each.is_called(node)), next(iter(hosts), None))
    if not server:
        text = "Every member is gone. On which host is the backup to be restored? Give its log"
        raise Unanswered(Question(text, Asks.LOGS))
    is_alone = situation.seems_alone and len(hosts) == 1
    # Only another member's messages can make it fail so, whatever its own log lists.
    if server in situation.blamed_for(Action.REJOIN) and len(situation.servers) == 1:
        raise _ask_for_logs(server)
    if not is_alone and situation.may_have_unknown_members:
        raise _ask_for_logs(server)
    has_own_db = is_alone and server in situation.blamed_for(Action.REPLACE_DAMAGED_WAL)
    if not path and not has_own_db:
        others = (
            " If it has other members, give their logs instead" * situation.may_have_unknown_members
        )
        text = (
            f"Is there a snapshot? No member has data that can be used. Give its path on "
            f"{server.name}, and delete nothing meanwhile.{others}"
        )
        raise Unanswered(Question(text.rstrip("."), Asks.SNAPSHOT))
    situation.founder = server
    rest = [each for each in hosts if each is not server and not situation.is_retired(each)]
    title = f"Restore {server.name} from {path or 'its own database'}"
    return title, platform.restore(server, path, rest)


def _last_resort(situation: Situation, platform: Platform) -> tuple[str, list[Step]]:
    if (in_order := situation.by_progress(situation.holders)) is None:
        text = (
            f"Which of {listed(situation.holders)} is furthest ahead? Going on from another "
            "would lose writes. Give each one's latest log, or let us ask them"
        )
        raise Unanswered(Question(text, Asks.METRICS))
    situation.founder = survivor = in_order[0]
    lost = (each for each in situation.gone if situation.is_there(each))
    rest = [*in_order[1:], *(each for each in lost if not situation.is_retired(each))]
    title = f"Go on from {survivor.name}"
    if in_order[1:]:
        indexes = ", ".join(f"{each.name} {each.state.raft_index:,}" for each in in_order)
        title += f", which is furthest ahead (raft index: {indexes})"
    if rest:
        title += f", and have {listed(rest)} join it"
    return title, platform.regain_quorum(survivor, rest)


def regain_quorum(situation: Situation, platform: Platform) -> tuple[str, list[Step]]:
    """Return a title and the steps, or neither where starting the members is enough."""
    holders = situation.holders
    if not holders:
        return _restore(situation, platform)
    silent = [each for each in holders if situation.is_silent(each)]
    if len(holders) - len(silent) >= situation.majority:
        return "", []
    if not any(map(situation.can_be_reached, holders)) and not situation.answers.gone:
        failing = next(filter(situation.can_be_reached, situation.servers), holders[0])
        raise _ask_for_logs(failing)
    lost = [s for s in situation.voters if s not in holders and s not in situation.gone]
    if unsettled := [each for each in situation.voters if each in silent or each in lost]:
        then = "Only then do we print the last resort, which can lose the latest writes"
        raise Unanswered(ask_if_gone(unsettled, then))
    return _last_resort(situation, platform)
