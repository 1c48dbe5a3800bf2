from dataclasses import FrozenInstanceError
from pathlib import Path

import pytest

from brainlike.core.schema import deserialize, serialize
from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.registry import WorkflowConfig, load_config


class ExampleStep(Step):
    seed: int
    table: Table
    extra: Path | None = None


def build_step(settings, **inputs):
    return ExampleStep.from_rule(settings, {"input": inputs, "output": {}})


def test_inputs_load_by_annotation_and_unknown_names_raise(tmp_path):
    (path := tmp_path / "a.tsv").write_text("id\n007\n")
    step = build_step({"seed": 1}, table=[path], extra=[])
    assert (step.table["id"].tolist(), step.extra) == (["007"], None)
    with pytest.raises(FrozenInstanceError):
        step.seed = 2
    with pytest.raises(TypeError, match="etxra"):
        build_step({"seed": 1}, table=[path], etxra=[])
    with pytest.raises(TypeError, match="sede"):
        build_step({"sede": 1}, table=[path])
    with pytest.raises(TypeError, match="table"):
        build_step({"seed": 1})


@pytest.mark.parametrize("scale", ["tiny", "laptop", "paper"])
def test_config_serialization_round_trips(scale):
    config = load_config({"scale": scale})
    assert deserialize(WorkflowConfig, serialize(config)) == config
