"""Checks and conventions that the functions share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import torch
from torch import Tensor

from bass_rs._inputs import scalars

_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")


def read_tensor(name: str, value: Any) -> Tensor:
    """Arrays are refused, since their bands usually come last."""
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, got {type(value).__name__}")
    return value


def refuse_bands_last(name: str, images: Tensor, axes: int) -> None:
    """They would pass for an image of very many bands, a few pixels wide."""
    *leading, last = images.shape[-1 - axes :]
    if last <= 4 < min(leading):
        raise ValueError(
            f"{name} must have its bands first, but in shape {tuple(images.shape)} they seem to be "
            f"last; pass {name}.movedim(-1, {images.ndim - 1 - axes})"
        )


def read_threads(threads: int | None) -> int:
    """PyTorch's own number is 1 in a DataLoader's worker, where the others fill the cores."""
    return scalars.threads(threads) or torch.get_num_threads()


def mean_type(values: Tensor) -> torch.dtype:
    is_exact = not (values.is_floating_point() or values.is_complex())
    return torch.get_default_dtype() if is_exact else values.dtype


def untraced(function: Callable[_Given, _Result]) -> Callable[_Given, _Result]:
    """As `torch.compiler.disable`, which as a decorator would take seconds to import."""

    @wraps(function)
    def call(*args: _Given.args, **kwargs: _Given.kwargs) -> _Result:
        plain = torch.compiler.disable(function) if torch.compiler.is_compiling() else function
        return plain(*args, **kwargs)

    return call
