"""How things stand now: saved output of etcdctl, scrapes, and `status`."""

import gzip
import json
import os
import socket

import pytest
from driving import using
from logbook import Logbook, host_of, id_of
from scrapes import metrics_server
from support import ROOT, START, as_json, run

STATUS = ROOT / "tests/data/status"
FORMATS = ["simple", "table", "json", "fields"]


def save(folder, name, text, at=300):
    """Save a command's output, `at` seconds after the cluster's start."""
    (path := folder / name).write_text(text)
    os.utime(path, (START.timestamp() + at,) * 2)
    return path


def row(name, is_leader=False, errors=""):
    cells = (f"http://{host_of(name)}:2379", id_of(name), "3.5.16", "20 MB", str(is_leader).lower())
    return f"{', '.join(cells)}, false, 2, 90, 90, {errors}\n"


HEALTHY = row("a", True) + row("b") + row("c")


def causes(report):
    return [(f["cause"], f["state"]) for f in report["findings"] if f["severity"] != "info"]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("case", "state", "exit_status", "alarms"),
    [
        ("v3.4-healthy", "ok", 0, []),
        ("v3.5-no-quorum", "critical", 2, [("quorum-loss", "ongoing")]),
        ("v3.6-quota-full", "critical", 2, [("quota-exceeded", "ongoing")]),
    ],
)
def test_every_format_is_enough_with_no_log(case, form, state, exit_status, alarms):
    done = run("status", "--check", "--json", STATUS / case / form)
    assert (json.loads(done.stdout)["state"], done.returncode) == (state, exit_status)
    assert causes(as_json("report", STATUS / case / form)) == alarms


def test_a_member_list_names_the_members_whose_logs_are_missing():
    folder = STATUS / "v3.4-healthy"
    members = as_json("status", min(folder.glob("logs/*")), folder / "table")["members"]
    assert sorted(each["node"] for each in members) == ["etcd-a", "etcd-b", "etcd-c"]
    assert sorted(each["role"] for each in members) == ["follower", "follower", "leader"]


def test_without_a_leader_no_one_is_said_to_be_unknown():
    assert "Nothing shows" not in run("status", STATUS / "v3.5-no-quorum/table").stdout


def test_logs_of_3_6_alone_are_not_ok_and_say_what_would_show_an_alarm():
    done = run("status", "--check", *STATUS.glob("v3.6-quota-full-silently.log*"))
    assert done.returncode == 3 and "etcd logs no alarm" in done.stdout
    assert "--metrics" in done.stdout


def test_with_check_an_error_is_unknown_and_not_critical(tmp_path):
    assert run("status", "--check", tmp_path / "missing.log").returncode == 3


@pytest.mark.parametrize(("saved_at", "state"), [(50, "ongoing"), (400, "over")])
def test_the_newest_word_wins(tmp_path, saved_at, state):
    cluster = Logbook(tmp_path)
    cluster.kill("c", 100)
    cluster.probe_fails("ab", "c", range(105, 200, 5))
    saved = save(tmp_path, "status.txt", HEALTHY, saved_at)
    assert causes(cluster.report(saved)) == [("member-down", state)]


def test_what_is_wrong_now_comes_before_what_is_over(tmp_path):
    cluster = Logbook(tmp_path, etcd_version="3.5.16")
    cluster.log("abc", 20, "alarm raised", "warn", alarm="NOSPACE")
    cluster.log("abc", 60, "alarm disarmed", "warn", alarm="NOSPACE")
    cluster.kill("c", 500)
    cluster.probe_fails("ab", "c", range(505, 600, 5))
    report = cluster.report()
    assert causes(report) == [("member-down", "ongoing"), ("quota-exceeded", "over")]
    over = report["findings"][1]
    assert "was over its quota" in over["summary"]
    assert not any(step["command"] for step in over["steps"])


def test_output_pasted_beside_log_lines_is_read_with_them(tmp_path):
    (log,) = Logbook(tmp_path).files("a")
    alarm = f"memberID:{int(id_of('a'), 16)} alarm:NOSPACE \n"
    pasted = f"{log.read_text()}$ etcdctl endpoint status\n{HEALTHY}$ etcdctl alarm list\n{alarm}"
    for sources, stdin in ((["-"], pasted), ([save(tmp_path, "paste.txt", pasted)], "")):
        report = as_json("report", *sources, stdin=stdin)
        assert causes(report) == [("quota-exceeded", "ongoing")]
        assert report["nodes"][0]["name"] == "a"


TALOS = """\
NODE        MEMBER             DB SIZE   IN USE            LEADER             RAFT INDEX   RAFT TERM   RAFT APPLIED INDEX   LEARNER   ERRORS
192.0.2.1   aaaaaaaaaaaaaaaa   21 MB     6.0 MB (29.08%)   bbbbbbbbbbbbbbbb   53391        4           53391                false
192.0.2.2   bbbbbbbbbbbbbbbb   20 MB     6.0 MB (30.45%)   bbbbbbbbbbbbbbbb   53391        4           53391                false
"""


@pytest.mark.parametrize(
    "text",
    [
        TALOS,
        "".join(  # etcdctl 3.3
            f"http://{host_of(n)}:2379, {id_of(n)}, 3.3.15, 20 MB, {is_leader}, 4, 53391\n"
            for n, is_leader in (("a", "false"), ("b", "true"))
        ),
    ],
)
def test_other_clients_tables_are_read(tmp_path, text):
    members = as_json("status", save(tmp_path, "out.txt", text))["members"]
    said = [(each["member_id"], each["role"], each["raft_index"]) for each in members]
    assert said == [(id_of("a"), "follower", 53391), (id_of("b"), "leader", 53391)]


def hashes(*values):
    items = [
        {
            "Endpoint": f"http://{host_of(name)}:2379",
            "HashKV": {
                "header": {"member_id": int(id_of(name), 16), "revision": 90},
                "hash": value,
                "compact_revision": compacted,
            },
        }
        for name, (value, compacted) in zip("abc", values, strict=True)
    ]
    return json.dumps(items)


def test_hashes_blame_the_odd_member_only_if_they_can_be_compared(tmp_path):
    cluster = Logbook(tmp_path)
    saved = save(tmp_path, "hashes.json", hashes((1, 50), (1, 50), (2, 50)))
    assert cluster.blamed(saved) == [("data-corruption", "c")]
    saved = save(tmp_path, "hashes.json", hashes((1, 50), (1, 50), (2, 40)))
    assert cluster.blamed(saved) == [] and "The hashes differ" in cluster.text(saved)


def test_saved_output_is_kept_in_an_investigation_and_redacted(tmp_path):
    folder, saved = STATUS / "v3.5-no-quorum/json", tmp_path / "night.etcdtui"
    assert run("save", folder, "-o", saved).returncode == 0
    assert as_json("status", saved) == as_json("status", folder)
    assert "10.19.4." in run("status", saved).stdout
    for command in ("status", "report", "steps"):
        done = run(command, saved, "--redact")
        assert done.returncode == 0 and "10.19.4." not in done.stdout


def test_the_only_member_that_does_not_answer_on_its_host_is_down(tmp_path):
    with socket.socket() as closed:  # bound and not listening, so that nothing else is there
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        cluster = Logbook(
            tmp_path, "a", listen_metrics_urls=[url], initial_advertise_peer_urls=[url]
        )
        done = run("status", *cluster.files(), "--metrics", "--check")
    assert done.returncode == 2 and "a doesn't answer" in done.stdout


@pytest.mark.parametrize(
    ("status", "body", "reason"),
    [
        (302, b"", "a redirect"),
        (200, b"<html>\n", "not etcd's metrics"),
        (200, b'etcd_server_id{server_id="aa"} 1\netcd_disk', "cut short"),
    ],
)
def test_a_failed_scrape_gives_its_reason_and_no_all_clear(tmp_path, status, body, reason):
    with metrics_server() as server:
        server.status, server.body = status, body
        cluster = Logbook(tmp_path, "a", listen_metrics_urls=[server.url], etcd_version="3.5.16")
        done = run("status", *cluster.files(), "--metrics", "--check")
    assert done.returncode == 3 and reason in done.stdout
    assert "No incident" not in done.stdout


async def test_the_app_opens_on_saved_output_alone():
    async with using(STATUS / "v3.6-quota-full/table") as user:
        assert "over its quota" in user.screen
        for pane in "2345":
            await user.press(pane)
        await user.press("1", "d")
        assert "Plan" in user.screen


def test_old_logs_alone_are_never_ok(tmp_path):
    book = Logbook(tmp_path, etcd_version="3.5.16")
    book.go_on(300)
    done = run("status", "--check", *book.files())
    assert done.returncode == 3 and "The newest record is" in done.stdout.splitlines()[1]
    assert as_json("status", *book.files(), "--until", "2026-03-01T12:06")["state"] == "ok"


def test_a_time_after_the_logs_end_says_nothing_of_the_members(tmp_path):
    book = Logbook(tmp_path, etcd_version="3.5.16")
    book.go_on(300)
    answer = as_json("status", *book.files(), "--since", "2026-03-01T12:08")
    assert answer["state"] == "unknown" and "running" not in answer["verdict"]


def test_one_follower_is_no_proof_that_the_cluster_is_well(tmp_path):
    assert as_json("status", save(tmp_path, "status.txt", row("b")))["state"] == "unknown"


def test_output_that_is_pasted_above_an_alarm_does_not_cancel_it(tmp_path):
    book = Logbook(tmp_path, etcd_version="3.5.16")
    book.log("a", 100, "alarm raised", "warn", alarm="NOSPACE")
    log = book.files("a")[0].read_text()
    assert as_json("status", save(tmp_path, "above.txt", HEALTHY + log))["state"] == "critical"
    assert as_json("status", save(tmp_path, "below.txt", log + HEALTHY))["state"] == "ok"


def test_scrapes_that_are_joined_in_one_pipe_are_each_read():
    scrapes = sorted((STATUS / "v3.4-healthy/metrics").iterdir())
    members = as_json("status", stdin="".join(map(text_of, scrapes)))["members"]
    assert sorted(each["role"] for each in members) == ["follower", "follower", "leader"]


def text_of(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
