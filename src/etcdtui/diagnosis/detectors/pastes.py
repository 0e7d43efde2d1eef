"""People paste three lines, and those are the lines that worry them."""

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.observations import Observations


def is_much_of_the_log(facts: Facts, found: Observations) -> bool:
    """Return whether these are a tenth of a node's log, and so too many to be noise."""
    counts = found.per_node()
    return any(10 * count >= len(facts.coverage[node].rows) for node, count in counts.items())
