"""A row for each action: its way out in a line, what to look at, and what to do."""

from etcdtui.recovery.remedies import cluster, host, network, settings
from etcdtui.recovery.remedies.remedy import Case, Remedy

__all__ = ["REMEDIES", "Case", "Remedy"]

REMEDIES = cluster.REMEDIES | host.REMEDIES | network.REMEDIES | settings.REMEDIES
