"""Replace a member from the others, or remove one that is gone."""

from etcdtui.diagnosis.actions import Action
from etcdtui.recovery.procedures.common import back_up, guarded, unless
from etcdtui.recovery.server import Server, listed
from etcdtui.recovery.shell import all_of, host_of, if_else, port_of
from etcdtui.recovery.situation import Situation
from etcdtui.recovery.step import Step, look

_AT_THE_OTHERS = "etcdctl --endpoints=$others"
# `member list` gives an id, a status, a name, peer URLs, client URLs, and whether it is a learner.
_HAS_STARTED = "[[ $entry == *', started'* ]]"
_ID = "${entry%%,*}"
_ALL_PEERS = f"""
    peers=$({_AT_THE_OTHERS} member list | awk -F', ' -v own=$name '
      {{ name = $3 ? $3 : own; gsub(/,/, "," name "=", $4) }}
      {{ printf "%s%s=%s", (NR > 1 ? "," : ""), name, $4 }}')"""
_HASHES = "endpoint hashkv --rev $revision"


def _only_it_differs() -> str:
    """Return the guard that the others' data agrees, and this member's doesn't."""
    return all_of(
        "revision=$(own_status Revision)",
        f"theirs=$({_AT_THE_OTHERS} {_HASHES} | cut -d, -f2 | sort -u)",
        f"own=$(etcdctl --endpoints=$here {_HASHES} | cut -d, -f2)",
        '{ [ $(echo $theirs | wc -w) = 1 ] && [ "$theirs" != "$own" ] ||\n'
        '  fail "the hashes do not show that this member alone is wrong"; }',
    )


def compare_hashes(server: Server) -> Step:
    return look(
        server.name,
        "Compare the members' data at one revision",
        all_of("revision=$(own_status Revision)", f"etcdctl --endpoints=$here {_HASHES} --cluster"),
        "a hash for each member. The one that differs from the rest has the wrong data",
    )


def replace_member(situation: Situation, server: Server) -> list[Step]:
    """Give a member a fresh copy of the others' data, under a new id."""
    others = listed(situation.others_of(server))
    is_corrupt = server in situation.blamed_for(Action.REPLACE_CORRUPT_DATA)
    stop = guarded(
        server,
        f"Stop etcd, if the quorum holds with {others} alone",
        "has_backup",
        "can_be_spared",
        _only_it_differs() if is_corrupt and server.state.is_running else "",
        "stop_etcd",
    )
    steps = [back_up(server), *([] if server.is_set_aside else [stop]), *rejoin(situation, server)]
    if is_corrupt:
        disarm = f"{_AT_THE_OTHERS} alarm disarm"
        text = "Allow writes again"
        steps.append(guarded(server, text, "in_quorum $here", disarm, expect="the alarm's name"))
    return steps


def rejoin(situation: Situation, server: Server) -> list[Step]:
    """Take a stopped member out, set its data aside, and let it join as a new one."""
    is_safe = ("etcd_is_stopped", "has_backup", "in_quorum $others", "entry=$(own_entry)")
    # A learner doesn't count towards the quorum, so adding one can't cost it.
    as_learner = "" if server.is_older_than(3, 4) else " --learner"
    remove = guarded(
        server,
        "Remove it from the cluster",
        *is_safe,
        if_else(_HAS_STARTED, f"wait_for {_AT_THE_OTHERS} member remove {_ID}"),
        expect="“Member … removed”, or no output if it is out already",
    )
    set_aside = guarded(
        server,
        "Move its old data aside",
        *is_safe,
        if_else(_HAS_STARTED, "fail 'remove the member first'", "set_data_aside"),
    )
    add = guarded(
        server,
        "Add it as a new member",
        "etcd_is_stopped",
        '{ [ ! -e "$data/member" ] || fail "move the old data aside first"; }',
        "entry=$(own_entry)",
        unless(
            '[ -n "$entry" ]',
            "It is added already.",
            f"wait_for {_AT_THE_OTHERS} member add $name{as_learner} --peer-urls=$peer_url",
        ),
        expect="“Member … added”",
    )
    join = guarded(
        server,
        "Start it with flags that make it join, so that it can't found a cluster",
        '{ [ -n "$(own_entry)" ] || fail "add the member first"; }',
        _ALL_PEERS,
        if_else(
            "etcd_is_stopped 2>/dev/null",
            all_of('set_flag initial-cluster "$peers"', "set_flag initial-cluster-state existing"),
        ),
        "start_etcd",
    )
    is_added = situation.awaits_its_start(server)
    is_out = is_added or (situation.is_removed(server) and not situation.founder)
    return [
        *([] if is_out else [remove]),
        *([] if server.has_data is False and is_out else [set_aside]),
        *([] if is_added else [add]),
        join,
        promote(server),
    ]


def promote(server: Server) -> Step:
    if server.is_older_than(3, 4):
        return look(
            server.name, "Wait until it has caught up", "wait_for in_quorum $here", "no output"
        )
    return guarded(
        server,
        "Give it a vote, once it has caught up",
        "entry=$(own_entry)",
        if_else("[[ $entry == *true ]]", f"wait_for {_AT_THE_OTHERS} member promote {_ID}"),
        "wait_for in_quorum $here",
        expect="“Member … promoted”",
    )


def are_silent(servers: list[Server]) -> str:
    """Return the guard that nothing listens at these members' peer addresses."""
    peers = [f"{host_of(s.peer_url)}/{port_of(s.peer_url)}" for s in servers if s.peer_url]
    return f"is_silent {' '.join(peers)}" if peers else ""


def remove_member(on: Server, gone: Server, member_id: str) -> list[Step]:
    """Remove a member that won't come back, through a healthy one."""
    remove = guarded(
        on,
        f"Remove {gone.described}, which is gone, from the cluster",
        "has_backup",
        are_silent([gone]),
        "list=$(etcdctl --endpoints=$here member list)",
        if_else(
            f"[[ $list == *{member_id},* ]]",
            f"wait_for etcdctl --endpoints=$here member remove {member_id}",
        ),
        expect="“Member … removed”",
    )
    return [back_up(on, "$here"), remove]
