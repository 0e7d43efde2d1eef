"""The findings, with as much of each as there is room for."""

import re
from functools import lru_cache

from etcdtui.diagnosis.finding import Severity
from etcdtui.output import describe
from etcdtui.output.marks import mark_key
from etcdtui.parsing.gotime import DAY_US
from etcdtui.report.advised import AdvisedFinding
from etcdtui.report.analyst import Report
from etcdtui.ui import text_layout, theme
from etcdtui.ui.pane import Pane
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.rowlist import RowList

_MAX_CHARS = 1000
_MOST_UNFOLDED = 30


class FindingList(RowList):
    BINDINGS = [
        key("enter", "open", "evidence", "the finding's evidence lines", "Enter"),
        key("d", "details", "steps", "the plan as a checklist, with the finding in full"),
        key("z", "zoom", "zoom", "narrow every pane to the finding's time"),
    ]
    place = "in the findings"

    def __init__(self, pane: Pane) -> None:
        super().__init__(self._draw_finding, "findings")
        self._pane, self.chosen = pane, self.action_open
        self.report: Report | None = None
        self._details = lru_cache(maxsize=4 * _MOST_UNFOLDED)(self._write_details)

    @property
    def finding(self) -> AdvisedFinding | None:
        return self.report.findings[self.cursor] if self.report and self.count else None

    def update(self, report: Report | None) -> None:
        if report is not self.report:
            self._details.cache_clear()
        self.report = report
        self.show(len(report.findings) if report else 0)

    def rows_wanted(self, width: int, room: int) -> int:
        """To unfold all if that takes no more than `room`, or else any one."""
        sizes = [
            len(self._finding_lines(at, width, True))
            for at in range(min(self.count, _MOST_UNFOLDED))
        ]
        return sum(sizes) if sum(sizes) <= room else max(sizes, default=1) + self.count - 1

    def _draw_finding(self, position: int, width: int) -> list[Line]:
        """The one under the cursor is unfolded, and so are all the others if they fit."""
        height, in_full = self.size.height, self._finding_lines(position, width, True)
        is_few = self.count <= min(height // 2, _MOST_UNFOLDED)
        if (
            is_few
            and sum(len(self._finding_lines(at, width, True)) for at in range(self.count)) <= height
        ):
            return in_full
        if position != self.cursor:
            return in_full[:1]
        fits = len(in_full) + self.count - 1 <= height
        if fits:
            return in_full
        details = self._finding_lines(position, width, False)
        next_step = [("   Press d for all of it, and the steps to take", theme.COMMAND)]
        # The next findings stay in view.
        room = max(3, height - min(self.count - 1, height // 3) - 1)
        return [*text_layout.clipped(details, room), next_step]

    def _when(self, finding: AdvisedFinding, width: int) -> tuple[str, int]:
        assert self.report
        (first_us, last_us), naming = self.report.records.span_us, self._pane.naming
        days, wide = last_us - first_us > DAY_US, width >= 120
        when = naming.window(finding.start_us, finding.end_us, date=days or wide)
        cells = 31 if wide else 17 if days else 20
        if finding.is_ongoing or len(when) > cells:
            start = naming.clock(finding.start_us, date=True)
            word = "since" if finding.is_ongoing else "from"
            when = f"{word} {start if wide else start[5:16] if days else start[11:]}"
        return when, cells

    def _finding_lines(self, position: int, width: int, in_full: bool) -> list[Line]:
        assert self.report
        finding = self.report.findings[position]
        when, when_cells = self._when(finding, width)
        title, title_cells = self._briefly(finding.title), max(8, min(width - when_cells - 12, 90))
        heading = [
            self._pane.mark_sign("finding", finding.rows[0], finding.title),
            (f"{str(finding.severity).upper():9}", theme.SEVERITIES[finding.severity]),
            (
                text_layout.fit(title, title_cells),
                "bold" if finding.severity > Severity.INFO else "",
            ),
            (f" {when}", "dim"),
        ]
        mark = self._pane.shell.marks.get(mark_key("finding", finding.rows[0], finding.title))
        remarks = (
            title if len(title) > title_cells else "",
            mark and mark.note and f"Note: {mark.note}",
        )
        lines = [
            line
            for text in remarks
            if text
            for line in text_layout.wrapped(text, width, "bold", "   ", "  ")
        ]
        return [heading, *lines, *self._details(position, width, in_full, self._pane.naming.zone)]

    def _write_details(self, position: int, width: int, in_full: bool, zone: object) -> list[Line]:
        """`zone` only keeps the cache true."""
        assert self.report
        finding = self.report.findings[position]
        details = [(describe.confidence_text(finding).capitalize(), "dim")]
        details += [(self._briefly(e.text), "") for e in finding.evidence[: None if in_full else 5]]
        if finding.led_to:
            details.append((self._briefly(f"Led to: {', '.join(finding.led_to)}"), ""))
        if in_full:
            repeats = describe.occurrence_texts(finding, self._pane.naming)
            details += [(self._briefly(each), "") for each in repeats]
            details.append((f"{finding.way_out}. d shows the steps", theme.COMMAND))
        return [
            line
            for text, style in details
            for line in text_layout.wrapped(text[:_MAX_CHARS], width, style, "   ", "  ")
        ]

    def _briefly(self, sentence: str) -> str:
        """With long names cut to the part that differs, as the lanes have them."""
        assert self.report
        records = self.report.records
        for node, short in zip(records.nodes, self._pane.node_names(records, 16), strict=True):
            if short != node.name:  # but not inside a key or a URL
                alone = rf"(?<![\w/.=-]){re.escape(node.name)}(?![\w/-])"
                sentence = short.join(re.split(alone, sentence))
        return sentence

    def action_open(self) -> None:
        if finding := self.finding:
            self._pane.shell.show_lines("Evidence", finding.rows)

    def action_details(self) -> None:
        self._pane.shell.cover("Plan", [self.finding])

    def action_zoom(self) -> None:
        if finding := self.finding:
            margin_us = max(2_000_000, (finding.end_us - finding.start_us) // 10)
            self._pane.shell.narrow_time((finding.start_us - margin_us, finding.end_us + margin_us))
