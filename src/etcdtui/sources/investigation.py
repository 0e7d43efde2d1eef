"""Reading an investigation: a zip of logs with a manifest. See docs/investigations.md."""

import lzma
import os
import zipfile
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import partial
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import msgspec
import orjson

from etcdtui.errors import UserError
from etcdtui.sources.disk import READ_BYTES
from etcdtui.sources.events import End, LogFile, Notice, Origin, Source, Text, Trouble, explain

SUFFIX = ".etcdtui"
MANIFEST = "manifest.json"
FORMAT = "etcdtui investigation"
VERSION = 1

_MAX_MANIFEST_BYTES = 64 << 20
_MAX_EXPANSION = 300  # as we pack them, not even one line over and over reaches this
_SMALL_BYTES = 64 << 20
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError),
    *(LookupError, TypeError, ValueError, AttributeError),
)
_MARK_KINDS = ("record", "request", "finding", "event")

T = TypeVar("T")


@dataclass(frozen=True)
class SavedMark:
    kind: str  # record, request, finding or event
    file: str
    line: int
    time_us: int
    title: str  # if empty, it is made from the logs
    note: str
    record_us: int = 0  # the time of its first record, of which one line can hold many
    tie: int = 0  # how many before that record have the same line and time
    # The files that its record can be in. Two investigations can each have one at the same path.
    logs: tuple[LogFile, ...] = ()

    @property
    def spot(self) -> tuple[int, int]:
        """The mark's line and time, as `LogFile.marked` holds them."""
        return self.line, self.record_us or self.time_us

    def hold(self) -> None:
        """Keep its record from being dropped by --since, --until or the memory limit."""
        for log in self.logs:
            log.marked |= {self.spot}


@dataclass(frozen=True)
class Answers:
    """Holds what the user has told us for the plan, which the logs can't tell."""

    platform: str = ""
    gone: tuple[str, ...] = ()  # the members whose data is lost for good
    snapshot: str = ""  # a path on the member's host


NO_ANSWERS = Answers()


@dataclass(frozen=True)
class Work:
    """Holds where the user was, and what they had found."""

    query: str = ""
    marks: list[SavedMark] = field(default_factory=list)
    view: dict[str, str] = field(default_factory=dict)  # the app's own; unknown keys are ignored
    ticks: list[str] = field(default_factory=list)  # the keys of the plan's steps that are done
    answers: Answers = NO_ANSWERS


@dataclass(frozen=True)
class ReadAs:
    """Holds the flags that the logs were read with: --timezone, --since and --until."""

    timezone: str = ""
    since_us: int = 0
    until_us: int = 0  # 0: no end


def name_of_zone(zone: tzinfo | None) -> str:
    """Return a zone as --timezone takes it. This host's zone is known only by its offset."""
    if isinstance(zone, ZoneInfo) or zone is UTC:
        return str(zone)
    return f"{datetime.now(zone):%z}" if zone else ""


def _typed(entry: dict[str, Any], name: str, default: T) -> T:
    """Return a field, or raise `ValueError` if it is out of range or not of its default's type."""
    value = entry.get(name, default)
    if type(value) is not type(default) or (isinstance(value, int) and not 0 <= value < 2**58):
        raise ValueError(f"{name} has a wrong value")
    return value


def _line_numbers(values: list[Any]) -> list[int]:
    if not all(type(value) is int and 0 < value < 2**31 for value in values):
        raise ValueError("a line number is wrong")
    return values


def is_investigation(path: str) -> bool:
    return path.endswith(SUFFIX) and os.path.isfile(path)


class Investigation:
    def __init__(self, path: str, origin: Origin) -> None:
        self._path, self._origin = path, origin
        self.zone_names: dict[LogFile, str] = {}  # what each file was read with, or ""
        try:
            self._zip = zipfile.ZipFile(path)
            self._load(self._manifest())
        except PermissionError as error:
            raise UserError(f"{path}: {explain(error)}") from None
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise self._refusal(f"it is cut or damaged: {error}") from None
        except _DAMAGE as error:
            raise self._refusal(f"its list of contents is damaged: {error}") from None

    def _refusal(self, why: str) -> UserError:
        remedy = "copy or save it again"
        return UserError(f"{self._path}: is not a whole investigation ({why}); {remedy}")

    def verify(self) -> None:
        """Refuse the file unless every log in it matches its checksum.

        A checksum fails only at a log's end, by when its wrong lines would have been diagnosed.
        """
        for number, (member, _) in enumerate(self._files, 1):
            try:
                with self._zip.open(member) as content:
                    while content.read(READ_BYTES):
                        pass
            except _DAMAGE:
                raise self._refusal(f"log {number} of {len(self._files)} is damaged") from None

    def _manifest(self) -> dict[str, Any]:
        if self._zip.getinfo(MANIFEST).file_size > _MAX_MANIFEST_BYTES:
            raise ValueError(f"its manifest is over {_MAX_MANIFEST_BYTES >> 20} MiB")
        manifest: dict[str, Any] = orjson.loads(self._zip.read(MANIFEST))
        if manifest["format"] != FORMAT:
            raise ValueError("it is of another format")
        if (version := _typed(manifest, "version", 0)) > VERSION:
            raise UserError(f"{self._path}: is of format version {version}; upgrade etcdtui")
        size = sum(member.file_size for member in self._zip.infolist())
        if size > _SMALL_BYTES + _MAX_EXPANSION * os.path.getsize(self._path):
            raise ValueError(f"it expands over {_MAX_EXPANSION} times")
        self._origin.total_bytes = size
        return manifest

    def _load(self, manifest: dict[str, Any]) -> None:
        self._origins: dict[int, Origin] = {}
        self._files = [(self._zip.getinfo(e["member"]), self._log(e)) for e in manifest["files"]]
        for entry, (_, log) in zip(manifest["files"], self._files, strict=True):
            self.zone_names[log] = _typed(entry, "timezone", "") or _typed(manifest, "timezone", "")
        self.notices = [
            Notice(
                Trouble.FAILED if _typed(each, "failed", True) else Trouble.UNREADABLE,
                _typed(each, "file", ""),
                _typed(each, "text", ""),
            )
            for each in manifest["unread"]
        ]
        self.read_as = ReadAs(
            _typed(manifest, "timezone", ""),
            _typed(manifest, "since_us", 0),
            _typed(manifest, "until_us", 0),
        )
        marks = [self._mark(each) for each in manifest["marks"]]
        view = {name: _typed(manifest["view"], name, "") for name in manifest["view"]}
        ticks = msgspec.convert(manifest.get("ticks", []), list[str])
        answers = msgspec.convert(manifest.get("answers", {}), Answers)
        self.work = Work(_typed(manifest, "query", ""), marks, view, ticks, answers)

    def _mark(self, entry: dict[str, Any]) -> SavedMark:
        kind, path = _typed(entry, "kind", ""), _typed(entry, "file", "")
        if "member" in entry:
            logs = [log for member, log in self._files if member.filename == entry["member"]]
        else:
            logs = [log for _, log in self._files if log.path == path]
        mark = SavedMark(
            kind if kind in _MARK_KINDS else "record",
            path,
            line=_typed(entry, "line", 0),
            time_us=_typed(entry, "time_us", 0),
            title=_typed(entry, "title", ""),
            note=_typed(entry, "note", ""),
            record_us=_typed(entry, "record_us", 0),
            tie=_typed(entry, "tie", 0),
            logs=tuple(logs),
        )
        mark.hold()
        return mark

    def _log(self, entry: dict[str, Any]) -> LogFile:
        """Return a saved file under its original path and source, since those name its node."""
        number = _typed(entry, "source", 0)
        origin = self._origins.setdefault(
            number,
            Origin(
                self._origin.position + number / 2**20,
                self._origin.name or _typed(entry, "name", ""),
                _typed(entry, "host", ""),
                self._origin.total_bytes,
            ),
        )
        log = LogFile(_typed(entry, "path", ""), origin, _typed(entry, "modified_s", 0))
        log.saved_in = self._path
        role = _typed(entry, "role", "")
        log.is_witness = role != "etcd"
        log.is_scrape = role == "metrics"
        log.is_status = role == "status"
        log.line_jumps = sorted((a, b) for a, b in map(_line_numbers, entry["line_jumps"]))
        return log

    def read(self, with_witnesses: bool) -> Source:
        yield from self.notices
        for member, log in self._files:
            if log.is_witness and not with_witnesses:
                continue
            try:
                with self._zip.open(member) as content:
                    for chunk in iter(partial(content.read, READ_BYTES), b""):
                        self._origin.read_bytes += len(chunk)
                        yield Text(log, chunk)
            except _DAMAGE:
                raise self._refusal("it changed while it was read") from None
            yield End(log)
