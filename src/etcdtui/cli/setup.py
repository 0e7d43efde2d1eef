"""From parsed arguments to a query and a loader that is ready to run."""

import os
import select
import shlex
import stat
from argparse import ArgumentTypeError, Namespace
from dataclasses import replace
from datetime import UTC, tzinfo

from etcdtui.cli.arguments import APP, DIAGNOSING, zone_named
from etcdtui.cli.budget import Budget
from etcdtui.errors import UserError
from etcdtui.index.loading.loader import Loader
from etcdtui.index.loading.window import MARGIN_US, Window
from etcdtui.index.queries.query import Query, parse_query, quote, term_text
from etcdtui.index.queries.time_input import is_time_of_day, moment_us
from etcdtui.parsing.gotime import LATEST_US, time_text
from etcdtui.recovery.answers import checked
from etcdtui.report.setup import Setup
from etcdtui.sources.investigation import Answers, ReadAs, Work, name_of_zone
from etcdtui.sources.merging import disagreements, merged_flags, merged_work
from etcdtui.sources.opening import Opened, open_demo, open_sources
from etcdtui.sources.options import Reading
from etcdtui.units import FOREVER_US


def _query(arguments: Namespace) -> Query:
    terms = list(arguments.query)
    if arguments.level is not None:
        exact = "," in arguments.level or arguments.level == "other"
        terms.append(f"level{':' if exact else '>='}{arguments.level}")
    for name in ("caller", "node"):
        if values := getattr(arguments, name):
            terms.append(term_text(name, ",".join(values).split(",")))
    for name in ("since", "until"):
        if (value := getattr(arguments, name)) is not None:
            terms.append(f"{name}:{quote(value)}")
    return parse_query(" ".join(terms))


def _window(arguments: Namespace, zone: tzinfo | None) -> Window:
    """Return the time to load. A time of day has no date yet, so only the query applies it."""
    given = {"since_us": arguments.since, "until_us": arguments.until}
    dated = {end: text for end, text in given.items() if text and not is_time_of_day(text)}
    return Window(**{end: moment_us(text, zone) for end, text in dated.items()})


def _is_piped() -> bool:
    try:
        mode = os.fstat(0).st_mode
    except OSError:
        return False
    if not (stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)):
        return stat.S_ISREG(mode)
    # `ssh host etcdtui report` always has a pipe, so there it counts only if something comes.
    is_ssh_command = os.environ.get("SSH_CONNECTION") and "SSH_TTY" not in os.environ
    return not is_ssh_command or bool(select.select([0], [], [], 1)[0])


def _specs(arguments: Namespace) -> list[str]:
    specs: list[str] = arguments.sources
    if arguments.demo:
        if specs:
            raise UserError("--demo reads its own logs; leave out either it or the sources")
        return []
    return ["-"] if not specs and _is_piped() else specs


def _saved_zone(name: str) -> tzinfo | None:
    try:
        return zone_named(name) if name else None
    except ArgumentTypeError:
        raise UserError(f"the zone {name} is unknown here; give --timezone") from None


def _within(
    read_as: ReadAs, window: Window, query: Query, work: Work, command: str
) -> tuple[Window, Query]:
    """Narrow the window and the query to the --since and --until that the logs were saved with."""
    if command in (APP, "save") and not query.terms:
        query = parse_query(work.query)
    for name, time_us in (("since", read_as.since_us), ("until", read_as.until_us)):
        if time_us and not query.only(name).terms:
            query = query.plus(f"{name}:{time_text(min(time_us, LATEST_US))}")
    until_us = min(window.until_us, read_as.until_us or FOREVER_US)
    return Window(max(window.since_us, read_as.since_us), until_us), query


def _answers(arguments: Namespace, saved: Answers) -> Answers:
    """Return the flags' answers, and an investigation's where no flag gives one."""
    gone = tuple(name for given in arguments.gone or () for name in given.split(",") if name)
    platform = arguments.platform or saved.platform
    return checked(Answers(platform, gone or saved.gone, arguments.snapshot or saved.snapshot))


def _is_failure(words: str) -> bool:
    """Return whether these words are a known failure's. Only a paste asks, so it imports late."""
    from etcdtui.diagnosis.known_failures import is_failure

    return is_failure(words)


def set_up(arguments: Namespace, budget: Budget) -> Setup:
    query = _query(arguments)
    zone = None if arguments.local else UTC
    if arguments.redact and arguments.follow:
        raise UserError("--redact must see every name first, so it can't be used with --follow")
    window = _window(arguments, zone)
    memory_bytes, workers = budget
    since_s = max(0, window.since_us - MARGIN_US) / 1e6
    reading = Reading(
        memory_bytes,
        arguments.follow,
        arguments.sudo,
        since_s,
        with_witnesses=arguments.command in DIAGNOSING or arguments.witnesses,
        lists_witnesses=arguments.witnesses,
        needs_an_end=not (arguments.command == APP or arguments.follow),
        with_metrics=arguments.metrics,
    )
    specs = _specs(arguments)
    opened = open_demo(reading) if arguments.demo else open_sources(specs, reading)
    work, log_zone = Work(), arguments.timezone
    if saved := opened.investigations:
        flags = merged_flags([each.read_as for each in saved])
        works = [each.work for each in saved]
        work = merged_work(works)
        if arguments.redact:  # its other terms can be any name, with nothing to mark it as one
            kept = parse_query(work.query).only("level", "node", "since", "until")
            work = replace(work, query=str(kept))
        if notices := list(disagreements(works)):
            opened.sources.append(iter(notices))
        if not log_zone:
            log_zone = _saved_zone(flags.timezone)
            for log, name in (pair for each in saved for pair in each.zone_names.items()):
                log.zone = _saved_zone(name)
        window, query = _within(flags, window, query, work, arguments.command)
    work = replace(work, answers=_answers(arguments, work.answers))
    loader = Loader(opened, workers, memory_bytes, log_zone, window, is_failure=_is_failure)
    words = ["--demo"] if arguments.demo else [*specs]
    if arguments.sudo:
        words.append("--sudo")
    if arguments.witnesses:
        words.append("--witnesses")

    once_read = None
    if arguments.redact:
        from etcdtui.output.redaction.redactor import RedactedLogs, without_source

        saved_notices = {notice for each in saved for notice in each.notices}
        real = loader
        redacted = RedactedLogs(real, workers, query, work, saved_notices)
        opened = Opened([redacted.read()], [redacted.progress], arguments.witnesses)
        loader = Loader(opened, workers, memory_bytes, log_zone)
        loader.unredacted = real
        real.tell = lambda notice: loader.tell(without_source(notice))
        query, work = Query(), Work()
        words = ["LOGS", "--redact"]
        once_read = redacted.in_stand_ins
    zone_name = name_of_zone(log_zone)
    if arguments.timezone:
        words += ["--timezone", zone_name]
    until_us = 0 if window.until_us >= FOREVER_US else window.until_us
    read_as = ReadAs(zone_name, window.since_us, until_us)
    return Setup(loader, workers, query, zone, shlex.join(words), read_as, work, once_read)
