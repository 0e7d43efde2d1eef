"""An investigation may be the only copy: nothing in it is lost, moved or left lying about."""

import json
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from driving import using
from support import as_json, run, ts, zap
from test_limits import incompressible
from wrapping import RECORDS

HOUR_S = 3600
LATE = f"--since={ts(9 * HOUR_S)}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def manifest_of(name):
    with zipfile.ZipFile(name) as archive:
        return json.loads(archive.read("manifest.json"))


def rewrite_manifest(name, **changes):
    with zipfile.ZipFile(name) as archive:
        inside = {member: archive.read(member) for member in archive.namelist()}
    inside["manifest.json"] = json.dumps(manifest_of(name) | changes)
    with zipfile.ZipFile(name, "w") as archive:
        for member, data in inside.items():
            archive.writestr(member, data)


def hourly(word="hour"):
    return "".join(zap(hour * HOUR_S, f"{word} {hour}") for hour in range(10))


def saved(name, text, *flags, note="", line=1):
    """Save a log, with a note that has only the keys which every release writes."""
    Path("a.log").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert run("save", "-o", name, "a.log", *flags).returncode == 0
    if note:
        mark = {"kind": "record", "file": "a.log", "line": line, "time_us": 0, "title": "it"}
        rewrite_manifest(name, marks=[mark | {"note": note}])
    return name


def quoted_under(note, *arguments):
    text = run("report", "--markdown", *arguments).stdout
    assert f"**Note:** {note}" in text
    return text.partition(f"**Note:** {note}")[2].partition("#")[0]


def test_saving_again_says_what_since_left_out():
    saved("a.etcdtui", hourly())
    done = run("save", "-o", "b.etcdtui", "a.etcdtui", LATE)
    assert "it lacks 9 records outside --since/--until, which a.etcdtui has" in done.stderr
    assert "lacks" not in run("save", "-o", "c.etcdtui", "a.etcdtui").stderr
    assert "lacks the real names" in run("save", "-o", "d.etcdtui", "a.etcdtui", "--redact").stderr


async def test_the_app_counts_the_records_that_replacing_would_lose():
    before = Path(saved("a.etcdtui", hourly())).read_bytes()
    async with using("a.etcdtui", LATE) as user:
        await user.press("I")
        assert "Save as" in user.lines[1] and "a.etcdtui" not in user.lines[1]
        await user.press("escape")
        await user.answer("I", "a.etcdtui")
        await user.sees("Lose 9 records outside --since/--until, and replace a.etcdtui?")
        await user.press("n")
        await user.answer("I", "b.etcdtui")
        await user.sees("Saved b.etcdtui; it lacks 9 records")
    assert Path("a.etcdtui").read_bytes() == before


async def test_the_app_counts_the_notes_that_a_colleague_has_saved_meanwhile():
    async with using(saved("a.etcdtui", hourly())) as user:
        os.replace(saved("theirs.etcdtui", hourly(), note="theirs"), "a.etcdtui")
        await user.press("I", "enter")
        await user.sees("Lose 1 saved note, and replace a.etcdtui?")


@pytest.mark.parametrize("flags", [[], ["--redact"]], ids=str)
def test_a_noted_record_outlives_since(flags):
    saved("a.etcdtui", hourly(), note="here", line=2)
    assert "hour 1" in quoted_under("here", "a.etcdtui", LATE, *flags)
    run("save", "-o", "b.etcdtui", "a.etcdtui", LATE, *flags)
    assert "hour 1" in quoted_under("here", "b.etcdtui")
    assert [each["msg"] for each in as_json("logs", "b.etcdtui")] == ["hour 9"]


@pytest.mark.parametrize("flags", [[], ["--redact"]], ids=str)
def test_a_noted_record_outlives_the_memory_limit(flags):
    saved("a.etcdtui", zap(-1, "the first").encode() + incompressible(4000), note="here")
    done = run("save", "-o", "b.etcdtui", "a.etcdtui", "--max-memory", "16M", *flags)
    assert "records over the memory limit" in done.stderr
    assert "the first" in quoted_under("here", "b.etcdtui")


async def test_a_note_made_while_following_keeps_its_record_at_the_memory_limit():
    Path("a.log").write_text(zap(-2, "the first") + zap(-1, "the second"))
    async with using("-f", "a.log", "--max-memory", "16M") as user:
        await user.press("2", "g")
        await user.answer("e", "here")
        with open("a.log", "ab") as file:
            file.write(incompressible(4000) + zap(5000, "the very last").encode())
        await user.press("G")
        await user.sees("the very last")
        await user.answer("I", "a.etcdtui")
        await user.sees("Saved a.etcdtui")
    assert "the first" in quoted_under("here", "a.etcdtui")
    assert "the second" not in run("logs", "a.etcdtui", "--limit", "5").stdout


@pytest.mark.parametrize("flags", [[], ["--redact"]], ids=str)
async def test_a_note_whose_record_is_absent_is_kept_and_given_no_other(flags):
    saved("a.etcdtui", hourly(), note="here", line=99)
    async with using("a.etcdtui", *flags) as user:
        await user.answer("I", "b.etcdtui")
        await user.sees("Saved b.etcdtui")
    assert not quoted_under("here", "b.etcdtui").strip()


async def test_a_note_stays_on_its_own_among_records_with_one_line_and_time():
    Path("a.json").write_text(json.dumps([json.loads(zap(0, word)) for word in ("ash", "elm")]))
    async with using("a.json") as user:
        await user.press("2", "G")
        assert "elm" in user.cursor_line
        await user.answer("e", "here")
        await user.answer("I", "a.etcdtui")
        await user.sees("Saved a.etcdtui")
    assert "elm" in quoted_under("here", "a.etcdtui")
    assert "elm" in quoted_under("here", "a.etcdtui", "--redact")


def test_merged_notes_stay_on_their_own_logs_though_the_paths_are_the_same():
    both = [saved(f"{word}.etcdtui", hourly(word), note=f"on {word}") for word in ("ash", "elm")]
    run("save", "-o", "both.etcdtui", *both)
    for sources in (both, ["both.etcdtui"]):
        assert "ash 0" in quoted_under("on ash", *sources)
        assert "elm 0" in quoted_under("on elm", *sources)


@pytest.mark.parametrize("flags", [[], ["--redact"]], ids=str)
async def test_two_colleagues_notes_on_one_record_are_both_shown(flags):
    both = [saved(f"{word}.etcdtui", hourly(), note=word) for word in ("mine", "theirs")]
    async with using(*both, *flags) as user:
        await user.press("2", "g")
        await user.sees("mine / theirs")


def test_merged_logs_keep_their_zones_and_their_times():
    east = saved("east.etcdtui", RECORDS["capnslog"] + "\n", "--timezone=+0900")
    plain = saved("plain.etcdtui", RECORDS["capnslog"] + "\n")
    late = saved("late.etcdtui", hourly(), LATE)
    alone = {each["time"] for name in (east, plain, late) for each in as_json("logs", name)}
    run("save", "-o", "all.etcdtui", late, east, plain)
    assert len(alone) == 3
    for sources in ([east, late, plain], ["all.etcdtui"]):
        assert {each["time"] for each in as_json("logs", *sources)} == alone


# Holds the save when all is written, and nothing is in place yet.
STALLED = """
import os, time
{}
os.fsync = lambda descriptor: (print(flush=True), time.sleep(60))
from etcdtui.cli.main import main
main()
"""


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
@pytest.mark.parametrize("system", ["", "vars(os).pop('O_TMPFILE', 0)"], ids=["Linux", "NFS"])
def test_a_killed_save_leaves_nothing(number, system):
    command = [sys.executable, "-c", STALLED.format(system), "save", "--demo", "-o", "a.etcdtui"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as saving:
        saving.stdout.readline()
        saving.send_signal(number)
        assert saving.wait(30) == -number
    assert os.listdir() == []
