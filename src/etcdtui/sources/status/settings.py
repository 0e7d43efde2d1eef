"""The few settings that say where to look on a host, picked out of its logs as they go by."""

import re
from collections.abc import Iterable

from etcdtui.sources.events import Event, LogFile, Source, Text

_URLS = rb"(listen-metrics-urls|listen-client-urls|initial-advertise-peer-urls)"
# As a flag, as a field, and as the text logs word it.
_URL_LISTS = re.compile(_URLS + rb"[=\\\": \[]+([^ \]]{1,400})")
_URLS_IN_TEXT = re.compile(rb"listening for (metrics|client) (?:requests )?on ([^ \n]{1,100})")
_DATA_FOLDER = re.compile(rb'(?:data-dir\\*": ?\\*"|data dir = )(/[^"\\\n]{1,300})')
_TLS = re.compile(rb"(peer ?TLS|[cC]lient ?TLS)[^\n]{0,40}?cert = ([^,\n]*), key = ([^,\n]*)")
# Text with none of these is skipped: that takes 2 ms a MiB, where the patterns take 30 ms.
_MARKS = (b"listen", b"data-dir", b"data dir = ", b"cert = ")


def _settings_in(text: bytes) -> dict[str, str]:
    found: dict[bytes, bytes] = {}
    if not any(mark in text for mark in _MARKS):
        return {}
    for name, urls in _URL_LISTS.findall(text):
        found[name] = re.split(rb'\\?",\\?"-', urls)[0]
    for use, address in _URLS_IN_TEXT.findall(text):
        found[b"listen-%b-urls" % use] = address
    for folder in _DATA_FOLDER.findall(text):
        found[b"data-dir"] = folder
    for use, certificate, key in _TLS.findall(text):
        prefix = b"peer-" if use.startswith(b"peer") else b""
        found |= {prefix + b"cert-file": certificate, prefix + b"key-file": key}
    return {name.decode(): value.decode(errors="replace") for name, value in found.items()}


class LoggedSettings:
    """Collects each log's settings at its latest start, with the logs in the order read."""

    def __init__(self) -> None:
        self.by_log: dict[LogFile, dict[str, str]] = {}

    def noting(self, events: Iterable[Event]) -> Source:
        """Pass the events on, and note the settings in them."""
        for event in events:
            if isinstance(event, Text) and not event.log.is_witness:
                self.by_log.setdefault(event.log, {}).update(_settings_in(event.data))
            yield event

    @property
    def latest(self) -> dict[str, str]:
        """The settings of a host that has one member."""
        return {name: value for own in self.by_log.values() for name, value in own.items()}

    @property
    def last_path(self) -> str:
        return next((log.path for log in reversed(self.by_log)), "")
