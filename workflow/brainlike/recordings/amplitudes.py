"""Reduce single-trial amplitudes to z-scores and grand averages.

Input tables have the columns `participant, id, component, amplitude`.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.stats.correlation import compute_noise_ceiling, zscore

_KEYS = ["component", "participant", "id"]
_MAX_MAGNITUDE_RATIO = 300  # units differ by a factor of at least 1000
_MIN_MAGNITUDE_COUNT = 5  # the median of fewer amplitudes can be near 0 by chance


def standardize_amplitudes(trials: pd.DataFrame, conditions: pd.Series) -> pd.DataFrame:
    """Average repeated trials and z-score each component.

    Fillers, rejected trials and components that are constant in a participant are dropped.

    Parameters
    ----------
    trials : DataFrame
        One row per trial and component. A rejected trial has a NaN amplitude.
    conditions : Series
        The condition of each stimulus, indexed by id.

    Returns
    -------
    DataFrame
        One z-score per participant, id and component.
    """
    valid = trials[trials["id"].isin(conditions.index) & trials["amplitude"].notna()]
    # Sorting fixes the order of summation, so the result is independent of row order.
    means = valid.sort_values("amplitude").groupby(_KEYS, as_index=False)["amplitude"].mean()
    means["condition"] = means["id"].map(conditions)
    means["z_score"] = means.groupby(_KEYS[:2])["amplitude"].transform(zscore)
    for _, rows in means.groupby("component"):
        means.loc[rows.index, "amplitude"] = _compute_z_scores(rows)
    columns = ["participant", "id", "component", "amplitude"]
    return means.dropna(subset="amplitude", ignore_index=True)[columns]


def check_amplitude_units(trials: pd.DataFrame) -> None:
    """Raise if one participant's amplitudes are in another unit, such as volts among microvolts."""
    magnitudes = trials["amplitude"].abs().groupby([trials["component"], trials["participant"]])
    is_estimable = magnitudes.count() >= _MIN_MAGNITUDE_COUNT
    for component, medians in magnitudes.median()[is_estimable].groupby("component"):
        medians = medians.droplevel("component")[lambda values: values > 0]
        if medians.max() > _MAX_MAGNITUDE_RATIO * medians.min():
            raise InputError(
                f"recordings: the median size of {component} is {medians.min():.3g} in "
                f"{medians.idxmin()!r} but {medians.max():.3g} in {medians.idxmax()!r}. Use one "
                "unit for all participants; MNE expects volts and teslas."
            )


def is_between_participants(trials: pd.DataFrame) -> bool:
    """Return whether the design is between participants: at least half lack a condition."""
    counts = trials.groupby("participant")["condition"].nunique()
    return bool((counts == trials["condition"].nunique()).mean() < 0.5)


def _compute_z_scores(rows: pd.DataFrame) -> pd.Series:
    """Z-score within participants, or across them in a between-participants design."""
    if is_between_participants(rows):
        check_amplitude_units(rows)
        usable = rows["z_score"].notna() | ~rows["participant"].duplicated(keep=False)
        valid = rows["amplitude"][usable]
        return pd.Series(zscore(valid), valid.index).reindex(rows.index)
    scores, by_participant = rows["z_score"].copy(), rows.groupby("participant")["condition"]
    is_complete = by_participant.transform("nunique") == rows["condition"].nunique()
    for _, group in rows[~is_complete].groupby("participant"):
        # With a condition missing, match the complete participants' mean and SD on the rest.
        reference = rows["z_score"][is_complete & rows["condition"].isin(group["condition"])]
        scores[group.index] = reference.mean() + reference.std(ddof=0) * group["z_score"]
    return scores


def compute_grand_average(amplitudes: pd.DataFrame) -> pd.DataFrame:
    by_stimulus = amplitudes.groupby(["component", "id"])["amplitude"]
    return by_stimulus.agg(amplitude="mean", n="size").reset_index()


def compute_noise_ceilings(amplitudes: pd.DataFrame, trials: pd.DataFrame) -> dict[str, float]:
    """Estimate the noise from the participants or, if there is one, from repeated `trials`."""
    ceilings = {}
    for name, rows in amplitudes.groupby("component"):
        responses = rows.pivot(index="participant", columns="id", values="amplitude")
        if len(responses) == 1:
            single = trials.dropna(subset="amplitude").merge(rows[_KEYS])
            single["repeat"] = single.groupby("id").cumcount()
            responses = single.pivot(index="repeat", columns="id", values="amplitude")
        ceilings[name] = compute_noise_ceiling(responses.to_numpy())
    return ceilings


def compute_coverage(
    trials: pd.DataFrame, amplitudes: pd.DataFrame, stimulus_ids: Collection[str]
) -> pd.DataFrame:
    """Count total, unmatched and rejected trials per component and participant."""
    matched = trials["id"].isin(stimulus_ids)
    counts = trials[_KEYS[:2]].assign(
        trials=1, unmatched=~matched, rejected=matched & trials["amplitude"].isna()
    )
    table = counts.groupby(_KEYS[:2]).sum()
    table["stimuli"] = amplitudes.groupby(_KEYS[:2]).size().reindex(table.index, fill_value=0)
    table["missing"] = len(stimulus_ids) - table["stimuli"]
    return table.reset_index()


def find_unmatched_ids(trials: pd.DataFrame, stimulus_ids: Collection[str]) -> pd.DataFrame:
    """List ids that occur only in `trials` or only in `stimulus_ids`; `n` counts participants."""
    participant_counts = trials.groupby("id")["participant"].nunique()
    extra = participant_counts[~participant_counts.index.isin(stimulus_ids)]
    unrecorded = np.setdiff1d(list(stimulus_ids), participant_counts.index.to_numpy(str))
    rows = [(name, "recordings", n) for name, n in extra.items()]
    rows += [(name, "stimuli", 0) for name in unrecorded]
    return pd.DataFrame(rows, columns=["id", "only_in", "n"])
