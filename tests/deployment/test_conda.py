import os
import shutil
import subprocess

import pytest

from brainlike.core.files import read_json

pytestmark = pytest.mark.conda


@pytest.fixture
def conda_variables(tmp_path):
    """Environment variables under which Snakemake finds conda, installed if necessary."""
    variables = os.environ | {"CONDA_CHANNELS": "conda-forge", "CONDA_CHANNEL_PRIORITY": "strict"}
    if not shutil.which("conda"):
        assert shutil.which("micromamba"), "This test needs conda or micromamba on the PATH."
        base = tmp_path / "conda"
        create = ["micromamba", "create", "-qy", "-p", base, "-c", "conda-forge", "conda"]
        subprocess.run(create, check=True)
        variables["PATH"] = f"{base / 'condabin'}{os.pathsep}{variables['PATH']}"
    return variables


def test_quickstart_runs_under_conda_and_retrains_nothing(new_study, conda_variables):
    study = new_study("conda")
    study.configure()
    study.snakemake("--cores", "1", "results/tiny/models/final/model.pt")
    before = study.stored()

    # A second model, so that one training runs in the conda environment.
    study.configure(models={"small": {"vocabulary": 30}})
    study.snakemake("--cores", "1", "quickstart", "--sdm", "conda", env=conda_variables)

    assert "found already trained" in study.log("pretrain_network")
    assert "found already trained" in study.log("train_model/final")
    assert "found already trained" not in study.log("train_model/small")
    after = study.stored()
    assert before.items() < after.items()
    assert (len(before), len(after)) == (2, 4)  # `small` and the untrained baseline are new

    versions = read_json(study.results / "provenance.json")["versions"]
    (python,) = {
        path.name.split("-")[1]
        for path in study.directory.glob(".snakemake/conda/*/conda-meta/python-3*.json")
    }
    assert versions["python"] == python
    assert (study.results / "report.html").exists()
