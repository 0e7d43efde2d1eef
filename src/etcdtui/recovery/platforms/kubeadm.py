"""kubeadm: a static pod. The host has no etcdctl, and the API server may be down.

The commands read the member's settings from its manifest, so they need next to nothing from a log.
"""

from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms.self_managed import SelfManaged
from etcdtui.recovery.platforms.signs import Sign, Where
from etcdtui.recovery.procedures.common import guarded, unless
from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import plain_name
from etcdtui.recovery.step import Step, change
from etcdtui.sources.status.host import MANIFEST, MANIFESTS, SAVED, SET_ASIDE

_CONTROL_PLANE = "kube-apiserver kube-controller-manager kube-scheduler"
_BY_CTR = """
    in_image() {
      ctr -n k8s.io run --rm --net-host \\
        --mount type=bind,src=/var/lib,dst=/var/lib,options=bind:rw \\
        --mount type=bind,src=$pki,dst=$pki,options=bind:ro \\
        "$image" "etcd-tool-$$-$RANDOM" "$@" </dev/null
    }"""
# A host with CRI-O has no ctr. podman shares its images.
_BY_PODMAN = """
    in_image() {
      podman run --rm --pull=never --network=host --security-opt label=disable \\
        -v /var/lib:/var/lib -v $pki:$pki:ro "$image" "$@"
    }"""
_FUNCTIONS = (
    """
    etcdctl() {
      in_image etcdctl --cacert=$pki/ca.crt --cert=$pki/peer.crt \\
        --key=$pki/peer.key "$@"
    }""",
    'etcdutl() { in_image etcdutl "$@"; }',
    """
    pod_is_stopped() {
      pods=$(crictl pods -q --state ready --namespace '^kube-system$' \\
        --label component=$1) && [ -z "$pods" ] || fail "stop $1 first"
    }""",
    """pod_runs() { crictl ps -q --name "^$1$" | grep -q . || fail "no $1 runs"; }""",
    """
    stop_pod() {
      [ ! -e $in/$1.yaml ] || mv -b $in/$1.yaml $out/$1.yaml.off
      wait_for pod_is_stopped $1
    }""",
    """
    start_pod() {
      [ -e $in/$1.yaml ] || mv $out/$1.yaml.off $in/$1.yaml
      wait_for pod_runs $1
    }""",
    "stop_etcd() { stop_pod etcd; }",
    "start_etcd() { start_pod etcd; }",
    "etcd_is_stopped() { pod_is_stopped etcd && [ ! -e $manifest ]; }",
    'unset_flag() { etcd_is_stopped && sed -Ei "/^ *- --$1(=|$)/d" $off; }',
    """
    set_flag() {
      unset_flag $1 && sed -Ei "s|^( *- )--data-dir=.*|&\\n\\1--$1=$2|" $off
    }""",
    'replace_address() { etcd_is_stopped && sed -i "s/\\b$1\\b/$2/g" $off; }',
    f"""
    on_control_plane() {{
      for pod in {_CONTROL_PLANE}; do
        [ -e $in/$pod.yaml ] || [ -e $out/$pod.yaml.off ] || continue
        for action; do $action $pod || return; done
      done
    }}""",
    """
    is_valid() {
      for file in $pki/{server,peer,healthcheck-client}.crt \\
        $pki/../apiserver-etcd-client.crt; do
        openssl x509 -noout -checkend 2592000 -in $file >/dev/null ||
          fail "$file expires within 30 days" || return
      done
    }""",
)


class Kubeadm(SelfManaged):
    name = "kubeadm"
    title = "kubeadm"
    signs = (
        Sign(Where.HOST, f"^{MANIFEST}$", "its manifest"),
        Sign(Where.SETTINGS, r"^/etc/kubernetes/pki/etcd/|^/var/lib/minikube/", "its certificates"),
        Sign(
            Where.PATH,
            r"kube-system_etcd-|etcd-[^/]+_kube-system_|kube-system/etcd-",
            "the path of its log alone, which RKE2 shares",
        ),
    )
    own_looks = {
        **SelfManaged.own_looks,
        Look.MANAGER_LOG: "journalctl -u kubelet --since=@{since} | grep etcd | head -30",
    }
    flags_are_in = f"edit {MANIFEST}, and keep no copy of it in that folder"

    def lacking(self, server: Server) -> str:
        return "" if self.situation.can_be_reached(server) else "the host"

    def definitions(self, server: Server) -> list[str]:
        # Where we know the member's name, a shell on another host gets that host's, and refuses.
        is_named = server.etcd_name == server.label
        in_image = _BY_PODMAN if server.state.host and server.state.host.lacks_ctr else _BY_CTR
        if server.is_older_than(3, 4):
            in_image = in_image.replace(" --rm ", " --rm --env ETCDCTL_API=3 ")
        host = "$name" if is_named else f"${{name:+{server.label}}}"
        settings = f"""
            in={MANIFESTS} out={SET_ASIDE}
            manifest=$in/etcd.yaml off=$out/etcd.yaml.off
            flag() {{ sed -n "s/^ *- --$1=//p" $manifest $off 2>/dev/null | head -1; }}
            name=$(flag name) host={host} data=$(flag data-dir) wal=$(flag wal-dir)
            peer_url=$(flag initial-advertise-peer-urls)
            here=$(flag listen-client-urls | cut -d, -f1)
            pki=$(dirname "$(flag cert-file)")
            image=$(sed -n 's/^[ -]*image: //p' $manifest $off 2>/dev/null | head -1)
            saved={SAVED}{self.situation.stamp}"""
        return [settings, in_image, *_FUNCTIONS]

    def save_evidence(self, server: Server) -> list[Step]:
        return self._save(
            server,
            "Save etcd's logs and manifest. The kubelet deletes the logs when the pod stops",
            '{ [ ! -e $manifest ] || cp --backup=numbered $manifest "$saved"; }',
            "find /var/log/pods -maxdepth 1 -name 'kube-system_etcd-*' "
            '-exec cp -au {} "$saved" \\;',
        )

    def fix_ownership(self, server: Server, path: str) -> list[Step]:
        text = f"Give {path} back its SELinux label: nothing else can deny root, who runs etcd"
        return [change(server.name, text)]

    def raise_file_limit(self, server: Server) -> list[Step]:
        text = (
            "Set LimitNOFILE=1048576 in the container runtime's unit, from which every pod "
            "inherits it, and restart the runtime"
        )
        return [change(server.name, text), *self.restart(server, "Restart etcd", {})]

    def stop_clients(self, servers: list[Server]) -> list[Step]:
        text = "Stop the API server, the controller manager and the scheduler"
        return [guarded(each, text, "on_control_plane stop_pod") for each in servers]

    def _start_control_plane(self, server: Server) -> Step:
        text = "Start the API server, the controller manager and the scheduler"
        return guarded(server, text, "on_control_plane start_pod")

    def start_clients(self, servers: list[Server]) -> list[Step]:
        text = "Restart the kubelet, which has cached the newer data"
        return [
            *map(self._start_control_plane, servers),
            *(guarded(each, text, "systemctl restart kubelet") for each in servers),
            change(None, "Restart the kubelet on every other node too"),
        ]

    def unfinished_steps(self) -> list[Step]:
        hosts = ((each, each.state.host) for each in self.situation.servers)
        return [self._start_control_plane(s) for s, host in hosts if host and host.pods_set_aside]

    def renew_certificates(self, servers: list[Server]) -> list[Step]:
        self._require(*servers)
        renewals = [
            guarded(
                each,
                "Renew all of kubeadm's certificates, the API server's for etcd among them",
                unless(
                    "is_valid 2>/dev/null",
                    "They are valid.",
                    'mkdir -p "$saved/certificates"',
                    'cp -a --backup=numbered $pki/../. "$saved/certificates"',
                    "kubeadm certs renew all",
                    "is_valid",
                ),
                expect="“renewed” for each certificate",
            )
            for each in servers
        ]
        text = "Restart the API server, the controller manager and the scheduler"
        again = "on_control_plane stop_pod start_pod"
        return [
            *renewals,
            *(step for each in servers for step in self.restart(each, "Restart etcd", {})),
            *(guarded(each, text, "is_valid", again) for each in servers),
            change(None, "Copy /etc/kubernetes/admin.conf over your own kubeconfig: it is new too"),
        ]

    def _reissue(self, server: Server, address: str) -> Step:
        """Issue a member's certificates for an address.

        `kubeadm certs renew` keeps the old addresses, and `init phase` keeps any pair it finds.
        """
        fits = (
            f"openssl x509 -noout -checkip {address} -in $pki/peer.crt 2>&1 |\n"
            "  grep -q 'does match'"
        )
        return guarded(
            server,
            "Issue its server and peer certificates anew, for its address",
            f'{{ [ -n "{address}" ] || fail "find the address first"; }}',
            '{ [ -e $pki/ca.key ] || fail "this host lacks the key of etcd\'s CA"; }',
            unless(
                fits,
                "They fit already.",
                'old=$(mktemp -d "$saved/certificates-XXXX")',
                "kubeadm config print init-defaults |\n"
                f'  sed "s/1.2.3.4/{address}/; s/name: node$/name: $name/" >"$old/kubeadm.yaml"',
                "find $pki -name 'server.*' -o -name 'peer.*' | xargs -r mv -t \"$old\"",
                'kubeadm init phase certs etcd-server --config "$old/kubeadm.yaml"',
                'kubeadm init phase certs etcd-peer --config "$old/kubeadm.yaml"',
            ),
            expect="“signed for” with that address, twice",
        )

    def reissue_certificates(self, server: Server) -> list[Step]:
        address = plain_name(server.address)
        if self.lacking(server) or not address.replace(".", "").isdigit():
            return super().reissue_certificates(server)
        return [self._reissue(server, address), *self.restart(server, "Restart etcd", {})]

    def certificates_for_the_new_address(self, server: Server) -> list[Step]:
        return [self._reissue(server, "$new")]

    def change_address(self, server: Server, old: str) -> list[Step]:
        text = (
            f"Replace {old} in the API server's manifest and certificate, and in the files "
            "/etc/kubernetes/*.conf. etcd no longer needs it, but they still have it"
        )
        return [*super().change_address(server, old), change(server.name, text)]
