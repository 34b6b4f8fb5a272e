"""Arrays that tile after tile reuses. On Dask's workers, a new one is faulted in afresh."""

import math
import threading
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# A larger array gets huge pages, which are cheap, and would be much to keep.
_MOST_BYTES = 2**23

_thread = threading.local()


def scratch(purpose: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like `numpy.empty`, but valid only until this thread asks again for the same `purpose`."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size > _MOST_BYTES:
        return np.empty(shape, dtype)
    kept = vars(_thread).get(purpose)
    if kept is None or kept.size < size:
        kept = vars(_thread)[purpose] = np.empty(size, np.uint8)
    return np.ndarray(shape, dtype, kept)


def scratch_mask(purpose: str, shape: tuple[int, ...], values: Any) -> NDArray[np.bool_]:
    """A C-contiguous scratch mask that holds `values`."""
    mask = scratch(purpose, shape, bool)
    mask[...] = values
    return mask
