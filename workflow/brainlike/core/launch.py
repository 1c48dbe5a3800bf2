"""Run a step, with exclusive use of one GPU if its `device` setting allows one.

Usage: `python -m brainlike.core.launch STEP SETTINGS FILES THREADS`
"""

import atexit
import fcntl
import gc
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import count, takewhile
from pathlib import Path

from brainlike.core.errors import InputError
from brainlike.core.files import hash_json

_POLL_INTERVAL_SECONDS = 0.5


def list_visible_gpus() -> list[str]:
    """Return the GPU identifiers without torch, which could initialize CUDA too early."""
    if (variable := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        # CUDA reads the list up to its first invalid entry, so "" and "-1" hide every GPU.
        names = (name.strip() for name in variable.split(","))
        return list(takewhile(lambda name: name and not name.startswith("-"), names))
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    result = subprocess.run(query, capture_output=True, text=True, check=False)
    # With one faulty GPU, nvidia-smi exits with an error but still lists the others.
    return [line.strip() for line in result.stdout.splitlines() if line.startswith("GPU-")]


@contextmanager
def lock_gpu(gpus: list[str]) -> Iterator[str]:
    """Lock one of `gpus`, waiting if all are locked, and set CUDA_VISIBLE_DEVICES to it.

    The operating system releases the lock of a killed process.
    """
    for attempt in count():
        for gpu in gpus:
            with _get_lock_path(gpu).open("a") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                os.environ["CUDA_VISIBLE_DEVICES"] = gpu
                yield gpu
                return
        if attempt == 0:
            print("waiting for a free GPU", flush=True)
        time.sleep(_POLL_INTERVAL_SECONDS)


def _get_lock_path(gpu: str) -> Path:
    # Slurm may number every job's GPU "0", so an identifier is unique only within an allocation.
    lock_key = [os.getuid(), os.environ.get("SLURM_JOB_ID"), gpu]
    return Path(tempfile.gettempdir(), f"brainlike-gpu-{hash_json(lock_key)}.lock")


def _test_gpu() -> str | None:
    """Return the error of a test computation, as from an outdated driver, or None."""
    import torch

    try:
        torch.ones(1, device="cuda").add(1).item()
    except (AssertionError, RuntimeError) as error:
        return str(error).strip().splitlines()[0]
    return None


@contextmanager
def acquire_device(device: str) -> Iterator[None]:
    """Lock a working GPU for the block, unless `device` is "cpu" or there is none."""
    if device != "cpu" and (gpus := list_visible_gpus()):
        with lock_gpu(gpus) as gpu:
            if not (gpu_error := _test_gpu()):
                print(f"using GPU {gpu}", flush=True)
                yield
                return
        message = f"PyTorch cannot compute on GPU {gpu} ({gpu_error})."
        if other_gpus := [other for other in gpus if other != gpu]:
            # CUDA reads its device list once per process, so the process has to restart.
            print(f"{message} Trying the other GPUs.", flush=True)
            os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(other_gpus)
            os.execv(sys.executable, sys.orig_argv)
        if device == "cuda" or "SLURM_JOB_ID" in os.environ:
            raise InputError(
                f"{message} Install a PyTorch build that supports the GPU and its driver, or set "
                "training.device to cpu and request no GPU."
            )
        print(f"{message} This job runs on the CPU.", flush=True)
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    yield


@contextmanager
def disable_garbage_collection() -> Iterator[None]:
    """Disable garbage collection for imports, where it takes a third of a short job's time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def skip_final_collection() -> None:
    """Save the garbage collection at exit, unless Triton is loaded, which would report leaks."""
    (gc.unfreeze if "triton" in sys.modules else gc.freeze)()


def main(step: str, settings: str, files: str, threads: str) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("brainlike").setLevel(logging.INFO)
    atexit.register(skip_final_collection)
    values, (module, _, name) = json.loads(settings), step.rpartition(".")
    try:
        with acquire_device(values.get("device", "cpu")):
            with disable_garbage_collection():
                step_class = getattr(import_module(module), name)
            step_class.from_rule(values, json.loads(files), int(threads)).run()
    except InputError as error:
        sys.exit(f"This step stopped:\n{error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
