import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.slurm

MODELS = ("final", "final-unit_noise_0.3")
SWEEP = {
    "model": {"pretrained": False},
    "sweeps": {"unit_noise": {"vary": {"unit_noise": [0.1, 0.3]}}},
    "training": {"checkpoint_seconds": 0},
    "resources": {"training": {"minutes": 1, "memory_gb": 3}},
}
# The cluster's GPU is a dummy device, so redirect the job's GPU test to the CPU.
MOCK_GPU_SCRIPT = """
import sys
if "brainlike.core.launch" in sys.orig_argv:
    import torch
    ones = torch.ones
    torch.ones = lambda *shape, device=None, **options: ones(*shape, **options)
"""


@dataclass
class Cluster:
    """A Snakemake process with a private Slurm."""

    process: subprocess.Popen
    state_directory: Path

    def read_output(self):
        return (self.state_directory / "output.txt").read_text()

    def list_jobs(self):
        lines = (self.state_directory / "jobs.txt").read_text().splitlines()
        return [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]

    def run_command(self, *command):
        (init,) = psutil.Process(self.process.pid).children()
        subprocess.run(
            ["nsenter", "--target", str(init.pid), "--net", "--mount", *command], check=True
        )

    def suspend_first_training(self, study):
        """Suspend the job after a checkpoint, so that it cannot finish at any machine speed."""
        while not any(study.results.glob("store/*.checkpoint.pt")):
            assert self.process.poll() is None, self.read_output()[-6000:]
            time.sleep(0.02)
        for process in psutil.Process(self.process.pid).children(recursive=True):
            if process.is_running() and "brainlike.training.steps.TrainModel" in process.cmdline():
                process.suspend()


@contextmanager
def run_on_slurm(study, state_directory, partition, targets):
    """Start Snakemake. After the block, wait until it has succeeded."""
    assert os.geteuid() == 0 and shutil.which("slurmctld"), (
        "Run as root, after `apt-get install slurmctld slurmd slurm-client munge iproute2`."
    )
    profile = study.directory / "profiles" / "slurm" / "config.yaml"
    profile.write_text(profile.read_text().replace("partition: null", f"partition: {partition}"))
    (state_directory / "sitecustomize.py").write_text(MOCK_GPU_SCRIPT)
    import_paths = filter(None, [str(state_directory), os.environ.get("PYTHONPATH")])
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(import_paths)}
    command = [
        *("bash", Path(__file__).with_name("in_slurm.sh"), state_directory),
        *(sys.executable, "-m", "snakemake", *targets, "--profile", "profiles/slurm"),
        # This Slurm has no accounting, so sacct is unavailable.
        *("--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "5"),
        *("--config", "seed=3"),
    ]
    with (state_directory / "output.txt").open("w") as output:
        process = subprocess.Popen(
            command, cwd=study.directory, env=variables, stdout=output, stderr=output
        )
    cluster = Cluster(process, state_directory)
    try:
        yield cluster
        assert process.wait(timeout=900) == 0, cluster.read_output()[-6000:]
    finally:
        process.kill()


@pytest.fixture(scope="module")
def reference(new_study):
    """A study whose models were trained locally, without interruption."""
    study = new_study("reference")
    study.configure(**SWEEP, seed=3)
    targets = [f"results/tiny/models/{model}/model.pt" for model in MODELS]
    study.snakemake("--cores", "1", *targets, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    return study


@pytest.mark.parametrize(
    ("partition", "expected_jobs"),
    [("cancel", [("PREEMPTED", "0"), ("COMPLETED", "0")]), ("requeue", [("COMPLETED", "1")])],
)
def test_preempted_training_resumes(
    empty_study, reference, tmp_path_factory, partition, expected_jobs
):
    study, target = empty_study(partition), "results/tiny/models/final/model.pt"
    shutil.copytree(reference.directory, study.directory, dirs_exist_ok=True)
    shutil.rmtree(study.results / "store")
    (study.directory / target).unlink()
    study.configure(**SWEEP | {"resources": {}})
    with run_on_slurm(study, tmp_path_factory.mktemp("slurm"), partition, [target]) as cluster:
        cluster.suspend_first_training(study)
        cluster.run_command(
            "sbatch", "--partition=urgent", "--gpus=1", "--output=/dev/null", "--wrap=true"
        )

    trainings = [job for job in cluster.list_jobs() if "train_model" in job.get("Comment", "")]
    assert [(job["JobState"], job["Restarts"]) for job in trainings] == expected_jobs
    assert ("Slurm reports PREEMPTED" in cluster.read_output()) == (partition == "cancel")
    assert "going on from step" in study.log("train_model/final")
    assert study.weights("final") == reference.weights("final")


def test_sweep_on_slurm_resumes_after_timeout(new_study, reference, tmp_path_factory):
    study = new_study("cluster")
    study.configure(**SWEEP)
    targets = [f"results/tiny/models/{model}/activity.tsv" for model in MODELS]
    with run_on_slurm(study, tmp_path_factory.mktemp("slurm"), "work", targets) as cluster:
        cluster.suspend_first_training(study)
        # Jobs that start later must not see this edit.
        study.configure(**SWEEP, canvas={"background": 20})

    jobs = cluster.list_jobs()
    trainings = [job for job in jobs if "train_model" in job["Comment"]]
    assert {job["Partition"] for job in jobs} == {"work"}
    assert {job["JobState"] for job in trainings} == {"TIMEOUT", "COMPLETED"}
    assert {(job["TimeLimit"], job["MinMemoryNode"]) for job in trainings} == {
        ("00:01:00", "3000M")
    }
    for job in jobs:
        runs_network = bool(re.search("train_model|measure_activity", job["Comment"]))
        assert ("gpu" in job.get("TresPerJob", "")) == runs_network
    logs = [study.log(f"train_model/{model}") for model in MODELS]
    assert all("using GPU 0" in log for log in logs)
    assert any("going on from step" in log for log in logs)
    assert "train_model failed. Slurm reports TIMEOUT." in cluster.read_output()
    for model in MODELS:
        assert study.weights(model) == reference.weights(model)
    assert study.weights(MODELS[0]) != study.weights(MODELS[1])
