"""The arguments of `segment` in the form that the core takes.

Types and shapes are checked here. The core checks how the values go together, and all that depends
on the pixels.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._inputs import scalars
from bass_rs._inputs.edges import read_edges
from bass_rs._inputs.images import MAX_PIXELS, ChannelAxis, Image, Spacing, Weights, read_image
from bass_rs._inputs.label_maps import Cells, read_cells, read_zones
from bass_rs._priors import Priors


class Request(NamedTuple):
    """What is asked for, whatever the image. The core reads the fields in this order."""

    n_segments: int | None
    area: float | None
    min_area: int | None
    max_area: int | None
    adaptive: bool
    regularity: float
    priors: Priors | None
    start_label: int

    def checked(self) -> "Request":
        """For a caller that must fail before it has an image."""
        _core.check_request(self)
        return self


class Problem(NamedTuple):
    """`scaling` is `Scaling.parameters`. `tile` is its count, slack and lowest edge."""

    image: Image
    request: Request
    edges: NDArray[np.float32] | None = None
    within: Cells | None = None
    init: Cells | None = None
    scaling: Any = None
    tile: tuple[int, int, float | None] | None = None


def read_request(
    n_segments: object = None,
    area: object = None,
    min_area: object = None,
    max_area: object = None,
    adaptive: object = False,
    regularity: object = 1.0,
    priors: object = None,
    start_label: object = 0,
) -> Request:
    if not (priors is None or isinstance(priors, Priors)):
        raise TypeError(f"priors must be a bass_rs.Priors, got {scalars.describe(priors)}")
    least = most = None
    if min_area is not None:
        least = math.ceil(scalars.real("min_area", min_area, 0, MAX_PIXELS))
    if max_area is not None:
        most = math.floor(min(scalars.real("max_area", max_area, 1, math.inf), MAX_PIXELS))
    return Request(
        None if n_segments is None else scalars.n_segments(n_segments),
        None if area is None else scalars.real("area", area, 1, MAX_PIXELS),
        least,
        most,
        scalars.flag("adaptive", adaptive),
        scalars.real("regularity", regularity, -math.inf, math.inf),
        priors,
        scalars.start_label(start_label, 1),
    )


def read_problem(
    request: Request,
    image: ArrayLike,
    mask: ArrayLike | None,
    edges: ArrayLike | None,
    within: ArrayLike | None,
    spacing: Spacing,
    channel_axis: ChannelAxis,
    weights: Weights,
    init: ArrayLike | None,
) -> Problem:
    checked = read_image(
        image, mask, channel_axis, spacing=spacing, weights=weights, find_nan=False
    )
    return Problem(
        checked,
        request,
        None if edges is None else read_edges(edges, checked.shape),
        None if within is None else read_zones(within, checked.shape),
        None if init is None else read_cells(init, name="init", shape=checked.shape),
    )
