import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml

from brainlike.cli import init_study
from brainlike.planning.config import load_defaults, merge_config

# Two workers share the cores. This runs before NumPy and PyTorch are imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_collection_modifyitems(items):
    """Run the slowest files first, so that the workers finish at the same time."""
    items.sort(key=lambda item: item.path.parent.name != "integration")


@dataclass
class Study:
    """A study directory, with methods that run commands in it."""

    directory: Path
    env: dict = field(default_factory=lambda: dict(os.environ))

    @property
    def results(self):
        return self.directory / "results" / "tiny"

    def configure(self, **overrides):
        """Write a config of the tiny scale with `final` as its only model, plus `overrides`."""
        default_values = load_defaults("tiny")
        minimal = {
            "scale": "tiny",
            "models": dict.fromkeys(default_values["models"]) | {"final": {}},
            "sweeps": dict.fromkeys(default_values["sweeps"]),
        }
        (self.directory / "config.yaml").write_text(
            yaml.safe_dump(merge_config(minimal, overrides))
        )

    def run(self, *command, expect_failure=False, env=None):
        result = subprocess.run(
            command,
            cwd=self.directory,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=env or self.env,
        )
        assert bool(result.returncode) == expect_failure, result.stdout[-6000:]
        return result.stdout

    def snakemake(self, *arguments, **options):
        return self.run(sys.executable, "-m", "snakemake", *arguments, **options)

    def weights(self, model):
        from brainlike.networks.storage import load_tensors

        tensors = load_tensors(self.results / "models" / model / "model.pt")["weights"]
        return {name: tensor.tolist() for name, tensor in tensors.items()}

    def stored(self):
        return {path.name: path.stat().st_mtime_ns for path in self.results.glob("store/*")}

    def log(self, name):
        return (self.results / "logs" / f"{name}.log").read_text()


@pytest.fixture(scope="session")
def empty_study(tmp_path_factory):
    """Return a function that creates an empty study directory, in a path with a space."""

    def create_study(name):
        directory = tmp_path_factory.mktemp("studies") / "my studies" / name
        directory.mkdir(parents=True)
        return Study(directory)

    return create_study


@pytest.fixture(scope="session")
def new_study(empty_study):
    def create_study(name):
        study = empty_study(name)
        init_study(study.directory)
        return study

    return create_study
