import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brainlike.core.files import read_json
from brainlike.recordings.amplitudes import standardize_amplitudes

HEADER = "participant,id,component,amplitude\n"
# 01 has 007 twice and a filler. 2 is in teslas, with a rejected and a missing trial.
ROWS = """\
01,007,N400,0
01,007,N400,2
01,NA,N400,1
01,10,N400,3
01,2,N400,3
01,filler,N400,500
2,007,N400,5e-12
2,NA,N400,
2,2,N400,1e-12
flat,007,N400,4
flat,2,N400,4
"""


def configure_table(study, text, **options):
    path = study.directory / "trials.csv"
    path.write_text(text)
    return study.configure(table=path, **options)


def test_z_scores_and_coverage_match_known_values(study):
    assert configure_table(study, HEADER + ROWS).validate() == []
    responses = study.summarise().set_index("id")
    assert responses["amplitude"].to_dict() == pytest.approx({"007": 0, "NA": -1, "10": 1, "2": 0})
    assert responses["n"].to_dict() == {"007": 2, "NA": 1, "10": 1, "2": 2}
    assert study.read_table("unmatched").values.tolist() == [["filler", "recordings", 1, "user"]]
    counts = study.read_table("coverage").set_index("participant")
    counts = counts[["trials", "unmatched", "rejected", "stimuli", "missing"]]
    assert counts.T.to_dict("list") == {
        "01": [6, 1, 0, 4, 0],
        "2": [3, 0, 1, 2, 2],
        "flat": [2, 0, 0, 0, 4],
    }
    assert read_json(study.directory / "about.json")["participants"] == 2


def test_custom_columns_wide_format_and_flipped_sign(make_study, tmp_path):
    study = make_study(tmp_path, {"cat_dog": "a", "cat_pen": "b"})
    text = "My study\n\nWho;Cue;Target;N400;P2\ns;cat;dog;-1,5;1\ns;cat;pen;-4,5;0\n"
    columns = {"participant": "who", "id": ["cue", "target"], "component": None}
    columns["amplitude"] = ["N400", "P2"]
    configure_table(study, text, columns=columns, components={"N400": {"sign": -1}})
    assert study.validate() == []
    assert study.summarise()["amplitude"].tolist() == [-1, 1, 1, -1]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("id,component,amplitude\n007,N400,1\n2,N400,3\n", {}),
        ("id,N400\n007,1\n2,3\n", {"amplitude": "N400"}),
        ("id,amplitude\n007,0\n2,3\n007,2\n", {"participant": None, "component": None}),
    ],
)
def test_item_means_need_no_participant_column(study, text, columns):
    assert configure_table(study, text, columns=columns).validate() == []
    assert study.summarise().set_index("id")["amplitude"].to_dict() == {"007": -1, "2": 1}


def test_misnamed_participant_column_is_an_error(study):
    text = "subject,id,component,amplitude\na,007,N400,1\na,2,N400,3\nb,2,N400,5\n"
    (error,) = configure_table(study, text).validate()
    assert "row 4: id '2' is repeated" in error and "recordings.columns.participant" in error


def test_all_errors_are_reported_together_with_row_numbers(study):
    rows = "s1,007,N400,high\n,2,N400,1\nS1,2,N400,1\ns1,7,N400,1\n"
    text = "\n".join(configure_table(study, HEADER + rows, components={"P600": {}}).validate())
    for expected in (
        "row 2: amplitude 'high'",
        "row 3: participant is empty",
        "row 4: participant 'S1' is 's1'",
        "row 5: id '7' is '007'",
        "recordings.components.P600",
    ):
        assert expected in text


def test_component_without_amplitudes_is_an_error(study):
    (error,) = configure_table(study, HEADER + "s,2,N400,1\ns,2,P2,\n").validate()
    assert "'P2' has no amplitude" in error


def test_table_without_stimulus_ids_is_an_error(study):
    (error,) = configure_table(study, HEADER + "s,x,N400,1\n").validate()
    assert "none of its ids" in error


TRIALS = st.lists(
    st.tuples(
        st.sampled_from("pq"), st.sampled_from("abcx"), st.just("c"), st.floats(-9, 9, width=32)
    ),
    min_size=1,
    max_size=30,
)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(TRIALS, st.integers(0, 99))
def test_z_scores_do_not_depend_on_row_order(rows, seed):
    trials = pd.DataFrame(rows, columns=["participant", "id", "component", "amplitude"])
    actual = standardize_amplitudes(trials, pd.Series("one", list("abc")))
    shuffled = standardize_amplitudes(
        trials.sample(frac=1, random_state=seed), pd.Series("one", list("abc"))
    )
    pd.testing.assert_frame_equal(actual, shuffled, check_exact=True)
    for _, scores in actual.groupby("participant")["amplitude"]:
        assert (np.mean(scores), np.std(scores)) == pytest.approx((0, 1), abs=1e-4)


GROUPS = {f"{group}{n}": group for group in "ab" for n in range(6)}


def test_between_participants_design_keeps_the_condition_difference(make_study, tmp_path):
    study = make_study(tmp_path, GROUPS)
    rows = [
        f"{g}{p},{i},N400,{2 * (g == 'b') + (-1) ** int(i[1])}"
        for i, g in GROUPS.items()
        for p in "xy"
    ]
    assert configure_table(study, HEADER + "\n".join(rows)).validate() == []
    means = study.summarise().groupby("condition")["amplitude"].mean()
    assert means.tolist() == pytest.approx([-(0.5**0.5), 0.5**0.5])
    assert "Trials: 24, or 6 for each participant." in study.notes
    assert any("between participants" in note for note in study.notes)


@pytest.mark.parametrize(
    ("extra", "options", "expected"),
    [
        ("01,a0,N400,1e6", {}, "row 14: amplitude is 1e+06, far beyond"),
        ("01,a0,N400,-999", {}, "row 14: amplitude is -999, far beyond"),
        ("1,a0,N400,1", {}, "row 14: participant '1' is '01'"),
        ("sub-01_run-2,a0,N400,1", {}, "is '01' elsewhere"),
        ("02,x,N400,1", {}, "no trial of '02'"),
        ("", {"components": {"n400": {"sign": -1}}}, "no such component; it has N400"),
    ],
)
def test_invalid_table_gives_one_error(make_study, tmp_path, extra, options, expected):
    rows = "".join(f"01,{name},N400,{5 * n}\n" for n, name in enumerate(GROUPS))
    (error,) = configure_table(
        make_study(tmp_path, GROUPS), HEADER + rows + extra, **options
    ).validate()
    assert expected in error


def test_too_few_matching_ids_is_an_error(make_study, tmp_path):
    study = configure_table(make_study(tmp_path, GROUPS), HEADER + "s,a0,N400,1\ns,b0,N400,2\n")
    assert "only 2 of the 12 stimuli" in study.validate()[0]


def test_ceiling_of_one_participant_comes_from_repeated_trials(study):
    means = {"007": 0, "NA": 0, "10": 6, "2": 6}  # variance 12, of which noise is 2 / 2
    rows = [f"s,{name},N400,{mean + error}" for name, mean in means.items() for error in (-1, 1)]
    configure_table(study, HEADER + "\n".join(rows)).summarise()
    assert study.read_table("ceilings")["ceiling"].tolist() == pytest.approx([(11 / 12) ** 0.5])
