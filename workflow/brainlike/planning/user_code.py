"""Record the modules that a user's code imports and the files that it reads, by running it."""

import os
import site
import sys
import sysconfig
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from brainlike.locations import PACKAGE

_LIBRARY_DIRECTORIES = tuple(
    f"{directory}{os.sep}"
    for directory in (
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
        PACKAGE,
    )
)
_opened_files: ContextVar[set[str] | None] = ContextVar("opened_files", default=None)


def record_user_files[T](function: Callable[[], T]) -> tuple[T, list[str]]:
    """Call `function`. Return its result, and the user's modules and data files that it used.

    The modules are unloaded, so that the next call imports and records them again. Files that a
    compiled extension opens without Python's `open` are not recorded.
    """
    _install_audit_hook()
    # By identity, as an import can add an alias of a loaded module, such as `__mp_main__`.
    loaded_modules, files = {id(module): module for module in sys.modules.values()}, set[str]()
    with _opened_files.set(files):
        result = function()
    new_modules = {name: m for name, m in sys.modules.items() if id(m) not in loaded_modules}
    for name, module in new_modules.items():
        if _is_user_file(file := vars(module).get("__file__") or ""):
            files.add(file)
            del sys.modules[name]
    return result, sorted({os.path.relpath(file) for file in files if Path(file).is_file()})


def _is_user_file(path: str) -> bool:
    return Path(path).is_file() and not any(
        spelling.startswith(_LIBRARY_DIRECTORIES) for spelling in (path, os.path.realpath(path))
    )


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_record_open)  # a hook cannot be removed


def _record_open(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or (files := _opened_files.get()) is None:
        return
    file, _, flags = arguments
    if isinstance(file, int) or flags & os.O_ACCMODE != os.O_RDONLY:
        return
    path = os.path.abspath(os.fsdecode(file))  # noqa: PTH100 (symbolic links must be kept)
    is_kernel_file = path.startswith(("/proc/", "/sys/"))
    if not is_kernel_file and _is_user_file(path) and _is_called_by_user(sys._getframe(1)):
        files.add(path)


def _is_called_by_user(frame: FrameType | None) -> bool:
    """Return whether user code opens the file, other than by an import or a stack inspection."""
    while frame and frame.f_code is not record_user_files.__code__:
        if frame.f_globals.get("__name__", "").startswith(("importlib._bootstrap", "linecache")):
            return False
        if _is_user_file(frame.f_code.co_filename):
            return True
        frame = frame.f_back
    return False
