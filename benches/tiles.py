"""The error of tiles, and whether their seams show: ``python benches/tiles.py BSDS500``."""

import numpy as np
from bsds import parser, photographs

import bass_rs

COUNT, TILE = 500, 128


def whole(image: np.ndarray) -> np.ndarray:
    return bass_rs.segment(image, COUNT)


def tiled(image: np.ndarray) -> np.ndarray:
    area = image[..., 0].size / COUNT
    return bass_rs.segment_tiled(image, area, tile_size=TILE).compute()


def on_seams(labels: np.ndarray) -> float:
    """How often a border lies between two tiles, over how often it lies elsewhere."""
    lines = [(np.diff(each, axis=0) != 0).mean(axis=1) for each in (labels, labels.T)]
    seams = np.concatenate([each[TILE - 1 :: TILE] for each in lines])
    return seams.mean() / np.concatenate(lines).mean()


def main() -> None:
    photos = photographs(parser(__doc__).parse_args())
    for method in whole, tiled:
        maps = [(method(image), truths) for image, truths in photos]
        rows = [bass_rs.metrics.evaluate(*each) | {"seams": on_seams(each[0])} for each in maps]
        print(method.__name__, *(f"{key} {np.mean([r[key] for r in rows]):.4g}" for key in rows[0]))


if __name__ == "__main__":
    main()
