"""Write commands: let only plain values into them, and fold them to fit a screen."""

import re
import shlex
import textwrap

WIDTH = 75  # of 80 columns, less the indent and the last one, in which some terminals wrap
_MAX_CHARS = 300
# A value from a log enters a command only if all of it fits one of these.
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_URL = re.compile(r"https?://(?:[A-Za-z0-9][A-Za-z0-9_.-]*|\[[0-9a-fA-F:]+\]):\d{1,5}")
_PATH = re.compile(r"[A-Za-z0-9_/.][A-Za-z0-9_/.@+=: -]*")
_OPERATORS = ("&&", "||", "|", "; then", "; do", "; else", "{")


def _if_it_fits(pattern: re.Pattern[str], value: object) -> str:
    is_plain = isinstance(value, str) and len(value) <= _MAX_CHARS and pattern.fullmatch(value)
    return str(value) if is_plain else ""


def plain_name(value: object) -> str:
    """Return a name that needs no quotes, or "" for anything else."""
    return _if_it_fits(_NAME, value)


def plain_url(value: object) -> str:
    """Return a URL that is a scheme, a host and a port, or "" for anything else."""
    return _if_it_fits(_URL, value)


def plain_path(value: object) -> str:
    """Return a path of ordinary characters, or "". It may hold spaces, so it needs `quoted`."""
    path = _if_it_fits(_PATH, value).rstrip("/")
    return path if path.strip("./") and ".." not in path.split("/") else ""


def quoted(value: str) -> str:
    return shlex.quote(value)


def host_of(url: str) -> str:
    """Return the host of a plain URL, without brackets."""
    return url.partition("//")[2].rpartition(":")[0].strip("[]")


def port_of(url: str) -> str:
    return url.rpartition(":")[2]


def all_of(*commands: str) -> str:
    """Join commands so that each runs only if all before it worked. Empty ones are left out."""
    lines: list[str] = []
    for command in filter(None, map(str.strip, map(textwrap.dedent, commands))):
        first, *rest = command.split("\n")
        if lines and not rest and lines[-1] != "fi" and len(f"{lines[-1]} && {first} &&") <= WIDTH:
            lines[-1] += f" && {first}"
        elif lines:
            lines[-1:] = [f"{lines[-1]} &&", first]
        else:
            lines.append(first)
        lines += rest
    return "\n".join(lines)


def needs(test: str, why_not: str) -> str:
    """Write a guard that says why it refuses, for a shell in which nothing is defined."""
    return f"{{ {test} ||\n  ! echo 'Refused: {why_not}'; }}" if test else ""


def if_else(test: str, then: str, otherwise: str = "") -> str:
    """Write an `if` whose branches are indented."""
    branches = [f"if {test}; then", textwrap.indent(then, "  ")]
    if otherwise:
        branches += ["else", textwrap.indent(otherwise, "  ")]
    return "\n".join([*branches, "fi"])


def comma_list(name: str, values: list[str]) -> str:
    """Assign a long list to a variable in several lines."""
    lines = [f"{name}={values[0]}"]
    for value in values[1:]:
        if len(lines[-1]) + len(value) < WIDTH:
            lines[-1] += f",{value}"
        else:
            lines.append(f"{name}=${name},{value}")
    return "\n".join(lines)


def _quotes(line: str, quote: str) -> list[str]:
    """Return, for each character, the quote that is open before it, or a backslash after one."""
    states, is_escaped = [], False
    for letter in line:
        states.append("\\" if is_escaped else quote)
        if is_escaped:
            is_escaped = False
        elif letter == "\\" and quote != "'":
            is_escaped = True
        elif letter in "'\"" and quote in ("", letter):
            quote = "" if quote else letter
    return states


def _folded_line(line: str, open_quote: str) -> list[str]:
    indent = " " * (len(line) - len(line.lstrip()) + 2)
    lines = []
    while len(line) > WIDTH:
        quotes = _quotes(line, open_quote)
        first = len(line) - len(line.lstrip()) + 1
        spaces = [at for at in range(first, WIDTH - 1) if line[at] == " " and not quotes[at]]
        joints = [at for at in spaces if line[:at].endswith(_OPERATORS) and at > WIDTH // 3]
        if spaces:
            at = (joints or spaces)[-1]
            lines.append(line[:at] if joints else f"{line[:at]} \\")
            line, open_quote = indent + line[at + 1 :], ""
        else:  # inside a word, so the rest must not be indented
            places = range(WIDTH - 2, 0, -1)
            fit = [at for at in places if quotes[at] != "\\" and line[at - 1] != " "]
            after_slashes = [at for at in fit[: WIDTH // 2] if line[at - 1] == "/"]
            at = (after_slashes or fit or [WIDTH - 2])[0]
            # A backslash is plain text between single quotes, so those are closed around it.
            closing, open_quote = ("'", "") if quotes[at] == "'" else ("", quotes[at])
            lines.append(f"{line[:at]}{closing}\\")
            line = closing + line[at:]
    return [*lines, line]


def folded(command: str) -> str:
    """Break long lines so that a command means the same when it is copied from 80 columns."""
    lines, open_quote = [], ""
    for line in textwrap.dedent(command).strip().split("\n"):
        lines += _folded_line(line, open_quote)
        open_quote = _quotes(f"{line}\n ", open_quote)[-1]
    return "\n".join(lines)


def indented(command: str, indent: str) -> list[str]:
    """Return a command's lines for showing. One that continues a word stays at the margin."""
    lines = command.split("\n")
    is_mid_word = [False, *(bool(re.search(r"\S\\$", line)) for line in lines)]
    return [line if mid else indent + line for line, mid in zip(lines, is_mid_word, strict=False)]
