"""Imported by the process that the tests' commands are forked from, to do once what each would do.

A first command imports what it needs, and compiles patterns as it meets them.
"""

import contextlib
import gc
import io
import threading

import etcdtui.cli.main
import etcdtui.output.export  # noqa: F401
from etcdtui.cli.arguments import parse_arguments
from etcdtui.cli.budget import budget_for
from etcdtui.cli.commands import Command
from etcdtui.cli.setup import set_up

for words in ("report", "report --json", "steps", "status", "config", "logs --redact --limit=9"):
    arguments = parse_arguments([*words.split(), "--demo", "--jobs=0"])
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        Command(arguments, set_up(arguments, budget_for(arguments))).run()
for thread in set(threading.enumerate()) - {threading.current_thread()}:
    thread.join()  # a thread can't be forked
gc.freeze()
