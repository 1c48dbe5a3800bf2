"""All models' scores on all benchmarks, and their ranking by the lead over the best baselines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from brainlike.benchmarks.baselines import TEXT_BASELINES
from brainlike.benchmarks.dataset import DataSet
from brainlike.benchmarks.split import NEGATION_PREFIX
from brainlike.core.files import derive_seed
from brainlike.scoring.score import Score
from brainlike.stats.selection import rank_scores
from brainlike.studies.people.shipped import ModelResult

BASELINES = (*TEXT_BASELINES, "raw pixels", "untrained network")
MEAN, LEAD = "mean", "lead"
_CORRELATION_METRICS = ("r", "tau", "tau_other_kinds")


def combine_seeds(scores: Sequence[Score], seed: int) -> Score:
    """Average a score over training seeds, with an interval that covers items and seeds.

    Each resample of the items gets a draw of the mean's error over seeds, from Student's t.
    """
    samples = np.array([score.samples for score in scores])
    (seed_count, sample_count), mean = samples.shape, samples.mean(axis=0)
    if seed_count == 1:
        return scores[0]
    standard_error = samples[:, 0].std(ddof=1) / np.sqrt(seed_count)
    errors = np.random.default_rng(seed).standard_t(seed_count - 1, sample_count - 1)
    mean[1:] += standard_error * errors
    bound = np.fmax.reduce(abs(samples), axis=None, initial=1)  # 1 for a correlation
    layers = dict.fromkeys(score.selected_layer or "" for score in scores)
    return Score.from_samples(mean.clip(-bound, bound), selected_layer=" / ".join(layers))


def build_result(runs: Sequence[dict[str, Score]], model: str) -> ModelResult:
    """Combine the scores of a model's training seeds. A constant model has no score."""
    scores, signed_values = {}, {}
    for metric in runs[0]:
        by_seed = [run[metric] for run in runs]
        if np.isnan((score := combine_seeds(by_seed, derive_seed("seeds", model))).value):
            continue
        scores[metric] = score
        signs = [-1 if (s.selected_layer or "").startswith(NEGATION_PREFIX) else 1 for s in by_seed]
        if metric.split()[0] in _CORRELATION_METRICS and -1 in signs:
            signed_values[metric] = float(np.mean(np.multiply(signs, [s.value for s in by_seed])))
    return ModelResult(scores, signed_values, seed_count=len(runs))


@dataclass
class Leaderboard:
    datasets: dict[str, DataSet]
    results: dict[tuple[str, str], ModelResult] = field(default_factory=dict)
    """By data set and model. `add_leads` adds the metric `LEAD` and the data set `MEAN`."""
    ceilings: dict[tuple[str, str], float] = field(default_factory=dict)
    """By data set and metric."""
    item_counts: dict[str, int] = field(default_factory=dict)

    @property
    def ranked_datasets(self) -> list[str]:
        return [name for name, dataset in self.datasets.items() if dataset.ranked]

    def get_primary_metric(self, dataset: str) -> str:
        return LEAD if dataset == MEAN else next(iter(self.datasets[dataset].metrics))

    def get_score(self, dataset: str, model: str, metric: str | None = None) -> Score | None:
        result = self.results.get((dataset, model))
        return result.scores.get(metric or self.get_primary_metric(dataset)) if result else None

    def get_accuracy(self, model: str, datasets: Sequence[str]) -> float | None:
        """Return a reader's lowest accuracy on `datasets`, or None for any other model."""
        results = filter(None, (self.results.get((name, model)) for name in datasets))
        return min((r.accuracy for r in results if r.accuracy is not None), default=None)

    def _get_samples(
        self, dataset: str, model: str, metric: str | None = None
    ) -> np.ndarray | None:
        score = self.get_score(dataset, model, metric)
        return score.samples if score else None

    def add_leads(self) -> None:
        """Add each model's lead over the best baseline, divided by the noise ceiling if any.

        A model with a lead on every ranked data set also gets their mean.
        """
        models = self.models
        for name in self.ranked_datasets:
            samples = {m: s for m in models if (s := self._get_samples(name, m)) is not None}
            if baselines := [array for model, array in samples.items() if model in BASELINES]:
                ceiling = self.ceilings.get((name, self.get_primary_metric(name))) or 1
                best = max(baselines, key=lambda array: array[0])
                for model, array in samples.items():
                    lead = (array - best) / ceiling
                    self.results[name, model].scores[LEAD] = Score.from_samples(lead)
        for model in models:
            leads = [self._get_samples(name, model, LEAD) for name in self.ranked_datasets]
            if leads and all(lead is not None for lead in leads):
                mean = Score.from_samples(np.array(leads).mean(axis=0))
                seed_count = self.results[self.ranked_datasets[0], model].seed_count
                self.results[MEAN, model] = ModelResult({LEAD: mean}, {}, seed_count=seed_count)

    @property
    def ranks(self) -> dict[str, int]:
        """The rank of each model and baseline that has a mean lead. Ties share a rank."""
        means = {m: r.scores[LEAD].value for (name, m), r in self.results.items() if name == MEAN}
        return dict(zip(means, map(int, rank_scores([*means.values()])), strict=True))

    @property
    def models(self) -> list[str]:
        """The models and baselines by rank, and then those without a rank."""
        names = dict.fromkeys(model for (_, model), r in self.results.items() if r.scores)
        ranks = self.ranks
        return sorted(names, key=lambda model: (ranks.get(model, np.inf), model in BASELINES))

    def compute_difference(self, dataset: str, model: str, reference: str) -> Score | None:
        """Return the paired difference in the primary metric, if both models have a score."""
        first, second = (self._get_samples(dataset, name) for name in (model, reference))
        return None if first is None or second is None else Score.from_samples(first - second)

    def _iter_columns(self, *, ranked: bool) -> Iterator[tuple[str, str, str, str]]:
        """Yield the data set, metric, title and label of the ranking's columns, or the checks'."""
        if ranked and self.ranked_datasets:
            yield MEAN, LEAD, "Ranked data sets", "mean lead"
        for name, dataset in self.datasets.items():
            primary = self.get_primary_metric(name)
            for metric in dict.fromkeys([primary, *dataset.thresholds]):
                if ranked == (dataset.ranked and metric == primary):
                    yield name, metric, dataset.title, dataset.metrics[metric]

    def to_long_table(self) -> pd.DataFrame:
        """Return one row per score. Those of the figure have a `title`."""
        models, ranks = self.models, self.ranks
        headings = {
            (name, metric): {"title": title if ranked else f"{title} (check)", "label": label}
            | {"panel": index + 2 * len(self.datasets) * (not ranked)}
            for ranked in (True, False)
            for index, (name, metric, title, label) in enumerate(self._iter_columns(ranked=ranked))
            if metric == self.get_primary_metric(name)
        }
        rows = [
            {"dataset": name, "metric": metric, "method": model, "value": score.value}
            | dict(zip(("low", "high"), score.interval, strict=True))
            | {"signed_value": result.signed_values.get(metric, score.value)}
            | {"ceiling": self.ceilings.get((name, metric)), "chosen": score.selected_layer or ""}
            | {"n": self.item_counts.get(name), "reads": result.accuracy}
            | {"seeds": result.seed_count, "baseline": model in BASELINES}
            | {"rank": ranks.get(model), "place": models.index(model) + 1}
            | headings.get((name, metric), {"title": "", "label": "", "panel": None})
            for (name, model), result in self.results.items()
            for metric, score in result.scores.items()
        ]
        return pd.DataFrame(rows).sort_values("dataset", key=lambda s: s != MEAN, kind="stable")

    def to_wide_table(self, *, ranked: bool) -> pd.DataFrame:
        """Return the ranking or the other scores: a formatted row per model, and the ceilings."""
        models, ranks = self.models, self.ranks
        table = {"Model": [*models, "noise ceiling"]}
        for name, metric, title, label in self._iter_columns(ranked=ranked):
            ceiling = self.ceilings.get((name, metric))
            table[f"{title}: {label}"] = [
                *(self._format_cell(name, model, metric) for model in models),
                "" if ceiling is None else f"{ceiling:.2f}",
            ]
        wide = pd.DataFrame(table)
        if ranked:
            accuracies = (self.get_accuracy(m, self.ranked_datasets) for m in table["Model"])
            wide["Reads"] = ["" if value is None else f"{value:.0%}" for value in accuracies]
            wide.insert(0, "Rank", [str(ranks.get(model, "")) for model in table["Model"]])
        return wide[(wide.drop(columns="Model") != "").any(axis=1)]

    def _format_cell(self, dataset: str, model: str, metric: str) -> str:
        if not (score := self.get_score(dataset, model, metric)):
            return ""
        if (signed_value := self.results[dataset, model].signed_values.get(metric)) is None:
            return format_score(score, metric)
        symbol, value = metric.partition("_")[0], f"{signed_value:z.2f}".replace("-", "−")
        return f"{format_score(score, metric)}; {symbol} = {value}"


def format_score(score: Score, metric: str = "") -> str:
    """Format a value and its interval, with a third digit if a bound would be rounded to 0."""
    is_near_zero = any(0 < abs(bound) < 0.005 for bound in score.interval)
    digits = {"added_r2": 3, "profiles": 1}.get(metric, 2 + is_near_zero)
    value, low, high = (f"{number:z.{digits}f}" for number in (score.value, *score.interval))
    return f"{value} [{low}, {high}]".replace("-", "−")
