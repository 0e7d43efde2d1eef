"""One plan for all that is still wrong in a cluster, so that no two findings' steps conflict."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.finding import Finding
from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms import recognise
from etcdtui.recovery.platforms.platform import WHICH_PLATFORM, Unanswered
from etcdtui.recovery.procedures.address import old_address_in
from etcdtui.recovery.quorum import ask_if_gone, regain_quorum
from etcdtui.recovery.remedies import REMEDIES
from etcdtui.recovery.server import Server, listed
from etcdtui.recovery.situation import NO_REASON_GIVEN, Situation
from etcdtui.recovery.step import Asks, Plan, Question, Step, change, look
from etcdtui.sources.investigation import Answers
from etcdtui.units import FOREVER_US

Part = tuple[str, list[Step]]  # a sentence for the plan's title, and its steps

_NOTHING = "Nothing needs fixing now, as far as these sources show."
_IN_THE_PAST = "These logs are cut off at a time in the past. For a plan, leave out --until."
_ASK_AGAIN = "Run etcdtui steps again, with --metrics, to see whether anything is still wrong"


class Planner:
    def __init__(self, facts: Facts, findings: Sequence[Finding], answers: Answers) -> None:
        self.situation = Situation(facts, findings, answers)
        self.platform, self._recognised_by = recognise(self.situation)
        self._titles: list[str] = []
        self._steps: list[Step] = []
        self._questions: list[Question] = []
        self._restored: list[Server] = []  # those that the plan brings back

    # What a finding shows

    def way_out(self, finding: Finding) -> str:
        """Return what to do about a finding, in a line."""
        return REMEDIES[finding.action].line(finding)

    def is_in_the_plan(self, finding: Finding) -> bool:
        """Return whether a finding's steps depend on the rest of the cluster."""
        is_open = finding in self.situation.open_findings and not self._is_in_the_past
        needs_order = REMEDIES[finding.action].is_a_procedure or finding.action in NO_REASON_GIVEN
        return is_open and (needs_order or not self.situation.has_quorum)

    def steps_of(self, finding: Finding) -> list[Step]:
        """Return a finding's steps. Where they change the cluster, they are the whole plan's."""
        first = [look(None, finding.would_decide)] if finding.would_decide else []
        if self.is_in_the_plan(finding):
            asked = (look(None, f"{each.text} ({each.flag})") for each in self.plan.questions)
            has_commands = any(step.is_change and step.command for step in self.plan.steps)
            gist = [] if has_commands else [look(None, self.way_out(finding))]
            return [*first, *gist, *asked, *self.plan.steps]
        if self._is_in_the_past:
            return [*first, look(None, self.way_out(finding))]
        return [*first, *self._finished(REMEDIES[finding.action].steps(self.platform, finding))]

    # The plan

    @property
    def _is_in_the_past(self) -> bool:
        return self.situation.facts.scope.window.until_us < FOREVER_US

    @cached_property
    def plan(self) -> Plan:
        if self._is_in_the_past:
            return Plan(_IN_THE_PAST, self.platform.name, [], [], [])
        for write in self._parts():
            try:
                title, steps = write()
            except Unanswered as unanswered:
                self._questions.append(unanswered.question)
                self._steps += unanswered.steps
            else:
                self._titles += [title] if title and steps else []
                self._steps += steps
        if not self.platform.name and (self._questions or self.situation.with_bad_data):
            self._questions.append(WHICH_PLATFORM)
        steps = self._finished(self._steps, self._check())
        questions = list(dict.fromkeys(self._questions))
        return Plan(self._title(), self.platform.name, self._notes(steps), steps, questions)

    def _parts(self) -> Iterator[Callable[[], Part]]:
        """Yield the plan's parts in order: first whatever may bring a quorum back by itself."""
        situation = self.situation
        # While it has that flag, any restart would drop the members that later steps add.
        for server in situation.blamed_for(Action.STOP_FORCING):
            yield partial(self._stop_forcing, server)
        for finding in situation.open_findings:
            yield partial(self._remedy, finding)
        yield self._renew_certificates
        for finding in situation.needing(Action.CHANGE_ADDRESS):
            for server in situation.at_fault(finding):
                yield partial(self._change_address, finding, server)
        if not situation.has_quorum:
            yield partial(regain_quorum, situation, self.platform)
        if situation.founder:
            return  # the rest depends on how that turns out
        for server in situation.servers:
            yield partial(self._settle, server)
        yield self._free_quota
        yield lambda: ("Start the control plane again", self.platform.unfinished_steps())

    def _remedy(self, finding: Finding) -> Part:
        remedy, situation = REMEDIES[finding.action], self.situation
        at_fault = situation.at_fault(finding)
        # A member that hears no one looks cut off. If the others are gone, that is all it is.
        are_missed = not situation.has_quorum and any(map(situation.is_silent, situation.voters))
        is_settled = finding.action in NO_REASON_GIVEN and (situation.gone or are_missed)
        if (
            remedy.is_a_procedure
            or is_settled
            or (at_fault and set(at_fault) <= set(situation.gone))
        ):
            return "", []
        steps = remedy.steps(self.platform, finding)
        first = [look(None, finding.would_decide)] if finding.would_decide else []
        return f"Deal with “{finding.title}”", [*first, *steps]

    def _stop_forcing(self, server: Server) -> Part:
        if server in self.situation.gone or server in self.situation.with_bad_data:
            return "", []
        self._restored.append(server)
        title = f"Take --force-new-cluster off {server.described}"
        return title, self.platform.take_out_forcing(server)

    def _renew_certificates(self) -> Part:
        situation = self.situation
        if not (findings := situation.needing(Action.RENEW_CERTIFICATES)):
            return "", []
        blamed = situation.blamed_for(Action.RENEW_CERTIFICATES)
        # kubeadm issues all of a host's certificates on one day, and all hosts' within days.
        everyone = not all(finding.members for finding in findings)
        servers = [
            each
            for each in situation.servers
            if (everyone or each in blamed) and situation.can_be_reached(each)
        ]
        if unreached := [each for each in blamed if each not in servers]:
            text = f"The certificates of {listed(unreached)} need renewing too. Add the log"
            self._questions.append(Question(text, Asks.LOGS))
        self._restored += servers
        title = f"Renew the certificates of {listed(servers)}"
        return title, self.platform.renew_certificates(servers)

    def _change_address(self, finding: Finding, server: Server) -> Part:
        situation, old = self.situation, old_address_in(finding.error)
        self._restored.append(server)
        if old and (situation.can_do_without(server) or situation.seems_alone):
            title = f"Move {server.name} to its new address"
            return title, self.platform.change_address(server, old)
        text = (
            "Give the host its old address back, as a second one if need be. The cluster can learn "
            "a new one only while a majority of its members run"
        )
        return f"Give {server.name} its address back", [change(server.name, text)]

    def _settle(self, server: Server) -> Part:
        """Bring one member into line: replace, remove, start or promote it."""
        situation, platform, name = self.situation, self.platform, server.described
        if situation.is_retired(server):
            is_trying = situation.is_there(server) and server in situation.blamed_for(Action.REJOIN)
            steps = platform.retire(server) if is_trying and not server.is_set_aside else []
            return f"Stop {name} for good", steps
        if server in situation.with_bad_data or (
            server in situation.gone and situation.is_there(server)
        ):
            return self._replace(server)
        if server in situation.gone:
            if not situation.has_quorum or not situation.id_of(server):
                return "", []
            return f"Remove {name}, which is gone", platform.remove_member(server)
        if situation.awaits_its_start(server) and server.state.is_running is not True:
            text = (
                f"Start {name} with no data, --initial-cluster-state=existing, and the "
                "--initial-cluster that adding it printed"
            )
            is_needed = server in situation.blamed_for(*NO_REASON_GIVEN)
            return f"Start {name}", [change(None, text)] if is_needed else []
        if server.state.is_running is False and not situation.is_removed(server):
            return self._start(server)
        if server.state.is_learner and situation.has_rejoined(server) and situation.has_quorum:
            self._restored.append(server)
            return f"Give {name} its vote", platform.finish_joining(server)
        return "", []

    def _replace(self, server: Server) -> Part:
        situation = self.situation
        if not situation.has_quorum:
            return "", []  # that comes first, and has asked what it needs
        if not situation.can_do_without(server) or situation.may_rely_on_the_gone:
            text = (
                f"Is a majority healthy without {server.described}? These sources don't show one. "
                "Give every member's log, and empty no data folder until then"
            )
            raise Unanswered(Question(text, Asks.LOGS))
        if not situation.can_be_reached(server):
            text = f"{server.described} has to be replaced. Add its log, for the steps on its host"
            raise Unanswered(Question(text, Asks.LOGS))
        if situation.is_removed(server) and not (server.is_set_aside or situation.was_forced):
            text = f"Was {server.described} removed on purpose? Otherwise the steps bring it back"
            self._questions.append(Question(text, Asks.GONE, (server.described,)))
        steps = self.platform.replace_member(server)
        self._restored.append(server)
        return f"Replace {server.name}, from {listed(situation.others_of(server))}", steps

    def _start(self, server: Server) -> Part:
        situation = self.situation
        if server in self._restored or situation.has_a_reason_to_be_down(server):
            return "", []
        if not situation.is_silent(server):
            self._restored.append(server)
            return f"Start {server.name}", self.platform.start_member(server)
        if (
            not server.is_set_aside
            and server not in situation.blamed_for(*NO_REASON_GIVEN)
            and situation.has_quorum
        ):
            return "", []  # it stopped just as the logs end, and no one has missed it yet
        if situation.has_quorum:
            self._questions.append(ask_if_gone([server], "Then we remove it from the cluster"))
        asking = next((each for each in situation.holders if each.state.is_running), None)
        ports = (
            self.platform.look(Look.PEER_PORTS, asking, 0)
            if asking and situation.can_be_reached(asking)
            else []
        )
        text = f"Bring {server.described} back: its host, its network, and etcd on its old data"
        return f"Bring {server.described} back", [*ports, change(None, text)]

    def _free_quota(self) -> Part:
        situation = self.situation
        if not situation.needing(Action.FREE_QUOTA) or not situation.has_quorum:
            return "", []
        if situation.quota_bytes is None:
            text = "How large is the quota? The logs don't say, so the steps can't raise it"
            self._questions.append(Question(text, Asks.METRICS))
        servers = [s for s in situation.servers if s in situation.healthy or s in self._restored]
        servers.sort(key=lambda each: each not in situation.healthy)
        return "Make room in the database", self.platform.free_quota(servers)

    def _check(self) -> list[Step]:
        situation = self.situation
        if not self._steps:
            return []
        able = [situation.founder, *situation.healthy, *self._restored]
        changed = {step.on for step in self._steps if step.is_change and step.command}
        able.sort(key=lambda each: not each or each.name not in changed)  # its shell is set up
        on = next((each for each in able if each and situation.can_be_reached(each)), None)
        checks = self.platform.check(on) if on and changed else []
        return [*checks, look(None, _ASK_AGAIN)]

    def _finished(self, steps: list[Step], checks: Sequence[Step] = ()) -> list[Step]:
        """Put saving the evidence first, on each host that a command changes."""
        changed = dict.fromkeys(step.on for step in steps if step.is_change and step.command)
        servers = {each.name: each for each in self.situation.servers}
        evidence = [s for on in changed if on for s in self.platform.save_evidence(servers[on])]
        # Two parts may each begin with the same backup or the same look.
        return self.platform.finish([*evidence, *dict.fromkeys(steps), *checks])

    def _title(self) -> str:
        if self._titles:
            lost = [] if self.situation.has_quorum else ["There is no quorum"]
            return " ".join(f"{title}." for title in dict.fromkeys([*lost, *self._titles]))
        if findings := self.situation.open_findings:
            then = " The plan needs an answer first." if self._questions else ""
            return f"{findings[0].title}.{then}"
        return _NOTHING

    def _notes(self, steps: list[Step]) -> list[str]:
        platform, situation, notes = self.platform, self.situation, []
        if platform.name:
            versions = {each.state.version for each in situation.servers if each.state.version}
            etcd = f", with etcd {' and '.join(sorted(versions))}" if versions else ""
            notes.append(f"The platform is {platform.title}{etcd}, {self._recognised_by}.")
        if any(step.is_change and step.command for step in steps):
            if platform.guide:
                notes.append(
                    f"We could not run these steps on {platform.title}. Its guide: {platform.guide}"
                )
            notes += platform.caveats
        if len(situation.voters) == 2 and not steps and not self._questions:
            notes.append("With two members, losing either one loses the quorum. Add a third.")
        if situation.founder and (
            absent := [s for s in situation.gone if not situation.is_there(s)]
        ):
            notes.append(f"Afterwards, add new hosts in place of {listed(absent)}, one at a time.")
        asks_who = any(each.asks == Asks.GONE for each in self._questions)
        if situation.may_rely_on_the_gone or (situation.unmatched_gone and asks_who):
            notes.append(
                f"No member is known as {' or '.join(situation.unmatched_gone)}. "
                "Give its address or its id."
            )
        return notes
