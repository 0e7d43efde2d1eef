"""Settings that are worth a note, at each member's latest start."""

import re
from collections.abc import Iterator

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.config.diff import ConfigColumn, Setting, compare_starts
from etcdtui.analysis.config.settings import Value, setting_text
from etcdtui.analysis.config.starts import Start
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.candidate import Basis, Candidate, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.finding import Severity


def latest_starts(facts: Facts) -> dict[Member, Start]:
    present = (m for m in facts.roster.logged if not facts.membership.is_removed(m, facts.end_us))
    return {member: start for member in present if (start := member.start_before(facts.end_us))}


def note(cause: Cause, title: str, starts: dict[Member, Start], texts: list[str]) -> Candidate:
    time_us = max(start.time_us for start in starts.values())
    clues = [stated(text, [start.row for start in starts.values()]) for text in texts]
    return Candidate(
        cause,
        list(starts),
        time_us,
        time_us,
        Basis.DIRECT,
        clues,
        title,
        repeat_key=title,
        is_over=False,
        is_condition=True,
    )


def _values_text(setting: Setting, members: list[Member]) -> str:
    texts = (setting_text(setting.name, value) for value in setting.values)
    pairs = (f"{text} on {member.described}" for member, text in zip(members, texts, strict=True))
    return f"{setting.name} is {', '.join(pairs)}"


def drift(facts: Facts) -> Iterator[Candidate]:
    """Yield a note if the members differ in settings that should match."""
    if len(starts := latest_starts(facts)) < 2:
        return
    diff = compare_starts([ConfigColumn(start.node, start) for start in starts.values()])
    if drifted := [setting for setting in diff.having("differs") if setting.why]:
        odd = {m: starts[m] for at, m in enumerate(starts) if any(s.odd[at] for s in drifted)}
        texts = [_values_text(setting, list(starts)) for setting in drifted]
        what = drifted[0].name + (f" and {len(drifted) - 1} more" if drifted[1:] else "")
        verb = "differs" if len(odd) == 1 else "differ"
        yield note(Cause.CONFIG_DRIFT, f"{{members}} {verb} in {what}", odd or starts, texts)


def _risks_in(settings: dict[str, Value]) -> Iterator[str]:
    quota, request = settings.get("quota-backend-bytes"), settings.get("max-request-bytes")
    urls = f"{settings.get('listen-client-urls')} {settings.get('listen-peer-urls')}"
    if settings.get("unsafe-no-fsync") is True:
        yield "unsafe-no-fsync loses data in a crash"
    if isinstance(quota, int) and not 0 <= quota <= 8 << 30:
        yield "the quota is off or above the recommended 8 GiB"
    if isinstance(request, int) and request > 10 << 20:
        yield "max-request-bytes is above the recommended 10 MiB"
    if re.search(r"http://(?!127\.|localhost|\[::1\])", urls):
        yield "it listens on the network without TLS"
    if settings.get("log-level") == "debug":
        yield "the debug level writes stored values to the log"


def forcing(facts: Facts) -> Iterator[Candidate]:
    """Yield members that still have --force-new-cluster, with which each start drops the others."""
    for member, state in facts.states.items():
        start, on_host = member.start_before(facts.end_us), state.last_word_on("host")
        if on_host and state.host and state.host.flags:
            is_forcing = state.host.flags.get("force-new-cluster") == "true"
            time_us, row, where = on_host.status.time_us, on_host.row, "in its manifest"
        elif start and not facts.membership.is_removed(member, facts.end_us):
            is_forcing = start.settings.get("force-new-cluster") is True
            time_us, row, where = start.time_us, start.row, "set at its latest start"
        else:
            continue
        if is_forcing:
            text = f"--force-new-cluster is {where}. Each start with it drops every other member"
            yield Candidate(
                Cause.RISKY_SETTING,
                [member],
                time_us,
                time_us,
                Basis.DIRECT,
                [stated(text, [row])],
                title="{members} still has --force-new-cluster",
                severity=Severity.WARNING,
                action=Action.STOP_FORCING,
                repeat_key="forcing",
                is_over=False,
                is_condition=True,
            )


def risks(facts: Facts) -> Iterator[Candidate]:
    """Yield a note for each risky setting, with the members that have it."""
    taken: dict[str, dict[Member, Start]] = {}
    for member, start in latest_starts(facts).items():
        for risk in _risks_in(start.settings):
            taken.setdefault(risk, {})[member] = start
    for risk, starts in taken.items():
        yield note(
            Cause.RISKY_SETTING, f"Risky: {risk}", starts, ["It was set at the latest start"]
        )
