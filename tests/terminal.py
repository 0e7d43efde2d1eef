"""The real command on a pseudo-terminal, with pyte as the terminal."""

import contextlib
import fcntl
import os
import select
import struct
import subprocess
import termios
import time

import psutil
import pyte
from support import ETCDTUI

PATIENCE_S = 40
_CHOSEN = ("LANG", "LC_", "COLOR", "NO_COLOR", "TERM", "TMUX", "STY", "COLUMNS", "LINES")


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_CHOSEN)}
    return inherited | {"LANG": "C.UTF-8", "TERM": "xterm-256color"} | settings


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Terminal:
    def __init__(self, command, size, env):
        self.master, self._slave = os.openpty()
        self._screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self._screen)
        self.received = b""
        self.resize(*size)
        self._modes = termios.tcgetattr(self._slave)
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), self._slave)
        self.process = subprocess.Popen(["setsid", "--ctty", *map(str, command)], env=env, **ends)

    @property
    def lines(self):
        rows = (self.cells(y) for y in range(self._screen.lines))
        return ["".join(cell.data for cell in row) for row in rows]

    def cells(self, y):
        return [self._screen.buffer[y][x] for x in range(self._screen.columns)]

    def resize(self, width, height):
        self._screen.resize(height, width)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", height, width, 0, 0))

    def read(self, wait_s=0.05):
        if self.master is None:
            time.sleep(wait_s)
        elif select.select([self.master], [], [], wait_s)[0]:
            data = os.read(self.master, 1 << 16)
            self.received += data
            self._stream.feed(data)
            return data
        return b""

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, "\n".join(self.lines)
            self.read()

    def sees(self, text):
        self.until(lambda: any(text in line for line in self.lines))

    def send(self, keys, then=None):
        os.write(self.master, keys.encode())
        if then:
            self.sees(then)

    def quiet(self, for_s=0.3):
        """Wait for a pause in the output."""
        self.until(lambda: not self.read(for_s))

    def family(self):
        process = psutil.Process(self.process.pid)
        return [process, *process.children(recursive=True)]

    def hang_up(self):
        os.close(self.master)
        self.master = None

    def status(self):
        self.until(lambda: self.process.poll() is not None)
        self.quiet(0.05)
        return self.process.returncode

    def is_sane(self):
        """Echo is back, and so are the normal screen, the cursor and the mouse."""
        last = self.received.rfind
        return (
            termios.tcgetattr(self._slave) == self._modes
            and last(b"\x1b[?1049l") > last(b"\x1b[?1049h")
            and last(b"\x1b[?25h") > last(b"\x1b[?25l")
            and last(b"\x1b[?1000l") >= last(b"\x1b[?1000h")
        )

    def close(self):
        if self.process.poll() is None:
            for process in self.family():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()
        os.close(self._slave)
        if self.master is not None:
            self.hang_up()


def terminal(*words, size=(80, 24), command=ETCDTUI, **settings):
    return contextlib.closing(Terminal([*command, *words], size, environment(**settings)))
