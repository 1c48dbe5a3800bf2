"""The frozen dataclasses that hold all settings, and their JSON serialization.

pydantic validates the config against them once. Steps deserialize them without pydantic.
"""

from collections.abc import Iterator
from dataclasses import Field, dataclass, field, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
class Frozen:
    """Base class that makes each subclass a frozen, keyword-only dataclass.

    In the config, a field's docstring documents its key. A new training setting needs a default
    that preserves the previous behaviour, because cache keys omit fields at their default.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


class Constraint:
    """`Annotated` metadata: `pydantic.Field` constraints and validators, imported lazily."""

    __is_annotated_types_grouped_metadata__ = True

    def __init__(self, before: Any = None, after: Any = None, **limits: Any) -> None:
        self.before, self.after, self.limits = before, after, limits

    def __iter__(self) -> Iterator[Any]:
        import pydantic

        yield from pydantic.Field(**self.limits).metadata
        yield from [pydantic.BeforeValidator(self.before)] if self.before else []
        yield from [pydantic.AfterValidator(self.after)] if self.after else []


PositiveInt = Annotated[int, Constraint(gt=0)]
PositiveFloat = Annotated[float, Constraint(gt=0)]
# Names are used in paths and wildcards.
Name = Annotated[str, Constraint(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
# YAML parses a column or condition named 1 as a number.
Label = Annotated[str, Constraint(coerce_numbers_to_str=True)]
Labels = Annotated[
    list[Label], Constraint(before=lambda v: [str(v)] if isinstance(v, str | int) else v)
]


def select_fields[T: Frozen](cls: type[T], source: Frozen, /, **overrides: Any) -> T:
    """Build `cls` from the fields that it shares with `source`, and from `overrides`.

    A step that receives the result does not rerun when another field of `source` changes.
    """
    common_fields = cls.__dataclass_fields__.keys() & source.__dataclass_fields__.keys()
    return cls(**{name: getattr(source, name) for name in common_fields} | overrides)


def serialize(value: Any, *, defaults: bool = True) -> Any:
    """Convert `value` to JSON types. If `defaults` is False, omit fields at their default."""
    if is_dataclass(value):
        items = ((spec, getattr(value, spec.name)) for spec in fields(value))
        value = {spec.name: item for spec, item in items if defaults or item != spec.default}
    if isinstance(value, dict):
        return {key: serialize(item, defaults=defaults) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [serialize(item, defaults=defaults) for item in value]
    return str(value) if isinstance(value, Path) else value


def deserialize(annotation: Any, value: Any) -> Any:
    """Invert `serialize`. An unknown or missing dataclass field raises TypeError."""
    origin, arguments = (
        get_origin(annotation),
        [argument for argument in get_args(annotation) if argument is not NoneType],
    )
    if value is None:
        return None
    if origin is Annotated or (origin in (Union, UnionType) and len(arguments) == 1):
        return deserialize(arguments[0], value)
    if isinstance(annotation, type) and is_dataclass(annotation):
        hints = get_type_hints(annotation)
        return annotation(**{key: deserialize(hints.get(key), item) for key, item in value.items()})
    if origin is dict:
        return {key: deserialize(arguments[1], item) for key, item in value.items()}
    if origin in (list, tuple):
        return origin(deserialize(arguments[0], item) for item in value)
    return Path(value) if annotation is Path else value
