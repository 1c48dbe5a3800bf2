"""Write the group scores, the verdicts and the report's text."""

import pandas as pd

from brainlike.core.step import Json
from brainlike.core.tables import Table
from brainlike.report.summarise import SummaryStep
from brainlike.studies.story.claims import evaluate_claims
from brainlike.studies.story.report_text import SIMULATION_WARNING, describe_methods, list_notices
from brainlike.studies.story.representations import order_methods
from brainlike.studies.story.results import (
    build_group_table,
    build_region_table,
    collect_group_scores,
)
from brainlike.studies.story.settings import StoryConfig

_COLUMN_LABELS = {"low": "95% low", "high": "95% high", "null": "time-shifted"}


class SummariseStory(SummaryStep):
    scores: Table
    nulls: Table
    regions: Table
    exclusions: Table
    controls: Table
    networks: list[Table]
    counts: Json
    metadata: Json
    story: StoryConfig
    dataset: str
    data: str
    credits: list[str]
    alpha: float

    def run(self) -> None:
        window, metric, data = self.story.window, self.story.metric, self.data
        networks = pd.concat(self.networks)
        failed = set(networks.query("not story_perplexity < frequency_perplexity")["model"])

        results = {m: collect_group_scores(self.scores, self.nulls, m) for m in ("r", "cosine")}
        group = pd.concat([build_group_table(scores, name) for name, scores in results.items()])
        regions = build_region_table(self.regions)
        self.write(group=group.assign(data=data), group_regions=regions.assign(data=data))
        claims = evaluate_claims(results[metric], window, metric, self.alpha, data, failed)

        main = group[group["window"] == window].set_index(["method", "metric"])
        names = order_methods(group["method"])
        rows = [(m, name, main.loc[(m, name), "value"]) for name in results for m in names]
        for column in ("low", "high", "null", "p"):
            name = f"{metric}, {_COLUMN_LABELS.get(column, column)}"
            rows += [(m, name, main.loc[(m, metric), column]) for m in names]
        means = networks.drop(columns="seed").groupby("model", sort=False).mean()
        training_metrics = means.rename_axis(index="method", columns="metric").stack()
        dataset = self.dataset
        summary = {
            dataset: pd.DataFrame(rows, columns=["method", "metric", "value"]).dropna(),
            f"{dataset} controls": self.controls,
            f"{dataset} language models": training_metrics.reset_index(name="value"),
        }
        warnings = [SIMULATION_WARNING] * (data == "simulated")
        warnings += list_notices(self.story.mapping, self.exclusions, failed, self.counts)
        paragraphs = [*describe_methods(self.story, self.metadata, self.counts), *self.credits]
        table = pd.concat(summary, names=["dataset"]).reset_index(level=0)
        self.write_summary(table, claims, paragraphs, warnings + self.metadata["notes"])
