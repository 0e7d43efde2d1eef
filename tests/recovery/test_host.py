"""What is read from a member's host besides its log."""

import json
import shutil
import subprocess
import sys

import pytest
from logbook import Logbook, url_of
from test_planning import commands, damage

# The product, with each path that it looks at on a host moved under the first argument.
ON_HOST = """
import sys
from etcdtui.cli.main import main
from etcdtui.sources import discovery
from etcdtui.sources.status import host
root = sys.argv.pop(1)
for module in (host, discovery):
    for name, value in vars(module).copy().items():
        if name.isupper() and str(value).startswith(("/", "('/")):
            moved = root + value if isinstance(value, str) else tuple(root + each for each in value)
            setattr(module, name, moved)
discovery.journal_witnesses = lambda *_: ()
main()
"""


class Host:
    def __init__(self, root, cluster, name):
        self.root = root
        self.pod = root / f"var/log/pods/kube-system_etcd-{name}_0a1b/etcd"
        self.manifest = root / "etc/kubernetes/manifests/etcd.yaml"
        self.data = root / "data/member/snap/db"
        for folder in (self.pod, self.manifest.parent, self.data.parent):
            folder.mkdir(parents=True)
        self.data.touch()
        shutil.copy(*cluster.files(name), self.pod / "0.log")
        flags = [
            f"name={name}",
            f"data-dir={root}/data",
            f"initial-advertise-peer-urls={url_of(name)}",
        ]
        self.manifest.write_text("".join(f"    - --{flag}\n" for flag in flags))

    def stop_as_our_steps_do(self):
        saved = self.root / "var/lib/etcd-saved-20260301-120000"
        shutil.move(self.pod.parent, saved / self.pod.parent.name)
        self.manifest.rename(self.root / "etc/kubernetes/etcd.yaml.off")

    def run(self, *words):
        command = [sys.executable, "-c", ON_HOST, str(self.root), *map(str, words)]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def answer(self, *words):
        done = self.run(*words, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


@pytest.fixture
def host_of(tmp_path):
    return lambda cluster, name: Host(tmp_path / "host", cluster, name)


def test_a_plan_goes_on_after_the_kubelet_has_deleted_the_logs(cluster, host_of):
    damage(cluster, "c")
    host = host_of(cluster, "c")
    assert "&& stop_etcd" in commands(host.answer("steps"))
    host.stop_as_our_steps_do()
    plan = host.answer("steps")
    assert plan["platform"] == "kubeadm" and plan["summary"].startswith("Replace c")
    assert "&& stop_etcd" not in commands(plan) and "member remove" in commands(plan)


def test_a_member_that_a_step_stopped_is_started_only_if_it_has_data(cluster, host_of):
    host = host_of(cluster, "c")
    host.stop_as_our_steps_do()
    assert host.answer("steps")["summary"] == "Start c."
    host.data.unlink()
    assert host.answer("steps")["summary"].startswith("Replace c")


def test_a_flag_and_pods_that_an_interrupted_plan_left_are_put_right(tmp_path, host_of):
    host = host_of(Logbook(tmp_path, "a"), "a")
    host.manifest.write_text(host.manifest.read_text() + "    - --force-new-cluster=true\n")
    (host.root / "etc/kubernetes/kube-apiserver.yaml.off").touch()
    written = commands(host.answer("steps"))
    assert "unset_flag force-new-cluster" in written and "on_control_plane start_pod" in written
