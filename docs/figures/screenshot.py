"""Takes docs/images/napari.jpg. Needs the extra `napari`, and a screen or Xvfb."""

from itertools import pairwise
from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtTest import QTest
from skimage import data

# A label, and the corners of a stroke.
STROKES = [
    (1, [(20, 20), (120, 40), (385, 30), (393, 150)]),
    (1, [(30, 480), (150, 570), (330, 480), (393, 400), (396, 260)]),
    (2, [(150, 110), (300, 130), (370, 270), (345, 400), (250, 460), (130, 440)]),
    (2, [(60, 220), (45, 300), (80, 380)]),
    (2, [(250, 220), (260, 290), (280, 360)]),
    (3, [(140, 220), (105, 285), (150, 340)]),
]


def main() -> None:
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1300, 680)
    viewer.add_image(data.coffee(), name="coffee")
    _, panel = viewer.window.add_plugin_dock_widget("bass-rs")
    panel.predict.click()
    for label, corners in STROKES:
        for start, end in pairwise(corners):
            for point in np.linspace(start, end, 100):
                panel.labeller.predictor.strokes.paint(point, label)
    while panel.labeller.busy:
        QTest.qWait(50)
    QTest.qWait(500)
    viewer.reset_view()
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    path = Path(__file__).resolve().parent.parent / "images" / "napari.jpg"
    picture.save(path, quality=82, subsampling=0, optimize=True)
    viewer.close()


if __name__ == "__main__":
    main()
