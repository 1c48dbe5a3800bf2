import numpy as np
import pandas as pd
import pytest

from brainlike.studies.behaviour.claims import evaluate_claims
from brainlike.studies.behaviour.estimates import compute_curves, compute_estimates
from brainlike.studies.behaviour.figure import plot_decisions


def simulate_items(n=1500, latent_weight=1.0):
    """Both depend on three covariates and a latent one; `latent_weight` scales the reader's."""
    rng = np.random.default_rng(0)
    word = np.arange(2 * n) < n
    log_frequency, latent, *noise = rng.normal(size=(8, 2 * n))
    length, neighbours = rng.integers(3, 10, 2 * n), rng.poisson(4, 2 * n)
    ease = word * (log_frequency - 0.3 * log_frequency**2) - 0.3 * length + np.log1p(neighbours)
    rt = 700 + 30 * (np.where(word, -1, 1) * (ease + latent) + noise[0])
    items = pd.DataFrame(
        {
            "text": [f"W{i}" for i in range(2 * n)],
            "group": np.where(word, "taught words", "pseudowords"),
            "rt": rt,
            "err": np.clip(rt / 2000 - 0.25, 0, 1),
            "frequency": np.where(word, 10 ** (log_frequency - 5), np.nan),
            "length": length,
            "neighbours": neighbours,
            "balanced": 4 * word + ease + latent_weight * latent + noise[1],
            "uniform": 4 * word + noise[2],
            "untrained": noise[3],
            "pixel contrast": length + noise[4],
        }
    )
    return items.assign(**{"balanced norm": noise[5], "uniform norm": noise[5]})


def get_verdicts(items, failed=(), simulated=False):
    claims = pd.DataFrame(
        evaluate_claims(
            compute_estimates(items, 200, 0), "simulated" if simulated else "user", failed
        )
    )
    return claims.set_index("claim")["verdict"]


def test_human_like_reader_satisfies_every_claim():
    assert list(get_verdicts(simulate_items())) == ["holds"] * 11


def test_covariate_only_reader_fails_partial_correlation_claims():
    actual = get_verdicts(simulate_items(latent_weight=0))
    assert list(actual[actual != "holds"].index) == list(actual.filter(like="beyond").index)


def test_negated_evidence_fails_every_claim():
    items = simulate_items()
    assert set(get_verdicts(items.assign(balanced=-items["balanced"]))) == {"fails"}


def test_simulated_data_and_failed_readers_are_not_testable():
    assert set(get_verdicts(simulate_items(), simulated=True)) == {"not testable"}
    assert set(get_verdicts(simulate_items(), failed=["balanced"])) == {"not testable"}
    assert list(get_verdicts(simulate_items(), failed=["uniform"])) == ["holds"] * 10 + [
        "not testable"
    ]


def test_estimates_are_independent_of_other_groups_and_row_order():
    items = simulate_items(200)
    out_of_vocabulary = items[:100].assign(group="untaught words", rt=items["rt"][:100] * 3)
    mixed = compute_estimates(
        pd.concat([items, out_of_vocabulary]).sample(frac=1, random_state=0), 100, 0
    )
    is_out_of_vocabulary = mixed["group"] == "untaught words"
    assert set(mixed["n"][is_out_of_vocabulary]) == {100}
    assert (
        mixed[~is_out_of_vocabulary].to_numpy().tolist()
        == compute_estimates(items, 100, 0).to_numpy().tolist()
    )


def test_added_r2_equals_squared_partial_r_times_residual_variance():
    actual = compute_estimates(simulate_items(), 100, 0).set_index(["group", "method", "metric"])[
        "value"
    ]
    words = actual["taught words"]
    residual_variance = 1 - words["covariates", "r2_rt"]
    assert words["balanced", "added_r2_rt"] == pytest.approx(
        words["balanced", "partial_r_rt"] ** 2 * residual_variance
    )


def test_missing_groups_and_constant_columns_give_partial_results():
    items = simulate_items(300)[:300].assign(err=np.nan, length=6)
    actual = get_verdicts(items)
    assert actual["People accept taught words with more evidence faster."] == "holds"
    assert set(actual.filter(regex="pseudowords|miss|effect of length")) == {"not testable"}
    figure = plot_decisions(compute_estimates(items, 100, 0), compute_curves(items))
    assert [axes.get_xlabel() for axes in figure.axes[3:]] == [
        "Correlation with reaction time",
        "Effect on difficulty (standardised slope)",
    ]


@pytest.mark.parametrize("sign", [1, -1])
def test_equally_good_untrained_network_leaves_no_lead_with_either_sign(sign):
    items = simulate_items(300)
    actual = get_verdicts(items.assign(untrained=sign * items["balanced"]))
    assert set(actual.filter(like="beyond")) == {"fails"}
