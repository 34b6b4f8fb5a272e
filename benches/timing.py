"""Timing on a noisy machine: methods take turns, and each input counts its fastest repeat."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np


def milliseconds(
    methods: Mapping[str, Callable[[Any], object]],
    inputs: Sequence[Any],
    repeats: int,
    pause: float = 0.05,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Return each method's mean time for an input."""
    seconds = np.empty((repeats, len(methods), len(inputs)))
    for repeat in range(repeats):
        for column, method in enumerate(methods.values()):
            time.sleep(pause)  # The last method's threads may still be spinning.
            for row, given in enumerate(inputs):
                start = clock()
                method(given)
                seconds[repeat, column, row] = clock() - start
    return dict(zip(methods, 1e3 * seconds.min(axis=0).mean(axis=1), strict=True))
