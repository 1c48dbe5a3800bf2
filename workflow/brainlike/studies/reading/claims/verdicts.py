"""Give every claim a verdict, with its evidence and its data source."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import ClassVar

import pandas as pd

from brainlike.core.tables import Table
from brainlike.core.verdicts import (
    RESAMPLE_COUNT,
    ClaimResult,
    Finding,
    NotRun,
    NotTestable,
    Outcome,
    Outcomes,
    build_claim_result,
    build_claims_table,
)
from brainlike.fits.resampled import get_resampling_units
from brainlike.fits.results import ModelResults, load_models
from brainlike.fits.steps import FitStep
from brainlike.studies.reading.claims import on_probes, on_profiles, on_recordings, on_sweeps
from brainlike.studies.reading.claims.study import Check, Claim, StudyResults
from brainlike.training.models import SweepMember

CLAIMS = sorted(
    [*on_recordings.CLAIMS, *on_profiles.CLAIMS, *on_sweeps.CLAIMS, *on_probes.CLAIMS],
    key=lambda claim: claim.figure,
)
CALIBRATED = "No independent test: the default settings were chosen for these profiles."
ONE_SEED = "It rests on one seed"
SEED_OUTCOMES = {
    True: "which meets the criterion",
    False: "which does not meet the criterion",
    None: "for which the criterion is undecided",
}
_SIMULATED = "It rests on recordings, and these are simulated"


class JudgeStep(FitStep):
    named: dict[str, str]
    sweeps: dict[str, list[SweepMember]]
    missing: dict[str, str]
    """The reason for each absent figure. Those in `not_run` could still be made."""
    not_run: list[str]
    calibrated: bool
    tiny: bool
    generalize_over_seeds: ClassVar[bool] = False
    """If false, verdicts describe the trained networks, and not their training procedure."""

    def judge(
        self,
        models: Mapping[str, ModelResults],
        tables: dict[str, pd.DataFrame],
        probes: dict[str, pd.DataFrame],
        claims: Sequence[Claim] = CLAIMS,
    ) -> list[ClaimResult]:
        data, design = self.about.data if self.about else None, self.design
        units = get_resampling_units(design)
        context = design.conditions, data, self.statistics.alpha, tables, probes, units
        study = StudyResults(dict(models), self.named, self.sweeps, *context)
        return [
            build_claim_result(
                c.figure, c.text, _get_data_source(c, study), self._check_claim, c, study
            )
            for c in claims
        ]

    def _check_claim(self, claim: Claim, study: StudyResults) -> Finding:
        if not claim.any_conditions:
            study.require_paper_conditions()
        if reason := self.missing.get(claim.figure):
            raise (NotRun if claim.figure in self.not_run else NotTestable)(reason)
        outcome, evidence = judge_claim(claim, study, self.generalize_over_seeds)
        return Finding(
            outcome, f"{CALIBRATED} " * (self.calibrated and claim.calibrated) + evidence
        )


class JudgeClaims(JudgeStep):
    metrics: list[Path]
    contrasts: Table | None = None
    illiterate_score: Table | None = None
    final_score: Table | None = None
    probes: dict[str, Table] = field(default_factory=dict)
    generalize_over_seeds: ClassVar[bool] = True

    def run(self) -> None:
        names = ("responses", "contrasts", "illiterate_score", "final_score")
        tables = {name: table for name in names if (table := getattr(self, name)) is not None}
        models = load_models(self.metrics, self.statistics.min_accuracy)
        self.write(
            claims=build_claims_table(self.judge(models, tables, self.probes), tiny=self.tiny)
        )


def _get_data_source(claim: Claim, study: StudyResults) -> str:
    if claim.data_source == "model":
        return "model"
    if claim.data_source == "fit" and study.data == "simulated":
        return "published"
    return study.data or "none"


def judge_claim(claim: Claim, study: StudyResults, generalize_over_seeds: bool = True) -> Finding:
    """Evaluate a claim on every seed and on bootstrap resamples of the stimuli.

    Parameters
    ----------
    claim, study
        The claim, and the results that its criterion reads.
    generalize_over_seeds
        If true, a claim about a model with one seed is inconclusive, unless the differences
        between the seeds of `final` are too small to change its outcome.

    Returns
    -------
    Finding
        The outcome (None is inconclusive) and the evidence.

    Raises
    ------
    NotTestable
        If the recordings are absent or simulated, or the baseline lacks the effect.
    """
    source = _get_data_source(claim, study)
    if source == "none":
        raise NotTestable("It rests on recordings, and this run has none")
    if source == "simulated":
        try:
            evidence = claim.check(study).evidence
        except NotTestable as reason:
            raise NotTestable(f"{_SIMULATED}. {reason}") from None
        raise NotTestable(f"{_SIMULATED}. The simulation gives this. {evidence}")

    first_view = study.select_view(0)
    sentences = [check(first_view).evidence for check in (claim.check, claim.baseline) if check]
    seed_count = max(first_view.seed_counts, default=1)
    seeds = [study.select_view(seed) for seed in range(seed_count)]
    resample_count = 0 if claim.has_interval else RESAMPLE_COUNT
    resamples = [study.select_view(index % seed_count, index) for index in range(resample_count)]
    if claim.baseline:
        sentences[1] = f"Baseline: {sentences[1]}"
        effects = (_evaluate_views(claim.baseline, None, views) for views in (seeds, resamples))
        if Outcomes(*effects).consensus is False:
            raise NotTestable(f"The effect to be taken away is not there. {sentences[1]}")
    outcomes = Outcomes(
        *(_evaluate_views(claim.check, claim.baseline, views) for views in (seeds, resamples))
    )
    outcome = outcomes.consensus
    if source == "published":
        sentences.append("r is over the five published means, as the recordings are simulated")
    if str(outcomes):
        sentences.append(f"The criterion is met in {outcomes}")
    if 1 in first_view.seed_counts:
        text = ONE_SEED + " of the changed model" * (seed_count > 1)
        if generalize_over_seeds:
            # The seeds of a baseline that lack the effect give None.
            decided = set(outcomes.seeds) - {None}
            text += f", {SEED_OUTCOMES[decided.pop() if len(decided) == 1 else None]}"
            if outcome is not None:
                outcome, explanation = _check_seed_variance(claim, study, outcome)
                text += f". {explanation}"
        sentences.append(text)
    sentences.append(f"Criterion: {claim.criterion}.")
    return Finding(outcome, ". ".join(sentences))


def _evaluate_views(
    check: Check, baseline: Check | None, views: list[StudyResults]
) -> list[Outcome]:
    """Return the outcome in each view. It is None where `baseline` lacks the effect."""
    outcomes = [
        check(view).outcome if baseline is None or baseline(view).outcome else None
        for view in views
    ]
    return [None if outcome is None else bool(outcome) for outcome in outcomes]


def _check_seed_variance(claim: Claim, study: StudyResults, outcome: bool) -> Finding:
    """Keep the `outcome` of one seed only if no difference between seeds of `final` changes it."""
    uses_condition_means = claim.data_source == "model" and not claim.any_conditions
    if not (views := study.list_seed_perturbations() if uses_condition_means else []):
        return Finding(None, "The spread of seeds is unknown, so that is no verdict")
    unchanged = _evaluate_views(claim.check, claim.baseline, views).count(outcome)
    text = f"That survives {unchanged} of the {len(views)} differences between seeds of `final`"
    if unchanged < len(views):
        return Finding(None, f"{text}, so one seed is not enough")
    return Finding(outcome, f"{text}, so one seed is enough")
