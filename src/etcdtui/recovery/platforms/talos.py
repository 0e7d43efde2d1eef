"""Talos: there is no shell on a node, so every command is talosctl on the user's own machine."""

from etcdtui import units
from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms.managed import Managed, keep_trying, once
from etcdtui.recovery.platforms.platform import needs_log_of
from etcdtui.recovery.platforms.signs import Sign, Where
from etcdtui.recovery.procedures.quota import DELETE_KEYS, leader_last, raised_quota_bytes
from etcdtui.recovery.server import Server, listed
from etcdtui.recovery.shell import all_of, needs, quoted
from etcdtui.recovery.step import Step, change, look

_WIPE = "reset --graceful=false --reboot --system-labels-to-wipe=EPHEMERAL"
_LOOKS = {
    Look.DISK_LOAD: "read /proc/diskstats",
    Look.DISK_SPACE: "mounts",
    Look.MOUNT: "read /proc/mounts",
    Look.KERNEL_LOG: "dmesg | grep -iE 'killed process|i/o error|fs error' | tail -20",
    Look.MANAGER_LOG: "service etcd",
    Look.MEMORY: "memory",
    Look.CPU: "read /proc/pressure/cpu",
    Look.CLIENTS: "netstat --tcp",
    Look.LISTENERS: "netstat --listening --programs",
    Look.CLOCK: "time",
    Look.NAMES: "get resolvers",
    Look.PEER_PORTS: "netstat --tcp",
    Look.MEMBERS: "etcd members",
    Look.STATUS: "etcd status",
}


class Talos(Managed):
    name = "talos"
    title = "Talos"
    guide = "https://www.talos.dev/latest/advanced/disaster-recovery/"
    signs = (
        Sign(Where.SETTINGS, r"^/system/secrets/", "its certificates"),
        Sign(Where.PATH, r"service-logs/etcd\.log", "the path of its log"),
        Sign(Where.WRAPPER, r"^\d+(?:\.\d+){3}: ", "the address before each line"),
    )
    caveats = ("Run every command on your own machine, in one folder.",)
    own_looks = {look: _LOOKS.get(look, "") for look in Look}
    flags_are_in = "give it under cluster.etcd.extraArgs in the machine's config, and reboot"
    saved_prefix = "etcd-saved-"

    @staticmethod
    def _node(server: Server) -> str:
        return server.address or server.host_name

    def _at(self, *servers: Server) -> str:
        for server in (each for each in servers if not self._node(each)):
            raise needs_log_of(server.described, "the address")
        if not servers:
            raise needs_log_of("a healthy node", "the address")
        return f"talosctl -n {','.join(map(self._node, servers))}"

    def _look_step(self, server: Server, what: Look, command: str) -> Step:
        text = f"{what.value.text}, on {server.described}"
        return look(None, text, f"{self._at(server)} {command}", "no error")

    def look(self, what: Look, server: Server, since_us: int, path: str = "") -> list[Step]:
        return super().look(what, server, since_us, path) if self._node(server) else []

    def _have_a_quorum(self, servers: list[Server]) -> str:
        """Return the guard that these members have a quorum, which listing the alarms needs."""
        return all_of(*(f"{self._at(each)} etcd alarm list" for each in servers))

    def _begin(self, servers: list[Server]) -> list[Step]:
        """Save the logs, which a reset or a reboot deletes."""
        logs = (
            f"{self._at(each)} logs etcd >>{self.saved}/{each.label}.log"
            for each in servers
            if self._node(each)
        )
        command = all_of(f"mkdir -p {self.saved}", *logs)
        return [change(None, f"Save etcd's logs in {self.saved}", command, "no output")]

    def _back_up(self, server: Server) -> Step:
        command = f"{self._at(server)} etcd snapshot {self.saved}/snapshot.db"
        return change(
            None,
            "Save a backup of the cluster",
            f"{self._has_backup} ||\n  {command}",
            "“etcd snapshot saved”",
        )

    @property
    def _has_backup(self) -> str:
        return f"[ -s {self.saved}/snapshot.db ]"

    @property
    def _needs_backup(self) -> str:
        return needs(self._has_backup, "save the backup first")

    def check(self, server: Server) -> list[Step]:
        if not self._node(server):
            return []
        command = all_of(
            keep_trying(self._have_a_quorum([server])), f"{self._at(server)} etcd members"
        )
        return [
            look(None, "Check the result", command, "no alarm, and LEARNER false for each member")
        ]

    def restart_plainly(self, server: Server, text: str) -> list[Step]:
        if not self._node(server):
            return super().restart_plainly(server, text)
        can_cope = self.situation.can_do_without(server) and server.state.serves
        guard = self._have_a_quorum(self.situation.healthy_besides(server)) if can_cope else ""
        command = all_of(guard, f"{self._at(server)} reboot")
        return [change(None, f"{text}, by rebooting {server.described}", command, "“done”")]

    def start_member(self, server: Server) -> list[Step]:
        return self.restart_plainly(server, "Start etcd")

    def sync_clock(self, server: Server) -> list[Step]:
        return [change(None, f"Give {server.described} a reachable server in machine.time.servers")]

    def _remove(self, server: Server) -> Step:
        others = self.situation.healthy_besides(server)
        member_id = self.known_id(server)
        remove = f"{self._at(*others[:1])} etcd remove-member {member_id}"
        command = all_of(self._needs_backup, self._have_a_quorum(others), remove)
        return change(None, f"Remove {server.described} from the cluster", command, "no output")

    def _wipe(self, server: Server, *guards: str) -> Step:
        """Copy a member's data to the user's machine, and then reset its node, which deletes it."""
        folder = f"{self.saved}/data-of-{server.label}"
        # Each try has its own folder: one that follows a wipe must not replace the copy.
        copy = f"{self._at(server)} cp /var/lib/etcd $(mktemp -d {folder}-XXXX)"
        command = once(f"{folder}.wiped", list(guards), copy, f"{self._at(server)} {_WIPE}")
        text = f"Copy the data of {server.described} to your machine, and then wipe it there"
        return change(None, text, command, "the node's reboot")

    def replace_member(self, server: Server) -> list[Step]:
        others = self.situation.healthy_besides(server)
        remove = [] if self.situation.is_removed(server) else [self._remove(server)]
        steps = [
            *self._begin([server, *others]),
            self._back_up(others[0]),
            *remove,
            self._wipe(server, self._needs_backup, self._have_a_quorum(others)),
        ]
        disarm = change(None, "Allow writes again", f"{self._at(others[0])} etcd alarm disarm")
        return [*steps, disarm] if self.is_corrupt(server) else steps

    def remove_member(self, server: Server) -> list[Step]:
        others = self.situation.healthy_besides(server)
        return [*self._begin(others), self._back_up(others[0]), self._remove(server)]

    def regain_quorum(self, survivor: Server, rest: list[Server]) -> list[Step]:
        return self.restore(survivor, "", rest)

    def restore(self, server: Server, snapshot: str, rest: list[Server]) -> list[Step]:
        source = quoted(snapshot) if snapshot else f"{self.saved}/db"
        has_source = needs(f"[ -s {source} ]", "there is nothing to restore from yet")
        copy = all_of(
            needs(f"[ ! -e {source} ]", "that was done already"),
            f"part=$(mktemp -d {self.saved}/copying-XXXX)",
            f"{self._at(server)} cp /var/lib/etcd/member/snap/db $part",
            f"mv $part/db {source}",
        )
        text = f"Copy the database of {server.described} to your machine"
        # A node that can't be reached, such as one that reboots, shows nothing about the quorum.
        has_no_quorum = all_of(
            keep_trying(f"{self._at(server)} version >/dev/null"),
            needs(f"! {self._at(server)} etcd alarm list", "it has a quorum"),
            self.gone_are_silent(rest),
        )
        everyone = [*rest, server]
        waits = (keep_trying(f"{self._at(s)} service etcd | grep Preparing") for s in everyone)
        skip = "" if snapshot and not snapshot.endswith("/db") else " --recover-skip-hash-check"
        bootstrap = f"{self._at(server)} bootstrap --recover-from={source}{skip}"
        return [
            *self._begin(everyone),
            *([] if snapshot else [change(None, text, copy, "no output")]),
            *(self._wipe(each, has_source, has_no_quorum) for each in everyone),
            change(
                None,
                f"Restore it on {server.described}, once etcd waits on {listed(everyone)}. "
                "The others join by themselves",
                all_of(has_source, *waits, bootstrap),
                "“recovering from snapshot”",
            ),
        ]

    def free_quota(self, servers: list[Server]) -> list[Step]:
        steps = [*self._begin(servers), self._back_up(servers[0])]
        for server in leader_last(servers):
            text = f"Give the unused space of {server.described} back. It is blocked meanwhile"
            steps.append(change(None, text, f"{self._at(server)} etcd defrag", "no output"))
        if new_bytes := raised_quota_bytes(self.situation):
            patch = f'{{cluster: {{etcd: {{extraArgs: {{quota-backend-bytes: "{new_bytes}"}}}}}}}}'
            for server in leader_last(servers):
                text = f"Raise the quota of {server.described} to {units.size(new_bytes)}"
                command = f"{self._at(server)} patch machineconfig --mode=staged --patch '{patch}'"
                steps.append(change(None, text, command, "“Staged configuration”"))
                steps += self.restart_plainly(server, "Apply that")
        disarm = f"{self._at(servers[0])} etcd alarm disarm"
        return [
            *steps,
            change(None, "Allow writes again", disarm, "the alarms"),
            change(None, DELETE_KEYS),
        ]

    def renew_certificates(self, servers: list[Server]) -> list[Step]:
        text = "Let Talos issue the certificates anew"
        return [step for each in servers for step in self.restart_plainly(each, text)]
