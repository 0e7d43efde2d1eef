"""A scrape's lines for --redact, rebuilt from only the parts that we read.

Prometheus and its proxies add labels of any name and value, so nothing else is passed on.
"""

import re

from etcdtui.sources.metrics import SCRAPE_BEGINS, lines_to_keep

VERSION = re.compile(r"\d+\.\d+(?:\.\d+)?(?:-(?:alpha|beta|rc)\.\d+)?")
ALARM = re.compile(r"NOSPACE|CORRUPT|NONE")

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|Inf|NaN)"
_ID = re.compile(r"[0-9a-f]{1,16}\Z")
_LABELS_READ = {
    "le": re.compile(rf"{_NUMBER}\Z"),
    "To": _ID,
    "server_id": _ID,
    "server_version": VERSION,
    "alarm_type": ALARM,
}
_SAMPLE = re.compile(
    rf'(?P<name>[a-z_]+)\s*(?P<labels>\{{(?:[^"}}]|"(?:[^"\\]|\\.)*+")*+\}})?\s*(?P<value>{_NUMBER})(?!\S)'
)
_LABEL = re.compile(r'(\w+)\s*=\s*"((?:[^"\\]|\\.)*+)"')


def without_names(line: str) -> str | None:
    """Return a scrape's line with only the labels that we read, or None if it is no such line."""
    if line in (SCRAPE_BEGINS, "# end"):
        return line
    if not (sample := _SAMPLE.match(line)) or not lines_to_keep(sample["name"].encode()):
        return None
    labels = ",".join(
        f'{name}="{found[0]}"'
        for name, value in _LABEL.findall(sample["labels"] or "")
        if name in _LABELS_READ and (found := _LABELS_READ[name].match(value))
    )
    series = f"{sample['name']}{{{labels}}}" if labels else sample["name"]
    return f"{series} {sample['value']}"
