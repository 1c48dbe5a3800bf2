"""Summary tables for the figures and claims. Silent units are excluded from all statistics."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from brainlike.studies.colour.settings import SelectivityThresholds

GREY_NAMES = {"luminance": "luminance grey", "pca": "PCA grey"}
# The smallest relevant change of index: a third of the gap between the default thresholds.
MIN_INDEX_CHANGE = 0.05


def compute_wilson_interval(count: int, n: int) -> tuple[float, float]:
    return stats.binomtest(count, n).proportion_ci(method="wilson") if n else (np.nan, np.nan)


def estimate_proportion(successes: pd.Series) -> dict[str, float]:
    """Return the proportion of true values, as `share`, with its 95% Wilson interval."""
    count, n = int(successes.sum()), len(successes)
    low, high = compute_wilson_interval(count, n)
    return {"count": count, "n": n, "share": successes.mean(), "low": low, "high": high}


def stack_grey_columns(units: pd.DataFrame) -> pd.DataFrame:
    """Convert to long format: one row per unit and grey conversion, with its `index`."""
    id_columns = [column for column in units if column not in GREY_NAMES]
    return units.melt(id_columns, list(GREY_NAMES), "grey", "index")


def summarise_layers(units: pd.DataFrame, thresholds: SelectivityThresholds) -> pd.DataFrame:
    """Summarise each layer and grey. `share` is the proportion of highly selective units."""
    rows = []
    for (layer, grey), subset in stack_grey_columns(units).groupby(["layer", "grey"], sort=False):
        index = subset.loc[~subset["silent"], "index"]
        rows.append(
            {"layer": layer, "grey": grey, "field": subset["field"].iloc[0]}
            | {"silent": subset["silent"].sum(), "median": index.median()}
            | {"not_selective": (index < thresholds.not_selective).sum()}
            | estimate_proportion(index > thresholds.highly_selective)
        )
    return pd.DataFrame(rows)


def group_units(units: pd.DataFrame, thresholds: SelectivityThresholds) -> pd.DataFrame:
    """Assign units to the `high` or `low` group by their index in luminance grey."""
    active = units[~units["silent"]]
    index = active["luminance"]
    masks = [index > thresholds.highly_selective, index < thresholds.not_selective]
    groups = active[["layer", "unit"]].assign(group=np.select(masks, ["high", "low"], ""))
    return groups[groups["group"] != ""]


def average_group_curves(curves: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
    """Average the curves per group, each normalized by the unit's peak on unchanged patches."""
    peak = curves[curves["factor"] == 1].groupby(["layer", "unit"])["colour"].max().rename("best")
    curves = curves.merge(groups).join(peak, on=["layer", "unit"])
    versions = ["colour", *GREY_NAMES]
    curves[versions] = curves[versions].div(curves["best"], axis=0)
    keys = ["layer", "group", "transformation", "factor", "rank"]
    return curves.groupby(keys, sort=False)[versions].mean().reset_index()


def summarise_group_indices(indices: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
    """Return the index quartiles per factor, and the median absolute change from factor 1."""
    subset = stack_grey_columns(indices[~indices["silent"]]).merge(groups)
    unit = ["layer", "unit", "transformation", "grey"]
    before = subset[subset["factor"] == 1].set_index(unit)["index"].rename("before")
    subset = subset.join(before, on=unit)
    subset["change"] = (subset["index"] - subset["before"]).abs()
    grouped = subset.groupby(["layer", "group", "transformation", "grey", "factor"], sort=False)
    return grouped.agg(
        n=("index", "size"),
        low=("index", lambda index: index.quantile(0.25)),
        median=("index", "median"),
        high=("index", lambda index: index.quantile(0.75)),
        change=("change", "median"),
        changed=("change", lambda change: (change >= MIN_INDEX_CHANGE).sum()),
    ).reset_index()


def summarise_accuracy(ranks: pd.DataFrame) -> pd.DataFrame:
    """Return the accuracy per model and `condition`, the transformation of the images."""
    metrics = {"top-1": ("rank", 1), "top-5": ("rank", 5), "top-1 in set": ("rank_in_set", 1)}
    return pd.DataFrame(
        {"model": model, "condition": condition, "metric": metric}
        | estimate_proportion(subset[column] <= max_rank)
        for (model, condition), subset in ranks.groupby(["model", "condition"], sort=False)
        for metric, (column, max_rank) in metrics.items()
    )


def compute_index_changes(units: pd.DataFrame, tuned: pd.DataFrame) -> pd.DataFrame:
    """Pair `index` after fine-tuning with the index `before`, for units active in both models."""
    before = stack_grey_columns(units[~units["silent"]]).rename(columns={"index": "before"})
    after = stack_grey_columns(tuned[~tuned["silent"]])[["model", "layer", "unit", "grey", "index"]]
    paired = after.merge(before[["layer", "unit", "grey", "before"]])
    return paired.assign(change=paired["index"] - paired["before"])


def iter_summary_rows(tables: dict[str, pd.DataFrame]) -> Iterator[tuple[str, str, str, Any]]:
    """Yield (dataset suffix, method, metric, value) for `summary.tsv`."""
    for row in tables["layers"].to_dict("records"):
        values = {
            "field (pixels)": row["field"],
            "active units": row["n"],
            "silent units": row["silent"],
            "median index": row["median"],
            "share highly selective": row["share"],
            "95% low": row["low"],
            "95% high": row["high"],
        }
        method = f"{row['layer']}, {GREY_NAMES[row['grey']]}"
        yield from (("", method, metric, value) for metric, value in values.items())
    if "accuracy" in tables:
        for row in tables["accuracy"].to_dict("records"):
            method = f"{row['model']}, {row['condition']} images"
            yield ", validation", method, row["metric"], row["share"]
    if "index_changes" in tables:
        for (model, grey), subset in tables["index_changes"].groupby(["model", "grey"], sort=False):
            change = subset["change"].abs().mean()
            yield ", fine-tuning", model, f"mean size of index change, {GREY_NAMES[grey]}", change
