"""Quality and speed of `hierarchy`, `region_graph` and `pool`.

python benches/regions.py BSDS500 [PART...]
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from bsds import Photograph, mosaic, parser, photographs
from scipy import ndimage
from skimage.graph import rag_mean_color
from timing import milliseconds

import bass_rs


def cpu_milliseconds(calls: list[Callable[[], object]], repeats: int) -> list[float]:
    methods = {str(index): lambda _, call=call: call() for index, call in enumerate(calls)}
    return [*milliseconds(methods, [None], repeats, 0, time.process_time).values()]


def best_overlaps(tree: bass_rs.Hierarchy, truths: list[np.ndarray]) -> np.ndarray:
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


def quality(samples: list[Photograph]) -> None:
    def coarse(labels: np.ndarray, truths: list[np.ndarray]) -> tuple[float, int]:
        crumbs = np.bincount(labels.ravel()) < 0.005 * labels.size
        return bass_rs.metrics.evaluate(labels, truths)["ue"], crumbs.sum()

    for method in (bass_rs.segment, bass_rs.slic):
        for connected in (False, True):
            scores = []
            for image, truths in samples:
                tree = bass_rs.hierarchy(
                    image, method(image), method="pagerank", connected=connected
                )
                scores.append((*best_overlaps(tree, truths), *coarse(tree.cut(12), truths)))
            abo, covering, error, crumbs = np.mean(scores, axis=0)
            print(
                f"from {method.__name__:7} connected={connected!s:5} abo {abo:.3f}  "
                f"covering {covering:.3f}  cut(12): error {error:.3f}  crumbs {crumbs:.2f}"
            )
    error, crumbs = np.mean(
        [coarse(bass_rs.segment(image, 12), truths) for image, truths in samples], 0
    )
    print(f"segment(image, 12): error {error:.3f}  crumbs {crumbs:.2f}")


def speed(samples: list[Photograph]) -> None:
    pairs = [(image, bass_rs.segment(image)) for image, _ in samples[:10]]
    for threads in (1, 2):
        calls = {
            "segment": lambda pair, n=threads: bass_rs.segment(pair[0], threads=n),
            "hierarchy": lambda pair, n=threads: bass_rs.hierarchy(*pair, threads=n),
            "region_graph": lambda pair, n=threads: bass_rs.region_graph(*pair[::-1], threads=n),
        }
        times = milliseconds(calls, pairs, repeats=15)
        print(f"{threads=}:", *(f"{name} {taken:.2f} ms" for name, taken in times.items()))
    peer = milliseconds({"peer": lambda pair: rag_mean_color(*pair)}, pairs[:2], 2)["peer"]
    print(f"scikit-image's rag_mean_color: {peer:.0f} ms")


def pooling(samples: list[Photograph]) -> None:
    """How many times as fast on one thread as SciPy, which takes one band at a time."""
    peers = {
        "mean": ndimage.mean,
        "sum": ndimage.sum_labels,
        "min": ndimage.minimum,
        "max": ndimage.maximum,
        "median": ndimage.median,
    }
    for image, count, repeats in ((samples[0].image, 500, 25), (mosaic(samples, 4), 8000, 3)):
        labels, index = bass_rs.segment(image, count), np.arange(count)
        grey = image.mean(axis=2, dtype=np.float32)
        for name, values in (("8-bit RGB", image), ("float32 grey", grey)):
            bands, ratios = np.moveaxis(np.atleast_3d(values), 2, 0), []
            for how, peer in peers.items():
                ours = partial(bass_rs.pool, labels, values, how, threads=1)
                theirs = [partial(peer, band, labels, index) for band in bands]
                fast, *slow = cpu_milliseconds([ours, *theirs], repeats)
                ratios.append(f"{how} {sum(slow) / fast:.1f}")
            print(f"{labels.shape} {name}:", ", ".join(ratios), flush=True)


def growth(samples: list[Photograph]) -> None:
    """Leaves side by side, as specks inside one large region, and as the islands of a mask."""
    tiled = np.tile(samples[0][0], (6, 6, 1))
    for side in (100, 316):
        image = np.ascontiguousarray(tiled[: 6 * side, : 6 * side])
        squares = np.arange(side * side).reshape(side, side).repeat(6, 0).repeat(6, 1)
        inside = np.arange(6 * side) % 6 < 4
        specks = np.where(np.outer(inside, inside), squares + 1, 0)
        for name, labels in (("squares", squares), ("specks", specks), ("islands", specks - 1)):
            for connected in (False, True):
                group = partial(bass_rs.hierarchy, image, labels, connected=connected, threads=1)
                tree = group()
                grouping, selecting = cpu_milliseconds([group, tree.select], 3)
                print(
                    f"{tree.n_leaves:6} {name:7} connected={connected!s:5} {tree.n_levels} levels, "
                    f"hierarchy {grouping:.0f} ms, select {selecting:.0f} ms"
                )


def main() -> None:
    parts = {part.__name__: part for part in (quality, speed, pooling, growth)}
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    arguments = options.parse_args()
    samples = photographs(arguments)
    for name in arguments.parts:
        parts[name](samples)


if __name__ == "__main__":
    main()
