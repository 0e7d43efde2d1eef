"""Takes the slow requests and the observations from the logs, as they load and as they grow."""

from collections import deque
from collections.abc import Iterator

from etcdtui.analysis.cluster.observe import columns_of, is_observed
from etcdtui.analysis.metrics import ScrapeReader
from etcdtui.analysis.requests.table import RequestBuilder, is_request
from etcdtui.analysis.worker_job import contents_of, read_while_loading
from etcdtui.index.loading.loader import Loader
from etcdtui.index.storage.columns import Growing
from etcdtui.index.storage.records import Records
from etcdtui.index.workers.pool import Workers
from etcdtui.parsing.catalogue import Topic


class Intake:
    """Reads each record once: an update parses only what is new."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._row_epoch = self._finished_epoch = -1
        self.share_read = 0.0

    def prepare(self, loader: Loader) -> None:
        """Have the loader's workers read for us as they go. Call this before it starts."""
        loader.read_early(read_while_loading)

    def keep_up(self, records: Records) -> None:
        """Take in what the workers have read of logs that are still loading."""
        if records.store.read_early:
            deque(self.take_in(records), maxlen=0)

    def take_in(self, records: Records) -> Iterator[float]:
        """Read the new records, yielding the share that is done."""
        # Only `finish` relies on which streams are one node's.
        are_nodes_stale = self._finished_epoch not in (-1, records.epoch)
        if records.row_epoch != self._row_epoch or are_nodes_stale:
            self._row_epoch, self._finished_epoch, self._done = records.row_epoch, -1, 0
            self._requests = RequestBuilder()
            self.scrapes = ScrapeReader()
            self.tables: dict[Topic, Growing] = {}
        start, self._done = self._done, records.size
        levels, topics, kinds = records.level_of_kind, records.topic_of_kind, records.kind[start:]
        wanted = is_request(levels, topics, kinds, records.took_ms[start:])
        wanted |= is_observed(levels, topics, records.has_fragments)[kinds]
        rows, done = records.new_rows(start, wanted), 0
        self._requests.expect(len(rows))
        for contents in contents_of(records, rows, self._workers):
            self._requests.add(contents.requests, records)
            for topic, table in contents.observations.items():
                self.tables.setdefault(topic, Growing(columns_of(topic))).extend(table)
            done += len(contents.rows)
            yield done / len(rows)

    def finish(self, records: Records) -> None:
        """Bring `requests` up to date with the records that were last taken in."""
        self._workers.stop_workers()  # their memory makes room for the diagnosis
        self._finished_epoch = records.epoch
        self.requests = self._requests.result(records)
