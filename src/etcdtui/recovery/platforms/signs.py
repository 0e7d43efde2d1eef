"""The places in which a platform gives itself away."""

import re
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from etcdtui.analysis.cluster.facts import Facts

_STREAMS_READ = 20  # of each node, the latest
_PREFIX_CHARS = 600
_PATH_SETTINGS = ("data-dir", "cert-file", "peer-cert-file", "trusted-ca-file")


class Where(Enum):
    HOST = auto()  # folders that were found on the host
    SETTINGS = auto()  # the data folder and the certificates
    PATH = auto()  # of the log
    WRAPPER = auto()  # what stands around each record
    NAME = auto()  # of the member
    POD_AND_NAME = auto()  # the log's path, and then the member's name
    URL = auto()  # the member's peer URL


@dataclass(frozen=True)
class Sign:
    where: Where
    pattern: str
    words: str  # as in "taken from …"

    def is_in(self, texts: dict[Where, list[str]]) -> bool:
        return any(re.search(self.pattern, text) for text in texts[self.where])


def _wrappers(facts: Facts, node: int) -> list[str]:
    """Return the text around a few of a node's records. A record itself can say anything."""
    rows, records = facts.coverage[node].rows, facts.records
    found = []
    for row in rows[np.linspace(0, len(rows) - 1, 5).astype(int)].tolist() if len(rows) else []:
        raw, text = records.raw(row), records.record(row).text
        if text in raw:
            found.append(raw.replace(text, "")[:_PREFIX_CHARS])
        else:  # it is quoted inside an envelope
            found.append(re.sub(r'"(?:[^"\\]|\\.){40,}"', '""', raw[:100_000])[:_PREFIX_CHARS])
    return found


def texts_of(facts: Facts) -> dict[Where, list[str]]:
    """Gather, for one cluster, the text of each place."""
    texts: dict[Where, list[str]] = {where: [] for where in Where}
    for member, state in facts.states.items():
        texts[Where.HOST] += state.host.folders if state.host else ()
        texts[Where.SETTINGS] += [str(member.setting(name)) for name in _PATH_SETTINGS]
        texts[Where.NAME] += [str(member.setting("name") or member.name)]
        texts[Where.URL] += [member.peer_url, member.dialled_at]
    for node in facts.roster.nodes:
        own = [stream for stream in facts.records.nodes[node].streams if stream.first_us]
        texts[Where.PATH] += [f"{s.file.log.path} {s.label}" for s in own[-_STREAMS_READ:]]
        name = facts.roster.on_node(node).setting("name")
        texts[Where.POD_AND_NAME] += [f"{stream.file.log.path} {name}" for stream in own[-1:]]
        texts[Where.WRAPPER] += _wrappers(facts, node)
    return texts
