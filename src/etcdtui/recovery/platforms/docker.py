"""etcd in a Docker container. The image has no shell, and new flags need a new container."""

from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms.self_managed import SelfManaged
from etcdtui.recovery.platforms.signs import Sign, Where
from etcdtui.recovery.procedures.common import guarded
from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import quoted
from etcdtui.recovery.step import Step, change
from etcdtui.sources.status.host import SAVED

_FUNCTIONS = (
    """
    in_image() {
      docker run --rm --user=0 --network=$(about .HostConfig.NetworkMode) \\
        --volumes-from=$box -v $saved:$saved -e ETCDCTL_API=3 \\
        --entrypoint=$1 $(about .Image) "${@:2}"
    }""",
    'etcdutl() { in_image etcdutl "$@"; }',
    """
    etcd_is_stopped() {
      [ "$(about .State.Running)" = false ] || fail "stop etcd first"
    }""",
    "stop_etcd() { docker stop -t 60 $box >/dev/null && etcd_is_stopped; }",
    "start_etcd() { docker start $box >/dev/null; }",
    """
    run_options() {
      docker inspect $box -f '{{with .HostConfig}}--network={{.NetworkMode}}
        --restart={{or .RestartPolicy.Name "no"}}
        {{range $port, $all := .PortBindings}}{{range $all}}
        -p {{with .HostIp}}{{.}}:{{end}}{{.HostPort}}:{{$port}}
        {{end}}{{end}}{{end}} {{range .NetworkSettings.Networks}}
        {{range .Aliases}} --network-alias={{.}}{{end}}
        {{with .IPAMConfig}}{{with .IPv4Address}}--ip={{.}}{{end}}{{end}}
        {{end}} --user={{.Config.User}} --entrypoint={{.Path}} {{.Image}}'
    }""",
    # Of two flags with one name, etcd takes the later. It refuses a variable beside a flag.
    """
    set_flag() {
      local old=$box-before-$RANDOM options=$(run_options) flags
      mapfile -t flags < <(each_of .Args | grep -v -e "^--$1=" | grep .)
      each_of .Config.Env | grep -vi "^ETCD_${1//-/_}=" >"$saved/environment"
      etcd_is_stopped && docker rename $box $old || return
      docker create --name=$box --volumes-from=$old \\
        --env-file="$saved/environment" $options "${flags[@]}" \\
        ${2:+"--$1=$2"} >/dev/null || { docker rename $old $box; return 1; }
      docker update --restart=no $old >/dev/null
    }""",
    "unset_flag() { set_flag $1; }",
    """each_of() { docker inspect $box -f "{{range $1}}{{println .}}{{end}}"; }""",
)


class Docker(SelfManaged):
    name = "docker"
    title = "Docker"
    guide = "https://etcd.io/docs/latest/op-guide/container/"
    signs = (
        Sign(
            Where.WRAPPER, r'^\{"log":|^(?:\x1b\[[\d;]*m)?[\w.-]+ +\|', "Docker's form of its log"
        ),
        Sign(Where.PATH, r"/docker/containers/", "the path of its log"),
        Sign(Where.SETTINGS, r"^/etcd-data\b", "its data folder"),
    )
    caveats = (
        "A new flag needs a new container. It gets the old one's name, network, ports and volumes, "
        "but not its labels or limits: with Compose, make the change in its file afterwards.",
    )
    own_looks = {
        **SelfManaged.own_looks,
        Look.MANAGER_LOG: "docker events --since={since} --until=0s --filter=type=container |\n"
        "  grep -E ' (kill|die|oom|stop) ' | cut -c1-200 | head -30",
        Look.DISK_SPACE: 'df -h "$data"; df -i "$data"',
        Look.MOUNT: 'findmnt -T "$data"',
        Look.LOCK: "fuser -v \"$data/member/snap/db\" || echo 'No one has.'",
        Look.OWNER: 'namei -l "$data"',
        # The paths and names in the log are the container's.
        **dict.fromkeys((Look.CERTIFICATE, Look.PEER_PORTS, Look.ROUND_TRIPS, Look.NAMES), ""),
        Look.CLIENTS: "",
    }
    flags_are_in = "make a new container with the same volumes"
    disable = "docker update --restart=no $box"

    def lacking(self, server: Server) -> str:
        return super().lacking(server) or ("" if server.data_folder[0] == "/" else "the volume")

    def definitions(self, server: Server) -> list[str]:
        variables = f"""
            name={server.etcd_name} saved={SAVED}{self.situation.stamp} wal=
            peer_url={server.peer_url} here={server.client_url}
            box=$(docker inspect $(docker ps -aq) \\
              -f '{{{{.Name}}}} {{{{.Args}}}} {{{{.Config.Env}}}}' |
              grep -iE "name[= ]$name[] ]" | cut -d' ' -f1 | grep -v -e -before- |
              tr -d /)
            about() {{ docker inspect "$box" -f "{{{{$1}}}}"; }}
            data=$(docker inspect "$box" \\
              -f '{{{{range .Mounts}}}}{{{{println .Destination .Source}}}}{{{{end}}}}' |
              awk -v d={quoted(server.data_folder)} 'NF && index(d "/", $1 "/") == 1 {{
                print $2 substr(d, length($1) + 1); exit }}')
            host=${{data:+{server.label}}}"""
        tls = (f"--{name.lower()}={path}" for name, path in self.client_certificate(server).items())
        etcdctl = f'etcdctl() {{ in_image {" ".join(["etcdctl", *tls])} "$@"; }}'
        return [variables, etcdctl, *_FUNCTIONS]

    def save_evidence(self, server: Server) -> list[Step]:
        return self._save(
            server,
            "Save the container's log and settings",
            'docker inspect $box >>"$saved/container.json"',
            'docker logs -t --tail=100000 $box >>"$saved/etcd.log" 2>&1',
        )

    def fix_ownership(self, server: Server, path: str) -> list[Step]:
        if self.lacking(server):
            return super().fix_ownership(server, path)
        give = ("user=$(about .Config.User)", 'chown -R "${user:-0}" "$data"', 'chmod 700 "$data"')
        return [guarded(server, "Give the data folder to the container's user", *give)]

    def raise_file_limit(self, server: Server) -> list[Step]:
        return [change(server.name, "Make its container anew with --ulimit nofile=262144")]

    def change_address(self, server: Server, old: str) -> list[Step]:
        text = (
            f"Make its container anew with the same volumes, and 0.0.0.0 in place of {old} in "
            "--listen-peer-urls and --listen-client-urls: a container lacks its host's address"
        )
        return [change(server.name, text)]
