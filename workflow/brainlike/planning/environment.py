"""Snakemake's start and exit hooks, and the settings and environment that jobs inherit.

All uses of Snakemake's undocumented interface are in this module, except those of its Slurm
plugin, which are in `slurm.py`.
"""

import atexit
import fcntl
import gc
import json
import os
import shlex
import sys
from ast import literal_eval
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.io import IOFile
from snakemake.iocontainers import Wildcards

from brainlike.core.errors import exit_with_errors
from brainlike.core.files import hash_json
from brainlike.core.launch import skip_final_collection
from brainlike.locations import PACKAGE
from brainlike.planning.config import check_config_file
from brainlike.planning.fingerprint import persist_module_hashes
from brainlike.planning.plan import CLUSTER_JOB_VARIABLE
from brainlike.planning.slurm import patch_slurm_executor
from brainlike.planning.stale_outputs import OutputRecord, archive_stale_outputs
from brainlike.report.terminal import extract_conclusion
from snakemake_logger_plugin_brainlike import QUIET_JOBS

_STATE_DIRECTORY = Path(".snakemake")
_SETTINGS_VARIABLE = "BRAINLIKE_SETTINGS"
# These rules cover all existing figures, so their settings change when one is added.
_AGGREGATING_RULES = ("judge_claims", "write_report")
# Reduce page faults: glibc reuses freed tensors of up to 32 MB, and PyTorch requests huge pages.
ALLOCATOR_VARIABLES = {
    "MALLOC_MMAP_THRESHOLD_": "33554432",
    "MALLOC_TRIM_THRESHOLD_": "1073741824",
    "THP_MEM_ALLOC_ENABLE": "1",
}


def start_workflow(workflow: Any, config: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """Check the config files, and return the user's settings and the shell command prefix."""
    # Planning allocates many long-lived objects, which makes garbage collection slow.
    gc.set_threshold(100_000)
    atexit.register(skip_final_collection)
    if workflow.remote_exec:
        os.environ[CLUSTER_JOB_VARIABLE] = "1"
    elif Path("config.yaml").exists():
        workflow.configfile("config.yaml")
    if workflow.is_main_process:
        patch_slurm_executor()
        persist_module_hashes(_STATE_DIRECTORY.resolve() / "module_hashes.json")
        _clear_stale_locks()
        files = map(Path, dict.fromkeys(workflow.configfiles))
        if errors := [error for file in files for error in check_config_file(file)]:
            exit_with_errors(errors)
    methods = {method.name for method in workflow.deployment_settings.deployment_method}
    user_config = get_initial_settings(config, in_cluster_job=workflow.remote_exec)
    return user_config, build_shell_prefix(conda="CONDA" in methods)


def get_targets(workflow: Any) -> set[str]:
    """Return the rules and files that were requested on the command line."""
    return set(workflow.dag_settings.targets) or {"all"}


def _clear_stale_locks() -> None:
    """Remove Snakemake's lock files, which survive a kill, if no other run holds a `flock`."""
    if _try_exclusive_lock():
        for lock in _STATE_DIRECTORY.glob("locks/*.lock"):
            lock.unlink()
    with suppress(OSError):  # some cluster file systems have no `flock`
        fcntl.flock(_open_run_lock(Path.cwd()), fcntl.LOCK_SH)


@cache
def _open_run_lock(directory: Path) -> int:
    """Return a file descriptor that stays open until this process exits."""
    (directory / _STATE_DIRECTORY).mkdir(exist_ok=True)
    return os.open(directory / _STATE_DIRECTORY / "alive", os.O_RDWR | os.O_CREAT, 0o666)


def _try_exclusive_lock() -> bool:
    try:
        fcntl.flock(_open_run_lock(Path.cwd()), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def finalize_workflow(workflow: Any, results: str) -> None:
    """Archive stale outputs, and print the conclusion of each report."""
    current = {str(file) for job in workflow.dag.jobs for file in job.output}
    if current and _try_exclusive_lock():
        _archive_outputs(workflow, results, current)
    for report in sorted(Path(file) for file in current if file.endswith("/report.html")):
        print(f"\n{extract_conclusion(report)}\nReport: {report}", file=sys.stderr)


def _archive_outputs(workflow: Any, results: str, current: set[str]) -> None:
    rules = {rule.name: rule for rule in workflow.rules}

    def get_record(path: str) -> OutputRecord | None:
        record = workflow.persistence.metadata(IOFile(path, rule=next(iter(rules.values()))))
        if record is None:
            return None
        rule = rules.get(record.rule)
        is_current = bool(rule and rule.is_producer(path))
        if (
            rule
            and is_current
            and rule.params.get("settings")
            and rule.name not in _AGGREGATING_RULES
        ):
            try:
                settings = rule.params.settings(Wildcards(fromdict=rule.get_wildcards(path)))
            except KeyError:  # the model or run is no longer in the config
                settings = None
            recorded = [p for p in map(literal_eval, record.params) if isinstance(p, list)]
            is_current = bool(settings and recorded) and settings[:2] == recorded[0][:2]
        return OutputRecord(is_current, record.input or [], record.input_checksums or {})

    if archive := archive_stale_outputs(Path(results), current, get_record):
        print(f"Outputs of earlier settings or files were moved to {archive}.", file=sys.stderr)


def get_initial_settings(config: dict[str, Any], *, in_cluster_job: bool) -> dict[str, Any]:
    """Return the user's settings from when Snakemake was started.

    A cluster job parses the config files again, possibly hours later. After an edit, it would
    compute with the new settings while Snakemake records the old ones.
    """
    if in_cluster_job and _SETTINGS_VARIABLE in os.environ:
        return json.loads(os.environ[_SETTINGS_VARIABLE])
    os.environ[_SETTINGS_VARIABLE] = json.dumps(config, default=str)
    return config


def build_shell_prefix(*, conda: bool) -> str:
    """Return the commands that precede each step, after conda has activated its environment."""
    exports = [f"{name}={value}" for name, value in ALLOCATOR_VARIABLES.items()]
    import_paths = [
        str(_isolate_package() if conda else PACKAGE.parent),
        os.environ.get("PYTHONPATH"),
    ]
    exports.append(f"PYTHONPATH={shlex.quote(os.pathsep.join(filter(None, import_paths)))}")
    if conda:
        exports.append("PYTHONNOUSERSITE=1")
    else:
        exports.append(f'PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"')
    quiet = "exec >/dev/null; " if QUIET_JOBS in os.environ else ""  # the job's log has the output
    return f"set -euo pipefail; {quiet}export {' '.join(exports)}; "


def _isolate_package() -> Path:
    """Return a directory with only brainlike, whose real parent may be the host's site-packages."""
    directory = _STATE_DIRECTORY / "import_path" / hash_json(str(PACKAGE))
    directory.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (directory / PACKAGE.name).symlink_to(PACKAGE, target_is_directory=True)
    return directory.resolve()
