"""Turn a ranking into verdicts, sentences and a description of its method."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from brainlike.core.verdicts import ClaimResult, Finding, NotTestable, build_claim_result
from brainlike.fits.ranks import BEYOND, OVERALL, PATTERN
from brainlike.stats.hypothesis_tests import correct_fdr

_MIN_SCORE = 0.1
_MAX_LISTED_MODELS = 3
_CLAIMS = {OVERALL: "{} follows {}", BEYOND: "{} follows {} beyond the covariates"}


def correct_model_p_values(ranks: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """Return the models' rows, with p corrected over models per component and type of fit."""
    rows = ranks[~ranks["baseline"]].assign(p=lambda table: table["p"].mask(table["flagged"]))
    corrected = rows.groupby(["component", "fit"])["p"].transform(correct_fdr)
    return rows.assign(corrected=corrected, follows=(corrected < alpha) & (rows["score"] > 0))


def judge_models(
    components: Sequence[str], ranks: pd.DataFrame, encoding: pd.DataFrame | None, alpha: float
) -> Iterator[ClaimResult]:
    """Yield whether each model follows each component, overall and beyond any covariates."""
    for row in correct_model_p_values(ranks, alpha).itertuples():
        if row.component in components and row.fit in _CLAIMS:
            claim = _CLAIMS[row.fit].format(row.model, row.component)
            yield build_claim_result("ranking", claim, row.data, _check_model, row, encoding)


def describe_components(
    components: Sequence[str], ranks: pd.DataFrame, encoding: pd.DataFrame | None, alpha: float
) -> Iterator[str]:
    """Yield one paragraph per component on the models that predict it, and then any notes."""
    models = correct_model_p_values(ranks, alpha)
    for name in components:
        rows = models[models["component"] == name]
        overall = ranks[(ranks["component"] == name) & (ranks["fit"] == OVERALL)]
        sentences = [f"{name} {_describe_predictors(rows[rows['fit'] == OVERALL])}."]
        sentences += _compare_with_best(overall, alpha)
        if "noise_ceiling" in overall and pd.notna(ceiling := overall["noise_ceiling"].iloc[0]):
            sentences.append(f"The noise ceiling is {ceiling:.2f}.")
        if len(beyond := rows[rows["fit"] == BEYOND]):
            sentences.append(f"Beyond the covariates, {name} {_describe_predictors(beyond)}.")
            sentences += [
                f"{row.model} adds {gain:.2f} to their R²."
                for row in beyond[beyond["follows"]].nlargest(1, "score").itertuples()
                if (gain := _get_added_r2(row, encoding)) >= 0.005
            ]
        yield " ".join(sentences)
    if notes := list_ranking_notes(ranks):
        yield " ".join(notes)


def list_ranking_notes(ranks: pd.DataFrame) -> list[str]:
    """Return why scores lack a test, and how many stimuli lack a property."""
    rows = ranks[ranks["score"].notna() & (ranks["fit"] == OVERALL)].dropna(subset="note")
    return [
        f"{', '.join(names.unique())}: {note}"
        for note, names in rows.groupby("note", sort=False)["model"]
    ]


def describe_ranking_methods(ranks: pd.DataFrame, covariates: Sequence[str]) -> list[str]:
    """Return the paragraph of a methods section."""
    data = ranks["data"].iloc[0]
    if (ranks["method"] == PATTERN).any():
        text = (
            "A model with several features was scored by the held-out correlation of a ridge "
            "regression with the grand average, in five folds. Its layer and penalty were selected "
            "by leave-one-out error within the training folds, and for its test each participant "
            "was predicted by a fit to the others. A predictor with one value per stimulus was "
            "scored by the absolute value of its correlation. The magnitude of a layer was its L2 "
            "norm. RSA was the Spearman correlation of Euclidean distances between stimuli."
        )
    elif data == "user":
        text = (
            "A predictor was scored by the absolute value of its correlation with the grand "
            "average. Where it had several columns, each fifth of the items was predicted by the "
            "column that was best on the others, so that its score could be negative."
        )
    else:
        text = (
            "A model was scored by the correlation of one layer's activity with the grand average. "
            "A network's activity had to predict a stronger response; other predictors could have "
            "either sign. "
        ) + (
            "The layer was selected on the published means, where there were any."
            if data == "simulated"
            else "Each fifth of the items was predicted by the layer that was best on the others."
        )
    text += (
        " Intervals and two-sided tests treated items, their groups and any participants as "
        "random, with Benjamini-Hochberg correction over the models."
    )
    if covariates:
        text += (
            f" The covariates ({', '.join(covariates)}) were removed from both sides by linear "
            "regression."
        )
    return [text]


def _format_correlation(row: Any) -> str:
    interval = f", interval {row.low:+.2f} to {row.high:+.2f}" if pd.notna(row.low) else ""
    prefix = "encoding " if row.method == PATTERN else ""
    return prefix + f"r = {row.r:+.2f}{interval}".replace("-", "−")


def _describe_fit(row: Any) -> str:
    subject = "It has" if row.layer in (row.model, PATTERN) else f"With {row.layer},"
    return f"{subject} {_format_correlation(row)}"


def _get_added_r2(row: Any, encoding: pd.DataFrame | None) -> float:
    if encoding is None or row.fit != BEYOND:
        return float("nan")
    rows = encoding[(encoding["component"] == row.component) & (encoding["model"] == row.model)]
    # On the paper's data, the ranked layer is a magnitude, and `encoding` describes patterns.
    if row.method == PATTERN:
        rows = rows[rows["layer"] == row.layer]
    return float(rows["added_r2"].max()) if row.data == "user" else float("nan")


def _check_model(row: Any, encoding: pd.DataFrame | None) -> Finding:
    if row.flagged:
        raise NotTestable("This reader cannot read well enough, so it supports nothing")
    if pd.isna(row.p):
        estimate = f"{_describe_fit(row)}. " if pd.notna(row.r) else ""
        raise NotTestable(estimate + (row.note if pd.notna(row.note) else "It has no test"))
    gain = _get_added_r2(row, encoding)
    added = f"; held-out R² changes by {gain:+.3f}".replace("y -", "y −") if pd.notna(gain) else ""
    return Finding(
        bool(row.follows) or (False if row.score_high < _MIN_SCORE else None),
        f"{_describe_fit(row)}{added}; corrected p = {row.corrected:.2g}. "
        "Criterion: the score is above 0 after a correction over the models. It fails if the "
        f"score's interval lies below {_MIN_SCORE}",
    )


def _describe_predictors(rows: pd.DataFrame) -> str:
    rows = rows[~rows["flagged"]].dropna(subset="score").sort_values("rank")
    if rows.empty:
        return "has no model with a usable score"
    labels = pd.Series([f"{x.model} ({_format_correlation(x)})" for x in rows.itertuples()])
    if rows["p"].isna().all():
        return f"has its highest score with {labels[0]}, but no model has a test"
    if (significant := labels[rows["follows"].to_numpy()]).empty:
        return f"is not clearly predicted by any model; the highest score is that of {labels[0]}"
    text = f"is predicted by {', '.join(significant[:_MAX_LISTED_MODELS])}"
    if len(significant) > _MAX_LISTED_MODELS:
        text += f" and {len(significant) - _MAX_LISTED_MODELS} more"
    if not rows["follows"].iloc[0]:
        text += f"; {labels[0]} scores higher, but is not shown to predict it"
    return text


def _compare_with_best(ranks: pd.DataFrame, alpha: float) -> Iterator[str]:
    """Compare the best model with the next model, and with the best baseline."""
    rows = ranks[~ranks["flagged"]].dropna(subset="score").sort_values("rank")
    if (best := ranks["best"].iloc[0]) not in set(rows["model"]):
        return
    for row in rows[rows["model"] != best].drop_duplicates("baseline").itertuples():
        other = f"the {'best baseline' if row.baseline else 'next model'}, {row.model}"
        other += f" ({_format_correlation(row)})"
        if abs(row.difference) < 0.005 and not row.p_fdr < alpha:
            yield f"{best} ties with {other}."
            continue
        outcome = "significant" if row.p_fdr < alpha else "not significant"
        yield (
            f"{best} scores {abs(row.difference):.2g} {'below' if row.difference > 0 else 'above'} "
            f"{other}; the difference is {outcome if pd.notna(row.p_fdr) else 'not tested'}."
        )
