"""Which figures a study can have, and which models make up their rows."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from brainlike.core.files import find_matching_files, read_json
from brainlike.core.schema import Frozen, select_fields
from brainlike.planning.config import Config, load_defaults
from brainlike.planning.networks import list_code_files
from brainlike.planning.plan import Plan, get_caption_path
from brainlike.planning.recordings import (
    SIMULATED_COMPONENTS,
    get_recording_availability,
    list_beta_inputs,
    list_epochs_inputs,
)
from brainlike.planning.statistics import select_regressors
from brainlike.planning.training import hash_training_inputs
from brainlike.recordings.participants import is_table
from brainlike.training.models import LabelledModel, SweepMember, get_seed_group

TITLES = {
    "voxels": "Voxels and regions",
    "ranking": "Which model follows your recordings",
    "depth": "Score against layer depth",
    "regression": "Regression on your predictors",
    "sensors": "Sensors and time",
    "figure1": "The recordings",
    "figure1_s1": "The recordings' other components",
    "figure2": "The network and what it learns from",
    "figure3": "Building a model of the components",
    "figure3_s1": "Batch norm and unit noise",
    "figure3_s2": "Training and pretraining",
    "figure3_s3": "Other seeds",
    "figure4": "Depth",
    "figure5": "Settings and the fit to the brain",
    "figure5_s1": "Hidden layer width",
    "figure5_s2": "Unit noise",
    "figure5_s3": "Vocabulary size",
    "figure5_s4": "Frequency balancing",
    "figure6": "The final model and the recordings",
    "figure6_s1": "Brain scores",
    "figure7": "Further contrasts",
}
OVERVIEW = "overview"  # opens the report; it is no figure of the paper
QUICKSTART = (
    *(name for name in TITLES if not name.startswith("figure")),
    *("figure1", "figure2", "figure3", "figure6", "figure7"),
)
SWEEPS = {
    "figure3_s1": ["noise_and_norm"],
    "figure3_s2": ["pretraining"],
    "figure3_s3": ["shuffle"],
    "figure4": ["blocks", "hidden_layers"],
    "figure5_s1": ["hidden_width"],
    "figure5_s2": ["unit_noise"],
    "figure5_s3": ["vocabulary"],
    "figure5_s4": ["frequency_power"],
}
FIGURE5_SWEEPS = ("hidden_width", "unit_noise", "vocabulary", "frequency_power")
MAX_BRAIN_SCORE_STIMULI = 6000  # the brain score's memory grows with the square of the stimuli
_CUSTOM_SWEEP_PREFIX = "sweep_"


@dataclass(frozen=True)
class FigurePlan:
    names: list[str]
    """The figures that can be made, in order."""
    left_out: dict[str, str]
    """The paper's other figures, each with the reason."""
    rows: dict[str, list[LabelledModel]]
    """The rows of each profile figure."""
    figure5: dict[str, list[LabelledModel]]
    """The members of each of its sweeps, including the seeds."""

    def models(self, figures: Iterable[str]) -> list[str]:
        """Return the distinct models that `figures` show."""
        rows_by_figure = self.rows | {
            "figure5": [row for rows in self.figure5.values() for row in rows]
        }
        return list(
            dict.fromkeys(row.model for name in figures for row in rows_by_figure.get(name, []))
        )


def plan_figures(plan: Plan) -> FigurePlan:
    """Return the figures that the config and the recordings allow, with their rows."""
    sweeps = {name: rows for name, rows in plan.registry.sweeps.items() if rows}
    paper_sweeps = {sweep for names in SWEEPS.values() for sweep in names}
    custom_sweeps = {
        f"{_CUSTOM_SWEEP_PREFIX}{name}": [name] for name in sweeps if name not in paper_sweeps
    }
    rows = {"figure3": _list_figure3_rows(plan)}
    skipped = {}
    for figure, names in (SWEEPS | custom_sweeps).items():
        if members := [row for name in names for row in sweeps.get(name, [])]:
            rows[figure] = _list_sweep_rows(plan, members)
        else:
            skipped[figure] = f"This study has no models in the sweep `{'` or `'.join(names)}`."
    figure5 = {
        name: [LabelledModel(row.model, _format_varied_values(row)) for row in sweeps[name]]
        for name in (*FIGURE5_SWEEPS, "shuffle")
        if name in sweeps
    }
    if not figure5.keys() - {"shuffle"}:
        skipped["figure5"] = f"This study has none of the sweeps {', '.join(FIGURE5_SWEEPS)}."
    skipped |= _get_skip_reasons(plan)
    optional = _select_optional_figures(plan)
    names = [
        name
        for name in [*TITLES, *custom_sweeps]
        if name not in skipped and optional.get(name, True)
    ]
    return FigurePlan(names, dict(sorted(skipped.items())), rows, figure5)


def _select_optional_figures(plan: Plan) -> dict[str, bool]:
    """Return whether the study has each of the figures that are not the paper's."""
    config, registry = plan.config, plan.registry
    data = get_recording_availability(config).data
    has_models = registry.has_reader or bool(registry.untrained)
    compares_others = bool(config.covariates or registry.predictors) or not registry.has_reader
    has_layers = bool(registry.has_reader or registry.external) or any(
        x.language_model and x.layers != ["surprisal"] for x in registry.predictors.values()
    )
    is_ranked = has_models and (data == "user" or (data is not None and compares_others))
    return {
        "voxels": is_ranked and bool(config.recordings.betas),
        "ranking": is_ranked,
        "depth": data == "user" and has_layers,
        "regression": data is not None and bool(select_regressors(registry.predictors)),
        "sensors": bool(config.recordings.epochs),
    }


def get_caption_flags(plan: Plan) -> dict[str, bool]:
    """Return the variables by which a caption omits the panels that this study lacks."""
    recordings, stimuli = get_recording_availability(plan.config), plan.stimuli
    return {
        "has_reader": plan.registry.has_reader,
        "has_texts": stimuli.has_texts,
        "has_examples": stimuli.is_rendered or bool(stimuli.pictures),
        "has_contrasts": bool(stimuli.design.contrasts),
        "has_paper_conditions": stimuli.paper_conditions,
        "has_covariates": bool(plan.config.covariates),
        "has_recordings": recordings.data is not None,
        "has_participants": recordings.has_participants,
        "has_time_courses": recordings.has_time_courses,
        "has_sensors": not is_table(plan.config.recordings.epochs or ""),
        "has_sources": recordings.has_sources,
        "is_simulated": recordings.data == "simulated",
    }


def get_figure_title(figure: str, *, numbered: bool = True) -> str:
    """Return the title of `figure`, with its number in the paper if `numbered`."""
    if figure not in TITLES:
        return f"Sweep {figure.removeprefix(_CUSTOM_SWEEP_PREFIX)}"
    if not (numbered and figure.startswith("figure")):
        return "Response profiles" if figure == "figure3" else TITLES[figure]
    return f"{figure.replace('figure', 'Figure ').replace('_s', ', supplement ')}. {TITLES[figure]}"


def caption(figure: str) -> str:
    return get_caption_path(
        "reading", figure if figure in (*TITLES, OVERVIEW, "claims") else "sweep"
    )


def _get_skip_reasons(plan: Plan) -> dict[str, str]:
    recordings, reasons = get_recording_availability(plan.config), {}
    if plan.registry.reference.factory:
        reasons["figure2"] = "The architecture of your own design cannot be drawn."
    if "illiterate" not in plan.registry.named:
        reasons["figure6_s1"] = "It needs the model `illiterate`, which this study lacks."
    if not (recordings.has_participants and recordings.has_sources):
        reasons["figure6_s1"] = "These recordings have no source estimates of single participants."
    if len(plan.stimuli.ids) > MAX_BRAIN_SCORE_STIMULI:
        reasons["figure6_s1"] = (
            f"The brain score takes at most {MAX_BRAIN_SCORE_STIMULI:,} stimuli."
        )
    secondary = any(
        component
        and not component.primary
        and (component.location_keys or name not in SIMULATED_COMPONENTS)
        for name, component in plan.config.recordings.components.items()
    )
    if recordings.data == "user" and not secondary:
        reasons["figure1_s1"] = (
            "The config gives these recordings no component with `primary: false`."
        )
    if not plan.registry.has_reader:
        reasons |= dict.fromkeys(
            ("figure2", "figure6", "figure6_s1", "figure7"),
            "It needs a reader, and this study has none. Set `only: final` to train one.",
        )
        shows_profiles = plan.stimuli.paper_conditions or recordings.data is None
        if not (shows_profiles and plan.registry.untrained):
            reasons["figure3"] = reasons["figure2"]
    if recordings.data is None:
        dependent_figures = ("figure1", "figure1_s1", "figure5", "figure6", "figure6_s1")
        reasons |= dict.fromkeys(dependent_figures, "It needs recordings, and this study has none.")
    return reasons


def _list_figure3_rows(plan: Plan) -> list[LabelledModel]:
    rows = {}
    for name, row in plan.registry.named.items():
        model = vars(plan.registry.models[row.model])
        keys = ["vocabulary", *(["frequency_power"] if model["frequency_power"] else [])]
        if not model["reads"]:
            keys = []
        keys += [key for key in row.varied if key not in ("reads", "vocabulary", "frequency_power")]
        description = ", ".join(_describe_setting(key, model[key]) for key in keys)
        rows[name] = LabelledModel(row.model, f"{name}: {description}".removesuffix(": "))
    final = [rows.pop("final")] if "final" in rows else []
    external = [LabelledModel(name, name) for name in plan.registry.untrained]
    return [*rows.values(), *external, *final]


def _list_sweep_rows(plan: Plan, members: list[SweepMember]) -> list[LabelledModel]:
    """Return one row per model, even if it is in two of the figure's sweeps."""
    keys = dict.fromkeys(key for row in members for key in row.varied)
    rows = []
    for name in dict.fromkeys(row.model for row in members):
        model = vars(plan.registry.models[name])
        label = ", ".join(_describe_setting(key, model[key]) for key in keys)
        rows.append(LabelledModel(name, f"{label} (final)" if name == "final" else label))
    return rows


def _format_varied_values(row: SweepMember) -> str:
    return ", ".join(f"{v:,}" if type(v) is int else str(v) for v in row.varied.values())


def _describe_setting(key: str, value: Any) -> str:
    match key:
        case "vocabulary":
            return f"{value:,} words"
        case "frequency_power":
            return f"frequency balancing {value:g}"
        case "unit_noise":
            return f"unit noise {value:g}" if value else "no unit noise"
        case "batch_norm":
            return "batch norm" if value else "no batch norm"
        case "reads":
            return "words" if value else "no words"
        case "pretrained":
            return "pretraining" if value else "no pretraining"
        case "blocks":
            return f"{value} convolution block{'s' * (value > 1)}"
        case "hidden_layers":
            return f"{value + 1} dense layers"
        case "hidden_width":
            return f"{value:,} units per hidden layer"
        case "shuffle":
            return f"seed {value}"
    return f"{key.replace('_', ' ')} {value}"


@dataclass(frozen=True)
class ReportScope:
    figures: list[str]
    missing: dict[str, str]
    """The other figures, each with the reason."""
    not_run: list[str]
    models: list[str]
    seeds: list[str]
    """`final`, and its other seeds among the models."""


def select_report_scope(plan: Plan, figures: FigurePlan, targets: Collection[str]) -> ReportScope:
    """Select the figures of `quickstart`, those that are up to date, and those among `targets`.

    The same results thus give the same claims, whichever commands made them.
    """

    def is_trained(name: str) -> bool:
        path, model = (
            Path(plan.config.results, "models", name, "metrics.json"),
            plan.registry.models.get(name),
        )
        return path.exists() and (
            not model
            or read_json(path).get("trained_on") == hash_training_inputs(plan.config, model)
        )

    def is_included(figure: str) -> bool:
        files = plan.figure_files(figure)
        if figure in QUICKSTART or {"all", "default", figure, *files.values()} & set(targets):
            return True
        return Path(files["png"]).exists() and all(map(is_trained, figures.models([figure])))

    included = list(filter(is_included, figures.names))
    not_run = {
        name: f"This was not run yet: `snakemake --cores N quickstart {name}` adds it."
        for name in figures.names
        if name not in included
    }
    models = figures.models(included)
    seeds = [name for name in get_seed_group("final", plan.registry.sweeps) if name in models]
    return ReportScope(included, figures.left_out | not_run, sorted(not_run), models, seeds)


def list_user_files(config: Config) -> list[str]:
    """Return the user's files that the config of the reading study names."""

    def iter_files(value: Any) -> Iterator[str]:
        if isinstance(value, Frozen | dict | list):
            inner = vars(value) if isinstance(value, Frozen) else value
            for item in inner.values() if isinstance(inner, dict) else inner:
                yield from iter_files(item)
        elif isinstance(value, Path) and value.is_file():
            yield str(value)

    recordings = list_beta_inputs(config)
    if config.recordings.epochs:
        recordings = list_epochs_inputs(config, with_components=True)
    code = [file for net in config.networks.values() if net for file in list_code_files(net.source)]
    tables = map(str, find_matching_files(config.stimuli.table) if config.stimuli.table else [])
    return sorted({*iter_files(select_fields(Config, config)), *recordings, *code, *tables})


def is_calibrated(plan: Plan) -> bool:
    """Return whether `final` has a default setting that was chosen for its profiles."""
    final, default = plan.registry.reference, load_defaults("laptop")["model"]
    keys = ("pixel_noise", "unit_noise", "vocabulary_choice", "dropout", "recipe")
    return plan.config.scale == "laptop" and any(getattr(final, k) == default[k] for k in keys)
