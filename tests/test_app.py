"""Each pane, by keys and mouse, on the demo at 80x24."""

import re
import time

from driving import using
from support import as_json, zap

HEADING = 9  # the line of Traces' column titles, under the chart


def count(query):
    return len(as_json("logs", "--demo", "-q", query))


async def test_the_first_screen_names_the_cause_and_opens_its_evidence():
    async with using("--demo") as user:
        assert "NOW  critical The write-ahead log of cp-3 is damaged" in user.cursor_line
        await user.press("d", "G")
        assert "The kernel killed etcd for memory" in user.screen
        await user.press("escape", "j")
        assert "over critical Slow disk on cp-3" in user.cursor_line
        await user.press("d")
        assert "On cp-3: see how busy the disks are" in user.screen
        await user.press("escape")
        await user.resize(80, 40)
        assert "an SSD of its own" in user.screen
        assert re.search(r"cp-2 +3\.5\.16 +leader", user.screen)
        await user.resize(80, 24)
        first = user.screen
        await user.press("enter")
        assert "Evidence" in user.lines[1] and "slow fdatasync" in user.cursor_line
        await user.press("x")
        assert "In context · 1,181 records" in user.lines[1]
        await user.press("escape", "escape")
        assert user.screen == first


async def test_history_says_who_led_when():
    async with using("--demo") as user:
        await user.press("h")
        assert re.search(r"cp-2 +leads term 4 \(failover\)", user.screen)
        await user.press("j", "j", "j", "enter")
        assert "1 of 1,181" in user.lines[1] and "term 2" in user.screen
        await user.press("u")
        assert "leads term 2" in user.cursor_line
        await user.press("u", "j", "z", "h")
        assert "leads term 4" in user.screen and "leads term 2" not in user.screen


async def test_lanes_and_histogram_pick_a_time_for_every_pane():
    async with using("--demo") as user:
        await user.press("tab", "l", "space", "L", "enter")
        assert re.fullmatch(r"since:12:12:5\dZ until:12:13:\d\dZ", user.query)
        assert "critical" not in user.screen and "No incident" not in user.screen
        await user.press("2")
        assert f"{count(user.query)} of 1,181" in user.lines[1]
        await user.press("3")
        assert "No slow request matches" in user.screen
        await user.press("2", "shift+tab", "backspace")
        assert user.query == ""
        histogram = user.find("│12:13:00")[1] - 1
        await user.click((30, histogram))
        await user.click((50, histogram))
        assert re.fullmatch(r"since:12:13:\d\dZ until:12:14:\d\dZ", user.query)


async def test_facets_by_key_and_mouse():
    async with using("--demo") as user:
        await user.click(user.find("2 Logs"))
        assert "LEVEL" not in user.screen
        await user.press("f", "j", "space")
        assert user.query == "level:warn" and "234 of 1,181" in user.lines[1]
        assert re.search(r"cp-3 +109", user.screen), "counts follow the other terms"
        await user.click(user.find("NODE"))
        assert user.query == "level:warn"
        x, y = user.find("│ cp-3")
        await user.click((x + 3, y))
        assert "109 of 1,181" in user.lines[1]
        await user.send("k", "space", "space", "space")
        await user.settle()
        assert user.query == "level:warn node:cp-2,cp-3"
        await user.press("escape", "escape", "f")
        assert user.query == "level:warn node:cp-3" and "LEVEL" not in user.screen


async def test_the_warnings_of_one_caller():
    async with using("--demo") as user:
        await user.press("2", "w", "c")
        await user.type("utl")
        assert "util.go" in user.cursor_line
        await user.press("escape")
        assert user.query == "level>=warn"
        await user.send("c", *"wal.go", "enter")
        await user.settle()
        assert user.query == "level>=warn caller:wal/wal.go" and "10 of 1,181" in user.lines[1]
        await user.press("w", "o")
        assert user.query == "caller:wal/wal.go -level:other"


async def test_the_query_applies_as_typed_and_completes():
    async with using("--demo") as user:
        await user.press("2", "/")
        await user.type("lev")
        await user.press("tab")
        await user.type("wa")
        await user.press("tab")
        assert user.query == "level:warn" and "234 of 1,181" in user.lines[1]
        await user.press("escape")
        assert user.query == ""


async def test_a_wrong_query_says_why_and_keeps_the_last_result():
    async with using("--demo", "-q", "node:cp-3") as user:
        await user.press("2")
        for wrong, reason in [
            ("level:wran", "did you mean warn?"),
            ("re:(", "bad pattern"),
            ("took>5", "compare with a unit"),
        ]:
            await user.press("/", *wrong, "enter")
            assert reason in user.notice and "504 of 1,181" in user.lines[1]
            await user.press("escape")
            assert user.lines[1].split()[:3] == ["/", "node:cp-3", "504"]


async def test_the_detail_keeps_and_excludes_a_value():
    async with using("--demo", "-q", "took>1s") as user:
        await user.press("2", "enter")
        assert re.search(r"demo/cp-3.log:\d+", user.lines[2])
        assert "means" in user.screen and '{"level":"warn"' in user.screen
        await user.click(user.find(" time "))
        await user.press("+")
        assert "no value to filter by" in user.notice
        await user.press("j", "-")
        assert user.query == "took>1s -node:cp-3"
        await user.press("enter", "+")
        assert re.search(r"kind:\S", user.query) and "▶" in user.screen


async def test_context_returns_to_the_same_place():
    async with using("--demo", "--level", "warn") as user:
        await user.press("2", "pagedown", "pagedown", "j", "j")
        before, line = user.screen, user.cursor_line[:50]
        await user.press("x")
        assert user.cursor_line[:50] == line and "In context" in user.lines[1]
        await user.press("G", "x")
        assert user.screen == before


async def test_moving_by_warning_and_by_time():
    async with using("--demo") as user:
        await user.press("2", "N")
        assert "No earlier warning" in user.notice
        await user.answer("t", "12:13:55")
        assert user.cursor_line.startswith("▶12:13:5")
        await user.press("n")
        warning = user.cursor_line[:60]
        await user.press("n", "N")
        assert " W " in warning and user.cursor_line[:60] == warning
        await user.answer("t", "teatime")
        assert "is not a time" in user.notice
        await user.press("G", "n")
        assert "No later warning" in user.notice


async def test_long_lines_wrap_or_scroll():
    async with using("--demo") as user:
        await user.press("2", "l")
        assert "Running http" not in user.cursor_line and "single port" in user.cursor_line
        await user.press("h", "W")
        assert "Running http" in user.lines[2] and "recommended" in user.lines[3]


async def test_local_time(monkeypatch):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "XXX-9")
            time.tzset()
            async with using("--demo") as user:
                await user.press("2", "Z")
                assert user.cursor_line.startswith("▶21:12:49") and "local" in user.screen
                await user.press("Z")
                assert user.cursor_line.startswith("▶12:12:49")
    finally:
        time.tzset()


async def test_traces_sort_group_drill_and_come_back():
    async with using("--demo") as user:
        await user.press("3")
        assert "10.0s" in user.cursor_line and "no trace" in user.screen
        await user.press("j")
        assert "agreement among raft nodes" in user.screen
        await user.press("o")
        times = re.findall(r"12:\d\d:\d\d\.\d+", user.screen)
        assert len(times) > 5 and times == sorted(times)
        for letter, heading in zip(
            "soncl", ["STEP", "OPERATION", "NAMESPACE", "CLIENT", "STALL"], strict=True
        ):
            await user.press("b", letter)
            assert user.lines[HEADING].replace("▼", "").strip("│").split()[:4] == [
                heading,
                "COUNT",
                "MEDIAN",
                "P99",
            ]
            assert "slow enough to be logged" in user.screen
        await user.press("b", "h", "j")
        groups = user.screen
        assert "cp-2" in user.cursor_line
        await user.press("enter")
        assert "5 of 31" in user.lines[1]
        await user.press("enter")
        assert "request stats" in user.screen
        await user.press("escape", "escape")
        assert user.screen == groups
        await user.press(*["escape"] * 6)  # one for each grouping
        assert "REQUEST" in user.lines[HEADING]


async def test_config_compares_restarts_and_any_two_starts():
    async with using("--demo") as user:
        await user.press("4")
        assert re.search(r"election-timeout +1s +1s +▸2500ms +1s", user.cursor_line)
        assert "should match" in user.screen and "waits for the leader" in user.screen
        await user.press("enter")
        assert "starting an etcd server" in user.cursor_line
        await user.press("escape", "r")
        assert user.lines[3].count("cp-1") == 2 and "No setting differs" in user.screen
        await user.press("r", "r")
        assert user.lines[3].count("cp-3") == 2
        await user.press("escape", "a", "j", "j", "space", "G", "enter")
        assert user.lines[3].count("cp-3") == 2 and re.search("1s +▸?2500ms", user.screen)


async def test_compare_cells_open_their_lines():
    async with using("--demo") as user:
        await user.press("5", "l", "enter")
        assert user.query == "node:cp-2" and "5 of 31" in user.lines[1]
        await user.press("escape", *"jjjj")
        await user.click(user.find("slow fdatasync"))
        assert re.search("slow fdatasync +· +· +▸10", user.cursor_line)
        await user.press("enter")
        assert "10 of 1,181" in user.lines[1]
        await user.press("escape", "t")
        assert user.query == "" and "Choose a time first" in user.notice
        await user.press("1", "j", "z", "5", "t")
        assert "in range" in user.lines[3] and re.search("slow fdatasync +▸29/m +·", user.screen)
        await user.press("G", "l", "l")
        outside = user.cursor_line.split()[-1].lstrip("▸")
        await user.press("enter")
        assert re.search("-since:.* OR -until:", user.query) and f" {outside} of" in user.lines[1]


async def test_help_and_sources():
    async with using("--demo") as user:
        await user.press("2", "?")
        assert "pick a caller" in user.screen and "save" not in user.lines[-1]
        await user.press("G")
        assert "~wrod" in user.screen
        await user.press("?", "i")
        assert "demo/cp-2.log" in user.screen and "0 damaged" in user.screen
        await user.press("escape")
        assert "Running http" in user.cursor_line


async def test_each_empty_pane_says_why(tmp_path):
    (log := tmp_path / "quiet.log").write_text(zap(0, "hello"))
    async with using(log) as user:
        assert "No incident stands out" in " ".join(user.screen.split())
        for key, reason in [("h", "No start, stop"), ("3", "no slow request"), ("4", "No startup")]:
            await user.press(key)
            assert reason in user.screen
        await user.answer("/", "absent")
        for key in "25":
            await user.press(key)
            assert "No record matches" in user.screen
    log.write_text("")
    async with using(log) as user:
        for key in "123456":
            await user.press(key)
            assert "empty" in user.screen


async def test_logs_months_apart_each_get_a_timeline_and_dates(tmp_path):
    for number, name in enumerate(["spring", "autumn"]):
        ids = {"local-member-id": f"{number + 1:x}" * 16, "cluster-id": f"{number + 10:x}" * 16}
        start = number * 180 * 86400
        lines = [zap(start + at, "starting local member", fields=ids) for at in (0, 60)]
        (tmp_path / f"{name}.log").write_text("".join(lines))
    async with using(tmp_path / "spring.log", tmp_path / "autumn.log") as user:
        assert "2 unrelated clusters" in user.screen and "┊ no logs" in user.screen
        assert re.search("│03-01 12:00 .*│08-28 12:00", user.screen)
        await user.press("2", "G")
        assert user.cursor_line.startswith("▶08-28 12:01:00")


async def test_a_wide_screen_puts_the_detail_beside_the_list():
    async with using("--demo", "-q", "fdatasync") as user:
        await user.press("2")
        await user.resize(220, 50)
        assert user.find("expected-duration: 1s")[0] > 150
        await user.resize(80, 24)
        assert user.find("─ cp-3.log:")[0] == 1


async def test_with_redact_it_says_that_queries_take_the_stand_ins():
    async with using("--demo", "--redact") as user:
        await user.sees("Names are stand-ins")
