"""Identify and reconstruct the clips of a movie from fMRI responses.

A scan depends on the clips at several delays, so a candidate is a sequence of consecutive clips
from one video. The clip at the weights' mean delay is the one that is displayed and scored.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from brainlike.stats.correlation import compute_pearson_r
from brainlike.studies.reconstruction.arrays import read_voxels
from brainlike.studies.reconstruction.decoder import (
    compute_identification_accuracy,
    compute_log_likelihoods,
    evaluate_decoder_claims,
    find_top_matches,
    fit_decoder,
)
from brainlike.studies.reconstruction.recordings import (
    check_lengths,
    count_training_samples,
    get_scan_delays,
)
from brainlike.studies.reconstruction.results import (
    DecodeStep,
    DecodingResult,
    correlate_by_block,
    correlate_flattened,
)
from brainlike.studies.reconstruction.settings import DecodingContext, MovieDecodingConfig
from brainlike.studies.reconstruction.simulate import VOXEL_NOTICE, simulate_voxels
from brainlike.studies.reconstruction.video import read_clips, write_video

log = logging.getLogger(__name__)
_CHUNK_SIZE = 512
_BLOCK_COUNT = 6
_EXAMPLE_COUNT = 8
_MAX_Z_SCORE = 3  # library scenes can lie far outside the training distribution


@dataclass(frozen=True)
class VideoFeatures:
    """The first `clips` clips of `video`, whose motion energy is stored in the file `energy`."""

    video: str
    energy: Path
    clips: int

    @classmethod
    def from_file(cls, video: str, energy: Path) -> VideoFeatures:
        return cls(video, energy, len(np.load(energy, mmap_mode="r")))


@dataclass(frozen=True)
class DelayedFeatures:
    """Standardize motion energy, and stack it at each delay."""

    mean: np.ndarray
    sd: np.ndarray
    delays: Sequence[int]

    @property
    def span(self) -> int:
        return max(self.delays) - min(self.delays)

    def __call__(self, energy: np.ndarray) -> np.ndarray:
        """Map (n_clips, n_filters) to (n_clips - span, n_delays * n_filters).

        Row 0 corresponds to the scan with index `max(delays)`.
        """
        scores = np.clip((energy - self.mean) / self.sd, -_MAX_Z_SCORE, _MAX_Z_SCORE)
        starts = [max(self.delays) - delay for delay in self.delays]
        return np.hstack([scores[start : start + len(scores) - self.span] for start in starts])

    def iter_chunks(self, library: Sequence[VideoFeatures]) -> Iterator[np.ndarray]:
        for index, entry in enumerate(library, start=1):
            log.info("Scoring %s (%d of %d)", entry.video, index, len(library))
            for start in range(0, entry.clips - self.span, _CHUNK_SIZE):
                stop = min(start + _CHUNK_SIZE + self.span, entry.clips)
                # Remap the file for each chunk, so that resident memory stays bounded.
                yield self(np.load(entry.energy, mmap_mode="r")[start:stop])


def decode_movies(
    stimulus: VideoFeatures,
    responses: np.ndarray,
    library: list[VideoFeatures],
    part: MovieDecodingConfig,
    context: DecodingContext,
) -> tuple[DecodingResult, Iterator[np.ndarray]]:
    """Fit the decoder on the start of a movie, and decode the remaining clips.

    Parameters
    ----------
    stimulus : VideoFeatures
        The presented movie.
    responses : ndarray, shape (n_scans, n_voxels)
        One scan per clip, starting with the first clip.
    library : list of VideoFeatures
        Candidate videos.
    part : MovieDecodingConfig
        Settings of the analysis.
    context : DecodingContext
        Data provenance and seed.

    Returns
    -------
    result : DecodingResult
        Scores, claims and figure arrays.
    frames : iterator of ndarray, shape (size, 3 * size)
        Each held-out frame beside the best match and the mean of the top matches.
    """
    result, top = DecodingResult("movies", context), part.top
    energy, delays = np.load(stimulus.energy), get_scan_delays(part)
    split, max_delay = count_training_samples(stimulus.clips, part), max(delays)
    design = DelayedFeatures(energy[:split].mean(axis=0), energy[:split].std(axis=0) + 1e-3, delays)
    features, responses = design(energy), responses[max_delay:]
    # Training scans end before the first held-out clip; test scans depend on no training clip.
    train, test = np.arange(split - max_delay), np.arange(split, min(len(features), len(responses)))
    decoder = fit_decoder(features[train], responses[train], train, part.voxels)
    observed = decoder.whiten_responses(responses[test])
    expected = decoder.predict_responses(features[test])

    scores, indices = compute_log_likelihoods(observed, expected), np.arange(len(test))
    distances = np.abs(indices - indices[:, None])
    trial_accuracy = compute_identification_accuracy(scores, indices, distances > 1)
    pairwise_accuracy = _average_by_block(trial_accuracy)
    result.add_score("identification of 1 in 2", "accuracy", pairwise_accuracy)
    accuracy = _average_by_block(distances[indices, scores.argmax(axis=1)] <= 1)
    result.add_score(f"identification of 1 in {len(test)}, within a scan", "accuracy", accuracy)
    weights = decoder.weights @ np.linalg.inv(decoder.whitening).astype(np.float32)
    voxel_r = compute_pearson_r(responses[test][:, decoder.voxels], features[test] @ weights)
    result.add_score("encoding model", "median r of the voxels", np.nanmedian(voxel_r))
    strength = np.square(decoder.weights).reshape(len(delays), -1).sum(axis=1)
    # Use the mean, not the maximum: the outer delays absorb the weight of unmodelled delays.
    delay = round(np.average(delays, weights=strength + np.finfo(float).tiny))
    result.add_score("encoding model", "mean delay, s", delay * part.scan_seconds)

    if part.training_in_library:
        library = [VideoFeatures(stimulus.video, stimulus.energy, split), *library]
    candidates = map(decoder.predict_responses, design.iter_chunks(library))
    matches = find_top_matches(observed, candidates, top)
    candidate_counts = [max(0, entry.clips - design.span) for entry in library]
    best, averaged = _read_matches(matches, library, candidate_counts, max_delay - delay, part)
    true_clips, background = _read_test_clips(stimulus.video, test + max_delay - delay, split, part)

    estimates = {
        "best match": best,
        f"mean of top {top}": averaged,
        f"mean of top {top}, time-shifted": np.roll(averaged, len(test) // 2, axis=0),
        "mean training frame": np.broadcast_to(background, true_clips.shape),
    }
    r = []
    for method, y_pred in estimates.items():
        r.append(
            _average_by_block(
                np.array(list(map(correlate_flattened, true_clips, y_pred, strict=True)))
            )
        )
        result.add_score(method, "r", r[-1])
        changes = correlate_by_block(true_clips - background, y_pred - background, _BLOCK_COUNT)
        result.add_score(method, "r without background", changes)
    evaluate_decoder_claims(result, pairwise_accuracy, r[0], r[1], r[3], r[2])

    result.methods.append(
        f"Movies ({context.dataset}): {energy.shape[1]:,} motion-energy filters at delays of "
        f"{', '.join(map(str, delays))} scans are fitted on {len(train):,} scans and tested on "
        f"{len(test):,} later ones. The decoder uses {len(decoder.voxels):,} of "
        f"{responses.shape[1]:,} voxels and a library of {sum(candidate_counts):,} "
        f"clips{', the training clips among them' if part.training_in_library else ''}. The "
        f"background is the mean training frame. Intervals are over {_BLOCK_COUNT} stretches of "
        "time."
    )
    if context.edited:
        result.methods.append(
            "The example movie is cut from drifting views of short videos. Its held-out shots "
            "come from the videos' ends, which neither training nor the example library shows."
        )
    examples = np.linspace(0, len(test) - 1, _EXAMPLE_COUNT).astype(int)
    middle = true_clips.shape[1] // 2
    clips = {"seen": true_clips, "best match": best, f"mean of top {top}": averaged}
    result.arrays = {name: values[examples, middle] for name, values in clips.items()}
    result.arrays["seconds"] = (test[examples] + max_delay - delay + 0.5) * part.scan_seconds
    return result, map(np.hstack, zip(*map(chain.from_iterable, clips.values()), strict=True))


def _average_by_block(values: np.ndarray) -> np.ndarray:
    blocks = [block[~np.isnan(block)] for block in np.array_split(values, _BLOCK_COUNT)]
    return np.array([block.mean() if len(block) else np.nan for block in blocks])


def _read_matches(
    matches: np.ndarray,
    library: list[VideoFeatures],
    candidate_counts: list[int],
    shift: int,
    part: MovieDecodingConfig,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames of the best match and of the mean match. Skip videos without a match."""
    starts = np.cumsum([0, *candidate_counts])
    required_clips: dict[int, dict[int, list]] = defaultdict(lambda: defaultdict(list))
    for (scan, rank), library_index in np.ndenumerate(matches):
        video = int(np.searchsorted(starts, library_index, side="right")) - 1
        required_clips[video][int(library_index - starts[video]) + shift].append((scan, rank))
    shape = (len(matches), part.frames_per_scan, part.size, part.size)
    best, total = np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
    for video, uses in required_clips.items():
        log.info("Reading %d clips from %s", len(uses), library[video].video)
        for index, clip in enumerate(islice(read_clips(library[video].video, part), max(uses) + 1)):
            for scan, rank in uses.get(index, []):
                total[scan] += clip
                if rank == 0:
                    best[scan] = clip
    return best, total / matches.shape[1]


def _read_test_clips(
    video: str, test_indices: np.ndarray, split: int, part: MovieDecodingConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Return the consecutive clips `test_indices`, and the mean frame of the training clips."""
    clips = read_clips(video, part)
    background = sum(clip.mean(axis=0) for clip in islice(clips, split)) / split
    start, stop = test_indices[0] - split, test_indices[-1] + 1 - split
    true_clips = np.array(list(islice(clips, start, stop)))
    return true_clips, np.asarray(background, np.float32)


class DecodeMovies(DecodeStep):
    part: MovieDecodingConfig
    energy: list[Path]

    def run(self) -> None:
        part = self.part
        videos = zip([part.video or "", *part.library], self.energy, strict=True)
        stimulus, *library = (VideoFeatures.from_file(*video) for video in videos)
        check_lengths(part, stimulus.clips)
        simulated = part.responses == "simulated"
        if simulated:
            clips, notices = read_clips(stimulus.video, part), [VOXEL_NOTICE]
            responses = simulate_voxels(
                clips, part.size, 2 * part.voxels, part.scan_seconds, self.context.seed
            )
        else:
            responses, notices = read_voxels(part)
        result, frames = decode_movies(stimulus, responses, library, part, self.context)
        result.notices += notices
        self.save(result)
        rate = part.rounded_frame_rate
        write_video(self.output("video"), frames, rate, "simulated voxels" if simulated else "")
