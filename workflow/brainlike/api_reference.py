"""Write docs/api.md from the numpydoc docstrings: `python -m brainlike.api_reference`."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import brainlike
from brainlike.locations import ROOT

SECTIONS = {
    "Scoring": ("score_encoding", "score_rsa", "Score"),
    "Benchmarks": ("load_benchmark", "score_model", "Benchmark"),
    "Models": ("load_model_spec", "compute_activations", "Model", "TableModel"),
    "Trained readers": ("load", "LoadedModel"),
    "Errors": ("InputError",),
}
_INTRODUCTION = """\
# API reference

Every name on this page is an attribute of `brainlike`. [The Python guide](python.md) and
[the example notebook](example.ipynb) show them in use. `python -m brainlike.api_reference`
generates this page from the docstrings."""
_FIELD_SECTIONS = ("Parameters", "Returns", "Attributes", "Raises")


def format_docstring(docstring: str) -> Iterator[str]:
    """Yield Markdown blocks. A section of fields becomes a table."""
    summary, *sections = re.split(r"\n+(\w[\w ]*)\n-{3,}\n", docstring)
    yield summary
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title not in _FIELD_SECTIONS:
            yield f"{title}:\n\n" + (f"```pycon\n{body}\n```" if ">>>" in body else body)
            continue
        rows = [f"| {title} | Type | Description |", "|---|---|---|"]
        for field in re.split(r"\n+(?=\S)", body.replace("|", r"\|")):
            header, _, description = field.partition("\n")
            name, _, type_name = header.partition(" : ")
            rows.append(f"| `{name}` | {type_name} | {' '.join(description.split())} |")
        yield "\n".join(rows)


def format_member(name: str, member: Any, level: int) -> Iterator[str]:
    """Yield the Markdown blocks of a function, or of a class and its documented public methods."""
    yield f"{'#' * level} {name}"
    if inspect.isfunction(member):
        parameters = inspect.signature(member).parameters.values()
        untyped = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
        yield f"`{name}{inspect.Signature(untyped)}`"
    yield from format_docstring(inspect.cleandoc(member.__doc__))
    for method_name, method in inspect.getmembers_static(member, inspect.isfunction):
        if not method_name.startswith("_") and method.__doc__:
            yield from format_member(f"{name}.{method_name}", method, level + 1)


def generate_reference() -> str:
    blocks = [_INTRODUCTION]
    for title, names in SECTIONS.items():
        blocks.append(f"## {title}")
        for name in names:
            blocks += format_member(name, getattr(brainlike, name), 3)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    (ROOT / "docs" / "api.md").write_text(generate_reference(), encoding="utf-8")
