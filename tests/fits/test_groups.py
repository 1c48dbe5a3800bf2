"""Named and detected groups, and the regression step with spillover."""

import numpy as np
import pandas as pd
import pytest

from brainlike.core.errors import InputError
from brainlike.core.files import read_json
from brainlike.core.schema import deserialize
from brainlike.core.tables import read_table
from brainlike.figures.regression import draw_regression
from brainlike.fits.groups import find_groups
from brainlike.fits.regression import FitRegression, read_positions
from brainlike.fits.resampled import get_resampling_units, resample_stimuli
from brainlike.fits.settings import Spillover, Statistics
from brainlike.predictors.settings import Predictor
from brainlike.recordings.metadata import RecordingMetadata, write_metadata
from brainlike.recordings.settings import Component
from brainlike.stimuli.conditions import Design
from brainlike.stimuli.settings import StimulusColumns, StimulusTable

CUES, TARGETS = np.divmod(np.arange(240), 20)
NOISE = np.random.default_rng(0).normal(size=(3, 240))
LENGTHS = 3 + np.arange(240) % 7
UNEVEN_CUES = CUES.clip(min=3)
COUNTS = 1 + np.arange(240) % 30
PREDICTORS = {"x": Predictor(column="x")}


def write_stimuli(directory, id_columns=("id",), **columns):
    table = pd.DataFrame({"id": range(240), "text": [f"w{i}" for i in range(240)]} | columns)
    table.sample(frac=1, random_state=0).to_csv(directory / "stimuli.csv", index=False)
    names = StimulusColumns(id=list(id_columns), text="text", condition="condition", image="image")
    return StimulusTable(
        path=directory / "stimuli.csv", columns=names, language="en", letter_case="mixed"
    )


def build_statistics(**settings):
    return Statistics(alpha=0.05, min_accuracy=0.9, paired=False, **settings)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"cue": [f"c{i}" for i in CUES], "x": NOISE[0, CUES]}, ["cue"]),
        ({"cue": CUES, "x": NOISE[0, CUES]}, ["cue"]),
        ({"x": NOISE[0, CUES]}, ["equal x"]),
        ({"sentence": [f"s{i}" for i in CUES], "x": NOISE[0, CUES] + NOISE[1]}, ["sentence"]),
        (
            {"id_columns": ["s", "n"], "s": CUES, "n": TARGETS, "x": NOISE[0, CUES] + TARGETS / 9},
            ["s"],
        ),
        ({"sentence": CUES, "x": NOISE[0, CUES] + NOISE[1]}, ["sentence"]),
        ({"cue": [f"c{i}" for i in UNEVEN_CUES], "x": NOISE[0, UNEVEN_CUES]}, ["cue"]),
        ({"cue": UNEVEN_CUES, "x": NOISE[0, UNEVEN_CUES]}, ["cue"]),
        ({"part_of_speech": [f"p{i}" for i in UNEVEN_CUES], "x": UNEVEN_CUES % 2}, []),
        ({"lemma": [f"l{max(i, 80)}" for i in range(240)], "x": np.arange(240).clip(min=80)}, []),
        ({"deviation": np.abs(LENGTHS - 5.7), "x": LENGTHS}, []),
        ({"position": TARGETS, "x": NOISE[0] + 3 * (TARGETS == 0)}, []),
        ({"count": COUNTS**3, "x": np.log(COUNTS) + 0.05 * NOISE[0]}, []),
        ({"count": COUNTS, "x": np.log(COUNTS)}, []),
        ({"text": [f"w{i}" for i in COUNTS], "letters": COUNTS // 2, "x": NOISE[0, COUNTS]}, []),
        ({"list": [f"l{i}" for i in CUES], "x": NOISE[0]}, []),
        ({"letters": LENGTHS, "x": NOISE[0] + LENGTHS}, []),
        ({"letters": LENGTHS, "x": LENGTHS}, []),
        ({"condition": CUES, "x": NOISE[0, CUES]}, []),
        ({"text": [f"w{i}" for i in TARGETS], "x": NOISE[0, TARGETS]}, []),
    ],
)
def test_only_sampled_units_are_detected(tmp_path, columns, expected):
    source = write_stimuli(tmp_path, **columns)
    assert list(find_groups(source, build_statistics(), PREDICTORS)) == expected


def test_named_groups_are_joined_by_id(tmp_path):
    groups = find_groups(write_stimuli(tmp_path, Cue=CUES), build_statistics(groups=["cue"]), {})
    assert groups == {"cue": {str(index): str(cue) for index, cue in enumerate(CUES)}}


@pytest.mark.parametrize(
    ("columns", "message"),
    [({}, "no column called 'cue'"), ({"cue": ["", *CUES[1:]]}, r"row \d+: cue is empty")],
)
def test_invalid_group_column_is_refused(tmp_path, columns, message):
    with pytest.raises(InputError, match=f"statistics.groups: .*stimuli.csv.*{message}"):
        find_groups(write_stimuli(tmp_path, **columns), build_statistics(groups=["cue"]), {})


@pytest.mark.parametrize(
    ("positions", "message"),
    [
        (TARGETS // 2, "repeated"),
        (TARGETS / 2, "not a whole number"),
        (TARGETS * 10, "consecutive"),
    ],
)
def test_invalid_positions_are_refused(tmp_path, positions, message):
    source = write_stimuli(tmp_path, sentence=CUES, position=positions)
    with pytest.raises(InputError, match=message):
        read_positions(
            Spillover(within="sentence", position="position"), source, [*map(str, range(240))]
        )


def test_regression_step_recovers_a_simulated_spillover(tmp_path):
    ids, (x, frequency, noise) = [str(index) for index in range(240)], NOISE
    amplitude = 0.2 * x + 0.6 * np.roll(x, 1) - 0.4 * frequency + 0.1 * noise + TARGETS % 2
    stimuli = pd.DataFrame({"id": ids, "condition": "all"})
    write_metadata(tmp_path / "about.json", "user", 1, {"rt": Component()}, 0)
    kinds = np.where(TARGETS % 2, "noun", "verb")
    FitRegression(
        design=Design(
            conditions=["all"],
            contrasts=[],
            word_conditions=[],
            groups={"s": dict(zip(ids, CUES.astype(str), strict=True))},
        ),
        about=deserialize(RecordingMetadata, read_json(tmp_path / "about.json")),
        responses=stimuli.assign(component="rt", amplitude=amplitude),
        statistics=build_statistics(spillover=Spillover(within="s", position="n")),
        stimuli=stimuli,
        properties=stimuli.assign(frequency=frequency),
        patterns={},
        predictors=PREDICTORS,
        covariates=["frequency", "kind"],
        source=write_stimuli(tmp_path, x=x, s=CUES, n=TARGETS, kind=kinds),
        outputs={name: [tmp_path / f"{name}.tsv"] for name in ("coefficients", "points")},
    ).run()
    table, points = read_table(tmp_path / "coefficients.tsv"), read_table(tmp_path / "points.tsv")
    expected = {("x", 0): 0.2, ("x", 1): 0.6, ("frequency", 0): -0.4, ("frequency", 1): 0}
    assert table.set_index(["term", "lag"])["slope"].to_dict() == pytest.approx(expected, abs=0.03)
    assert (table["n"] == 240 - 12).all()
    assert points["value"].tolist() == pytest.approx(x[points["id"].astype(int) - 1])
    labels = draw_regression(table, points, 0.05).axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == [
        "x",
        "x, 1 back",
        "frequency",
        "frequency, 1 back",
    ]


def test_claims_resample_whole_groups():
    ids = [f"{index:03}" for index in range(240)]
    groups = {"cue": dict(zip(ids, CUES.astype(str), strict=True))}
    design = Design(conditions=["all"], contrasts=[], word_conditions=[], groups=groups)
    values = pd.Series(CUES, pd.MultiIndex.from_product([["all"], ids]))
    counts = values.iloc[resample_stimuli(values, 0, get_resampling_units(design))].value_counts()
    assert len(counts) < 12 and (counts % 20 == 0).all()


def test_equal_feature_vectors_are_a_group(tmp_path):
    np.savez(tmp_path / "x.npz", ids=np.arange(240).astype(str), features=NOISE.T[CUES])
    predictors = {"embedding": Predictor(features=tmp_path / "x.npz")}
    groups = find_groups(write_stimuli(tmp_path), build_statistics(), predictors)
    assert {name: len(set(x.values())) for name, x in groups.items()} == {"equal embedding": 12}


@pytest.mark.parametrize(("labels", "expected"), [(list("abcdefghijkl"), []), (NOISE[1], ["cue"])])
def test_only_a_categorical_covariate_makes_its_levels_fixed(tmp_path, labels, expected):
    source = write_stimuli(tmp_path, cue=CUES, kind=np.array(labels)[CUES], x=NOISE[0, CUES])
    assert list(find_groups(source, build_statistics(), PREDICTORS, ["kind"])) == expected


def test_indicators_in_separate_predictors_make_a_fixed_factor(tmp_path):
    indicators = {f"is_{level}": (level == CUES).astype(int) for level in range(12)}
    source = write_stimuli(tmp_path, category=[f"c{i}" for i in CUES], **indicators)
    predictors = {name: Predictor(column=name) for name in indicators}
    assert find_groups(source, build_statistics(), predictors) == {}


@pytest.mark.parametrize(
    "coding",
    [np.eye(12), np.eye(12)[:, 1:], np.vstack([np.eye(11), -np.ones(11)])],
    ids=["one-hot", "dummy", "effect"],
)
def test_contrast_coded_category_is_a_fixed_factor(tmp_path, coding):
    source = write_stimuli(tmp_path, category=[f"c{i}" for i in CUES])
    pd.DataFrame(coding[CUES]).add_prefix("is_").to_csv(tmp_path / "x.csv", index_label="id")
    predictors = {"category_model": Predictor(table=tmp_path / "x.csv")}
    assert find_groups(source, build_statistics(), predictors) == {}
