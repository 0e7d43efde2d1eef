"""A lane for each node against time: when it ran, led and was slow."""

from dataclasses import dataclass

import numpy as np

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.index.storage.columns import Column, Mask
from etcdtui.parsing.catalogue import Topic
from etcdtui.report.analyst import Report
from etcdtui.report.axis import Axis, enlarged
from etcdtui.report.history import events

# The events that a lane shows. Of several in one cell, the last of these wins.
_PROMINENCE = ("link", "defrag", "start", "stop", "election", "alarm", "crash")


@dataclass(frozen=True)
class Lane:
    """One node's row of the timeline, with a value for each cell of the axis."""

    node: int
    running: Column
    leading: Column
    worst_ms: Column
    marks: dict[int, str]  # a HistoryEvent's kind, or "sync" for a slow WAL sync
    role: str  # at the end


@dataclass(frozen=True)
class Timeline:
    axis: Axis
    lanes: list[Lane]
    api_errors: Column  # how many the API servers logged


def _marks(report: Report, edges: Column) -> dict[int | None, dict[int, str]]:
    marks: dict[int | None, dict[int, str]] = {}
    in_view = (event for event in events(report) if edges[0] <= event.time_us < edges[-1])
    shown = (event for event in in_view if event.kind in _PROMINENCE)
    for event in sorted(shown, key=lambda event: _PROMINENCE.index(event.kind)):
        cell = int(edges.searchsorted(event.time_us, "right")) - 1
        marks.setdefault(event.member.node, {})[cell] = event.kind
    return marks


def _running(facts: Facts, node: int, edges: Column) -> Mask:
    running = np.zeros(len(edges) - 1, bool)
    for first_us, last_us in facts.coverage[node].spans_us:
        running |= (edges[1:] > first_us) & (edges[:-1] <= last_us)
    for outage in facts.outages:
        if outage.member.node == node:
            running &= (edges[:-1] < outage.start_us) | (edges[1:] > outage.end_us)
    return running


def _has_stepped_down(facts: Facts, node: int, edges: Column) -> Mask:
    """Return the cells at whose end a node's own last word is that it has no leader."""
    said = facts.seen(Topic.LEADER, Topic.LOST_LEADER, Topic.STEPPED_DOWN).on(node)
    is_without = np.append(said["topic"] != Topic.LEADER, False)  # the last: it has said nothing
    has_stepped_down: Mask = is_without[said["time_us"].searchsorted(edges[1:]) - 1]
    return has_stepped_down


def timeline(report: Report, axis: Axis) -> Timeline:
    edges, cells, table = np.array(axis.edges_us), axis.cells, report.requests.table
    cell = np.searchsorted(edges, table["start_us"], "right")  # 0 and cells + 1 are outside
    worst_ms = np.zeros((len(report.records.nodes), cells + 2), np.float32)
    flat_cell = table["node"].astype(np.intp) * (cells + 2) + cell
    np.maximum.at(worst_ms.ravel(), flat_cell, table["took_ms"])
    marks = _marks(report, edges)
    lanes = []
    api_errors = np.zeros(cells + 2, np.int64)
    for facts in report.clusters:
        errors_us = facts.dated(facts.witnessed(Topic.API_ERROR))["time_us"]
        api_errors += np.bincount(edges.searchsorted(errors_us, "right"), minlength=cells + 2)
        leaders = [facts.leadership.leader_at(edge) for edge in edges[1:].tolist()]
        for member, node in zip(facts.roster.logged, facts.roster.nodes, strict=True):
            running = _running(facts, node, edges)
            leading = np.array([leader is member for leader in leaders]) & running
            leading &= ~_has_stepped_down(facts, node, edges)
            syncs = np.unique(axis.cell_of(facts.seen(Topic.SLOW_SYNC).on(node)["time_us"]))
            own = dict.fromkeys(syncs[(syncs >= 0) & (syncs < cells)].tolist(), "sync")
            own |= marks.get(node, {})
            role = facts.role_of(member)
            lanes.append(Lane(node, running, leading, worst_ms[node, 1:-1], own, role))
    return Timeline(axis, sorted(lanes, key=lambda lane: lane.node), api_errors[1:-1])


def with_the_trouble_enlarged(report: Report, axis: Axis) -> Axis:
    """Return an axis that enlarges the time of all the alarms or, failing that, of the first."""
    alarms = [each for each in report.findings if each.is_incident and not each.is_condition]
    if not alarms or not report.scope.window.is_everything:
        return axis
    of_all = min(each.start_us for each in alarms), max(each.end_us for each in alarms)
    wider = enlarged(axis, of_all)
    return wider if wider.enlarged else enlarged(axis, (alarms[0].start_us, alarms[0].end_us))
