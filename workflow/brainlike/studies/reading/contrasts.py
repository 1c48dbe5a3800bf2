"""T-tests between conditions in every layer of every model of a figure."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError
from brainlike.core.step import Step
from brainlike.core.tables import Table
from brainlike.fits.layers import pivot_activity
from brainlike.fits.observations import build_units
from brainlike.stats.hypothesis_tests import correct_fdr, run_t_test
from brainlike.stats.regression import fit_regression
from brainlike.stimuli.conditions import Design

COLUMNS = ["model", "layer", "first", "second", "difference", "t", "df", "p"]


def compute_layer_contrasts(
    models: Mapping[str, pd.DataFrame],
    contrasts: Sequence[Sequence[str]],
    *,
    paired: bool,
    units: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Test each contrast in each layer of each model.

    Parameters
    ----------
    models
        Activity of shape (n_stimuli, n_layers), indexed by `(condition, id)`, by model name.
    contrasts
        Pairs of conditions.
    paired
        Whether the t-tests are paired.
    units
        Labels of the sampled units, indexed by id. If given, the tests are regressions that allow
        for them, and `paired` has no effect.

    Returns
    -------
    DataFrame
        `COLUMNS`, and `p_fdr`, which is corrected over all rows.
    """
    rows = []
    for model, layers in models.items():
        for first, second in contrasts:
            if units is not None:
                pair = layers.loc[[first, second]]
                rows += [
                    (model, layer, first, second, *_test_with_units(values, second, units))
                    for layer, values in pair.items()
                ]
                continue
            first_values, second_values = layers.loc[first], layers.loc[second]
            if paired and len(first_values) != len(second_values):
                raise InputError(
                    f"statistics.paired: {first} has {len(first_values)} stimuli and {second} has "
                    f"{len(second_values)}, so they cannot be paired. Set it to false."
                )
            results = run_t_test(first_values, second_values, paired=paired)
            rows += [
                (model, layer, first, second, *values)
                for layer, *values in zip(layers.columns, *results, strict=True)
            ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(p_fdr=correct_fdr(table["p"]))


def _test_with_units(values: pd.Series, second: str, units: pd.DataFrame) -> tuple[float, ...]:
    conditions, ids = (values.index.get_level_values(name) for name in ("condition", "id"))
    fit = fit_regression(
        pd.DataFrame({"is_second": conditions == second}), values, units.loc[ids]
    ).iloc[0]
    return (
        np.nan_to_num(fit["slope"]),
        fit["coefficient"] / fit["standard_error"],
        fit["df"],
        fit["p"],
    )


class ContrastConditions(Step):
    """The t-tests of one profile figure, corrected over the whole figure."""

    activity: dict[str, Table]
    design: Design
    paired: bool

    def run(self) -> None:
        models, units = {}, None
        for name, table in self.activity.items():
            if self.design.groups:
                units = build_units(self.design, table["id"].unique())
            else:
                by_item = table.assign(id=self.design.items(table["id"]))
                keys = ["layer", "condition", "id"]
                table = by_item.groupby(keys, sort=False, as_index=False).mean()
            models[name] = pivot_activity(table)
        self.write(
            contrasts=compute_layer_contrasts(
                models, self.design.contrasts, paired=self.paired, units=units
            )
        )
