"""Detect values in a wrong unit, and missing-value codes such as -999."""

from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.user_tables import format_row_errors

MISSING_VALUE_CODES = [99, 999, 9999, 99999, 999999]
# In SDs, estimated from the median absolute deviation. Artefacts in raw EEG stay below 30.
_OUTLIER_THRESHOLD, _CODE_THRESHOLD = 50, 8
_MIN_GROUP_SIZE = 8


def detect_outliers(values: pd.Series, *groups: pd.Series) -> np.ndarray:
    """Return a mask of values so extreme in their group that a unit or code must be wrong."""
    keys = [group.to_numpy() for group in groups] or np.zeros(len(values))
    series = pd.Series(values.to_numpy(float))
    is_code = series.abs().isin(MISSING_VALUE_CODES)
    # Codes are excluded from the estimates, because they may be most of a group.
    deviations = (series - series.mask(is_code).groupby(keys).transform("median")).abs()

    def compute_robust_sd(is_excluded: pd.Series) -> pd.Series:
        by_group = deviations.mask(is_excluded).groupby(keys)
        is_estimable = by_group.transform("count") >= _MIN_GROUP_SIZE
        return 1.4826 * by_group.transform("median").where(is_estimable)

    robust_sd = compute_robust_sd(is_code)
    if (robust_sd == 0).any():  # most values are equal, as cloze probabilities of 0 are
        robust_sd = robust_sd.mask(robust_sd == 0, compute_robust_sd(is_code | (deviations == 0)))
    threshold = np.where(is_code, _CODE_THRESHOLD, _OUTLIER_THRESHOLD)
    return (deviations > threshold * robust_sd).to_numpy()


def detect_missing_value_codes(values: pd.Series) -> np.ndarray:
    """Return a mask of codes such as -999 that are outside the range of all other `values`.

    Unlike `detect_outliers`, this needs no variance, so it also applies to short or binary columns.
    """
    magnitudes = values.abs()
    is_code = magnitudes.isin(MISSING_VALUE_CODES)
    is_beyond_range = is_code & (magnitudes > 5 * magnitudes[~is_code].max())
    is_negative_code = (values < 0) & (is_code | values.isin([-1, -9]))
    others = values[~is_negative_code]
    if others.min() >= 0:
        # -1 and -9 are codes only if a scale such as 1 to 7 would not continue to them.
        is_scale = others.min() >= 1 and others.nunique() > max(4, np.ptp(others.dropna()) / 2 + 1)
        is_beyond_range |= is_negative_code & (is_code | is_scale)
    return is_beyond_range.to_numpy()


def format_outlier_errors(path: Path, column: str, values: pd.Series) -> list[str]:
    """Return an error message for each outlier in `values`, which is indexed by row number."""
    advice = "Correct its unit, or leave the cell empty if it is missing."
    errors = (
        (row, f"{column} is {v:g}, far beyond the others. {advice}") for row, v in values.items()
    )
    return format_row_errors(path, errors)
