"""Pictures of a label map. Whatever the image or volume, each is an 8-bit RGB array.

With one or two bands, the first is shown in grey. With three or four, the first three are shown as
RGB. With more, three evenly spaced ones are. Bands without any data are skipped.

8-bit values are shown as they are. Other grey and RGB values are taken to run from 0 to 1, from 0
to 255 or (for uint16) from 0 to 65535, if they fill at least an eighth of that range. All else is
stretched, ignoring the extreme 0.5% at each end. Missing values are black.
"""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs._borders import mark_borders
from bass_rs._display import Display
from bass_rs._graph import read_position
from bass_rs._inputs import scalars
from bass_rs._inputs.axis_order import by_axis_names
from bass_rs._inputs.images import ChannelAxis, Labels, Spacing, read_spacing
from bass_rs._inputs.label_maps import LabelMap, read_image_of, read_labels, row_blocks
from bass_rs._measure import moments
from bass_rs._paint import look_up

__all__ = ["boundaries", "mean_color", "slices"]

# In pixels of the picture. Small slices are enlarged up to this size, and large ones are reduced.
_COMFORTABLE_SIDE = 512
_MAX_SIDE = 4096
_GAP = 4


@by_axis_names
def boundaries(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    color: tuple[int, int, int] = (255, 255, 0),
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> NDArray[np.uint8]:
    """Draw the regions' outlines, one pixel wide, over the image.

    In a volume, each plane is outlined on its own, to be viewed one after another.

    Parameters
    ----------
    image : array
        Any image or volume.
    labels : (H, W) or (D, H, W) integer array
        Any label map. Negative labels are left out, and nothing is drawn on them.
    color : three integers from 0 to 255
        The red, green and blue of the lines.
    background, mask, channel_axis, threads
        As for `region_graph`.

    Returns
    -------
    (H, W, 3) or (D, H, W, 3) uint8 array

    Examples
    --------
    >>> boundaries(np.full((1, 3), 9, np.uint8), [[0, 0, 1]]).tolist()
    [[[9, 9, 9], [255, 255, 0], [9, 9, 9]]]
    """
    threads, ink = scalars.threads(threads), _read_color(color)
    regions = read_labels(labels, background=background, threads=threads)
    display = Display.of(read_image_of(image, regions.shape, mask, channel_axis, threads))
    return _outlined(display, regions.dense, ink)


@by_axis_names
def mean_color(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> NDArray[np.uint8]:
    """Fill each region with its mean colour.

    For the means in the image's own units and bands, use `region_graph`.

    Parameters
    ----------
    image : array
        Any image or volume. Pixels without data do not enter the means.
    labels : (H, W) or (D, H, W) integer array
        Any label map. Negative labels are left out, and are black.
    background, mask, channel_axis, threads
        As for `region_graph`.

    Returns
    -------
    (H, W, 3) or (D, H, W, 3) uint8 array

    Examples
    --------
    >>> mean_color(np.array([[10, 20, 90]], np.uint8), [[0, 0, 1]]).tolist()
    [[[15, 15, 15], [15, 15, 15], [90, 90, 90]]]
    """
    threads = scalars.threads(threads)
    regions = read_labels(labels, background=background, threads=threads)
    display = Display.of(read_image_of(image, regions.shape, mask, channel_axis, threads))
    return look_up(regions.dense, _mean_colors(display, regions, threads))


@by_axis_names
def slices(
    image: ArrayLike,
    labels: ArrayLike,
    how: Literal["boundaries", "mean_color"] = "boundaries",
    *,
    spacing: Spacing = None,
    position: tuple[int, int, int] | None = None,
    color: tuple[int, int, int] = (255, 255, 0),
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> NDArray[np.uint8]:
    """Draw three perpendicular slices through a volume as one picture, in true proportions.

    One plane is at the top left. To its right is the slice through one column, with the same rows
    and the planes from left to right. Below it is the slice through one row, with the same columns
    and the planes from top to bottom. A small volume is enlarged by a whole factor, to at most 512
    pixels, so that the lines do not hide it. A large one is reduced to 4,096 pixels.

    Parameters
    ----------
    image : array
        Any volume.
    labels : (D, H, W) integer array
        Any label map. Negative labels are left out.
    how : "boundaries" or "mean_color"
        Draw as the function of that name does. The means are those of the whole regions.
    spacing : three floats, optional
        The length of a voxel along each axis.
    position : (plane, row, column), optional
        The voxel at which the slices cross. By default, the middle one.
    color
        As for `boundaries`.
    background, mask, channel_axis, threads
        As for `region_graph`.

    Returns
    -------
    uint8 array of (height, width, 3)

    Examples
    --------
    >>> volume = np.zeros((50, 300, 400))
    >>> slices(volume, volume > 0, spacing=(3, 1, 1)).shape  # with gaps of 4 pixels
    (454, 554, 3)
    """
    if not isinstance(how, str) or how not in ("boundaries", "mean_color"):
        found = scalars.describe(how)
        raise ValueError(f'how must be "boundaries" or "mean_color", got {found}')
    threads, ink = scalars.threads(threads), _read_color(color)
    regions = read_labels(labels, background=background, threads=threads)
    shape = regions.shape
    if len(shape) != 3:
        raise ValueError(f"labels must be a volume of 3 axes, got shape {shape}")
    planes, rows, columns = _true_to_scale(shape, read_spacing(spacing, 3))
    plane, row, column = (
        [length // 2 for length in shape] if position is None else read_position(position, shape)
    )
    display = Display.of(read_image_of(image, regions.shape, mask, channel_axis, threads))
    colors = _mean_colors(display, regions, threads) if how == "mean_color" else None

    def drawn(*index: Any) -> NDArray[np.uint8]:
        if colors is None:
            return _outlined(display.part(index), regions.dense[index], ink)
        return look_up(regions.dense[index], colors)

    height, width, margin = len(rows), len(columns), _GAP + len(planes)
    picture = np.full((height + margin, width + margin, 3), 255, np.uint8)
    picture[:height, :width] = drawn(plane, rows[:, None], columns)
    picture[:height, width + _GAP :] = drawn(planes, rows[:, None], column)
    picture[height + _GAP :, :width] = drawn(planes[:, None], row, columns)
    return picture


def _true_to_scale(shape: tuple[int, ...], spacing: tuple[float, ...]) -> list[NDArray[np.intp]]:
    """For each axis, the index of the voxel under each pixel of the picture."""
    extents = np.divide(spacing, min(spacing)) * shape
    longest = extents.max()
    extents *= max(1, _COMFORTABLE_SIDE // longest) if longest <= _MAX_SIDE else _MAX_SIDE / longest
    counts = (max(1, round(extent)) for extent in extents.tolist())
    return [
        (2 * np.arange(count) + 1) * length // (2 * count)
        for count, length in zip(counts, shape, strict=True)
    ]


def _outlined(display: Display, dense: Labels, ink: list[int]) -> NDArray[np.uint8]:
    picture, mask = display.to_rgb(display.image.pixels), display.image.mask
    marks = mark_borders(dense, outline=True, by_plane=True)
    for rows in row_blocks(picture.shape):
        if mask is not None:
            picture[rows][~mask[rows]] = 0
        picture[rows][marks[rows]] = ink
    return picture


def _mean_colors(display: Display, regions: LabelMap, threads: int | None) -> NDArray[np.uint8]:
    """A row for each region, and then black for the left-out pixels."""
    _, means, _ = moments(regions, display.image, threads)
    return np.concatenate([display.to_rgb(means), np.zeros((1, 3), np.uint8)])


def _read_color(color: Any) -> list[int]:
    if not isinstance(color, tuple | list | np.ndarray) or not np.iterable(color):
        raise TypeError(f"color must be (red, green, blue), got {scalars.describe(color)}")
    if len(color) != 3:
        raise ValueError(f"color must be (red, green, blue), got {scalars.describe(color)}")
    return [scalars.integer("each value of color", value, 0, 255) for value in color]
