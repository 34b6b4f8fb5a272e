"""Images too large for memory: labels go to Zarr tile by tile, and from there to other formats."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from dask.callbacks import Callback
from numpy.typing import NDArray

from bass_rs import _core
from bass_rs._steering import Sizes
from bass_rs._tiled import arguments, graph
from bass_rs._tiled.layout import Box, Index
from bass_rs._tiled.tile import Settings
from bass_rs.cli import _batch, _zarr
from bass_rs.cli._geotiff import write_geotiff
from bass_rs.cli._guides import Guides
from bass_rs.cli._picture import Picture
from bass_rs.cli._regions import Regions
from bass_rs.cli._results import SOFTWARE, TABLE
from bass_rs.cli._write import POLYGONS, Format
from bass_rs.geo._table import Columns

_CONNECT_SECONDS = 10


def run(
    files: _batch.Files,
    sizes: Sizes,
    guides: Guides,
    regularity: float,
    form: Format | None,
    start_label: int,
    table: bool,
    scheduler: str | None,
    threads: int | None,
) -> None:
    described, nodata = table or form in POLYGONS, start_label - 1
    # Roughly the time that each step takes: labels, GeoTIFF, rows.
    costs = np.array([0, 4, form is Format.tif, 8 if form in POLYGONS else table])
    shares = costs.cumsum() / costs.sum()

    with _connected(scheduler) as client:
        compute = partial(_on_cluster, client) if client else partial(_on_threads, threads)

        def work(picture: Picture, targets: Sequence[Path], report: _batch.Report) -> None:
            def step(index: int) -> _batch.Report:
                return lambda share: report(float(np.interp(index + share, range(4), shares)))

            regions = Regions.of(picture, form, nodata) if described else None
            place = picture.locate() if form is Format.tif else None
            inputs = arguments.read_arrays(picture.pixels, -1, **guides.read(picture, lazy=True))
            settings = arguments.read_settings(
                inputs.pixels.shape, sizes, regularity, None, start_label, None, 1
            )
            labels = graph.label_tiles(inputs, settings)
            folder = targets[0].with_suffix(".zarr")
            stored = zarr.open_array(
                _zarr.store(folder),
                mode="w-",
                shape=labels.shape,
                chunks=labels.chunksize,
                dtype=labels.dtype,
                fill_value=nodata,
            )
            store = partial(_store, stored)
            compute(labels.map_blocks(store, chunks=(1, 1), meta=np.empty((0, 0), bool)), step(0))
            stored.attrs.update(software=SOFTWARE, area=round(settings.area))
            if place:
                write_geotiff(targets[0], stored, place, nodata, step(1))
            if regions:
                describe = partial(_describe, regions, stored, settings)
                tiles = graph.map_windows(describe, inputs.pixels, settings.layout)
                regions.write(_joined(compute(tiles, step(2)).ravel()), targets)
            if form:
                shutil.rmtree(folder)

        ending = f".labels.{form.value if form else 'zarr'}"
        _batch.run(files, [ending, *[TABLE] * table], work, lazy=True)


def _store(stored: Any, labels: NDArray[Any], block_id: tuple[int, int]) -> NDArray[np.bool_]:
    stored.blocks[block_id] = labels
    return np.ones((1, 1), bool)


def _describe(
    regions: Regions, stored: Any, settings: Settings, index: Index, box: Box, pixels: Any
) -> Columns:
    """Describe the superpixels that a tile made, each of which lies whole in its window."""
    labels = stored[box.top : box.bottom, box.left : box.right]
    columns = regions.of_tile(box.top, box.left).describe(labels, pixels, threads=1)
    makers = (columns["label"] - settings.start_label) % settings.layout.count
    own = makers == settings.layout.number(index)
    return {name: values[own] for name, values in columns.items()}


def _joined(tiles: NDArray[Any]) -> Columns:
    order = np.concatenate([tile["label"] for tile in tiles]).argsort()
    return {name: np.concatenate([tile[name] for tile in tiles])[order] for name in tiles[0]}


@contextmanager
def _connected(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ImportError:
        sys.exit('bass-rs: --scheduler needs distributed: pip install "bass-rs[cli,dask]"')
    except (OSError, ValueError) as error:
        sys.exit(f"bass-rs: no Dask scheduler answers at {address} ({error})")
    with client:
        yield client


def _on_threads(threads: int | None, array: Any, report: _batch.Report) -> Any:
    def count(key: Any, result: Any, tasks: Any, state: Any, worker: Any) -> None:
        left = len(state["waiting"]) + len(state["ready"]) + len(state["running"])
        report(len(state["finished"]) / (len(state["finished"]) + left))

    # Leaving the pool waits for running tasks, so none writes after a failure is cleaned up.
    with ThreadPoolExecutor(threads or _core.cores()) as pool, Callback(posttask=count):
        return array.compute(scheduler="threads", pool=pool)


def _on_cluster(client: Any, array: Any, report: _batch.Report) -> Any:
    from distributed import as_completed, futures_of

    array = client.persist(array)
    futures = futures_of(array)
    try:
        for done, future in enumerate(as_completed(futures, loop=client.loop), 1):
            if future.status != "finished":
                future.result()
            report(done / len(futures))
        return client.compute(array).result()
    finally:
        client.cancel(futures)
