"""Draw docs/images/slic.jpg: two values of compactness, and a mask."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import bass_rs

image = data.coffee()[:, 90:490]
y, x = np.indices(image.shape[:2])
radius = np.hypot(y - 200, x - 200)
mask = (radius < 130) | (abs(radius - 175) < 15)
dimmed = np.where(mask[..., None], image, image // 4)

panels = [
    bass_rs.draw.boundaries(image, bass_rs.slic(image, 150)),
    bass_rs.draw.boundaries(image, bass_rs.slic(image, 150, compactness=60)),
    bass_rs.draw.boundaries(dimmed, bass_rs.slic(image, 150, mask=mask)),
]
gap = np.full((len(image), 8, 3), 255, np.uint8)
picture = np.hstack([panels[0], gap, panels[1], gap, panels[2]])
Image.fromarray(picture).save(Path(__file__).parent.parent / "images" / "slic.jpg", quality=80)
