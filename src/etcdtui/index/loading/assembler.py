"""Joining one file's blocks: all that a line inherits from the lines before it.

Blocks are parsed apart, in any process. Here, in order, a line with no time gets its neighbour's,
a time with no year gets one, a line gets its section, and each writer's lines get a stream.
"""

import time
from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from etcdtui.index.loading.lost_labels import LostLabels
from etcdtui.index.loading.merged import by_writer, is_interleaved
from etcdtui.index.loading.stray_dates import stray_dates
from etcdtui.index.loading.window import Window, is_one_of
from etcdtui.index.storage.columns import Column, Mask
from etcdtui.index.storage.index import Index
from etcdtui.index.storage.marked import marked_among
from etcdtui.index.storage.store import PAGE_BYTES, Pages, read_pages
from etcdtui.index.storage.streams import UNATTRIBUTED, FileSummary, Stream
from etcdtui.parsing.block import ASIDE, CLOCK_BITS, FILE_TIME, STRAY_DATE, Block, Section
from etcdtui.parsing.catalogue import OPENING, Topic
from etcdtui.parsing.entries import read_record
from etcdtui.parsing.gotime import Clock, with_year
from etcdtui.parsing.messages import OTHER_KIND
from etcdtui.parsing.record import Level
from etcdtui.units import DAY_US, MINUTE_US, SECOND_US

MAX_STREAMS = 5000  # in all; past this, a file's restarts and prefixes no longer start one
_MAX_REWINDS = 64
_REWIND_US = 5 * SECOND_US  # etcd's own lines step back by milliseconds at most
_NAMING = (
    *(Topic.SETTINGS, Topic.SETTING, Topic.IDENTITY),
    *(Topic.READY, Topic.MEMBER, Topic.MEMBER_ADDED),
)
_NO_WRITER = (Topic.TRACE, Topic.SLOW_APPLY, Topic.REQUEST_STATS, Topic.COMPACTION, Topic.HASH)


class FileAssembler:
    def __init__(
        self, index: Index, file: FileSummary, window: Window, lists_witnesses: bool
    ) -> None:
        self._is_aside = file.log.is_witness and not lists_witnesses
        self._index, self._file, self._window = index, file, window
        self._zone = file.log.zone or index.zone
        self._held: list[tuple[Block, Pages]] = []
        self._dated_us = 0  # the last time that had a year
        self._last_us = 0
        self._section = Section(0, "", False)
        self._streams: dict[str, Stream] = {}
        self._previous_us: dict[str, int] = {}
        self._rewinds = 0
        self._merged_labels: set[str] = set()
        self._lost_labels = LostLabels()

    @property
    def held_rows(self) -> int:
        return sum(len(block.rows) for block, _ in self._held)

    def add(self, block: Block, pages: Pages) -> None:
        """Add a block, or hold it until a later one has a full date to give its lines."""
        self._held.append((block, pages))
        self._clear_stray_dates(block.rows)
        if not self._dated_us:
            dated = block.rows["time_us"][_is_dated(block.rows)]
            self._dated_us = block.dated_near_us or (int(dated[0]) if len(dated) else 0)
        if self._dated_us:
            self.flush()

    def _clear_stray_dates(self, rows: NDArray[np.void]) -> None:
        dated = np.flatnonzero(_is_dated(rows))
        stray = dated[stray_dates(rows["time_us"][dated], self._dated_us)]
        rows["time_us"][stray] = 0
        rows["flags"][stray] |= STRAY_DATE
        self._file.stray_dates += len(stray)

    def flush(self) -> None:
        held, self._held = self._held, []
        modified_us = int(min(self._file.log.modified_s, time.time()) * SECOND_US)
        near_us = self._dated_us or modified_us - 180 * DAY_US  # the year up to the last write
        if held and self._file.log.is_witness and not self._dated_us:
            near_us = max((stream.last_us for stream in self._index.streams), default=0) or near_us
        for block, _ in held:
            near_us = self._give_years(block.rows, near_us)
        self._dated_us = self._dated_us and near_us
        if held and not self._last_us:
            timed = (b.rows["time_us"][b.rows["time_us"] > 0] for b, _ in held)
            first_us = next((int(times[0]) for times in timed if len(times)), 0)
            self._last_us = first_us or modified_us
            self._file.is_timeless = not first_us
        for block, pages in held:
            self._assemble(block, pages)

    def _give_years(self, rows: NDArray[np.void], near_us: int) -> int:
        clock, times = rows["flags"] & CLOCK_BITS, rows["time_us"]
        dated = _is_dated(rows)
        if len(yearless := np.flatnonzero(clock == Clock.YEARLESS)):
            near = _carried(times, dated, near_us)[yearless] // DAY_US
            # All lines of one minute get the same year, so it is worked out once for each minute.
            minutes = times[yearless] // MINUTE_US
            unique, which = np.unique(near << 32 | minutes, return_inverse=True)
            pairs = zip((unique & 0xFFFFFFFF) * MINUTE_US, (unique >> 32) * DAY_US, strict=True)
            moves = [with_year(int(at), int(by), self._zone) - at for at, by in pairs]
            times[yearless] += np.array(moves)[which]
        return int(times[dated][-1]) if dated.any() else near_us

    def _assemble(self, block: Block, pages: Pages) -> None:
        rows, file = block.rows, self._file
        rows["line"] += file.lines + 1
        if file.log.line_jumps:
            rows["line"] = _real_lines(rows["line"], file.log.line_jumps)
        if self._is_aside:
            rows["flags"] |= ASIDE
        if block.damaged_lines and not file.damaged:
            damaged = np.array(block.damaged_lines) + file.lines + 1
            file.first_damaged_line = int(_real_lines(damaged, file.log.line_jumps)[0])
        file.lines += block.line_count
        file.damaged += len(block.damaged_lines)
        file.withheld += block.withheld
        file.forms += block.forms
        if not len(rows):
            return
        clock = rows["flags"] & CLOCK_BITS
        timed = rows["time_us"] > 0
        if file.is_timeless:
            rows["flags"][np.cumsum(timed) == 0] |= FILE_TIME
            file.is_timeless = not timed.any()
        if not timed.all():
            rows["time_us"] = _carried(rows["time_us"], timed, self._last_us)
        self._last_us = int(rows["time_us"][-1])
        self._apply_sections(block)

        etcd = _is_etcd_s(block, rows)
        topics = np.array([kind.topic for kind in block.kinds])[rows["kind"]]
        file.records += (count := int(np.count_nonzero(etcd)))
        file.other += len(rows) - count
        if not file.log.zone:
            is_zoneless = (clock != Clock.EXACT) & (clock != Clock.NONE)
            file.zoneless += int(np.count_nonzero(etcd & is_zoneless))

        from_server = etcd & (topics != Topic.CLIENT)
        if not file.has_lost_labels and self._lost_labels.are_shown_by(block, from_server):
            file.has_lost_labels = file.is_merged = True
            for stream in self._index.streams:
                if stream.file is file and not stream.label:
                    stream.forget_writer()
        labels = rows["stream"].copy()
        for number, label in enumerate(block.labels):
            mine = np.flatnonzero(labels == number)
            if file.has_lost_labels and not label:
                parts = [(self._stream_of(UNATTRIBUTED), mine)]
            elif label in self._merged_labels or is_interleaved(block, mine, topics):
                self._merged_labels.add(label)
                file.is_merged = True
                writers = by_writer(block, mine, pages)
                parts = [(self._stream_of(writer), part) for writer, part in writers.items()]
            else:
                parts = self._split(label, mine, rows["time_us"], topics, from_server)
            for stream, part in parts:
                rows["stream"][part] = stream.number
                self._learn(stream, rows, part[from_server[part]], topics, pages)

        keep = self._window.needs(rows["time_us"], topics)
        keep |= marked_among(file.log, rows["line"], rows["time_us"])
        if not keep.all():
            file.excluded += len(rows) - int(np.count_nonzero(keep))
            rows = rows[keep]
            pages, block.read_early = _only_pages_of(rows, pages), None
        if len(rows):
            self._index.add(rows, block.kinds, pages, block.read_early)

    def _apply_sections(self, block: Block) -> None:
        sections = [self._section._replace(row=0), *block.sections]
        self._section = sections[-1]
        for section, stop in zip(sections, [*(s.row for s in block.sections), None], strict=True):
            rows = block.rows[section.row : stop]
            if section.foreign:
                rows["kind"][_is_etcd_s(block, rows)] = len(block.kinds)
                block.kinds.append(OTHER_KIND)
            elif section.label and "" in block.labels:
                if section.label not in block.labels:
                    block.labels.append(section.label)
                bare = rows["stream"] == block.labels.index("")
                rows["stream"][bare] = block.labels.index(section.label)

    def _stream_of(self, label: str) -> Stream:
        if len(self._index.streams) >= MAX_STREAMS and label not in self._streams:
            label = ""
        if label not in self._streams:
            self._streams[label] = self._index.new_stream(self._file, label)
        return self._streams[label]

    def _split(
        self, label: str, mine: Column, times: Column, topics: Column, etcd: Mask
    ) -> list[tuple[Stream, Column]]:
        """Split rows into streams at each start or step back in time: cat may have joined logs."""
        if not len(mine):
            return []
        stream, parts = self._stream_of(label), []
        label, own = stream.label, mine[etcd[mine]]
        steps_us = np.diff(times[own], prepend=self._previous_us.get(label, 0))
        opening = is_one_of(topics[own], (*OPENING, Topic.IDENTITY))
        for at in np.flatnonzero(opening | (steps_us < -_REWIND_US)).tolist():
            topic, rewound = int(topics[own[at]]), steps_us[at] < -_REWIND_US
            self._rewinds += int(rewound)
            first_us = stream.first_us or times[own[np.searchsorted(own, mine[0])]]
            has_run = stream.started or times[own[at]] - first_us > MINUTE_US
            is_restart = topic in OPENING and has_run
            is_joined_on = rewound and self._rewinds < _MAX_REWINDS
            if (is_restart or is_joined_on) and len(self._index.streams) < MAX_STREAMS:
                before, mine = np.split(mine, [np.searchsorted(mine, own[at])])
                parts.append((stream, before))
                stream = self._streams[label] = self._index.new_stream(self._file, label)
                stream.has_stepped_back = bool(rewound)
            stream.started |= topic in (Topic.SETTINGS, Topic.IDENTITY)
        if len(own):
            self._previous_us[label] = int(times[own[-1]])
        return [*parts, (stream, mine)]

    def _learn(
        self, stream: Stream, rows: NDArray[np.void], own: Column, topics: Column, pages: Pages
    ) -> None:
        """Extend a stream's span of time, and read who wrote it from the rows that may say."""
        if not len(own):
            return
        times = rows["time_us"][own]
        stream.first_us = min(stream.first_us or 2**62, int(times.min()))
        stream.last_us = max(stream.last_us, int(times.max()))
        if stream.is_unattributed or (stream.member_id and stream.cluster_id and stream.name):
            return
        naming = is_one_of(topics[own], _NAMING)
        telling = own[naming][:64].tolist()
        if not stream.member_id:  # a log that starts mid-life: one record of each kind may say
            rest = own[~naming & ~is_one_of(topics[own], _NO_WRITER)]
            telling += sorted(rest[np.unique(rows["kind"][rest], return_index=True)[1]].tolist())
        for row in telling:
            if stream.member_id and stream.cluster_id and stream.name:
                break
            if (startup := int(topics[row]) in _NAMING) or not stream.member_id:
                raw = read_pages(pages, int(rows["offset"][row]), int(rows["length"][row]))
                stream.learn(read_record(raw), startup)


def _real_lines(lines: Column, jumps: list[tuple[int, int]]) -> Column:
    """Return the lines' numbers in the file itself, which a rewritten export doesn't keep."""
    first = max(0, bisect_left(jumps, (int(lines.min(initial=2**31)), 0)) - 1)
    last = bisect_left(jumps, (int(lines.max(initial=0)) + 1, 0))
    given, real = np.array([(0, 0), *jumps[first:last]]).T
    at = np.searchsorted(given, lines, "right") - 1
    found: Column = lines + (real - given)[at]
    return found


def _is_etcd_s(block: Block, rows: NDArray[np.void]) -> Mask:
    return np.array([kind.level != Level.OTHER for kind in block.kinds]).take(rows["kind"])


def _is_dated(rows: NDArray[np.void]) -> Mask:
    dated: Mask = (rows["flags"] & CLOCK_BITS <= Clock.ZONELESS) & (rows["time_us"] > 0)
    return dated


def _carried(values: Column, known: Mask, before: int) -> Column:
    """Return the values, with each unknown one replaced by the last known one."""
    source = np.maximum.accumulate(np.where(known, np.arange(len(values)), -1))
    return np.where(source >= 0, values[source], before)


def _only_pages_of(rows: NDArray[np.void], pages: Pages) -> Pages:
    first, last = rows["offset"] // PAGE_BYTES, (rows["offset"] + rows["length"]) // PAGE_BYTES
    return tuple(
        page if ((first <= number) & (number <= last)).any() else b""
        for number, page in enumerate(pages)
    )
