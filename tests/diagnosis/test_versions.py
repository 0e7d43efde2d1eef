import re

import pytest
from logbook import Logbook


def advisories(tmp_path, version):
    findings = Logbook(tmp_path, "a", etcd_version=version).findings()
    return [each["text"] for finding in findings for each in finding["evidence"]]


def test_each_advisory_has_its_source_and_its_fix(tmp_path):
    lines = advisories(tmp_path, "3.5.1")
    assert (
        "Members can silently diverge after a kill under load (issue 13766). Fixed in 3.5.3"
        in lines
    )
    assert "Go to 3.5.32 or later first" in lines.pop()
    assert all(
        re.search(r"\((issue|pull request|CVE|GHSA|changelog).*\)\. Fixed in 3\.5\.\d+$", each)
        for each in lines
    )


@pytest.mark.parametrize(
    ("version", "last_words"),
    [
        ("3.4.43", "Fixed in 3.4.44"),
        ("3.4.45", "no more fixes"),
        ("3.6.10", "3.6.11 or later first"),
        ("3.7.0", "Fixed in 3.7.1"),
    ],
)
def test_only_what_applies_is_listed(tmp_path, version, last_words):
    assert advisories(tmp_path, version)[-1].endswith(last_words)
