"""Seeing latency in the Traces pane: the chart, the bars, the groups and the waterfall."""

import re

import pytest
from driving import using
from logbook import Logbook
from support import as_json
from test_traces import stats, trace, update

READ_BAR = "═"
DOTS = "[\u2801-\u28ff]"


def reads(folder, *requests):
    """A cluster's logs, with these slow reads: each a node, a start and a length."""
    book = Logbook(folder)
    for request in requests:
        book.slow_read(*request)
    book.go_on(600)
    return book


def row_of(user, text):
    return user.lines[user.find(text)[1]]


def heading(user):
    return row_of(user, "TOOK")


def chart(user):
    """Each row's label, from the top, with its cells."""
    rows = re.findall(r"^│ *(\d+m?s)┤(.*?) *│$", user.screen, re.M)
    return {label: re.sub(DOTS, "•", cells) for label, cells in rows}


async def test_the_chart_has_a_labelled_log_scale_and_shows_latency_rising(tmp_path):
    book = reads(tmp_path, ("a", 100, 0.15), ("a", 200, 0.5), ("a", 300, 1.5), ("a", 400, 5))
    async with using(*book.files()) as user:
        await user.press("3")
        rows = chart(user)
        assert list(rows) == ["3s", "1s", "300ms", "100ms"]
        assert [cells.strip() for cells in rows.values()] == ["●", "•", "•", "•"]
        across = [len(cells) for cells in rows.values()]
        assert across == sorted(set(across), reverse=True)
        assert re.search(r"UTC.*│12:0\d(:00)? ", user.screen)
        await user.press("j")
        assert chart(user)["1s"].strip() == "●"


async def test_the_charts_scale_fits_the_requests_that_are_selected(tmp_path):
    book = reads(tmp_path, ("a", 100, 0.15), ("a", 200, 2.1), ("a", 300, 3.2), ("a", 400, 5.5))
    async with using(*book.files(), "-q", "took>1s") as user:
        await user.press("3")
        rows = {label: cells.strip() for label, cells in chart(user).items()}
        assert rows == {"7s": "", "5s": "●", "3s": "•", "2s": "•"}


async def test_a_range_picked_on_the_chart_narrows_the_list(tmp_path):
    book = reads(tmp_path, ("a", 20, 5), ("a", 300, 1.5), ("a", 580, 0.5))
    async with using(*book.files()) as user:
        await user.press("3", "tab", "space", "L", "enter")
        assert re.fullmatch(r"since:12:00:00Z until:12:01:\d\dZ", user.query)
        assert "1 of 3" in user.lines[1] and "cart-20" in user.cursor_line
        await user.press("escape")
        assert user.query == ""
        x, y = user.find(re.search(DOTS, "".join(user.lines[3:]))[0])
        await user.click((x - 2, y))
        await user.click((x + 2, y))
        assert "1 of 3" in user.lines[1] and "cart-300" in user.cursor_line


@pytest.mark.parametrize("size", [(80, 24), (120, 35), (200, 55)])
async def test_a_bar_is_as_long_as_its_request_and_a_legend_names_it(tmp_path, size):
    book = reads(tmp_path, ("a", 10, 2), ("a", 20, 1), ("a", 30, 0.5))
    async with using(*book.files(), size=size) as user:
        await user.press("3")
        whole, half, quarter = (row_of(user, f"cart-{n}").count(READ_BAR) for n in (10, 20, 30))
        assert whole > 15 and abs(half - whole / 2) <= 1 and abs(quarter - whole / 4) <= 1
        assert f"{READ_BAR} read index" in user.screen and "■ raft" in user.screen


async def test_the_waterfall_shows_what_overlapped_and_nothing_from_another_time(tmp_path):
    book = reads(tmp_path, ("a", 100, 4), ("a", 102, 2), ("a", 103, 1), ("b", 101, 0.5))
    book.slow_sync("c", 103.9, 3.5)
    book.elect("b", 103, lost="a")
    book.slow_read("a", 300, 0.7)
    book.slow_sync("b", 300, 1.25)
    book.elect("c", 400, lost="b")
    async with using(*book.files()) as user:
        await user.press("3")
        before = user.screen
        await user.press("x")
        assert "Waterfall on a · 5 others" in user.lines[1] and "cart-100" in user.cursor_line
        assert "3 requests on a were released together at 12:01:44.000" in user.lines[3]
        assert re.search(r"3\.50s c +slow fdatasync +━+", user.screen)
        assert re.search(r"election: b leads term 3 +━+", user.screen)
        assert not re.search(r"cart-300|1\.25s|term 4", user.screen)
        bars = [row_of(user, f"cart-{n}") for n in (100, 102, 103)]
        starts = [bar.index(READ_BAR) for bar in bars]
        assert starts == sorted(set(starts)) and len({bar.index("┤") for bar in bars}) == 1
        assert "┤" not in row_of(user, "cart-101")
        await user.press("escape")
        assert user.screen == before


async def test_the_waterfall_leads_to_a_neighbour_s_overlap_and_to_its_lines(tmp_path):
    book = reads(tmp_path, ("a", 100, 4), ("a", 103, 3), ("a", 105, 0.5))
    async with using(*book.files()) as user:
        await user.press("3", "x")
        assert "No two of these requests ended together" in user.screen
        assert "cart-105" not in user.screen
        await user.press("j", "x")
        assert "cart-103" in user.cursor_line and "cart-105" in user.screen
        await user.press("enter")
        assert "From the waterfall · 2 of" in user.lines[1]
        await user.press("escape")
        assert "Waterfall on a · 2 others" in user.lines[1]


async def test_the_waterfall_leaves_out_another_cluster_and_says_when_it_is_alone(tmp_path):
    ours, theirs = Logbook(tmp_path, "a"), Logbook(tmp_path, "d", cluster_id="d2" * 8)
    ours.slow_read("a", 100, 4)
    theirs.slow_read("d", 101, 1)
    async with using(*ours.files(), *theirs.files()) as user:
        await user.press("3", "x")
        assert "Nothing else that etcd logged overlapped it" in user.screen
        assert "cart-101" not in user.screen


async def test_grouping_by_key_and_by_minute(tmp_path):
    writes = [(10, 200, "busy"), (70, 900, "rare"), (80, 400, "busy"), (130, 1800, "busy")]
    (log := tmp_path / "a.log").write_text(
        "".join(stats(at, ms, update(f"/registry/pods/shop/{key}")) for at, ms, key in writes)
    )
    async with using(log) as user:
        await user.press("3", "b", "k")
        assert re.search(r"/registry/pods/shop/busy +3 +400ms", user.cursor_line)
        await user.press("b", "m")
        minutes = re.findall(r"2026-03-01 (12:\d\d) +(\d) .* (■+)", user.screen)
        assert [row[:2] for row in minutes] == [("12:00", "1"), ("12:01", "2"), ("12:02", "1")]
        assert len(minutes[0][2]) < len(minutes[1][2]) < len(minutes[2][2])
        await user.press("j", "enter")
        assert "2 of 4" in user.lines[1] and "shop/rare" in user.cursor_line


async def test_one_key_shows_the_failed_requests():
    failed = sum(
        row["failed"] and row["operation"] != "linearizableReadLoop"
        for row in as_json("traces", "--demo")
    )
    async with using("--demo", size=(80, 50)) as user:
        await user.press("3", "f")
        assert f"{failed} of 31 requests" in user.lines[1]
        assert user.query == "is:failed" and user.screen.count("FAILED") == failed > 0
        await user.press("f")
        assert user.query == ""


async def test_read_index_rounds_stay_out_until_asked_for(tmp_path):
    (log := tmp_path / "a.log").write_text(trace(1, 300) + trace(5, 900, "linearizableReadLoop"))
    async with using(log) as user:
        await user.press("3")
        assert "300ms" in user.cursor_line and "900ms" not in user.screen
        await user.press("r")
        assert "900ms" in user.cursor_line and "read-index round" in user.cursor_line
        await user.press("r")
        await user.answer("/", "took>500ms")
        assert "Only read-index rounds match; r shows them" in user.screen


async def test_a_column_that_would_say_the_same_in_every_row_is_left_out(tmp_path):
    write = stats(1, 400, update("/registry/pods/shop/cart"))
    (tmp_path / "north.log").write_text(write + write.replace("12:00:0", "12:00:3"))
    (tmp_path / "south.log").write_text(write.replace("10.0.0.9", "10.0.0.8"))
    async with using(*sorted(tmp_path.iterdir()), size=(160, 40)) as user:
        await user.press("3")
        assert "NODE" in heading(user) and "CLIENT" in heading(user)
        await user.answer("/", "node:north")
        assert "NODE" not in heading(user) and "CLIENT" not in heading(user)
        assert "REQUEST on north" in heading(user)
        assert not re.search(r"north|10\.0\.0", user.cursor_line)


async def test_a_click_on_a_heading_sorts_or_groups(tmp_path):
    book = reads(tmp_path, ("a", 10, 0.5), ("b", 20, 2))
    async with using(*book.files()) as user:
        await user.press("3")
        await user.click(user.find("START"))
        assert "START▼" in heading(user) and "cart-10" in user.cursor_line
        await user.click(user.find("TOOK"))
        assert "TOOK▼" in heading(user) and "cart-20" in user.cursor_line
        await user.click(user.find("NODE"))
        assert "2 groups" in user.lines[1]
        await user.press("escape")
        await user.click(user.find("REQUEST"))
        assert "RESOURCE" in user.screen and re.search(r"pods +2", user.cursor_line)


async def test_the_likely_cause_stays_in_view_and_short_work_is_left_out(tmp_path):
    book = reads(tmp_path, *(("a", 100 + n / 10, 9) for n in range(40)), ("a", 104.5, 13))
    book.slow_sync("a", 117, 18)
    book.log("a", 110, "finished scheduled compaction", took="552µs")
    async with using(*book.files()) as user:
        await user.press("3", "x", "G")
        assert re.search(r"18\.0s +slow fdatasync.*\n.*the likely cause", user.screen)
        await user.press("g")
        assert "compaction" not in user.screen


async def test_groups_by_key_prefix_sort_by_any_column(tmp_path):
    keys = [
        "pods/shop/a",
        "pods/shop/b",
        "pods/shop/c",
        "minions/n1",
        "leases/bank/x",
        "minions/n2",
    ]
    times_ms = [400, 400, 400, 350, 3000, 900]
    (log := tmp_path / "a.log").write_text(
        "".join(stats(9 * n, times_ms[n], update(f"/registry/{key}")) for n, key in enumerate(keys))
    )
    async with using(log) as user:
        await user.press("3", "b", "p")
        assert re.search(r"/registry/pods/shop/ +3 ", user.cursor_line)
        assert re.search(r"/registry/minions/ +2 ", user.screen)
        await user.press("o")
        assert "MEDIAN▼" in user.screen and "/registry/leases/bank/" in user.cursor_line
        await user.click(user.find("PREFIX"))
        assert "PREFIX▼" in user.screen
        assert re.findall(r"/registry/(\w+)", user.screen) == ["leases", "minions", "pods"]


@pytest.mark.parametrize(
    ("key", "prefix"),
    [
        ("/registry/example.org/widgets/shop/w1", "/registry/example.org/widgets/shop/"),
        ("/registry/health", "/registry/health"),
        ("/service/store/members/one", "/service/store/"),
        ("/locks/one", "/locks/"),
        ("by-dev/meta/segment/4", "by-dev/meta/"),
        ("job-20417", "job-…"),
    ],
)
def test_a_prefix_is_a_key_cut_after_its_workload(key, prefix):
    (group,) = as_json("traces", "--by", "prefix", stdin=stats(1, 400, update(key)))
    assert group["group"] == prefix


def test_the_loopback_clients_of_two_hosts_are_two_clients(tmp_path):
    for second, name in enumerate(("north", "south")):
        local = stats(second, 400, update("/a")).replace("10.0.0.9", "127.0.0.1")
        (tmp_path / f"{name}.log").write_text(local + stats(9 + second, 400, update("/a")))
    groups = as_json("traces", "--by", "client", *sorted(tmp_path.iterdir()))
    counts = {group["group"]: group["count"] for group in groups}
    assert counts == {"10.0.0.9": 2, "127.0.0.1 on north": 1, "127.0.0.1 on south": 1}


def test_p99_is_the_duration_that_one_in_a_hundred_exceeds():
    log = "".join(stats(9 * n, 301 + n, update("/a")) for n in range(300))
    (group,) = as_json("traces", "--by", "node", stdin=log)
    assert (group["median_ms"], group["p99_ms"], group["worst_ms"]) == (450.5, 597, 600)
