"""A worker's whole job for the analysis. It stands apart so that workers import no rules."""

from etcdtui.analysis.cluster.signs import read_signs
from etcdtui.analysis.requests.parts import Parts, read_parts
from etcdtui.index.columns import Column
from etcdtui.index.records import Slab
from etcdtui.index.store import expand


def read_block(slab: Slab, topics: Column) -> tuple[Parts, Column]:
    text = expand(slab.pages)
    return read_parts(slab, topics, text), read_signs(slab, topics, text)
