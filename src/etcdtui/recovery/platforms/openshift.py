"""OpenShift: the operator writes the manifests and adds the members. No one else may."""

from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms.managed import Managed, keep_trying, once, read_revision
from etcdtui.recovery.platforms.platform import needs_log_of
from etcdtui.recovery.platforms.signs import Sign, Where
from etcdtui.recovery.procedures.quota import COUNT_KEYS, DELETE_KEYS, leader_last
from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import all_of, needs, quoted
from etcdtui.recovery.step import Step, change, look

_OC = "oc -n openshift-etcd"
_MANIFEST = "/etc/kubernetes/manifests/etcd-pod.yaml"
_UNGUARDED = '{"useUnsupportedUnsafeNonHANonProductionUnstableEtcd":true}'
_REDEPLOY = """oc patch etcd/cluster --type=merge -p '{"spec":{"forceRedeploymentReason":"%s"}}'"""
_OVERRIDE = (
    """oc patch etcd/cluster --type=merge -p '{"spec":{"unsupportedConfigOverrides":\n  %s}}'"""
)


class OpenShift(Managed):
    name = "openshift"
    title = "OpenShift"
    guide = "https://docs.okd.io/latest/backup_and_restore/index.html"
    signs = (
        Sign(Where.HOST, r"/static-pod-resources", "its folders"),
        Sign(Where.SETTINGS, r"/static-pod-(?:certs|resources)/", "its certificates"),
        Sign(Where.PATH, r"openshift-etcd", "the path of its log"),
    )
    caveats = ("A step that names no node is for oc on your own machine, as a cluster admin.",)
    own_looks = {
        Look.MANAGER_LOG: "journalctl -u kubelet --since=@{since} | grep openshift-etcd | head -30",
        Look.CERTIFICATE: "",  # its path exists only in the container
    }
    flags_are_in = "ask the operator, which overwrites any edit: oc edit etcd/cluster"

    @staticmethod
    def _node(server: Server) -> str:
        if not (node := server.etcd_name or server.host_name):
            raise needs_log_of(server.described, "the node's name")
        return node

    def _etcdctl(self, server: Server) -> str:
        """Return etcdctl in a member's pod, where its endpoints and certificates are set."""
        return f"{_OC} exec etcd-{self._node(server)} -c etcdctl -- etcdctl"

    def _own_etcdctl(self, server: Server) -> str:
        """Return etcdctl, aimed at that member alone."""
        alone = "env ETCDCTL_ENDPOINTS=https://localhost:2379 etcdctl --command-timeout=10m"
        return f"{_OC} exec etcd-{self._node(server)} -c etcdctl -- {alone}"

    def _healthy(self, server: Server) -> list[Server]:
        others = self.situation.healthy_besides(server)
        if not (named := [each for each in others if not each.member.is_only_an_id]):
            raise needs_log_of("a healthy member", "the node's name")
        return named

    def _others_have_a_quorum(self, server: Server) -> str:
        return all_of(*(f"{self._own_etcdctl(each)} alarm list" for each in self._healthy(server)))

    def save_evidence(self, server: Server) -> list[Step]:
        command = (
            "find /var/log/pods -maxdepth 1 -name 'openshift-etcd_etcd-*' "
            f"-exec cp -au {{}} {self.saved} \\;"
        )
        return [change(server.name, f"Save etcd's logs in {self.saved}", command, "no output")]

    def check(self, server: Server) -> list[Step]:
        if server.member.is_only_an_id:
            return []
        command = all_of(
            keep_trying(f"{self._etcdctl(server)} endpoint health --cluster"),
            "oc get clusteroperator etcd",
        )
        return [look(None, "Check the result", command, "each member healthy, and DEGRADED False")]

    def _redeploy(self, text: str) -> Step:
        return change(None, text, _REDEPLOY % f"recovery-{self.situation.stamp}", "“patched”")

    def restart_plainly(self, server: Server, text: str) -> list[Step]:
        return [self._redeploy(f"{text}, by having the operator roll it out again")]

    def _back_up(self, server: Server) -> Step:
        command = f"/usr/local/bin/cluster-backup.sh {self.saved}/backup"
        return change(server.name, "Save a backup of the cluster", command, "“successfully saved”")

    def _remove(self, server: Server) -> list[Step]:
        if self.situation.is_removed(server):
            return []
        member_id = self.known_id(server)
        remove = f"{self._etcdctl(self._healthy(server)[0])} member remove {member_id}"
        command = all_of(self._others_have_a_quorum(server), remove)
        return [change(None, f"Remove {server.described} from the cluster", command, "“removed”")]

    def replace_member(self, server: Server) -> list[Step]:
        node, old = self._node(server), f"{self.saved}-old"
        on_the_node = all_of(
            f"mkdir {old}",
            f"mv {_MANIFEST} {old}",
            'while crictl ps -q --name "^etcd$" | grep -q .; do sleep 2; done',
            f"mv /var/lib/etcd/member {old}",
        )
        set_aside = all_of(
            self._others_have_a_quorum(server),
            f"oc debug node/{node} -- chroot /host timeout 150 sh -c '\n{on_the_node}'",
        )
        secrets = " ".join(f"etcd-{use}-{node}" for use in ("peer", "serving", "serving-metrics"))
        disarm = f"{self._etcdctl(self._healthy(server)[0])} alarm disarm"
        return [
            self._back_up(self._healthy(server)[0]),
            change(None, f"Stop etcd on {node}, and move its data to {old}", set_aside, "no error"),
            *self._remove(server),
            change(None, "Turn the quorum guard off", _OVERRIDE % _UNGUARDED, "“patched”"),
            change(
                None,
                "Delete its certificates, which the operator issues anew",
                f"{_OC} delete secret --ignore-not-found {secrets}",
                "“deleted”, three times",
            ),
            self._redeploy("Have the operator add it again"),
            change(None, "Turn the quorum guard on again", _OVERRIDE % "null", "“patched”"),
            *([change(None, "Allow writes again", disarm)] if self.is_corrupt(server) else []),
        ]

    def remove_member(self, server: Server) -> list[Step]:
        text = "Delete its machine, and create a new one. The operator adds that by itself"
        return [self._back_up(self._healthy(server)[0]), *self._remove(server), change(None, text)]

    def _copy(self, server: Server) -> Step:
        command = once(f"{self.saved}/copied", [], f"cp -aT /var/lib/etcd {self.saved}/copy")
        return change(server.name, "Copy its data as it is now", command, "no output")

    @property
    def _is_copied(self) -> str:
        return needs(f"[ -e {self.saved}/copied ]", "copy the data first")

    def regain_quorum(self, survivor: Server, rest: list[Server]) -> list[Step]:
        script = "/usr/local/bin/quorum-restore.sh"
        guards = [self._is_copied, self.gone_are_silent(rest)]
        return [
            self._copy(survivor),
            change(
                survivor.name,
                "Go on from this member alone. Writes that it never received are lost",
                once(f"{self.saved}/forced", guards, f"sudo -E {script}"),
                "no error; running nodes rejoin by themselves. A release without that script "
                "has to restore a backup instead",
            ),
        ]

    def restore(self, server: Server, snapshot: str, rest: list[Server]) -> list[Step]:
        if not snapshot:
            raise self.needs_snapshot("It must be a folder that cluster-backup.sh wrote")
        folder = quoted(snapshot.rpartition("/")[0] if snapshot.endswith(".db") else snapshot)
        is_whole = f"ls {folder}/snapshot*.db {folder}/static_kuberesources*"
        disable = once(f"{self.saved}/disabled", [], "sudo -E /usr/local/bin/disable-etcd.sh")
        restore = once(
            f"{self.saved}/restored",
            [is_whole, self._is_copied],
            f"sudo -E /usr/local/bin/cluster-restore.sh {folder}",
        )
        return [
            look(server.name, "Check that the backup is whole", is_whole, "two files"),
            *map(self._copy, [server, *rest]),
            *(change(each.name, "Stop etcd", disable, "no error") for each in rest),
            change(server.name, "Restore the backup. Later writes are lost", restore, "no error"),
            self._redeploy("Have the operator add the others again"),
        ]

    def free_quota(self, servers: list[Server]) -> list[Step]:
        named = [each for each in servers if not each.member.is_only_an_id] or servers
        first = self._own_etcdctl(named[0])
        revision = read_revision(f"{first} endpoint status -w fields")
        compact = all_of(revision, f"{first} compact --physical $revision")
        count = f"{first} get / --prefix --keys-only | {COUNT_KEYS}"
        return [
            self._back_up(named[0]),
            look(None, "See what fills the database", count, "the kinds with the most keys"),
            change(None, "Drop the keys' old revisions", compact, "“compacted revision”"),
            *(
                change(
                    None,
                    f"Give the freed space of {each.name} back, and let it recover for a minute",
                    f"{self._own_etcdctl(each)} defrag && sleep 60",
                    "“Finished defragmenting”",
                )
                for each in leader_last(named)
            ),
            change(None, "Allow writes again", f"{first} alarm disarm", "the alarm's name"),
            change(None, DELETE_KEYS),
        ]

    def renew_certificates(self, servers: list[Server]) -> list[Step]:
        command = "oc describe clusteroperator etcd | grep -A3 Message"
        text = "See why the operator, which renews them, has not"
        return [look(None, text, command, "its reason"), self._redeploy("Have it try again")]
