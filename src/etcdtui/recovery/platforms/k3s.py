"""k3s: etcd runs inside the server, which adds itself to the cluster and writes etcd's flags."""

import re

from etcdtui import units
from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms.managed import Managed, keep_trying, once
from etcdtui.recovery.platforms.platform import needs_log_of
from etcdtui.recovery.platforms.signs import Sign, Where
from etcdtui.recovery.procedures.quota import DELETE_KEYS, leader_last, raised_quota_bytes
from etcdtui.recovery.server import Server, listed
from etcdtui.recovery.shell import all_of, needs, quoted
from etcdtui.recovery.step import Step, change, look

NAME_SUFFIX = r"-[0-9a-f]{8}$"  # after the node's name, in the member's


class K3s(Managed):
    name = "k3s"
    title = "k3s"
    guide = "https://docs.k3s.io/datastore/backup-restore"
    signs = (
        Sign(Where.HOST, r"/rancher/k3s/", "its folders"),
        Sign(Where.SETTINGS, r"/rancher/k3s/", "its data folder"),
        Sign(Where.WRAPPER, r'\bk3s(?:\[\d+\])?:|_IDENTIFIER" ?: ?"k3s', "the journal's tag"),
        Sign(Where.PATH, r"(?:^|/)(?:k3s(?:\.log|\.service|/)|k3d-)", "the path of its log"),
        Sign(Where.NAME, NAME_SUFFIX, "its members' names"),
    )
    program = unit = "k3s"
    process = "k3s-server"
    join_port = 6443
    data_folder = "/var/lib/rancher/k3s/server/db/etcd"
    kubectl = "k3s kubectl"
    stop = "systemctl stop k3s"
    own_looks = {
        Look.MANAGER_LOG: "journalctl -u k3s --since=@{since} |\n"
        "  grep -E 'systemd\\[|level=fatal' | head -30",
        Look.MEMBERS: "k3s kubectl get nodes -l node-role.kubernetes.io/etcd=true",
    }
    flags_are_in = "give it under etcd-arg in /etc/rancher/k3s/config.yaml, and restart k3s"

    @property
    def _server(self) -> str:
        return f"/var/lib/rancher/{self.program}/server"

    @property
    def _config(self) -> str:
        return f"/etc/rancher/{self.program}/config.yaml"

    @property
    def _is_stopped(self) -> str:
        return needs(self._stopped_test, f"stop {self.title} first")

    @property
    def _stopped_test(self) -> str:
        return f"systemctl show -p ActiveState {self.unit} | grep -qE '=(inactive|failed)$'"

    def _not_after(self, marker: str) -> str:
        return needs(f"[ ! -e {self.saved}/{marker} ]", "a later step was done already")

    def _node(self, server: Server) -> str:
        """Return its name in Kubernetes."""
        if not (node := re.sub(NAME_SUFFIX, "", server.etcd_name) or server.host_name):
            raise needs_log_of(server.described, "the node's name")
        return node

    def _through(self, host: str) -> str:
        """Return kubectl, aimed at another server."""
        return f"{self.kubectl} --server=https://{host}:6443 --request-timeout=20s"

    def _other_than(self, server: Server) -> Server:
        if not (others := [each for each in self.situation.others_of(server) if each.address]):
            raise needs_log_of("a healthy server", "the address")
        return others[0]

    def _others_are_ready(self, server: Server) -> str:
        others = self.situation.others_of(server) or [self._other_than(server)]
        hosts = " ".join(quoted(each.url_host) for each in others)
        ask = f"{self._through('$other')} get --raw=/readyz/etcd"
        return f"(for other in {hosts}; do\n  {ask} || exit\ndone)"

    def _is_ready(self) -> str:
        return keep_trying(f"{self.kubectl} get --raw=/readyz/etcd")

    def save_evidence(self, server: Server) -> list[Step]:
        command = f"journalctl -u {self.unit} -o short-precise -n 200000 >{self.saved}/journal.log"
        return [change(server.name, f"Save the journal in {self.saved}", command, "no output")]

    def check(self, server: Server) -> list[Step]:
        command = all_of(self._is_ready(), self.own_looks[Look.MEMBERS])
        return [look(server.name, "Check the result", command, "“ok”, and each server Ready")]

    def _back_up(self, server: Server) -> Step:
        command = f"{self.program} etcd-snapshot save"
        return change(server.name, "Save a backup of the cluster", command, "“Snapshot … saved”")

    def _copy(self, server: Server) -> Step:
        copy = f"cp -aT {self._server}/db {self.saved}/copy"
        command = once(f"{self.saved}/copied", [self._is_stopped], copy)
        return change(server.name, "Copy its data as it is now", command, "no output")

    def _start(self, server: Server, *guards: str) -> Step:
        command = all_of(*guards, f"systemctl start --no-block {self.unit}", self._is_ready())
        return change(server.name, f"Start {self.title}", command, "“ok”")

    def start_member(self, server: Server) -> list[Step]:
        # Without data, the first server would found an empty cluster.
        return [self._start(server, f"ls -d {self._server}/db/etcd/member")]

    def restart_plainly(self, server: Server, text: str, *edits: str) -> list[Step]:
        can_cope = self.situation.can_do_without(server) and server.state.serves
        command = all_of(
            f"ls -d {self._server}/db/etcd/member",
            self._others_are_ready(server) if can_cope else "",
            *edits,
            f"systemctl restart --no-block {self.unit}",
            f"sleep 10 && {self._is_ready()}" if self.situation.has_quorum else "",
        )
        return [change(server.name, text, command, "“ok”")]

    def _rejoin(self, server: Server) -> list[Step]:
        """Let a stopped server join afresh. It needs `server:` before it loses its data."""
        drop_in = f"{self._config}.d/90-rejoin.yaml"
        url = f"https://{self._other_than(server).url_host}:{self.join_port}"
        point = all_of(
            f"token=$(cat {self._server}/token)",
            f"mkdir -p {self._config}.d",
            f"(umask 077; printf 'server: %s\\ntoken: %s\\n' {url} \"$token\" >{drop_in})",
        )
        set_aside = all_of(
            self._is_stopped,
            f"grep '^server:' {drop_in}",
            self._others_are_ready(server),
            f"mv -T {self._server}/db {self.saved}/db",
        )
        return [
            change(
                server.name,
                "Set server: and the token. Without them and without data, it would found an "
                "empty cluster",
                point,
                "no output",
            ),
            change(
                server.name,
                "Move its old data aside, with its local snapshots",
                set_aside,
                "“ok” from each other server. Pasted again, it fails and changes nothing",
            ),
            self._start(server, f"grep '^server:' {drop_in}"),
        ]

    def _delete_node(self, server: Server, through: str) -> str:
        return f"{through} delete node {self._node(server)} --ignore-not-found"

    def replace_member(self, server: Server) -> list[Step]:
        others = listed(self.situation.others_of(server))
        stop = all_of(self._not_after("db"), self._others_are_ready(server), self.stop)
        kubectl = self._through(self._other_than(server).url_host)
        delete = all_of(self._is_stopped, self._delete_node(server, kubectl))
        return [
            self._back_up(self._other_than(server)),
            change(server.name, f"Stop {self.title}, once {others} are ready", stop, "“ok”"),
            change(server.name, "Delete its node, which removes the member", delete, "“deleted”"),
            *self._rejoin(server),
        ]

    def remove_member(self, server: Server) -> list[Step]:
        on = self._other_than(server)
        text = f"Delete the node of {server.described}, which removes the member"
        if server.member.is_only_an_id:
            return [self._back_up(on), change(on.name, text)]
        return [self._back_up(on), change(on.name, text, self._delete_node(server, self.kubectl))]

    def _reset(self, server: Server, rest: list[Server], text: str, flag: str) -> list[Step]:
        """Stop every server, make one of them a cluster of its own, and let the rest join."""
        stops = [
            change(
                each.name,
                f"Stop {self.title}",
                all_of(self._not_after("reset" if each is server else "db"), self.stop),
                "no output",
            )
            for each in [*rest, server]
        ]
        unset = (
            f"find {self._config.rpartition('/')[0]} -name '*.yaml' -path '*/config.yaml*' "
            "-exec sed -i 's/^server:/#server:/' {} +"
        )
        is_copied = needs(f"[ -e {self.saved}/copied ]", "copy the data first")
        reset = once(
            f"{self.saved}/reset",
            [self._is_stopped, is_copied, self.gone_are_silent(rest)],
            f"{self.program} server --cluster-reset{flag}",
        )
        return [
            *stops,
            self._copy(server),
            change(
                server.name,
                "Comment out server:, with which a reset is refused",
                unset,
                "no output",
            ),
            change(server.name, text, reset, "“cluster membership has been reset”"),
            *self.start_member(server),
            *(step for each in rest for step in self._rejoin(each)),
        ]

    def regain_quorum(self, survivor: Server, rest: list[Server]) -> list[Step]:
        text = "Reset it to a cluster of one. Writes that it never received are lost"
        return self._reset(survivor, rest, text, "")

    def restore(self, server: Server, snapshot: str, rest: list[Server]) -> list[Step]:
        if not snapshot:
            raise self.needs_snapshot(f"{self.title} keeps its own in {self._server}/db/snapshots")
        flag = f" --cluster-reset-restore-path={quoted(snapshot)}"
        return self._reset(server, rest, f"Restore {snapshot}", flag)

    def free_quota(self, servers: list[Server]) -> list[Step]:
        edits, text = [], f"Restart {self.title}, which defragments it and clears the alarm"
        if new_bytes := raised_quota_bytes(self.situation):
            text += f", with a quota of {units.size(new_bytes)}"
            edits = [
                f"mkdir -p {self._config}.d",
                f"echo 'etcd-arg+: [quota-backend-bytes={new_bytes}]' "
                f">{self._config}.d/90-quota.yaml",
            ]
        in_turn = leader_last(servers)
        first = servers[0]
        # Saving a snapshot takes a running server, and a full database can keep it from starting.
        stop = change(
            first.name, f"Stop {self.title}", all_of(self._not_after("copied"), self.stop)
        )
        can_answer = len(self.situation.voters) > 1
        return [
            *([self._back_up(first)] if can_answer else [stop, self._copy(first)]),
            *(step for each in in_turn for step in self.restart_plainly(each, text, *edits)),
            look(
                first.name,
                "See what fills the database",
                f"{self.kubectl} get --raw=/metrics | grep '^apiserver_storage_objects' |\n"
                "  sort -gk2 | tail",
                "the ten kinds with the most objects",
            ),
            change(None, DELETE_KEYS),
        ]

    def renew_certificates(self, servers: list[Server]) -> list[Step]:
        text = f"Restart {self.title}, which renews the certificates that are near their end"
        return [step for each in servers for step in self.restart_plainly(each, text)]

    def reissue_certificates(self, server: Server) -> list[Step]:
        rotate = (self.stop, f"{self.program} certificate rotate --service etcd")
        return self.restart_plainly(server, "Issue etcd's certificates anew", *rotate)

    def change_address(self, server: Server, old: str) -> list[Step]:
        if self.situation.can_do_without(server):
            return self.replace_member(server)
        self.situation.founder = server
        return self._reset(server, [], "Reset it to a cluster of one at its new address", "")
