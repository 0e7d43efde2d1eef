"""What kubeadm, systemd and Docker share: the user manages the members, by etcd's procedures."""

from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms.platform import Flags, Platform, needs_log_of
from etcdtui.recovery.procedures import address, common, members, quorum, quota, restore
from etcdtui.recovery.procedures.set_up import SHARED, Definition, defines, with_set_up
from etcdtui.recovery.server import Server, listed
from etcdtui.recovery.shell import comma_list, quoted
from etcdtui.recovery.step import Step, change


class SelfManaged(Platform):
    """A subclass defines these for each host:

    host name data saved peer_url here        variables
    etcdctl etcdutl                           with the certificates that they need
    start_etcd stop_etcd etcd_is_stopped      the first two wait for their effect
    set_flag unset_flag replace_address       on a stopped member
    """

    own_looks = {
        Look.MEMBERS: "etcdctl --endpoints=$here member list -w table",
        Look.STATUS: "etcdctl --endpoints=$here endpoint status -w fields |\n"
        "  grep -E 'ClusterID|Revision|RaftTerm|RaftIndex|Errors'",
    }

    def definitions(self, server: Server) -> list[str]:
        raise NotImplementedError

    def lacking(self, server: Server) -> str:
        """Return what we would have to know of a member to define those, or ""."""
        needed = {
            "the name": server.etcd_name,
            "the data folder": server.data_folder,
            "the peer URL": server.peer_url,
            "the client URL": server.client_url,
        }
        return next((what for what, value in needed.items() if not value), "")

    def _require(self, *servers: Server) -> None:
        for server in servers:
            if lacking := self.lacking(server):
                raise needs_log_of(server.described, lacking)

    def client_certificate(self, server: Server) -> dict[str, str]:
        """Return etcdctl's variables for TLS. A peer certificate always works as a client's."""
        if not server.client_url.startswith("https"):
            return {}
        is_one_ca = server.path("peer-trusted-ca-file") == server.path("trusted-ca-file")
        side = "peer-" if is_one_ca and server.path("peer-cert-file") else ""
        files = {"CACERT": "trusted-ca-file", "CERT": f"{side}cert-file", "KEY": f"{side}key-file"}
        return {name: quoted(server.path(f)) for name, f in files.items() if server.path(f)}

    def _library(self, server: Server) -> list[Definition]:
        texts = self.definitions(server)
        if others := [each.client_url for each in self.situation.others_of(server)]:
            texts.insert(0, comma_list("others", others))
        return sorted([*SHARED, *map(defines, texts)], key=lambda each: each.is_function)

    def _save(self, server: Server, text: str, *commands: str) -> list[Step]:
        """Return the step that makes the folder `$saved`, and fills it with these commands."""
        commands = ('mkdir -p -m 700 "$saved"', *commands, 'echo "$saved"')
        expect = "the folder that gets this host's logs, backups and old data"
        return [common.guarded(server, text, *commands, expect=expect)]

    def finish(self, steps: list[Step]) -> list[Step]:
        servers = {each.name: each for each in self.situation.servers if not self.lacking(each)}
        return with_set_up(steps, servers, self._library)

    def look(self, what: Look, server: Server, since_us: int, path: str = "") -> list[Step]:
        command = self.own_looks.get(what, "")
        if "$" in command and self.lacking(server):
            return []
        if "$here" in command and not server.state.is_running:
            return []
        return super().look(what, server, since_us, path)

    def compare_hashes(self, server: Server) -> list[Step]:
        return [] if self.lacking(server) else [members.compare_hashes(server)]

    def check(self, server: Server) -> list[Step]:
        return [] if self.lacking(server) else [common.check(server)]

    def restart(self, server: Server, text: str, flags: Flags) -> list[Step]:
        if self.lacking(server):
            return super().restart(server, text, flags)
        return [common.restart(self.situation, server, text, flags)]

    def start_member(self, server: Server) -> list[Step]:
        return super().start_member(server) if self.lacking(server) else [common.start(server)]

    def retire(self, server: Server) -> list[Step]:
        if self.lacking(server) or not self.situation.others_of(server):
            return super().retire(server)
        text = "Stop etcd for good. Its data stays where it is"
        return [common.guarded(server, text, "can_be_spared", "stop_etcd", self.disable)]

    disable = ""  # keeps a stopped member from starting with its host

    def replace_member(self, server: Server) -> list[Step]:
        self._require(server)
        return members.replace_member(self.situation, server)

    def remove_member(self, server: Server) -> list[Step]:
        healthy = self.situation.healthy
        on = next((each for each in healthy if not self.lacking(each)), healthy[0])
        self._require(on)
        return members.remove_member(on, server, self.situation.id_of(server))

    def regain_quorum(self, survivor: Server, rest: list[Server]) -> list[Step]:
        self._require(survivor, *rest)
        return quorum.regain_quorum(self.situation, survivor, rest)

    def restore(self, server: Server, snapshot: str, rest: list[Server]) -> list[Step]:
        self._require(server, *rest)
        is_unproven = not rest and self.situation.may_have_unknown_members
        return [
            *([restore.check_it_is_alone(server)] if is_unproven else []),
            *self.stop_clients([server, *rest]),
            *restore.restore(self.situation, server, snapshot, rest),
            *self.start_clients([server, *rest]),
        ]

    def stop_clients(self, servers: list[Server]) -> list[Step]:
        return [change(None, "Stop every program that uses this etcd, such as API servers")]

    def start_clients(self, servers: list[Server]) -> list[Step]:
        return [change(None, "Start those programs again, and restart any that cache their data")]

    def free_quota(self, servers: list[Server]) -> list[Step]:
        if not (known := [each for each in servers if not self.lacking(each)]):
            self._require(*servers)
        steps = quota.free_quota(self.situation, known)
        if unknown := [each for each in servers if each not in known]:
            text = (
                f"Run etcdtui steps with the log of {listed(unknown)} too. Each member needs its "
                "own defragmentation, and the alarm comes back until all have had it"
            )
            steps.append(change(None, text))
        return steps

    def renew_certificates(self, servers: list[Server]) -> list[Step]:
        steps = []
        for server in servers:
            paths = dict.fromkeys(filter(None, map(server.path, ("cert-file", "peer-cert-file"))))
            what = " and ".join(paths) or "its certificates"
            text = f"Issue {what} anew from the same CA, with the same names and addresses"
            steps.append(change(server.name, text))
        return steps + [s for each in servers for s in self.restart(each, "Restart etcd", {})]

    def certificates_for_the_new_address(self, server: Server) -> list[Step]:
        if not server.peer_url.startswith("https") and not server.client_url.startswith("https"):
            return []
        text = "Issue its server and peer certificates anew from the same CA, for the new address"
        return [change(server.name, text)]

    def change_address(self, server: Server, old: str) -> list[Step]:
        self._require(server)
        reissue = self.certificates_for_the_new_address(server)
        return address.change_address(self.situation, server, old, reissue)

    def finish_joining(self, server: Server) -> list[Step]:
        can_be_done = not self.lacking(server) and self.situation.others_of(server)
        return [members.promote(server)] if can_be_done else []

    def take_out_forcing(self, server: Server) -> list[Step]:
        if self.lacking(server):
            return super().take_out_forcing(server)
        return [quorum.take_out_the_flag(server)]
