"""Versions that the etcd project warns about, in its changelogs and its robustness tests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from etcdtui import units
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.config.starts import Start
from etcdtui.diagnosis.candidate import Candidate
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.detectors.settings import latest_starts, note


@dataclass(frozen=True)
class Advisory:
    text: str
    source: str
    fixed_in: dict[int, int]  # for each minor version that has it, the patch that fixes it
    since: tuple[int, int] = (0, 0)


_ADVISORIES = (
    Advisory("Members can silently diverge after a kill under load", "issue 13766", {5: 3}),
    Advisory("A lone member can lose a write in a crash", "issue 14370", {4: 21, 5: 5}),
    Advisory("With auth enabled, members can diverge", "issue 14571", {4: 22, 5: 6}),
    Advisory("Revisions can diverge after a crash during a defrag", "issue 14685", {5: 6}),
    Advisory("A watch can go back in time after a partition", "issue 15271", {4: 25, 5: 8}),
    Advisory(
        "Revisions can go back after a crash during compaction", "issue 17780", {4: 32, 5: 14}
    ),
    Advisory(
        "A watch can lose events around a compaction", "issues 18089 and 19179", {4: 36, 5: 18}
    ),
    Advisory(
        "A defrag during an incoming snapshot can corrupt data",
        "pull request 20653",
        {4: 38, 5: 23, 6: 5},
    ),
    Advisory("--force-new-cluster can leave other members behind", "changelog", {5: 22, 6: 1}),
    Advisory("--force-new-cluster can leave learners behind", "changelog", {5: 25, 6: 6}),
    Advisory(
        "Reads can be stale after the process is paused",
        "issue 20418",
        {4: 42, 5: 28, 6: 9},
        (4, 20),
    ),
    Advisory(
        "etcd's own authorization can be bypassed",
        "CVE-2026-33413 and CVE-2026-33343",
        {4: 42, 5: 28, 6: 9},
    ),
    Advisory(
        "A put in a transaction can bypass etcd's own authorization",
        "pull request 21682",
        {4: 44, 5: 30, 6: 11},
    ),
    Advisory(
        "A watch can leak keys past etcd's own authorization",
        "GHSA-xg4h-6gfc-h4m8",
        {5: 33, 6: 14, 7: 1},
    ),
)
_UPGRADE_FROM = {5: 32, 6: 11}  # the least patch from which the next minor version is safe


def _lines(minor: int, patch: int) -> Iterator[str]:
    if minor <= 4:
        yield f"3.{minor} is past its end of life, and gets no more fixes"
    for advisory in _ADVISORIES:
        fixed = advisory.fixed_in.get(minor, 0)
        if patch < fixed and (minor, patch) >= advisory.since:
            yield f"{advisory.text} ({advisory.source}). Fixed in 3.{minor}.{fixed}"
    if patch < (least := _UPGRADE_FROM.get(minor, 0)):
        yield (
            f"An upgrade to 3.{minor + 1} can fail (etcd's upgrade guide). "
            f"Go to 3.{minor}.{least} or later first"
        )


def advisories(facts: Facts) -> Iterator[Candidate]:
    """Yield a note for each running version that has known issues."""
    running: dict[str, dict[Member, Start]] = {}
    for member, start in latest_starts(facts).items():
        running.setdefault(str(start.settings.get("etcd-version")), {})[member] = start
    for version, starts in running.items():
        parts = re.match(r"3\.(\d{1,3})\.(\d{1,3})", version)
        if parts and (lines := list(_lines(int(parts[1]), int(parts[2])))):
            title = f"etcd {version} has {units.count(len(lines), 'known issue')}"
            yield note(Cause.VERSION_ADVISORY, title, starts, lines)
