from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brainlike.studies.trace.sweeps import compute_fidelity, compute_specificity, evaluate_readout


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 3), max_size=12), st.integers(3, 9), st.integers(0, 999))
def test_correlation_metrics_match_pairwise_loop(extra_labels, feature_count, seed):
    labels = np.array([0, 0, 1, *extra_labels])
    first, second = np.random.default_rng(seed).normal(5, 2, (2, len(labels), feature_count))
    r, pairs = np.corrcoef(first), list(combinations(range(len(labels)), 2))
    within = np.mean([r[a, b] for a, b in pairs if labels[a] == labels[b]])
    between = np.mean([r[a, b] for a, b in pairs if labels[a] != labels[b]])
    assert compute_specificity(first, labels) == pytest.approx(within - between)
    row_correlations = [np.corrcoef(a, b)[0, 1] for a, b in zip(first, second, strict=True)]
    assert compute_fidelity(first, second) == pytest.approx(np.mean(row_correlations))


def test_constant_sample_has_zero_correlation():
    patterns = np.array([[1, 2, 3], [2, 4, 6], [3, 2, 1], [0.1, 0.1, 0.1]])
    assert compute_fidelity(patterns, patterns) == pytest.approx(3 / 4)
    # Within: 1 and 0. Between: -1, -1, 0 and 0.
    assert compute_specificity(patterns, np.array([0, 0, 1, 1])) == pytest.approx(0.5 + 0.5)


def test_accuracy_is_held_out_and_scale_invariant():
    labels = np.arange(400) % 2
    noise = np.random.default_rng(0).normal(size=(400, 100))

    def compute_accuracy(values):
        return evaluate_readout(values[:100], labels[:100], values[100:], labels[100:], 100).mean()

    with_effect = noise + 0.4 * labels[:, None]
    assert compute_accuracy(noise) == pytest.approx(0.5, abs=0.1)
    assert compute_accuracy(with_effect) == compute_accuracy(with_effect * 1e-12) > 0.9
