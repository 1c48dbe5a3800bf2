"""The ranking of a user's models by encoding score, without a reader."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.linear_model import LinearRegression

from brainlike.core.files import write_json
from brainlike.core.tables import read_table, write_table
from brainlike.figures.depth import draw_depth
from brainlike.figures.ranking import draw_differences, draw_ranking
from brainlike.fits import patterns
from brainlike.fits.conclusions import describe_components, judge_models
from brainlike.fits.encodings import PatternScorer
from brainlike.fits.observations import Observations
from brainlike.fits.ranks import BEYOND, OVERALL
from brainlike.fits.steps import RankModels
from brainlike.scoring import score_encoding, score_rsa
from helpers import run_step

IDS = [f"{index:03}" for index in range(80)]
STIMULI = pd.DataFrame({"id": IDS, "condition": "all"})
RNG = np.random.default_rng(0)
EMBEDDING = RNG.normal(size=(80, 8))
EMBEDDING /= np.linalg.norm(EMBEDDING, axis=1, keepdims=True)
COVARIATE, NOISE = RNG.normal(size=(2, 80))
NEGATIVE = 0.2 * RNG.normal(size=80) - EMBEDDING[:, 0]
RESPONSES = {
    "early": NOISE + RNG.normal(size=(12, 80)),
    "late": EMBEDDING[:, 0] + 0.15 * RNG.normal(size=(12, 80)),
}
RESPONSES["early"][:2] = RESPONSES["early"][:, :10] = np.nan
MODELS = {
    "embedding": {"pattern": EMBEDDING},
    "column": {"x": NEGATIVE[:, None]},
    "surprisal": {"surprisal": 3 * NEGATIVE[:, None] + 9},
    "language": {"surprisal": NEGATIVE[:, None], "layer0": RNG.normal(size=(80, 100))},
    "other": {"x": NOISE[:, None]},
}


def build_tables(responses, groups=None):
    """Return the grand averages and the amplitudes of (n_participants, 80) arrays by component."""
    amplitudes = pd.concat(
        STIMULI.assign(participant=str(participant), component=name, amplitude=row)
        for name, values in responses.items()
        for participant, row in enumerate(values)
    ).dropna()
    averages = amplitudes.groupby(["component", "condition", "id"], as_index=False)["amplitude"]
    averages = averages.mean().assign(data="user")
    if groups is not None:
        averages["group sentence"] = averages["id"].map(dict(zip(IDS, groups, strict=True)))
    return averages, amplitudes


def run_ranking(directory, responses, *, has_participants=True, groups=None, seeds=None):
    averages, amplitudes = build_tables(responses)
    tables = {"responses": averages, "properties": STIMULI.assign(length=NOISE[::-1])}
    tables |= {"covariates": pd.DataFrame({"id": IDS, "x": COVARIATE})}
    tables |= {"amplitudes": amplitudes} if has_participants else {}
    inputs = {name: directory / f"{name}.tsv" for name in tables}
    for name, table in tables.items():
        write_table(table, inputs[name])
    groups = {name: dict(zip(IDS, map(str, x), strict=True)) for name, x in (groups or {}).items()}
    documents = {
        "design": {"conditions": ["all"], "contrasts": [], "word_conditions": [], "groups": groups},
        "about": {"data": "user", "participants": 12, "components": []},
    }
    documents["about"]["components"] = [
        {"name": name, "hemisphere": None, "window": None, "primary": True} for name in responses
    ]
    for name, document in documents.items():
        write_json(inputs.setdefault(name, directory / f"{name}.json"), document)
    for name, layers in MODELS.items():
        (directory / name).mkdir()
        reversed_layers = {layer: x[::-1] for layer, x in layers.items()}
        np.savez(directory / name / "patterns.npz", ids=IDS[::-1], **reversed_layers)
        activity = pd.concat(
            STIMULI.assign(layer=k, activity=x if x.shape[1] == 1 else np.linalg.norm(x, axis=1))
            for k, x in layers.items()
        )
        write_table(activity, directory / name / "activity.tsv")
        write_json(directory / name / "metrics.json", {"accuracy": None})
    inputs["activity"] = [directory / name / "activity.tsv" for name in MODELS]
    inputs["patterns"] = [directory / name / "patterns.npz" for name in MODELS]
    outputs = {name: directory / f"{name}.tsv" for name in ("ranks", "pairs", "encoding")}
    settings = {"seeds": seeds or {name: [name] for name in MODELS}, "trained": list(seeds or [])}
    settings["statistics"] = {"alpha": 0.05, "min_accuracy": 0.9, "paired": False}
    run_step(RankModels, settings, inputs, outputs)
    return [read_table(path) for path in outputs.values()]


def select_rows(table, component="late", fit=OVERALL):
    rows = table[(table["component"] == component) & (table["fit"] == fit)]
    return rows.set_index("model" if "model" in rows else ["first", "second"])


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run_ranking(tmp_path_factory.mktemp("ranking"), RESPONSES)


def test_features_of_constant_norm_rank_first_by_their_pattern(results):
    ranks = select_rows(results[0])
    row = ranks.loc["embedding"]
    assert (row["rank"], row["method"]) == (1, "pattern") and np.isnan(row["magnitude_r"])
    assert ranks.loc["column", "difference_high"] < 0 and ranks.loc["column", "p_fdr"] < 0.05
    rsa = score_rsa(EMBEDDING, RESPONSES["late"][..., None], distance="euclidean")
    assert row[["rsa", "rsa_low", "rsa_high"]].tolist() == pytest.approx([rsa.value, *rsa.interval])


@pytest.mark.parametrize("component", RESPONSES)
@pytest.mark.parametrize(("fit", "covariates"), [(OVERALL, None), (BEYOND, COVARIATE)])
def test_ranked_score_equals_score_encoding(results, component, fit, covariates):
    row = select_rows(results[0], component, fit).loc["embedding"]
    expected = score_encoding(EMBEDDING, RESPONSES[component][..., None], covariates)
    assert row[["r", "low", "high", "noise_ceiling"]].tolist() == pytest.approx(
        [expected.value, *expected.interval, expected.noise_ceiling], abs=1e-4
    )
    assert row["p"] == pytest.approx(min(1, 2 * expected.p_value), rel=0.01)


def test_negative_effect_keeps_its_sign_and_score_in_every_type_of_model(results):
    ranks, pairs = map(select_rows, results[:2])
    expected = np.corrcoef(NEGATIVE, RESPONSES["late"].mean(axis=0))[0, 1]
    assert expected < -0.8
    for name, tolerance in {"column": 1e-6, "surprisal": 1e-6, "language": 0.02}.items():
        row = ranks.loc[name]
        assert (row["r"], row["score"]) == pytest.approx((expected, -expected), abs=tolerance)
        assert row["low"] < row["r"] < row["high"] < 0
    assert not (pairs.loc["column"].loc[["surprisal", "language"], "p"] < 0.5).any()


def test_added_r2_is_bounded_by_the_variance_that_covariates_leave(results):
    layers = results[2].set_index(["component", "model", "layer"]).loc["late"]
    average, row = RESPONSES["late"].mean(axis=0), layers.loc["embedding", "pattern"]
    model = LinearRegression().fit(COVARIATE[:, None], average)
    assert row["covariates_r2"] == pytest.approx(model.score(COVARIATE[:, None], average), abs=1e-5)
    assert 0.95 < row["added_r2"] + row["covariates_r2"] < 1
    assert layers.loc[("other", "x"), "added_r2"] < 0.02 and layers.loc[("other", "x"), "p"] > 0.05


def test_wide_random_features_do_not_overfit_the_residuals_of_covariates():
    rng, (averages, amplitudes) = np.random.default_rng(0), build_tables({"c": NOISE[None]})
    covariates = pd.DataFrame(rng.normal(size=(80, 4)), IDS)
    scorer = PatternScorer(averages, Observations(averages, amplitudes, 0.05), covariates)
    scorer.add_run("model", {str(i): rng.normal(size=(80, 200)) for i in range(5)})
    assert scorer.build_layer_table()["added_r2"].mean() > -0.1


def test_sentences_and_claims_follow_the_numbers(results):
    ranks, _, encoding = results
    early, late = describe_components(["early", "late"], ranks, encoding, 0.05)
    assert early.startswith("early is predicted by other (r = +0.9")
    assert late.startswith("late is predicted by embedding (encoding r = +0.9")
    assert "column (r = −0.9" in late and "other" not in late
    assert "above the next model" in late and "the difference is significant" in late
    verdicts = {x.claim: x.verdict for x in judge_models(["late"], ranks, encoding, 0.05)}
    assert verdicts["column follows late"] == "holds" != verdicts["other follows late"]


def test_each_panel_is_sorted_by_its_own_scores(results):
    for draw in (draw_ranking, draw_differences):
        early, late, _ = draw(results[0], 0.05).axes
        assert early.get_yticklabels()[0].get_text() == "other"
        assert late.get_yticklabels()[0].get_text() == "embedding"
    layers = results[2].query("model == 'language' and component == 'late'")
    depths, scores = draw_depth(layers).axes[0].lines[0].get_xydata().T
    assert list(depths) == [0, 1] and scores[0] < 0.3 < 0.8 < scores[1]


def test_item_means_are_tested_over_stimuli(tmp_path):
    ranks, *_ = run_ranking(tmp_path, {"late": RESPONSES["late"]}, has_participants=False)
    row = select_rows(ranks).loc["embedding"]
    assert row["rank"] == 1 and row["p"] < 0.001 and np.isnan(row["noise_ceiling"])


@pytest.mark.parametrize(
    ("participant_count", "groups", "reason"),
    [(2, None, "needs 3 participants"), (12, {"list": np.arange(80) % 4}, "10 groups, got 4")],
)
def test_p_value_is_withheld_with_its_reason(tmp_path, participant_count, groups, reason):
    responses = {"late": RESPONSES["late"][:participant_count]}
    ranks, pairs, encoding = run_ranking(tmp_path, responses, groups=groups)
    for row in (select_rows(ranks).loc["embedding"], select_rows(pairs).loc["embedding", "other"]):
        assert np.isnan(row["p"]) and reason in row["note"]
    assert encoding["p"].isna().all()
    assert reason in list(describe_components(["late"], ranks, encoding, 0.05))[-1]


def test_variance_between_seeds_widens_the_interval(tmp_path, results):
    seeds = {"embedding": ["embedding", "language"]}
    row = select_rows(run_ranking(tmp_path, RESPONSES, seeds=seeds)[0]).loc["embedding"]
    scores = select_rows(results[0]).loc[seeds["embedding"]]
    assert row["score"] == pytest.approx(scores["score"].mean(), abs=1e-6)
    assert row["score_low"] < scores["score_low"].min()


def simulate_pair_p_value(seed, participant_count, slope, slope_sd, group_size):
    """Two sets of features predict equally well in the population."""
    rng, groups = np.random.default_rng(seed), np.arange(80) // group_size
    features = rng.normal(size=(2, 80, 4))[:, groups] + 0.3 * rng.normal(size=(2, 80, 4))
    slopes = slope + rng.normal(0, slope_sd, (participant_count, 2, 4))
    responses = np.einsum("mif,pmf->pi", features, slopes) + rng.normal(0, 0.5, 80)[groups]
    averages, amplitudes = build_tables({"c": responses + rng.normal(size=responses.shape)}, groups)
    scorer = PatternScorer(averages, Observations(averages, amplitudes, 0.05), None)
    for name, values in zip("ab", features, strict=True):
        scorer.add_run(name, {"x": values})
    first, second = (scorer.get_score(name, ["c"], OVERALL)[0] for name in "ab")
    return scorer.run_test({"a": -1, "b": 1}, ["c"], OVERALL, second - first)["p"]


@pytest.mark.parametrize("design", [(5, 0.3, 0.4, 1), (12, 0.4, 0, 4)])
def test_paired_test_keeps_its_false_positive_rate(design):
    assert sum(simulate_pair_p_value(seed, *design) < 0.05 for seed in range(40)) <= 4


@pytest.mark.parametrize("max_exact_stimuli", [100, 10])
def test_reduced_features_keep_the_distances(monkeypatch, max_exact_stimuli):
    monkeypatch.setattr(patterns, "MAX_EXACT_STIMULI", max_exact_stimuli)
    monkeypatch.setattr(patterns, "MAX_COMPONENTS", 20)
    features = 5 + EMBEDDING @ np.random.default_rng(1).normal(size=(8, 300))
    reduced = patterns.reduce_features(features)
    ratios = pdist(reduced) / pdist(features)
    assert reduced.shape[1] <= 80 and np.ptp(ratios) < 1e-3 * ratios.mean()
