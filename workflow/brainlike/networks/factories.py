"""Factory functions in user files. Only the config or a Python call can allow one to run."""

import json
import os
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from brainlike.core.errors import InputError

_ALLOWLIST_VARIABLE = "BRAINLIKE_FACTORIES"  # an environment variable, which jobs inherit


def import_factory(source: str) -> Callable[..., Any]:
    """Execute the file of `source`, `FILE.py:FUNCTION`, and return the function."""
    file, _, function = source.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"there is no file {file}.")
    sys.path.append(str(Path(file).parent.resolve()))  # to import sibling modules
    namespace = runpy.run_path(file)
    if function not in namespace:
        raise InputError(f"{file} defines no {function}.")
    return namespace[function]


def get_allowed_factories() -> list[str]:
    return json.loads(os.environ.get(_ALLOWLIST_VARIABLE, "[]"))


def allow_factory(source: str) -> None:
    os.environ[_ALLOWLIST_VARIABLE] = json.dumps(sorted({*get_allowed_factories(), source}))
