"""Keeps a viewer's layer of superpixels up to date with the user's choices. It needs no window."""

import html
from collections.abc import Callable
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels
from napari.utils import CyclicLabelColormap
from napari.utils.notifications import notification_manager, show_error

from bass_rs.napari._bucket import Bucket
from bass_rs.napari._grid import grid_for_painting
from bass_rs.napari._request import Choices, LayerRequest, read_choices
from bass_rs.napari._superpixels import Superpixels
from bass_rs.napari._worker import Post, Worker

# Borders in napari's own colours are partly too dark to see, and look like paint.
_YELLOWS = ["yellow", "gold", "khaki", "greenyellow", "#ffc040", "#ffffa0", "#d8e800"]


class Labeller:
    """`changed` is called after any change of `result`, `problem` or `bucket`."""

    def __init__(self, viewer: ViewerModel, post: Post, changed: Callable[[], None]) -> None:
        self._viewer, self._post, self._changed = viewer, post, changed
        self._worker = Worker(post, self._refuse)
        self._request: LayerRequest | None = None
        self._hidden_in_3d = False
        self.image: Image | None = None
        self.layer: Labels | None = None
        self.result: Superpixels | None = None
        self.bucket: Bucket | None = None
        self.problem = ""
        viewer.layers.events.removed.connect(self._forget_layer)
        viewer.dims.events.ndisplay.connect(self._hide_in_3d)

    @property
    def busy(self) -> bool:
        return self._worker.busy or (self.bucket is not None and self.bucket.worker.busy)

    @property
    def segmenting(self) -> bool:
        shown = None if self.result is None else self.result.request
        return self._request is not None and self._request is not shown

    def segment(self, choices: Choices) -> None:
        """Segment, even if nothing seems to have changed: an array may have been edited."""
        self._request, self.problem = None, ""
        self.update(choices)

    def update(self, choices: Choices) -> None:
        """Segment if the choices, their layers or the view call for another result."""
        self.image = choices.image
        try:
            request = read_choices(choices, self._viewer.dims)
        except ValueError as error:
            self._worker.cancel()
            self._request = None
            self._refuse(error)
            return
        if self._request is None or not request.repeats(self._request):
            self._request = request
            self._worker.submit(lambda: Superpixels(request), self._show)

    def paint(self, layer: Labels | None) -> None:
        """Let the bucket of `layer`, or of a new layer, fill superpixels."""
        self.stop_painting()
        try:
            if self.image is None:
                raise ValueError("there are no superpixels to paint; press Segment first")
            if layer is None:
                grid, name = grid_for_painting(self.image), f"{self.image.name} labels"
                layer = Labels(np.zeros(grid.shape, np.uint16), name=name, **grid.placement)
                self._viewer.add_layer(layer)
            self.bucket = Bucket(layer, self._viewer.dims, self._post, _notify)
        except (ValueError, MemoryError) as error:
            _notify(error)
        else:
            self.bucket.use(self.result)
            self._viewer.layers.selection.active = layer
        self._changed()

    def stop_painting(self) -> None:
        if self.bucket is not None:
            self.bucket.close()
            self.bucket = None
            self._changed()

    def stop(self) -> None:
        """The layer of superpixels stays, and is the user's from now on."""
        self._worker.cancel()
        self.stop_painting()
        if self.layer is not None:
            self.layer.editable = True
        self.image = self.layer = self.result = self._request = None
        self.problem = ""
        self._changed()

    def _show(self, result: Superpixels) -> None:
        depth = self._viewer.layers.index
        if (
            self.layer is None
            or self.layer.ndim != result.labels.ndim
            or depth(self.layer) < depth(self.image)  # The image would hide it.
        ):
            self._replace_layer(result)
        else:
            self._refill_layer(self.layer, result)
        self.result, self.problem = result, ""
        if self.bucket is not None:
            self.bucket.use(result)
        if not self._worker.busy:
            self._worker.submit(result.features, self._show_features)
        self._changed()

    def _replace_layer(self, result: Superpixels) -> None:
        layers, old = self._viewer.layers, self.layer
        selected = [layer for layer in layers.selection if layer != old]
        self.layer = Labels(result.labels, name="superpixels", **result.grid.placement)
        self.layer.colormap = CyclicLabelColormap(colors=["transparent", *_YELLOWS])
        self.layer.contour, self.layer.opacity = 1, 0.6
        self.layer.editable = False  # Whatever was painted here would go with the next result.
        self._hidden_in_3d = False
        self._hide_in_3d()
        if old is not None:
            layers.remove(old)
        self._viewer.add_layer(self.layer)
        layers.selection = selected

    def _refill_layer(self, layer: Labels, result: Superpixels) -> None:
        layer.features = {}
        if layer.data.shape == result.labels.shape:
            # The event makes napari rebuild its shader, so it waits until the borders are drawn.
            with layer.events.data.blocker():
                layer.data = result.labels
        else:
            layer.data = result.labels
        layer.editable = False
        for name, value in result.grid.placement.items():
            now = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
            if not np.array_equal(now, value):
                setattr(layer, name, value)

    def _show_features(self, features: Any) -> None:
        if self.layer is not None:
            self.layer.features = features
            self.layer.events.data(value=self.layer.data)
        self._changed()

    def _hide_in_3d(self) -> None:
        """napari draws no borders there, but a solid block that hides all else."""
        if self.layer is None:
            return
        if self._viewer.dims.ndisplay == 3:
            self._hidden_in_3d, self.layer.visible = self.layer.visible, False
        elif self._hidden_in_3d:
            self._hidden_in_3d, self.layer.visible = False, True

    def _forget_layer(self, event: Any) -> None:
        if event.value in (self.layer, self.image):
            self.stop()
        elif self.bucket is not None and event.value == self.bucket.layer:
            self.stop_painting()

    def _refuse(self, error: BaseException) -> None:
        """A moving slider meets the same problem again and again, but the user hears of it once."""
        if str(error) != self.problem:
            self.problem = str(error)
            _notify(error)
        self._changed()


def _notify(error: BaseException) -> None:
    if isinstance(error, ValueError | TypeError | MemoryError):
        # Qt would take a tag in a layer's name for markup.
        text = f"Superpixels: {error}"
        show_error(html.escape(text, quote=False) if "<" in text else text)
    else:
        notification_manager.receive_error(type(error), error, error.__traceback__)
