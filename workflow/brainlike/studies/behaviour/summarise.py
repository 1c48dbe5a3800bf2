"""Compare the readers' evidence with the human decisions, and evaluate the claims."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from brainlike.benchmarks.decisions import GROUPS, IN_VOCABULARY, MIN_GROUP_SIZE
from brainlike.core.tables import Table
from brainlike.fits.results import ModelResults, load_models
from brainlike.report.summarise import SummaryStep
from brainlike.studies.behaviour.claims import evaluate_claims
from brainlike.studies.behaviour.estimates import compute_curves, compute_estimates


class CompareDecisions(SummaryStep):
    item_table: Table
    excluded: Table
    evidence: Table
    metrics: list[Path]
    dataset: str
    credit: str
    language: str
    resamples: int
    min_accuracy: float
    seed: int

    def run(self) -> None:
        items, data = self.item_table.merge(self.evidence, on="text", validate="1:1"), self.dataset
        readers = load_models(self.metrics, self.min_accuracy)
        estimates = compute_estimates(items, self.resamples, self.seed)
        self.write(
            estimates=estimates.assign(data=data), curves=compute_curves(items).assign(data=data)
        )
        claims = evaluate_claims(
            estimates, data, [name for name, r in readers.items() if r.flagged]
        )
        summary = estimates.assign(dataset=f"{data}: " + estimates["group"])
        self.write_summary(summary, claims, *self._describe_methods(items, readers))

    def _describe_methods(
        self, items: pd.DataFrame, readers: Mapping[str, ModelResults]
    ) -> tuple[list[str], list[str]]:
        counts = items["group"].value_counts().reindex(GROUPS, fill_value=0)
        notices = [
            f"The {name} reader failed to learn ({reader.accuracy:.0%} right), and supports no "
            "claim."
            for name, reader in readers.items()
            if reader.flagged
        ]
        notices += [
            f"The {n} {group} are not analysed: a group needs {MIN_GROUP_SIZE} items."
            for group, n in counts.items()
            if 0 < n < MIN_GROUP_SIZE
        ]
        if self.dataset == "simulated":
            notices.append("The decisions are simulated: their effects were set, not measured.")
        if items["guessed"].any():
            notices.append(
                "The table has no `lexicality` column, so only the word list's common words are "
                "tested, and nothing counts as a pseudoword. Add the column to test the rest."
            )

        source = {"flp": self.credit, "user": "Your table", "simulated": "Simulated decisions"}
        group_sizes = ", ".join(f"{n:,} {group}" for group, n in counts.items())
        exclusions = "; ".join(
            f"{reason} ({n:,})" for reason, n in self.excluded["reason"].value_counts().items()
        )
        words = items[items["group"] == IN_VOCABULARY]
        accuracies = " ".join(
            f"The {name} reader ({reader.metrics['label']}) reads {reader.accuracy:.1%} of "
            f"held-out images, and {(words[f'{name} answer'] == words['text']).mean():.1%} of "
            "the in-vocabulary words as rendered here."
            for name, reader in readers.items()
        )
        methods = [
            f"{source[self.dataset]}. Language: {self.language}. Tested: {group_sizes}. "
            f"Excluded: {exclusions or 'nothing'}.",
            "Two readers were trained on the tested words, or on a random sample if these were "
            "too many, and never on a pseudoword of the table. The balanced reader saw frequent "
            f"words more often, the uniform reader all equally often. {accuracies}",
            "Each item was shown once, with unit noise and the batch-norm statistics from "
            "training. Evidence is the highest logit minus the mean logit. Methods called norm use "
            "the paper's output activity instead. The untrained network has the same shape and "
            "random weights.",
            "auc is the probability that a word gets more evidence than a pseudoword; the human "
            "auc is what the error rates imply under equal variances. r is Pearson's, with "
            "reaction time (rt) or error rate (err). partial_r removes the covariates: log "
            "frequency (words only), length and log(1 + neighbours at edit distance 1), each with "
            "its square. added_r2 is the fraction of variance explained beyond them. An effect is "
            "a standardised slope in one regression on all three, of the human time or of a "
            "network's evidence against the right answer, so positive means harder for both.",
            f"Intervals are 95% over items: from {self.resamples:,} paired bootstrap resamples, "
            "or analytic for auc. They leave out the variation between trainings and are not "
            "corrected for the number of claims. The figure's table and estimates.tsv have them "
            "all.",
        ]
        return methods, notices
