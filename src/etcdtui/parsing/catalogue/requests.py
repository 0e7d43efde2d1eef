"""Messages about clients and their requests."""

from etcdtui.parsing.catalogue.entry import message
from etcdtui.parsing.catalogue.topics import Topic

MESSAGES = (
    message(
        Topic.TRACE,
        "trace[{trace_id}] {operation}",
        "trace",
        means="A request took over 100 ms on the member that served it. A step includes any wait before the work it is named after, and the key is often a victim, not the cause.",
        sample="trace[1635222027] transaction",
    ),
    message(
        Topic.SLOW_APPLY,
        "apply request took too long",
        '{prefix}request "{request}" with result "{response}" took too long ({took}) to execute',
        '{prefix}request "{request}" took too long ({took}) to execute',
        means="For a read, the whole request was slow, waiting for the leader included: it names no cause. With an empty prefix, this member's own apply was slow, which points at its disk.",
        sample=r'read-only range request "key:\"/a\" " with result "range_response_count:1 size:5" took too long (2.1s) to execute',
    ),
    message(
        Topic.REQUEST_STATS,
        "request stats",
        means="A call took over 300 ms; `remote` is the client. About 7 s with no content is a write that timed out. It doesn't say where the time went.",
    ),
    message(
        Topic.CLIENT,
        "retrying of unary invoker failed",
        means="Written by a program that uses etcd, not by etcd: one of its calls failed.",
    ),
    message(
        Topic.UNHEALTHY,
        "Health check error",
        "/health error{}",
        "serving /health false{}",
        means="A health probe failed; enough of them and the kubelet restarts etcd. Recovery is not logged.",
    ),
    message(
        Topic.APPLY_FAILED,
        "failed to apply request",
        'failed to apply request "{request}" with response "{response}" took ({took}) to execute, err is {error}',
        means="An entry was refused when applied. `lease not found` is usually harmless; `no space` is the quota.",
    ),
    message(
        Topic.NONE,
        "failed to revoke lease",
        'failed to revoke {lease-id} ("{error}")',
        means="A symptom of a stall, a leader change or an alarm, not a cause.",
        is_routine=True,
    ),
    message(
        Topic.NONE,
        "failed to send watch response to gRPC stream{}",
        "failed to receive watch request from gRPC stream{}",
        means="One client's stream broke. It doesn't prove that events were lost.",
        sample="failed to send watch response to gRPC stream",
        is_routine=True,
    ),
    message(
        Topic.TROUBLE,
        "invalid password",
        "authentication failed, invalid password for user {user-name}",
        means="A client logged in with a wrong password. etcd doesn't log its address.",
    ),
)
