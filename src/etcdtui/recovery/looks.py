"""Things to look at on a member's host, with the commands that any Linux host has for them."""

from dataclasses import dataclass
from enum import Enum


@dataclass(frozen=True)
class _Row:
    text: str
    expect: str
    # `{data}` is etcd's data folder, `{process}` the program that runs it, `{since}` a time shortly
    # before the fault, `{peers}` the other members as HOST/PORT, and `{path}` the file or the name
    # in question.
    command: str = ""


class Look(Enum):
    """Each is a thing to look at. A platform gives its own command where this one won't work."""

    DISK_LOAD = _Row(
        "See how busy the disks are",
        "a w_await under 10 ms on etcd's disk. More means that it is slow, or shared",
        "iostat -dx 1 3 2>/dev/null || cat /proc/diskstats",
    )
    DISK_SPACE = _Row(
        "See whether space or inodes ran out",
        "100% in one of the two",
        "df -h {data}; df -i {data}",
    )
    MOUNT = _Row(
        "See which device holds the data, and how it is mounted",
        "etcd's own volume, with “rw”",
        "findmnt -T {data}",
    )
    KERNEL_LOG = _Row(
        "Read what the kernel logged then, in any boot",
        "a killed process, a disk error or a new boot (“Linux version”)",
        "journalctl _TRANSPORT=kernel --since=@{since} |\n"
        "  grep -iE 'killed process|i/o error|fs error|blocked for|linux version' |\n"
        "  head -20",
    )
    MANAGER_LOG = _Row("Read who stopped etcd", "a failed probe, a timeout or a request to stop")
    MEMORY = _Row(
        "See how much memory there is",
        "more available than the size of etcd's database",
        "grep -E 'MemTotal|MemAvailable' /proc/meminfo",
    )
    CPU = _Row(
        "See how busy the processors are",
        "idle time (id) left, no stolen time (st), and no swapping (si, so)",
        "vmstat 1 3 2>/dev/null || cat /proc/loadavg",
    )
    FILE_LIMIT = _Row(
        "See etcd's limit on open files",
        "65536 or more",
        "for pid in $(pgrep -x {process}); do grep 'open files' /proc/$pid/limits; done",
    )
    CLIENTS = _Row(
        "Count each client's connections",
        "the busiest address first",
        "ss -Htn state established 'sport = :{port}' | awk '{{print $4}}' |\n"
        "  sed 's/:[0-9]*$//' | sort | uniq -c | sort -rn | head",
    )
    LISTENERS = _Row(
        "See who listens on which port", "the program that has etcd's port", "ss -ltnp"
    )
    LOCK = _Row(
        "See who has the database open",
        "another process. With none, a large database is only slow to load",
        "fuser -v {data}/member/snap/db || echo 'No one has.'",
    )
    OWNER = _Row(
        "See who owns the path, and each folder above it",
        "the user that runs etcd, with mode 700 on the data folder",
        "namei -l {path}",
    )
    CLOCK = _Row("Check the clock", "“System clock synchronized: yes”", "timedatectl | cat")
    PEER_PORTS = _Row(
        "Try each other member's peer port",
        "“open” for each",
        "for peer in {peers}; do\n"
        '  timeout 3 bash -c "</dev/tcp/$peer" && echo "$peer is open" ||\n'
        '    echo "$peer is CLOSED"\n'
        "done",
    )
    ROUND_TRIPS = _Row(
        "Time the round trips to the other members",
        "no loss, and under 50 ms",
        'for peer in {peers}; do ping -q -c 5 "${{peer%/*}}" | tail -2; done',
    )
    NAMES = _Row("Look the name up", "an address", "getent hosts {path} || echo 'It has none.'")
    CERTIFICATE = _Row(
        "Read the certificate",
        "dates around today, this host's address, and the issuer that the others trust",
        "openssl x509 -noout -text -in {path} |\n  grep -E 'Issuer:|Not |DNS:|IP Address:|TLS Web'",
    )
    MEMBERS = _Row("List the members", "the same members from each, all “started”")
    STATUS = _Row("Ask the member how it stands", "its cluster id, revision and raft index")
