"""Aggregate the scores of individual fits, and write the verdicts and the report's text."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from brainlike.core.step import Json
from brainlike.core.tables import Table
from brainlike.report.summarise import SummaryStep
from brainlike.studies.trace.claims import evaluate_claims
from brainlike.studies.trace.settings import TEST_BLOCK_COUNT, TraceSweepConfig

METRICS = ["fidelity", "bottleneck_accuracy", "specificity", "reconstruction_accuracy"]
_GROUP_COLUMNS = ["dataset", "method", "bottleneck", "truncation"]


def average_replicates(scores: pd.DataFrame) -> pd.DataFrame:
    """Average by participant if a dataset has several, and otherwise by fold or resampling."""
    is_group = scores.groupby("dataset")["participant"].transform("nunique") > 1
    scores = scores.assign(replicate=scores["participant"].where(is_group, scores["repeat"]))
    means = scores.groupby([*_GROUP_COLUMNS, "replicate"], sort=False)
    return means[["training_samples", *METRICS, "silhouette"]].mean().reset_index()


def average_independent_replicates(scores: pd.DataFrame) -> pd.DataFrame:
    """Average by replicates that share no test sample: participants, test blocks or folds.

    Each test block uses different training resamplings, if there are enough of them.
    """
    units, metrics = [], [*METRICS, "silhouette"]
    for _, rows in scores.groupby("dataset", sort=False):
        if rows["participant"].nunique() > 1:
            units.append(rows.assign(replicate=rows["participant"]))
        elif rows["blocks"].all():
            repeat_counts = rows.groupby(_GROUP_COLUMNS)["repeat"].transform("nunique")
            for block in range(TEST_BLOCK_COUNT):
                block_rows = rows[
                    (repeat_counts < TEST_BLOCK_COUNT)
                    | (rows["repeat"] % TEST_BLOCK_COUNT == block)
                ]
                block_scores = {metric: block_rows[f"{metric}/{block}"] for metric in metrics}
                units.append(block_rows.assign(replicate=block, **block_scores))
        else:
            units.append(rows.assign(replicate=rows["fold"]))
    groups = pd.concat(units).groupby([*_GROUP_COLUMNS, "replicate"], sort=False)
    return groups[metrics].mean().reset_index()


def compute_curves(table: pd.DataFrame) -> pd.DataFrame:
    """Return the mean, standard deviation and count of the replicates for each metric."""
    long = table.melt([*_GROUP_COLUMNS, "training_samples"], METRICS, "metric")
    groups = long.dropna(subset="value").groupby([*_GROUP_COLUMNS, "metric"], sort=False)
    statistics = groups["value"].agg(mean="mean", sd="std", n="count")
    return statistics.assign(training_samples=groups["training_samples"].mean()).reset_index()


def select_summary_metrics(means: pd.DataFrame, bottleneck: int) -> pd.DataFrame:
    """Select the metrics at `bottleneck`, without truncation and at the largest truncation."""
    is_endpoint = means["truncation"].isin([0, means["truncation"].max()])
    rows = means[is_endpoint & means["bottleneck"].isin([0, bottleneck])]
    rows = rows.sort_values("truncation", kind="stable")
    metric = rows["metric"].where(rows["truncation"] == 0, rows["metric"] + "_truncated")
    return rows[["dataset", "method"]].assign(metric=metric, value=rows["mean"])


def describe_methods(
    metadata: Sequence[Mapping[str, Any]], design: TraceSweepConfig
) -> tuple[list[str], list[str]]:
    """Return the report's methods paragraphs and notices."""
    recipe, max_truncation = design.recipe, max(design.truncations)
    notices = []
    for entry in metadata:
        if "simulated" in entry["dataset"]:
            notices.append(f"{entry['dataset']} is simulated.")
        if entry["shuffled"]:
            notices.append(
                f"{entry['dataset']} has no `run` column, so its folds are shuffled samples. If "
                "neighbouring samples are correlated, as scans are, its scores are inflated."
            )
    methods = [
        f"Each network has {recipe.hidden:,} tanh units on either side of a linear bottleneck. "
        f"TRACE's loss is the mean squared error plus {design.classifier_weight:g} times the "
        "cross-entropy of a linear classifier on the bottleneck. The matched autoencoder (AE) has "
        "the same initial weights and batches, without that term. The VAE's Gaussian decoder uses "
        f"its reconstruction error as variance. Its KL divergence has weight {design.kl_weight:g}. "
        "It is scored at its posterior mean. "
        f"Adam runs for {recipe.epochs:,} epochs or {recipe.max_steps:,} "
        f"steps, whichever is less, with batches of up to {recipe.batch_size} and a learning "
        f"rate that falls from {recipe.learning_rate:g} to zero. These settings and the "
        "metrics' definitions were not checked against the paper's methods section.",
        "All scores are on held-out samples. Fidelity is the mean correlation of a sample with its "
        "reconstruction. Specificity is the mean correlation of reconstructions within a class, "
        "minus that between classes. Both accuracies come from a new logistic regression, fitted "
        f"on the method's own training samples, which are at most {design.readout_samples:,}. The "
        "method `input` is the samples themselves.",
        f"The summary is for a bottleneck of {design.truncation_bottleneck}. Its `_truncated` "
        f"metrics are means over {design.resamplings} draws that remove {100 * max_truncation:g}% "
        "of each class's training samples, but leave at least two. The verdicts' intervals are "
        "over participants, or else over disjoint blocks of the test samples.",
        *(
            f"{entry['dataset']} {entry['participant']}".strip() + f": {entry['notes']}"
            for entry in metadata
        ),
    ]
    return methods, notices


class SummariseTrace(SummaryStep):
    """Combine the scores of all datasets, and evaluate the paper's claims."""

    scores: list[Table]
    metadata: list[Json]
    design: TraceSweepConfig
    image_datasets: list[str]
    brain_datasets: list[str]
    short: bool
    """Whether the networks get fewer steps than at the paper's scale."""

    def run(self) -> None:
        bottleneck = self.design.truncation_bottleneck
        names = ["dataset", "participant"]
        keys = [(entry["dataset"], entry["participant"]) for entry in self.metadata]
        scores = pd.concat(self.scores, keys=keys, names=names)
        scores = scores.reset_index(names).reset_index(drop=True)
        means = compute_curves(average_replicates(scores))
        units = average_independent_replicates(scores)
        claims = evaluate_claims(
            units, self.image_datasets, self.brain_datasets, bottleneck, short=self.short
        )
        self.write(scores=scores.filter(regex="^[^/]*$").drop(columns="blocks"), curves=means)
        methods, notices = describe_methods(self.metadata, self.design)
        self.write_summary(select_summary_metrics(means, bottleneck), claims, methods, notices)
