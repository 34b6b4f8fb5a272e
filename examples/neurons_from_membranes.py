"""Find neurons in a micrograph: superpixels that follow a map of membranes, joined where it is low.

pip install scikit-image
python examples/neurons_from_membranes.py
"""

import numpy as np
from scipy import ndimage, sparse
from skimage import io, segmentation

import bass_rs

random = np.random.default_rng(0)


def smooth_noise(sigma: float) -> np.ndarray:
    noise = ndimage.gaussian_filter(random.normal(size=(320, 320)), sigma)
    return noise / noise.std()


# A synthetic section whose cells are known: dark membranes, organelles as dark, and noise.
truth = segmentation.watershed(smooth_noise(14), connectivity=2)
walls = ndimage.gaussian_filter(bass_rs.borders(truth).astype(float), 1)
organelles = ndimage.gaussian_filter((smooth_noise(3) > 1.3).astype(float), 1)
image = 0.7 - 0.35 * np.maximum(walls, organelles) + 0.08 * smooth_noise(0.5)

# In place of a network or a pixel classifier: a noisy probability of membrane.
membranes = np.clip(0.1 + walls + 0.08 * smooth_noise(1), 0, 1)


def neurons(labels: np.ndarray) -> np.ndarray:
    """Join the weakest borders first, so that doubtful ones are judged over a greater length."""
    for threshold in np.linspace(0.15, 0.4, 11):
        graph = bass_rs.region_graph(labels, edges=membranes)
        first, second = graph.edges[graph.border_strengths < threshold].T
        links = sparse.coo_array((np.ones(len(first)), (first, second)), (len(graph.ids),) * 2)
        labels = bass_rs.paint(
            labels, sparse.csgraph.connected_components(links, directed=False)[1]
        )
    return labels


print(f"truth: {truth.max()} neurons")
pictures = []
for name, edges in [("image alone", None), ("with membranes", membranes)]:
    found = neurons(bass_rs.segment(image, area=300, min_area=80, edges=edges))
    error = bass_rs.metrics.evaluate(found, [truth])["ue"]
    print(f"{name}: {found.max() + 1} neurons, undersegmentation error {error:.3f}")
    pictures.append(bass_rs.draw.boundaries(image, found))
io.imsave("neurons.png", np.hstack(pictures))
