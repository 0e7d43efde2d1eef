import pytest
from logbook import Logbook, advised, id_of, said, second_of


def compacted(cluster, sizes_mib):
    for number, size in enumerate(sizes_mib, 1):
        cluster.log(
            "a",
            300 * number,
            "finished scheduled compaction",
            took="1ms",
            current_db_size_bytes=size << 20,
        )


@pytest.mark.parametrize(("size_mib", "alarms"), [(810, 0), (830, 1)])
def test_it_warns_at_four_fifths_of_the_quota(tmp_path, size_mib, alarms):
    cluster = Logbook(tmp_path, "a", quota_backend_bytes=2**30)
    compacted(cluster, [size_mib] * 3)
    assert cluster.blamed() == [("quota-exceeded", "")] * alarms


def test_it_warns_sooner_if_the_database_grows_fast(tmp_path):
    cluster = Logbook(tmp_path, "a", quota_backend_bytes=2**31)
    compacted(cluster, range(1220, 1441, 20))
    (finding,) = cluster.alarms()
    assert "full in 2h32m" in said(finding)


def test_the_alarm_blames_no_member_and_lasts_until_disarmed(cluster):
    cluster.log("abc", 60, "alarm raised", "warn", alarm="NOSPACE", **{"from": id_of("b")})
    for at in (61, 62):
        cluster.log("abc", at, "failed to apply request", "warn", error="etcdserver: no space")
    cluster.log("a", 63, "failed to revoke lease", "warn", error="lease not found")
    cluster.log("a", 63, "failed to apply request", "warn", error="lease not found")
    (finding,) = cluster.alarms("--platform=systemd")
    assert (finding["nodes"], finding["severity"], finding["led_to"]) == (
        [],
        "critical",
        ["2 refused writes"],
    )
    assert not finding["spells"][0]["is_over"]
    steps = advised(finding)
    assert (
        steps.index("snapshot save")
        < steps.index("compact")
        < steps.index("--command-timeout=10m defrag")
        < steps.index("alarm disarm")
    )
    cluster.log("abc", 90, "alarm disarmed", "warn", alarm="NOSPACE")
    (finding,) = cluster.alarms()
    assert finding["spells"][0]["is_over"] and second_of(finding["end"]) == 90


def test_the_first_line_says_that_writes_are_refused_and_a_past_alarm_needs_no_repair(cluster):
    cluster.log("abc", 60, "alarm raised", "warn", alarm="NOSPACE")
    assert "The database is over its quota: writes are refused" in cluster.report()["verdict"]
    cluster.log("abc", 90, "alarm disarmed", "warn", alarm="NOSPACE")
    report = cluster.report()
    assert "is over." in report["verdict"] and "defrag" not in advised(report["findings"][0])
