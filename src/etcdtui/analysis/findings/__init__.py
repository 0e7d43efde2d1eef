"""From a cluster's history to what happened: one finding for each fault."""
