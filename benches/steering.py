"""What an edge map, objects and limits on area cost in time, and what they do to the error.

The edge map is the mean of a photograph's human borders, blurred by 1 pixel. The objects are its
first human segmentation. Both come from the truth, so their errors show only how well they are
followed.

pip install pillow scikit-image
"""

import time
from typing import NamedTuple

import bsds
import numpy as np
from scipy import ndimage
from skimage import segmentation
from timing import milliseconds

import bass_rs

COUNT = 500


class Case(NamedTuple):
    image: np.ndarray
    truths: list[np.ndarray]
    edges: np.ndarray


def edge_map(truths: list[np.ndarray]) -> np.ndarray:
    drawn = np.mean([segmentation.find_boundaries(truth) for truth in truths], 0)
    return ndimage.gaussian_filter(drawn, 1).clip(0, 1).astype(np.float32)


def segment(case: Case, **options: object) -> np.ndarray:
    return bass_rs.segment(case.image, COUNT, threads=1, **options)


def limited(case: Case) -> np.ndarray:
    mean = case.edges.size / COUNT
    return segment(case, min_area=mean / 4, max_area=2.5 * mean)


METHODS = {
    "plain": segment,
    "edges": lambda case: segment(case, edges=case.edges),
    "within": lambda case: segment(case, within=case.truths[0]),
    "limits of 0.25 and 2.5 times the mean": limited,
    "scikit-image's watershed on the edge map": lambda case: segmentation.watershed(
        case.edges, COUNT
    ),
}


def main() -> None:
    parser = bsds.parser(__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    cases = [Case(*photo, edge_map(photo.truths)) for photo in bsds.photographs(arguments)]
    # Turns on each photograph, and by the processor's clock, so that other load matters little.
    turns = [
        milliseconds(METHODS, [case], arguments.repeats, 0, time.process_time) for case in cases
    ]
    times = {name: np.mean([turn[name] for turn in turns]) for name in METHODS}
    print("| | Count | Undersegmentation error | ms | Against plain |\n|---|---|---|---|---|")
    for name, method in METHODS.items():
        scores = [bass_rs.metrics.evaluate(method(case), case.truths) for case in cases]
        count, error = (np.mean([score[key] for score in scores]) for key in ("k", "ue"))
        ratio = times[name] / times["plain"]
        print(f"| {name} | {count:.0f} | {error:.4f} | {times[name]:.1f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
