"""Draw docs/images/tiles.jpg: the superpixels that exist after each phase of `segment_tiled`."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import bass_rs

SIDE, GRID = 100, 3

image = data.astronaut()[: SIDE * GRID, 70 : 70 + SIDE * GRID]
labels = bass_rs.segment_tiled(image, area=250, tile_size=SIDE).compute()
row, column = np.divmod(labels % GRID**2, GRID)  # Each tile's labels share a remainder.
phase = 2 * (row % 2) + column % 2

panels = []
for last in range(4):
    panel = bass_rs.draw.boundaries(image, np.where(phase <= last, labels, -1))
    panel[phase > last] = image[phase > last] // 4
    if last < 3:
        panel[SIDE::SIDE] = panel[:, SIDE::SIDE] = (0, 200, 255)
    panels.append(np.pad(panel, ((0, 0), (4, 4), (0, 0)), constant_values=255))
target = Path(__file__).parents[1] / "images" / "tiles.jpg"
Image.fromarray(np.hstack(panels)).save(target, quality=80)
