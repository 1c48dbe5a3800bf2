import warnings

from matplotlib import font_manager
from matplotlib.figure import Figure

from brainlike.figures.step import apply_font_fallback


def test_labels_without_a_font_are_transliterated(tmp_path, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    figure = Figure()
    axes = figure.subplots()
    axes.bar(["ねこ", "kät"], [1, 2])
    axes.set_title("शब्द")
    assert "respelt" in apply_font_fallback(figure, [])[0]
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each missing glyph
        figure.savefig(tmp_path / "figure.png")
    assert [label.get_text() for label in axes.get_xticklabels()] == ["neko", "kät"]
