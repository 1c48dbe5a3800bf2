import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from brainlike.core.tables import read_table
from brainlike.locations import ROOT


def run_snakemake(directory, *config, target="colour"):
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "1"]
    process = subprocess.run(
        [*command, target, "--config", *config], cwd=directory, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr


def test_accuracy_is_skipped_without_labels(tmp_path):
    run_snakemake(tmp_path, "scale=tiny")
    results = tmp_path / "results/tiny/colour"
    index = read_table(results / "units.tsv").query("layer == 'filters'")["luminance"]
    assert index.tolist()[:1] + index.tolist()[4:] == pytest.approx([1, 0, 0, 0, 0], abs=1e-3)
    claims = read_table(results / "claims.tsv").query("figure == 'colour_fine_tuning'")
    assert claims["verdict"].tolist() == ["not testable"] * 2
    page = (results / "report.html").read_text("utf-8")
    assert page.count("data:image/png") == 3
    assert "Accuracy and fine-tuning are left out. The images have no labels" in page


def test_network_is_evaluated_and_fine_tuned_with_labels(tmp_path, labelled_directory):
    figure = "results/tiny/figures/colour_fine_tuning.png"
    run_snakemake(tmp_path, "scale=tiny", f"colour={{folder: {labelled_directory}}}", target=figure)
    results = tmp_path / "results/tiny/colour"
    top1 = read_table(results / "accuracy.tsv").query("metric == 'top-1'")
    top1 = top1.set_index(["model", "condition"])["share"]
    assert len(top1) == 5
    assert top1["brighter", "brighter"] > top1["pretrained", "brighter"]
    changes = read_table(results / "weight_changes.tsv").groupby("model")["change"].sum()
    assert changes["control"] != changes["brighter"]
    assert "not testable" not in read_table(results / "claims.tsv")["verdict"].tail(2).tolist()


@pytest.mark.skipif(
    not Path(os.environ.get("BRAINLIKE_DATA", ""), "networks/timm/vgg16.tv_in1k.pt").exists(),
    reason="needs the pretrained VGG-16",
)
def test_about_a_third_of_vgg16s_first_units_are_highly_selective(tmp_path):
    layers = "colour={networks: {vgg16: {layers: [features.1, features.3]}}}"
    run_snakemake(tmp_path, f"data_dir={os.environ['BRAINLIKE_DATA']}", layers)
    proportions = pd.read_csv(tmp_path / "results/laptop/colour/layers.tsv", sep="\t")["share"]
    assert proportions.tolist() == pytest.approx([1 / 3] * 4, abs=0.1)
