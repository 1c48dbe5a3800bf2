"""`people` as documented, with a custom data set, reader, external network and table."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

import brainlike
from brainlike.core.tables import read_table
from brainlike.locations import ROOT
from brainlike.stimuli.frequencies import load_wordfreq_frequencies
from helpers import has_plot_content

PAIRS = """
from itertools import combinations
import pandas as pd
from brainlike.studies.people.data_set import DataSet, Material

class Pairs(DataSet):
    title, language, primed = "Synthetic pairs", "nl", True

    def read(self, files, context):
        words = ["huis", "muis", "luis", "buis", "boom", "boot", "room", "kaas", "kaars", "laars"]
        words += ["baas", "haas", "hoos", "mus", "bus", "koor", "raam", "maat", "tuin", "ruim"]
        rows = [(a, b, len({*a} & {*b})) for a, b in combinations(words, 2)]
        return Material(pd.DataFrame(rows, columns=["text", "other", "value"]))
"""
COLUMNS = {"item": "word", "lexicality": "is_word"}
EXTERNAL_NETWORK = (
    "from torch import nn\ndef build():\n    return nn.Sequential(nn.Conv2d(3, 2, 8, 8))\n"
)


def extract_example(page, start):
    return re.search(rf"```python\n({start}.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def read_scores(study):
    scores = read_table(study.results / "people/scores.tsv")
    return scores.query("metric == 'r'").set_index(["dataset", "method"])


@pytest.fixture(scope="module")
def study(new_study):
    study, rng = new_study("people"), np.random.default_rng(0)
    words = [w for w in load_wordfreq_frequencies("nl", "small") if w.isalpha() and w.isascii()]
    words = [word for word in words if 3 <= len(word) <= 8][:80]
    latent = rng.normal(size=len(words))
    naming = pd.DataFrame({"word": words, "rt": 500 + 50 * latent + 10 * rng.normal(size=80)})
    naming.to_csv(study.directory / "naming.csv", index=False)
    oracle = pd.DataFrame({"text": words, "noise": rng.normal(size=80), "ease": -latent})
    oracle[::-1].to_csv(study.directory / "oracle.csv", index=False)
    pseudowords = pd.DataFrame({"word": [f"{word[:4]}qo" for word in words[40:]], "is_word": 0})
    decisions = pd.concat([naming.assign(is_word=1), pseudowords.assign(rt=naming["rt"][:40] + 99)])
    decisions.drop_duplicates("word").to_csv(study.directory / "times.csv", index=False)
    files = {"naming.py": extract_example("people.md", "import pandas"), "pairs.py": PAIRS}
    files |= {"net.py": extract_example("readers.md", "from torch"), "outside.py": EXTERNAL_NETWORK}
    for name, text in files.items():
        (study.directory / name).write_text(text)
    study.configure(
        models={"mine": {"kind": "own", "factory": "net.py:build", "pretrained": False}},
        model={"pretrained": False},
        networks={"edges": {"source": "outside.py:build", "layers": ["0"], "size": 64}},
        people={
            "datasets": ["naming.py", "pairs.py"],
            "tables": {"oracle": "oracle.csv"},
            "decisions": {"times": {"table": "times.csv", "language": "nl", "columns": COLUMNS}},
            "models": ["final", "mine"],
            "readers": {"predictive": {}, "recurrent": {"unit_noise": 0}},
            "candidate": "varied",
            "shipped_scores": False,
        },
    )
    study.snakemake("--cores", "1", "people")
    return study


def test_every_model_type_is_scored_and_oracle_ranks_first(study):
    scores = read_scores(study)
    naming = scores.loc["naming"]
    readers = {"final", "mine", "predictive", "recurrent", "varied", "lexical"}
    assert set(naming.index) >= readers | {"edges", "raw pixels", "untrained network"}
    assert set(scores.loc["times_pseudowords"].index) >= readers
    assert scores.loc[("times", "oracle"), "signed_value"] < -0.9
    assert naming["value"].idxmax() == "oracle"
    assert naming.loc["oracle", "low"] > 0.9
    assert naming.loc["oracle", "chosen"] == "−ease"
    assert scores.loc[("pairs", "edit distance"), "low"] > 0.5
    assert list(read_table(study.results / "people/summary.tsv")) == [
        "dataset",
        "method",
        "metric",
        "value",
    ]
    assert "oracle has no score on pairs" in (study.results / "people/report.html").read_text()
    assert has_plot_content(study.results / "figures/people.png")


def test_vocabulary_covers_items_and_predictive_reader_reuses_final(study):
    final, predictive = (
        brainlike.load(study.results / "people/nl" / n) for n in ("final", "predictive")
    )
    assert set(final.words) >= set(pd.read_csv(study.directory / "naming.csv")["word"].str.upper())
    backbone = final.stored.network.state_dict()
    torch.testing.assert_close(
        {k: predictive.stored.network.state_dict()[k] for k in backbone}, backbone
    )
    assert "found already trained" in study.log("train_for_people/nl/predictive")


def test_pair_responses_match_python_interface(study):
    reader = brainlike.load(study.results / "people/nl/recurrent")
    items = read_table(study.results / "people/data/pairs/items.tsv")
    saved = np.load(study.results / "people/nl/recurrent/responses.npz")
    actual = pd.DataFrame(saved["pairs values"], columns=saved["pairs layers"])
    texts, primes = items["text"].tolist(), items["other"].tolist()
    priming_effect = reader.decision_time(texts) - reader.decision_time(texts, primes)
    np.testing.assert_allclose(
        priming_effect, actual["time saved by the prime"], atol=1e-3, rtol=1e-3
    )
    pixels = np.load(study.results / "people/nl/_pixels/responses.npz")["pairs values"][:, 1]
    a, b = (
        reader.pictures([t.upper() for t in strings]).reshape(190, -1) - 105.0
        for strings in (texts, primes)
    )
    np.testing.assert_allclose(
        pixels, (a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1)), atol=1e-4
    )


def test_score_model_matches_leaderboard(study):
    scores = read_scores(study)
    reader = brainlike.load(study.results / "people/nl/final")
    benchmark = brainlike.load_benchmark(study.directory / "pairs.py", n_resamples=100)
    actual, expected = brainlike.score_model(reader, benchmark)["r"], scores.loc["pairs", "final"]
    assert actual.selected_layer == expected["chosen"]
    np.testing.assert_allclose(
        [actual.value, *actual.interval], expected[["value", "low", "high"]].tolist(), atol=1e-4
    )


def test_stored_reader_has_same_scores_as_trained_one(study):
    expected = read_scores(study).xs("final", level="method")["value"]
    config = yaml.safe_load((study.directory / "config.yaml").read_text())
    config["people"] |= {"models": [], "readers": {}, "candidate": None, "shipped_scores": None}
    config["people"]["stored"] = {"dutch": "results/tiny/people/nl/final"}
    study.configure(**config)
    study.snakemake("--cores", "1", "results/tiny/people/scores.tsv")
    pd.testing.assert_series_equal(
        read_scores(study).xs("dutch", level="method")["value"], expected
    )
    assert "lexical has no shipped score" in (study.results / "people/about.json").read_text()


def test_recurrent_reader_has_per_step_activity(study):
    study.configure(model={"kind": "recurrent", "pretrained": False})
    study.snakemake("--cores", "1", "results/tiny/models/final/steps.tsv")
    layers = set(read_table(study.results / "models/final/steps.tsv")["layer"])
    assert layers >= {"conv1", "fc1 step 1", "output step 4"}


def test_data_rules_have_priority_over_training(new_study):
    study = new_study("order")
    study.configure(scale="laptop", people={"models": ["final"], "shipped_scores": False})
    planned = study.snakemake("--dry-run", "--cores", "2", "people")
    jobs = re.findall(r"rule (\w+):\n(?:    .*\n)*?    priority: (\d+)", planned)
    priorities = pd.DataFrame(jobs).astype({1: int}).groupby(0)[1]
    first = ["fetch_file", "gather_items", "list_words", "collect_people_fonts"]
    assert (
        priorities.min()[first].min()
        > priorities.max()[["train_for_people", "train_detector"]].max()
    )
