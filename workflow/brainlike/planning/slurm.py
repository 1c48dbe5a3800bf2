"""Report the failed jobs that Snakemake's Slurm plugin would wait for indefinitely.

Version 2.8 of the plugin assumes that Slurm requeues every job in the state PREEMPTED or NODE_FAIL,
which is false under `PreemptMode=CANCEL`. It also does not recognize sacct's "CANCELLED by UID".
"""

import shlex
from collections.abc import AsyncIterator
from typing import Any

from snakemake_executor_plugin_slurm import Executor
from snakemake_executor_plugin_slurm.job_status_query import (
    query_job_status,
    query_job_status_sacct,
    query_job_status_squeue,
)

_UNREPORTED_STATES = ("PREEMPTED", "NODE_FAIL", "CANCELLED")
_check_active_jobs = Executor.check_active_jobs


def patch_slurm_executor() -> None:
    Executor.check_active_jobs = check_active_jobs


async def check_active_jobs(executor: Any, active_jobs: list[Any]) -> AsyncIterator[Any]:
    """Yield the jobs that can still finish. Snakemake retries the ones reported as failed."""
    executor._preemption_warning = True  # suppress its claim that Slurm will resume the job
    waiting_jobs = [job async for job in _check_active_jobs(executor, active_jobs)]
    final_states = await _query_final_states(executor) if waiting_jobs else {}
    for job in waiting_jobs:
        if state := final_states.get(job.external_jobid):
            message = f"SLURM-job '{job.external_jobid}' failed, SLURM status is: '{state}'."
            executor.report_job_error(job, msg=message, aux_logs=[str(job.aux["slurm_logfile"])])
        else:
            yield job


async def _query_final_states(executor: Any) -> dict[str, str]:
    """Return the state of each job in `_UNREPORTED_STATES` that Slurm has not requeued."""

    def select_unreported(states: dict[str, str]) -> dict[str, str]:
        return {job: state for job, state in states.items() if state.startswith(_UNREPORTED_STATES)}

    recorded, _ = await query_job_status(query_job_status_sacct(executor.run_uuid), executor.logger)
    if recorded is not None and not select_unreported(recorded):
        return {}
    # sacct can still show the previous run of a requeued job, so the controller takes precedence.
    command = query_job_status_squeue(executor.run_uuid)
    if clusters := executor._submitted_job_clusters:
        command += f" --clusters {shlex.quote(','.join(sorted(clusters)))}"
    current, _ = await query_job_status(command, executor.logger)
    return {} if current is None else select_unreported((recorded or {}) | current)
