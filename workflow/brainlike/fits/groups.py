"""Find the groups of stimuli that were sampled together, such as sentences and cues."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from brainlike.core.columns import read_categorical_column
from brainlike.core.errors import InputError, collect_errors
from brainlike.core.files import write_json
from brainlike.core.number_parsing import parse_numbers
from brainlike.core.step import Step
from brainlike.core.user_tables import (
    format_row_errors,
    join_id_columns,
    read_column_names,
    read_user_table,
)
from brainlike.fits.settings import Statistics
from brainlike.predictors.settings import Predictor
from brainlike.predictors.values import read_values
from brainlike.stats.correlation import residualize, subtract_group_means, zscore
from brainlike.stats.units import is_clustered, is_nested
from brainlike.stimuli.settings import StimulusTable

# A column with fewer or more uneven levels is taken for a fixed category, such as part of speech.
_MIN_DETECTED_LEVELS, _MAX_LEVEL_FRACTION = 6, 0.2
_MAX_PROPERTY_LEVEL_FRACTION = 0.4  # if the levels are contexts, or each has its own value
_MIN_TIE_SIZE = 4
_MAX_SMOOTH_STEP_RATIO = 1.4  # between adjacent steps of a transformed count, such as log length
_MAX_FEATURE_COUNT = 200  # a sample of the features suffices to show their clustering


def find_groups(
    source: StimulusTable | None,
    statistics: Statistics,
    predictors: Mapping[str, Predictor],
    covariates: Sequence[str] = (),
) -> dict[str, dict[str, str]]:
    """Read `statistics.groups`, and detect the further groups that the design shows.

    A column with repeated labels is detected if it holds the contexts of a language model or of
    spillover, or if a predictor is clustered within its labels. A column of numbers may be a
    measure, so a trend over its values does not count, unless they lead a composite id. If no
    column explains why a continuous predictor's values repeat, each value is a group. The
    responses play no part.

    Parameters
    ----------
    source : StimulusTable or None
    statistics : Statistics
    predictors : mapping of str to Predictor
    covariates : sequence of str
        Columns that are fixed effects, and therefore never detected.

    Returns
    -------
    dict
        For each group's column, the label of each stimulus id.
    """
    names, spillover = statistics.groups, statistics.spillover
    if source is None:
        if names:
            raise InputError(f"statistics.groups: the column {names[0]!r} needs stimuli.table.")
        return {}
    if not names and not predictors:
        return {}
    cells, columns = _read_cells(source, names), source.columns
    tables = {
        name: read_values(predictor, source, cells.index)
        for name, predictor in predictors.items()
        if not predictor.language_model
    }
    values = [
        np.nan_to_num(zscore(table.iloc[:, :: 1 + table.shape[1] // _MAX_FEATURE_COUNT]))
        for table in tables.values()
    ]
    context_columns = {name for p in predictors.values() for name in (p.context, p.context_group)}
    context_columns.add(spillover.within if spillover else None)
    contexts = {name.casefold() for name in context_columns if name}
    # These columns are items, fixed effects or predictors.
    excluded_columns: set[str | None] = {
        columns.text,
        columns.condition,
        columns.image,
        spillover.position if spillover else None,
        *covariates,
    }
    for predictor in predictors.values():
        excluded_columns |= {predictor.column, predictor.context_position}
    excluded = {name.casefold() for name in excluded_columns if name}
    numbers = {
        name: None if name in columns.id[:-1] else _parse_optional_numbers(cells, name, source)
        for name in cells
    }
    # Another column with the levels of one of these is the same factor.
    known = {name.casefold() for name in (*names, columns.text, columns.condition)}
    known |= {name.casefold() for name in cells if numbers[name] is None} & {
        name.casefold() for name in covariates
    }
    explained = [pd.factorize(cells[name])[0] for name in cells if name.casefold() in known]
    texts = cells.rename(columns=str.casefold).get(columns.text.casefold(), cells.index)

    groups = {name: cells[name] for name in names}
    for name, labels in cells.items():
        # A stimulus without a label, such as a word without a context, is a level of its own.
        labels = labels.where(labels != "", "id " + cells.index)
        codes = pd.factorize(labels)[0]
        if name.casefold() in excluded or not _MIN_DETECTED_LEVELS <= codes.max() + 1 < len(codes):
            continue
        if np.bincount(codes).max() > _MAX_PROPERTY_LEVEL_FRACTION * len(codes):
            continue
        if any((codes == other).all() for other in explained):
            continue
        is_unit = name.casefold() in contexts or any(
            _depends_on_levels(v, codes, numbers[name], texts) for v in values
        )
        if is_unit and not _is_contrast_coded(tables.values(), codes):
            groups[name] = labels
            explained.append(codes)
    for name, table in tables.items():
        # Stimuli with equal feature vectors have an equal first feature.
        for column in table.columns[: 1 if predictors[name].features else None]:
            codes = pd.factorize(table[column])[0]
            if _has_continuous_ties(table[column], codes) and not any(
                is_nested(other, codes) and other.max() + 1 < len(codes) for other in explained
            ):
                label = name if predictors[name].features else column
                groups[f"equal {label}"] = table[column].astype(str)
                explained.append(codes)
    return {name: labels.to_dict() for name, labels in groups.items()}


def read_ids(source: StimulusTable) -> list[str]:
    cells = read_user_table(source.path, source.columns.id)
    return join_id_columns(cells, source.columns.id).unique().tolist()


def _read_cells(source: StimulusTable, names: Sequence[str]) -> pd.DataFrame:
    """Return the columns that have one value per stimulus, indexed by id. Validate `names`."""
    path, id_columns, errors = source.path, source.columns.id, list[str]()
    required = list(dict.fromkeys([*id_columns, *names]))
    with collect_errors(errors):
        cells = read_user_table(path, required)
        ids = join_id_columns(cells, id_columns)
        for name in names:
            read_categorical_column(cells, name, path)
            conflicts = ids[cells[name] != cells[name].groupby(ids).transform("first")]
            message = f"has another {name} in an earlier row."
            errors += format_row_errors(
                path, ((row, f"{id_!r} {message}") for row, id_ in conflicts.items())
            )
    if errors:
        raise InputError(*(f"statistics.groups: {error}" for error in errors))
    known = {name.casefold() for name in required}
    others = [name for name in read_column_names(path, required) if name.casefold() not in known]
    try:
        cells = read_user_table(path, required, others)
    except InputError:
        # A column that the study does not use, such as comments, need not be valid.
        for name in others:
            with suppress(InputError):
                cells[name] = read_user_table(path, required, [name])[name]
    by_id = cells.groupby(ids.to_numpy())
    # In a table of trials, columns such as the participant vary within a stimulus.
    return by_id.first().loc[:, by_id.nunique().max() == 1]


def _parse_optional_numbers(
    cells: pd.DataFrame, name: str, source: StimulusTable
) -> np.ndarray | None:
    with suppress(InputError):
        return parse_numbers(cells, name, source.path, allow_missing=True).to_numpy()
    return None


def _has_even_levels(codes: np.ndarray) -> bool:
    return int(np.bincount(codes).max()) <= _MAX_LEVEL_FRACTION * len(codes)


def _depends_on_levels(
    values: np.ndarray, codes: np.ndarray, numbers: np.ndarray | None, texts: ArrayLike
) -> bool:
    """Return whether `values`, (n, k), show that the levels `codes` are sampled units.

    `numbers` are the labels if these are numeric. Fractions are measures, not identifiers.
    """
    if numbers is not None and (numbers % 1 > 0).any():
        return False
    is_constant = ~subtract_group_means(values, codes).any(axis=0)
    is_level_property = is_constant.copy()
    if numbers is not None:
        steps = np.diff(values[numbers.argsort()], axis=0)
        is_level_property &= (steps < 0).any(axis=0) & (steps > 0).any(axis=0)
    if not _has_even_levels(codes):
        return _MIN_TIE_SIZE * codes.max() < len(codes) and any(
            2 * len(set(column)) > codes.max() for column in values.T[is_level_property]
        )
    if numbers is None:
        return is_clustered(values, codes)
    # A repeated word repeats its measures, and the first and last position may be special.
    rows = ~pd.MultiIndex.from_arrays([texts, codes]).duplicated()
    rows &= (np.nanmin(numbers) < numbers) & (numbers < np.nanmax(numbers))
    return is_level_property.any() or _is_clustered_beyond_trend(
        values[rows][:, ~is_constant], numbers[rows]
    )


def _is_clustered_beyond_trend(values: np.ndarray, numbers: np.ndarray) -> bool:
    """Return whether `numbers` act as identifiers: a cubic explains under half of their effect."""
    if not values.size:
        return False
    ranks, codes = zscore(pd.Series(numbers).rank()), pd.factorize(numbers)[0]
    values = pd.DataFrame(values).rank().to_numpy()  # outliers would inflate the F ratio
    residuals = residualize(values, ranks[:, None] ** [1, 2, 3])
    within = subtract_group_means(values, codes).var(axis=0).sum()
    before, after = (x.var(axis=0).sum() - within for x in (values, residuals))
    return after > before / 2 and is_clustered(residuals, codes)


def _is_contrast_coded(tables: Iterable[pd.DataFrame], codes: np.ndarray) -> bool:
    """Return whether `tables` hold the dummy or effect coding of `codes`, as of a fixed factor."""
    first_rows = np.unique(codes, return_index=True)[1]
    contrasts = [np.ones((len(first_rows), 1))]
    for table in tables:
        values = table.to_numpy(float)
        levels = values[first_rows][:, (values == values[first_rows[codes]]).all(axis=0)]
        levels -= np.median(levels, axis=0)
        contrasts.append(levels[:, np.count_nonzero(levels, axis=0) <= 2])
    return bool(np.linalg.matrix_rank(np.hstack(contrasts)) == len(first_rows))


def _has_continuous_ties(values: pd.Series, codes: np.ndarray) -> bool:
    """Return whether `values` repeat, but are not counts, ratings or a function of such."""
    if not _MIN_DETECTED_LEVELS <= codes.max() + 1 <= len(codes) / _MIN_TIE_SIZE:
        return False
    steps = np.diff(np.unique(values))
    is_smooth = np.median(np.abs(np.diff(np.log(steps)))) < np.log(_MAX_SMOOTH_STEP_RATIO)
    return _has_even_levels(codes) and np.median(steps) > 1.5 * steps.min() and not is_smooth


class ListGroups(Step):
    source: StimulusTable | None
    statistics: Statistics
    predictors: dict[str, Predictor]
    covariates: list[str]

    def run(self) -> None:
        groups = find_groups(self.source, self.statistics, self.predictors, self.covariates)
        write_json(self.output("groups"), groups)
