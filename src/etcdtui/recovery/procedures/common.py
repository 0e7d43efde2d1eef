"""Steps that several procedures share."""

from collections.abc import Mapping

from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import all_of, if_else
from etcdtui.recovery.situation import Situation
from etcdtui.recovery.step import Step, change, look

NO_OUTPUT = "no output"
PATIENTLY = "--command-timeout=10m"  # etcdctl gives up after 5 s otherwise


def guarded(server: Server, text: str, *commands: str, expect: str = NO_OUTPUT) -> Step:
    """Make a change that runs only in a shell that was set up for this member."""
    return change(server.name, text, all_of(f"is_host {server.label}", *commands), expect)


def unless(test: str, why: str, *commands: str) -> str:
    """Write commands that are skipped, with a word on why, once their effect is there."""
    return if_else(test, f"echo '{why}'", all_of(*commands))


def others_can_cope(situation: Situation, server: Server) -> str:
    """Return the guard that keeps a restart from costing the quorum, where one could be kept."""
    return "can_be_spared" if situation.can_do_without(server) else ""


def back_up(server: Server, endpoint: str = "${others%%,*}") -> Step:
    """Save a snapshot on this member's host, by default from the first of the others."""
    save = f'etcdctl --endpoints={endpoint} {PATIENTLY} snapshot save "$saved/snapshot.db"'
    return guarded(
        server,
        "Save a backup of the cluster",
        unless(
            '[ -s "$saved/snapshot.db" ]',
            "It is saved already.",
            f"in_quorum {endpoint}",
            'has_room "$saved"',
            save,
        ),
        expect="“Snapshot saved”",
    )


def copy_data(server: Server) -> Step:
    """Copy the data of a stopped member. The copy gets its name only when it is whole."""
    return guarded(
        server,
        "Copy its data as it is now",
        unless(
            '[ -d "$saved/copy" ]',
            "It is copied already.",
            "etcd_is_stopped",
            'has_room "$saved"',
            'mkdir -p "$saved/copying"',
            'cp -a "$data/." ${wal:+"$wal"} "$saved/copying"',
            'mv "$saved/copying" "$saved/copy"',
        ),
    )


def start(server: Server) -> Step:
    """Start a member on the data that it has. With none, it could found an empty cluster."""
    return guarded(server, "Start etcd with the data that it has", "has_data", "start_etcd")


def restart(
    situation: Situation, server: Server, text: str, flags: Mapping[str, str | None]
) -> Step:
    """Restart a member with flags changed. A flag whose value is None is taken out."""
    edits = (f"set_flag {n} {value}" if value else f"unset_flag {n}" for n, value in flags.items())
    is_serving = server in situation.healthy and situation.has_quorum
    return guarded(
        server,
        text,
        # One that has never run has no data to lose, and needs none to start.
        "has_data" if server.state.is_running or not situation.seems_new(server) else "",
        others_can_cope(situation, server) if is_serving else "",
        "stop_etcd",
        *edits,
        "start_etcd",
        "wait_for in_quorum $here" if situation.has_quorum else "",
    )


def check(server: Server) -> Step:
    return look(
        server.name,
        "Check the result",
        all_of(
            "wait_for etcdctl --endpoints=$here endpoint health --cluster",
            "etcdctl --endpoints=$here endpoint status --cluster -w table",
        ),
        "“is healthy” for each member, one leader, no learner and no errors",
    )
