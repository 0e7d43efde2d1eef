"""What happened: the findings, a lane for each node, and the nodes."""

from collections.abc import Hashable
from functools import partial
from math import log10

from textual.app import ComposeResult
from textual.widget import Widget

from etcdtui import units
from etcdtui.analysis.findings.finding import Finding, Severity
from etcdtui.analysis.timeline import Lane, timeline
from etcdtui.index.matching import wanted_nodes
from etcdtui.output import describe, text
from etcdtui.output.evidence import Exhibit
from etcdtui.parsing.gotime import DAY_US
from etcdtui.ui import look
from etcdtui.ui.look import Line, Span
from etcdtui.ui.pane import Addition, Pane
from etcdtui.ui.session import Session
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.rowlist import RowList
from etcdtui.ui.widgets.timebar import TimeBar

_MARKS = {
    "election": ("E", "bold"),
    "start": ("S", "bold"),
    "stop": ("o", "bold"),
    "crash": ("×", "bold red"),
    "alarm": ("A", "bold red"),
    "defrag": ("D", "bold"),
    "link": ("/", "bold red"),
}
_LEGEND = "━ leader  E elected  S start  o stop  × crash  / link down  ▁▇ slowest request"


class OverviewPane(Pane):
    TITLE = "Overview"
    COMMAND = "report"
    BINDINGS = [key("h", "history", "history", "who led when, starts, stops and alarms, as a list")]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._list = _FindingList(self)
        self._list.chosen = self._list.action_open
        self._lanes = TimeBar(self._draw_lanes, self._narrow, "lanes")
        self._verdict = Canvas(self._draw_verdict, "verdict")
        self._node_table = Canvas(self._draw_nodes, "nodes")
        self._findings: list[Finding] = []
        self._shown_nodes: list[int] = []

    def compose(self) -> ComposeResult:
        yield from (self._verdict, self._list, self._lanes, self._node_table)

    @property
    def main(self) -> Widget:
        return self._list

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "history" or self.screen.focused is not self._lanes  # where h is left

    @property
    def finding(self) -> Finding | None:
        return self._findings[self._list.cursor] if self._findings else None

    def update(self) -> None:
        report, selection = self.session.report, self.session.selection
        self._list.empty_text = self.why_nothing(True)
        if report and selection:
            nodes = wanted_nodes(selection.query, report.records)
            self._findings = report.findings_within(selection.time_range_us, nodes)
            self._shown_nodes = [node.node for node in report.nodes if nodes[node.node]]
        self._list.show(len(self._findings))
        # The findings come first: on a short screen, the lanes and then the table give way.
        height, count = self.screen.size.height - 3, len(self._shown_nodes)
        lanes = min(count + 3 + self._has_sizes, max(4, height // 2)) if count else 0
        table = count + 1 if count and height - lanes - count - 1 >= 6 else 0
        for widget, rows in (
            (self._verdict, len(self._verdicts())),
            (self._lanes, lanes),
            (self._node_table, table),
        ):
            if widget.display != bool(rows) or (rows and widget.size.height != rows):
                widget.styles.height, widget.display = rows, bool(rows)

    @property
    def _has_sizes(self) -> bool:
        return bool(
            self.session.report and any(node.db_bytes for node in self.session.report.nodes)
        )

    def _verdicts(self) -> list[Line]:
        report = self.session.report
        said = " ".join(text.verdicts(report, self._findings)) if report and report.nodes else ""
        return look.wrapped(said, self.screen.size.width, "bold") if said else []

    def _draw_verdict(self, width: int, height: int) -> list[Line]:
        return self._verdicts()

    def status(self) -> str:
        report = self.session.report
        if not report:
            return ""
        return f"{f'{len(self._findings)} of ' * (len(self._findings) != len(report.findings))}{units.count(len(report.findings), 'finding')}"

    def selected(self) -> tuple[Hashable, Addition] | None:
        if not (finding := self.finding):
            return None
        return ("finding", finding.title), lambda exhibit: exhibit.findings.append(finding)

    def add_view(self, exhibit: Exhibit) -> None:
        if (report := self.session.report) and (selection := self.session.selection):
            exhibit.findings += self._findings
            exhibit.tables.append(text.history_rows(report, self.voice, selection.time_range_us))
            exhibit.tables.append(text.node_rows(report, self.voice))

    def draw_finding(self, position: int, width: int) -> list[Line]:
        """The one under the cursor is unfolded, and on a tall screen every alarm is."""
        finding, records = self._findings[position], self.session.records
        days = bool(records and records.span_us[1] - records.span_us[0] > DAY_US)
        when = self.voice.window(finding.start_us, finding.end_us, date=days or width >= 120)
        when = when[:16] if len(when) > 22 and width < 120 else when
        title = look.fit(finding.title, min(width - len(when) - 12, 80))
        severity = (f"{str(finding.severity).upper():9}", look.SEVERITIES[finding.severity])
        lines = [
            [
                self.mark(("finding", finding.title)),
                severity,
                (title, "bold" * (finding.severity > Severity.INFO)),
                (f" {when}", "dim"),
            ]
        ]
        roomy = self._list.size.height >= 20 and finding.severity > Severity.INFO
        if position != self._list.cursor and not roomy:
            return lines
        details = [(evidence.text, "") for evidence in finding.evidence[: None if roomy else 2]]
        details += [(f"Led to: {', '.join(finding.led_to)}", "")] * bool(finding.led_to)
        details += [
            (f"Next: {step}", "cyan") for step in finding.next_steps[: None if roomy else 1]
        ]
        confidence = describe.confidence_text(finding)
        details.insert(0, (confidence[0].upper() + confidence[1:], "dim"))
        return lines + [
            line
            for detail, style in details
            for line in look.wrapped(detail, width, style, "   ", "  ")
        ]

    def _draw_lanes(self, width: int, height: int) -> list[Line]:
        report, selection = self.session.report, self.session.selection
        if not report or not selection:
            return []
        names = self.node_names(12 if width < 120 else 24)
        margin = max(4, *map(len, names)) + 2
        (first_us, last_us), (since_us, until_us) = report.records.span_us, selection.time_range_us
        inputs = ((max(first_us, since_us), min(last_us, until_us)), max(1, width - margin - 1))
        drawn = self.session.derived("lanes", (report, *inputs), partial(timeline, report, *inputs))
        if not drawn:
            return []
        self._lanes.edges_us, self._lanes.margin = drawn.edges_us, margin
        lanes = [lane for lane in drawn.lanes if lane.node in self._shown_nodes]
        shown = lanes[: height - 3 - self._has_sizes]
        hidden = f"; {len(lanes) - len(shown)} more nodes need a taller window or node:NAME" * (
            len(shown) < len(lanes)
        )
        lines = [
            look.rule(f"Tab here picks a time range{hidden}", width),
            self._lanes.axis(self.voice),
        ]
        for lane in shown:
            cells = [_lane_cell(lane, at) for at in range(len(lane.running))]
            lines.append(
                [
                    (" " + look.fit(names[lane.node], margin - 1), look.node_style(lane.node)),
                    *self._lanes.marked(cells),
                ]
            )
        if self._has_sizes:
            largest = float(drawn.db_bytes.max())
            cells = [(look.bar(size, largest), "dim") for size in drawn.db_bytes.tolist()]
            lines.append([(" " + look.fit("DB", margin - 1), ""), *self._lanes.marked(cells)])
        more = "  D defrag  A alarm" * (width >= 100)
        return [*lines, [(f" {_LEGEND}{more}", "dim")]]

    def _draw_nodes(self, width: int, height: int) -> list[Line]:
        if not (report := self.session.report):
            return []
        names = self.node_names(12 if width < 120 else 32)
        nodes = [node for node in report.nodes if node.node in self._shown_nodes]
        rows = [
            list(describe.NODE_HEADINGS),
            *([names[n.node], *describe.node_cells(n, self.voice)[1:]] for n in nodes),
        ]
        if width < 120:  # a span, in place of its two ends
            spans = [
                "SPAN",
                *(units.duration((node.last_us - node.first_us) / 1000) for node in nodes),
            ]
            rows = [
                [*row[:4], *row[5:8], span, row[8]] for row, span in zip(rows, spans, strict=True)
            ]
        heading, *body = text.table(rows)
        return [
            [(f" {heading}", "bold")],
            *(
                [(f" {names[n.node]}", look.node_style(n.node)), (line[len(names[n.node]) :], "")]
                for n, line in zip(nodes, body, strict=True)
            ),
        ]

    def _narrow(self, range_us: tuple[int, int] | None) -> None:
        self.shell.narrow_time(range_us)

    def action_history(self) -> None:
        self.shell.cover("history")


def _lane_cell(lane: Lane, at: int) -> Span:
    if at in lane.marks:
        return _MARKS[lane.marks[at]]
    if (worst_ms := float(lane.worst_ms[at])) > 0:  # 100 ms to 10 s, on a log scale
        return look.bar(
            max(0.01, log10(worst_ms / 100)), 2
        ), "red" if worst_ms >= 1000 else "yellow"
    if lane.leading[at]:
        return "━", look.node_style(lane.node)
    return "·" if lane.running[at] else " ", "dim"


class _FindingList(RowList):
    BINDINGS = [
        key("enter", "open", "evidence", "the finding's evidence lines", "Enter"),
        key("z", "zoom", "zoom", "narrow every pane to the finding's time"),
    ]

    def __init__(self, pane: OverviewPane) -> None:
        super().__init__(pane.draw_finding, "findings")
        self._pane = pane

    def action_open(self) -> None:
        if finding := self._pane.finding:
            self._pane.shell.show_lines("Evidence", finding.rows)

    def action_zoom(self) -> None:
        if finding := self._pane.finding:
            margin_us = max(2_000_000, (finding.end_us - finding.start_us) // 10)
            self._pane.shell.narrow_time((finding.start_us - margin_us, finding.end_us + margin_us))
