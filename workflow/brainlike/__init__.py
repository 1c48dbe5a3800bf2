"""Compare neural networks with human brain responses and behaviour.

The public names are imported on first use, so `import brainlike` loads neither NumPy nor PyTorch.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from brainlike.benchmarks.benchmark import Benchmark, load_benchmark, score_model
    from brainlike.core.errors import InputError
    from brainlike.models.base import Model, TableModel, compute_activations
    from brainlike.models.loading import load_model_spec
    from brainlike.models.vision import LoadedModel
    from brainlike.scoring.encoding import score_encoding
    from brainlike.scoring.rsa import score_rsa
    from brainlike.scoring.score import Score

_MODULES = {
    "brainlike.benchmarks.benchmark": ("Benchmark", "load_benchmark", "score_model"),
    "brainlike.core.errors": ("InputError",),
    "brainlike.models.base": ("Model", "TableModel", "compute_activations"),
    "brainlike.models.loading": ("load_model_spec",),
    "brainlike.models.vision": ("LoadedModel",),
    "brainlike.scoring.encoding": ("score_encoding",),
    "brainlike.scoring.rsa": ("score_rsa",),
    "brainlike.scoring.score": ("Score",),
}
__all__ = [
    "Benchmark",
    "InputError",
    "LoadedModel",
    "Model",
    "Score",
    "TableModel",
    "compute_activations",
    "load",
    "load_benchmark",
    "load_model_spec",
    "score_encoding",
    "score_model",
    "score_rsa",
]


def load(
    path: Path | str, device: str = "cpu", seed: int = 0, factory: str | None = None
) -> "LoadedModel":  # noqa: UP037  (`inspect.signature` would evaluate the lazy import)
    """Load a reader that the workflow trained.

    Parameters
    ----------
    path : str or Path
        A `model.pt`, or the directory that contains one.
    device : str
        The PyTorch device on which the reader runs.
    seed : int
        Seed of the unit noise.
    factory : str, optional
        `FILE.py:FUNCTION`, required for a reader with a custom architecture.

    Returns
    -------
    reader : LoadedModel
    """
    from brainlike.models.vision import LoadedModel
    from brainlike.networks.storage import load_model

    path = Path(path).expanduser()
    return LoadedModel(
        load_model(path / "model.pt" if path.is_dir() else path, device, factory), seed
    )


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # a visible `__getattr__` would make type checkers accept misspelt names

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'brainlike' has no attribute {name!r}")
