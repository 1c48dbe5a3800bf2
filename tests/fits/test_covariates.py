import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

from brainlike.fits.conclusions import describe_components
from brainlike.fits.entries import LayerPredictor, RankingEntry
from brainlike.fits.ranks import BEYOND, rank_entries

RNG = np.random.default_rng(0)
IDS = [f"{n:03}" for n in range(120)]
INDEX = pd.MultiIndex.from_product([["all"], IDS], names=["condition", "id"])
COVARIATE, SIGNAL, NOISE = RNG.normal(size=(3, 120))
RESPONSES = COVARIATE + 0.4 * SIGNAL + RNG.normal(size=(8, 120))
MODELS = {"new": SIGNAL + COVARIATE, "known": COVARIATE + 0.3 * NOISE}


def test_partial_fit_detects_only_effects_independent_of_covariates():
    trials = pd.DataFrame(RESPONSES, columns=pd.Index(IDS, name="id")).rename_axis("participant")
    trials = trials.stack().reset_index(name="amplitude").assign(component="c")
    responses = INDEX.to_frame(index=False).assign(
        component="c", amplitude=RESPONSES.mean(0), data="user"
    )
    entries = [
        RankingEntry(name, [LayerPredictor(pd.DataFrame({"x": x}, INDEX), ["all"], responses)])
        for name, x in MODELS.items()
    ]
    ranks = rank_entries(
        entries, responses, trials, 0.05, pd.DataFrame({"k": COVARIATE}, IDS)
    ).ranks

    def regress_out(values):
        return values - LinearRegression().fit(COVARIATE[:, None], values).predict(
            COVARIATE[:, None]
        )

    for row in ranks[ranks["fit"] == BEYOND].itertuples():
        assert row.r == pytest.approx(
            stats.pearsonr(regress_out(MODELS[row.model]), regress_out(RESPONSES.mean(0)))[0]
        )
    (text,) = describe_components(["c"], ranks, None, 0.05)
    overall, partial = text.split("Beyond the covariates")
    assert "new (" in overall and "known (" in overall
    assert "new (" in partial and "known" not in partial
