"""Logs with stand-ins for addresses, host names and object names.

The records are rewritten and indexed afresh, so every pane, command and saved file is redacted
alike, and the diagnosis is made from the redacted text itself.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from etcdtui.index.query import Query, term_text
from etcdtui.index.records import Records
from etcdtui.index.store import expand
from etcdtui.index.streams import FileSummary
from etcdtui.output.json import time_text
from etcdtui.parsing.catalogue import CATALOGUE
from etcdtui.parsing.entries import read_record
from etcdtui.parsing.gotime import Clock
from etcdtui.parsing.record import Level
from etcdtui.sources.events import End, LogFile, Notice, Origin, Source, Text
from etcdtui.sources.opening import Opened

_Q = r'\\*"'
_HOST = r"[A-Za-z0-9][\w.-]{0,200}"
# Where a log states a name. Each is then replaced wherever it appears.
_NAMING = re.compile(
    rf"://(?:[^/@\s\"]*@)?({_HOST})|(?<![\w.-])({_HOST})=\w+://|(?:lookup |dial tcp |\{{Name:|name = |-name=|ETCD_NAME=)({_HOST})"
    rf"|(?:username:|ServerName |(?:\"name|server-name|user-name|user){_Q}: ?){_Q}([\w:.@-]+)"
    rf"|ETCD_NAME{_Q}, ?{_Q}variable-value{_Q}: ?{_Q}({_HOST})"
)
_NAME_LISTS = re.compile(r"(?:dns-names\\*\": ?\[|DNSNames \[|is valid for )((?:[\w.*\\\" -]|,)*+)")
_DOMAIN = re.compile(
    r"(?<![\w.-])(?:[a-z0-9][a-z0-9-]*+\.)+(?:com|net|org|io|internal|local|localdomain|lan|corp|cloud|svc|dev|example)\b(?![.-]\w)"
    r"|ip[-_]\d+[-_]\d+[-_]\d+[-_]\d+"
)
_PUBLIC_DOMAIN = re.compile(
    r"(?:^|\.)(?:(?:k8s|kubernetes|openshift|etcd)\.io|github\.com|(?:golang|uber)\.org)$"
)
_IPV4 = re.compile(r"(?<![\d.])(?!127\.|0\.0\.0\.0)\d{1,3}(?:\.\d{1,3}){3}(?!\d|\.\d)")
_IPV6 = re.compile(
    r"(?<![\w:])(?=[0-9a-f:]*::|(?:[0-9a-f]+:){7})[0-9a-f]{1,4}(?::[0-9a-f]{0,4}){2,7}(?![\w:])"
)
_KEY = re.compile(
    rf"(\b(?:key|range_end|range_begin):)(?:({_Q})(.*?)(?=(?<!\\)\2(?:[ >}}]|\\*\"|$)|$)|(.*?)(?=; |$))"
    r"|(/(?:registry|kubernetes\.io|openshift\.io)/[^\s\"\\]*)"
)
_ROOT = re.compile(
    r"/(?:registry|kubernetes\.io|openshift\.io)/(?:[\w-]+\.[\w.-]+/)?(?:services/|oauth/|ranges/)?[\w-]*"
)
# Replacing these would garble etcd's own messages, and they identify no one.
_COMMON = {word for m in CATALOGUE for text in m.patterns for word in re.findall(r"[a-z]+", text)}
_COMMON |= {
    "localhost",
    "default",
    "etcd",
    "kubernetes",
    "not",
    "info",
    "warn",
    "msg",
    "level",
    "ts",
}


class Redactor:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._stand_ins: dict[str, dict[str, str]] = defaultdict(dict)
        self._names = {n.name: f"node-{number}" for number, n in enumerate(records.nodes, 1)}
        found = [node.latest("name") for node in records.nodes]
        for stream in records.streams:
            found += [stream.label, *stream.file.log.origin.host.split("@")]
        for block in records.store.blocks:
            text = expand(block.pages).decode(errors="replace")
            found += {name: None for names in _NAMING.findall(text) for name in names}
            found += re.findall(_HOST, " ".join(set(_NAME_LISTS.findall(text))))
        self._nodes = list(self._names.values())
        for name in found:
            if (
                name
                and name not in self._names
                and not re.fullmatch(
                    r"[\d.]+|ETCD_\w+|(initial|listen|advertise|discovery)[\w-]*", name
                )
            ):
                self._names[name] = self._stand_in("host-", name)
        self._names = {
            name: new
            for name, new in self._names.items()
            if name not in _COMMON and not name.isdigit()
        }
        self._names |= {re.sub(r"[.-]", "_", k): v for k, v in self._names.items() if "." in k}
        longest_first = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._known = re.compile(rf"(?<![A-Za-z0-9\\])(?:{longest_first or '(?!)'})(?![A-Za-z0-9])")

    def _stand_in(self, prefix: str, real: str) -> str:
        known = self._stand_ins[prefix]
        return known.setdefault(real, f"{prefix}{len(known) + 1}")

    def _address(self, found: re.Match[str]) -> str:
        number = int(self._stand_in("", found[0]))
        return f"198.{18 + (number >> 16)}.{number >> 8 & 255}.{number & 255}"  # reserved for tests

    def _domain(self, found: re.Match[str]) -> str:
        return (
            found[0]
            if _PUBLIC_DOMAIN.search(found[0])
            else self._stand_in("domain-", found[0]) + ".test"
        )

    def _key(self, found: re.Match[str]) -> str:
        key = found[3] or found[4] or found[5] or ""
        # A trace and a warning escape odd bytes differently, and must still agree.
        key = re.split(r"\\|[^ -~]", key)[0]
        is_end = found[1] == "range_end:" and key.endswith("0")
        key = key[:-1] + "/" if is_end else key
        root = match[0] if (match := _ROOT.match(key)) else ""
        if key != "compact_rev_key":
            *folders, name = key.removeprefix(root).split("/")
            parts = [part and self._stand_in("ns-", part) for part in folders]
            key = root + "/".join([*parts, name and self._stand_in("obj-", name)])
        return (found[1] or "") + (found[2] or "") + (key[:-1] + "0" if is_end else key)

    def text(self, text: str) -> str:
        text = self._known.sub(lambda found: self._names[found[0]], _KEY.sub(self._key, text))
        text = _IPV4.sub(self._address, _DOMAIN.sub(self._domain, text))
        return _IPV6.sub(lambda found: self._stand_in("2001:db8::", found[0]), text)

    def notice(self, notice: Notice) -> Notice:
        return replace(notice, path="a source" * bool(notice.path), text=self.text(notice.text))

    def query(self, query: Query) -> str:
        """The user knows things by their real names."""
        nodes = {node.name: new for node, new in zip(self._records.nodes, self._nodes, strict=True)}
        return " ".join(
            term_text(
                term.name,
                (
                    self._stand_in("ns-", v) if term.name == "namespace" else nodes.get(v, v)
                    for v in term.values
                ),
                term.negated,
            )
            if term.name in ("node", "namespace")
            else self.text(term.source)
            for term in query.terms
        )

    def sources(self) -> Opened:
        """A file for each real one and node, with its records on the same lines."""
        records = self._records
        origins = [Origin(number, name) for number, name in enumerate(self._nodes)]

        def read() -> Source:
            logs: dict[tuple[FileSummary, int], LogFile] = {}
            lines: dict[LogFile, int] = defaultdict(lambda: 1)
            for row in map(int, records.new_rows(0)):
                file, node = records.streams[records.stream[row]].file, records.node_at(row)
                if (file, node) not in logs:
                    count = sum(key[1] == node for key in logs)
                    path = f"{self._nodes[node]}{f'-{count + 1}' * bool(count)}.log"
                    logs[file, node] = LogFile(path, origins[node], file.log.modified_s)
                log = logs[file, node]
                text = "\n" * (int(records.line[row]) - lines[log]) + "".join(self._lines(row))
                lines[log] += text.count("\n")
                yield Text(log, text.encode(errors="replace"))
            yield from map(End, logs.values())

        return Opened([read()], origins)

    def _lines(self, row: int) -> Iterator[str]:
        record, time_us = self._records.record(row), self._records.own_time_us(row)
        if record.level == Level.OTHER:  # there is no telling what names it holds
            yield "(a line that is not etcd's)\n"
            return
        prefix = ""
        if time_us and read_record(record.text.encode()).stamp.clock == Clock.NONE:  # its wrapper's
            program = f"{self._nodes[self._records.node_at(row)]} etcd: "
            prefix = f"{time_text(time_us)} {program * (record.form == 'message only')}"
        yield from (f"{prefix}{self.text(line)}\n" for line in record.text.split("\n"))
