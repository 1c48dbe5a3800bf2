"""Score the patterns of models against each component, and test scores and their differences."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import ceil, sqrt
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from brainlike.fits.observations import Observations, get_units
from brainlike.fits.ranks import BEYOND, OVERALL, WITHIN
from brainlike.scoring.encoding import Encoding, add_encoding_inference, fit_encodings
from brainlike.scoring.inference import MIN_PARTICIPANT_COUNT
from brainlike.scoring.responses import ResponseTerms
from brainlike.scoring.rsa import score_rsa
from brainlike.scoring.score import Score
from brainlike.scoring.validation import DegenerateInputError, find_blocks, validate_inputs
from brainlike.stats.correlation import compute_partial_correlation, residualize
from brainlike.stats.units import assign_blocks

type Layers = Mapping[str, np.ndarray]

LAYER_COLUMNS = ["component", "model", "layer", "depth", "r", "low", "high", "noise_ceiling"]
LAYER_COLUMNS += ["added_r2", "p", "covariates_r2"]
_MAX_RSA_STIMULI, _MAX_RSA_PAIRS = 1000, 2_000_000  # the pairs of all participants


@dataclass
class _Run:
    """The results of one training seed. `fits` and `signs` are keyed by (component, fit)."""

    blocks: np.ndarray
    fits: dict[tuple[str, str], Encoding] = field(default_factory=dict)
    signs: dict[tuple[str, str], int] = field(default_factory=dict)
    rsa: dict[str, Score] = field(default_factory=dict)


class PatternScorer:
    """Fits `score_encoding`'s model for each model, component and type of fit.

    Parameters
    ----------
    responses : DataFrame
        The grand averages, with the columns `component`, `condition`, `id` and their units.
    observations : Observations
    covariates : DataFrame or None
        Indexed by id.
    seed : int
        Determines the folds, which all models share.
    trained : collection of str
        The models whose scores vary between training seeds.
    """

    def __init__(
        self,
        responses: pd.DataFrame,
        observations: Observations,
        covariates: pd.DataFrame | None,
        seed: int = 0,
        trained: Collection[str] = (),
    ) -> None:
        self._trained = trained
        self.ids, self._alpha, self._seed = observations.stimuli.index, observations.alpha, seed
        self._units = get_units(responses, self.ids).to_numpy()
        conditions = pd.get_dummies(observations.stimuli["condition"], drop_first=True)
        self._designs = {OVERALL: np.empty((len(self.ids), 0)), WITHIN: conditions.to_numpy(float)}
        if covariates is not None:
            self._designs[BEYOND] = covariates.loc[self.ids].to_numpy(float)
        self._responses = {
            name: observations.get_responses(name, self.ids).astype(float)
            for name in responses["component"].unique()
        }
        self._is_present = {name: np.isfinite(x) for name, x in self._responses.items()}
        self._terms: dict[tuple[str, str], ResponseTerms] = {}
        for name, is_present in self._is_present.items():
            participants, stimuli = is_present.any(axis=1), is_present.any(axis=0)
            values = self._responses[name][participants][:, stimuli, None]
            for fit, design in self._designs.items() if stimuli.any() else ():
                with suppress(DegenerateInputError):
                    self._terms[name, fit] = ResponseTerms(values, design[stimuli])
        self._runs: dict[str, list[_Run]] = defaultdict(list)
        self._layer_rows: list[dict[str, Any]] = []

    def add_run(self, model: str, layers: Layers, *, with_rsa: bool = False) -> None:
        """Score one seed of `model`. `layers` have a row for each of `ids`."""
        run, subsets = _Run(find_blocks(self._units, layers.values())), defaultdict(list)
        for name, fit in self._terms:
            # With one condition, the fit within conditions is the overall fit.
            if fit != WITHIN or self._designs[WITHIN].size:
                subsets[fit, self._is_present[name].any(axis=0).tobytes()].append(name)
        rows: dict[tuple[str, str | None], dict[str, Any]] = defaultdict(dict)
        for (fit, _), names in subsets.items():
            design, responses = self._designs[fit], self._responses[names[0]][..., None]
            try:
                inputs = validate_inputs(layers, responses, design, self._units, self._seed)
            except DegenerateInputError:
                continue
            results = fit_encodings(inputs, [self._terms[name, fit] for name in names])
            for name, (encoding, by_layer) in zip(names, results, strict=True):
                if (selected := encoding.score.selected_layer) is not None:
                    run.fits[name, fit] = self._align(name, encoding)
                    run.signs[name, fit] = self._get_sign(name, fit, layers[selected])
                for layer, x in by_layer.items() if fit != WITHIN else ():
                    rows[name, layer] |= self._describe_layer(name, fit, x, run, len(by_layer))
        for name in self._responses:
            if not self._designs[WITHIN].size and (name, OVERALL) in run.fits:
                run.fits[name, WITHIN] = run.fits[name, OVERALL]
                run.signs[name, WITHIN] = run.signs[name, OVERALL]
            if with_rsa:
                with suppress(DegenerateInputError):
                    run.rsa[name] = self._score_rsa(name, layers)
        if not self._runs[model]:
            # Surprisal is computed from a language model's last layer.
            order = sorted(layers, key=lambda layer: layer == "surprisal")
            depths = dict(zip(order, np.linspace(0, 1, len(layers)), strict=True))
            self._layer_rows += [
                {"component": name, "model": model, "layer": layer, "depth": depths[str(layer)]} | x
                for (name, layer), x in rows.items()
            ]
        self._runs[model].append(run)

    def build_layer_table(self) -> pd.DataFrame:
        """Return the scores of each layer of each model's first seed."""
        return pd.DataFrame(self._layer_rows, columns=LAYER_COLUMNS)

    def get_noise_ceiling(self, components: Sequence[str], fit: str) -> float:
        terms = [self._terms.get((name, fit)) for name in components]
        return float(np.mean([x.ceilings[0] if x else np.nan for x in terms]))

    def get_rsa(self, model: str, components: Sequence[str]) -> tuple[float, float, float]:
        """Return the mean RSA score, with an interval if it is that of one seed and component."""
        missing = Score(np.nan)
        scores = [run.rsa.get(name, missing) for run in self._runs[model] for name in components]
        interval = scores[0].interval if len(scores) == 1 else missing.interval
        return float(np.mean([score.value for score in scores])), *interval

    def get_score(
        self, model: str, components: Sequence[str], fit: str
    ) -> tuple[float, str | None, float]:
        """Return the mean held-out r, the modal layer, and its sign (NaN if it varies)."""
        if not self._has_fits(model, components, fit):
            return np.nan, None, np.nan
        keys, runs = [(name, fit) for name in components], self._runs[model]
        scores = [run.fits[key].score for run in runs for key in keys]
        value = float(np.mean([score.value for score in scores]))
        layer = mode(score.selected_layer for score in scores) if len(keys) == 1 else None
        signs = {mode(run.signs[key] for run in runs) for key in keys}
        return value, layer, signs.pop() if len(signs) == 1 else np.nan

    def run_test(
        self, weights: Mapping[str, int], components: Sequence[str], fit: str, value: float
    ) -> dict[str, Any]:
        """Test one score or, with `weights` of 1 and -1, the difference between two.

        Return the `low`, `high`, two-sided `p` and `note` of `value`, the reported statistic.
        """
        if np.isnan(value) or not all(self._has_fits(m, components, fit) for m in weights):
            return {"low": np.nan, "high": np.nan, "p": np.nan, "note": None}
        is_pair = len(weights) > 1
        # A difference is tested in its own direction, on the scale of a correlation.
        scale = (0.5 if value >= 0 else -0.5) if is_pair else 1
        terms = [
            (scale * weight / len(self._runs[model]) / len(components), run.fits[name, fit])
            for model, weight in weights.items()
            for run in self._runs[model]
            for name in components
        ]
        blocks = np.unique([run.blocks for m in weights for run in self._runs[m]], axis=0)
        variance, df = self._pool_seed_variance(components, fit)
        factor = sum(1 / len(self._runs[model]) for model in weights if model in self._trained)
        score = self._add_inference(
            components,
            scale * value,
            round(sum(weight * x.estimate for weight, x in terms), 5),  # equal fits give 0
            np.sum([w * (x.paired_errors if is_pair else x.errors) for w, x in terms], axis=0),
            assign_blocks(blocks.T) if len(blocks) > 1 else blocks[0],
            max(x.layer_count for _, x in terms),
            seed_variance=(variance * factor * scale**2, df),
        )
        low, high = sorted(np.divide(score.interval, scale))
        p = np.nan if score.p_value is None else min(1, 2 * score.p_value)
        return {"low": low, "high": high, "p": p, "note": score.note}

    def _has_fits(self, model: str, components: Sequence[str], fit: str) -> bool:
        return all((name, fit) in run.fits for run in self._runs[model] for name in components)

    def _pool_seed_variance(self, components: Sequence[str], fit: str) -> tuple[float, int]:
        squares, df = 0.0, 0
        for model, runs in self._runs.items():
            if len(runs) > 1 and self._has_fits(model, components, fit):
                values = [[run.fits[name, fit].score.value for name in components] for run in runs]
                squares += len(runs) * float(np.mean(values, axis=1).var())
                df += len(runs) - 1
        return squares / max(df, 1), max(df, 1)

    def _add_inference(
        self,
        components: Sequence[str],
        value: float,
        estimate: float,
        errors: np.ndarray,
        blocks: np.ndarray,
        layer_count: int,
        **options: Any,
    ) -> Score:
        is_present = np.array([self._is_present[name] for name in components])
        participants, stimuli = is_present.any(axis=2), is_present.any(axis=(0, 1))
        errors, count = errors[participants.any(axis=0)][:, stimuli], participants.sum(axis=1).min()
        return add_encoding_inference(
            Score(value),
            estimate,
            errors if count >= MIN_PARTICIPANT_COUNT else errors.sum(axis=0, keepdims=True),
            pd.factorize(blocks[stimuli])[0],
            layer_count,
            alpha=self._alpha,
            is_average=len(errors) == 1,
            **options,
        )

    def _align(self, component: str, encoding: Encoding) -> Encoding:
        """Pad the errors to all participants and stimuli."""
        is_present = self._is_present[component]
        participants = np.flatnonzero(is_present.any(axis=1))[: len(encoding.errors), None]
        aligned = np.zeros((2, *is_present.shape), np.float32)
        stimuli = np.flatnonzero(is_present.any(axis=0))
        aligned[:, participants, stimuli] = encoding.errors, encoding.paired_errors
        return encoding._replace(errors=aligned[0], paired_errors=aligned[1])

    def _get_sign(self, component: str, fit: str, features: np.ndarray) -> int:
        """Return the sign of a single feature's correlation. Several features have none, so 1."""
        if features.shape[1] > 1:
            return 1
        rows, average = self._is_present[component].any(axis=0), self._terms[component, fit].average
        r = compute_partial_correlation(features[rows, 0], average[0], self._designs[fit][rows])
        return -1 if r < 0 else 1

    def _describe_layer(
        self, component: str, fit: str, encoding: Encoding, run: _Run, layer_count: int
    ) -> dict[str, Any]:
        value, errors = encoding.score.value, self._align(component, encoding).errors
        score = self._add_inference([component], value, encoding.estimate, errors, run.blocks, 1)
        if fit == OVERALL:
            ceiling = self.get_noise_ceiling([component], fit)
            low, high = score.interval
            return {"r": value, "low": low, "high": high, "noise_ceiling": ceiling}
        rows = self._is_present[component].any(axis=0)
        average = self._terms[component, OVERALL].average[0].astype(float)
        unexplained = residualize(average, self._designs[fit][rows]).var() / average.var()
        return {
            "added_r2": unexplained * encoding.explained_fraction,
            "p": np.nan if score.p_value is None else min(1, layer_count * score.p_value),
            "covariates_r2": 1 - unexplained,
        }

    def _score_rsa(self, component: str, layers: Layers) -> Score:
        """The cost is quadratic in the stimuli, so many are replaced by a random sample."""
        responses, rng = self._responses[component], np.random.default_rng(self._seed)
        limit = min(_MAX_RSA_STIMULI, ceil(sqrt(2 * _MAX_RSA_PAIRS / len(responses))))
        rows = rng.permutation(np.flatnonzero(self._is_present[component].any(axis=0)))
        rows = np.sort(rows[:limit])
        return score_rsa(
            {name: features[rows] for name, features in layers.items()},
            responses[:, rows, None],
            self._units[rows],
            self._seed,
            distance="euclidean",
        )
