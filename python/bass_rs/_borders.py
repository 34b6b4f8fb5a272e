"""The pixels along the borders of a label map."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs._inputs import scalars
from bass_rs._inputs.images import Labels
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
