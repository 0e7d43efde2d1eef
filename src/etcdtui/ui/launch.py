"""Taking the terminal, and giving it back whatever happens."""

import asyncio
import contextlib
import os
import signal
import sys

from etcdtui.errors import UserError
from etcdtui.report.setup import Setup
from etcdtui.ui.session.session import Session


def _is_utf8() -> bool:
    # Python turns a C locale into C.UTF-8 for itself, which says nothing of the terminal.
    coerced = sys.flags.utf8_mode and os.environ.get("LC_CTYPE") == "C.UTF-8"
    names = ("LC_ALL", "LANG") if coerced else ("LC_ALL", "LC_CTYPE", "LANG")
    return "utf" in next(filter(None, map(os.environ.get, names)), "").lower()


def launch(setup: Setup, ascii_only: bool, mouse: bool) -> int:
    if not os.isatty(0):  # the log is piped in, so the keyboard is elsewhere
        try:
            os.dup2(os.open("/dev/tty", os.O_RDWR), 0)
        except OSError:
            raise UserError("the app needs a keyboard; use etcdtui report or logs") from None
    session = Session(setup)
    sys.setswitchinterval(0.0005)  # a busy thread must not keep a key waiting
    setup.loader.workers_allowed.clear()
    session.start()  # the first records are read while Textual is imported

    os.environ["TEXTUAL_ANIMATIONS"] = "none"
    from etcdtui.ui.app import Explorer
    from etcdtui.ui.widgets.canvas import Canvas

    Canvas.ascii_only = ascii_only or not _is_utf8()
    app = Explorer(session)

    def end(number: int) -> None:
        signal.alarm(2)  # on a dead terminal, tidying up could block
        app.exit(return_code=128 + number)

    async def run() -> None:
        for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, end, number)
        await app.run_async(mouse=mouse)

    with contextlib.closing(session):
        asyncio.run(run())
    if app.failure:
        raise app.failure
    return app.return_code or 0
