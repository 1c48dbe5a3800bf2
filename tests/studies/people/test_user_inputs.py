"""The user's table models and data sets."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from brainlike.benchmarks.baselines import lookup_table_values, read_model_table
from brainlike.core.errors import InputError
from brainlike.studies.people.prepare import GatherItems
from helpers import build_study_plan, get_config_errors, run_step


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_table(text):
    Path("model.csv").write_text(text)
    return read_model_table(Path("model.csv"))


def test_table_lookup_ignores_case_and_row_order():
    table = make_table("My norms\n\nLanguage;Text;x\n;null;1,5\nFR;chat;2\nen;CHAT;3\n;Straße;4\n")
    items = pd.DataFrame({"text": ["STRASSE", "Chat", "null"]})
    assert lookup_table_values(table, items, "fr").values["x"].tolist() == [4, 2, 1.5]
    assert lookup_table_values(table, items, "en").values["x"].tolist() == [4, 3, 1.5]
    assert lookup_table_values(table, items, "de") == "Chat"


def test_pairs_use_their_rows_or_cosine_similarity():
    pairs = pd.DataFrame({"text": ["A", "A"], "other": ["B", "C"]})
    pair_table = make_table("text,other,x\nA,C,5\nA,B,7\n")
    assert lookup_table_values(pair_table, pairs, "en").values["x"].tolist() == [7, 5]
    patterns = make_table("text,x,y\nA,1,0\nB,3,4\nC,0,2\n")
    np.testing.assert_allclose(
        lookup_table_values(patterns, pairs, "en").values["pattern"], [0.6, 0]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text,x\nchat,1\nCHAT,2\n", "row 3: 'CHAT' has other values"),
        ("text,x\nchat,1\nchien,\n", "row 3: x is empty"),
        ("text,x\nchat,1\n,2\n", "row 3: text is empty"),
        ("text,kind\nchat,noun\n", "no column of numbers"),
    ],
)
def test_invalid_table_is_rejected_during_planning(text, message):
    Path("model.csv").write_text(text)
    (problem,) = get_config_errors({"scale": "tiny", "people": {"tables": {"mine": "model.csv"}}})
    assert message in problem


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"datasets": ["lindbrog"]}, "there is no lindbrog. Use any of english_words"),
        ({"datasets": ["empty.py"]}, "define one subclass of DataSet"),
        ({"models": ["finale"]}, "people.models: there is no 'finale'"),
        (
            {"models": ["final"], "readers": {"final": {}}},
            "people.readers.final: a model has this name",
        ),
        ({"readers": {"mine": {"stepz": 3}}}, "Did you mean steps?"),
        ({"candidate": "mine"}, "people.candidate: there is no 'mine'"),
        ({"datasets": []}, "people.datasets: is empty"),
        ({"stored": {"mine": "nowhere"}}, "people.stored.mine: there is no file"),
        ({"stored": {"mine": "empty.py"}, "readers": {"mine": {}}}, "two models are called mine"),
        ({"decisions": {"mine": {"table": "times.csv"}}}, "times.csv: no such file"),
        ({"shipped_scores": True, "lexical_reader": {"vocabulary": 99}}, "which you changed"),
    ],
)
def test_invalid_setting_is_named_in_error(section, message):
    Path("empty.py").touch()
    assert message in "".join(get_config_errors({"scale": "tiny", "people": section}))


def test_default_run_trains_only_the_lexical_reader_with_three_seeds():
    study = build_study_plan("people", {})
    assert study.trained_models == ["lexical", "lexical@1", "lexical@2"]
    assert not study.uses_shipped_scores


@pytest.mark.parametrize("models", [{}, {"final": None}])
def test_user_table_is_ranked_without_any_training(models):
    make_table("text,x\nchat,1\nchien,3\n")
    study = build_study_plan("people", {"models": models, "people": {"tables": {"m": "model.csv"}}})
    assert (study.trained_models, study.uses_shipped_scores, study.candidate) == ([], True, "m")


def test_user_models_are_included_and_share_trainings():
    people = {"candidate": "final", "readers": {"predictive": {}}}
    study = build_study_plan("people", {"models": {"mine": {"unit_noise": 0.2}}, "people": people})
    assert list(study.readers) == ["final", "mine", "predictive"]
    assert [study.trainings[name].shuffle for name in ("mine", "mine@1", "mine@2")] == [0, 1, 2]
    assert study.list_prerequisites("de", "predictive") == [
        "results/laptop/people/de/final/model.pt"
    ]
    assert study.list_prerequisites("fi", "final") == ["results/laptop/models/final/model.pt"]


def test_item_without_value_is_rejected():
    Path("mine.py").write_text(
        "import pandas as pd\n"
        "from brainlike.studies.people.data_set import DataSet, Material\n"
        "class Mine(DataSet):\n"
        "    title, language = 'Mine', 'tr'\n"
        "    def read(self, files, context):\n"
        "        return Material(pd.DataFrame({'text': 'ev', 'value': [1] * 30 + [None]}))\n"
    )
    context = build_study_plan("people", {"people": {"datasets": ["mine.py"]}}).build_context(
        "mine"
    )
    with pytest.raises(InputError, match="the value of 'ev' is not a finite number"):
        run_step(
            GatherItems,
            {"context": context, "code_fingerprint": ""},
            {"definition": "mine.py", "data_files": []},
            {},
        )


@pytest.mark.parametrize(
    "user",
    [
        {"model": {"blocks": 7, "widths": [6] * 7, "convolutions": [1] * 7}},
        {"model": {"kind": "predictive", "steps": 9, "feedback": 0.3}},
        {"models": {"recurrent": {"dropout": 0.1}, "untrained": {"reads": False}}},
    ],
)
def test_presets_are_compatible_with_user_configs(user):
    people = {"readers": {"varied": {}, "predictive": {}}}
    assert get_config_errors({"scale": "tiny", "people": people} | user) == []
