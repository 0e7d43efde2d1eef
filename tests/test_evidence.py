"""Marking, copying and saving."""

import errno
import json
import os
import re
import shlex
from pathlib import Path

import pytest
from driving import using
from markdown_it import MarkdownIt
from support import as_json, zap

from etcdtui.errors import UserError
from etcdtui.output.saving import as_text, save


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


async def saved(user, key, name):
    await user.answer(key, name)
    assert f"Saved {name}" in user.notice
    text = Path(name).read_text()
    return json.loads(text) if name.endswith(".json") else text


def again(command):
    return as_json(*shlex.split(command)[1:])


async def test_marks_from_three_panes_in_each_format():
    async with using("--demo") as user:
        await user.press("j", "m", "3", "j", "m", "2", "w", "m", "j", "m", "m")
        assert "3 marked" in user.lines[1] and user.lines[2].startswith("*")
        markdown = await saved(user, "s", "a.md")
        assert "### Critical: Slow disk on cp-3" in markdown and "9.76s" in markdown
        assert 'demo/cp-1.log:1:{"level":"warn"' in markdown
        data = await saved(user, "s", "a.json")
        assert [len(data[kind]) for kind in ("findings", "requests", "records")] == [1, 1, 1]
        for kind, command in zip(
            ("findings", "requests", "records"), data["commands"], strict=True
        ):
            answer = again(command)
            assert data[kind][0] in (answer["findings"] if kind == "findings" else answer)
        raw = await saved(user, "s", "a.log")
        assert all(re.match(r"# etcdtui |demo/cp-\d.log:\d+:", line) for line in raw.splitlines())
        await user.press("y")
        assert user.app.clipboard == markdown
        await user.press("M", "y")
        assert "Copied the selection" in user.notice and "Critical" not in user.app.clipboard


async def test_a_saved_view_is_what_its_command_prints():
    async with using("--demo", "-q", '-node:cp-1 -"it\'s"') as user:
        await user.press("j", "z")
        for key, kind in [("2", "records"), ("3", "requests")]:
            await user.press(key)
            data = await saved(user, "S", f"{kind}.json")
            assert data[kind] and data[kind] == again(*data["commands"])


async def test_lines_outside_the_query_are_in_what_their_command_prints():
    async with using("--demo", "-q", "level:info") as user:
        await user.press("enter")
        data = await saved(user, "S", "evidence.json")
        printed = again(*data["commands"])
        assert data["records"] and all(record in printed for record in data["records"])


async def test_a_view_that_no_command_prints_gives_its_keys():
    async with using("--demo") as user:
        for keys, recipe, content in [
            ("5", "5", "| slow fdatasync |"),
            (["3", "b", "h", "j", "enter"], "3, b, h, Enter on row 2", "cp-2"),
            ("4r", "4, a, Space on rows 1 and 5, Enter", "| SETTING |"),
            ("1h", "h", "leads term 4"),
        ]:
            await user.press(*keys)
            text = await saved(user, "S", f"{recipe[0]}.md")
            assert f"etcdtui --demo\n# then press {recipe}\n" in text and content in text


async def test_it_asks_before_replacing_and_says_what_failed():
    Path("old.md").write_text("mine")
    async with using("--demo") as user:
        await user.answer("s", "old.md")
        assert "Replace old.md" in user.lines[1]
        await user.press("enter")
        assert Path("old.md").read_text() == "mine"
        await user.answer("s", "old.md")
        await user.press("y")
        assert "write-ahead log" in Path("old.md").read_text()
        for name in ("missing/a.md", "~nobody-at-all/a.md"):
            await user.answer("s", name)
            assert "Not saved: no such file" in user.notice
        await user.answer("s", "new")
        assert "Not saved" in user.lines[-1]
        await user.press("tab", "enter")
    assert sorted(os.listdir()) == ["new.etcdtui", "old.md"]


async def test_log_text_stays_text_and_secrets_stay_behind():
    bait = "``` <script>x</script> ![a](http://example.com/a) | \x1b[2J"
    Path("in.log").write_text(
        zap(0, "Running: ", fields={"args": ["etcd", "--discovery-password=hunter2"]})
        + zap(1, "starting an etcd server", fields={"name": bait, "data-dir": bait})
        + zap(2, f"{bait} password=hunter2", "warn")
        + "```\n# heading\n<img src=x>\n"
    )
    async with using("in.log") as user:
        for key in "1245":
            await user.press(key)
            for suffix in ("json", "log", "md"):
                text = str(await saved(user, "S", f"{key}.{suffix}"))
                assert "hunter2" not in text and "\x1b" not in text
            html = MarkdownIt("commonmark").enable("table").render(text)
            assert not re.search("<(script|img|a )", html) and html.count("<h1>") == 1


def full_disk():
    yield "a line"
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_failed_write_leaves_things_as_they_were():
    Path("old.md").write_text("mine")
    for name in ("old.md", "new.md"):
        with pytest.raises(UserError, match="no space left"):
            save(Path(name), as_text(full_disk()), overwrite=True)
    assert os.listdir() == ["old.md"] and Path("old.md").read_text() == "mine"


def test_a_name_taken_during_the_write_is_kept():
    def lines():
        Path("a.md").write_text("theirs")
        yield "ours"

    with pytest.raises(FileExistsError):
        save(Path("a.md"), as_text(lines()), overwrite=False)
    assert os.listdir() == ["a.md"] and Path("a.md").read_text() == "theirs"


def test_only_a_regular_file_is_replaced():
    os.mkfifo("pipe.md")
    with pytest.raises(UserError, match="not a regular file"):
        save(Path("pipe.md"), as_text(["a"]), overwrite=True)
