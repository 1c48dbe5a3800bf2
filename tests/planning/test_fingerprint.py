import pytest

from brainlike.planning import fingerprint
from brainlike.planning.fingerprint import compute_fingerprint

FUNCTION = "def f(x):\n    return x + 1\n"


@pytest.fixture
def hash_step(tmp_path_factory):
    """Return a function that writes a package from keyword arguments and hashes its `step`."""

    def hash_package(step, **modules):
        package = tmp_path_factory.mktemp("code") / "pack"
        (package / "inner").mkdir(parents=True)
        (package / "step.py").write_text(step)
        (package / "inner/__init__.py").write_text("from .helper import f\n")
        for name, source in modules.items():
            (package / "inner" / f"{name}.py").write_text(source)
        return compute_fingerprint("pack.step", package=package)

    return hash_package


@pytest.mark.parametrize(
    "step",
    [
        "def run():\n    from pack.inner import helper\n",
        "from pack.inner import f",
        "import pack.inner",
        "from .inner.helper import f",
        "from . import inner",
    ],
)
def test_fingerprint_follows_imports_and_ignores_formatting(hash_step, step):
    reformatted = '"""Doc."""\ndef f( x ):\n    """Doc."""\n    return (x+1)  # comment\n'
    expected = hash_step(step, helper=FUNCTION)
    assert hash_step(step, helper=reformatted, unrelated="a = 2") == expected
    assert hash_step(step, helper=FUNCTION.replace("1", "2")) != expected


def test_fingerprint_ignores_field_docstrings(hash_step):
    source = "class Config:\n    seed: int\n"
    assert hash_step(source) == hash_step(f'{source}    """The random seed."""\n')


def test_submodule_import_ignores_reexports(hash_step):
    step = "from pack.inner import other"
    assert hash_step(step, other="", helper=FUNCTION) == hash_step(step, other="", helper="")


def test_persisted_hashes_are_reused_until_the_source_changes(hash_step, tmp_path, monkeypatch):
    exit_handlers = []
    monkeypatch.setattr("atexit.register", exit_handlers.append)
    monkeypatch.setattr(fingerprint, "_parsed_modules", {})
    fingerprint.persist_module_hashes(tmp_path / "hashes.json")
    expected = hash_step("import pack.inner", helper=FUNCTION)
    exit_handlers.pop()()

    fingerprint._parsed_modules.clear()
    fingerprint.persist_module_hashes(tmp_path / "hashes.json")
    with monkeypatch.context() as patch:
        patch.delattr(fingerprint, "_parse_source")
        assert hash_step("import pack.inner", helper=FUNCTION) == expected
    assert hash_step("import pack.inner", helper=FUNCTION.replace("1", "2")) != expected
