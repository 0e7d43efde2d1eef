"""Copying and saving."""

import os
import shlex
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from etcdtui import units
from etcdtui.errors import UserError
from etcdtui.index.queries.time_range import with_fixed_times
from etcdtui.output.export import SUFFIXES, Export
from etcdtui.output.investigation import write_investigation
from etcdtui.output.losses import left_out, notes_lost, records_lost
from etcdtui.output.marks import unplaced_lines
from etcdtui.output.saving import Writer, as_text, remove_drafts_when_killed, save
from etcdtui.sources.investigation import SUFFIX, Work
from etcdtui.ui.navigation import Navigator
from etcdtui.ui.notebook import Notebook, Notes, commands_for
from etcdtui.ui.pane import Shell
from etcdtui.ui.session.session import Session
from etcdtui.ui.widgets.prompt import Completions, Prompt

_MAX_COPY_CHARS = 70_000  # terminals drop a longer OSC 52


class Exporter:
    def __init__(
        self, shell: Shell, session: Session, panes: Navigator, notebook: Notebook
    ) -> None:
        self._shell, self._session = shell, session
        self._navigator, self._notebook = panes, notebook
        # Saving again offers the same file, so that notes don't end up in several.
        named = shlex.split(session.setup.sources)
        self._investigation = named[0] if len(named) == 1 and named[0].endswith(SUFFIX) else ""

    def _export(self, whole_view: bool) -> tuple[Export, str] | None:
        """Return an export and its name: the marks, else the selection, else the whole view."""
        session, pane, marks = self._session, self._navigator.pane, self._notebook.marks
        if not (progress := session.moment.progress):
            self._shell.say("Nothing has been read yet.")
            return None
        export = Export(f"etcd logs: {pane.title}", [], progress.records, session.naming)
        if marks and not whole_view:
            export.title, export.marks = "etcd incident", list(marks.values())
            export.report, what = session.moment.report, units.count(len(marks), "mark")
        elif pane.has_selection and not whole_view:
            export.marks, what = [self._notebook.selected(pane)], "the selection"
        else:
            pane.add_view(export)
            export.commands += commands_for(pane, session)
            return export, "the view"
        for commands in dict.fromkeys(mark.commands for mark in export.marks):
            export.commands += commands or [f"etcdtui {session.setup.sources}"]
        return export, what

    def _lines(self, export: Export, suffix: str) -> Iterator[str]:
        """Yield an export's lines, and in Markdown also the notes that have no record."""
        yield from export.lines(suffix)
        if suffix == ".md":
            yield from unplaced_lines(self._notebook.unplaced, export.naming)

    def _markdown(self) -> tuple[str, str] | None:
        if not (made := self._export(whole_view=False)):
            return None
        export, what = made
        text = ""
        for line in export.lines(".md"):
            text += f"{line}\n"
            if len(text) > _MAX_COPY_CHARS:
                self._shell.say("That is too long for a clipboard; s saves it.", bad=True)
                return None
        return text, what

    def copy(self) -> None:
        if copied := self._navigator.pane.plain_copy() or self._markdown():
            text, what = copied
            self._shell.copy_to_clipboard(text)
            self._shell.say(f"Copied {what}. In tmux this needs 'set -g set-clipboard on'.")

    def save(self, whole_view: bool, as_investigation: bool = False) -> None:
        if made := self._export(whole_view):
            is_all = as_investigation or (self._notebook.notes and not whole_view)
            stem = "etcd" if is_all else f"etcd-{self._navigator.pane.title.lower()}"
            name = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}{SUFFIX if is_all else '.md'}"
            name = self._investigation if is_all and self._may_be_offered() else name
            self._ask_name(*made, name, f"{SUFFIX} keeps everything, logs too")

    def _may_be_offered(self) -> bool:
        """Return whether the last investigation can be replaced without losing records."""
        path, loader = Path(self._investigation), self._session.loader
        return bool(self._investigation) and not records_lost(path, loader)

    def _ask_name(self, export: Export, what: str, name: str, hint: str) -> None:
        def endings(text: str) -> Completions:
            suffix = Path(text).suffix
            others = [each for each in (SUFFIX, ".md", ".json", ".log") if each != suffix]
            return len(text) - len(suffix), others

        def named(name: str) -> None:
            path = Path(os.path.expanduser(name.strip()))
            if path.suffix == SUFFIX:
                self._save_investigation(path)
            elif path.suffix in SUFFIXES:
                notes = {(mark.time_us, mark.note) for mark in export.marks}
                self._write(path, lambda: as_text(self._lines(export, path.suffix)), notes)
            else:
                self._ask_name(export, what, name, "Not saved: the ending chooses the format")

        label = "Save as" if name.endswith(SUFFIX) else f"Save {what} as"
        self._shell.ask(Prompt(label, name, hint, submitted=named, complete=endings))

    def _save_investigation(self, path: Path) -> None:
        session, navigator = self._session, self._navigator
        if session.moment.is_loading or not (progress := session.moment.progress):
            self._shell.say("Not saved: the logs are still being read.", bad=True)
            return
        self._investigation = str(path)
        view = {"tab": navigator.tab}
        for pane in self._shell.tabs:
            view |= {f"{pane.title}.{name}": value for name, value in pane.view_state().items()}
        query = with_fixed_times(session.selector.wanted, progress.records, session.naming.zone)
        work = Work(query, self._notebook.to_save(), view, sorted(session.ticks), session.answers)
        notices, read_as = session.loader.notices(), session.setup.read_as
        write = partial(write_investigation, progress.records, notices, read_as, work)
        self._write(path, lambda: write, self._notebook.notes)

    def _write(
        self, path: Path, writer: Callable[[], Writer], notes: Notes, overwrite: bool = False
    ) -> None:
        def answered(letter: str) -> None:
            if letter == "y":
                self._write(path, writer, notes, overwrite=True)
            else:
                self._shell.say("Not saved.")

        def saved() -> None:
            self._notebook.saved_notes |= notes
            lacks = left_out(self._session.loader) if path.suffix == SUFFIX else []
            self._shell.say("; ".join([f"Saved {path}", *lacks]))

        def work() -> Callable[[], object]:
            try:
                save(path, writer(), overwrite)
            except FileExistsError:
                losses = records_lost(path, self._session.loader)
                losses += notes_lost(path, [note for _, note in notes])
                question = f"Replace {path.name}, which exists?"
                if losses:  # first, since a long name would push it off the screen
                    question = f"Lose {' and '.join(losses)}, and replace {path.name}?"
                hint = "y replaces it; any other key keeps it"
                return partial(self._shell.ask, Prompt(question, "", hint, answered, one_key=True))
            except UserError as error:
                return partial(self._shell.say, str(error), bad=True)
            return saved

        remove_drafts_when_killed()
        self._shell.say(f"Saving {path}…")
        self._session.in_background(work)
