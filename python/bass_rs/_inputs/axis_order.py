"""xarray matches axes by their names, so its users need not keep them in one order."""

import inspect
import sys
from collections.abc import Callable, Hashable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from bass_rs._inputs.declared import axis_names, is_a

Order = tuple[Hashable, ...]

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")


def by_axis_names(function: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
    """Give each DataArray among the arguments the order of axes that the first has."""
    parameters = inspect.signature(function).parameters

    @wraps(function)
    def call(*args: _Given.args, **kwargs: _Given.kwargs) -> _Result:
        if "xarray" not in sys.modules or not _may_be_named((*args, *kwargs.values())):
            return function(*args, **kwargs)
        order = first_order((*args, *(kwargs[name] for name in parameters if name in kwargs)))
        named: Any = {name: in_order(value, order) for name, value in kwargs.items()}
        positional: Any = [in_order(value, order) for value in args]
        return function(*positional, **named)

    return call


def matched(*values: Any) -> Sequence[Any]:
    """The values as a function under `by_axis_names` would get them."""
    if not _may_be_named(values):
        return values
    order = first_order(values)
    return [in_order(value, order) for value in values]


def _may_be_named(values: Sequence[Any]) -> bool:
    kind = getattr(sys.modules.get("xarray"), "DataArray", None)
    return kind is not None and any(isinstance(value, (kind, list, tuple)) for value in values)


def first_order(values: Sequence[Any]) -> Order:
    """The names of the axes of the first value, or entry of a list, that has any."""
    names = (first_order(it) if _lists_arrays(it) else axis_names(it) for it in values)
    return next(filter(None, names), ())


def in_order(value: Any, order: Order) -> Any:
    """Axes that `order` lacks stay where they are."""
    if _lists_arrays(value) and first_order(value):
        parts = [in_order(part, order) for part in value]
        own = first_order(parts)
        return [in_order(part, own) for part in parts]
    if not is_a(value, "xarray", "DataArray"):
        return value
    shared = (name for name in order if name in value.dims)
    names = tuple(next(shared) if name in order else name for name in value.dims)
    return value if names == value.dims else value.transpose(*names)


def _lists_arrays(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and hasattr(value[0], "shape")
