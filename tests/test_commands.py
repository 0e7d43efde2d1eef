import re
import shlex
import subprocess
import sys

import pytest
from support import ROOT, as_json, run, zap

SOURCE = ROOT / "src/etcdtui"
LAYERS = [
    "sources",
    "parsing",
    "index",
    "analysis",
    "diagnosis",
    "recovery",
    "report",
    "output",
    "ui",
    "cli",
]


def test_records_merge_by_real_time_not_by_text(tmp_path):
    (tmp_path / "a.log").write_text(
        zap(1, "second").replace("12:00:01.000000Z", "20:00:01.5+0800") + "a shell prompt\n"
    )
    (tmp_path / "b.log").write_text(
        zap(1, "first").replace(".000000Z", "Z") + zap(2, "third", fields={"id": 2**64 - 1})
    )
    records = as_json("logs", tmp_path / "a.log", tmp_path / "b.log")
    assert [record["msg"] for record in records] == ["first", "second", "a shell prompt", "third"]
    assert records[1]["time"] == "2026-03-01T12:00:01.500000Z"
    assert (records[2]["level"], records[2]["time"], records[2]["line"]) == ("other", None, 2)
    assert records[3]["fields"] == {"id": 2**64 - 1}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("logs absent.log", "absent.log: no such file"),
        ("logs --demo --levle warn", "did you mean --level?"),
        ("logs --demo --level wran", "did you mean warn?"),
        ("logs --demo --limit -1", "not a whole number"),
        ("logs --demo --since soon", "not a time"),
        ("logs --demo --node cp-9", "no node 'cp-9'"),
        ("traces --demo --by colour", "invalid choice"),
        ("trace --demo", "did you mean etcdtui traces"),
        ("logs --demo -q levle>=warn", "did you mean level?"),
        ("--demo --json", "goes after one of these commands"),
        ("--demo", "needs a terminal; use etcdtui report"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(words, said):
    done = run(*words.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert said in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "logs",
        "logs --json",
        "logs --raw",
        "traces",
        "config --all",
        "report",
        "report --markdown",
        "report --json",
    ],
)
def test_no_control_code_reaches_the_terminal(command):
    bad = "\x1b[2J\x07\x9b\u202e\x7f"
    log = zap(0, "starting an etcd server", fields={"name": bad, bad: bad}) + f"{bad}\n"
    log += zap(
        1, "apply request took too long", "warn", bad, {"took": "2s", "request": f'key:"{bad}"'}
    )
    log += zap(2, "slow fdatasync", "warn", fields={"took": "2s"})
    done = run(*command.split(), "-", stdin=log)
    assert done.stdout and not set(done.stdout + done.stderr) & set("\x1b\x07\x9b\u202e\x7f")


def test_commands_never_import_textual():
    command = [sys.executable, "-X", "importtime", "-m", "etcdtui", "report", "--demo"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "etcdtui.report.analyst" in imported and not re.search(r"\| +(textual|rich)\b", imported)


def test_imports_run_one_way():
    for path in SOURCE.glob("*/**/*.py"):
        layer, text = path.relative_to(SOURCE).parts[0], path.read_text()
        used = set(re.findall(r"from etcdtui\.(\w+)", text)) & set(LAYERS)
        assert used <= set(LAYERS[: LAYERS.index(layer) + 1]), path
        assert layer == "ui" or not re.search(r"(from|import) (textual|rich)\b", text), path


def documented():
    texts = [path.read_text() for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))]
    texts += [
        run(*command, "--help").stdout
        for command in ([], ["logs"], ["traces"], ["config"], ["report"], ["steps"], ["status"])
    ]
    shown = re.findall(
        r"(?m)(?:^ *|`)(etcdtui (?:logs|traces|config|report|steps) [^`\n|>#]*--demo[^`\n]*)",
        "\n".join(texts),
    )
    return sorted(
        {tuple(shlex.split(re.split(r" [|>] ", line)[0], comments=True)[1:]) for line in shown}
    )


def test_the_commands_that_the_docs_show_work():
    commands = documented()
    assert len(commands) > 10
    for words in commands:
        done = run(*words)
        assert (done.returncode, bool(done.stdout)) == (0, True), (words, done.stderr)


def test_every_flag_in_the_docs_exists():
    known = set(
        re.findall(
            r"--[\w-]+",
            "".join(
                run(*c, "--help").stdout
                for c in ([], ["logs"], ["traces"], ["config"], ["report"], ["steps"], ["status"])
            ),
        )
    )
    for path in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for command in re.findall(r"(?:^|[`|] ?|sudo )etcdtui ([^`|#\n]*)", path.read_text(), re.M):
            assert set(re.findall(r"--[\w-]+", re.sub(r"<\(.*", "", command))) <= known, (
                path.name,
                command,
            )
    assert known - set(re.findall(r"--[\w-]+", (ROOT / "docs/reference.md").read_text())) == set()


def test_evidence_lines_can_be_asked_for_by_place():
    found = as_json("logs", "--demo", "-q", "at:cp-3.log:269,cp-1.log:2")
    assert [(r["file"], r["line"]) for r in found] == [("demo/cp-1.log", 2), ("demo/cp-3.log", 269)]


def test_a_caller_that_never_wrote_gets_a_hint_and_no_error():
    done = run("logs", "--demo", "--caller", "utl.go", "--count")
    assert (done.returncode, done.stdout) == (0, "0\n") and "did you mean util.go?" in done.stderr
