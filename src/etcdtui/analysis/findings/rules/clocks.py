"""Clocks that disagree."""

from collections.abc import Iterator

from etcdtui import units
from etcdtui.analysis.findings.case import Case, common_member, names
from etcdtui.analysis.findings.finding import Confidence, Evidence, Finding, Severity
from etcdtui.parsing.catalogue import Topic


def clock_drift(case: Case) -> Iterator[Finding]:
    """Only the member whose clock is ahead says so, and a delayed reply inflates the figure."""
    drifts = case.signs.of(Topic.CLOCK_DRIFT)
    large = drifts["amount"] > 10_000
    drifts = drifts.where(
        large
        | (~case.claimed(drifts["time_us"], drifts["node"]) & (drifts["amount"] > drifts["extra"]))
    )
    if not drifts or not (drifts.span_s >= 20 or large.any() or len(drifts) > 2):
        return
    members = common_member(case.links(drifts)) or case.writers(drifts)
    ahead, behind = names(case.writers(drifts)), names(case.subjects(drifts)) or "a peer"
    text = f"{ahead} ran up to {units.duration(float(drifts['amount'].max()))} ahead of {behind}"
    if len(members) == 2 and case.roster.size > 2 and not case.roster.unlogged:
        members = case.writers(drifts) if len(case.writers(drifts)) == 1 else members
    finding = Finding(
        cause="clock-drift",
        title=f"Clock drift on {names(members)}",
        members=members,
        start_us=drifts.first_us,
        end_us=drifts.last_us,
        severity=Severity.WARNING,
        evidence=[Evidence(text, drifts.sample())],
        next_steps=[
            f"chronyc tracking on {names(members)}",
            "Times from different nodes are skewed by as much",
        ],
        standing=True,
    )
    if len(case.links(drifts)) < 2:  # either end of one link could be the wrong one
        finding.doubt(Confidence.MEDIUM, decide=case.add_logs() if case.roster.unlogged else "")
    yield finding
