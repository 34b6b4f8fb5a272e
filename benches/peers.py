"""Accuracy and time beside other libraries.

pip install scipy scikit-image opencv-contrib-python-headless matplotlib cython setuptools wheel
pip install --no-build-isolation fast-slic
python benches/peers.py BSDS500 [--plot FILE]
"""

import itertools
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import matplotlib.pyplot as plt
import numpy as np
from bsds import Photograph, mosaic, parser, photographs
from fast_slic.avx2 import SlicAvx2
from skimage.segmentation import slic
from timing import milliseconds

import bass_rs

Method = Callable[[np.ndarray], np.ndarray]
FASTEST = ("segment", "slic", "fast-slic")


def opencv(create: Callable, image: np.ndarray, count: int, threads: int) -> np.ndarray:
    cv2.setNumThreads(threads)
    side = round(math.sqrt(image[..., 0].size / count))
    run = create(cv2.cvtColor(image, cv2.COLOR_RGB2Lab), region_size=side)
    run.iterate(10)
    run.enforceLabelConnectivity()
    return run.getLabels()


def methods(count: int, threads: int) -> dict[str, Method]:
    """Each goes from 8-bit RGB to labels, its clean-up included."""
    opencv_slic = partial(cv2.ximgproc.createSuperpixelSLIC, algorithm=cv2.ximgproc.SLIC, ruler=20)
    options = {"count": count, "threads": threads}
    return {
        "segment": lambda image: bass_rs.segment(image, count, threads=threads),
        "slic": lambda image: bass_rs.slic(image, count, threads=threads),
        "fast-slic": lambda image: SlicAvx2(count, compactness=10, num_threads=threads).iterate(
            image
        ),
        "OpenCV LSC": partial(opencv, cv2.ximgproc.createSuperpixelLSC, **options),
        "OpenCV SLIC": partial(opencv, opencv_slic, **options),
        "scikit-image SLIC": lambda image: slic(image, count),
    }


def accuracy(name: str, method: Method, photos: list[Photograph]) -> float:
    rows = [bass_rs.metrics.evaluate(method(image), truths) for image, truths in photos]
    means = {key: np.mean([row[key] for row in rows]) for key in rows[0]}
    print(f"{name:28}", *(f"{key} {value:.4g}" for key, value in means.items()))
    return means["ue"]


def speed(chosen: dict[str, Method], images: list[np.ndarray], title: str) -> dict[str, float]:
    times = milliseconds(chosen, images, repeats=5 if len(images) == 1 else 9)
    print(title)
    for name, time in times.items():
        print(f"  {name:18} {time:9.3f} ms  {time / times['fast-slic']:6.2f} of fast-slic's")
    return times


def plot(errors: dict[str, float], times: dict[str, float], path: Path) -> None:
    figure, axes = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    for name, error in errors.items():
        is_ours = name in ("segment", "slic")
        axes.plot(times[name], error, "o", color="tab:red" if is_ours else "0.35")
        label = f"bass_rs.{name}" if is_ours else name
        axes.annotate(label, (times[name], error), (6, -3), textcoords="offset points")
    axes.set(xscale="log", xlim=(0.5, 1000), ylim=(0.045, 0.12), ylabel="undersegmentation error")
    axes.set_xlabel("milliseconds for 481 x 321 pixels and 500 superpixels, on 2 threads")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=120)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--plot", type=Path, help="where to draw error against time")
    arguments = options.parse_args()
    photos = photographs(arguments)
    errors = {
        (count, name): accuracy(f"{count:4} {name}", method, photos)
        for count in (200, 500, 1000)
        for name, method in methods(count, 2).items()
    }
    for count, name in itertools.product((2000, 5000), FASTEST):
        accuracy(f"{count:4} {name}", methods(count, 2)[name], photos)
    for regularity in (0.25, 4):
        accuracy(f" 500 {regularity=}", partial(bass_rs.segment, regularity=regularity), photos)

    small, large = [image for image, _ in photos[:10]], [mosaic(photos, 9)]
    times = speed(methods(500, 2), small, "481 x 321, 500 superpixels, 2 threads")
    thumbnails = [cv2.resize(image, (32, 32), interpolation=cv2.INTER_AREA) for image, _ in photos]
    cases = [(small, count) for count in (200, 500, 1000, 2000, 5000)]
    for images, count in [*cases, (large, 10_000), (large, 60_000), (thumbnails, 100)]:
        for threads in (1, 2):
            fastest = {name: methods(count, threads)[name] for name in FASTEST}
            speed(fastest, images, f"{images[0].shape[:2]}, {count} superpixels, {threads=}")
    if arguments.plot:
        plot({name: errors[500, name] for name in times}, times, arguments.plot)


if __name__ == "__main__":
    main()
