"""Nodes' names inside the Overview's sentences."""

import re

from etcdtui.index.storage.records import Records
from etcdtui.ui.pane import Pane

_NAME_CELLS = 20
_MOST_CHARS = 1000


def briefly(sentence: str, records: Records) -> str:
    """Return a sentence with long names cut to the part that differs, as the lanes have them."""
    sentence = sentence[:_MOST_CHARS]
    for node, short in zip(records.nodes, Pane.node_names(records, _NAME_CELLS), strict=True):
        if short != node.name:  # but not inside a key or a URL
            alone = rf"(?<![\w/.=-]){re.escape(node.name)}(?![\w/-])"
            sentence = short.join(re.split(alone, sentence))
    return sentence
