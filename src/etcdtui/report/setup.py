"""All that the command line decided, for the app or a command to run with."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo

from etcdtui.index.loading.loader import Loader
from etcdtui.index.queries.query import Query
from etcdtui.index.workers.pool import Workers
from etcdtui.sources.investigation import ReadAs, Work


@dataclass(frozen=True)
class Setup:
    loader: Loader
    workers: Workers
    query: Query
    zone: tzinfo | None  # for showing times; None is this host's
    sources: str  # the words that would read the same logs again
    read_as: ReadAs
    work: Work  # from an investigation among the sources
    # With --redact, the query and the work can be put in stand-ins only once the logs are read.
    once_read: Callable[[], tuple[Query, Work]] | None = None
