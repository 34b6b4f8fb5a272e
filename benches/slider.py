"""The napari plugin on a megapixel: from a move of the size slider until the new borders are drawn.

xvfb-run --auto-servernum --server-args "-screen 0 1400x900x24" python benches/slider.py
"""

import time
from statistics import median

import napari
import numpy as np
from qtpy.QtCore import QEventLoop
from qtpy.QtWidgets import QApplication
from skimage import data

import bass_rs

TARGET = 0.15
MOVES = 15


def settle(panel):
    loop = QApplication.instance()
    loop.processEvents()
    while panel.labeller.busy:
        loop.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    loop.processEvents()


def move(panel, canvas, place):
    """Return the seconds until the layer has the new labels, and until a frame shows them."""
    before, start = panel.labeller.result, time.perf_counter()
    panel.size_slider.slider.setValue(place)
    while panel.labeller.result is before:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    in_layer = time.perf_counter() - start
    frames = []
    canvas.frameSwapped.connect(count := lambda: frames.append(time.perf_counter() - start))
    while not frames:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    canvas.frameSwapped.disconnect(count)
    settle(panel)
    return in_layer, frames[0]


def segment_alone(image, options):
    start = time.perf_counter()
    bass_rs.segment(image, **options)
    return time.perf_counter() - start


def main():
    image = np.pad(data.astronaut(), ((0, 512), (0, 512), (0, 0)), "reflect")
    viewer = napari.Viewer()
    viewer.window.resize(1300, 800)
    viewer.add_image(image)
    _, panel = viewer.window.add_plugin_dock_widget("bass-rs")
    canvas = viewer.window._qt_viewer.canvas.native
    panel.segment.click()
    settle(panel)

    print(f"Seconds, as medians of {MOVES} moves")
    print(f"size  superpixels  segment alone  in the layer  drawn  slowest  {TARGET} s")
    for size in (100, 32, 16, 10):
        place, times = round(100 * np.log10(size)), []
        for turn in range(MOVES):
            in_layer, drawn = move(panel, canvas, place + 1 - turn % 2)
            result = panel.labeller.result
            times.append((segment_alone(image, result.request.options), in_layer, drawn))
        alone, in_layer, drawn = map(median, zip(*times, strict=True))
        slowest = max(row[2] for row in times)
        seconds = f"{alone:14.3f} {in_layer:13.3f} {drawn:6.3f} {slowest:8.3f}"
        print(f"{size:4} {result.count:12,} {seconds}  {'met' if drawn <= TARGET else 'missed'}")
    viewer.close()


if __name__ == "__main__":
    main()
