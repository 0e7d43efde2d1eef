"""Which member wrote a line, where the line itself says."""

import re

from etcdtui.parsing.catalogue import Topic

_WRITER = re.compile(
    rb'local-member-id\\*": ?\\*"([0-9a-f]{8,16})'
    rb'|(?:raft\.node: |msg\\*": ?\\*"|INFO: |\| raft: |starting member )([0-9a-f]{13,16}) '
)
# Records of these topics always name their writer, and are few enough to read.
NAMES_ITS_WRITER = (
    *(Topic.IDENTITY, Topic.READY, Topic.MEMBER_ADDED, Topic.VOTERS),
    *(Topic.CAMPAIGN, Topic.LEADER, Topic.LOST_LEADER, Topic.LINK_DOWN, Topic.UNREACHABLE),
)


def writer_of(line: bytes) -> str:
    found = _WRITER.search(line, 0, 2000)
    return (found[1] or found[2]).decode() if found else ""
