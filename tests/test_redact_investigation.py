"""Whatever part of an investigation a name is planted in, --redact writes it nowhere."""

import gzip
import json
import zipfile
from pathlib import Path

import pytest
from driving import using
from support import DEMO, ROOT, START, run, ts
from test_redact_property import Planter

SCRAPE = ROOT / "tests/data/status/v3.4-healthy/metrics/etcd-a.txt.gz"
START_US = int(START.timestamp() * 1e6)
WITNESSED = [
    "<name> kernel: Out of memory: Killed process 7 (etcd) in /<name>.slice",
    '<name> kubelet[1]: "Probe failed" probeType="Liveness" pod="<name>/<name>" containerName="etcd"',
    "<name> systemd[1]: etcd.service: Main process exited, <name>",
    "<name> <name>[1]: etcd.service is of no interest to <name>",
]
LABELS = 'pod="<name>",<word>="a\\"} <name>",instance="<address>"'
STATUSES = [
    {"source": "member list", "member_id": "a1", "name": "<name>", "peer_url": "<url>"},
    {"source": "endpoint health", "client_url": "<url>", "error": "<name> said no"},
    {"source": "endpoint status", "address": "<host>", "version": "3.5.1-<name>"},
    {"source": "alarm list", "alarms": ["NOSPACE", "<name>"], "log_path": "/<name>/a.log"},
    {
        "source": "host",
        "name": "<name>",
        "host": {"flags": {"initial-cluster": "<name>=<url>", "initial-cluster-token": "<name>"}},
    },
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planted_investigation(planter):
    def plant(text):
        return planter.plant(text.replace("<word>", planter.word()))

    samples = gzip.decompress(SCRAPE.read_bytes()).decode().splitlines()
    wanted = ("etcd_server_id", "etcd_server_version", "etcd_disk_wal_fsync", "etcd_server_has")
    scrape = [
        line.replace("{", f"{{{LABELS},") if "{" in line else line.replace(" ", f"{{{LABELS}}} ")
        for line in samples
        if line.startswith(wanted)
    ]
    parts = {
        "etcd": planter.random.sample("".join(planter.log()).splitlines(), 60),
        "witness": [plant(f"{ts(n)} {line}") for n, line in enumerate(WITNESSED)],
        "metrics": list(map(plant, scrape)),
        "status": [
            plant(f"{ts(0)} status {json.dumps(each | {'time_us': START_US})}") for each in STATUSES
        ],
    }
    files, marks = [], []
    with zipfile.ZipFile("real.etcdtui", "w") as archive:
        for number, (role, lines) in enumerate(parts.items()):
            member, path = plant("logs/<name>"), plant("/<name>/<name>/<name>.log")
            archive.writestr(member, "\n".join(lines) + "\n")
            names = {"name": plant("<name>"), "host": plant("<name>@<host>"), "source": number}
            files.append({"member": member, "role": role, "path": path, "line_jumps": [], **names})
            marks += [
                {"kind": kind, "file": path, "line": line, "time_us": START_US}
                | {"title": plant("<name> <user>"), "note": plant(f"kept{role}{kind} at <url>")}
                for line, kind in enumerate(("record", "request", "finding", "event"), 1)
            ]
        marks.append({"kind": plant("<name>"), "file": plant("<name>"), "title": plant("<name>")})
        manifest = {
            "format": "etcdtui investigation",
            "version": 1,
            "files": files,
            "marks": marks,
            "written_by": plant("<name>"),
            "query": plant("level>=info -<name>"),
            "view": {"Logs.at": plant("<name>:1")},
            "ticks": [plant("stop <name>")],
            "answers": {"gone": [plant("<name>")], "snapshot": plant("/<word>/a.db")},
            "unread": [{"file": plant("<host>:/<name>"), "text": plant("<name> said no")}],
        }
        archive.writestr("manifest.json", json.dumps(manifest))
    return [mark["note"].split()[0] for mark in marks if "note" in mark]


def written(name):
    if not name.endswith(".etcdtui"):
        return Path(name).read_text()
    with zipfile.ZipFile(name) as archive:
        return "\n".join(f"{each}\n{archive.read(each).decode()}" for each in archive.namelist())


@pytest.mark.parametrize(
    "seed, command",
    list(
        enumerate(
            [
                *("save -o out.etcdtui", "report --markdown", "report --json", "status --json"),
                *("steps", "logs --raw --witnesses"),
            ]
        )
    ),
)
def test_no_command_writes_a_planted_name(seed, command):
    notes = planted_investigation(planter := Planter(seed))
    assert len(planter.left_in(written("real.etcdtui"))) > 100
    done = run(*command.split(), "real.etcdtui", "--redact")
    text = written("out.etcdtui") if "save" in command else done.stdout
    assert text and planter.left_in(text + done.stderr) == []
    if "save" in command or "markdown" in command:
        assert [note for note in notes if note not in text] == []
    if "save" in command:
        assert 'etcd_disk_wal_fsync_duration_seconds_bucket{le="0.001"}' in text


async def test_the_app_shows_and_saves_no_planted_name():
    planted_investigation(planter := Planter(9))
    async with using("real.etcdtui", "--redact", size=(160, 60)) as user:
        await user.press("'")
        assert "keptetcdrecord" in user.screen and planter.left_in(user.screen) == []
        for name in ("out.etcdtui", "out.md", "out.json", "out.log"):
            await user.answer("s", name)
            await user.sees(f"Saved {name}")
            assert planter.left_in(written(name)) == []


async def test_titles_are_made_anew_from_the_redacted_logs():
    async with using(DEMO) as user:
        await user.answer("e", "on a finding")
        await user.answer("I", "real.etcdtui")
        await user.sees("Saved real.etcdtui")
    real, redacted = (
        next(line for line in done.stdout.split("\n") if line.endswith("| on a finding |"))
        for done in (run("report", "--markdown", "real.etcdtui", *f) for f in ([], ["--redact"]))
    )
    assert redacted == real.replace("cp-", "node-")
