"""False-positive rates of the public scoring functions on data without a population effect."""

from functools import partial

import numpy as np
import pytest

from brainlike.scoring import score_encoding, score_rsa


def simulate_item_effects(rng, participant_count, feature_count=4, item_sd=0.7, layer_count=1):
    """Participants share stimulus effects that are unrelated to the features."""
    layers = {str(index): rng.normal(size=(60, feature_count)) for index in range(layer_count)}
    noise = rng.standard_t(5, (participant_count, 60, 4))
    return layers, item_sd * rng.normal(size=(60, 4)) + noise, None


def simulate_random_slopes(rng, participant_count, feature_count=1, layer_count=1):
    """Each participant has slopes on the features, with a population mean of 0."""
    layers = rng.normal(size=(layer_count, 80, feature_count))
    slopes = rng.normal(0, 0.5, (participant_count, layer_count, feature_count, 1))
    responses = (layers @ slopes).sum(axis=1) + rng.normal(size=(participant_count, 80, 1))
    return {str(index): layer for index, layer in enumerate(layers)}, responses, None


def simulate_groups(rng, group_count, group_size, within_sd):
    """Features and responses have independent group effects, as the words of a sentence do."""
    groups = np.arange(group_count).repeat(group_size)
    features = rng.normal(size=(group_count, 4))[groups]
    features += within_sd * rng.normal(size=features.shape)
    noise = rng.normal(size=(8, len(groups), 4))
    return features, rng.normal(size=(group_count, 4))[groups] + noise, groups


def simulate_nested_items(rng):
    """Each participant has an intercept and 10 items of their own. Features differ by cohort."""
    participants = np.arange(8).repeat(10)
    responses = np.full((8, 80, 4), np.nan)
    responses[participants, np.arange(80)] = rng.normal(size=(8, 4))[participants]
    features = rng.normal(size=(80, 4)) + 2 * (participants // 4)[:, None] * rng.normal(size=4)
    return features, responses + rng.normal(size=responses.shape), None


DESIGNS = {
    "items, 3 participants": partial(simulate_item_effects, participant_count=3),
    "items, 5 participants": partial(simulate_item_effects, participant_count=5, feature_count=99),
    "items, 3 layers": partial(simulate_item_effects, participant_count=12, layer_count=3),
    "items only": partial(simulate_item_effects, participant_count=12, item_sd=9),
    "trial noise only": partial(simulate_item_effects, participant_count=12, item_sd=0),
    "cues": partial(simulate_groups, group_count=12, group_size=6, within_sd=0),
    "sentences": partial(simulate_groups, group_count=20, group_size=4, within_sd=1),
    "nested items": simulate_nested_items,
}
SLOPE_DESIGNS = {
    "slopes, 3 participants": partial(simulate_random_slopes, participant_count=3),
    "slopes, 5 participants": partial(simulate_random_slopes, participant_count=5),
    "slopes, 20 features": partial(simulate_random_slopes, participant_count=3, feature_count=20),
    "slopes, 4 layers": partial(simulate_random_slopes, participant_count=5, layer_count=4),
}
CASES = [(score_encoding, name) for name in DESIGNS | SLOPE_DESIGNS]
CASES += [(score_rsa, name) for name in DESIGNS]


def simulate_scores(score_function, simulate, study_count):
    studies = (simulate(np.random.default_rng(seed)) for seed in range(study_count))
    return [score_function(x, y, groups=groups) for x, y, groups in studies]


@pytest.mark.parametrize(("score_function", "design"), CASES)
def test_false_positive_rate_is_at_most_five_percent(score_function, design):
    # A true rate of 5% exceeds 9 in 100 with probability 0.03; one of 15% does with 0.94.
    scores = simulate_scores(score_function, (DESIGNS | SLOPE_DESIGNS)[design], 100)
    assert sum(score.p_value < 0.05 for score in scores) <= 9
    assert sum(not score.interval[0] <= 0 <= score.interval[1] for score in scores) <= 9


@pytest.mark.parametrize("score_function", [score_encoding, score_rsa])
@pytest.mark.parametrize("participant_count", [1, 2])
def test_too_few_participants_give_an_interval_but_no_p_value(score_function, participant_count):
    simulate = partial(simulate_item_effects, participant_count=participant_count)
    scores = simulate_scores(score_function, simulate, 100)
    assert all(score.p_value is None and "3 participants" in score.note for score in scores)
    assert sum(not score.interval[0] <= 0 <= score.interval[1] for score in scores) <= 9
