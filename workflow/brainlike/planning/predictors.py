"""Validate predictors and covariates."""

import math
from collections.abc import Collection

from brainlike.core.errors import InputError, collect_errors
from brainlike.planning.config import Config
from brainlike.planning.networks import check_language_model
from brainlike.planning.stimuli import get_stimulus_source
from brainlike.predictors.settings import Predictor
from brainlike.stimuli.frequencies import list_wordfreq_languages, read_frequencies
from brainlike.stimuli.settings import StimulusTable

MAX_ENCODING_STIMULI = 3000  # the encoding model's cost per fold and layer is cubic in the stimuli


def check_predictors(
    config: Config, predictors: dict[str, Predictor], ids: Collection[str], notes: list[str]
) -> list[str]:
    if not (predictors or config.covariates) or not ids:
        return []
    from brainlike.predictors import values  # pandas is slow to import

    errors: list[str] = []
    source = get_stimulus_source(config)
    for name, predictor in predictors.items():
        entry_errors: list[str] = []
        with collect_errors(entry_errors):
            if predictor.language_model:
                from brainlike.models.contexts import read_contexts

                read_contexts(predictor, source, ids)
                entry_errors += check_language_model(predictor.language_model, predictor.layers)
                context = predictor.context or "no context"
                if predictor.context_group:
                    context = f"the preceding texts of its {predictor.context_group}"
                notes.append(f"Predictor {name}: {predictor.language_model}, after {context}.")
            else:
                table = values.read_values(predictor, source, ids)
                description = (
                    f"{table.shape[1]:,} features" if predictor.features else ", ".join(table)
                )
                if labels := table.attrs.get("label_columns"):
                    description += f"; not used, as they are labels: {', '.join(labels)}"
                notes.append(f"Predictor {name}: {description}.")
                if (table.nunique() < 2).all():
                    entry_errors.append("it is the same for every stimulus.")
        errors += [f"predictors.{name}: {error}" for error in entry_errors]
    if names := config.covariates:
        entry_errors = []
        with collect_errors(entry_errors):
            covariates = values.read_covariates(names, source, ids)
            description = ", ".join(
                name if name in covariates else f"{name} (computed)" for name in names
            )
            notes.append(f"Covariates: {description}.")
            if source and "frequency" in names and "frequency" not in covariates:
                notes += _check_computed_frequencies(config, source)
            if 3 * (
                count := sum(covariates[n].shape[1] if n in covariates else 1 for n in names)
            ) > len(ids):
                entry_errors.append(f"their {count} columns are too many for {len(ids)} stimuli.")
        errors += [f"covariates: {error}" for error in entry_errors]
    return errors


def _check_computed_frequencies(config: Config, source: StimulusTable) -> list[str]:
    """Return a note that counts the texts without a frequency. Raise if no text has one."""
    from brainlike.stimuli.frequency_lookup import FrequencyLookup, describe_missing_frequencies
    from brainlike.stimuli.user_stimuli import read_stimuli

    if not (config.lexicon.table or config.language in list_wordfreq_languages()):
        raise InputError(f"frequency needs lexicon.table, as wordfreq has no {config.language!r}.")
    word_list = read_frequencies(config.language, config.lexicon)
    lookup = FrequencyLookup(word_list, config.language, config.lexicon.letter_case)
    texts = [stimulus.display_text for stimulus in read_stimuli(source)]
    frequencies = lookup.get_log_frequencies(texts)
    description = describe_missing_frequencies(texts, frequencies)
    if all(map(math.isnan, frequencies)):
        raise InputError(f"{description} Check `language`, or add a column called frequency.")
    return [description] if description else []
