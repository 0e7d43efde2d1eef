"""A database that is full, or nearly: free what can be freed, and raise the quota for the rest."""

from etcdtui import units
from etcdtui.recovery.procedures.common import PATIENTLY, back_up, guarded, others_can_cope, unless
from etcdtui.recovery.server import Server
from etcdtui.recovery.situation import Situation
from etcdtui.recovery.step import Step, change, look

LARGEST_QUOTA_BYTES = 8 << 30  # etcd recommends no more
# A database that is fuller than this after a defragmentation is full of live keys.
_ROOMY_SHARE = 0.6
COUNT_KEYS = "cut -d/ -f1-3 | grep . | sort | uniq -c | sort -rn | head"
DELETE_KEYS = (
    "Delete what you don't need of the most numerous kinds, through the API server or the "
    "program that wrote them"
)


def raised_quota_bytes(situation: Situation) -> int | None:
    """Return twice the smallest quota. None if that is unknown, or as large as it should be."""
    if (quota := situation.quota_bytes) is None or quota >= LARGEST_QUOTA_BYTES:
        return None
    return min(2 * quota, LARGEST_QUOTA_BYTES)


def leader_last(servers: list[Server]) -> list[Server]:
    return sorted(servers, key=lambda server: bool(server.state.is_leader))


def _compact(server: Server) -> Step:
    return guarded(
        server,
        "Drop the keys' old revisions",
        "has_backup",
        "revision=$(own_status Revision)",
        f"{{ etcdctl --endpoints=$here {PATIENTLY} compact --physical $revision 2>&1 |\n"
        "  grep -E 'compacted revision|^Error.*has been compacted' ||\n"
        "  fail 'the compaction failed'; }",
        expect="“compacted revision”, or “has been compacted” if there were none to drop",
    )


def _defragment(situation: Situation, server: Server) -> Step:
    return guarded(
        server,
        "Give the freed space back. This member is blocked meanwhile",
        others_can_cope(situation, server),
        'has_room "$data"',
        f"etcdctl --endpoints=$here {PATIENTLY} defrag",
        expect="“Finished defragmenting”",
    )


def _raise(situation: Situation, server: Server, old_bytes: int, new_bytes: int) -> Step:
    roomy_bytes = int(old_bytes * _ROOMY_SHARE)
    return guarded(
        server,
        f"Raise the quota to {units.size(new_bytes)} and restart. The command does that only "
        f"where live keys still take over {units.size(roomy_bytes)}",
        "size=$(own_status DBSize)",
        unless(
            f'[ $size -le {roomy_bytes} ] || [ -e "$saved/quota-{new_bytes}" ]',
            "The quota is large enough.",
            others_can_cope(situation, server),
            "stop_etcd",
            f"set_flag quota-backend-bytes {new_bytes}",
            "start_etcd",
            f'touch "$saved/quota-{new_bytes}"',
        ),
        "wait_for in_quorum $here",
        expect="“The quota is large enough”, or no output once it has restarted",
    )


def free_quota(situation: Situation, servers: list[Server]) -> list[Step]:
    first, in_turn = servers[0], leader_last(servers)
    steps = [
        back_up(first, "$here"),
        look(
            first.name,
            "See what fills the database",
            f"etcdctl --endpoints=$here {PATIENTLY} get '' --from-key --keys-only | {COUNT_KEYS}",
            "the ten kinds with the most keys",
        ),
        _compact(first),
        *(_defragment(situation, each) for each in in_turn),
    ]
    if (new_bytes := raised_quota_bytes(situation)) and situation.quota_bytes:
        small = (each for each in in_turn if (each.state.quota_bytes or 0) < new_bytes)
        steps += [_raise(situation, each, situation.quota_bytes, new_bytes) for each in small]
    disarm = guarded(
        first,
        "Allow writes again",
        "alarms=$(etcdctl --endpoints=$here alarm list)",
        # Disarming clears every alarm, and that one is all that keeps corrupt data from spreading.
        "{ [[ $alarms != *CORRUPT* ]] || fail 'there is a CORRUPT alarm too'; }",
        "etcdctl --endpoints=$here alarm disarm",
        expect="a line for each NOSPACE alarm that was cleared",
    )
    return [*steps, disarm, *([] if new_bytes else [change(None, DELETE_KEYS)])]
