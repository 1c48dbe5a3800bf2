"""The correlation of a layer's activity with every sensor and time point, against MNE."""

from collections.abc import Iterator

import mne
import numpy as np
import pandas as pd
from performance.timing import Measurement, time_interleaved

from brainlike.scoring.time_maps import ParticipantData, correlate_over_time

SENSORS, TIMES = 204, 50


def measure() -> Iterator[Measurement]:
    return map(_measure_size, (560, 5600))


def _measure_size(stimulus_count: int) -> Measurement:
    rng = np.random.default_rng(0)
    x = rng.standard_normal(stimulus_count, np.float32)
    y = rng.standard_normal((stimulus_count, SENSORS * TIMES), np.float32) + 0.2 * x[:, None]
    ids = np.arange(stimulus_count).astype(str)
    layer = pd.DataFrame({"layer": x}, pd.Index(ids, name="id"))
    info = mne.create_info(SENSORS, 50, "grad")
    epochs = mne.EpochsArray(y.reshape(stimulus_count, SENSORS, TIMES), info, verbose="error")

    def correlate_with_brainlike() -> np.ndarray:
        return correlate_over_time(layer, [ParticipantData(ids, y)]).by_participant.ravel()

    def correlate_with_mne() -> np.ndarray:
        with mne.use_log_level("error"):
            fits = mne.stats.linear_regression(
                epochs, np.c_[np.ones(stimulus_count), x], ["1", "x"]
            )
        t = fits["x"].t_val.data.ravel()
        return t / np.sqrt(t**2 + stimulus_count - 2)

    np.testing.assert_allclose(correlate_with_brainlike(), correlate_with_mne(), atol=1e-4)
    times = time_interleaved(correlate_with_brainlike, correlate_with_mne, repeats=1)
    name = f"a layer's activity, {stimulus_count:,} stimuli x {SENSORS} sensors x {TIMES} times"
    return Measurement(f"{name} (MNE)", *times, "s", times[1] / times[0])
