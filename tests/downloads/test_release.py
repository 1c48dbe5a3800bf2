"""Readers of the release, tested on a synthetic directory with its layout."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from brainlike.core.errors import InputError
from brainlike.registry import load_config, make_plan
from brainlike.release.checkpoint import read_checkpoint
from brainlike.release.grand_averages import (
    read_ceilings,
    read_responses,
    read_sources,
    read_time_courses,
)
from brainlike.release.settings import DATASET, DIPOLE_GROUPS, FILES
from brainlike.release.stimuli import read_lemmas, read_output_words, read_stimulus_list


@pytest.fixture(scope="module")
def stimuli(release):
    return read_stimulus_list(release / "stimuli.csv")


@pytest.fixture(scope="module")
def simulated_effects(release):
    return pd.read_csv(release.parent / "planted.csv", index_col="tif_file")


def test_manifest_lists_every_file_that_is_read():
    assert set(load_config({}).datasets[DATASET].files) == set(FILES.values())


def test_only_word_conditions_need_a_text(tmp_path):
    path = tmp_path / "stimuli.csv"
    texts = {
        "noisy word": "",
        "symbols": "",
        "consonants": "KRT",
        "word": "TALO",
        "pseudoword": "LO",
    }
    rows = "".join(f"{kind}.tif,{kind},{text}\n" for kind, text in texts.items())
    path.write_text(f"tif_file,type,text\n{rows}")
    assert read_stimulus_list(path)["text"].tolist() == list(texts.values())
    with pytest.raises(InputError, match="row 2"):
        read_stimulus_list(path, ["noisy word", "word"])


def test_responses_and_ceilings_are_joined_by_name(release, stimuli, simulated_effects):
    responses = read_responses(release / FILES["activation"], stimuli, list(DIPOLE_GROUPS))
    table = responses.pivot(index="id", columns="component", values="amplitude")
    assert np.allclose(table.loc[simulated_effects.index, "N400m"], simulated_effects["LeftTemp3"])
    assert np.allclose(
        table.loc[simulated_effects.index, "right type II"], simulated_effects["RightOcciTemp2"]
    )
    ceilings = read_ceilings(release / FILES["ceilings"], ["type I", "N400m", "right N400m"])
    np.testing.assert_equal(ceilings["ceiling"].to_numpy(), [0.7, 0.5, np.nan])


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda table: table[1:], "only here or only in stimuli.csv"),
        (lambda table: table.drop(columns="LeftOcci1"), "`type I: null`"),
        (lambda table: table.assign(LeftOcci1=table["LeftOcci1"] * 1e-9), "no z-scores"),
    ],
)
def test_invalid_responses_raise(stimuli, simulated_effects, tmp_path, corrupt, message):
    corrupt(simulated_effects).to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match=message):
        read_responses(tmp_path / "a.csv", stimuli, ["type I"])


def test_time_courses_are_condition_means_in_nam(release, stimuli, simulated_effects):
    courses = read_time_courses(release / FILES["time_courses"], stimuli, ["type I"])
    peaks = courses[courses["time"] == 0.09].set_index("condition")["amplitude"]
    assert np.allclose(
        peaks, 10 * (1 + simulated_effects.groupby("type")["LeftOcci1"].mean())[peaks.index]
    )
    with pytest.raises(InputError, match="not 39 stimuli x 71 times"):
        read_time_courses(release / FILES["time_courses"], stimuli[1:], ["type I"])


@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.permutations(range(3)), st.sampled_from("CF"), st.booleans())
def test_sources_keep_their_stimulus_vertex_and_time(tmp_path_factory, order, layout, compressed):
    """Each value encodes its stimulus, vertex and time."""
    left, right, times = np.arange(642), np.arange(162)[::-1], np.arange(21) / 100
    source_codes = np.concatenate([left, -right])
    data = 1000 * np.array(order)[:, None, None] + source_codes[:, None] + times
    path = tmp_path_factory.mktemp("sources") / "a.npz"
    save = np.savez_compressed if compressed else np.savez
    save(path, z=np.asarray(data, order=layout), y=left, x=right, w=times, v="fsaverage")
    sources = read_sources(path, np.array(order).astype(str), 2, (0, 0.2), 0.1)
    source_codes = np.concatenate([sources.left, -sources.right])
    expected = 1000 * sources.ids.astype(int)[:, None, None] + source_codes[:, None] + [0.05, 0.15]
    np.testing.assert_allclose(sources.data, expected, atol=1e-3)


def test_invalid_sources_raise(release, stimuli, tmp_path):
    path, ids = release / FILES["sources"], stimuli["id"].to_numpy(str)
    with pytest.raises(InputError, match=r"within the release's -0\.1 to 0\.6 s"):
        read_sources(path, ids, 2, (0, 0.8), 0.1)
    (tmp_path / "half.npz").write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        read_sources(tmp_path / "half.npz", ids, 2, (0, 0.4), 0.1)


def test_compound_markers_are_removed_and_words_stay_strings(release):
    lemmas = read_lemmas(release / FILES["lemmas"], 4)
    assert lemmas.to_numpy().tolist() == [["null", 3000], ["työmaa", 2250]]
    assert read_output_words(release / FILES["labels"])[:2] == ["NULL", "TYÖMAA"]


def test_imported_checkpoint_matches_the_original_network(release, authors_network):
    assert {"features.32.weight", "classifier.8.bias"} < authors_network.state_dict().keys()
    grey = torch.rand(2, 224, 224, generator=torch.Generator().manual_seed(0))
    grey[1] = 0.4
    mean, sd = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]
    network = read_checkpoint(release / FILES["checkpoint"], 20)
    expected = authors_network((grey[:, None] - mean) / sd)
    assert (expected[0] - expected[1]).abs().max() > 1e-3
    assert torch.allclose(network(255 * grey, lambda x, _: x), expected, atol=1e-5)
    assert network.architecture.unit_noise == 0.1


def test_checkpoint_with_unsafe_objects_or_wrong_vocabulary_raises(
    release, authors_network, tmp_path
):
    torch.save({"state_dict": authors_network.state_dict(), "args": Path()}, tmp_path / "a.pt")
    with pytest.raises(InputError, match="could run code"):
        read_checkpoint(tmp_path / "a.pt", 20)
    with pytest.raises(InputError, match=r"20 output units, but train\.csv has 21"):
        read_checkpoint(release / FILES["checkpoint"], 21)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"recordings": {"table": "a.csv"}}, "takes the place of recordings.table"),
        ({"language": "de"}, "are Finnish"),
        ({"recordings": {"components": {"N400m": {"window": [0.3, 0.5]}}}}, "already averaged"),
        ({"recordings": {"components": {"P600": {}}}}, "the release has only"),
        ({"networks": {"a": {"source": "osf/final", "size": 96}}}, "Remove size"),
    ],
)
def test_settings_incompatible_with_the_release_raise(release, changes, message):
    with pytest.raises(InputError, match=message):
        make_plan({"data_dir": release.parent, "release": {"recordings": True}} | changes)
