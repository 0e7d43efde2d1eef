"""Docker's json-file: `{"log":"LINE\\n","stream":"stderr","time":"TIME"}`."""

import numpy as np
import orjson

from etcdtui.parsing.fastpath.chunk import Chunk, cut

START = b'{"log":"'
_TAIL_BYTES = 72  # from the line's escaped end on


def _unescaped(lines: list[bytes]) -> bytes | None:
    try:
        text: bytes = orjson.loads(b'"%b\\n"' % b"\\n".join(lines)).encode()
    except orjson.JSONDecodeError:
        return None
    return text if text.count(b"\n") == len(lines) else None


def unwrapped(chunk: Chunk) -> bytes:
    """Return the line inside each envelope, or a blank one. All are decoded as one string."""
    start, last = chunk.start + len(START), (chunk.stop - _TAIL_BYTES).clip(0)
    is_backslash = chunk.window(last, _TAIL_BYTES)[:, ::-1] == ord("\\")
    end = last + _TAIL_BYTES - 1 - is_backslash.argmax(axis=1)
    is_usual = chunk.holds(end, b'\\n","stream":"st')[0] & (chunk.bytes[end - 1] != ord("\\"))
    is_usual &= np.logical_or(*chunk.holds(end + 16, b'derr","time":"', b'dout","time":"'))
    is_usual &= chunk.first(b'"', end + 30, 40) == chunk.stop - 2
    is_usual &= (chunk.bytes[chunk.stop - 1] == ord("}")) & (end > start)
    lines = cut(chunk.text, start, np.where(is_usual, end, start))
    return _unescaped(lines) or b"".join([_unescaped([line]) or b"\n" for line in lines])
