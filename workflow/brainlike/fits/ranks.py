"""Rank models and baselines by their held-out fit, and test every pair."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import mode
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from brainlike.fits.entries import RankingEntry, get_grand_averages, get_row_items
from brainlike.fits.observations import Observations
from brainlike.stats.crossed import CrossedEstimates
from brainlike.stats.hypothesis_tests import correct_fdr
from brainlike.stats.selection import rank_scores

if TYPE_CHECKING:
    from brainlike.fits.encodings import PatternScorer

_MEAN_LABEL = "all components"
OVERALL, WITHIN, BEYOND = "overall", "within conditions", "beyond covariates"
PATTERN, MAGNITUDE = "pattern", "magnitude"
_CONSTANT_NOTE = (
    "Nothing is left of it or of the responses that varies, or there are under 10 items."
)


class Ranking(NamedTuple):
    ranks: pd.DataFrame
    pairs: pd.DataFrame


def rank_entries(
    entries: Sequence[RankingEntry],
    responses: pd.DataFrame,
    amplitudes: pd.DataFrame | None,
    alpha: float,
    covariates: pd.DataFrame | None = None,
    scorer: PatternScorer | None = None,
) -> Ranking:
    """Rank `entries` for each component and type of fit, and test all pairwise differences.

    Entries are ranked by `score`, the held-out correlation in the direction in which an entry
    predicts. `r` is the same correlation with its own sign.

    Parameters
    ----------
    entries : sequence of RankingEntry
    responses : DataFrame
        The grand averages, with the columns `component`, `condition`, `id`, `amplitude`, `data`.
    amplitudes : DataFrame or None
        The participants' amplitudes. Without them, intervals cover stimuli and seeds only.
    alpha : float
    covariates : DataFrame, optional
        Indexed by id. They add the fit "beyond covariates".
    scorer : PatternScorer, optional
        With the runs of all entries. Those that have a pattern are then ranked by it.

    Returns
    -------
    Ranking
    """
    ranks, pairs, observations = [], [], Observations(responses, amplitudes, alpha)
    for fit in (OVERALL, WITHIN) if covariates is None else (OVERALL, WITHIN, BEYOND):
        options = fit == WITHIN, covariates if fit == BEYOND else None
        for label, names, estimates, selected in estimate_fits(
            entries, responses, observations, *options
        ):
            scores, compared = _test_magnitudes(entries, estimates, selected, alpha)
            if scorer:
                scores, compared = _test_patterns(entries, scores, compared, scorer, names, fit)
            compared["p_fdr"] = correct_fdr(compared["p"])
            labels = {"component": label, "fit": fit}
            ranks.append(pd.DataFrame({**labels, **_build_ranks(entries, scores, compared)}))
            pairs.append(pd.DataFrame({**labels, **compared}))
    data = responses["data"].iloc[0]
    return Ranking(*(pd.concat(t, ignore_index=True).assign(data=data) for t in (ranks, pairs)))


def make_mean_label(components: Iterable[str]) -> str:
    """Return a label for the mean over `components` that differs from all their names."""
    name, names = _MEAN_LABEL, set(components)
    while name in names:
        name += " together"
    return name


def get_differences(pairs: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Return each model's `difference, low, high, p_fdr` from `reference`, from one family."""
    before = pairs[pairs["second"] == reference].set_index("first")
    negated = before.assign(
        difference=-before["difference"], low=-before["high"], high=-before["low"]
    )
    after = pairs[pairs["first"] == reference].set_index("second")
    return pd.concat([negated, after])[["difference", "low", "high", "p_fdr"]]


def estimate_fits(
    entries: Sequence[RankingEntry],
    responses: pd.DataFrame,
    observations: Observations,
    within: bool,
    covariates: pd.DataFrame | None,
) -> Iterator[tuple[str, list[str], CrossedEstimates, pd.DataFrame]]:
    """Yield a label, its components, their estimates, and each entry's `layer` and `sign`."""
    runs = [run for entry in entries for run in entry.runs]
    starts = np.cumsum([0, *(len(entry.runs) for entry in entries)])
    groups = [range(start, end) for start, end in pairwise(starts)]
    trained = [entry.trained for entry in entries]
    averages, fits, signs, selections = get_grand_averages(responses), [], [], []
    for name, amplitude in averages.items():
        ids, items = amplitude.index.get_level_values("id"), get_row_items(responses, amplitude)
        predictions = [
            run.predict(name, amplitude, items, within=within, covariates=covariates)
            for run in runs
        ]
        oriented = np.stack([x.sign * np.array([x.held_out, x.in_sample]) for x in predictions], 1)
        fits.append(observations.fit(name, ids, oriented, within=within, covariates=covariates))
        selected = pd.DataFrame(
            [mode((predictions[i].layer, predictions[i].sign) for i in group) for group in groups],
            columns=["layer", "sign"],
        )
        signs.append(selected["sign"])
        by_run = np.array([(x.sign_selected, x.layer_count) for x in predictions], float)
        selections.append(np.maximum.reduceat(by_run, starts[:-1]).T)
        yield name, [name], CrossedEstimates(fits[-1:], groups, trained, *selections[-1]), selected
    if len(fits) > 1:
        common_signs = signs[0].where(np.ptp(signs, axis=0) == 0)
        selected = pd.DataFrame({"layer": None, "sign": common_signs})
        estimates = CrossedEstimates(fits, groups, trained, *np.max(selections, axis=0))
        yield make_mean_label(averages), list(averages), estimates, selected


def _test_magnitudes(
    entries: Sequence[RankingEntry],
    estimates: CrossedEstimates,
    selected: pd.DataFrame,
    alpha: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row for each entry, and one for each pair."""
    names, identity = np.array([entry.name for entry in entries]), np.eye(len(entries))
    first, second = np.triu_indices(len(entries), 1)
    tests = estimates.test(identity[second] - identity[first], alpha)
    pairs = pd.DataFrame({"first": names[first], "second": names[second], **tests})
    scores = estimates.test(identity, alpha).drop(columns="df").clip(-1, 1).join(selected)
    for table in (scores, pairs):
        table["note"] = [
            estimates.note if is_withheld else None for is_withheld in table["p"].isna()
        ]
    return scores.assign(method=MAGNITUDE), pairs.rename(columns={"value": "difference"})


def _test_patterns(
    entries: Sequence[RankingEntry],
    magnitudes: pd.DataFrame,
    pairs: pd.DataFrame,
    scorer: PatternScorer,
    components: list[str],
    fit: str,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Replace the rows that involve a pattern, and add the other measures of each entry."""
    rows = dict(zip((entry.name for entry in entries), magnitudes.to_dict("records"), strict=True))
    for entry in entries:
        row = rows[entry.name]
        row["noise_ceiling"] = scorer.get_noise_ceiling(components, fit)
        if fit == OVERALL:
            row["rsa"], row["rsa_low"], row["rsa_high"] = scorer.get_rsa(entry.name, components)
        if entry.has_pattern:
            row["magnitude_r"], row["magnitude_layer"] = row["sign"] * row["value"], row["layer"]
            row["value"], row["layer"], row["sign"] = scorer.get_score(entry.name, components, fit)
            row |= scorer.run_test({entry.name: 1}, components, fit, row["value"])
            row["method"] = PATTERN
    records = pairs.to_dict("records")
    for pair in records:
        first, second = rows[pair["first"]], rows[pair["second"]]
        if PATTERN in (first["method"], second["method"]):
            pair |= {"difference": second["value"] - first["value"], "df": np.nan}
            weights = {pair["first"]: -1, pair["second"]: 1}
            pair |= scorer.run_test(weights, components, fit, pair["difference"])
    return pd.DataFrame(rows.values()), pd.DataFrame(records, columns=pairs.columns)


def _build_ranks(
    entries: Sequence[RankingEntry], scores: pd.DataFrame, pairs: pd.DataFrame
) -> pd.DataFrame:
    """The `best` model is the top entry that is not a baseline and, if possible, not flagged."""
    value = scores["value"]
    sign = scores["sign"].mask(value < 0, 1)  # a negative score has no direction
    bounds = scores[["low", "high"]].mul(sign, axis=0)
    reasons = scores["note"].astype(object).where(value.notna(), _CONSTANT_NOTE).fillna("")
    table = pd.DataFrame(
        {
            "rank": rank_scores(value),
            "model": [entry.name for entry in entries],
            "baseline": [entry.baseline for entry in entries],
            "accuracy": [entry.accuracy for entry in entries],
            "stimuli_read": [entry.stimuli_read for entry in entries],
            "flagged": [entry.flagged for entry in entries],
            "seeds": [len(entry.runs) for entry in entries],
            "method": scores["method"],
            "layer": scores["layer"].where(value.notna()),
            "r": sign * value,
            "low": bounds.min(axis=1),
            "high": bounds.max(axis=1),
            "p": scores["p"],
            "score": value,
            "score_low": scores["low"],
            "score_high": scores["high"],
            **scores.filter(regex="^(noise_ceiling|magnitude_|rsa)"),
            "note": [
                f"{reason} {entry.note or ''}".strip() or None
                for reason, entry in zip(reasons, entries, strict=True)
            ],
        }
    ).sort_values(["rank", "model"])
    best = table.sort_values(["baseline", "flagged", "rank"])["model"].iloc[0]
    differences = get_differences(pairs, best).rename(
        columns={"low": "difference_low", "high": "difference_high"}
    )
    return table.assign(best=best).join(differences, on="model")
