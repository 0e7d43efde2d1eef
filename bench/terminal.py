"""A program in a pseudo-terminal. Bytes are timed as they arrive and interpreted afterwards."""

import os
import pty
import select
import signal
import termios
import time
from collections.abc import Callable, Sequence

import pyte

Test = Callable[[list[str]], object]


class Terminal:
    def __init__(self, command: Sequence[object], columns: int = 80, lines: int = 24) -> None:
        self._screen = pyte.Screen(columns, lines)
        self._stream = pyte.ByteStream(self._screen)
        self._unread: list[tuple[float, bytes]] = []
        self.started = time.perf_counter()
        self.pid, self._master = pty.fork()
        if not self.pid:
            termios.tcsetwinsize(0, (lines, columns))
            words = list(map(str, command))
            os.execvpe(words[0], words, os.environ | {"TERM": "xterm-256color", "LANG": "C.UTF-8"})

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self._master)

    def send(self, keys: str) -> float:
        os.write(self._master, keys.encode())
        return time.perf_counter()

    def listen(self, seconds: float) -> int:
        """The bytes that arrive in this time."""
        end, size = time.perf_counter() + seconds, 0
        while select.select([self._master], [], [], max(0, end - time.perf_counter()))[0]:
            self._unread.append((time.perf_counter(), data := os.read(self._master, 1 << 16)))
            size += len(data)
        return size

    def frames(self) -> list[tuple[float, list[str]]]:
        """The screen after each arrival since the last call."""
        unread, self._unread, frames = self._unread, [], []
        for arrived, data in unread:
            self._stream.feed(data)
            frames.append((arrived, self._screen.display))
        return frames

    def until(
        self, test: Test, step_s: float = 0.3, each: Callable[[], object] = lambda: None
    ) -> float:
        """When the screen first passes the test."""
        for _ in range(int(300 / step_s)):
            self.listen(step_s)
            each()
            if passed := [arrived for arrived, screen in self.frames() if test(screen)]:
                return passed[0]
        raise TimeoutError("\n".join(self._screen.display))

    def settle_s(self, keys: str) -> float:
        """From the keys to the last byte of the answer."""
        sent = self.send(keys)
        while self.listen(0.4):
            pass
        return max((arrived for arrived, _ in self.frames()), default=sent) - sent
