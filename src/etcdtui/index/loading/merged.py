"""Several members' logs, merged by time into one file with nothing to label the lines."""

from itertools import pairwise

import numpy as np

from etcdtui.index.loading.window import is_one_of
from etcdtui.index.storage.columns import Column
from etcdtui.index.storage.store import Pages, expand
from etcdtui.index.storage.streams import UNATTRIBUTED
from etcdtui.parsing.block import Block
from etcdtui.parsing.catalogue import OPENING
from etcdtui.parsing.writers import writer_of
from etcdtui.units import SECOND_US

_TURNS = 3  # files joined end to end can change writer once or twice without a start between


def is_interleaved(block: Block, mine: Column, topics: Column) -> bool:
    """Return whether writers take turns in these rows, with no start or step back in time."""
    if len(set(block.writers.values())) < 2:
        return False
    times_us = block.rows["time_us"][mine]
    is_break = is_one_of(topics[mine], OPENING)
    is_break[1:] |= np.diff(times_us) < -SECOND_US
    is_telling = np.isin(mine, list(block.writers))
    telling = zip(mine[is_telling].tolist(), np.cumsum(is_break)[is_telling].tolist(), strict=True)
    turns = sum(
        stretch == next_stretch and block.writers[row] != block.writers[next_row]
        for (row, stretch), (next_row, next_stretch) in pairwise(telling)
    )
    return turns >= _TURNS


def by_writer(block: Block, mine: Column, pages: Pages) -> dict[str, Column]:
    """Group rows by the member id that they state, or under UNATTRIBUTED if they state none."""
    text, rows = expand(pages), block.rows[mine]
    spans = zip(rows["offset"].tolist(), rows["length"].tolist(), strict=True)
    writers = np.array([writer_of(text[at : at + size]) or UNATTRIBUTED for at, size in spans])
    return {writer: mine[writers == writer] for writer in dict.fromkeys(writers.tolist())}
