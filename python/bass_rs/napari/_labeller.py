"""Keeps a viewer's layer of superpixels up to date with the user's choices. It needs no window."""

import html
from collections.abc import Callable
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels
from napari.utils import DirectLabelColormap
from napari.utils.notifications import notification_manager, show_error
from numpy.typing import DTypeLike

from bass_rs.napari._bucket import Bucket, check_paintable
from bass_rs.napari._colours import border_colour, class_colours
from bass_rs.napari._grid import grid_for_painting, place
from bass_rs.napari._predictor import Predictor
from bass_rs.napari._request import Choices, LayerRequest, read_choices
from bass_rs.napari._superpixels import Superpixels
from bass_rs.napari._worker import Post, Worker


class Labeller:
    """`changed` is called after any change of `result`, `problem`, `bucket` or `predictor`."""

    def __init__(self, viewer: ViewerModel, post: Post, changed: Callable[[], None]) -> None:
        self._viewer, self._post, self._changed = viewer, post, changed
        self._worker = Worker(post, self._refuse)
        self._request: LayerRequest | None = None
        self._is_hidden = False
        self._shown: list[Image] = []
        self._colour: tuple[float, ...] | None = None
        self.image: Image | None = None
        self.layer: Labels | None = None
        self.result: Superpixels | None = None
        self.bucket: Bucket | None = None
        self.predictor: Predictor | None = None
        self.problem = ""
        viewer.layers.events.removed.connect(self._forget_layer)
        viewer.dims.events.ndisplay.connect(self._hide_borders)

    @property
    def busy(self) -> bool:
        parts = (self._worker, self.bucket.worker if self.bucket else None, self.predictor)
        return any(part.busy for part in parts if part is not None)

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
        self._shown = [] if choices.image is None else [choices.image, *choices.channels]
        self._colour_borders()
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
        self.stop_predicting()
        try:
            layer = self._paintable(layer, "labels")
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

    def predict(self, strokes: Labels | None) -> None:
        """Show the mask that follows from what is drawn in `strokes`, or in a new layer."""
        self.stop_painting()
        self.stop_predicting()
        try:
            strokes = self._paintable(strokes, "strokes")
        except (ValueError, MemoryError) as error:
            _notify(error)
        else:
            self.predictor = Predictor(self._viewer, strokes, self._post, _notify, self._changed)
            self.predictor.use(self.result)
            strokes.visible, strokes.mode = True, "paint"
            self._viewer.layers.selection.active = strokes
            self._hide_borders()
        self._changed()

    def accept(self, layer: Labels | None) -> None:
        """Write the prediction into `layer`, or a new one, and go on to paint there."""
        if (predictor := self.predictor) is None:
            return
        try:
            prediction = predictor.latest()
            if prediction is None or not prediction.classes.any():
                raise ValueError("there is no prediction to accept; draw some strokes first")
            target = self._paintable(layer, "labels", prediction.classes.dtype)
            prediction.write(target, undoable=layer is not None)
        except (ValueError, MemoryError) as error:
            _notify(error)
            return
        if layer is None:
            target.colormap, target.opacity = predictor.strokes.colormap, 0.4
        target.selected_label = int(prediction.classes.max())
        predictor.strokes.visible = False
        self.paint(target)

    def stop_predicting(self) -> None:
        predictor, self.predictor = self.predictor, None
        if predictor is not None:
            predictor.close()
            self._hide_borders()
            self._changed()

    def stop(self) -> None:
        """The layer of superpixels stays, and is the user's from now on."""
        self._worker.cancel()
        self.stop_painting()
        self.stop_predicting()
        if self.layer is not None:
            self.layer.editable = True
        self.image = self.layer = self.result = self._request = None
        self.problem, self._shown = "", []
        self._changed()

    def _paintable(self, layer: Labels | None, role: str, dtype: DTypeLike = np.uint16) -> Labels:
        """The given layer, or else a new one that covers the image."""
        if self.image is None:
            raise ValueError("there are no superpixels to paint; press Segment first")
        if layer is None:
            grid, name = grid_for_painting(self.image), f"{self.image.name} {role}"
            values = np.zeros(grid.shape, np.promote_types(dtype, np.uint16))
            layer = self._viewer.add_layer(Labels(values, name=name, **grid.placement))
            layer.colormap = class_colours()
            layer.brush_size = max(min(grid.shape[-2:]) // 80, 2)
        check_paintable(layer)
        return layer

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
        for tool in (self.bucket, self.predictor):
            if tool is not None:
                tool.use(result)
        if not self._worker.busy:
            self._worker.submit(result.features, self._show_features)
        self._changed()

    def _replace_layer(self, result: Superpixels) -> None:
        layers, old = self._viewer.layers, self.layer
        selected = [layer for layer in layers.selection if layer != old]
        self.layer = Labels(result.labels, name="superpixels", **result.grid.placement)
        self.layer.contour, self.layer.opacity = 1, 0.6
        self._colour = None
        self._colour_borders()
        self.layer.editable = False  # Whatever was painted here would go with the next result.
        self._is_hidden = False
        self._hide_borders()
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
        place(layer, result.grid)

    def _show_features(self, features: Any) -> None:
        if self.layer is not None:
            self.layer.features = features
            self.layer.events.data(value=self.layer.data)
        self._changed()

    def _colour_borders(self) -> None:
        if self.layer is not None and self._shown:
            colour = border_colour(self._shown)
            if (
                colour != self._colour
            ):  # A colour of the user's stays until the image calls for another.
                self._colour = colour
                self.layer.colormap = DirectLabelColormap(
                    color_dict={0: "transparent", None: colour}
                )

    def _hide_borders(self) -> None:
        """They would bury a prediction. In 3-D, napari draws a solid block in their place."""
        if self.layer is None:
            return
        if self._viewer.dims.ndisplay == 3 or self.predictor is not None:
            self._is_hidden, self.layer.visible = self._is_hidden or self.layer.visible, False
        elif self._is_hidden:
            self._is_hidden, self.layer.visible = False, True

    def _forget_layer(self, event: Any) -> None:
        if event.value in (self.layer, self.image):
            self.stop()
        elif self.bucket is not None and event.value == self.bucket.layer:
            self.stop_painting()
        elif self.predictor and event.value in (self.predictor.strokes, self.predictor.layer):
            self.stop_predicting()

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
