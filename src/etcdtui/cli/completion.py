"""Shell completion, written from the parsers so that it can't fall behind them.

shtab needs one parser whose first word is always a command. Ours may as well be a file, and each
command has a parser of its own, since argparse can't mix subcommands with flags between sources.
"""

from collections.abc import Iterable, Mapping

from etcdtui.analysis.requests import GROUPINGS
from etcdtui.cli.arguments import APP, COMMANDS, SHELLS, flags_of, parser_for

_VALUES = {"--by": GROUPINGS, "--level": ("debug", "info", "warn", "error"), "--completion": SHELLS}

_Flags = Mapping[str, list[str]]


def _cases(offers: Mapping[str, Iterable[str]]) -> str:
    """Return the arms of a `case` that sets $offer. The app, with no command word, is `*`."""
    arms = (f"{word or '*'}) offer='{' '.join(offer)}' ;;" for word, offer in offers.items())
    return "\n        ".join(arms)


def _bash(flags: _Flags) -> str:
    return f"""\
_etcdtui() {{
    local word=$2 previous=$3 offer=
    [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD-2]}}  # bash splits --level=warn
    case $previous in
        {_cases(_VALUES)}
    esac
    [[ $word == -* ]] && case ${{COMP_WORDS[1]}} in
        {_cases(flags)}
    esac
    [[ $COMP_CWORD == 1 && $word != -* ]] && offer='{" ".join(COMMANDS)}'
    COMPREPLY=($(compgen -W "$offer" -- "$word"))
    if [[ $COMP_CWORD == 1 && $word != -* && $COMPREPLY ]]; then  # a file could be meant too
        compopt -o filenames
        mapfile -t -O ${{#COMPREPLY[@]}} COMPREPLY < <(compgen -f -- "$word")
    fi
}}
complete -o default -F _etcdtui etcdtui"""


def _zsh(flags: _Flags) -> str:
    return f"""\
_etcdtui() {{
    local previous=$words[CURRENT-1] offer=
    compset -P 1 '--*=' && previous=${{IPREFIX%=}}
    case $previous in
        {_cases(_VALUES)}
    esac
    [[ $PREFIX == -* ]] && case $words[2] in
        {_cases(flags)}
    esac
    if [[ -n $offer ]]; then
        compadd -- $=offer
    else
        local failed=1
        (( CURRENT == 2 )) && compadd {" ".join(COMMANDS)} && failed=0
        _files && failed=0
        return failed
    fi
}}
(( $+functions[compdef] )) || {{ autoload -Uz compinit && compinit -i }}
compdef _etcdtui etcdtui"""


def _fish(flags: _Flags) -> str:
    commands = " ".join(COMMANDS)
    lines = [f"complete -c etcdtui -n 'test (count (commandline -opc)) = 1' -a '{commands}'"]
    for command, own in flags.items():
        when = f"__fish_seen_subcommand_from {command or commands}"
        if command == APP:
            when = f"not {when}"
        for flag in (flag for flag in own if flag.startswith("--")):
            values = f" -x -a '{' '.join(_VALUES[flag])}'" if flag in _VALUES else ""
            lines.append(f"complete -c etcdtui -n '{when}' -l {flag[2:]}{values}")
    return "\n".join(lines)


def script(shell: str) -> str:
    flags = {command: flags_of(parser_for(command)) for command in (*COMMANDS, APP)}
    return {"bash": _bash, "zsh": _zsh, "fish": _fish}[shell](flags)
