"""The verdicts of a study with user-defined conditions."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.core.verdicts import (
    ClaimResult,
    Finding,
    NotTestable,
    build_claim_result,
    build_claims_table,
)
from brainlike.fits.conclusions import judge_models
from brainlike.recordings.metadata import RecordingMetadata


def _check_contrast(row: Any, alpha: float) -> Finding:
    difference = f"The difference is {row.difference:+.2f} z".replace("-", "−")
    if pd.isna(row.p_fdr):
        raise NotTestable(f"{difference}, without a test. {row.note}".removesuffix("."))
    return Finding(
        row.p_fdr < alpha or None,
        f"{difference}; corrected p = {row.p_fdr:.2g}",
    )


class JudgeCustomStudy(Step):
    about: RecordingMetadata | None
    ranks: Table | None
    encoding: Table | None
    contrasts: Table | None
    alpha: float
    tiny: bool

    def run(self) -> None:
        self.write(claims=build_claims_table(self._judge_claims(), tiny=self.tiny))

    def _judge_claims(self) -> Iterator[ClaimResult]:
        if self.about is None:
            return
        data, primary = self.about.data, self.about.primary
        for row in [] if self.contrasts is None else self.contrasts.itertuples():
            claim = f"{row.component} differs between {row.first} and {row.second}"
            yield build_claim_result("figure1", claim, data, _check_contrast, row, self.alpha)
        if self.ranks is not None:
            yield from judge_models(primary, self.ranks, self.encoding, self.alpha)
