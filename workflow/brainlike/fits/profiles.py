"""The rule that classifies a response profile as type I, type II or N400m.

It replaces the paper's visual inspection. Its thresholds come from the published MEG and the
authors' published model alone, so do not change them to suit a newly trained model.
"""

from collections.abc import Iterable, Mapping
from itertools import groupby

import numpy as np

from brainlike.recordings.published import CONDITIONS

TYPE_I, TYPE_II, N400M = PROFILES = ("type I", "type II", "N400m")

MIN_RANGE = 0.4  # in z


def match_profile(means: Mapping[str, float]) -> str | None:
    """Return the profile that the five z-scored condition means match. At most one does."""
    if set(means) != set(CONDITIONS):
        return None
    values = [means[condition] for condition in CONDITIONS]
    noisy, symbols, consonants, word, pseudoword = values
    extent = np.ptp(values)
    if not extent >= MIN_RANGE:  # also true for the NaN of a constant layer
        return None

    def is_above(higher: list[float], lower: list[float]) -> bool:
        return bool(min(higher) - max(lower) > extent / 5)

    letters, margin = [consonants, word, pseudoword], compute_letter_margin(means)
    if is_above([noisy], [symbols, *letters]):
        return TYPE_I
    if is_above(letters, [noisy, symbols]) and max(letters) - min(letters) <= margin:
        return TYPE_II
    wordlike = min(word, pseudoword) - consonants > margin and word - pseudoword <= extent / 10
    return N400M if wordlike and is_above([word, pseudoword], [noisy, symbols]) else None


def compute_letter_margin(means: Mapping[str, float]) -> float:
    """Return the threshold for a difference between letter conditions. It ignores noisy words.

    Of the other four conditions' range, letters span at most 0.12 in the published type II
    profiles, and consonants lie 0.54 below words in the N400m ones. A third is halfway.
    """
    clean = [means[condition] for condition in CONDITIONS[1:]]
    return (max(clean) - min(clean)) / 3


def has_three_stages(profiles: Iterable[str | None]) -> bool:
    """Return whether layers are type I, then type II, then N400m, ignoring unmatched layers."""
    return tuple(name for name, _ in groupby(filter(None, profiles))) == PROFILES


def group_profile_runs(profiles: Mapping[str, str | None]) -> list[tuple[str, str | None]]:
    """Return the runs of consecutive layers with one profile, such as ("conv1–conv4", "type I")."""
    runs = []
    for profile, run in groupby(profiles, profiles.get):
        first, *rest = run
        runs.append(("–".join([first, *rest[-1:]]), profile))
    return runs
