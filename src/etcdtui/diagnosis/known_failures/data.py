"""Files in the data folder that can't be read."""

from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.known_failures.failure import Failure, When

FAILURES = (
    Failure(
        Cause.DATA_DAMAGED,
        r"failed to purge .*no such file or directory",
        "Its data folder was deleted, moved or unmounted while it ran",
        "failed to purge wal file: open /var/lib/etcd/member/wal: no such file or directory",
        title="The data folder of {members} vanished",
        action=Action.FIND_DATA_FOLDER,
        could_be=(Cause.IO_ERROR,),  # a volume that drops off takes the folder with it
    ),
    Failure(
        Cause.DATA_DAMAGED,
        r"snap file is corrupt|(?:failed to read a|renamed to a broken) snap file|(?:corrupted|cannot read) snapshot file|snap: crc mismatch",
        "A snap file is unreadable. etcd sets it aside, and starts if an older one and the WAL are enough",
        "failed to read a snap file: snap: crc mismatch",
        When.ALWAYS,
        title="A snap file of {members} is damaged",
        survived=Severity.WARNING,
    ),
    Failure(
        Cause.DATA_DAMAGED,
        r"failed to find \[SNAPSHOT-INDEX\]|recover(?:ing)? (?:v3 )?backend from snapshot|snapshot file doesn't exist|database snapshot file|of the backend is missing",
        "Its db file is missing, or older than its WAL and snap files. The .snap.db file that it looks for never existed",
        "failed to recover v3 backend from snapshot: failed to find database snapshot file (snap: snapshot file doesn't exist)",
        When.ALWAYS,
        title="The database of {members} is missing or out of date",
    ),
    Failure(
        Cause.DATA_DAMAGED,
        r"tocommit\(\d+\) is out of range|state\.commit \d+ is out of range|conflict with committed entry|missing log entry|(?:committed entry|snapshot index).* should|unexpected (?:committed entry|leader snapshot)|need non-empty snapshot|applied\(\d+\) is out of range",
        "Its raft log has lost entries that it had acknowledged, as when a disk drops writes or a volume is rolled back",
        "tocommit(134) is out of range [lastIndex(89)]. Was the raft log corrupted, truncated, or lost?",
        title="The write-ahead log of {members} has lost its last entries",
        action=Action.REJOIN,
    ),
    Failure(
        Cause.DATA_DAMAGED,
        r"walpb: |(?<!/)wal: (?!sync)|(?:read|open|repair) (?:WAL|wal)|WAL error|bad wal name|parse WAL|wal (?:directory|file) ",
        "Its write-ahead log is damaged, and etcd can't repair it",
        "discovery failed: walpb: crc mismatch",
        title="The write-ahead log of {members} is damaged",
        action=Action.REPLACE_DAMAGED_WAL,
    ),
    Failure(
        Cause.DATA_DAMAGED,
        r"no available snapshot|empty snapshot|(?:recover(?:ed)?|restore) (?:v2 )?(?:store )?from snapshot(?! at)|recovery store error|failed to restore (?:mvcc|alarm) store|restore (?:KV|alarms) error|open snapshot backend",
        "It can't rebuild its state from its snapshot",
        "failed to recover from snapshot: snap: no available snapshot",
    ),
    Failure(
        Cause.DATA_DAMAGED,
        r"find a bucket|bucket \S+ does not exist|(?:failed to|cannot) [uU]nmarshal (?:mvccpb|event|lease|'authpb|member|confState|downgrade|\w+pb\.Snapshot)|unmarshal \S+ should never fail|\bproto: (?:illegal|wrong|bad|negative|integer|\w+: (?:illegal|wiretype))|unexpected smaller revision|(?:find|cannot find) rev|store\.keyindex|empty keyIndex|mvcc: (?:revision not found|required revision)",
        "Its database holds entries that etcd can't decode",
        "failed to unmarshal mvccpb.KeyValue: proto: illegal wireType 7",
        title="The database of {members} is damaged",
    ),
    Failure(
        Cause.DATA_DAMAGED,
        r"freepages: |already freed|invalid freelist|Page expected to be|invalid (?:meta )?page|high water mark|invalid database|checksum error|file size too small|(?:failed to|cannot) open database|cannot free page|(?:fault |assertion failed).*(?:bbolt|boltdb/bolt)\.",
        "The pages of its db file are cut short, zeroed or overwritten",
        "panic: freepages: failed to get all reachable pages (page 5: multiple references)",
        title="The database of {members} is damaged",
    ),
    Failure(
        Cause.DATA_DAMAGED,
        r"runtime error.*(?:bbolt|boltdb/bolt)\.",
        "It crashed while it used its db file. Damaged pages do that, and in 3.3 so does a full disk",
        "panic: runtime error: index out of range go.etcd.io/bbolt.(*Cursor).search",
        title="{members} crashed in its database",
        could_be=(Cause.DISK_FULL,),
    ),
)
