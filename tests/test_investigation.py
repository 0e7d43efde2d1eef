"""Keeping the work: notes, and one file that opens after the logs are gone."""

import json
import os
import re
import shutil
import stat
import zipfile
from pathlib import Path

import pytest
from driving import using
from markdown_it import MarkdownIt
from support import CASES, DEMO, as_json, run, zap
from wrapping import RECORDS, wrap

SAVED = "case.etcdtui"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(*arguments, **options):
    done = run("save", "-o", SAVED, *arguments, **options)
    assert done.returncode == 0, done.stderr


def members():
    with zipfile.ZipFile(SAVED) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def everything_in_it():
    return "\n".join(f"{name}\n{data.decode()}" for name, data in members().items())


def change_manifest(**changes):
    inside = members()
    inside["manifest.json"] = json.dumps(json.loads(inside["manifest.json"]) | changes)
    with zipfile.ZipFile(SAVED, "w") as archive:
        for name, data in inside.items():
            archive.writestr(name, data)


def answers(*arguments):
    return {name: as_json(name, *arguments) for name in ("logs", "traces", "config", "report")}


def refusal():
    done = run("report", SAVED)
    assert done.returncode == 2 and SAVED in done.stderr
    return done.stderr


def test_logs_witnesses_and_metrics_say_the_same_after_the_originals_are_gone():
    shutil.copytree(CASES / "control-plane/slow-disk-leader", "hosts")
    for scrape in Path("hosts").glob("*/etcd-metrics*"):
        os.utime(scrape, (1798215500, 1798215500))  # its time is its file's, kept to the second
    before, with_witnesses = answers("hosts"), as_json("logs", "hosts", "--witnesses")
    save("hosts")
    shutil.rmtree("hosts")
    manifest = json.loads(members()["manifest.json"])
    assert manifest["version"] == 1
    assert {file["role"] for file in manifest["files"]} == {"etcd", "witness", "metrics"}
    assert before["report"]["findings"] and answers(SAVED) == before
    assert as_json("logs", SAVED, "--witnesses") == with_witnesses


def test_a_file_saved_since_a_time_speaks_for_that_time():
    since = ["--since", "2026-12-25T12:14:20"]
    save(DEMO, *since)
    assert as_json("logs", SAVED) == as_json("logs", DEMO, *since)
    assert as_json("report", SAVED)["findings"] == as_json("report", DEMO, *since)["findings"]


def test_the_zone_and_the_name_that_were_given_are_kept():
    Path("a.log").write_text(RECORDS["capnslog"] + "\n")
    save("birch=a.log", "--timezone", "+09:00")
    (record,) = as_json("logs", SAVED)
    assert (record["node"], record["time"]) == ("birch", "2026-03-01T03:00:06.000001Z")


@pytest.mark.parametrize("wrappers", [[], ["CRI"], ["split CRI"], ["compose"]], ids=str)
def test_blank_lines_stacks_and_partial_lines_keep_their_numbers(wrappers):
    first, panic, last = (wrap(RECORDS[k], wrappers) for k in ("zap", "logged panic", "console"))
    Path("a.log").write_text(f"\n\n{first}\n\n{panic}\n" + "\n" * 9 + f"{last}\n{first}")
    before = as_json("logs", "a.log")
    save("a.log")
    assert len(before) >= 3 and as_json("logs", SAVED) == before


def test_piped_logs_can_be_saved_and_saved_again():
    save(stdin=zap(0, "hello"))
    os.rename(SAVED, "first.etcdtui")
    save("first.etcdtui")
    assert as_json("logs", SAVED) == as_json("logs", stdin=zap(0, "hello"))


def test_no_secret_is_in_the_file():
    Path("a.log").write_text(
        zap(0, "Running: ", fields={"args": ["etcd", "--discovery-password=hunter2"]})
        + zap(1, "login password=hunter2", "warn")
    )
    save("a.log", "-q", '"password=hunter2"')
    assert "discovery-password" in everything_in_it() and "hunter2" not in everything_in_it()


def test_a_redacted_file_holds_no_name_and_the_same_causes():
    save(DEMO, "--redact", "-q", "node:cp-3")
    assert not re.search(rf"cp-\d|10\.204\.|payments|{re.escape(str(DEMO))}", everything_in_it())
    ours, theirs = (as_json("report", source)["findings"] for source in (SAVED, DEMO))
    assert [each["cause"] for each in ours] == [each["cause"] for each in theirs]


def test_it_is_private_and_replaces_nothing():
    save("--demo", umask=0)
    assert stat.S_IMODE(os.stat(SAVED).st_mode) == 0o600
    before = Path(SAVED).read_bytes()
    done = run("save", "-o", SAVED, stdin=zap(0, "hello"))
    assert done.returncode == 2 and "exists" in done.stderr
    assert os.listdir() == [SAVED] and Path(SAVED).read_bytes() == before


@pytest.mark.parametrize("kept", [0, 0.5, 0.999])
def test_a_file_that_was_cut_short_is_refused(kept):
    save("--demo")
    os.truncate(SAVED, int(os.path.getsize(SAVED) * kept))
    assert "is not a whole investigation" in refusal()


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9, 0.97])
def test_a_file_with_one_flipped_byte_is_refused_as_damaged(share):
    save("--demo")
    data = bytearray(Path(SAVED).read_bytes())
    data[int(len(data) * share) or 2] ^= 0x10
    Path(SAVED).write_bytes(data)
    done = run("report", SAVED)
    assert (done.returncode, done.stdout) == (2, "")
    assert "damaged" in done.stderr and "empty" not in done.stderr


def test_a_manifest_with_a_wrong_type_is_refused():
    save(stdin=zap(0, "hello"))
    whole, (file,) = Path(SAVED).read_bytes(), json.loads(members()["manifest.json"])["files"]
    for changes in [
        {"format": "something else"},
        {"version": "1"},
        {"query": 7},
        {"since_us": -1},
        {"view": ["tab"]},
        {"marks": [{"line": "3"}]},
        {"marks": None},
        {"unread": [7]},
        {"files": [file | {"member": "logs/absent"}]},
        {"files": [file | {"line_jumps": [[1, "2"]]}]},
    ]:
        Path(SAVED).write_bytes(whole)
        change_manifest(**changes)
        assert refusal().count("\n") == 1, changes


def test_a_newer_version_is_refused_and_an_unknown_key_is_not():
    save(stdin=zap(0, "hello"))
    change_manifest(weather="fine")
    assert len(as_json("logs", SAVED)) == 1
    change_manifest(version=2)
    assert "version 2; upgrade etcdtui" in refusal()


async def test_a_note_marks_its_record_and_can_be_edited_and_deleted():
    async with using("--demo") as user:
        await user.press("2")
        await user.answer("e", "began here")
        assert "1 marked" in user.lines[1] and "began here" in user.screen
        await user.press("e", *" too", "enter", "m", "M", "'")
        assert "began here too" in user.screen
        await user.answer("e", "")
        await user.press("m")
        assert "Nothing is marked" in user.screen


async def test_it_reopens_where_the_user_left_off_after_the_logs_are_gone():
    shutil.copytree(DEMO, "hosts")
    async with using("hosts") as user:
        await user.press("j")
        await user.answer("e", "on a finding")
        await user.press("h", "j", "j", "j", "m")
        await user.press("j")
        await user.answer("e", "on an event")
        await user.press("3", "j")
        await user.answer("e", "on a request")
        await user.answer("/", "level>=warn")
        await user.press("2", "pagedown", "j", "j")
        await user.answer("e", "on a record")
        await user.press("'")
        marks = user.screen
        await user.press("escape", "j")
        status, cursor = user.lines[1], user.cursor_line
        await user.answer("I", SAVED)
        await user.sees(f"Saved {SAVED}")
    assert "5 marked" in status and marks.count("   on a") == 4
    shutil.rmtree("hosts")
    async with using(SAVED) as user:
        assert (user.query, user.lines[1], user.cursor_line) == ("level>=warn", status, cursor)
        await user.press("'")
        assert user.screen == marks
        await user.press("3")
        assert "│# 9.76s" in user.screen and "Note: on a request" in user.screen
        await user.press("1", "h")
        assert sum(line.startswith(("*", "#")) for line in user.lines) == 2
    assert "on an event" in run("report", SAVED, "--markdown").stdout


async def test_a_secret_in_a_note_is_masked_and_redacting_leaves_no_name_in_one():
    async with using("--demo") as user:
        await user.answer("e", "cp-3 had password=hunter2")
        await user.answer("s", SAVED)
        await user.sees(f"Saved {SAVED}")
    assert "cp-3 had" in everything_in_it() and "hunter2" not in everything_in_it()
    os.rename(SAVED, "first.etcdtui")
    save("first.etcdtui", "--redact")
    assert " had password" in everything_in_it() and "cp-3" not in everything_in_it()


async def test_quitting_asks_only_while_a_note_is_unsaved(monkeypatch):
    async with using("--demo") as user:
        exits = []
        with monkeypatch.context() as patch:
            patch.setattr(user.app, "exit", lambda: exits.append(True))
            await user.answer("e", "keep me")
            await user.press("q")
            assert "lose 1 unsaved note?" in user.lines[1]
            await user.press("n")
            assert not exits
            await user.press("q", "y")
            assert len(exits) == 1
            await user.press("q")
            await user.answer("s", SAVED)
            await user.sees(f"Saved {SAVED}")
            await user.press("q")
            assert len(exits) == 2
            await user.answer("e", "changed")
            await user.press("q")
            assert len(exits) == 2 and "unsaved note" in user.lines[1]


async def test_the_markdown_is_a_postmortem_with_the_notes_in_order_of_time():
    async with using("--demo") as user:
        await user.press("2", "G")
        await user.answer("e", "the last word")
        await user.press("g")
        await user.answer("e", "the first word")
        await user.press("3")
        await user.answer("e", "the middle word")
        await user.answer("s", "a.md")
        await user.sees("Saved a.md")
    text = Path("a.md").read_text()
    assert re.findall("^## (.*)", text, re.M)[:4] == ["Summary", "Impact", "Timeline", "Evidence"]
    timeline = text.partition("## Timeline")[2].partition("## Evidence")[0]
    assert re.findall(r"the (\w+) word", timeline) == ["first", "middle", "last"]
    times = re.findall(r"^\| (2026-\S+ [\d:.]+)", timeline, re.M)
    assert len(times) > 3 and times == sorted(times) and "leads term 4" in timeline


async def test_a_note_stays_plain_text_in_markdown():
    note = "# a | b <img src=x> [c](http://example.com) **d** ``` @e"
    async with using("--demo") as user:
        await user.press("2")
        await user.answer("e", note)
        await user.answer("s", "a.md")
        await user.sees("Saved a.md")
    tokens = MarkdownIt("commonmark").enable("table").parse(Path("a.md").read_text())
    texts = [part.content for each in tokens for part in each.children or () if part.type == "text"]
    assert [text.strip() for text in texts].count(note) == 2  # in the timeline and the evidence
