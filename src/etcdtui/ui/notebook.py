"""The user's marks and notes."""

import shlex
from dataclasses import replace

from etcdtui import units
from etcdtui.index.storage.records import Records
from etcdtui.output.marks import Mark, add_mark, restored, to_save
from etcdtui.parsing.secrets import mask_secrets
from etcdtui.report.analyst import Report
from etcdtui.sources.investigation import SavedMark
from etcdtui.ui.pane import Pane, Shell
from etcdtui.ui.session.session import Session
from etcdtui.ui.widgets.prompt import Prompt

Notes = set[tuple[int, str]]  # each with the time of what it is about


def commands_for(pane: Pane, session: Session) -> tuple[str, ...]:
    """Return the shell lines that show this view again."""
    steps = pane.repro_steps()
    words = [*(["-q", str(steps.query)] if steps.query.terms else []), *steps.flags]
    if session.naming.zone is None:
        words.append("--local")
    parts = ("etcdtui", steps.command, session.setup.sources, shlex.join(words))
    command = mask_secrets(" ".join(filter(None, parts)))
    return (command, f"# then press {steps.keys}") if steps.keys else (command,)


def _is_same(a: SavedMark, b: SavedMark) -> bool:
    """Return whether two marks are on the same thing, whatever their notes."""
    return replace(a, note="") == replace(b, note="")


class Notebook:
    def __init__(self, shell: Shell, session: Session) -> None:
        self._shell, self._session = shell, session
        self.marks: dict[tuple[object, ...], Mark] = {}
        self.saved_notes: Notes = set()
        self._records: Records | None = None  # whose rows the marks name
        self._unplaced: list[SavedMark] = []  # until the logs are read, and their lines are found
        self._searched: Report | None = None  # the last in which they were looked for
        self.take_saved(session.setup.work.marks)

    def take_saved(self, marks: list[SavedMark]) -> None:
        self._unplaced += marks
        self._searched = None
        self.saved_notes |= {(mark.time_us, mark.note) for mark in marks}

    @property
    def unplaced(self) -> list[SavedMark]:
        """The marks whose records are not in these logs. They are saved as they came."""
        return self._unplaced.copy()

    @property
    def notes(self) -> Notes:
        marks: list[Mark | SavedMark] = [*self.marks.values(), *self._unplaced]
        return {(mark.time_us, mark.note) for mark in marks if mark.note}

    @property
    def unsaved_notes(self) -> int:
        return len(self.notes - self.saved_notes)

    def catch_up(self) -> None:
        moment = self._session.moment
        records = moment.progress.records if moment.progress else None
        if self._records and records and self._records.store is not records.store:
            # The memory limit has numbered the rows anew, so the marks must be found again.
            self._unplaced = self.to_save()
            self.marks = {}
        self._records = records
        report = moment.report
        if not (self._unplaced and report and self._records) or report is self._searched:
            return
        if report.records.store is self._records.store:  # an older one numbers other rows
            self._place(report)

    def _place(self, report: Report) -> None:
        was_all_saved = not self.unsaved_notes
        is_first = self._searched is None
        self._searched = report
        found, self._unplaced = restored(self._unplaced, report, self._session.naming)
        for mark in found:
            self._hold(mark)
            add_mark(self.marks, mark)
        if was_all_saved:  # two notes on one record have become one
            self.saved_notes |= self.notes
        if is_first and (count := sum(bool(mark.note) for mark in self._unplaced)):
            notes = units.count(count, "note")
            self._shell.say(f"{notes} without a record here; s saves them too.")

    def _hold(self, mark: Mark) -> None:
        """Keep a mark's record from being dropped at the memory limit."""
        for saved in to_save([mark], self._records) if self._records else ():
            saved.hold()

    def to_save(self) -> list[SavedMark]:
        placed = to_save(self.marks.values(), self._records) if self._records else []
        return self._unplaced + placed

    def selected(self, pane: Pane) -> Mark:
        mark = pane.selected()
        return self.marks.get(mark.key) or replace(mark, commands=commands_for(pane, self._session))

    def toggle(self, pane: Pane) -> None:
        mark = self.selected(pane)
        if mark.note:
            self._shell.say(
                "It has a note, so it stays marked. e, ctrl+u and Enter delete the note."
            )
            return
        if not self.marks.pop(mark.key, None):
            self._hold(mark)
            self.marks[mark.key] = mark
        self._shell.say(
            f"{len(self.marks)} marked. e adds a note, ' lists them, y copies, s saves."
        )

    def edit_note(self, pane: Pane) -> None:
        mark, records = self.selected(pane), self._records
        self._hold(mark)

        def keep(note: str) -> None:
            noted = replace(mark, note=note.strip())
            if records and self._records and records.store is not self._records.store:
                # The memory limit numbered the rows anew while the note was typed.
                (saved,) = to_save([noted], records)
                others = (each for each in self.to_save() if not _is_same(each, saved))
                self._unplaced, self.marks, self._searched = [*others, saved], {}, None
                self.catch_up()
            else:
                self.marks[mark.key] = noted
            self._shell.say(f"{units.count(len(self.notes), 'note')}. ' lists them, and s saves.")

        self._shell.ask(Prompt("Note", mark.note, "Enter keeps it, Esc cancels", submitted=keep))

    def unmark_all(self) -> None:
        self.marks = {key: mark for key, mark in self.marks.items() if mark.note}
        kept = f"Only the {units.count(len(self.marks), 'mark')} with a note stayed."
        self._shell.say(kept if self.marks else "Nothing is marked now.")
