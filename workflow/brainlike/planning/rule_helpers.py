"""The shell commands, params, inputs and resources that rules share."""

import json
from collections.abc import Callable
from typing import Any, Literal

from brainlike.core.schema import serialize
from brainlike.planning.config import Config
from brainlike.planning.fingerprint import compute_fingerprint
from brainlike.planning.stamps import Paths, resolve_stamp, to_stamps

RUN_STEP = (
    "python -m brainlike.core.launch {params.settings[0]} {params.settings[1]:q} {params.files:q} "
    "{threads} 2>&1 | tee {log:q}"
)
# Each training step reallocates arrays of over 32 MB, which glibc would otherwise mmap each time.
MMAP_MAX_VARIABLE = "MALLOC_MMAP_MAX_"
RUN_TRAINING = f"{MMAP_MAX_VARIABLE}=0 {RUN_STEP}"
PRIORITY_ABOVE_TRAINING = 10**9  # a training's priority is the number of its images


def serialize_step(step: str, **values: Any) -> Callable[[Any], list[str]]:
    """Return a params function for a step's class name, JSON settings and code fingerprint.

    Snakemake reruns the rule when these strings change. A value may be a function of the wildcards.
    """

    def serialize_params(wildcards: Any) -> list[str]:
        resolved = {key: v(wildcards) if callable(v) else v for key, v in values.items()}
        name = f"brainlike.{step}"
        return [name, json.dumps(serialize(resolved)), compute_fingerprint(name.rpartition(".")[0])]

    return serialize_params


def track_user_files(paths: Paths | Callable[[Any], Paths]) -> Callable[[Any], list[str]]:
    """Return an input function for user files, which are hashed only if the rule is needed."""
    return lambda wildcards: to_stamps(paths(wildcards) if callable(paths) else paths)


def serialize_files(wildcards: Any, input: Any, output: Any) -> str:
    """Serialize a rule's named files, except the input `also`, which the step locates itself."""

    def resolve_paths(named_files: Any) -> dict[str, list[str]]:
        return {
            name: [
                file
                for path in ([paths] if isinstance(paths, str) else paths)
                for file in resolve_stamp(str(path))
            ]
            for name, paths in named_files.items()
            if name != "also"
        }

    return json.dumps({"input": resolve_paths(input), "output": resolve_paths(output)})


def get_resources(
    config: Config, job_type: Literal["training", "measuring", "recordings"]
) -> dict[str, Any]:
    """Return the Snakemake `resources` of a rule that exceeds a cluster profile's defaults."""
    requested = getattr(config.resources, job_type)

    def scale_by_attempt(amount: int) -> Any:
        # Training resumes from a checkpoint, so a retry needs no longer time limit.
        return amount if job_type == "training" else lambda wildcards, attempt: amount * attempt

    resources = {
        "mem_mb": scale_by_attempt(1000 * requested.memory_gb),
        "runtime": scale_by_attempt(requested.minutes),
    }
    if job_type != "recordings" and config.training.device != "cpu":
        resources["gpu"] = 1
    return resources
