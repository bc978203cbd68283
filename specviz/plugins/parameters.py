"""A plugin's own settings."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeVar

from msgspec.structs import replace

from specviz.errors import SpecvizError
from specviz.trace.settings import Settings

Value = str | int | float | bool
_Plugin = TypeVar("_Plugin")
_TRUTH = {
    "true": True,
    "on": True,
    "yes": True,
    "1": True,
    "false": False,
    "off": False,
    "no": False,
    "0": False,
}
_TYPES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_MOST_VARIANTS = 64


@dataclass(frozen=True)
class Parameter:
    """Declare one in a plugin's class. On an instance, the attribute holds the run's value."""

    default: Value
    help: str = ""

    def __post_init__(self) -> None:
        if type(self.default) not in _TYPES:
            raise SpecvizError("a Parameter's default must be a bool, an int, a float or a str")

    def _read(self, name: str, given: Value) -> Value:
        kind = type(self.default)
        text = str(given).strip()
        try:
            value: Value = _TRUTH[text.lower()] if kind is bool else kind(text)
            if isinstance(value, float) and not math.isfinite(value):
                raise ValueError
        except (KeyError, ValueError):
            raise SpecvizError(f"The parameter {name} is “{given}”, but must be {_TYPES[kind]}.") from None
        return value


def declared_by(plugin: type) -> dict[str, Parameter]:
    members = {name: value for each in reversed(plugin.__mro__) for name, value in vars(each).items()}
    return {name: value for name, value in members.items() if isinstance(value, Parameter)}


def values_for(declared: Mapping[str, Parameter], settings: Settings) -> dict[str, Value]:
    given = settings.parameters or {}
    return {name: each._read(name, given.get(name, each.default)) for name, each in declared.items()}


def built(plugin: type[_Plugin], settings: Settings, **offers: Any) -> _Plugin:
    """Makes an instance whose `__init__` can already read its parameters as attributes.

    Each of the `offers` becomes an attribute too, unless the class has one of that name.
    """
    instance: Any = plugin.__new__(plugin, settings)  # type: ignore[call-arg]
    vars(instance).update({name: value for name, value in offers.items() if not hasattr(plugin, name)})
    vars(instance).update(values_for(declared_by(plugin), settings))
    instance.__init__(settings)
    # It need not have called its base's `__init__`.
    instance.settings = settings
    return instance  # type: ignore[no-any-return]


def parse_assignments(assignments: list[str]) -> dict[str, Value] | None:
    parts = [assignment.partition("=") for assignment in assignments]
    for name, equals, value in parts:
        if not (name.strip() and equals):
            raise SpecvizError(f"“{name}{equals}{value}” does not set a parameter. Write it as name=value.")
    for name, times in Counter(name.strip() for name, _, _ in parts).items():
        if times > 1:
            raise SpecvizError(
                f"The parameter {name} is set {times} times. Set it once; a sweep takes {name}=A,B,C."
            )
    return {name.strip(): value for name, _, value in parts} or None


def variants(settings: Settings, declared: Mapping[str, Parameter]) -> dict[str, Settings]:
    """Returns a sweep's lanes by name: one for each combination of the values that commas separate."""
    given = settings.parameters or {}
    lists = {name: str(given[name]).split(",") for name in declared if "," in str(given.get(name))}
    if math.prod(map(len, lists.values())) > _MOST_VARIANTS:
        raise SpecvizError(f"These values make over {_MOST_VARIANTS} combinations. Sweep fewer at a time.")
    found = {}
    for values in product(*lists.values()):
        chosen = {name: declared[name]._read(name, value) for name, value in zip(lists, values, strict=True)}
        said = ", ".join(f"{name}={value}" for name, value in chosen.items())
        title = f"{settings.draft} ({said})" if said else settings.draft
        found[title] = replace(settings, parameters=(given | chosen) or None)
    return found
