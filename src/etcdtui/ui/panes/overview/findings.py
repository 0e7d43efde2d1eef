"""The findings, a row each: what is wrong now, then what is over, then the notes folded."""

from etcdtui import units
from etcdtui.diagnosis.finding import State
from etcdtui.report.advised import AdvisedFinding
from etcdtui.report.analyst import Report
from etcdtui.ui import text_layout, theme
from etcdtui.ui.frames import MIDDLE
from etcdtui.ui.pane import Pane
from etcdtui.ui.panes.overview.names import briefly
from etcdtui.ui.text_layout import FROM_MONTH, Line
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.rowlist import RowList
from etcdtui.units import DAY_US, SECOND_US

_STATES = {State.ONGOING: "NOW", State.UNKNOWN: "now?", State.OVER: "over"}
_STATE_CELLS, _SEVERITY_CELLS, _LASTED_CELLS = 5, 9, 7


class FindingList(RowList):
    BINDINGS = [
        key("enter", "open", "open", "the finding's evidence lines, or the notes", "Enter"),
        key("d", "details", "steps", "the plan as a checklist, with the finding in full"),
        key("z", "zoom", "zoom", "narrow every pane to the finding's time"),
    ]
    place = "in the findings"

    def __init__(self, pane: Pane) -> None:
        super().__init__(self._draw_finding, "findings", MIDDLE)
        self._pane, self.chosen = pane, self.action_open
        self.report: Report | None = None
        self.notes: list[AdvisedFinding] = []  # those that are folded into the last row
        self._listed: list[AdvisedFinding] = []
        self._wants_notes = False

    @property
    def finding(self) -> AdvisedFinding | None:
        """The finding under the cursor, or None on the row of folded notes."""
        return self._listed[self.cursor] if self.cursor < len(self._listed) else None

    def update(self, report: Report | None) -> None:
        findings = report.findings if report else []
        alarms = [each for each in findings if each.is_incident]
        notes = [each for each in findings if not each.is_incident]
        self.report = report
        self.notes = notes if alarms and notes[1:] and not self._wants_notes else []
        self._listed = alarms if self.notes else alarms + notes
        self.show(len(self._listed) + bool(self.notes))

    def go_to(self, title: str) -> None:
        """Put the cursor on the finding with this title, unfolding the notes if it is one."""
        findings = self._pane.moment.report.findings if self._pane.moment.report else []
        in_order = sorted(findings, key=lambda each: not each.is_incident)
        self.cursor = next((at for at, each in enumerate(in_order) if each.title == title), 0)
        self._wants_notes = bool(in_order) and not in_order[self.cursor].is_incident

    def _when(self, finding: AdvisedFinding, width: int) -> str:
        """Return when it began and, unless it goes on, how long it lasted."""
        assert self.report
        first_us, last_us = self.report.records.span_us
        date, clock = self._pane.naming.clock(finding.start_us, date=True).split()
        minute = clock.rpartition(":")[0]
        start = f"{date[FROM_MONTH]} {minute}" if last_us - first_us > DAY_US else clock
        start = f"{date} {clock}" if width >= 110 else start
        if finding.is_incident and finding.state == State.ONGOING:
            return f"since {start}".ljust(len(start) + _LASTED_CELLS)
        lasted_us = finding.impact.duration_us
        has_lasted = lasted_us >= SECOND_US and not finding.is_condition
        return f"{start}{units.duration(lasted_us / 1000) * has_lasted:>{_LASTED_CELLS}}"

    def _draw_finding(self, position: int, width: int) -> list[Line]:
        assert self.report
        if position == len(self._listed):
            count = f"▸ {len(self.notes)} notes".ljust(_STATE_CELLS + _SEVERITY_CELLS)
            titles = "; ".join(each.title for each in self.notes[:9])
            return [[(f" {count}", ""), (briefly(titles, self.report.records), "dim")]]
        finding = self._listed[position]
        when = self._when(finding, width)
        title_cells = max(8, width - _STATE_CELLS - _SEVERITY_CELLS - len(when) - 3)
        title = text_layout.fit(briefly(finding.title, self.report.records), title_cells)
        is_open = finding.is_incident and not finding.is_over
        style = theme.SEVERITIES[finding.severity]
        style = style if is_open else style.removeprefix("bold ")
        state = _STATES[finding.state] if finding.is_incident else ""
        severity = str(finding.severity) if finding.is_incident else "note"
        return [
            [
                self._pane.mark_sign("finding", finding.rows[0], finding.title),
                (state.ljust(_STATE_CELLS), style if is_open else "dim"),
                (severity.ljust(_SEVERITY_CELLS), style),
                (title, "bold" if is_open else ""),
                (f" {when}", "dim"),
            ]
        ]

    def action_open(self) -> None:
        if finding := self.finding:
            self._pane.shell.show_lines("Evidence", finding.rows)
        elif self.notes:
            self._wants_notes = True
            self._pane.shell.remember(self._fold_notes)

    def _fold_notes(self) -> bool:
        self._wants_notes = False
        return True

    def action_details(self) -> None:
        self._pane.shell.cover("Plan", [self.finding])

    def action_zoom(self) -> None:
        if finding := self.finding:
            margin_us = max(2 * SECOND_US, (finding.end_us - finding.start_us) // 10)
            self._pane.shell.narrow_time((finding.start_us - margin_us, finding.end_us + margin_us))
