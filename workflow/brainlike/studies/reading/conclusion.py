"""The conclusion that the report and the terminal lead with."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from brainlike.core.verdicts import FAILS, HOLDS, INCONCLUSIVE, NOT_RUN, NOT_TESTABLE
from brainlike.fits.profiles import PROFILES, group_profile_runs, has_three_stages
from brainlike.fits.results import ModelResults, compute_reading_accuracy
from brainlike.studies.reading.claims.verdicts import ONE_SEED, SEED_OUTCOMES

_MAX_LISTED_TERMS = 4
_VERDICT_PHRASES = {
    HOLDS: ("holds", "hold"),
    FAILS: ("fails", "fail"),
    INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
    NOT_TESTABLE: ("is not testable", "are not testable"),
    NOT_RUN: ("was not run", "were not run"),
}


def describe_conclusion(
    seeds: Sequence[ModelResults], word_conditions: Sequence[str], claims: pd.DataFrame | None
) -> list[str]:
    """Describe the stages, the accuracy and the verdicts.

    Parameters
    ----------
    seeds
        `final`, and then its other seeds.
    word_conditions
        The conditions whose stimuli the model should read.
    claims
        The claims table, or None if the conditions are not the paper's.

    Returns
    -------
    list of str
        Sentences, the stages first.
    """
    accuracy = _describe_accuracy(seeds[0], word_conditions)
    if claims is not None:
        return [_describe_stages(seeds), accuracy, _describe_verdicts(claims)]
    forecast = "There are no recordings to compare it with, so its profiles are a forecast."
    return [accuracy, *[forecast] * seeds[0].best_on_recordings.empty]


def describe_regression(coefficients: pd.DataFrame, alpha: float) -> Iterator[str]:
    """Yield a paragraph on each component's significant predictors, and then any notes."""
    for component, rows in coefficients.groupby("component", sort=False):
        rows = rows[rows["role"] == "predictor"].dropna(subset="coefficient")
        rows = rows.sort_values("coefficient", key=abs, ascending=False)
        if rows.empty:
            continue
        opening, largest = f"In a joint regression, {component}", next(rows.itertuples())
        if significant := list(map(_format_term, rows[rows["p_fdr"] < alpha].itertuples())):
            if len(significant) > _MAX_LISTED_TERMS:
                significant[_MAX_LISTED_TERMS:] = [f"{len(significant) - _MAX_LISTED_TERMS} more"]
            yield f"{opening} {_join_phrases(significant)}."
        elif rows["p_fdr"].isna().all():
            yield f"{opening} {_format_term(largest)}, but no term has a test."
        else:
            yield f"In a joint regression, no predictor of {component} is significant."
    for note, terms in coefficients.dropna(subset="note").groupby("note", sort=False)["term"]:
        is_general = set(terms) == set(coefficients.dropna(subset="coefficient")["term"])
        yield f"Regression{'' if is_general else ' on ' + ', '.join(terms.unique())}: {note}"


def _format_term(row: Any) -> str:
    interval = f", interval {row.low:+.2f} to {row.high:+.2f}" if pd.notna(row.low) else ""
    estimate = f"β = {row.coefficient:+.2f}{interval}".replace("-", "−")
    lag = f" at lag {row.lag}" if row.lag else ""
    return f"{'rises' if row.coefficient > 0 else 'falls'} with {row.term}{lag} ({estimate})"


def _describe_stages(seeds: Sequence[ModelResults]) -> str:
    spans = group_profile_runs(seeds[0].profiles)
    layers = {name: [span for span, profile in spans if profile == name] for name in PROFILES}
    if has_three_stages(seeds[0].profiles.values()):
        summary = "the three stages in order"
    elif all(layers.values()):
        summary = "the three stages, but not in order"
    else:
        summary = f"{sum(map(bool, layers.values()))} of the three stages"
    parts = [f"{name} in {' and '.join(layers[name]) or 'no layer'}" for name in PROFILES]
    text = f"The final model shows {summary}: {_join_phrases(parts)}"
    if len(seeds) == 1:
        return f"{text} (one seed)."
    count = sum(has_three_stages(seed.profiles.values()) for seed in seeds if not seed.flagged)
    text += f". All three appear in that order in {count} of {len(seeds)} seeds"
    if accuracies := [seed.accuracy for seed in seeds if seed.accuracy is not None]:
        text += f", whose accuracy is {min(accuracies):.1%} to {max(accuracies):.1%}"
    return f"{text}."


def _describe_accuracy(final: ModelResults, word_conditions: Sequence[str]) -> str:
    if final.accuracy is None:
        return "The final model was not trained on words."
    text = (
        f"The final model {'failed to learn: it ' * final.flagged}reads {final.accuracy:.1%} of "
        f"fresh images of its {final.metrics['vocabulary']:,} words"
    )
    if np.isfinite(
        word_accuracy := compute_reading_accuracy(final.load_table("reading"), word_conditions)
    ):
        text += f" and {word_accuracy:.1%} of the word stimuli"
    return f"{text}."


def _describe_verdicts(claims: pd.DataFrame) -> str:
    counts = claims["verdict"].value_counts()
    parts = [
        f"{counts[verdict]} {phrases[int(counts[verdict] > 1)]}"
        for verdict, phrases in _VERDICT_PHRASES.items()
        if verdict in counts
    ]
    text = f"Of the paper's {len(claims)} claims, {_join_phrases(parts)}."
    evidence = claims.loc[claims["verdict"] == INCONCLUSIVE, "evidence"]
    if len(evidence := evidence[evidence.str.contains(ONE_SEED)]):
        text += (
            f" For {len(evidence)} of the inconclusive ones a model has only one seed, which meets "
            f"the criterion in {evidence.str.contains(SEED_OUTCOMES[True]).sum()}."
        )
    return text


def _join_phrases(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
