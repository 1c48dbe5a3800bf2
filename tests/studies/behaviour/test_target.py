import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from brainlike.benchmarks.decisions import read_flp
from brainlike.core.files import read_json
from brainlike.core.tables import read_table
from brainlike.locations import ROOT
from brainlike.networks.storage import load_model
from brainlike.registry import load_config
from brainlike.stimuli.display import Stimulus, StimulusRenderer
from brainlike.stimuli.settings import RenderingConfig
from brainlike.studies.behaviour.evidence import measure_evidence

DATA = os.environ.get("BRAINLIKE_DATA")


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    study = tmp_path_factory.mktemp("study")
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "1"]
    command += ["behaviour", "--config", "scale=tiny"]
    run = subprocess.run(command, cwd=study, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    return study / "results/tiny/behaviour"


def load_readers(output_directory):
    paths = output_directory.glob("models/*/model.pt")
    return {path.parent.name: load_model(path, torch.device("cpu")) for path in paths}


def test_target_labels_simulated_decisions(output_directory):
    summary = read_table(output_directory / "summary.tsv")
    assert list(summary) == ["dataset", "method", "metric", "value"]
    values = summary.set_index(["dataset", "method", "metric"])["value"]
    assert values["simulated: taught words", "frequency", "r_rt"] < -0.4  # the simulated effect
    assert summary["dataset"].str.contains("simulated").all()
    assert set(read_table(output_directory / "claims.tsv")["verdict"]) == {"not testable"}
    assert "The decisions are simulated: their" in (output_directory / "report.html").read_text(
        "utf-8"
    )
    assert not (output_directory.parent / "stimuli").exists()
    assert not (output_directory.parent / "models").exists()


def test_readers_are_trained_only_on_in_vocabulary_items(output_directory):
    items = read_table(output_directory / "items.tsv")
    in_vocabulary = set(items["text"][items["group"] == "taught words"])
    for name, power in (("balanced", 0.2), ("uniform", 0)):
        reader = load_readers(output_directory)[name]
        assert set(reader.words) & set(items["text"]) == in_vocabulary
        assert reader.facts["origin"]["settings"]["model"]["frequency_power"] == power
        assert read_json(output_directory / f"models/{name}/metrics.json")["vocabulary"] == 60


def test_evidence_is_centered_max_logit_and_independent_of_other_items(output_directory):
    config, reader = load_config({"scale": "tiny"}), load_readers(output_directory)["balanced"]
    saved = read_table(output_directory / "evidence.tsv")[::-40]
    texts = list(saved["text"])
    display = StimulusRenderer(texts, config.canvas, RenderingConfig(), 0)

    def draw(text):
        return display.draw(Stimulus(text, text, "", text))

    subset = measure_evidence({"balanced": reader}, texts, draw, 0)
    assert list(subset["balanced"]) == pytest.approx(list(saved["balanced"]), rel=1e-4)

    logits = []
    reader.network.output.register_forward_hook(lambda *call: logits.append(call[2].numpy()))
    (actual,) = measure_evidence({"one": reader}, texts[:1], draw, 0).to_dict("records")
    assert actual["one"] == pytest.approx(logits[0].max() - logits[0].mean(), rel=1e-4)
    assert actual["one answer"] == reader.words[logits[0].argmax()]


@pytest.mark.skipif(not DATA, reason="BRAINLIKE_DATA names no data_dir")
def test_french_lexicon_project_has_expected_items_and_frequency_effect():
    from wordfreq import get_frequency_dict

    table = read_flp(*(Path(DATA, f"flp/flp-{kind}.RData") for kind in ("words", "pseudowords")))
    assert table["is_word"].value_counts().to_dict() == {True: 38_335, False: 38_807}
    words = table[table["is_word"]]
    frequency = np.log(words["item"].map(get_frequency_dict("fr")).astype(float))
    assert frequency.corr(words["rt"]) == pytest.approx(-0.54, abs=0.01)
