"""Gives each line of a chunk to the scanner that may know it."""

import re
from collections.abc import Callable
from datetime import tzinfo

import numpy as np

from etcdtui.parsing.fastpath import docker, enveloped, others, text, zap
from etcdtui.parsing.fastpath.chunk import Chunk, Flags, Ints
from etcdtui.parsing.fastpath.shapes import Lines
from etcdtui.parsing.record import ENCODED, Level
from etcdtui.parsing.wrappers import COLOUR

_COLOUR = re.compile(COLOUR.pattern.encode())
_WORTH_A_SCAN = 8  # lines: a scan costs as much as the general parser does for so many


def _scan_docker(chunk: Chunk, zone: tzinfo) -> Lines:
    lines = scan_lines(Chunk(docker.unwrapped(chunk)), zone, is_inside=True)
    lines.flags |= ENCODED
    # Another program's line would take the envelope's time.
    lines.shapes = [
        each._replace(layers=("JSON envelope", *each.layers))
        if each and each.kind.level != Level.OTHER
        else None
        for each in lines.shapes
    ] or [None]
    return lines


def _scan_coloured(chunk: Chunk, zone: tzinfo) -> Lines:
    lines = scan_lines(Chunk(_COLOUR.sub(b"", chunk.text)), zone, is_inside=True)
    lines.flags |= ENCODED
    lines.shapes = lines.shapes or [None]
    return lines


def scan_lines(chunk: Chunk, zone: tzinfo, is_inside: bool = False) -> Lines:
    found = Lines.all_odd(len(chunk.end))
    left: Flags = ~chunk.has_controls & (chunk.stop > chunk.start)

    def give(lines: Ints, scan: Callable[[Chunk, tzinfo], Lines]) -> None:
        left[lines := lines[left[lines]]] = False
        if len(lines) >= _WORTH_A_SCAN:
            found.take(lines, scan(chunk.only(lines), zone))

    if not is_inside:
        give(np.flatnonzero(chunk.holds(chunk.start, docker.START)[0]), _scan_docker)
        # Few chunks have a line that begins with a brace and is no record, or a control code.
        is_an_object = chunk.bytes[chunk.start] == ord("{")
        is_a_record = chunk.holds(chunk.start, b'{"level":')[0]
        if (left & is_an_object & ~is_a_record).any():
            held = chunk.lines_with(enveloped.INSIDE)
            give(held[(is_an_object & ~is_a_record)[held]], enveloped.scan)
        if chunk.has_controls.any():
            coloured = chunk.lines_with(b"\x1b")
            left[coloured] = True
            give(coloured, _scan_coloured)
    give(np.flatnonzero(chunk.bytes[chunk.stop - 1] == ord("}")), zap.scan)
    if np.count_nonzero(left) >= _WORTH_A_SCAN:
        give(others.may_be_others(chunk), others.scan)
        give(np.flatnonzero(left), text.scan)
    return found
