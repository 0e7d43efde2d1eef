"""What was read from each source, and what wasn't."""

from etcdtui.index.queries.query import Query
from etcdtui.output.export import Export
from etcdtui.sources.events import Trouble
from etcdtui.ui import text_layout
from etcdtui.ui.overlays.listing import Page
from etcdtui.ui.pane import ReproSteps
from etcdtui.ui.text_layout import Line

_STYLES = {Trouble.FAILED: "bold red", Trouble.SILENT: "dim", Trouble.NOTE: ""}


class SourcesOverlay(Page):
    def repro_steps(self) -> ReproSteps:
        return ReproSteps("", Query(), keys="i")

    def add_view(self, export: Export) -> None:
        texts = ("".join(text for text, _ in line) for line in self.lines(10_000))
        export.tables.append([["SOURCES"], *([text] for text in texts if text)])

    def lines(self, width: int) -> list[Line]:
        loader, progress = self.session.loader, self.moment.progress
        notices = loader.notices()
        passed = [notice for notice in notices if notice.trouble == Trouble.PASSED_OVER]
        lines: list[Line] = []
        for notice in notices[: len(notices) - len(passed)]:
            style = _STYLES.get(notice.trouble, "yellow")
            lines += text_layout.wrapped(str(notice), width, style, hang="  ")
        all_nodes = progress.records.nodes if progress else ()
        for file in loader.files.copy():
            nodes = [node.name for node in all_nodes if any(s.file is file for s in node.streams)]
            forms = ", ".join(form for form, _ in file.forms.copy().most_common(4)) or "no record"
            counts = (
                f"{file.lines:,} lines read: {file.records:,} records, "
                f"{file.other:,} not etcd's, {file.damaged:,} damaged"
            )
            if file.repeated:
                counts += f", {file.repeated:,} also in another file"
            if file.excluded:
                counts += f", {file.excluded:,} outside --since and --until"
            lines += [[], *text_layout.wrapped(file.log.path, width, "bold")]
            for text in (f"{', '.join(nodes)} · {forms}", counts):
                lines += text_layout.wrapped(text, width, indent="   ")
        if passed:
            lines += [[], [(f" Passed over: {len(passed):,} files", "bold")]]
            lines += [[(f"   {notice}", "dim")] for notice in passed]
        return lines
