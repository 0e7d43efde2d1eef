"""Plain text for people. Each function yields lines, which the writer makes safe."""

from collections.abc import Iterable, Iterator, Sequence

from etcdtui import units
from etcdtui.analysis.config.diff import STATUSES, ConfigDiff, differing_parts
from etcdtui.analysis.config.settings import setting_text
from etcdtui.analysis.requests.groups import CAVEAT, Group
from etcdtui.index.storage.records import Records
from etcdtui.output import describe
from etcdtui.output.naming import DisplayNames
from etcdtui.output.safe import visible

_LONG_VALUE = 28


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    cells = [list(map(visible, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def group_lines(groups: Iterable[Group], by: str, naming: DisplayNames) -> Iterator[str]:
    yield from table(describe.group_rows(groups, by, naming))
    yield from ("", CAVEAT)


def config_rows(
    diff: ConfigDiff, records: Records, naming: DisplayNames, everything: bool
) -> list[list[str]]:
    titles = [describe.column_title(each, diff.columns, records, naming) for each in diff.columns]
    rows = [["SETTING", *titles, ""]]
    for setting in diff.settings if everything else diff.having("differs"):
        texts = [setting_text(setting.name, value) for value in setting.values]
        if not everything and max(map(len, texts)) > _LONG_VALUE:
            texts = differing_parts(texts)
        cells = [f"*{text}" if odd else text for odd, text in zip(setting.odd, texts, strict=True)]
        status = setting.status if everything and diff.is_a_comparison else ""
        rows.append([setting.name, *cells, setting.why or status])
    return rows


def config_notes(diff: ConfigDiff, records: Records) -> list[str]:
    silent = [records.nodes[node].name for node, start in diff.columns if not start]
    notes = [describe.clusters_text(diff.clusters)]
    if silent:
        notes.append(f"No start of {units.listed(silent)} was found.")
    return list(filter(None, notes))


def config_lines(
    diff: ConfigDiff, records: Records, naming: DisplayNames, everything: bool
) -> Iterator[str]:
    everything = everything or not diff.is_a_comparison
    rows = config_rows(diff, records, naming, everything)
    yield from [*table(rows), ""] if rows[1:] else ()
    differs, identity, same = (len(diff.having(status)) for status in STATUSES)
    legend = " (* marks the odd value)" if differs else ""
    hint = "" if everything else "; --all lists them"
    counts = f"{differs} differ{legend}, {identity} only name the node, {same} agree{hint}."
    yield counts if diff.is_a_comparison else "With one start, there is nothing to compare."
    yield from map(visible, config_notes(diff, records))
