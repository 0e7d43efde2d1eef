"""Remake screenshots/ from the real app on the demo. Needs rsvg-convert and Fira Code."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from etcdtui.cli.arguments import parse_arguments
from etcdtui.cli.setup import set_up
from etcdtui.ui.app import Explorer
from etcdtui.ui.session import Session

FOLDER = Path(__file__).parent.parent / "screenshots"
SIZE = (120, 30)
# Each picture, and the keys that lead to it from the first screen.
PICTURES = {
    "overview": [],
    "logs": ["2", "w", "t", *"12:14:03", "enter"],
    "traces": ["3", *["j"] * 11],
    "config": ["4"],
    "compare": ["5", *["j"] * 4],
    "record": ["2", "slash", *"fdatasync", "enter", "enter"],
}


async def picture(keys: list[str], words: list[str], size: tuple[int, int]) -> str:
    setup = set_up(parse_arguments(words))
    session = Session(setup.loader, setup.workers, setup.query, setup.zone, setup.sources)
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


def write_png(svg: str, path: Path) -> None:
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.S)  # the installed font, not the web's
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)  # or leading spaces vanish
    # A joiner of no width stops the ligature that would draw >= as a sign nobody can type.
    svg = svg.replace("&gt;=", "&gt;\u200c=")
    subprocess.run(["rsvg-convert", "--output", path], input=svg.encode(), check=True)


def main() -> None:
    if not shutil.which("rsvg-convert"):
        sys.exit("rsvg-convert is missing; on Debian, install librsvg2-bin and fonts-firacode")
    os.environ.pop("NO_COLOR", None)
    FOLDER.mkdir(exist_ok=True)
    for name in sys.argv[1:] or PICTURES:
        write_png(asyncio.run(picture(PICTURES[name], ["--demo"], SIZE)), FOLDER / f"{name}.png")
        print(f"screenshots/{name}.png")


if __name__ == "__main__":
    main()
