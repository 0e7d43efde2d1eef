"""The shell functions that every platform shares, and the steps that define them on each host."""

import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import folded
from etcdtui.recovery.step import Step

PATIENCE_S = 120
_LINES_A_STEP = 17  # so that one fits a screen of 24 rows


@dataclass(frozen=True)
class Definition:
    """Lines of shell that define variables or a function. `names` are those that they define."""

    names: tuple[str, ...]
    text: str
    is_function: bool


def defines(text: str) -> Definition:
    """Make a definition, finding what it defines in its text."""
    text = textwrap.dedent(text).strip()
    if function := re.match(r"(\w+)\(\)", text):
        return Definition((function[1],), text, True)
    return Definition(tuple(re.findall(r"(?:^|\s)(\w+)=", text)), text, False)


SHARED = tuple(
    map(
        defines,
        (
            'fail() { echo "Refused: $*" >&2; false; }',
            'is_host() { [ "$1" = "$host" ] || fail "this shell is not set up for $1"; }',
            f"""
            wait_for() {{
              local end=$((SECONDS + {PATIENCE_S}))
              while [ $SECONDS -lt $end ]; do "$@" 2>/dev/null && return; sleep 1; done
              "$@"
            }}""",
            # Listing the alarms needs a quorum. Unlike `endpoint health`, it works during one.
            """
            in_quorum() {
              for url in $(echo "${1:-none}" | tr , ' '); do
                etcdctl --endpoints=$url alarm list >/dev/null ||
                  fail "$url has no quorum" || return
              done
            }""",
            # A quorum now may rest on this member, as it does in every cluster of two.
            """
            can_be_spared() {
              in_quorum $others && list=$(etcdctl --endpoints=$others member list) ||
                return
              [ $(echo $others | tr , ' ' | wc -w) -gt \\
                $(($(echo "$list" | grep -vc 'true$') / 2)) ] ||
                fail "the others are no majority without $name"
            }""",
            """
            own_status() {
              etcdctl --endpoints=$here endpoint status -w fields |
                sed -n "s/^\\"$1\\" : //p" | grep -m1 .
            }""",
            """
            own_entry() {
              list=$(etcdctl --endpoints=$others member list) &&
                echo "$list" | awk -F', ' -v url=$peer_url '$4 == url'
            }""",
            'has_data() { [ -d "$data/member" ] || fail "$data holds no data"; }',
            'has_backup() { [ -s "$saved/snapshot.db" ] || fail "no backup yet"; }',
            """
            has_room() {
              [ $(df -Pk "$1" | awk 'NR == 2 {print $4}') -gt \\
                $(du -skc "$data" 2>/dev/null | tail -1 | cut -f1) ] ||
                fail "$1 has too little free space"
            }""",
            """
            set_data_aside() {
              etcd_is_stopped || return
              for old in "$data/member" ${wal:+"$wal"}; do
                [ ! -e "$old" ] || mv "$old" "$(mktemp -d "$saved/old-XXXX")" || return
              done
            }""",
            """
            is_silent() {
              for peer; do
                if timeout 3 bash -c "</dev/tcp/$peer" 2>/dev/null; then
                  fail "$peer answers, so it is not gone" || return
                fi
              done
            }""",
        ),
    )
)


def _uses(command: str, definition: Definition) -> bool:
    before = r"(?<![\w$/.-])" if definition.is_function else r"\$\{?"
    return bool(re.search(rf"{before}(?:{'|'.join(definition.names)})(?![\w-])", command))


def _needed(commands: list[str], library: list[Definition]) -> list[Definition]:
    """Return the definitions that these commands need, with those that those need in turn."""
    needed: list[Definition] = []
    while more := [
        each
        for each in library
        if each not in needed and any(_uses(command, each) for command in commands)
    ]:
        needed += more
        commands = [each.text for each in more]
    return [each for each in library if each in needed]


def _steps(server: Server, definitions: list[Definition]) -> list[Step]:
    parts: list[list[str]] = []
    for definition in definitions:
        lines = folded(definition.text).split("\n")
        part = next((each for each in parts if len(each) + len(lines) <= _LINES_A_STEP), None)
        if part is None:
            parts.append(part := [])
        part += lines
    steps = []
    for number, lines in enumerate(parts, 1):
        which = f" ({number} of {len(parts)})" if parts[1:] else ""
        text = f"Set up a root bash{which}"
        steps.append(
            Step(text, server.name, "\n".join(lines), "no output. This only defines names")
        )
    return steps


def with_set_up(
    steps: list[Step],
    servers: Mapping[str, Server],
    library_of: Callable[[Server], list[Definition]],
) -> list[Step]:
    """Put each host's definitions in front of the first step there that needs any."""
    finished: list[Step] = []
    waiting = dict(servers)
    for step in steps:
        if step.on in waiting and step.command:
            library = library_of(server := waiting[step.on])
            if _needed([step.command], library):
                commands = [each.command for each in steps if each.on == step.on]
                finished += _steps(server, _needed(commands, library))
                del waiting[step.on]
        finished.append(step)
    return finished
