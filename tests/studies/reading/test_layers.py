import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from brainlike.core.errors import InputError
from brainlike.core.tables import read_table
from brainlike.fits.layers import compare_with_responses, compute_layer_profiles, pivot_activity
from brainlike.recordings.published import CONDITIONS, MEANS
from brainlike.studies.reading.contrasts import compute_layer_contrasts

NO_FIT = pd.DataFrame(columns=["layer", "component", "r"])


def test_simulated_best_layers_are_recovered(study):
    study.add_recordings("user")
    directory = study.add_model("m", {"a": MEANS["N400m"], "b": None, "c": MEANS["type I"]})
    best = read_table(directory / "best_layers.tsv").set_index("component")
    assert best["layer"].to_dict() == {"type I": "c", "type II": "a", "N400m": "a"}
    assert best["matches"].tolist() == [True, False, True]
    fit = read_table(directory / "published_fit.tsv").set_index(["layer", "component"])
    assert fit.loc[("a", "N400m"), ["r", "accuracy"]].tolist() == pytest.approx([1, 0.99])
    correlations = read_table(directory / "correlations.tsv")
    assert list(correlations) == ["layer", "component", "r", "data"]
    assert correlations["r"].isna().tolist() == [False, True, False] * 3


def test_layer_selection_uses_the_fit_and_not_the_profile(study):
    study.add_recordings("user")
    layers = pivot_activity(read_table(study.add_model("m") / "activity.tsv"))
    responses = read_table(study.recorded["responses"]).query("component == 'N400m'")
    profiles = compute_layer_profiles(layers, CONDITIONS)
    profiles["profile"] = np.where(profiles["layer"] == "conv1", "N400m", None)
    _, best = compare_with_responses(layers, responses, profiles, NO_FIT, None)
    assert best.loc[0, ["layer", "matches"]].tolist() == ["output", False]


@pytest.mark.parametrize(("data", "expected"), [("simulated", "exact"), ("user", "like_data")])
def test_layer_selection_ignores_simulated_recordings(study, data, expected):
    other = (1, 0.6, 0, 0, 0)
    study.add_recordings(data, {"type I": other})
    directory = study.add_model("m", {"exact": MEANS["type I"], "like_data": other})
    assert read_table(directory / "best_layers.tsv")["layer"].tolist() == [expected]


def test_responses_join_by_id_in_any_order_and_with_gaps(study):
    study.add_recordings("user")
    activity = read_table(study.add_model("m") / "activity.tsv")
    responses = read_table(study.recorded["responses"]).query("component == 'N400m'").iloc[7:]
    shuffled = activity.sample(frac=1, random_state=0)
    layers = pivot_activity(shuffled)
    correlations, best = compare_with_responses(
        layers, responses[::-1], compute_layer_profiles(layers, CONDITIONS), NO_FIT, None
    )
    output = activity.query("layer == 'output'").iloc[7:]
    expected = stats.pearsonr(output["activity"], responses["amplitude"]).statistic
    assert correlations.set_index("layer")["r"]["output"] == pytest.approx(expected)
    assert best.loc[0, ["n", "held_out_r"]].tolist() == pytest.approx([93, expected])


def test_layer_selection_does_not_inflate_held_out_r(study):
    index = pd.MultiIndex.from_frame(study.stimuli[["condition", "id"]])
    layers = pd.DataFrame(study.rng.normal(size=(100, 60)), index).rename(columns=str)
    responses = pd.concat(
        study.stimuli.assign(component=n, amplitude=study.rng.normal(size=100), data="user")
        for n in range(20)
    )
    _, best = compare_with_responses(
        layers, responses, compute_layer_profiles(layers, ["word"]), NO_FIT, None
    )
    assert best["r"].mean() > 0.2
    assert abs(best["held_out_r"].mean()) < 0.08


def test_contrasts_are_corrected_over_all_models_together(study):
    models = {
        name: pivot_activity(read_table(study.add_model(name) / "activity.tsv")) for name in "ab"
    }
    table = compute_layer_contrasts(
        models, [("symbols", "word"), ("word", "pseudoword")], paired=False
    )
    assert len(table) == 2 * 6 * 2
    np.testing.assert_allclose(table["p_fdr"], multipletests(table["p"], method="fdr_bh")[1])
    means = models["a"]["conv1"].groupby("condition").mean()
    assert table["difference"][0] == pytest.approx(means["word"] - means["symbols"])

    with pytest.raises(InputError, match="consonants has 19 stimuli and word has 20"):
        compute_layer_contrasts({"a": models["a"][1:]}, [("consonants", "word")], paired=True)
