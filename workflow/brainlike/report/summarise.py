"""The base step that writes the inputs of a companion study's report."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from brainlike.core.files import write_json
from brainlike.core.step import Step
from brainlike.core.verdicts import ClaimResult, build_claims_table


class SummaryStep(Step):
    tiny: bool

    def write_summary(
        self,
        summary: Any,
        claims: Iterable[ClaimResult],
        methods: Iterable[str],
        notices: Iterable[str],
        **opening: Any,
    ) -> None:
        """Write `summary.tsv`, `claims.tsv` and `about.json`.

        Parameters
        ----------
        summary : DataFrame or iterable of records
            The columns `dataset, method, metric, value`.
        claims
            The rows of the claims table.
        methods, notices
            The paragraphs of the methods section, and the warnings at the top of the report.
        **opening
            What the report opens with: `answer` (sentences) and `table` (rows, the header first).
        """
        table = pd.DataFrame(summary, columns=["dataset", "method", "metric", "value"])
        self.write(summary=table, claims=build_claims_table(claims, tiny=self.tiny))
        texts = {"methods": list(methods), "notices": list(dict.fromkeys(notices))}
        write_json(self.output("about"), {"version": 1} | texts | opening)
