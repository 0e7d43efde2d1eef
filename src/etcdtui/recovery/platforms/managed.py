"""These platforms manage etcd's members themselves. We could run our steps on none of them."""

from dataclasses import replace

from etcdtui.diagnosis.actions import Action
from etcdtui.recovery.platforms.platform import Flags, Platform, Unanswered, needs_log_of
from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import all_of, folded, host_of, needs, port_of
from etcdtui.recovery.step import Asks, Question, Step, change
from etcdtui.sources.status.host import SAVED

_TRIES, _PAUSE_S = 60, 5


def keep_trying(command: str) -> str:
    """Write a command that is tried for five minutes, until it works."""
    return (
        f"(for try in $(seq {_TRIES}); do\n"
        f"  {command} 2>/dev/null && exit; sleep {_PAUSE_S}\n"
        "done; false)"
    )


def once(marker: str, guards: list[str], *commands: str) -> str:
    """Write commands that are refused once they have worked, and can be retried until then."""
    is_new = needs(f"[ ! -e {marker} ]", "that was done already")
    return all_of(is_new, *guards, *commands, f"touch {marker}")


def read_revision(status_command: str) -> str:
    """Write the command that sets `$revision`, from an `endpoint status -w fields`."""
    return f"revision=$({status_command} |\n  awk '/^\"Revision\"/ {{print $3; exit}}')"


class Managed(Platform):
    """Commands stand alone here, with no shell functions: some follow a reboot."""

    saved_prefix = SAVED

    @property
    def saved(self) -> str:
        """The folder for logs, backups and old data."""
        return f"{self.saved_prefix}{self.situation.stamp}"

    def known_id(self, server: Server) -> str:
        if not (member_id := self.situation.id_of(server)):
            raise needs_log_of(server.described, "the member id")
        return member_id

    def gone_are_silent(self, rejoining: list[Server]) -> str:
        """Return the guard that no member that is said to be gone still answers its peers."""
        urls = (each.peer_url for each in self.situation.gone if each not in rejoining)
        tries = (f"</dev/tcp/{host_of(url)}/{port_of(url)}" for url in urls if url)
        silent = all_of(*(f"! timeout 3 bash -c '{each}' 2>/dev/null" for each in tries))
        return needs(silent, "a member that is said to be gone answers")

    def finish(self, steps: list[Step]) -> list[Step]:
        """Tie each change to its host, by a mark that outlasts a reboot or a new address."""
        servers = {each.name: each for each in self.situation.servers}
        marks: dict[str, Step] = {}
        finished = []
        for step in steps:
            if step.on and step.is_change and step.command:
                server = servers[step.on]
                mark = f"{self.saved}/is-{server.label}"
                marks.setdefault(step.on, self._mark(server, mark))
                guard = needs(f"[ -e {mark} ]", f"this host is not marked as {server.label}")
                step = replace(step, command=f"{folded(guard)} &&\n{step.command}")
            finished.append(step)
        return [*marks.values(), *finished]

    def _mark(self, server: Server, mark: str) -> Step:
        is_it = needs(server.host_test, "this host has neither the address nor the name")
        command = all_of(is_it, f"mkdir -p -m 700 {self.saved}", f"touch {mark}")
        expect = "no output. If the right host is refused, run the mkdir and the touch alone"
        return change(
            server.name, "Mark this host, so that no other takes its steps", command, expect
        )

    def needs_snapshot(self, where: str, meanwhile: list[Step] | None = None) -> Unanswered:
        text = f"Which backup is to be restored? {where}"
        return Unanswered(Question(text, Asks.SNAPSHOT), meanwhile)

    def is_corrupt(self, server: Server) -> bool:
        return server in self.situation.blamed_for(Action.REPLACE_CORRUPT_DATA)

    def restart_plainly(self, server: Server, text: str) -> list[Step]:
        return [change(server.name, text)]

    def restart(self, server: Server, text: str, flags: Flags) -> list[Step]:
        return super().restart(server, text, flags) if flags else self.restart_plainly(server, text)

    def reissue_certificates(self, server: Server) -> list[Step]:
        return self.renew_certificates([server])

    def change_address(self, server: Server, old: str) -> list[Step]:
        """Replace the member if it can be spared: joining writes its URLs and certificates anew."""
        if self.situation.can_do_without(server):
            return self.replace_member(server)
        return [change(server.name, f"Give the host its address back, {old}")]

    def take_out_forcing(self, server: Server) -> list[Step]:
        """Return no steps: the platform sets that flag for its own reset, and then removes it."""
        return []
