"""A napari viewer without a window, and a user of the plugin in it."""

import queue
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("napari")

from napari.components import ViewerModel
from napari.utils import interactions
from napari.utils.notifications import notification_manager

from bass_rs.napari._labeller import Labeller
from bass_rs.napari._request import Choices


class MouseEvent(SimpleNamespace):
    """napari hands a running drag its next event through ``__wrapped__``."""

    def __setattr__(self, name, value):
        vars(self).update(vars(value) if name == "__wrapped__" else {name: value})

    @property
    def __wrapped__(self):
        return self


class User:
    def __init__(self):
        self.viewer, self.mail = ViewerModel(), queue.SimpleQueue()
        self.labeller = Labeller(self.viewer, self.mail.put, lambda: None)
        self._earlier = len(notification_manager.records)

    @property
    def notices(self):
        return [record.message for record in notification_manager.records[self._earlier :]]

    def wait(self):
        while self.labeller.busy:
            self.mail.get(timeout=60)()

    def segment(self, image, **choices):
        """Return the layer's labels, after checking that the shown Python gives the same."""
        self.update(image, **choices)
        assert not self.labeller.problem
        names = {"viewer": self.viewer}
        exec(self.labeller.result.request.code(), names)
        labels = self.labeller.layer.data
        np.testing.assert_array_equal(names["labels"].reshape(labels.shape), labels)
        return labels

    def update(self, image, **choices):
        self.labeller.update(Choices(image, **{"size": 10} | choices))
        self.wait()

    def paint(self, layer=None):
        self.labeller.paint(layer)
        return self.labeller.bucket.layer

    def drag(self, *positions, button=1, direction=None):
        layer = self.viewer.layers.selection.active
        steps = [
            ("mouse_press", interactions.mouse_press_callbacks, positions[0]),
            *(("mouse_move", interactions.mouse_move_callbacks, at) for at in positions[1:-1]),
            ("mouse_release", interactions.mouse_release_callbacks, positions[-1]),
        ]
        for kind, send, position in steps:
            event = MouseEvent(type=kind, position=position, button=button, is_dragging=True)
            event.view_direction, event.modifiers = direction, ()
            event.dims_displayed = list(self.viewer.dims.displayed)
            send(layer, event)

    def resize(self, *steps):
        for step in steps:
            self.labeller.bucket.resize(step)
        self.wait()
