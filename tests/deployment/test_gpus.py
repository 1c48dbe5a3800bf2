import os
import subprocess
import sys

import pytest

from brainlike.core.errors import InputError
from brainlike.core.launch import acquire_device, list_visible_gpus, lock_gpu

LOCK_SCRIPT = """
import sys
from brainlike.core.launch import lock_gpu, list_visible_gpus
with lock_gpu(list_visible_gpus()) as gpu:
    print("using GPU", gpu, flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize(("variable", "gpus"), [("2, 0", ["2", "0"]), ("", []), ("1,-1,2", ["1"])])
def test_cuda_visible_devices_is_respected(monkeypatch, variable, gpus):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", variable)
    assert list_visible_gpus() == gpus


def test_each_job_locks_one_gpu_until_killed(tmp_path):
    variables = os.environ | {"CUDA_VISIBLE_DEVICES": "0,1", "TMPDIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    jobs = []
    try:
        for expected in ("using GPU 0", "using GPU 1", "waiting for a free GPU"):
            jobs.append(
                subprocess.Popen([sys.executable, "-c", LOCK_SCRIPT], env=variables, **pipes)
            )
            assert jobs[-1].stdout.readline().strip() == expected
        jobs[1].kill()
        assert jobs[2].stdout.readline().strip() == "using GPU 1"
    finally:
        for job in jobs:
            job.kill()
            job.communicate()


def test_working_gpus_are_listed_beside_a_faulty_one(tmp_path, monkeypatch):
    command = tmp_path / "nvidia-smi"
    command.write_text(
        "#!/bin/sh\necho 'Unable to determine the device handle'\necho GPU-b\nexit 15"
    )
    command.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert list_visible_gpus() == ["GPU-b"]


@pytest.mark.parametrize("is_locked", [False, True])
def test_job_skips_unusable_gpus_and_waits_for_a_usable_one(tmp_path, is_locked):
    script = """
import os
from brainlike.core import launch
launch._test_gpu = lambda: None if os.environ["CUDA_VISIBLE_DEVICES"] == "2" else "too old"
with launch.acquire_device("auto"):
    print("running on", os.environ["CUDA_VISIBLE_DEVICES"])
"""

    def start_job(code, gpus):
        variables = os.environ | {"CUDA_VISIBLE_DEVICES": gpus, "TMPDIR": str(tmp_path)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", code], env=variables, **pipes)

    if is_locked:
        owner = start_job(LOCK_SCRIPT, "2")
        assert owner.stdout.readline() == "using GPU 2\n"
    with start_job(script, "0,1,2") as job:
        if is_locked:
            has_waited = "waiting for a free GPU\n" in job.stdout
            owner.communicate()
            assert has_waited
        assert job.stdout.read().splitlines()[-2:] == ["using GPU 2", "running on 2"]


@pytest.mark.parametrize(("device", "slurm_job_id"), [("auto", ""), ("auto", "7"), ("cuda", "")])
def test_unusable_gpu_is_released(monkeypatch, capsys, device, slurm_job_id):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-that-is-not-there")
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    if slurm_job_id:
        monkeypatch.setenv("SLURM_JOB_ID", slurm_job_id)
    if slurm_job_id or device == "cuda":
        with pytest.raises(InputError, match="cannot compute on GPU"), acquire_device(device):
            pass
    else:
        with acquire_device(device), lock_gpu(["GPU-that-is-not-there"]):  # its lock is free again
            assert "runs on the CPU" in capsys.readouterr().out
    assert "using GPU" not in capsys.readouterr().out
