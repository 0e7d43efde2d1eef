"""Flags and versions."""

from etcdtui.diagnosis.actions import Action
from etcdtui.recovery.remedies.remedy import Case, Remedy
from etcdtui.recovery.step import Step


def _remove_the_flag(case: Case) -> list[Step]:
    if not (flag := case.in_error(r"not defined: -+([a-z][a-z0-9-]{0,80})(?![\w-])")):
        return []
    text = f"Take out --{flag}, which this version doesn't have, and restart etcd"
    return case.platform.restart(case.server, text, {flag: None})


REMEDIES = {
    Action.FIX_SETTING: Remedy(
        "Correct the setting that the error names on {members}. The data is not the problem",
        restarts=True,
    ),
    Action.REMOVE_UNKNOWN_FLAG: Remedy(
        "Take that flag out on {members}, or run the version that has it", fix=_remove_the_flag
    ),
    Action.SET_IT_ONCE: Remedy(
        "On {members}, delete that ETCD_ variable or the flag of the same name. systemd passes on "
        "every variable of an EnvironmentFile",
        restarts=True,
    ),
    Action.MATCH_INITIAL_CLUSTER: Remedy(
        "On {members}, make --name and --initial-advertise-peer-urls equal to its own entry in "
        "--initial-cluster",
        restarts=True,
    ),
    Action.FIX_DISCOVERY: Remedy(
        "List the members in --initial-cluster in place of discovery, or use a new discovery token",
        restarts=True,
    ),
    Action.RUN_FITTING_VERSION: Remedy(
        "Put back the version that {members} ran before, or that the others run. Don't wipe it to "
        "make this version start",
        then=("Change versions one minor version at a time. To go down, use etcdctl downgrade",),
        prevention="Change versions one minor version at a time. To go down, use etcdctl downgrade",
    ),
    Action.CLEAR_V2_DATA: Remedy(
        "Put the latest 3.5 back on {members}, and delete the v2 keys that its etcdutl check "
        "v2store finds. Then upgrade again. Don't wipe the member"
    ),
    Action.CLEAR_V2_WAL: Remedy(
        "Put the latest 3.5 back on {members}, and stop whatever writes to the v2 API. Upgrade "
        "again only after it has taken a new snapshot. Don't wipe the member",
        then=("To get that snapshot soon, run it with a low --snapshot-count for a while",),
    ),
    Action.UPGRADE_BY_LATE_3_5: Remedy(
        "Put 3.5 back on {members}. Then take every member to the latest 3.5, one at a time, and "
        "only then to 3.6. Doing that on this member alone doesn't help. Remove no member",
        prevention="Take every member to the latest patch release before an upgrade",
    ),
    Action.FINISH_THE_CHANGE: Remedy("See that every member runs the same version in the end"),
    Action.MATCH_SETTINGS: Remedy(
        "Make them match. Restart one member at a time, and only while all others are healthy"
    ),
    Action.CHANGE_RISKY_SETTING: Remedy("Change it, unless you chose it on purpose"),
    Action.UPGRADE: Remedy(
        "Upgrade to a release that fixes them. Nothing shows that any of them happened here"
    ),
}
