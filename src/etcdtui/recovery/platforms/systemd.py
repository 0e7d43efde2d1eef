"""etcd as a systemd unit, with etcdctl on the host."""

from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms.self_managed import SelfManaged
from etcdtui.recovery.platforms.signs import Sign, Where
from etcdtui.recovery.procedures.common import guarded
from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import quoted
from etcdtui.recovery.step import Step

_DROP_INS = "/etc/systemd/system/$unit.service.d"
_CONTROL = (
    """
    etcd_is_stopped() {
      systemctl show -p ActiveState $unit | grep -qE '=(inactive|failed)$' ||
        fail "stop etcd first"
    }""",
    "etcd_runs() { systemctl show -p MainPID $unit | grep -qv '=0$' || fail 'it ended'; }",
    "stop_etcd() { systemctl stop $unit && wait_for etcd_is_stopped; }",
    # The unit is not started until the member has a quorum, which may come only with a later step.
    """
    start_etcd() {
      systemctl reset-failed $unit 2>/dev/null
      systemctl start --no-block $unit && wait_for etcd_runs
    }""",
)
# etcd refuses a setting that is both a flag and a variable, so it is changed where it is made.
_IN_THE_UNIT = (
    """
    unit_files() {
      systemctl cat $unit | sed -n 's|^# /|/|p; s/^EnvironmentFile=-\\?//p' |
        while read -r file; do [ ! -f "$file" ] || echo "$file"; done
    }""",
    """
    edit_unit() {
      etcd_is_stopped && sed -Ei --follow-symlinks "/^#/b; $1" $(unit_files) &&
        systemctl daemon-reload
    }""",
    f"""
    set_flag() {{
      local var=ETCD_$(echo $1 | tr a-z- A-Z_) folder={_DROP_INS}
      local given="(--$1[= ]+|\\b$var=)([\\"']?)"
      etcd_is_stopped || return
      grep -qE "^[^#]*$given" $(unit_files) || {{ mkdir -p $folder &&
        printf '[Service]\\nEnvironment=%s=\\n' $var >$folder/$1.conf &&
        systemctl daemon-reload; }}
      edit_unit "s#$given[^\\"' ]*#\\1\\2$2#"
    }}""",
    f"""
    unset_flag() {{
      local var=ETCD_$(echo $1 | tr a-z- A-Z_)
      etcd_is_stopped && rm -f {_DROP_INS}/$1.conf &&
        systemctl daemon-reload &&
        edit_unit "s/ --?$1(=[^ \\"]*| +[^ \\"\\\\-][^ \\"]*)?( |\\"|$)/\\2/; /\\b$var=/d"
    }}""",
    'replace_address() { edit_unit "s/\\b$1\\b/$2/g"; }',
)
# With a configuration file, etcd ignores flags and variables.
_IN_THE_FILE = (
    'unit_files() { echo "$config"; }',
    'unset_flag() { etcd_is_stopped && sed -i "/^$1:/d" "$config"; }',
    """set_flag() { unset_flag $1 && printf '\\n%s: %s\\n' $1 "$2" >>"$config"; }""",
    'replace_address() { etcd_is_stopped && sed -i "s/\\b$1\\b/$2/g" "$config"; }',
)


class Systemd(SelfManaged):
    name = "systemd"
    title = "systemd"
    signs = (
        Sign(
            Where.WRAPPER,
            r'\betcd\[\d+\]:|"SYSLOG_IDENTIFIER" ?: ?"etcd"',
            "the journal's tag on its lines",
        ),
    )
    own_looks = {
        **SelfManaged.own_looks,
        Look.MANAGER_LOG: "journalctl -u etcd --since=@{since} | grep -F 'systemd[' | head -30",
    }
    flags_are_in = "edit it where `systemctl cat etcd` shows it, and restart the unit"
    disable = "systemctl disable $unit"

    def definitions(self, server: Server) -> list[str]:
        data = quoted(server.data_folder)
        if not server.data_folder.startswith("/"):
            data = f"$(systemctl show -p WorkingDirectory $unit | cut -d= -f2)/{data}"
        variables = [
            f"unit=etcd name={server.etcd_name} data={data}",
            f"wal={quoted(server.path('wal-dir-dedicated'))} "
            f'saved="$data-saved-{self.situation.stamp}"',
            f"peer_url={server.peer_url} here={server.client_url}",
            f"host=; if {server.host_test}; then host={server.label}; else\n"
            f"  echo 'Is this the wrong host? If not, enter: host={server.label}'; fi",
        ]
        if config := server.config_file:
            variables.insert(0, f"config={quoted(config)}")
        tls = self.client_certificate(server)
        environment = [f"ETCDCTL_{name}={path}" for name, path in tls.items()]
        environment += ["ETCDCTL_API=3"] if server.is_older_than(3, 4) else []
        etcdctl = f"""
            etcdctl() {{
              env {" ".join(["-u ETCDCTL_ENDPOINTS", *environment])} etcdctl "$@"
            }}"""
        flags = _IN_THE_FILE if config else _IN_THE_UNIT
        return ["\n".join(variables), etcdctl, *_CONTROL, *flags]

    def save_evidence(self, server: Server) -> list[Step]:
        return self._save(
            server,
            "Save etcd's journal and settings",
            'cp --parents --backup=numbered $(unit_files) "$saved"',
            'journalctl -u $unit -o short-precise -n 100000 >"$saved/journal.log"',
        )

    def fix_ownership(self, server: Server, path: str) -> list[Step]:
        folder = server.data_folder
        if not folder or not f"{path}/".startswith(f"{folder}/") or self.lacking(server):
            return super().fix_ownership(server, path)
        user = "user=$(systemctl show -p User $unit | cut -d= -f2)"
        give = ('mkdir -p "$data"', 'chown -R "${user:-root}:" "$data"', 'chmod 700 "$data"')
        return [guarded(server, "Give the data folder to the user that runs etcd", user, *give)]

    def raise_file_limit(self, server: Server) -> list[Step]:
        if self.lacking(server):
            return super().raise_file_limit(server)
        step = guarded(
            server,
            "Raise the limit on open files",
            f"mkdir -p {_DROP_INS}",
            f"printf '[Service]\\nLimitNOFILE=262144\\n' >{_DROP_INS}/files.conf",
            "systemctl daemon-reload",
        )
        return [step, *self.restart(server, "Restart etcd", {})]
