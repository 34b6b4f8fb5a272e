"""Lets tile after tile reuse its memory on Dask's worker processes.

Dask starts them with `MALLOC_TRIM_THRESHOLD_` set. glibc then gets every buffer of 128 KiB or more
from the system and returns it when it is freed, unless the buffer fits a gap in the heap. The page
faults of such fresh memory take a third of a tile's time. So each thread makes one large gap in its
heap, which both NumPy and the core reuse. A page of the gap takes no memory until it is first used.
"""

import os
import threading

import numpy as np

# Enough for a tile of the usual size.
_GAP_BYTES = 64 * 2**20
# Small enough to come from the heap.
_BLOCK_BYTES = 2**16
# A smaller tile has few large buffers.
_LEAST_PIXELS = 2**16

_thread = threading.local()


def make_room_for(pixels: int) -> None:
    is_needed = pixels >= _LEAST_PIXELS and "MALLOC_TRIM_THRESHOLD_" in os.environ
    if is_needed and not hasattr(_thread, "last_block"):
        blocks = [np.empty(_BLOCK_BYTES, np.uint8) for _ in range(_GAP_BYTES // _BLOCK_BYTES)]
        # The heap can shrink only from its end, so the other blocks become the gap.
        _thread.last_block = blocks[-1]
