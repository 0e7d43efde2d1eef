"""What the operating system refused, in whichever message."""

from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.known_failures.failure import Failure, When

FAILURES = (
    Failure(
        Cause.DISK_FULL,
        r"no space left on device|disk quota exceeded|not enough space on the disk",
        "The volume that holds its data is full. That is not etcd's own quota",
        "failed to commit tx: write /var/lib/etcd/member/snap/db: no space left on device",
        When.ALWAYS,
    ),
    Failure(
        Cause.IO_ERROR,
        r"input/output error|structure needs cleaning|stale (?:NFS )?file handle|: bad message|member/\S*: transport endpoint is not connected",
        "The disk or its file system failed a read or a write",
        "failed to save Raft hard state and entries: input/output error",
        When.ALWAYS,
    ),
    Failure(
        Cause.IO_ERROR,
        r"read-only file system",
        "Its volume is read-only. The kernel makes it so after disk errors, or it is mounted that way",
        "discovery failed: cannot access data directory: open /var/lib/etcd/.touch: read-only file system",
        When.ALWAYS,
        title="The volume of {members} is read-only",
        could_be=(Cause.BAD_CONFIG,),
    ),
    Failure(
        Cause.TOO_MANY_FILES,
        r"too many open files|file descriptor limit.* too low",
        "It reached the limit on open files, which every connection counts towards",
        "failed to purge snap file: open /var/lib/etcd/member/snap: too many open files",
        When.ALWAYS,
    ),
    Failure(
        Cause.TOO_MANY_FILES,
        r"80% of (?:the )?file descriptor",
        "It is near the limit on open files, which every connection counts towards",
        "80% of file descriptors are used (used 900, limit 1024)",
        When.ALWAYS,
        title="{members} is running out of file descriptors",
        survived=Severity.WARNING,
    ),
    Failure(
        Cause.OUT_OF_MEMORY,
        r"cannot allocate memory|out of memory|mmap allocate error",
        "The host, or a limit on the process, refused it more memory",
        "failed to open database: cannot allocate memory",
        When.ALWAYS,
    ),
    # etcd's own auth and a firewall also say "permission denied", but not of a path.
    Failure(
        Cause.BAD_CONFIG,
        r"/[^\s:/]*: (?:permission denied|operation not permitted)|\.touch: permission denied|[\w.]\.etcd: permission denied|Access is denied",
        "The user that runs etcd may not use that path",
        "discovery failed: cannot access data directory: mkdir /var/lib/etcd: permission denied",
        When.ALWAYS,
        title="{members} is denied access to its files",
        action=Action.FIX_OWNERSHIP,
        survived=Severity.WARNING,
    ),
    Failure(
        Cause.RESOURCE_BUSY,
        r"address already in use|Only one usage of each socket address",
        "Another process listens on that port",
        "discovery failed: listen tcp 192.0.2.1:2380: bind: address already in use",
        When.ALWAYS,
        title="The port of {members} is taken",
    ),
    Failure(
        Cause.RESOURCE_BUSY,
        r"flocked by another process|another etcd process is",
        "Another process probably holds its database's lock. Or the database is large, and slow to load",
        "db file is flocked by another process, or taking too long (path /var/lib/etcd/member/snap/db)",
        When.ALWAYS,
        title="{members} waits for the lock on its database",
        action=Action.FREE_LOCK,
        survived=Severity.WARNING,
        could_be=(Cause.SLOW_DISK,),
    ),
    Failure(
        Cause.RESOURCE_BUSY,
        r"file already locked|cannot lock|resource temporarily unavailable|open database.*timeout",
        "Another process has its data open",
        "failed to open WAL: fileutil: file already locked",
        title="Another process has the data of {members}",
        action=Action.FREE_LOCK,
    ),
    Failure(
        Cause.PEER_UNREACHABLE,
        r"no such host|server misbehaving|in name resolution|lookup \S+ on \S+ .*timeout|failed (?:to resolve|resolving host)|could not resolve host",
        "A name in the peer URLs doesn't resolve, and the start waits for it",
        "failed to resolve URL Host: lookup etcd-0.etcd on 192.0.2.53:53: no such host",
        When.ALWAYS,
        title="{members} can't resolve a member's name",
        action=Action.FIX_DNS,
        could_be=(Cause.BAD_CONFIG,),
    ),
)
