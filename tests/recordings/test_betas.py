"""fMRI betas, simulated: one region follows the features and the other is noise."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.maskers import NiftiLabelsMasker, NiftiMasker
from scipy.stats import zscore

from brainlike import score_encoding
from brainlike.core.errors import InputError
from brainlike.core.files import write_json
from brainlike.core.schema import serialize
from brainlike.core.tables import read_table, write_table
from brainlike.figures.settings import FigureStyle
from brainlike.figures.voxels import DrawVoxels
from brainlike.fits.voxels import ScoreVoxels, describe_region_scores
from brainlike.planning.recordings import check_recordings, get_betas_config
from brainlike.recordings.voxels import ReadBetas, average_volumes
from brainlike.registry import load_config
from brainlike.stimuli.conditions import Design
from helpers import run_step

RNG = np.random.default_rng(0)
IDS = [str(n) for n in RNG.permutation(60)]  # the stimulus table is not sorted by id
SORTED_ROWS = np.argsort(IDS)
FEATURES = RNG.normal(size=(60, 3))
AFFINE = np.diag([-2.0, 3, 4, 1])
ATLAS = np.zeros((4, 3, 2), np.int16)
ATLAS[0], ATLAS[2:, 1:] = 1, 2
SIGNAL = RNG.normal(size=(*ATLAS.shape, 3)) @ FEATURES.T * (ATLAS == 1)[..., None]


def save_nifti(name, values, affine=AFFINE):
    nib.Nifti1Image(values.astype(np.float32), affine).to_filename(name)


def save_gifti(name, maps):
    arrays = [nib.gifti.GiftiDataArray(np.float32(values)) for values in maps]
    nib.GiftiImage(darrays=arrays).to_filename(name)


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(pd.DataFrame({"id": IDS}), tmp_path / "stimuli.tsv")
    for n in range(1, 4):
        noise = np.random.default_rng(n).normal(size=SIGNAL.shape)
        save_nifti(f"s{n}.nii.gz", n * (SIGNAL + noise) + 100)
    save_nifti("atlas.nii", ATLAS)
    (tmp_path / "labels.txt").write_text("1 signal\n2 noise\n")
    return tmp_path


def configure(**recordings):
    defaults = {"betas": "s{participant}.nii.gz"}
    return load_config({"stimuli": {"table": "stimuli.tsv"}, "recordings": defaults | recordings})


def validate(config):
    return check_recordings(config, dict.fromkeys(IDS, "all"), [])


def run_scoring(directory, config):
    assert validate(config) == []
    settings = {"config": get_betas_config(config), "components": {}}
    outputs = {"voxels": "voxels", "trials": "trials.tsv"}
    run_step(ReadBetas, settings, {"stimuli": "stimuli.tsv"}, outputs)
    np.savez("patterns.npz", ids=IDS, pattern=FEATURES)
    design = Design(conditions=["all"], contrasts=[], word_conditions=[])
    write_json(directory / "design.json", serialize(design))
    inputs = {"patterns": "patterns.npz", "voxels": "voxels", "design": "design.json"}
    outputs = {"regions": "regions.tsv", "maps": "model/maps"}
    run_step(ScoreVoxels, {"model": "model", "seed": 0, "covariates": None}, inputs, outputs)
    return read_table(directory / "regions.tsv")


def draw_figure(config):
    style = FigureStyle(**vars(config.figures) | {"dpi": 60}, tiny=False, min_accuracy=0, fonts=[])
    inputs = {"regions": "regions.tsv", "maps": "model/maps", "voxels": "voxels"}
    outputs = {name: f"figure.{name}" for name in ("png", "pdf", "tsv")}
    run_step(DrawVoxels, {"style": style, "mesh": None, "has_covariates": False}, inputs, outputs)


def test_maps_and_region_means_agree_with_nilearn_maskers(directory):
    config = configure(atlas="atlas.nii", atlas_labels="labels.txt")
    table = run_scoring(directory, config)
    regions = table.set_index("region")
    assert regions.loc["signal", "p_fdr"] < 0.05 < regions.loc["noise", "p_fdr"]
    assert "highest score in signal (mean held-out r = +0." in describe_region_scores([table])[0]

    masker = NiftiMasker(nib.Nifti1Image(np.uint8(ATLAS == 1), AFFINE), standardize=None).fit()
    responses = np.array([masker.transform(f"s{n}.nii.gz") for n in range(1, 4)], float)
    expected = score_encoding(FEATURES[SORTED_ROWS], zscore(responses, axis=1)[:, SORTED_ROWS])
    actual = nib.load("model/maps/all_r.nii.gz")
    assert actual.get_fdata()[ATLAS == 1] == pytest.approx(expected.per_target, abs=1e-4)
    assert np.isnan(actual.get_fdata()[ATLAS == 0]).all() and (actual.affine == AFFINE).all()
    assert regions.loc["signal", "noise_ceiling"] == pytest.approx(expected.noise_ceiling, abs=1e-4)

    means = NiftiLabelsMasker("atlas.nii", standardize=None).fit_transform("s2.nii.gz")
    trials = read_table(directory / "trials.tsv").query("participant == '2' and component=='noise'")
    assert trials["id"].tolist() == IDS
    assert trials["amplitude"].tolist() == pytest.approx(means[:, 1], rel=1e-5)
    draw_figure(config)
    assert read_table(directory / "figure.tsv")["r"].tolist() == table["r"].tolist()


def test_repeats_in_any_order_give_one_participant_a_ceiling(directory):
    rows = np.random.default_rng(1).permutation(np.repeat(np.arange(60), 4))
    noise = np.random.default_rng(2).normal(size=(*ATLAS.shape, 240))
    volumes = np.concatenate([SIGNAL[..., rows] + 2 * noise, 1e4 + noise[..., :1]], axis=3)
    save_nifti("one.nii", volumes)
    write_table(pd.DataFrame({"id": [*np.array(IDS)[rows], "filler"]}), directory / "volumes.tsv")
    config = configure(betas="one.nii", volumes="volumes.tsv", atlas="atlas.nii")
    row = run_scoring(directory, config).set_index("region").loc["region 1"]
    variances = SIGNAL[ATLAS == 1].var(axis=1)
    expected = np.sqrt(variances / (variances + 1)).mean()  # the mean of 4 repeats has variance 1
    assert [row["noise_ceiling"], row["r"]] == pytest.approx([expected] * 2, abs=0.08)


def test_participants_on_different_grids_are_scored_separately(directory):
    save_nifti("s3.nii.gz", SIGNAL[::-1], np.eye(4))
    table = run_scoring(directory, configure())
    assert table.set_index("participant")["voxels"].to_dict() == {"1": 24, "2": 24, "3": 6}
    assert nib.load("model/maps/3_r.nii.gz").get_fdata()[-1].min() > 0.99
    with pytest.raises(InputError, match=r"s3.nii.gz: is on another grid than s1.nii.gz"):
        validate(configure(pool_participants=True))


def test_surfaces_give_a_map_for_each_hemisphere(directory):
    for name, side in (("L", 0), ("R", 1)):
        maps = np.zeros((60, 10_242))
        maps[:, :6] = SIGNAL[0].reshape(6, 60).T if side else RNG.normal(size=(60, 6))
        save_gifti(f"s1_{name}.func.gii", maps)
        save_gifti(f"atlas_{name}.gii", [np.arange(10_242) < 6])
    config = configure(betas="s{participant}_{hemisphere}.func.gii", atlas="atlas_{hemisphere}.gii")
    scores = run_scoring(directory, config).set_index("region")["r"]
    assert scores["left region 1"] < 0.2 and scores["right region 1"] > 0.99
    actual = nib.load("model/maps/1_r_right.func.gii").agg_data()
    assert actual[:6].min() > 0.99 and np.isnan(actual[6:]).all()


def test_missing_values_and_constant_voxels_get_no_score():
    values = np.array([[1, 5, 0], [np.nan, 5, 2], [3, 5, np.nan], [9, 9, 9], [5, 5, 4]], np.float32)
    scores, _ = average_volumes(values, np.array(list("aabxb")), ["a", "b", "c"])
    np.testing.assert_allclose(scores, [[-1, np.nan, -1], [1, np.nan, 1], [np.nan] * 3])


@pytest.mark.parametrize(
    ("name", "values", "affine", "options", "expected"),
    [
        ("s2.nii.gz", SIGNAL[..., 1:], AFFINE, {}, "s2.nii.gz: has 59 volumes, but stimuli.tsv"),
        ("s2.nii.gz", ATLAS, AFFINE, {}, "s2.nii.gz: has the shape (4, 3, 2)"),
        ("m.nii", ATLAS[1:], AFFINE, {"mask": "m.nii"}, "m.nii: is on another grid than s1"),
        ("m.nii", ATLAS, np.eye(4), {"atlas": "m.nii"}, "the same shape, but another affine"),
        ("m.nii", 0 * ATLAS, AFFINE, {"mask": "m.nii"}, "m.nii: is zero at every voxel"),
        ("m.nii", ATLAS / 3, AFFINE, {"atlas": "m.nii"}, "m.nii: an atlas must hold whole"),
        ("m1.nii", ATLAS, AFFINE, {"mask": "m{participant}.nii"}, "m2.nii: no such file"),
        ("m.nii", ATLAS, AFFINE, {"components": {"FFA": {}}}, "FFA: is no region"),
    ],
)
def test_invalid_image_is_refused_by_name(name, values, affine, options, expected):
    save_nifti(name, values, affine)
    assert expected in validate(configure(**options))[0]


@pytest.mark.parametrize("name", ["one.nii", "one.gii"])
def test_truncated_image_is_refused_by_name(directory, name):
    save_nifti("one.nii", SIGNAL)
    save_gifti("one.gii", SIGNAL.reshape(-1, 60).T)
    (directory / name).write_bytes((directory / name).read_bytes()[:-200])
    assert f"{name}: cannot be read" in validate(configure(betas=name))[0]
