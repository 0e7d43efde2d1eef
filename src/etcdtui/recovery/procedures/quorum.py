"""Go on from one survivor when a majority is gone for good."""

from etcdtui.recovery.procedures.common import back_up, copy_data, guarded, unless
from etcdtui.recovery.procedures.members import are_silent, rejoin
from etcdtui.recovery.server import Server
from etcdtui.recovery.situation import Situation
from etcdtui.recovery.step import Step

_HAS_QUORUM = "in_quorum $here 2>/dev/null"
_IS_BACK = "It has a quorum, so nothing was changed."


def _stop(situation: Situation, server: Server, gone_are_silent: str) -> Step:
    if server in situation.with_bad_data:  # it may well have a quorum, in a cluster of its own
        done = '[ -s "$saved/snapshot.db" ]'
        return guarded(server, "Stop etcd", unless(done, "It has rejoined.", "stop_etcd"))
    return guarded(server, "Stop etcd", unless(_HAS_QUORUM, _IS_BACK, gone_are_silent, "stop_etcd"))


def take_out_the_flag(server: Server) -> Step:
    """Restart a member without --force-new-cluster, with which each start drops the others."""
    return guarded(
        server,
        "Restart it without the flag that forces a new cluster",
        "has_data",
        "stop_etcd",
        "unset_flag force-new-cluster",
        "start_etcd",
        "wait_for in_quorum $here",
    )


def regain_quorum(situation: Situation, survivor: Server, rest: list[Server]) -> list[Step]:
    """Make the survivor a cluster of one, and let the `rest` join it afresh."""
    absent = [
        each for each in situation.gone if each not in rest and not situation.is_removed(each)
    ]
    gone_are_silent = are_silent(absent)
    force = guarded(
        survivor,
        "Start it as a cluster of one. Writes that it never received are lost",
        unless(
            '[ -e "$saved/forced" ]',
            "That was done already.",
            "etcd_is_stopped",
            "has_data",
            '{ [ -d "$saved/copy" ] || fail "copy the data first"; }',
            gone_are_silent,
            "set_flag force-new-cluster true",
            'touch "$saved/forced"',
            "start_etcd",
        ),
        "wait_for in_quorum $here",
    )
    running = [each for each in [*rest, survivor] if not each.is_set_aside]
    return [
        *(_stop(situation, each, gone_are_silent) for each in running),
        copy_data(survivor),
        force,
        take_out_the_flag(survivor),
        *(step for each in rest for step in (back_up(each), *rejoin(situation, each))),
    ]
