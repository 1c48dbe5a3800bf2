import numpy as np
import pandas as pd
import pytest

from brainlike.core.errors import InputError
from brainlike.core.verdicts import build_claim_result
from brainlike.fits.entries import (
    ConditionMeanPredictor,
    LayerPredictor,
    RankingEntry,
    build_baseline_entries,
    compute_baseline_fits,
    compute_stimulus_properties,
)
from brainlike.fits.ranks import rank_entries
from brainlike.networks.settings import InferenceConfig
from brainlike.registry import make_plan
from brainlike.stats.selection import rank_scores, select_layer
from brainlike.stimuli.frequency_lookup import FrequencyLookup
from brainlike.studies.compare.claims import build_ranking_claims
from brainlike.studies.compare.robustness import build_robustness_table
from brainlike.studies.reading.claims.study import StudyResults
from brainlike.studies.reading.claims.verdicts import judge_claim

CONDITIONS = ["NA", "b"]
INDEX = pd.MultiIndex.from_arrays(
    [np.repeat(CONDITIONS, 100), [f"{n:03}" for n in range(200)]], names=["condition", "id"]
)


def simulate_layers(rng, responses, **signals):
    columns = {name: signal + rng.normal(size=200) for name, signal in signals.items()}
    return LayerPredictor(pd.DataFrame(columns, INDEX), CONDITIONS, responses)


@pytest.fixture(scope="module")
def simulation():
    """`final` follows single stimuli; `coarse` only their conditions. Rare words evoke more."""
    rng = np.random.default_rng(0)
    level, item = np.repeat([-1.0, 1], 100), rng.normal(size=200)
    stimuli = INDEX.to_frame(index=False)
    amplitudes = pd.concat(
        stimuli.assign(participant=str(p), component="N400", amplitude=noise + level + 1.5 * item)
        for p, noise in enumerate(rng.normal(0, 2, (8, 200)))
    ).sample(frac=0.9, random_state=0)
    responses = amplitudes.groupby(["component", "condition", "id"], as_index=False)
    responses = responses["amplitude"].mean().assign(data="user")
    seeds = [simulate_layers(rng, responses, early=0, late=level + 1.5 * item) for _ in range(3)]
    properties = stimuli.assign(length=7, frequency=rng.normal(size=200) - item)
    untrained = simulate_layers(rng, responses, early=0)
    entries = [
        RankingEntry(
            "coarse", [simulate_layers(rng, responses, early=2 * level, late=0)], trained=True
        ),
        RankingEntry("final", seeds, trained=True, accuracy=0.99),
        RankingEntry(
            "failed", [simulate_layers(rng, responses, late=9 * level + 13 * item)], flagged=True
        ),
        *build_baseline_entries(properties, untrained, CONDITIONS, responses),
    ]
    return entries, responses, amplitudes, rank_entries(entries, responses, amplitudes, 0.05)


def test_true_model_and_layer_are_selected(simulation):
    entries, *_, ranking = simulation
    ranks = ranking.ranks.set_index(["fit", "model"])
    final, coarse = ranks.loc["overall", "final"], ranks.loc["overall", "coarse"]
    assert (final["best"], final["layer"], final["seeds"]) == ("final", "late", 3)
    reported = [run.tables["best_layers"]["held_out_r"][0] for run in entries[1].runs]
    assert final["r"] == pytest.approx(np.mean(reported))
    assert coarse["difference"] == pytest.approx(coarse["r"] - final["r"])
    assert coarse["difference_low"] < coarse["difference_high"] < 0 and coarse["p_fdr"] < 0.001
    within = ranks.loc["within conditions"]
    assert within.loc["coarse", "low"] < 0 < within.loc["coarse", "high"]
    assert within.loc["final", "low"] > 0.5 and np.isnan(within.loc["condition alone", "r"])


def test_baseline_sign_is_selected_and_constant_baseline_gives_nan(simulation):
    entries, responses, _, ranking = simulation
    fits = compute_baseline_fits(entries[3:], responses).set_index("baseline")
    assert fits.loc["frequency", "layer"] == "frequency" and fits.loc["frequency", "r"] < -0.4
    assert np.isnan(fits.loc["length", "r"])
    ranked = ranking.ranks.query("fit == 'overall'").set_index("model")["r"]
    np.testing.assert_allclose(ranked[fits.index], fits["r"])


def test_a_grand_average_alone_gives_the_same_ranks(simulation):
    entries, responses, _, ranking = simulation
    alone = rank_entries(entries, responses.sample(frac=1, random_state=1), None, 0.05).ranks
    np.testing.assert_allclose(alone["r"], ranking.ranks["r"])
    assert (alone["low"] < alone["r"])[alone["r"].notna()].all()


@pytest.mark.parametrize(("data", "verdict"), [("user", "holds"), ("simulated", "not testable")])
def test_claims_need_real_recordings_but_not_the_papers_conditions(simulation, data, verdict):
    ranking = simulation[-1]
    study = StudyResults({}, {}, {}, CONDITIONS, data, 0.05, ranking._asdict())
    assert compute_verdicts(study, ranking) == [verdict] * 4


def compute_verdicts(study, ranking):
    return [
        build_claim_result("", "", "", judge_claim, c, study).verdict
        for c in build_ranking_claims(ranking.ranks)
    ]


def test_nonsignificant_difference_is_inconclusive(simulation):
    ranking = simulation[-1]
    tables = {
        "ranks": ranking.ranks.assign(score_low=-0.1),
        "pairs": ranking.pairs.assign(p_fdr=0.3),
    }
    study = StudyResults({}, {}, {}, CONDITIONS, "user", 0.05, tables)
    assert compute_verdicts(study, ranking) == ["inconclusive"] * 4


def test_condition_means_exclude_the_test_fold():
    index = pd.MultiIndex.from_arrays([list("aaaaabbbbb"), range(10)], names=["condition", "id"])
    amplitude = pd.Series([0.0, 0, 0, 0, 8, 4, 4, 4, 4, 4], index)
    actual = ConditionMeanPredictor().predict("", amplitude, np.arange(10), within=False)
    assert actual.held_out.tolist() == [-1, -1, -1, -1, -2, 1, 1, 1, 1, 2]


def test_a_single_condition_predicts_nothing():
    index = pd.MultiIndex.from_product([["a"], range(20)], names=["condition", "id"])
    amplitude = pd.Series(np.arange(20.0), index)
    assert (
        not ConditionMeanPredictor()
        .predict("", amplitude, np.arange(20), within=False)
        .held_out.any()
    )


def test_properties_by_hand():
    images = np.array([[[0, 200]], [[9, 9]], [[0, 2]]], np.uint8)
    lookup = FrequencyLookup({"NA": 100, "ON": 20}, "en")
    actual = compute_stimulus_properties(["NA", "XQZW", ""], images, lookup)
    assert list(actual) == ["pixel contrast", "length", "frequency"]
    np.testing.assert_equal(
        list(actual.values()), [[100, 0, 1], [2, 4, np.nan], [2, np.nan, np.nan]]
    )
    assert compute_stimulus_properties(["", ""], None, lookup) == {}


def test_a_verdict_survives_if_no_testable_variant_changes_it():
    def build_claims(*verdicts):
        return pd.DataFrame({"verdict": verdicts}).assign(figure="", claim="", data="", evidence="")

    no = "not testable"
    variants = {
        "a": build_claims("fails", no, no, "holds"),
        "b": build_claims("holds", "fails", no, "holds"),
    }
    table = build_robustness_table(build_claims("holds", "fails", "holds", no), variants)
    assert table["survives"].tolist() == ["no", "yes", no, no]


def test_config_selects_models_and_groups_seeds():
    def plan_comparison(**config):
        plan = make_plan({"scale": "tiny", **config})
        return plan.studies["compare"]

    everything = plan_comparison()
    assert everything.models == list(everything.plan.registry.models)
    subset = plan_comparison(
        compare={"models": ["small", "shuffle"]}, activity={"batch_norm": "running"}
    )
    assert subset.seeds == {"final": ["final", "final-shuffle_1"], "small": ["small"]}
    assert subset.build_variants(InferenceConfig(seed=0))["batch_norm"].batch_norm == "whole_set"
    with pytest.raises(InputError, match=r"compare\.over_time: 'fnal' .* final"):
        plan_comparison(compare={"over_time": ["fnal"]})


def test_ties_and_nan_in_ranking_and_layer_selection():
    scores = [np.nan, 0.2, -0.5, 0.2 + 1e-12]
    np.testing.assert_array_equal(rank_scores(scores), [np.nan, 1, 3, 1])
    assert rank_scores(scores, break_ties=True).tolist() == [4, 1, 3, 2]
    assert (select_layer(scores[:3]), select_layer(scores, either_sign=True)) == (1, 2)
