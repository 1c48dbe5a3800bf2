"""Validate config values with pydantic, with messages that name the key and the correction."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from brainlike.core.errors import InputError
from brainlike.core.schema import Frozen, serialize

_get_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def validate_section[T: Frozen](
    section: type[T], values: dict[str, Any], defaults: dict[str, Any], prefix: str = ""
) -> T:
    """Build `section` from `values`, or raise `InputError`.

    Messages prefix each key with `prefix`, and suggest keys of `defaults` for a misspelt one.
    """
    try:
        return _get_adapter(section).validate_python(values)
    except ValidationError as error:
        raise InputError(
            *(_format_error(details, defaults, prefix) for details in error.errors())
        ) from None


def apply_overrides[T: Frozen](section: T, changes: dict[str, Any], prefix: str) -> T:
    values = serialize(section)
    return validate_section(type(section), values | changes, values, prefix)


def _format_error(details: ErrorDetails, defaults: dict[str, Any], prefix: str) -> str:
    key = ".".join(str(part) for part in details["loc"] if part != "[key]")
    name = ".".join(filter(None, [prefix, key]))
    match details["type"]:
        case "unexpected_keyword_argument" | "invalid_key":
            return f"{name}: no such key. {_suggest_key(key, defaults)}"
        case "missing":
            return f"{name}: missing. Add it."
        case "value_error":
            return f"{name}: {details['ctx']['error']}".removeprefix(": ")
        case "dataclass_type" | "dict_type":
            return f"{name}: {details['input']!r} is not possible. Put `key: value` lines under it."
        case "string_type" if isinstance(details["input"], bool):
            return f"{name}: YAML reads no, yes, off and on as false or true. Put it in quotes."
        case "string_pattern_mismatch":
            return f"{name}: use only letters, digits, '_', '.' and '-' in {details['input']!r}."
    constraint = details["msg"].replace("Input should", "It should")
    return f"{name}: {details['input']!r} is not possible. {constraint}."


def _suggest_key(key: str, defaults: dict[str, Any]) -> str:
    parent, _, leaf = key.rpartition(".")
    all_keys = list(_iter_keys(defaults))
    siblings = [name for section, name in all_keys if section == parent]
    if leaf in siblings:
        return f"Write {leaf} on a line of its own, indented under `{parent}:`."
    if matches := get_close_matches(leaf.lower(), siblings, n=1):
        return f"Did you mean {matches[0]}?"
    if matches := get_close_matches(leaf.lower(), [name for _, name in all_keys], n=1, cutoff=0.75):
        sections = [section for section, name in all_keys if name == matches[0]]
        section = min(sections, key=lambda section: (bool(section), section.count(".")))
        return f"Did you mean {'.'.join(filter(None, [section, matches[0]]))}?"
    return f"Use one of: {', '.join(siblings)}." if siblings else "See config/README.md."


def _iter_keys(values: dict[str, Any], section: str = "") -> Iterator[tuple[str, str]]:
    """Yield (section, name) for every key, each level before its children."""
    yield from ((section, str(name)) for name in values)
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _iter_keys(value, f"{section}.{name}".removeprefix("."))
