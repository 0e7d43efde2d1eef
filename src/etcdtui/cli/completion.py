"""Shell completion, written from the parsers so that it can't fall behind them."""

from etcdtui.analysis.requests import GROUPINGS
from etcdtui.cli.arguments import APP, COMMANDS, SHELLS, flags_of, parser_for

_VALUES = {"--by": GROUPINGS, "--level": ("debug", "info", "warn", "error"), "--completion": SHELLS}


def script(shell: str) -> str:
    flags = {command: flags_of(parser_for(command)) for command in (*COMMANDS, APP)}
    if shell == "fish":
        lines = [f"complete -c etcdtui -n __fish_use_subcommand -a '{' '.join(COMMANDS)}'"]
        for command, own in flags.items():
            when = f"__fish_seen_subcommand_from {command}" if command else "__fish_use_subcommand"
            for flag in (flag for flag in own if flag.startswith("--")):
                values = f" -x -a '{' '.join(_VALUES[flag])}'" if flag in _VALUES else ""
                lines.append(f"complete -c etcdtui -n '{when}' -l {flag[2:]}{values}")
        return "\n".join(lines)
    by_command = "\n".join(
        f"        {c or '*'}) offer='{' '.join(own)}' ;;" for c, own in flags.items()
    )
    by_flag = "\n".join(f"        {flag}) offer='{' '.join(v)}' ;;" for flag, v in _VALUES.items())
    return f"""\
{"autoload -U +X bashcompinit && bashcompinit" * (shell == "zsh")}
_etcdtui() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} offer=
    [[ $word == -* ]] && case ${{COMP_WORDS[1]}} in
{by_command}
    esac
    [[ $COMP_CWORD == 1 && $word != -* ]] && offer='{" ".join(COMMANDS)}'
    case ${{COMP_WORDS[COMP_CWORD-1]}} in
{by_flag}
    esac
    COMPREPLY=($(compgen -W "$offer" -- "$word"))
}}
complete -o default -F _etcdtui etcdtui"""
