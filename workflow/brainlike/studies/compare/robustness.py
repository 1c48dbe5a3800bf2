"""Test whether each verdict is unchanged under other measurement settings."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from brainlike.core.tables import Table
from brainlike.core.verdicts import NOT_RUN, NOT_TESTABLE, build_claims_table
from brainlike.fits.steps import RankModels
from brainlike.studies.compare.claims import build_ranking_claims
from brainlike.studies.reading.claims.verdicts import CLAIMS, JudgeStep

log = logging.getLogger(__name__)

_NO_PROBES = "Figure 7's stimuli are not one set, so they have only the running statistics."
_UNTESTED = (NOT_TESTABLE, NOT_RUN)


def build_robustness_table(
    default: pd.DataFrame, variants: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """Join claims tables with the same rows. `survives` considers only the testable variants."""
    verdicts = pd.DataFrame({name: claims["verdict"] for name, claims in variants.items()})
    tested = ~verdicts.isin(_UNTESTED)
    changed = (tested & verdicts.ne(default["verdict"], axis=0)).any(axis=1)
    is_testable = ~default["verdict"].isin(_UNTESTED) & tested.any(axis=1)
    evidence = {f"evidence_{name}": claims["evidence"] for name, claims in variants.items()}
    return default[["figure", "claim", "verdict"]].assign(
        **verdicts,
        survives=changed.map({False: "yes", True: "no"}).where(is_testable, "not testable"),
        data=default["data"],
        evidence=default["evidence"],
        **evidence,
    )


class JudgeRobustness(RankModels, JudgeStep):
    variants: list[str]
    probes: dict[str, Table]
    """By variant, with the key `final` for the default settings."""

    def run(self) -> None:
        claims, ranks = {}, []
        for variant in (None, *self.variants):
            name, models, tables = variant or "usual", self.load_activity(variant), {}
            # Figure 1 shows no network.
            selected_claims = [claim for claim in CLAIMS if claim.figure != "figure1"]
            if not self.primary_responses.empty:
                tables = {"responses": self.primary_responses} | self.rank_magnitudes(
                    models, variant
                )._asdict()
                ranks.append(tables["ranks"].assign(variant=name))
                suffix = ", by magnitude" * self.has_user_data
                selected_claims += build_ranking_claims(tables["ranks"], suffix)
            probes = (
                {"final": self.probes[key]} if (key := variant or "final") in self.probes else {}
            )
            skipped = {"figure7": _NO_PROBES} if variant == "batch_norm" else {}
            results = replace(self, missing=self.missing | skipped).judge(
                models, tables, probes, selected_claims
            )
            claims[name] = build_claims_table(results, tiny=self.tiny)
            log.info("Evaluated the claims for variant %s", name)
        self.write(robustness=build_robustness_table(claims.pop("usual"), claims))
        if ranks:
            self.write(ranks=pd.concat(ranks))
