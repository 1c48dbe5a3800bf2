"""Ridge regression with one penalty per target, against himalaya.

scikit-learn is several times slower, and only checks the predictions of some targets.
"""

from collections.abc import Iterator

import numpy as np
from himalaya.kernel_ridge import KernelRidgeCV
from performance.timing import Measurement, time_interleaved
from sklearn.linear_model import RidgeCV

from brainlike.stats.ridge import KernelRidge

STIMULI, NEW_STIMULI, FEATURES, TARGETS = 560, 112, 4096, 20_000
PENALTIES = np.logspace(1, 7, 7)


def measure() -> Iterator[Measurement]:
    rng = np.random.default_rng(0)
    features = rng.standard_normal((STIMULI + NEW_STIMULI, FEATURES), np.float32)
    features *= np.arange(1, FEATURES + 1, dtype=np.float32) ** -0.5 * 20
    x_train, x_test = features[:STIMULI], features[STIMULI:]
    y = x_train[:, :50] @ rng.standard_normal((50, TARGETS), np.float32) / 50
    y += rng.standard_normal(y.shape, np.float32) * rng.uniform(0, 3, TARGETS).astype(np.float32)

    def fit_brainlike() -> np.ndarray:
        kernels = x_train @ x_train.T, x_test @ x_train.T
        return KernelRidge(*kernels, PENALTIES, np.float32).predict(y)

    def fit_himalaya() -> np.ndarray:
        return KernelRidgeCV(PENALTIES, fit_intercept=True).fit(x_train, y).predict(x_test)

    expected = RidgeCV(PENALTIES, alpha_per_target=True).fit(x_train, y[:, :500]).predict(x_test)
    agreement = np.isclose(fit_brainlike()[:, :500], expected, atol=0.01).all(axis=0).mean()
    assert agreement > 0.99, f"only {agreement:.1%} of the targets agree with scikit-learn"
    seconds, baseline = time_interleaved(fit_brainlike, fit_himalaya, repeats=1)
    name = f"ridge, {STIMULI} x {FEATURES:,} to {TARGETS:,} targets (himalaya)"
    yield Measurement(name, seconds, baseline, "s", baseline / seconds)
