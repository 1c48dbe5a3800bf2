"""Run a step or check a study as the rules do, without Snakemake."""

import json
from dataclasses import MISSING, fields
from types import NoneType
from typing import get_args

import numpy as np
from PIL import Image

from brainlike.core.errors import InputError
from brainlike.core.schema import serialize
from brainlike.figures.settings import FigureStyle
from brainlike.planning.plan import build_shared_plan
from brainlike.registry import STUDIES, load_config, make_plan

STYLE = FigureStyle(
    tiny=False,
    min_accuracy=0.9,
    dpi=40,
    condition_colours=["grey", "orange", "green"],
    component_colours=["navy", "teal", "red"],
)


def run_step(step, settings, inputs, outputs):
    """Run `step` with the settings and inputs that it declares. Omitted inputs are empty."""

    def as_path_lists(files_by_name):
        return {
            k: serialize(v if isinstance(v, list) else [v] if v else [])
            for k, v in files_by_name.items()
        }

    names = step.__dataclass_fields__
    settings = {name: value for name, value in settings.items() if name in names}
    optional = [name for name, field in names.items() if NoneType in get_args(field.type)]
    inputs = {name: None for name in optional if name not in settings} | inputs
    inputs = {name: paths for name, paths in inputs.items() if name in names}
    files = {"input": as_path_lists(inputs), "output": as_path_lists(outputs)}
    step.from_rule(json.loads(json.dumps(serialize(settings))), files).run()


def get_config_errors(user_config):
    try:
        make_plan(user_config)
    except InputError as error:
        return list(error.errors)
    return []


def build_study_plan(name, user_config):
    """Return a study's plan without raising for errors in the user's files."""
    (study,) = (study for study in STUDIES if study.name == name)
    return study(build_shared_plan(load_config(user_config))[0])


def has_plot_content(path):
    """Return whether most of a PNG has content, rather than only a title or empty axes."""
    pixels = np.asarray(Image.open(path).convert("L")) < 235
    cells = [cell.mean() for row in np.array_split(pixels, 6) for cell in np.array_split(row, 6, 1)]
    return np.mean(np.array(cells) > 0.04) > 0.5


def build_partial_config(cls, values):
    """Build the section `cls` from `values`. Other fields get their default, or None."""
    required = [f.name for f in fields(cls) if f.default is f.default_factory is MISSING]
    return cls(**dict.fromkeys(required) | values)
