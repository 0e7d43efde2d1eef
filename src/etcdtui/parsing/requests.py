"""The text inside a slow request's records: steps, protobuf text, and Kubernetes keys."""

import re
from typing import Any, NamedTuple

from etcdtui.parsing.formats import unquote_go
from etcdtui.parsing.gotime import parse_duration_ms

_QUOTED = r'"((?:[^"\\]++|\\.)*+)"'
_KEY = re.compile(rf"key:(?<!\wkey:){_QUOTED}(?: +range_end:{_QUOTED})?")
_TRACE_KEY = re.compile(
    r"range_begin:(.*?); range_end:(.*?); (?=\w+:|\})|[{ ]key:(.*?); (?=\w+:|\})", re.S
)
_ENTRY = re.compile(r"(?:header:[<{][^>}]*+[>}] +)?(\w+):")
_CREATES = re.compile(r" mod_revision:0\b")  # from 3.7, with no space after it
_MOST_PREFIX_CHARS = 300
_ROOTS = ("registry", "kubernetes.io", "openshift.io")
_STORED_AS = {
    "minions": "nodes",
    "controllers": "replicationcontrollers",
    "ingress": "ingresses",
    "services/specs": "services",
    "services/endpoints": "endpoints",
}
# A custom resource with one of these names keeps its group, as kubectl writes it.
_BUILT_IN = {
    *("clusterrolebindings", "clusterroles", "configmaps", "cronjobs", "daemonsets", "deployments"),
    *("endpoints", "endpointslices", "events", "ingresses", "jobs", "leases", "namespaces"),
    *("networkpolicies", "nodes", "persistentvolumeclaims", "persistentvolumes", "pods"),
    *("replicasets", "rolebindings", "roles", "secrets", "serviceaccounts", "services"),
    *("statefulsets", "storageclasses", "volumeattachments"),
}
_TWO_SEGMENTS = ("services", "oauth", "ranges")


class Step(NamedTuple):
    name: str
    duration_ms: float


class Target(NamedTuple):
    key: str
    range_end: str = ""


def text_of(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else ""


def steps_of(fields: dict[str, Any]) -> list[Step]:
    steps = []
    for text in raw if isinstance(raw := fields.get("steps"), list) else ():
        head, found, duration = str(text).rpartition(" (duration: ")
        try:  # nearly every step is in milliseconds
            took_ms: float | None = float(duration.removesuffix("ms)"))
        except ValueError:
            took_ms = parse_duration_ms(duration[:-1])
        if found and took_ms is not None and 0 <= took_ms < 1e15:
            steps.append(Step(head.partition("'")[2].partition("' ")[0].rstrip("'"), took_ms))
    return steps


def content_of(fields: dict[str, Any]) -> str:
    """Return the request as protobuf text, from the warning or the stats."""
    return text_of(fields, "request") or text_of(fields, "request content")


def target_in(content: str) -> Target | None:
    if not (found := _KEY.search(content)):
        return None
    key, range_end = found.groups("")
    return Target(unquote_go(key), range_end and unquote_go(range_end))


def target_of(fields: dict[str, Any]) -> Target | None:
    if ("request" in fields or "request content" in fields) and (content := content_of(fields)):
        return target_in(content)
    detail, steps = text_of(fields, "detail"), fields.get("steps")
    if detail.startswith("{read_only") or not detail:  # a transaction's key may be in a step
        detail = " ".join(map(str, steps)) if isinstance(steps, list) else ""
        if "req_type" not in detail:
            return None
    found = _TRACE_KEY.search(detail, 0, 4096)
    return Target(found[1] or found[3] or "", found[2] or "") if found else None


def entry_of(content: str) -> str:
    """Return the type of a raft entry: txn, put, lease_grant and so on."""
    found = _ENTRY.match(content)
    return found[1] if found else ""


def write_verb(content: str) -> str:
    """Return what Kubernetes meant by a transaction: create, update, delete, or ""."""
    success = content.partition("success:")[2].partition("failure:")[0]
    if "request_put:" in success:
        return "create" if _CREATES.search(content) else "update"
    return "delete" if "request_delete_range:" in success else ""


def place_of(target: Target) -> tuple[str, str]:
    """Return the Kubernetes resource and namespace, each "" if the key has none."""
    # On a list's later pages the key is only a position; the scope is in range_end.
    key = target.range_end[:-1] + "/" if target.range_end.endswith("0") else target.key
    folder, _, name = key.rpartition("/")
    # The last segment is an object's name, unless no resource has come before it.
    depth, parent = folder.count("/"), folder.rpartition("/")[2]
    is_resource = depth < 2 or (depth == 2 and ("." in parent or parent in _TWO_SEGMENTS))
    return _place((key if name and is_resource else folder).split("/"))


def prefix_of(key: str, resource: str, namespace: str) -> str:
    """Return a key cut after its resource and namespace, which tells whose workload it is.

    Outside Kubernetes it is cut after two segments, or sooner at a number, which is often an id.
    """
    segments = key[:_MOST_PREFIX_CHARS].split("/")
    if namespace and namespace in segments[3:]:
        return "/".join(segments[: segments.index(namespace, 3) + 1]) + "/"
    if resource and not namespace:
        return "/".join(segments if len(segments) < 4 else [*segments[:-1], ""])
    kept = min(len(segments) - 1, 2 + (not segments[0]))
    prefix = "/".join([*segments[:kept], ""]) if any(segments[:kept]) else "/".join(segments)
    return re.sub(r"(?<![A-Za-z])\d.*|\d\d.*", "…", prefix, flags=re.S)


def _place(segments: list[str]) -> tuple[str, str]:
    root = next((i for i, segment in enumerate(segments[:3]) if segment in _ROOTS), None)
    if root is None or not (rest := segments[root + 1 :]):
        return "", ""
    if "." in rest[0] and len(rest) > 1:  # an API group
        group, resource, *rest = rest
        return f"{resource}.{group}" if resource in _BUILT_IN else resource, "".join(rest[:1])
    if rest[0] in _TWO_SEGMENTS and len(rest) > 1:
        rest = ["/".join(rest[:2]), *rest[2:]]
    return _STORED_AS.get(rest[0], rest[0]), rest[1] if len(rest) > 1 else ""


def spellings(resource: str) -> list[str]:
    """Return the ways in which a resource can appear in keys."""
    name, dot, group = resource.partition(".")
    if dot:
        return [f"{group}/{name}"]
    return [resource, *(stored for stored, known in _STORED_AS.items() if known == resource)]
