import json

import pytest
from score import report_on
from support import DEMO, as_json, capture, capture_text, run, ts, zap
from wrapping import load

from etcdtui.analysis.requests.parts import read_parts
from etcdtui.analysis.requests.table import RequestBuilder, request_rows
from etcdtui.index.storage.store import expand

POD = "/registry/pods/shop/cart-1"
RAFT, AGREE = "process raft request", "agreement among raft nodes before linearized reading"


def trace(start, ms, operation="transaction", steps=None, detail="{read_only:false; }"):
    listed = [
        f"trace[7] '{name}'  (duration: {took})" for name, took in steps or [(RAFT, f"{ms - 1}ms")]
    ]
    fields = {"detail": detail, "duration": f"{ms}ms", "start": ts(start), "steps": listed}
    return zap(
        start + ms / 1000, f"trace[7] {operation}", caller="traceutil/trace.go:171", fields=fields
    )


def stats(start, ms, content, method="KV/Txn", size=38):
    fields = {
        "start time": ts(start),
        "time spent": f"{ms}ms",
        "remote": "10.0.0.9:4000",
        "response type": f"/etcdserverpb.{method}",
        "request size": 99,
        "response size": size,
        "request content": content,
    }
    return zap(start + ms / 1000, "request stats", "warn", "v3rpc/interceptor.go:197", fields)


def warning(start, ms, request, prefix="read-only range ", **more):
    fields = {
        "took": f"{ms}ms",
        "prefix": prefix,
        "request": request,
        "response": "range_response_count:1 size:50",
        **more,
    }
    return zap(
        start + ms / 1000, "apply request took too long", "warn", "etcdserver/util.go:170", fields
    )


def update(key, revision=5, action="request_put"):
    return f'compare:<target:MOD key:"{key}" mod_revision:{revision} > success:<{action}:<key:"{key}" >> failure:<>'


def traces(text, *flags):
    return as_json("traces", "-", *flags, stdin=text)


def test_three_records_of_a_read_are_one_row():
    detail = f"{{response_revision:9; range_begin:{POD}; range_end:; }}"
    log = warning(1.00005, 400, f'key:"{POD}" ') + trace(
        1.00002, 400.2, "range", [(AGREE, "390ms")], detail
    )
    (row,) = traces(log + stats(1, 400.3, f'key:"{POD}" ', "KV/Range"))
    assert (row["verb"], row["resource"], row["namespace"], row["key"]) == (
        "get",
        "pods",
        "shop",
        POD,
    )
    assert (row["client"], row["line"], row["duration_ms"]) == ("10.0.0.9:4000", 2, 400.2)
    assert row["unaccounted_ms"] == pytest.approx(10.2)
    assert len(row["records"]) == 3


def test_writes_that_end_together_pair_by_start():
    starts = {"pods": 1.000, "leases": 1.002, "events": 1.001}
    log = "".join(trace(at + 2e-5, round((1.5 - at) * 1000, 3)) for at in starts.values())
    log += "".join(
        stats(starts[r], round((1.5 - starts[r]) * 1000 + 0.1, 3), update(f"/registry/{r}/a/b"))
        for r in sorted(starts)
    )
    assert {row["line"]: row["resource"] for row in traces(log)} == dict(enumerate(starts, 1))


def test_a_slow_apply_joins_the_write_that_it_is_part_of():
    steps = [(RAFT, "200ms"), ("compare", "150ms")]
    log = warning(1.2, 150.5, f"header:<ID:1 > txn:<{update(POD, 0)}>", prefix="") + trace(
        1, 351, steps=steps
    )
    assert [(row["verb"], row["key"]) for row in traces(log)] == [("create", POD)]


def test_a_timeout_is_a_row_and_takes_no_other_request_s_trace():
    rows = traces(trace(1.0001, 250) + stats(1, 7000, "", size=0))
    assert [(r["duration_ms"], r["traced"], r["failed"]) for r in rows] == [
        (7000, False, True),
        (250, True, False),
    ]


def test_durations_sort_as_numbers_in_any_unit():
    log = (
        trace(1, 677)
        + trace(5, 1200).replace('"1200ms"', '"1.2s"')
        + trace(9, 61000).replace('"61000ms"', '"1m1s"')
    )
    assert [row["duration_ms"] for row in traces(log)] == [61000, 1200, 677]


def test_etcd_3_7_names_the_operation_in_a_field():
    fields = {
        "trace_id": 5,
        "operation": "range",
        "detail": f"{{range_begin:{POD}; range_end:; }}",
        "duration": "300ms",
        "start": ts(1),
        "steps": ["'get key's previous created_revision and leaseID' {a:b; } (duration: 52.5µs)"],
    }
    (row,) = traces(zap(1.3, "trace", fields=fields))
    assert (row["operation"], row["resource"]) == ("range", "pods")
    assert row["steps"] == [
        {"name": "get key's previous created_revision and leaseID", "duration_ms": 0.0525}
    ]


def test_one_file_can_hold_traces_from_before_and_after_3_7():
    older = trace(1, 400, "range", detail="{range_begin:/a; range_end:; }")
    newer = json.loads(trace(9, 300)) | {"msg": "trace", "operation": "transaction"}
    assert [row["operation"] for row in traces(older + json.dumps(newer) + "\n")] == [
        "range",
        "transaction",
    ]


def test_a_step_keeps_the_dots_and_digits_of_its_name():
    name = "applied index is now lower than readState.Index v3"
    text = trace(1, 400, steps=[(name, "399.5ms")])
    assert name in run("traces", "--by", "step", "--json", stdin=text).stdout


def test_a_transaction_s_key_can_come_from_a_step():
    line = trace(1, 200).replace(
        f"'{RAFT}' ", f"'marshal mvccpb.KeyValue' {{req_type:put; key:{POD}; req_size:5; }}"
    )
    assert [(row["key"], row["resource"]) for row in traces(line)] == [(POD, "pods")]


def test_keys_give_resource_and_namespace():
    wanted = {
        'key:"/registry/minions/n1" ': ("get", "nodes", None),
        'key:"/registry/services/specs/shop/cart" ': ("get", "services", "shop"),
        'key:"/registry/services/endpoints/" range_end:"/registry/services/endpoints0" ': (
            "list",
            "endpoints",
            None,
        ),
        'key:"/registry/pods/shop/z\\000" range_end:"/registry/pods0" limit:500 ': (
            "list",
            "pods",
            None,
        ),
        'key:"/registry/pods/shop/" range_end:"/registry/pods/shop0" count_only:true ': (
            "count",
            "pods",
            "shop",
        ),
        'key:"/registry/cert-manager.io/certificates/shop/tls" ': ("get", "certificates", "shop"),
        'key:"/registry/apiextensions.k8s.io/customresourcedefinitions/a.b.io" ': (
            "get",
            "customresourcedefinitions",
            None,
        ),
        'key:"/openshift.io/oauth/clients/console" ': ("get", "oauth/clients", None),
        'key:"/kubernetes.io/leases/kube-system/a" ': ("get", "leases", "kube-system"),
        'key:"/registry/health" ': ("get", "health", None),
        'key:"compact_rev_key" ': ("get", None, None),
    }
    rows = traces("".join(warning(at, 900 - at, request) for at, request in enumerate(wanted)))
    assert [(row["verb"], row["resource"], row["namespace"]) for row in rows] == list(
        wanted.values()
    )


@pytest.mark.parametrize("name", ["slow-disk-mild-leader", "v3.4-zap-network-partition-follower"])
def test_every_record_is_in_exactly_one_row(name):
    logs = capture(name)
    cited = [(r["file"], r["line"]) for row in as_json("traces", *logs) for r in row["records"]]
    found = as_json("logs", *logs, "-q", '"trace[","too long\\",","request stats"')
    assert sorted(cited) == sorted((record["file"], record["line"]) for record in found)


def test_text_logs_have_slow_requests_too():
    name = "v3.4-text-slow-disk-leader"
    rows = as_json("traces", *capture(name))
    assert len(rows) == sum(
        capture_text(name, f"cp-{n}").count("took too long (") for n in (1, 2, 3)
    )
    assert {"get", "update"} <= {row["verb"] for row in rows}


def test_a_limit_gives_the_head_of_the_whole_list(tmp_path):
    """Large enough for the shortcut, for workers, and for several batches of the join."""
    lines = []
    for n in range(25_000):
        ms = 310 + n * 7919 % 5000 / 10
        lines += [
            trace(n + 2e-5, ms),
            stats(n, round(ms + 0.1, 1), update(f"/registry/{'pods' if n % 9 else 'jobs'}/a/b")),
        ]
    (log := tmp_path / "a.log").write_text("".join(lines))
    groups = as_json("traces", log, "--by", "resource")
    assert {group["group"]: group["count"] for group in groups} == {"pods": 22_222, "jobs": 2778}
    jobs = sorted((310 + n * 7919 % 5000 / 10 for n in range(0, 25_000, 9)), reverse=True)
    assert [row["duration_ms"] for row in as_json("traces", log, "--limit", 5)] == [809.9] * 5
    assert [
        row["duration_ms"] for row in as_json("traces", log, "--limit", 3, "-q", "resource:jobs")
    ] == jobs[:3]


def test_groups_have_the_spread_and_leave_out_read_index_rounds():
    log = "".join(trace(10 * at, ms) for at, ms in enumerate((200, 400, 900, 300)))
    log += trace(20.1, 500) + trace(20.2, 600, "linearizableReadLoop")
    (node,) = traces(log, "--by", "node")
    assert [node[k] for k in ("count", "median_ms", "p99_ms", "worst_ms", "total_ms")] == [
        5,
        400,
        900,
        900,
        2300,
    ]
    assert [(g["count"], g["total_ms"]) for g in traces(log, "--by", "stall")] == [
        (2, 1400),
        (1, 400),
        (1, 300),
        (1, 200),
    ]
    assert {g["group"]: g["total_ms"] for g in traces(log, "--by", "step")} == {
        RAFT: 2295,
        "not listed by etcd": 5,
    }
    text = run("traces", "-", "--by", "operation", stdin=log).stdout
    assert "not a request" in text and "slow enough to be logged" in text


def test_text_shows_each_step_with_its_share_and_meaning():
    text = run(
        "traces", "-", stdin=trace(1, 677, steps=[(RAFT, "661ms"), ("compare", "15.5ms")])
    ).stdout
    assert "661ms  98%  process raft request: WAL sync on a quorum" in text
    assert "500µs   0%  not listed by etcd" in text


def test_a_query_applies_to_the_joined_request():
    rows = as_json("traces", DEMO, "-q", "node:cp-3 took>3s -resource:leases")
    assert rows and all(
        r["node"] == "cp-3" and r["duration_ms"] > 3000 and r["resource"] != "leases" for r in rows
    )
    assert json.loads(run("traces", "--demo", "--json", "--limit", 1).stdout)["duration_ms"] > 9900


def test_a_log_with_no_slow_request_says_so():
    for flags in ([], ["--limit", "3"], ["--by", "step"], ["--json"]):
        done = run("traces", "-", *flags, stdin=zap(0, "compact tree index"))
        assert (done.returncode, done.stdout) == (0, "") and "no slow request" in done.stderr


def test_requests_of_one_moment_pair_only_by_their_own_keys():
    def read(key):
        return trace(
            1,
            400,
            "range",
            [(AGREE, "390ms")],
            f"{{range_begin:/registry/{key}/a/b; range_end:; }}",
        )

    calls = [stats(1, 400, f'key:"/registry/{key}/a/b" ', "KV/Range") for key in ("pods", "leases")]
    rows = traces(read("leases") + read("pods") + "".join(calls))
    assert sorted([each["line"] for each in row["records"]] for row in rows) == [[1, 4], [2, 3]]


def test_a_request_whose_records_fall_in_two_batches_is_one(monkeypatch, tmp_path):
    monkeypatch.setattr("etcdtui.analysis.requests.table._BATCH_PARTS", 1)
    monkeypatch.setattr("etcdtui.index.storage.records._ROWS_A_JOB", 5)
    writes = (trace(at + 2e-5, 400) + stats(at, 400.2, update(POD)) for at in range(0, 600, 10))
    (log := tmp_path / "a.log").write_text("".join(writes))
    assert report_on([log])["nodes"][0]["slow_requests"] == 60


def test_a_table_that_a_reader_holds_does_not_change_as_records_are_added():
    """The second record joins the first one's row, which the reader has."""
    records = load({"a.log": trace(1.00002, 400) + stats(1, 400.2, update(POD)) + trace(2, 900)})
    builder, rows = RequestBuilder(), request_rows(records)
    builder.expect(10)  # so that it needn't move to grow

    def after_adding(some):
        for batch, topics in records.jobs(some):
            builder.add(read_parts(batch, topics, expand(batch.pages)), records)
        return builder.result(records)

    held = after_adding(rows[:1])
    before = held.table.tobytes(), held.steps.tobytes()
    later = after_adding(rows[1:])
    assert (len(held), len(later)) == (1, 2) and later.position_of(1) == later.position_of(0)
    assert (held.table.tobytes(), held.steps.tobytes()) == before
