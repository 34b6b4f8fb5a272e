"""The pixels along the borders of a label map, and a user's own map of borders."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs._inputs import scalars
from bass_rs._inputs.images import Labels, name_sides, read_image
from bass_rs._inputs.label_maps import read_labels, row_blocks


def borders(
    labels: ArrayLike,
    *,
    outline: bool = False,
    background: int | None = None,
    threads: int | None = None,
) -> NDArray[np.bool_]:
    """Mark the pixels that share a side, or the voxels that share a face, with another region.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) integer array
        Any label map. Negative labels are left out: they are never marked, and make no border.
    outline : bool
        Draw lines one pixel thick, by marking only the pixel above a border, to its left or in the
        earlier plane. The pixels beside left-out ones are then marked too.
    background, threads
        As for `region_graph`.

    Returns
    -------
    bool array of the same shape

    Examples
    --------
    >>> borders([[4, 4, 7, 7, -1]]).astype(int).tolist()
    [[0, 1, 1, 0, 0]]
    >>> borders([[4, 4, 7, 7, -1]], outline=True).astype(int).tolist()
    [[0, 1, 0, 1, 0]]
    """
    outline, threads = scalars.flag("outline", outline), scalars.threads(threads)
    dense = read_labels(labels, background=background, threads=threads).dense
    return mark_borders(dense, outline=outline)


def mark_borders(
    dense: Labels, *, outline: bool = False, by_plane: bool = False
) -> NDArray[np.bool_]:
    """As `borders`, for a checked map. `by_plane` treats each plane of a volume as an image."""
    marks = np.zeros(dense.shape, bool)
    for rows in row_blocks(dense.shape):
        block, found = dense[rows.start : rows.stop + 1], marks[rows.start : rows.stop + 1]
        for axis in (-2, -1) if by_plane else range(dense.ndim):
            labels, marked = block.swapaxes(0, axis), found.swapaxes(0, axis)
            differs, first, second = labels[:-1] != labels[1:], labels[:-1] >= 0, labels[1:] >= 0
            marked[:-1] |= differs & first if outline else differs & first & second
            marked[1:] |= ~first & second if outline else differs & first & second
    return marks


def read_edges(
    edges: ArrayLike, shape: tuple[int, ...], present: NDArray[np.bool_] | None
) -> NDArray[np.float32]:
    """Check a map of edge strengths. Where `present` is false, its values are replaced by 0."""
    try:
        given = read_image(edges, channel_axis=None)
    except (TypeError, ValueError) as error:
        raise type(error)(f"edges must be a grey image of shape {shape}: {error}") from None
    if given.shape != shape:
        raise ValueError(f"edges must have the {name_sides(shape)} {shape}, got {given.shape}")
    strengths = np.empty(shape, np.float32)
    for rows in row_blocks(shape):
        values = given.pixels[rows, ..., 0]
        kept = np.True_ if present is None else present[rows]
        if given.mask is not None and (kept & ~given.mask[rows]).any():
            raise ValueError("edges must be from 0 to 1 in every region, got NaN, inf or masked")
        if present is not None:
            values = np.where(kept, values, 0)
        if (lowest := values.min()) < 0 or values.max() > 1:
            found = lowest if lowest < 0 else values.max()
            raise ValueError(f"edges must be from 0 to 1, got {found}; scale it first")
        strengths[rows] = values
    return strengths
