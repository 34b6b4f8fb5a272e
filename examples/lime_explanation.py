"""Explain a model's score by LIME: hide superpixels at random, and fit a linear model to it.

pip install scikit-image
python examples/lime_explanation.py

The package `lime` takes the same superpixels, as `segmentation_fn=lambda x: segment(x, 80)`.
"""

import numpy as np
from skimage import data, feature, io

import bass_rs

image = data.astronaut()[::2, ::2]
face = image[36:84:2, 90:134:2].mean(axis=2)


def model(picture: np.ndarray) -> float:
    """Stands in for a classifier: how well any part of the picture matches the face."""
    return feature.match_template(picture[::2, ::2].mean(axis=2), face).max()


labels = bass_rs.segment(image, 80)
shown = np.random.default_rng(0).random((250, 80)) < 0.7
scores = np.array([model(np.where(row[labels, None], image, 128)) for row in shown])

# Least squares, in which the samples that are most like the image count most.
closeness = np.exp(-(((1 - shown.mean(axis=1)) / 0.5) ** 2))
design = np.column_stack([shown, np.ones(len(shown))])
effects = np.linalg.lstsq(design * closeness[:, None], scores * closeness, rcond=None)[0][:-1]

best = np.argsort(-effects)[:3]
for label, (row, column) in zip(best, bass_rs.region_graph(labels).centroids[best], strict=True):
    print(f"superpixel {label} at row {row:.0f}, column {column:.0f} adds {effects[label]:.3f}")
decisive = np.isin(labels, best)
picture = np.where(decisive[..., None], image, image // 3)
picture[bass_rs.borders(decisive, outline=True)] = (255, 255, 0)
io.imsave("explanation.png", picture)
