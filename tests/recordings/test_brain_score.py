import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from brainlike.recordings.template import compute_source_adjacency, get_grid_vertices
from brainlike.studies.reading import brain_score
from brainlike.studies.reading.brain_score import (
    compute_brain_scores,
    compute_source_p_values,
    split_stimuli,
)

STIMULUS_COUNT, PARTICIPANT_COUNT, PENALTIES = 150, 10, [0.1, 1, 10, 100]
ADJACENCY = compute_source_adjacency(get_grid_vertices(1), get_grid_vertices(1))
PATCH = np.flatnonzero(ADJACENCY.toarray()[0])
TRAIN, TEST = split_stimuli(np.arange(STIMULUS_COUNT) % 5, 0.4, np.random.default_rng(0))


@pytest.fixture(scope="module")
def simulated():
    """The second of three layers drives a patch at the second time. Source 50 is constant."""
    rng = np.random.default_rng(1)
    features = rng.normal(size=(3, STIMULUS_COUNT, 8))
    data = rng.normal(size=(PARTICIPANT_COUNT, 84, 3, STIMULUS_COUNT))
    data[:, PATCH, 1] += features[1] @ rng.normal(0, 0.4, 8)
    data[:, 50] = 0.3
    data[0, ..., :9] = np.nan
    return features, list(data.astype(np.float16))


def compute_scores(features, participants, train=TRAIN, test=TEST):
    return compute_brain_scores(
        features @ features.transpose(0, 2, 1), participants, train, test, PENALTIES
    )


def find_clusters(scores, over_stimuli=True):
    options = {"threshold": 4, "permutations": 100, "seed": 0}
    return compute_source_p_values(scores, ADJACENCY, over_stimuli=over_stimuli, **options) < 0.05


def test_true_layer_scores_highest_and_has_the_only_cluster(simulated):
    scores = compute_scores(*simulated)
    assert np.nanmean(scores.by_participant, axis=(1, 2, 3)).argmax() == 1
    assert np.argwhere(find_clusters(scores)).tolist() == [[1, source, 1] for source in PATCH]
    assert np.isnan(scores.by_participant[:, :, 50]).all()


def test_shuffled_ids_give_clusters_only_without_the_test_over_stimuli(simulated):
    features, participants = simulated
    rng = np.random.default_rng(2)
    scores = compute_scores(
        np.array([features[1, rng.permutation(STIMULUS_COUNT)] for _ in range(10)]), participants
    )
    assert not find_clusters(scores).any()
    assert find_clusters(scores, over_stimuli=False).any()


def test_holding_out_participants_only_rewards_random_features(simulated):
    random_features, all_indices = (
        np.random.default_rng(3).normal(size=(1, STIMULUS_COUNT, 500)),
        np.arange(STIMULUS_COUNT),
    )
    assert (
        compute_scores(random_features, simulated[1], all_indices, all_indices)
        .by_participant[0, :, PATCH, 1]
        .mean()
        > 0.4
    )
    assert compute_scores(random_features, simulated[1]).by_participant[0, :, PATCH, 1].mean() < 0.2


def test_score_matches_scikit_learn(simulated):
    features, participants = simulated
    x, y = features[1], np.array(participants, float)[:, PATCH[0], 1]
    total_variance = x[TRAIN].var(axis=0).sum()
    ridge = RidgeCV(total_variance * np.array(PENALTIES)).fit(x[TRAIN], y[1:, TRAIN].mean(axis=0))
    recorded = TEST[np.isfinite(y[0, TEST])]
    expected = np.corrcoef(ridge.predict(x[recorded]), y[0, recorded])[0, 1]
    assert compute_scores(*simulated).by_participant[1, 0, PATCH[0], 1] == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("max_exact_stimuli", [0, STIMULUS_COUNT])
def test_low_rank_solver_and_layer_chunks_leave_scores_unchanged(
    simulated, monkeypatch, max_exact_stimuli
):
    monkeypatch.setattr(brain_score, "MAX_EXACT_STIMULI", max_exact_stimuli)
    actual = compute_scores(*simulated)
    monkeypatch.setattr(brain_score, "_MAX_PRIMAL_FRACTION", 0)
    monkeypatch.setattr(brain_score, "_WEIGHT_CHUNK_SIZE", 1)
    for values, expected in zip(actual, compute_scores(*simulated), strict=True):
        assert np.isclose(values, expected, atol=1e-3, equal_nan=True).mean() > 0.999


def test_participant_without_test_stimuli_only_trains(simulated):
    features, participants = simulated[0], np.array(simulated[1])
    expected = compute_scores(features, participants).by_participant
    participants[3][..., TEST] = expected[:, 3] = np.nan
    actual = compute_scores(features, participants).by_participant
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_constant_layer_has_no_score_and_no_cluster(simulated):
    scores = compute_scores(np.zeros((1, STIMULUS_COUNT, 2)), simulated[1])
    assert np.isnan(scores.by_participant).all() and not find_clusters(scores).any()


def test_split_is_disjoint_and_stratified():
    assert sorted([*TRAIN, *TEST]) == list(range(STIMULUS_COUNT))
    assert np.bincount(TEST % 5).tolist() == [12] * 5


def test_single_participant_has_no_score(simulated):
    empty = np.array([], int)
    train, test = (empty[rows] for rows in split_stimuli(empty, 0.4, np.random.default_rng(0)))
    scores = compute_scores(simulated[0], simulated[1][:1], train, test)
    assert np.isnan(scores.by_participant).all() and not find_clusters(scores).any()
