"""The napari plugin in a real window, driven by the X server's mouse and keyboard."""

import itertools
import os
import subprocess
import time

import numpy as np
import pytest

if not os.environ.get("PRIVATE_DISPLAY"):
    pytest.skip("moves the mouse: set PRIVATE_DISPLAY=1 under Xvfb", allow_module_level=True)

import napari
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QPoint
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QWidget

import bass_rs

assert_equal = np.testing.assert_array_equal


class Desk:
    def __init__(self, viewer):
        self.viewer, self.canvas = viewer, viewer.window._qt_viewer.canvas.native
        self.dock, self.panel = viewer.window.add_plugin_dock_widget("bass-rs")
        self.labeller = self.panel.labeller

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition() or self.labeller.busy:
            assert time.monotonic() < deadline
            QTest.qWait(10)

    def settle(self):
        """Wait until no widget moves any more."""
        window, before, now = self.canvas.window(), None, []
        assert QTest.qWaitForWindowExposed(window, 30_000)
        while now != before:
            QTest.qWait(100)
            before, now = now, [w.geometry() for w in (self.dock, *self.dock.findChildren(QWidget))]

    def send(self, *words):
        subprocess.run(["xdotool", *map(str, words)], check=True)
        QTest.qWait(40)

    def point_at(self, widget, x, y):
        place = widget.mapToGlobal(QPoint(round(x), round(y)))
        self.send("mousemove", place.x(), place.y())

    def press(self, button):
        self.settle()
        self.point_at(button, button.width() / 2, button.height() / 2)
        self.send("click", 1)

    def hover(self, row, column):
        """The camera's centre is in the middle of the canvas."""
        camera = self.viewer.scene.camera
        y, x = np.subtract((row, column), camera.center[-2:]) * camera.zoom
        self.point_at(self.canvas, self.canvas.width() / 2 + x, self.canvas.height() / 2 + y)

    def border_pixels(self):
        """How many pixels of the canvas the superpixels change."""
        shown = self.viewer.screenshot(flash=False)
        self.labeller.layer.visible = False
        hidden = self.viewer.screenshot(flash=False)
        self.labeller.layer.visible = True
        return (shown != hidden).any(axis=2).sum()

    def open(self, data, **options):
        self.settle()
        layer = self.viewer.add_image(data, **options)
        self.until(lambda: self.panel.image.layer() is layer)
        return layer

    def start_painting(self):
        self.press(self.panel.paint)
        self.until(lambda: self.labeller.bucket and self.labeller.result)
        self.settle()
        self.viewer.reset_view()
        return self.viewer.layers.selection.active


@pytest.fixture(scope="module")
def viewer():
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1200, 800)
    yield viewer
    viewer.close()


@pytest.fixture
def desk(viewer):
    """napari turns an exception in a callback into a notification."""
    with notification_manager:
        notification_manager.records.clear()
        desk = Desk(viewer)
        yield desk
        viewer.window.remove_dock_widget("all")
        viewer.dims.ndisplay = 2
        viewer.layers.clear()
        assert not [r.message for r in notification_manager.records if r.severity == "error"]


def test_dragging_a_slider_redraws_the_borders(desk, rgb):
    desk.open(rgb)
    desk.press(desk.panel.segment)
    desk.until(lambda: desk.labeller.result)
    first, size = desk.border_pixels(), desk.panel.size_slider
    slider, before = size.slider, size.value()
    share = (slider.value() - slider.minimum()) / (slider.maximum() - slider.minimum())
    handle = 8 + share * (slider.width() - 16)
    desk.point_at(slider, handle, slider.height() / 2)
    desk.send("mousedown", 1)
    desk.point_at(slider, handle + slider.width() / 5, slider.height() / 2)
    desk.until(lambda: size.value() > 2 * before)
    labels, second = desk.viewer.layers["superpixels"].data, desk.border_pixels()
    desk.send("mouseup", 1)
    assert_equal(labels, bass_rs.segment(rgb, area=round(size.value() ** 2), start_label=1))
    assert 0 < second < 0.8 * first
    assert desk.panel.status.text() == f"{labels.max()} superpixels"

    desk.press(desk.panel.python)
    desk.until(desk.panel.code.isVisible)
    names = {"viewer": desk.viewer}
    exec(desk.panel.code.toPlainText(), names)
    assert_equal(names["labels"], labels)
    desk.press(desk.panel.table)
    desk.until(lambda: len(desk.viewer.window.dock_widgets) == 2)
    assert len(desk.viewer.layers.selection.active.features) == labels.max() + 1


def test_mouse_and_keys_paint(desk, rgb):
    desk.open(rgb)
    layer = desk.start_painting()
    labels, centre = desk.labeller.layer.data, desk.viewer.scene.camera.center
    desk.hover(40, 50)
    desk.send("click", 1)
    desk.until(layer.data.any)
    clicked = labels == labels[40, 50]
    assert_equal(layer.data, clicked)

    desk.send("key", "g")
    desk.until(lambda: layer.data.sum() > clicked.sum())
    desk.send("key", "shift+g")
    desk.until(lambda: np.array_equal(layer.data, clicked))

    desk.hover(70, 10)
    desk.send("mousedown", 1)
    desk.hover(70, 100)
    desk.send("mouseup", 1)
    desk.until(lambda: layer.data[70, 100])
    assert_equal(layer.data, clicked | np.isin(labels, labels[70, 10:101]))
    assert desk.viewer.scene.camera.center == centre
    desk.send("key", "ctrl+z")
    desk.until(lambda: np.array_equal(layer.data, clicked))

    desk.send("keydown", "space", "mousedown", 1)
    columns = itertools.cycle((90, 80))  # A busy napari drops moves.
    desk.until(lambda: desk.hover(60, next(columns)) or desk.viewer.scene.camera.center != centre)
    desk.send("mouseup", 1, "keyup", "space")
    desk.until(lambda: layer.mode == "fill")
    assert_equal(layer.data, clicked)
    desk.hover(40, 50)
    desk.send("click", 3)
    desk.until(lambda: not layer.data.any())

    desk.viewer.window.remove_dock_widget(desk.dock)
    assert layer.mode == "pan_zoom"
    assert desk.viewer.layers["superpixels"].editable


def test_the_superpixels_follow_the_view_of_a_multiscale_layer(desk, photograph):
    full = np.tile(photograph, (16, 16, 1))
    desk.open([full, full[::4, ::4], full[::16, ::16]], multiscale=True)
    desk.press(desk.panel.segment)
    desk.until(lambda: desk.labeller.result)
    layer = desk.viewer.layers["superpixels"]
    assert layer.scale[0] > 1
    desk.viewer.scene.camera.center, desk.viewer.scene.camera.zoom = (3000, 1000), 4
    desk.until(lambda: layer.scale[0] == 1)
    (top, left), (height, width) = layer.translate.astype(int), layer.data.shape
    assert top < 3000 < top + height < top + 300
    assert left < 1000 < left + width < left + 300
    visible = full[top : top + height, left : left + width]
    assert_equal(layer.data, bass_rs.segment(visible, area=24**2, start_label=1))


def test_a_volume_is_painted_in_a_plane_and_in_the_3d_view(desk):
    volume = np.zeros((20, 40, 40), np.uint8)
    volume[8:14, 6:14, 24:32] = 200
    volume[11, 6:14, 24:32] = 210
    desk.open(volume, scale=(2, 1, 1))
    layer = desk.start_painting()
    labels = desk.labeller.layer.data
    assert desk.panel.status.text() == f"{labels.max()} supervoxels"
    desk.hover(30, 10)
    desk.send("click", 1)
    desk.until(layer.data.any)
    first = labels == labels[desk.viewer.dims.current_step[0], 30, 10]
    assert_equal(layer.data, first)
    assert first.any(axis=(1, 2)).sum() > 1

    desk.viewer.dims.ndisplay = 3
    desk.settle()
    desk.hover(10, 28)
    desk.send("click", 1)
    desk.until(lambda: layer.data.sum() > first.sum())
    assert_equal(layer.data, first | (labels == labels[11, 10, 28]))


def test_bad_input_shows_a_notification(desk, rgb):
    desk.open(rgb)
    desk.viewer.add_labels(np.ones((9, 9), int), name="small")
    desk.until(lambda: desk.panel.mask_layer.count() == 2)
    desk.panel.mask_layer.setCurrentText("small")
    desk.press(desk.panel.segment)
    desk.until(lambda: desk.labeller.problem)
    assert "'small' does not cover the image" in notification_manager.records.pop().message
    desk.viewer.layers.remove("small")
    desk.until(lambda: desk.labeller.result)


@pytest.mark.parametrize("depth", [(), (9,)], ids=["image", "volume"])
def test_the_mask_follows_the_brush_and_is_accepted(desk, depth):
    truth = np.ones((*depth, 80, 110), int)
    truth[..., 10:35, 10:45] = truth[..., 45:70, 60:100] = 2
    desk.open(np.random.default_rng(0).normal(100 * truth, 5))
    desk.press(desk.panel.predict)
    desk.until(lambda: "prediction" in desk.viewer.layers)
    desk.settle()
    desk.viewer.reset_view()
    prediction = desk.viewer.layers["prediction"]
    for start, end in ((40, 5), (40, 100)), ((22, 15), (22, 40)):
        desk.hover(*start)
        desk.send("mousedown", 1)
        desk.hover(*end)
        desk.send("mouseup", 1, "key", "equal")
    desk.until(lambda: np.array_equal(prediction.data, truth))
    desk.send("key", "ctrl+z")
    desk.until(lambda: (prediction.data == 1).all())
    desk.send("key", "ctrl+shift+z")
    desk.until(lambda: np.array_equal(prediction.data, truth))

    desk.press(desk.panel.accept)
    desk.until(desk.panel.paint.isChecked)
    layer, labels = desk.viewer.layers.selection.active, desk.labeller.layer.data
    assert_equal(layer.data, truth)
    assert not desk.panel.predict.isChecked()
    desk.settle()
    desk.hover(70, 20)
    desk.send("click", 1)
    desk.until(lambda: (layer.data != truth).any())
    clicked = labels == labels[(*desk.viewer.dims.current_step[:-2], 70, 20)]
    assert_equal(layer.data, np.where(clicked, 2, truth))
