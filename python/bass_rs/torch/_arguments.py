"""Checks that the functions share."""

from typing import Any

import torch
from torch import Tensor

from bass_rs._inputs import scalars


def read_tensor(name: str, value: Any) -> Tensor:
    """Arrays are refused, since their bands usually come last."""
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, got {type(value).__name__}")
    return value


def read_threads(threads: int | None) -> int:
    """PyTorch's own number is 1 in a DataLoader's worker, where the others fill the cores."""
    return scalars.threads(threads) or torch.get_num_threads()


def mean_type(values: Tensor) -> torch.dtype:
    is_exact = not (values.is_floating_point() or values.is_complex())
    return torch.get_default_dtype() if is_exact else values.dtype
