"""The napari plugin on a megapixel: how soon it shows new borders, and a new prediction.

xvfb-run --auto-servernum --server-args "-screen 0 1400x900x24" python benches/plugin.py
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


def stroke(panel, turn):
    """Return the seconds that the mask takes alone, and until the layer has it."""
    predictor, column = panel.labeller.predictor, 30 + 60 * turn
    before, start = predictor.prediction, time.perf_counter()
    rows = np.arange(100, 900)
    predictor.strokes.data_setitem((rows, np.full_like(rows, column)), 1 + turn % 4)
    while predictor.prediction is before:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    in_layer = time.perf_counter() - start
    settle(panel)
    start = time.perf_counter()
    panel.labeller.result.propagate(predictor.strokes.data)
    return time.perf_counter() - start, in_layer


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
    panel.predict.click()
    settle(panel)
    alone, in_layer = np.median([stroke(panel, turn) for turn in range(MOVES)], axis=0)
    print(
        f"After a stroke, the mask takes {alone:.3f} s, and is in the layer after {in_layer:.3f} s"
    )
    viewer.close()


if __name__ == "__main__":
    main()
