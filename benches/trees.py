"""The time that `hierarchy` takes, and how alike a scale is in a scene and in its crops.

python benches/trees.py BSDS500
"""

import time

import dask
import dask.array as da
import numpy as np
from bsds import Photograph, mosaic, parser, photographs
from timing import milliseconds, peak_bytes

import bass_rs

# The photographs along each side of a mosaic, and its leaves.
SIZES = (1, 500), (1, 1500), (1, 5000), (9, 10_000), (9, 40_000), (9, 120_000), (9, 400_000)
LARGEST = 14, 1_000_000
FORMS = {
    "8-bit colour": lambda rgb: rgb,
    "grey": lambda rgb: rgb[..., 1],
    "four bands": lambda rgb: np.dstack([rgb, rgb[..., 0] // 2 + rgb[..., 2] // 3]),
}


def speed(image: np.ndarray, count: int) -> None:
    """By processor time on one thread."""
    leaves = bass_rs.segment(image, count)
    calls = {
        "segment": lambda _: bass_rs.segment(image, count, threads=1),
        "tree": lambda _: bass_rs.hierarchy(image, leaves, threads=1),
    }
    own, tree = milliseconds(
        calls, [0], 3 if count > 5000 else 21, clock=time.process_time
    ).values()
    print(
        f"{leaves.size / 1e6:5.2f} megapixels, {count:9,} leaves: {tree:6.0f} ms, "
        f"{tree / own:.1f} times segment's, {1e3 * tree / count:.1f} µs a leaf"
    )


def by_blocks(image: np.ndarray) -> None:
    leaves = bass_rs.segment(image, area=300)
    lazy = da.from_array(leaves, 1024)
    calls = {
        "in memory": lambda _: bass_rs.hierarchy(image, leaves, threads=1),
        "by blocks": lambda _: bass_rs.hierarchy(image, lazy),
    }
    with dask.config.set(scheduler="synchronous"):
        for name, taken in milliseconds(calls, [0], 3, clock=time.process_time).items():
            each = peak_bytes(lambda name=name: calls[name](0)) / (leaves.max() + 1)
            print(f"{leaves.max() + 1:,} leaves {name}: {taken:.0f} ms, {each:.0f} bytes a leaf")


def crops(photos: list[Photograph]) -> None:
    """The length of the borders in each photograph alone, over that in a column of them."""
    wide = [photo.image[:320] for photo in photos if photo.image.shape[0] == 321]
    for name, form in FORMS.items():
        scene = form(np.vstack(wide))
        leaves = bass_rs.segment(scene, area=300)
        whole = bass_rs.hierarchy(scene, leaves).cut(scale=0.5)
        ratios = []
        for image, own, seen in zip(
            *(np.split(it, len(wide)) for it in (scene, leaves, whole)), strict=True
        ):
            alone = bass_rs.hierarchy(image, own).cut(scale=0.5)
            ratios.append(bass_rs.borders(alone).sum() / bass_rs.borders(seen).sum())
        factors = np.exp(np.abs(np.log(ratios)))
        print(
            f"{name}: off by a factor of {np.median(factors):.2f}, and {factors.max():.2f} at most"
        )


def main() -> None:
    photos = photographs(parser(__doc__).parse_args())
    crops(photos)
    for side, count in *SIZES, LARGEST:
        speed(mosaic(photos, side), count)
    by_blocks(mosaic(photos, LARGEST[0]))


if __name__ == "__main__":
    main()
