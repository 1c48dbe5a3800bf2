"""The dependency ranges agree with the conda environments, and pip can resolve them."""

import json
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from brainlike.locations import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIREMENTS = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["huggingface"]]
PYPI_NAMES = {"matplotlib-base": "matplotlib", "mne-base": "mne"}
# Dependencies of Snakemake without a wheel for Python 3.14. The first is pure Python, and the
# second needs a C compiler.
SOURCE_ONLY = ("connection-pool", "immutables")
# pip downloads each wheel of an index that serves no separate metadata: 3 GB for these.
TORCH_PACKAGES = {"timm", "torch", "torchvision"}


@pytest.mark.parametrize("path", sorted(ROOT.glob("envs/*.yaml")), ids=lambda path: path.stem)
def test_conda_pins_are_within_project_ranges(path):
    ranges = [*REQUIREMENTS, f"python{PROJECT['requires-python']}"]
    allowed = {requirement.name: requirement.specifier for requirement in map(Requirement, ranges)}
    environment = yaml.safe_load(path.read_text())
    assert environment["channels"] == ["conda-forge"]
    *from_conda, pip, from_pip = environment["dependencies"]
    assert pip == "pip"
    for pin in [*from_conda, *from_pip["pip"]]:
        name, version = pin.replace("==", "=").split("=")
        assert version in allowed[PYPI_NAMES.get(name, name)], pin


def test_pip_resolves_dependencies_from_wheels(tmp_path):
    """This needs the package index. It fails if pip would have to build another package."""
    requirements = [text for text in REQUIREMENTS if Requirement(text).name not in TORCH_PACKAGES]
    report = tmp_path / "report.json"
    command = [
        *(sys.executable, "-m", "pip", "install", "--dry-run", "--ignore-installed"),
        *("--only-binary", ":all:", "--no-binary", ",".join(SOURCE_ONLY), "--report", report),
    ]
    result = subprocess.run([*command, *requirements], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    resolved = {
        package["metadata"]["name"] for package in json.loads(report.read_bytes())["install"]
    }
    assert "snakemake" in resolved
    assert resolved.isdisjoint(TORCH_PACKAGES)
