"""Wrong flags, files and addresses."""

from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.known_failures.failure import Failure, When

_FLAGS = "{members} has a wrong flag"

FAILURES = (
    Failure(
        Cause.BAD_CONFIG,
        r"flag provided but not defined|is not a valid flag",
        "This version of etcd has no such flag. 3.6 dropped the v2 flags, and 3.7 every --experimental one",
        "flag provided but not defined: -enable-v2",
        title=_FLAGS,
        action=Action.REMOVE_UNKNOWN_FLAG,
    ),
    Failure(
        Cause.BAD_CONFIG,
        r"conflicting environment variable|shadowed by corresponding",
        "A setting is given both as a flag and as an ETCD_ variable",
        "conflicting environment variable is shadowed by corresponding command-line flag",
        title=_FLAGS,
        action=Action.SET_IT_ONCE,
    ),
    Failure(
        Cause.BAD_CONFIG,
        r"cannot assign requested address|requested address is not valid",
        "It is told to listen on an address that this host doesn't have",
        "discovery failed: listen tcp 192.0.2.1:2380: bind: cannot assign requested address",
        When.ALWAYS,
        title="{members} is set to an address that is not its own",
        action=Action.CHANGE_ADDRESS,
        if_it_ran_before=Cause.ADDRESS_CHANGED,
    ),
    Failure(
        Cause.BAD_CONFIG,
        r"couldn't find local name|--initial-cluster (?:must|has)|--initial-advertise-peer-urls has|to match --initial-cluster|initial cluster .*(?:unset|duplicate url)|error setting up initial cluster|forgot to set --initial",
        "Its --name and its peer URL must both be in --initial-cluster, exactly",
        'discovery failed: couldn\'t find local name "cp-1" in the initial cluster configuration',
        title=_FLAGS,
        action=Action.MATCH_INITIAL_CLUSTER,
    ),
    Failure(
        Cause.BAD_CONFIG,
        r"\.(?:crt|key|pem|cer|cert)\W{0,2}: (?:no such file|is a directory)|failed to find (?:peer|client) cert files",
        "A certificate or key file is not where its flag says, or is not mounted into the container",
        "discovery failed: open /etc/etcd/peer.key: no such file or directory",
        When.ALWAYS,
        title="A certificate file of {members} is missing",
        action=Action.PUT_BACK_CERTIFICATE,
        is_usual_before_a_restart=True,
    ),
    Failure(
        Cause.BAD_CONFIG,
        r"private key (?:type )?does not match public key|failed to find (?:any |certificate |PEM block).*PEM|failed to parse private key|failed to create (?:peer|client) certificate",
        "Its certificate and its key are not a pair, or one of the files is not PEM",
        "discovery failed: tls: private key does not match public key",
        When.ALWAYS,
        title="The certificate and the key of {members} don't match",
        could_be=(Cause.TLS_FAILURE,),
        action=Action.PUT_BACK_CERTIFICATE,
        is_usual_before_a_restart=True,
    ),
    Failure(
        Cause.BAD_CONFIG,
        r"KeyFile and CertFile|must be provided for (?:client url|metrics)|cannot listen on TLS",
        "It has an https URL, and no certificate for it",
        "discovery failed: cannot listen on TLS for 192.0.2.1:2380: KeyFile and CertFile are not presented",
        title=_FLAGS,
    ),
    Failure(
        Cause.BAD_CONFIG,
        r"error listing data dir|failed to list data directory|cannot access data directory|cannot write to (?:WAL|member) directory|without desired file permission|create (?:wal|snapshot directory) error|failed to create (?:WAL|snapshot directory)",
        "It can't use its data folder. Most often another user owns it, or its file system lacks something that etcd needs",
        "error listing data dir: /var/lib/etcd",
        title="{members} can't use its data folder",
        action=Action.FIX_OWNERSHIP,
    ),
    Failure(
        Cause.BAD_CONFIG,
        r"discovery token was already used|\bdiscovery: (?:bad|cluster|too many|found|invalid|size)|error #\d+: ",
        "It could not find its cluster through discovery. A discovery token works only once",
        "failed to bootstrap; discovery token was already used",
        action=Action.FIX_DISCOVERY,
    ),
    Failure(
        Cause.BAD_CONFIG,
        r"unsupported (?:platform|architecture)|ETCD_UNSUPPORTED_ARCH",
        "This build refuses to run on this processor unless told to",
        "etcd on unsupported platform without ETCD_UNSUPPORTED_ARCH=arm64 set",
    ),
    Failure(
        Cause.BAD_CONFIG,
        r"verify(?:ing)? flags|^failed to start|flag needs an argument|invalid (?:boolean )?value \S+ for|expected IP in URL|URL (?:scheme|address|must)|error setting up \S+-urls|multiple discovery or bootstrap|unsupported bootstrap config|invalid datadir|unknown auto-compaction|CompactionRetention",
        "etcd refuses this setting, or this combination of settings",
        "failed to verify flags: --election-timeout[1000ms] should be at least as 5 times as --heartbeat-interval[500ms]",
        title=_FLAGS,
    ),
)
