"""Members that refuse each other: certificates and cluster ids. Both sides complain."""

from collections.abc import Iterator

import numpy as np

from etcdtui import units
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.signs import Problem, Signs, address_code
from etcdtui.analysis.findings.case import Case, common_member, names
from etcdtui.analysis.findings.finding import Confidence, Evidence, Finding, Severity
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.gotime import SECOND_US

_CERTS = (Problem.OUR_CERT, Problem.THEIR_CERT)
_RETRIES = 20  # a peer retries many times a second; a stray client doesn't


def _claim(case: Case, cause: str, burst: Signs, members: list[Member]) -> None:
    """Such a fault begins and ends with a restart, which is part of it."""
    case.claim(cause, burst.first_us - 5 * SECOND_US, burst.last_us + 5 * SECOND_US, members)
    case.claim(cause, burst.first_us, burst.last_us, members)


def cluster_id_mismatch(case: Case) -> Iterator[Finding]:
    """The member at fault is the one whose cluster id is in the minority."""
    signs = case.signs.of(Topic.WRONG_CLUSTER) + case.signs.saying(Problem.WRONG_CLUSTER)
    for burst in signs.bursts(30):
        strays = [
            (member, start)
            for member in case.roster.logged
            for start in [s for s in member.starts if s.time_us <= burst.first_us + SECOND_US][-1:]
            if start.cluster_id not in ("", case.roster.cluster_id)
        ]
        members = [member for member, _ in strays] or common_member(case.links(burst))
        if len(members) == 2 and not strays and case.roster.size > 2:
            members = case.subjects(burst)  # the writer gets on with its other peers
        evidence = [
            Evidence(
                f"Requests refused for the wrong cluster id: {case.tally(burst.per_node())}",
                burst.sample(),
            )
        ]
        for member, start in strays:
            text = (
                f"{member.name} started in cluster {start.cluster_id}, not {case.roster.cluster_id}"
            )
            evidence.append(Evidence(text, [start.row]))
        _claim(case, "cluster-id-mismatch", burst, members)
        who = names(members) or "A member"
        finding = Finding(
            cause="cluster-id-mismatch",
            title=f"{who} belongs to another cluster",
            members=members,
            start_us=burst.first_us,
            end_us=burst.last_us,
            severity=Severity.CRITICAL,
            evidence=evidence,
            next_steps=[
                "Check its --initial-cluster, and whether its data was wiped or restored",
                "Remove it, empty its data, and add it with --initial-cluster-state=existing",
            ],
        )
        sure = len(members) == 1 and (strays or len(case.links(burst)) > 1)
        yield finding if sure else finding.doubt(Confidence.MEDIUM, decide=case.add_logs())


def _between_peers(case: Case) -> Signs:
    """Failed handshakes with the peer named, where its address gives it away."""
    failed = case.signs.saying(*_CERTS)
    table = failed.table.copy()
    for member in case.roster.members:
        if member.peer_url and member.ids:
            theirs = (table["address"] == address_code(member.peer_url)) & (
                table["node"] != member.node
            )
            table["peer"][theirs] = member.ids[0]
    failed = Signs(table)
    dialled = failed.of(Topic.LINK_DOWN, Topic.UNREACHABLE, Topic.REJECTED_PEER)
    # Before 3.5.15 the message doesn't name the port, and a peer's host runs clients too.
    either = failed.of(Topic.REJECTED).where(failed.of(Topic.REJECTED)["peer"] != 0)
    client = np.array(["client" in kind.template for kind in case.records.kinds])
    either = either.where(~client[case.records.kind[either["row"]]])
    trouble = case.signs.of(Topic.LINK_DOWN, Topic.UNREACHABLE, Topic.CAMPAIGN)
    for burst in either.bursts(30):
        if trouble.between(burst.first_us - 2 * SECOND_US, burst.last_us):
            dialled += burst
    return dialled


def peer_tls_failure(case: Case) -> Iterator[Finding]:
    """`x509` means that we refused their certificate, `remote error` that they refused ours."""
    for burst in _between_peers(case).bursts(30):
        if len(burst) < _RETRIES and not burst.of(Topic.LINK_DOWN, Topic.UNREACHABLE):
            continue
        refusing, refused = burst.saying(Problem.THEIR_CERT), burst.saying(Problem.OUR_CERT)
        holders = list(dict.fromkeys([*case.subjects(refusing), *case.writers(refused)]))
        common = common_member(case.links(burst))
        members = common if len(common) == 1 else holders
        evidence = [
            Evidence(f"{text}: {case.tally(found.per_node())}", found.sample())
            for text, found in (
                ("Refused a peer's certificate", refusing),
                ("Had its own certificate refused", refused),
            )
            if found
        ]
        _claim(case, "tls-failure", burst, members)
        who = names(members) or "a peer"
        finding = Finding(
            cause="tls-failure",
            title=f"Peer TLS fails for {who}",
            members=members,
            start_us=burst.first_us,
            end_us=burst.last_us,
            severity=Severity.CRITICAL,
            evidence=evidence,
            next_steps=[
                f"openssl x509 -noout -text -in peer.crt on {who}: check dates, names and CA"
            ],
        )
        yield finding if members else finding.doubt(Confidence.MEDIUM, decide=case.add_logs())


def client_tls_failure(case: Case) -> Iterator[Finding]:
    """Handshakes that keep failing on the client port. A bare EOF is only a port probe."""
    failed = case.unexplained(case.signs.of(Topic.REJECTED).saying(*_CERTS), "tls-failure")
    if len(failed) < _RETRIES // 4:
        return
    members = case.writers(failed.saying(Problem.OUR_CERT))
    title = (
        f"Clients refuse the certificate of {names(members)}"
        if members
        else "A client's certificate is refused"
    )
    text = f"{units.count(len(failed), 'failed handshake')}: {case.tally(failed.per_node())}"
    busiest = max(map(len, failed.bursts(60)))
    finding = Finding(
        cause="tls-failure",
        title=title,
        members=members,
        start_us=failed.first_us,
        end_us=failed.last_us,
        severity=Severity.WARNING if busiest >= _RETRIES else Severity.INFO,
        evidence=[Evidence(text, failed.sample())],
        next_steps=["remote-addr is the client; check both certificates' dates, names and CA"],
        standing=True,
    )
    yield finding.doubt(Confidence.MEDIUM)
