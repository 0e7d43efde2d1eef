"""Where a record is, with its path cut down to what tells it from the others."""

from collections import defaultdict
from functools import lru_cache
from itertools import groupby

from etcdtui.index.storage.records import Records


@lru_cache(maxsize=1)
def _short_paths(paths: frozenset[str]) -> dict[str, str]:
    """Return each path as its file's name, after the folders that tell it from its namesakes."""
    namesakes = defaultdict(list)
    for path in paths:
        namesakes[path.rpartition("/")[2]].append(path)
    short = {}
    for name, same in namesakes.items():
        shared = set.intersection(*(set(path.split("/")) for path in same)) - {name}
        for path in same:
            runs = groupby(path.split("/"), key=shared.__contains__)
            kept = "/".join("…" if is_shared else "/".join(parts) for is_shared, parts in runs)
            short[path] = kept.removeprefix("…/") if same[1:] else name
        if len({short[path] for path in same}) < len(same):
            short.update((path, path) for path in same)
    return short


def short_place(records: Records, row: int) -> str:
    """Return a record's file and line, such as `cp-1/…/0.log:42`."""
    path, line = records.place(row)
    paths = frozenset(stream.file.log.path for stream in records.streams)
    return f"{path if '://' in path else _short_paths(paths)[path]}:{line}"
