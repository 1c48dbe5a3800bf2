"""The published means of three MEG components in five conditions (van Vliet et al. 2022)."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from brainlike.benchmarks.dataset import Context, DataSet, Material
from brainlike.benchmarks.split import (
    DECISION_TIME,
    LayerValues,
    Split,
    predict_from_best_layer,
)
from brainlike.fits.profiles import PROFILES, has_three_stages, match_profile
from brainlike.recordings.published import CONDITIONS, MEANS
from brainlike.scoring.score import Score
from brainlike.stats.correlation import correlate, zscore
from brainlike.stimuli.display import StimulusRenderer
from brainlike.stimuli.frequencies import read_frequencies
from brainlike.stimuli.lexicon import select_lexicon
from brainlike.stimuli.steps import generate_paper_stimuli


class Meg(DataSet):
    title = "MEG condition means"
    language = "fi"
    paper_protocol = True
    ranked = False
    metrics: Mapping[str, str] = {
        "r": "mean r of three components",
        "profiles": "profiles in order",
    } | {f"r {name}": f"r, {name}" for name in MEANS}
    thresholds: Mapping[str, float] = {"profiles": 2.5}
    method = (
        "The means are digitised from van Vliet et al.'s 2022 preprint, and the stimuli are "
        "generated. r is the mean over type I, type II and N400m of the best layer's correlation "
        "with five means. profiles counts how many of the three a network's layers show, in that "
        "order. The halves have different stimuli, but the fifteen human means are the same in "
        "both, and the intervals cover only the stimuli. So this is a check, not a test."
    )

    def read(self, files: list[Path], context: Context) -> Material:
        frequencies = read_frequencies(self.language, context.lexicon)
        words = select_lexicon(frequencies, self.language, context.lexicon).frequencies
        # Rounded as in lexicon.tsv, so that the stimuli equal those of the reading study.
        lexicon = {word: float(f"{frequency:.8g}") for word, frequency in words.items()}
        stimuli = generate_paper_stimuli(
            lexicon,
            self.language,
            context.lexicon,
            StimulusRenderer(
                set("".join(lexicon)), context.canvas, context.rendering, context.seed
            ),
            per_condition=context.per_condition,
            lengths=context.lengths,
            seed=context.seed,
        )
        items = pd.DataFrame(stimuli)[["id", "text", "condition"]]
        quarters = items.groupby("condition").cumcount() % 4
        return Material(items.assign(taught=items["condition"] == "word", quarter=quarters))

    def score(self, data: Material, responses: LayerValues, split: Split) -> dict[str, Score]:
        condition, mask = data.items["condition"], split.validation_mask
        layers = responses.values.drop(columns=DECISION_TIME, errors="ignore")

        def resample_condition_means(values: np.ndarray) -> np.ndarray:
            """Return shape (n_conditions, 1 + n_resamples, ...)."""
            groups = {name: values[split.test_mask & (condition == name)] for name in CONDITIONS}
            return np.stack([split.draw_counts(len(g), n) @ g / len(g) for n, g in groups.items()])

        # The layer is selected by its condition means, as it is scored.
        validation = layers[mask].groupby(condition[mask]).transform("mean")
        averaged = responses._replace(values=pd.concat([validation, layers[~mask]]).sort_index())
        scores = {}
        for name, means in MEANS.items():
            y_true = condition.map(dict(zip(CONDITIONS, means, strict=True))).to_numpy(float)
            y_pred, layer = predict_from_best_layer(averaged, y_true, mask)
            samples = correlate(resample_condition_means(y_pred), means)
            scores[f"r {name}"] = Score.from_samples(samples, selected_layer=layer)
        mean = np.mean([score.samples for score in scores.values()], axis=0)
        profiles = [
            [match_profile(dict(zip(CONDITIONS, m, strict=True))) for m in resample]
            for resample in resample_condition_means(zscore(layers)).transpose(1, 2, 0).tolist()
        ]
        label = ", ".join(f"{n}: {p}" for n, p in zip(layers, profiles[0], strict=True) if p)
        counts = np.array([*map(count_ordered_profiles, profiles)], float)
        return {
            "r": Score.from_samples(mean),
            "profiles": Score.from_samples(counts, selected_layer=label),
        } | scores


def count_ordered_profiles(layer_profiles: list[str | None]) -> int:
    if has_three_stages(layer_profiles):
        return 3
    indices = [PROFILES.index(profile) for profile in layer_profiles if profile]
    return 2 if any(a < b for a, b in combinations(indices, 2)) else min(1, len(indices))
