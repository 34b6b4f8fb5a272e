"""Quality and speed of `hierarchy`, `region_graph`, `measure` and `pool`.

python benches/regions.py BSDS500 [PART...]
"""

import time
from collections.abc import Callable
from functools import partial

import dask
import dask.array as da
import numpy as np
from bsds import Photograph, mosaic, parser, photographs
from scipy import ndimage
from skimage.graph import rag_mean_color
from skimage.measure import regionprops_table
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


def features(samples: list[Photograph]) -> None:
    """`pool` on one thread, against what one would write in NumPy."""
    random = np.random.default_rng(0)
    labels = bass_rs.segment(samples[0].image[:224, :224], 196)
    grid = random.random((384, 16, 16), np.float32)
    cells = np.arange(256).reshape(16, 16).repeat(14, 0).repeat(14, 1)

    def product() -> np.ndarray:
        counts = np.bincount((labels * 256 + cells).ravel(), minlength=196 * 256).reshape(196, 256)
        return counts.astype(np.float32) @ grid.reshape(384, -1).T / counts.sum(1, keepdims=True)

    ours, theirs = cpu_milliseconds([partial(bass_rs.pool, labels, grid, threads=1), product], 50)
    print(f"384 x 16 x 16 features: pool {ours:.2f} ms, matrix product {theirs:.2f} ms")

    def votes(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
        counts = np.bincount((labels * 21 + classes).ravel(), minlength=500 * 21)
        return counts.reshape(500, 21).argmax(axis=1)

    labels, classes = bass_rs.segment(samples[0].image), samples[0].image[..., 0] // 13
    for values in (classes, classes.astype(np.int64)):
        mode = partial(bass_rs.pool, labels, values, "mode", threads=1)
        ours, theirs = cpu_milliseconds([mode, partial(votes, labels, values)], 50)
        print(f"mode of {values.dtype} classes: pool {ours:.2f} ms, bincount {theirs:.2f} ms")


def borders(samples: list[Photograph]) -> None:
    """Drawing them on normalised floats, and their probability, on one thread."""
    for image in (samples[0].image[:224, :224].copy(), samples[0].image, mosaic(samples, 4)):
        labels, floats = bass_rs.segment(image, area=300), (image / 255 - 0.45) / 0.22
        tensor = np.ascontiguousarray(floats.transpose(2, 0, 1), np.float32).transpose(1, 2, 0)
        forms = image, floats.astype(np.float32), tensor, floats
        calls = [partial(bass_rs.draw.boundaries, form, labels, threads=1) for form in forms]
        plain, *others = cpu_milliseconds(calls, 20)
        ratios = ", ".join(f"{other / plain:.2f}" for other in others)
        print(f"{labels.shape}: float32, bands first and float64 take {ratios} times 8 bits")
    calls = {
        call.__name__: partial(call, threads=1)
        for call in (bass_rs.segment, bass_rs.boundary_probability)
    }
    images = [sample.image for sample in samples[:5]]
    fit, draws = milliseconds(calls, images, 3, 0, time.process_time).values()
    print(f"boundary_probability: {draws:.0f} ms, {draws / fit:.0f} times segment")


def measures(samples: list[Photograph]) -> None:
    """`measure` on one thread, against `regionprops_table` for the columns that it has."""
    names = [
        "label",
        "area",
        "centroid",
        "bbox",
        "extent",
        "axis_major_length",
        "axis_minor_length",
    ]
    names += [f"intensity_{name}" for name in ("mean", "std", "min", "max")]
    photograph, large = samples[0].image, mosaic(samples, 4)
    volume = large[:1024, :1024, 0].reshape(64, 128, 128)
    for image, count in (
        (photograph, 50),
        (photograph, 500),
        (large, 500),
        (large, 8000),
        (volume, 1000),
    ):
        axis = None if image is volume else -1
        labels = bass_rs.segment(image, count, channel_axis=axis, start_label=1)
        flat = ["perimeter", "eccentricity", "orientation"] * (labels.ndim == 2)
        ours = partial(bass_rs.measure, labels, image, threads=1)
        others = [partial(ours, groups=group) for group in ("texture", "neighbours")]
        painting = partial(bass_rs.paint, labels, np.ones((count, 3)), threads=1)
        fast, texture, neighbours, paint = cpu_milliseconds([ours, *others, painting], 5)
        (slow,) = cpu_milliseconds([partial(regionprops_table, labels, image, names + flat)], 2)
        print(
            f"{image.shape}, {count} regions: {fast:.1f} ms, {slow / fast:.0f} times as fast; "
            f"texture {texture:.1f} ms, neighbours {neighbours:.1f} ms, paint {paint:.1f} ms"
        )


def blocks(samples: list[Photograph]) -> None:
    """In memory, and in Dask's chunks of 1024 x 1024, on one thread."""
    image = np.tile(mosaic(samples, 4), (3, 2, 1))
    labels = bass_rs.segment(image, area=300)
    lazy = da.from_array(labels, 1024)
    for function in (bass_rs.region_graph, bass_rs.pool, bass_rs.measure):
        with dask.config.set(scheduler="synchronous"):
            calls = [partial(function, it, image, threads=1) for it in (labels, lazy)]
            whole, parts = cpu_milliseconds(calls, 2)
        print(f"{image.shape} {function.__name__}: {whole:.0f} ms, by blocks {parts:.0f} ms")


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
    parts = {
        part.__name__: part
        for part in (quality, speed, pooling, features, measures, blocks, growth, borders)
    }
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    arguments = options.parse_args()
    samples = photographs(arguments)
    for name in arguments.parts:
        parts[name](samples)


if __name__ == "__main__":
    main()
