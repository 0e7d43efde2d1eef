"""TLS handshakes that fail over a certificate.

`x509` in the error means that we refused theirs, and `remote error` that they refused ours. A bare
EOF is only a port probe.
"""

import re
from collections.abc import Iterator
from itertools import islice

from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.links import COMPLAINTS
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.cluster.observe import host_code
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.candidate import Basis, Candidate, Clue, Counted, span_of
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.detectors.pairs import common_members
from etcdtui.diagnosis.detectors.pastes import is_much_of_the_log
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.timing import ALARM_GAP_US, EFFECTS_AFTER_US, QUIET_US, RETRY_GAP_US
from etcdtui.index.storage.streams import first_url
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import MINUTE_US, SECOND_US

_CERTS = (Problem.OUR_CERT, Problem.THEIR_CERT)
_RETRIES = 20  # a peer retries many times a second; a stray client doesn't
_CLIENT_RETRIES = 5
_REASONS = (
    (r"current time \S+ is after ([\w:+-]+)", r"It expired at \1"),
    (r"current time \S+ is before ([\w:+-]+)", r"It is valid only from \1, so check the clocks"),
    (r"has expired or is not yet valid|expired certificate", "It has expired, or a clock is wrong"),
    (r'"([^"\\]+)\\?" does not match any of', r"It doesn't list \1, where it came from"),
    (r"is valid for .*, not ([\w.:-]+)", r"It doesn't list \1"),
    (r"cannot validate certificate for (\S+)", r"It lists no address, and needs \1"),
    (
        r'candidate authority certificate \\*"([^"\\]+)',
        r"It is signed by another \1 than the one that is trusted",
    ),
    (r"unknown (?:certificate )?authority", "It is signed by an authority that is not trusted"),
    (r"incompatible key usage", "Its key usage lacks client or server authentication"),
    (r"provide a certificate|certificate required", "None was presented"),
    (r"revoked", "It has been revoked"),
    (r"certificate authentication failed", "Its name is not one of those allowed"),
)


def _failed_between_peers(facts: Facts) -> Observations:
    """Return the failed handshakes between peers, naming the peer where its address tells."""
    failed = facts.seen(*COMPLAINTS, Topic.REJECTED_PEER, Topic.REJECTED).saying(*_CERTS)
    if not failed:
        return failed
    peers = failed["peer"].copy()
    for member in facts.roster.members:
        if (address := member.peer_url or member.dialled_at) and member.ids:
            is_its_host = failed["address"] == host_code(address)
            peers[is_its_host & (failed["node"] != member.node)] = member.ids[0]
    failed = Observations({**failed.columns, "peer": peers})
    # Where the message doesn't name the port, it may be a client on a peer's host.
    unsaid = failed.of(Topic.REJECTED)
    # Only the peer port checks a certificate against the address that it came from.
    wordings = unsaid.split_by("wording").values()
    misnamed = [same for same in wordings if "DNSNames" in wording.quoted(facts, same.first_row)]
    either = unsaid.where(unsaid["peer"] != 0).excluding(Observations.joined(misnamed))
    trouble = facts.seen(*COMPLAINTS, Topic.CAMPAIGN)
    bursts = either.bursts(RETRY_GAP_US)
    of_peers = [b for b in bursts if trouble.around(b, 2 * SECOND_US, EFFECTS_AFTER_US)]
    return Observations.joined([failed.of(*COMPLAINTS, Topic.REJECTED_PEER), *misnamed, *of_peers])


def _what_is_wrong(words: str) -> str:
    for pattern, reason in _REASONS:
        if found := re.search(pattern, words):
            return found.expand(reason)
    return ""


def _handshakes(facts: Facts, failed: Observations, what: str) -> list[Clue]:
    """Return a clue for each of the two most frequent ways in which handshakes failed."""

    def say(shown: Observations) -> str:
        words = wording.quoted(facts, shown.first_row)
        reason = f". {reason}" if (reason := _what_is_wrong(words)) else ""
        return f"{what} {wording.times(len(shown))} {wording.where(facts, shown)}{reason}: {words}"

    ways = sorted(
        failed.split_by("wording").values(), key=lambda same: (-len(same), same.first_row)
    )
    return [Counted(same, say) for same in ways[:2]]


def _has_expired(facts: Facts, failed: Observations) -> bool:
    words = (wording.quoted(facts, same.first_row) for same in failed.split_by("wording").values())
    return any("expired" in each and " is before " not in each for each in islice(words, 20))


def _are_renewed(facts: Facts, members: list[Member], failed: Observations) -> bool:
    """Return whether each host has had only valid certificates since the failures."""
    for member in members or facts.writers(failed):
        said = facts.states[member].last_word_on("host")
        ends_us = said.status.host.certificates_end_us.values() if said and said.status.host else ()
        if not said or said.status.time_us < failed.last_us:
            return False
        if min(ends_us, default=0) < said.status.time_us:
            return False
    return True


def _are_linked_again(facts: Facts, members: list[Member], failed: Observations) -> bool:
    """Return whether each member has made a new connection since, which takes a handshake."""
    since = facts.seen(Topic.LINK_UP).between(failed.last_us - SECOND_US, facts.end_us)
    return bool(members) and all(since.about(*member.ids) for member in members)


def between_peers(facts: Facts) -> Iterator[Candidate]:
    """Yield each period in which peers refused a member's certificate."""
    for burst in _failed_between_peers(facts).bursts(RETRY_GAP_US):
        missed = facts.seen(*COMPLAINTS).around(burst, EFFECTS_AFTER_US, EFFECTS_AFTER_US)
        has_hurt = missed.about(*set(burst["peer"].tolist()))
        if len(burst) < _RETRIES and not has_hurt and not is_much_of_the_log(facts, burst):
            continue
        refusing, refused = burst.saying(Problem.THEIR_CERT), burst.saying(Problem.OUR_CERT)
        holders = facts.roster.in_order([*facts.subjects(refusing), *facts.writers(refused)])
        common = common_members(facts, burst)
        members = common if len(common) == 1 else holders
        has_expired = _has_expired(facts, burst)
        is_renewed = has_expired and _are_renewed(facts, members, burst)
        yield Candidate(
            Cause.TLS_FAILURE,
            members,
            *span_of(burst),
            Basis.DIRECT if members else Basis.INDIRECT,
            [
                *_handshakes(facts, refusing, "A peer's certificate was refused"),
                *_handshakes(facts, refused, "A peer refused the member's own certificate"),
            ],
            title="Peers refuse the certificate of {members}"
            if members
            else "A peer's certificate is refused",
            action=Action.RENEW_CERTIFICATES if has_expired else None,
            would_decide="" if members else wording.add_logs(facts),
            is_over=True if is_renewed or _are_linked_again(facts, members, burst) else None,
        )


def _is_dialling_itself(facts: Facts, failed: Observations) -> bool:
    """Return whether the client is etcd's own gateway, which calls the client port at a start."""
    for member in facts.writers(failed):
        own, start = failed.on(member.node), member.start_before(failed.first_us)
        client_url = first_url(member.setting("advertise-client-urls"))
        is_own_address = own["address"] == host_code(client_url or member.peer_url)
        if start and own.first_us - start.time_us < QUIET_US and is_own_address.any():
            return True
    return False


def of_clients(facts: Facts) -> Iterator[Candidate]:
    """Yield each period in which a client and a member refused each other's certificates."""
    failed = facts.seen(Topic.REJECTED_CLIENT, Topic.REJECTED).saying(*_CERTS)
    failed = failed.excluding(_failed_between_peers(facts))
    api_server = facts.dated(facts.witnessed(Topic.API_REFUSED))
    for burst in failed.bursts(ALARM_GAP_US):
        yield _of_clients(facts, burst, api_server.around(burst, SECOND_US, 0))


def _of_clients(facts: Facts, failed: Observations, api_server: Observations) -> Candidate:
    refusing, refused = failed.saying(Problem.THEIR_CERT), failed.saying(Problem.OUR_CERT)
    is_own = bool(refusing) and _is_dialling_itself(facts, refusing)
    members = facts.writers(failed if is_own else refused)
    whose = "Its own server certificate" if is_own else "A client's certificate"
    clues = [
        *_handshakes(facts, refusing, f"{whose} was refused"),
        *_handshakes(facts, refused, "A client refused the member's server certificate"),
        wording.counted(facts, api_server, "The API server is such a client: {words}"),
    ]
    client = "The API server" if api_server else "A client"
    title = f"{client}'s certificate is refused"
    fix = Action.FIX_SERVER_CERTIFICATE if members else Action.FIX_CLIENT_CERTIFICATE
    if is_own:
        title, fix = "{members} refuses its own HTTP gateway", Action.FIX_GATEWAY_CERTIFICATE
    elif members:
        title = "Clients refuse the server certificate of {members}"
    is_ours_to_renew = bool(members or api_server) and _has_expired(facts, failed)
    is_lasting = max(map(len, failed.bursts(MINUTE_US))) >= _CLIENT_RETRIES
    is_alarm = is_lasting or is_much_of_the_log(facts, failed)
    # Without its start, there is no telling whether etcd was dialling itself.
    has_start = any(member.start_before(failed.first_us) for member in facts.writers(failed))
    is_clearly_a_client = not refused and (has_start or bool(api_server))
    return Candidate(
        Cause.TLS_FAILURE,
        members,
        *span_of(failed),
        Basis.DIRECT if is_own or is_clearly_a_client else Basis.INDIRECT,
        clues,
        title=title,
        severity=Severity.WARNING if is_alarm else Severity.INFO,
        action=Action.RENEW_CERTIFICATES if is_ours_to_renew else fix,
        repeat_key="client",
        is_over=True if is_ours_to_renew and _are_renewed(facts, members, failed) else None,
        is_condition=True,
    )
