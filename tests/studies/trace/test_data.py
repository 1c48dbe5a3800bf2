import gzip
import hashlib
import os
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats
from sklearn.decomposition import PCA
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.svm import SVC

from brainlike.core.downloads.steps import ensure_downloaded
from brainlike.core.errors import InputError
from brainlike.planning.downloads import describe_entry
from brainlike.registry import load_config
from brainlike.studies.trace.custom_data import assemble_samples, preprocess_runs, validate_dataset
from brainlike.studies.trace.prepare import read_public_dataset
from brainlike.studies.trace.settings import CustomSamplesConfig
from brainlike.studies.trace.sweeps import compute_fidelity, evaluate_readout
from helpers import build_partial_config, get_config_errors

READ_OPTIONS = {"columns": {}, "ignore": ["rest"], "clean": "detrend"}
VALUES = np.random.default_rng(0).normal(size=(36, 6))
TABLE = pd.DataFrame({"label": ["NA", "007", "rest"] * 12, "run": np.arange(36) // 9})


def write_dataset(directory, values=VALUES, table=TABLE):
    np.save(directory / "x.npy", values)
    table.to_csv(directory / "y.csv", index=False)
    return {"samples": str(directory / "x.npy"), "labels": str(directory / "y.csv")}


def write_nifti(directory, mask_affine):
    voxel_mask = np.arange(12).reshape(2, 3, 2) % 2 == 1
    volumes = np.full((2, 3, 2, 36), np.nan)
    volumes[voxel_mask] = VALUES.T
    files = write_dataset(directory) | {
        key: str(directory / f"{key}.nii.gz") for key in ("samples", "mask")
    }
    nibabel.save(nibabel.Nifti1Image(volumes, np.eye(4)), files["samples"])
    nibabel.save(nibabel.Nifti1Image(voxel_mask.astype("u1"), mask_affine), files["mask"])
    return files


def read_dataset(files, **overrides):
    config = build_partial_config(CustomSamplesConfig, READ_OPTIONS | overrides)
    return assemble_samples(files, validate_dataset(files, config, 2), config, 2, 0)


def assert_samples_equal(first, second):
    np.testing.assert_allclose(first.values, second.values, atol=1e-6)
    np.testing.assert_array_equal(first.labels, second.labels)
    np.testing.assert_array_equal(first.folds, second.folds)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(4, 20), st.integers(-13, 6), st.integers(0, 999))
def test_detrending_matches_scipy_at_any_scale(length, power, seed):
    values = np.random.default_rng(seed).normal(100, 1, (2 * length, 3)) * 10.0**power
    actual = preprocess_runs(values, np.repeat(["b", "a"], length), "detrend")
    expected = [stats.zscore(signal.detrend(run, axis=0)) for run in np.split(values, 2)]
    np.testing.assert_allclose(actual, np.concatenate(expected), atol=1e-8)


def test_labels_are_strings_and_folds_group_runs(tmp_path):
    values = np.column_stack([TABLE["run"], VALUES, np.ones(36), np.full(36, np.nan)])
    samples, notes = read_dataset(write_dataset(tmp_path, values), clean="none")
    assert samples.classes.tolist() == ["007", "NA"]
    assert samples.values.shape == (24, 7)
    assert "12 samples are ignored: rest" in notes and "constant or empty: 2" in notes
    train, test = (set(samples.values[rows, 0]) for rows in samples.split(0))
    assert len(train) == len(test) == 2 and not train & test


def test_nifti_and_array_give_equal_samples(tmp_path):
    samples, _ = read_dataset(write_nifti(tmp_path, np.eye(4)))
    assert_samples_equal(samples, read_dataset(write_dataset(tmp_path))[0])
    assert samples.layout.tolist() == [[2, 5], [1, 4], [0, 3]]


@pytest.mark.parametrize("columns", [["label", "run"], ["label"]])
def test_samples_are_invariant_to_row_order(tmp_path, columns):
    order, table = np.random.default_rng(1).permutation(36), TABLE[columns]
    expected, _ = read_dataset(write_dataset(tmp_path, table=table), clean="zscore")
    permuted = write_dataset(tmp_path, VALUES[order], table.iloc[order])
    assert_samples_equal(read_dataset(permuted, clean="zscore")[0], expected)
    numbered = write_dataset(tmp_path, table=table.assign(sample=np.arange(1, 37)).iloc[order])
    assert_samples_equal(read_dataset(numbered, clean="zscore")[0], expected)


@pytest.mark.parametrize(
    ("values", "table", "message"),
    [
        (VALUES[1:], TABLE, "36 rows, but .*x.npy has 35 samples"),
        (VALUES, TABLE.replace({"label": {"007": ""}}), "row 3: label is empty"),
        (VALUES, TABLE.assign(sample=[1, *range(1, 36)]), "row 3: sample 1 is invalid"),
        (VALUES, TABLE.assign(run=1), "at least two runs"),
        (VALUES, TABLE.assign(label="face"), "at least two labels"),
        (VALUES, TABLE.assign(label=["once", *TABLE["label"][1:]]), "'once' has fewer than 2"),
        (VALUES, TABLE.assign(run=np.arange(36) % 12), "only one label"),
        (VALUES.astype(object), TABLE, "cannot be read as numbers"),
        (VALUES[:, 0], TABLE, "must be numeric with 2 or more axes"),
        (np.zeros((1, 250_001), "u1"), TABLE, "3 to 250,000 features"),
    ],
)
def test_invalid_input_is_reported_during_planning(tmp_path, values, table, message):
    config = {"trace": {"own": {"custom": write_dataset(tmp_path, values, table)}}}
    with pytest.raises(InputError, match=message):
        raise InputError(*get_config_errors(config))


def test_disjoint_mask_and_missing_value_raise(tmp_path):
    with pytest.raises(InputError, match=r"mask\.nii\.gz: is zero at every voxel"):
        read_dataset(write_nifti(tmp_path, nibabel.affines.from_matvec(np.eye(3), [50, 0, 0])))
    values = VALUES.copy()
    values[4, 2] = np.nan
    with pytest.raises(InputError, match="sample 5, feature 3"):
        read_dataset(write_dataset(tmp_path, values))


def test_mnist_uses_standard_test_split(tmp_path):
    images, files = np.arange(30, dtype="u1").reshape(5, 2, 3), {}
    for split, rows in [("train", slice(3)), ("t10k", slice(3, 5))]:
        for kind, array in [
            ("images-idx3", images[rows]),
            ("labels-idx1", images[rows, 0, 0] // 6),
        ]:
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            name = f"{split}-{kind}-ubyte.gz"
            files[name] = tmp_path / name
            files[name].write_bytes(gzip.compress(header + array.tobytes()))
    samples, _ = read_public_dataset("mnist", files, 4, 0)
    np.testing.assert_allclose(samples.to_images(samples.values), images / 255, rtol=1e-6)
    assert [samples.labels[rows].tolist() for rows in samples.split(3)] == [[0, 1, 2], [3, 4]]


def test_repackaged_file_with_listed_checksum_is_accepted(tmp_path):
    name = "t10k-labels-idx1-ubyte.gz"
    checksums = {"repacked": [f"sha256:{hashlib.sha256(b'known').hexdigest()}"]}
    datasets = {"fashion-mnist": {"files": {name: checksums}}}
    config = load_config({"data_dir": tmp_path, "datasets": datasets})
    (path := tmp_path / "fashion-mnist" / name).parent.mkdir()
    path.write_bytes(b"known")
    assert ensure_downloaded(describe_entry(config, f"fashion-mnist/{name}")) == path
    path.write_bytes(b"other")
    with pytest.raises(InputError, match="damaged or another file"):
        ensure_downloaded(describe_entry(config, f"fashion-mnist/{name}"))


def load_real_dataset(dataset):
    directory = Path(os.environ.get("BRAINLIKE_DATA", ""), dataset)
    if "BRAINLIKE_DATA" not in os.environ or not directory.exists():
        pytest.skip(f"BRAINLIKE_DATA names no data_dir with {dataset}")
    return read_public_dataset(
        dataset, {path.name: str(path) for path in directory.iterdir()}, 12, 0
    )[0]


def test_haxby_matches_reference_accuracy():
    haxby = load_real_dataset("haxby")
    folds = PredefinedSplit(haxby.folds)
    scores = cross_val_score(SVC(kernel="linear"), haxby.values, haxby.labels, cv=folds)
    assert haxby.values.shape == (864, 530)
    assert scores.mean() == pytest.approx(0.593, abs=0.005)


def test_fashion_mnist_matches_reference_pca_scores():
    fashion = load_real_dataset("fashion-mnist")
    train, test = fashion.values[:1200], fashion.values[60000:]
    pca = PCA(2, random_state=0).fit(train)
    codes, total = pca.transform(test), train.var(axis=0).sum()
    assert compute_fidelity(test, pca.inverse_transform(codes)) == pytest.approx(0.722, abs=0.001)
    actual = evaluate_readout(
        pca.transform(train), fashion.labels[:1200], codes, fashion.labels[60000:], total
    ).mean()
    assert actual == pytest.approx(0.505, abs=0.005)
