from logbook import Logbook, said


def test_a_setting_that_should_match(cluster):
    cluster.stop("c", 60)
    cluster.start("c", 65, etcd_version="3.7.1")
    (finding,) = (each for each in cluster.findings() if each["cause"] == "config-drift")
    assert (finding["nodes"], finding["severity"]) == (["c"], "info")
    assert "etcd-version is 3.6.14 on a, 3.6.14 on b, 3.7.1 on c" in said(finding)


def test_a_member_that_still_forces_a_new_cluster_is_an_alarm(tmp_path):
    (finding,) = Logbook(tmp_path, "a", force_new_cluster=True).findings()
    assert (finding["cause"], finding["severity"]) == ("risky-setting", "warning")
