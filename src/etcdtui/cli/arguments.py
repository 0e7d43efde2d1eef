"""The commands and their flags."""

import argparse
import os
import re
from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import NoReturn
from zoneinfo import ZoneInfo

from etcdtui import __version__
from etcdtui.analysis.records import RECORD_GROUPINGS
from etcdtui.analysis.requests import GROUPINGS
from etcdtui.errors import UserError, closest
from etcdtui.recovery.answers import PLATFORM_NAMES

APP = ""
COMMANDS = {
    "logs": "records, oldest first",
    "traces": "slow requests, slowest first",
    "config": "startup settings side by side",
    "report": "what happened, and why",
    "status": "each member's last known state",
    "steps": "one plan for all that is still wrong; it is never run",
    "save": "the logs in one file, to open anywhere later",
}
DIAGNOSING = (APP, "report", "status", "steps", "save")  # these read all that tells of the members
SHELLS = ("bash", "zsh", "fish")
# Their values may start with a dash, as in -q -level:info, which argparse would take for a flag.
_DASH_VALUE_FLAGS = ("-q", "--query", "--since", "--until", "--timezone")

_SOURCES = """\
A SOURCE is a file, a folder, an archive, - for standard input, HOST:PATH, or HOST:
to find the logs there. NAME=SOURCE names its node. With none: piped input, or
else this host's etcd logs.
"""
_QUERY = """\
queries: terms are ANDed, a comma or OR gives alternatives, and - negates
  level>=warn  caller:util.go  node:cp-2  took>500ms  since:15:16  resource:leases
  key:/registry/pods  FIELD:VALUE  word  "a phrase"  re:PATTERN  ~fuzzy
  is:failed  is:routine  verb:update  operation:range  step:compare
"""
_EXAMPLES = {
    APP: (
        "--demo                      a bundled three-node incident",
        "cp-1: cp-2: cp-3: --sudo    a whole cluster, over ssh",
        "-f                          this host's etcd, live",
        "report --markdown logs.tgz  what happened, for a postmortem",
    ),
    "logs": (
        "logs --demo --level warn --caller util.go",
        "logs --demo -q 'took>2s -node:cp-1' --json",
    ),
    "traces": ("traces --demo --limit 5", "traces --demo --by minute"),
    "config": ("config --demo", "config --demo --node cp-2 --all-starts"),
    "report": ("report --demo", "report --demo --markdown --redact"),
    "status": ("status --demo", "status cp-1: cp-2: cp-3: --sudo --metrics --check"),
    "steps": (
        "steps --demo",
        "steps cp-1: cp-2: cp-3: --sudo --metrics",
        "steps cp-1: --metrics --gone cp-2 --gone cp-3",
    ),
    "save": (
        "save -o night.etcdtui cp-1: cp-2: cp-3: --sudo",
        "save -o demo.etcdtui --demo --redact",
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see {self.prog} --help")


def _size_bytes(text: str) -> int:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)I?B?", text.upper())):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 500M or 2G")
    size = int(float(found[1]) * 1024 ** " KMGT".index(found[2] or " "))
    if size < 1 << 20:
        raise argparse.ArgumentTypeError(f"'{text}' is under 1M; write a size such as 500M")
    return size


def _whole_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def zone_named(text: str) -> tzinfo | None:
    try:
        if text[:1] in "+-" or text in ("Z", "UTC"):
            return datetime.fromisoformat(f"2000-01-01T00:00{text.replace('UTC', 'Z')}").tzinfo
        return datetime.now().astimezone().tzinfo if text == "local" else ZoneInfo(text)
    except (ValueError, LookupError, OSError):
        message = f"'{text}' is not a zone such as Europe/Berlin or +0800"
        raise argparse.ArgumentTypeError(message) from None


def parser_for(command: str) -> argparse.ArgumentParser:
    commands = "commands, each with its own --help, and all but save with --json:\n"
    commands += "".join(f"  {name:8}{text}\n" for name, text in COMMANDS.items())
    about = f"Explore etcd's logs: which node, since when, and why.\n\n{commands}"
    if command:
        about = f"{'Write' if command == 'save' else 'Print'} {COMMANDS[command]}.\n"
    examples = "".join(f"  etcdtui {example}\n" for example in _EXAMPLES[command])
    parser = _Parser(
        prog=f"etcdtui {command}".strip(),
        usage=f"etcdtui {command or '[COMMAND]'} [SOURCE...] [options]",
        description=f"{about}\n{_SOURCES}",
        epilog=f"{_QUERY}\nexamples:\n{examples}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(command=command, follow=False, json=False, completion=None, check=False)
    parser.set_defaults(witnesses=False, metrics=False, platform=None, gone=None, snapshot=None)
    add = parser.add_argument
    add("sources", nargs="*", help=argparse.SUPPRESS)
    add("--version", action="version", version=f"etcdtui {__version__}")

    add = parser.add_argument_group("filtering").add_argument
    add("-q", "--query", action="append", default=[], help="see below")
    add("--level", help="this level and worse")
    add("--caller", action="append", metavar="FILE", help="such as util.go")
    add("--node", action="append", metavar="NAME")
    add("--since", metavar="TIME", help="15:16, 2026-09-18T15:16, or 1h for an hour ago")
    add("--until", metavar="TIME")

    add = parser.add_argument_group("reading").add_argument
    add("--demo", action="store_true", help="read the bundled incident")
    if command in (APP, "logs"):
        add("-f", "--follow", action="store_true", help="keep reading as the logs grow")
        text = "also list the kubelet's, kernel's and API server's lines about etcd"
        add("--witnesses", action="store_true", help=text)
    if command in DIAGNOSING:
        add("--metrics", action="store_true", help="also scrape each member, on its own host")
    add("--sudo", action="store_true", help="use sudo on HOSTs")
    text = "of times that state none (default UTC)"
    add("--timezone", type=zone_named, metavar="ZONE", help=text)
    add("--max-memory", type=_size_bytes, metavar="SIZE", help="default: half of what is available")
    add(
        "--jobs", type=_whole_number, choices=range(5), metavar="N", help="worker processes, 0 to 4"
    )

    if command in (APP, "report", "steps"):
        add = parser.add_argument_group("what the logs can't tell the plan").add_argument
        add("--platform", choices=PLATFORM_NAMES, metavar="NAME", help=", ".join(PLATFORM_NAMES))
        add("--gone", action="append", metavar="NODE", help="its data is lost for good; repeatable")
        text = "a backup on the member's host; NODE:FILE says which"
        add("--snapshot", metavar="FILE", help=text)

    output = parser.add_argument_group("output")
    add, one_of = output.add_argument, output.add_mutually_exclusive_group().add_argument
    add("--local", action="store_true", help="show and take times in this host's zone")
    add("--redact", action="store_true", help="stand-ins for addresses, hosts and objects")
    if command == APP:
        one_of("--completion", choices=SHELLS, help="print a shell completion script")
        add("--ascii", action="store_true", help="draw with ASCII only")
        add("--no-mouse", action="store_true", help="leave the mouse to the terminal")
    else:
        if command == "save":
            add("-o", "--output", required=True, metavar="FILE.etcdtui", help="it must not exist")
        else:
            one_of("--json", action="store_true", help="for programs")
        add("--verbose", action="store_true", help="list every file that was passed over")
    if command in ("logs", "traces"):
        add("--limit", type=_whole_number, metavar="N", help="only the first N")
    if command == "logs":
        add("--count", action="store_true", help="only how many match")
        one_of("--raw", action="store_true", help="the lines as they are in the files")
        add("--no-filename", action="store_true", help="with --raw, leave out FILE:LINE:")
        add(
            "-C",
            "--context",
            type=_whole_number,
            metavar="N",
            help="also N records before and after",
        )
        add("--by", choices=RECORD_GROUPINGS, metavar="WHAT", help=", ".join(RECORD_GROUPINGS))
    elif command == "traces":
        add("--by", choices=GROUPINGS, metavar="WHAT", help=", ".join(GROUPINGS))
    elif command == "config":
        add("--all", action="store_true", help="also the settings that don't differ")
        add("--all-starts", action="store_true", help="a column for every start")
    elif command == "status":
        add("--check", action="store_true", help="exit 0 ok, 1 warning, 2 critical, 3 unknown")
    elif command == "report":
        one_of("--markdown", action="store_true", help="for a postmortem")
        add("--all", action="store_true", help="every finding in full, with the steps")
    return parser


def flags_of(parser: argparse.ArgumentParser) -> list[str]:
    return [flag for action in parser._actions for flag in action.option_strings]


def _check_logs_flags(arguments: argparse.Namespace) -> None:
    given = {"--count": arguments.count, "--by": arguments.by, "-C": arguments.context}
    for flag, value in given.items():
        if value and arguments.follow:
            raise UserError(f"{flag} needs an end, so it can't be used with --follow")
    if arguments.by and (arguments.raw or arguments.count or arguments.context):
        raise UserError("--by prints counts, so it can't be used with --raw, --count or -C")
    if arguments.no_filename and not arguments.raw:
        raise UserError("--no-filename goes with --raw")


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    command = words[0] if words and words[0] in COMMANDS else APP
    parser = parser_for(command)
    rest = iter(words[1:] if command else words)
    joined = []
    for word in rest:
        value = next(rest, None) if word in _DASH_VALUE_FLAGS else None
        joined.append(word if value is None else f"{'--query' if word == '-q' else word}={value}")
    arguments, unknown = parser.parse_known_intermixed_args(joined)
    if unknown:
        flag = unknown[0].partition("=")[0]
        if owners := [name for name in COMMANDS if flag in flags_of(parser_for(name))]:
            raise UserError(f"{flag} goes after one of these commands: {', '.join(owners)}")
        if guess := closest(flag, flags_of(parser), cutoff=75):
            parser.error(f"unknown flag {flag}; did you mean {guess}?")
        parser.error(f"unknown flag {flag}")
    if command == "logs":
        _check_logs_flags(arguments)
    if command == "save" and not arguments.output.endswith(".etcdtui"):
        remedy = "for Markdown, use report --markdown"
        raise UserError(f"{arguments.output}: the name must end in .etcdtui; {remedy}")
    if command == "save" and os.path.lexists(arguments.output):
        raise UserError(f"{arguments.output} exists; choose another name, or delete it first")
    first = "".join(arguments.sources[:1])
    is_word = command == APP and first.isalpha() and not os.path.lexists(first)
    if is_word and (guess := closest(first, COMMANDS, cutoff=80)):
        raise UserError(f"{first}: no such file; did you mean etcdtui {guess} ...?")
    return arguments
