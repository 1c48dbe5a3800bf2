"""Score every model on every benchmark, and write the leaderboard."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.benchmarks.baselines import (
    compute_text_baselines,
    lookup_table_values,
    read_model_table,
)
from brainlike.benchmarks.benchmark import Benchmark
from brainlike.benchmarks.dataset import Material
from brainlike.benchmarks.split import NEGATION_PREFIX, LayerValues, Split
from brainlike.core.files import read_json
from brainlike.core.step import Arrays
from brainlike.core.tables import Table
from brainlike.report.summarise import SummaryStep
from brainlike.stimuli.frequency_lookup import describe_missing_frequencies
from brainlike.studies.people.claims import describe_ranking, evaluate_claims
from brainlike.studies.people.leaderboard import BASELINES, Leaderboard, build_result
from brainlike.studies.people.prepare import DatasetsStep
from brainlike.studies.people.settings import LEXICAL_READER, SEED_SEPARATOR
from brainlike.studies.people.shipped import (
    ModelResult,
    hash_benchmark,
    load_result,
    save_results,
)

_DISPLAY_NAMES = {"_untrained": "untrained network", "_pixels": "raw pixels"}


class ScorePeople(DatasetsStep, SummaryStep):
    arrays: dict[str, Arrays]
    excluded: dict[str, Table]
    responses: list[Path]
    """Each is `<language>/<model>/responses.npz`."""
    metrics: list[Path]
    table_files: list[Path]
    table_names: list[str]
    shipped_scores: Path | None
    credits: dict[str, str]
    candidate: str | None
    half: str
    resamples: int
    min_accuracy: float
    seed: int
    code_fingerprint: str
    """Of the built-in data sets, so that a change to them reruns the step."""

    @cached_property
    def benchmarks(self) -> dict[str, Benchmark]:
        return {
            name: Benchmark(
                self.datasets[name],
                Material(items, self.arrays[name]),
                Split.from_quarters(items["quarter"], self.half, self.resamples, self.seed),
            )
            for name, items in self.item_tables.items()
        }

    def run(self) -> None:
        leaderboard, notices = Leaderboard(self.datasets), list[str]()
        for name, benchmark in self.benchmarks.items():
            leaderboard.item_counts[name] = int(benchmark.split.test_mask.sum())
            leaderboard.ceilings |= {(name, m): v for m, v in benchmark.noise_ceilings.items()}
        leaderboard.results |= self._score_measured_models()
        leaderboard.results |= self._score_tables(notices)
        leaderboard.results |= self._load_shipped_results(notices)
        lexical_results = {
            hash_benchmark(self.benchmarks[name]): result
            for (name, model), result in leaderboard.results.items()
            if model == LEXICAL_READER
        }
        save_results(self.output("lexical_scores"), lexical_results)
        leaderboard.add_leads()

        curves = [
            result.curve.assign(dataset=name, method=model, title=self.datasets[name].title)
            for (name, model), result in leaderboard.results.items()
            if result.curve is not None
        ]
        scores, ranking = leaderboard.to_long_table(), leaderboard.to_wide_table(ranked=True)
        self.write(scores=scores, leaderboard=ranking)
        self.write(checks=leaderboard.to_wide_table(ranked=False))
        self.write(curves=pd.concat(curves) if curves else pd.DataFrame(columns=["dataset"]))
        candidate = self.candidate
        self.write_summary(
            scores,
            evaluate_claims(leaderboard, candidate, self.min_accuracy) if candidate else [],
            self._describe_methods(leaderboard),
            [*self._iter_warnings(leaderboard), *notices],
            answer=describe_ranking(leaderboard),
            table=[list(ranking), *ranking.to_numpy().tolist()],
        )

    def _score_model(self, name: str, model: str, runs: list[LayerValues]) -> ModelResult:
        """Score a model on the benchmark `name`, from one entry of `runs` per training seed."""
        benchmark = self.benchmarks[name]
        result = build_result([*map(benchmark.score_layer_values, runs)], model)
        dataset, data, split = benchmark.dataset, benchmark.data, benchmark.split
        curves = [c for run in runs if (c := dataset.score_over_time(data, run, split)) is not None]
        if not curves:
            return result
        rows = pd.concat(curves)
        is_negated = rows["chosen"].str.startswith(NEGATION_PREFIX)
        rows["signed_value"] = rows["value"] * np.where(is_negated, -1, 1)
        reducers = {"value": "mean", "signed_value": "mean", "ceiling": "first"}
        by_time = rows.groupby("time", as_index=False)
        return result._replace(
            curve=by_time.agg({**reducers, "chosen": lambda layers: " / ".join(layers.unique())})
        )

    def _score_measured_models(self) -> Iterator[tuple[tuple[str, str], ModelResult]]:
        held_out = {path.parent: read_json(path)["accuracy"] for path in self.metrics}
        runs = defaultdict(list)
        accuracies: dict[tuple[str, str], list[float]] = defaultdict(list)
        for path in self.responses:
            run = _DISPLAY_NAMES.get(path.parent.name, path.parent.name)
            for name, values, accuracy in _load_responses(path):
                runs[key := (name, run.partition(SEED_SEPARATOR)[0])].append(LayerValues(values))
                accuracies[key] += filter(pd.notna, [accuracy, held_out.get(path.parent)])
        for key, values_by_seed in runs.items():
            result = self._score_model(*key, values_by_seed)
            yield key, result._replace(accuracy=min(accuracies[key], default=None))

    def _score_tables(self, notices: list[str]) -> Iterator[tuple[tuple[str, str], ModelResult]]:
        """Score the text baselines and the user's tables. Missing texts are added to `notices`."""
        tables = dict(zip(self.table_names, map(read_model_table, self.table_files), strict=True))
        for name, items in self.item_tables.items():
            language = self.datasets[name].language
            lookups = {m: lookup_table_values(t, items, language) for m, t in tables.items()}
            for model, values in (compute_text_baselines(items) | lookups).items():
                if isinstance(values, str):
                    notices.append(f"{model} has no score on {name}: its table lacks {values!r}.")
                else:
                    yield (name, model), self._score_model(name, model, [values])

    def _load_shipped_results(self, notices: list[str]) -> dict[tuple[str, str], ModelResult]:
        if not (path := self.shipped_scores):
            return {}
        results = {name: load_result(path, b) for name, b in self.benchmarks.items()}
        if any(results.values()):
            notices.append(
                f"The scores of {LEXICAL_READER} are those shipped with the package, from the "
                "default settings at laptop scale. It was not trained in this run."
            )
        if missing := [name for name, result in results.items() if not result]:
            notices.append(
                f"{LEXICAL_READER} has no shipped score for this run's items, half, seed and "
                f"resamples of {', '.join(missing)}. To train it, set `shipped_scores: false`."
            )
        return {(name, LEXICAL_READER): result for name, result in results.items() if result}

    def _iter_warnings(self, leaderboard: Leaderboard) -> Iterator[str]:
        if self.half == "design":
            yield "These scores are from the design half. They guide model selection only."
        for (name, model), result in leaderboard.results.items():
            if (accuracy := result.accuracy) is not None and accuracy < self.min_accuracy:
                yield f"{model} reads only {accuracy:.0%} for {name}, and supports no claim there."
        unranked = [m for m in leaderboard.models if m not in (*leaderboard.ranks, *BASELINES)]
        if unranked and leaderboard.ranked_datasets:
            yield f"Not ranked, for lack of a score on some data set: {', '.join(unranked)}."
        for name in self.decisions:
            if exclusions := self._describe_exclusions(name):
                yield f"{self.datasets[name].title}. {exclusions} See data/{name}/excluded.tsv."

    def _describe_exclusions(self, name: str) -> str:
        counts = self.excluded[name]["reason"].value_counts()
        reasons = "; ".join(f"{reason} ({count:,})" for reason, count in counts.items())
        return reasons and f"Excluded: {reasons}."

    def _describe_methods(self, leaderboard: Leaderboard) -> Iterator[str]:
        yield (
            "An item's half depends on its text alone. For every model and baseline, a layer and "
            "its sign are selected on the design half, and scored on the untouched (test) half. "
            "Where the layer was negated, its own signed correlation follows the score. With "
            "`half: design`, selection and scoring each get half of the design half. Intervals are "
            f"95% percentile intervals of {self.resamples:,} resamples, which all models share. A "
            "reader's score is the mean over its training seeds, which its interval covers too; "
            "scores.tsv gives their number."
        )
        yield (
            "A lead is a model's primary score minus that of the best baseline, divided by the "
            "noise ceiling where there is one. Models are ranked by their mean lead. The baselines "
            "are a regression on length and log frequency (for pairs, the difference in length); "
            "neighbours or OLD20 (for pairs, the edit distance); all of these together; the "
            "pixels; and a small VGG with random weights. A reader that was trained only on "
            "capitals was tested on capitals. `Reads` is its lowest accuracy, on held-out images "
            "or on a data set's words."
        )
        for name, dataset in self.datasets.items():
            words = self.item_tables[name].query("taught").reindex(columns=["text", "frequency"])
            has_frequencies = "frequency" in self.item_tables[name]
            sentences = [
                f"{dataset.title}, {leaderboard.item_counts[name]:,} scored items.",
                "" if dataset.ranked else "It is not ranked.",
                self.credits.get(dataset.download or "", ""),
                dataset.method,
                self._describe_exclusions(name),
                has_frequencies * describe_missing_frequencies(words["text"], words["frequency"]),
            ]
            yield " ".join(filter(None, sentences))


def _load_responses(path: Path) -> Iterator[tuple[str, pd.DataFrame, float]]:
    """Yield each data set's name, layer values and accuracy, which is NaN for a non-reader."""
    with np.load(path) as arrays:
        for name in (key.removesuffix(" read") for key in arrays if key.endswith(" read")):
            values, layers = arrays[f"{name} values"], arrays[f"{name} layers"]
            table = pd.DataFrame(values, columns=layers, dtype=float)
            yield name, table, float(arrays[f"{name} read"])
