"""Marking, copying and saving."""

import shlex
import time
from collections.abc import Callable, Hashable
from itertools import islice
from pathlib import Path

from textual.app import App

from etcdtui import units
from etcdtui.errors import UserError
from etcdtui.output.evidence import SUFFIXES, Exhibit, save
from etcdtui.ui.pane import Addition, Pane, Shell
from etcdtui.ui.session import Session
from etcdtui.ui.widgets.prompt import Prompt

_MAX_COPY_CHARS = 70_000  # terminals drop a longer OSC 52


class Handover:
    def __init__(self, app: App[None], shell: Shell, session: Session) -> None:
        self._app, self._shell, self._session = app, shell, session
        self.marks: dict[Hashable, Addition] = {}

    def mark(self, pane: Pane) -> None:
        if not (selected := pane.selected()):
            self._shell.say("Records, requests and findings can be marked.")
            return
        if not self.marks.pop(selected[0], None):
            self.marks[selected[0]] = selected[1]
        self._shell.say(f"{len(self.marks)} marked. y copies, s saves, M unmarks all.")

    def _exhibit(self, pane: Pane, whole_view: bool) -> tuple[Exhibit, str] | None:
        """The marks if there are any, else what is under the cursor, else the view."""
        session = self._session
        if not session.progress:
            return None
        query = ["-q", str(session.query)] if session.query.terms else []
        words = [*query, *pane.options(), *["--local"] * (session.voice.zone is None)]
        command = " ".join(
            filter(None, ["etcdtui", pane.COMMAND, session.sources, shlex.join(words)])
        )
        exhibit = Exhibit(
            f"etcd logs: {pane.TITLE}", command, session.progress.records, session.voice
        )
        selected = pane.selected()
        if whole_view or not (self.marks or selected):
            pane.add_view(exhibit)
            return exhibit, "the view"
        for add in list(self.marks.values()) or ([selected[1]] if selected else []):
            add(exhibit)
        return exhibit, units.count(len(self.marks), "mark") if self.marks else "the selection"

    def copy(self, pane: Pane) -> None:
        if not (made := self._exhibit(pane, whole_view=False)):
            return
        text = "\n".join(islice(made[0].lines(".md"), 5000))
        if len(text) > _MAX_COPY_CHARS:
            self._shell.say("That is too long for a terminal's clipboard; s saves it.", bad=True)
            return
        self._app.copy_to_clipboard(text)
        self._shell.say(f"Copied {made[1]}. In tmux this needs 'set -g set-clipboard on'; s saves.")

    def save(self, pane: Pane, whole_view: bool) -> None:
        if not (made := self._exhibit(pane, whole_view)):
            return

        def endings(text: str) -> tuple[int, list[str]]:
            return (text.rfind("."), [".log", ".json", ".md"]) if "." in text else (0, [])

        def named(name: str) -> None:
            if Path(name.strip()).suffix not in (*SUFFIXES, ".txt"):
                self._shell.say(
                    "Not saved: end the name in .md, .json or .log, to choose the format.", bad=True
                )
            else:
                self._write(made[0], Path(name.strip()), overwrite=False)

        name = f"etcd-{pane.TITLE.lower()}-{time.strftime('%Y%m%d-%H%M%S')}.md"
        self._shell.ask(Prompt(f"Save {made[1]} as", name, submitted=named, complete=endings))

    def _write(self, exhibit: Exhibit, path: Path, overwrite: bool) -> None:
        def confirm() -> None:
            def answered(letter: str) -> None:
                if letter == "y":
                    self._write(exhibit, path, overwrite=True)
                else:
                    self._shell.say("Not saved.")

            self._shell.ask(
                Prompt(
                    f"{path} exists. Replace it?",
                    hint="y replaces it; any other key keeps it",
                    submitted=answered,
                    one_key=True,
                )
            )

        def work() -> Callable[[], object]:
            try:
                save(path.expanduser(), exhibit.lines(path.suffix), overwrite)
            except FileExistsError:
                return confirm
            except UserError as error:
                message = str(error)
                return lambda: self._shell.say(message, bad=True)
            return lambda: self._shell.say(f"Saved {path}")

        self._shell.say(f"Saving {path}…")
        self._session.in_background(work)
