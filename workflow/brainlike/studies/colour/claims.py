"""Verdicts on the claims of Rafegas and Vanrell, and on the study's own questions."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
from scipy import stats

from brainlike.core.verdicts import (
    NOT_TESTABLE,
    ClaimResult,
    Finding,
    NotTestable,
    Outcome,
    build_claim_result,
    combine_all,
    combine_any,
    is_above_threshold,
    is_effect_present,
    mark_failure_inconclusive,
)
from brainlike.stats.intervals import compute_t_interval
from brainlike.studies.colour.layout import CONTROL, NO_LABELS_MESSAGE, PRETRAINED, UNCHANGED
from brainlike.studies.colour.summaries import GREY_NAMES, MIN_INDEX_CHANGE, compute_wilson_interval

_DEEP_LAYER_COUNT = 3
MIN_FINE_TUNING_STEPS = 1000  # a null result of a shorter fine-tuning is inconclusive


def evaluate_claims(
    tables: dict[str, pd.DataFrame],
    early_layers: list[str],
    class_count: int,
    fine_tuning_skip_reason: str | None,
    data: str,
    steps: int,
) -> Iterator[ClaimResult]:
    """Yield the rows of `claims.tsv`.

    Parameters
    ----------
    tables : dict of DataFrame
        The tables of `summaries`, by output name.
    early_layers : list of str
        Names of the layers that count as early.
    class_count : int
        Number of classes among the images.
    fine_tuning_skip_reason : str or None
        Why fine-tuning was skipped, or None if it ran.
    data : str
        Name of the dataset.
    steps : int
        Number of fine-tuning steps.
    """
    layers = tables["layers"]
    proxy_reason = "A few photographs stand in for ImageNet" if data == "photographs" else None

    def evaluate(figure: str, claim: str, check: Callable[..., Finding], *args: Any) -> ClaimResult:
        return build_claim_result(
            figure, claim, data, lambda: mark_failure_inconclusive(check(*args), proxy_reason)
        )

    for grey, name in GREY_NAMES.items():
        claim = f"The early layers have the highest share of colour-selective units ({name})."
        yield evaluate(
            "colour_selectivity",
            claim,
            check_early_layer_selectivity,
            layers[layers["grey"] == grey],
            early_layers,
        )
    claim = "The early layers are less selective for complex features than the deepest."
    yield ClaimResult(
        "colour_selectivity",
        claim,
        NOT_TESTABLE,
        "Selectivity for shapes and classes is not measured.",
        data,
    )
    claim = "The early layers hold both units that grey barely changes and units that it weakens."
    yield evaluate(
        "colour_units", claim, check_both_unit_groups, layers[layers["layer"].isin(early_layers)]
    )
    for name in ("brightness", "contrast"):
        indices = tables["group_indices"].query("transformation == @name and factor != 1")
        yield evaluate(
            "colour_transformations",
            f"Asked: {name} changes the index.",
            check_transformation_effect,
            indices,
        )
    claim = "The pretrained network gets a sense of what is in the images."
    yield evaluate("colour_fine_tuning", claim, check_accuracy, tables.get("accuracy"), class_count)

    def check_fine_tuning() -> Finding:
        if fine_tuning_skip_reason:
            raise NotTestable(fine_tuning_skip_reason)
        outcome, evidence = check_fine_tuning_effect(tables["index_changes"])
        weight_evidence = (
            f"No layer's weights moved by over {tables['weight_changes']['change'].max():.2%}."
        )
        too_short_reason = (
            f"Fine-tuning took only {steps} steps" if steps < MIN_FINE_TUNING_STEPS else None
        )
        return mark_failure_inconclusive(
            Finding(outcome, f"{weight_evidence} {evidence}"), too_short_reason
        )

    yield evaluate(
        "colour_fine_tuning",
        "Asked: fine-tuning on transformed images changes the index.",
        check_fine_tuning,
    )


def check_early_layer_selectivity(layers: pd.DataFrame, early_layers: list[str]) -> Finding:
    """Test whether early layers have more highly selective units than the deepest layers."""
    is_early = layers["layer"].isin(early_layers)
    early, deep = layers[is_early], layers[~is_early].tail(_DEEP_LAYER_COUNT)
    if deep.empty or not (early["n"].all() and deep["n"].all()):
        raise NotTestable("It needs active units in the early layers and in later ones.")
    counts = [[part["count"].sum(), (part["n"] - part["count"]).sum()] for part in (early, deep)]
    p = stats.fisher_exact(counts, alternative="greater").pvalue
    early_exceeds_deep = early["share"].min() > deep["share"].max() and p < 0.05
    proportions = ", ".join(
        f"{row.layer} {row.share:.0%} ({row.low:.0%} to {row.high:.0%})"
        for row in pd.concat([early, deep]).itertuples()
    )
    return Finding(
        bool(early_exceeds_deep) or (False if early["high"].min() < deep["low"].max() else None),
        f"Highly selective, with 95% intervals: {proportions}. Early against deep units: p = "
        f"{p:.2g}. Criterion: each early layer is above each of the {len(deep)} deepest, and p < "
        "0.05 in a one-sided Fisher test. It fails if an early interval lies below a deep one.",
    )


def check_both_unit_groups(layers: pd.DataFrame) -> Finding:
    counts = "; ".join(
        f"{row['layer']}, {GREY_NAMES[row['grey']]}: {row['not_selective']} low and "
        f"{row['count']} high of {row['n']}"
        for row in layers.to_dict("records")
    )
    outcomes = (
        is_above_threshold(*compute_wilson_interval(int(count), int(n)), 0.1)
        for kind in ("not_selective", "count")
        for count, n in zip(layers[kind], layers["n"], strict=True)
    )
    criterion = (
        "each kind's interval lies above a tenth of each layer's active units, with both greys"
    )
    return Finding(combine_all(*outcomes), f"{counts}. Criterion: {criterion}.")


def check_transformation_effect(indices: pd.DataFrame) -> Finding:
    if indices.empty:
        raise NotTestable("It needs high or low units, and a factor other than 1.")
    largest = indices.loc[indices.groupby("group")["change"].idxmax()]
    sizes = "; ".join(
        f"{row.group} units {row.change:.3f} ({row.layer}, factor {row.factor:g}, "
        f"{GREY_NAMES[str(row.grey)]}, {row.n} units)"
        for row in largest.itertuples()
    )
    return Finding(
        _test_majority_in_any_group(indices["changed"], indices["n"]),
        f"The largest median size of change: {sizes}. Criterion: most units of a group change by "
        f"{MIN_INDEX_CHANGE} or more, in a sign test that allows for the number of groups.",
    )


def _test_majority_in_any_group(changed_counts: pd.Series, unit_counts: pd.Series) -> Outcome:
    """Run a Bonferroni-corrected sign test of whether most units changed in any group."""
    if stats.binom.sf(changed_counts - 1, unit_counts, 0.5).min() < 0.025 / len(unit_counts):
        return True
    return False if stats.binom.cdf(changed_counts, unit_counts, 0.5).max() < 0.025 else None


def check_accuracy(accuracy: pd.DataFrame | None, class_count: int) -> Finding:
    if accuracy is None:
        raise NotTestable(NO_LABELS_MESSAGE)
    baseline = accuracy[(accuracy["model"] == PRETRAINED) & (accuracy["condition"] == UNCHANGED)]
    scores = ", ".join(
        f"{row.metric} {row.share:.1%} ({row.low:.1%} to {row.high:.1%})"
        for row in baseline.itertuples()
    )
    in_set = baseline.set_index("metric").loc["top-1 in set"]
    return Finding(
        is_effect_present(in_set["low"] - 1 / class_count, in_set["high"] - 1 / class_count, 0.05),
        f"Of {in_set['n']:,} images, with 95% intervals: {scores}. Criterion: the interval of "
        f"top-1 in set lies above a guess among their {class_count} classes.",
    )


def check_fine_tuning_effect(changes: pd.DataFrame) -> Finding:
    """Compare each condition with the control, because any fine-tuning changes the index."""
    is_control, unit_keys = changes["model"] == CONTROL, ["layer", "unit", "grey"]
    paired = changes[~is_control].merge(
        changes[is_control], on=unit_keys, suffixes=("", "_control")
    )
    if paired.empty:
        raise NotTestable("No unit is active before and after fine-tuning.")
    distance = (paired["index"] - paired["index_control"]).abs()
    groups = distance.groupby([paired["model"], paired["grey"]], sort=False)
    means, intervals = (
        groups.mean(),
        [compute_t_interval(units, 0.05 / len(groups)) for _, units in groups],
    )
    sizes = "; ".join(f"{m}, {GREY_NAMES[grey]}: {size:.3f}" for (m, grey), size in means.items())
    return Finding(
        combine_any(
            *(
                is_above_threshold(interval.low, interval.high, MIN_INDEX_CHANGE)
                for interval in intervals
            )
        ),
        f"Mean distance from the index after fine-tuning on unchanged images: {sizes}. "
        f"Criterion: for one of them, the interval over units lies above {MIN_INDEX_CHANGE}.",
    )
