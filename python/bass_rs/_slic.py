"""SLIC superpixels."""

from __future__ import annotations

import math
import sys

from numpy.typing import ArrayLike

from bass_rs import _core
from bass_rs._inputs import scalars
from bass_rs._inputs.axis_order import by_axis_names
from bass_rs._inputs.images import ChannelAxis, Labels, Spacing, Weights, read_image


@by_axis_names
def slic(
    image: ArrayLike,
    n_segments: float = 500,
    *,
    compactness: float = 10.0,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    weights: Weights = None,
    spacing: Spacing = None,
    start_label: int = 0,
    threads: int | None = None,
) -> Labels:
    """Cut an image or a volume into SLIC superpixels: k-means on colour and position.

    Parameters
    ----------
    image : array_like
        Grey, colour or many bands, of any real dtype and in any units. A pixel is left out if all
        its bands are NaN, infinite or masked.
    n_segments : int
        How many superpixels to make. With fewer pixels than this each gets a label of its own.
        Each piece of a mask gets one at least, and three quarters of its share by area, so a mask
        with many specks can raise the count.
    compactness : float
        The colour difference, in CIELAB units, that weighs as much as one grid step of distance.
        Higher values give squarer superpixels; 1 to 20 is the useful range.
    mask : array_like of bool, optional
        True where there is data. All the superpixels lie there.
    channel_axis : int, None or "auto"
        The axis of the bands. "auto" takes the last one if it has at most 4 entries. None makes
        an array of three axes a grey volume.
    weights : sequence of float, optional
        How much each band counts, as for `segment`.
    spacing : sequence of float, optional
        The length of a pixel along each spatial axis, in any unit. Superpixels are compact in
        space, not in pixels. Three entries make an array of three axes a grey volume.
    start_label : int
        The first label. Left-out pixels get ``start_label - 1``.
    threads : int, optional
        By default, every core that the process may use. The result does not depend on it.

    Returns
    -------
    labels : ndarray of int32, shape (height, width) or (depth, height, width)
        Each label is one 4-connected piece, or in a volume one 6-connected piece without a cavity.
        They are numbered in reading order, without gaps.

    See Also
    --------
    segment : Follows edges more closely, and leaves no holes.

    Examples
    --------
    >>> import numpy as np
    >>> import bass_rs
    >>> image = np.zeros((3, 8), np.uint8)
    >>> image[:, 3:] = 255
    >>> bass_rs.slic(image, 2)
    array([[0, 0, 0, 1, 1, 1, 1, 1],
           [0, 0, 0, 1, 1, 1, 1, 1],
           [0, 0, 0, 1, 1, 1, 1, 1]], dtype=int32)
    """
    n_segments = scalars.n_segments(n_segments)
    compactness = scalars.real("compactness", compactness, 0, sys.float_info.max)
    threads = scalars.threads(threads)
    source = read_image(image, mask, channel_axis, spacing=spacing, weights=weights, find_nan=False)
    # A mask's islands can outnumber the request.
    start_label = scalars.start_label(start_label, math.prod(source.shape))
    return _core.slic(source, n_segments, compactness, start_label, threads)
