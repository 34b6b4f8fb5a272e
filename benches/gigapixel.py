"""Segment a gigapixel image or a gigavoxel volume from Zarr to Zarr, and compare with `segment`.

    python benches/gigapixel.py FOLDER [--volume] [--side N] [--workers 2] [--scheduler threads]

The image is a mosaic of scikit-image's photographs, and the volume a 16-bit picture of noisy cells.
Each is written to FOLDER once, takes up to 3 GB, and is used again by later runs. Peak memory is
read from `getrusage`, so Windows will not do.
"""

import argparse
import functools
import os
import resource
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster
from scipy.spatial import KDTree
from skimage import data

import bass_rs


@functools.cache
def photographs():
    pictures = [data.astronaut(), data.immunohistochemistry(), data.coffee(), data.rocket()]
    strip = np.hstack([picture[:400, :500] for picture in pictures])
    return np.vstack([np.roll(strip, 500 * row, axis=1) for row in range(3)])


@functools.cache
def cells():
    rng, shape = np.random.default_rng(0), (150, 150, 150)
    tree = KDTree(rng.uniform(0, 150, (200, 3)), boxsize=150)
    nearest = tree.query(np.indices(shape).reshape(3, -1).T)[1].reshape(shape)
    return rng.normal(rng.uniform(500, 3000, tree.n)[nearest], 100).astype(np.uint16)


@dataclass(frozen=True)
class Case:
    """`pattern` repeats with a period that is no multiple of a tile. `segment` gets `small`."""

    unit: str
    pattern: Callable[[], np.ndarray]
    axes: int
    area: int
    side: int
    chunk: int
    small: int

    @property
    def spacing(self):
        return (1,) * self.axes

    def slab(self, start, stop, side):
        values = self.pattern().take(range(start, stop), axis=0, mode="wrap")
        for axis in range(1, self.axes):
            values = values.take(range(side), axis=axis, mode="wrap")
        return values


IMAGE = Case("pixel", photographs, axes=2, area=300, side=32768, chunk=1024, small=3536)
VOLUME = Case("voxel", cells, axes=3, area=1000, side=1024, chunk=128, small=232)


def stored_input(folder, case, side, chunk):
    path = folder / f"{case.unit}s-{side}-{chunk}.zarr"
    if not path.exists():
        unfinished, bands = path.with_suffix(".partial"), case.pattern().shape[case.axes :]
        layout = {"shape": (side,) * case.axes + bands, "chunks": (chunk,) * case.axes + bands}
        array = zarr.open_array(str(unfinished), mode="w", dtype=case.pattern().dtype, **layout)
        for start in range(0, side, chunk):
            array[start : start + chunk] = case.slab(start, min(start + chunk, side), side)
        unfinished.rename(path)
    return zarr.open_array(str(path), mode="r")


def segment_nanoseconds(case, threads):
    image, times = case.slab(0, case.small, case.small), []
    for _ in range(3):
        start = time.perf_counter()
        bass_rs.segment(image, area=case.area, spacing=case.spacing, threads=threads)
        times.append(time.perf_counter() - start)
    return min(times) / case.small**case.axes * 1e9


def with_seams(image, area, spacing):
    """The least that any method costs on Dask."""
    each = functools.partial(bass_rs.segment, area=area, spacing=spacing, threads=1)
    bands, meta = range(len(spacing), image.ndim), np.empty((0,) * len(spacing), np.int32)
    return da.from_zarr(image).map_blocks(each, drop_axis=list(bands), meta=meta)


def peak_gigabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--volume", action="store_true")
    parser.add_argument("--side", type=int, help="32768 for the image, 1024 for the volume")
    parser.add_argument("--chunk", type=int, help="1024 for the image, 128 for the volume")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--scheduler", choices=["processes", "threads"], default="processes")
    parser.add_argument("--seams", action="store_true", help="segment each chunk by itself")
    options = parser.parse_args()
    case = VOLUME if options.volume else IMAGE
    side, chunk = options.side or case.side, options.chunk or case.chunk

    with ExitStack() as stack:
        # A process inherits its parent's peak, so the workers start before anything large.
        if options.scheduler == "processes":
            place = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
            place["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
            cluster = LocalCluster(n_workers=options.workers, threads_per_worker=1, **place)
            client = stack.enter_context(Client(stack.enter_context(cluster)))
        else:
            client = None
            stack.enter_context(dask.config.set(num_workers=options.workers))
        image = stored_input(options.folder.resolve(), case, side, chunk)

        start = time.perf_counter()
        method = with_seams if options.seams else bass_rs.segment_tiled
        labels = method(image, case.area, spacing=case.spacing)
        layout = {"shape": labels.shape, "chunks": labels.chunksize, "dtype": labels.dtype}
        target = zarr.open_array(str(options.folder.resolve() / "labels.zarr"), mode="w", **layout)
        labels.store(target, lock=False)
        seconds = time.perf_counter() - start
        peaks = client.run(peak_gigabytes).values() if client else [peak_gigabytes()]

    tiled, whole = seconds / labels.size * 1e9, segment_nanoseconds(case, options.workers)
    unit = case.unit
    print(f"{labels.size / 1e9:.2f} giga{unit}s on {options.workers} {options.scheduler}")
    print(f"in tiles       {tiled:.1f} ns a {unit} ({seconds:.1f} s), {tiled / whole:.2f} times")
    print(f"segment        {whole:.1f} ns a {unit} at 12.5 mega{unit}s, in memory")
    print(f"peak memory    {max(peaks):.2f} GB a process")


if __name__ == "__main__":
    main()
