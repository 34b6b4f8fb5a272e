"""Checks of scalar arguments. An error names the argument, its value and the valid ones."""

import math
import numbers
import operator
import reprlib
import sys
from typing import Any

import numpy as np

INT32_MAX = 2**31 - 1

# Here and below, the built-in types come first. Others are slow to test, which thumbnails feel.
_REAL = (float, int, numbers.Real)
_INTEGRAL = (int, numbers.Integral)
_BOOLEAN = (bool, np.bool_)


def describe(value: object) -> str:
    """Show a value briefly, however large it is."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length()} bits"
    return reprlib.repr(value)


def integer(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if type(value) is int and least <= value <= most:
        return value
    try:
        if isinstance(value, _BOOLEAN):
            raise TypeError
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, got {describe(value)}") from None
    if not least <= number <= most:
        span = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be {span}, got {describe(number)}")
    return number


def real(name: str, value: Any, least: float, most: float) -> float:
    if type(value) is float and least <= value <= most:
        return value
    if isinstance(value, bool) or not isinstance(value, _REAL):
        raise TypeError(f"{name} must be a real number, got {describe(value)}")
    number: Any = value.item() if isinstance(value, np.generic) else value
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, got {describe(value)}")
    return float(number) if abs(number) <= sys.float_info.max else math.inf


def flag(name: str, value: object) -> bool:
    if not isinstance(value, _BOOLEAN):
        raise TypeError(f"{name} must be True or False, got {describe(value)}")
    return bool(value)


def n_segments(value: object) -> int:
    """Round the count, and cap it at INT32_MAX, since no image has more pixels than that."""
    if not isinstance(value, _INTEGRAL) and isinstance(value, _REAL):
        value = max(round(min(real("n_segments", value, 0.5, sys.float_info.max), INT32_MAX)), 1)
    return min(integer("n_segments", value, 1), INT32_MAX)


def threads(value: object) -> int | None:
    return None if value is None else min(integer("threads", value, 1), INT32_MAX)


def start_label(value: object, most_labels: int) -> int:
    """Both the label of left-out pixels and the last label must fit in int32."""
    return integer("start_label", value, -INT32_MAX, INT32_MAX - max(most_labels, 1) + 1)
