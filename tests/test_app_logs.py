"""Reading logs in the app: side by side, folded, found, narrowed, and months apart."""

import re

from driving import using
from logbook import Logbook
from support import zap

DAY = 86400
HARMLESS = "simple token is not cryptographically signed"


def logs(folder, **lines):
    for name, own in lines.items():
        (folder / f"{name}.log").write_text("".join(own))
    return [folder / f"{name}.log" for name in lines]


def prose(user):
    return " ".join(user.screen.split())


async def test_nodes_stand_side_by_side_on_one_clock(tmp_path):
    files = logs(tmp_path, north=[zap(1, "ping"), zap(3, "again")], south=[zap(2, "pong")])
    async with using(*files) as user:
        await user.press("2", "|")
        assert [[cell.strip("▶ ") for cell in line.split("│")] for line in user.lines[2:6]] == [
            ["TIME", "north", "south"],
            ["12:00:01.000", "I ping", ""],
            ["12:00:02.000", "", "I pong"],
            ["12:00:03.000", "I again", ""],
        ]
        await user.press("j", "escape")
        assert "TIME" not in user.screen and "south I pong" in user.cursor_line


async def test_more_nodes_than_fit_scroll_and_any_two_can_be_chosen(tmp_path):
    files = logs(tmp_path, **{f"n{n}": [zap(n, f"from {n}")] for n in range(1, 6)})

    def shown():
        return re.findall(r"│n(\d)", user.lines[2]), re.findall(r"│I from (\d)", user.screen)

    async with using(*files) as user:
        await user.press("2", "|")
        assert "1-3 of 5" in user.lines[2] and shown() == (list("123"), list("123"))
        await user.press("l", "l", "l")
        assert "3-5 of 5" in user.lines[2] and shown() == (list("345"), list("345"))
        await user.answer("/", "node:n1,n5")
        assert shown() == (list("15"), list("15"))


async def test_repeats_fold_into_a_row_that_opens_them(tmp_path):
    knocks = [zap(at, "knock", fields={"try": at}) for at in (*range(41), 500)]
    files = logs(tmp_path, north=[*knocks[:20], zap(19.5, "between"), *knocks[20:]])
    async with using(*files) as user:
        await user.press("2", "r")
        assert "43 records in 3 rows" in user.lines[1] and "×41 knock" in user.cursor_line
        assert "between" in user.lines[3] and "I knock  try=500" in user.lines[4]
        folded = user.screen
        await user.press("enter", "G")
        assert "41 repeats" in user.lines[1] and "try=40" in user.cursor_line
        await user.press("escape")
        assert user.screen == folded
        await user.press("r")
        assert "×" not in user.screen


async def test_two_keys_show_the_warnings_without_the_noise(tmp_path):
    lines = [zap(0, "hello"), zap(1, HARMLESS, "warn"), zap(2, "slow fdatasync", "warn")]
    async with using(*logs(tmp_path, north=lines)) as user:
        await user.press("2", "w")
        assert HARMLESS in user.cursor_line
        await user.press("R")
        assert "1 of 3" in user.lines[1] and "slow fdatasync" in user.cursor_line
        await user.press("R")
        assert user.query == "level>=warn"


async def test_plus_keeps_and_minus_excludes_in_the_list_and_the_facets(tmp_path):
    lines = [zap(0, "knock"), zap(1, "knock"), zap(2, "ouch", "warn")]
    async with using(*logs(tmp_path, north=lines)) as user:
        await user.press("2", "+")
        assert user.query == "kind:knock" and "2 of 3" in user.lines[1]
        await user.press("escape", "-")
        assert user.query == "-kind:knock" and "ouch" in user.cursor_line
        await user.press("escape", "f", "j", "+")
        assert user.query == "level:warn" and "1 of 3" in user.lines[1]
        await user.press("k", "+")
        assert user.query == "level:info"
        await user.answer("/", "")
        await user.press("-")
        assert user.query == "-level:info" and "1 of 3" in user.lines[1]


async def test_find_steps_through_matches_and_filters_nothing(tmp_path):
    lines = [zap(n, f"line {n} {'Needle' if n in (7, 80) else 'hay'}") for n in range(99)]
    async with using(*logs(tmp_path, north=lines)) as user:
        await user.press("2")
        await user.answer("F", "needle")
        assert "line 7 " in user.cursor_line and "match 1 of 2 · 99 records" in user.lines[1]
        assert user.query == "" and "line 8 hay" in user.screen
        x, y = user.find("Needle")
        assert user.app.screen.get_style_at(x, y) != user.app.screen.get_style_at(x - 3, y)
        await user.press("n")
        assert "line 80 " in user.cursor_line and "match 2 of 2" in user.lines[1]
        await user.press("n")
        assert "line 7 " in user.cursor_line and "Went round" in user.notice
        await user.press("N")
        assert "line 80 " in user.cursor_line
        await user.press("escape")
        assert "match" not in user.lines[1]
        await user.answer("F", "thimble")
        assert "“thimble” is not in these logs" in user.notice


async def test_a_match_far_along_a_long_line_is_brought_into_view(tmp_path):
    long = zap(1, "opened", fields={"path": f"{'hay/' * 200}needle/{'hay/' * 200}"})
    async with using(*logs(tmp_path, north=[zap(0, "hello"), long])) as user:
        await user.press("2")
        assert "needle" not in user.screen
        await user.answer("F", "needle")
        assert re.search("opened.*needle", user.cursor_line)
        await user.press("escape")
        await user.answer("/", "needle")
        assert re.search("opened.*needle", user.cursor_line)


async def test_what_the_screen_shows_can_be_found():
    async with using("--demo", "-q", '"lost leader cp-3"') as user:
        await user.press("2")
        assert "lost leader cp-3" in user.cursor_line


async def test_an_empty_list_names_the_term_that_emptied_it():
    async with using("--demo") as user:
        await user.press("2")
        await user.answer("/", "level>=warn thimble node:cp-3")
        assert "No record matches thimble" in prose(user)
        await user.answer("/", "node:cp-1 fdatasync")
        assert re.search(r"fdatasync matches 10, but none .* match node:cp-1", prose(user))


async def test_a_time_of_day_shows_the_date_that_it_took(tmp_path):
    lines = [zap(60, "first day"), zap(DAY + 60, "second day"), zap(2 * DAY + 7200, "third day")]
    async with using(*logs(tmp_path, north=lines)) as user:
        await user.press("2")
        await user.answer("/", "since:12:00 until:12:05")
        assert "on 2026-03-02" in user.lines[1] and "second day" in user.cursor_line


async def test_escape_undoes_one_step_at_a_time():
    async with using("--demo", "-q", "-caller:util.go took>1ms") as user:
        await user.press("2", "w", "r", "/")
        await user.type("node:cp-3 slow")
        await user.press("enter")
        first = "-caller:util.go took>1ms"
        for query, is_folded in [
            (f"{first} level>=warn node:cp-3", True),
            (f"{first} level>=warn", True),
            (f"{first} level>=warn", False),
            (first, False),
            ("-caller:util.go", False),
            ("", False),
        ]:
            await user.press("escape")
            assert (user.query, " row" in user.lines[1]) == (query, is_folded)


async def test_up_recalls_earlier_queries():
    async with using("--demo") as user:
        for query in ("node:cp-1", "level:warn", ""):
            await user.answer("/", query)
        await user.press("/", "up")
        assert user.query == "level:warn"
        await user.press("up")
        assert user.query == "node:cp-1"
        await user.press("down", "enter")
        assert user.query == "level:warn"


async def test_any_action_is_found_by_name_with_its_key():
    async with using("--demo") as user:
        await user.press(":")
        await user.type("fold repeats")
        assert re.match(r"▶r +fold repeats.* Logs", user.cursor_line)
        await user.press("enter")
        assert re.search(r"1,181 records in \d+ rows", user.lines[1])
        await user.answer(":", "failed")
        assert user.query == "is:failed" and "FAILED" in user.cursor_line


async def test_a_click_on_the_footer_presses_its_key():
    async with using("--demo") as user:
        await user.press("2")
        await user.click(user.find("w warn", last=True))
        assert user.query == "level>=warn"
        await user.click(user.find("| nodes", last=True))
        assert re.search("│cp-1 +│cp-2 +│cp-3", user.lines[2])
        await user.click(user.find("? help", last=True))
        assert "Help:" in user.screen
        await user.click(user.find("Esc back", last=True))
        assert "Help:" not in user.screen and user.query == "level>=warn"


async def test_help_says_which_focus_each_key_belongs_to():
    async with using("--demo", size=(100, 60)) as user:
        await user.press("2", "?")
        sections = dict(re.findall(r"^ (\S.*)\n((?:   .*\n)+)", user.screen, re.M))
        assert "messages like this" in sections["Logs, in the list"]
        assert "exclude this value" in sections["Logs, in the facets (Tab goes there)"]
        assert "start a range" in sections["Logs, on the histogram (Tab goes there)"]
        assert "edit the query" in sections["Everywhere"]


async def test_long_names_are_cut_to_the_part_that_differs(tmp_path):
    names = [f"control-plane-{each}-west.example.internal" for each in ("ash", "elm")]
    files = logs(tmp_path, **{name: [zap(n, f"line {n}")] for n, name in enumerate(names)})
    async with using(*files) as user:
        await user.press("2")
        assert [line.split()[1] for line in user.lines[2:4]] == ["ash", "elm"]


def months_apart(folder):
    """Two clusters with the same few slow reads a minute, one logged for ten times as long."""
    files = []
    for name, month, minutes in [("a", "03", 2), ("b", "09", 20)]:
        book = Logbook(folder, name, cluster_id=f"{name}1" * 8)
        for at in range(20, minutes * 60 + 1, 20):
            book.slow_read(name, at - 0.2, 0.2)
        (path,) = book.files()
        path.write_text(path.read_text().replace("2026-03-", f"2026-{month}-"))
        files.append(path)
    return files


async def test_logs_months_apart_get_an_axis_with_a_gap_until_one_is_chosen(tmp_path):
    async with using(*months_apart(tmp_path)) as user:
        await user.press("3")
        left, right = user.lines[user.find("200ms┤")[1]].partition("┤")[2].split("┊")
        assert len(left.replace(" ", "")) > 2 and len(right.replace(" ", "")) > 2
        await user.press("2")
        assert "┊" in user.screen
        await user.answer("/", "node:a")
        assert "┊" not in user.screen and "│12:01" in user.screen


async def test_a_finding_that_unrelated_logs_share_is_one_row(tmp_path):
    files = months_apart(tmp_path)
    async with using(files[0]) as user:
        assert "1 finding" in user.lines[1]
    async with using(*files) as user:
        assert "1 finding" in user.lines[1] and "a and b" in user.cursor_line


async def test_compare_gives_rates_and_flags_no_log_for_being_longer(tmp_path):
    async with using(*months_apart(tmp_path), size=(100, 40)) as user:
        await user.press("5")
        assert re.search(r"slow requests +6 +60", user.screen)
        assert re.search(r"a minute +3\.0 +3\.0", user.screen)
        assert re.search(r"took too long +3\.0/m +3\.0/m", user.screen)


async def test_compare_keeps_its_latency_figures_for_two_times(tmp_path):
    book = Logbook(tmp_path)
    for at, took_s in [(10, 0.2), (20, 0.2), (30, 0.2), (130, 2), (140, 2)]:
        book.slow_read("a", at, took_s)
    book.go_on(180)
    async with using(*book.files(), "-q", "since:12:02") as user:
        await user.press("5", "t")
        assert re.search("in range +the rest", user.lines[3])
        assert re.search(r"slow requests +2 +3", user.screen)
        assert re.search(r"median +2\.00s +200ms", user.screen)
