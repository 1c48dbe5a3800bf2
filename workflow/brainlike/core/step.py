"""The base class of steps. Each Snakemake rule runs one step."""

from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Self, get_args, get_origin, get_type_hints

import numpy as np

from brainlike.core.files import read_json
from brainlike.core.schema import Frozen, deserialize

Json = Annotated[dict[str, Any], read_json]
Arrays = Annotated[dict[str, np.ndarray], lambda path: dict(np.load(path))]


class Step(Frozen):
    """A frozen dataclass of a rule's settings and named inputs.

    An input's annotation selects how it is loaded. A `Path` is passed unchanged, a `Frozen` is
    deserialized from JSON, and `Annotated` names a reader function. A `list` holds several files,
    and a `dict` maps each file's directory name to its content.
    """

    outputs: dict[str, list[Path]]
    threads: int = 1

    @classmethod
    def from_rule(
        cls, settings: dict[str, Any], files: dict[str, dict[str, list[str]]], threads: int = 1
    ) -> Self:
        """Deserialize `settings` and load the inputs of `files`.

        Parameters
        ----------
        settings : dict
            JSON values by field name. An unknown or missing field raises TypeError.
        files : dict
            The keys "input" and "output", each with lists of paths by name.
        threads : int
            The number of threads that Snakemake reserved.

        Returns
        -------
        Step
            An instance of this class.
        """
        hints = get_type_hints(cls, include_extras=True)
        values = {name: deserialize(hints.get(name), value) for name, value in settings.items()}
        inputs, outputs = (
            deserialize(dict[str, list[Path]], files[k]) for k in ("input", "output")
        )
        loaded = {
            name: _load_input(hints.get(name, list[Path]), paths) for name, paths in inputs.items()
        }
        return cls(**values, **loaded, outputs=outputs, threads=threads)

    def run(self) -> None:
        raise NotImplementedError

    def output(self, name: str) -> Path:
        (path,) = self.outputs[name]
        return path

    def write(self, **tables: Any) -> None:
        """Write each table to the output of its name."""
        from brainlike.core.tables import write_table  # training steps do not import pandas

        for name, table in tables.items():
            write_table(table, self.output(name))


def _load_input(annotation: Any, paths: list[Path]) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is list:
        return [_load_input(arguments[0], [path]) for path in paths]
    if origin is dict:
        return {path.parent.name: _load_input(arguments[1], [path]) for path in paths}
    if NoneType in arguments:
        return _load_input(arguments[0], paths) if paths else None
    (path,) = paths
    if origin is Annotated:
        return arguments[1](path)
    return path if annotation is Path else deserialize(annotation, read_json(path))
