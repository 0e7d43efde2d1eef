"""Rewriting the lines of a small input that fit no form, but hold something that etcd said."""

import re
from collections.abc import Iterator
from datetime import UTC
from email.utils import parsedate_to_datetime
from itertools import takewhile
from typing import Any

import orjson

from etcdtui.parsing.entries import Entry, read_entries, read_unwrapping
from etcdtui.parsing.formats import PARTLY_READ_KEY, WHOLE_LINE_KEY
from etcdtui.parsing.fragments.beside import heading_in, stated_message, values_in, without_heading
from etcdtui.parsing.fragments.words import IsFailure, known_error, known_message
from etcdtui.parsing.messages import lookup
from etcdtui.parsing.record import Level
from etcdtui.parsing.witnesses import witness_topic

_MOST_LINE_CHARS = 4000
_MOST_WHOLE_RECORDS = 50  # with more it is a log, and its other lines are other programs'
_MOST_FIELDS = 80
_MOST_PIECES = 8  # of a line that a terminal wrapped

_DECORATION = re.compile(r"^\s*(?:#+|//|>+|\*|-(?= )|\d+\.(?= )|`+)\s*|\s*`+\s*$")
_HOSTS_OF_ETCD = re.compile(r"|.*(?:etcd|k3s|k0s|rke2|docker|podman|bash|sh).*|[0-9a-f]{12}")
_NAMES_ETCD = re.compile(r"etcd|raft|bbolt|boltdb|mvcc|walpb|\bwal\b|member/", re.IGNORECASE)
_SOURCE_CODE = re.compile(
    r"(?m)^\s*(?:func|package|import|def|class|apiVersion:|kind:|- alert:|expr:) | := |\bzap\.\w+\("
    r"|^\s*[\w.]+\.(?:Warn|Info|Error|Panic|Fatal|New|Print)\w*\(|^#!/"
)
# A command that looks for the message, a client's own error, or another program's own format.
_NOT_A_RECORD = re.compile(
    r"\b[ef]?grep\b|^\s*\S*[$#%] +(?:sudo|kubectl|etcdctl|journalctl)\b|^\W*Error: |%[sdvqx]\b"
    r'|(?:^|\s)[IWEF]\d{4} \d\d:\d\d:\d\d\.\d+ |"logger":"(?:etcd-)?client"|rpc error: code'
)
_HAS_A_VALUE = re.compile(r"\d[\d.:]{2}|\d[µm]?s\b|\(\d+\)|\b[0-9a-f]{12,16}\b|\s/\w+/")
_ETCD_CALLER = re.compile(
    r"(?:etcdserver|etcdmain|rafthttp|mvcc|embed|wal|v3rpc|membership|backend|traceutil)/\w+\.go:"
)
# As `kubectl describe pod` prints it.
_LAST_STATE = re.compile(
    r"(?m)^ +Last State: +Terminated\n +Reason: +(\w+)\n(?:.*\n){0,40}? +Exit Code: +(\d+)\n"
    r" +Started: .*\n +Finished: +(.*)$"
)


def _is_read(text: str) -> bool:
    """Return whether a line is a whole record of etcd's, or a witness's line, as it stands."""
    record = read_unwrapping(text.encode())
    return record.level != Level.OTHER or bool(witness_topic(record.text))


def _is_clearly_quoted(text: str, words: str) -> bool:
    """Return whether the words were copied from a log, and are not just talked about."""
    is_alone = len(text.strip(" \t\"'`,.")) <= len(words) + len("etcdserver: ")
    return is_alone or bool(_HAS_A_VALUE.search(words))


def _record_in(text: str, is_failure: IsFailure) -> dict[str, Any] | None:
    """Return the record that a line holds a part of, under zap's names."""
    if '\\"' in text and '"' not in text.replace('\\"', "").strip('"'):  # it was inside a string
        text = text.replace('\\"', '"')
    values = values_in(text)
    heading, fields = heading_in(text, values), without_heading(values)
    stated, error = stated_message(values), str(fields.get("error", ""))
    if stated and (lookup(stated) or _ETCD_CALLER.search(text) or is_failure(f"{stated} {error}")):
        return heading | {"msg": stated} | fields
    words = known_message(text) or known_error(text, is_failure)
    if not words or not (heading or fields or _is_clearly_quoted(text, words)):
        return None
    return heading | {"msg": words} | ({} if words == error else fields)


def _rewritten(text: str, is_failure: IsFailure, is_code: bool) -> str | None:
    """Return a line as a record that the parser reads, or None if it holds none."""
    bare = _DECORATION.sub("", text)
    if (bare != text or text.startswith("{ ")) and _is_read(bare):
        return None if is_code else bare
    if len(text) > _MOST_LINE_CHARS or _NOT_A_RECORD.search(text):
        return None
    record = _record_in(bare, is_failure)
    if record is None or (is_code and "ts" not in record):
        return None
    # Its first key keeps the fast path from taking it for a whole record.
    marked = {PARTLY_READ_KEY: True, "level": "unknown"} | record | {WHOLE_LINE_KEY: text}
    return orjson.dumps(marked).decode()


def _is_unread(entry: Entry) -> bool:
    line = entry.line
    is_other = entry.record.level == Level.OTHER and "\n" not in entry.record.text
    is_its_own = _HOSTS_OF_ETCD.fullmatch(line.program) and not (line.foreign or line.encoded)
    return bool(is_other and is_its_own) and line.envelope is None


def _unread_lines(data: bytes) -> Iterator[tuple[int, int, str]]:
    """Yield each unread line's number, how many lines it takes, and its text without wrappers.

    A line that ends inside a quotation or an object goes on in the next.
    """
    entries, whole_records = [], 0
    for entry in read_entries(data):
        entries.append(entry)
        whole_records += entry.record.level != Level.OTHER
        if whole_records > _MOST_WHOLE_RECORDS:
            return
    # raft logs its last words with no level, and the Go panic that follows repeats them.
    panics = {e.record.msg.removeprefix("panic: ") for e in entries if e.record.form == "Go panic"}
    unread = {
        entry.number: entry.line.text
        for entry in entries
        if _is_unread(entry) and not entry.line.text.endswith(tuple(panics))
    }
    while unread:
        number = next(iter(unread))
        text, count = unread.pop(number), 1
        if text.strip() == "{":  # one record among others was pretty-printed
            below = takewhile(bool, map(unread.get, range(number + 1, number + _MOST_FIELDS)))
            pieces = [str(piece).strip() for piece in below]
            if "}" in pieces:
                count = pieces.index("}") + 2
                text = " ".join(["{", *(unread.pop(number + n).strip() for n in range(1, count))])
        while count < _MOST_PIECES and text.replace('\\"', "").count('"') % 2:
            following = unread.get(number + count, "")
            if not following or "ts" in heading_in(following, {}):
                break
            text += unread.pop(number + count).strip()
            count += 1
        yield number, count, text


def _last_state_as_a_line(found: re.Match[str]) -> str:
    """Return a container's last state as one dated line, followed by the block's other lines."""
    try:
        time = parsedate_to_datetime(found[3]).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    except (ValueError, OverflowError):
        return found[0]
    _, _, rest = found[0].partition("\n")
    return f"{time} Last State of etcd: Terminated, {found[1]}, exit code {found[2]}\n{rest}"


def with_fragments_read(data: bytes, is_failure: IsFailure) -> bytes:
    """Return a small input with its fragments rewritten as records. Every line keeps its number."""
    whole = data.decode(errors="replace")
    names_etcd = _NAMES_ETCD.search(whole) is not None
    if names_etcd and _LAST_STATE.search(whole):
        data = _LAST_STATE.sub(_last_state_as_a_line, whole).encode()
    lines, is_code = data.split(b"\n"), _SOURCE_CODE.search(whole) is not None
    for number, count, text in _unread_lines(data):
        if witness_topic(text) and not known_message(text) and not _DECORATION.search(text):
            continue
        # Any program can run out of disk, so an error alone doesn't make a line etcd's.
        new = _rewritten(text, is_failure if names_etcd else lambda words: False, is_code)
        if new is not None:
            before, found, _ = lines[number].partition(text[:20].encode())
            prefix = before if found else b""
            lines[number : number + count] = [prefix + new.encode(), *[b""] * (count - 1)]
    return b"\n".join(lines)
