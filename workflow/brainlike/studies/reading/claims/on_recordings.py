"""Claims about the recordings and about the final model's fit to them: Figures 1 and 6."""

import pandas as pd

from brainlike.core.verdicts import (
    Finding,
    NotTestable,
    combine_all,
    is_above_threshold,
    is_effect_present,
)
from brainlike.fits.profiles import N400M, PROFILES, TYPE_I, TYPE_II, match_profile
from brainlike.stats.intervals import compute_t_interval
from brainlike.studies.reading.claims.on_sweeps import get_component_correlations
from brainlike.studies.reading.claims.study import Claim, StudyResults, format_values

MIN_EFFECT_R = 0.1
MIN_SCORE_RATIO = 0.8


def _build_component_claim(component: str, text: str, first: str, second: str) -> Claim:
    def check(study: StudyResults) -> Finding:
        means = (
            study.get_grand_average(component).groupby("condition").mean().reindex(study.conditions)
        )
        outcome = match_profile(means.to_dict()) == component
        evidence = f"Grand-average z: {format_values(means)}"
        for row in study.tables.get("contrasts", pd.DataFrame()).to_dict("records"):
            pair = {row["first"], row["second"]}
            if row["component"] == component and pair == {first, second} and row["converged"]:
                evidence += f". Mixed model: corrected p = {row['p_fdr']:.2g}"
                # A contrast that is not significant does not show that there is none.
                return Finding(combine_all(outcome, row["p_fdr"] < study.alpha or None), evidence)
        return Finding(outcome, f"{evidence}. These recordings give no mixed model")

    criterion = (
        f"the condition means pass the {component} rule and, where there is a mixed model, "
        f"{first} and {second} differ significantly"
    )
    return Claim("figure1", text, criterion, check, "recordings")


def _check_layer_correlations(study: StudyResults) -> Finding:
    final = study.get_model("final")
    best = final.best_on_recordings
    r, outcomes, parts = get_component_correlations(best), [], []
    for name in PROFILES:
        low, high = best.loc[name, ["low", "high"]]
        outcomes.append(is_effect_present(low, high, MIN_EFFECT_R))
        parts.append(
            f"{name} and {best['layer'][name]}: r = {r[name]:+.2f} ({low:+.2f} to {high:+.2f})"
        )
    return Finding(combine_all(*outcomes), f"{'; '.join(parts)} ({final.reading})")


def _check_brain_score_similarity(study: StudyResults) -> Finding:
    study.get_seeds("final")  # raises if it failed to learn
    study.seed_counts.append(1)  # only the first seed of each model has brain scores
    scores = {}
    for name in ("illiterate", "final"):
        table = study.tables[f"{name}_score"].pivot_table("score", "participant", "layer")
        scores[name] = table[table.mean().idxmax()]
    means = pd.DataFrame(scores).mean()
    higher, lower = scores[means.idxmax()], scores[means.drop(means.idxmax()).index[0]]
    if not compute_t_interval(higher.to_numpy())[1] > 0:
        raise NotTestable(f"Neither model predicts the recordings: {format_values(means)}")
    _, low, high = compute_t_interval((lower - MIN_SCORE_RATIO * higher).dropna().to_numpy())
    evidence = ", ".join(f"{name} {score:.3f}" for name, score in means.items())
    return Finding(is_above_threshold(low, high, 0), f"Best layer's mean score: {evidence}")


CLAIMS = [
    _build_component_claim(
        TYPE_I, "The type I response is largest for noisy words", "noisy word", "symbols"
    ),
    _build_component_claim(
        TYPE_II,
        "The type II response is larger for letters than for symbols and noisy words",
        "symbols",
        "consonants",
    ),
    _build_component_claim(
        N400M, "The N400m is largest for words and pseudowords", "consonants", "word"
    ),
    Claim(
        "figure6",
        "Three layers of the final model follow the three components over stimuli",
        "for each component and its layer, chosen on other stimuli, the interval of r lies above "
        f"0; it fails if one lies below {MIN_EFFECT_R}",
        _check_layer_correlations,
        "recordings",
        has_interval=True,
        calibrated=True,
    ),
    Claim(
        "figure6_s1",
        "The brain score hardly separates the illiterate from the final model",
        "the lower of their best layers' scores is within a fifth of the higher, by its interval "
        "over participants",
        _check_brain_score_similarity,
        "recordings",
        has_interval=True,
    ),
]
