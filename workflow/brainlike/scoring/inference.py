"""The interval and p-value of a mean correlation, with participants and stimuli both random.

The variance is the two-way cluster-robust one: that between participants, plus that part of the
variance between stimulus groups which participants share. Trial noise is thus counted once. Each
part keeps its own t quantile (Banerjee's method), which is conservative with few participants.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri, stdtrit

from brainlike.scoring.score import Score
from brainlike.scoring.validation import describe_too_few_groups
from brainlike.stats.selection import MIN_ITEM_COUNT

MIN_PARTICIPANT_COUNT = 3
_MIN_P_VALUE = 1e-100


def add_inference(
    score: Score,
    estimate: float,
    errors: np.ndarray,
    *,
    layer_count: int,
    stimulus_df: int,
    stimulus_factor: float = 1,
    participant_factor: float = 1,
    seed_variance: tuple[float, int] = (0, 1),
    alpha: float = 0.05,
    is_average: bool = False,
) -> Score:
    """Return `score` with its interval and one-sided p-value, or with the reason for none.

    Parameters
    ----------
    score : Score
        If it has a `note`, it is returned unchanged.
    estimate : float
        The statistic to test, whose expectation is 0 under the null hypothesis. The interval
        extends from the lower to the higher of `estimate` and `score.value`, and the lower is
        tested, so that the test agrees with the interval.
    errors : ndarray of shape (n_participants, n_groups)
        The contribution of each participant and stimulus group to the error of `estimate`.
    layer_count : int
        The number of candidate layers. Selection holds out stimuli but no participants, and the
        largest of n squared normal errors is about 1 + log(n) times as large as one. This applies
        to the variance between participants beyond trial noise, which is held out.
    stimulus_df : int
        The degrees of freedom of the variance between stimulus groups.
    stimulus_factor, participant_factor : float
        Factors on the two variances, as for contributions that depend on a shared fit.
    seed_variance : tuple of float and int
        The variance of `estimate` between training seeds, and its degrees of freedom.
    alpha : float
        One minus the level of the interval.
    is_average : bool
        The responses are item means, so the test is over stimuli alone.
    """
    if score.note:
        return score
    participant_count, group_count = errors.shape
    if group_count < MIN_ITEM_COUNT:
        return replace(score, note=describe_too_few_groups(group_count))
    is_testable = participant_count >= MIN_PARTICIPANT_COUNT
    variances = np.array([np.square(errors.sum(axis=0)).sum(), 0])
    if is_testable:
        trials, participants = np.square(errors).sum(), np.square(errors.sum(axis=1)).sum()
        # The median of `participants` if it consists of trial noise only.
        noise = trials * chdtri(participant_count - 1, 0.5) / (participant_count - 1)
        participants += np.log(layer_count) * max(participants - noise, 0)
        variances += [-trials, participants]
        variances *= participant_count / (participant_count - 1)
    variances = variances.clip(min=0) * [
        stimulus_factor * group_count / stimulus_df,
        participant_factor,
    ]
    variances = np.append(variances, seed_variance[0])

    def compute_margin(tail: float) -> float:
        quantiles = stdtrit([stimulus_df, max(participant_count - 1, 1), seed_variance[1]], tail)
        return float(np.sqrt(variances @ np.square(quantiles)))

    low, high = np.clip(sorted([estimate, score.value]), -1, 1).tolist()
    margin = compute_margin(alpha / 2)
    score = replace(score, interval=(-_solve_bound(-low, margin), _solve_bound(high, margin)))
    if not is_testable and not is_average:
        note = (
            f"A p-value needs {MIN_PARTICIPANT_COUNT} participants. The interval covers the "
            "sampling of stimuli only, and does not generalize to other participants."
        )
        return replace(score, note=note)
    tail, estimate = _MIN_P_VALUE, min(estimate, score.value)
    if compute_margin(tail) > abs(estimate):
        bounds = np.log(tail), np.log(0.6)
        tail = np.exp(
            brentq(lambda x: compute_margin(min(np.exp(x), 0.5)) - abs(estimate), *bounds)
        )
    return replace(score, p_value=float(tail if estimate > 0 else 1 - min(tail, 0.5)))


def _solve_bound(r: float, margin: float) -> float:
    """Solve `bound - r = margin * (1 - bound**2)`: a correlation's error shrinks towards ±1."""
    return float(2 * (margin + r) / (1 + np.sqrt(1 + 4 * margin * (margin + r))))
