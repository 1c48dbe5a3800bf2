import numpy as np
import pandas as pd
import pytest
from scipy import stats

from brainlike.stats.intervals import compute_t_interval
from brainlike.studies.story.claims import evaluate_claims
from brainlike.studies.story.representations import HIDDEN, MEMORY, METHODS, WORD_RATE
from brainlike.studies.story.results import GroupScore

PUBLISHED_MEANS = {MEMORY: 0.3, "no forget gate": 0.3}


def compute_verdicts(means, participant_count=10, null_sd=0.004, data="user", failed_networks=()):
    rng, results = np.random.default_rng(0), {}
    for key in [*((method, 8) for method in METHODS), (MEMORY, 1)]:
        mean = means.get(key[0], 0) if key[1] == 8 else 0
        noise = rng.normal(0, 0.01, (participant_count, 1 if key[0] == WORD_RATE else 3))
        null = pd.Series(rng.normal(0, null_sd, 99))
        results[key] = GroupScore(pd.DataFrame(mean + noise - noise.mean()), null)
    claims = evaluate_claims(results, 8, "r", 0.05, data, set(failed_networks))
    return pd.DataFrame(claims).set_index("claim")["verdict"]


def test_published_means_hold_and_deviations_do_not():
    assert set(compute_verdicts(PUBLISHED_MEANS)) == {"holds"}
    verdicts = compute_verdicts({MEMORY: 0.3, HIDDEN: 0.4})
    assert list(verdicts.index[verdicts != "holds"]) == [
        "Memory predicts them better than the hidden state",
        "The forget gate does not help",
    ]


def test_consistent_difference_within_the_null_is_inconclusive():
    verdicts = compute_verdicts(PUBLISHED_MEANS, null_sd=1)
    assert verdicts.pop("The forget gate does not help") == "not testable"
    assert set(verdicts) == {"inconclusive"}


def test_proxy_data_cannot_fail_a_claim():
    assert compute_verdicts({}).iloc[0] == "fails"
    assert compute_verdicts({}, data="alice").iloc[0] == "inconclusive"


@pytest.mark.parametrize(
    "options", [{"participant_count": 1}, {"data": "simulated"}, {"failed_networks": ["LSTM"]}]
)
def test_claims_are_not_testable_without_preconditions(options):
    assert set(compute_verdicts(PUBLISHED_MEANS, **options)) == {"not testable"}


def test_t_interval_matches_scipy():
    values = np.array([0.1, 0.4, 0.2, 0.9])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert compute_t_interval(values)[1:] == pytest.approx(expected)
