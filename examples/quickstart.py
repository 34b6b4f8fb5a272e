"""Segment a photograph, and write two pictures of the result into out/."""

from pathlib import Path

from skimage import data, io

import bass_rs

image = data.astronaut()
labels = bass_rs.segment(image, 500)

folder = Path("out")
folder.mkdir(exist_ok=True)
io.imsave(folder / "boundaries.png", bass_rs.draw.boundaries(image, labels))
io.imsave(folder / "mean.png", bass_rs.draw.mean_color(image, labels))
print(f"{labels.max() + 1} superpixels: see {folder / 'boundaries.png'} and {folder / 'mean.png'}")
