"""Timing on a noisy machine: methods take turns, and each input counts its fastest repeat."""

import ctypes
import re
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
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


def peak_bytes(work: Callable[[], object]) -> int:
    """The most memory that `work` adds to the process. It needs Linux and glibc."""

    def kilobytes(field: str) -> int:
        return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])

    ctypes.CDLL(None).malloc_trim(0)  # Or what earlier work freed would be used unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = kilobytes("VmRSS")
    work()
    return (kilobytes("VmHWM") - before) * 1024
