"""Disks, memory, processors and other things on a member's host."""

from etcdtui.diagnosis.actions import Action
from etcdtui.recovery.looks import Look
from etcdtui.recovery.remedies.remedy import Remedy

REMEDIES = {
    Action.SPEED_UP_DISK: Remedy(
        "Give etcd on {members} an SSD of its own, or move what else writes to its disk",
        (Look.DISK_LOAD,),
        then=(
            "Until then, keep backups, image pulls and VM snapshots off that disk. To ride out "
            "stalls, set heartbeat-interval to 500 and election-timeout to 5000 on every member",
        ),
    ),
    Action.SPEED_UP_SHARED_STORAGE: Remedy(
        "Look at what their disks share, such as a SAN, a hypervisor or a backup job. Give each "
        "member a local SSD",
        (Look.DISK_LOAD,),
    ),
    Action.FREE_DISK_SPACE: Remedy(
        "Enlarge the volume of {members}, or free space on it. Delete none of etcd's own files",
        (Look.DISK_SPACE,),
        restarts=True,
        prevention="Give etcd a volume of its own, of at least twice its quota",
    ),
    Action.REPAIR_DISK: Remedy(
        "With etcd stopped, repair the file system of {members} or replace its disk, and mount it "
        "for writing",
        (Look.KERNEL_LOG, Look.MOUNT),
        restarts=True,
        prevention="Check the disk of {members}, and replace it if its errors go on",
    ),
    Action.ADD_MEMORY: Remedy(
        "Raise etcd's memory limit on {members}, or give the host more. It needs more than the "
        "size of its database",
        (Look.MEMORY,),
        then=("To see whether large reads came just before, run etcdtui traces --limit 10",),
        restarts=True,
    ),
    Action.FREE_CPU: Remedy(
        "Take any CPU limit off etcd on {members}, and move busy programs and swap off its host",
        (Look.CPU,),
    ),
    Action.RAISE_FILE_LIMIT: Remedy(
        "Raise etcd's limit on open files, and find the client that holds so many connections",
        (Look.FILE_LIMIT, Look.CLIENTS),
        fix=lambda case: case.platform.raise_file_limit(case.server),
    ),
    Action.SYNC_CLOCK: Remedy(
        "Keep the clock of {members} in time with NTP",
        (Look.CLOCK,),
        fix=lambda case: case.platform.sync_clock(case.server),
    ),
    Action.FIX_OWNERSHIP: Remedy(
        "Give that path to the user that runs etcd. The data itself is not the problem",
        (Look.OWNER,),
        fix=lambda case: [
            *case.platform.fix_ownership(case.server, case.path or "the data folder"),
            *case.platform.restart(case.server, "Restart etcd", {}),
        ],
    ),
    Action.FREE_PORT: Remedy(
        "Stop and disable the program that has the port on {members}. It is often an older etcd",
        (Look.LISTENERS,),
        restarts=True,
    ),
    Action.FREE_LOCK: Remedy(
        "Stop the other process on {members}. Don't delete the database to free its lock",
        (Look.LOCK,),
        restarts=True,
    ),
    Action.FIND_DATA_FOLDER: Remedy(
        "Don't start {members} on an empty folder. Mount its volume again or, if the data is lost "
        "for good, run etcdtui steps with --gone",
        (Look.MOUNT, Look.KERNEL_LOG),
        prevention="Find out who deleted or unmounted the data folder",
    ),
    Action.FIND_WHY_IT_DIED: Remedy(
        "Find out what ended etcd on {members}. Its own log can't say; the host's logs can",
        (Look.KERNEL_LOG, Look.MANAGER_LOG),
    ),
    Action.FIND_WHO_STOPS_IT: Remedy(
        "Find out who sends {members} the signal. A pod whose sandbox keeps changing needs the "
        "same cgroup driver in the kubelet and the runtime (containerd: SystemdCgroup = true)",
        (Look.MANAGER_LOG,),
    ),
    Action.FIND_WHY_NOT_READY: Remedy(
        "Fix what kept {members} from being ready, such as a missing quorum or a slow disk. A "
        "restart or a longer timeout won't",
        (Look.PEER_PORTS, Look.DISK_LOAD),
    ),
}
