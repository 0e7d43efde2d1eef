"""The app in real terminals."""

import base64
import re
import shlex
import signal
import subprocess
import sys
import tempfile

import pytest
from support import ETCDTUI, program, run, zap
from terminal import is_running, terminal

CAUSE = "Slow disk on cp-3"
# Each tab's key, and something that only it shows.
TABS = {"2": "w warn", "3": "TOOK", "4": "SETTING", "5": "uneven", "1": CAUSE}


def tour(term):
    term.sees(CAUSE)
    term.send("6", then="Compactions")
    for key, text in TABS.items():
        term.send(key, then=text)


def test_resizing_copying_and_quitting():
    with terminal("--demo") as term:
        term.sees(CAUSE)
        for width, height in [(250, 70), (80, 24)]:
            term.resize(width, height)
            term.until(lambda w=width: term.lines[1].find("6 findings") == w - 11)
            term.until(lambda: "q quit" in term.lines[-1])
            tour(term)
        term.send("y", then="Copied")
        term.quiet()
        copied = re.search(rb"\x1b]52;c;([^\a]*)", term.received)[1]
        assert "write-ahead log of cp-3" in base64.b64decode(copied).decode()
        assert b"\x1b[?1000h" in term.received
        term.send("q")
        assert term.status() == 0 and term.is_sane()


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
def test_a_move_sends_little_and_rest_sends_nothing(size):
    with terminal("--demo", size=size) as term:
        term.sees(CAUSE)
        for key, text in TABS.items():
            term.send(key, then=text)
            term.until(lambda: any("▶" in line[:2] for line in term.lines))
            term.quiet()
            before, place = len(term.received), [line[:2] for line in term.lines]
            term.send("j")
            term.until(lambda old=place: [line[:2] for line in term.lines] != old)
            term.quiet(0.15)
            assert len(term.received) - before < 2048, text
        term.send("/", then="level")
        term.quiet()
        app = term.family()[0]
        cpu_s = sum(app.cpu_times()[:2])
        assert term.read(1) == b""
        assert sum(app.cpu_times()[:2]) - cpu_s < 0.1


@pytest.mark.parametrize("settings", [{"TERM": "linux"}, {"NO_COLOR": "1"}])
def test_few_colours_or_none(settings):
    with terminal("--demo", **settings) as term:
        tour(term)
        term.send("3", then="══")
        term.sees("■ raft")
        term.send("2", then="cp-2 W")
        term.quiet()
        assert term.cells(2)[5].reverse and term.lines[2].startswith("▶")
        assert not re.search(rb"\x1b\[[\d;]*[34]8;[25];", term.received)
        cells = [cell for y in range(24) for cell in term.cells(y)]
        # The terminal's own background and text colour suit a light theme as well as a dark one.
        assert {cell.bg for cell in cells} == {"default"}
        colours = {cell.fg for cell in cells} - {"default"}
        assert colours == (
            set() if "NO_COLOR" in settings else {"cyan", "magenta", "blue", "brown"}
        )


@pytest.mark.parametrize("name", ["LANG", "LC_ALL"])
def test_ascii_in_a_c_locale_and_no_mouse(name):
    with terminal("--demo", "--no-mouse", **{name: "C"}) as term:
        tour(term)
        term.send("?", then="Everywhere")
        term.send("\x03")
        assert term.status() == 0 and term.is_sane()
        assert term.received.isascii() and b"\x1b[?1000h" not in term.received


def test_wide_characters_from_a_pipe_with_a_working_keyboard(tmp_path):
    (log := tmp_path / "a.log").write_text(zap(0, "q " + "日本語" * 40) + zap(1, "x日本" * 40))
    with terminal(f"cat {log} | {shlex.join(ETCDTUI)}", command=["sh", "-c"]) as term:
        term.sees("No incident")
        term.send("2", then="x日本")
        term.send("f", then="LEVEL")
        term.send("\t")  # or the cursor would stand on the edge
        term.until(lambda: "f hide" not in term.lines[-1])
        term.quiet()
        edges = {[cell.data for cell in term.cells(y)].index("│") for y in range(2, 8)}
        assert len(edges) == 1
        term.send("q")
        assert term.status() == 0


def test_suspending_and_coming_back():
    with terminal(
        command=[program("bash"), "--norc", "+o", "history", "-i"], PS1="ready> "
    ) as term:
        term.send(f"{shlex.join(ETCDTUI)} --demo\n", then=CAUSE)
        term.send("\x1a", then="Stopped")
        assert term.received.rfind(b"\x1b[?1049l") > term.received.rfind(b"\x1b[?1049h")
        term.send("clear; echo $((6 * 7))nd\n", then="42nd")
        term.send("fg; echo status=$?\n", then=CAUSE)
        term.send("3", then="TOOK")
        term.send("q", then="status=0")


@pytest.mark.parametrize("ending", ["terminate", "hang up"])
def test_being_ended_leaves_no_process(ending, tmp_path):
    (log := tmp_path / "big.log").write_text(zap(0, "x" * 400) * 60_000)
    with terminal("-f", log, "--jobs", "2") as term:
        term.until(lambda: len(term.family()) > 1)
        term.sees("Overview")
        family = term.family()
        if ending == "terminate":
            term.process.terminate()
            assert term.status() == 128 + signal.SIGTERM and term.is_sane()
        else:
            term.hang_up()
        term.until(lambda: not any(map(is_running, family)))


def test_partial_repaints_add_up_to_the_whole_screen():
    with terminal("--demo") as term:
        term.sees(CAUSE)
        term.send("2", then="w warn")
        term.quiet()
        first = [term.cells(y) for y in range(24)]
        for keys, text in [
            ("G", "12:15:0"),
            ("w", "237 of"),
            ("W", "237 of"),
            ("Wwg", "▶12:12:49"),
        ]:
            term.send(keys, then=text)
            term.quiet(0.1)
        term.until(lambda: [term.cells(y) for y in range(24)] == first)


def test_without_a_terminal_it_names_the_commands():
    done = run("--demo")
    assert done.returncode == 2 and "etcdtui report" in done.stderr and not done.stdout


def test_an_internal_error_shows_no_log_text():
    broken = (
        "from etcdtui.cli.main import main\n"
        "from etcdtui.ui.panes.logs.records import RecordList\n"
        "RecordList._draw_record = lambda rows, *_: {}['private ' + rows.record(0).msg]\n"
        "main()"
    )
    with terminal("--demo", command=[sys.executable, "-c", broken]) as term:
        term.sees(CAUSE)
        term.send("2")
        assert term.status() == 1 and term.is_sane()
        assert b"internal error, KeyError" in term.received and b"private" not in term.received


def test_inside_tmux():
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        tmux = [program("tmux"), "-f", "/dev/null", "-S", f"{folder}/socket"]
        try:
            with terminal(
                shlex.join([*ETCDTUI, "--demo"]), command=[*tmux, "new"], TERM="linux"
            ) as term:
                tour(term)
                term.send("q")
                assert term.status() == 0
        finally:
            subprocess.run([*tmux, "kill-server"], capture_output=True)


def test_inside_screen():
    with tempfile.TemporaryDirectory() as folder:
        screen = [program("screen"), "-c", "/dev/null", "-U"]
        with terminal(*ETCDTUI, "--demo", command=screen, SCREENDIR=folder, TERM="linux") as term:
            tour(term)
            term.send("q")
            assert term.status() == 0
