"""Move a member to the address that its host has now."""

import re

from etcdtui.recovery.procedures.common import back_up, guarded, unless
from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import all_of, port_of
from etcdtui.recovery.situation import Situation
from etcdtui.recovery.step import Step, look

_IPV4 = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")


def old_address_in(error: str) -> str:
    """Return the IPv4 address that the member had before, or ""."""
    found = re.search(rf"(?:listen tcp4?|The cluster knows \S+ at) ({_IPV4.pattern})[:,]", error)
    return found[1] if found else ""


def change_address(
    situation: Situation, server: Server, old: str, reissue: list[Step]
) -> list[Step]:
    """Return the steps that move a member. `reissue` makes its certificates out to `$new`."""
    others = situation.others_of(server)
    # The address that it reaches its peers from is the one that they will see.
    towards = next((each.address for each in others if _IPV4.fullmatch(each.address)), old)
    find = look(
        server.name,
        "Find the address that the host has now",
        all_of(
            f"new=$(ip -o route get {towards} | sed -n 's/.* src \\([^ ]*\\).*/\\1/p')",
            'echo "$new"',
        ),
        f"the host's new address. To keep {old} instead, give it back to the host and stop here",
    )
    has_moved = f'{{ [ "${{new:-{old}}}" != {old} ] || fail "no new address is known"; }}'
    endpoints = "$others" if others else "$here"
    scheme = server.peer_url.partition(":")[0] or "https"
    url = f"{scheme}://$new:{port_of(server.peer_url) or 2380}"
    update = guarded(
        server,
        "Tell the cluster the new address",
        has_moved,
        f"list=$(wait_for etcdctl --endpoints={endpoints} member list)",
        f"id=$(echo \"$list\" | awk -F', ' 'index($4, \"//{old}:\") {{print $1}}')",
        unless(
            '[ -z "$id" ]',
            "It knows it already.",
            f"etcdctl --endpoints={endpoints} member update $id --peer-urls={url}",
        ),
        expect="“Member … updated”",
    )
    start = guarded(
        server,
        "Put the new address in its settings, and start it",
        has_moved,
        "has_data",
        "stop_etcd",
        f"replace_address {old} $new",
        "start_etcd",
        f"here=${{here/{old}/$new}}",
        "wait_for in_quorum $here",
    )
    if others:
        return [back_up(server), find, *reissue, update, start]
    return [find, *reissue, start, update]
