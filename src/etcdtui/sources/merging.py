"""Several investigations as one: colleagues' work, given together."""

from collections.abc import Iterator, Sequence

from etcdtui.sources.events import Notice, Trouble
from etcdtui.sources.investigation import Answers, ReadAs, Work


def _first(values: Sequence[str]) -> str:
    return next(filter(None, values), "")


def merged_flags(each: Sequence[ReadAs]) -> ReadAs:
    """Return the time that covers them all, and the zone if they agree on one."""
    zones = {flags.timezone for flags in each}
    ends_us = [flags.until_us for flags in each]
    return ReadAs(
        zones.pop() if len(zones) == 1 else "",
        min(flags.since_us for flags in each),
        max(ends_us) if all(ends_us) else 0,
    )


def merged_work(each: Sequence[Work]) -> Work:
    """Return everyone's marks, ticks and answers.

    One's query could hide what the other found, so it stays only if they share it.
    """
    answers = Answers(
        _first([work.answers.platform for work in each]),
        tuple(dict.fromkeys(name for work in each for name in work.answers.gone)),
        _first([work.answers.snapshot for work in each]),
    )
    return Work(
        each[0].query if len({work.query for work in each}) == 1 else "",
        [mark for work in each for mark in work.marks],
        each[0].view,
        list(dict.fromkeys(tick for work in each for tick in work.ticks)),
        answers,
    )


def disagreements(each: Sequence[Work]) -> Iterator[Notice]:
    """Yield a notice for each thing that `merged_work` has to choose or leave out."""
    if len({work.query for work in each}) > 1:
        yield Notice(Trouble.NOTE, "", "the investigations' queries differ, so none is kept")
    for name in ("platform", "snapshot"):
        if len({getattr(work.answers, name) for work in each} - {""}) > 1:
            text = f"the investigations name different {name}s; the first is kept, or give --{name}"
            yield Notice(Trouble.NOTE, "", text)
