"""Load Hugging Face models from a directory or the cache. Only a missing one is downloaded."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from brainlike.core.errors import InputError

_MAX_LISTED_KEYS = 3


class MissingFilesError(InputError):
    """A file of the model is neither in its directory nor in the cache."""


def import_transformers() -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError('it needs transformers: pip install "brainlike[huggingface]".') from None
    transformers.logging.set_verbosity_error()  # `load_hub_model` reports unloaded weights
    transformers.logging.disable_progress_bar()
    return transformers


def load_offline_first[T](name: str, load: Callable[[], T], *, download: bool) -> T:
    """Call `load` in the Hub's offline mode, and again online if files lack and `download` is set.

    `local_files_only` is not enough: timm has no such option, and tokenizers can bypass it.
    """
    from unittest.mock import patch  # slow to import, and planning imports this module

    try:
        with patch("huggingface_hub.constants.HF_HUB_OFFLINE", True):
            return load()
    except MissingFilesError, FileNotFoundError:
        if not download or Path(name).is_dir():
            raise
    return load()


def load_from_hub(class_name: str, name: str, **options: Any) -> Any:
    """Call `from_pretrained(name)` on a class of transformers. No remote code is executed."""
    loader = getattr(import_transformers(), class_name)
    try:
        return loader.from_pretrained(name, trust_remote_code=False, **options)
    except Exception as error:  # each file format raises its own exceptions
        is_missing = isinstance(error, OSError) or class_name == "AutoTokenizer"
        error_class = MissingFilesError if is_missing else InputError
        cause = " ".join(str(error).split())[:400]
        raise error_class(f"{name} cannot be loaded by {class_name}. {cause}") from None


def load_hub_model(class_name: str, name: str) -> tuple[Any, list[str], str]:
    """Return a float32 model, the keys that its files did not provide, and an error about them."""
    from torch.nn import ModuleList  # planning imports this module

    model, report = load_from_hub(
        class_name, name, dtype="float32", output_loading_info=True, ignore_mismatched_sizes=True
    )
    unloaded = sorted({*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])})
    message = (
        f"{name} has no weights of the expected name and shape for {len(unloaded):,} parameters, "
        f"which would be random: {', '.join(unloaded[:_MAX_LISTED_KEYS])}."
    )
    unexpected, prefix = sorted(report["unexpected_keys"]), f"{model.base_model_prefix}."
    # An unused head is harmless, but a block without its adapter is not the model that was saved.
    block_prefixes = tuple(
        f"{path.removeprefix(prefix)}."
        for path, module in model.named_modules()
        if isinstance(module, ModuleList)
    )
    for key in [] if unloaded else unexpected:
        if key.endswith(".weight") and key.removeprefix(prefix).startswith(block_prefixes):
            raise InputError(
                f"{name} has weights that its config.json has no module for, which would be "
                f"ignored, such as {key}. Merge any adapter before saving."
            )
    if unexpected:
        message += f" Its unused keys include {', '.join(unexpected[:_MAX_LISTED_KEYS])}."
    return model.eval(), unloaded, message


def find_model_directory(name: str) -> Path | None:
    """Return the directory `name`, or the cached snapshot, which is named by its commit hash."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import try_to_load_from_cache

    try:
        path = try_to_load_from_cache(name, "config.json")
    except ValueError:
        raise InputError(f"{name} is neither a directory nor a Hugging Face model name.") from None
    return Path(path).parent if isinstance(path, str) else None
