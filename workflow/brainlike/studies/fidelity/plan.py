"""The runs of `snakemake fidelity`, and which of them share their weights or their stimuli."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from brainlike.core.files import hash_json
from brainlike.core.validation import apply_overrides
from brainlike.planning.config import Config
from brainlike.planning.plan import StudyPlan
from brainlike.planning.stimuli import get_rendering_config, get_stimulus_source
from brainlike.planning.training import (
    build_pretraining_config,
    build_training_config,
    check_training,
    get_pretrained_file,
)
from brainlike.studies.fidelity.settings import BASELINE_ROW, AblationConfig, FidelityConfig
from brainlike.training.configs import PatchTrainingConfig, WordTrainingConfig
from brainlike.training.models import ModelConfig

MIN_CANVAS_SIZE = 16  # pixels per side that a network needs


@dataclass(frozen=True)
class AblationRun:
    """One seed of one row: a network, its stimuli and how its activity is measured."""

    row: str
    label: str
    config: Config
    model: ModelConfig
    symbols: str | None = None

    @property
    def setup(self) -> WordTrainingConfig:
        return build_training_config(self.config, self.model)

    @property
    def pretraining(self) -> PatchTrainingConfig:
        return build_pretraining_config(self.config, self.model.start)

    @property
    def rendering(self) -> dict[str, Any]:
        """The settings that determine the stimulus images."""
        return {
            "canvas": self.config.canvas,
            "look": get_rendering_config(self.config),
            "symbols": self.symbols,
        }


class FidelityPlan(StudyPlan):
    name = "fidelity"
    title = "Which ingredient gives which stage?"
    source = "Ablations of the final model, after van Vliet et al. 2025, eLife 13:RP96217."
    titles: Mapping[str, str] = {"fidelity": "The stages with one ingredient changed at a time"}
    section: FidelityConfig

    def find_errors(self) -> list[str]:
        if BASELINE_ROW in self.section.ingredients:
            return [f"fidelity.ingredients.{BASELINE_ROW}: this name is the baseline's. Rename it."]
        self.runs = {f"{run.row}-{run.model.shuffle}": run for run in self._list_runs()}
        return []

    def obstacle(self) -> str | None:
        if get_stimulus_source(self.config):
            return "It renders the paper's five conditions, and this study has stimuli of its own."
        word_count = self.plan.stimuli.words
        for run in self.runs.values():
            if run.model.reads and run.model.vocabulary < word_count:
                key = "model" if run.row == BASELINE_ROW else f"ingredients.{run.row}.model"
                return (
                    f"fidelity.{key}.vocabulary must be at least the {word_count:,} word stimuli, "
                    f"got {run.model.vocabulary:,}."
                )
        models = {f"fidelity, {run.row}": run.model for run in self.runs.values()}
        return next(iter(check_training(self.config, models)), None)

    def get_model_directory(self, name: str) -> str:
        """Return the run's model directory: the reading study's, if it has an equal model."""
        return self._model_directories[hash_json(self.runs[name].setup.cache_settings)]

    def get_pretrained_files(self, name: str) -> list[str]:
        """Return the run's initial weights. A changed canvas needs its own pretraining."""
        run = self.runs[name]
        if (
            run.config.canvas == self.config.canvas
            or self.config.training.pretraining.source == "imagenet"
            or not run.model.pretrained
        ):
            return get_pretrained_file(self.config, run.model)
        first = next(n for n, other in self.runs.items() if other.pretraining == run.pretraining)
        return [f"{self.directory}/pretraining/{first}.pt"]

    def get_images_file(self, name: str) -> str:
        """Return the run's stimulus images, which runs with equal rendering settings share."""
        rendering = self.runs[name].rendering
        if rendering == self._baseline_run.rendering:
            return f"{self.config.results}/stimuli/images/canvas.npz"
        first = next(n for n, other in self.runs.items() if other.rendering == rendering)
        return f"{self.directory}/images/{first}.npz"

    @property
    def _baseline_run(self) -> AblationRun:
        return next(iter(self.runs.values()))

    @cached_property
    def _model_directories(self) -> dict[str, str]:
        setups = {
            f"{self.config.results}/models/{name}": build_training_config(self.config, model)
            for name, model in self.plan.registry.models.items()
        } | {f"{self.directory}/models/{name}": run.setup for name, run in self.runs.items()}
        return {hash_json(setup.cache_settings): path for path, setup in reversed(setups.items())}

    def _list_runs(self) -> list[AblationRun]:
        final = self.plan.registry.models["final"]
        baseline = apply_overrides(final, self.section.model, "fidelity.model")
        rows = {BASELINE_ROW: AblationConfig(label="final" if baseline == final else "baseline")}
        runs: list[AblationRun] = []
        for name, ablation in (rows | self.section.ingredients).items():
            if ablation is None:
                continue
            key, label = f"fidelity.ingredients.{name}", ablation.label
            config = _apply_ablation(self.config, ablation, key)
            model = apply_overrides(baseline, ablation.model, f"{key}.model")
            if any(run.label == label for run in runs):  # the tables are indexed by label
                label += f" ({name})"
            for seed in range(
                model.shuffle, model.shuffle + (ablation.seeds or self.section.seeds)
            ):
                seeded = replace(model, shuffle=seed)
                runs.append(AblationRun(name, label, config, seeded, ablation.symbols))
        return runs


def _apply_ablation(config: Config, ablation: AblationConfig, key: str) -> Config:
    canvas, scale = config.canvas, ablation.resolution
    height = ablation.canvas_height * canvas.zoom if ablation.canvas_height else canvas.height
    width, height = (max(MIN_CANVAS_SIZE, round(side * scale)) for side in (canvas.width, height))
    text = apply_overrides(config.training.text, ablation.text, f"{key}.text")
    pixel_noise = config.stimuli.pixel_noise * ablation.stimulus_noise
    return replace(
        config,
        canvas=replace(canvas, width=width, height=height, zoom=canvas.zoom * scale),
        training=replace(config.training, text=text),
        activity=apply_overrides(config.activity, ablation.activity, f"{key}.activity"),
        stimuli=replace(config.stimuli, pixel_noise=pixel_noise),
    )
