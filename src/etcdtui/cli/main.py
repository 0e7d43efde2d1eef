"""The entry point. Heavy imports wait until the arguments say that they are needed."""

import contextlib
import ctypes
import gc
import io
import os
import select
import signal
import sys
import threading
import time
import traceback
from argparse import Namespace
from importlib import import_module
from typing import NoReturn

from etcdtui.cli.arguments import APP, DIAGNOSING, parse_arguments
from etcdtui.cli.messages import say
from etcdtui.errors import UserError

_CLEANUP_S = 3
_CHECK_UNKNOWN = 3
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def _tune() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy would start a thread per core, and use none
    os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"  # each half-filled column would hold a huge page
    gc.set_threshold(200_000)  # starting up makes many objects and no garbage
    with contextlib.suppress(AttributeError):  # glibc only: keep freed chunk buffers for reuse
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 3 << 20)
        mallopt(_M_TRIM_THRESHOLD, 16 << 20)
        mallopt(_M_ARENA_MAX, 1)
    if sys.stdin is None:  # closed, so the first socket that we open would pass for it
        os.open(os.devnull, os.O_RDONLY)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", write_through=False)


def _end_with_the_reader() -> None:
    """Exit as soon as the terminal or pipe on standard output closes.

    A terminal sends SIGHUP only to its session's leader, which may not pass it on. A pipe sends
    nothing until the next write, which on a quiet log may be never.
    """

    def watch() -> None:
        poller = select.poll()
        poller.register(1, 0)  # hanging up is always reported
        if poller.poll()[0][1] & select.POLLNVAL:  # macOS can't poll a terminal
            return
        if is_terminal:
            os.kill(os.getpid(), signal.SIGHUP)
            time.sleep(_CLEANUP_S)
        os._exit(128 + signal.SIGHUP if is_terminal else 0)

    is_terminal = os.isatty(1)
    threading.Thread(target=watch, daemon=True).start()


def _run(arguments: Namespace) -> int:
    if arguments.completion:
        from etcdtui.cli.completion import script

        print(script(arguments.completion))
        return 0
    has_terminal = os.isatty(1) and os.isatty(2) and os.environ.get("TERM") != "dumb"
    if arguments.command == APP and not has_terminal:
        remedy = "use etcdtui report, logs, traces or config (or ssh -t)"
        raise UserError(f"the app needs a terminal; {remedy}")

    from etcdtui.cli.budget import budget_for
    from etcdtui.cli.commands import Command
    from etcdtui.cli.setup import set_up

    if arguments.command in DIAGNOSING:
        import_module("etcdtui.analysis.worker_job")  # now, so that the workers share it
    budget = budget_for(arguments)
    with contextlib.closing(budget.workers):
        if arguments.command == APP or arguments.follow:
            _end_with_the_reader()
        setup = set_up(arguments, budget)
        if arguments.command == APP:
            from etcdtui.ui.launch import launch

            return launch(setup, arguments.ascii, not arguments.no_mouse)
        if arguments.json and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        return Command(arguments, setup).run()


def _internal_error(error: BaseException) -> str:
    """Describe where an error happened, but leave out its message, which could quote the logs."""
    if os.environ.get("ETCDTUI_TRACEBACK"):
        traceback.print_exception(error)
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " < ".join(f"{os.path.basename(f.filename)}:{f.lineno}" for f in reversed(frames))
    return (
        f"internal error, {type(error).__name__} at {places}; please report it "
        "(ETCDTUI_TRACEBACK=1 shows more, which may quote the logs)"
    )


def main() -> NoReturn:
    _tune()
    message = ""
    try:
        status = _run(parse_arguments(sys.argv[1:]))
        sys.stdout.flush()
    except UserError as error:
        status, message = 2, str(error)
    except BrokenPipeError:
        status = _CHECK_UNKNOWN if "--check" in sys.argv else 0
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except MemoryError:
        status, message = 2, "out of memory; narrow the time with --since, or set --max-memory"
    except OSError as error:
        status, message = (2, error.strerror) if error.strerror else (1, _internal_error(error))
    except Exception as error:
        status, message = 1, _internal_error(error)
    if message and sys.argv[1:2] == ["status"] and "--check" in sys.argv:
        status = _CHECK_UNKNOWN  # to a monitor, 1 and 2 would be news about etcd
    if message:
        with contextlib.suppress(OSError):
            say(message)
    os._exit(status)  # threads may be blocked on a pipe; workers and ssh end when theirs close
