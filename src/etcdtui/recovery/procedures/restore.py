"""Restore a snapshot, or a member's own database, as a cluster of one that the rest join."""

from etcdtui.recovery.procedures.common import back_up, guarded, unless
from etcdtui.recovery.procedures.members import rejoin
from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import quoted
from etcdtui.recovery.situation import Situation
from etcdtui.recovery.step import Step, look

# Kubernetes' caches miss a step back in revisions. A billion is more than a week of heavy writing.
_BUMP = "--bump-revision=1000000000 --mark-compacted"
_IS_IN_PLACE = '[ -e "$saved/restored/in-place" ]'
# The WAL, the snap files and the database each keep the members' peer URLs as JSON.
_NO_OTHER_MEMBER = """
    if grep -rsaohE 'peerURLs[\\":[]+[^"\\]+' "$data/member" ${wal:+"$wal"} |
      grep -vFm3 "$peer_url"; then
      fail "its data names other members: run etcdtui on their logs too"
    fi"""


def _can_bump(server: Server) -> bool:
    return not server.is_older_than(3, 4, 27) and not (3, 5) <= server.version < (3, 5, 10)


def check_it_is_alone(server: Server) -> Step:
    text = "Check that its data names no other member"
    return look(server.name, text, f"is_host {server.label} &&\n{_NO_OTHER_MEMBER}", "no output")


def _unpack(situation: Situation, server: Server, snapshot: str, is_alone: str) -> Step:
    # Before 3.6 some images have no etcdutl, and from 3.6 etcdctl can't restore.
    tool = "etcdctl" if server.is_older_than(3, 6) else "etcdutl"
    is_bare_db = not snapshot or snapshot.endswith("/snap/db")
    source = quoted(snapshot) if snapshot else '"$data/member/snap/db"'
    flags = [
        '--data-dir="$work/data" --name=$name',
        "--initial-cluster=$name=$peer_url --initial-advertise-peer-urls=$peer_url",
        # A token of its own gives it a new cluster id, so that no old member can disturb it.
        f"--initial-cluster-token=restored-{situation.stamp}",
        "--skip-hash-check" if is_bare_db else "",
        _BUMP if _can_bump(server) else "",
    ]
    return guarded(
        server,
        f"Restore {snapshot or 'its own database'} into a new folder",
        unless(
            '[ -d "$saved/restored" ]',
            "It is restored already.",
            "etcd_is_stopped",
            is_alone,
            'has_room "$saved"',
            'work=$(mktemp -d "$saved/work-XXXX")',
            f'cp {source} "$work/db"',
            f'{tool} snapshot restore "$work/db" {" ".join(filter(None, flags))}',
            'mv "$work/data" "$saved/restored"',
        ),
        expect="“restored snapshot”",
    )


def restore(situation: Situation, server: Server, snapshot: str, rest: list[Server]) -> list[Step]:
    """Restore `snapshot` on this member, or with none, the member's own database."""
    is_alone = _NO_OTHER_MEMBER if not rest and situation.may_have_unknown_members else ""
    stops = [
        guarded(each, "Stop etcd", unless(done, "That was done already.", "stop_etcd"))
        for each in [*rest, server]
        for done in [_IS_IN_PLACE if each is server else '[ -s "$saved/snapshot.db" ]']
        if not each.is_set_aside
    ]
    swap = guarded(
        server,
        "Move the old data aside, and put the restored data in its place",
        unless(
            _IS_IN_PLACE,
            "That was done already.",
            '{ [ -d "$saved/restored/member" ] || fail "restore first"; }',
            "set_data_aside",
            'mkdir -p "$data"',
            'chown -R --reference="$data" "$saved/restored"',
            'cp -a "$saved/restored/member" "$data/"',
            'mv "$data/member/wal" "$wal"' if server.path("wal-dir-dedicated") else "",
            'touch "$saved/restored/in-place"',
        ),
    )
    start = guarded(
        server,
        "Start etcd on the restored data",
        f'{{ {_IS_IN_PLACE} || fail "put the restored data in place first"; }}',
        "start_etcd",
        "wait_for in_quorum $here",
    )
    return [
        *stops,
        _unpack(situation, server, snapshot, is_alone),
        swap,
        start,
        *(step for each in rest for step in (back_up(each), *rejoin(situation, each))),
    ]
