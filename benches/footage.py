"""How well the ids of `track` follow real objects: ``python benches/footage.py VIDEO``.

VIDEO has a folder for each clip, with a JPEG for each frame and a PNG of the object's mask.
The comparison with optical flow needs OpenCV.
"""

import argparse
import time
from collections import deque
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from timing import milliseconds

import bass_rs

COUNT = 1000
SPAN = 10
STEP = 5

TIMED = {
    "track": lambda frames: deque(bass_rs.track(frames, COUNT, threads=1), maxlen=0),
    "fresh": lambda frames: [bass_rs.segment(frame, COUNT, threads=1) for frame in frames],
}


def majority(labels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """For each id, whether most of its pixels lie in the mask."""
    return np.bincount(labels.ravel(), np.where(mask, 1, -1).ravel()) > 0


def wrong_pixels(maps: list[np.ndarray], masks: list[np.ndarray]) -> int:
    pairs = zip(maps, masks, strict=True)
    return sum(np.count_nonzero(majority(labels, mask)[labels] != mask) for labels, mask in pairs)


def largest(maps: list[np.ndarray]) -> int:
    return max(np.bincount(labels.ravel()).max() for labels in maps)


def sources(frames: list[np.ndarray]) -> list[np.ndarray]:
    """For each frame but the first, the (x, y) that each pixel came from by optical flow."""
    method = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    grid = np.stack(np.meshgrid(*map(np.arange, greys[0].shape[::-1])), -1, dtype=np.float32)
    return [grid + method.calc(later, earlier, None) for earlier, later in pairwise(greys)]


def measure(clip: Path) -> dict[str, float]:
    frames = [np.array(Image.open(path)) for path in sorted(clip.glob("*.jpg"))]
    masks = [np.array(Image.open(path).convert("L")) > 0 for path in sorted(clip.glob("*.png"))]
    tracked, fresh = list(bass_rs.track(frames, COUNT)), TIMED["fresh"](frames)
    flow, overlaps = sources(frames), []
    for start in range(0, len(frames) - SPAN, STEP):
        chosen, truth = majority(tracked[start], masks[start]), masks[start + SPAN]
        unmoved = flowed = chosen[tracked[start]].astype(np.uint8)
        for source in flow[start : start + SPAN]:
            flowed = cv2.remap(flowed, source, None, cv2.INTER_NEAREST)
        guesses = np.isin(tracked[start + SPAN], np.flatnonzero(chosen)), flowed, unmoved
        overlaps.append([np.sum(guess & truth) / np.sum(guess | truth) for guess in guesses])
    times = milliseconds(TIMED, [frames], repeats=3, clock=time.process_time)
    return dict(zip(("ids", "flow", "unmoved"), np.mean(overlaps, 0), strict=True)) | {
        "error": wrong_pixels(tracked, masks) / wrong_pixels(fresh, masks),
        "largest": largest(tracked) / largest(fresh),
        "cuts": sum(later.min() > earlier.max() for earlier, later in pairwise(tracked)),
        "time": times["track"] / times["fresh"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    clips = sorted(path for path in parser.parse_args().video.iterdir() if path.is_dir())
    rows = {clip.name: measure(clip) for clip in clips}
    columns = list(rows[clips[0].name])
    rows["mean"] = {name: np.mean([row[name] for row in rows.values()]) for name in columns}
    print(" " * 16, *(f"{name:>8}" for name in columns))
    for clip, row in rows.items():
        print(f"{clip:16}", *(f"{value:8.2f}" for value in row.values()))


if __name__ == "__main__":
    main()
