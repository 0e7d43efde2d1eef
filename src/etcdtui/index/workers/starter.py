"""Where workers come from: a copy of this process, made while it has one thread and no logs.

A copy of that copy is ready in milliseconds and shares the imported code, where a new Python takes
a quarter of a second and 20 MB. Each ends when its socket does, so none can outlive us.
"""

import contextlib
import gc
import os
import pickle
import signal
import socket
import traceback
from collections.abc import Callable

import psutil


class Starter:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        gc.freeze()  # the collector writes to each object that it visits, which unshares its page
        with theirs:
            self._process_id = _fork(lambda: _start_on_request(theirs), self._socket)

    def start_worker(self) -> socket.socket:
        """Start a worker, and return the socket on which it takes calls."""
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._socket, [b"."], [theirs.fileno()])
        return ours

    def close(self) -> None:
        self._socket.close()
        with contextlib.suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._process_id, signal.SIGKILL)
            os.waitpid(self._process_id, 0)


def _fork(work: Callable[[], None], not_its_own: socket.socket) -> int:
    if process_id := os.fork():
        return process_id
    try:
        not_its_own.close()
        work()
    finally:
        os._exit(0)


def _start_on_request(requests: socket.socket) -> None:
    os.setpgid(0, 0)  # ctrl+c is not for us; a new session would be scheduled as etcdtui's equal
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leave no zombies
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(nowhere, standard)
    while descriptors := socket.recv_fds(requests, 1, 1)[1]:
        with contextlib.suppress(OSError):  # the caller finds its socket closed, and does the work
            _fork(lambda: _serve(descriptors[0]), requests)
        os.close(descriptors[0])


def _lower_priority() -> None:
    with contextlib.suppress(OSError, AttributeError, psutil.Error):  # after nice, Linux only
        os.nice(15)
        psutil.Process().ionice(psutil.IOPRIO_CLASS_IDLE)
        with open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")  # if memory runs out, take it before etcd


def _serve(connection: int) -> None:
    _lower_priority()
    with socket.socket(fileno=connection).makefile("rwb") as caller:
        while caller.peek(1):
            function, arguments = pickle.load(caller)
            try:
                answer = False, function(*arguments)
            except Exception as error:
                error.add_note(f"In a worker: {traceback.format_exc()}")
                answer = True, error
            pickle.dump(answer, caller, protocol=5)
            caller.flush()
            del arguments, answer  # or the next chunk would lie beside this one
