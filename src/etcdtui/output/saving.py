"""Writing a file without harm."""

import contextlib
import os
import secrets
import shutil
import signal
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from etcdtui.errors import UserError

Writer = Callable[[BinaryIO], object]

_OWNER_ONLY = 0o600
_drafts: set[Path] = set()  # the files that are being written, in any thread


def as_text(lines: Iterable[str]) -> Writer:
    return lambda file: file.writelines(f"{line}\n".encode(errors="replace") for line in lines)


def save(path: Path, write: Writer, overwrite: bool) -> None:
    """Write a file whole or not at all, readable only by its owner, as etcd's logs are.

    Raises FileExistsError if the name is taken and `overwrite` is false.
    """
    if os.path.lexists(path):
        if not os.path.isfile(path):
            raise UserError(f"Not saved: {path} is not a regular file")
        if not overwrite:
            raise FileExistsError(path)
    try:
        if (descriptor := _nameless_file(path.parent)) is None:
            _write_then_rename(path, write, overwrite)
        else:
            _write_then_link(descriptor, path, write, overwrite)
    except FileExistsError:
        raise
    except OSError as error:
        raise UserError(f"Not saved: {(error.strerror or 'failed').lower()}: {path}") from None


def remove_drafts_when_killed() -> None:
    """Make the signals that would end us at once remove any draft first. For the main thread.

    A signal that is ignored, as under nohup, or that the app handles, is left as it is.
    """

    def end(number: int, _: object) -> None:
        for draft in _drafts.copy():
            with contextlib.suppress(OSError):
                draft.unlink()
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)

    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGQUIT, signal.SIGALRM):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, end)


def _nameless_file(folder: Path) -> int | None:
    """Open a file that vanishes with us, however we end. NFS and macOS have no such thing."""
    try:
        return os.open(folder, os.O_TMPFILE | os.O_RDWR, _OWNER_ONLY)
    except (AttributeError, OSError):
        return None


@contextlib.contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".etcdtui-{secrets.token_hex(8)}")
    _drafts.add(draft)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)


def _fill(file: BinaryIO, write: Writer) -> None:
    write(file)
    file.flush()
    os.fsync(file.fileno())  # or a crash could leave the name on an empty file


def _write_then_link(descriptor: int, path: Path, write: Writer, overwrite: bool) -> None:
    with open(descriptor, "w+b") as file, _draft_beside(path) as draft:
        _fill(file, write)
        try:
            # Only when given a descriptor does Python make the call that follows /proc's link.
            name = draft if overwrite else path
            os.link(f"/proc/self/fd/{descriptor}", name, src_dir_fd=descriptor)
        except FileExistsError:
            raise
        except OSError:  # there is no /proc
            file.seek(0)
            _write_then_rename(path, partial(shutil.copyfileobj, file), overwrite)
            return
        if overwrite:
            os.replace(draft, path)


def _write_then_rename(path: Path, write: Writer, overwrite: bool) -> None:
    with _draft_beside(path) as draft, contextlib.ExitStack() as undo:
        with open(draft, "xb", opener=partial(os.open, mode=_OWNER_ONLY)) as file:
            _fill(file, write)
        if not overwrite:  # someone may have taken the name while we wrote
            path.touch(exist_ok=False)
            undo.callback(os.unlink, path)
        os.replace(draft, path)
        undo.pop_all()
