"""xarray matches axes by their names, so its users need not keep them in one order."""

import inspect
import sys
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from bass_rs._inputs.declared import axis_names, is_a

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")


def by_axis_names(function: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
    """Give each DataArray among the arguments the order of axes that the first has."""
    parameters = inspect.signature(function).parameters

    @wraps(function)
    def call(*args: _Given.args, **kwargs: _Given.kwargs) -> _Result:
        kind = getattr(sys.modules.get("xarray"), "DataArray", ())
        if not (kind and any(isinstance(value, kind) for value in (*args, *kwargs.values()))):
            return function(*args, **kwargs)
        values = (*args, *(kwargs[name] for name in parameters if name in kwargs))
        order = next(filter(None, map(axis_names, values)), ())
        named: Any = {name: _in_order(value, order) for name, value in kwargs.items()}
        positional: Any = [_in_order(value, order) for value in args]
        return function(*positional, **named)

    return call


def _in_order(value: Any, order: tuple[Hashable, ...]) -> Any:
    """Axes that `order` lacks stay where they are."""
    if not is_a(value, "xarray", "DataArray"):
        return value
    shared = (name for name in order if name in value.dims)
    names = tuple(next(shared) if name in order else name for name in value.dims)
    return value if names == value.dims else value.transpose(*names)
