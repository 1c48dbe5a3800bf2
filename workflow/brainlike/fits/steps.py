"""The steps that fit models and baselines to the recordings."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.step import Arrays, Json, Step
from brainlike.core.tables import Table, read_table
from brainlike.fits.encodings import LAYER_COLUMNS, Layers, PatternScorer
from brainlike.fits.entries import (
    UNTRAINED,
    LayerPredictor,
    RankingEntry,
    build_baseline_entries,
    compute_baseline_fits,
    compute_stimulus_properties,
)
from brainlike.fits.layers import compare_model, pivot_activity
from brainlike.fits.observations import Observations, add_units
from brainlike.fits.patterns import load_patterns
from brainlike.fits.ranks import Ranking, rank_entries
from brainlike.fits.results import ModelResults
from brainlike.fits.settings import Statistics
from brainlike.predictors.values import read_covariates
from brainlike.recordings.metadata import RecordingMetadata
from brainlike.stats.correlation import correlate, zscore
from brainlike.stimuli.conditions import Design
from brainlike.stimuli.frequencies import list_wordfreq_languages, read_frequencies
from brainlike.stimuli.frequency_lookup import (
    FrequencyLookup,
    add_missing_indicator,
    describe_missing_frequencies,
)
from brainlike.stimuli.settings import LexiconConfig, StimulusTable
from brainlike.stimuli.user_stimuli import read_stimuli

log = logging.getLogger(__name__)


class FitStep(Step):
    design: Design
    about: RecordingMetadata | None = None
    responses: Table | None = None
    amplitudes: Table | None = None
    statistics: Statistics

    @cached_property
    def primary_responses(self) -> pd.DataFrame:
        """The grand averages of the primary components, in order. No rows without recordings."""
        if self.about is None or (table := self.responses) is None:
            return pd.DataFrame(columns=["component"])
        table = add_units(table, self.design)
        return pd.concat(table[table["component"] == name] for name in self.about.primary)

    @cached_property
    def observations(self) -> Observations | None:
        if self.about is None:
            return None
        return Observations(self.primary_responses, self.amplitudes, self.statistics.alpha)

    @property
    def has_user_data(self) -> bool:
        return self.about is not None and self.about.data == "user"

    def build_predictor(self, activity: Table, *, is_network: bool) -> LayerPredictor:
        """On the paper's data, a network's activity has a fixed sign, as in the paper."""
        return LayerPredictor(
            pivot_activity(activity),
            self.design.conditions,
            self.primary_responses,
            self.observations,
            either_sign=self.has_user_data or not is_network,
        )


class CompareLayers(FitStep):
    """Compute one model's profiles, and its fit to the published means and to the recordings."""

    activity: Table
    metrics: Json

    def run(self) -> None:
        tables = compare_model(
            pivot_activity(self.activity),
            self.design.conditions,
            self.primary_responses,
            self.observations,
        )
        fit = tables["published_fit"].assign(accuracy=self.metrics["accuracy"], data="published")
        self.write(**tables | {"published_fit": fit})


class FitBaselines(FitStep):
    """Compute the stimulus properties, and fit them and the untrained network."""

    untrained: Table | None
    stimuli: Table
    images: Arrays | None
    source: StimulusTable | None
    language: str
    lexicon: LexiconConfig
    released: bool

    def run(self) -> None:
        stimuli, texts = self._read_texts()
        lookup = None
        if any(texts) and (self.lexicon.table or self.language in list_wordfreq_languages()):
            frequencies = read_frequencies(self.language, self.lexicon)
            lookup = FrequencyLookup(frequencies, self.language, self.lexicon.letter_case)
        images = self.images["images"] if self.images else None
        values = compute_stimulus_properties(texts, images, lookup)
        if "frequency" in values and (
            message := describe_missing_frequencies(texts, values["frequency"])
        ):
            log.info(message)
        properties = stimuli[["id", "condition"]].assign(**values)
        self.write(properties=properties)

        responses, untrained = self.primary_responses, None
        if self.untrained is not None:
            untrained = self.build_predictor(self.untrained, is_network=True)
        entries = build_baseline_entries(properties, untrained, self.design.conditions, responses)
        self.write(fits=compute_baseline_fits(entries, responses))

    def _read_texts(self) -> tuple[pd.DataFrame, list[str]]:
        """Return the stimuli, in the order of any images, and their displayed texts."""
        if self.images:
            stimuli = self.stimuli.set_index("id").loc[self.images["ids"]].reset_index()
            # Where the release lists no text for an image, the text is its file name.
            is_file_name = (stimuli["text"] == stimuli["id"]) & self.released
            return stimuli, np.where(is_file_name, "", self.images["texts"]).tolist()
        if self.source is None:
            return self.stimuli, self.stimuli["text"].fillna("").tolist()
        texts = {stimulus.id: stimulus.display_text for stimulus in read_stimuli(self.source)}
        return self.stimuli, [texts[id_] for id_ in self.stimuli["id"]]


class ListCovariates(Step):
    """Z-score the covariates. A column of the user's table overrides a property of its name."""

    properties: Table
    names: list[str]
    source: StimulusTable | None

    def run(self) -> None:
        ids = self.properties["id"].tolist()
        custom = read_covariates(self.names, self.source, ids)
        if missing := [n for n in self.names if n not in custom and n not in self.properties]:
            raise InputError(
                f"covariates: no stimulus has a value of {missing[0]!r}. Add a column of that name "
                "to stimuli.table."
            )
        columns = [
            custom[n] if n in custom else add_missing_indicator(self.properties[n].to_numpy(float))
            for n in self.names
        ]
        table = pd.DataFrame(np.nan_to_num(zscore(np.hstack(columns)))).add_prefix("covariate ")
        self.write(covariates=table.assign(id=ids))


@dataclass
class ComputedResults(ModelResults):
    """A model whose tables are computed from its activity instead of being read."""

    layers: LayerPredictor

    def load_table(self, name: str) -> pd.DataFrame:
        return self.layers.tables[name]

    def __post_init__(self) -> None:
        self.activity = self.layers.activity


class RankModels(FitStep):
    """Rank the models and baselines, and test every pair.

    On a user's data, a model with several features is ranked by its encoding score. Otherwise,
    and under a variant of the measurement, it is ranked by the magnitude of its layers.
    """

    activity: dict[str, Path]
    untrained: Path | None
    properties: Table
    seeds: dict[str, list[str]]
    trained: list[str]
    covariates: Table | None = None
    patterns: dict[str, Path] = field(default_factory=dict)
    untrained_patterns: Path | None = None
    predictors: list[str] = field(default_factory=list)
    """The models that are no networks, so that their activity is the same in every variant."""
    seed: int = 0

    def run(self) -> None:
        models, scorer = self.load_activity(), None
        entries, encoding = self._build_entries(models), pd.DataFrame(columns=LAYER_COLUMNS)
        if self.patterns and self.observations:
            scorer = PatternScorer(
                self.primary_responses, self.observations, self._covariates, self.seed, self.trained
            )
            entries = self._score_patterns(entries, models, scorer)
            encoding = scorer.build_layer_table()
            encoding = encoding[encoding["model"].isin([*self.patterns, UNTRAINED])]
        ranking = self._rank(entries, scorer if self.has_user_data else None)
        self.write(**ranking._asdict(), encoding=encoding.assign(data=ranking.ranks["data"][0]))

    def load_activity(self, variant: str | None = None) -> dict[str, ComputedResults]:
        return {
            name: ComputedResults(
                path.parent,
                self.statistics.min_accuracy,
                self.build_predictor(
                    _read_activity(path, None if name in self.predictors else variant),
                    is_network=name not in self.predictors,
                ),
            )
            for name, path in self.activity.items()
        }

    def rank_magnitudes(self, models: dict[str, ComputedResults], variant: str | None) -> Ranking:
        return self._rank(self._build_entries(models, variant))

    @property
    def _covariates(self) -> pd.DataFrame | None:
        return None if self.covariates is None else self.covariates.set_index("id")

    def _rank(self, entries: list[RankingEntry], scorer: PatternScorer | None = None) -> Ranking:
        responses, alpha = self.primary_responses, self.statistics.alpha
        return rank_entries(entries, responses, self.amplitudes, alpha, self._covariates, scorer)

    def _build_entries(
        self, models: dict[str, ComputedResults], variant: str | None = None
    ) -> list[RankingEntry]:
        untrained = None
        if self.untrained:
            activity = _read_activity(self.untrained, variant)
            untrained = self.build_predictor(activity, is_network=True)
        return [
            *(self._build_entry(name, self._select_seeds(name, models)) for name in self.seeds),
            *build_baseline_entries(
                self.properties, untrained, self.design.conditions, self.primary_responses
            ),
        ]

    def _score_patterns(
        self, entries: list[RankingEntry], models: dict[str, ComputedResults], scorer: PatternScorer
    ) -> list[RankingEntry]:
        """Add all entries to `scorer`, and return them with `has_pattern` set."""
        single_valued: dict[str, Layers] = {}
        for entry in entries:
            run, paths = entry.runs[0], []
            if entry.name == UNTRAINED:
                paths = [self.untrained_patterns] if self.untrained_patterns else []
            elif entry.name in self.patterns:
                paths = [self.patterns[x.name] for x in self._select_seeds(entry.name, models)]
            elif entry.baseline and self.has_user_data:
                single_valued[entry.name] = self._get_baseline_layers(entry, scorer.ids)
            for path in paths:
                assert isinstance(run, LayerPredictor)
                layers = load_patterns(path, scorer.ids)
                if _is_single_value(layers, run.activity.droplevel("condition").loc[scorer.ids]):
                    single_valued[entry.name] = layers
                else:
                    scorer.add_run(entry.name, layers, with_rsa=self.has_user_data)
                    log.info("Scored the patterns of %s", path.parent.name)
        has_patterns = len(single_valued) < len(entries) and self.has_user_data
        for name, values in single_valued.items():
            scorer.add_run(name, values, with_rsa=has_patterns)
        return [replace(entry, has_pattern=entry.name not in single_valued) for entry in entries]

    def _get_baseline_layers(self, entry: RankingEntry, ids: Sequence[str]) -> Layers:
        if isinstance(run := entry.runs[0], LayerPredictor):
            activity = run.activity.droplevel("condition").loc[ids]
            return {str(name): values.to_numpy()[:, None] for name, values in activity.items()}
        conditions = self.properties.set_index("id")["condition"][ids]
        return {entry.name: pd.get_dummies(conditions).to_numpy(float)}

    def _select_seeds(self, name: str, models: dict[str, ComputedResults]) -> list[ComputedResults]:
        """Flagged seeds are excluded, unless all are flagged."""
        seeds = [models[seed] for seed in self.seeds[name]]
        return [model for model in seeds if not model.flagged] or seeds

    def _build_entry(self, name: str, models: list[ComputedResults]) -> RankingEntry:
        accuracies = [model.accuracy for model in models if model.accuracy is not None]
        return RankingEntry(
            name,
            [model.layers for model in models],
            trained=name in self.trained,
            accuracy=float(np.mean(accuracies)) if accuracies else None,
            flagged=models[0].flagged,
            stimuli_read=models[0].stimuli_read,
        )


def _is_single_value(layers: Layers, activity: pd.DataFrame) -> bool:
    """Return whether the pattern is one feature, which is also the only layer of `activity`."""
    (features, *others) = layers.values()
    if others or features.shape[1] > 1 or activity.shape[1] > 1:
        return False
    return bool(correlate(features[:, 0], activity.iloc[:, 0]) > 0.9999)


def _read_activity(path: Path, variant: str | None) -> pd.DataFrame:
    table = read_table(path.with_name("variants.tsv") if variant else path)
    return table.assign(activity=table[variant or "activity"])
