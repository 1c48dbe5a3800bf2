"""Figures 1 and 6 from grand averages alone, and from a table."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from brainlike.core.files import write_json
from brainlike.core.schema import select_fields
from brainlike.core.tables import write_table
from brainlike.figures.settings import FigureStyle
from brainlike.recordings.sources import SourceEstimates, save_sources
from brainlike.recordings.summarise import FitMixedModels
from brainlike.recordings.template import get_grid_vertices
from brainlike.studies.reading.figures.figure1 import DrawFigure1
from brainlike.studies.reading.figures.figure6 import DrawFigure6
from brainlike.studies.reading.source_maps import MapActivity, MapCorrelations

IDS = [f"{i:03}" for i in range(12)]
ACTIVITY = np.linspace(-1, 1, 12)
FIGURE = {kind: f"figure.{kind}" for kind in ("png", "pdf", "tsv")}
SHARED = {"about": "about.json", "design": "design.json", "responses": "responses.tsv"}
FIGURE1 = {**SHARED, "ceilings": "ceilings.tsv", "stimuli": "stimuli.tsv", "images": "images.npz"}
MODEL = {"activity": "activity.tsv", "best_layers": "best_layers.tsv"}


@pytest.fixture
def study(make_study, tmp_path):
    study = make_study(tmp_path, dict(zip(IDS, ["$a$", "b", "c"] * 4, strict=True)))
    design = {
        "conditions": ["$a$", "b", "c"],
        "contrasts": [["$a$", "c"]],
        "word_conditions": ["b"],
    }
    write_json(tmp_path / "design.json", design)
    np.savez(tmp_path / "images.npz", ids=IDS, images=np.zeros((12, 8, 24), np.uint8))
    activity = pd.DataFrame({"id": IDS, "layer": "fc", "activity": ACTIVITY})
    write_table(activity[::-1], tmp_path / "activity.tsv")
    best = pd.DataFrame({"component": ["N400"], "layer": "fc", "r": -0.35})
    write_table(best, tmp_path / "best_layers.tsv")
    rng = np.random.default_rng(0)
    rows = [
        (participant, name, "N400", rng.normal() + 9 * (i % 3 == 2))
        for participant in "pqrs"
        for i, name in enumerate(IDS)
    ]
    trials = pd.DataFrame(rows, columns=["participant", "id", "component", "amplitude"])
    write_table(trials, tmp_path / "trials.tsv")
    study.configure(table=tmp_path / "trials.tsv").summarise()
    return study


@pytest.fixture
def draw(study, monkeypatch):
    """Runs a figure's step and returns all the text on the figure."""
    saved = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: saved.append(figure))
    style = select_fields(FigureStyle, study.config.figures, tiny=False, min_accuracy=0.9)
    settings = {"style": style, "primary": True, "crop": False, "alpha": 0.05}

    def draw_figure(run_step, inputs):
        study.run_step(run_step, settings, inputs, FIGURE)
        return "\n".join(text.get_text() for text in saved[-1].findobj(has_text))

    return draw_figure


def has_text(artist):
    return hasattr(artist, "get_text")


def test_table_gives_only_the_applicable_panels(study, draw):
    inputs = {**SHARED, "amplitudes": "amplitudes.tsv", "stimuli": "stimuli.tsv"}
    study.run_step(FitMixedModels, {"random_items": True}, inputs, {"contrasts": "contrasts.tsv"})
    (contrast,) = study.read_table("contrasts").itertuples()
    assert contrast.converged and contrast.p_fdr < 0.05
    text = draw(DrawFigure1, {**FIGURE1, "contrasts": "contrasts.tsv"})
    assert f"+{contrast.difference:.2f}" in text
    assert "left out" not in text and "Source estimates" not in text
    text = draw(DrawFigure6, {**SHARED, **MODEL})
    assert "r = −0.35, 12 stimuli" in text and "left out" not in text


def test_grand_averages_give_maps_but_no_dipoles_or_tests(study, draw):
    component = {"name": "N400", "hemisphere": None, "window": [0.25, 0.45], "primary": True}
    about = {"data": "osf", "participants": None, "components": [component]}
    write_json(study.directory / "about.json", about)
    data = np.random.default_rng(0).normal(size=(12, 84, 5))
    data[:, 45, 3], data[:, 7, 0], data[:, 0] = ACTIVITY, ACTIVITY, 1
    times = np.array([0.1, 0.2, 0.3, 0.4, 0.5])
    save_sources(
        study.directory / "sources.npz",
        SourceEstimates(np.array(IDS), times, get_grid_vertices(1), get_grid_vertices(1), data),
    )
    inputs, maps = {**FIGURE1, **MODEL, "sources": "sources.npz"}, {"maps": "maps.tsv"}

    study.run_step(MapActivity, {}, inputs, maps)
    assert study.read_table("maps")["value"].to_numpy() == pytest.approx(
        data[1::3, :, 2:4].mean((0, 2))
    )
    assert "Source estimates" in (text := draw(DrawFigure1, FIGURE1 | maps))
    assert "dipole" not in text and "mixed models" not in text

    study.run_step(MapCorrelations, {}, inputs, maps)
    correlations = study.read_table("maps")
    peak = correlations.loc[correlations["value"].idxmax()]
    assert peak[["hemisphere", "vertex", "time", "value"]].tolist() == ["right", 3, 0.4, 1]
    assert np.isnan(correlations["value"][0])
    assert "fc at 400 ms" in draw(DrawFigure6, SHARED | MODEL | maps)
