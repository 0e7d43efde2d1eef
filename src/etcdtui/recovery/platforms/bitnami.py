"""Bitnami's chart: each pod's start script manages its membership, and may delete its data."""

import re

from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms.managed import Managed, keep_trying, once, read_revision
from etcdtui.recovery.platforms.platform import needs_log_of
from etcdtui.recovery.platforms.signs import Sign, Where
from etcdtui.recovery.procedures.quota import COUNT_KEYS, DELETE_KEYS, leader_last
from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import all_of, needs, plain_name
from etcdtui.recovery.step import Step, change, look

_HEADLESS = r"-headless\.([\w-]+)\.svc"
_DATA = "/bitnami/etcd/data"
_LOOKS = {
    Look.DISK_SPACE: f"exec {{pod}} -- df -h {_DATA}",
    Look.OWNER: f"exec {{pod}} -- ls -lnd /bitnami/etcd {_DATA}",
    Look.MANAGER_LOG: "describe pod {pod} | grep -E -A8 'Last State|^Events'",
    Look.MEMORY: "describe pod {pod} | grep -E -A4 'Limits|Last State'",
    Look.CPU: "describe pod {pod} | grep -A4 Limits",
    Look.DISK_LOAD: "get pvc data-{pod}",
    Look.NAMES: "get endpoints",
    Look.PEER_PORTS: "get pods,networkpolicies -o wide",
}


class Bitnami(Managed):
    name = "bitnami"
    title = "Bitnami's chart"
    guide = "https://github.com/bitnami/charts/tree/main/bitnami/etcd"
    signs = (
        Sign(Where.SETTINGS, r"/bitnami/", "its data folder"),
        Sign(Where.URL, rf"etcd[\w-]*{_HEADLESS}", "its peer URLs"),
    )
    caveats = ("Run every command on your own machine, in one folder, with kubectl's context set.",)
    own_looks = {look: _LOOKS.get(look, "") for look in Look}
    flags_are_in = "set its ETCD_ variable under extraEnvVars, with helm upgrade"
    saved_prefix = "etcd-saved-"

    @property
    def _kubectl(self) -> str:
        urls = " ".join(each.peer_url for each in self.situation.servers)
        found = re.search(_HEADLESS, urls)
        return f"kubectl -n {found[1]}" if found and plain_name(found[1]) else "kubectl"

    @staticmethod
    def _pod(server: Server) -> str:
        in_url = server.address.partition(".")[0] if "-headless." in server.address else ""
        return plain_name(in_url) or server.etcd_name or server.host_name

    def _known_pod(self, server: Server) -> str:
        if not (pod := self._pod(server)):
            raise needs_log_of(server.described, "the pod's name")
        return pod

    def _values(self, server: Server, since_us: int, path: str) -> dict[str, str]:
        return {"pod": self._pod(server)}

    def _look_step(self, server: Server, what: Look, command: str) -> Step:
        text = f"{what.value.text}, for {server.described}"
        return look(None, text, f"{self._kubectl} {command}", "no error")

    def _etcdctl(self, server: Server, arguments: str) -> str:
        """Return etcdctl in a pod, with the root password if one is set."""
        user = '${ETCD_ROOT_PASSWORD:+--user="root:$ETCD_ROOT_PASSWORD"}'
        pod = self._known_pod(server)
        return f"{self._kubectl} exec {pod} -- sh -c 'etcdctl \\\n  {user} \\\n  {arguments}'"

    def _begin(self, servers: list[Server]) -> Step:
        """Return the first step, which saves each pod's log."""
        logs = (
            f"{self._kubectl} logs {pod} >>{self.saved}/{pod}.log"
            for pod in filter(None, map(self._pod, servers))
        )
        command = all_of(f"mkdir -p {self.saved}", *logs)
        return change(None, f"Save etcd's logs in {self.saved}", command, "no output")

    def _back_up(self, server: Server) -> Step:
        command = all_of(
            self._etcdctl(server, "--command-timeout=10m snapshot save /tmp/snapshot.db"),
            f"{self._kubectl} cp {self._known_pod(server)}:/tmp/snapshot.db "
            f"{self.saved}/snapshot.db",
        )
        return change(None, "Save a backup on your machine", command, "“Snapshot saved”")

    def check(self, server: Server) -> list[Step]:
        if not self._pod(server) or self.situation.founder:  # the new release has other pods
            return []
        command = keep_trying(self._etcdctl(server, "endpoint health --cluster"))
        return [look(None, "Check the result", command, "“is healthy” for each member")]

    def _others(self, server: Server) -> list[Server]:
        others = [each for each in self.situation.healthy_besides(server) if self._pod(each)]
        if not others:
            raise needs_log_of("a healthy member", "the pod's name")
        return others

    def _others_have_a_quorum(self, server: Server) -> str:
        return all_of(*(self._etcdctl(each, "alarm list") for each in self._others(server)))

    def restart_plainly(self, server: Server, text: str) -> list[Step]:
        """Delete a pod if the others have a quorum. Without one, it may delete its data."""
        if not self.situation.can_do_without(server) or not self._pod(server):
            return [change(None, f"Copy the volume of {server.described}. Then delete its pod")]
        delete = f"{self._kubectl} delete pod {self._pod(server)}"
        command = all_of(self._others_have_a_quorum(server), delete)
        return [change(None, f"{text} on {server.described}", command, "“deleted”")]

    def start_member(self, server: Server) -> list[Step]:
        return self.look(Look.MANAGER_LOG, server, 0)

    def fix_ownership(self, server: Server, path: str) -> list[Step]:
        return [change(None, "Run helm upgrade with volumePermissions.enabled=true")]

    def sync_clock(self, server: Server) -> list[Step]:
        return [change(None, f"Keep the clock in time on the node that runs {server.described}")]

    def replace_member(self, server: Server) -> list[Step]:
        pod, others = self._known_pod(server), self._others(server)
        has_backup = needs(f"[ -s {self.saved}/snapshot.db ]", "save the backup first")
        command = once(
            f"{self.saved}/emptied-{pod}",
            [has_backup, self._others_have_a_quorum(server)],
            f"{self._kubectl} delete pvc data-{pod} --wait=false",
            f"{self._kubectl} delete pod {pod}",
        )
        text = f"Give {pod} an empty volume, deleting its old one. It rejoins by itself"
        steps = [self._begin([server, *others]), self._back_up(others[0])]
        steps.append(change(None, text, command, "“deleted”, twice"))
        disarm = change(None, "Allow writes again", self._etcdctl(others[0], "alarm disarm"))
        return [*steps, disarm] if self.is_corrupt(server) else steps

    def remove_member(self, server: Server) -> list[Step]:
        """Replace the member instead: its pod comes back for as long as the chart counts it."""
        return self.replace_member(server)

    def regain_quorum(self, survivor: Server, rest: list[Server]) -> list[Step]:
        copies = [
            change(
                None,
                f"Copy the data of {pod} to your machine",
                once(
                    f"{self.saved}/{pod}.copied",
                    [],
                    f"{self._kubectl} cp {pod}:{_DATA} {self.saved}/{pod}",
                ),
                "no error",
            )
            for pod in map(self._known_pod, [survivor, *rest])
        ]
        text = (
            f"Copy {self.saved}/{self._pod(survivor)} once more. On your machine, run etcd of the "
            "same version on that second copy, with --data-dir and --force-new-cluster, and run "
            "etcdctl snapshot save against it"
        )
        return [
            self._no_restarts(),
            self._begin([survivor, *rest]),
            *copies,
            change(None, text),
            self._new_release("that snapshot"),
        ]

    @staticmethod
    def _no_restarts() -> Step:
        text = (
            "Restart no pod. With disasterRecovery.enabled, one that starts without a majority "
            "deletes its data"
        )
        return look(None, text)

    @staticmethod
    def _new_release(snapshot: str) -> Step:
        text = (
            f"Put {snapshot} on a new volume, and install a new release with "
            "startFromSnapshot.enabled, .existingClaim and .snapshotFilename. When it is healthy, "
            "point the clients at it. Keep the old release until then"
        )
        return change(None, text)

    def restore(self, server: Server, snapshot: str, rest: list[Server]) -> list[Step]:
        if not snapshot:
            where = "With disasterRecovery.enabled, the chart keeps them in /snapshots"
            raise self.needs_snapshot(where, [self._no_restarts()])
        return [self._no_restarts(), self._begin([server, *rest]), self._new_release(snapshot)]

    def free_quota(self, servers: list[Server]) -> list[Step]:
        first = servers[0]
        compact = all_of(
            read_revision(self._etcdctl(first, "endpoint status -w fields")),
            self._etcdctl(first, "--command-timeout=10m compact --physical $0") + " $revision",
        )
        keys = self._etcdctl(first, '--command-timeout=10m get "" --from-key --keys-only')
        retention = "autoCompactionMode=periodic and autoCompactionRetention=1h"
        return [
            self._begin(servers),
            self._back_up(first),
            look(None, "See what fills the database", f"{keys} |\n  {COUNT_KEYS}", "the top kinds"),
            change(None, "Drop the keys' old revisions", compact, "“compacted revision”"),
            *(
                change(
                    None,
                    f"Give the freed space of {each.described} back",
                    self._etcdctl(each, "--command-timeout=10m defrag"),
                    "“Finished defragmenting”",
                )
                for each in leader_last(servers)
            ),
            change(None, "Allow writes again", self._etcdctl(first, "alarm disarm"), "the alarm"),
            change(None, f"Keep old revisions from piling up: run helm upgrade with {retention}"),
            change(None, DELETE_KEYS),
        ]

    def renew_certificates(self, servers: list[Server]) -> list[Step]:
        text = "Put new certificates in the secrets that auth.client and auth.peer name"
        restarts = (step for each in servers for step in self.restart_plainly(each, "Restart etcd"))
        return [change(None, text), *restarts]
