"""Things worth knowing that are not the incident."""

import re
from collections.abc import Iterator

import numpy as np

from etcdtui import units
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.config.diff import ConfigColumn, Setting, compare_starts
from etcdtui.analysis.config.settings import Value, setting_text
from etcdtui.analysis.findings.case import Case, names
from etcdtui.analysis.findings.finding import Evidence, Finding, Severity
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.gotime import SECOND_US

_SAMPLED_AFTER = 100  # zap keeps this many equal messages a second, then one in a hundred

# What is wrong, then each affected minor version with the patches from which and before which.
_BUGS: tuple[tuple[str, dict[int, tuple[int, int]]], ...] = (
    ("members can silently diverge after a kill under load", {5: (0, 3)}),
    ("it is below the minimum recommended for production", {4: (0, 22), 5: (0, 6)}),
    ("revisions can go back after a crash during compaction", {4: (0, 32), 5: (0, 14)}),
    ("a defrag during an incoming snapshot can corrupt data", {4: (0, 38), 5: (0, 23), 6: (0, 5)}),
    ("watches can lose events around a compaction", {4: (0, 36), 5: (0, 18)}),
    ("reads can be stale after a process pause", {4: (20, 42), 5: (0, 28), 6: (0, 9)}),
    ("an upgrade to 3.6 can fail unless it goes through 3.5.26", {5: (0, 26)}),
    ("etcd's own authorization can be bypassed", {4: (0, 42), 5: (0, 33), 6: (0, 14), 7: (0, 1)}),
)


def _started(case: Case) -> list[Member]:
    return [member for member in case.roster.logged if member.starts and not member.removed]


def _note(cause: str, title: str, members: list[Member], texts: list[str], step: str) -> Finding:
    starts = [member.starts[-1] for member in members]
    times_us = [start.time_us for start in starts]
    evidence = [Evidence(text, [start.row for start in starts]) for text in texts]
    return Finding(
        cause=cause,
        title=title,
        members=members,
        start_us=min(times_us),
        end_us=max(times_us),
        severity=Severity.INFO,
        evidence=evidence,
        next_steps=[step],
        standing=True,
    )


def _values_text(setting: Setting, members: list[Member]) -> str:
    texts = (setting_text(setting.name, value) for value in setting.values)
    pairs = (f"{member.name} {text}" for member, text in zip(members, texts, strict=True))
    return f"{setting.name}: {', '.join(pairs)}"


def config_drift(case: Case) -> Iterator[Finding]:
    members = _started(case)
    diff = compare_starts([ConfigColumn(m.node or 0, m.starts[-1]) for m in members])
    if drifted := [setting for setting in diff.having("differs") if setting.why]:
        odd = [m for at, m in enumerate(members) if any(setting.odd[at] for setting in drifted)]
        texts = [_values_text(setting, members) for setting in drifted]
        what = drifted[0].name + (f" and {len(drifted) - 1} more" if drifted[1:] else "")
        title = f"{names(odd)} differ{'s' * (len(odd) == 1)} in {what}"
        finding = _note(
            "config-drift", title, odd, texts, "Make them match, restarting one member at a time"
        )
        finding.impact = 0.5
        yield finding


def _risks(settings: dict[str, Value]) -> Iterator[str]:
    quota, request = settings.get("quota-backend-bytes"), settings.get("max-request-bytes")
    urls = f"{settings.get('listen-client-urls')} {settings.get('listen-peer-urls')}"
    if settings.get("force-new-cluster") is True:
        yield "force-new-cluster drops the other members at each start"
    if settings.get("unsafe-no-fsync") is True:
        yield "unsafe-no-fsync loses data in a crash"
    if isinstance(quota, int) and not 0 <= quota <= 8 << 30:
        yield "the quota is off or above the recommended 8 GiB"
    if isinstance(request, int) and request > 10 << 20:
        yield "max-request-bytes is above the recommended 10 MiB"
    if re.search(r"http://(?!127\.|localhost|\[::1\])", urls):
        yield "it listens on the network without TLS"
    if settings.get("log-level") == "debug":
        yield "the debug level writes stored values to the log"


def risky_settings(case: Case) -> Iterator[Finding]:
    risks = {member: list(_risks(member.starts[-1].settings)) for member in _started(case)}
    for risk in dict.fromkeys(risk for found in risks.values() for risk in found):
        members = [member for member in risks if risk in risks[member]]
        finding = _note(
            "risky-setting",
            f"Risky: {risk}",
            members,
            ["Set at the latest start"],
            "Change it unless it is meant",
        )
        finding.impact = 0.7
        yield finding


def version_advisories(case: Case) -> Iterator[Finding]:
    versions = {m: str(m.starts[-1].settings.get("etcd-version")) for m in _started(case)}
    for version in dict.fromkeys(versions.values()):
        if not (parts := re.match(r"3\.(\d{1,3})\.(\d{1,3})", version)):
            continue
        minor, patch = map(int, parts.groups())
        bugs = ["it is past its end of life"] * (minor <= 4)
        bugs += [text for text, affected in _BUGS if patch in range(*affected.get(minor, (0, 0)))]
        if bugs:
            yield _note(
                "version-advisory",
                f"etcd {version} has {units.count(len(bugs), 'known issue')}",
                [member for member in versions if versions[member] == version],
                [f"The etcd project warns that {'; '.join(bugs)}"],
                "Plan an upgrade. This is no evidence that any of them occurred",
            )


def sampled_counts(case: Case) -> Iterator[Finding]:
    """Nothing marks what zap drops; a full second's worth of one message is the only trace."""
    records = case.records
    sampled = []
    for member in case.roster.logged:
        own = records.order[(records.node_of_stream == member.node)[records.stream][records.order]]
        times_us = records.time_us[own]
        busy = np.flatnonzero(
            times_us[_SAMPLED_AFTER - 1 :] - times_us[: 1 - _SAMPLED_AFTER] < SECOND_US
        )
        near = np.unique(
            own[
                (busy[:: _SAMPLED_AFTER // 2, None] + np.arange(2 * _SAMPLED_AFTER)).clip(
                    0, len(own) - 1
                )
            ]
        )
        near = near[np.lexsort((records.time_us[near], records.kind[near]))]
        a, b = near[: 1 - _SAMPLED_AFTER], near[_SAMPLED_AFTER - 1 :]
        full = a[
            (records.kind[a] == records.kind[b])
            & (records.time_us[b] - records.time_us[a] < SECOND_US)
        ]
        for row in full[np.unique(records.kind[full], return_index=True)[1]].tolist():
            kind = records.kind_at(row)
            # Text logs don't sample, and a trace's id makes each message different.
            if ".go:" in kind.caller and (kind.topic != Topic.TRACE or kind.template == "trace"):
                text = f"{member.name} wrote '{kind.template}' 100 times in a second"
                sampled.append(Evidence(text, [row]))
    if sampled:
        times_us = records.time_us[[each.rows[0] for each in sampled]]
        yield Finding(
            cause="log-sampling",
            title="etcd sampled its log: some counts are lower bounds",
            members=[],
            start_us=int(times_us.min()),
            end_us=int(times_us.max()),
            severity=Severity.INFO,
            evidence=sampled[:6],
            next_steps=["Use etcd's metrics for true rates"],
            standing=True,
        )
