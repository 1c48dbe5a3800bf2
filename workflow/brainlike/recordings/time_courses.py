"""Single-trial time courses: storage, averaging, time windows and bins. Times are in seconds."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError

VERSION = 1


class TrialTimeCourses(NamedTuple):
    """The single-trial time courses of one component in one participant."""

    participant: str
    component: str
    unit: str
    ids: np.ndarray
    times: np.ndarray
    trials: np.ndarray
    """Shape (n_trials, n_times). `ids` has one entry per trial, including repeats and fillers."""


def save_time_courses(path: Path, courses: TrialTimeCourses) -> None:
    np.savez(path, version=VERSION, **courses._asdict())


def load_time_courses(directory: Path) -> Iterator[TrialTimeCourses]:
    for path in sorted(directory.glob("*.npz")):
        with np.load(path) as archive:
            participant, component, unit, *arrays = (
                archive[key] for key in TrialTimeCourses._fields
            )
        yield TrialTimeCourses(str(participant), str(component), str(unit), *arrays)


def compute_window_means(directory: Path, windows: Mapping[str, Sequence[float]]) -> pd.DataFrame:
    """Return each trial's mean amplitude in its component's window, in long format."""
    parts = []
    for participant, component, _, ids, times, trials in load_time_courses(directory):
        window_mask = compute_window_mask(times, windows[component])
        if not window_mask.any():
            raise InputError(
                f"recordings.components.{component}.window: contains no sample of {participant}, "
                f"whose samples are {times[1] - times[0]:.3g} s apart. Widen it."
            )
        labels = {"participant": participant, "id": ids, "component": component}
        parts.append(pd.DataFrame({**labels, "amplitude": trials[:, window_mask].mean(axis=1)}))
    return pd.concat(parts, ignore_index=True)


def compute_condition_averages(directory: Path, conditions: pd.Series) -> pd.DataFrame:
    """Average time courses over repeats, then stimuli, then participants.

    Parameters
    ----------
    directory : Path
        Contains the files written by `save_time_courses`.
    conditions : Series
        The condition of each stimulus, indexed by id.

    Returns
    -------
    DataFrame
        Columns `component, condition, time, amplitude, unit, error`, on the coarsest time axis
        within the common time range. `error` is the standard error over participants, or over
        stimuli if there is one participant.
    """
    averages: dict[tuple[str, str], list[pd.DataFrame]] = {}
    stimulus_errors = {}
    for courses in load_time_courses(directory):
        stimuli = pd.DataFrame(courses.trials, columns=courses.times).groupby(courses.ids).mean()
        by_condition = stimuli.groupby(conditions.reindex(stimuli.index))
        averages.setdefault((courses.component, courses.unit), []).append(by_condition.mean())
        stimulus_errors[courses.component] = by_condition.sem()
    parts = []
    for (component, unit), tables in averages.items():
        time_axes = [table.columns.to_numpy(float) for table in tables]
        common_window = max(axis[0] for axis in time_axes), min(axis[-1] for axis in time_axes)
        times = max(time_axes, key=lambda axis: axis[1] - axis[0])
        times = times[compute_window_mask(times, common_window)]
        for condition in sorted(set(conditions)):
            curves = [
                np.interp(times, axis, table.loc[condition])
                for axis, table in zip(time_axes, tables, strict=True)
                if condition in table.index
            ]
            if curves:
                labels = {"component": component, "condition": condition, "time": times}
                error = pd.DataFrame(curves).sem()
                if len(tables) == 1:
                    error = stimulus_errors[component].loc[condition]
                values = {"amplitude": np.mean(curves, 0), "unit": unit, "error": error.to_numpy()}
                parts.append(pd.DataFrame(labels | values))
    return pd.concat(parts, ignore_index=True)


_TIME_TOLERANCE = 1e-6  # FIF files keep the sampling rate in single precision


def compute_window_mask(times: np.ndarray, window: Sequence[float]) -> np.ndarray:
    """Return a mask of the `times` inside `window`, both ends included."""
    return (times >= window[0] - _TIME_TOLERANCE) & (times <= window[1] + _TIME_TOLERANCE)


def contains_window(
    times: np.ndarray, window: Sequence[float], tolerance_samples: float = 1
) -> bool:
    """Return whether `times` reaches both ends of `window`, within `slack` samples."""
    margin = tolerance_samples * np.diff(times).max(initial=0) + _TIME_TOLERANCE
    return bool(times[0] - margin <= window[0] and window[1] <= times[-1] + margin)


def compute_bin_centers(window: Sequence[float], step: float) -> np.ndarray:
    count = int((window[1] - window[0]) / step + _TIME_TOLERANCE)
    return window[0] + step * (np.arange(count) + 0.5)


def compute_common_bins(time_axes: Sequence[np.ndarray], step: float) -> np.ndarray:
    """Return at least one bin center in the time range common to all `time_axes`."""
    start, end = max(axis[0] for axis in time_axes), min(axis[-1] for axis in time_axes)
    return compute_bin_centers((start, max(end, start + step)), step)


def compute_bin_weights(times: np.ndarray, centers: np.ndarray, step: float) -> np.ndarray:
    """Return weights of shape (n_times, n_bins) that average a signal over each bin.

    The signal is interpolated linearly, so `step` may be shorter than the sampling interval.
    """
    count = 8 * int(np.ceil(step / np.diff(times).min()))
    points = centers[:, None] + step * ((np.arange(count) + 0.5) / count - 0.5)
    impulses = np.eye(len(times))
    return np.array([np.interp(points, times, impulse).mean(axis=1) for impulse in impulses])
