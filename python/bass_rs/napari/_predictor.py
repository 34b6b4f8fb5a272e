"""Keeps a layer with the full mask up to date with a layer of strokes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels

from bass_rs._propagate import Classes
from bass_rs.napari._cut import Cut, cut
from bass_rs.napari._grid import place
from bass_rs.napari._superpixels import Superpixels
from bass_rs.napari._worker import Post, Worker


@dataclass(frozen=True)
class Prediction:
    """`classes` has the shape of the source's grid, and is 0 if there are no strokes on that."""

    source: Superpixels
    marks: Classes
    classes: Classes

    def write(self, layer: Labels, undoable: bool) -> None:
        """Where there is no class, the layer stays as it is."""
        grid = self.source.grid
        box, shape, nearest = grid.in_layer(layer, [slice(0, length) for length in grid.shape])
        classes, old = self.classes[nearest].reshape(shape), np.asarray(layer.data[box])
        if classes.max() > np.iinfo(old.dtype).max:
            raise ValueError(f"{layer.name!r} is {old.dtype}, and cannot hold {classes.max()}")
        differs = (classes > 0) & (classes != old)
        if undoable:
            indices = (at + span.start for at, span in zip(differs.nonzero(), box, strict=True))
            layer.data_setitem(tuple(indices), classes[differs].astype(old.dtype))
        else:
            layer.data[box] = np.where(differs, classes, old)
            layer.refresh()


class Predictor:
    """`changed` is called after each new prediction."""

    def __init__(
        self,
        viewer: ViewerModel,
        strokes: Labels,
        post: Post,
        fail: Callable[[BaseException], None],
        changed: Callable[[], None],
    ) -> None:
        self._layers, self._fail, self._changed = viewer.layers, fail, changed
        self.strokes, self._post, self._worker = strokes, post, Worker(post, fail)
        self._is_due = False
        self.layer: Labels | None = None
        self.prediction: Prediction | None = None
        self._source: Superpixels | None = None
        # Undoing has no event but that of the redraw.
        self._events = (strokes.events.paint, strokes.events.set_data)
        for event in self._events:
            event.connect(self._predict_soon)

    @property
    def busy(self) -> bool:
        return self._is_due or self._worker.busy

    def use(self, source: Superpixels | None) -> None:
        self._source = source
        self._predict()

    def close(self) -> None:
        self._worker.cancel()
        self._source = None
        for event in self._events:
            event.disconnect(self._predict_soon)
        self._remove_layer()

    def latest(self) -> Prediction | None:
        """For the strokes as they are now, even if the worker has not yet seen them."""
        if (source := self._source) is None:
            return None
        return _predict(source, cut(self.strokes, source.grid), self.prediction)

    def _predict_soon(self) -> None:
        """napari may announce an edit just before it makes it."""
        if not self._is_due:
            self._is_due = True
            self._post(self._predict)

    def _predict(self) -> None:
        self._is_due = False
        if (source := self._source) is None:
            return
        try:
            strokes = cut(self.strokes, source.grid)
        except ValueError as error:
            self._source = None  # Or the user would hear of it at every redraw.
            self._fail(error)
        else:
            self._worker.submit(lambda: _predict(source, strokes, self.prediction), self._show)

    def _show(self, prediction: Prediction) -> None:
        if prediction is self.prediction:
            return
        self.prediction, classes, grid = prediction, prediction.classes, prediction.source.grid
        if self.layer is not None and self.layer.ndim == classes.ndim:
            self.layer.data = classes
            place(self.layer, grid)
        else:
            self._remove_layer()
            selected = list(self._layers.selection)
            self.layer = Labels(classes, name="prediction", opacity=0.4, **grid.placement)
            self._layers.insert(self._layers.index(self.strokes), self.layer)
            self._layers.selection = selected
        self.layer.editable = False
        if self.layer.colormap.colors is not self.strokes.colormap.colors:
            self.layer.colormap = self.strokes.colormap
        self._changed()

    def _remove_layer(self) -> None:
        layer, self.layer = self.layer, None
        if layer is not None and layer in self._layers:
            self._layers.remove(layer)


def _predict(source: Superpixels, strokes: Cut, last: Prediction | None) -> Prediction:
    marks = np.array(strokes.read())  # A copy, since the user may go on drawing.
    if last is not None and last.source is source and np.array_equal(last.marks, marks):
        return last
    return Prediction(source, marks, source.propagate(marks))
