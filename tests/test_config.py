from support import as_json, capture, run, zap


def start(at, name, args=(), env=(), cluster="c1", **stated):
    lines = [
        zap(
            at,
            "recognized and used environment variable",
            fields={"variable-name": k, "variable-value": v},
        )
        for k, v in env
    ]
    if args is not None:
        lines.append(zap(at, "Running: ", fields={"args": ["etcd", *args]}))
    fields = {"name": name, "member-initialized": False} | {
        k.replace("_", "-"): v for k, v in stated.items()
    }
    lines.append(zap(at + 0.1, "starting an etcd server", fields=fields))
    ids = {"local-member-id": name.encode().hex().rjust(16, "a"), "cluster-id": cluster}
    return "".join(lines) + zap(at + 0.2, "starting local member", fields=ids)


def write(tmp_path, **logs):
    for name, text in logs.items():
        (tmp_path / f"{name}.log").write_text(text)
    return sorted(tmp_path.iterdir())


def settings(logs, *flags):
    return {
        s["name"]: (s["status"], s["values"]) for s in as_json("config", *logs, *flags)["settings"]
    }


def differing(logs, *flags):
    return {
        name: values
        for name, (status, values) in settings(logs, *flags).items()
        if status == "differs"
    }


def test_units_renamed_flags_and_sources_are_made_comparable(tmp_path):
    old = start(
        0,
        "a",
        ["--experimental-warning-apply-duration", "0.2s", "--max-txn-ops=128"],
        initial_corrupt_check=True,
        quota_size_bytes=2**31,
        election_timeout="1s",
    )
    new = start(
        0,
        "b",
        [],
        [("ETCD_WARNING_APPLY_DURATION", "200ms"), ("ETCD_ELECTION_TIMEOUT", "1000")],
        initial_corrupt_check=False,
        feature_gates="InitialCorruptCheck=true",
        quota_backend_bytes=2**31,
    )
    found = settings(write(tmp_path, a=old, b=new))
    assert found["warning-apply-duration"] == ("same", ["200ms", "200ms"])
    assert found["election-timeout"] == ("same", ["1s", "1s"])
    assert found["initial-corrupt-check"] == ("same", [True, True])
    assert found["quota-backend-bytes"][0] == found["max-txn-ops"][0] == "same"
    assert found["name"] == ("identity", ["a", "b"])


def test_a_flag_given_on_one_node_differs_but_what_is_not_logged_does_not(tmp_path):
    logs = write(
        tmp_path,
        a=start(0, "a", ["--tls-min-version=TLS1.3"], max_learners=1),
        b=start(0, "b"),
        c=start(0, "c", None),
        d=zap(5, "compact tree index"),
    )
    assert differing(logs) == {"tls-min-version": ["TLS1.3", "(default)", None, None]}
    assert settings(logs)["max-learners"] == ("same", [1, None, None, None])
    assert "No start of d was found" in run("config", *logs).stdout


def test_one_start_agrees_with_nothing(tmp_path):
    said = run("config", *write(tmp_path, a=start(0, "a"), b=zap(5, "compact tree index"))).stdout
    assert "nothing to compare" in said and "agree" not in said and "same" not in said


def test_flags_are_not_in_effect_beside_a_configuration_file(tmp_path):
    loaded = zap(
        0,
        "loaded server configuration, other configuration command line flags and environment variables will be ignored if provided",
    )
    logs = write(
        tmp_path,
        a=loaded + start(0, "a", ["--max-txn-ops=5"]),
        b=start(0, "b", ["--max-txn-ops=9"]),
    )
    assert settings(logs)["max-txn-ops"] == ("same", [None, 9])


def test_secrets_are_compared_but_masked(tmp_path):
    logs = write(
        tmp_path,
        a=start(0, "a", ["--discovery-password=hunter2"]),
        b=start(0, "b", ["--discovery-password", "hunter3"]),
    )
    assert differing(logs) == {"discovery-password": ["***", "***"]}
    assert "hunter" not in run("config", *logs, "--all").stdout


def test_a_restart_is_no_difference():
    assert differing(capture("member-down-leader")) == {}
    assert differing(capture("v3.3-text-member-down-follower")) == {}


def test_what_changed_at_a_restart():
    changed = differing([], "--demo", "--node", "cp-3", "--all-starts")
    assert changed.keys() == {
        "heartbeat-interval",
        "election-timeout",
        "snapshot-count",
        "quota-backend-bytes",
    }
    assert changed["election-timeout"] == ["1s", *["2500ms"] * 5]
    assert differing([], "--demo", "--until", "12:13:00") == {}


def test_text_marks_the_odd_value_and_says_why_it_matters():
    line = next(x for x in run("config", "--demo").stdout.splitlines() if x.startswith("quota"))
    assert (
        line.split()[1:7] == ["2.1", "GB", "2.1", "GB", "*8.6", "GB"] and "smallest quota" in line
    )


def test_text_logs_have_settings_too():
    found = settings(capture("v3.4-text-slow-disk-leader"))
    assert found["heartbeat-interval"] == ("same", ["100ms"] * 3)
    assert found["etcd-version"] == ("same", ["3.4.23"] * 3)


def test_long_values_show_the_part_that_differs_and_clusters_are_told_apart(tmp_path):
    ciphers = "--cipher-suites=TLS_AES_128_GCM_SHA256,TLS_CHACHA20_POLY1305_SHA256,TLS_ECDHE_"
    logs = write(
        tmp_path,
        a=start(0, "a", [ciphers + "RSA"]),
        b=start(0, "b", [ciphers + "ECDSA"], cluster="c2"),
    )
    text = run("config", *logs).stdout
    assert "…ECDHE_RSA" in text and "…ECDHE_ECDSA" in text and "TLS_AES_128" not in text
    assert "2 unrelated clusters" in text
