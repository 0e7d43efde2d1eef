"""Score the diagnosis on captures whose fault is known: score.py FOLDER...

Each folder holds one folder per capture, with a log per member and `truth.json`.
"""

import json
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

SLACK = timedelta(seconds=10)


def alarms(logs: list[Path]) -> list[dict]:
    command = [sys.executable, "-m", "etcdtui", "report", "--json", *map(str, logs)]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return [finding for finding in report["findings"] if finding["severity"] != "info"]


def names(finding: dict, fault: dict) -> bool:
    """The right cause and nodes, starting within ten seconds of the fault."""
    start, begun, ended = map(
        datetime.fromisoformat, (finding["start"], fault["start"], fault["end"])
    )
    nodes = not fault["members"] or set(finding["nodes"]) == set(fault["members"])
    return finding["cause"] == fault["cause"] and nodes and begun - SLACK <= start <= ended + SLACK


def is_right(found: list[dict], faults: list[dict]) -> bool:
    return len(found) == len(faults) and all(
        any(names(f, fault) for f in found) for fault in faults
    )


def confidently_wrong(found: list[dict], faults: list[dict]) -> list[dict]:
    return [f for f in found if f["confidence"] == "high" and not any(names(f, x) for x in faults)]


def _said(found: list[dict]) -> list[tuple]:
    return [(f["cause"], f["nodes"], f["confidence"], f["start"][14:19]) for f in found]


def main() -> None:
    cases = [
        truth for folder in sys.argv[1:] for truth in sorted(Path(folder).glob("*/truth.json"))
    ]
    right = partial = partly_right = wrong = 0
    for truth in cases:
        faults, logs = json.loads(truth.read_text())["faults"], sorted(truth.parent.glob("*.log*"))
        wanted = [(fault["cause"], fault["members"], fault["start"][14:19]) for fault in faults]
        found = alarms(logs)
        right += is_right(found, faults)
        if not is_right(found, faults):
            print(f"{truth.parent.name}: wanted {wanted}, said {_said(found)}")
        for missing in logs:
            found = alarms([log for log in logs if log != missing])
            partial, partly_right = partial + 1, partly_right + is_right(found, faults)
            if sure := confidently_wrong(found, faults):
                wrong += 1
                print(f"{truth.parent.name} without {missing.name}: said {_said(sure)}")
    print(f"all logs: {right} of {len(cases)} right")
    print(f"one log left out: {partly_right} of {partial} right, {wrong} confidently wrong")


if __name__ == "__main__":
    main()
