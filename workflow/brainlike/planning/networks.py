"""Validation and input files of external networks and custom models."""

import ast
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from brainlike.core.errors import collect_errors
from brainlike.core.files import hash_json, read_json, write_json
from brainlike.core.schema import select_fields, serialize
from brainlike.core.store import read_record
from brainlike.networks.factories import allow_factory
from brainlike.networks.hub import MissingFilesError, find_model_directory
from brainlike.networks.settings import HUGGINGFACE_PREFIX, ArchitectureConfig, NetworkConfig
from brainlike.planning.config import Config
from brainlike.planning.fingerprint import compute_fingerprint, hash_source_file
from brainlike.planning.stamps import hash_contents
from brainlike.planning.user_code import record_user_files

_CACHE_DIRECTORY = Path(".snakemake", "checked_networks")


def list_code_files(source: str) -> list[str]:
    """Return the user's file that builds a network, and the modules and files that it uses."""
    if ":" not in source:
        return []
    return [source.rpartition(":")[0], *(read_record(_get_cache_path("imports", source)) or [])]


def list_source_files(config: Config, network: NetworkConfig) -> list[str]:
    """Return a network's inputs besides its weights: code, a directory or a download record."""
    if not (name := _get_hub_name(network.source)):
        return list_code_files(network.source)
    return [name if Path(name).is_dir() else f"{config.results}/networks/{network.source}.json"]


def hash_factory_code(architecture: ArchitectureConfig, config: Config) -> str | None:
    """Hash the code of a custom model's factory, ignoring comments, docstrings and formatting.

    Existing keys include field docstrings. The store therefore records the first such hash of each
    version of the code, and every later wording gets that one. Data files that the code reads are
    hashed by their content.
    """
    if not architecture.factory:
        return None
    file, *used_files = map(Path, list_code_files(architecture.factory))
    modules = [file, *(path for path in used_files if path.suffix == ".py")]
    name = f"factory-{hash_json(list(map(_strip_docstrings, modules)))}.json"
    record = Path(config.results, "store", name)
    if not read_record(record):
        write_json(record, hash_json(list(map(hash_source_file, modules))))
    if data_files := [path for path in used_files if path not in modules]:
        return hash_json([read_json(record), hash_contents(data_files)])
    return read_json(record)


def _strip_docstrings(file: Path) -> str:
    class DocstringRemover(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
            return None if isinstance(node.value, ast.Constant) else node

    return ast.unparse(DocstringRemover().visit(ast.parse(file.read_bytes())))


def get_weights_file(config: Config, network: NetworkConfig) -> list[str]:
    if network.weights:
        return [str(network.weights)]
    loads_weights = ":" in network.source or network.source.startswith(HUGGINGFACE_PREFIX)
    return [] if loads_weights else [f"{config.results}/networks/{network.source}.pt"]


def check_networks(networks: dict[str, NetworkConfig], data_dir: Path | None = None) -> list[str]:
    """Run each network offline, with its weights if they are on this machine."""

    def check(network: NetworkConfig, weights: Path | None) -> None:
        from brainlike.networks.external import convert_network_errors, load_network

        with convert_network_errors(network.source):
            load_network(network, weights)

    errors = []
    for name, network in networks.items():
        weights = network.weights
        if not weights and data_dir and (data_dir / f"networks/{network.source}.pt").is_file():
            weights = data_dir / f"networks/{network.source}.pt"
        run = partial(check, network, weights)
        messages = _check_external_model(network, network.source, weights, run)
        errors += [f"networks.{name}: {message}" for message in messages]
    return errors


def check_language_model(name: str, layers: Sequence[str] | None = None) -> list[str]:
    """Run a language model offline, if it is on this machine."""

    def check() -> None:
        from brainlike.models.language import LanguageModel
        from brainlike.networks.device import select_device

        LanguageModel(name, select_device("cpu"), layers)

    return _check_external_model([name, layers], HUGGINGFACE_PREFIX + name, None, check)


def _get_hub_name(source: str) -> str | None:
    is_hub = source.startswith(HUGGINGFACE_PREFIX) and ":" not in source
    return source.removeprefix(HUGGINGFACE_PREFIX) if is_hub else None


def _check_external_model(
    subject: Any, source: str, weights: Path | None, run: Callable[[], None]
) -> list[str]:
    """Return the errors of `run`. A model that is not cached is left to its download rule."""
    name, errors, snapshot = _get_hub_name(source), list[str](), None
    paths = [weights] if weights else []
    if name and not find_spec("transformers"):
        return ['it needs transformers: pip install "brainlike[huggingface]".']
    if name and Path(name).is_dir():
        paths.append(Path(name))
    elif name:
        with collect_errors(errors):
            snapshot = find_model_directory(name)
        if not snapshot:
            return errors

    def check() -> list[str]:
        with collect_errors(errors), suppress(*[MissingFilesError] if snapshot else []):
            run()
        return errors

    return _check_with_cache([subject, snapshot], source, paths, check)


def check_factories(config: Config, models: Mapping[str, ArchitectureConfig]) -> list[str]:
    """Validate the factories of custom models, and allow jobs to execute them."""

    def check(architecture: ArchitectureConfig) -> list[str]:
        from brainlike.networks.custom import check_custom_network

        return check_custom_network(architecture, config.canvas)

    errors: dict[str, str] = {}
    for name, model in models.items():
        if model.factory:
            allow_factory(model.factory)
            subject = [select_fields(ArchitectureConfig, model), config.canvas]
            for error in _check_with_cache(subject, model.factory, [], partial(check, model)):
                errors.setdefault(error, f"{name}: factory: {error}")
    return list(errors.values())


def _check_with_cache(
    subject: Any, source: str, paths: Sequence[Path], check: Callable[[], list[str]]
) -> list[str]:
    """Run `check` unless it has passed for the same content, as importing torch takes seconds."""

    def hash_content() -> str:
        content = hash_contents([*list_code_files(source), *paths])
        return hash_json([content, os.environ.get("PYTHONPATH")])  # it selects the user's modules

    modules = "networks.external", "networks.custom", "models.language"
    fingerprint = compute_fingerprint(*(f"brainlike.{module}" for module in modules))
    cache_path = _get_cache_path(subject, fingerprint)
    if read_record(cache_path) == hash_content():
        return []
    errors, used_files = record_user_files(check)
    write_json(_get_cache_path("imports", source), used_files)
    if not errors:
        write_json(cache_path, hash_content())
    return errors


def _get_cache_path(*key_parts: Any) -> Path:
    return _CACHE_DIRECTORY / f"{hash_json(serialize(key_parts))}.json"
