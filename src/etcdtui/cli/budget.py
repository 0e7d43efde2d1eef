"""How much of the host we may use."""

import os
from argparse import Namespace
from typing import NamedTuple

from etcdtui.index.workers.memory import affordable_jobs, default_limit_bytes
from etcdtui.index.workers.pool import MAX_JOBS, Workers


class Budget(NamedTuple):
    memory_bytes: int
    workers: Workers


def budget_for(arguments: Namespace) -> Budget:
    memory_bytes = arguments.max_memory or default_limit_bytes()
    jobs = min(MAX_JOBS, os.cpu_count() or 1) if arguments.jobs is None else arguments.jobs
    return Budget(memory_bytes, Workers(affordable_jobs(memory_bytes, jobs)))
