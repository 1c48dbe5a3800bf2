"""The claims that a human-like reader should satisfy. They are about the balanced reader."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from brainlike.benchmarks.decisions import IN_VOCABULARY, MIN_GROUP_SIZE, PSEUDOWORDS, get_rt_sign
from brainlike.core.verdicts import (
    ClaimResult,
    Finding,
    NotTestable,
    Outcome,
    build_claim_result,
    combine_all,
    is_effect_present,
)
from brainlike.stats.intervals import Interval
from brainlike.studies.behaviour.estimates import BALANCING_EFFECT, BASELINES, LEAD_OVER_UNTRAINED

MIN_EFFECT_SIZE = 0.05  # a correlation or slope whose interval lies below this counts as absent


class EffectEstimate(Interval):
    @property
    def sign(self) -> int:
        """0 if the interval contains 0."""
        return int(self.low > 0) - int(self.high < 0)

    def has_effect(self, sign: int) -> Outcome:
        """Test for an effect with the given `sign`."""
        low, high = sorted([sign * self.low, sign * self.high])
        return is_effect_present(low, high, MIN_EFFECT_SIZE)

    def __str__(self) -> str:
        return f"{self.value:.3f} [{self.low:.3f}, {self.high:.3f}]".replace("-", "−")


Lookup = Callable[[str, str, str], EffectEstimate]
Check = Callable[[Lookup], Finding]


def _check_discrimination(get_estimate: Lookup) -> Finding:
    reader = get_estimate(IN_VOCABULARY, "balanced", "auc")
    aucs = {name: get_estimate(IN_VOCABULARY, name, "auc") for name in BASELINES}
    # A score that is higher for pseudowords discriminates the two just as well.
    best = max(aucs, key=lambda name: abs(aucs[name].value - 0.5))
    upper_bound = max(max(auc.high, 1 - auc.low) for auc in aucs.values())
    lower_bound = max(0.5, *(max(auc.low, 1 - auc.high) for auc in aucs.values()))
    return Finding(
        reader.low > upper_bound or (False if reader.high < lower_bound else None),
        f"AUC {reader}; best baseline, {best}, {aucs[best]}. Criterion: the interval lies above "
        "0.5, and farther from 0.5 than that of every baseline.",
    )


def _check_sign(group: str, metric: str, method: str, get_estimate: Lookup) -> Finding:
    r, sign = get_estimate(group, method, metric), get_rt_sign(group)
    return Finding(
        r.has_effect(sign),
        f"r: {method.replace(' - ', ' minus ')} {r}. Criterion: the interval lies "
        f"{'above' if sign > 0 else 'below'} 0. It fails if it rules out an effect of "
        f"{MIN_EFFECT_SIZE}.",
    )


def _check_partial_correlation(group: str, get_estimate: Lookup) -> Finding:
    reader, untrained, lead = (
        get_estimate(group, method, "partial_r_rt")
        for method in ("balanced", "untrained", LEAD_OVER_UNTRAINED)
    )
    sign = get_rt_sign(group)
    return Finding(
        combine_all(reader.has_effect(sign), lead.has_effect(1)),
        f"Partial r: balanced {reader}; untrained {untrained}; difference in magnitude {lead}. "
        f"Criterion: the reader's interval lies {'above' if sign > 0 else 'below'} 0, and the "
        f"difference's above 0. It fails if either rules out an effect of {MIN_EFFECT_SIZE}.",
    )


def _check_effect_direction(key: str, get_estimate: Lookup) -> Finding:
    human, reader = (
        get_estimate(IN_VOCABULARY, method, f"effect_{key}") for method in ("people", "balanced")
    )
    numbers = f"Standardised slope: people {human}; reader {reader}."
    if not human.sign:
        raise NotTestable(f"People show no clear effect. {numbers}")
    return Finding(
        reader.has_effect(human.sign), f"{numbers} Criterion: both intervals on one side of 0."
    )


_BALANCING = "Frequency balancing brings the reader closer to people's times on taught words."
CLAIMS: dict[str, Check] = {
    "The reader tells taught words from pseudowords.": _check_discrimination,
    "People accept taught words with more evidence faster.": (
        partial(_check_sign, IN_VOCABULARY, "r_rt", "balanced")
    ),
    "People miss taught words with more evidence less often.": (
        partial(_check_sign, IN_VOCABULARY, "r_err", "balanced")
    ),
    "People reject pseudowords with more evidence more slowly.": (
        partial(_check_sign, PSEUDOWORDS, "r_rt", "balanced")
    ),
    "People take pseudowords with more evidence for words more often.": (
        partial(_check_sign, PSEUDOWORDS, "r_err", "balanced")
    ),
    **{
        f"On taught words, the effect of {key} has the direction that it has in people.": (
            partial(_check_effect_direction, key)
        )
        for key in ("frequency", "length", "neighbours")
    },
    "Evidence predicts times on taught words beyond frequency, length and neighbours.": (
        partial(_check_partial_correlation, IN_VOCABULARY)
    ),
    "Evidence predicts times on pseudowords beyond length and neighbours.": (
        partial(_check_partial_correlation, PSEUDOWORDS)
    ),
    _BALANCING: partial(_check_sign, IN_VOCABULARY, "r_rt", BALANCING_EFFECT),
}


def evaluate_claims(
    estimates: pd.DataFrame, data: str, failed_readers: Sequence[str]
) -> list[ClaimResult]:
    """Evaluate every claim. `failed_readers` names those below the minimum accuracy."""
    by_key = {
        (row["group"], row["method"], row["metric"]): EffectEstimate(
            *map(row.get, EffectEstimate._fields)
        )
        for row in estimates.to_dict("records")
    }

    def get_estimate(group: str, method: str, metric: str) -> EffectEstimate:
        if (group, method, metric) not in by_key:
            requirements = {"auc": "pseudowords", "r_err": f"{group} whose error rates vary"}
            requirement = requirements.get(metric, f"{group} that vary in what is compared")
            raise NotTestable(f"It needs at least {MIN_GROUP_SIZE} {requirement}.")
        return by_key[group, method, metric]

    def check(claim: str) -> Finding:
        result = CLAIMS[claim](get_estimate)
        if data == "simulated":
            raise NotTestable(f"The decisions are simulated. {result.evidence}")
        if "balanced" in failed_readers or (failed_readers and claim == _BALANCING):
            raise NotTestable(
                f"The {failed_readers[0]} reader failed to learn to read. {result.evidence}"
            )
        return result

    return [
        build_claim_result("behaviour_decisions", claim, data, check, claim) for claim in CLAIMS
    ]
