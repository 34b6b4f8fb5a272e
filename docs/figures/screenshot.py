"""Takes docs/images/napari.jpg. Needs the extra `napari`, and a screen or Xvfb."""

from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtTest import QTest
from skimage import data

from bass_rs.napari._selection import Selection

# A label, the pixel that is clicked, and how often the stroke is grown.
CLICKS = [(2, (145, 290), 5), (5, (220, 430), 2)]


def main() -> None:
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1300, 680)
    viewer.add_image(data.coffee(), name="coffee")
    _, panel = viewer.window.add_plugin_dock_widget("bass-rs")
    panel.size_slider.box.setValue(20)
    panel.paint.click()
    while panel.labeller.busy:
        QTest.qWait(50)
    for label, pixel, growths in CLICKS:
        layer = panel.labeller.bucket.layer
        layer.selected_label = label
        selection = Selection(panel.labeller.result, layer, label, None)
        selection.add(np.array([pixel]))
        for _ in range(growths):
            selection.grow()
    panel.python.click()
    QTest.qWait(500)
    viewer.reset_view()
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    path = Path(__file__).resolve().parent.parent / "images" / "napari.jpg"
    picture.save(path, quality=82, subsampling=0, optimize=True)
    viewer.close()


if __name__ == "__main__":
    main()
