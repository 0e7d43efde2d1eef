"""Members, their data and their clients."""

from etcdtui.diagnosis.actions import Action
from etcdtui.recovery.looks import Look
from etcdtui.recovery.remedies.remedy import Remedy

_CHECK_THE_DISK = (
    "Check the disk of {members}, and that it keeps writes through a power cut. Take regular "
    "snapshots"
)


def _procedure(way_out: str, prevention: str, *looks: Look) -> Remedy:
    return Remedy(way_out, looks, prevention=prevention, is_a_procedure=True)


REMEDIES = {
    Action.REPLACE_DAMAGED_DATA: _procedure(
        "Replace {members} from a healthy majority, or else restore a snapshot",
        _CHECK_THE_DISK,
        Look.KERNEL_LOG,
    ),
    Action.REPLACE_DAMAGED_WAL: _procedure(
        "Replace {members} from a healthy majority, or else restore its own database",
        _CHECK_THE_DISK,
        Look.KERNEL_LOG,
    ),
    Action.REPLACE_CORRUPT_DATA: _procedure(
        "Replace {members} from the members that agree, and then disarm the alarm",
        "Check the disk and memory of {members}, and keep etcd's corruption check on",
    ),
    Action.REJOIN: _procedure(
        "Add {members} to the cluster again, as a new member",
        "Remove a member from the cluster before you wipe it, and add it before you start it",
    ),
    Action.RESTORE_LOST_DATA: _procedure(
        "Stop {members}, and put its old data back or restore a snapshot",
        "Stop etcd, and keep it from restarting, before you move its data",
    ),
    Action.REGAIN_QUORUM: _procedure(
        "Start a majority of the members again. Rebuild from a survivor only if their data is lost",
        "Stop one member at a time, and keep the members on separate hosts and power",
    ),
    Action.FREE_QUOTA: _procedure(
        "Make room by compacting and defragmenting, or raise the quota. Then disarm any alarm",
        "Find what grew, and alert when the database passes 80% of its quota",
    ),
    Action.RENEW_CERTIFICATES: _procedure(
        "Renew the certificates, the API server's apiserver-etcd-client among them",
        "Alert 30 days before a certificate expires",
    ),
    Action.CHANGE_ADDRESS: _procedure(
        "Move {members} to its host's new address, in its URLs, its certificates and the cluster",
        "Give each etcd host an address that doesn't change",
    ),
    Action.START_MEMBER: _procedure(
        "Start {members} again. If its data is lost for good, run etcdtui steps with --gone",
        "Find out why {members} was down for so long",
    ),
    Action.STOP_FORCING: _procedure(
        "Take --force-new-cluster out on {members} now, before it restarts",
        "Take --force-new-cluster out as soon as the member has started with it",
    ),
    Action.COMPARE_HASHES: Remedy(
        "Replace no member until the hashes show which one is wrong",
        fix=lambda case: case.platform.compare_hashes(case.server),
        then=("Run etcdtui steps again with every member's log. Replace no member until then",),
        prevention="Check the disk and memory of {members}, and keep etcd's corruption check on",
    ),
    Action.FIND_REAL_CLUSTER: Remedy(
        "Find the side that has the data: its revision is far higher. Empty no data folder yet",
        (Look.STATUS,),
        prevention="Start a member that joins with --initial-cluster-state=existing",
    ),
    Action.COMPARE_MEMBER_LISTS: Remedy(
        "Find the member whose list differs: it must rejoin as a new member. Add its log",
        (Look.MEMBERS,),
    ),
    Action.STOP_REMOVED_MEMBER: Remedy("Stop etcd on the host of the member that was removed"),
    Action.FIX_LOGIN: Remedy(
        "Give that client the current password, and have it log in again when its token expires",
        (Look.CLIENTS,),
        then=(
            "etcd doesn't log the client's address. Look for “authentication failed” or “invalid "
            "auth token” in your clients' logs. Don't turn authentication off",
        ),
    ),
    Action.LIMIT_WRITES: Remedy(
        "Limit how many writes the busiest client has in flight",
        (Look.CLIENTS,),
        then=("To see which keys it writes, run etcdtui traces --by resource",),
    ),
    Action.PAGE_READS: Remedy(
        "Have the client read in pages, or watch. For Kubernetes, the audit log names it: look "
        "for a list of that resource with no limit"
    ),
    Action.READ_THE_ERROR: Remedy(
        "Read the record that the finding cites, with those before it, and search etcd's issues "
        "for its words. Copy the data folder before you change anything in it"
    ),
    Action.MEASURE: Remedy(
        "Run etcdtui again with --metrics while it is slow, to tell the disk from the network",
        (Look.DISK_LOAD, Look.CPU),
    ),
    Action.ADD_LOGS: Remedy(
        "Add etcd's logs of that time: the other members', or an earlier container's"
    ),
    Action.PLAN_DEFRAGMENTATION: Remedy(
        "Defragment one member at a time, the leader last, away from busy hours"
    ),
    Action.ASK_WHO_RESTARTED: Remedy("If no one planned it, find out who asked for the restart"),
    Action.ASK_WHO_CHANGED_MEMBERS: Remedy(
        "If no one planned it, find out who changed the members"
    ),
    Action.COUNT_BY_METRICS: Remedy("Use etcd's metrics for true rates"),
}
