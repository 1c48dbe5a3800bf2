import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from authors_2022_model import AUTHORS_MEANS
from brainlike.core.tables import write_table
from brainlike.recordings.published import MEANS
from brainlike.studies.reading.claims.on_sweeps import has_larger_variance

TYPE_I, TYPE_II = MEANS["type I"], MEANS["type II"]
UNLEARNED = {"fc1": TYPE_I, "fc2": TYPE_I, "output": TYPE_I}
LOW_PSEUDOWORDS = (-1, -1, -0.5, 1, 0.3)
FINAL_N400M = "In the final model, the output layer is N400m"
FOUR_BLOCKS = "With four convolution blocks, noisy words are not suppressed"
SEEDS = {name: {"shuffle": n} for n, name in enumerate(["final", "second", "third"])}
SWEEPS = {
    "noise_and_norm": {
        "plain": {"batch_norm": False, "unit_noise": 0},
        "noisy": {"batch_norm": False, "unit_noise": 0.1},
        "small_no_noise": {"batch_norm": True, "unit_noise": 0},
        "small": {"batch_norm": True, "unit_noise": 0.1},
    },
    "pretraining": {
        "plain": {"reads": False, "pretrained": False},
        "illiterate": {"reads": False, "pretrained": True},
        "medium": {"reads": True, "pretrained": False},
        "final": {"reads": True, "pretrained": True},
    },
    "shuffle": SEEDS,
    "blocks": {"plain": {"blocks": 4}, "noisy": {"blocks": 6}},
    "hidden_layers": {"plain": {"hidden_layers": 1}, "deep": {"hidden_layers": 3}},
    "hidden_width": {"final": {}, "deep": {}, "medium": {}},
    "unit_noise": {name: {} for name in SEEDS},
    "vocabulary": {"final": {}, "deep": {}},
    "frequency_power": {"large": {"frequency_power": 0.01}, "final": {"frequency_power": 0.2}},
}
CLAIMED_LAYERS = {
    **dict.fromkeys(["illiterate", "plain", "noisy", "small_no_noise"], UNLEARNED),
    "small": {"output": TYPE_II},
    "large": {"output": TYPE_II},
    **{name: {"output": (-1, -1, -0.6, 1, 1)} for name in ["medium", *SEEDS]},
    "deep": dict.fromkeys(["fc3", "output"], (-1, -0.6, 0.5, 0.9, 1)),
}
# r in conv1, conv2, conv3, fc1, fc2, output.
PROBES = {
    **dict.fromkeys(["pure noise", "number of letters", "number of symbols"], (0.5,) * 6),
    **dict.fromkeys(["noisy word", "font size"], (0.9, 0.8, 0.2, -0.2, -0.5, -0.5)),
    "word against symbols": (0.1, -0.1, 0.3, 0.6, 0.7, 0.8),
    "font family": (-0.9, -0.8, -0.5, -0.2, 0.1, 0),
    **dict.fromkeys(["letter frequency", "bigram frequency"], (0, 0, 0.2, -0.2, 0, 0)),
    **dict.fromkeys(["word frequency", "neighbours"], (0.05,) * 6),
}


def evaluate_with_seeds(study, models=(), sweeps=SWEEPS, **settings):
    """Judge with three identical seeds of `final`, whose spread shows that one seed is enough."""
    for name in list(SEEDS)[1:]:
        shutil.copytree(study.directory / "final", study.directory / name, dirs_exist_ok=True)
    return study.evaluate_claims([*SEEDS, *models], sweeps, **settings)


def test_all_claims_hold_for_the_profiles_of_the_paper(study):
    study.add_recordings("simulated")
    for name, layers in CLAIMED_LAYERS.items():
        study.add_model(name, noise=0.001, **layers)
    claims = study.evaluate_claims(list(CLAIMED_LAYERS), SWEEPS)
    assert list(claims) == ["figure", "claim", "verdict", "evidence", "data"]
    assert claims.index.is_unique
    tested = claims[claims["figure"].str.match("figure[345]")]
    assert tested.loc[tested["verdict"] != "holds", "evidence"].tolist() == []
    assert set(tested["data"]) == {"model", "published"}
    simulated = claims.query("data == 'simulated' and figure != 'figure6_s1'")
    assert set(simulated["verdict"]) == {"not testable"}


def test_ablation_claims_fail_if_all_models_have_the_three_stages(study):
    study.add_recordings("simulated")
    for name in CLAIMED_LAYERS:
        study.add_model(name, noise=0.001, **({"fc3": MEANS["N400m"]} if name == "deep" else {}))
    claims = study.evaluate_claims(list(CLAIMED_LAYERS), SWEEPS)
    verdicts = claims.loc[claims["figure"].str.match("figure[345]"), "verdict"]
    expected_to_hold = "With a medium|In the final|Pretraining is not|Trainings with other"
    undecided = "The amount of unit noise|With four dense"
    expected = np.select(
        [verdicts.index.str.match(start) for start in (expected_to_hold, undecided)],
        ["holds", "inconclusive"],
        "fails",
    )
    assert verdicts.to_dict() == dict(zip(verdicts.index, expected, strict=True))


def test_authors_2022_model_meets_the_final_model_claims(study):
    """With 112 stimuli a condition, and the spread that z-scores leave within conditions."""
    study = replace(study, per_condition=112)
    spread = np.sqrt((1 - AUTHORS_MEANS.var(axis=1, ddof=0)).clip(0.001))
    study.add_model("final", dict(AUTHORS_MEANS.iterrows()), noise=spread.max())
    claims = evaluate_with_seeds(study)
    assert claims["verdict"].filter(like="In the final model").tolist() == ["holds"] * 3


def test_profile_at_its_threshold_is_inconclusive(study):
    study.add_model("final", output=(-1, 0, 0.65, 1, 1))
    assert evaluate_with_seeds(study)["verdict"][FINAL_N400M] == "inconclusive"


def test_no_claim_holds_for_random_activity(study):
    study = replace(study, per_condition=112)
    chance = {layer: study.rng.normal(0, 112**-0.5, 5) for layer in AUTHORS_MEANS.index}
    study.add_model("final", chance, noise=1)
    claims = evaluate_with_seeds(study).query("figure != 'figure3_s3'")
    assert "holds" not in set(claims["verdict"])


def test_sweep_test_controls_the_false_positive_rate():
    fits = np.tanh(np.random.default_rng(0).normal(1.3, 0.3, (4000, 8, 3)))
    assert np.mean([has_larger_variance(r[:3], r[3:], 0.05).any() for r in fits]) < 0.06


@pytest.mark.parametrize(
    ("baseline", "changed", "verdict"),
    [({}, UNLEARNED, "holds"), ({}, {}, "fails"), (UNLEARNED, UNLEARNED, "not testable")],
)
def test_ablation_requires_the_effect_in_its_baseline(study, baseline, changed, verdict):
    study.add_model("final", **baseline)
    study.add_model("plain", **changed)
    assert evaluate_with_seeds(study, ["plain"])["verdict"][FOUR_BLOCKS] == verdict


@pytest.mark.parametrize(
    ("output", "phrase"),
    [(MEANS["N400m"], "which meets the criterion"), (TYPE_II, "which does not meet the criterion")],
)
def test_one_seed_is_inconclusive_and_reports_its_outcome(study, output, phrase):
    study.add_model("final", output=output)
    claims = study.evaluate_claims(["final"], SWEEPS)
    assert set(claims["verdict"]).isdisjoint({"holds", "fails"})
    assert claims["verdict"][FINAL_N400M] == "inconclusive"
    assert f"one seed, {phrase}" in claims["evidence"][FINAL_N400M]


@pytest.mark.parametrize(
    ("third_output", "seed_count", "verdict"),
    [(MEANS["N400m"], 3, "holds"), (LOW_PSEUDOWORDS, 3, "inconclusive"), (None, 2, "inconclusive")],
)
def test_one_seed_suffices_only_if_the_seed_spread_is_small(
    study, third_output, seed_count, verdict
):
    for name in ("medium", "final", "second"):
        study.add_model(name)
    study.add_model("third", output=third_output)
    claims = study.evaluate_claims(["medium", *list(SEEDS)[:seed_count]], {"shuffle": SEEDS})
    claim = claims.loc["With a medium vocabulary, the output layer is N400m"]
    assert claim["verdict"] == verdict and "which meets the criterion" in claim["evidence"]


def test_absent_models_are_not_run_and_calibrated_claims_are_marked(study):
    study.add_model("final")
    claims = study.evaluate_claims(["final"], SWEEPS, calibrated=True)
    assert {claims["verdict"][FOUR_BLOCKS], *claims.query("figure == 'figure7'")["verdict"]} == {
        "not run"
    }
    marked = claims.index[claims["evidence"].str.contains("No independent test")]
    assert len(marked) == 3 and marked.str.startswith("In the final model").all()


def test_flagged_model_supports_no_claim(study):
    study.add_model("final", accuracy=0.05)
    claim = study.evaluate_claims(["final"], tiny=True).loc[FINAL_N400M]
    assert claim["verdict"] == "not testable"
    assert "reads 5.0%, failed to learn" in claim["evidence"]
    assert "no result" in claim["evidence"]


def test_unflagged_seeds_must_agree(study):
    study.add_model("final")
    study.add_model("second", output=LOW_PSEUDOWORDS)
    study.add_model("third", accuracy=0.1)
    claim = study.evaluate_claims(list(SEEDS), {"shuffle": SEEDS}).loc[FINAL_N400M]
    assert claim["verdict"] == "inconclusive" and "in 1 of 2 seeds" in claim["evidence"]


def test_real_recordings_make_their_claims_testable(study):
    study.add_recordings("user", MEANS | {"type II": TYPE_I})
    study.add_model("final")
    inputs = {name: study.directory / name for name in ("illiterate_score", "final_score")}
    for path, score in zip(inputs.values(), (0.09, 0.1), strict=True):
        scores = pd.DataFrame({"participant": list("xyz"), "score": score + np.arange(3) / 100})
        write_table(pd.concat([scores.assign(layer="a", score=0), scores.assign(layer="b")]), path)
    claims = evaluate_with_seeds(study, inputs=inputs, missing={"figure7": "Not run."})
    verdicts = claims.loc[claims["figure"].str.match("figure[16]"), "verdict"]
    assert verdicts.tolist() == ["holds", "fails", "holds", "holds", "inconclusive"]
    (brain_score_evidence,) = claims.loc[claims["figure"] == "figure6_s1", "evidence"]
    assert "one seed, which meets the criterion" in brain_score_evidence

    mixed = {"component": "N400m", "first": "consonants", "second": "word", "converged": True}
    inputs["contrasts"] = study.directory / "contrasts"
    write_table(pd.DataFrame([mixed | {"p_fdr": 0.2}]), inputs["contrasts"])
    claims = study.evaluate_claims(["final"], inputs=inputs)
    assert claims["verdict"]["The N400m is largest for words and pseudowords"] == "inconclusive"


@pytest.mark.parametrize("as_claimed", [True, False])
def test_figure7_claims_follow_the_probe_correlations(study, as_claimed):
    study.add_model("final")
    layers = ["conv1", "conv2", "conv3", "fc1", "fc2", "output"]
    rows = [
        (contrast, layer, r if as_claimed else 0.4 * (layer == "conv1"), 1e-4)
        for contrast, values in PROBES.items()
        for layer, r in zip(layers, values, strict=True)
        if contrast != "neighbours"
    ]
    path = study.directory / "final" / "probes"
    write_table(pd.DataFrame(rows, columns=["contrast", "layer", "r", "p"]).assign(n=10_000), path)
    probes = [study.directory / name / "probes" for name in SEEDS]
    claims = evaluate_with_seeds(study, inputs={"probes": probes}, missing={})
    verdicts = claims.loc[claims["figure"] == "figure7", "verdict"].tolist()
    assert verdicts == ["holds" if as_claimed else "fails"] * 10 + ["not testable"]


def test_claims_are_not_testable_with_custom_conditions(custom_study):
    custom_study.add_recordings("user", {"N400": (0, 1, 2)})
    custom_study.add_model("final", {"conv1": (0, 1, 2)})
    claims = custom_study.evaluate_claims(["final"]).query("figure != 'figure7'")
    assert set(claims["verdict"]) == {"not testable"}
