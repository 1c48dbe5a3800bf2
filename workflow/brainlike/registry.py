"""The registry of studies, and the config and plan that combine them."""

from dataclasses import replace
from typing import Any, get_args, get_type_hints

from brainlike.core.errors import InputError, collect_errors, exit_with_errors
from brainlike.core.validation import validate_section
from brainlike.planning.config import (
    Config,
    Scale,
    expand_paths,
    limit_downsampling,
    load_defaults,
    merge_config,
    scale_training_text,
)
from brainlike.planning.plan import Plan, StudyPlan, build_shared_plan
from brainlike.planning.recordings import get_recording_availability
from brainlike.studies.behaviour.plan import BehaviourPlan
from brainlike.studies.colour.plan import ColourPlan
from brainlike.studies.compare.plan import ComparePlan
from brainlike.studies.fidelity.plan import FidelityPlan
from brainlike.studies.people.plan import PeoplePlan
from brainlike.studies.reconstruction.plan import ReconstructionPlan
from brainlike.studies.story.plan import StoryPlan
from brainlike.studies.trace.plan import TracePlan

STUDIES: tuple[type[StudyPlan], ...] = (
    FidelityPlan,
    BehaviourPlan,
    PeoplePlan,
    ComparePlan,
    StoryPlan,
    ReconstructionPlan,
    TracePlan,
    ColourPlan,
)
_READER_STUDIES = (FidelityPlan,)
_READER_KEYS = {"only", "model", "models", "sweeps"}
_SECTIONS = {study.name: get_type_hints(study)["section"] for study in STUDIES}
WorkflowConfig: type[Config] = type("WholeConfig", (Config,), {"__annotations__": _SECTIONS})


def load_config(user_config: dict[str, Any]) -> Config:
    """Merge `user_config` into the defaults of its scale and validate the result."""
    scale = user_config.get("scale", "laptop")
    if scale not in get_args(Scale):
        raise InputError(f"scale: {scale!r} is invalid. Use one of {', '.join(get_args(Scale))}.")
    default_values = load_defaults(scale)
    config = validate_section(
        WorkflowConfig, merge_config(default_values, expand_paths(user_config)), default_values
    )
    config = _drop_unrequested_readers(config, user_config)
    if "shrink" not in user_config.get("model", {}):
        config = limit_downsampling(config)
    return (
        config
        if "sizes" in user_config.get("training", {}).get("text", {})
        else scale_training_text(config)
    )


def _drop_unrequested_readers(config: Config, user_config: dict[str, Any]) -> Config:
    """Set the default `models` and `sweeps` to None if the study needs no reader."""
    compares_other_models = get_recording_availability(config).data == "user" and any(
        [*config.predictors.values(), *config.networks.values()]
    )
    if config.models["final"] is not None and (
        user_config.keys() & _READER_KEYS or not compares_other_models
    ):
        return config
    models, sweeps = (user_config.get(key, {}) for key in ("models", "sweeps"))
    return replace(
        config,
        models={name: value if name in models else None for name, value in config.models.items()},
        sweeps={name: value if name in sweeps else None for name, value in config.sweeps.items()},
    )


def make_plan(user_config: dict[str, Any]) -> Plan:
    """Validate the config and all user files, and build the plan of every study.

    Parameters
    ----------
    user_config : dict
        The settings that differ from the defaults.

    Returns
    -------
    Plan

    Raises
    ------
    InputError
        With one message for each error in any input.
    """
    plan, errors = build_shared_plan(load_config(user_config))
    # An invalid `models` section leaves the registry empty, which no study can be checked against.
    is_registry_valid = plan.registry.has_reader or plan.config.models["final"] is None
    for study in STUDIES if is_registry_valid else []:
        can_rank = plan.registry.untrained and get_recording_availability(plan.config).data
        needs_reader = study in _READER_STUDIES or (study is ComparePlan and not can_rank)
        if needs_reader and not plan.registry.has_reader:
            plan.skipped_studies[study.name] = (
                "It needs a reader, and this study has none. Set `only: final` to train one."
            )
            continue
        with collect_errors(errors):
            plan.studies[study.name] = study(plan)
            errors += plan.studies[study.name].find_errors()
    if errors:
        raise InputError(*dict.fromkeys(errors))
    return plan


def make_plan_or_exit(user_config: dict[str, Any]) -> Plan:
    try:
        return make_plan(user_config)
    except InputError as error:
        exit_with_errors(error.errors)
