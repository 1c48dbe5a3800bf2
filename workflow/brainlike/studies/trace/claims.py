"""Evaluate the claims of the paper's abstract and figure captions on each dataset."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from brainlike.core.verdicts import (
    NOT_TESTABLE,
    ClaimResult,
    Finding,
    NotTestable,
    Outcome,
    build_claim_result,
    combine_all,
    is_effect_present,
    mark_failure_inconclusive,
)
from brainlike.stats.intervals import Interval, compute_t_interval

BASELINES = ["AE", "VAE", "PCA"]
_IMPROVED_METRICS = ["bottleneck_accuracy", "specificity", "reconstruction_accuracy"]
_LARGE_BOTTLENECK = 250
MIN_EFFECT_SIZE = 0.01  # a difference whose upper bound is below this is negligible
_PROXY_DATASETS = ("digits", "haxby")
_PROXY_CAVEAT = "These data stand in for the paper's"
_CRITERION = "the paired 95% interval of its lead over each other method lies above zero"


def evaluate_claims(
    table: pd.DataFrame,
    image_datasets: Sequence[str],
    brain_datasets: Sequence[str],
    bottleneck: int,
    *,
    short: bool,
) -> list[ClaimResult]:
    """Return a verdict for each claim and dataset, in the order of the figures.

    Parameters
    ----------
    table : DataFrame
        Scores from `average_independent_replicates`.
    image_datasets, brain_datasets : sequence of str
        The names of the datasets on which each group of claims is tested.
    bottleneck : int
        The bottleneck size of the truncation sweep.
    short : bool
        Whether training was shorter than in the paper. If so, no claim can fail.
    """
    rows = []
    for figure, claims in _list_claims(bottleneck).items():
        is_fmri = figure == "trace_fmri"
        datasets = brain_datasets if is_fmri else image_datasets
        for claim, test in claims.items():
            if not datasets:
                evidence = f"This run has no {'brain data' if is_fmri else 'dataset of pictures'}."
                rows.append(ClaimResult(figure, claim, NOT_TESTABLE, evidence, "none"))
            for name in datasets:
                scores = table[table["dataset"] == name]
                caveat = "The networks trained only briefly" if short else None
                caveat = _PROXY_CAVEAT if name in _PROXY_DATASETS else caveat
                text = f"{name}: {claim}"
                rows.append(build_claim_result(figure, text, name, _run_test, caveat, test, scores))
    return rows


def _list_claims(bottleneck: int) -> dict[str, dict[str, Callable[..., Finding]]]:
    """Return the test function of each claim, keyed by figure and then by the claim's text."""

    def bind_metrics(test: Callable[..., Finding], suffix: str = "") -> dict[str, Any]:
        return {
            f"TRACE leads in {metric.replace('_', ' ')}{suffix}": partial(test, metric=metric)
            for metric in _IMPROVED_METRICS
        }

    fidelity_test = partial(_test_majority_of_sizes, metric="fidelity", expected=False)
    common = {"TRACE does not lead in fidelity": fidelity_test}
    for name, gain in [("accuracy", 0.12), ("specificity", 0.56)]:
        metrics = [metric for metric in _IMPROVED_METRICS if metric.endswith(name)]
        test = partial(_test_largest_gain, metrics=metrics, claimed=gain)
        common[f"TRACE gains up to {gain:.0%} in {name}"] = test
    clusters = "TRACE's bottleneck has the most distinct classes, with all samples and with few"
    large = bind_metrics(_test_large_bottlenecks, f" above {_LARGE_BOTTLENECK} dimensions")
    return {
        "trace_bottlenecks": bind_metrics(_test_majority_of_sizes) | common,
        "trace_truncation": bind_metrics(_test_truncated, " with few samples"),
        "trace_features": {clusters: partial(_test_silhouette, bottleneck=bottleneck)},
        "trace_fmri": large | common,
    }


def _run_test(reason: str | None, test: Callable[..., Finding], table: pd.DataFrame) -> Finding:
    return mark_failure_inconclusive(test(table), reason)


def _compute_replicate_means(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the mean `metric` with a row per replicate and a column per method."""
    return table[table["method"] != "input"].pivot_table(metric, "replicate", "method")


def _group_by_bottleneck(table: pd.DataFrame) -> dict[Any, pd.DataFrame]:
    return dict(list(table.query("truncation == 0 and bottleneck > 0").groupby("bottleneck")))


def _compute_differences(
    table: pd.DataFrame, metric: str, alpha: float = 0.05
) -> dict[str, Interval]:
    means = _compute_replicate_means(table, metric)
    return {
        baseline: compute_t_interval(means["TRACE"] - means[baseline], alpha)
        for baseline in BASELINES
    }


def _is_best(differences: dict[str, Interval]) -> Outcome:
    return combine_all(
        *(is_effect_present(low, high, MIN_EFFECT_SIZE) for _, low, high in differences.values())
    )


def _format_interval(difference: Interval) -> str:
    return f"{difference.value:+.3f} [{difference.low:+.3f}, {difference.high:+.3f}]"


def _test_majority_of_sizes(table: pd.DataFrame, metric: str, expected: bool = True) -> Finding:
    """Test whether TRACE is best at most bottleneck sizes. `expected` is the claimed answer."""
    outcomes, parts = [], []
    for size, rows in _group_by_bottleneck(table).items():
        differences = _compute_differences(rows, metric)
        outcomes.append(_is_best(differences))
        parts.append(f"{_format_interval(min(differences.values()))} at d = {size}")
    half, formatted = len(outcomes) / 2, ", ".join(parts)
    outcome = not expected if outcomes.count(False) >= half else None
    outcome = expected if outcomes.count(True) > half else outcome
    return Finding(
        outcome,
        f"TRACE minus the best other method: {formatted}. Criterion: it leads if the intervals lie "
        f"above zero at most sizes, and not if half of them lie below {MIN_EFFECT_SIZE}.",
    )


def _test_paired(table: pd.DataFrame, metric: str, condition: str) -> Finding:
    differences, n = _compute_differences(table, metric), table["replicate"].nunique()
    formatted = ", ".join(f"{name} {_format_interval(d)}" for name, d in differences.items())
    evidence = f"{condition} (n = {n}), TRACE minus {formatted}. Criterion: {_CRITERION}."
    return Finding(_is_best(differences), evidence)


def _test_truncated(table: pd.DataFrame, metric: str) -> Finding:
    max_truncation = table["truncation"].max()
    rows = table[table["truncation"] == max_truncation]
    return _test_paired(rows, metric, f"At {100 * max_truncation:g}% truncation")


def _test_large_bottlenecks(table: pd.DataFrame, metric: str) -> Finding:
    rows = table[(table["truncation"] == 0) & (table["bottleneck"] > _LARGE_BOTTLENECK)]
    if rows.empty:
        raise NotTestable(f"No bottleneck above {_LARGE_BOTTLENECK} was run.")
    sizes = ", ".join(map(str, sorted(rows["bottleneck"].unique())))
    return _test_paired(rows, metric, f"At d = {sizes}")


def _test_silhouette(table: pd.DataFrame, bottleneck: int) -> Finding:
    rows = table[table["bottleneck"] == bottleneck]
    ends = (0, rows["truncation"].max())
    full, truncated = (
        _compute_differences(rows[rows["truncation"] == end], "silhouette") for end in ends
    )
    return Finding(
        combine_all(_is_best(full), _is_best(truncated)),
        f"Silhouette of the classes at d = {bottleneck}, TRACE minus the best other method: "
        f"{_format_interval(min(full.values()))} with all samples, "
        f"{_format_interval(min(truncated.values()))} with the fewest. "
        f"Criterion: in both, {_CRITERION}.",
    )


def _test_largest_gain(table: pd.DataFrame, metrics: Sequence[str], claimed: float) -> Finding:
    """Test the largest relative gain, with Bonferroni-corrected intervals."""
    sizes, gains = _group_by_bottleneck(table), []
    for metric, (size, rows) in product(metrics, sizes.items()):
        if (best := _compute_replicate_means(rows, metric)[BASELINES].mean().max()) > 0:
            alpha = 0.05 / len(metrics) / len(sizes)
            intervals = _compute_differences(rows, metric, alpha).values()
            low = np.min([interval.low for interval in intervals])
            gains.append((min(intervals).value / best, low / best, metric.replace("_", " "), size))
    if not gains:
        raise NotTestable("No other method scores above zero, so a relative gain has no meaning.")
    gain, low, metric, size = max(gains)
    return Finding(
        any(candidate[1] >= claimed for candidate in gains) or None,
        f"The largest relative gain over the best other method is {gain:+.1%} (at least "
        f"{low:+.1%}), in {metric} at d = {size}. Criterion: surely {claimed:.0%} or more at some "
        "size. The paper does not claim it of every dataset, so it cannot fail here.",
    )
