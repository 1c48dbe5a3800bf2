from pathlib import Path

import numpy as np
import pytest

from brainlike.core.errors import InputError
from brainlike.planning.predictors import check_predictors
from brainlike.planning.stimuli import get_stimulus_source
from brainlike.predictors.settings import Predictor
from brainlike.predictors.values import read_covariates, read_values
from brainlike.registry import load_config, make_plan
from helpers import get_config_errors

STIMULI = "id,text,strength,kind\n2,talo,0.2,x\n007,auto,0.7,y\n1,puku,0.1,x\n2,talo,0.2,x\n"


@pytest.fixture
def user_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.csv").write_text(STIMULI)
    (tmp_path / "p.csv").write_text(
        "ID;word;Strength;Remarks\n1;puku;0,1;\nother;x;9;\n2;talo;0,2;checked\n007;auto;0,7;\n"
    )
    np.savez("f.npz", ids=["2", "1", "007"], features=[[0.2], [0.1], [0.7]])
    return {"scale": "tiny", "stimuli": {"table": "s.csv"}, "only": "final"}


@pytest.mark.parametrize("predictor", ["Strength", {"table": "p.csv"}, {"features": "f.npz"}])
def test_values_join_by_id_and_no_condition_is_needed(user_config, predictor):
    plan = make_plan(user_config | {"predictors": {"mine": predictor}})
    assert (plan.stimuli.conditions, list(plan.registry.models)) == (["all"], ["final"])
    actual = read_values(
        plan.registry.predictors["mine"], get_stimulus_source(plan.config), ["007", "1", "2"]
    )
    assert actual.to_numpy().tolist() == [[0.7], [0.1], [0.2]]


def test_text_covariate_is_dummy_coded(user_config):
    source = get_stimulus_source(make_plan(user_config).config)
    actual = read_covariates(["kind", "length"], source, ["007", "1", "2"])
    assert {name: values.tolist() for name, values in actual.items()} == {"kind": [[1], [0], [0]]}


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("id,x\n1,1\n2,2\n", "no row for 1 stimuli, such as '007'"),
        ("id,x\n1,1\n2,2\n007,\n", "row 4: x is empty"),
        ("id,x\n1,1\n2,2\n007,3\n1,4\n", "row 5: '1' has other values"),
        ("id,x,pos\n1,1,noun\n2,2,verb\n007,3,noun\n", "the column 'pos' holds text"),
        ("id,x,word\n1,1,talo\n2,2,puku\n007,3,auto\n", "row 2: id '1' has the word 'talo'"),
        ("id,x\n1,1\n2,1\n007,1\n", "the same for every stimulus"),
    ],
)
def test_invalid_table_is_rejected_before_any_job(user_config, tmp_path, table, expected):
    (tmp_path / "p.csv").write_text(table)
    (error,) = get_config_errors(user_config | {"predictors": {"mine": {"table": "p.csv"}}})
    assert expected in error


def test_only_names_models_and_sweeps(user_config):
    registry = make_plan(user_config | {"only": ["small", "shuffle"]}).registry
    assert (list(registry.named), list(registry.sweeps)) == (["small", "final"], ["shuffle"])
    assert "there is no 'smal'" in get_config_errors(user_config | {"only": "smal"})[0]


def test_word_conditions_is_required_for_unlisted_texts_without_conditions(user_config, tmp_path):
    (tmp_path / "s.csv").write_text("id,text\n1,talo\n2,xkrtpq\n3,qqzxv\n")
    assert "stimuli.word_conditions to [all]" in get_config_errors(user_config)[0]
    user_config["stimuli"]["word_conditions"] = "all"
    assert make_plan(user_config).stimuli.words == 3


def test_missing_frequencies_are_counted_before_any_job(user_config, tmp_path):
    (tmp_path / "s.csv").write_text('id,text\n1,"talo,"\n2,auto\n3,qqzxv\n')
    (tmp_path / "w.csv").write_text("word,frequency\ntalo,5\nauto,9\n")
    config = load_config(user_config | {"covariates": ["frequency"], "lexicon": {"table": "w.csv"}})
    notes = []
    assert check_predictors(config, {}, ["1", "2", "3"], notes) == []
    assert notes[-1].startswith("1 of 3 texts have no frequency") and "QQZXV" in notes[-1]
    (tmp_path / "w.csv").write_text("word,frequency\nhouse,5\ncar,9\n")
    assert "3 of 3 texts" in check_predictors(config, {}, ["1", "2", "3"], notes)[0]


def test_array_size_is_checked_before_loading(user_config, monkeypatch):
    monkeypatch.setattr("brainlike.predictors.values.MAX_ARRAY_BYTES", 10)
    with pytest.raises(InputError, match="the limit is"):
        read_values(Predictor(features=Path("f.npz")), None, ["1"])
