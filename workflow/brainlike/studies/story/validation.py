"""Validate the timing of words and scans, and exclude targets that cannot be scored."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brainlike.core.errors import InputError, collect_errors
from brainlike.core.volumes import open_volume, read_labels
from brainlike.stats.correlation import is_constant
from brainlike.studies.story import wehbe
from brainlike.studies.story.alignment import ScanTiming, select_story_scans
from brainlike.studies.story.mapping import MIN_FOLD_SIZE, make_folds
from brainlike.studies.story.scans import ParticipantScans, read_timing
from brainlike.studies.story.settings import (
    ScanEncodingConfig,
    StorySource,
    WordColumns,
    get_scan_format,
)
from brainlike.studies.story.text import (
    check_unknown_tokens,
    describe_unknown_tokens,
    load_training_tokens,
    read_words,
    tokenize,
)


def read_story(path: Path, columns: WordColumns) -> tuple[pd.DataFrame, list[str]]:
    return wehbe.read_words(path) if get_scan_format(path) == "wehbe" else read_words(path, columns)


def read_common_timing(source: StorySource) -> ScanTiming:
    """Read the scan timing, which must be the same for all participants."""
    timings = {}
    errors: list[str] = []
    for path in source.scans.values():
        with collect_errors(errors):
            timings[path] = read_timing(path, source)
    keys = {path: (t.times.round(2).tobytes(), t.runs.tobytes()) for path, t in timings.items()}
    counts = Counter(keys.values())
    reference_path = max(keys, key=lambda path: counts[keys[path]], default=Path())
    errors += [
        f"{path}: has {_describe_timing(timings[path])}, but {reference_path} has "
        f"{_describe_timing(timings[reference_path])}. All participants must have the same scan "
        "times and runs. Crop or exclude the file."
        for path in timings
        if keys[path] != keys[reference_path]
    ]
    if errors:
        raise InputError(*errors)
    return timings[reference_path]


def select_scored_scans(
    timing: ScanTiming, words: pd.DataFrame, mapping: ScanEncodingConfig
) -> np.ndarray:
    """Return a mask of the scans to score. Raises if words and scans overlap too little."""
    onsets = words["onset"]
    scan_mask = select_story_scans(timing, words, mapping.settle)
    if onsets.between(timing.times[0], timing.times[-1]).mean() < 0.8 or scan_mask.mean() < 0.5:
        raise InputError(
            f"story: the words and the scans overlap too little. The words run from "
            f"{onsets.min():g} to {onsets.max():g} s, and there are {_describe_timing(timing)}. "
            "Give times in seconds, and check story.first_scan and story.repetition_time."
        )
    times, fold_count = timing.times[scan_mask], mapping.folds
    if len(times) < MIN_FOLD_SIZE * fold_count:
        raise InputError(
            f"story.mapping.folds: {len(times)} scans are too few for {fold_count} folds "
            f"of {MIN_FOLD_SIZE}."
        )
    folds = make_folds(times, fold_count, mapping.gap, None)
    if (held_out_count := max(len(fold.held_out) for fold in folds)) > 0.75 * len(times):
        raise InputError(
            f"story.mapping.gap: {mapping.gap:g} s excludes {held_out_count} of {len(times)} scans "
            "from training in one fold; the limit is 75%."
        )
    return scan_mask


def select_valid_targets(
    scans: ParticipantScans, scan_mask: np.ndarray
) -> tuple[ParticipantScans, dict[str, np.ndarray]]:
    """Drop constant and incomplete targets. Also returns their region names, keyed by reason."""
    values = scans.values[scan_mask]
    missing = ~np.isfinite(values).all(axis=0)
    with np.errstate(invalid="ignore"):
        constant = is_constant(values) & ~missing
    excluded = {"missing values": scans.regions[missing], "constant": scans.regions[constant]}
    excluded = {reason: regions for reason, regions in excluded.items() if len(regions)}
    return scans.select(scan_mask, ~missing & ~constant), excluded


def validate_source(
    source: StorySource, mapping: ScanEncodingConfig, has_custom_atlas: bool, notes: list[str]
) -> list[str]:
    """Return all errors that are detectable without reading voxels, and extend `notes`."""
    errors: list[str] = []

    def try_call(function: Callable[..., Any], *arguments: Any) -> Any:
        with collect_errors(errors):
            return function(*arguments)

    story = try_call(read_story, source.words, source.columns)
    timing = try_call(read_common_timing, source)
    story_tokens = tokenize(" ".join(story[0]["word"]), source.language) if story else []
    if book := try_call(load_training_tokens, source.book, story_tokens, source.language):
        errors += check_unknown_tokens(source.words, story_tokens, book[0])
        notes += describe_unknown_tokens(story_tokens, book[0])
    if story and timing:
        participants = f"participants {', '.join(source.scans)}, with {_describe_timing(timing)}"
        notes += [f"Story: {len(story[0]):,} words; {participants}.", *story[1]]
        try_call(select_scored_scans, timing, story[0], mapping)
    if story and timing and get_scan_format(source.words) == "wehbe":
        for path in list(source.scans.values())[1:]:
            if (other := try_call(wehbe.read_words, path)) and not other[0].equals(story[0]):
                errors.append(f"{path}: its words or their times differ from {source.words}.")
    if source.mask:
        try_call(open_volume, source.mask, 3)
    if has_custom_atlas:
        try_call(open_volume, source.atlas, 3)
        try_call(read_labels, source.atlas_labels)
    return list(dict.fromkeys(errors))


def _describe_timing(timing: ScanTiming) -> str:
    return f"{len(timing.times):,} scans from {timing.times[0]:g} to {timing.times[-1]:g} s"
