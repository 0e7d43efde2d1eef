"""k0s: each controller runs etcd, which clients can reach only on that host's loopback."""

from etcdtui import units
from etcdtui.recovery.answers import snapshot_of
from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms.managed import Managed, keep_trying, once, read_revision
from etcdtui.recovery.platforms.platform import needs_log_of
from etcdtui.recovery.platforms.signs import Sign, Where
from etcdtui.recovery.procedures.quota import (
    COUNT_KEYS,
    DELETE_KEYS,
    leader_last,
    raised_quota_bytes,
)
from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import all_of, needs, quoted
from etcdtui.recovery.step import Step, change, look

_DATA = "/var/lib/k0s/etcd"
_PKI = "/var/lib/k0s/pki/etcd"
_ETCDCTL = (
    f"etcdctl --endpoints=https://127.0.0.1:2379 --cacert={_PKI}/ca.crt "
    f"--cert={_PKI}/server.crt --key={_PKI}/server.key --command-timeout=10m"
)
_IS_READY = "k0s kubectl get --raw=/readyz/etcd"


class K0s(Managed):
    name = "k0s"
    title = "k0s"
    guide = "https://docs.k0sproject.io/stable/remove_controller/"
    signs = (
        Sign(Where.HOST, r"/k0s/", "its folders"),
        Sign(Where.SETTINGS, r"/k0s/", "its data folder"),
        Sign(Where.WRAPPER, r'component="?etcd|\bk0s\[\d+\]:', "k0s's words around its lines"),
    )
    data_folder = _DATA
    own_looks = {
        Look.MANAGER_LOG: "journalctl -u k0scontroller --since=@{since} |\n"
        "  grep -E 'systemd\\[|etcd.*(exit|respawn)' | head -30",
        Look.MEMBERS: "k0s etcd member-list",
    }
    flags_are_in = (
        "give it under spec.storage.etcd.extraArgs in k0s.yaml, and restart k0scontroller"
    )

    def save_evidence(self, server: Server) -> list[Step]:
        command = all_of(
            f"journalctl -u k0scontroller -o short-precise -n 200000 >{self.saved}/journal.log",
            f"{{ [ -s {self.saved}/unit ] || systemctl cat k0scontroller >{self.saved}/unit; }}",
        )
        return [
            change(
                server.name, f"Save the journal and the unit in {self.saved}", command, "no output"
            )
        ]

    def check(self, server: Server) -> list[Step]:
        command = all_of(keep_trying(_IS_READY), "k0s etcd member-list")
        return [look(server.name, "Check the result", command, "“ok”, and every controller")]

    def start_member(self, server: Server) -> list[Step]:
        command = all_of(f"ls -d {_DATA}/member", "systemctl start k0scontroller")
        return [change(server.name, "Start k0s with the data that it has", command, "its folder")]

    def restart_plainly(self, server: Server, text: str) -> list[Step]:
        wait = f"sleep 10 && {keep_trying(_IS_READY)}" if self.situation.has_quorum else ""
        command = all_of(f"ls -d {_DATA}/member", "systemctl restart k0scontroller", wait)
        return [change(server.name, text, command, "“ok”")]

    def _healthy(self, server: Server) -> Server:
        if self.situation.founder:
            return self.situation.founder
        if not (others := self.situation.healthy_besides(server)):
            raise needs_log_of("a healthy controller", "the name")
        return others[0]

    def _back_up(self, server: Server) -> Step:
        command = all_of(_IS_READY, f"k0s backup --save-path={self.saved}")
        return change(server.name, "Save a backup of the cluster", command, "the archive's name")

    def _leave(self, server: Server) -> Step:
        if not server.address:
            raise needs_log_of(server.described, "the peer address")
        leave = f"k0s etcd leave --peer-address {server.address}"
        command = once(f"{self.saved}/left-{server.label}", [_IS_READY], leave)
        text = f"Remove {server.described} from the cluster"
        return change(self._healthy(server).name, text, command, "“Successfully deleted”")

    def _reset(self, server: Server, *guards: str) -> Step:
        """Copy a controller's data and reset it. `k0s reset` deletes the data and the unit."""
        command = once(
            f"{self.saved}/reset",
            [*guards, f"grep ^ExecStart= {self.saved}/unit"],
            "systemctl stop k0scontroller",
            f"cp -a {_DATA} /var/lib/k0s/pki {self.saved}",
            "k0s reset",
        )
        text = "Copy its data, and reset the controller. Then reboot it, as k0s asks"
        return change(server.name, text, command, "“k0s cleanup operations done”")

    def _install(self, server: Server, guard: str, flag: str) -> Step:
        command = all_of(
            guard,
            f"flags=$(sed -n 's/^ExecStart=.*k0s.* controller//p' {self.saved}/unit |\n"
            "  sed 's/--token-file=[^ ]*//')",
            f"k0s install controller $flags{flag}",
            "k0s start",
            keep_trying(_IS_READY),
        )
        return change(server.name, "Install it with its old flags, and start it", command, "“ok”")

    def _rejoin(self, server: Server) -> list[Step]:
        """Reset a controller and join it with a token. Without one, it founds a new cluster."""
        token, healthy = f"{self.saved}/token", self._healthy(server)
        create = all_of(
            _IS_READY, f"(umask 077; k0s token create --role=controller --expiry=4h >{token})"
        )
        has_token = needs(f"[ -s {token} ]", "copy the token here first")
        return [
            change(healthy.name, "Make a join token. Only a healthy cluster can", create, "“ok”"),
            change(None, f"Copy {token} from {healthy.name} to the same path on {server.name}"),
            self._reset(server, has_token),
            self._install(server, has_token, f" --token-file={token}"),
        ]

    def replace_member(self, server: Server) -> list[Step]:
        leave = [] if self.situation.is_removed(server) else [self._leave(server)]
        return [self._back_up(self._healthy(server)), *leave, *self._rejoin(server)]

    def remove_member(self, server: Server) -> list[Step]:
        return [self._back_up(self._healthy(server)), self._leave(server)]

    def regain_quorum(self, survivor: Server, rest: list[Server]) -> list[Step]:
        return self.restore(survivor, snapshot_of(self.situation.answers)[1], rest)

    def restore(self, server: Server, snapshot: str, rest: list[Server]) -> list[Step]:
        if not snapshot:
            text = "Don't reset any controller yet. The only way back is k0s restore, from a backup"
            raise self.needs_snapshot("It must be an archive from k0s backup", [look(None, text)])
        is_archive = f"tar -tzf {quoted(snapshot)} >/dev/null"
        stop = all_of(needs(f"[ ! -e {self.saved}/reset ]", "it was reset already"), "k0s stop")
        stops = [change(each.name, "Stop k0s", stop, "no output") for each in rest]
        restore = once(
            f"{self.saved}/restore",
            [needs(f"[ -e {self.saved}/reset ]", "reset the controller first")],
            f"k0s restore {quoted(snapshot)}",
        )
        return [
            *stops,
            self._reset(server, is_archive, self.gone_are_silent(rest)),
            change(server.name, "Restore the archive. Later writes are lost", restore, "no error"),
            self._install(server, f"ls -d {_DATA}/member", ""),
            *(step for each in rest for step in self._rejoin(each)),
        ]

    def free_quota(self, servers: list[Server]) -> list[Step]:
        """Compact and defragment, each member on its own host: all have the same client URL."""
        first = servers[0].name
        revision = read_revision(f"{_ETCDCTL} endpoint status -w fields")
        compact = all_of(revision, f"{_ETCDCTL} compact --physical $revision")
        save = f"{_ETCDCTL} snapshot save {self.saved}/snapshot.db"
        count = f"{_ETCDCTL} get / --prefix --keys-only | {COUNT_KEYS}"
        steps = [
            change(None, "Install etcdctl on each controller, from etcd's release. k0s has none"),
            change(first, "Save a backup of the cluster", save, "“Snapshot saved”"),
            look(first, "See what fills the database", count, "the kinds with the most keys"),
            change(first, "Drop the keys' old revisions", compact, "“compacted revision”"),
            *(
                change(each.name, "Give the freed space back", f"{_ETCDCTL} defrag", "“Finished”")
                for each in leader_last(servers)
            ),
            change(first, "Allow writes again", f"{_ETCDCTL} alarm disarm", "the alarm's name"),
        ]
        if new_bytes := raised_quota_bytes(self.situation):
            text = (
                f"For more room, set quota-backend-bytes to {new_bytes} "
                f"({units.size(new_bytes)}) on each controller in turn: {self.flags_are_in}"
            )
            steps.append(change(None, text))
        return [*steps, change(None, DELETE_KEYS)]

    def renew_certificates(self, servers: list[Server]) -> list[Step]:
        text = "Restart k0s, which issues its certificates anew"
        return [step for each in servers for step in self.restart_plainly(each, text)]
