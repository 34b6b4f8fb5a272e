"""From a row for each region back to the pixels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs._blocks import Tables
from bass_rs._inputs import declared, scalars
from bass_rs._inputs.images import Labels, masked_entries
from bass_rs._inputs.label_maps import read_labels, row_blocks
from bass_rs._scenes import dask_array, read_scene


def paint(
    labels: ArrayLike,
    rows: ArrayLike,
    fill: ArrayLike | None = None,
    *,
    background: int | None = None,
    threads: int | None = None,
) -> Any:
    """Give each pixel its region's row.

    Unlike ``rows[labels]``, it is right for labels with gaps, and for left-out pixels.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) integer array
        Any label map. Negative labels are left out.
    rows : (K,) or (K, ...) array
        A row for each label, ascending, as `pool`, `measure` and `region_graph` give them.
    fill : a value or a row, optional
        For the left-out pixels, and for masked entries of `rows`. By default NaN for floats, and 0
        for other types. If the type of `rows` cannot hold it, the result has a wider one.
    background : int, optional
        A label to leave out besides the negative ones, such as 0.
    threads : int, optional
        By default, the cores that this process may use.

    Returns
    -------
    array of shape ``labels.shape + rows.shape[1:]``
        For Dask labels it is a Dask array. The call itself reads them once, to find which occur.

    Examples
    --------
    >>> paint([[7, 7, -1], [3, 3, 9]], [0.5, 1.5, 2.5]).tolist()
    [[1.5, 1.5, nan], [0.5, 0.5, 2.5]]
    >>> paint([[7, 7, -1]], ["lake"], fill="none").tolist()
    [['lake', 'lake', 'none']]
    """
    threads = scalars.threads(threads)
    if dask_array(labels) is None:
        regions = read_labels(labels, background=background, threads=threads)
        return look_up(regions.dense, _with_fill(rows, len(regions.ids), fill))
    ids = read_scene(labels, background=background, threads=threads).add_up(Tables.of).ids
    return paint_lazily(labels, ids, _with_fill(rows, len(ids), fill), background)


def look_up(dense: Labels, table: NDArray[Any]) -> NDArray[Any]:
    """Give each pixel its region's row of `table`, whose last row is for the left-out pixels."""
    painted = np.empty(dense.shape + table.shape[1:], table.dtype)
    for rows in row_blocks(painted.shape):
        table.take(dense[rows], axis=0, out=painted[rows], mode="wrap")
    return painted


def paint_lazily(
    labels: Any, ids: NDArray[Any], table: NDArray[Any], background: int | None
) -> Any:
    """As `look_up`, for Dask labels whose distinct values are `ids`."""
    from dask.delayed import delayed

    array, row = dask_array(labels), table.shape[1:]
    return array.map_blocks(
        _paint_block,
        delayed(ids),
        delayed(table),
        background,
        declared.nodata(labels),
        chunks=array.chunks + tuple((length,) for length in row),
        new_axis=list(range(array.ndim, array.ndim + len(row))),
        meta=np.empty((0,) * (array.ndim + len(row)), table.dtype),
    )


def _paint_block(
    labels: NDArray[Any],
    ids: NDArray[Any],
    table: NDArray[Any],
    background: int | None,
    nodata: tuple[Any, ...],
) -> NDArray[Any]:
    if not labels.size:
        return np.empty(labels.shape + table.shape[1:], table.dtype)
    labels = declared.hide_nodata(labels, nodata, None) if nodata else labels
    regions = read_labels(labels, background=background, threads=1)
    return look_up(regions.dense, table[np.append(np.searchsorted(ids, regions.ids), -1)])


def _read_rows(rows: Any, regions: int) -> NDArray[Any]:
    if declared.is_a(rows, "torch", "Tensor"):
        rows = rows.detach().float() if str(rows.dtype) == "torch.bfloat16" else rows.detach()
    try:
        given = np.asarray(rows)
    except (TypeError, ValueError, RuntimeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"rows must be something that numpy.asarray takes: {error}") from error
    if not given.ndim:
        raise TypeError(f"rows must have a row for each region, got {scalars.describe(rows)}")
    if len(given) != regions:
        raise ValueError(
            f"rows must have a row for each of the {regions} regions of labels, got {len(given)}; "
            "give the same background as to the function that made them"
        )
    return given


def _with_fill(rows: ArrayLike, regions: int, fill: ArrayLike | None) -> NDArray[Any]:
    """Return the rows, and `fill` as one more."""
    given = _read_rows(rows, regions)
    if fill is None:
        fill = np.nan if given.dtype.kind in "fc" else np.zeros((), given.dtype)
    try:
        blank = np.broadcast_to(fill, given.shape[1:])
        table = np.empty((len(given) + 1, *given.shape[1:]), _type_for(given.dtype, blank))
        table[:-1], table[-1:] = given, blank
    except (TypeError, ValueError, OverflowError):
        raise ValueError(
            f"fill must be a value or a row like those of rows, {given.dtype} of shape "
            f"{given.shape[1:]}, got {scalars.describe(fill)}"
        ) from None
    if (hidden := masked_entries(rows)) is not None:
        np.copyto(table[:-1], table[-1], where=hidden)
    return table


def _type_for(rows: np.dtype[Any], fill: NDArray[Any]) -> np.dtype[Any]:
    """The type of the rows, or a wider one that holds `fill` too."""
    if (rows.kind in "biufc") != (fill.dtype.kind in "biufc") and rows.kind != "O":
        raise TypeError("a number and something else")
    if rows.kind in "biu" and fill.dtype.kind in "biu":
        with np.errstate(all="ignore"):
            if (fill.astype(rows) == fill).all():
                return rows
        return np.result_type(rows, *map(np.min_scalar_type, (fill.min(), fill.max())))
    if rows.kind != "f" or fill.dtype.kind == "c":
        return np.result_type(rows, fill)
    # A fraction may be rounded, but a whole number is a code, such as -9999.
    with np.errstate(all="ignore"):
        held, wanted = fill.astype(rows), fill.astype(np.float64)
        is_code = (wanted % 1 == 0) & (abs(wanted) < 2**53)
    if rows.itemsize < 8 and ((is_code | np.isinf(held)) & (held != wanted)).any():
        return _type_for(np.dtype(f"f{2 * rows.itemsize}"), fill)
    return rows
