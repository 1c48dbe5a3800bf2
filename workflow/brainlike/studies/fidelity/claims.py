"""Claims about which stages an ablation retains, judged over seeds and resampled stimuli."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from brainlike.core.verdicts import (
    RESAMPLE_COUNT,
    ClaimResult,
    Finding,
    NotRun,
    NotTestable,
    Outcome,
    Outcomes,
    build_claim_result,
)
from brainlike.fits.profiles import N400M, PROFILES, TYPE_II, has_three_stages, match_profile
from brainlike.fits.resampled import compute_condition_means, resample_stimuli
from brainlike.studies.fidelity.settings import BASELINE_ROW

# The paper's account: the claim, the row that tests it, and the stage that this row should lose.
_PREDICTIONS = [
    ("Type II needs unit noise", "no_unit_noise", TYPE_II),
    ("The N400m needs frequency scaling", "no_frequency_scaling", N400M),
]


@dataclass
class AblationResult:
    """The measurements of one seed of one row. `activity` has shape (n_stimuli, n_layers)."""

    row: str
    label: str
    seed: int
    activity: pd.DataFrame
    accuracy: float
    """On fresh images. NaN for a network that was not trained on words."""
    word_accuracy: float
    flagged: bool
    _profiles: dict[int | None, list[str | None]] = field(default_factory=dict)

    def has_stage(self, stage: str | None, resample: int | None = None) -> bool:
        """Return whether a layer has the profile `stage` or, for None, all three are in order."""
        if resample not in self._profiles:
            rows = np.arange(len(self.activity))
            rows = rows if resample is None else resample_stimuli(self.activity, resample)
            means = compute_condition_means(self.activity, rows).to_dict("index")
            self._profiles[resample] = [match_profile(layer) for layer in means.values()]
        profiles = self._profiles[resample]
        return stage in profiles if stage else has_three_stages(profiles)


AblationRows = dict[str, list[AblationResult]]
"""The seeds of each row, by the row's name. The baseline is first."""


def judge_fidelity(rows: AblationRows) -> list[ClaimResult]:
    """Judge the baseline, the paper's two predictions, and whether each row retains the stages."""
    label = rows[BASELINE_ROW][0].label
    checks = {f"The {label} model has the three stages in order": partial(_check_baseline, rows)}
    for text, name, stage in _PREDICTIONS:
        checks[text] = partial(_check_ablation, rows, name, stage)
    for name, results in rows.items():
        if name != BASELINE_ROW:
            text = f"The three stages remain with “{results[0].label}”"
            checks[text] = partial(_check_ablation, rows, name, None)
    return [build_claim_result("fidelity", text, "model", check) for text, check in checks.items()]


def select_unflagged(results: Sequence[AblationResult]) -> list[AblationResult]:
    return [result for result in results if not result.flagged]


def _is_baseline_copy(rows: AblationRows, name: str) -> bool:
    """Return whether the row changes nothing, so that its activity is the baseline's."""
    return name != BASELINE_ROW and rows[name][0].activity.equals(rows[BASELINE_ROW][0].activity)


def _get_seeds(rows: AblationRows, name: str) -> list[AblationResult]:
    if name not in rows:
        raise NotRun(f"It needs `fidelity.ingredients.{name}`")
    if _is_baseline_copy(rows, name):
        raise NotTestable(f"“{rows[name][0].label}” changes nothing: it equals the baseline")
    if not (results := select_unflagged(rows[name])):
        raise NotTestable(f"No seed of “{rows[name][0].label}” learned to read")
    return results


def _check_baseline(rows: AblationRows) -> Finding:
    results = _get_seeds(rows, BASELINE_ROW)
    return _combine_seeds(
        lambda index, resample: results[index].has_stage(None, resample),
        len(results),
        f"{_describe_stages(results)}. Criterion: type I, type II and N400m appear in that order",
    )


def _check_ablation(rows: AblationRows, name: str, lost_stage: str | None) -> Finding:
    """Test that the row loses `lost_stage` or, for None, that it retains all three in order."""
    results, baselines = _get_seeds(rows, name), _get_seeds(rows, BASELINE_ROW)
    by_seed = {baseline.seed: baseline for baseline in baselines}
    evidence = _describe_stages(results)
    if not any(result.has_stage(lost_stage) for result in (*results, *baselines)):
        effect = lost_stage or "the three stages in order"
        raise NotTestable(f"No seed of the baseline has {effect} either. {evidence}")

    def evaluate_seed(index: int, resample: int | None) -> Outcome:
        baseline = by_seed.get(results[index].seed, baselines[index % len(baselines)])
        if results[index].has_stage(lost_stage, resample):
            return lost_stage is None
        return lost_stage is not None if baseline.has_stage(lost_stage, resample) else None

    criterion = (
        f"no layer is {lost_stage}, though one of the baseline is"
        if lost_stage
        else "the stages appear in order; it fails if only the baseline has them"
    )
    return _combine_seeds(evaluate_seed, len(results), f"{evidence}. Criterion: {criterion}")


def _combine_seeds(
    evaluate_seed: Callable[[int, int | None], Outcome], seed_count: int, evidence: str
) -> Finding:
    outcomes = Outcomes(
        [evaluate_seed(index, None) for index in range(seed_count)],
        [evaluate_seed(resample % seed_count, resample) for resample in range(RESAMPLE_COUNT)],
    )
    if seed_count > 1:
        return Finding(outcomes.consensus, f"{evidence}. It is met in {outcomes}")
    met = f"{outcomes.seeds.count(True)} of 1 seed and {outcomes}"
    return Finding(None, f"{evidence}. It is met in {met}, but one seed gives no verdict")


def _describe_stages(results: Sequence[AblationResult]) -> str:
    counts = (f"{stage} in {sum(r.has_stage(stage) for r in results)}" for stage in PROFILES)
    text = f"Of {len(results)} seed{'s' * (len(results) > 1)}, {', '.join(counts)}"
    accuracy = np.mean([result.accuracy for result in results])
    return text if np.isnan(accuracy) else f"{text} (mean accuracy {accuracy:.1%})"
