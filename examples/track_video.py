"""Mark an object in the first frame of a video file, and write the clip with that object tinted.

    python track_video.py [CLIP LEFT TOP RIGHT BOTTOM]

The object is the ellipse inside that box. Without arguments, the script first makes a clip in which
a face drifts over a moving background. It needs PyAV: `pip install av`.
"""

import sys
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import tee
from pathlib import Path

import av
import numpy as np

import bass_rs

TARGET = Path("out/tinted.mp4")
TINT = np.array([0, 255, 120], np.uint8)
USUAL_RATE = Fraction(25)
COUNT = 200  # Larger superpixels keep their ids longer, and smaller ones fit thinner objects.

Box = tuple[int, ...]


def ellipse(shape: tuple[int, ...], box: Box) -> np.ndarray:
    left, top, right, bottom = box
    y, x = np.ogrid[: shape[0], : shape[1]]
    across, down = (2 * x - left - right) / (right - left), (2 * y - top - bottom) / (bottom - top)
    return across**2 + down**2 < 1


def tinted(frames: Iterable[np.ndarray], box: Box) -> Iterator[np.ndarray]:
    shown, tracked = tee(frames)
    ids = None
    for frame, labels in zip(shown, bass_rs.track(tracked, COUNT), strict=True):
        if ids is None:  # The superpixels that lie mostly inside the mark.
            inside = np.bincount(labels.ravel(), ellipse(labels.shape, box).ravel())
            ids = np.flatnonzero(inside > np.bincount(labels.ravel()) / 2)
        yield np.where(np.isin(labels, ids)[..., None], frame // 2 + TINT // 2, frame)


def write(path: Path, frames: Iterable[np.ndarray], rate: Fraction) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", rate)
        for index, frame in enumerate(frames):
            if index == 0:  # The codec needs even sides.
                stream.height, stream.width = (side + side % 2 for side in frame.shape[:2])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())


def sample_clip() -> tuple[Path, Box]:
    from skimage import data

    scene, face = data.coffee(), data.astronaut()[30:190, 160:290]
    outline = ellipse(face.shape, (0, 0, 130, 160))
    frames = [scene[:, 4 * t : 4 * t + 480].copy() for t in range(30)]
    for t, frame in enumerate(frames):
        frame[40 + 5 * t :, 30 + 9 * t :][:160, :130][outline] = face[outline]
    path = TARGET.with_name("sample.mp4")
    write(path, frames, USUAL_RATE)
    return path, (30, 40, 160, 200)


def main() -> None:
    if len(sys.argv) not in (1, 6):
        sys.exit(__doc__)
    TARGET.parent.mkdir(exist_ok=True)
    path, box = (sys.argv[1], tuple(map(int, sys.argv[2:]))) if sys.argv[1:] else sample_clip()
    with av.open(path) as container:
        stream = container.streams.video[0]
        frames = (frame.to_ndarray(format="rgb24") for frame in container.decode(stream))
        write(TARGET, tinted(frames, box), stream.average_rate or USUAL_RATE)
    print(f"wrote {TARGET}")


if __name__ == "__main__":
    main()
