"""The time of `propagate`, over that of `segment` at the same count and of a random walker.

python benches/strokes_time.py BSDS500 --fields FIELDS MORE_FIELDS
"""

import time

import numpy as np
from objects import options
from skimage.segmentation import random_walker
from strokes import Scene, crosses, read_scenes
from timing import milliseconds

import bass_rs
from bass_rs import _core

WALKED = ("abdomen-3d", "hippocampus-3d", "noisy-nuclei-3d")


def ratio(scene: Scene, marks: np.ndarray, count: int, threads: int) -> float:
    given = {"n_segments": count, "threads": threads, **scene.layout}
    methods = {
        "segment": lambda image: bass_rs.segment(image, **given),
        "propagate": lambda image: bass_rs.propagate(image, marks, **given),
    }
    clock = time.process_time if threads == 1 else time.perf_counter
    found = milliseconds(methods, [scene.image] * 2, 3, 0.01, clock)
    return found["propagate"] / found["segment"]


def against_walker(scene: Scene, marks: np.ndarray) -> float:
    spacing = np.divide(scene.spacing, min(scene.spacing))
    ours = {"ours": lambda image: bass_rs.propagate(image, marks, **scene.layout)}
    walker = {"walker": lambda image: random_walker(image, marks, spacing=spacing)}
    return (
        milliseconds(walker, [scene.image], 1)["walker"]
        / milliseconds(ours, [scene.image], 3)["ours"]
    )


def main() -> None:
    print(f"{'':16} at the default count on 1 thread and on 2, and then at 500")
    rows = []
    for folder, (scene, *_) in read_scenes(options(__doc__).parse_args()).items():
        marks = crosses(scene.truth)
        usual = round(marks.size / _core.Canvas.usual_area(marks.size, marks.ndim == 3))
        rows.append([ratio(scene, marks, n, threads) for n in (usual, 500) for threads in (1, 2)])
        print(f"{folder.name:16}", *(f"{value:.2f}" for value in rows[-1]), flush=True)
        if folder.name in WALKED:
            print(f"  random_walker takes {against_walker(scene, marks):.0f} times as long")
    for summary in np.median, np.max:
        print(f"{summary.__name__:16}", *(f"{value:.2f}" for value in summary(rows, axis=0)))


if __name__ == "__main__":
    main()
