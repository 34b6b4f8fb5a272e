"""Images too large for memory: labels go to Zarr tile by tile."""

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
from bass_rs._tiled import arguments, graph
from bass_rs.cli import _batch
from bass_rs.cli._picture import Picture
from bass_rs.cli._write import SOFTWARE

_CONNECT_SECONDS = 10


def run(
    files: _batch.Files,
    area: int,
    regularity: float,
    start_label: int,
    scheduler: str | None,
    threads: int | None,
) -> None:
    with _connected(scheduler) as client:
        compute = partial(_on_cluster, client) if client else partial(_on_threads, threads)

        def work(picture: Picture, targets: Sequence[Path], report: _batch.Report) -> None:
            pixels, mask = arguments.read_arrays(picture.pixels, picture.mask, -1)
            settings = arguments.read_settings(
                pixels.shape, area, regularity, None, start_label, None, 1
            )
            labels = graph.label_tiles(pixels, mask, settings)
            stored = zarr.open_array(
                str(targets[0].resolve()),
                mode="w-",
                shape=labels.shape,
                chunks=labels.chunksize,
                dtype=labels.dtype,
                fill_value=start_label - 1,
            )
            store = partial(_store, stored)
            compute(labels.map_blocks(store, chunks=(1, 1), meta=np.empty((0, 0), bool)), report)
            stored.attrs.update(software=SOFTWARE, area=area)

        _batch.run(files, [".labels.zarr"], work, lazy=True)


def _store(stored: Any, labels: NDArray[Any], block_id: tuple[int, int]) -> NDArray[np.bool_]:
    stored.blocks[block_id] = labels
    return np.ones((1, 1), bool)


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


def _on_threads(threads: int | None, writes: Any, report: _batch.Report) -> None:
    def count(key: Any, result: Any, tasks: Any, state: Any, worker: Any) -> None:
        left = len(state["waiting"]) + len(state["ready"]) + len(state["running"])
        report(len(state["finished"]) / (len(state["finished"]) + left))

    # Leaving the pool waits for running tasks, so none writes after a failure is cleaned up.
    with ThreadPoolExecutor(threads or _core.cores()) as pool, Callback(posttask=count):
        writes.compute(scheduler="threads", pool=pool)


def _on_cluster(client: Any, writes: Any, report: _batch.Report) -> None:
    from distributed import as_completed, futures_of

    futures = futures_of(client.persist(writes))
    try:
        for done, future in enumerate(as_completed(futures, loop=client.loop), 1):
            if future.status != "finished":
                future.result()
            report(done / len(futures))
    finally:
        client.cancel(futures)
