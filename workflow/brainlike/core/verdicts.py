"""The verdicts on claims, and the decision rules that derive them from uncertain evidence."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

HOLDS, FAILS, INCONCLUSIVE, NOT_TESTABLE, NOT_RUN = VERDICTS = (
    "holds",
    "fails",
    "inconclusive",
    "not testable",
    "not run",
)
TINY_SCALE_NOTICE = "Tiny scale: a test of the workflow, no result."
RESAMPLE_COUNT = 200
MIN_AGREEMENT = 0.95

# Whether a criterion is met, or None if the evidence is inconclusive.
Outcome = bool | None


class NotTestable(Exception):
    """The run cannot test a claim. The message gives the reason."""

    verdict = NOT_TESTABLE


class NotRun(NotTestable):
    verdict = NOT_RUN


class Finding(NamedTuple):
    outcome: Outcome
    evidence: str


class Outcomes(NamedTuple):
    seeds: Sequence[Outcome]
    """One outcome per seed, on the original stimuli."""
    resamples: Sequence[Outcome] = ()
    """One outcome per bootstrap resample of the stimuli, cycling through the seeds."""

    @property
    def consensus(self) -> Outcome:
        """The outcome of every seed and nearly every resample, or None if they disagree."""
        for outcome in (True, False):
            has_consensus = self.resamples.count(outcome) >= MIN_AGREEMENT * len(self.resamples)
            if has_consensus and set(self.seeds) == {outcome}:
                return outcome
        return None

    def __str__(self) -> str:
        met_count, total = self.seeds.count(True), len(self.seeds)
        parts = [f"{met_count} of {total} seeds"] if total > 1 else []
        if self.resamples:
            fraction = self.resamples.count(True) / len(self.resamples)
            parts.append(f"{fraction:.0%} of resampled stimuli")
        return " and ".join(parts)


class ClaimResult(NamedTuple):
    """A row of a study's `claims.tsv`."""

    figure: str
    claim: str
    verdict: str
    evidence: str
    data: str


def build_claim_result(
    figure: str, claim: str, data: str, check: Callable[..., Finding], *arguments: Any
) -> ClaimResult:
    """Call `check(*arguments)` and convert its finding, or its `NotTestable`, to a verdict."""
    try:
        outcome, evidence = check(*arguments)
        verdict = INCONCLUSIVE if outcome is None else HOLDS if outcome else FAILS
    except NotTestable as reason:
        verdict, evidence = reason.verdict, str(reason)
    return ClaimResult(figure, claim, verdict, f"{evidence.removesuffix('.')}.", data)


def build_claims_table(claims: Iterable[ClaimResult], *, tiny: bool) -> pd.DataFrame:
    table = pd.DataFrame(list(claims), columns=ClaimResult._fields)
    return table.assign(
        evidence=[
            f"{TINY_SCALE_NOTICE} " * tiny + e.removeprefix(f"{TINY_SCALE_NOTICE} ")
            for e in table["evidence"]
        ]
    )


def is_above_threshold(low: float, high: float, threshold: float) -> Outcome:
    """Test whether an interval lies above `threshold`. Return None if it straddles it."""
    if low > threshold:
        return True
    return False if high <= threshold else None


def is_effect_present(low: float, high: float, min_effect: float) -> Outcome:
    """Return True if the interval is above 0, False if it is at most `min_effect`, else None."""
    return True if low > 0 else is_above_threshold(low, high, min_effect)


def mark_failure_inconclusive(finding: Finding, reason: str | None) -> Finding:
    """Make a failure inconclusive if there is a `reason`, such as simulated data."""
    if reason and finding.outcome is not None and not finding.outcome:
        return Finding(None, f"{reason}, so this does not refute the claim. {finding.evidence}")
    return finding


def combine_all(*outcomes: Outcome) -> Outcome:
    if False in outcomes:
        return False
    return None if None in outcomes else True


def combine_any(*outcomes: Outcome) -> Outcome:
    if True in outcomes:
        return True
    return None if None in outcomes else False
