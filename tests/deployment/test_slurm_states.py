"""The installed Slurm plugin, with mock `sacct` and `squeue` commands."""

import asyncio
import os
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from brainlike.planning.slurm import check_active_jobs
from snakemake_logger_plugin_brainlike import describe_failure

UNAVAILABLE = None


@pytest.mark.parametrize(
    ("sacct_state", "squeue_state", "expected"),
    [
        ("PREEMPTED", "PREEMPTED", "PREEMPTED"),
        ("PREEMPTED", "", "PREEMPTED"),  # the controller has purged the job
        ("PREEMPTED", "PENDING", None),  # requeued
        ("PREEMPTED", UNAVAILABLE, None),
        ("NODE_FAIL", "NODE_FAIL", "NODE_FAIL"),
        ("NODE_FAIL", "PENDING", None),
        ("CANCELLED by 0", "", "CANCELLED"),
        ("TIMEOUT", "", "TIMEOUT"),
        ("OUT_OF_MEMORY", "", "OUT_OF_MEMORY"),
        ("RUNNING", "RUNNING", None),
    ],
)
def test_job_fails_unless_it_can_still_finish(
    tmp_path, monkeypatch, sacct_state, squeue_state, expected
):
    for name, state in {"sacct": sacct_state, "squeue": squeue_state, "scontrol": ""}.items():
        command = "exit 1" if state is UNAVAILABLE else f"echo '{state and f'7|{state}'}'"
        (tmp_path / name).write_text(f"#!/bin/sh\n{command}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    executor = MagicMock(
        run_uuid="run",
        status_rate_limiter=nullcontext(),
        next_seconds_between_status_checks=1,
        _submitted_job_clusters=set(),
        _status_query_calls=0,
        _status_query_min_seconds=None,
        _status_query_max_seconds=0,
    )
    executor.get_status_command.return_value = "sacct"
    executor.workflow.executor_settings = SimpleNamespace(status_attempts=1, requeue=True)
    job = SimpleNamespace(external_jobid="7", aux={"slurm_logfile": tmp_path / "7.log"})

    async def list_waiting_jobs():
        return [waiting async for waiting in check_active_jobs(executor, [job])]

    assert asyncio.run(list_waiting_jobs()) == ([] if expected else [job])
    failures = [
        describe_failure(SimpleNamespace(rule_name="train", rule_msg=call.kwargs["msg"], log=[]))
        for call in executor.report_job_error.call_args_list
    ]
    assert [failure.split(". ")[1] for failure in failures] == (
        [f"Slurm reports {expected}"] if expected else []
    )
