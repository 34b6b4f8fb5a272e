"""Time and memory of `segment` on volumes, beside SimpleITK's and scikit-image's SLIC.

    pip install SimpleITK scikit-image
    python benches/volumes.py VOLUME.npz [--megavoxels 5 50 500]

The file holds a grey `image`, its `spacing` and its `truth`. Larger volumes are mirrored copies of
it. A supervoxel has 1,000 voxels, and there are two threads unless stated.
benches/fields.py measures the accuracy.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK
from skimage.segmentation import slic
from timing import milliseconds, peak_bytes

import bass_rs

AREA, THREADS, COMPACTNESS = 1000, 2, 0.15


def compare(volume: np.ndarray, spacing: np.ndarray) -> None:
    """The peers are given their input ready, stretched to the range from 0 to 1."""
    count = volume.size // AREA
    low, high = np.percentile(volume, [0.5, 99.5])
    stretched = np.clip((volume - low) / (high - low), 0, 1).astype(np.float32)
    ready = SimpleITK.GetImageFromArray(stretched)
    sides = [max(1, round(np.cbrt(AREA * spacing.prod()) / step)) for step in spacing[::-1]]
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(THREADS)
    ours = {"n_segments": count, "spacing": spacing, "threads": THREADS}
    methods = {
        "segment": lambda _: bass_rs.segment(volume, **ours),
        "slic": lambda _: bass_rs.slic(volume, **ours),
        "SimpleITK": lambda _: SimpleITK.SLIC(ready, sides, COMPACTNESS),
        "scikit-image": lambda _: slic(
            stretched, count, COMPACTNESS, spacing=spacing / spacing.min(), channel_axis=None
        ),
    }
    times = milliseconds(methods, [None], repeats=5)
    print(f"{volume.shape}, {count} supervoxels")
    for name, time in times.items():
        print(f"  {name:13} {time:7.0f} ms  {time / times['SimpleITK']:5.2f} of SimpleITK's")


def options(volume: np.ndarray, spacing: np.ndarray, truth: np.ndarray) -> None:
    """On one thread."""
    segment = partial(bass_rs.segment, area=AREA, spacing=spacing, threads=1)
    limits = {"min_area": AREA / 2, "max_area": 2 * AREA}
    methods = {
        "plain": segment,
        "limits": partial(segment, **limits),
        "within the truth, with limits": partial(segment, within=truth, **limits),
        "init": partial(segment, init=bass_rs.slic(volume, volume.size // AREA, spacing=spacing)),
    }
    times = milliseconds(methods, [volume], repeats=7)
    print(*(f"{name} {time / times['plain']:.2f}" for name, time in times.items()), sep=", ")


def scale(volume: np.ndarray, spacing: np.ndarray, megavoxels: float) -> None:
    factor = np.cbrt(megavoxels * 1e6 / volume.size)
    shape = [round(side * factor) for side in volume.shape]
    more = [(0, max(wanted - side, 0)) for wanted, side in zip(shape, volume.shape, strict=True)]
    large = np.pad(volume, more, "symmetric")[: shape[0], : shape[1], : shape[2]]
    segment = partial(bass_rs.segment, area=AREA, spacing=spacing, threads=THREADS)
    peak = peak_bytes(partial(segment, large)) / large.size
    [time] = milliseconds({"segment": segment}, [large], 1 if megavoxels > 100 else 3).values()
    rate = 1e6 * time / large.size
    print(f"{large.size / 1e6:5.0f} megavoxels {rate:6.1f} ns and {peak:4.1f} bytes a voxel")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("volume", type=Path)
    parser.add_argument("--megavoxels", type=float, nargs="*", default=[5, 50, 500])
    arguments = parser.parse_args()
    case = np.load(arguments.volume)
    compare(case["image"], case["spacing"])
    options(case["image"], case["spacing"], case["truth"])
    for megavoxels in arguments.megavoxels:
        scale(case["image"], case["spacing"], megavoxels)


if __name__ == "__main__":
    main()
