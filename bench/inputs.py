"""Large logs made from a capture, and the other forms of them that are measured."""

import gzip
import random
import re
import shutil
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path

_CAPTURE = Path(__file__).parent.parent / "tests/data/captures/first/slow-disk-mild-leader"
_MINUTE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d")
# Digits that would differ in a real log; leaving them would flatter our compression.
_NOISE = re.compile(
    r"(?<=trace\[)\d+|(?<=\.\d)\d{5}(?=ms)|(?<=_revision:)[1-9]\d*|(?<=-)[0-9a-f]{5}\b"
)


def _replay(capture: Path, rng: random.Random) -> Iterator[str]:
    lines = gzip.decompress(capture.read_bytes()).decode().splitlines(keepends=True)
    ready = max(at for at, line in enumerate(lines) if "cluster version" in line) + 1
    yield from lines[:ready]
    body = "".join(lines[ready:])
    for cycle in count():
        later = {
            minute: f"{datetime.fromisoformat(minute) + timedelta(minutes=cycle):%Y-%m-%dT%H:%M}"
            for minute in set(_MINUTE.findall(body))
        }
        fresh = {old: str(rng.getrandbits(64))[: len(old)] for old in set(_NOISE.findall(body))}
        yield from _swapped(_NOISE, fresh, _swapped(_MINUTE, later, body)).splitlines(keepends=True)


def _swapped(pattern: re.Pattern[str], new: dict[str, str], text: str) -> str:
    return pattern.sub(lambda found: new[found[0]], text)


def generate(folder: Path, lines: int) -> list[Path]:
    folder.mkdir()
    for seed, capture in enumerate(sorted(_CAPTURE.glob("*.log.gz"))):
        with (folder / capture.stem).open("w") as log:
            log.writelines(islice(_replay(capture, random.Random(seed)), (lines + seed) // 3))
    return sorted(folder.iterdir())


def _derived(
    logs: list[Path], folder: Path, suffix: str, write: Callable[[Path, Path], None]
) -> list[Path]:
    folder.mkdir()
    for log in logs:
        write(log, folder / (log.name + suffix))
    return sorted(folder.iterdir())


def with_cri(logs: list[Path], folder: Path) -> list[Path]:
    def write(log: Path, to: Path) -> None:
        with log.open("rb") as lines, to.open("wb") as out:
            out.writelines(b"%s stderr F %s" % (line.split(b'"', 8)[7], line) for line in lines)

    return _derived(logs, folder, "", write)


def gzipped(logs: list[Path], folder: Path) -> list[Path]:
    def write(log: Path, to: Path) -> None:
        with log.open("rb") as plain, gzip.open(to, "wb", 6) as packed:
            shutil.copyfileobj(plain, packed)

    return _derived(logs, folder, ".gz", write)


def first_lines(logs: list[Path], folder: Path, lines: int) -> list[Path]:
    def write(log: Path, to: Path) -> None:
        with log.open("rb") as whole:
            to.write_bytes(b"".join(islice(whole, lines // len(logs))))

    return _derived(logs, folder, "", write)


def years_later(text: bytes, years: int) -> bytes:
    year = re.findall(rb'"ts":"(\d{4})-', text[:4096])[0]
    return text.replace(b'"%s-' % year, b'"%d-' % (int(year) + years))


def repeated(logs: list[Path], folder: Path, times: int) -> list[Path]:
    def write(log: Path, to: Path) -> None:
        text = log.read_bytes()
        with to.open("wb") as out:
            out.writelines(years_later(text, years) for years in range(times))

    return _derived(logs, folder, "", write)
