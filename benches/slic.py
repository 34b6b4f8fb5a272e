"""Error and time of `slic` beside fast-slic's, with and without masks.

    python benches/slic.py BSDS500

BSDS500 is the folder that holds images/ and groundTruth/. The methods take turns, and each image
counts its fastest repeat.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from fast_slic.avx2 import SlicAvx2
from forms import read_samples

import bass_rs
from bass_rs import _core


def methods(image, count, threads):
    height, width = image.shape[:2]
    y, x = np.ogrid[:height, :width]
    specks = np.random.default_rng(0).random((height, width)) > 0.05
    oval = np.hypot(y / height - 0.5, x / width - 0.5) < 0.5

    def ours(mask=None, level=None):
        _core.force_vector_level(level)
        return bass_rs.slic(image, count, mask=mask, threads=threads)

    return {
        "fast-slic": lambda: SlicAvx2(count, compactness=10, num_threads=threads).iterate(image),
        "slic": ours,
        "AVX2 only": lambda: ours(level="avx2"),
        "5% missing": lambda: ours(specks),
        "oval mask": lambda: ours(oval),
    }


def print_quality(samples):
    for count in (200, 500, 1000):
        runs = [(methods(image, count, 1), truths) for image, truths in samples]
        for name in ("fast-slic", "slic", "5% missing"):
            scores = [bass_rs.metrics.evaluate(calls[name](), truths) for calls, truths in runs]
            means = (f"{key} {np.mean([row[key] for row in scores]):.4g}" for key in scores[0])
            print(f"{count:5} {name:11}", *means)


def print_times(images, count, threads, repeats):
    runs = [methods(image, count, threads) for image in images]
    seconds = np.empty((repeats, len(runs[0]), len(runs)))
    for repeat in range(repeats):
        for column, name in enumerate(runs[0]):
            time.sleep(0.05)  # OpenMP's workers spin for a while after a call.
            for row, calls in enumerate(runs):
                start = time.perf_counter()
                calls[name]()
                seconds[repeat, column, row] = time.perf_counter() - start
    times = zip(runs[0], 1e3 * seconds.min(0).mean(1), strict=True)
    height, width = images[0].shape[:2]
    print(f"{width}x{height}, K={count}, threads={threads}:", end=" ")
    print(", ".join(f"{name} {ms:.2f} ms" for name, ms in times))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--only", choices=["quality", "time"])
    arguments = parser.parse_args()
    samples = list(read_samples(arguments.root, 2))
    if arguments.only != "time":
        print_quality(samples)
    if arguments.only != "quality":
        wide = [image for image, _ in samples if image.shape[0] < image.shape[1]]
        cells = [wide[index % len(wide)] for index in range(81)]
        mosaic = np.vstack([np.hstack(cells[row : row + 9]) for row in range(0, 81, 9)])
        for threads in (1, 2):
            print_times(wide[:10], 500, threads, repeats=7)
        print_times([mosaic], 10_000, 2, repeats=3)


if __name__ == "__main__":
    main()
