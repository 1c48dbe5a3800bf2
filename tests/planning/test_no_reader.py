"""A study trains readers only if its config asks for them."""

from pathlib import Path

import pandas as pd
import pytest
from jinja2 import Template
from PIL import Image

from brainlike.planning.stimuli import check_stimuli, get_stimulus_source
from brainlike.registry import load_config, make_plan
from brainlike.stimuli.user_stimuli import find_repeated_items, read_stimuli
from brainlike.studies.reading.plan import caption, get_caption_flags, plan_figures
from helpers import get_config_errors

TEXTS = ["The", "the", "'Admiral,", "well-to-do-ish-looking-people", "1990s.", "字", "—", "a"] * 2
NETWORKS = {"net": {"source": "timm/resnet18.a1_in1k", "layers": ["layer4"]}}
CONFIG = {
    "language": "en",
    "stimuli": {"table": "stimuli.csv"},
    "recordings": {"table": "amplitudes.csv"},
    "predictors": {"rating": "rating"},
}


@pytest.fixture(autouse=True)
def stimuli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = [f"s{index:02}" for index in range(len(TEXTS))]
    table = pd.DataFrame({"id": ids, "text": TEXTS, "rating": range(len(TEXTS))})
    table.to_csv("stimuli.csv", index=False)
    amplitudes = table[["id"]].assign(amplitude=table["rating"] % 5)
    amplitudes.assign(participant="p1", component="N400").to_csv("amplitudes.csv", index=False)
    return table


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, False),
        ({"predictors": {}, "networks": NETWORKS}, False),
        ({"predictors": {}, "models": {"final": None}}, False),
        ({"predictors": {"rating": None}}, True),
        ({"recordings": {}}, True),
        ({"only": "final"}, True),
        ({"model": {"vocabulary": 1000}}, True),
        ({"models": {"small": None}}, True),
        ({"sweeps": {"blocks": None}}, True),
    ],
)
def test_readers_are_kept_only_if_requested(overrides, expected):
    config = load_config(CONFIG | overrides)
    entries = [*config.models.values(), *config.sweeps.values()]
    assert any(entry is not None for entry in entries) == expected


def test_any_text_is_valid_without_a_reader():
    plan = make_plan(CONFIG)
    assert not plan.registry.models and not plan.stimuli.is_rendered
    assert len(plan.stimuli.ids) == len(TEXTS)
    assert "only: final" in plan.skipped_studies["fidelity"]
    figures = plan_figures(plan).names
    assert [name for name in figures if name.startswith("figure")] == ["figure1"]
    assert "look the same" in "".join(get_config_errors(CONFIG | {"only": "final"}))


def test_captions_omit_absent_panels():
    def render_caption(config):
        flags = get_caption_flags(make_plan(config)) | {"has_several_participants": True}
        return Template(Path(caption("figure1")).read_text()).render(flags)

    phrases = ("examples", "source estimate", "time course", "mixed model")
    assert all(phrase in render_caption({"scale": "tiny"}) for phrase in phrases)
    assert not any(phrase in render_caption(CONFIG) for phrase in phrases)


def test_stimuli_with_only_ids_are_distinct_items(stimuli):
    stimuli.drop(columns="text").to_csv("stimuli.csv", index=False)
    plan = make_plan(CONFIG)
    assert not plan.stimuli.has_texts
    assert find_repeated_items(read_stimuli(get_stimulus_source(plan.config)), []) == {}
    assert "has no texts in the column 'text'" in get_config_errors(CONFIG | {"only": "final"})[0]
    language_model = {"predictors": {"gpt2": {"language_model": "openai-community/gpt2"}}}
    assert "a language model needs texts" in get_config_errors(CONFIG | language_model)[0]


def test_images_need_no_text_and_must_be_readable(stimuli):
    table = stimuli.drop(columns="text").assign(image=stimuli["id"] + ".png")
    table.to_csv("stimuli.csv", index=False)
    for index, name in enumerate(table["image"]):
        Image.new("RGB", (900, 700), (index, 90, 200)).save(name)
    config = load_config(CONFIG | {"networks": NETWORKS})
    summary = check_stimuli(config, {})
    assert (summary.errors, summary.is_rendered, len(summary.pictures)) == ([], False, len(TEXTS))
    Path("s03.png").write_bytes(Path("s03.png").read_bytes()[:200])
    (error,) = check_stimuli(config, {}).errors
    assert "row 5" in error and "s03.png cannot be read" in error
