"""RKE2: k3s's procedures, but etcd is a static pod that outlives the service."""

from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms.k3s import NAME_SUFFIX, K3s
from etcdtui.recovery.platforms.signs import Sign, Where

_KUBECTL = "/var/lib/rancher/rke2/bin/kubectl --kubeconfig=/etc/rancher/rke2/rke2.yaml"


class Rke2(K3s):
    name = "rke2"
    title = "RKE2"
    guide = "https://docs.rke2.io/datastore/backup_restore"
    signs = (
        Sign(Where.HOST, r"/rancher/rke2/", "its folders"),
        Sign(Where.SETTINGS, r"/rancher/rke2/", "its data folder"),
        Sign(Where.PATH, r"rke2/podlogs/", "the path of its log"),
        Sign(Where.WRAPPER, r"\brke2\[\d+\]:", "the journal's tag"),
        Sign(Where.POD_AND_NAME, rf"kube-system.*{NAME_SUFFIX}", "its members' names"),
    )
    caveats = ("Stopping it runs rke2-killall.sh, which ends every pod on that node.",)
    program, unit = "rke2", "rke2-server"
    process = "etcd"
    join_port = 9345
    data_folder = "/var/lib/rancher/rke2/server/db/etcd"
    kubectl = _KUBECTL
    # Stopping the service leaves etcd's container running. The script's folder depends on how
    # RKE2 was installed.
    stop = "systemctl stop rke2-server && PATH=$PATH:/usr/local/bin:/opt/rke2/bin rke2-killall.sh"
    own_looks = {
        Look.MANAGER_LOG: "grep etcd /var/lib/rancher/rke2/agent/logs/kubelet.log | tail -30",
        Look.MEMBERS: f"{_KUBECTL} get nodes -l node-role.kubernetes.io/etcd=true",
    }
    flags_are_in = (
        "give it under etcd-arg in /etc/rancher/rke2/config.yaml, and restart rke2-server"
    )

    @property
    def _stopped_test(self) -> str:
        return f"{super()._stopped_test} && ! pgrep -x etcd"
