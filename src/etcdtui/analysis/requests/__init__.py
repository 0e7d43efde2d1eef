"""One row per slow request, from the up to three records that etcd writes for it."""

PERIODS = ("minute", "hour", "day")
GROUPINGS = (
    "step",
    "operation",
    "resource",
    "namespace",
    "client",
    "node",
    "stall",
    "key",
    "prefix",
    *PERIODS,
)
