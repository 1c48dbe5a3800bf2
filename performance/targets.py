"""Complete targets from scratch, on random inputs of two sizes. Their outputs are retained."""

import shutil
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
import wordfreq
import yaml
from performance.commands import time_snakemake
from performance.timing import Measurement, make_row
from PIL import Image

from brainlike.studies.story.simulate import REPETITION_TIME, simulate_story


def write_decisions(directory: Path, item_count: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    ascii_words = (w for w in wordfreq.iter_wordlist("fr") if w.isascii() and w.isalpha())
    words = list(islice((word for word in ascii_words if 3 <= len(word) <= 9), item_count // 2))
    strings = {"".join(row) for row in rng.choice(list(ascii_lowercase), (item_count // 2, 7))}
    table = pd.DataFrame({"item": words + sorted(strings - set(words))})
    table["lexicality"] = np.where(table.index < len(words), "word", "pseudoword")
    table["rt"], table["err"] = rng.uniform(500, 900, len(table)), rng.uniform(0, 0.3, len(table))
    table.to_csv(directory / "decisions.csv", index=False)
    return {"behaviour": {"table": "decisions.csv", "language": "fr"}}


def write_story(directory: Path, voxel_count: int) -> dict[str, Any]:
    rng, simulated = np.random.default_rng(0), simulate_story(participants=1, seed=0)
    (directory / "book.txt").write_text(simulated.book)
    simulated.words.to_csv(directory / "words.csv", index=False)
    for participant in range(8):
        shape = (25, 20, voxel_count // 500, simulated.scans[0].shape[-1])
        scans = 100 + rng.standard_normal(shape, np.float32)
        nib.save(nib.Nifti1Image(scans, np.eye(4)), directory / f"sub-{participant}.nii")
    files = {"scans": "sub-{participant}.nii", "book": "book.txt", "words": "words.csv"}
    return {"story": files | {"repetition_time": REPETITION_TIME, "atlas": None}}


def write_samples(directory: Path, feature_count: int) -> dict[str, Any]:
    rng, labels = np.random.default_rng(0), np.arange(1800) % 10
    values = rng.normal(size=(10, feature_count))[labels] + 3 * rng.normal(
        size=(len(labels), feature_count)
    )
    np.save(directory / "samples.npy", values)
    pd.DataFrame({"label": labels}).to_csv(directory / "labels.csv", index=False)
    dataset = {"samples": "samples.npy", "labels": "labels.csv", "clean": "none"}
    return {"trace": {"datasets": [], "own": {"noise": dataset}}}


def write_images(directory: Path, image_count: int) -> dict[str, Any]:
    (directory / "images").mkdir()
    patches = np.random.default_rng(0).integers(256, size=(image_count, 8, 8, 3), dtype=np.uint8)
    for index, patch in enumerate(patches):
        Image.fromarray(patch).resize((64, 64)).save(directory / "images" / f"{index}.png")
    return {"colour": {"folder": "images", "images": None}}


OUTPUT_DIRECTORY = Path("results/benchmark_targets")
DOWNLOADS = Path("resources/downloads")
# Small networks, so that training does not dominate the timings.
QUICK = {
    "canvas": {"width": 96, "height": 24, "zoom": 0.5},
    "model": {"unit_noise": 0.1, "pixel_noise": 20, "recipe": "fast"},
    "training": {"text": {"sizes": [26, 36], "antialias": False}},
}
TWO_MODELS = {
    "models": dict.fromkeys(["small_no_noise", "small", "medium", "large"]),
    "sweeps": {"noise_and_norm": None},
    "compare": {"models": ["illiterate", "final"]},
}


def configure_reading(directory: Path, stimulus_count: int) -> dict[str, Any]:
    return TWO_MODELS | {"stimuli": {"per_condition": stimulus_count // 5}}


def configure_reconstruction(directory: Path, clip_count: int) -> dict[str, Any]:
    libraries = {
        "movies": {"example_library_clips": clip_count},
        "images": {"shapes": 100 * clip_count // 3},
    }
    return {"reconstruction": {"examples": "simulated"} | libraries}


# (targets, unit of size, base size, function that writes the inputs and returns their config)
CASES: list[tuple[list[str], str, int, Callable[[Path, int], dict[str, Any]]]] = [
    (["quickstart", "compare"], "stimuli", 560, configure_reading),
    (["behaviour"], "items", 20_000, write_decisions),
    (["story"], "voxels", 5_000, write_story),
    (["reconstruction"], "clips", 3_000, configure_reconstruction),
    (["trace"], "features", 64, write_samples),
    (["colour"], "images", 400, write_images),
]


def measure() -> Iterator[Measurement]:
    for targets, unit, base_size, configure in CASES:
        for size in (base_size, 10 * base_size):
            directory = (OUTPUT_DIRECTORY / f"{targets[0]}_{size}").resolve()
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir(parents=True)
            config = QUICK | configure(directory, size) | {"data_dir": str(DOWNLOADS.resolve())}
            (directory / "config.yaml").write_text(yaml.safe_dump(config))
            for target in targets:
                seconds, gigabytes = time_snakemake(target, "--directory", str(directory))
                yield make_row(f"{target}, {size:,} {unit}: time", seconds, "s")
                yield make_row(f"{target}, {size:,} {unit}: largest job", gigabytes, "GB")
