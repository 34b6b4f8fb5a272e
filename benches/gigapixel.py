"""Segment a gigapixel image from Zarr to Zarr, and compare the time a pixel with `segment`'s.

    python benches/gigapixel.py FOLDER [--side 32768] [--workers 2] [--scheduler threads]

The image, a mosaic of scikit-image's photographs, is written to FOLDER once and used again by
later runs. It takes about 3 GB. Peak memory is read from `getrusage`, so Windows will not do.
"""

import argparse
import functools
import os
import resource
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import dask
import numpy as np
import zarr
from distributed import Client, LocalCluster
from skimage import data

import bass_rs

AREA = 300


@functools.cache
def pattern():
    photographs = [data.astronaut(), data.immunohistochemistry(), data.coffee(), data.rocket()]
    strip = np.hstack([photograph[:400, :500] for photograph in photographs])
    return np.vstack([np.roll(strip, 500 * row, axis=1) for row in range(3)])


def mosaic(top, height, width):
    """Some rows of an endless picture whose period is no multiple of a tile."""
    rows = pattern().take(range(top, top + height), axis=0, mode="wrap")
    return rows.take(range(width), axis=1, mode="wrap")


def stored_image(folder, side, chunk):
    path = folder / f"image-{side}-{chunk}.zarr"
    if not path.exists():
        unfinished = path.with_suffix(".partial")
        layout = {"shape": (side, side, 3), "chunks": (chunk, chunk, 3), "dtype": "u1"}
        image = zarr.open_array(str(unfinished), mode="w", **layout)
        for top in range(0, side, chunk):
            image[top : top + chunk] = mosaic(top, min(chunk, side - top), side)
        unfinished.rename(path)
    return zarr.open_array(str(path), mode="r")


def segment_nanoseconds(threads):
    image = mosaic(0, 3536, 3536)
    pixels, times = image[..., 0].size, []
    for _ in range(3):
        start = time.perf_counter()
        bass_rs.segment(image, round(pixels / AREA), threads=threads)
        times.append(time.perf_counter() - start)
    return min(times) / pixels * 1e9


def peak_gigabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--side", type=int, default=32768)
    parser.add_argument("--chunk", type=int, default=1024)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--scheduler", choices=["processes", "threads"], default="processes")
    options = parser.parse_args()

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
        image = stored_image(options.folder.resolve(), options.side, options.chunk)

        start = time.perf_counter()
        labels = bass_rs.segment_tiled(image, AREA)
        layout = {"shape": labels.shape, "chunks": labels.chunksize, "dtype": labels.dtype}
        target = zarr.open_array(str(options.folder.resolve() / "labels.zarr"), mode="w", **layout)
        labels.store(target, lock=False)
        seconds = time.perf_counter() - start
        peaks = client.run(peak_gigabytes).values() if client else [peak_gigabytes()]

    tiled, whole = seconds / labels.size * 1e9, segment_nanoseconds(options.workers)
    print(f"{labels.size / 1e9:.2f} gigapixels on {options.workers} {options.scheduler}")
    print(f"segment_tiled  {tiled:.1f} ns a pixel ({seconds:.1f} s), {tiled / whole:.2f} times")
    print(f"segment        {whole:.1f} ns a pixel at 12.5 megapixels, in memory")
    print(f"peak memory    {max(peaks):.2f} GB a process")


if __name__ == "__main__":
    main()
