"""Links between members, and TLS."""

from etcdtui.diagnosis.actions import Action
from etcdtui.index.storage.streams import first_url
from etcdtui.recovery.looks import Look
from etcdtui.recovery.remedies.remedy import Case, Remedy
from etcdtui.recovery.shell import plain_name, plain_url, port_of
from etcdtui.recovery.step import Step


def _listen_where_they_dial(case: Case) -> list[Step]:
    listens = plain_url(first_url(case.server.setting("listen-peer-urls")))
    if not (listens and (dialled := plain_url(case.server.member.peer_url))):
        return []
    flags = {"listen-peer-urls": f"{listens.rpartition(':')[0]}:{port_of(dialled)}"}
    return case.platform.restart(case.server, "Listen on the port that its peers dial", flags)


def _reissue(case: Case) -> list[Step]:
    return case.platform.reissue_certificates(case.server) if case.finding.members else []


REMEDIES = {
    Action.SPEED_UP_NETWORK: Remedy(
        "Bring the round trip to {members} under 50 ms, or raise heartbeat-interval to it and "
        "election-timeout to ten times it, on every member",
        (Look.ROUND_TRIPS,),
    ),
    Action.RECONNECT: Remedy(
        "Open the peer port between {members} and the other members, both ways: check firewalls, "
        "security groups, routes and the MTU. Rebuild no member for this",
        (Look.PEER_PORTS,),
    ),
    Action.FIX_DNS: Remedy(
        "Make that name resolve on every member. A Kubernetes headless service needs "
        "publishNotReadyAddresses: true",
        (Look.NAMES,),
        path=lambda case: plain_name(case.in_error(r"lookup ([\w.-]+)")),
    ),
    Action.FIX_LISTEN_PORT: Remedy(
        "Have {members} listen on the port that its peers dial", fix=_listen_where_they_dial
    ),
    Action.REACH_CLUSTER: Remedy(
        "Start the other members, and open their peer port to {members}. In a new cluster, every "
        "member needs --initial-cluster-state=new",
        (Look.PEER_PORTS,),
    ),
    Action.HELP_CATCH_UP: Remedy(
        "Make the database smaller by compacting and defragmenting it, or give the member that "
        "lags a faster link and disk",
        (Look.ROUND_TRIPS,),
    ),
    Action.FIX_PEER_CERTIFICATE: Remedy(
        "Issue a peer certificate for the address of {members}, from the CA that the others trust",
        (Look.CERTIFICATE,),
        fix=_reissue,
        path=lambda case: case.server.path("peer-cert-file"),
        prevention="Issue each member its own certificates, with all its addresses, from one CA",
    ),
    Action.FIX_SERVER_CERTIFICATE: Remedy(
        "Give the client the CA of the server certificate of {members}, and an address that the "
        "certificate lists",
        (Look.CERTIFICATE,),
        path=lambda case: case.server.path("cert-file"),
    ),
    Action.FIX_GATEWAY_CERTIFICATE: Remedy(
        "Issue the server certificate of {members} for client authentication too, from the CA "
        "that it trusts. Only etcd's HTTP gateway needs that; other clients are not affected",
        (Look.CERTIFICATE,),
        path=lambda case: case.server.path("cert-file"),
    ),
    Action.FIX_CLIENT_CERTIFICATE: Remedy(
        "Give that client a current certificate from the CA in etcd's --trusted-ca-file. For "
        "etcdctl, pass --cacert, --cert and --key. Don't turn --client-cert-auth off",
        (Look.CERTIFICATE,),
        path=lambda case: case.server.path("trusted-ca-file"),
    ),
    Action.PUT_BACK_CERTIFICATE: Remedy(
        "Put the certificate of {members} where its flag says, with the key that it was issued for",
        fix=_reissue,
    ),
    Action.REPLACE_CA: Remedy(
        "Make a new CA, have every member and client trust both, and then issue all certificates "
        "from the new one. Renewing the others doesn't renew the CA"
    ),
    Action.MATCH_SCHEMES: Remedy(
        "Have whoever connects from that address use https://, with etcd's CA and a client "
        "certificate. Between members, give every peer URL the same scheme"
    ),
}
