"""The study's statistics, from one table of items with the human and the network responses."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from brainlike.benchmarks.decisions import (
    COVARIATES,
    GROUPS,
    MIN_GROUP_SIZE,
    PSEUDOWORDS,
    expand_covariates,
    get_rt_sign,
)
from brainlike.core.files import derive_seed
from brainlike.stats.bootstrap import Bootstrap
from brainlike.stats.intervals import (
    Interval,
    compute_auc,
    compute_auc_from_error_rates,
    compute_percentile_interval,
)

READERS = ("balanced", "uniform")
NETWORKS = (*READERS, "balanced norm", "uniform norm", "untrained")
BASELINES = ("untrained", "pixel contrast", "length", "neighbours")
BALANCING_EFFECT = "balanced - uniform"
# An untrained network's sign is arbitrary, so a lead must not come from its having the other one.
LEAD_OVER_UNTRAINED = "|balanced| - |untrained|"
_BIN_COUNT = 40
_QUANTILE_COUNT = 10


def compute_estimates(items: pd.DataFrame, resamples: int, seed: int) -> pd.DataFrame:
    """Return `group, method, metric, value, low, high, n`. An undefined statistic has no row."""
    items = items.assign(
        frequency=np.log10(items["frequency"]), neighbours=np.log1p(items["neighbours"])
    )
    groups = _split_groups(items)
    rows = []
    for name, group in groups.items():
        results: list[tuple[str, str, Interval]] = []
        if name != PSEUDOWORDS and PSEUDOWORDS in groups:
            results += _compute_aucs(group, groups[PSEUDOWORDS])
        for method, metric, values in _bootstrap_statistics(
            group, name, resamples, derive_seed(seed, name)
        ):
            results.append((method, metric, compute_percentile_interval(values)))
        rows += [(name, method, metric, *value, len(group)) for method, metric, value in results]
    columns = ["group", "method", "metric", "value", "low", "high", "n"]
    return pd.DataFrame(rows, columns=columns).dropna(subset="value")


def _split_groups(items: pd.DataFrame) -> dict[str, pd.DataFrame]:
    groups = {name: items[items["group"] == name].sort_values("text") for name in GROUPS}
    return {name: group for name, group in groups.items() if len(group) >= MIN_GROUP_SIZE}


def _compute_aucs(
    words: pd.DataFrame, pseudowords: pd.DataFrame
) -> Iterator[tuple[str, str, Interval]]:
    yield (
        "people",
        "auc",
        compute_auc_from_error_rates(words["err"].to_numpy(), pseudowords["err"].to_numpy()),
    )
    for method in dict.fromkeys([*NETWORKS, *BASELINES]):
        scores = (group[method].to_numpy() for group in (words, pseudowords))
        yield method, "auc", compute_auc(*scores)


def _bootstrap_statistics(
    group: pd.DataFrame, name: str, resamples: int, seed: int
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield each method, metric and bootstrap samples, of shape (1 + resamples,)."""
    properties = [key for key in COVARIATES if (key, name) != ("frequency", PSEUDOWORDS)]
    design = expand_covariates(group[properties])
    covariates, scores = list(design), [*NETWORKS, "pixel contrast"]
    table = pd.concat([group[["rt", "err", *scores]], design], axis=1)
    bootstrap = Bootstrap(table, resamples, seed)

    for y in ("rt", "err"):
        for metric, controls in ((f"r_{y}", []), (f"partial_r_{y}", covariates)):
            methods = scores if controls else [*scores, *properties]
            r = {method: bootstrap.correlate(method, y, controls) for method in methods}
            yield from ((method, metric, values) for method, values in r.items())
            yield BALANCING_EFFECT, metric, r["balanced"] - r["uniform"]
            yield LEAD_OVER_UNTRAINED, metric, abs(r["balanced"]) - abs(r["untrained"])

    covariate_r2 = bootstrap.compute_r2("rt", covariates)
    yield "covariates", "r2_rt", covariate_r2
    for method in scores:
        yield (
            method,
            "added_r2_rt",
            bootstrap.compute_r2("rt", [*covariates, method]) - covariate_r2,
        )

    for key in properties:
        others = [other for other in properties if other != key]
        yield "people", f"effect_{key}", bootstrap.compute_slope("rt", key, others)
        for method in (*READERS, "untrained"):
            yield (
                method,
                f"effect_{key}",
                get_rt_sign(name) * bootstrap.compute_slope(method, key, others),
            )


def compute_curves(items: pd.DataFrame) -> pd.DataFrame:
    """Return `group, metric, evidence, value, low, high` along the balanced reader's evidence.

    The metrics are its `density`, and the mean human `rt` in each decile of a group.
    """
    edges = np.histogram_bin_edges(items["balanced"], _BIN_COUNT)
    parts = []
    for name, group in _split_groups(items).items():
        density, _ = np.histogram(group["balanced"], edges, density=True)
        histogram = pd.DataFrame({"evidence": (edges[1:] + edges[:-1]) / 2, "value": density})
        deciles = group.groupby(pd.qcut(group["balanced"].rank(method="first"), _QUANTILE_COUNT))
        mean, margin = deciles["rt"].mean(), 1.96 * deciles["rt"].sem()
        times = pd.DataFrame({"evidence": deciles["balanced"].mean(), "value": mean})
        parts += [
            histogram.assign(group=name, metric="density"),
            times.assign(group=name, metric="rt", low=mean - margin, high=mean + margin),
        ]
    columns = ["group", "metric", "evidence", "value", "low", "high"]
    return pd.concat(parts, ignore_index=True)[columns]
