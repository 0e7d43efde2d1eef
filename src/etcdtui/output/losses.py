"""What an investigation holds that a new save would not."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from etcdtui import units
from etcdtui.errors import UserError
from etcdtui.index.loading.loader import Loader
from etcdtui.parsing.secrets import mask_secrets
from etcdtui.sources.events import Origin
from etcdtui.sources.investigation import Investigation, is_investigation


def _opened(loader: Loader) -> list[str]:
    files = (loader.unredacted or loader).files
    return list(dict.fromkeys(file.log.saved_in for file in files if file.log.saved_in))


def _losses(loader: Loader, investigation: str) -> Iterator[str]:
    real = loader.unredacted or loader
    files = [file for file in real.files if file.log.saved_in == investigation]
    if excluded := sum(file.excluded for file in files):
        yield f"{units.count(excluded, 'record')} outside --since/--until"
    dropped = sum(real.dropped_rows[path] for path in {file.log.path for file in files})
    if dropped := dropped + (loader.dropped_rows.total() if loader.unredacted else 0):
        yield f"{units.count(dropped, 'record')} over the memory limit"
    if loader.unredacted:
        yield "the real names, other programs' words, the plan's ticks and the query's words"


def left_out(loader: Loader) -> list[str]:
    """Return a sentence for each opened investigation that a save would not hold whole."""
    sentences = []
    for path in _opened(loader):
        if losses := " and ".join(_losses(loader, path)):
            original = "the original" if loader.unredacted else path
            sentences.append(f"it lacks {losses}, which {original} has")
    return sentences


def records_lost(path: Path, loader: Loader) -> list[str]:
    """Return what a save over `path` would lose of its logs, if it is one of the sources."""
    opened = (each for each in _opened(loader) if os.path.exists(each))
    same = [each for each in opened if os.path.exists(path) and path.samefile(each)]
    return list(_losses(loader, same[0])) if same else []


def notes_lost(path: Path, notes: Iterable[str]) -> list[str]:
    """Return what a save of `notes` over `path` would lose of the notes in it.

    Those are read again, since a colleague may have saved the file after it was opened here.
    """
    if not is_investigation(str(path)):
        return []
    try:
        marks = Investigation(str(path), Origin(0)).work.marks
    except UserError:
        return []
    kept = [mask_secrets(note) for note in notes]
    gone = sum(not any(mark.note in note for note in kept) for mark in marks if mark.note)
    return [units.count(gone, "saved note")] if gone else []
