# Constants and helpers that several rule files share.
import os
import re
import sys
from dataclasses import replace
from functools import cache

import snakemake

from brainlike.core.schema import select_fields
from brainlike.core.files import find_matching_files
from brainlike.locations import PACKAGE
from brainlike.networks.settings import InferenceConfig
from brainlike.planning.stamps import to_stamps
from brainlike.planning.stamps import hash_contents
from brainlike.planning.environment import get_targets
from brainlike.planning.networks import get_weights_file
from brainlike.planning.networks import list_code_files
from brainlike.planning.networks import list_source_files
from brainlike.planning.plan import get_caption_path
from brainlike.planning.recordings import get_recording_availability
from brainlike.planning.stimuli import get_stimulus_source
from brainlike.planning.training import hash_training_inputs
from brainlike.planning.training import get_runtime_options
from brainlike.planning.training import get_pretrained_file
from brainlike.planning.training import build_pretraining_config
from brainlike.planning.training import build_training_config
from brainlike.planning.rule_helpers import RUN_STEP, RUN_TRAINING, serialize_files, serialize_step
from brainlike.planning.rule_helpers import get_resources
from brainlike.planning.rule_helpers import track_user_files
from brainlike.planning.rule_helpers import PRIORITY_ABOVE_TRAINING
from brainlike.studies.reading.plan import is_calibrated
from brainlike.studies.reading.plan import select_report_scope

STUDIES = plan.studies
MODELS = plan.registry.models
HAS_READER = plan.registry.has_reader
REFERENCE_MODEL = plan.registry.reference
NAMED_MODELS = {name: row.model for name, row in plan.registry.named.items()}
NETWORKS = plan.registry.external
PREDICTORS = plan.registry.predictors
CHECKPOINTS = [name for name, network in NETWORKS.items() if network.released]
RECORDED = get_recording_availability(cfg)
SOURCE = get_stimulus_source(cfg)
STIMULUS_TABLE = (find_matching_files(SOURCE.path) or [SOURCE.path]) if SOURCE else []

STIMULI = f"{RESULTS}/stimuli/stimuli.tsv"
DESIGN = f"{RESULTS}/stimuli/design.json"
IMAGES = f"{RESULTS}/stimuli/images/canvas.npz"
CANVAS_IMAGES = [IMAGES] if plan.stimuli.is_rendered else []
UNRENDERED_IMAGES = [] if plan.stimuli.is_rendered else plan.stimuli.pictures
LEXICON = f"{RESULTS}/stimuli/lexicon.tsv"
FONTS = f"{RESULTS}/stimuli/fonts"
RECORDINGS = f"{RESULTS}/recordings"
BASELINES = f"{RESULTS}/baselines"
COVARIATES = [f"{BASELINES}/covariates.tsv"] if cfg.covariates else []
BASE_TEMPLATE = f"{PACKAGE}/report/base.html.jinja"
WORD_FILES = {
    "lexicon": LEXICON,
    "words": f"{RESULTS}/stimuli/experiment_words.txt",
    "untaught": f"{RESULTS}/stimuli/untaught_texts.txt",
    "fonts": FONTS,
}
COMPARISON_TABLES = ("profiles", "published_fit", "correlations", "best_layers")
CLAIM_SETTINGS = {
    "named": NAMED_MODELS,
    "sweeps": plan.registry.sweeps,
    "calibrated": is_calibrated(plan),
    "statistics": cfg.statistics,
    "tiny": plan.tiny,
}


wildcard_constraints:
    model="[^/]+",


def build_name_pattern(names):
    return "|".join(map(re.escape, sorted(names))) or "(?!)"


def as_list(path):
    return [path] if path else []


def get_recording_files(name, available=True):
    return [f"{RECORDINGS}/{name}"] if available else []


def get_files_if_recorded(name):
    return get_recording_files(name, RECORDED.data)


# The inputs of every `FitStep`.
RECORDING_INPUTS = {
    "design": DESIGN,
    "about": get_files_if_recorded("about.json"),
    "responses": get_files_if_recorded("responses.tsv"),
    "amplitudes": get_recording_files("amplitudes.tsv", RECORDED.has_participants),
}


def get_model_files(models, *names):
    return [f"{RESULTS}/models/{model}/{name}" for model in models for name in names]


def get_model_result_inputs(models, *others):
    """Return the inputs of a step that reads the directories of `models`."""
    tables = get_model_files(models, "activity.tsv", *(f"{name}.tsv" for name in COMPARISON_TABLES))
    return {"metrics": get_model_files(models, "metrics.json"), "also": [*tables, *others]}


def get_network_inputs(wildcards):
    """Return the inputs of a `MeasureStep`."""
    network = NETWORKS.get(wildcards.model)
    if network and not network.released:
        return {
            "images": NETWORK_IMAGES,
            "weights": to_stamps(get_weights_file(cfg, network)),
            "also": to_stamps(list_source_files(cfg, network)),
        }
    images = f"{RESULTS}/stimuli/images/paper.npz" if network else IMAGES
    return {"images": images, "model": get_model_files([wildcards.model], "model.pt")}


def get_language_model_input(name):
    """Return a language model's input: the user's directory, or its download record."""
    return [name if os.path.isdir(name) else f"{RESULTS}/networks/language/{name}.json"]


def get_inference_config(model=None):
    """Return the default inference settings of `model`."""
    return InferenceConfig(seed=cfg.seed, batch_norm=NETWORKS.get(model, cfg.activity).batch_norm)


def get_summary_outputs(study):
    """Return the outputs of a `Summarise` step."""
    names = ("summary.tsv", "claims.tsv", "about.json")
    return {name.partition(".")[0]: f"{study.directory}/{name}" for name in names}


@cache
def get_report_scope():
    """Call this only from input and params functions, after all rules have been parsed."""
    return select_report_scope(plan, FIGURES, get_targets(workflow))


def get_figure_files(figures):
    return [path for figure in figures for path in plan.figure_files(figure).values()]


def get_figure_outputs(figure):
    """Return a figure's files, with the PNG marked for Snakemake's own `--report`."""
    paths, labels = plan.figure_files(figure), {"figure": FIGURE_TITLES[figure]}
    png = report(paths.pop("png"), caption=caption(figure), category="Figures", labels=labels)
    return [png, *paths.values()]


def get_claim_inputs(wildcards):
    inputs = get_model_result_inputs(get_report_scope().models)
    inputs |= {
        "about": get_files_if_recorded("about.json"),
        "responses": get_files_if_recorded("responses.tsv"),
    }
    inputs["contrasts"] = get_recording_files("contrasts.tsv", RECORDED.has_participants)
    if "figure6_s1" in get_report_scope().figures:
        inputs |= {
            f"{name}_score": get_model_files([model], "brain_score.tsv")
            for name, model in SCORED.items()
        }
    return inputs | {"probes": get_model_files(get_report_scope().seeds, "probes.tsv")}


def get_report_inputs(wildcards):
    models, figures = get_report_scope().models, get_report_scope().figures
    readings = get_model_files(["final"] * HAS_READER, "reading.tsv")
    others = [BASE_TEMPLATE, *readings, *get_figure_files(figures)]
    return get_model_result_inputs(models, *others) | {
        "layers": get_model_files([model for model in models if model in MODELS], "layers.tsv"),
        "figures": [plan.figure_files(name)["png"] for name in figures],
        "captions": list(map(caption, figures)),
    }


def get_fidelity_inputs(wildcards):
    if reason := FIDELITY.obstacle():
        sys.exit(f"fidelity cannot run. {reason}")
    measured = {
        name: [f"{FIDELITY.directory}/runs/{run}/{name}.tsv" for run in FIDELITY.runs]
        for name in ("activity", "reading")
    }
    return measured | {
        "trained": [f"{FIDELITY.get_model_directory(r)}/metrics.json" for r in FIDELITY.runs]
    }


def get_benchmark_network_inputs(wildcards):
    if reader := PEOPLE.stored.get(wildcards.model):
        code_files = list_code_files(reader.factory or "")
        return {"model": to_stamps(reader.model_path), "also": to_stamps(code_files)}
    if wildcards.model in PEOPLE.trained_models:
        return {"model": f"{PEOPLE_MODEL}/model.pt".format(**wildcards)}
    inputs = get_network_inputs(wildcards) if wildcards.model in NETWORKS else {}
    return {name: paths for name, paths in inputs.items() if name != "images"}


def get_untrained_files(name):
    return [f"{BASELINES}/untrained/{name}"] if HAS_READER else []


def get_ranking_inputs(models):
    """Return the inputs of `RankModels` that the magnitudes of `models` need."""
    return RECORDING_INPUTS | {
        "covariates": COVARIATES,
        "activity": get_model_files(models, "activity.tsv"),
        "untrained": get_untrained_files("activity.tsv"),
        "properties": f"{BASELINES}/properties.tsv",
    }


def get_pattern_inputs(models):
    """On the paper's data, patterns serve only for the variance that they add to covariates."""
    if RECORDED.data == "user":
        untrained = get_untrained_files("patterns.npz")
    else:
        untrained, models = [], [name for name in MAPPED_MODELS if name in models and COVARIATES]
    return {"patterns": get_model_files(models, "patterns.npz"), "untrained_patterns": untrained}
