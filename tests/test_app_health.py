"""The Health pane, and the same figures in `status`."""

import re

import pytest
from driving import using
from logbook import Logbook
from support import CASES, as_json, run

MB = 1_000_000


def compacting(folder, sizes_mb, times_ms=None):
    """A cluster that compacts 3,000 revisions every five minutes, and then has these sizes."""
    book = Logbook(folder)
    for number, size_mb in enumerate(sizes_mb):
        fields = {
            "compact-revision": 3000 * (number + 1),
            "took": f"{times_ms[number] if times_ms else 80}ms",
            "current-db-size-bytes": size_mb * MB,
            "current-db-size-in-use-bytes": 40 * MB,
        }
        book.log("abc", 300 * (number + 1), "finished scheduled compaction", **fields)
    return book


async def test_one_key_says_when_the_database_is_full_and_that_compactions_slow(tmp_path):
    book = compacting(tmp_path, range(1000, 1130, 10), range(100, 1400, 100))
    said = run("status", *book.files()).stdout
    async with using(*book.files()) as user:
        await user.press("6")
        for headline in (
            "1.1 GB, 52% of default quota; full in 8h33m at +120.0 MB",
            "slowing from 250ms to 1.15s",
            "about 10/s",
        ):
            assert headline in user.screen and headline in said
        assert "┄┄ quota" in user.screen
    figures = as_json("status", *book.files())["trends"]
    assert figures["db_full_in_s"] == pytest.approx((2**31 - 1120 * MB) / (120 * MB) * 3600)
    assert figures["writes_per_s"] == 10 and figures["are_compactions_slowing"] is True


@pytest.mark.parametrize(
    ("sizes_mb", "outlook"),
    [
        ([100] * 7, "no growth in 30m00s"),
        ([100, 200, 300, 300, 300, 300, 300], "no growth in 20m00s"),
        ([900, 950, 100, 110, 120], "+20.0 MB in 10m00s"),
        ([100, 200], "+100.0 MB in 5m00s, a forecast needs 10m"),
        ([100, 900, 950, 200, 210], "it has just shrunk; a forecast needs 10m"),
    ],
)
def test_the_trend_is_that_since_the_file_last_shrank_or_levelled(tmp_path, sizes_mb, outlook):
    assert outlook in run("status", *compacting(tmp_path, sizes_mb).files()).stdout


async def test_enter_opens_a_point_and_a_range_narrows_every_pane():
    async with using("--demo") as user:
        await user.press("6", "j", "j", "j", "enter")
        assert "Slow WAL syncs" in user.lines[1] and "slow fdatasync" in user.cursor_line
        await user.press("escape", "g", "space", "L", "enter")
        assert user.query.startswith("since:12:12:4")
        assert "none over 1s is logged; --metrics" in user.screen


async def test_scrapes_add_percentiles():
    case = CASES / "control-plane/slow-disk-leader"
    async with using(*sorted(case.glob("cp-*")), size=(120, 35)) as user:
        await user.press("6")
        assert re.search(r"WAL SYNC +COMMIT +SLOWEST ROUND TRIP", user.screen)
        assert re.search(r"cp-2 +\S.* ms !", user.screen) and "saved metrics" in user.screen
