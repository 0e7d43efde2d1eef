"""A JSON envelope with zap's record in one of its strings, as Loki and the journal export it.

Each envelope is decoded, but only the first of those that name the same writer is interpreted.
That makes `report` on such an export five times as fast.
"""

from datetime import tzinfo
from typing import Any, NamedTuple

import numpy as np

from etcdtui.parsing.entries import read_entries
from etcdtui.parsing.envelopes import may_name_the_writer
from etcdtui.parsing.fastpath import zap
from etcdtui.parsing.fastpath.chunk import Chunk, cut
from etcdtui.parsing.fastpath.shapes import Lines, Shape
from etcdtui.parsing.formats import ZAP_JSON, load_object
from etcdtui.parsing.record import ENCODED

INSIDE = b'"{\\"level\\":'
_MOST_CHARS = 16_000  # a runtime may have split a longer line


class _Envelope(NamedTuple):
    label: str
    layers: tuple[str, ...]


def _record_and_writer(envelope: dict[str, Any]) -> tuple[str, str]:
    """Return the record that an envelope holds, or "", and all in it that could say whose it is."""
    texts = [v for v in envelope.values() if isinstance(v, str) and v.startswith('{"level":')]
    text = texts[0].removesuffix("\n") if len(texts) == 1 else ""
    if len(text) > _MOST_CHARS or not text.endswith("}") or not text.isprintable():
        return "", ""
    of_the_writer = [
        (name, value if isinstance(value, dict) or may_name_the_writer(name) else None)
        for name, value in envelope.items()
    ]
    return text, repr(of_the_writer)


def _learn(line: bytes, text: str) -> _Envelope | None:
    """Return what the general parser makes of an envelope, if it finds this record there."""
    entry = next(read_entries(line), None)
    is_plain = entry and entry.record.form == ZAP_JSON and entry.record.text == text
    return _Envelope(entry.line.label, tuple(entry.line.layers)) if entry and is_plain else None


def _inside(envelope: _Envelope | None, shape: Shape | None) -> Shape | None:
    if not envelope or not shape or shape.label:
        return None
    return shape._replace(label=envelope.label, layers=envelope.layers)


def scan(chunk: Chunk, zone: tzinfo) -> Lines:
    """Scan the records inside these envelopes, and give each the label of its own."""
    numbers = {"": 0}
    envelopes: list[_Envelope | None] = [None]
    texts, writers = [], []
    for line in cut(chunk.text, chunk.start, chunk.end):
        text, writer = _record_and_writer(load_object(line) or {})
        if writer not in numbers:
            numbers[writer] = len(envelopes)
            envelopes.append(_learn(line, text))
        texts.append(text or "{}")
        writers.append(numbers[writer])
    lines = zap.scan(Chunk("\n".join([*texts, ""]).encode()), zone)
    pairs, lines.shape = np.unique(lines.shape * len(envelopes) + writers, return_inverse=True)
    inner = (divmod(pair, len(envelopes)) for pair in pairs.tolist())
    lines.shapes = [_inside(envelopes[outer], lines.shapes[shape]) for shape, outer in inner]
    lines.flags |= ENCODED
    return lines
