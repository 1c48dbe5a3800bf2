"""Join a data matrix to its labels and runs, preprocess it, and assign runs to folds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError, collect_errors
from brainlike.core.files import is_nifti
from brainlike.core.number_parsing import parse_numbers
from brainlike.core.user_tables import format_row_errors, read_user_table
from brainlike.stats.correlation import is_constant, zscore
from brainlike.studies.trace.matrices import open_matrix
from brainlike.studies.trace.samples import LabelledSamples
from brainlike.studies.trace.settings import CustomSamplesConfig

_CLEANING_DESCRIPTIONS = {"zscore": "z-scored", "detrend": "detrended and z-scored"}


def validate_dataset(
    files: Mapping[str, str], config: CustomSamplesConfig, fold_count: int
) -> pd.DataFrame:
    """Return the label table in sample order, after all checks that need no sample values."""
    path, errors = Path(files["labels"]), list[str]()
    with collect_errors(errors):
        sample_count = open_matrix(files).sample_count
    with collect_errors(errors):
        table = read_labels(path, config.columns, require_runs=is_nifti(files["samples"]))
    if errors:
        raise InputError(*errors)
    if len(table) != sample_count:
        raise InputError(
            f"{path} has {len(table):,} rows, but {files['samples']} has {sample_count:,} "
            "samples. Give every sample a row, and list unwanted labels under `ignore`."
        )
    if errors := _validate_design(table, config, fold_count):
        raise InputError(*(f"{path}: {error}" for error in errors))
    return table


def read_labels(path: Path, columns: Mapping[Any, str], *, require_runs: bool) -> pd.DataFrame:
    names = {key: columns.get(key, key) for key in ("label", "run", "sample")}
    required = {"label", *columns, *(["run"] if require_runs else [])}
    table = read_user_table(
        path,
        [name for key, name in names.items() if key in required],
        [name for key, name in names.items() if key not in required],
    ).rename(columns={name: key for key, name in names.items()})
    empty = [
        (row, f"{names[key]} is empty.") for key in table for row in table.index[table[key] == ""]
    ]
    if empty:
        raise InputError(*format_row_errors(path, sorted(empty)))
    if "sample" not in table:
        return table
    sample_numbers = parse_numbers(table, "sample", path)
    first = 0 if (sample_numbers == 0).any() else 1
    is_in_range = sample_numbers.isin(range(first, first + len(table)))
    if len(invalid := sample_numbers[sample_numbers.duplicated() | ~is_in_range]):
        hint = f"Number the samples from {first} to {first + len(table) - 1}, each once."
        errors = ((i, f"{names['sample']} {n:g} is invalid. {hint}") for i, n in invalid.items())
        raise InputError(*format_row_errors(path, errors))
    return table.loc[sample_numbers.sort_values().index]


def _validate_design(
    table: pd.DataFrame, config: CustomSamplesConfig, fold_count: int
) -> list[str]:
    used = table[~table["label"].isin(config.ignore)]
    counts = used["label"].value_counts()
    if len(counts) < 2:
        return [f"there must be at least two labels that are not ignored, got {len(counts)}."]
    if "run" not in table:
        min_count, hint = 2 * fold_count, "Add samples, ignore it, or lower trace.folds."
        rare = counts[counts < min_count].head(20)
        return [
            f"{k!r} has {n} samples; {fold_count} folds need {min_count}. {hint}"
            for k, n in rare.items()
        ]
    if used["run"].nunique() < 2:
        return ["there must be at least two runs for cross-validation by run, got 1."]
    held_out = pd.crosstab(_assign_folds(used, fold_count, seed=0), used["label"].to_numpy())
    min_train_counts = held_out.sum() - held_out.max()
    errors = [
        f"{label!r} has fewer than 2 training samples in one fold. Add runs, or ignore it."
        for label in min_train_counts.index[min_train_counts < 2][:20]
    ]
    if (((held_out > 0).sum(axis=1) < 2) | (held_out.max(axis=1) < 2)).any():
        errors.append(
            "specificity requires at least two labels in every fold, one of them with two samples. "
            f"Lower trace.folds from {fold_count}."
        )
    label_counts = table.groupby("run")["label"].nunique()
    if config.clean != "none" and (label_counts < 2).any():
        errors.append(
            f"run {label_counts.idxmin()!r} has only one label, so z-scoring within runs would "
            "remove its pattern. Set `clean: none`."
        )
    return errors


def _assign_folds(table: pd.DataFrame, fold_count: int, seed: int) -> np.ndarray:
    from sklearn.model_selection import GroupKFold, StratifiedKFold  # slow to import

    if "run" in table:
        splitter = GroupKFold(min(fold_count, table["run"].nunique()))
        splits = splitter.split(table, groups=table["run"])
    else:
        splitter = StratifiedKFold(fold_count, shuffle=True, random_state=seed)
        splits = splitter.split(table, table["label"])
    fold_indices = np.empty(len(table), int)
    for fold_index, (_, test) in enumerate(splits):
        fold_indices[test] = fold_index
    return fold_indices


def assemble_samples(
    files: Mapping[str, str],
    table: pd.DataFrame,
    config: CustomSamplesConfig,
    fold_count: int,
    seed: int,
) -> tuple[LabelledSamples, str]:
    """Load and preprocess the samples, and assign them to folds.

    Parameters
    ----------
    files : mapping
        The path of `samples` and, for a NIfTI, of `mask`.
    table : DataFrame
        A row per sample, with `label` and optionally `run`.
    config : CustomSamplesConfig
    fold_count, seed : int

    Returns
    -------
    samples : LabelledSamples
    notes : str
        A description of the preprocessing, for the report.
    """
    matrix, path = open_matrix(files), files["samples"]
    values = matrix.read()
    missing = ~np.isfinite(values)
    feature_mask = ~(
        missing.all(axis=0) | is_constant(np.nan_to_num(values)) & ~missing.any(axis=0)
    )
    if (missing_indices := np.argwhere(missing & feature_mask)).size:
        raise InputError(
            f"{path}: {len(missing_indices):,} values are NaN or infinite, first in sample "
            f"{missing_indices[0, 0] + 1}, feature {missing_indices[0, 1] + 1} (counted from 1). "
            "Fill or remove them."
        )
    if feature_mask.sum() < 3:
        raise InputError(
            f"{path}: at least 3 features must vary between samples, got {feature_mask.sum()}."
        )
    values = values[:, feature_mask]
    # Sorting by content makes every result independent of the order of the rows.
    contents = np.ascontiguousarray(values).view(f"V{values[0].nbytes}").ravel()
    order = np.lexsort([contents.argsort().argsort(), table["label"].to_numpy(str)])
    runs = table["run"].to_numpy(str) if "run" in table else np.zeros(len(table))
    values = preprocess_runs(values, runs, config.clean)
    order = order[~table["label"].isin(config.ignore).to_numpy()[order]]
    used = table.iloc[order]
    classes, labels = np.unique(used["label"].to_numpy(str), return_inverse=True)
    feature_indices = np.append(np.where(feature_mask, feature_mask.cumsum() - 1, -1), -1)
    example_classes = np.flatnonzero(np.isin(classes, ["face", "house"]))
    samples = LabelledSamples(
        values=values.astype(np.float32)[order],
        labels=labels,
        classes=classes,
        folds=_assign_folds(used, fold_count, seed),
        layout=feature_indices[matrix.layout],
        shown=example_classes if len(example_classes) == 2 else np.arange(2),
    )
    notes = []
    if description := _CLEANING_DESCRIPTIONS.get(config.clean):
        scope = "within runs" if "run" in table else "as a whole"
        notes.append(f"Each feature is {description} {scope}.")
    kind = "of whole runs" if "run" in table else "of shuffled samples"
    notes.append(f"Scores are on {samples.fold_count} folds {kind}.")
    if len(used) < len(table):
        ignored = ", ".join(sorted(set(table["label"]) - set(classes)))
        notes.append(f"{len(table) - len(used):,} samples are ignored: {ignored}.")
    if not feature_mask.all():
        notes.append(f"Features left out as constant or empty: {(~feature_mask).sum():,}.")
    return samples, " ".join(notes)


def preprocess_runs(values: np.ndarray, runs: np.ndarray, method: str) -> np.ndarray:
    """Normalize by `method` to a standard deviation near 1, which the loss weights assume."""
    if method == "none":
        return values / np.sqrt(values.var(axis=0).mean())
    result = np.empty_like(values)
    for run in np.unique(runs):
        z_scores = np.nan_to_num(zscore(values[runs == run]))
        if method == "detrend":
            time = np.nan_to_num(zscore(np.arange(len(z_scores))))
            residuals = z_scores - np.outer(time, time @ z_scores / len(time))
            # The lower bound keeps the rounding error of a pure trend from being amplified.
            z_scores = residuals / np.maximum(residuals.std(axis=0), 1e-6)
        result[runs == run] = z_scores
    return result
