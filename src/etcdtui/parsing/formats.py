"""The forms in which etcd itself writes a record: zap JSON, zap console, capnslog and raft's."""

import re
from datetime import datetime, tzinfo
from typing import Any

import orjson

from etcdtui.parsing.gotime import NO_STAMP, Clock, Stamp, parse_duration_ms, parse_stamp
from etcdtui.parsing.messages import lookup, text_fields
from etcdtui.parsing.record import LEVELS, Level, Record

ZAP_JSON = "zap JSON"
# The form of a record that was made from a fragment, and the field that marks it.
PARTLY_READ, PARTLY_READ_KEY = "zap JSON, partly read", "partly-read"
WHOLE_LINE_KEY = "line"  # of such a record: the line as it was
MAX_DEPTH = 16  # etcd nests two deep

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_NUMBER = r"-?\d{1,20}(?:\.\d+)?(?:[eE][-+]?\d\d?)?"
# What zap writes first. It wins over a later field of the same name, and survives a cut.
_HEAD = re.compile(
    rf'\{{"level":({_STRING}),"ts":({_STRING}|{_NUMBER}),(?:"logger":{_STRING},)?'
    rf'"caller":({_STRING}),"msg":({_STRING})'
)
_USUAL_HEAD = re.compile(
    r'\{"level":"(debug|info|warn|error)","ts":"(20[-\d]{8}T[\d:.]++(?:Z|[-+][\d:]++))",'
    r'"caller":"([^"\\]*+)","msg":"([^"\\]*+)"'
)
_INNER_OBJECT = re.compile(r'\{\s*+"')
_TOOK_FIELDS = ("took", "duration", "time spent")
_EXACT = Clock.EXACT  # looking it up in the enum is slow
_PAIR = re.compile(
    rf'[{{,]\s*"([^"\\]{{1,80}})":\s*({_STRING}|(?:{_NUMBER}|true|false)(?=\s*[,}}])|\[[^][]*+\])'
)
_CUT_MSG = re.compile(r'"msg":\s*"(.*)')
_TOOK = re.compile(rf'"(?:took|duration|time spent)": ?(?:"([^"]*)"|({_NUMBER})[,}}])', re.ASCII)
_GAP = r"(?:\t|#011| +)"  # a terminal or syslog may have replaced the tab
_CONSOLE = re.compile(
    rf"(\d{{4}}-\d\d-\d\dT[\w:.+-]+){_GAP}([a-zA-Z]{{4,6}}){_GAP}(?:([\w.-]+){_GAP})?"
    rf"(\S{{1,200}}?\.go:\d+){_GAP}(.*)"
)
_CAPNSLOG = re.compile(
    r"(?:(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?) )?(?:\[(\S+:\d+)\] )?"
    r"([CEWNIDT]) \| (?:([\w/.-]+): ?)?(.*)"
)
_RAFT = re.compile(r"raft(\d{4})/(\d\d)/(\d\d [\d:.]+) ([A-Z]+): (.*)")
_GO_TIME = r"(?P<time>\d{4}/\d\d/\d\d \d\d:\d\d:\d\d)"
_GRPC = re.compile(rf"(?P<level>WARNING|ERROR|INFO): {_GO_TIME} (?P<msg>.*)")
_ACCEPT_ERROR = re.compile(rf"(?P<level>){_GO_TIME} (?P<msg>http: Accept error: .*)")
_UNSUPPORTED = "etcd on unsupported platform"  # before any logger is set up
_FLAG_ERROR = re.compile(
    r"flag provided but not defined: -|flag needs an argument: -"
    r'|invalid (?:boolean )?value ".*" for '
)
_LETTERS = {"C": Level.FATAL, "E": Level.ERROR, "W": Level.WARN, "D": Level.DEBUG, "T": Level.DEBUG}
_RENAMED = {  # by a log shipper
    "level": ("severity", "log.level", "loglevel"),
    "ts": ("timestamp", "@timestamp", "time"),
    "msg": ("message",),
}
_ETCD_LOGGERS = (None, "raft", "bbolt", "etcd-client")
_GO_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|x([0-9a-f]{2})|u([0-9a-f]{4})|(.))", re.S)
_GO_LETTERS = {b"n": b"\n", b"t": b"\t", b"r": b"\r"}

# Where a record could start in a line whose prefix no wrapper knows.
RECORD_START = re.compile(
    r'\{ ?"(?:level|caller|log)":|raft\d{4}/|\d{4}-\d\d-\d\d(?: [\d:.]+ [A-Z] \||T[\w:.+-]+[\t ])'
    f"|{_UNSUPPORTED}"
)


def load_value(text: str | bytes) -> object:
    """Return the value of some JSON, or None if it is damaged."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return None


def load_object(text: str | bytes) -> dict[str, Any] | None:
    return value if isinstance(value := load_value(text), dict) else None


def unquote_go(text: str) -> str:
    """Undo Go's %q, and protobuf's escapes."""

    def byte(escape: re.Match[bytes]) -> bytes:
        if escape[3]:
            return chr(int(escape[3], 16)).encode(errors="replace")
        if escape[4]:
            return _GO_LETTERS.get(escape[4], escape[4])
        return bytes([int(escape[1], 8) if escape[1] else int(escape[2], 16)])

    if "\\" not in text:
        return text
    if "\\" not in (simple := text.replace('\\"', '"')):
        return simple
    return _GO_ESCAPE.sub(byte, text.encode()).decode(errors="replace")


def took_in(text: str) -> float | None:
    """Return the duration that a zap record is about, in milliseconds."""
    if not (match := _TOOK.search(text)):
        return None
    return parse_duration_ms(float(match[2]) if match[2] else match[1])


def _value(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return unquote_go(text[1:-1]) if text[0] == '"' else text


def _shallow(value: Any, depth: int = MAX_DEPTH) -> Any:
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return "(nested too deep to show)"
    if isinstance(value, list):
        return [_shallow(item, depth - 1) for item in value]
    return {name: _shallow(item, depth - 1) for name, item in value.items()}


def _fields(text: str, whole: dict[str, Any] | None) -> dict[str, Any]:
    """Return all of an object's fields, or those that are intact if it isn't valid JSON."""
    if whole is None:
        pairs = _PAIR.findall(text)
        firsts = dict(reversed(pairs))  # a later one may be of a record that was run into this one
        return {name: _value(firsts[name]) for name, _ in pairs}
    return _shallow(whole) if text.count("[") + text.count("{") > MAX_DEPTH else whole


def zap_keys(fields: dict[str, Any]) -> dict[str, str] | None:
    """Map level, ts and msg to their keys here, or to "". Return None if this is no record."""
    caller = fields.get("caller")
    has_go_caller = isinstance(caller, str) and ".go:" in caller
    if not has_go_caller and not ("level" in fields and "ts" in fields):
        return None
    keys = {
        own: next((k for k in (own, *others) if k in fields), "")
        for own, others in _RENAMED.items()
    }
    return keys if isinstance(fields.get(keys["msg"]), str) else None


def _with_zap_s_keys(fields: dict[str, Any]) -> dict[str, Any]:
    keys = zap_keys(fields)
    if not keys or RECORD_START.match(fields[keys["msg"]]):  # or else it is around the record
        return fields
    own = {key: name for name, key in keys.items()}
    return {own.get(key, key): value for key, value in fields.items()}


def read_zap(text: str, whole: dict[str, Any] | None, zone: tzinfo) -> Record | None:
    fields = _fields(text, whole)
    if head := _HEAD.match(text):
        level, ts, caller, msg = map(_value, head.groups())
    else:
        fields = _with_zap_s_keys(fields)
        level, ts, caller, msg = map(fields.get, ("level", "ts", "caller", "msg"))
        if whole is None and msg is None and (cut := _CUT_MSG.search(text)):
            msg = cut[1]
    if not (isinstance(level, str) and isinstance(msg, str) and level.lower() in LEVELS):
        return None
    form = PARTLY_READ if PARTLY_READ_KEY in fields else ZAP_JSON
    # A record with no time counts as etcd's only if its message is a known one.
    if not ts and not lookup(msg) and form != PARTLY_READ:
        return None
    if not isinstance(caller, str):  # etcd always names its caller; controllers often don't
        if fields.get("logger") not in _ETCD_LOGGERS:
            return None
        caller = ""
    fields = fields.copy()
    for name in ("level", "ts", "caller", "msg"):
        fields.pop(name, None)
    stamp = parse_stamp(ts, zone) if ts else NO_STAMP
    is_cut = not text.rstrip().rstrip("`").endswith("}")
    damaged = is_cut or (bool(ts) and stamp.clock == Clock.NONE)
    level = LEVELS[level.lower()]
    took_ms = took_in(text)
    if form == PARTLY_READ and took_ms is None:
        took_ms = parse_duration_ms(text_fields(msg).get("took"))
    return Record(level, msg, stamp, caller, fields, took_ms, form, damaged, text)


def read_usual_zap(text: str, fields: dict[str, Any]) -> Record | None:
    """Return what `read_zap` would for a flat record, whose fields are then `fields` itself.

    It takes about a seventh off the time of `logs --json`.
    """
    if not (head := _USUAL_HEAD.match(text)) or text[-1] != "}":
        return None
    if _INNER_OBJECT.search(text, 1) or text.count("[") >= MAX_DEPTH:
        return None
    level, ts, caller, msg = head.groups()
    took_ms = None
    for name in _TOOK_FIELDS:
        if name in fields:
            is_usual = took_ms is None and type(fields[name]) is str
            if not is_usual or (took_ms := parse_duration_ms(fields[name])) is None:
                return None
    try:
        stamp = Stamp(round(datetime.fromisoformat(ts).timestamp() * 1e6), _EXACT)
    except ValueError:
        return None
    del fields["level"], fields["ts"], fields["caller"], fields["msg"]
    return Record(LEVELS[level], msg, stamp, caller, fields, took_ms, ZAP_JSON, False, text)


def read_text(text: str, zone: tzinfo) -> Record | None:
    if match := _CAPNSLOG.match(text):
        time, place, letter, package, msg = match.groups()
        stamp = parse_stamp(time, zone) if time else NO_STAMP
        level = _LETTERS.get(letter, Level.INFO)
        return read_message(level, msg, stamp, place or package or "", "capnslog", text)
    if match := _RAFT.match(text):
        year, month, rest, name, msg = match.groups()
        stamp = parse_stamp(f"{year}-{month}-{rest}", zone)
        level = LEVELS.get(name.lower(), Level.INFO)
        return read_message(level, msg, stamp, "raft", "capnslog", text)
    if (match := _CONSOLE.match(text)) and match[2].lower() in LEVELS:
        return _read_console(match, zone)
    if text.startswith(_UNSUPPORTED):
        return read_message(Level.FATAL, text, NO_STAMP, "", "plain text", text)
    return None


def read_plain(text: str, zone: tzinfo) -> Record | None:
    """Read a line that gRPC, net/http or Go's flag parser wrote past etcd's logger."""
    if _FLAG_ERROR.match(text):
        return read_message(Level.FATAL, text, NO_STAMP, "", "plain text", text)
    if not (match := _GRPC.match(text) or _ACCEPT_ERROR.match(text)):
        return None
    level = LEVELS[(match["level"] or "warn").lower()]
    stamp = parse_stamp(match["time"].replace("/", "-"), zone)
    return read_message(level, match["msg"], stamp, "", "plain text", text)


def read_message(level: Level, msg: str, stamp: Stamp, caller: str, form: str, text: str) -> Record:
    """Return a text record, with the values in its message as the fields that zap would give."""
    fields = {name: unquote_go(value) for name, value in text_fields(msg).items()}
    took_ms = parse_duration_ms(fields.get("took"))
    return Record(level, msg, stamp, caller, fields, took_ms, form, text=text)


def _read_console(match: re.Match[str], zone: tzinfo) -> Record:
    time, level_name, logger, caller, rest = match.groups()
    level = LEVELS[level_name.lower()]
    msg, brace, tail = rest.partition('{"')
    tail = brace + tail
    if tail:
        msg = re.sub(r"(?:\t|#011| {1,8})$", "", msg, count=1)
    fields = ({"logger": logger} if logger else {}) | _fields(tail, load_object(tail))
    damaged = bool(tail) and not tail.rstrip().endswith("}")
    stamp = parse_stamp(time, zone)
    took_ms = took_in(tail)
    return Record(level, msg, stamp, caller, fields, took_ms, "zap console", damaged, match[0])
