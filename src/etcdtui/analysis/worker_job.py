"""A worker's whole job for the analysis. It stands apart so that workers import no more."""

from etcdtui.analysis.cluster.observe import read_observations
from etcdtui.analysis.requests.parts import RequestRecords, read_parts
from etcdtui.index.storage.columns import Column
from etcdtui.index.storage.records import RowBatch
from etcdtui.index.storage.store import expand
from etcdtui.parsing.catalogue import Topic


def read_block(batch: RowBatch, topics: Column) -> tuple[RequestRecords, dict[Topic, Column]]:
    text = expand(batch.pages)
    return read_parts(batch, topics, text), read_observations(batch, topics, text)
