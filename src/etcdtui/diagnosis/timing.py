"""Every length of time that the diagnosis reasons with."""

from dataclasses import dataclass

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.parsing.gotime import parse_duration_ms
from etcdtui.units import MINUTE_US, SECOND_US

EFFECTS_BEFORE_US = 3 * SECOND_US  # requests that were in flight when a fault began
EFFECTS_AFTER_US = 8 * SECOND_US  # those that time out after it ends, and catching up
REJOIN_US = 2 * EFFECTS_AFTER_US  # reconnecting can take 14 s
QUIET_US = 10 * SECOND_US  # this long without a symptom ends a spell of slowness
SYNC_GAP_US = 15 * SECOND_US
RETRY_GAP_US = 30 * SECOND_US  # a peer or a client that keeps trying does so more often than this
BACK_OFF_US = 6 * MINUTE_US  # the kubelet waits up to 5 minutes before it starts a pod again
ALARM_GAP_US = 10 * MINUTE_US
LONGEST_SILENCE_US = 10 * MINUTE_US  # Kubernetes has each member log a compaction every 5 minutes
PLANNED_STOP_US = 5 * MINUTE_US  # a clean stop that lasts longer is more than a restart
LONG_STALL_MS = 5000  # by now Kubernetes' controllers are losing their leases


@dataclass(frozen=True)
class ElectionTiming:
    """A member without a leader calls an election every one to two timeouts."""

    timeout_us: int

    @staticmethod
    def of(facts: Facts) -> "ElectionTiming":
        stated = (member.setting("election-timeout") for member in facts.roster.logged)
        timeouts_ms = [ms for each in stated if (ms := parse_duration_ms(str(each)))]
        return ElectionTiming(int(min(max(timeouts_ms, default=1000), 50_000) * 1000))

    @property
    def campaign_gap_us(self) -> int:
        """The longest gap within one run of campaigns. The least allows for RKE2's 5 s timeout."""
        return max(12 * SECOND_US, self.timeout_us * 5 // 2)

    @property
    def split_vote_us(self) -> int:
        """The longest that an ordinary election takes."""
        return 3 * self.timeout_us
