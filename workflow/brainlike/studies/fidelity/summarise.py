"""The tables, verdicts and conclusion of the fidelity study."""

import numpy as np
import pandas as pd

from brainlike.core.step import Json
from brainlike.core.tables import Table
from brainlike.fits.layers import compute_layer_profiles, pivot_activity
from brainlike.fits.profiles import PROFILES
from brainlike.fits.results import compute_reading_accuracy
from brainlike.fits.settings import Statistics
from brainlike.recordings.published import CONDITIONS
from brainlike.report.summarise import SummaryStep
from brainlike.studies.fidelity.claims import (
    AblationResult,
    AblationRows,
    judge_fidelity,
    select_unflagged,
)
from brainlike.studies.fidelity.settings import BASELINE_ROW

_DATASET = "ingredients"
_METHODS = [
    "Each row changes one ingredient of the baseline, which is the final model unless "
    "fidelity.model differs. Each seed has its own training images and, by default, its own "
    "initial weights. A row that changes only the stimuli or the measurement reuses the networks "
    "of the baseline.",
    "A network has a stage if one of its layers passes the profile rule of that stage. A claim "
    "holds or fails only if at least two seeds learned to read, and all of them and 95% of the "
    "resampled stimulus sets agree. A seed loses a stage only if the baseline has it with the same "
    "seed. No brain recordings are used.",
    "The default settings of the final model were chosen for its profiles, so the baseline is no "
    "independent test. A row shows what these settings depend on, and not that no other settings "
    "could give the stage without that ingredient.",
]


def build_profile_table(rows: AblationRows) -> pd.DataFrame:
    """Return the mean and profile of every row, seed, layer and condition."""
    return pd.concat(
        compute_layer_profiles(result.activity, CONDITIONS).assign(
            dataset=_DATASET,
            method=result.label,
            seed=result.seed,
            accuracy=result.accuracy,
            flagged=result.flagged,
        )
        for results in rows.values()
        for result in results
    )


def build_summary(rows: AblationRows) -> list[tuple[str, str, str, float]]:
    """Return `dataset, method, metric, value` records. A flagged seed counts for no stage."""
    records = []
    for results in rows.values():
        metrics = {
            "seeds": len(results),
            "seeds that failed to learn": sum(result.flagged for result in results),
            **{f"seeds with {stage}": _count_seeds(results, stage) for stage in PROFILES},
            "seeds with the three stages": _count_seeds(results, None),
            "accuracy": float(np.mean([result.accuracy for result in results])),
            "word stimuli read": float(np.mean([result.word_accuracy for result in results])),
        }
        records += [(_DATASET, results[0].label, *metric) for metric in metrics.items()]
    return records


def describe_conclusion(rows: AblationRows) -> list[str]:
    """Return a sentence on the baseline, and one per stage on the rows that lose it."""
    baseline = rows[BASELINE_ROW]
    sentences = [
        f"The {baseline[0].label} model has the three stages in order in "
        f"{_count_seeds(baseline, None)} of {len(baseline)} seeds."
    ]
    for stage in PROFILES:
        name = stage[0].upper() + stage[1:]
        if not (baseline_count := _count_seeds(baseline, stage)):
            sentences.append(f"{name} appears in no seed of it that learned to read.")
            continue
        losses = [
            f"{count} of {len(seeds)} with “{seeds[0].label}”"
            for seeds in filter(None, map(select_unflagged, rows.values()))
            if (count := _count_seeds(seeds, stage)) / len(seeds) < baseline_count / len(baseline)
        ]
        ending = f"but in {', '.join(losses)}" if losses else "and no row that reads loses it"
        sentences.append(f"{name} appears in {baseline_count} of {len(baseline)} seeds, {ending}.")
    return sentences


def _count_seeds(results: list[AblationResult], stage: str | None) -> int:
    return sum(result.has_stage(stage) for result in select_unflagged(results))


class SummariseFidelity(SummaryStep):
    runs: list[tuple[str, str, int]]
    """The row, label and seed of each run."""
    activity: list[Table]
    reading: list[Table]
    trained: list[Json]
    statistics: Statistics

    def run(self) -> None:
        rows: AblationRows = {}
        for (row, label, seed), activity, reading, metrics in zip(
            self.runs, self.activity, self.reading, self.trained, strict=True
        ):
            accuracies = (np.nan, np.nan)
            if metrics["accuracy"] is not None:
                accuracies = (metrics["accuracy"], compute_reading_accuracy(reading, ["word"]))
            flagged = any(accuracy < self.statistics.min_accuracy for accuracy in accuracies)
            result = AblationResult(
                row, label, seed, pivot_activity(activity), *accuracies, flagged
            )
            rows.setdefault(row, []).append(result)
        self.write(profiles=build_profile_table(rows))
        failed = "; ".join(r[0].label for r in rows.values() if any(seed.flagged for seed in r))
        notice = f"Seeds of these rows failed to learn to read, and support no claim: {failed}."
        self.write_summary(
            build_summary(rows),
            judge_fidelity(rows),
            _METHODS,
            [notice] if failed else [],
            answer=describe_conclusion(rows),
        )
