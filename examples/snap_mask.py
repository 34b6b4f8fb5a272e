"""Snap a network's coarse mask to the image's edges, by pooling its scores over superpixels.

pip install scikit-image
python examples/snap_mask.py
"""

import numpy as np
from skimage import data, io, transform

import bass_rs

STRIDE = 16

# A scene whose true mask is known: a horse cut from one photograph, on another.
truth = ~data.horse()[:320]
image = np.where(truth[..., None], data.coffee()[:320, :400], data.rocket()[:320, :400])

# In place of a network: noisy scores for two classes, on a grid 16 times coarser.
shares = transform.downscale_local_mean(truth, STRIDE)
scores = np.stack([1 - shares, shares]) + np.random.default_rng(0).normal(0, 0.1, (2, 20, 25))

labels = bass_rs.segment(image, 250)
snapped = bass_rs.paint(labels, bass_rs.pool(labels, scores, channel_axis=0).argmax(axis=1))
enlarged = transform.resize(scores, (2, *truth.shape)).argmax(axis=0)

for name, mask in [("enlarged", enlarged), ("snapped", snapped)]:
    print(f"{name}: intersection over union {(mask & truth).sum() / (mask | truth).sum():.3f}")
pictures = [bass_rs.draw.boundaries(image, mask) for mask in (enlarged, snapped)]
io.imsave("snapped_mask.png", np.hstack(pictures))
