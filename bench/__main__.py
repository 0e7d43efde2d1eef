"""Measure etcdtui beside lnav and jq, in turn on this machine, and print a Markdown table."""

import argparse
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median, quantiles

from bench import app, inputs
from bench.app import ETCDTUI
from bench.processes import peak_mb, wall_s

PARTS = ("commands", "forms", "printing", "app", "follow", "scale")
_COUNT = [*ETCDTUI, "logs", "--level", "warn", "--count"]
_PRINTED = ("logs", "logs --json", "traces --json", "logs --raw --redact")
_SLOWEST_SQL = (
    ";SELECT log_time, log_path, duration FROM {table} WHERE duration IS NOT NULL ORDER BY "
    "CAST(duration AS REAL) * iif(duration LIKE '%ms', 1, 1000) DESC LIMIT 20"
)


def row(work: str, ours: float, unit: str, peer: str = "", theirs: float = 0) -> None:
    def shown(value: float) -> str:
        return (
            f"{value * 1000:.0f} ms"
            if unit == "ms"
            else f"{value:.{2 if unit == 's' else 0}f} {unit}"
        )

    against = f"{peer}: {shown(theirs)} | {ours / theirs:.2f}" if theirs else " | "
    print(f"| {work} | {shown(ours)} | {against} |", flush=True)


def in_turn(commands: dict[str, Sequence[object]], rounds: int) -> dict[str, float]:
    """Medians of interleaved runs, so that a change in the machine's speed hits all alike."""
    runs = [{name: wall_s(command) for name, command in commands.items()} for _ in range(rounds)]
    return {name: median(run[name] for run in runs) for name in commands}


def commands(logs: list[Path], lnav: list[object], options: argparse.Namespace) -> float:
    """Time the commands beside lnav, and return lnav's memory in MB."""
    ours = {
        "count": [*_COUNT, *logs],
        "traces": [*ETCDTUI, "traces", "--limit", "20", *logs],
        "report": [*ETCDTUI, "report", *logs],
    }
    others: dict[str, Sequence[object]] = {}
    if lnav:
        others["lnav"] = [*lnav, "-q", *logs]
        others["sql"] = [*lnav, "-c", _SLOWEST_SQL.format(table=options.lnav_table), *logs]
    os.sync()
    took = in_turn({**ours, **others}, options.rounds)
    row("Index plain JSON", took["count"], "s", "lnav", took.get("lnav", 0))
    row("`traces --limit 20`", took["traces"], "s", "lnav's SQL", took.get("sql", 0))
    row("`report`", took["report"], "s", "lnav", took.get("lnav", 0))
    lnav_mb = peak_mb(others["lnav"]) if lnav else 0
    for name, command in ours.items():
        row(f"Memory, {name}", peak_mb(command), "MB", "lnav", lnav_mb)
    return lnav_mb


def forms(logs: list[Path], scratch: Path, lnav: list[object], options: argparse.Namespace) -> None:
    for form in inputs.FORMS:
        own = inputs.in_form(logs, scratch / "form", form, options.lines * 3 // 5)
        os.sync()
        theirs = {"lnav": [*lnav, "-q", *own]} if lnav else {}
        took = in_turn({"ours": [*_COUNT, *own], **theirs}, options.rounds)
        row(f"Index {form}", took["ours"], "s", "lnav", took.get("lnav", 0))
        shutil.rmtree(scratch / "form")


def printing(logs: list[Path], scratch: Path, options: argparse.Namespace) -> None:
    some = inputs.first_lines(logs, scratch / "printed", options.lines // 5)
    both: dict[str, Sequence[object]] = {
        words: [*ETCDTUI, *words.split(), *some] for words in _PRINTED
    }
    if shutil.which("jq"):
        both["jq"] = ["jq", "-c", ".", *some]
    took = in_turn(both, options.rounds)
    for words in _PRINTED:
        row(f"`{words}`", took[words], "s", "jq", took.get("jq", 0))


def the_app(logs: list[Path], small: list[Path], lnav_mb: float) -> None:
    starts = [
        (app.first_records_s(logs), app.first_frame_s([*logs, "--redact"]), app.empty_start_s())
        for _ in range(5)
    ]
    ours, redacted, empty = map(median, zip(*starts, strict=True))
    row("First records on screen", ours, "s", "empty Textual app", empty)
    row("First frame with `--redact`", redacted, "s", "empty Textual app", empty)
    large, little = app.interactions(logs), app.interactions(small)
    row("Memory, the app with every view", large["memory"], "MB", "lnav", lnav_mb)
    for name in app.ACTIONS:
        row(name, large[name], "ms", "on 1,000 lines", little[name])
    for name in app.SEARCHES:
        row(name, large[name], "s")
    busy, idle = app.busy_key_delays_s(logs)
    row("A key while loading, median", median(busy), "ms", "idle", median(idle))
    row(f"The same, p99 of {len(busy)}", quantiles(busy, n=100, method="inclusive")[-1], "ms")
    row("A cursor move", large["cursor bytes"], "bytes")
    row("Sent in 3 s of idling", large["idle bytes"], "bytes")
    row("CPU in 3 s of idling", large["idle cpu"], "ms")


def follow(logs: list[Path], small: list[Path], scratch: Path) -> None:
    copy = inputs.repeated(logs, scratch / "followed", 1)
    (share, lag_s), (least, _) = app.following(copy, logs[0]), app.following(small, logs[0])
    row(
        "Following 5,000 lines a second",
        share * 100,
        "% of a core",
        "onto 1,000 lines",
        least * 100,
    )
    row("The same, lag", lag_s, "s")


def scale(logs: list[Path], scratch: Path) -> None:
    both = {"ten": [*_COUNT, *inputs.repeated(logs, scratch / "ten", 10)], "one": [*_COUNT, *logs]}
    os.sync()
    took = in_turn({**both}, 1)
    row("Ten times the lines", took["ten"], "s", "once", took["one"])
    row("The same, memory", peak_mb(both["ten"]), "MB", "once", peak_mb(both["one"]))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help="cp-1.log to cp-3.log; default: generated"
    )
    parser.add_argument("--lines", type=int, default=1_000_000, help="how many to generate")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--lnav-formats", type=Path, default=Path(__file__).parent / "lnav")
    parser.add_argument("--lnav-table", default="a_zap_log", help="the format's name")
    options = parser.parse_args()
    parts = options.only or PARTS
    with tempfile.TemporaryDirectory(prefix="etcdtui-bench-") as name:
        scratch, lnav, lnav_mb = Path(name), list[object](), 0.0
        if shutil.which("lnav"):  # with a home of its own, so that it saves nothing in the user's
            lnav = ["env", f"HOME={scratch}", "lnav", "-I", options.lnav_formats, "-n"]
        else:
            print("lnav is not on PATH, so its ratios are left out (conda-forge has it).")
        logs = (
            sorted(options.folder.glob("*.log"))
            if options.folder
            else inputs.generate(scratch / "logs", options.lines)
        )
        small = inputs.first_lines(logs, scratch / "small", 1000)
        print(f"{sum(log.stat().st_size for log in logs) / 1e6:.0f} MB, {os.cpu_count()} cores\n")
        print("| Work | etcdtui | Against | Ratio |\n|---|---|---|---|")
        if "commands" in parts:
            lnav_mb = commands(logs, lnav, options)
        if "forms" in parts:
            forms(logs, scratch, lnav, options)
        if "printing" in parts:
            printing(logs, scratch, options)
        if "app" in parts:
            the_app(logs, small, lnav_mb)
        if "follow" in parts:
            follow(logs, small, scratch)
        if "scale" in parts:
            scale(logs, scratch)


if __name__ == "__main__":
    main()
