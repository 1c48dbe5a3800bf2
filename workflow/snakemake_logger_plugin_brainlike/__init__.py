"""A Snakemake logger that prints progress, and errors without tracebacks.

Snakemake still writes its complete log to `.snakemake/log/`.
"""

import logging
import os
import re
import sys
import threading
import time
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

QUIET_JOBS = "BRAINLIKE_QUIET_JOBS"
_PROGRESS_INTERVAL_SECONDS = 30
_TRAINING_PROGRESS = re.compile(r"(\S+): +(\d+%), loss \S+ ([\d.]+) min left\s*\Z")
_CPU_FALLBACK = re.compile(r"PyTorch cannot compute on GPU .* This job runs on the CPU\.")
_MAX_JOBS_SHOWN = 4
_SLURM_STATUS = re.compile(r"SLURM status is: '(\w+)")
_OUT_OF_MEMORY = re.compile("oom.kill|Out Of Memory|Exceeded job memory limit")
_STARTUP_MESSAGE = re.compile(
    "Assuming|host:|Building DAG|Using shell|Provided|Rules claiming|Complete log|Elapsed|"
    "Config file|Conda environments|Singularity"
)


class LogHandler(LogHandlerBase):
    writes_to_stream, writes_to_file = True, False
    has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        common = self.common_settings
        self._verbose = common.dryrun or common.verbose or common.printshellcmds
        self._running: dict[int, tuple[float, Any]] = {}
        self._finished_count = self._total_count = 0
        self._has_reported_cpu_fallback = False
        if not self._verbose:
            os.environ[QUIET_JOBS] = "1"
            threading.Thread(target=self._report_progress, daemon=True).start()

    def _print(self, text: str) -> None:
        print(text, file=sys.stdout if self.common_settings.stdout else sys.stderr, flush=True)

    def emit(self, record: Any) -> None:
        event, message = getattr(record, "event", None), record.getMessage()
        if self._verbose:
            self._print(self.format(record))
        elif event == LogEvent.JOB_INFO:
            self._running[record.jobid] = time.monotonic(), record
            if record.rule_msg:
                self._print(record.rule_msg)
        elif event == LogEvent.JOB_FINISHED and record.job_id in self._running:
            _, job = self._running.pop(record.job_id)
            if job.rule_name == "estimate":
                self._print("".join(_read_logs(job)).rstrip())
        elif event == LogEvent.RUN_INFO:
            self._total_count = getattr(record, "stats", {}).get("total", 0)
        elif event == LogEvent.PROGRESS:
            self._finished_count, self._total_count = record.done, record.total
        elif event == LogEvent.JOB_ERROR:
            if self._running.pop(record.jobid, None):  # it is reported again at the end
                self._print(describe_failure(record))
                self._print(f"Complete log: {', '.join(record.log)}")
        elif "CalledProcessError" in message:
            pass  # redundant with the job's error message
        elif record.levelno >= logging.WARNING or self._is_command_output(event, message):
            self._print(self.format(record))

    def _is_command_output(self, event: LogEvent | None, message: str) -> bool:
        """Detect output such as "Nothing to be done" or the result of `--list-rules`."""
        return not (event or self._total_count or _STARTUP_MESSAGE.match(message))

    def _report_cpu_fallback(self) -> None:
        """Print once why a running job does not use the GPU, which only its log would show."""
        for _, job in [*self._running.values()]:
            fallback = _CPU_FALLBACK.search("".join(_read_logs(job)))
            if fallback and not self._has_reported_cpu_fallback:
                self._has_reported_cpu_fallback = True
                self._print(f"{job.rule_name}: {fallback[0]}")

    def _report_progress(self) -> None:
        while True:
            time.sleep(_PROGRESS_INTERVAL_SECONDS)
            self._report_cpu_fallback()
            now = time.monotonic()
            if jobs := [describe_job(job, now - start) for start, job in [*self._running.values()]]:
                steps = f"{self._finished_count} of {self._total_count} steps"
                if len(jobs) > _MAX_JOBS_SHOWN:
                    jobs[_MAX_JOBS_SHOWN:] = [f"and {len(jobs) - _MAX_JOBS_SHOWN} more"]
                self._print(f"{steps} done: {', '.join(jobs)}")


def describe_job(job: Any, elapsed_seconds: float) -> str:
    """Give a remaining time only for a training, which measures it. Other jobs show their age."""
    if progress := _TRAINING_PROGRESS.search("".join(_read_logs(job))):
        return f"{progress[1]} is {progress[2]} trained (about {progress[3]} min left)"
    return f"{job.rule_name} ({elapsed_seconds / 60:.1f} min so far)"


def describe_failure(job: Any) -> str:
    """Combine the executor's reason, such as Slurm's TIMEOUT, with the error in the job's log."""
    step_log, *executor_logs = _read_logs(job) or [""]
    reason = ""
    if slurm_status := _SLURM_STATUS.search(job.rule_msg or ""):
        # If only the job step runs out of memory, the job's own state can be FAILED.
        is_out_of_memory = any(map(_OUT_OF_MEMORY.search, executor_logs))
        reason = f"Slurm reports {'OUT_OF_MEMORY' if is_out_of_memory else slurm_status[1]}. "
    error = next(filter(None, map(_extract_error, [step_log, *executor_logs])), job.rule_msg or "")
    return f"{job.rule_name} failed. {reason}{error}"


def _read_logs(job: Any) -> list[str]:
    """Return the text of the rule's log, followed by that of Slurm's log after a failure."""
    return [
        path.read_text(errors="replace") if path.is_file() else "" for path in map(Path, job.log)
    ]


def _extract_error(log: str) -> str:
    _, marker, reason = log.partition("This step stopped:")
    return reason.strip() if marker else log.strip().rpartition("\n")[2]
