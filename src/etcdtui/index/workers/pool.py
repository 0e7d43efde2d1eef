"""Calls spread over worker processes. None runs until there is enough work to pay for it.

The standard library's pool won't do on a sick host: its workers and their server live on if etcdtui
is killed, and two of them take 0.4 s and 63 MB to start.
"""

import contextlib
import pickle
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

from etcdtui.index.workers.starter import Starter

MAX_JOBS = 4
WORTH_A_WORKER_BYTES = 6 << 20  # less is parsed in a tenth of a second
ROWS_WORTH_A_WORKER = 15_000

T = TypeVar("T")
_Call = tuple[Future[Any], Callable[..., Any], tuple[Any, ...]]


class Workers:
    def __init__(self, jobs: int) -> None:
        """Fork the starter. Call this before any thread starts, and after the shared imports."""
        self.jobs, self._starter = 0, None
        with contextlib.suppress(OSError):  # at the limit of processes
            self.jobs, self._starter = jobs, Starter() if jobs else None
        self._calls: queue.SimpleQueue[_Call | None] = queue.SimpleQueue()
        self._running = 0
        self._lock = threading.Lock()

    def close(self) -> None:
        self.stop_workers()
        if self._starter:
            self._starter.close()

    def stop_workers(self) -> None:
        """End the workers once they finish what they have. More work starts new ones."""
        with self._lock:
            for _ in range(self._running):
                self._calls.put(None)
            self._running = 0

    def submit(self, function: Callable[..., T], *arguments: Any, in_process: bool) -> Future[T]:
        future: Future[T] = Future()
        if in_process or not self._starter:
            future.set_result(function(*arguments))
        else:
            with self._lock:
                for _ in range(self.jobs - self._running):
                    threading.Thread(target=self._drive, args=(self._starter,), daemon=True).start()
                self._running = self.jobs
                self._calls.put((future, function, arguments))
        return future

    def map(
        self, function: Callable[..., T], jobs: Iterable[tuple[Any, ...]], in_process: bool
    ) -> Iterator[T]:
        """Yield each job's result in order. Few run at once, so abandoning this cancels it."""
        pending: deque[Future[T]] = deque()
        for job in jobs:
            pending.append(self.submit(function, *job, in_process=in_process))
            while pending and (pending[0].done() or len(pending) > 2 * self.jobs):
                yield pending.popleft().result()
        for future in pending:
            yield future.result()

    def _drive(self, starter: Starter) -> None:
        """Feed calls to one worker. If it can't start or is killed, run them in this thread."""
        calls = iter(self._calls.get, None)
        with contextlib.suppress(OSError, AttributeError):
            _relay(calls, starter)
        for call in calls:
            _do_here(*call)


def _relay(calls: Iterator[_Call], starter: Starter) -> None:
    with starter.start_worker() as connection, connection.makefile("rwb") as worker:
        for future, function, arguments in calls:
            try:
                pickle.dump((function, arguments), worker, protocol=5)
                worker.flush()
                failed, result = pickle.load(worker)
            except Exception:  # start no other: if memory killed this one, it would kill that too
                _do_here(future, function, arguments)
                return
            (future.set_exception if failed else future.set_result)(result)


def _do_here(future: Future[Any], function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    try:
        future.set_result(function(*arguments))
    except Exception as error:
        future.set_exception(error)
