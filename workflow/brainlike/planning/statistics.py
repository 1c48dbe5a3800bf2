"""Validate the `statistics` section against the stimulus table."""

from collections.abc import Mapping

from brainlike.core.errors import collect_errors
from brainlike.planning.config import Config
from brainlike.planning.stimuli import get_stimulus_source
from brainlike.predictors.settings import Predictor


def select_regressors(predictors: Mapping[str, Predictor]) -> dict[str, Predictor]:
    """Return the predictors that enter the regression: columns, tables and surprisals."""
    return {
        name: predictor
        for name, predictor in predictors.items()
        if not predictor.features
        and not (
            predictor.language_model and "surprisal" not in (predictor.layers or ["surprisal"])
        )
    }


def check_statistics(
    config: Config, predictors: Mapping[str, Predictor], notes: list[str]
) -> list[str]:
    """Return errors, and append to `notes`. The stimuli and `predictors` must be valid."""
    statistics = config.statistics
    if config.release.recordings or not (statistics.groups or statistics.spillover or predictors):
        return []
    from brainlike.fits.groups import find_groups, read_ids  # pandas is slow to import

    errors, source = list[str](), get_stimulus_source(config)
    if statistics.spillover:
        from brainlike.fits.regression import read_positions

        if not select_regressors(predictors):
            errors.append("it needs a column, a table or a language model under `predictors`.")
        with collect_errors(errors):
            read_positions(statistics.spillover, source, read_ids(source) if source else [])
        if errors:
            return [f"statistics.spillover: {error}" for error in errors]
    with collect_errors(errors):
        for name, labels in find_groups(source, statistics, predictors, config.covariates).items():
            count = len(set(labels.values()))
            origin = "" if name in statistics.groups else ", detected in the design"
            notes.append(f"Sampled unit {name}: {count:,} levels{origin}.")
    return errors
