"""The ids of `track` under synthetic motion: ``python benches/video.py BSDS500``."""

import itertools
import time
from collections import deque

import numpy as np
from bsds import parser, photographs
from timing import milliseconds

import bass_rs

NOISE = 2
SPEED = 2
PAN = 100


def noisy(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (image + rng.normal(0, NOISE, image.shape)).round().clip(0, 255).astype(np.uint8)


def window(array: np.ndarray, frame: int) -> np.ndarray:
    return np.ascontiguousarray(array[:, SPEED * frame :][:, : array.shape[1] - SPEED * PAN])


def error(labels: np.ndarray, truths: list[np.ndarray]) -> float:
    return bass_rs.metrics.evaluate(labels, truths)["ue"]


TIMED = {
    "track": lambda frames: deque(bass_rs.track(frames, threads=1), maxlen=0),
    "fresh": lambda frames: [bass_rs.segment(frame, threads=1) for frame in frames],
}


def main() -> None:
    arguments = parser(__doc__).parse_args()
    rng = np.random.default_rng(0)
    wide = [photo for photo in photographs(arguments) if photo.image.shape[1] == 481][:20]
    rows = []
    for (image, truths), (other, other_truths) in itertools.pairwise(wide):
        still = [noisy(image, rng) for _ in range(12)]
        pan = [window(image, frame) for frame in range(PAN + 1)]
        kept, panned = list(bass_rs.track(still, threads=1)), list(bass_rs.track(pan, threads=1))
        *_, after_cut = bass_rs.track(still[:3] + [other] * 4)
        last_truths = [window(truth, PAN) for truth in truths]
        row = {
            "ids kept, still": np.mean([a == b for a, b in itertools.pairwise(kept)]),
            "ids kept, pan": np.mean(
                [a[:, SPEED:] == b[:, :-SPEED] for a, b in itertools.pairwise(panned)]
            ),
            "error after the pan, tracked": error(panned[-1], last_truths),
            "error after the pan, fresh": error(bass_rs.segment(pan[-1]), last_truths),
            "error after a cut, tracked": error(after_cut, other_truths),
            "error after a cut, fresh": error(bass_rs.segment(other), other_truths),
        }
        for name, frames in (("still", still * 3), ("pan", pan[:36])):
            times = milliseconds(TIMED, [frames], repeats=2, clock=time.process_time)
            row[f"time against fresh, {name}"] = times["track"] / times["fresh"]
        rows.append(row)
    for name in rows[0]:
        values = [row[name] for row in rows]
        print(f"{name:30} {np.mean(values):.4f}  ({min(values):.3f} to {max(values):.3f})")


if __name__ == "__main__":
    main()
