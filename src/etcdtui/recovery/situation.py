"""How the cluster stands, for planning: who is healthy, who is lost, who is furthest ahead."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.links import COMPLAINTS
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.membership import majority_of
from etcdtui.analysis.cluster.runs import Ending
from etcdtui.analysis.cluster.state import state_of
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.finding import Finding
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.gotime import to_datetime
from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import host_of, port_of
from etcdtui.sources.investigation import Answers
from etcdtui.sources.paths import pod_of
from etcdtui.sources.status.member import From
from etcdtui.units import FOREVER_US

# Such a member can't start on the data that it has.
_DATA_IS_UNUSABLE = (Action.REPLACE_DAMAGED_DATA, Action.REPLACE_DAMAGED_WAL)
# Such a member may well run, on data that is not the cluster's.
_DATA_IS_WRONG = (Action.REPLACE_CORRUPT_DATA, Action.REJOIN, Action.RESTORE_LOST_DATA)
# It may be this member's data that is wrong, or the others'.
_DATA_IS_IN_DOUBT = (Action.COMPARE_HASHES, Action.FIND_REAL_CLUSTER)
# These say that a member is missing, and not why.
NO_REASON_GIVEN = (
    *(Action.START_MEMBER, Action.REGAIN_QUORUM),
    *(Action.FIND_WHY_IT_DIED, Action.RECONNECT),
)


def _host_names(facts: Facts, member: Member) -> tuple[str, ...]:
    names = []
    for stream in facts.records.nodes[member.node].streams if member.node is not None else ():
        log = stream.file.log
        if stream.first_us:
            names += [pod_of(log.path).removeprefix("etcd-"), stream.label]
            names += [log.origin.host.rpartition("@")[2]]
    return tuple(dict.fromkeys(filter(None, names)))


def _founders(server: Server) -> dict[str, str]:
    """Return the names in a member's --initial-cluster, by peer URL."""
    pairs = re.findall(r"([\w.-]+)=(\w+://[^', )]+)", str(server.setting("initial-cluster"))[:9999])
    return {url: name for name, url in pairs}


def _servers(facts: Facts) -> list[Server]:
    members = (member for member in facts.roster.members if not member.is_unattributed)
    servers = [Server(m, facts.states[m], _host_names(facts, m)) for m in members]
    # A start that fails early lists no members, but its flags name those that it joined.
    for url, name in (pair for each in servers.copy() for pair in _founders(each).items()):
        is_known = any(url == each.peer_url or name == each.etcd_name for each in servers)
        if not is_known and not facts.roster.is_complete:
            member = Member(name, [], peer_url=url)
            servers.append(Server(member, state_of(facts, member)))
    known = next((each for each in servers if each.setting("advertise-client-urls")), None)
    version = max((each.version for each in servers), default=())
    for server in servers:
        scheme, _, _ = (known.client_url if known else server.peer_url).partition("://")
        port = port_of(known.client_url) if known else "2379"
        host = server.peer_url.partition("//")[2].rpartition(":")[0]
        # Members that share a host have ports of their own, which can't be guessed.
        is_shared = known and host_of(known.peer_url) == host_of(server.peer_url)
        server.usual_client_url = f"{scheme}://{host}:{port}" if host and not is_shared else ""
        server.usual_version = version
    return servers


class Situation:
    def __init__(self, facts: Facts, findings: Sequence[Finding], answers: Answers) -> None:
        self.facts, self.answers = facts, answers
        self.servers = _servers(facts)
        self.open_findings = [each for each in findings if each.is_incident and not each.is_over]
        # Set once the plan goes on from one member, which is then all that the others can rely on.
        self.founder: Server | None = None

    def server(self, member: Member) -> Server | None:
        return next((each for each in self.servers if each.member is member), None)

    def at_fault(self, finding: Finding) -> list[Server]:
        return [each for each in self.servers if each.member in finding.members]

    def needing(self, *actions: Action) -> list[Finding]:
        """Return the findings that are not over and call for one of these actions."""
        return [each for each in self.open_findings if each.action in actions]

    def blamed_for(self, *actions: Action) -> list[Server]:
        members = {member for each in self.needing(*actions) for member in each.members}
        return [each for each in self.servers if each.member in members]

    @cached_property
    def stamp(self) -> str:
        """The incident's time, which keeps its backups apart from those of an earlier one."""
        start_us = min((each.start_us for each in self.open_findings), default=self.facts.end_us)
        return f"{to_datetime(start_us):%Y%m%d-%H%M%S}"

    @property
    def quota_bytes(self) -> int | None:
        """The smallest quota, which is the one that stops the cluster. None if none is known."""
        return min(filter(None, (each.state.quota_bytes for each in self.voters)), default=None)

    def seems_new(self, server: Server) -> bool:
        """Return whether nothing shows that it has ever held data."""
        runs = self.facts.runs.get(server.member, [])
        has_run = any(run.has_served or (run.start and run.start.is_restart) for run in runs)
        return not (has_run or server.has_data or server.member.ids)

    @property
    def may_have_unknown_members(self) -> bool:
        return not self.facts.roster.is_complete and not self.answers.gone

    def id_of(self, server: Server) -> str:
        """Return the id that the cluster lists. A wiped member can give itself another."""
        facts = self.facts
        named = facts.seen(Topic.MEMBER, Topic.MEMBER_ADDED, Topic.LINK_UP, *COMPLAINTS)
        named = named.on(*(each.member.node for each in self.healthy))
        seats = (seat for seat in facts.membership.seats if seat.member is server.member)
        ids = [seat.id for seat in seats if seat.id and seat.removed_us > facts.end_us]
        confirmed = [each for each in ids if named.about(each)]
        return "".join(f"{each:x}" for each in (confirmed or ids)[-1:])

    def is_removed(self, server: Server) -> bool:
        return self.facts.membership.is_removed(server.member, self.facts.end_us)

    def awaits_its_start(self, server: Server) -> bool:
        """Return whether it has been added to the cluster, and has not connected since."""
        facts, listed = self.facts, server.state.last_word_on("peer_url")
        if listed and listed.status.is_unstarted and not server.state.serves:
            return True
        return any(
            seat.member is server.member
            and seat.added_row is not None
            and seat.removed_us > facts.end_us
            and not facts.seen(Topic.LINK_UP).about(seat.id).between(seat.added_us, FOREVER_US)
            and not server.state.serves
            for seat in facts.membership.seats
        )

    @cached_property
    def voters(self) -> list[Server]:
        """The members that vote or, where no log lists them, all that are known and not removed."""
        if not self.facts.roster.is_complete:
            return [each for each in self.servers if not self.is_removed(each)]
        voting = self.facts.membership.voters_at(self.facts.end_us)
        return [each for each in self.servers if each.member in voting]

    @property
    def majority(self) -> int:
        return majority_of(len(self.voters))

    @property
    def seems_alone(self) -> bool:
        """Whether nothing shows a second member. kubeadm's first member names only itself."""
        if self.facts.roster.is_complete:
            return len(self.voters) == 1
        return len(self.servers) == 1 and len(_founders(self.servers[0])) == 1

    @cached_property
    def unmatched_gone(self) -> list[str]:
        """The names given with --gone that no member is known by."""
        names = dict.fromkeys(self.answers.gone)
        return [name for name in names if not any(s.is_called(name) for s in self.servers)]

    @cached_property
    def gone(self) -> list[Server]:
        """The members whose data the user says is lost for good.

        A log gives the other members' ids, and often not their names. Names that fit no one stand
        for those members if they are exactly as many, so there is no choice to get wrong.
        """
        named = [s for s in self.servers if any(map(s.is_called, self.answers.gone))]
        nameless = [
            each
            for each in self.voters
            if each.member.is_only_an_id and each not in named and not each.state.is_running
        ]
        named += nameless if len(nameless) == len(self.unmatched_gone) else []
        return [each for each in self.servers if each in named]

    @property
    def may_rely_on_the_gone(self) -> bool:
        """Whether a name given with --gone may be that of a member that counts as healthy."""
        is_unused = self.unmatched_gone and not any(s.member.is_only_an_id for s in self.gone)
        unheard = (s for s in self.healthy if s.member.is_only_an_id and not s.state.is_running)
        return bool(is_unused) and any(unheard)

    @property
    def was_forced(self) -> bool:
        """Whether a member started with --force-new-cluster, which removes all the others."""
        starts = (start for each in self.servers for start in each.member.starts)
        return any(start.settings.get("force-new-cluster") is True for start in starts)

    @cached_property
    def with_bad_data(self) -> list[Server]:
        """The members that can't go on with the data that they have."""
        unusable = [each for each in self.blamed_for(*_DATA_IS_UNUSABLE) if not each.state.serves]
        half_done = [
            each
            for each in self.servers
            if each.is_set_aside
            and (each.has_data is False or self.is_removed(each) or not each.member.ids)
        ]
        bad = {*unusable, *self.blamed_for(*_DATA_IS_WRONG), *half_done}
        return [each for each in self.servers if each in bad]

    @cached_property
    def holders(self) -> list[Server]:
        """The voters that may hold the cluster's data, whether or not they run."""
        lost = {*self.gone, *self.with_bad_data}
        return [s for s in self.voters if s not in lost and not self.awaits_its_start(s)]

    @cached_property
    def healthy(self) -> list[Server]:
        """The voters that others may be rebuilt from. Each command checks them again."""
        doubted = self.blamed_for(*_DATA_IS_IN_DOUBT)
        return [
            each
            for each in self.holders
            if each not in doubted
            and each.state.is_running is not False
            and each.state.has_leader is not False
        ]

    @cached_property
    def has_quorum(self) -> bool:
        """Whether the healthy members are a majority, or one of them says that it has a leader."""
        if any(
            each.state.has_leader and each.state.is_asked("has_leader") for each in self.healthy
        ):
            return True
        # A member that can't find a leader outweighs others of which nothing is known.
        is_missed = any(each.state.has_leader is False for each in self.holders)
        is_heard = any(each.state.is_running and each.state.has_leader for each in self.healthy)
        return len(self.healthy) >= self.majority and (is_heard or not is_missed)

    def healthy_besides(self, server: Server) -> list[Server]:
        return [each for each in self.healthy if each is not server]

    def others_of(self, server: Server) -> list[Server]:
        """Return the members that a step on this one can rely on, and knows how to reach."""
        relied_on = [self.founder] if self.founder else self.healthy
        return [each for each in relied_on if each is not server and each.client_url]

    def can_do_without(self, server: Server) -> bool:
        """Return whether the other healthy members are a majority by themselves."""
        others = self.healthy_besides(server)
        voters = len(self.voters) + (
            server not in self.voters and not self.is_known_to_be_out(server)
        )
        return len(others) >= majority_of(voters) and bool(self.others_of(server))

    def is_known_to_be_out(self, server: Server) -> bool:
        return self.facts.roster.is_complete or self.is_removed(server)

    def is_retired(self, server: Server) -> bool:
        """Return whether it was removed, and the user has said that this was meant."""
        return server in self.gone and self.is_removed(server)

    def has_rejoined(self, server: Server) -> bool:
        """Return whether it joined in place of an earlier member, or on a kubeadm host.

        Any other learner may be meant to stay one.
        """
        return len(server.member.ids) > 1 or bool(server.state.host and server.state.host.flags)

    @staticmethod
    def can_be_reached(server: Server) -> bool:
        """Return whether we have anything from its host, and so a name for the user to go by."""
        return server.member.node is not None or server.state.host is not None

    def is_there(self, server: Server) -> bool:
        """Return whether its host is still there to run steps on."""
        if server not in self.gone:
            return self.can_be_reached(server)
        return server.state.host is not None or self._fails(server) or self._runs_now(server)

    def has_a_reason_to_be_down(self, server: Server) -> bool:
        own = (each for each in self.open_findings if server.member in each.members)
        return any(each.action not in NO_REASON_GIVEN for each in own)

    def is_silent(self, server: Server) -> bool:
        """Return whether it isn't known to run, and nothing shows that its host is there."""
        if server.state.is_running or server.state.host or self._fails(server):
            return False
        if server.member.node is not None and self.has_a_reason_to_be_down(server):
            return False
        said = server.state.last_word_on("is_running")
        down = (outage for outage in self.facts.down_at_end if outage.member is server.member)
        was_stopped = any(o.runs and o.ending == Ending.STOPPED for o in down)
        return not was_stopped and not (said and said.status.source == From.METRICS)

    def _fails(self, server: Server) -> bool:
        """Return whether a member is down at the end, and crashed in that outage."""
        down = (outage for outage in self.facts.down_at_end if outage.member is server.member)
        return any(outage.crashes for outage in down)

    def _runs_now(self, server: Server) -> bool:
        """Return whether a status or a finding shows it running. A log may just be cut off."""
        is_asked = bool(server.state.is_running) and server.state.is_asked("is_running")
        return is_asked or server in self.blamed_for(*_DATA_IS_WRONG)

    def by_progress(self, servers: list[Server]) -> list[Server] | None:
        """Sort members with the furthest ahead first. None if that can't be told."""
        if len(servers) < 2:
            return servers
        positions = list(self._positions(servers))
        if len(positions) < len(servers):
            return None
        return [servers[at] for at in sorted(range(len(servers)), key=lambda at: positions[at])]

    @staticmethod
    def _positions(servers: list[Server]) -> Iterator[tuple[int, int]]:
        """Yield keys that sort the furthest first. A scrape has no term, and needs none: its
        index is of committed entries, on which all members agree."""
        said = [each.state.last_word_on("raft_index") for each in servers]
        statuses = [each.status for each in said if each]
        has_terms = all(status.raft_term is not None for status in statuses)
        for status in statuses:
            yield -(status.raft_term or 0) if has_terms else 0, -(status.raft_index or 0)
