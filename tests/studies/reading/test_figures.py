import pytest
from matplotlib.text import Text

from brainlike.core.tables import read_table
from brainlike.figures.step import FigureStep
from brainlike.studies.reading.contrasts import ContrastConditions
from brainlike.studies.reading.figures.figure3 import DrawFigure3
from brainlike.studies.reading.figures.figure5 import DrawFigure5
from brainlike.studies.reading.figures.overview import DrawOverview


@pytest.fixture
def figure_texts(monkeypatch):
    """The texts of the figures that were saved."""
    texts = []

    def save(step, figure, *args, **kwargs):
        original_save(step, figure, *args, **kwargs)
        texts.extend(text.get_text() for text in figure.findobj(Text))

    original_save = FigureStep.save
    monkeypatch.setattr(FigureStep, "save", save)
    return texts


def draw_figure(study, step, models, inputs=None, **settings):
    outputs = {kind: study.directory / f"figure.{kind}" for kind in ("pdf", "png", "tsv")}
    study.run(step, models, outputs, inputs, **settings)
    return read_table(outputs["tsv"])


def draw_profile_figure(study, models, **settings):
    contrasts = {"contrasts": study.directory / "contrasts.tsv"}
    study.run(ContrastConditions, models, contrasts, paired=False)
    rows = [{"model": name, "label": name} for name in models]
    settings = {"rows": rows, "overlay": False} | settings
    return draw_figure(study, DrawFigure3, models, contrasts, **settings)


def test_rows_show_profiles_accuracy_and_the_source_of_the_recordings(study, figure_texts):
    study.add_recordings("simulated")
    study.add_model("good", conv3=None)
    study.add_model("bad", accuracy=0.24)
    numbers = draw_profile_figure(study, ["good", "bad"], overlay=True)
    assert {"fc1: type II", "output: N400m", "flat"} <= set(figure_texts)
    assert "from pictures; reads 24.0%, failed to learn" in figure_texts
    assert any(
        "Simulated recordings" in text and "no claim: bad (24%)" in text for text in figure_texts
    )
    assert numbers.groupby("kind")["data"].unique().map(list).to_dict() == {
        "mean": ["model"],
        "contrast": ["model"],
        "correlation": ["simulated"],
        "published fit": ["published"],
    }


@pytest.mark.parametrize("recorded", [False, True])
def test_figure3_draws_custom_conditions_and_a_deep_external_network(
    custom_study, figure_texts, recorded
):
    if recorded:
        custom_study.add_recordings("user", {"N400": (0, 1, 2)})
    custom_study.add_model(
        "deep", {f"blocks.{n}.attn": (n, 5, 0) for n in range(12)}, accuracy=None
    )
    numbers = draw_profile_figure(custom_study, ["deep"])
    assert {"<b>NA</b>", "$1$", "007"} <= set(figure_texts)
    assert "12) blocks.11.attn" in {text.replace("\n", "") for text in figure_texts}
    assert ("N400" in figure_texts) == recorded
    assert ("correlation" in set(numbers["kind"])) == recorded
    assert not any("paper" in text or "published" in text for text in figure_texts)


def test_overview_shows_profiles_beside_the_published_meg(study, figure_texts):
    study.add_model("final", conv3=None)
    study.add_model("second", fc1=None)
    numbers = draw_figure(study, DrawOverview, ["final", "second"])
    assert set(numbers["source"]) == {"ours", "MEG"}
    assert [figure_texts.count(text) for text in ("type II", "N400m", "none", "1/2 seeds")] == [
        3,
        2,
        1,
        1,
    ]


def test_figure5_shows_the_available_sweeps_and_seeds(study, figure_texts):
    study.add_recordings("user")
    models = {"final": 0.99, "other": 0.98, "failed": 0.2}
    for name, accuracy in models.items():
        study.add_model(name, accuracy=accuracy)
    rows = [{"model": name, "label": name} for name in models]
    sweeps = {"unit_noise": rows, "shuffle": rows}
    numbers = draw_figure(study, DrawFigure5, list(models), sweeps=sweeps)
    assert {"A  Unit noise σ", "its 2 seeds", "reads 20.0%, failed to learn"} <= set(figure_texts)
    assert numbers["data"].value_counts().to_dict() == {"user": 18, "published": 18}
