"""Which rules rerun after each kind of change. The tests edit a copy of the code."""

import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from brainlike.locations import ROOT

FINAL = "results/tiny/models/final/model.pt"
FIGURE3 = "results/tiny/figures/figure3.png"


@pytest.fixture(scope="module")
def completed_study(new_study, tmp_path_factory):
    study, code = new_study("reruns"), tmp_path_factory.mktemp("code")
    for directory in ("config", "envs", "workflow"):
        shutil.copytree(ROOT / directory, code / directory)
    shutil.copy(ROOT / "Snakefile", code)
    study.env["PYTHONPATH"], study.package = str(code / "workflow"), code / "workflow/brainlike"
    study.configure()
    study.snakemake("--cores", "1", "figure1", FIGURE3)
    return study


@pytest.fixture
def study(completed_study):
    completed_study.configure()
    return completed_study


def count_pending_jobs(study, *targets):
    """Return the number of jobs of each rule in a dry run."""
    output = study.snakemake("--dry-run", *(targets or ("figure1", FIGURE3)))
    table = output.partition("Job stats:")[2].partition("total")[0]
    jobs = {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.M)}
    return {rule: count for rule, count in jobs.items() if not rule.startswith("figure")}


@contextmanager
def patch_file(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    try:
        yield
    finally:
        path.write_text(text)


def test_colour_or_plot_edit_reruns_only_figures(study):
    with patch_file(study.package / "figures/style.py", '"font.size": 7', '"font.size": 8'):
        assert count_pending_jobs(study).keys() == {"draw_figure1", "draw_figure3"}
    study.configure(figures={"component_colours": ["#000000", "#ff0000", "#00ff00"]})
    assert count_pending_jobs(study).keys() == {"draw_figure1", "draw_figure3"}


def test_window_change_reruns_statistics_and_figures(study):
    study.configure(recordings={"components": {"N400m": {"window": [0.3, 0.45]}}})
    statistics = {"summarise_recordings", "fit_mixed_models", "map_activity", "compare_layers"}
    assert count_pending_jobs(study).keys() == {*statistics, "draw_figure1", "draw_figure3"}


def test_new_sweep_value_trains_one_model(study):
    study.configure(sweeps={"unit_noise": {"vary": {"unit_noise": [0.1, 0.15]}}})
    jobs = count_pending_jobs(study, "figure5_s2")
    assert jobs["train_model"] == jobs["measure_activity"] == 1
    assert "pretrain_network" not in jobs


def test_comment_or_touched_code_reruns_nothing(study):
    for path in study.package.rglob("*.py"):
        path.touch()
    with patch_file(study.package / "training/loop.py", "import torch\n", "import torch  # new\n"):
        assert count_pending_jobs(study) == {}


def test_changes_retrain_and_reverting_hits_cache(study):
    def train():
        study.snakemake("--cores", "1", FINAL)
        return study.weights("final")

    first = study.weights("final")
    study.configure(model={"unit_noise": 0.4})
    assert train() != first
    study.configure(lexicon={"size": 4000})
    assert train() != first
    study.configure()
    with patch_file(study.package / "training/steps.py", "VERSION = ", "VERSION = 1 + "):
        before = study.stored()
        train()
        assert len(study.stored()) == len(before) + 2

    stored = study.stored()
    with patch_file(study.package / "training/loop.py", "going on from", "resuming at"):
        assert train() == first
    (study.results / "stimuli/lexicon.tsv").touch()
    study.snakemake("--cores", "1", FINAL, "--forcerun", "train_model")
    assert "found already trained" in study.log("train_model/final")
    assert study.stored() == stored


@pytest.mark.parametrize("kill_target", ["the job", "Snakemake and its jobs"])
def test_killed_training_resumes_to_same_weights(study, kill_target):
    study.configure(training={"checkpoint_seconds": 0, "device": "cpu"})
    command = ("--cores", "1", FINAL)
    study.snakemake(*command)
    expected = study.weights("final")
    shutil.rmtree(study.results / "store")
    (study.directory / FINAL).unlink()

    process = subprocess.Popen(
        [sys.executable, "-m", "snakemake", *command],
        cwd=study.directory,
        env=study.env,
        start_new_session=True,
    )
    while not any(study.results.glob("store/*.checkpoint.pt")):
        assert process.poll() is None
        time.sleep(0.005)
    if kill_target == "the job":
        subprocess.run(["pkill", "-KILL", "-s", str(process.pid), "-f", "brainlike.core.launch"])
    else:
        os.killpg(process.pid, signal.SIGKILL)
    assert process.wait() != 0

    study.snakemake(*command)
    assert "going on from step" in study.log("train_model/final")
    assert study.weights("final") == expected


def test_active_run_keeps_its_lock(study):
    lock = study.directory / ".snakemake" / "locks" / "0.output.lock"
    lock.parent.mkdir(exist_ok=True)
    lock.write_text(FINAL)
    with (study.directory / ".snakemake" / "alive").open() as alive:
        fcntl.flock(alive, fcntl.LOCK_SH)
        assert "cannot be locked" in study.snakemake(
            "--cores", "1", "--force", FINAL, expect_failure=True
        )


def test_deleted_pdf_is_redrawn(study):
    study.snakemake("--cores", "1", "figure1")
    (study.results / "figures/figure1.pdf").unlink()
    assert count_pending_jobs(study, "figure1") == {"draw_figure1": 1}
