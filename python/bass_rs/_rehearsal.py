"""First calls into the core, made during the import.

PyO3, its NumPy bindings and the kernels set up some things on first use, each under a lock and
without the GIL. A child that another thread forks at that moment would wait for the lock for ever.
"""

import numpy as np

from bass_rs._bass import segment
from bass_rs._hierarchy import hierarchy


def rehearse() -> None:
    """Pass the core an 8-bit colour image, and each kind of object that it reads by attribute."""
    image = np.zeros((1, 2, 3), np.uint8)
    labels = segment(image, 2, threads=1)
    hierarchy(image, labels, threads=1).enclosing((0, 0))[0].mask()
