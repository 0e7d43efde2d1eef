"""Everything that the logs say about what happened, kept up to date as they grow."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from etcdtui.analysis.cluster.facts import Facts, find_clusters
from etcdtui.analysis.cluster.members import Roster
from etcdtui.analysis.cluster.statuses import StatusAt, read_statuses
from etcdtui.analysis.config.starts import Start, find_starts
from etcdtui.analysis.intake import Intake
from etcdtui.analysis.metrics import MemberMetrics
from etcdtui.analysis.requests.slow import SlowRequests
from etcdtui.analysis.requests.table import Requests
from etcdtui.analysis.scope import Scope
from etcdtui.diagnosis.diagnose import diagnose
from etcdtui.diagnosis.finding import Finding
from etcdtui.index.storage.columns import Column, Rows
from etcdtui.index.storage.records import Records
from etcdtui.parsing.catalogue import Topic
from etcdtui.recovery.plan import Planner
from etcdtui.recovery.step import Plan
from etcdtui.report.advised import AdvisedFinding, advised
from etcdtui.report.nodes import NodeSummary, summarize_nodes
from etcdtui.sources.events import Notice
from etcdtui.sources.investigation import NO_ANSWERS, Answers


@dataclass(frozen=True, eq=False)
class Digest:
    """All that was read from the records at one moment. Any scope's report is made from it."""

    slow: SlowRequests
    tables: Mapping[Topic, Column]
    starts: list[Start]
    metrics: list[MemberMetrics]
    statuses: list[StatusAt]
    unread: list[str]  # each source that was not read whole, and why

    def report(self, scope: Scope, answers: Answers = NO_ANSWERS) -> "Report":
        clusters = find_clusters(
            self.tables, self.starts, self.slow, self.metrics, self.statuses, scope
        )
        nodes = summarize_nodes(clusters, self.slow.requests, scope)
        diagnosis = diagnose(clusters)
        planners = {
            facts.roster: Planner(facts, diagnosis.by_cluster[facts.roster], answers)
            for facts in clusters
        }
        findings = [advised(each, planners[each.roster]) for each in diagnosis.findings]
        in_scope = (facts.roster for facts in clusters if facts.is_in_scope)
        plan = _plan([*_troubled(findings), *in_scope], findings, planners, self.unread)
        hidden = diagnosis.hidden_incidents
        return Report(self, scope, clusters, findings, hidden, nodes, answers, plan)


def _troubled(findings: Sequence[Finding]) -> list[Roster]:
    """Return the clusters in which something is still wrong, the worst first."""
    return list(dict.fromkeys(f.roster for f in findings if f.is_incident and not f.is_over))


def _plan(
    rosters: list[Roster],
    findings: Sequence[Finding],
    planners: Mapping[Roster, Planner],
    unread: list[str],
) -> Plan:
    """Return the first cluster's plan. Its notes name any other that needs one."""
    if not rosters:
        return Plan("No member's own records were found.", None, [], [], [])
    plan = planners[rosters[0]].plan
    notes = [f"Not read: {what}" for what in unread]
    notes += [
        f"The cluster of {name} needs a plan of its own: add --node {name}."
        for name in (roster.members[0].name for roster in _troubled(findings)[1:])
    ]
    return replace(plan, notes=[*plan.notes, *notes])


@dataclass(frozen=True, eq=False)
class Report:
    digest: Digest
    scope: Scope
    clusters: list[Facts]
    findings: list[AdvisedFinding]
    hidden_incidents: list[str]
    nodes: list[NodeSummary]
    answers: Answers
    plan: Plan

    @property
    def requests(self) -> Requests:
        return self.digest.slow.requests

    @property
    def records(self) -> Records:
        return self.requests.records

    @property
    def starts(self) -> list[Start]:
        return self.digest.starts

    @cached_property
    def clusters_in_scope(self) -> list[Facts]:
        return [facts for facts in self.clusters if facts.is_in_scope]

    @cached_property
    def member_names(self) -> dict[str, str]:
        """The members' names by hex id. An id that has two names is left out."""
        names = defaultdict(set)
        for member in (member for facts in self.clusters for member in facts.roster.members):
            for identifier in member.ids:
                names[f"{identifier:x}"].add(member.name)
        return {identifier: own.pop() for identifier, own in names.items() if len(own) == 1}


def digest_so_far(intake: Intake, oldest_first: Rows, notices: Sequence[Notice]) -> Digest:
    records = intake.requests.records
    metrics, scraped, unreadable = intake.scrapes.read(records)
    return Digest(
        SlowRequests.among(intake.requests, oldest_first),
        {topic: table.view() for topic, table in intake.tables.items()},
        find_starts(records),
        metrics,
        [*scraped, *read_statuses(records)],
        [*(str(notice) for notice in notices if notice.hides_records), *unreadable],
    )


def digest_of(intake: Intake, records: Records, notices: Sequence[Notice] = ()) -> Digest:
    """Take in all these records, and return their digest."""
    for share in intake.take_in(records):
        intake.share_read = share
    intake.finish(records)
    return digest_so_far(intake, intake.requests.oldest_first(), notices)
