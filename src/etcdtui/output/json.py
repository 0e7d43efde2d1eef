"""JSON for programs. These field names are a public interface: add, but never rename or remove."""

from math import isinf

from etcdtui.analysis.cluster.leadership import RaftTerm
from etcdtui.analysis.config.diff import ConfigDiff
from etcdtui.analysis.metrics import Histogram
from etcdtui.analysis.requests.groups import Group
from etcdtui.index.storage.records import Records
from etcdtui.output.describe import is_file_time, metrics_in_scope
from etcdtui.output.marks import Mark
from etcdtui.output.plan import step_object
from etcdtui.output.safe import Object
from etcdtui.output.status import status_notes
from etcdtui.parsing.gotime import time_text
from etcdtui.report.advised import AdvisedFinding
from etcdtui.report.analyst import Report
from etcdtui.report.history import events
from etcdtui.report.verdict import verdict


def note_object(mark: Mark, records: Records) -> Object:
    about = {"time": time_text(mark.time_us), "kind": mark.kind, "about": mark.title}
    return {"note": mark.note, **about, **records.place(mark.row)._asdict()}


def group_object(group: Group, by: str) -> Object:
    spread = ("median_ms", "p99_ms", "worst_ms", "total_ms")
    figures = {name: round(getattr(group, name), 3) for name in spread}
    return {
        "by": by,
        "group": group.name,
        "count": group.requests,
        **figures,
        "start": time_text(group.start_us),
    }


def config_object(diff: ConfigDiff, records: Records) -> Object:
    return {
        "columns": [
            {
                "node": records.nodes[node].name,
                "started": start and time_text(start.time_us),
                "cluster_id": (start and start.cluster_id) or None,
                **(records.place(start.row)._asdict() if start else {"file": None, "line": None}),
            }
            for node, start in diff.columns
        ],
        "settings": [
            {
                "name": s.name,
                "values": s.values,
                "status": s.status,
                "why": s.why or None,
                "defaults": s.defaults,
                "is_changed": s.is_changed,
            }
            for s in diff.settings
        ],
    }


def finding_object(finding: AdvisedFinding, records: Records) -> Object:
    return {
        "cause": finding.cause,
        "alternatives": finding.alternatives,
        "severity": str(finding.severity),
        "state": str(finding.state),
        "impact": {
            "slow_requests": finding.impact.slow_requests,
            "failed_requests": finding.impact.failed_requests,
            "duration_s": round(finding.impact.duration_us / 1e6, 3),
        },
        "confidence": str(finding.confidence),
        "nodes": [member.name for member in finding.members],
        "start": time_text(finding.start_us),
        "end": time_text(finding.end_us),
        "occurrences": len(finding.occurrences),
        "spells": [
            {
                "start": time_text(each.start_us),
                "end": time_text(each.end_us),
                "is_over": each.is_over,
                "nodes": [member.name for member in each.members],
                "severity": str(each.severity),
                "text": each.evidence.text,
                "led_to": each.led_to,
                **records.place(each.evidence.rows[0])._asdict(),
            }
            for each in finding.occurrences
        ],
        "has_file_time": is_file_time(records, finding.rows[0], finding.start_us, finding.end_us),
        "summary": finding.title,
        "led_to": finding.led_to,
        "way_out": finding.way_out,
        "next_steps": list(map(str, finding.steps)),
        "steps": [
            step_object(step) | {"text": step.title, "command": step.command or None}
            for step in finding.steps
        ],
        "evidence": [
            {
                "text": evidence.text,
                "time": time_text(int(records.time_us[row])),
                **records.place(row)._asdict(),
            }
            for evidence in finding.evidence
            for row in evidence.rows
        ],
    }


def _timing_object(times: Histogram) -> Object:
    low_ms, high_ms = times.p99_range_ms
    return {
        "count": int(times.count),
        "mean_ms": round(times.mean_ms, 3),
        "p99_over_ms": low_ms,
        "p99_under_ms": None if isinf(high_ms) else high_ms,
    }


def _metric_objects(report: Report) -> list[Object]:
    return [
        {
            "node": member.name,
            "from": time_text(period.from_us),
            "to": time_text(period.to_us),
            "has_file_time": period.is_saved,
            "wal_sync": _timing_object(period.wal_sync),
            "commit": _timing_object(period.commit),
            "round_trips": [
                {"to": report.member_names.get(f"{peer:x}", f"{peer:x}"), **_timing_object(times)}
                for peer, times in period.round_trips.items()
            ],
            "late_heartbeats": int(period.late_heartbeats),
        }
        for member, periods in metrics_in_scope(report)
        for period in periods
    ]


def _terms(report: Report) -> list[RaftTerm]:
    """Return the raft terms that were in force at some time in the scope."""
    window, terms = report.scope.window, []
    for facts in report.clusters_in_scope:
        terms += facts.leadership.terms_between(0, window.since_us - 1)[-1:]
        terms += facts.leadership.terms_between(window.since_us, window.until_us)
    return sorted(terms, key=lambda term: term.since_us)


def report_object(report: Report) -> Object:
    records = report.records
    return {
        "verdict": verdict(report)[0],
        "notes": list(status_notes(report, only_grave=True)),
        "platform": report.plan.platform,
        "unread": report.digest.unread,
        "nodes": [
            {
                "name": node.name,
                "member_id": node.member_id or None,
                "cluster_id": node.cluster_id or None,
                "version": node.version or None,
                "role": node.role or None,
                "first": time_text(node.first_us),
                "last": time_text(node.last_us),
                "has_file_time": node.has_file_time,
                "starts": node.starts,
                "records": node.records,
                "warnings": node.warnings,
                "slow_requests": node.slow_requests,
                "worst_ms": round(node.worst_ms, 3) or None,
                "compactions": node.compactions,
                "db_bytes": node.db_bytes,
                "quota_bytes": node.quota_bytes,
            }
            for node in report.nodes
        ],
        "leaders": [
            {
                "term": term.number,
                "node": term.leader.name,
                "since": time_text(term.since_us),
                "cluster_id": term.cluster_id or None,
                "how": term.how,
                "leaderless_ms": term.leaderless_us / 1000,
            }
            for term in _terms(report)
        ],
        "events": [
            {
                "time": time_text(e.time_us),
                "node": e.member.name,
                "kind": e.kind,
                "text": e.text,
                **records.place(e.row)._asdict(),
            }
            for e in events(report)
        ],
        "metrics": _metric_objects(report),
        "findings": [finding_object(finding, records) for finding in report.findings],
    }
