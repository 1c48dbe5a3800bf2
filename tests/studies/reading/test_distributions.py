import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from brainlike.studies.reading.figures.distributions import draw_distributions


def test_means_and_only_significant_differences_are_drawn():
    values = {"a": np.array([1.0, 3, np.nan]), "b": np.array([0.5]), "c": np.array([np.nan])}
    contrasts = pd.DataFrame(
        {"first": ["a", "b"], "second": ["b", "c"], "difference": [-1.5, 9], "p_fdr": [0.01, 0.06]}
    )
    axes = Figure().subplots()
    draw_distributions(axes, values, ["red"], contrasts)
    assert [text.get_text() for text in axes.texts] == ["−1.50"]
    assert [line[0, 1] for line in axes.collections[1].get_segments()] == [2, 0.5]
    assert 3 < axes.texts[0].get_position()[1] < axes.get_ylim()[1]


def test_small_sample_is_drawn_as_points_and_large_sample_as_violin():
    axes = Figure().subplots()
    draw_distributions(axes, {"small": np.array([2.0, 1, 4]), "large": np.arange(20.0)}, ["red"])
    violins, _, points, _ = axes.collections
    assert [round(path.vertices[:, 0].mean()) for path in violins.get_paths()] == [1]
    assert points.get_offsets()[:, 1].tolist() == [1, 2, 4]
