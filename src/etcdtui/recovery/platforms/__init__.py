"""A file for each platform. To add one, subclass `Managed` or `SelfManaged`, and list it here."""

from etcdtui.recovery.platforms.bitnami import Bitnami
from etcdtui.recovery.platforms.docker import Docker
from etcdtui.recovery.platforms.k0s import K0s
from etcdtui.recovery.platforms.k3s import K3s
from etcdtui.recovery.platforms.kubeadm import Kubeadm
from etcdtui.recovery.platforms.openshift import OpenShift
from etcdtui.recovery.platforms.platform import Platform
from etcdtui.recovery.platforms.rke2 import Rke2
from etcdtui.recovery.platforms.signs import Where, texts_of
from etcdtui.recovery.platforms.systemd import Systemd
from etcdtui.recovery.platforms.talos import Talos
from etcdtui.recovery.situation import Situation

# The more particular come first: any of them can also run under systemd or in Docker.
PLATFORMS: tuple[type[Platform], ...] = (
    *(OpenShift, Rke2, K3s, K0s, Talos, Bitnami),
    *(Kubeadm, Docker, Systemd),
)
# The host and the settings outweigh a log's path, its form and a name.
_SUREST_FIRST = ((Where.HOST,), (Where.SETTINGS,), tuple(Where))


def recognise(situation: Situation) -> tuple[Platform, str]:
    """Return the cluster's platform, and what it was taken from."""
    for platform in (each for each in PLATFORMS if each.name == situation.answers.platform):
        return platform(situation), "as you said"
    texts = texts_of(situation.facts)
    for places in _SUREST_FIRST:
        for platform in PLATFORMS:
            signs = (sign for sign in platform.signs if sign.where in places)
            if sign := next((sign for sign in signs if sign.is_in(texts)), None):
                return platform(situation), f"going by {sign.words}"
    return Platform(situation), ""
