"""Segment a slide from Zarr to Zarr, on its tissue only, then draw a detail across four tiles.

python examples/tiled_zarr.py
"""

import dask.array as da
import numpy as np
from skimage import data, io

import bass_rs

# A stand-in for a real slide: stained tissue on blank glass.
tissue = np.pad(data.immunohistochemistry(), ((0, 768), (0, 768), (0, 0)), mode="reflect")
glass = np.pad(tissue, ((128, 128), (128, 128), (0, 0)), constant_values=255)
da.from_array(glass, chunks=(512, 512, 3)).to_zarr("slide.zarr", overwrite=True)

slide = da.from_zarr("slide.zarr")
labels = bass_rs.segment_tiled(slide, area=400, mask=slide.min(axis=2) < 255)
labels.to_zarr("slide.labels.zarr", overwrite=True)

stored = da.from_zarr("slide.labels.zarr")
print(np.count_nonzero(da.unique(stored).compute() >= 0), "superpixels in slide.labels.zarr")

detail = np.s_[824:1224, 824:1224]
picture = bass_rs.draw.boundaries(slide[detail].compute(), stored[detail].compute())
io.imsave("slide.detail.png", picture)
