"""The top-level names, their reference page and the example notebook."""

import ast
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

import brainlike
from brainlike.api_reference import SECTIONS, generate_reference
from brainlike.locations import PACKAGE, ROOT


@pytest.mark.parametrize(
    ("code", "excluded_module"),
    [
        ("import brainlike", "numpy"),
        ("from brainlike import Model, load_benchmark, score_encoding, score_rsa", "torch"),
    ],
)
def test_imports_are_lazy(code, excluded_module):
    check = f"import sys; assert not {{{excluded_module!r}, 'snakemake'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"{code}; {check}"], check=True)


def test_public_names_are_typed_and_documented():
    imports = {
        alias.name: node.module
        for node in ast.walk(ast.parse((PACKAGE / "__init__.py").read_bytes()))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    for name in brainlike.__all__:
        assert getattr(brainlike, name).__module__ == imports.get(name, "brainlike")
    assert {name for names in SECTIONS.values() for name in names} == set(brainlike.__all__)
    assert set(brainlike.__all__) <= set(dir(brainlike))
    assert not hasattr(brainlike, "score_encodings")
    assert (PACKAGE / "py.typed").exists()


def test_reference_page_is_current():
    actual = (ROOT / "docs/api.md").read_text("utf-8")
    assert actual == generate_reference(), "Run `python -m brainlike.api_reference`."


def test_example_notebook_has_no_outputs_and_runs(tmp_path):
    notebook = nbformat.read(ROOT / "docs/example.ipynb", as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert list(tmp_path.iterdir()) == []
