"""Work that panes ask for. Only the latest request of each name is done, and off the UI thread."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar, cast

from etcdtui.index.workers.memory import release_free_memory

T = TypeVar("T")


class _Cancelled(Exception):
    pass


class _Job(NamedTuple):
    work: Callable[..., Any]
    inputs: tuple[object, ...]


class Jobs:
    def __init__(self, wake: Callable[[], object]) -> None:
        self._wake = wake
        self._due: dict[str, _Job] = {}
        self._done: dict[str, tuple[_Job, Any]] = {}
        self._asked: set[str] = set()
        self._running = ""
        self._is_overtaken: Callable[[], bool] = lambda: False

    def result(self, name: str, work: Callable[..., T], *inputs: object) -> T | None:
        """Return the latest result of this name. If the inputs are new, a thread recomputes it."""
        job = _Job(work, inputs)
        done, result = self._done.get(name, (None, None))
        self._asked.add(name)
        if job == done:
            self._due.pop(name, None)
        elif job != self._due.get(name):
            self._due[name] = job
            self._wake()
        return cast("T | None", result)

    def drop(self, name: str) -> None:
        """Free a result that won't be shown again."""
        self._done.pop(name, None)

    def forget(self) -> None:
        self._due, self._done = {}, {}

    @contextlib.contextmanager
    def frame(self) -> Iterator[None]:
        """Wrap one repaint, and cancel the jobs that it didn't ask for."""
        self._asked = set()
        yield
        for name in set(self._due.copy()) - self._asked:
            self._due.pop(name, None)

    def checkpoint(self) -> None:
        """End the running job if no one waits for it. Jobs call this between their steps."""
        if self._running not in self._due or self._is_overtaken():
            raise _Cancelled

    def run(self, is_overtaken: Callable[[], bool], changed: Callable[[], object]) -> None:
        """Do the due jobs. New records cancel none, or none would finish while following."""
        self._is_overtaken = is_overtaken
        for name, job in self._due.copy().items():
            self._running = name
            if job == self._done.get(name, (None,))[0]:
                continue
            with contextlib.suppress(_Cancelled):
                self.checkpoint()
                done = self._done  # which is thrown away if `forget` is called meanwhile
                done[name] = job, job.work(*job.inputs)
                changed()
                release_free_memory()
