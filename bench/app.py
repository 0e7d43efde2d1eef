"""The app, measured from the far side of a terminal."""

import re
import sys
import time
from pathlib import Path

from bench import inputs
from bench.processes import cpu_s, pss_mb
from bench.terminal import Terminal

ETCDTUI = [sys.executable, "-m", "etcdtui"]
FOLLOW_RATE, FOLLOW_S = 5000, 12

_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("ready")
Empty().run()
"""
_CLEAR = "\x15"
# Keys that prepare, the key that is timed, and keys that undo.
ACTIONS = {
    "Filter by level": ("2", "w", "w"),
    "Filter by duration": ("2/took>500m", "s", _CLEAR + "\r"),
    "Fold repeats": ("2", "r", "r"),
    "Side by side": ("2", "|", "|"),
    "Sort requests, with their chart": ("3", "o", "o"),
    "Waterfall": ("3", "x", "u"),
    "Compare": ("2w", "5", "2w"),
}
SEARCHES = {"Text search": "kube-system", "Field search": "resource:leases"}


def _is_ready(screen: list[str]) -> bool:
    return bool(re.search(r"\d nodes?", screen[0]))


def _has_records(screen: list[str]) -> bool:
    return any(re.search(r"\d\d:\d\d:\d\d[.\d]* ", line) for line in screen)


def _cursor(screen: list[str]) -> int:
    return next((y for y, line in enumerate(screen) if line.startswith("▶")), -1)


def empty_start_s() -> float:
    with Terminal([sys.executable, "-c", _EMPTY_APP]) as terminal:
        return terminal.until(lambda screen: "ready" in screen[0], 1.5) - terminal.started


def first_frame_s(words: list[object]) -> float:
    with Terminal([*ETCDTUI, *words]) as terminal:
        return terminal.until(lambda screen: "Overview" in screen[0], 1.5) - terminal.started


def first_records_s(logs: list[Path]) -> float:
    with Terminal([*ETCDTUI, *logs]) as terminal:
        return terminal.until(_has_records, 1.5) - terminal.started


def _cursor_delays_s(terminal: Terminal, presses: int) -> tuple[list[float], bool]:
    """Move down and up in turn. Also whether the app was still busy at the end."""
    sent = []
    for press in range(presses):
        sent.append(terminal.send("jk"[press % 2]))
        terminal.listen(0.1)
    terminal.listen(0.2)
    frames = terminal.frames()
    shown = [(arrived, _cursor(screen)) for arrived, screen in frames if _cursor(screen) >= 0]
    top = min(y for _, y in shown)
    delays = [
        next(
            (
                arrived - at
                for arrived, y in shown
                if arrived > at and (y == top) == bool(press % 2)
            ),
            0.3,
        )
        for press, at in enumerate(sent)
    ]
    return delays, not _is_ready(frames[-1][1])


def busy_key_delays_s(logs: list[Path]) -> tuple[list[float], list[float]]:
    """While loading and diagnosing, and then when idle."""
    with Terminal([*ETCDTUI, *logs]) as terminal:
        terminal.until(_has_records, 0.1)
        terminal.send("2")
        terminal.until(lambda screen: _cursor(screen) >= 0, 0.1)
        delays, busy = [], True
        while busy:
            more, busy = _cursor_delays_s(terminal, 10)
            delays += more
        return delays, _cursor_delays_s(terminal, 40)[0]


def interactions(logs: list[Path]) -> dict[str, float]:
    found, memory = {}, []
    with Terminal([*ETCDTUI, *logs]) as terminal:
        terminal.until(_is_ready, 0.05, lambda: memory.append(pss_mb(terminal.pid)))
        for name, (before, key, after) in ACTIONS.items():
            times = []
            for _ in range(3):
                terminal.settle_s(before)
                times.append(terminal.settle_s(key))
                memory.append(pss_mb(terminal.pid))
                terminal.settle_s(after)
            found[name] = max(times)  # the later ones may be answered from memory
        for name, text in SEARCHES.items():
            terminal.settle_s("2/")
            # Pasted, so that no prefix is searched.
            sent = terminal.send(f"\x1b[200~{text}\x1b[201~")
            while terminal.listen(0.6):
                memory.append(pss_mb(terminal.pid))
            found[name] = terminal.frames()[-1][0] - sent
            terminal.settle_s(_CLEAR + "\r")
        terminal.settle_s("g")
        terminal.send("j")
        found["cursor bytes"] = terminal.listen(0.5)
        before_s = cpu_s(terminal.pid)
        found["idle bytes"], found["idle cpu"] = terminal.listen(3), cpu_s(terminal.pid) - before_s
    return found | {"memory": max(memory)}


def following(logs: list[Path], source: Path) -> tuple[float, float]:
    """The share of a core used while lines are appended, and the lag behind the last one."""
    lines = inputs.years_later(source.read_bytes()[: 64 << 20], 1).splitlines(keepends=True)[200:]
    tick = FOLLOW_RATE // 10
    with Terminal([*ETCDTUI, "-f", *logs]) as terminal, logs[0].open("ab", buffering=0) as log:
        terminal.until(_is_ready)
        terminal.send("2")
        terminal.listen(1)
        total = int(
            re.findall(r"([\d,]+) records", terminal.frames()[-1][1][1])[0].replace(",", "")
        )
        before_s, started = cpu_s(terminal.pid), time.perf_counter()
        for step in range(FOLLOW_S * 10):
            log.write(b"".join(lines[step * tick : (step + 1) * tick]))
            terminal.listen(started + (step + 1) / 10 - time.perf_counter())
        share, written = (cpu_s(terminal.pid) - before_s) / FOLLOW_S, time.perf_counter()
        terminal.listen(2)
        shown = terminal.until(
            lambda screen: f"{total + FOLLOW_RATE * FOLLOW_S:,} records" in screen[1]
        )
    return share, shown - written
