"""Read the public datasets, and prepare the samples of any dataset for fitting."""

import gzip
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from brainlike.core.errors import InputError
from brainlike.core.files import write_json
from brainlike.core.step import Step
from brainlike.studies.trace.custom_data import assemble_samples, validate_dataset
from brainlike.studies.trace.samples import NEVER_HELD_OUT, LabelledSamples, save_samples
from brainlike.studies.trace.settings import CustomSamplesConfig, TraceSource

_DIGITS = [str(digit) for digit in range(10)]
_IDX_SPLITS = ("train", "t10k")
_FASHION_CLASSES = "T-shirt,trouser,pullover,dress,coat,sandal,shirt,sneaker,bag,ankle boot"
# All classes, and the two that the paper plots.
_CLASSES = {
    "digits": (_DIGITS, [3, 6]),
    "mnist": (_DIGITS, [3, 6]),
    "fashion-mnist": (_FASHION_CLASSES.split(","), [5, 6]),
}
log = logging.getLogger(__name__)


def read_public_dataset(
    dataset: str, files: Mapping[str, str], fold_count: int, seed: int
) -> tuple[LabelledSamples, str]:
    """Return the samples of a public dataset, and a description of their preprocessing."""
    if dataset == "haxby":
        table = pd.read_csv(
            files["attributes_literal.txt"], sep=" ", names=["label", "run"], dtype=str
        )
        paths: dict[str, Any] = {"samples": files["bold.nii.gz"], "mask": files["mask.nii.gz"]}
        config = CustomSamplesConfig(**paths, labels="", clean="detrend")
        return assemble_samples(paths, table, config, fold_count, seed)
    if dataset == "digits":
        digits = load_digits()
        images, labels, max_value = digits.images, digits.target, 16
        _, test = train_test_split(
            np.arange(len(labels)), test_size=1 / 3, stratify=labels, random_state=seed
        )
        split_description = "A third of each class is the test set."
    else:
        image_parts = [read_idx(files[f"{split}-images-idx3-ubyte.gz"]) for split in _IDX_SPLITS]
        label_parts = [read_idx(files[f"{split}-labels-idx1-ubyte.gz"]) for split in _IDX_SPLITS]
        images, labels, max_value = np.concatenate(image_parts), np.concatenate(label_parts), 255
        test = np.arange(len(label_parts[0]), len(labels))
        split_description = "Scores are on the standard test set."
    fold_indices = np.full(len(labels), NEVER_HELD_OUT)
    fold_indices[test] = 0
    classes, example_classes = _CLASSES[dataset]
    samples = LabelledSamples(
        values=np.divide(images.reshape(len(images), -1), max_value, dtype=np.float32),
        labels=labels.astype(np.int64),
        classes=np.array(classes),
        folds=fold_indices,
        layout=np.arange(images[0].size).reshape(images[0].shape),
        shown=np.array(example_classes),
    )
    return samples, f"Pixels run from 0 to 1. {split_description}"


def read_idx(path: str | Path) -> np.ndarray:
    """Read an IDX file: a type code, the number of axes, their big-endian sizes, then bytes."""
    content = gzip.decompress(Path(path).read_bytes())
    if content[:3] != b"\0\0\x08":
        raise InputError(f"{path} is not an IDX file of unsigned bytes.")
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape.tolist())


class PrepareTraceSamples(Step):
    """Read one dataset, or one participant of it, and assign its folds."""

    source: TraceSource
    folds: int
    seed: int

    def run(self) -> None:
        source, folds, seed = self.source, self.folds, self.seed
        files, shuffled = source.files, False
        if custom := source.custom:
            table = validate_dataset(files, custom, folds)
            samples, notes = assemble_samples(files, table, custom, folds, seed)
            shuffled = "run" not in table
        else:
            samples, notes = read_public_dataset(source.dataset, files, folds, seed)
        count, features = samples.values.shape
        class_count = len(samples.classes)
        notes = f"{count:,} samples of {features:,} features in {class_count} classes. {notes}"
        log.info("%s", notes)
        save_samples(samples, self.output("samples"))
        metadata: dict[str, Any] = {"dataset": source.dataset, "participant": source.participant}
        metadata |= {"classes": samples.classes.tolist(), "notes": notes, "shuffled": shuffled}
        write_json(self.output("metadata"), metadata)
