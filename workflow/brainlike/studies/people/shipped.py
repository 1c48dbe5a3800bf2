"""Save and load a reader's resampled scores, so that other studies need not train it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from brainlike.benchmarks.benchmark import Benchmark
from brainlike.core.files import hash_json
from brainlike.scoring.score import Score


class ModelResult(NamedTuple):
    """A model's results on one benchmark, over all its training seeds."""

    scores: dict[str, Score]
    signed_values: dict[str, float]
    """For a correlation whose layer was negated: the correlation of the layer itself."""
    curve: pd.DataFrame | None = None
    accuracy: float | None = None
    """A reader's lowest accuracy, on held-out images or on the benchmark's words."""
    seed_count: int = 1


def hash_benchmark(benchmark: Benchmark) -> str:
    """Hash the items, split and resampling, which paired scores must have in common."""
    split, texts = benchmark.split, benchmark.items.filter(["text", "other"]).to_numpy().tolist()
    return hash_json([texts, split.test_mask.tolist(), split.n_resamples, split.seed])


def save_results(path: Path, results: dict[str, ModelResult]) -> None:
    """Save one model's `results`, whose keys are from `hash_benchmark`."""
    arrays: dict[str, Any] = {}
    metadata = {}
    for key, result in results.items():
        for metric, score in result.scores.items():
            arrays[f"{key} {metric}"] = np.asarray(score.samples, np.float32)
        metadata[key] = result._asdict() | {
            "scores": {metric: score.selected_layer for metric, score in result.scores.items()},
            "curve": None if result.curve is None else result.curve.to_dict("list"),
        }
    np.savez_compressed(path, allow_pickle=False, metadata=json.dumps(metadata), **arrays)


def load_result(path: Path, benchmark: Benchmark) -> ModelResult | None:
    """Return the saved result, or None if `path` has none with these items and resamples."""
    key = hash_benchmark(benchmark)
    with np.load(path, allow_pickle=False) as arrays:
        if not (entry := json.loads(arrays["metadata"].item()).get(key)):
            return None
        scores = {
            metric: Score.from_samples(arrays[f"{key} {metric}"].astype(float), selected_layer=name)
            for metric, name in entry["scores"].items()
        }
    curve = entry["curve"] and pd.DataFrame(entry["curve"])
    return ModelResult(**entry | {"scores": scores, "curve": curve})
