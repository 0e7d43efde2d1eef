"""A member as the steps need it: every value that may enter a command is checked here."""

import re
from dataclasses import dataclass
from functools import cached_property

from etcdtui import units
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.state import MemberState
from etcdtui.index.storage.streams import first_url
from etcdtui.recovery.shell import host_of, plain_name, plain_path, plain_url

Version = tuple[int, ...]


@dataclass(eq=False)
class Server:
    """A member's values, for commands. One is "" if no source gives it, or it is not plain text."""

    member: Member
    state: MemberState
    host_names: tuple[str, ...] = ()  # what its log's source, prefix and path call its host
    usual_client_url: str = ""  # going by the other members, for when nothing gives its own
    usual_version: Version = ()

    @property
    def name(self) -> str:
        return self.member.name

    @property
    def described(self) -> str:
        """The member's name or, if all that we know is an id, its address."""
        return (self.address if self.member.is_only_an_id else "") or self.name

    def setting(self, name: str) -> object:
        """Return a setting from its manifest, which is the present, or else from its log."""
        flags = self.state.host.flags if self.state.host else {}
        return flags.get(name) or self.member.setting(name)

    def path(self, setting: str) -> str:
        return plain_path(self.setting(setting))

    @cached_property
    def etcd_name(self) -> str:
        """The member's --name. One without a log is named from the others' --initial-cluster."""
        is_listed = self.member.node is None and not self.member.is_only_an_id
        return plain_name(self.setting("name") or (self.name if is_listed else ""))

    @property
    def label(self) -> str:
        """The member's name, in characters that are safe in a command."""
        return plain_name(self.name) or re.sub(r"[^A-Za-z0-9]+", "-", f"node {self.name}")[:60]

    @cached_property
    def peer_url(self) -> str:
        own = first_url(self.setting("initial-advertise-peer-urls"))
        return plain_url(own or self.member.peer_url)

    @cached_property
    def client_url(self) -> str:
        own = first_url(self.setting("advertise-client-urls"))
        return plain_url(own or self.member.client_url or self.usual_client_url)

    @cached_property
    def address(self) -> str:
        """The host in its peer URL, or the one that its peers dial."""
        dialled = plain_url(f"http://{self.member.dialled_at}")
        return host_of(self.peer_url or dialled or self.client_url)

    @property
    def host_name(self) -> str:
        """The first of its host's names that is safe in a command."""
        return next(filter(None, map(plain_name, self.host_names)), "")

    @property
    def url_host(self) -> str:
        """The address as a URL has it, with brackets around IPv6."""
        return f"[{self.address}]" if ":" in self.address else self.address

    @property
    def config_file(self) -> str:
        """The file that its latest start took its settings from, if it took them from one."""
        starts = self.member.starts
        return plain_path(starts[-1].config_file) if starts else ""

    @property
    def data_folder(self) -> str:
        return self.path("data-dir")

    @cached_property
    def version(self) -> Version:
        """The version of etcd, such as (3, 5, 16), or () if it is unknown."""
        found = re.match(r"(\d{1,2})\.(\d{1,2})\.(\d{1,3})", self.state.version or "")
        return tuple(map(int, found.groups())) if found else self.usual_version

    def is_older_than(self, *version: int) -> bool:
        return bool(self.version) and self.version < version

    @property
    def is_set_aside(self) -> bool:
        """Whether one of our steps has stopped it, by moving its manifest."""
        return bool(self.state.host and self.state.host.is_set_aside)

    @property
    def has_data(self) -> bool | None:
        return self.state.host.has_data if self.state.host else None

    @property
    def host_test(self) -> str:
        """The command that succeeds only on its host: one with its address, or else its name."""
        names = dict.fromkeys(filter(None, map(plain_name, (self.name, *self.host_names))))
        tests = [f"uname -n | grep -qE '^({'|'.join(names)})(\\.|$)'"] if names else []
        if address := self.address:
            is_number = not re.search("[a-z]", address, re.IGNORECASE) or ":" in address
            number = (
                address if is_number else f"$(getent hosts {address} | awk '{{print $1; exit}}')"
            )
            tests.insert(0, f"ip route get {number} 2>/dev/null | grep -q ^local")
        return " ||\n  ".join(tests) or "false"

    def is_called(self, name: str) -> bool:
        """Return whether a user may mean this member by that name, id or address."""
        ids = (f"{each:x}" for each in self.member.ids)
        return name in {self.name, self.etcd_name, self.address, *self.host_names, *ids} - {""}


def listed(servers: list[Server]) -> str:
    """Join the servers' names for a sentence."""
    return units.listed([server.described for server in servers])
