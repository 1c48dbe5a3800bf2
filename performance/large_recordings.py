"""Full-size MEG epochs, and the brain score of 5,600 stimuli. Steps run in subprocesses.

Our steps include starting Python and writing their outputs, and the peers do not.
"""

import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mne
import numpy as np
import pandas as pd
from himalaya.kernel_ridge import KernelRidgeCV
from himalaya.ridge import RidgeCV
from mne.minimum_norm import apply_inverse_epochs, make_inverse_operator
from performance.commands import time_command
from performance.timing import Measurement, make_row, time_call

from brainlike.core.files import write_json
from brainlike.core.schema import serialize
from brainlike.core.tables import write_table
from brainlike.recordings.settings import Component, EpochsConfig
from brainlike.recordings.simulate import make_gradiometer_info, make_template_forward
from brainlike.recordings.sources import SourceEstimates, save_participant_sources, save_sources
from brainlike.recordings.template import get_grid_vertices
from brainlike.registry import load_config
from brainlike.stimuli.conditions import Design
from brainlike.studies.reading.brain_score import compute_brain_scores

TRIALS, PARTICIPANTS = 600, 3
STIMULI, COHORT, LAYERS, TIMES = 5600, 15, 8, 16
LOW_RANK = 500  # features, about as many as a dense layer has at laptop scale
CONFIG = load_config({}).recordings
VERTICES = get_grid_vertices(CONFIG.sources.grade)
TARGET_COUNT = 2 * len(VERTICES) * TIMES
TRAIN, TEST = np.split(np.arange(STIMULI), [round(STIMULI * (1 - CONFIG.brain_score.test_share))])


def time_step(name: str, settings: dict, inputs: dict[str, Path], outputs: dict[str, Path]) -> Any:
    paths_by_direction = {"input": inputs, "output": outputs}
    files = {
        side: {key: [path] for key, path in paths.items()}
        for side, paths in paths_by_direction.items()
    }
    arguments = (json.dumps(serialize(part)) for part in (settings, files))
    return time_command(
        [sys.executable, "-m", "brainlike.core.launch", f"brainlike.{name}", *arguments, "2"]
    )


def write_stimulus_table(directory: Path, count: int) -> tuple[Path, np.ndarray]:
    ids = np.array([f"s{index:05}" for index in range(count)])
    write_table(
        pd.DataFrame({"id": ids, "text": ids, "condition": "all"}), directory / "stimuli.tsv"
    )
    return directory / "stimuli.tsv", ids


def estimate_sources_with_mne(directory: Path) -> np.ndarray:
    """Return one participant's single-trial dSPM in time bins, without morphing or components."""
    epochs = mne.read_epochs(directory / "0-epo.fif").apply_baseline()
    noise = mne.cov.regularize(mne.compute_covariance(epochs, tmax=0), epochs.info)
    forward = mne.read_forward_solution(directory / "all-fwd.fif")
    operator = make_inverse_operator(epochs.info, forward, noise)
    samples = epochs.get_data(tmin=0)[..., : TIMES * round(1000 * CONFIG.sources.step)]
    binned = mne.EpochsArray(samples.reshape(TRIALS, 306, TIMES, -1).mean(axis=3), epochs.info)
    return np.array([estimate.data for estimate in apply_inverse_epochs(binned, operator, 1)])


def measure_epochs(directory: Path) -> Iterator[Measurement]:
    rng, (stimuli, ids) = np.random.default_rng(0), write_stimulus_table(directory, TRIALS)
    helmet = mne.channels.read_meg_canonical_info("neuromag")
    info = mne.create_info(helmet.ch_names, 1000, helmet.get_channel_types())
    for channel, canonical in zip(info["chs"], helmet["chs"], strict=True):
        channel.update(canonical)
    info["dev_head_t"] = make_gradiometer_info(1000)["dev_head_t"]
    make_template_forward(info, 4).save(directory / "all-fwd.fif")
    data = rng.standard_normal((TRIALS, 306, 1001), np.float32) * np.float32(1e-12)
    mne.EpochsArray(data, info, tmin=-0.2, metadata=pd.DataFrame({"id": ids})).save(
        directory / "0-epo.fif"
    )
    del data
    for participant in range(1, PARTICIPANTS):
        (directory / f"{participant}-epo.fif").symlink_to(directory / "0-epo.fif")
    access = EpochsConfig(
        epochs=f"{directory}/{{participant}}-epo.fif",
        forward=f"{directory}/all-fwd.fif",
        ids_from="metadata",
        subjects_dir=None,
        id=["id"],
        participants=list(map(str, range(PARTICIPANTS))),
    )
    components = {"N400": Component(channels=info.ch_names[:1])}
    timings = [
        time_step(
            "recordings.components.ExtractComponents",
            {"where": access, "places": components, "data": "user"},
            {},
            {"courses": directory / "courses", "dipoles": directory / "dipoles.tsv"},
        ),
        time_step(
            "recordings.estimate_sources.EstimateSources",
            {"where": access, "sources": CONFIG.sources},
            {"stimuli": stimuli},
            {"sources": directory / "sources.npz", "participants": directory / "participants"},
        ),
    ]
    name = f"MEG epochs of 306 channels, 1 kHz and {TRIALS} trials"
    seconds = sum(time for time, _ in timings) / PARTICIPANTS
    baseline = time_call(partial(estimate_sources_with_mne, directory))
    yield Measurement(f"{name}, per participant (MNE)", seconds, baseline, "s", baseline / seconds)
    yield make_row(f"{name}: largest job", max(memory for _, memory in timings), "GB")


def simulate_features(width: int, seed: int = 0) -> np.ndarray:
    features = np.random.default_rng(seed).standard_normal((STIMULI, width), np.float32)
    return features * np.arange(1, width + 1, dtype=np.float32) ** -0.5


def simulate_cohort(features: np.ndarray, target_count: int) -> Iterator[np.ndarray]:
    """Yield each participant's (n_targets, n_stimuli). 8% of the targets depend on `features`."""
    rng = np.random.default_rng(1)
    signal = rng.standard_normal((target_count // 12, 20), np.float32) / 20 @ features[:, :20].T
    for _ in range(COHORT):
        responses = rng.random((target_count, STIMULI), np.float32)
        responses[: len(signal)] += signal / 3
        responses[:, rng.random(STIMULI) < 0.03] = np.nan
        yield responses


def score_with_brainlike(kernel: np.ndarray, responses: np.ndarray) -> np.ndarray:
    participants, penalties = list(responses[:, :, None]), CONFIG.brain_score.penalties
    scores = compute_brain_scores(kernel[None], participants, TRAIN, TEST, penalties)
    return scores.by_participant[0, ..., 0]


def score_with_himalaya(features: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """Return r of shape (n_participants, n_targets). All participants share one decomposition."""
    y_train, y_true = (responses.take(rows, 2).astype(np.float32) for rows in (TRAIN, TEST))
    is_present = ~np.isnan(y_train[:, :1])
    y_train = np.nan_to_num(y_train - np.nanmean(y_train, axis=2, keepdims=True))
    others = (y_train.sum(axis=0) - y_train) / (is_present.sum(axis=0) - is_present).astype("f4")
    penalties = features[TRAIN].var(axis=0).sum() * np.array(CONFIG.brain_score.penalties)
    features = features - features[TRAIN].mean(axis=0)
    ridge = (RidgeCV if features.shape[1] < len(TRAIN) else KernelRidgeCV)(penalties)
    ridge.fit(features[TRAIN], others.reshape(-1, len(TRAIN)).T)
    predictions, scores = ridge.predict(features[TEST]).T.reshape(y_true.shape), []
    for pair in zip(predictions, y_true, strict=True):
        x, y = (values[:, ~np.isnan(pair[1][0])] for values in pair)
        x, y = (values - values.mean(axis=1, keepdims=True) for values in (x, y))
        scores.append(np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y)))
    return np.array(scores)


def extrapolate_seconds(
    score: Callable[[np.ndarray], np.ndarray], responses: np.ndarray
) -> tuple[float, np.ndarray]:
    """Extrapolate one layer's time on 2 and on all targets of `responses` to a whole model.

    Return the seconds, and the scores of `responses`.
    """
    results = []
    setup = time_call(lambda: score(responses[:, :2]))
    total = time_call(lambda: results.append(score(responses)))
    slope = (total - setup) / (responses.shape[1] - 2)
    return LAYERS * (setup + slope * (TARGET_COUNT - 2)), results[0]


def measure_full_rank_layers(_: Path) -> Iterator[Measurement]:
    """Time the fits alone, without cluster tests, on 1,000 targets and on 500 for himalaya."""
    features = simulate_features(STIMULI)
    responses = np.array(list(simulate_cohort(features, 1000)), np.float16)
    seconds, actual = extrapolate_seconds(
        partial(score_with_brainlike, features @ features.T), responses
    )
    baseline, expected = extrapolate_seconds(
        partial(score_with_himalaya, features), responses[:, :500]
    )
    # himalaya selects penalties by 5-fold cross-validation, so some of them differ.
    assert np.corrcoef(actual[:, :500].ravel(), expected.ravel())[0, 1] > 0.95
    name = f"brain score, {STIMULI:,} stimuli, full rank, both extrapolated (himalaya)"
    yield Measurement(name, seconds, baseline, "s", baseline / seconds)


def measure_brain_score(directory: Path) -> Iterator[Measurement]:
    """Time the whole step, and himalaya's fits on 1,000 targets of one layer."""
    stimuli, ids = write_stimulus_table(directory, STIMULI)
    features = np.array([simulate_features(LOW_RANK, seed) for seed in range(LAYERS)])
    np.savez(
        directory / "kernels.npz", ids=ids, layers=list("abcdefgh"), kernels=features @ features.mT
    )
    average = np.empty(0)  # the step reads only the axes
    save_sources(
        directory / "sources.npz",
        SourceEstimates(ids, np.arange(TIMES), VERTICES, VERTICES, average),
    )
    (directory / "cohort").mkdir()
    for participant, responses in enumerate(simulate_cohort(features[0], TARGET_COUNT)):
        sources = responses.reshape(-1, TIMES, STIMULI).transpose(2, 0, 1)
        save_participant_sources(directory / f"cohort/{participant}.npy", sources)
    write_json(
        directory / "design.json",
        serialize(Design(conditions=["all"], contrasts=[], word_conditions=[])),
    )
    inputs = {"sources": "sources.npz", "participants": "cohort", "kernels": "kernels.npz"}
    time, memory = time_step(
        "studies.reading.brain_score.ComputeBrainScore",
        {"brain_score": CONFIG.brain_score, "seed": 0, "data": "simulated"},
        {key: directory / name for key, name in (inputs | {"design": "design.json"}).items()}
        | {"stimuli": stimuli},
        {key: directory / f"{key}.npz" for key in ("scores", "courses", "maps")},
    )
    responses = np.array(list(simulate_cohort(features[0], 1000)), np.float16)
    baseline, _ = extrapolate_seconds(partial(score_with_himalaya, features[0]), responses)
    name = f"brain score, {STIMULI:,} stimuli, rank {LOW_RANK}"
    yield Measurement(f"{name} (himalaya, extrapolated)", time, baseline, "s", baseline / time)
    yield make_row(f"{name}: memory", memory, "GB")


def measure() -> Iterator[Measurement]:
    mne.set_log_level("error")
    for case in (measure_epochs, measure_brain_score, measure_full_rank_layers):
        with TemporaryDirectory() as directory:
            yield from case(Path(directory))
