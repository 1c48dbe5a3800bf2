"""Scores, verdicts and figure arrays of each part, and the step that combines the parts."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from brainlike.core.files import write_json
from brainlike.core.schema import serialize
from brainlike.core.step import Json, Step
from brainlike.core.verdicts import (
    ClaimResult,
    Finding,
    NotTestable,
    build_claim_result,
    combine_all,
    is_effect_present,
    mark_failure_inconclusive,
)
from brainlike.report.summarise import SummaryStep
from brainlike.stats.correlation import compute_pearson_r
from brainlike.stats.intervals import compute_t_interval
from brainlike.studies.reconstruction.settings import DecodingContext

MIN_GAIN = 0.05  # a gain whose interval lies below this counts as absent
_METRIC_SUFFIXES = {"value": "", "low": ", low", "high": ", high"}


def correlate_flattened(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    """Return Pearson's r over all values: 0 for constant `y_pred`, NaN for constant `y_true`."""
    return float(compute_pearson_r(y_true.ravel(), y_pred.ravel(), constant_score=0))


def correlate_by_block(y_true: np.ndarray, y_pred: np.ndarray, block_count: int) -> np.ndarray:
    """Return r for each contiguous block. Blocks are the statistical units of a time series."""
    true_blocks, predicted_blocks = (np.array_split(y, block_count) for y in (y_true, y_pred))
    return np.array(list(map(correlate_flattened, true_blocks, predicted_blocks, strict=True)))


@dataclass
class DecodingResult:
    """The result of one part. All fields but `arrays` are the keys of `findings.json`."""

    part: str
    context: DecodingContext
    scores: list[dict[str, Any]] = field(default_factory=list)
    claims: list[ClaimResult] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    arrays: dict[str, Any] = field(default_factory=dict)

    def add_score(
        self, method: str, metric: str, scores: ArrayLike, *, simulated: str = ""
    ) -> None:
        """Add the mean and t interval of `unit_scores`. A scalar has no interval.

        `simulated` names the simulated component, if one was added to the data.
        """
        dataset, data = self.context.dataset, self.context.data
        if simulated:
            dataset, data = f"{dataset}, simulated {simulated}", "simulated"
        row = {"dataset": dataset, "method": method, "metric": metric, "data": data}
        values = np.atleast_1d(np.asarray(scores, float))
        self.scores.append(row | compute_t_interval(values)._asdict() | {"n": _count_valid(values)})

    def add_claim(
        self, claim: str, gains: dict[str, np.ndarray], *, simulated: bool = False
    ) -> None:
        """Add a claim that holds if the interval of every gain, given per unit, is above zero."""
        data = "simulated" if simulated else self.context.data
        self.claims.append(
            build_claim_result(
                f"reconstruction_{self.part}", claim, data, _check_gains, gains, data
            )
        )


def _count_valid(units: np.ndarray) -> int:
    return int((~np.isnan(units)).sum())


def _check_gains(gains: dict[str, np.ndarray], data: str) -> Finding:
    intervals = {name: compute_t_interval(units) for name, units in gains.items()}
    evidence = "; ".join(
        f"{name}: {value:.3f} (95% interval {low:.3f} to {high:.3f}, n = "
        f"{_count_valid(gains[name])})"
        for name, (value, low, high) in intervals.items()
    )
    if data == "simulated":
        raise NotTestable(f"It rests on a simulation, which gives {evidence}")
    if min(map(_count_valid, gains.values())) < 2:
        raise NotTestable("Fewer than two held-out units have a score")
    outcome = combine_all(
        *(is_effect_present(gain.low, gain.high, MIN_GAIN) for gain in intervals.values())
    )
    criterion = f"every interval lies above 0. It fails if one rules out a gain of {MIN_GAIN}"
    reason = "These data are an example, not the source's own" if data == "published" else None
    return mark_failure_inconclusive(
        Finding(outcome, f"{evidence}. Criterion: {criterion}"), reason
    )


class DecodeStep(Step):
    context: DecodingContext

    def save(self, result: DecodingResult) -> None:
        content = {
            name: serialize(value) for name, value in vars(result).items() if name != "arrays"
        }
        content["scores"] = [
            # JSON has no NaN
            {key: None if value != value else value for key, value in row.items()}
            for row in result.scores
        ]
        write_json(self.output("findings"), {"format": 2} | content)
        np.savez_compressed(self.output("arrays"), **result.arrays)


class SummariseReconstruction(SummaryStep):
    findings: list[Json]

    def run(self) -> None:
        scores, claims, methods, notices = (
            [entry for part in self.findings for entry in part[key]]
            for key in ("scores", "claims", "methods", "notices")
        )
        summary = [
            (score["dataset"], score["method"], score["metric"] + suffix, score[column])
            for score in scores
            for column, suffix in _METRIC_SUFFIXES.items()
            if score[column] is not None
        ]
        contexts = [part["context"] for part in self.findings]
        if simulated := [c["dataset"] for c in contexts if c["data"] == "simulated"]:
            notices.insert(0, f"Made up, not measured: {', '.join(simulated)}.")
        methods.append("In the summary, low and high are the ends of a 95% t interval.")
        self.write_summary(summary, [ClaimResult(*claim) for claim in claims], methods, notices)
