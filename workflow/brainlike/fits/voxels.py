"""Score a model's features against every voxel, region by region."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.fits.observations import build_units
from brainlike.fits.patterns import load_patterns
from brainlike.recordings.beta_images import save_map
from brainlike.recordings.voxels import VoxelSet, load_voxel_sets
from brainlike.scoring.encoding import score_encoding
from brainlike.scoring.score import Score
from brainlike.scoring.validation import DegenerateInputError
from brainlike.stats.correlation import residualize
from brainlike.stats.hypothesis_tests import correct_fdr
from brainlike.stimuli.conditions import Design

_MAX_DESCRIBED_REGIONS = 3


class ScoreVoxels(Step):
    """Write a model's score in each region, and maps of its held-out r and of the noise ceiling."""

    model: str
    patterns: Path
    voxels: Path
    design: Design
    covariates: Table | None
    seed: int

    def run(self) -> None:
        self.output("maps").mkdir(parents=True, exist_ok=True)
        tables = [self._score_set(*entry) for entry in load_voxel_sets(self.voxels).items()]
        self.write(regions=pd.concat(tables).assign(data="user"))

    def _score_set(self, name: str, voxel_set: VoxelSet) -> pd.DataFrame:
        ids = voxel_set.ids
        layers, covariates = load_patterns(self.patterns, ids), None
        if self.covariates is not None:
            covariates = self.covariates.set_index("id").loc[ids].to_numpy()
        groups = build_units(self.design, ids)
        codes, repeat_ceilings = map(voxel_set.load_voxel_array, ("regions", "ceilings"))
        r, ceilings = np.full((2, len(codes)), np.nan)
        rows = []
        for index, region in enumerate(voxel_set.regions):
            responses, mask = voxel_set.load_responses(index), codes == index
            try:
                score = score_encoding(layers, responses, covariates, groups, self.seed)
            except DegenerateInputError as error:  # as for a region outside the field of view
                score = Score(np.nan, note=str(error))
            if len(responses) == 1 and np.isfinite(repeat_ceilings[mask]).any():
                values = _adjust_ceilings(repeat_ceilings[mask], responses[0], covariates)
                score = replace(score, noise_ceiling=np.nanmean(values), per_target_ceiling=values)
            r[mask], ceilings[mask] = score.per_target, score.per_target_ceiling
            rows.append(
                {
                    "model": self.model,
                    "participant": name,
                    "region": region,
                    "voxels": np.isfinite(r[mask]).sum(),
                    "r": score.value,
                    "low": score.interval[0],
                    "high": score.interval[1],
                    "p": score.p_value,
                    "noise_ceiling": score.noise_ceiling,
                    "layer": score.selected_layer,
                    "note": score.note,
                }
            )
        save_map(self.output("maps") / f"{name}_r", voxel_set.grid, r)
        if np.isfinite(ceilings).any():
            save_map(self.output("maps") / f"{name}_ceiling", voxel_set.grid, ceilings)
        table = pd.DataFrame(rows).astype({"p": float, "noise_ceiling": float})
        table.insert(table.columns.get_loc("p") + 1, "p_fdr", correct_fdr(table["p"]))
        return table


def _adjust_ceilings(
    ceilings: np.ndarray, scores: np.ndarray, covariates: np.ndarray | None
) -> np.ndarray:
    """Return the ceilings of z-scores once the covariates, which explain no noise, are removed."""
    if covariates is None:
        return ceilings
    scores = np.nan_to_num(scores)
    with np.errstate(divide="ignore", invalid="ignore"):
        residual_fraction = residualize(scores, covariates).var(axis=0) / scores.var(axis=0)
        return np.sqrt((1 - (1 - ceilings**2) / residual_fraction).clip(min=0))


def describe_region_scores(tables: list[pd.DataFrame]) -> list[str]:
    """Return a paragraph on the best model in each of the best predicted regions."""
    scored = pd.concat(tables).dropna(subset="r")
    means = scored.groupby(["region", "model"])["r"].mean().sort_values(ascending=False)
    best = means.groupby("region").head(1)
    sentences = []
    for (region, model), r in best.head(_MAX_DESCRIBED_REGIONS).items():
        rows = scored[(scored["region"] == region) & (scored["model"] == model)]
        details, row = [f"mean held-out r = {r:+.2f}"], rows.iloc[0]
        if len(rows) > 1:
            details.append(f"{rows['r'].min():+.2f} to {rows['r'].max():+.2f} in participants")
        elif np.isfinite(row["low"]):
            details.append(f"interval {row['low']:+.2f} to {row['high']:+.2f}")
        if rows["noise_ceiling"].notna().any():
            details.append(f"noise ceiling {rows['noise_ceiling'].mean():.2f}")
        values = ", ".join(details).replace("-0.", "−0.")
        sentences.append(f"Voxel by voxel, {model} has the highest score in {region} ({values}).")
    if len(best) > _MAX_DESCRIBED_REGIONS:
        sentences.append(f"These are the {len(sentences)} best predicted of {len(best)} regions.")
    return [" ".join([*sentences, "The other results are of a region's mean response."])]
