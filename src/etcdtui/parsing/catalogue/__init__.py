"""What we know about etcd's messages, as data: one `Message` each, in a file per subject.

An entry holds the message's wording in each version, what it means, the `Topic` under which the
analysis sees it, and the values to read from it. Every `sample` is run by the tests.
"""

from etcdtui.parsing.catalogue import harmless, peers, raft, requests, starting, storage
from etcdtui.parsing.catalogue.entry import Message
from etcdtui.parsing.catalogue.topics import LASTING, OPENING, REQUEST, WITNESS, Topic

__all__ = ["CATALOGUE", "LASTING", "OPENING", "REQUEST", "WITNESS", "Message", "Topic"]

CATALOGUE = (
    *requests.MESSAGES,
    *starting.MESSAGES,
    *raft.MESSAGES,
    *peers.MESSAGES,
    *storage.MESSAGES,
    *harmless.MESSAGES,
)
