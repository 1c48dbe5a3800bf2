"""The claims that `snakemake compare` tests for each component. None is from the paper."""

from collections.abc import Callable

import pandas as pd

from brainlike.core.verdicts import Finding, NotTestable, is_effect_present
from brainlike.fits.entries import CONDITION, UNTRAINED
from brainlike.fits.ranks import OVERALL, WITHIN, get_differences
from brainlike.studies.reading.claims.on_recordings import MIN_EFFECT_R
from brainlike.studies.reading.claims.study import Claim, StudyResults

_FAILURE = "it fails if it is significantly behind"
_CRITERION = f"every paired difference is in its favour, with a significant corrected p; {_FAILURE}"


def _select_rows(
    study: StudyResults, table: str, component: str, fit: str = OVERALL
) -> pd.DataFrame:
    rows = study.tables[table]
    return rows[(rows["component"] == component) & (rows["fit"] == fit)]


def _get_testable_row(ranks: pd.DataFrame, name: str) -> pd.Series:
    if name not in set(ranks["model"]):
        raise NotTestable(f"`compare.models` leaves out `{name}`")
    row = ranks.set_index("model").loc[name]
    if row["flagged"]:
        raise NotTestable(f"`{name}` failed to learn, so it supports no claim")
    if pd.isna(row["p"]):
        reason = row["note"] if pd.notna(row["note"]) else "It or the recordings are constant"
        raise NotTestable(f"`{name}` has no test. {reason}")
    return row


def _format_interval(value: float, row: pd.Series) -> str:
    return f"{value:+.3f} ({row['low']:+.3f} to {row['high']:+.3f})"


def _build_pair_check(
    component: str, model: str | None, get_mask: Callable[[pd.DataFrame], pd.Series]
) -> Callable[[StudyResults], Finding]:
    """`model` defaults to the best one. `get_mask` returns a row mask of the ranking."""

    def check(study: StudyResults) -> Finding:
        ranks = _select_rows(study, "ranks", component)
        name = model or ranks["best"].iloc[0]
        row = _get_testable_row(ranks, name)
        references = ranks[get_mask(ranks) & ranks["score"].notna()]["model"]
        references = references[references != name]
        if references.empty:
            raise NotTestable("There is nothing to compare it with")
        differences = get_differences(_select_rows(study, "pairs", component), name).loc[references]
        if differences["p_fdr"].isna().all():
            raise NotTestable("No difference from the others has a test; pairs.tsv has the reason")
        is_worse = (differences["difference"] < 0) & (differences["p_fdr"] < study.alpha)
        is_better = (differences["difference"] > 0) & (differences["p_fdr"] < study.alpha)
        closest = differences.iloc[0]
        return Finding(
            False if is_better.any() else is_worse.all() or None,
            f"`{name}` has r = {_format_interval(row['r'], row)} and is ahead of {is_worse.sum()} "
            f"of {len(differences)}. The strongest of them, `{closest.name}`, differs in score by "
            f"{_format_interval(closest['difference'], closest)}, "
            f"corrected p = {closest['p_fdr']:.2g}",
        )

    return check


def _build_within_check(component: str, model: str | None) -> Callable[[StudyResults], Finding]:
    def check(study: StudyResults) -> Finding:
        name = model or _select_rows(study, "ranks", component)["best"].iloc[0]
        row = _get_testable_row(_select_rows(study, "ranks", component, WITHIN), name)
        outcome = is_effect_present(row["score_low"], row["score_high"], MIN_EFFECT_R)
        return Finding(outcome, f"With {row['layer']}, r = {_format_interval(row['r'], row)}")

    return check


def build_ranking_claims(ranks: pd.DataFrame, suffix: str = "") -> list[Claim]:
    """Build four claims per component. The mean of several components, listed last, has none."""
    baselines = ranks.loc[ranks["baseline"] & (ranks["model"] != CONDITION), "model"].unique()
    model = "final" if UNTRAINED in baselines else None  # only a reader has an untrained network
    subject = f"the {model or 'best'} model"
    return [
        Claim(
            "compare_ranking",
            f"{name}: {text}{suffix}",
            criterion,
            check,
            "recordings",
            any_conditions=True,
            has_interval=True,
        )
        for name in ranks["component"].unique()[: -1 if ranks["component"].nunique() > 1 else 1]
        for text, criterion, check in [
            (
                "one model fits better than every other",
                f"against the other models that did not fail to learn, {_CRITERION}",
                _build_pair_check(name, None, lambda rows: ~rows["baseline"] & ~rows["flagged"]),
            ),
            (
                f"{subject} beats the simple baselines",
                f"against {', '.join(sorted(baselines))}, {_CRITERION}",
                _build_pair_check(
                    name, model, lambda rows: rows["baseline"] & (rows["model"] != CONDITION)
                ),
            ),
            (
                f"{subject} beats the condition alone",
                f"the paired difference is significantly in its favour; {_FAILURE}",
                _build_pair_check(name, model, lambda rows: rows["model"] == CONDITION),
            ),
            (
                f"{subject} follows stimuli within conditions",
                "without the condition means, the score's interval lies above zero; it fails if it "
                f"lies below {MIN_EFFECT_R}",
                _build_within_check(name, model),
            ),
        ]
    ]
