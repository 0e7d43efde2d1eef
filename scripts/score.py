"""Score the diagnosis on cases whose fault is known: score.py [--golden] FOLDER...

Each FOLDER holds one folder per case, with its logs and a `truth.json`; tests/data/README.md has
the format. With --golden, also write each FOLDER's findings to its golden.txt.
"""

import argparse
import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from etcdtui.analysis.intake import Intake
from etcdtui.analysis.scope import Scope
from etcdtui.diagnosis.known_failures import is_failure
from etcdtui.index.loading.loader import Loader
from etcdtui.index.workers.pool import Workers
from etcdtui.output.json import report_object
from etcdtui.output.naming import DisplayNames
from etcdtui.output.report import report_lines
from etcdtui.report.analyst import Digest, digest_of
from etcdtui.sources.opening import open_sources
from etcdtui.sources.options import Reading

SLACK = timedelta(seconds=10)
VAGUE_CAUSES = ("member-down", "unexplained")  # true of the right member, whatever ails it
MEMORY_BYTES = 1 << 30


def sources_of(case: Path) -> list[Path]:
    return sorted(path for path in case.iterdir() if path.name != "truth.json")


def digest_from(sources: list[Path]) -> Digest:
    workers = Workers(0)
    opened = open_sources(list(map(str, sources)), Reading(MEMORY_BYTES, with_witnesses=True))
    loader, intake = Loader(opened, workers, MEMORY_BYTES, is_failure=is_failure), Intake(workers)
    intake.prepare(loader)
    return digest_of(intake, loader.load(on_the_way=intake.keep_up))


def report_on(sources: list[Path]) -> dict:
    """`report --json` and its text, in this process: a thousand commands would take minutes."""
    report = digest_from(sources).report(Scope())
    # Paths hold the case's name, which must not count as something that the report says.
    text = "\n".join(report_lines(report, DisplayNames(), in_full=True)).replace(
        str(sources[0].parent), ""
    )
    brief = "\n".join(report_lines(report, DisplayNames(), in_full=False))
    return report_object(report) | {"text": text.lower(), "brief": brief}


def alarms_in(report: dict) -> list[dict]:
    return [finding for finding in report["findings"] if finding["severity"] != "info"]


def truth_of(case: Path) -> dict:
    truth = json.loads((case / "truth.json").read_text())
    for fault in truth["faults"]:
        # A capture knows which member a client was talking to, but that member is not at fault.
        if fault["cause"] in ("client-tls-failure", "auth-failure", "overload"):
            fault["cause"], fault["members"] = fault["cause"].removeprefix("client-"), []
        fault["causes"] = [fault["cause"], *fault.get("or", [])]
        client = fault.get("client", "")
        fault["mentions"] = [text for text in fault.get("mentions", []) if text not in client]
    return truth


def is_about(finding: dict, fault: dict) -> bool:
    """The right cause and nodes, starting within ten seconds of the fault."""
    is_lookalike = finding["cause"] in fault.get("indistinguishable_from", [])
    is_hedged = is_lookalike and fault["cause"] in finding["alternatives"]
    if finding["cause"] not in fault["causes"] and not is_hedged:
        return False
    if finding["severity"] == "info" and not fault.get("may_be_info"):
        return False
    if fault["members"] and set(finding["nodes"]) != set(fault["members"]):
        return False
    if "start" not in fault:
        return True
    start, begun, ended = map(
        datetime.fromisoformat, (finding["start"], fault["start"], fault["end"])
    )
    return begun - SLACK <= start <= ended + SLACK


def confidently_wrong(report: dict, truth: dict) -> list[dict]:
    """Alarms of high confidence that blame an innocent member, or a cause that no fault has."""

    def could_be(alarm: dict, fault: dict) -> bool:
        is_guilty = not fault["members"] or set(alarm["nodes"]) <= set(fault["members"])
        return is_guilty and alarm["cause"] in (*fault["causes"], *VAGUE_CAUSES)

    return [
        alarm
        for alarm in alarms_in(report)
        if alarm["confidence"] == "high" and not any(could_be(alarm, f) for f in truth["faults"])
    ]


def _quotes(finding: dict, mentions: list[str]) -> bool:
    evidence = [each["text"] for each in finding["evidence"]]
    said = " ".join([finding["summary"], *evidence, *finding["next_steps"]]).lower()
    return all(mention.lower() in said for mention in mentions)


def misses(report: dict, truth: dict) -> Iterator[str]:
    for alarm in confidently_wrong(report, truth):
        yield f"confidently wrong: {in_brief(alarm)}"
    if truth.get("undecidable"):
        return
    for fault in truth["faults"]:
        found = [finding for finding in report["findings"] if is_about(finding, fault)]
        if not found:
            yield f"no {fault['cause']} on {fault['members']} at {fault.get('start')}"
        elif not any(_quotes(finding, fault["mentions"]) for finding in found):
            yield f"{fault['cause']} doesn't quote {fault['mentions']}"
    if len(alarms_in(report)) > len(truth["faults"]) and not truth.get("other_alarms"):
        yield "more alarms than faults"
    if truth.get("over") and any(alarm["state"] != "over" for alarm in alarms_in(report)):
        yield "an alarm is not over"
    for finding in report["findings"]:
        if finding["cause"] in truth.get("never", []):
            yield f"has {finding['cause']}"
    yield from (
        f"doesn't say {s!r}" for s in truth.get("says", []) if s.lower() not in report["text"]
    )
    yield from (f"says {s!r}" for s in truth.get("never_says", []) if s.lower() in report["text"])
    starts = {node["name"]: node["starts"] for node in report["nodes"]}
    if "nodes" in truth and truth["nodes"] not in (len(starts), sorted(starts)):
        yield f"the nodes are {sorted(starts)}"
    if not truth.get("starts", {}).items() <= starts.items():
        yield f"the starts are {starts}"


def in_brief(finding: dict) -> str:
    words = [finding["severity"], finding["cause"], ",".join(sorted(finding["nodes"])) or "-"]
    # A file's time is that of the checkout. A saved scrape ends then too, but has a true start.
    is_in_a_log = finding["evidence"][0]["file"].endswith((".log", ".log.gz"))
    is_instant = finding["start"] == finding["end"]
    starts_at_file_time = finding["has_file_time"] and (is_in_a_log or is_instant)
    start = "(file time)" if starts_at_file_time else finding["start"][11:19]
    return " ".join([*words, finding["confidence"], start])


def golden_line(case: Path, report: dict) -> str:
    """Return a case's alarms in brief. A guess where the logs can't tell is never pinned."""
    truth = truth_of(case)
    found = (any(is_about(each, fault) for each in report["findings"]) for fault in truth["faults"])
    if truth.get("undecidable") and not all(found):
        return f"{case.name}: the logs can't tell"
    alarms = (f"{in_brief(alarm)} {alarm['state']}" for alarm in alarms_in(report))
    return f"{case.name}: {'; '.join(alarms) or 'no alarm'}"


def score(folder: Path, write_golden: bool) -> None:
    cases = sorted(truth.parent for truth in folder.glob("*/truth.json"))
    golden, partial, partly_right, wrong = [], 0, 0, 0
    for case in cases:
        truth, sources = truth_of(case), sources_of(case)
        report = report_on(sources)
        wrong += bool(confidently_wrong(report, truth))
        if missed := list(misses(report, truth)):
            print(f"{golden_line(case, report)}\n    {'; '.join(missed)}")
        else:
            golden.append(golden_line(case, report))
        for missing in sources if len(sources) > 2 else []:
            report = report_on([source for source in sources if source != missing])
            partial += 1
            partly_right += not any(misses(report, truth))
            for alarm in confidently_wrong(report, truth):
                wrong += 1
                print(f"{case.name} without {missing.name}: confidently wrong: {in_brief(alarm)}")
    print(
        f"{folder}: {len(golden)} of {len(cases)} right; with one log left out, "
        f"{partly_right} of {partial}; {wrong} confidently wrong"
    )
    if write_golden:  # only the right answers: a wrong one is never pinned as expected
        (folder / "golden.txt").write_text("".join(f"{line}\n" for line in golden))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--golden", action="store_true")
    arguments = parser.parse_args()
    for each in arguments.folders:
        score(each, arguments.golden)
