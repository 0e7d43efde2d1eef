"""Check the user's answers to the plan's questions."""

from etcdtui.errors import UserError
from etcdtui.recovery.shell import plain_path
from etcdtui.sources.investigation import Answers

PLATFORM_NAMES = (
    *("kubeadm", "k3s", "rke2", "k0s", "talos", "openshift", "bitnami", "systemd", "docker"),
)


def snapshot_of(answers: Answers) -> tuple[str, str]:
    """Return the node that has the snapshot, or "" for any, and its path there."""
    node, separator, path = answers.snapshot.partition(":/")
    return (node, f"/{path}") if separator else ("", answers.snapshot)


def checked(answers: Answers) -> Answers:
    """Return the answers, or refuse one that can't be used."""
    if answers.platform and answers.platform not in PLATFORM_NAMES:
        raise UserError(f"the platform is one of {', '.join(PLATFORM_NAMES)}")
    path = snapshot_of(answers)[1]
    if answers.snapshot and not (path.startswith("/") and plain_path(path)):
        raise UserError(
            "give the snapshot's whole path, such as /var/backups/etcd.db, in letters, digits "
            "and . _ - @ + = :"
        )
    return answers
