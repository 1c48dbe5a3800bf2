"""Results follow the files behind a directory, a path variable or a user's code."""

import linecache
import os
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import pytest
from PIL import Image

from brainlike.core.errors import InputError
from brainlike.core.paths import expand_path, list_files
from brainlike.networks.settings import NetworkConfig
from brainlike.planning.networks import check_networks, hash_factory_code, list_code_files
from brainlike.planning.stamps import to_stamps
from brainlike.planning.stimulus_cache import load_or_check_stimuli
from brainlike.planning.user_code import record_user_files
from brainlike.registry import load_config

NETWORK = NetworkConfig(source="net.py:build", layers=["0"], size=8)
FACTORY = """
from pathlib import Path
from torch import nn
import lab_layers

def build():
    Path("build.log").write_text("built")
    return nn.Sequential(nn.Conv2d(3, lab_layers.WIDTH, int(Path("kernel.txt").read_text())))
"""


@pytest.fixture(autouse=True)
def study_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def write_files(contents):
    for name, text in contents.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        os.utime(name, (10**9, 10**9))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("~", "/home/ada"),
        ("~/data/", "/home/ada/data/"),
        ("~root/data", os.path.expanduser("~root") + "/data"),  # noqa: PTH111
        ("$SCRATCH", "/scratch"),
        ("${SCRATCH}/$USER/{participant}.fif", "/scratch/ada/{participant}.fif"),
        *((text, text) for text in ("$R^2$/layer", "$r_s$ / ceiling")),
        *((text, text) for text in ("$USER", "$5/h", "~ing", "https://a.org/$x", "$kept/a.csv")),
    ],
)
def test_paths_are_expanded_and_other_text_is_not(monkeypatch, text, expected):
    for name, value in {"HOME": "/home/ada", "SCRATCH": "/scratch", "USER": "ada"}.items():
        monkeypatch.setenv(name, value)
    write_files({"$kept/a.csv": ""})
    assert expand_path(text) == expected


def test_unset_variable_is_an_error(monkeypatch):
    monkeypatch.delenv("SCRATCH", raising=False)
    with pytest.raises(InputError, match=r"\$SCRATCH is not set"):
        load_config({"data_dir": "$SCRATCH/data"})


def test_stamp_follows_linked_directories_and_ignores_hidden_ones():
    write_files({"images/cat/a.png": "1", "images/.git/HEAD": "1", "elsewhere/b.png": "1"})
    Path("images/dog").symlink_to("../elsewhere")
    Path("images/cat/cycle").symlink_to("..")
    assert list(list_files(Path("images"))) == ["cat/a.png", "dog/b.png"]
    before = to_stamps("images")
    write_files({"images/.git/HEAD": "2"})
    assert to_stamps("images") == before
    write_files({"elsewhere/b.png": "2"})
    assert to_stamps("images") != before


@pytest.mark.parametrize(("name", "companion"), [("a.img", "a.hdr"), ("a.hdr.gz", "a.img.gz")])
def test_stamp_follows_both_files_of_an_image_pair(name, companion):
    write_files({name: "1", companion: "1"})
    before = to_stamps(name)
    write_files({companion: "2"})
    assert to_stamps(name) != before


def test_network_inputs_follow_data_files_and_pythonpath(monkeypatch):
    write_files({"net.py": FACTORY, "kernel.txt": "3"})
    for library in ("old", "new"):
        write_files({f"{library}/lab_layers.py": "WIDTH = 2"})
        monkeypatch.setenv("PYTHONPATH", library)
        monkeypatch.syspath_prepend(Path(library).resolve())
        assert check_networks({"mine": NETWORK}) == []
        expected = ["net.py", "kernel.txt", f"{library}/lab_layers.py"]
        assert list_code_files(NETWORK.source) == expected

    config = load_config({"scale": "tiny"})
    model = replace(config.model, kind="own", factory=NETWORK.source)
    before = hash_factory_code(model, config)
    write_files({"kernel.txt": "5"})
    assert hash_factory_code(model, config) != before


def test_module_aliases_and_source_for_tracebacks_are_not_inputs(monkeypatch):
    write_files({"launcher.py": "pass", "data.txt": "1"})

    launcher = ModuleType("launcher")
    launcher.__file__ = str(Path("launcher.py").resolve())
    monkeypatch.setitem(sys.modules, "launcher", launcher)

    def read_files():
        monkeypatch.setitem(sys.modules, "launcher_alias", launcher)
        return linecache.getline("launcher.py", 1), Path("data.txt").read_text()

    assert record_user_files(read_files) == (("pass\n", "1"), ["data.txt"])


def test_cached_stimulus_check_follows_the_table_images_and_settings():
    def check_stimuli(**columns):
        stimuli = {"table": "stimuli.csv", "columns": columns}
        config = load_config({"scale": "tiny", "models": {"final": None}, "stimuli": stimuli})
        return load_or_check_stimuli(config, {})

    table = "id,image,condition,group\n1,a.png,x,u\n2,a.png,y,v\n3,a.png,y,v\n"
    write_files({"stimuli.csv": table})
    Image.linear_gradient("L").save("a.png")
    expected = check_stimuli()
    assert (expected.errors, expected.conditions) == ([], ["x", "y"])
    cache_path = Path(".snakemake/checked_stimuli.json")
    inode = cache_path.stat().st_ino
    assert check_stimuli() == expected
    assert cache_path.stat().st_ino == inode

    write_files({"stimuli.csv": table.replace(",y,", ",z,")})
    assert check_stimuli().conditions == ["x", "z"]
    assert check_stimuli(condition="group").conditions == ["u", "v"]
    write_files({"a.png": "not an image"})
    assert "a.png" in check_stimuli(condition="group").errors[0]


def test_truncated_records_are_recomputed():
    write_files({"net.py": "WIDTH = 2"})
    config = load_config({"scale": "tiny"})
    model = replace(config.model, kind="own", factory=NETWORK.source)
    expected = hash_factory_code(model, config), to_stamps("net.py")
    contents = {path: path.read_bytes() for path in Path().glob("*/**/*.*")}
    assert len(contents) == 3  # the factory's record, the content hash and the stamp
    for path, content in contents.items():
        path.write_bytes(content[:5])
    assert (hash_factory_code(model, config), to_stamps("net.py")) == expected
    assert {path: path.read_bytes() for path in contents} == contents
