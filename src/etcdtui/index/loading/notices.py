"""What the user should know about the files that were read."""

from collections.abc import Iterable, Iterator, Sequence

from etcdtui import units
from etcdtui.index.storage.streams import UNATTRIBUTED, FileSummary
from etcdtui.sources.events import IS_EMPTY, Notice, Trouble

_WORST_FIRST = (
    *(Trouble.FAILED, Trouble.UNUSABLE, Trouble.UNREADABLE, Trouble.DAMAGED),
    *(Trouble.WAITING, Trouble.NOTE, Trouble.SILENT, Trouble.PASSED_OVER),
)
_UNREADABLE_SHARE = 0.2  # of a file's records: with more damaged lines, it counts as unreadable


def without_records(file: FileSummary) -> Notice:
    """Say that a file has no record. That is routine if we picked it, unless it has torn ones."""
    if file.log.is_picked and not file.damaged:
        return Notice(Trouble.PASSED_OVER, file.log.path, "has no etcd record")
    text = (
        f"has no etcd record in its {units.count(file.lines, 'line')} of text, JSON or table; "
        "is it etcd's log?"
    )
    return Notice(Trouble.UNUSABLE, file.log.path, text if file.other else IS_EMPTY)


def _losses(file: FileSummary) -> Iterator[tuple[Trouble, str]]:
    if file.withheld:
        messages = units.count(file.withheld, "long message")
        yield Trouble.UNREADABLE, f"journalctl left out {messages}; run it with --all"
    if file.has_lost_labels:
        text = (
            f"some lines name no pod or host, so they are '{UNATTRIBUTED}'; "
            "export that label on every line (logcli: --include-label=pod)"
        )
        yield Trouble.UNREADABLE, text
    if file.damaged and file.records:
        lines = units.count(file.damaged, "damaged line")
        is_much = file.damaged > _UNREADABLE_SHARE * file.records and file.damaged > 1
        share = f" of {file.lines:,}" if is_much else ""
        text = f"{lines}{share}, first at line {file.first_damaged_line}; kept what could be read"
        yield Trouble.UNREADABLE if is_much else Trouble.DAMAGED, text


def _doubts_about(file: FileSummary) -> Iterator[str]:
    if file.stray_dates:
        records = units.count(file.stray_dates, "record")
        yield f"the date of {records} can't be right; each is placed at the time of its neighbour"
    if file.partly_read:
        lines = units.count(file.partly_read, "line")
        yield f"found etcd's words in {lines} of no known form, and read what stands beside them"
    if file.is_timeless and file.records:
        yield "no line has a time, so all are given the file's modification time"
    if file.is_merged and not file.has_lost_labels:
        yield f"it mixes several members' lines; those that name no writer are '{UNATTRIBUTED}'"


def notices_about(files: Sequence[FileSummary], is_zone_given: bool) -> Iterator[Notice]:
    for file in (each for each in files if not each.log.is_witness):
        yield from (Notice(trouble, file.log.path, text) for trouble, text in _losses(file))
        yield from (Notice(Trouble.NOTE, file.log.path, text) for text in _doubts_about(file))
    if repeated := sum(file.repeated for file in files):
        text = f"{repeated:,} records are in more than one file, and count once"
        one = "1 record is in more than one file, and counts once"
        yield Notice(Trouble.NOTE, "", text if repeated > 1 else one)
    if not is_zone_given and any(file.zoneless for file in files):
        text = "some times have no zone and were taken as UTC; --timezone corrects that"
        yield Notice(Trouble.NOTE, "", text)


def worst_first(notices: Iterable[Notice]) -> list[Notice]:
    return sorted(dict.fromkeys(notices), key=lambda notice: _WORST_FIRST.index(notice.trouble))
