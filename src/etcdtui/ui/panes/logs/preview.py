"""The record under the cursor, with what it means."""

from itertools import islice

from etcdtui.output.naming import DisplayNames
from etcdtui.output.record_text import summarize, value_text
from etcdtui.parsing.messages import lookup
from etcdtui.parsing.record import Level, Record
from etcdtui.ui import text_layout
from etcdtui.ui.text_layout import Line

_BELOW_LINES = 10  # a taller preview is beside the list, and has room for every field


def preview_lines(
    title: str, record: Record, note: str, naming: DisplayNames, width: int, height: int
) -> list[Line]:
    message = lookup(record.msg) if record.level != Level.OTHER else None
    remark = f"Note: {note}" if note else message.meaning if message else ""
    meaning = text_layout.wrapped(remark, width, "bold" if note else "cyan") if remark else []
    meaning = text_layout.clipped(meaning, height - 2)
    rule = text_layout.Rule(title)
    if height <= _BELOW_LINES:
        text = text_layout.wrapped("  ".join(summarize(record, naming))[: width * height], width)
        return [rule, *text[: height - 1 - len(meaning)], *meaning]
    lines = [rule, *text_layout.wrapped(record.msg[: width * 6], width, "bold"), *meaning, []]
    for name, value in islice(record.fields.items(), height):
        field = f"{name[:width]}: {naming.named(value_text(value)[: width * 6])}"
        lines += text_layout.wrapped(field, width, hang="  ")
    return lines
