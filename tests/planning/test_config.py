import subprocess
import sys
from pathlib import Path

import pytest

from brainlike.core.errors import InputError
from brainlike.planning.config import check_config_file
from brainlike.planning.environment import build_shell_prefix
from brainlike.planning.model_registry import build_model_registry
from brainlike.registry import load_config, make_plan
from helpers import get_config_errors


@pytest.mark.parametrize(
    ("user_config", "message"),
    [
        ({"sede": 1}, "sede: no such key. Did you mean seed?"),
        ({"unit_noise": 1}, "Did you mean model.unit_noise?"),
        ({"stimuli.table": "a.csv"}, "indented under `stimuli:`"),
        ({"model": {"Dropuot": 0}}, "model.Dropuot: no such key. Did you mean dropout?"),
        ({"scale": "huge"}, "Use one of tiny, laptop, paper"),
        (
            {"model": {"unit_noise": -1}},
            "model.unit_noise: -1 is not possible. It should be greater",
        ),
        ({"model": {"unit_noise": float("nan")}}, "model.unit_noise: nan is not possible"),
        ({"model": {"blocks": 9}}, "add entries to model.widths"),
        ({"model": {"recipe": "quick"}}, "'quick' is not in training.recipes. Use one of faithful"),
        ({"model": {"vocabulary": 100}}, "cannot hold the experiment's 112"),
        ({"model": 3}, "Put `key: value` lines under it"),
        ({"models": {"final": None, "mine": {}}}, "models.mine: it requests a reader"),
        ({"models": {"final": None}, "only": "final"}, "only: it requests a reader"),
        ({"models": {"a/b": {}}}, "use only letters"),
        (
            {"models": {"mine": {"vocab": 5}}},
            "models.mine.vocab: no such key. Did you mean vocabulary?",
        ),
        ({"models": {"mine": {"channels": 3}}}, "set `pretrained: false`"),
        (
            {"sweeps": {"s": {"vary": {"dropout": [0, 2]}}}},
            "sweeps.s.vary.dropout: 2 is not possible",
        ),
        ({"sweeps": {"s": {"base": "x", "vary": {"dropout": [0]}}}}, "'x' is not in models"),
        ({"training": {"text": {"sizes": [30, 20]}}}, "put the smaller one first"),
        ({"training": {"pretraining": {"weights": "absent.pth"}}}, "no file absent.pth"),
    ],
)
def test_invalid_setting_error_names_key_and_correction(user_config, message):
    with pytest.raises(InputError) as error:
        make_plan(user_config)
    assert message in str(error.value)


def test_errors_of_all_inputs_are_reported_together(tmp_path):
    (tmp_path / "s.csv").write_text("id,text,condition\n1,talo,word\n1,koti,word\n2,maa,word\n")
    (tmp_path / "r.csv").write_text("participant,id,component,amplitude\na,1,N400,high\n")
    tables = {"stimuli": {"table": tmp_path / "s.csv"}, "recordings": {"table": tmp_path / "r.csv"}}
    with pytest.raises(InputError) as error:
        make_plan({"scale": "tiny", "models": {"mine": {"dropout": 3}}} | tables)
    assert all(part in str(error.value) for part in ("s.csv", "r.csv", "models.mine.dropout"))


@pytest.mark.parametrize("scale", ["tiny", "laptop", "paper"])
def test_equal_settings_are_one_model(scale):
    registry = make_plan({"scale": scale}).registry
    assert len({repr(model) for model in registry.models.values()}) == len(registry.models)
    for name, rows in registry.sweeps.items():
        assert ("small" if name == "noise_and_norm" else "final") in [row.model for row in rows]


def test_new_sweep_value_adds_one_named_model():
    def get_model_names(values):
        sweeps = {"unit_noise": {"vary": {"unit_noise": values}}}
        return build_model_registry(load_config({"sweeps": sweeps})).models.keys()

    assert get_model_names([0.1, 0.15, 0.151]) - get_model_names([0.1, 0.15]) == {
        "final-unit_noise_0.151"
    }


def test_model_with_too_small_vocabulary_is_skipped():
    plan = make_plan({"stimuli": {"per_condition": 260}})
    assert plan.left_out["small"] == "Its 250 words cannot hold the experiment's 260."
    assert list(plan.registry.named) == ["illiterate", "medium", "large", "final"]
    assert plan.registry.sweeps["noise_and_norm"] == []


@pytest.mark.parametrize(
    ("code", "forbidden"),
    [
        (
            "from brainlike.registry import make_plan; make_plan({})",
            "torch mne pandas matplotlib",
        ),
        (
            "import brainlike.core.launch, brainlike.training.steps",
            "snakemake mne pydantic pandas scipy",
        ),
    ],
)
def test_heavy_modules_are_not_imported(code, forbidden):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert not set(forbidden.split()) & set(subprocess.check_output(command, text=True).split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("stimuli: {}\nseed: 1\nstimuli: {}", "line 3: `stimuli` is also on line 1"),
        ("a:\n- {b: 1, b: 2}", "line 2: `b` is also"),
        ("window: [0,1, 0,2]", "read as 4 numbers"),
        ("sizes: [1,000]", "read as 2 numbers"),
        ("sizes: [1,2,3]\nmore: [1, 2]\nwindow: [0.1,0.2]\nnested: {sizes: 1}", None),
    ],
)
def test_duplicate_keys_and_decimal_commas_are_reported(tmp_path, text, expected):
    (tmp_path / "config.yaml").write_text(text)
    errors = check_config_file(tmp_path / "config.yaml")
    assert [expected in problem for problem in errors] == [True] * bool(expected)


def test_tilde_expands_to_home_directory():
    assert load_config({"data_dir": "~/data"}).data_dir == Path.home() / "data"


def test_unquoted_no_error_suggests_quotes():
    assert "in quotes" in get_config_errors({"language": False})[0]


def test_jobs_inherit_pythonpath(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "/lab/code")
    assert ":/lab/code" in build_shell_prefix(conda=False)


def test_oversized_sweep_is_rejected():
    sweeps = {"many": {"vary": {"shuffle": list(range(10_000))}}}
    assert "500" in get_config_errors({"scale": "tiny", "sweeps": sweeps})[0]
