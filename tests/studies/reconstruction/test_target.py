import os
import subprocess
import sys

import pytest

from brainlike.core.tables import read_table
from brainlike.locations import ROOT
from brainlike.studies.reconstruction.video import get_duration


def run_snakemake(directory, *config):
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "1"]
    command += ["reconstruction", "--config", *config]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-3000:]


def test_tiny_target_labels_all_results_as_simulated(tmp_path):
    run_snakemake(tmp_path, "scale=tiny")
    results = tmp_path / "results/tiny/reconstruction"
    summary, claims = read_table(results / "summary.tsv"), read_table(results / "claims.tsv")
    assert list(summary) == ["dataset", "method", "metric", "value"]
    assert summary["dataset"].str.contains("simulated").all()
    pairwise = summary.query("method == 'identification of 1 in 2' and metric == 'accuracy'")
    assert (pairwise["value"] > 0.6).tolist() == [True, True]
    assert set(claims["verdict"]) == {"not testable"}
    page = (results / "report.html").read_text("utf-8")
    assert page.count("data:image/png") == 4
    assert "Made up, not measured" in page
    assert get_duration(str(results / "movies/side_by_side.mp4"), 1) == pytest.approx(24)


@pytest.mark.skipif("BRAINLIKE_DATA" not in os.environ, reason="needs the real recordings")
def test_published_recordings_give_reference_values(tmp_path):
    parts = "reconstruction={parts: [spikes, population, images], images: {shapes: 1000}}"
    run_snakemake(tmp_path, f"data_dir={os.environ['BRAINLIKE_DATA']}", parts)
    summary = read_table(tmp_path / "results/laptop/reconstruction/summary.tsv")
    actual = summary.set_index(["method", "metric"])["value"].to_dict()
    assert actual["spike-triggered average", "peak"] == pytest.approx(29.47, abs=0.01)
    expected = {
        ("spike-triggered average", "spikes"): 53_601,
        ("spike-triggered average", "peak, ms before"): 28,
        ("spike-triggered average", "r"): 0.334,
        ("optimal filter", "r"): 0.437,
        ("receptive field", "spikes"): 21_847,
        ("receptive field", "peak"): 0.619,
        ("receptive field", "peak lag"): 1,
        ("receptive field", "peak row"): 7,
        ("receptive field", "peak column"): 8,
        ("direct ridge", "r"): 0.772,
        ("direct ridge, trial held out", "r"): 0.959,
    }
    assert {key: actual[key] for key in expected} == pytest.approx(expected, abs=5e-4)
