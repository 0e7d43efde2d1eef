"""Which node a witness's lines are about. A witness belongs to a host, and a host to a member."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from etcdtui.index.storage.streams import Stream
from etcdtui.sources.paths import pod_of, stem_of


def _short(host: str) -> str:
    """Return a host's name without a pod's `etcd-` or a domain."""
    host = host.removeprefix("etcd-").lower()
    return host if host.replace(".", "").isdigit() else host.partition(".")[0]


def _host_names(streams: Sequence[Stream]) -> set[str]:
    names = set()
    for stream in streams:
        log = stream.file.log
        names |= {stream.name, stream.label, pod_of(log.path), stem_of(log.path), log.origin.name}
        host, _, suffix = stream.name.rpartition("-")  # k3s and RKE2 add one
        names.add(host if len(suffix) == 8 else "")
    return set(map(_short, names)) - {"", "etcd"}


def _shared_depth(a: list[str], b: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False))))


def _only_best(scores: Sequence[int]) -> int | None:
    best = max(scores)
    return scores.index(best) if best and scores.count(best) == 1 else None


def home_of(witness: Stream, nodes: Sequence[Sequence[Stream]]) -> int | None:
    """Return the number of the node that a witness's lines are about, or None if it is unclear."""
    log = witness.file.log
    host, name = log.origin.host, log.origin.name
    folders = log.path.split("/")
    in_path = {_short(each.removesuffix(".zip")) for each in folders}
    for each in (pod_of(log.path), *folders):
        in_path.add(_short(each.removeprefix("kube-apiserver-")))
    tests: tuple[Callable[[Sequence[Stream]], int], ...] = (
        lambda own: bool(witness.label) and _short(witness.label) in _host_names(own),
        lambda own: bool(host) and any(s.file.log.origin.host == host for s in own),
        lambda own: bool(name) and any(s.file.log.origin.name == name for s in own),
        lambda own: bool(in_path & _host_names(own)),
        lambda own: max(_shared_depth(s.file.log.path.split("/"), folders) for s in own) + 1,
    )
    etcd = [[stream for stream in own if not stream.file.log.is_witness] for own in nodes]
    # A file of several hosts' lines, or a line that names a host other than its folder's, is
    # placed by name alone.
    names_another = bool(witness.label) and len(nodes) > 1
    for test in tests[:3] if names_another else tests:
        if (home := _only_best([int(test(own)) for own in etcd])) is not None:
            return home
    return None
