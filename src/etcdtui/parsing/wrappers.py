"""What other programs put around etcd's lines, peeled one layer at a time.

A wrapper is a function that takes its layer off a `WrappedLine` and says whether it found one.
Layers nest in any order. Peeling stops at a record, at a line of a Go stack, or when nothing fits.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import Any

from etcdtui.parsing.envelopes import contents_of, node_among
from etcdtui.parsing.formats import RECORD_START, load_object, read_text, read_zap, unquote_go
from etcdtui.parsing.gotime import NO_STAMP, Stamp, parse_stamp, syslog_stamp
from etcdtui.parsing.record import Level, Record

MAX_LAYERS = 12

STACK_LINE = re.compile(
    r"(?P<panic>panic: |fatal error: |unexpected fault address )"
    r"|(?P<goroutine>goroutine \d+ .*\]:\s*+$)"
    r"|(?:\s+|#011)(?:\S+\.(?:go|s):\d+|panic: )|[\w/]\S{0,300}?\.(?:go|s):\d+(?: \+0x|$)"
    r"|created by |\[signal |runtime stack:"
    r"|\.\.\.additional frames|panic\(|[\w/@%-]++\.[\w./@%*()\[\]-]++(?:[{}, ?_.\da-fx]*+\))?$"
)
COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_NAME = r"\w[\w.-]*+"
_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)(?: |$)")
_SYSLOG_TIME = re.compile(r"(?:<\d+>)? ?([^\s{]{2,12}) +(\d\d?) (\d\d:\d\d:\d\d(?:[.,]\d+)?) ")
_OTHER_TIME = re.compile(  # journalctl -o short-full, -unix, -monotonic and -delta
    r"(?:\w{2,4} (\d{4}-\d\d-\d\d [\d:.]+) [\w+-]+|(\d{10}\.\d+)|\[ *\d+\.\d+[ <>\d.*]{0,24}\]) "
)
_CRI = re.compile(r"std(?:out|err) ([FP])(?: |$)")
_JOURNAL = re.compile(rf"(?:({_NAME}) |(?=(?:etcd|k3s)\[))([\w./@()-]+)(?:\[\d+\])?:(?: |$)")
_JOURNAL_WITHOUT_TIME = re.compile(rf"(?:({_NAME}) )?(etcd|k3s|systemd)\[\d+\]:(?: |$)")
_RFC_5424 = re.compile(r"<\d+>1 (\S+) (\S+) (\S+) \S+ \S+ (?:-|(?:\[[^]]*+\])++)(?: |$)")
_KUBECTL = re.compile(r"\[pod/([^/\s]+)/([^\]\s]+)\](?: |$)")
_COMPOSE = re.compile(rf"(?:\d\d:\d\d:\d\d +)?(?:{_NAME}@)?({_NAME}) +\|(?: |$)")  # and swarm
_KUBETAIL = re.compile(r"\[([a-z][a-z\d.]*-[\w.-]+)(?: [\w-]+)?\](?: |$)")
_STERN = re.compile(rf"(?:{_NAME} )??({_NAME}) (?:› )?(etcd[\w-]*)(?: |$)")
_STREAM_NAME = re.compile(r"((?=[\w./-]{0,300}?(?:etcd-|-etcd))[\w./-]++) ")
_TALOS = re.compile(rf"({_NAME}|[0-9a-f:]{{3,39}}):(?: |$)")
_GREP = re.compile(  # a match has colons, and the lines of -C dashes
    r'([^{"]{0,300}?'
    r"(?:\.(?:log|txt)[\w.-]*?(?=:|-(?:\d+-)?(?:[{\[\s]|\d{4}[-/]|raft\d|\w{3} |[A-Z]+: |$))"
    r'|[^\d\s:"](?=:\d+:)))'
    r"(?::(?:\d+:)?|-(?:\d+-(?!\d\d-\d\d[T ]))?)"
)
_LOGRUS = re.compile(r'time="([^"]*)" level=\w+ msg="((?:[^"\\]++|\\.)*+)')
_STREAM_LABEL = re.compile(r'([\w.]+)="((?:[^"\\]++|\\.)*+)"')
_STREAM_LABELS = re.compile(rf"\{{(?:{_STREAM_LABEL.pattern}(?:, ?)?)*+\}} +")
_TIME_COLUMN = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?)\t")


@dataclass(slots=True)
class WrappedLine:
    """Holds a line, and what its wrappers have said so far."""

    text: str
    zone: tzinfo
    label: str = ""  # the pod or host that wrote it
    program: str = ""
    foreign: bool = False  # from a container that isn't etcd's
    stamp: Stamp = NO_STAMP
    level: Level | None = None  # for a message that has lost its own
    is_withheld: bool = False  # journalctl gave null for a long message
    partial: bool = False  # the runtime split it, and the next line goes on
    encoded: bool = False  # `text` does not stand as it is in the raw line
    record: Record | None = None
    layers: list[str] = field(default_factory=list)
    envelope: dict[str, Any] | None = None
    otherwise: "WrappedLine | None" = None  # how to read it if it is no part of a stack

    def take(self, layer: str, match: re.Match[str]) -> bool:
        self.layers.append(layer)
        self.text = self.text[match.end() :]
        return True

    def open(self, layer: str, content: str) -> bool:
        self.layers.append(layer)
        self.text = content if self.partial else content.rstrip("\r\n")
        self.encoded = True
        return True

    def in_container(self, pod: object, container: object) -> None:
        """Label the line with its pod, and mark it foreign if its container is not etcd's."""
        self.label = pod if isinstance(pod, str) and pod else self.label
        self.foreign = isinstance(container, str) and "etcd" not in f"{pod} {container}"


def _time(line: WrappedLine) -> bool:
    if match := _ISO_TIME.match(line.text):
        line.stamp = parse_stamp(match[1], line.zone)
    elif match := _SYSLOG_TIME.match(line.text):
        line.stamp = syslog_stamp(match[1], match[2], match[3], line.zone)
    elif match := _OTHER_TIME.match(line.text):
        stamp = parse_stamp(match[1] or float(match[2] or 0), line.zone)
        line.stamp = stamp if stamp.time_us else line.stamp  # seconds since boot are no time
    return match is not None and line.take("timestamp", match)


def leading_stamp(text: str, zone: tzinfo) -> Stamp:
    """Return the time in `text`, if all of it is a prefix's timestamp."""
    line = WrappedLine(f"{text} ", zone)
    return line.stamp if _time(line) and not line.text else NO_STAMP


def _cri(line: WrappedLine) -> bool:
    if not (match := _CRI.match(line.text)):
        return False
    line.partial = match[1] == "P"
    return line.take("CRI", match)


def _journal(line: WrappedLine) -> bool:
    pattern = _JOURNAL if line.layers[-1:] == ["timestamp"] else _JOURNAL_WITHOUT_TIME
    if not (match := pattern.match(line.text)):
        return False
    line.label, line.program = match[1] or line.label, match[2].removesuffix(".service")
    return line.take("journal", match)


def _syslog(line: WrappedLine) -> bool:
    if not (match := _RFC_5424.match(line.text)):
        return False
    line.stamp, line.label, line.program = parse_stamp(match[1], line.zone), match[2], match[3]
    return line.take("syslog", match)


def _kubectl(line: WrappedLine) -> bool:
    if not (match := _KUBECTL.match(line.text)):
        return False
    line.in_container(match[1], match[2])
    return line.take("kubectl --prefix", match)


def _journal_entry(line: WrappedLine, entry: dict[str, Any]) -> bool:
    """Unwrap an entry of `journalctl -o json`."""
    text = entry["MESSAGE"]
    if isinstance(text, list) and all(isinstance(b, int) and 0 <= b < 256 for b in text):
        text = bytes(text).decode(errors="replace")  # the journal's form for unprintable text
    line.label = str(entry.get("_HOSTNAME") or line.label)
    line.is_withheld = text is None
    if not isinstance(text, str):
        return False
    line.program = str(entry.get("SYSLOG_IDENTIFIER") or entry.get("_COMM") or "")
    micros = str(entry.get("__REALTIME_TIMESTAMP"))[:18]
    line.stamp = parse_stamp(int(micros) if micros.isdecimal() else None)
    line.partial = entry.get("CONTAINER_PARTIAL_MESSAGE") == "true"
    return line.open("journal JSON", text)


def _json(line: WrappedLine) -> bool:
    """Unwrap a JSON envelope: docker's json-file, a shipper's or a log store's."""
    if not (entry := line.envelope):
        return False
    if "MESSAGE" in entry:
        return _journal_entry(line, entry)
    text, node, time, level = contents_of(entry)
    if text is None:
        return False
    line.label, line.level = node or line.label, level
    _note_container(line)
    line.stamp = stamp if (stamp := parse_stamp(time, line.zone)).time_us else line.stamp
    docker = {"log", "stream"} <= entry.keys() <= {"log", "stream", "time", "attrs"}
    whole = text.endswith("\n") or (text[:1] + text[-1:] == "{}" and len(text) < 16_000)
    line.partial = (docker and not whole) or "P" in (entry.get("logtag"), entry.get("_p"))
    return line.open("JSON envelope", text)


def _note_container(line: WrappedLine) -> None:
    entry = line.envelope or {}
    if isinstance(pod := entry.get("kubernetes"), dict):
        line.in_container(pod.get("pod_name"), pod.get("container_name"))
    elif "message" in entry:  # stern -o json
        line.in_container(entry.get("podName"), entry.get("containerName"))


def _stream_labels(line: WrappedLine) -> bool:
    """Take off Loki's labels, such as `{pod="etcd-0", container="etcd"}`."""
    if not (match := _STREAM_LABELS.match(line.text)):
        return False
    line.label = contents_of(dict(_STREAM_LABEL.findall(match[0]))).node or line.label
    return line.take("labels", match)


def _column_of_times(line: WrappedLine) -> bool:
    """Take off a time and a tab, as in a table copied from a log store or saved by Grafana."""
    if not (match := _TIME_COLUMN.match(line.text)):
        return False
    line.stamp = parse_stamp(match[1], line.zone)
    return line.take("timestamp", match)


def _logrus(line: WrappedLine) -> bool:
    if not (match := _LOGRUS.match(line.text)):
        return False
    line.text, line.encoded = unquote_go(match[2]), True
    line.layers.append("logrus")
    return True


def _labelled(layer: str, pattern: re.Pattern[str]) -> Callable[[WrappedLine], bool]:
    def wrapper(line: WrappedLine) -> bool:
        if not (match := pattern.match(line.text)):
            return False
        line.label = match[1]
        return line.take(layer, match)

    return wrapper


def _unknown_prefix(line: WrappedLine) -> bool:
    if line.text[:1] == "{" and line.envelope is not None:
        return False
    if not (match := RECORD_START.search(line.text, 1, 400)):
        return False
    line.text = line.text[match.start() :]
    line.layers.append("prefix")
    return True


WRAPPERS = (
    *(_time, _cri, _kubectl, _json, _journal, _syslog, _stream_labels, _column_of_times),
    _labelled("compose", _COMPOSE),
)
# Ordinary text fits these too, so they count only if something of etcd's is inside.
LOOSE_WRAPPERS = (
    _logrus,
    _labelled("stern", _STERN),
    _labelled("kubetail", _KUBETAIL),
    _labelled("Talos", _TALOS),
    _labelled("grep", _GREP),
    _labelled("stream name", _STREAM_NAME),
    _unknown_prefix,
)


def peel(line: WrappedLine, layers: int = MAX_LAYERS, fragment: bool = False) -> WrappedLine:
    """Peel until `layers` are off. A `fragment` continues a partial line, and is not read."""
    sure: WrappedLine | None = None
    while not line.partial and len(line.layers) < layers:
        if "\x1b" in line.text:
            line.text, line.encoded = COLOUR.sub("", line.text), True
        if (bare := line.text.lstrip("\0\ufeff \t"))[:1] == "{" or line.text[:1] in "\0\ufeff":
            line.text = bare
        line.envelope = load_object(line.text) if line.text[:1] == "{" else None
        if not fragment and _read(line):
            break
        if any(wrapper(line) for wrapper in WRAPPERS):
            if sure and line.program != sure.program:  # a journal's line was inside
                sure = None
            continue
        before = replace(line, layers=line.layers.copy())
        if not any(wrapper(line) for wrapper in LOOSE_WRAPPERS):
            break
        sure = sure or before
    if not sure or line.record or line.partial or fragment:
        return line
    line.otherwise = sure
    return line if not line.text or STACK_LINE.match(line.text) else sure


def _read(line: WrappedLine) -> bool:
    """Try to read the text as a record. Return whether it is one, or part of a stack."""
    if line.text[:1] != "{":
        line.record = read_text(line.text, line.zone)
        return bool(line.record or STACK_LINE.match(line.text))
    if _STREAM_LABELS.match(line.text):
        return False
    line.record = read_zap(line.text, line.envelope, line.zone)
    if line.record:  # a shipper may have merged its own keys into it
        line.label = node_among(line.record.fields) or line.label
        if "kubernetes" in line.record.fields:
            _note_container(line)
    return line.record is not None
