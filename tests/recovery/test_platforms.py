"""Recognising each platform, and its own procedures."""

import json
import os
import random
import re
import subprocess

import pytest
from logbook import Logbook
from score import report_on, sources_of
from support import CASES, as_json, zap
from test_planning import commands, damage, flags_asked, lose

from etcdtui.diagnosis.actions import Action
from etcdtui.recovery.answers import PLATFORM_NAMES
from etcdtui.recovery.platforms import PLATFORMS
from etcdtui.recovery.remedies import REMEDIES
from etcdtui.recovery.shell import WIDTH, folded, indented

MANAGED = ("k3s", "rke2", "k0s", "talos", "openshift", "bitnami")
POD = "pods/kube-system_etcd-a_0a1b/etcd/0.log"
LINE = zap(1, "compact tree index", fields={"key": "/var/lib/rancher/k3s/ etcd[1]: k3s[2]:"})


def start(**settings):
    return zap(0, "starting an etcd server", fields={"name": "a"} | settings)


@pytest.mark.parametrize(
    ("platform", "path", "text"),
    [
        (None, "a.log", LINE),
        ("kubeadm", POD, LINE),
        ("kubeadm", "a.log", start(**{"cert-file": "/etc/kubernetes/pki/etcd/server.crt"})),
        ("rke2", POD, start(name="a-1f2e3d4c")),
        ("rke2", POD, start(**{"data-dir": "/var/lib/rancher/rke2/server/db/etcd"})),
        ("rke2", "rke2/podlogs/kube-system-etcd-a", LINE),
        ("k3s", "a.log", f"Mar 01 12:00:01 a k3s[812]: {LINE}"),
        ("k3s", "a.log", start(name="a-1f2e3d4c")),
        (
            "k0s",
            "a.log",
            f'time="2026-03-01 12:00:01" level=info msg={json.dumps(LINE.strip())} component=etcd stream=stderr\n',
        ),
        ("talos", "a.log", f"192.0.2.1: {LINE}"),
        ("talos", "192.0.2.1/service-logs/etcd.log", LINE),
        ("openshift", "namespaces/openshift-etcd/pods/etcd-a/etcd/etcd/logs/current.log", LINE),
        (
            "bitnami",
            "a.log",
            start(
                **{
                    "initial-advertise-peer-urls": [
                        "http://kv-etcd-0.kv-etcd-headless.shop.svc.cluster.local:2380"
                    ]
                }
            ),
        ),
        ("systemd", "a.log", f"Mar 01 12:00:01 a etcd[812]: {LINE}"),
        (
            "docker",
            "a.log",
            json.dumps({"log": LINE, "stream": "stderr", "time": "2026-03-01T12:00:01Z"}) + "\n",
        ),
        ("docker", "a.log", f"etcd-1  | {LINE}"),
    ],
)
def test_a_platform_is_known_by_any_one_sign_and_never_by_a_records_words(
    tmp_path, platform, path, text
):
    (log := tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    log.write_text(text)
    assert as_json("steps", log)["platform"] == platform


def test_every_action_has_a_remedy_and_every_platform_a_name():
    assert set(REMEDIES) == set(Action)
    assert {platform.name for platform in PLATFORMS} == set(PLATFORM_NAMES)


def test_an_unknown_platform_gets_a_question_and_no_procedure(cluster):
    damage(cluster, "c")
    plan = as_json("steps", *cluster.files())
    assert (plan["steps"], flags_asked(plan)) == ([], ["--platform NAME"])


def plan_on(platform, trouble, folder):
    cluster = Logbook(folder, "a" if trouble == "restore" else "abc", quota_backend_bytes=2**31)
    flags = []
    if trouble == "quorum":
        lose(cluster, "bc", {"a": (2, 40)})
        flags = ["--gone=b,c", "--snapshot=/backups/etcd.db"][: 2 if platform == "k0s" else 1]
    elif trouble == "quota":
        cluster.log("abc", 100, "alarm raised", "warn", alarm="NOSPACE")
    else:
        damage(cluster, cluster.names[-1])
        flags = ["--snapshot=/backups/etcd.db"] if trouble == "restore" else []
    return as_json("steps", *cluster.files(), f"--platform={platform}", *flags)


# For each procedure, what must be done, in order.
OWN_WAYS = {
    "k3s": {
        "replace": [
            "etcd-snapshot save",
            "systemctl stop k3s",
            "delete node c",
            "server: ",
            "mv -T",
        ],
        "quorum": ["systemctl stop k3s", "cp -aT", "#server:", "k3s server --cluster-reset"],
        "restore": ["cp -aT", "--cluster-reset-restore-path=/backups/etcd.db"],
        "quota": ["etcd-snapshot save", "quota-backend-bytes=4294967296", "systemctl restart"],
    },
    "rke2": {
        "replace": ["rke2-killall.sh", "delete node c", ":9345", "mv -T"],
        "quorum": ["rke2-killall.sh", "#server:", "rke2 server --cluster-reset"],
        "restore": ["rke2-killall.sh", "--cluster-reset-restore-path=/backups/etcd.db"],
        "quota": ["rke2 etcd-snapshot save", "systemctl restart --no-block rke2-server"],
    },
    "k0s": {
        "replace": [
            "k0s backup",
            "k0s etcd leave",
            "token create",
            "k0s reset",
            "--token-file=/var",
        ],
        "quorum": ["k0s reset", "k0s restore /backups/etcd.db", "k0s install"],
        "restore": ["k0s reset", "k0s restore /backups/etcd.db"],
        "quota": ["snapshot save", "compact", "defrag", "alarm disarm"],
    },
    "talos": {
        "replace": [
            "etcd snapshot",
            "remove-member cccccccccccccccc",
            " cp /var/lib/etcd ",
            "EPHEMERAL",
        ],
        "quorum": ["/member/snap/db", "EPHEMERAL", "Preparing", "--recover-skip-hash-check"],
        "restore": ["EPHEMERAL", "--recover-from=/backups/etcd.db"],
        "quota": ["etcd snapshot", "etcd defrag", "patch machineconfig", "alarm disarm"],
    },
    "openshift": {
        "replace": [
            "cluster-backup.sh",
            "etcd-pod.yaml",
            "member remove",
            "useUnsupported",
            "delete secret",
            "forceRedeploymentReason",
            "null",
        ],
        "quorum": ["cp -aT /var/lib/etcd", "sudo -E /usr/local/bin/quorum-restore.sh"],
        "restore": ["static_kuberesources", "cluster-restore.sh /backups"],
        "quota": ["cluster-backup.sh", "compact", "defrag", "alarm disarm"],
    },
    "bitnami": {
        "replace": ["snapshot save", "delete pvc data-c", "delete pod c"],
        "quorum": ["disasterRecovery", "cp a:/bitnami/etcd/data", "startFromSnapshot"],
        "restore": ["disasterRecovery", "startFromSnapshot"],
        "quota": ["snapshot save", "compact", "defrag", "alarm disarm"],
    },
    "docker": {
        "replace": [
            "docker logs",
            "snapshot save",
            "member remove",
            "member add",
            "state existing",
        ],
        "quorum": ["cp -a", "set_flag force-new-cluster", "unset_flag force-new-cluster"],
        "restore": ["etcdutl snapshot restore", "start_etcd &&"],
        "quota": ["compact --physical", " defrag", "set_flag quota-backend-bytes", "alarm disarm"],
    },
}


def unfolded(text):
    return re.sub(r" \\\n +", " ", text).replace("\\\n", "")


@pytest.mark.parametrize("trouble", ["replace", "quorum", "restore", "quota"])
@pytest.mark.parametrize("platform", OWN_WAYS)
def test_a_platform_gets_its_own_procedure(tmp_path, platform, trouble):
    plan = plan_on(platform, trouble, tmp_path)
    rest = unfolded("\n".join(f"{step['text']} {step['command']}" for step in plan["steps"]))
    for needed in OWN_WAYS[platform][trouble]:
        assert needed in rest
        rest = rest.partition(needed)[2]
    assert "could not run these steps" in " ".join(plan["notes"]) and "https://" in str(
        plan["notes"]
    )
    if platform in MANAGED:
        assert not re.search("member add|force-new-cluster|snapshot restore", commands(plan))
    assert_can_be_pasted(plan["steps"])


def assert_can_be_pasted(steps):
    written = [step["command"] for step in steps if step["command"]]
    assert all(len(line) <= WIDTH for command in written for line in command.split("\n"))
    assert all(command.count("\n") < 17 and command.isascii() for command in written)
    checked = subprocess.run(
        ["bash", "-n"], input="\n".join(written), text=True, capture_output=True
    )
    assert (checked.returncode, checked.stderr) == (0, "")


@pytest.mark.parametrize("folder", ["failures", "reports"])
def test_every_cases_steps_are_short_whole_commands(folder):
    for truth in sorted((CASES / folder).glob("*/truth.json")):
        for finding in report_on(sources_of(truth.parent))["findings"]:
            assert finding["steps"] and "{members}" not in str(finding["steps"])
            assert_can_be_pasted(finding["steps"])


class Stubs:
    """A shell in which each platform's programs only note their calls, and fail when told to."""

    PROGRAMS = (
        "k3s rke2 k0s talosctl oc kubectl systemctl journalctl rke2-killall.sh sudo tar sleep ip"
    )

    def __init__(self, root):
        self.root = root
        for path in ("bin", "var/lib/rancher/rke2/bin", "var/log/pods", "usr/local/bin"):
            (root / path).mkdir(parents=True)
        for path in (
            "rancher/k3s/server/db/etcd",
            "rancher/rke2/server/db/etcd",
            "k0s/etcd",
            "k0s/pki",
            "etcd",
        ):
            (root / f"var/lib/{path}/member").mkdir(parents=True)
        for name in ("k3s", "rke2"):
            (root / f"var/lib/rancher/{name}/server/token").write_text("secret")
        script = (
            f'#!/bin/bash\necho "${{0##*/}} $*" >>{root}/calls\n'
            '[[ -z $FAILING || ! "${0##*/} $*" =~ $FAILING ]] || exit 1\n'
            'case "$*" in *ActiveState*) echo ActiveState=inactive;; "cat "*) echo ExecStart=k0s controller;;\n'
            '  *"etcd snapshot"*|cp*snapshot.db) echo x >"${@: -1}";; *snap/db*) echo x >"${@: -1}/db";;\n'
            '  *"token create"*) echo token;; *"service etcd"*) echo Preparing;; route*) echo local;; esac\n'
        )
        others = (
            "var/lib/rancher/rke2/bin/kubectl",
            "usr/local/bin/cluster-backup.sh",
            "usr/local/bin/quorum-restore.sh",
        )
        for path in (*(f"bin/{name}" for name in self.PROGRAMS.split()), *others):
            (root / path).write_text(script)
            (root / path).chmod(0o755)
        # These must not look at this machine, nor dial the made-up addresses.
        for name, status in (("pgrep", "1"), ("timeout", '$([ "$FAILING" = gone ]; echo $?)')):
            (root / "bin" / name).write_text(f"#!/bin/sh\nexit {status}\n")
            (root / "bin" / name).chmod(0o755)

    def paste(self, steps, failing=""):
        """Return the calls that the commands made, and the data folders that are still in place."""
        script = re.sub(
            r"/var/lib/|/var/log/|/etc/rancher|/usr/local/bin",
            rf"{self.root}\g<0>",
            unfolded(commands({"steps": steps})),
        )
        environment = {"PATH": f"{self.root}/bin:{os.environ['PATH']}", "FAILING": failing}
        subprocess.run(
            ["bash", "-c", script], cwd=self.root, env=environment, capture_output=True, timeout=60
        )
        return (self.root / "calls").read_text()


@pytest.mark.parametrize(
    ("platform", "trouble", "gives_up_data", "guards"),
    [
        ("k3s", "quorum", "--cluster-reset", ["ActiveState", "gone", "ip route"]),
        ("rke2", "quorum", "--cluster-reset", ["ActiveState", "gone", "ip route"]),
        (
            "k0s",
            "replace",
            "k0s reset",
            ["readyz", "token create", "systemctl cat", "route get .*3$"],
        ),
        ("k0s", "quorum", "k0s reset", ["^tar", "gone"]),
        (
            "talos",
            "replace",
            "EPHEMERAL",
            ["alarm list", "etcd snapshot", "cp /var/lib|cp /.*/etcd "],
        ),
        (
            "talos",
            "quorum",
            "EPHEMERAL",
            ["snap/db|alarm list", "nothing: it has a quorum", "talosctl .*(version|alarm)"],
        ),
        ("openshift", "quorum", "quorum-restore.sh", ["gone", "ip route"]),
        ("bitnami", "replace", "delete pvc", ["alarm list", "snapshot save"]),
    ],
)
def test_what_gives_up_data_runs_once_and_only_past_its_guards(
    tmp_path, platform, trouble, gives_up_data, guards
):
    steps = plan_on(platform, trouble, tmp_path)["steps"]
    without_quorum = "alarm list" if (platform, trouble) == ("talos", "quorum") else ""
    assert Stubs(tmp_path / "well").paste(steps + steps, without_quorum).count(gives_up_data) == 1
    for number, guard in enumerate(guards):
        assert gives_up_data not in Stubs(tmp_path / str(number)).paste(steps, guard), guard


def test_a_step_that_failed_can_be_pasted_again(tmp_path):
    steps, stubs = plan_on("k3s", "quorum", tmp_path)["steps"], Stubs(tmp_path / "host")
    assert stubs.paste(steps, "cluster-reset").count("--cluster-reset") == 1
    assert stubs.paste(steps + steps).count("--cluster-reset") == 2


@pytest.mark.parametrize("platform", ["k3s", "rke2"])
def test_a_server_keeps_its_data_until_it_is_stopped_and_knows_whom_to_join(tmp_path, platform):
    steps = plan_on(platform, "replace", tmp_path)["steps"]
    without_server = [step for step in steps if "Set server:" not in step["text"]]
    tries = (
        (steps, "", False),
        (steps, "readyz", True),
        (steps, "ActiveState", True),
        (without_server, "", True),
    )
    for number, (pasted, failing, is_kept) in enumerate(tries):
        Stubs(root := tmp_path / str(number)).paste(pasted, failing)
        assert (root / f"var/lib/rancher/{platform}/server/db").exists() == is_kept


def test_openshift_moves_no_data_without_a_quorum(tmp_path):
    steps = plan_on("openshift", "replace", tmp_path)["steps"]
    assert "oc debug" in Stubs(tmp_path / "well").paste(steps)
    calls = Stubs(tmp_path / "not").paste(steps, "alarm list")
    assert "oc debug" not in calls and "member remove" not in calls


@pytest.mark.parametrize("seed", range(5))
def test_folding_and_indenting_a_command_never_change_what_it_does(seed):
    chance = random.Random(seed)

    def word():
        text = "".join(chance.choices("abc/=, ", k=chance.choice([3, 20, 90, 200])))
        bare = text.replace(" ", "\\ ")
        return chance.choice([f"'{text}\"'", f'"{text}\'$HOME\\""', bare, "&& printf '%s\\n' x"])

    lines = [" ".join(["printf '%s\\n'", *(word() for _ in range(6)), "end"]) for _ in range(20)]
    shown = [part for line in lines for part in indented(folded(line), "    ")]
    assert max(map(len, shown)) < 80
    said = (
        subprocess.run(["bash"], input="\n".join(each), text=True, capture_output=True)
        for each in (lines, shown)
    )
    assert len({done.stdout + done.stderr for done in said}) == 1
