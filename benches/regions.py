"""Quality and speed of `hierarchy` and `region_graph`: python benches/regions.py BSDS500_FOLDER.

Needs SciPy, Pillow and scikit-image. The folder holds images/ and groundTruth/.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat
from skimage.graph import rag_mean_color

import bass_rs


def read_samples(root, split):
    for path in sorted((root / "images" / split).glob("*.jpg"))[::2]:
        cells = loadmat(root / "groundTruth" / split / f"{path.stem}.mat")["groundTruth"][0]
        truths = [cell["Segmentation"][0, 0] for cell in cells]
        yield np.array(Image.open(path).convert("RGB")), truths


def best_overlaps(tree, truths):
    """Each true segment's best IoU with a region of any level: its mean, and its mean by area."""
    leaves = tree.level(0).ravel()
    _, pixel_of_leaf = np.unique(leaves, return_index=True)
    levels = [tree.level(i).ravel()[pixel_of_leaf] for i in range(tree.n_levels)]
    scores = []
    for truth in truths:
        _, segments, sizes = np.unique(truth.ravel(), return_inverse=True, return_counts=True)
        by_leaf = np.bincount(leaves * len(sizes) + segments, minlength=tree.n_leaves * len(sizes))
        best = np.zeros(len(sizes))
        for regions in levels:
            shared = np.zeros((regions.max() + 1, len(sizes)))
            np.add.at(shared, regions, by_leaf.reshape(tree.n_leaves, -1))
            best = np.maximum(best, (shared / (shared.sum(1)[:, None] + sizes - shared)).max(0))
        scores.append((best.mean(), np.average(best, weights=sizes)))
    return np.mean(scores, axis=0)


def milliseconds(*calls, repeats):
    """The least time of each call, taking turns."""
    times = np.empty((repeats, len(calls)))
    for repeat, index in np.ndindex(times.shape):
        start = time.perf_counter()
        calls[index]()
        times[repeat, index] = time.perf_counter() - start
    return 1000 * times.min(axis=0)


def quality(samples):
    for method in (bass_rs.segment, bass_rs.slic):
        for connected in (False, True):
            scores = []
            for image, truths in samples:
                tree = bass_rs.hierarchy(image, method(image), connected=connected)
                scores.append((*best_overlaps(tree, truths), tree.select().max() + 1))
            abo, covering, selected = np.mean(scores, axis=0)
            print(
                f"from {method.__name__:7} connected={connected!s:5} "
                f"abo {abo:.3f}  covering {covering:.3f}  selected regions {selected:.0f}"
            )


def speed(samples):
    images = [(image, bass_rs.segment(image)) for image, _ in samples[:10]]
    for threads in (1, 2):
        times = [
            milliseconds(
                partial(bass_rs.segment, image, threads=threads),
                partial(bass_rs.hierarchy, image, labels, threads=threads),
                partial(bass_rs.region_graph, labels, image, threads=threads),
                repeats=15,
            )
            for image, labels in images
        ]
        segment, hierarchy, graph = np.mean(times, axis=0)
        print(f"threads={threads}: {segment=:.2f}  {hierarchy=:.2f}  region_{graph=:.2f} ms")
    peer = milliseconds(partial(rag_mean_color, *images[0]), repeats=2)[0]
    print(f"scikit-image's rag_mean_color: {peer:.0f} ms")


def growth(samples):
    """Leaves of 36 pixels, either side by side or as specks inside one large region."""
    mosaic = np.tile(samples[0][0], (6, 6, 1))
    for side in (100, 316):
        image = np.ascontiguousarray(mosaic[: 6 * side, : 6 * side])
        squares = np.arange(side * side).reshape(side, side).repeat(6, 0).repeat(6, 1)
        inside = np.arange(6 * side) % 6 < 4
        specks = np.where(np.outer(inside, inside), squares + 1, 0)
        for name, labels in (("squares", squares), ("specks", specks)):
            for connected in (False, True):
                group = partial(bass_rs.hierarchy, image, labels, connected=connected, threads=1)
                tree = group()
                grouping, selecting = milliseconds(group, tree.select, repeats=3)
                print(
                    f"{tree.n_leaves:6} {name:7} connected={connected!s:5} {tree.n_levels} levels, "
                    f"hierarchy {grouping:.0f} ms, select {selecting:.0f} ms"
                )


def main():
    parts = {part.__name__: part for part in (quality, speed, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds500", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    samples = list(read_samples(arguments.bsds500, arguments.split))
    if not samples:
        parser.error(f"no photographs in {arguments.bsds500 / 'images' / arguments.split}")
    for name in [arguments.only] if arguments.only else parts:
        parts[name](samples)


if __name__ == "__main__":
    main()
