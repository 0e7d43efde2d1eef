"""Which nodes are one cluster, and who its members are."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from etcdtui.analysis.cluster.coverage import Coverage
from etcdtui.analysis.cluster.errors import own_words
from etcdtui.analysis.cluster.members import Member, Roster
from etcdtui.analysis.cluster.observations import NOTHING_SEEN, Seen
from etcdtui.analysis.config.starts import Start
from etcdtui.index.storage.records import Records
from etcdtui.index.storage.streams import first_url, values_of
from etcdtui.parsing.catalogue import Topic
from etcdtui.sources.paths import stem_of
from etcdtui.units import DAY_US, MINUTE_US, SECOND_US

_LISTS_MEMBERS = (Topic.MEMBER, Topic.MEMBER_ADDED, Topic.VOTERS)
# The peer that these name is surely a member of the writer's cluster.
_NAMES_A_PEER = (
    *(Topic.LEADER, Topic.LOST_LEADER, Topic.VOTE_IGNORED, Topic.LATE_HEARTBEAT),
    *(Topic.LINK_DOWN, Topic.LINK_UP, Topic.UNREACHABLE, Topic.PROBE_FAILED, Topic.CLOCK_DRIFT),
    Topic.BUFFER_FULL,
)
_DIALLED = re.compile(r"dial tcp ([\w.:\[\]-]+:\d+): |lookup ([\w.-]+)[ :]")
_PASTE_RECORDS = 200
_NEAR_US = 10 * MINUTE_US
_FOUNDING_US = 5 * SECOND_US  # clusters founded within this of each other are equally old


@dataclass(eq=False)
class _View:
    """What one node's log says of its cluster."""

    member: Member
    coverage: Coverage
    cluster_ids: Counter[str]
    peers: dict[int, str]  # id to peer URL, where known
    founders: dict[str, str]  # peer URL to name, from --initial-cluster
    lists_members: bool
    is_refused: bool  # for having the wrong cluster id
    missed: set[int]  # the peers that it could not reach
    has_crashed: bool

    @property
    def has_only_failed(self) -> bool:
        return self.has_crashed and not (self.ids or self.cluster_ids or self.member.peer_url)

    @property
    def ids(self) -> set[int]:
        return {*self.peers, *self.member.ids}


def _peer_urls(records: Records, seen: Seen) -> dict[int, str]:
    urls = dict.fromkeys(np.unique(seen(*_NAMES_A_PEER, Topic.VOTERS)["peer"]).tolist(), "")
    listings = seen(Topic.MEMBER, Topic.MEMBER_ADDED).split_by("peer")
    for peer, listed in sorted(listings.items(), key=lambda listing: listing[1].last_us):
        # The latest comes last, and so names a member that has had several ids.
        urls.pop(peer, None)
        values = values_of(records.record(int(listed["row"][-1])))
        urls[peer] = next((first_url(v) for k, v in values.items() if k.endswith("-urls")), "")
    urls.pop(0, None)
    return urls


def _is_a_nameless_paste(records: Records) -> bool:
    """Return whether all that was given is one short file, whose name is the node's only one."""
    if len(records.nodes) > 1 or records.size > _PASTE_RECORDS:
        return False
    (node,) = records.nodes
    log = node.streams[0].file.log
    is_named = node.latest("name") or node.latest("label") or log.origin.name or log.origin.host
    return not is_named and node.name == stem_of(log.path)


def _view(records: Records, number: int, starts: list[Start], cover: Coverage, seen: Seen) -> _View:
    node = records.nodes[number]
    streams = [stream for stream in node.streams if stream.first_us]
    ids = list(dict.fromkeys(int(s.member_id, 16) for s in streams if s.member_id))
    member = Member(node.name, ids, number, node.latest("peer_url"), starts)
    member.mentioned = {"name": node.latest("name"), "data-dir": node.latest("data_dir")}
    member.is_unattributed = all(stream.is_unattributed for stream in streams)
    member.may_lack_lines = any(stream.file.has_lost_labels for stream in streams)
    member.is_nameless = _is_a_nameless_paste(records)
    peers = _peer_urls(records, seen)
    member.peer_url = (
        member.peer_url
        or next(filter(None, map(peers.get, ids)), "")
        or first_url(member.setting("initial-advertise-peer-urls"))
    )
    founding = " ".join(str(s.settings.get("initial-cluster")) for s in starts[:1] + starts[-1:])
    founders = {url: name for name, url in re.findall(r"([^=',( ]+)=([^', )]+)", founding[:9999])}
    cluster_ids = Counter(stream.cluster_id for stream in streams if stream.cluster_id)
    # One `added member` in mid-life is no list: that comes with a start, or from raft.
    lists_members = bool(seen(Topic.VOTERS) or (starts and seen(*_LISTS_MEMBERS)))
    is_refused = bool(seen(Topic.WRONG_CLUSTER))
    missed = set(seen(Topic.PROBE_FAILED, Topic.UNREACHABLE)["peer"].tolist())
    has_crashed = bool(seen(Topic.CRASH))
    return _View(
        member, cover, cluster_ids, peers, founders, lists_members, is_refused, missed, has_crashed
    )


def _ties(view: _View, records: Records) -> Iterator[Hashable]:
    yield from view.cluster_ids
    streams = records.nodes[view.member.node or 0].streams
    yield from (stream.file for stream in streams if stream.file.is_merged)


def _pairs(views: Sequence[_View], records: Records) -> Iterator[tuple[_View, _View]]:
    """Yield pairs of logs that show that they are of one cluster."""
    firsts: dict[Hashable, _View] = {}
    knowing: dict[int, list[_View]] = defaultdict(list)
    at_url: dict[str, list[_View]] = defaultdict(list)
    for view in views:
        yield from ((firsts.setdefault(tie, view), view) for tie in _ties(view, records))
        for identifier in view.ids:
            knowing[identifier].append(view)
        if view.member.peer_url and "localhost" not in view.member.peer_url:
            at_url[view.member.peer_url].append(view)
    for view in views:
        if not view.cluster_ids:  # ids come from URLs, so two clusters can share them
            for others in map(knowing.__getitem__, view.ids):
                yield next((other for other in others if other.cluster_ids), others[0]), view
        # A member that fails to join, or was wiped, has no cluster id or one of its own.
        listed = (o for url in {*view.peers.values(), *view.founders} for o in at_url.get(url, ()))
        for other in listed:
            is_stray = any(each.is_refused or not each.cluster_ids for each in (view, other))
            if is_stray and _overlap([view], [other], _NEAR_US):
                yield other, view


def _overlap(a: Sequence[_View], b: Sequence[_View], slack_us: int = 0) -> bool:
    return any(
        x.coverage.first_us <= y.coverage.last_us + slack_us
        and y.coverage.first_us <= x.coverage.last_us + slack_us
        for x in a
        for y in b
    )


def _could_be_one(a: list[_View], b: list[_View]) -> bool:
    """Return whether two groups overlap in time, and nothing shows that they are two clusters."""
    ids = [set().union(*(view.ids for view in side)) for side in (a, b)]
    listed = [any(view.lists_members for view in side) for side in (a, b)]
    no_room = any(
        is_listed and len(known) < len(a) + len(b)
        for is_listed, known in zip(listed, ids, strict=True)
    )
    strangers = all(ids) and (any(listed) or all(len(known) > 1 for known in ids))
    return not (no_room or strangers) and _overlap(a, b)


def _groups(views: Sequence[_View], records: Records) -> list[list[_View]]:
    group_of = {view: [view] for view in views}

    def join(a: list[_View], b: list[_View]) -> None:
        if a is not b:
            small, large = sorted((a, b), key=len)
            large += small
            group_of.update(dict.fromkeys(small, large))

    for view, other in _pairs(views, records):
        join(group_of[view], group_of[other])
    firsts_us = np.array([view.coverage.first_us for view in views])
    lasts_us = np.array([view.coverage.last_us for view in views])
    for view in views:
        group = group_of[view]
        if any(each.cluster_ids for each in group):
            continue
        at_once = (firsts_us <= view.coverage.last_us) & (lasts_us >= view.coverage.first_us)
        near = {id(g): g for g in (group_of[views[at]] for at in np.flatnonzero(at_once)[:50])}
        homes = [other for other in near.values() if other is not group]
        homes = [other for other in homes if _could_be_one(group, other)]
        named = [home for home in homes if any(each.cluster_ids for each in home)]
        if homes and len(named) <= 1:
            join((named or homes)[0], group)
    groups = list({id(group): group for group in group_of.values()}.values())
    if len(groups) == 2:  # a start that fails early says nothing of who it is
        failing, rest = sorted(groups, key=lambda group: not group[0].has_only_failed)
        is_missed = len(set().union(*(view.missed for view in rest))) == 1
        is_a_lone_failure = len(failing) == 1 and failing[0].has_only_failed
        if is_a_lone_failure and is_missed and _overlap(failing, rest, DAY_US):
            groups = [rest + failing]
    return [sorted(group, key=lambda view: view.member.node or 0) for group in groups]


def _cluster_id(views: list[_View]) -> str:
    """Return the id that most members have, unless they founded it beside an older cluster."""
    holders = Counter(cluster_id for view in views for cluster_id in view.cluster_ids)
    if len(holders) < 2:
        return "".join(holders)
    firsts: dict[str, tuple[int, bool]] = {}  # when it is first seen, and whether it is new then
    for view in views:
        for cluster_id in view.cluster_ids:
            start = next((s for s in view.member.starts if s.cluster_id == cluster_id), None)
            is_new = bool(start and not start.is_restart)
            first_us = start.time_us if start and is_new else view.coverage.first_us - MINUTE_US
            first = (first_us, is_new)
            firsts[cluster_id] = min(firsts.get(cluster_id, first), first)
    oldest_us = min(time_us for time_us, _ in firsts.values())
    senior = [
        c for c, (at_us, is_new) in firsts.items() if not is_new or at_us < oldest_us + _FOUNDING_US
    ]
    return max(sorted(senior), key=holders.__getitem__)


def _roster(views: list[_View]) -> Roster:
    is_complete = any(view.lists_members for view in views)
    roster = Roster(_cluster_id(views), [view.member for view in views], is_complete)
    urls: dict[int, str] = {}
    founders: dict[str, str] = {}
    for view in views:
        urls |= {peer: url or urls.get(peer, "") for peer, url in view.peers.items()}
        founders |= view.founders
    for view in views:  # a log that never gives its own id: the one id left that it doesn't mention
        if view.member.ids or view.member.is_unattributed or view.member.peer_url:
            continue
        free = [peer for peer in urls if not roster.with_id(peer) and peer not in view.peers]
        missed = [peer for peer in free if any(peer in other.missed for other in views)]
        if view.has_only_failed and len(missed) == 1:
            view.member.ids.append(missed[0])
        elif len(free) == 1 and len(urls) >= min(3, len(views)):
            view.member.ids.append(free[0])
    for peer, url in urls.items():
        same_url = next((m for m in roster.members if url and m.peer_url == url), None)
        if not (member := roster.with_id(peer) or same_url):
            roster.members.append(member := Member(founders.get(url, f"{peer:x}"), []))
        if peer not in member.ids:
            if member.node is None and member.ids and member.name == f"{member.ids[-1]:x}":
                member.name = f"{peer:x}"
            member.ids.append(peer)
        member.peer_url = member.peer_url or url
    return roster


def find_rosters(
    records: Records, starts: Sequence[Start], coverage: Mapping[int, Coverage], seen: Seen
) -> list[Roster]:
    own_starts: dict[int, list[Start]] = defaultdict(list)
    for start in starts:
        own_starts[start.node].append(start)
    by_node = seen.split(np.arange(len(records.nodes)))
    views = [
        _view(records, node, own_starts[node], cover, by_node.get(node, NOTHING_SEEN))
        for node, cover in coverage.items()
    ]
    rosters = list(map(_roster, _groups(views, records)))
    failed = seen(Topic.PROBE_FAILED, Topic.UNREACHABLE, Topic.LINK_DOWN)
    without_urls = (each for roster in rosters for each in roster.members if not each.peer_url)
    for member in without_urls:
        for same in islice(failed.about(*member.ids).split_by("wording").values(), 10):
            if found := _DIALLED.search(own_words(records, same.first_row)):
                member.dialled_at = member.dialled_at or found[1] or found[2]
    return sorted(rosters, key=lambda roster: roster.nodes[0])
