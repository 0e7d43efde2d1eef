"""Remake screenshots/ from the real app on the demo: screenshots.py [NAME...]

It needs rsvg-convert and Fira Code. The name `tour` stands for the recording.
"""

import asyncio
import html
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from etcdtui.cli.arguments import parse_arguments
from etcdtui.cli.budget import budget_for
from etcdtui.cli.setup import set_up
from etcdtui.ui.app import Explorer
from etcdtui.ui.session.session import Session

FOLDER = Path(__file__).parent.parent / "screenshots"
SIZE = (120, 34)
TOUR_SIZE, TOUR_PIXELS = (100, 28), 900
# Each picture, and the keys that lead to it from the first screen.
PICTURES = {
    "overview": [],
    "logs": ["2", "w", "R", "r", "F", *"fdatasync", "enter"],
    "side-by-side": ["2", "vertical_line", "F", *"lost leader", "enter", "n"],
    "traces": ["3", "j"],
    "waterfall": ["3", *["j"] * 10, "x"],
    "config": ["4"],
    "health": ["6"],
    "compare": ["5", *["j"] * 7],
    "record": ["2", "slash", *"compare took>3s", "enter", "enter"],
}
# The recording: the keys that lead to each frame from the last, and the seconds that it stays.
TOUR = [
    ([], 4),
    (["j"], 3),
    (["3", "j"], 3),
    (["x"], 3),
    (["6"], 3),
    (["1", "k", "d"], 3),
    (["j"], 2),
    (["j"], 4),
]

_TEXT_RUN = re.compile(
    r'<text class="([^"]+)" x="([^"]+)" y="([^"]+)" textLength="([^"]+)"[^>]*>([^<]*)</text>'
)


async def picture(keys: list[str], words: list[str], size: tuple[int, int]) -> str:
    arguments = parse_arguments(words)
    setup = set_up(arguments, budget_for(arguments))
    session = Session(setup)
    session.start()
    app = Explorer(session)
    app.title = "etcdtui --demo"
    async with app.run_test(size=size) as pilot:
        for key in [None, *keys]:
            if key:
                await pilot.press(key)
            for _ in range(2):  # drawing one result can ask for another
                while not session.is_idle:
                    await asyncio.sleep(0.01)
                await pilot.pause()
        svg = app.export_screenshot()
    session.close()
    return svg


def _by_the_cell(run: re.Match[str]) -> str:
    """Left to the font, a run of text drifts off the grid, and >= becomes a ligature."""
    style, x, y, length, text = run[1], float(run[2]), run[3], float(run[4]), html.unescape(run[5])
    return "".join(
        f'<text class="{style}" x="{x + at * length / len(text):.1f}" y="{y}">'
        f"{html.escape(letter)}</text>"
        for at, letter in enumerate(text)
        if not letter.isspace()
    )


def write_png(svg: str, path: Path) -> None:
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.S)  # the installed font, not the web's
    svg = _TEXT_RUN.sub(_by_the_cell, svg)
    subprocess.run(["rsvg-convert", "--output", path], input=svg.encode(), check=True)


def record_tour(path: Path) -> None:
    """Write a GIF that goes from the verdict to a trace and on to the plan."""
    frames, pressed = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for keys, _ in TOUR:
            pressed += keys
            write_png(asyncio.run(picture(pressed, ["--demo"], TOUR_SIZE)), Path(scratch, "a.png"))
            frame = Image.open(Path(scratch, "a.png")).convert("RGB")
            frame.thumbnail((TOUR_PIXELS, TOUR_PIXELS))
            frames.append(frame.quantize(48, dither=Image.Dither.NONE))
    times_ms = [seconds * 1000 for _, seconds in TOUR]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=times_ms, loop=0)


def main() -> None:
    if not shutil.which("rsvg-convert"):
        sys.exit("rsvg-convert is missing; on Debian, install librsvg2-bin and fonts-firacode")
    os.environ.pop("NO_COLOR", None)
    FOLDER.mkdir(exist_ok=True)
    for name in sys.argv[1:] or [*PICTURES, "tour"]:
        if name == "tour":
            record_tour(FOLDER / "tour.gif")
        else:
            svg = asyncio.run(picture(PICTURES[name], ["--demo"], SIZE))
            write_png(svg, FOLDER / f"{name}.png")
        print(name)


if __name__ == "__main__":
    main()
