"""Which streams are one node, and what to call it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from posixpath import basename, dirname

from etcdtui.index.storage.hosts import home_of
from etcdtui.index.storage.streams import Stream
from etcdtui.sources.paths import kubelet_start_of, live_path, pod_of, stem_of
from etcdtui.units import SECOND_US

_DEFAULT_MEMBER_ID = "8e9e05c52164694d"  # every etcd that runs with the default peer URL
_MAX_NAME_CHARS = 64


@dataclass(frozen=True)
class Node:
    name: str
    streams: tuple[Stream, ...]  # oldest first

    @property
    def kubelet_starts(self) -> int:
        """The number of starts by the kubelet, which keeps only the last log of a crash loop."""
        starts = (kubelet_start_of(s.file.log.path) for s in self.streams if s.first_us)
        return sum(dict(sorted(filter(None, starts))).values())

    def latest(self, attribute: str) -> str:
        return next(filter(None, (getattr(s, attribute) for s in reversed(self.streams))), "")


def names_by_id(nodes: Sequence[Node]) -> dict[str, str]:
    """Map member ids to node names. Ids that several nodes share are left out."""
    names = defaultdict(set)
    for node in nodes:
        for stream in node.streams:
            names[stream.member_id].add(node.name)
    return {each: own.pop() for each, own in names.items() if each and len(own) == 1}


class _Group:
    def __init__(self, stream: Stream) -> None:
        self.streams = [stream]
        self.first_us, self.last_us = stream.first_us, stream.last_us
        self.given = {stream.file.log.origin.name} - {""}
        self.ids = {stream.member_id} - {""}
        self.names = {stream.name} - {""}
        self.urls = {stream.peer_url} - {""}
        self.folders = {stream.data_dir} - {""} if not stream.is_throwaway else set()
        self.has_stepped_back = stream.has_stepped_back
        self.absorbed_by: _Group | None = None

    def root(self) -> "_Group":
        return self.absorbed_by.root() if self.absorbed_by else self

    def overlaps(self, other: "_Group") -> bool:
        """Return whether both wrote at once. One's runs may well lie between the other's."""
        if min(self.last_us, other.last_us) - max(self.first_us, other.first_us) <= SECOND_US:
            return False
        spans = [
            (s.first_us, s.last_us, side) for side, g in enumerate((self, other)) for s in g.streams
        ]
        reached_us = [0, 0]
        for first_us, last_us, side in sorted(spans):
            if min(reached_us[1 - side], last_us) - first_us > SECOND_US:
                return True
            reached_us[side] = max(reached_us[side], last_us)
        return False

    def conflicts(self, other: "_Group") -> bool:
        def differ(mine: set[str], theirs: set[str]) -> bool:
            return bool(mine and theirs and not mine & theirs)

        # A member that is re-added gets a new id, and one that moves a new URL. Not both.
        new_id, new_name = differ(self.ids, other.ids), differ(self.names, other.names)
        changes = new_id + new_name + differ(self.urls, other.urls)
        if differ(self.given, other.given) or changes > 1:
            return True
        # In one paste: another name with its own data, or another id at an earlier time.
        has_own_data = new_name and differ(self.folders, other.folders)
        is_earlier = new_id and (self.has_stepped_back or other.has_stepped_back)
        return has_own_data or is_earlier or (changes == 1 and self.overlaps(other))

    def absorb(self, other: "_Group") -> None:
        other.absorbed_by = self
        self.streams += other.streams
        self.first_us = min(self.first_us, other.first_us)
        self.last_us = max(self.last_us, other.last_us)
        self.given |= other.given
        self.ids |= other.ids
        self.names |= other.names
        self.urls |= other.urls
        self.folders |= other.folders


def _place(stream: Stream) -> str:
    log = stream.file.log
    label = stream.label
    if ".log" in label:
        label = pod_of(label) or stem_of(label)
    return label or pod_of(log.path) or log.origin.host


def _ties(
    stream: Stream, copies: Collection[tuple[int, int]], own_folders: Collection[str]
) -> Iterator[tuple[Hashable, bool]]:
    """Yield each key that could join a stream to others, and whether it holds if they overlap."""
    log = stream.file.log
    yield (live_path(log.path), stream.label), True
    if log.origin.name:
        yield ("given", log.origin.name, stream.label), True
    yield from ((pair, True) for pair in copies if stream.number in pair)
    if place := _place(stream):
        yield ("place", log.origin.host, place), False
    if stream.member_id and stream.member_id != _DEFAULT_MEMBER_ID:
        yield ("id", stream.member_id), stream.is_throwaway
    if stream.peer_url and "localhost" not in stream.peer_url:
        yield ("url", stream.name, stream.peer_url), False
    if (folder := dirname(log.path)) in own_folders:
        yield ("folder", folder, stream.label), False


def resolve_nodes(streams: Sequence[Stream], copies: Collection[tuple[int, int]]) -> list[Node]:
    ordered = sorted(streams, key=lambda stream: stream.file.log.origin.position)
    etcd = [stream for stream in ordered if stream.first_us]
    groups = {stream: _Group(stream) for stream in etcd}
    tied: dict[Hashable, list[_Group]] = defaultdict(list)
    # A folder that is named after a member holds that member's files, whatever their names.
    folders = ((dirname(stream.file.log.path), stream.name) for stream in etcd if stream.name)
    own_folders = {folder for folder, name in folders if basename(folder) == name}
    for stream in sorted(etcd, key=lambda stream: stream.is_throwaway):  # its member comes first
        for tie, firm in _ties(stream, copies, own_folders):
            mine = groups[stream].root()
            tied[tie] = list(dict.fromkeys(group.root() for group in tied[tie]))
            fits = (g for g in reversed(tied[tie]) if g is not mine and not g.conflicts(mine))
            if other := next((g for g in fits if firm or not g.overlaps(mine)), None):
                other.absorb(mine)
            else:
                tied[tie].append(mine)

    # Other programs' lines go with the etcd that shares their prefix, or else their file.
    hosts: dict[Hashable, _Group] = {}
    for stream in etcd:
        path = live_path(stream.file.log.path)
        for key in ((path, stream.label), path):
            hosts.setdefault(key, groups[stream].root())
    witnesses = [stream for stream in ordered if stream.file.log.is_witness]
    for stream in ordered:
        if not stream.first_us and not stream.file.log.is_witness:
            path = live_path(stream.file.log.path)
            if host := hosts.get((path, stream.label)) or hosts.get(path):
                host.streams.append(stream)
                groups[stream] = host
            elif etcd:  # a file with no record is no member
                witnesses.append(stream)
            else:  # every row must have a node
                groups[stream] = hosts.setdefault(path, _Group(stream))

    found = list(dict.fromkeys(groups[stream].root() for stream in ordered if stream in groups))
    if not found and (statuses := [s for s in witnesses if s.file.log.tells_of_members]):
        return [Node("status", tuple(statuses))]  # every row must have a node
    for witness in witnesses if found else ():  # never a node of its own
        home = home_of(witness, [group.streams for group in found])
        witness.is_placed = home is not None
        found[home or 0].streams.append(witness)
    nodes = [Node("", tuple(sorted(g.streams, key=lambda s: s.first_us))) for g in found]
    return [Node(name, node.streams) for name, node in zip(_names(nodes), nodes, strict=True)]


def _candidates(node: Node) -> list[str]:
    stream = next((s for s in reversed(node.streams) if not s.is_throwaway), node.streams[-1])
    log = stream.file.log
    given = next(filter(None, (s.file.log.origin.name for s in node.streams)), "")
    place = next(filter(None, (_place(s) for s in reversed(node.streams) if s.first_us)), "")
    stem = stem_of(log.path.removeprefix(f"{log.origin.host}:"))
    folders = [f"{folder.name}/{place or stem}" for folder in PurePosixPath(log.path).parents]
    names = [given, node.latest("name"), place, log.origin.host, stem, *folders[:-1]]
    return [name[:_MAX_NAME_CHARS] for name in names if name]


def _names(nodes: Sequence[Node]) -> list[str]:
    """Return a unique name for each node: its first candidate that no other node has."""
    candidates = [_candidates(node) for node in nodes]
    claims = Counter(name for names in candidates for name in set(names))
    firsts = Counter(names[0] for names in candidates)
    taken: list[str] = []
    for names in candidates:
        unique = names[:1] if firsts[names[0]] == 1 else [n for n in names if claims[n] == 1]
        name = next(iter(unique), names[0])
        numbered = (f"{name}#{number}" for number in range(2, len(nodes) + 2))
        taken.append(name if name not in taken else next(n for n in numbered if n not in taken))
    return taken
