"""Superpixels for arrays that do not fit in memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bass_rs._inputs.axis_order import by_axis_names
from bass_rs._inputs.images import ChannelAxis, Spacing, Weights
from bass_rs._inputs.problem import read_request
from bass_rs._priors import Priors

if TYPE_CHECKING:
    import dask.array


@by_axis_names
def segment_tiled(
    array: Any,
    area: float = 300,
    *,
    min_area: float | None = None,
    max_area: float | None = None,
    regularity: float = 1.0,
    mask: Any = None,
    edges: Any = None,
    within: Any = None,
    spacing: Spacing = None,
    channel_axis: ChannelAxis = "auto",
    weights: Weights = None,
    priors: Priors | None = None,
    start_label: int = 0,
    tile_size: int | Sequence[int] | None = None,
    threads: int | None = 1,
) -> dask.array.Array:
    """Split a large image or volume into superpixels, lazily, tile by tile and without seams.

    Needs the extra `dask`. Nothing is read until the result is computed or stored.

    Parameters
    ----------
    array : Dask array, Zarr array, xarray.DataArray, memory map or NumPy array
        The image or volume, with the same axes, types and missing values that `segment` takes.
    area : float
        The mean number of pixels in a superpixel.
    min_area, max_area : float, optional
        Hard limits in pixels, as for `segment`. If a tile cannot meet both, as may happen when they
        are nearly equal, `max_area` holds.
    regularity : float
        Above 1, superpixels are rounder and more even; below 1, closer to the edges.
    mask : array of any of the same kinds, optional
        True where there is data.
    edges, within : arrays of any of the same kinds, optional
        A map of borders from 0 to 1, and a label map whose borders no superpixel crosses.
    spacing : sequence of floats, optional
        The length of a pixel along each spatial axis. Three entries mean a volume.
    channel_axis : int, None or "auto"
        The axis of the bands. "auto" takes the last if it has at most 4 entries. With None, an
        array of three axes is a grey volume.
    weights : sequence of float, optional
        How much each band counts, as for `segment`.
    priors : Priors, optional
        The model's hyperparameters.
    start_label : int
        The least possible label. Left-out pixels get one less.
    tile_size : int or one int for each spatial axis, optional
        The side of the tiles, whatever the chunks of `array`. The usual default is 1024 for an
        image and 256 for a volume. It is raised to six times the width of a superpixel.
    threads : int or None
        Threads for each tile. Dask already runs one tile on each core.

    Returns
    -------
    dask.array.Array
        Labels of the array's spatial shape, unique over the whole array but with gaps: int32, or
        int64 where that might overflow. Every superpixel is one connected piece, and a hole or
        cavity in it always contains a left-out pixel or another piece of `within`. Each tile is a
        chunk, except that the labels of a Dask image have its chunks, up to 4096 pixels a side.

    Examples
    --------
    >>> import dask.array as da
    >>> from skimage import data
    >>> import bass_rs
    >>> image = da.from_array(data.astronaut(), chunks=(256, 256, 3))
    >>> labels = bass_rs.segment_tiled(image, area=400)
    >>> labels.shape, labels.chunksize
    ((512, 512), (256, 256))
    >>> len(set(labels.compute().flat))
    655
    """
    try:
        from bass_rs._tiled import arguments, graph
    except ModuleNotFoundError as missing:
        hint = f'segment_tiled needs {missing.name}: pip install "bass-rs[dask]"'
        raise ModuleNotFoundError(hint, name=missing.name) from missing

    array = arguments.sliceable("array", array)
    arrays = arguments.read_arrays(array, channel_axis, spacing, mask, edges, within)
    request = read_request(None, area, min_area, max_area, False, regularity, priors, start_label)
    plan = arguments.read_plan(arrays.pixels.shape, request, spacing, tile_size, threads, weights)
    labels = graph.label_tiles(arrays, plan)
    chunks = arguments.result_chunks(array, arrays.pixels, labels)
    result: dask.array.Array = graph.rechunk(labels, chunks)
    return result
