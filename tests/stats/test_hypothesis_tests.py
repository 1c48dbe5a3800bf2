import mne
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import diags_array

from brainlike.stats.hypothesis_tests import compute_cluster_p_values, correct_fdr, run_t_test


def test_independent_test_by_hand():
    # Both variances are 1, so the standard error is sqrt(2/3). R's t.test gives this p.
    result = run_t_test([1, 2, 3], [4, 5, 6])
    assert result == pytest.approx((3, 3 / np.sqrt(2 / 3), 4, 0.02131164))


def test_paired_test_by_hand():
    # The differences are 1, 2, 3. With 2 degrees of freedom, p = 1 - t / sqrt(t ** 2 + 2).
    result = run_t_test([10, 20, 30], [11, 22, 33], paired=True)
    assert result == pytest.approx((2, np.sqrt(12), 2, 1 - np.sqrt(12 / 14)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("first", "second"), [([0.1] * 3, [0.7] * 3), ([1], [2]), ([], [1, 2]), ([np.nan, 1], [1, 2])]
)
def test_insufficient_or_constant_data_give_nan(first, second):
    assert np.isnan(run_t_test(first, second).p)


def test_five_per_cent_of_null_columns_are_significant():
    first, second = np.random.default_rng(0).normal(size=(2, 20, 4000))
    assert np.mean(run_t_test(first, second).p < 0.05) == pytest.approx(0.05, abs=0.01)


def test_fdr_does_not_count_missing_tests():
    np.testing.assert_allclose(correct_fdr([0.01, np.nan, 0.04, 0.03]), [0.03, np.nan, 0.04, 0.04])
    assert np.isnan(correct_fdr([np.nan])).all()
    assert correct_fdr([]).size == 0


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_fdr_follows_its_definition(p):
    expected = [min(q * len(p) / sum(r <= q for r in p) for q in p if q >= value) for value in p]
    np.testing.assert_allclose(correct_fdr(p), np.minimum(expected, 1), atol=1e-12)


CHAIN_ADJACENCY = diags_array([np.ones(29), np.ones(29)], offsets=[-1, 1]).tocoo()
CLUSTER_SETTINGS = {"threshold": 3, "permutations": 200, "seed": 0}


def simulate_cluster():
    data = np.random.default_rng(0).normal(size=(12, 30, 6))
    data[:, 10:15, 2:4] += 2.5
    return data


def test_cluster_p_values_match_mne():
    data = simulate_cluster()
    _, clusters, values, _ = mne.stats.spatio_temporal_cluster_1samp_test(
        data.transpose(0, 2, 1).copy(),
        3,
        200,
        tail=1,
        adjacency=CHAIN_ADJACENCY,
        seed=0,
        verbose="error",
    )
    p = compute_cluster_p_values(data, CHAIN_ADJACENCY, **CLUSTER_SETTINGS)
    assert (p[10:15, 2:4] < 0.05).all()
    for (times, sources), value in zip(clusters, values, strict=True):
        assert (p[sources, times] == value).all()


def test_constant_and_missing_sources_are_excluded_from_clusters():
    data = simulate_cluster()
    data[:, 15] = 1
    data[3, 9] = np.nan
    p = compute_cluster_p_values(data, CHAIN_ADJACENCY, **CLUSTER_SETTINGS)
    assert (p[[9, 15]] == 1).all()
    assert (p[10:15, 2:4] < 0.05).all()
