"""Leads, ranks, seeds, printed signs, sentences and shipped scores, on hand-worked numbers."""

import os

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from brainlike.benchmarks.benchmark import Benchmark, load_benchmark
from brainlike.benchmarks.dataset import DataSet, Material
from brainlike.benchmarks.datasets.letter_similarity import LetterSimilarity
from brainlike.benchmarks.datasets.megalex import Megalex
from brainlike.benchmarks.split import Split
from brainlike.scoring.score import Score
from brainlike.studies.people.claims import describe_ranking, evaluate_claims
from brainlike.studies.people.leaderboard import Leaderboard, build_result, combine_seeds
from brainlike.studies.people.plan import SHIPPED_SCORES
from brainlike.studies.people.shipped import hash_benchmark, load_result, save_results

DATA = os.environ.get("BRAINLIKE_DATA")
NOISE = np.r_[0, np.linspace(-0.05, 0.05, 99)]


def make_result(value, noise=0 * NOISE, layer="fc1"):
    return build_result([{"r": Score.from_samples(value + noise, selected_layer=layer)}], "model")


def make_leaderboard(values):
    """`values` has each model's scores on two ranked data sets and one check."""
    datasets = {"a": Megalex(), "b": Megalex(), "check": LetterSimilarity()}
    leaderboard = Leaderboard(datasets, ceilings={("a", "r"): 0.5})
    for model, scores in values.items():
        for name, value in zip(datasets, scores, strict=False):
            leaderboard.results[name, model] = make_result(value, NOISE * (model == "mine"))
    leaderboard.add_leads()
    return leaderboard


BASELINES = {"raw pixels": [0.1, 0.6, 0], "edit distance": [0.3, 0.2, 0]}


def test_mean_lead_uses_each_best_baseline_and_ceiling_and_ignores_checks():
    leaderboard = make_leaderboard(BASELINES | {"mine": [0.4, 0.7, -1], "partial": [0.9]})
    assert leaderboard.get_score("mean", "mine").value == pytest.approx((0.1 / 0.5 + 0.1) / 2)
    assert leaderboard.ranks == {"mine": 1, "raw pixels": 2, "edit distance": 2}
    assert leaderboard.models[-1] == "partial"
    assert "Letter similarity: r" in leaderboard.to_wide_table(ranked=False)
    assert "Letter similarity: r" not in leaderboard.to_wide_table(ranked=True)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0.4, 0.7], "mine ranks 1 of 3, baselines included. On average it is above"),
        ([0.3, 0.61], "mine ranks 1 of 3, baselines included. On average it is not distinguish"),
        ([0.0, 0.1], "mine ranks 3 of 3, baselines included. On average it is below"),
    ],
)
def test_sentence_gives_rank_and_sign_of_lead(scores, expected):
    assert describe_ranking(make_leaderboard(BASELINES | {"mine": scores}))[0].startswith(expected)


def test_negated_layer_is_printed_with_its_own_sign():
    leaderboard = Leaderboard({"a": Megalex()}, {("a", "mine"): make_result(0.93, layer="−ease")})
    assert "0.93 [0.93, 0.93]; r = −0.93" in leaderboard.to_wide_table(ranked=True).to_numpy()
    assert leaderboard.to_long_table()["signed_value"].tolist() == [-0.93]


def test_claims_require_significant_difference_and_accuracy():
    def get_verdicts(scores, accuracy):
        leaderboard = make_leaderboard(BASELINES | {"mine": scores, "final": [0.3, 0.6]})
        # Data set "b" has no accuracy of its own, and the same language as "a".
        leaderboard.results["a", "mine"] = leaderboard.results["a", "mine"]._replace(
            accuracy=accuracy
        )
        return [claim.verdict for claim in evaluate_claims(leaderboard, "mine", 0.9)]

    assert get_verdicts([0.5, 0.8], 0.95) == ["holds"] * 2 + ["holds", "not testable"] * 2
    assert get_verdicts([0.32, 0.6], 0.95)[:3] == ["inconclusive"] * 3
    assert get_verdicts([0.2, 0.5], 0.95)[:3] == ["fails"] * 3
    assert set(get_verdicts([0.5, 0.8], 0.5)) == {"not testable"}


def test_seed_interval_without_item_noise_equals_t_interval():
    values = [0.3, 0.35, 0.43]
    score = combine_seeds([Score.from_samples(np.full(50_000, value)) for value in values], 0)
    assert score.value == pytest.approx(0.36)
    assert score.interval == pytest.approx(ttest_1samp(values, 0).confidence_interval(), abs=0.01)


def test_saved_result_loads_only_for_same_items_and_resamples(tmp_path):
    def make_benchmark(prefix="w", seed=0):
        items = pd.DataFrame({"text": [f"{prefix}{index}" for index in range(20)]})
        split = Split.from_quarters(items.index % 4, "untouched", 99, seed)
        return Benchmark(DataSet(), Material(items), split)

    curve = pd.DataFrame({"time": [0.1], "value": [0.2], "chosen": ["−conv1"]})
    expected = make_result(0.5, NOISE, "−conv1")._replace(curve=curve, accuracy=0.99)
    save_results(path := tmp_path / "scores.npz", {hash_benchmark(make_benchmark()): expected})
    actual = load_result(path, make_benchmark())
    np.testing.assert_allclose(actual.scores["r"].samples, 0.5 + NOISE, rtol=1e-6)
    pd.testing.assert_frame_equal(actual.curve, curve)
    assert (actual.signed_values, actual.accuracy) == ({"r": -0.5}, 0.99)
    assert load_result(path, make_benchmark("x")) is None
    assert load_result(path, make_benchmark(seed=1)) is None


@pytest.mark.skipif(not DATA, reason="needs BRAINLIKE_DATA")
def test_shipped_scores_match_the_default_benchmark():
    result = load_result(SHIPPED_SCORES, load_benchmark("form_priming", DATA))
    assert (result.seed_count, list(result.scores)) == (3, ["tau_other_kinds", "tau"])
