"""The saved output of etcdctl's and talosctl's status commands, alone or among a log's lines."""

import re
from dataclasses import replace
from datetime import datetime

from etcdtui.sources.events import End, LogFile, Notice, Source, Text, Trouble
from etcdtui.sources.status.answers import statuses_of
from etcdtui.sources.status.member import line_of
from etcdtui.sources.status.objects import answers_in_fields, answers_in_json
from etcdtui.sources.status.tables import answers_in_text

MAX_STATUS_BYTES = 1 << 20  # of a file that is searched; seven members' output is under 20 kB
_MARKS = re.compile(
    rb'ENDPOINT|PEER ADDRS|NODE  +(?:MEMBER|ID)|healthy: |started, |memberID|"[Ee]ndpoint"'
    rb'|peerURLs"|"PeerURL"|"header"|\d, [0-9a-f]+[,\r\n]|status of endpoint|^\{\}',
)
_ZAP_RECORD = re.compile(rb'\n\{"level":"\w+","ts":.*')  # holds no status, but words like marks
_CLIENT_WARNING = re.compile(
    r'^\{"level":"\w+","ts":"([^"]+)".*(?:retry_interceptor|"logger":"(?:etcd-)?client").*$', re.M
)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_STATUS_FILE_NAME = re.compile(r"(?:endpoint_?(?:status|health)|member_?list|alarm_?list)[^/]*$")


def _time_us(text: str, log: LogFile) -> int:
    """Return when it was written: by the client's own warnings, or else by the file's time."""
    try:
        seconds = datetime.fromisoformat(_CLIENT_WARNING.findall(text)[-1]).timestamp()
    except (ValueError, IndexError):
        seconds = log.modified_s
    return int(min(max(seconds, 0), 2**37) * 1e6)


def has_log_records(data: bytes) -> bool:
    """Return whether there are records besides the client's warnings."""
    return '"msg"' in _CLIENT_WARNING.sub("", data.decode(errors="replace"))


def saved_statuses(log: LogFile, data: bytes) -> Source:
    """Yield the statuses in a whole file, if there are any."""
    has_status_name = _STATUS_FILE_NAME.search(log.path)
    if len(data) > MAX_STATUS_BYTES:
        return
    if not has_status_name and not _MARKS.search(_ZAP_RECORD.sub(b"", data)):
        return
    text = _COLOURS.sub("", data.decode("utf-8-sig", errors="replace"))
    lines = text.split("\n")
    is_alarm_list = "alarm" in log.path.rpartition("/")[2]
    answers = [*answers_in_text(lines), *answers_in_fields(lines)]
    answers += answers_in_json(text, is_alarm_list)
    answers.sort(key=lambda answer: answer.line)
    if statuses := list(statuses_of(answers, _time_us(text, log))):
        jumps = list(enumerate((line for line, _ in statuses), 1))
        log = replace(log, is_witness=True, is_status=True, line_jumps=jumps)
        yield Text(log, "".join(line_of(status) for _, status in statuses).encode())
        yield End(log)
    elif has_status_name and (failure := re.search(r"(?m)^Error: .{1,200}", text)):
        yield Notice(Trouble.SILENT, log.path, f"holds only a command that failed. {failure[0]}")
