import os
import subprocess
import sys
from pathlib import Path

import pytest

from brainlike.locations import ROOT

pytestmark = pytest.mark.install


@pytest.fixture(scope="module")
def venv_variables(tmp_path_factory):
    """The variables of a new, activated virtual environment, which both tests share (6 GB)."""
    directory = tmp_path_factory.mktemp("install") / "my environment"
    subprocess.run([sys.executable, "-m", "venv", directory], check=True)
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    path = f"{directory / 'bin'}{os.pathsep}{variables['PATH']}"
    return variables | {"PATH": path, "VIRTUAL_ENV": str(directory)}


@pytest.mark.parametrize("distribution", ["wheel", "git"])
def test_quickstart_runs_from_an_install(distribution, venv_variables, empty_study, tmp_path):
    study = empty_study(distribution)
    source = f"git+{ROOT.as_uri()}"  # sees only what is committed
    if distribution == "wheel":
        study.run("pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT, env=venv_variables)
        (source,) = tmp_path.glob("brainlike-*.whl")
    study.run("pip", "uninstall", "--yes", "brainlike", env=venv_variables)
    study.run("pip", "install", "--no-compile", source, env=venv_variables)

    script = "from brainlike.locations import ROOT; print(ROOT)"
    installed = Path(study.run("python", "-c", script, env=venv_variables).strip())
    assert installed.is_relative_to(Path(venv_variables["VIRTUAL_ENV"]).resolve())
    assert (installed / "envs" / "torch.yaml").exists()

    study.run("brainlike", "init", ".", env=venv_variables)
    assert (study.directory / "profiles" / "slurm" / "config.yaml").exists()
    study.configure()
    quickstart = ["snakemake", "--cores", "2", "quickstart"]
    study.run(*quickstart, env=venv_variables)

    figures = {path.stem for path in study.results.glob("figures/*.png")}
    assert figures >= {f"figure{number}" for number in (1, 2, 3, 6, 7)}
    assert (study.results / "report.html").exists()
    assert "Nothing to be done" in study.run(*quickstart, env=venv_variables)
