"""A few lines, as people paste them."""

from logbook import advised
from support import as_json, run, zap


def top_finding(text):
    return as_json("report", "-", stdin=text)["findings"][0]


def test_a_refused_write_as_the_last_line_is_not_over():
    fields = {"error": "etcdserver: no space"}
    finding = top_finding(zap(0, "failed to apply request", "warn", fields=fields))
    assert finding["spells"][0]["is_over"] is False and "disarm any alarm" in advised(finding)


def test_the_name_and_folder_come_from_the_closing_record():
    text = zap(0, "closing etcd server", fields={"name": "oak", "data-dir": "/srv/kv"})
    text += zap(1, "discovery failed", "fatal", fields={"error": "walpb: crc mismatch"})
    finding = top_finding(text.replace("walpb: crc mismatch", "no space left on device"))
    assert finding["nodes"] == ["oak"] and "df -h /srv/kv;" in advised(finding)


def test_a_journal_s_prefix_may_have_lost_its_time():
    text = "etcd[7]: etcd on unsupported platform without ETCD_UNSUPPORTED_ARCH=arm64 set\n"
    assert top_finding(text)["cause"] == "bad-config"


def test_one_refused_certificate_could_be_etcd_s_own():
    fields = {"remote-addr": "127.0.0.1:1", "error": "x509: certificate has expired"}
    finding = top_finding(zap(0, "rejected connection on client endpoint", "warn", fields=fields))
    assert (finding["cause"], finding["confidence"]) == ("tls-failure", "medium")


def test_a_witness_alone_asks_for_etcd_s_log():
    line = "2026-03-01T12:00:00Z oak kernel: Out of memory: Killed process 7 (etcd)\n"
    assert "add etcd's own log" in run("report", "-", stdin=line).stderr
