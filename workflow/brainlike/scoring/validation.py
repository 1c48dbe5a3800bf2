"""Validate the arguments of the public scoring functions."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from brainlike.stats.selection import FOLD_COUNT, MIN_ITEM_COUNT
from brainlike.stats.units import assign_blocks, encode_units

type Features = ArrayLike | Mapping[str, ArrayLike]
type RandomState = int | np.random.Generator | None

_MIN_GROUP_COUNT = 3
_RESPONSE_SHAPE = "(n_participants, n_stimuli, n_targets)"


class DegenerateInputError(ValueError):
    """The arguments are well-formed, but too few or too constant for a score."""


class ScoringInputs(NamedTuple):
    """Validated arguments, without the participants and stimuli that have no response."""

    layers: dict[str | None, np.ndarray]
    """Arrays of shape (n_stimuli, n_features). The key is None if `features` was one array."""
    responses: np.ndarray
    covariates: np.ndarray
    groups: np.ndarray
    """Codes from 0, of shape (n_stimuli,)."""
    folds: np.ndarray
    note: str | None = None
    """Why `groups` are not independent, so that there is no interval or test."""


def validate_inputs(
    features: Features,
    responses: ArrayLike,
    covariates: ArrayLike | None,
    groups: ArrayLike | None,
    random_state: RandomState,
) -> ScoringInputs:
    """Convert the arguments to arrays and assign folds. Raise ValueError for an invalid one."""
    responses = _to_numeric(responses, "responses")
    if responses.ndim != 3:
        raise ValueError(
            f"responses must have shape {_RESPONSE_SHAPE}, got {responses.shape}. Use "
            "responses[None] for one participant, or responses[..., None] for one target."
        )
    has_response = _find_responses(responses)
    is_used = has_response.any(axis=0)
    rows = slice(None) if is_used.all() else is_used

    def validate_matrix(values: Any, name: str) -> np.ndarray:
        values = _to_numeric(values, name)
        if values.shape[:1] != is_used.shape:
            raise ValueError(
                f"{name} must have one row per stimulus, got shape {values.shape}, while "
                f"responses has shape {_RESPONSE_SHAPE} = {responses.shape}. Is one transposed?"
            )
        if count := values.size - np.count_nonzero(np.isfinite(values)):
            raise ValueError(f"{name} must be finite, got {count} NaN or infinite values.")
        return values.reshape(len(values), np.prod(values.shape[1:], dtype=int))[rows]

    layers: dict[str | None, np.ndarray]
    if isinstance(features, Mapping):
        layers = {key: validate_matrix(x, f"features[{key!r}]") for key, x in features.items()}
    else:
        layers = {None: validate_matrix(features, "features")}
    if (count := is_used.sum()) < MIN_ITEM_COUNT:
        raise DegenerateInputError(
            f"responses must cover at least {MIN_ITEM_COUNT} stimuli, got {count}."
        )
    layers = {key: x for key, x in layers.items() if (x != x[0]).any()}
    if not layers:
        raise DegenerateInputError(
            "features must vary across stimuli, but they are constant or empty."
        )

    covariates = np.empty((len(is_used), 0)) if covariates is None else covariates
    codes, note = _encode_groups(groups, is_used, layers.values())
    try:
        rng = np.random.default_rng(random_state)
    except TypeError, ValueError:
        raise ValueError(
            f"random_state must be an integer >= 0, a Generator or None, got {random_state!r}."
        ) from None
    is_participant = has_response.any(axis=1)
    return ScoringInputs(
        layers,
        (responses if is_participant.all() else responses[is_participant])[:, rows],
        validate_matrix(covariates, "covariates"),
        codes,
        rng.permutation(codes.max() + 1)[codes] % FOLD_COUNT,
        note,
    )


def _find_responses(responses: np.ndarray) -> np.ndarray:
    """Return whether each participant and stimulus has a value. Raise ValueError for infinity."""
    # None of these reductions needs a temporary array of the size of `responses`.
    with np.errstate(over="ignore", invalid="ignore"):
        is_complete = np.isfinite(responses @ np.ones(responses.shape[2], responses.dtype))
    if responses.size and is_complete.all():
        return is_complete
    extremes = [f.reduce(responses, axis=2, initial=np.nan) for f in (np.fmin, np.fmax)]
    if np.isinf(extremes).any():
        raise ValueError("responses must not contain infinity. Use NaN for a missing value.")
    return ~np.isnan(extremes[0])


def _to_numeric(values: Any, name: str) -> np.ndarray:
    """Return a float32 or float64 array, without a copy if possible. Masked values become NaN."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"got dtype {array.dtype}")
        array = array if array.dtype == np.float32 else array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    return np.where(values.mask, np.nan, array) if np.ma.isMaskedArray(values) else array


def find_blocks(units: ArrayLike, layers: Iterable[np.ndarray]) -> np.ndarray:
    """Return the codes of the blocks of stimuli that are independent in all `layers`."""
    return assign_blocks(np.column_stack([assign_blocks(units, layer) for layer in layers]))


def _encode_groups(
    groups: ArrayLike | None, is_used: np.ndarray, layers: Iterable[np.ndarray]
) -> tuple[np.ndarray, str | None]:
    """Return independent blocks or, if there are too few, the finest factor and a note."""
    if groups is None:
        return np.arange(is_used.sum()), None
    labels = np.asarray(groups, object)
    if labels.shape[:1] != is_used.shape or labels.ndim > 2 or not labels.size:
        raise ValueError(
            f"groups must have shape (n_stimuli,) = {is_used.shape} or (n_stimuli, n_factors), "
            f"got {labels.shape}."
        )
    if count := pd.isna(labels).sum():
        raise ValueError(f"groups must have a label for every stimulus, got {count} missing.")
    codes = encode_units(labels[is_used])
    finest = codes[:, codes.max(axis=0).argmax()]
    if (count := finest.max() + 1) < _MIN_GROUP_COUNT:
        raise DegenerateInputError(
            f"groups must have at least {_MIN_GROUP_COUNT} labels, got {count}."
        )
    blocks = find_blocks(codes, layers) if codes.shape[1] > 1 else finest
    if (count := blocks.max() + 1) < _MIN_GROUP_COUNT:
        return finest, describe_too_few_groups(count)
    return blocks, None


def describe_too_few_groups(count: int) -> str:
    return (
        f"An interval and a p-value need {MIN_ITEM_COUNT} groups, got {count}. Stimuli that share "
        "a label of any factor on which the features depend are one group."
    )
