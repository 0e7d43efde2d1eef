"""A slow request in words, and as JSON, whose field names are public."""

from collections.abc import Iterable, Iterator

from etcdtui import units
from etcdtui.analysis.requests.detail import Request
from etcdtui.index.storage.records import Records
from etcdtui.output.naming import DisplayNames
from etcdtui.output.safe import Object, dumps, visible
from etcdtui.parsing.gotime import time_text
from etcdtui.parsing.requests import Step
from etcdtui.parsing.steps import NOT_LISTED, step_info


def breakdown(request: Request) -> list[tuple[Step, float]]:
    """Return each step with its share of the time, and last the time that no step has."""
    steps = [*request.steps, Step(NOT_LISTED, request.unaccounted_ms)] if request.traced else []
    return [(step, min(1.0, step.duration_ms / (request.duration_ms or 1))) for step in steps]


def request_facts(request: Request) -> list[str]:
    facts = [
        request.operation,
        request.error and f"error: {request.error}",
        request.client and f"client {request.client}",
        request.request_bytes and f"{units.size(request.request_bytes)} in",
        request.response_bytes and f"{units.size(request.response_bytes)} out",
        request.keys and request.keys > 1 and f"{request.keys:,} keys",
    ]
    return [str(fact) for fact in facts if fact]


def lines(records: Records, requests: Iterable[Request], naming: DisplayNames) -> Iterator[str]:
    for request in requests:
        time, node = naming.clock(request.start_us, True, True), records.nodes[request.node].name
        facts = " · ".join([*request_facts(request), str(request.places[0])])
        yield visible(f"{units.duration(request.duration_ms):>6}  {node}  {time}  {request.title}")
        yield visible(f"        {facts}")
        for step, share in breakdown(request):
            took, meaning = units.duration(step.duration_ms), step_info(step.name).meaning
            line = f"        {took:>6} {share:4.0%}  {step.name}"
            yield visible(f"{line}: {meaning}" if meaning else line)
        if not request.traced:
            yield "        etcd wrote a warning but no trace, so there are no steps"


def request_object(records: Records, request: Request) -> Object:
    places = [{"file": file, "line": line} for file, line in request.places]
    return {
        "time": time_text(request.start_us),
        "node": records.nodes[request.node].name,
        "operation": request.operation,
        "verb": request.verb or None,
        "duration_ms": round(request.duration_ms, 6),
        "traced": request.traced,
        "read_index_round": request.is_round,
        "failed": request.failed,
        "error": request.error or None,
        "steps": [{"name": name, "duration_ms": round(ms, 6)} for name, ms in request.steps],
        "unaccounted_ms": round(request.unaccounted_ms, 6) if request.traced else None,
        "key": request.key or None,
        "resource": request.resource or None,
        "namespace": request.namespace or None,
        "client": request.client or None,
        "request_bytes": request.request_bytes,
        "response_bytes": request.response_bytes,
        **places[0],
        "records": places,
    }


def json_lines(records: Records, requests: Iterable[Request]) -> Iterator[str]:
    return (dumps(request_object(records, request)) for request in requests)
