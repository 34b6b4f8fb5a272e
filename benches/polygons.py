"""`geo.polygons` beside rasterio's tracing alone, on 100,000 superpixels of 10 megapixels.

python benches/polygons.py
"""

import time
from collections import deque
from statistics import median

import numpy as np
from rasterio import features
from skimage import data

import bass_rs


def main():
    image = np.pad(data.immunohistochemistry(), ((0, 2650), (0, 2650), (0, 0)), "reflect")
    labels = bass_rs.segment(image, 100_000)
    calls = {
        "rasterio, shapes dropped": lambda: deque(features.shapes(labels), maxlen=0),
        "rasterio, shapes in a list": lambda: list(features.shapes(labels)),
        "polygons": lambda: bass_rs.geo.polygons(labels),
        "polygons with statistics": lambda: bass_rs.geo.polygons(labels, image=image),
    }
    seconds = {name: [] for name in calls}
    for _ in range(5):
        for name, call in calls.items():
            start = time.process_time()
            call()
            seconds[name].append(time.process_time() - start)
    for name, times in seconds.items():
        print(f"{name:28} {median(times):5.2f} s of CPU time")


if __name__ == "__main__":
    main()
