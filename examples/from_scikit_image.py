"""Move a scikit-image pipeline from `slic` to `bass_rs.segment`; only the one call changes.

pip install scikit-image
python examples/from_scikit_image.py
"""

import numpy as np
from skimage import color, data, graph, io, segmentation, util

import bass_rs

image = data.coffee()

before = segmentation.slic(image, n_segments=400, compactness=10)
after = bass_rs.segment(image, n_segments=400, start_label=1)

pictures = []
for name, labels in [("slic", before), ("bass", after)]:
    regions = graph.cut_threshold(labels, graph.rag_mean_color(image, labels), 20, in_place=False)
    averaged = color.label2rgb(labels, image, kind="avg")
    error = np.sqrt(np.mean((averaged - image.astype(float)) ** 2))
    print(
        f"{name}: {labels.max()} superpixels, colour error {error:.1f}, "
        f"{len(np.unique(regions))} regions"
    )
    pictures.append(segmentation.mark_boundaries(image, labels))

io.imsave("slic_and_bass.png", util.img_as_ubyte(np.hstack(pictures)))
