import pandas as pd
import pytest

from brainlike.core.verdicts import NotTestable
from brainlike.studies.colour import claims, summaries
from brainlike.studies.colour.settings import SelectivityThresholds
from helpers import build_partial_config

THRESHOLDS = build_partial_config(
    SelectivityThresholds, {"not_selective": 0.1, "highly_selective": 0.25}
)


def make_units(**selective_counts):
    """Return layers with 40 active units, the given number of them selective, and 1 silent unit."""
    return pd.DataFrame(
        {"layer": layer, "unit": unit, "silent": unit == 40, "field": 3}
        | dict.fromkeys(("luminance", "pca"), 0.8 * (unit < count))
        for layer, count in selective_counts.items()
        for unit in range(41)
    )


def test_proportion_excludes_silent_units_and_has_wilson_interval():
    row = summaries.summarise_layers(make_units(a=10), THRESHOLDS).iloc[0]
    assert row[["n", "silent", "not_selective", "share"]].tolist() == [40, 1, 30, 0.25]
    assert row[["low", "high"]].tolist() == pytest.approx([0.1419, 0.4019], abs=1e-4)


@pytest.mark.parametrize(
    ("selective_counts", "expected_outcome"),
    [
        ({"a": 30, "b": 5, "c": 5}, True),
        ({"a": 12, "b": 10, "c": 11}, None),
        ({"a": 8, "b": 0, "c": 31}, False),
    ],
)
def test_early_layer_selectivity_outcome(selective_counts, expected_outcome):
    layers = summaries.summarise_layers(make_units(**selective_counts), THRESHOLDS).query(
        "grey == 'pca'"
    )
    assert claims.check_early_layer_selectivity(layers, ["a"])[0] is expected_outcome
    with pytest.raises(NotTestable):
        claims.check_early_layer_selectivity(layers[:1], ["a"])


@pytest.mark.parametrize(
    ("count", "expected_outcome"), [(10, True), (2, None), (39, None), (0, False)]
)
def test_both_unit_groups_outcome(count, expected_outcome):
    assert (
        claims.check_both_unit_groups(summaries.summarise_layers(make_units(a=count), THRESHOLDS))[
            0
        ]
        is expected_outcome
    )


@pytest.mark.parametrize(("shift", "expected_outcome"), [(0.2, True), (0.01, False)])
def test_simulated_index_changes_are_detected(shift, expected_outcome):
    before = make_units(a=10)
    after = before.assign(luminance=before["luminance"] - shift)
    indices = pd.concat([before.assign(factor=1), after.assign(factor=2)])
    groups = summaries.group_units(before, THRESHOLDS)
    table = summaries.summarise_group_indices(indices.assign(transformation="contrast"), groups)
    assert table["change"].max() == pytest.approx(shift)
    assert claims.check_transformation_effect(table)[0] is expected_outcome
    for control, expected in ((before, expected_outcome), (after, False)):
        tuned = pd.concat([control.assign(model="control"), after.assign(model="brighter")])
        assert (
            claims.check_fine_tuning_effect(summaries.compute_index_changes(before, tuned))[0]
            is expected
        )
