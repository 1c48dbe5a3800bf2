"""Score features against brain responses. Arrays in, a `Score` out; no files and no steps."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from brainlike.scoring.encoding import score_encoding
    from brainlike.scoring.rsa import score_rsa
    from brainlike.scoring.score import Score

__all__ = ["Score", "score_encoding", "score_rsa"]


def __getattr__(name: str) -> Any:
    """Import lazily, so that importing `Score` alone loads neither pandas nor scipy.linalg."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{name.removeprefix('score_').lower()}"), name)
