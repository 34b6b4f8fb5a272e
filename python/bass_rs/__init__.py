"""Accurate, connected, hole-free superpixels at the speed of SLIC.

Start with `segment`, which takes an image or a volume and returns a label for each pixel.
`measure`, `pool` and `region_graph` describe the regions, `paint` puts results back on the pixels,
`draw` shows them, and `hierarchy` merges them. `bass_rs.torch` takes batches of tensors.
"""

import importlib
from typing import TYPE_CHECKING

from bass_rs import _rehearsal, draw, geo, metrics
from bass_rs._bass import fit, segment
from bass_rs._batch import segment_many
from bass_rs._borders import borders
from bass_rs._core import __version__
from bass_rs._fit import Fit, Posterior, Round, Statistics
from bass_rs._graph import RegionGraph, region_graph
from bass_rs._hierarchy import Candidate, Hierarchy, hierarchy
from bass_rs._measure import measure
from bass_rs._paint import paint
from bass_rs._pool import pool
from bass_rs._priors import Priors
from bass_rs._sampling import boundary_probability, sample
from bass_rs._slic import slic
from bass_rs._tiled import segment_tiled
from bass_rs._tracking import track

if TYPE_CHECKING:
    from bass_rs import torch as torch
else:

    def __getattr__(name: str) -> object:
        """PyTorch takes seconds to import, so `bass_rs.torch` waits until it is used."""
        if name == "torch":
            return importlib.import_module("bass_rs.torch")
        raise AttributeError(f"module 'bass_rs' has no attribute {name!r}")


__all__ = [
    "Candidate",
    "Fit",
    "Hierarchy",
    "Posterior",
    "Priors",
    "RegionGraph",
    "Round",
    "Statistics",
    "__version__",
    "borders",
    "boundary_probability",
    "draw",
    "fit",
    "geo",
    "hierarchy",
    "measure",
    "metrics",
    "paint",
    "pool",
    "region_graph",
    "sample",
    "segment",
    "segment_many",
    "segment_tiled",
    "slic",
    "track",
]

_rehearsal.rehearse()
