"""Logs with stand-ins for addresses, hosts, users, roles and object names.

The records are rewritten and indexed afresh, so every pane, command and saved file is redacted
alike, and the diagnosis is made from the redacted text itself.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, groupby

import numpy as np
from msgspec import structs

from etcdtui.analysis.cluster.statuses import read_statuses
from etcdtui.index.loading.loader import Loader
from etcdtui.index.queries.matching import nodes_matching
from etcdtui.index.queries.query import EITHER, Query, Term, parse_query, term_text
from etcdtui.index.storage.excerpts import excerpts, parts_of
from etcdtui.index.storage.records import Records
from etcdtui.index.storage.streams import FileSummary
from etcdtui.index.workers.pool import Workers
from etcdtui.output.anchors import log_of, row_of, rows_at
from etcdtui.output.redaction.identities import HOST, USER, Name, names_among, names_in
from etcdtui.output.redaction.scrape_lines import ALARM, VERSION, without_names
from etcdtui.output.redaction.stand_ins import StandIns
from etcdtui.parsing.catalogue import WITNESS
from etcdtui.parsing.entries import read_record
from etcdtui.parsing.formats import PARTLY_READ, WHOLE_LINE_KEY, ZAP_JSON, load_object
from etcdtui.parsing.gotime import Clock, time_text
from etcdtui.parsing.layouts.rows import as_line
from etcdtui.parsing.record import Level, Record
from etcdtui.parsing.witnesses import witness_of
from etcdtui.sources.events import End, LogFile, Notice, Origin, Source, Text
from etcdtui.sources.investigation import Answers, SavedMark, Work
from etcdtui.sources.status.member import MemberStatus, line_of, status_in

_WORTH_A_WORKER = 4000  # records
_NOT_ETCDS = "(a line that is not etcd's)"
# ssh's words for a host that no source names, such as one that it jumps through.
_SSH_HOST = re.compile(r"(?:resolve hostname|connect to host|closed by|Connection to) ([\w.-]+)")


def without_source(notice: Notice) -> Notice:
    """Return a notice without its source's names, which no record need hold."""
    hosts = [notice.path, *re.split(r"[@:]", notice.path)[:-1], *_SSH_HOST.findall(notice.text)]
    names = [*(Name(HOST, name) for name in hosts), *names_in(notice.text)]
    text = StandIns({}, names).text(notice.text)
    return replace(notice, path=notice.path and "a source", text=text)


def _names_in_part(part: Records) -> list[Name]:
    rows = np.flatnonzero(part.level_of_kind[part.kind] != Level.OTHER).astype(np.uint32)
    texts = zip(rows.tolist(), part.zap_texts(rows), strict=True)
    return names_among(text or part.record(row).text for row, text in texts)


def _names(records: Records, workers: Workers, progress: Origin) -> Iterator[Name]:
    for stream in records.streams:
        user, _, host = stream.file.log.origin.host.rpartition("@")
        yield from (Name(HOST, name) for name in (stream.name, stream.label, host))
        yield Name(USER, user)
    for status in (each.status for each in read_statuses(records)):
        flags = status.host.flags if status.host else {}
        urls = " ".join([status.peer_url, f"://{status.client_url}", *flags.values()])
        hosts = re.findall(r"://([\w.-]+)|([\w.-]+)=\w+://", urls)
        for name in (status.name, status.address, *map("".join, hosts)):
            yield Name(HOST, name)
        yield from names_among(f"--{flag.lstrip('-')}={value}" for flag, value in flags.items())
    rows = records.new_rows(0)
    jobs = ((part,) for part in excerpts(records, rows))
    found = workers.map(_names_in_part, jobs, records.size < _WORTH_A_WORKER)
    for part, names in zip(parts_of(records.length[rows]), found, strict=True):
        progress.read_bytes += int(records.length[rows[part]].sum())
        yield from names


def _only_etcd_s_words(record: Record) -> str:
    """Return a record's text without what a person wrote beside it, which may hold any name."""
    if record.form == PARTLY_READ and (fields := load_object(record.text)):
        fields.pop(WHOLE_LINE_KEY, None)
        return as_line(fields)
    whole = record.text[: record.text.rfind("}") + 1]
    has_text_after_it = record.form == ZAP_JSON and record.damaged and load_object(whole)
    return whole if has_text_after_it else record.text


def _redacted(records: Records, row: int, record: Record, stand_ins: StandIns) -> str:
    time_us = records.own_time_us(row)
    time = f"{time_text(time_us)} " if time_us else ""
    if log_of(records, row).is_scrape:
        return f"{time}{without_names(record.text) or _NOT_ETCDS}\n"
    record = replace(record, text=_only_etcd_s_words(record))
    is_whole = record.form == ZAP_JSON and not record.damaged
    if is_whole and "\n" not in record.text:
        return f"{stand_ins.text(record.text)}\n"
    if (topic := records.kind_at(row).topic) in WITNESS:
        return f"{time}{witness_of(topic).sample}\n"
    if record.level == Level.OTHER:  # there is no telling what names it holds
        return f"{_NOT_ETCDS}\n"
    prefix = ""  # what only the record's wrappers said: its time, or that it is etcd's
    if time_us and not is_whole and read_record(record.text.encode()).stamp.clock == Clock.NONE:
        prefix = time
    if record.form == "message only":
        prefix = f"{prefix or '[0.0] '}node-{records.node_at(row) + 1} etcd: "
    return "".join(f"{prefix}{stand_ins.text(line)}\n" for line in record.text.split("\n"))


def _redact_part(part: Records, stand_ins: StandIns) -> list[str]:
    return [
        f"{stand_ins.text(text)}\n" if text else _redacted(part, row, part.record(row), stand_ins)
        for row, text in enumerate(part.zap_texts(np.arange(part.size, dtype=np.uint32)))
    ]


class Redactor:
    def __init__(self, records: Records, workers: Workers, progress: Origin, work: Work) -> None:
        """Read every record to learn the names. `read` goes through them again to replace those."""
        self._records, self._workers, self._progress = records, workers, progress
        progress.total_bytes = 2 * int(records.length[records.new_rows(0)].sum())
        self._nodes = [f"node-{number + 1}" for number in range(len(records.nodes))]
        # A saved log is named by its member when it is opened again, so the two must agree.
        members = Counter(node.latest("name") for node in records.nodes)
        chosen = {}
        for node, stand_in in zip(records.nodes, self._nodes, strict=True):
            chosen[node.name] = stand_in
            if members[member := node.latest("name")] == 1:
                chosen[member] = stand_in
        in_marks = names_among(text for mark in work.marks for text in (mark.title, mark.note))
        names = chain(_names(records, workers, progress), in_marks)
        self._stand_ins = StandIns(chosen, dict.fromkeys(names))
        self._origins = [Origin(number, name) for number, name in enumerate(self._nodes)]
        self._logs = self._copies()

    def notice(self, notice: Notice) -> Notice:
        notice = without_source(notice)
        return replace(notice, text=self._stand_ins.text(notice.text))

    def query(self, query: Query) -> str:
        """Return a query with stand-ins, since the user types the real names."""
        return " ".join(map(self._term, query.terms))

    def answers(self, answers: Answers) -> Answers:
        """Return the answers with stand-ins. Unknown names and any path get generic ones."""
        gone = []
        for number, name in enumerate(answers.gone, 1):
            stand_in = self._stand_ins.filled_in(self._stand_ins.text(name))
            is_an_id = re.fullmatch("[0-9a-f]{12,16}", name)
            gone.append(stand_in if stand_in != name or is_an_id else f"gone-{number}")
        return Answers(answers.platform, tuple(gone), answers.snapshot and "/snapshot.db")

    def _term(self, term: Term) -> str:
        if term.sides:
            return f" {EITHER} ".join(map(self._term, term.sides))
        if term.name == "node":
            wanted = nodes_matching(term, self._records)
            values = [name for name, found in zip(self._nodes, wanted, strict=True) if found]
        elif term.name == "namespace":
            values = list(map(self._stand_ins.namespace, term.values))
        elif term.name == "key":
            values = list(map(self._stand_ins.key, term.values))
        else:
            return self._stand_ins.text(term.source)
        return term_text(term.name, values or term.values, term.negated)

    def _copies(self) -> dict[tuple[FileSummary, int], LogFile]:
        """Return a redacted file for each real file and node."""
        records, logs = self._records, {}
        files: Counter[int] = Counter()
        for stream in records.streams:
            if (stream.file, node := int(records.node_of_stream[stream.number])) not in logs:
                files[node] += 1
                # Named as rotated files are, they are still one node when opened again.
                path = f"{self._nodes[node]}.log" + (f".{files[node]}" if files[node] > 1 else "")
                origin = self._origins[node]
                copy = replace(stream.file.log, path=path, origin=origin, line_jumps=[])
                copy.saved_in = ""
                logs[stream.file, node] = copy
        return logs

    def _log_of(self, stream: int) -> LogFile:
        records = self._records
        return self._logs[records.streams[stream].file, records.node_of_stream.item(stream)]

    def mark(self, mark: SavedMark) -> SavedMark:
        """Return a mark on the redacted copy of its record, which is then never dropped.

        A title can quote anything, cut anywhere. So it is left empty, to be made from the copy.
        """
        records = self._records
        mark = replace(mark, title="", note=self._stand_ins.text(mark.note))
        if (row := row_of(mark, records)) is None:
            return replace(mark, file="", logs=())
        log = self._log_of(records.stream.item(row))
        line, time_us = int(records.line[row]), int(records.time_us[row])
        ties = rows_at(records, [log_of(records, row)], line, time_us)
        tie = sum(self._log_of(stream) is log for stream in records.stream[ties[ties < row]])
        mark = replace(mark, file=log.path, line=line, record_us=time_us, tie=tie, logs=(log,))
        mark.hold()
        return mark

    def _status_line(self, row: int) -> str:
        """Rewrite a status with stand-ins. Its error could name anything, so that is left out."""
        if not (status := status_in(self._records.raw(row))):
            return f"{_NOT_ETCDS}\n"
        version = VERSION.match(status.version)
        alarms = status.alarms and tuple(filter(ALARM.fullmatch, status.alarms))
        status = structs.replace(status, version=version[0] if version else "", alarms=alarms)
        copies = (c for (file, _), c in self._logs.items() if file.log.path == status.log_path)
        without_free_text = structs.replace(status, log_path="", error=status.error and "an error")
        line = self._stand_ins.text(line_of(without_free_text))
        redacted = status_in(self._stand_ins.filled_in(line)) or MemberStatus(status.source, 0)
        return line_of(structs.replace(redacted, log_path=next((c.path for c in copies), "")))

    def read(self) -> Source:
        """Yield the redacted logs, in which each record keeps its line number."""
        records, rows = self._records, self._records.new_rows(0)
        jobs = ((part, self._stand_ins) for part in excerpts(records, rows))
        batches = self._workers.map(_redact_part, jobs, len(rows) < _WORTH_A_WORKER)
        texts = chain.from_iterable(batches)
        given: Counter[LogFile] = Counter()
        reached: Counter[LogFile] = Counter()
        for part in parts_of(records.length[rows]):
            self._progress.read_bytes += int(records.length[rows[part]].sum())
            for stream, own in groupby(rows[part].tolist(), records.stream.item):
                log, found = self._log_of(stream), []
                for row in own:
                    text = next(texts)
                    found.append(self._status_line(row) if log.is_status else text)
                    line, count = records.line.item(row), found[-1].count("\n")
                    if line != reached[log] + 1 or not given[log]:
                        log.line_jumps.append((given[log] + 1, line))
                    given[log] += count
                    reached[log] = line - 1 + count
                yield Text(log, self._stand_ins.filled_in("".join(found)).encode(errors="replace"))
        yield from map(End, given)


class RedactedLogs:
    """A source that first reads the real logs, so that the app can be on screen meanwhile."""

    def __init__(
        self,
        real: Loader,
        workers: Workers,
        query: Query,
        work: Work,
        saved_notices: Collection[Notice],
    ) -> None:
        self._real, self._workers = real, workers
        self._query, self._work = query, work
        self._saved_notices = saved_notices
        self._marks: list[SavedMark] = []
        self._redactor: Redactor | None = None
        self.progress = Origin(0)

    def read(self) -> Source:
        redactor = Redactor(self._real.load(), self._workers, self.progress, self._work)
        self._redactor = redactor
        self._marks = list(map(redactor.mark, self._work.marks))
        for notice in self._real.notices():
            if notice in self._saved_notices:  # it may quote a source of which nothing else is left
                yield replace(notice, path="a source", text="was not read whole when it was saved")
            elif "damaged line" not in notice.text:  # once redacted, those are reported anew
                yield redactor.notice(notice)
        yield from redactor.read()

    def in_stand_ins(self) -> tuple[Query, Work]:
        """Return the query and the saved work with stand-ins. The logs must have been read."""
        assert self._redactor
        work = Work(marks=self._marks, answers=self._redactor.answers(self._work.answers))
        return parse_query(self._redactor.query(self._query)), work
