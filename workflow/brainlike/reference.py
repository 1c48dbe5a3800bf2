"""Generate config/README.md from the schema and the defaults. Run it with `make docs`."""

import ast
import inspect
import json
from collections.abc import Iterator
from dataclasses import MISSING, Field, fields
from itertools import pairwise
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

from brainlike.core.schema import Frozen
from brainlike.locations import ROOT
from brainlike.planning.config import Scale, load_defaults
from brainlike.registry import WorkflowConfig

_INTRODUCTION = """\
# Config reference

Your file holds only what differs from the defaults in [defaults/](defaults). Mappings merge key by
key; a list replaces the default list. Paths are relative to Snakemake's working directory.

```sh
snakemake --cores 2 quickstart --configfile my-study.yaml
snakemake --cores 2 quickstart --config scale=tiny seed=3 "model={unit_noise: 0.2}"
```

The default is that of `scale: laptop`, followed by the other scales' where they differ. `NAME`
stands for a name of your choice. `make docs` writes this page from the schema.
"""


class ConfigKey(NamedTuple):
    name: str
    section: type[Frozen]
    field: Field[Any]

    @property
    def description(self) -> str:
        """The docstring under the field."""
        owner = next(c for c in self.section.__mro__ if self.field.name in c.__annotations__)
        lines = ast.parse(inspect.getsource(owner)).body[0].body  # type: ignore[attr-defined]
        docstrings = [
            b for a, b in pairwise(lines) if ast.unparse(a).startswith(f"{self.field.name}:")
        ]
        return " ".join(ast.literal_eval(docstrings[0].value).split())


def iter_config_keys(
    section: type[Frozen] = WorkflowConfig, prefix: str = ""
) -> Iterator[ConfigKey]:
    hints = get_type_hints(section)
    for field in fields(section):
        nested, is_mapping = (
            list(_iter_sections(hints[field.name])),
            get_origin(hints[field.name]) is dict,
        )
        if is_mapping or not nested:
            yield ConfigKey(prefix + field.name, section, field)
        for child in nested:
            yield from iter_config_keys(
                child, f"{prefix}{field.name}.{'NAME.' if is_mapping else ''}"
            )


def _iter_sections(annotation: Any) -> Iterator[type[Frozen]]:
    if get_origin(annotation) is None and isinstance(annotation, type):
        yield from [annotation] if issubclass(annotation, Frozen) else []
    for argument in get_args(annotation):
        yield from _iter_sections(argument)


def _format_value(value: Any) -> str:
    if isinstance(value, dict) and any(isinstance(nested, dict) for nested in value.values()):
        value = list(value)
    text = json.dumps(value, ensure_ascii=False, default=str).replace('"', "")
    return f"`{text}`"


def _format_default(key: str, field: Any, scales: dict[str, dict[str, Any]]) -> str:
    *sections, name = key.split(".")
    formatted = {}
    for scale, values in scales.items():
        for section in sections:
            values = values.get(section) or {}
        # A key of a named entry, or of a section that is null by default, has its field's default.
        default = field.default_factory() if callable(field.default_factory) else field.default
        value = values.get(name, default)
        formatted[scale] = "" if value is MISSING else _format_value(value)
    others = [
        f"{scale}: {text}" for scale, text in formatted.items() if text != formatted["laptop"]
    ]
    return "; ".join([formatted["laptop"], *(others if key != "scale" else [])])


def render_reference() -> str:
    scales = {scale: load_defaults(scale) for scale in get_args(Scale)}
    tables: dict[str, list[str]] = {}
    config_keys = {key.name: key for key in iter_config_keys()}
    for key, config_key in config_keys.items():
        section = key.partition(".")[0]
        heading = (
            f"`{section}`"
            if any(other.startswith(f"{section}.") for other in config_keys)
            else "General"
        )
        default = _format_default(key, config_key.field, scales)
        row = f"| `{key}` | {default} | {config_key.description} |"
        tables.setdefault(heading, []).append(row)
    header = "| Key | Default | Meaning |\n|---|---|---|"
    parts = [
        f"## {heading}\n\n{header}\n" + "\n".join(rows) + "\n" for heading, rows in tables.items()
    ]
    return "\n".join([_INTRODUCTION, *parts])


if __name__ == "__main__":
    (ROOT / "config" / "README.md").write_text(render_reference(), encoding="utf-8")
