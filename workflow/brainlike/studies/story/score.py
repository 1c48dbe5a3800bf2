"""Score each representation on each participant, with time-shift nulls and controls."""

import logging
from collections.abc import Iterator
from dataclasses import field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.files import write_json
from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.studies.story import controls, representations, validation
from brainlike.studies.story.alignment import compute_hrf_weights, compute_last_word_weights
from brainlike.studies.story.mapping import (
    CrossValidatedRidge,
    CrossValidationScheme,
    compute_null_shifts,
)
from brainlike.studies.story.representations import HIDDEN, MEMORY, WORD_RATE, RepresentationKey
from brainlike.studies.story.scans import ParticipantScans, read_scans
from brainlike.studies.story.settings import ScanEncodingConfig, StorySource

MAX_CONTROL_TARGETS = 200  # targets per participant in the null and the controls
log = logging.getLogger(__name__)


def fit_features(
    states: Iterator[tuple[RepresentationKey, np.ndarray]],
    offsets: np.ndarray,
    scheme: CrossValidationScheme,
    delay: float | None,
    window: int,
) -> dict[RepresentationKey, CrossValidatedRidge]:
    """Fit a ridge model for each representation. Word rate is keyed by `window` and seed 0."""
    times = scheme.timing.times
    hrf_weights = compute_hrf_weights(offsets, times)
    weights = hrf_weights if delay is None else compute_last_word_weights(offsets, times, delay)
    # Without centring, the convolved mean of a unit would be proportional to the word rate.
    fits = {key: scheme.fit(weights @ (x - x.mean(axis=0, dtype=float))) for key, x in states}
    fits[RepresentationKey(WORD_RATE, window, 0)] = scheme.fit(hrf_weights.sum(axis=1)[:, None])
    return fits


class ParticipantScores(NamedTuple):
    scores: pd.DataFrame
    """`method, window, seed, r, cosine`."""
    nulls: pd.DataFrame
    """`method, window, shift, r, cosine`, as means over seeds."""
    regions: pd.DataFrame
    """`method, region, targets, r`, at the main window."""
    maps: dict[str, np.ndarray]
    """One value per target, keyed by file name."""


def subsample_targets(values: np.ndarray) -> np.ndarray:
    """Select evenly spaced targets. Their mean is noisier, so the null is conservative."""
    target_count = values.shape[1]
    indices = np.linspace(0, target_count - 1, min(target_count, MAX_CONTROL_TARGETS))
    return values[:, indices.round().astype(int)]


def score_participant(
    scans: ParticipantScans,
    fits: dict[RepresentationKey, CrossValidatedRidge],
    scheme: CrossValidationScheme,
    shifts: np.ndarray,
    window: int,
) -> ParticipantScores:
    """Score every model on one participant's scans, both aligned and shifted by `shifts`.

    Region scores and maps are computed for `window` only.
    """
    keys, models = pd.DataFrame(list(fits)), list(fits.values())
    r, cosine = scheme.score(models, scans.values[:, None])
    shifted = scheme.rotate(subsample_targets(scans.values), shifts)
    null_r, null_cosine = scheme.score(models, shifted)
    nulls = keys.merge(pd.DataFrame({"shift": shifts}), how="cross").assign(
        r=null_r.mean(axis=2).ravel(), cosine=null_cosine.ravel()
    )
    rows_by_method = {
        m: keys.index[(keys["method"] == m) & (keys["window"] == window)]
        for m in representations.order_methods(keys["method"])
    }
    by_target = pd.DataFrame({m: r[rows, 0].mean(axis=0) for m, rows in rows_by_method.items()})
    region_names = pd.Series(scans.regions, name="region").replace("", None)
    groups = by_target.groupby(region_names, sort=False)
    regions = groups.mean().assign(targets=groups.size()).reset_index()
    maps = {}
    if scans.grid:
        y_true, example = scheme.filter_scans(scans.values), scheme.example_index
        for method in representations.MAPPED_METHODS:
            maps[representations.get_map_name("r", method)] = by_target[method].to_numpy()
        maps[representations.get_map_name("real")] = y_true[example].copy()
        for method in (MEMORY, HIDDEN):
            y_pred = [models[row].predict(y_true)[example].copy() for row in rows_by_method[method]]
            maps[representations.get_map_name("predicted", method)] = np.mean(y_pred, axis=0)
    scores = keys.assign(r=r.mean(axis=(1, 2)), cosine=cosine[:, 0])
    regions = regions.melt(["region", "targets"], var_name="method", value_name="r")
    return ParticipantScores(scores, _average_nulls(nulls), regions, maps)


def _average_nulls(nulls: pd.DataFrame) -> pd.DataFrame:
    groups = nulls.groupby(["method", "window", "shift"], sort=False)
    return groups[["r", "cosine"]].mean().reset_index()


class ScoreStory(Step):
    """Fit and score the encoding models, and write the scores, maps and controls."""

    words: Table
    states: list[Path]
    pretrained: list[Path] = field(default_factory=list)
    source: StorySource
    mapping: ScanEncodingConfig
    window: int
    seed: int

    def run(self) -> None:
        source, mapping, window, seed = self.source, self.mapping, self.window, self.seed
        words, timing = self.words, validation.read_common_timing(source)
        scan_mask = validation.select_scored_scans(timing, words, mapping)
        scheme = CrossValidationScheme(timing[scan_mask], mapping, seed)
        states = chain(*map(representations.read_states, (self.states, self.pretrained)))
        fits = fit_features(states, words["offset"].to_numpy(), scheme, mapping.delay, window)
        shifts = compute_null_shifts(scan_mask.sum(), mapping.shifts)

        tables, subsamples, region_time_courses, exclusions = {}, [], [], []
        for name, path in source.scans.items():
            all_scans = read_scans(path, source)
            scans, excluded_regions = validation.select_valid_targets(all_scans, scan_mask)
            for reason, regions in excluded_regions.items():
                description = "voxels" if scans.grid else ", ".join(regions)
                description = description if scans.values.size else "everything"
                exclusions.append((name, description, len(regions), reason))
                log.warning("%s: excluded %s (%d): %s", *exclusions[-1])
            if not scans.values.size:
                continue
            result = score_participant(scans, fits, scheme, shifts, window)
            log.info("%s: scored %d regions or voxels", name, len(scans.regions))
            tables[name] = result._replace(maps={})
            subsamples.append(subsample_targets(scans.values))
            if scans.grid:
                (directory := self.output("maps") / name).mkdir(parents=True)
                for file_name, values in result.maps.items():
                    scans.grid.to_image(values).to_filename(directory / file_name)
            else:
                region_time_courses.append(all_scans.values)
        if not tables:
            raise InputError("story.scans: every participant has constant or missing data.")

        def concatenate_participants(table_name: str) -> pd.DataFrame:
            frames = {name: getattr(result, table_name) for name, result in tables.items()}
            return pd.concat(frames, names=["participant"]).reset_index(level=0)

        scores, region_scores, nulls = map(concatenate_participants, ("scores", "regions", "nulls"))
        self.write(scores=scores, regions=region_scores, nulls=_average_nulls(nulls))
        columns = ["participant", "left_out", "targets", "reason"]
        self.write(exclusions=pd.DataFrame(exclusions, columns=columns))
        late_words = words["onset"] > timing.times[-1] + timing.repetition_time
        counts = {"participants": len(tables), "scans": len(scan_mask)}
        counts |= {"scored": int(scan_mask.sum()), "shifts": len(shifts)}
        counts["late_words"] = int(late_words.sum())
        write_json(self.output("counts"), counts)
        control_tables = [controls.score_uninformative_features(subsamples, scheme, seed)]
        if len(region_time_courses) > 1:
            raw = np.stack(region_time_courses, axis=1)
            for stage, cohort in [("raw", raw), ("filtered", scheme.filter_scans(raw[scan_mask]))]:
                r = pd.DataFrame(controls.compute_inter_subject_correlation(cohort)).mean()
                names = [f"other participants, {region}, {stage}" for region in source.regions]
                control_tables.append(pd.DataFrame({"method": names, "metric": "r", "value": r}))
        self.write(controls=pd.concat(control_tables))
