"""Each pane's layout, held by its text. UPDATE_SCREENS=1 writes the screens anew."""

import os
import re

import pytest
from driving import using
from logbook import Logbook
from support import CASES, ROOT, zap

SCREENS = ROOT / "tests/data/screens"
PANES = {
    "overview": ["1"],
    "plan": ["d"],
    "logs": ["2"],
    "traces": ["3"],
    "waterfall": ["x"],
    "config": ["4"],
    "compare": ["5"],
    "health": ["6"],
}


@pytest.mark.parametrize("size", [(80, 24), (120, 35), (200, 55)], ids=str)
async def test_each_pane_looks_as_it_did(size):
    screens = []
    async with using("--demo", size=size) as user:
        for name, keys in PANES.items():
            await user.press(*keys)
            screens.append(f"== {name}\n{user.screen}\n")
    saved = SCREENS / f"{size[0]}x{size[1]}.txt"
    if os.environ.get("UPDATE_SCREENS"):
        saved.write_text("".join(screens))
    assert "".join(screens).splitlines() == saved.read_text().splitlines()


async def test_a_notice_leaves_the_keys_in_place():
    async with using("--demo") as user:
        keys = user.lines[-1]
        await user.press("Z")
        assert "Times are now" in user.notice and user.lines[-1] == keys


async def test_the_notes_unfold_and_fold_again():
    async with using("--demo") as user:
        await user.press("G")
        assert "3 notes" in user.cursor_line and "known issues" in user.screen
        await user.press("enter")
        assert re.search("note +Clean restart", user.cursor_line)
        await user.press("escape")
        assert "3 notes" in user.cursor_line


async def test_the_plan_fills_though_it_was_opened_before_the_analysis_ended():
    async with using("--demo", settled=False) as user:
        await user.send("d")
        await user.sees("Replace cp-3")


@pytest.mark.parametrize(
    "names",
    [
        ["192.168.77.11", "192.168.77.12", "192.168.77.21", "192.168.78.11"],
        ["lab-east-controller1", "lab-east-controller2", "lab-west-controller1", "other"],
    ],
)
async def test_each_lane_keeps_the_part_of_its_name_that_differs(tmp_path, names):
    for number, name in enumerate(names):
        (tmp_path / f"{name}.log").write_text(zap(number, "hello") + zap(99, f"bye {number}"))
    async with using(*(f"{name}={tmp_path}/{name}.log" for name in names)) as user:
        labels = re.findall(r"^│ (\S+) +·", user.screen, re.M)
        assert len(set(labels)) == 4, user.screen


async def test_one_bad_hour_in_fourteen_gets_most_of_the_timeline(tmp_path):
    book = Logbook(tmp_path)
    for minute in range(0, 60, 2):
        book.slow_sync("b", 7 * 3600 + minute * 60, 2)
    book.go_on(14 * 3600)
    async with using(*book.files()) as user:
        (lane,) = re.findall(r"^│ b +follower (.*)│$", user.screen, re.M)
        assert lane.rindex("w") - lane.index("w") > len(lane) / 2
        assert "squeezed" in user.screen


async def test_config_lists_what_is_not_the_default_of_that_version():
    async with using("--demo") as user:
        await user.press("4", "n")
        assert "Not etcd's default" in user.screen and "client-cert-auth" in user.cursor_line
        assert "default false" in user.screen
        await user.press("n", "n")
        assert "The rest" in user.screen


async def test_config_compares_lists_item_by_item(tmp_path):
    for name, peers in (("a", "a=http://a:1,b=http://b:1"), ("b", "b=http://b:1,c=http://c:1")):
        fields = {"name": name, "initial-cluster": peers, "initial-cluster-state": "new"}
        (tmp_path / f"{name}.log").write_text(zap(0, "starting an etcd server", fields=fields))
    async with using(*sorted(tmp_path.iterdir()), size=(80, 40)) as user:
        await user.press("4")
        assert "a=http://a:1 is missing on b" in user.screen
        assert "All have b=http://b:1" in user.screen


async def test_a_leader_that_stepped_down_leads_no_longer():
    async with using(CASES / "recoveries/two-hosts-powered-off/cp-2") as user:
        (lane,) = re.findall(r"^│ cp-2 .*━(.*)│$", user.screen, re.M)
        assert lane.count("·") > 20
        await user.press("6")
        assert re.search(r"10\.77\.0\.13 +DOWN", user.screen)
