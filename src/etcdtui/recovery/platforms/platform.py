"""Every platform answers these requests. The answers here are for one that we don't know."""

from collections.abc import Mapping
from typing import ClassVar

from etcdtui import units
from etcdtui.recovery.answers import PLATFORM_NAMES
from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms.signs import Sign
from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import host_of, port_of, quoted
from etcdtui.recovery.situation import Situation
from etcdtui.recovery.step import Asks, Question, Step, change, look
from etcdtui.units import MINUTE_US, SECOND_US

Flags = Mapping[str, str | None]  # None takes a flag out
_LOOK_BACK_US = 10 * MINUTE_US
WHICH_PLATFORM = Question(
    "What runs this etcd? The steps differ, and another platform's can lose data. It is one of "
    + units.listed(PLATFORM_NAMES, "or"),
    Asks.PLATFORM,
)


class Unanswered(Exception):
    """A procedure can't be written until the user has answered this."""

    def __init__(self, question: Question, steps: list[Step] | None = None) -> None:
        self.question = question
        self.steps = steps or []  # what can be done meanwhile


def needs_log_of(name: str, lacking: str) -> Unanswered:
    text = f"The steps need {lacking} of {name}. Add its log, from etcd's last start on"
    return Unanswered(Question(text, Asks.LOGS, (name,)))


class Platform:
    name: ClassVar[str | None] = None
    title = ""
    guide = ""  # its own guide to recovering etcd, if we could not run our steps on it
    signs: tuple[Sign, ...] = ()
    caveats: tuple[str, ...] = ()  # said above any plan that changes something
    data_folder = "/var/lib/etcd"
    process = "etcd"
    own_looks: ClassVar[Mapping[Look, str]] = {}  # in place of Linux's; "" where there is none
    # How its users change one of etcd's flags, to follow "To change a flag, ".
    flags_are_in = "edit it where etcd's flags are set, and restart etcd"

    def __init__(self, situation: Situation) -> None:
        self.situation = situation

    # Looking

    def look(self, what: Look, server: Server, since_us: int, path: str = "") -> list[Step]:
        """Return the step that looks at this on a member's host, if the platform has one."""
        command = self.own_looks.get(what, what.value.command)
        values = self._values(server, since_us, path)
        if not command or any(f"{{{name}}}" in command for name in values if not values[name]):
            return []
        return [self._look_step(server, what, command.format(**values))]

    def _look_step(self, server: Server, what: Look, command: str) -> Step:
        return look(server.name, what.value.text, command, what.value.expect)

    def _values(self, server: Server, since_us: int, path: str) -> dict[str, str]:
        others = (each.peer_url for each in self.situation.voters if each is not server)
        data = server.data_folder if server.data_folder.startswith("/") else self.data_folder
        return {
            "data": quoted(data),
            "path": quoted(path) if path else "",
            "process": self.process,
            "since": str(max(0, since_us - _LOOK_BACK_US) // SECOND_US),
            "peers": " ".join(f"{host_of(url)}/{port_of(url)}" for url in others if url),
            "port": port_of(server.client_url) or "2379",
        }

    def compare_hashes(self, server: Server) -> list[Step]:
        return []

    def check(self, server: Server) -> list[Step]:
        """Return the steps that show whether the cluster is well, asking this member."""
        return []

    # Around every plan

    def save_evidence(self, server: Server) -> list[Step]:
        return []

    def finish(self, steps: list[Step]) -> list[Step]:
        """Add what these steps need in order to run."""
        return steps

    # Small changes

    def restart(self, server: Server, text: str, flags: Flags) -> list[Step]:
        """Restart a member, with these flags changed."""
        edits = [f"set --{n} to {v}" if v else f"remove --{n}" for n, v in flags.items()]
        how = f": {', '.join(edits)}. To change a flag, {self.flags_are_in}" if edits else ""
        return [change(server.name, f"{text}{how}")]

    def start_member(self, server: Server) -> list[Step]:
        return [change(server.name, "Start etcd with the data that it has")]

    def fix_ownership(self, server: Server, path: str) -> list[Step]:
        return [change(server.name, f"Give {path} to the user that runs etcd")]

    def raise_file_limit(self, server: Server) -> list[Step]:
        return [change(server.name, "Raise etcd's limit on open files to 65536, and restart it")]

    def sync_clock(self, server: Server) -> list[Step]:
        return [
            change(server.name, "Keep the clock in time", "timedatectl set-ntp true", "no output")
        ]

    # Procedures. Each platform does them differently, and the wrong way loses data.

    def replace_member(self, server: Server) -> list[Step]:
        """Give a member with bad data a fresh copy from the healthy majority."""
        raise Unanswered(WHICH_PLATFORM)

    def remove_member(self, server: Server) -> list[Step]:
        """Take a member that is gone out of a cluster that has its quorum."""
        raise Unanswered(WHICH_PLATFORM)

    def retire(self, server: Server) -> list[Step]:
        """Keep a member that was removed on purpose from starting again."""
        return [change(server.name, "Stop etcd, and keep it from starting again")]

    def regain_quorum(self, survivor: Server, rest: list[Server]) -> list[Step]:
        """Go on from the survivor alone, and let the rest join it."""
        raise Unanswered(WHICH_PLATFORM)

    def restore(self, server: Server, snapshot: str, rest: list[Server]) -> list[Step]:
        """Restore a snapshot on this member, or with none, its own database."""
        raise Unanswered(WHICH_PLATFORM)

    def free_quota(self, servers: list[Server]) -> list[Step]:
        raise Unanswered(WHICH_PLATFORM)

    def renew_certificates(self, servers: list[Server]) -> list[Step]:
        raise Unanswered(WHICH_PLATFORM)

    def reissue_certificates(self, server: Server) -> list[Step]:
        """Issue a member's certificates anew, for the addresses that it has."""
        text = (
            "Issue a certificate for this host's own address, from the CA that the other members "
            "trust. Don't copy another member's"
        )
        return [change(server.name, text), *self.restart(server, "Restart etcd", {})]

    def change_address(self, server: Server, old: str) -> list[Step]:
        raise Unanswered(WHICH_PLATFORM)

    def finish_joining(self, server: Server) -> list[Step]:
        """Give a learner its vote. A platform that manages its members does that itself."""
        return []

    def unfinished_steps(self) -> list[Step]:
        """Return the steps that undo what an interrupted plan left stopped."""
        return []

    def take_out_forcing(self, server: Server) -> list[Step]:
        return self.restart(server, "Stop forcing a new cluster", {"force-new-cluster": None})
