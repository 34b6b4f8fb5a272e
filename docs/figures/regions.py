"""Draws the pictures of the pages on regions and on the hierarchy."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import bass_rs
from bass_rs import draw

IMAGES = Path(__file__).resolve().parent.parent / "images"


def save(name, rows):
    """Lay out rows of pictures with white gaps between them."""
    padded = [[np.pad(p, ((3, 3), (3, 3), (0, 0)), constant_values=255) for p in r] for r in rows]
    sheet = np.vstack([np.hstack(row) for row in padded])[3:-3, 3:-3]
    Image.fromarray(sheet).save(IMAGES / f"{name}.jpg", quality=82, subsampling=0, optimize=True)


def main():
    image = np.asarray(Image.fromarray(data.coffee()).resize((420, 280)))
    labels = bass_rs.segment(image)
    tree = bass_rs.hierarchy(image, labels)

    def outlined(labels):
        return draw.boundaries(draw.mean_color(image, labels), labels, color=(255, 255, 255))

    save("regions-draw", [[draw.boundaries(image, labels), draw.mean_color(image, labels)]])
    sizes = np.array(tree.level_sizes)
    levels = [outlined(tree.level(np.abs(sizes - size).argmin())) for size in (150, 40, 10)]
    save("hierarchy-levels", [[image, levels[0]], levels[1:]])
    save("hierarchy-thresholds", [[outlined(tree.select(threshold)) for threshold in (30, 50)]])


if __name__ == "__main__":
    main()
