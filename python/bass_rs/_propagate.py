"""From a few strokes to a full mask."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._inputs import scalars
from bass_rs._inputs.axis_order import by_axis_names
from bass_rs._inputs.edges import read_edges
from bass_rs._inputs.images import ChannelAxis, Spacing, Weights
from bass_rs._inputs.label_maps import read_cells, read_image_of
from bass_rs._inputs.problem import read_request

Classes = NDArray[np.integer[Any]]


@by_axis_names
def propagate(
    image: ArrayLike,
    marks: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    n_segments: float | None = None,
    area: float | None = None,
    edges: ArrayLike | None = None,
    return_confidence: bool = False,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    weights: Weights = None,
    background: int | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> Any:
    """Give every pixel a class, from a few strokes.

    A class spreads from its strokes until it meets an outline, and to whatever looks like them.
    Draw on the background too, as a class of its own.

    Parameters
    ----------
    image : array
        Any image or volume, as for `segment`.
    marks : (H, W) or (D, H, W) integer array
        A positive class under each stroke, and 0 where nothing is drawn. There may be 10,000
        classes. With three axes, the image is a volume.
    labels : integer array of the marks' shape, optional
        Your own superpixels: any label map. Negative labels are left out. Each gets one class,
        unless it is marked with several.
    n_segments, area : float, optional
        Without `labels`, the number of superpixels to find, or their mean area. By default the area
        is 1.25 times the cube root of the number of pixels, and 5 times in a volume.
    edges : array of the marks' shape, optional
        Your own edge strength at each pixel, from 0 to 1, such as a probability of membrane.
    return_confidence : bool
        Also return how likely each pixel's class is.
    mask : bool array of the marks' shape, optional
        True where there is data. Other pixels, and those that lack every band, are left out, and
        marks on them do not count. An island without a stroke is classed by its looks.
    spacing : sequence of float, optional
        The length of a pixel along each spatial axis.
    weights : sequence of float, optional
        How much each band counts, as for `segment`.
    background : int, optional
        A label to leave out of `labels` besides the negative ones, such as 0.
    channel_axis : int, None or "auto"
        The axis of `image` that holds its bands.
    threads : int, optional
        By default, the cores that this process may use.

    Returns
    -------
    classes : array of the marks' shape and dtype
        Every marked pixel keeps its class, and left-out pixels get 0.
    confidence : float32 array, only with `return_confidence`
        From 0 to 1. It is 1 at marked pixels, and 0 at left-out ones.

    Examples
    --------
    >>> image = np.array([[10, 12, 11, 200, 205, 198]] * 2, np.uint8)
    >>> propagate(image, [[7, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 9]]).tolist()
    [[7, 7, 7, 9, 9, 9], [7, 7, 7, 9, 9, 9]]
    """
    with_confidence = scalars.flag("return_confidence", return_confidence)
    strokes, threads = read_marks(marks), scalars.threads(threads)
    may_be_colours = strokes.shape[2:] in ((3,), (4,)) and np.ndim(image) == 3
    if may_be_colours and spacing is None and channel_axis is not None:
        raise ValueError(
            f"marks must have one class for each pixel, but shape {strokes.shape} looks like "
            "colours; number the colours, or for a volume pass spacing or channel_axis=None"
        )
    canvas = prepare(
        image,
        strokes.shape,
        labels,
        n_segments=n_segments,
        area=area,
        edges=edges,
        mask=mask,
        spacing=spacing,
        weights=weights,
        background=background,
        channel_axis=channel_axis,
        threads=threads,
    )
    classes, confidence = canvas.fill(strokes, with_confidence, threads)
    return classes if confidence is None else (classes, confidence)


def prepare(
    image: ArrayLike,
    shape: tuple[int, ...],
    labels: ArrayLike | None,
    *,
    edges: ArrayLike | None,
    spacing: Spacing,
    background: int | None,
    channel_axis: ChannelAxis,
    n_segments: float | None = None,
    area: float | None = None,
    mask: ArrayLike | None = None,
    weights: Weights = None,
    threads: int | None = None,
) -> _core.Canvas:
    """Do all that does not depend on the marks, which have this `shape`."""
    if labels is None and background is not None:
        raise ValueError("background names one of labels, but labels is None; use mask instead")
    return _core.Canvas(
        read_image_of(image, shape, mask, channel_axis, threads, spacing, False, weights, "marks"),
        None if labels is None else read_cells(labels, shape=shape, background=background),
        read_request(n_segments, area),
        None if edges is None else read_edges(edges, shape),
        threads,
    )


def read_marks(marks: ArrayLike) -> Classes:
    """Masked entries are not drawn."""
    values, _, is_there = read_cells(marks, name="marks")
    return values if is_there is None else values * is_there
