"""Track superpixels through a clip, and write out/tracked.gif with a colour for each id.

The clip is a pan over a photograph. Any iterable of frames will do in its place, such as
`imageio.v3.imiter("clip.mp4")`.
"""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import bass_rs

scene = data.coffee()
frames = [scene[:, left : left + 400] for left in range(0, 200, 4)]
palette = np.random.default_rng(0).integers(0, 256, (4096, 3), np.uint8)

pictures, ids_by_frame = [], []
for frame, labels in zip(frames, bass_rs.track(frames, 300), strict=True):
    pictures.append(Image.fromarray(frame // 2 + palette[labels % len(palette)] // 2))
    ids_by_frame.append(set(np.unique(labels)))

target = Path("out/tracked.gif")
target.parent.mkdir(exist_ok=True)
pictures[0].save(target, save_all=True, append_images=pictures[1:], duration=60, loop=0)
lasting = set.intersection(*ids_by_frame)
print(f"{len(lasting)} of 300 ids lasted all {len(frames)} frames: see {target}")
