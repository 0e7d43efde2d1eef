"""Where a request spent its time: as a bar, and in words."""

from etcdtui import units
from etcdtui.analysis.requests.detail import Request
from etcdtui.output.request_text import breakdown, request_facts
from etcdtui.parsing.steps import Wait, step_info
from etcdtui.ui import text_layout, theme
from etcdtui.ui.text_layout import Line

LEGEND: Line = [
    *(
        span
        for wait, look in theme.WAITS.items()
        for span in (look, (f" {wait.value}  ", "dim"))
        if wait != Wait.UNKNOWN
    ),
    ("─ no steps", "dim"),
]


def step_bar(request: Request, cells: int, shown: range | None = None) -> Line:
    """Return a request's steps as a bar `cells` long, or only the cells in `shown`."""
    first, stop = (shown.start, min(shown.stop, cells)) if shown else (0, cells)
    if not request.traced:
        return [("─" * (stop - first), f"{theme.BAR} {'red' if request.failed else 'dim'}")]
    steps = breakdown(request)
    if cells == 1:
        steps = [(max(steps, key=lambda each: each[1])[0], 1.0)]
    spans, reached, drawn = [], 0.0, first
    for step, share in steps:
        reached = min(1.0, reached + share)
        glyph, style = theme.step_look(step.name)
        end = max(drawn, min(stop, round(reached * cells)))
        spans.append((glyph * (end - drawn), f"{theme.BAR} {style}"))
        drawn = end
    return spans


def title_style(request: Request) -> str:
    return "dim" if request.is_round else "red" if request.failed else ""


def breakdown_lines(request: Request, note: str, width: int, height: int) -> list[Line]:
    file = request.places[0].file.rpartition("/")[2]
    place = f"{file}:{', '.join(str(place.line) for place in request.places)}"
    lines: list[Line] = [text_layout.Rule(" · ".join([place, *request_facts(request)]))]
    lines += text_layout.wrapped(f"Note: {note}", width, "bold")[:2] if note else []
    lines += text_layout.wrapped(request.key[: 2 * width], width)[:2] if request.key else []
    steps = breakdown(request)
    if len(steps) >= (room := height - len(lines)):  # keep the longest, in their order
        longest = sorted(range(len(steps)), key=lambda at: -steps[at][1])[: max(1, room - 1)]
        steps = [steps[at] for at in sorted(longest)]
    worst = max((step.duration_ms for step, _ in steps), default=0)
    for step, share in steps:
        (glyph, style), meaning = theme.step_look(step.name), step_info(step.name).meaning
        figures = f" {units.duration(step.duration_ms):>6} {share:4.0%} "
        line = [
            (f" {glyph}", style),
            (figures + step.name, "bold" if step.duration_ms == worst else ""),
        ]
        fits = text_layout.width_of(line) + len(meaning) + 2 <= width
        if fits or (step.duration_ms < worst and len(lines) + 2 * len(steps) > height):
            lines.append([*line, (f": {meaning}" if meaning else "", "dim")])
        else:
            lines += [line, *text_layout.wrapped(meaning, width, "dim", " " * 15)]
    if not steps:
        why = "etcd wrote a warning but no trace, so there are no steps."
        lines += text_layout.wrapped(why, width, "dim")
    return lines
