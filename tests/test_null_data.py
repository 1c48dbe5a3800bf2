"""A fast version of `make null`, which detects a false positive rate of 20%."""

from itertools import islice

import numpy as np
import pytest
from performance import null_units
from performance.null_data import TESTS, has_excess_rate, simulate_outcomes

# Each test on its first design, and every design with further sampled units or selection.
FIRST_DESIGNS = dict(reversed(list(TESTS))).items()
SELECTION_DESIGNS = [name for name in TESTS if "uncorrelated layers" in name[1]]


@pytest.mark.parametrize(
    "name", sorted({*FIRST_DESIGNS, *SELECTION_DESIGNS, *null_units.TESTS}), ids=", ".join
)
def test_false_positive_rate_is_low(name):
    assert not has_excess_rate(simulate_outcomes(TESTS[name], name))


@pytest.mark.parametrize(("rate", "low", "high"), [(0.05, 0, 0.01), (0.2, 0.88, 1)])
def test_sequential_test_detects_a_rate_of_twenty_percent(rate, low, high):
    outcomes = simulate_outcomes(lambda rng: rng.random() < rate, ("Bernoulli", str(rate)))
    assert low <= np.mean([has_excess_rate(outcomes) for _ in range(500)]) <= high


def test_inflated_regression_test_is_detected(monkeypatch):
    monkeypatch.setattr(null_units, "ALPHA", 0.25)  # the test is slightly conservative
    name = "A regression coefficient is not zero", "random slopes, 12 participants"
    assert has_excess_rate(simulate_outcomes(TESTS[name], name))


@pytest.mark.parametrize("test", ["A fit is not zero", "A regression coefficient is not zero"])
@pytest.mark.parametrize("design", list(null_units.DESIGNS)[2:3] + list(null_units.DESIGNS)[4:])
def test_a_large_effect_is_detected(test, design):
    effect = 2 if "twice the SD" in design else 0.7
    outcomes = simulate_outcomes(lambda rng: TESTS[test, design](rng, effect), (test, design))
    assert sum(map(bool, islice(outcomes, 5))) >= 4
