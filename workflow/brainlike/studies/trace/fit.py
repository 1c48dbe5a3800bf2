"""Run the bottleneck and truncation sweeps on one data matrix, with a cache of finished fits."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from brainlike.core.files import hash_file, hash_json, open_atomic
from brainlike.core.legacy_keys import get_legacy_trace_keys
from brainlike.core.schema import serialize
from brainlike.core.step import Step
from brainlike.core.store import CacheKey, get_cache_path, validate_cache_file
from brainlike.networks.device import select_device
from brainlike.studies.trace.samples import load_samples
from brainlike.studies.trace.settings import TraceSweepConfig
from brainlike.studies.trace.sweeps import FITTING_VERSION, TraceSweep, plan_fits

log = logging.getLogger(__name__)


class FitTraceMethods(Step):
    samples: Path
    design: TraceSweepConfig
    seed: int
    device: str
    store: Path

    def run(self) -> None:
        design = self.design
        torch.set_num_threads(self.threads)
        samples = load_samples(self.samples)
        keys = ("classifier_weight", "kl_weight", "readout_samples")
        hyperparameters = {key: getattr(design, key) for key in keys}
        sweep = TraceSweep(samples, design.recipe, seed=self.seed, **hyperparameters)
        key_settings = hyperparameters | {"recipe": serialize(design.recipe, defaults=False)}
        key_settings["seed"] = self.seed
        train_sizes = [len(samples.split(fold)[0]) for fold in range(samples.fold_count)]
        if max(train_sizes) > design.readout_samples:
            key_settings["equal_labels"] = True
        cache_key = CacheKey("trace", FITTING_VERSION, key_settings, hash_file(self.samples))
        store = get_cache_path(self.store, cache_key, get_legacy_trace_keys(cache_key))
        cache_paths = {fit: store / f"{hash_json(fit)}.npz" for fit in plan_fits(samples, design)}

        pending_fits = [fit for fit, path in cache_paths.items() if not _is_scored(path)]
        log.info("%d of %d fits are cached", len(cache_paths) - len(pending_fits), len(cache_paths))
        device = select_device(self.device)
        for finished_count, fit in enumerate(pending_fits, 1):
            model = sweep.fit_model(fit, device)
            with open_atomic(cache_paths[fit]) as file:
                np.savez(file, **sweep.score(fit, model))
            log.info("%d of %d: %s", finished_count, len(pending_fits), fit)

        rows = []
        examples: dict[str, Any] = {}
        example_truncations = {0: "full", max(design.truncations): "truncated"}
        for fit, path in cache_paths.items():
            with np.load(path) as stored:
                result = dict(stored)
            scalars = {name: value.item() for name, value in result.items() if not value.ndim}
            rows.append(fit._asdict() | {"fold": fit.repeat % samples.fold_count} | scalars)
            is_example_size = fit.bottleneck in (0, design.truncation_bottleneck)
            if is_example_size and fit.truncation in example_truncations and fit.repeat == 0:
                prefix = f"{example_truncations[fit.truncation]}/{fit.method}"
                examples |= {f"{prefix}/{name}": value for name, value in result.items()}
        self.write(scores=pd.DataFrame(rows))
        np.savez_compressed(self.output("examples"), version=1, **examples)


def _is_scored(path: Path) -> bool:
    """Return whether the cached fit has the per-block scores that the verdicts require."""
    if not validate_cache_file(path):
        return False
    with np.load(path) as stored:
        return "blocks" in stored
