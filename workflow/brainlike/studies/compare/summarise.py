"""The summary table of the comparison, and the methods and limitations of its report."""

from collections.abc import Iterator

import pandas as pd

from brainlike.core.tables import Table
from brainlike.core.verdicts import NOT_TESTABLE, ClaimResult, build_claim_result
from brainlike.fits.conclusions import describe_ranking_methods, list_ranking_notes
from brainlike.fits.ranks import BEYOND, OVERALL, WITHIN
from brainlike.recordings.metadata import RecordingMetadata
from brainlike.report.summarise import SummaryStep
from brainlike.studies.compare.claims import build_ranking_claims
from brainlike.studies.reading.claims.study import StudyResults
from brainlike.studies.reading.claims.verdicts import judge_claim

_RECORDINGS = {"simulated": "simulated recordings", "osf": "released MEG", "user": "recordings"}
_METHODS = {
    "compare_differences": "Intervals are at the level {level:.0%} and are not corrected. The "
    "Benjamini-Hochberg correction of the paired tests runs over all pairs for one component.",
    "compare_time": "Over time, each participant's component is correlated with each layer's "
    "activity. Sign-flip cluster tests run over time and neighbouring layers, across groups of "
    "stimuli and across participants, and a point gets the larger p.",
    "compare_rsa": "RSA over time is Spearman's correlation of the cosine distances between "
    "centred patterns.",
    "compare_robustness": "For robustness the same weights are measured again under each variant, "
    "and every claim about a network is evaluated again with its unchanged criterion.",
}


class SummariseComparison(SummaryStep):
    robustness: Table | None
    ranks: Table | None
    pairs: Table | None
    about: RecordingMetadata | None
    alpha: float
    covariates: list[str]
    skipped_figures: list[str]
    left_out: dict[str, str]

    def run(self) -> None:
        tables, methods = [], []
        notices = [f"Left out: `{name}`. {reason}" for name, reason in self.left_out.items()]
        if self.ranks is not None and self.about:
            tables.append(_build_summary(self.ranks, _RECORDINGS[self.about.data]))
            notices = _list_limitations(self.ranks, self.about) + notices
            methods = describe_ranking_methods(self.ranks, self.covariates)
        if self.robustness is not None:
            counts = self.robustness["survives"].value_counts()
            metrics = {"yes": "survive", "no": "change", NOT_TESTABLE: NOT_TESTABLE}
            rows = [("robustness", "verdicts", v, counts.get(k, 0)) for k, v in metrics.items()]
            tables.append(pd.DataFrame(rows, columns=["dataset", "method", "metric", "value"]))
        methods += [
            text.format(level=1 - self.alpha)
            for figure, text in _METHODS.items()
            if figure not in self.skipped_figures
        ]
        self.write_summary(pd.concat(tables), self._judge_claims(), methods, notices)

    def _judge_claims(self) -> Iterator[ClaimResult]:
        if self.ranks is None or self.pairs is None or self.about is None:
            return
        data, tables = self.about.data, {"ranks": self.ranks, "pairs": self.pairs}
        study = StudyResults({}, {}, {}, [], data, self.alpha, tables)
        for claim in build_ranking_claims(self.ranks):
            yield build_claim_result(claim.figure, claim.text, data, judge_claim, claim, study)


def _build_summary(ranks: pd.DataFrame, recordings: str) -> pd.DataFrame:
    fits = {fit: rows.set_index(["component", "model"]) for fit, rows in ranks.groupby("fit")}
    columns = ["rank", "accuracy", "score", "r", "low", "high"]
    columns += ["difference", "difference_low", "difference_high", "p_fdr"]
    wide = fits[OVERALL][columns].assign(r_within=fits[WITHIN]["r"])
    wide = wide.assign(r_beyond=fits[BEYOND]["r"]) if BEYOND in fits else wide
    table = wide.stack().dropna().rename_axis(["dataset", "method", "metric"])
    table = table.reset_index(name="value")
    return table.assign(dataset=f"{recordings}, " + table["dataset"])


def _list_limitations(ranks: pd.DataFrame, about: RecordingMetadata) -> list[str]:
    failed = ranks.loc[ranks["flagged"], "model"].unique()
    seed_count = ranks["seeds"].max()
    constant = ranks.loc[ranks["score"].isna() & (ranks["fit"] == OVERALL), "model"].unique()
    limits = {
        "The recordings are simulated. They hold five condition means and nothing within "
        "conditions, so the ranking says no more than those means do, and the condition alone "
        "is the true model.": about.data == "simulated",
        "These recordings have fewer than two individual participants. Intervals and clusters "
        "cover stimuli only, and do not generalize to other participants.": (
            about.participants or 1
        )
        < 2,
        "No model has two training seeds that learned, so the intervals apply to these "
        "networks only. Add the sweep of seeds, `shuffle`, to `compare.models`.": seed_count < 2
        and ranks["accuracy"].notna().any(),
        f"Failed to learn to read, and so supports no claim: {', '.join(failed)}.": len(failed),
        f"The same for every stimulus, and so without a fit: {', '.join(constant)}.": len(constant),
    }
    return [text for text, applies in limits.items() if applies] + list_ranking_notes(ranks)
