"""One request in full, read from its records when it is shown."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from etcdtui.analysis.requests.join import REQUEST, SOURCES
from etcdtui.analysis.requests.parts import response_of
from etcdtui.analysis.requests.subjects import RequestFlag
from etcdtui.analysis.requests.table import Requests
from etcdtui.index.storage.records import Place
from etcdtui.parsing.record import Record
from etcdtui.parsing.request_summary import HEALTH_PROBE
from etcdtui.parsing.requests import Step, steps_of, target_of, text_of

_BEST_FIRST = ("trace", "stats", "warning")
_ROUND, _FAILED = int(RequestFlag.ROUND), int(RequestFlag.FAILED)  # an enum's & is slow


@dataclass(slots=True)
class Request:
    start_us: int
    node: int
    operation: str
    verb: str
    duration_ms: float
    traced: bool
    is_round: bool
    failed: bool
    error: str
    steps: list[Step]
    key: str
    resource: str
    namespace: str
    client: str
    request_bytes: int | None
    response_bytes: int | None
    keys: int | None
    rows: list[int]  # the trace's first, if there is one
    places: list[Place]

    @property
    def end_us(self) -> int:
        return self.start_us + round(self.duration_ms * 1000)

    @property
    def unaccounted_ms(self) -> float:
        return max(0.0, self.duration_ms - sum([took_ms for _, took_ms in self.steps]))

    @property
    def title(self) -> str:
        if self.is_round:
            return "(read-index round, not a request)"
        name = self.key
        if self.resource:
            last = self.key.rpartition("/")[2] if self.verb not in ("list", "count") else ""
            if last == self.resource.partition(".")[0]:
                last = ""
            name = "/".join(filter(None, [self.namespace, last]))
        words = [self.verb or self.operation, self.resource, name]
        if not self.key and self.verb in ("write", "get"):
            words.append("(key not logged)" if self.verb == "write" else HEALTH_PROBE)
        elif not self.key and not self.traced and self.response_bytes is None and not self.failed:
            words.append("(outcome not logged)")
        return " ".join(filter(None, ["FAILED" if self.failed else "", *words]))


def _size(value: Any) -> int | None:
    return value if isinstance(value, int) and value >= 0 else None


def _request(requests: Requests, request: dict[str, Any], found: dict[str, Record]) -> Request:
    """Build a request from its row in the table and its records, in `_BEST_FIRST` order."""
    labels, flags, rows = requests.labels, request["flags"], [request[name] for name in found]
    trace, warning, stats = [found[name].fields if name in found else {} for name in SOURCES]
    target = (stats and target_of(stats)) or (warning and target_of(warning)) or target_of(trace)
    response, best = text_of(warning, "response"), next(iter(found.values()))
    keys, response_bytes, _ = response_of(response)
    return Request(
        start_us=request["start_us"],
        node=request["node"],
        operation=labels[request["operation"]],
        verb=labels[request["verb"]],
        duration_ms=best.took_ms or request["took_ms"],
        traced="trace" in found,
        is_round=bool(flags & _ROUND),
        failed=bool(flags & _FAILED),
        error=text_of(warning, "error") or response.partition("error:")[2],
        steps=steps_of(trace),
        key=target.key if target else "",
        resource=labels[request["resource"]],
        namespace=labels[request["namespace"]],
        client=text_of(stats, "remote"),
        request_bytes=_size(stats.get("request size")),
        response_bytes=_size(stats.get("response size")) or response_bytes or None,
        keys=keys if "range_response_count" in response else None,
        rows=rows,
        places=list(map(requests.records.place, rows)),
    )


def requests_at(requests: Requests, positions: slice) -> Iterator[Request]:
    table, names = requests.table[positions], REQUEST.names or ()
    records = {
        name: iter(requests.records.each(table[name][table[name] >= 0])) for name in _BEST_FIRST
    }
    for values in table.tolist():
        request = dict(zip(names, values, strict=True))
        found = {name: next(records[name]) for name in _BEST_FIRST if request[name] >= 0}
        yield _request(requests, request, found)


def request_at(requests: Requests, position: int) -> Request:
    return next(requests_at(requests, slice(position, int(position) + 1)))
