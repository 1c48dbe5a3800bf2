"""Snakemake runs on the synthetic release, which a loopback server provides."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from brainlike.core.files import read_json
from brainlike.core.paths import list_files
from brainlike.core.tables import read_table
from brainlike.locations import ROOT

OTHER_MODELS = ("illiterate", "small_no_noise", "small", "medium", "large")
OTHER_SWEEPS = ("noise_and_norm",)


@pytest.fixture
def snakemake(server, tmp_path):
    def run(data_dir, *arguments, vocabulary=250):
        config = {
            "scale": "tiny",
            "data_dir": str(data_dir),
            "datasets": {"release": {"osf": f"{server.url}/list/"}},
            "release": {"recordings": True, "lexicon": True, "fonts": True},
            "networks": {"authors": {"source": "osf/final"}},
            # Before its stimulus list is downloaded, the release is assumed to have 236 words.
            "model": {"pretrained": False, "vocabulary": vocabulary},
            "models": dict.fromkeys(OTHER_MODELS),
            "sweeps": dict.fromkeys(OTHER_SWEEPS),
            "figures": {"dpi": 100},
        }
        (tmp_path / "config.json").write_text(json.dumps(config))
        options = ["-s", ROOT / "Snakefile", "--configfile", "config.json", "--cores", "1"]
        command = [sys.executable, "-m", "snakemake", *options, *arguments]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout + process.stderr

    return run


def get_modification_times(directory):
    return {path: path.stat().st_mtime_ns for path in [directory, *directory.rglob("*")]}


def test_quickstart_does_not_modify_the_data_directory(snakemake, release, server, tmp_path):
    before, results = get_modification_times(release), tmp_path / "results" / "tiny"
    snakemake(release.parent, "quickstart", vocabulary=60)

    assert read_json(results / "recordings/about.json")["participants"] is None
    assert "simulated" not in set(read_table(results / "claims.tsv")["data"])
    assert list(list_files(results / "stimuli/fonts")) == ["Anton.ttf", "DejaVuSans.ttf"]
    assert read_table(results / "stimuli/lexicon.tsv")["word"][:2].tolist() == ["NULL", "TYÖMAA"]
    assert read_json(results / "models/authors/metrics.json")["accuracy"] < 0.3  # random weights

    simulated_effects = pd.read_csv(release.parent / "planted.csv", index_col="tif_file")
    activity = read_table(results / "models/authors/activity.tsv").query("layer == 'conv1'")
    expected = np.corrcoef(
        activity["activity"], simulated_effects.loc[activity["id"], "LeftOcci1"]
    )[0, 1]
    actual = read_table(results / "models/authors/correlations.tsv")
    actual = actual.set_index(["layer", "component"]).loc[("conv1", "type I")]
    assert (actual["r"], actual["data"]) == (pytest.approx(expected), "osf")

    assert server.requests == []
    assert get_modification_times(release) == before


def test_only_required_files_are_downloaded_and_they_are_cached(
    snakemake, release, server, tmp_path
):
    shutil.copytree(release, server.root, dirs_exist_ok=True)
    data, target = tmp_path / "data", "results/tiny/release/stimuli.tsv"
    snakemake(data, target)
    fetched = sorted(path for path in server.requests if path.startswith("/get/"))
    assert fetched == ["/get/stimuli.csv", "/get/stimulus_images/?zip="]
    assert "Nothing to be done" in snakemake(data, target)

    before = get_modification_times(data)
    snakemake(data, target, "--delete-all-output")
    assert not (tmp_path / "results/tiny/downloads/release/stimuli.csv").exists()
    assert get_modification_times(data) == before
