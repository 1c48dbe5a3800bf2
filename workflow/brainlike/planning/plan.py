"""The validated plan that the rules are built from, and its summary for `snakemake check`."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from brainlike.core.errors import collect_errors
from brainlike.core.schema import select_fields
from brainlike.figures.settings import FigureStyle
from brainlike.locations import PACKAGE
from brainlike.planning.config import Config
from brainlike.planning.downloads import check_release
from brainlike.planning.model_registry import ModelRegistry, build_model_registry
from brainlike.planning.networks import check_networks
from brainlike.planning.predictors import check_predictors
from brainlike.planning.recordings import check_recordings, get_recording_availability
from brainlike.planning.statistics import check_statistics
from brainlike.planning.stimuli import StimulusSummary
from brainlike.planning.stimulus_cache import load_or_check_stimuli
from brainlike.planning.training import check_training

# A cluster job parses the workflow twice more. It skips the checks that only find errors and notes.
CLUSTER_JOB_VARIABLE = "BRAINLIKE_CLUSTER_JOB"


@dataclass(frozen=True)
class Plan:
    config: Config
    registry: ModelRegistry
    stimuli: StimulusSummary
    left_out: dict[str, str]
    """The reason why each skipped model is skipped."""
    notes: list[str]
    """How the user's files were interpreted, for `check`."""
    studies: dict[str, StudyPlan] = field(default_factory=dict)
    skipped_studies: dict[str, str] = field(default_factory=dict)
    """The reason why each unavailable study cannot run."""

    @property
    def is_replication(self) -> bool:
        """Whether the paper's claims apply, which need its five conditions and a reader."""
        return self.stimuli.paper_conditions and self.registry.has_reader

    def figure_files(self, figure: str) -> dict[str, str]:
        stem = f"{self.config.results}/figures/{figure}"
        return {suffix: f"{stem}.{suffix}" for suffix in ("pdf", "png", "tsv")}

    @property
    def tiny(self) -> bool:
        return self.config.scale == "tiny"

    @property
    def style(self) -> FigureStyle:
        min_accuracy, fonts = self.config.statistics.min_accuracy, self.config.lexicon.fonts
        return select_fields(
            FigureStyle, self.config.figures, tiny=self.tiny, min_accuracy=min_accuracy, fonts=fonts
        )


class StudyPlan:
    """Base class of a study. `name` names its package, rule file, target and config section.

    A subclass annotates `section` with the type of its section. Its rules end in a `Summarise`
    step.
    """

    name: str
    title: str
    source: str
    titles: Mapping[str, str]
    """The title of each figure. Its caption is `captions/<figure>.rst` in the study's package."""
    section: Any

    def __init__(self, plan: Plan) -> None:
        self.plan, self.config, self.section = plan, plan.config, getattr(plan.config, self.name)
        self.directory = f"{plan.config.results}/{self.name}"

    def find_errors(self) -> list[str]:
        """Return the errors in the study's settings and in the user's files."""
        raise NotImplementedError

    @property
    def data(self) -> list[str]:
        """The files whose checksums are listed in the study's report."""
        return [f"{self.config.results}/stimuli/stimuli.tsv"]

    @property
    def left_out(self) -> dict[str, str]:
        """The reason why each skipped figure is skipped."""
        return {}

    @property
    def figures(self) -> list[str]:
        return [name for name in self.titles if name not in self.left_out]


def get_caption_path(study: str, figure: str) -> str:
    return f"{PACKAGE}/studies/{study}/captions/{figure}.rst"


def build_shared_plan(config: Config) -> tuple[Plan, list[str]]:
    """Return the plan of the components that all studies share, and its input errors."""
    registry, skipped, errors = ModelRegistry(config.model), {}, list[str]()
    with collect_errors(errors):
        registry = build_model_registry(config)
    stimuli = load_or_check_stimuli(config, registry.models)
    errors, notes = errors + stimuli.errors, list(stimuli.notes)
    if CLUSTER_JOB_VARIABLE not in os.environ:
        with collect_errors(errors):
            errors += check_recordings(config, stimuli.ids or None, notes)
        errors += check_networks(
            {n: s for n, s in registry.external.items() if not s.released}, config.data_dir
        )
        if not stimuli.errors:
            errors += check_predictors(config, registry.predictors, stimuli.ids, notes)
        if not errors:
            errors += check_statistics(config, registry.predictors, notes)
    errors += check_release(config) + check_training(config, registry.models)
    with collect_errors(errors):
        skipped = registry.drop_too_small(stimuli.words)
    return Plan(config, registry, stimuli, skipped, notes), errors


_RECORDING_LABELS = {
    "simulated": "simulated",
    "osf": "the authors' release",
    "user": "your own",
    None: "none, so the figures are a forecast",
}


def summarise_plan(plan: Plan) -> str:
    config, stimuli, registry = plan.config, plan.stimuli, plan.registry
    trained_count = sum(model.reads for model in registry.models.values())
    word_conditions = ", ".join(stimuli.design.word_conditions) or "no condition"
    counts = Counter(stimuli.ids.values())
    sizes = [f"{name} ({counts[name]:,})" if counts else name for name in stimuli.conditions]
    lines = [
        "No problems found.",
        f"Scale: {config.scale}. Language: {config.language}.",
        f"Stimuli: {len(stimuli.ids):,}, in the conditions {', '.join(sizes)}.",
        *[f"Real words: {stimuli.words:,}, from {word_conditions}."] * registry.has_reader,
        f"Recordings: {_RECORDING_LABELS[get_recording_availability(config).data]}.",
        *plan.notes,
        f"Models: {len(registry.models)}, of which {trained_count} are trained on words."
        if registry.has_reader
        else "Readers: none, so nothing is trained. `only: final` adds one.",
    ]
    if registry.external:
        lines.append(f"Networks from elsewhere: {', '.join(registry.external)}.")
    lines += [f"Left out: {name}. {reason}" for name, reason in plan.left_out.items()]
    return "\n".join(lines)
