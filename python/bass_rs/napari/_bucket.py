"""Makes the fill bucket of a labels layer fill superpixels."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from napari.components import Dims
from napari.layers import Labels
from numpy.typing import NDArray

from bass_rs._inputs.declared import is_a
from bass_rs.napari._pointer import painted_at, pointed_at
from bass_rs.napari._selection import Selection
from bass_rs.napari._superpixels import Superpixels
from bass_rs.napari._worker import Post, Worker

GROW_KEY, SHRINK_KEY = "G", "Shift-G"
_LEFT, _RIGHT = 1, 2


class Bucket:
    """The layer's other tools, its keys and its undo stay as napari made them."""

    def __init__(
        self, layer: Labels, dims: Dims, post: Post, fail: Callable[[BaseException], None]
    ) -> None:
        check_paintable(layer)
        self._dims = dims
        self.layer, self.worker, self._fail = layer, Worker(post, fail), fail
        self._source: Superpixels | None = None
        self._selection: Selection | None = None
        self._depth = 0
        layer.visible, layer.mode = True, "fill"
        self._take_over()
        layer.events.mode.connect(self._take_over)
        layer.events.paint.connect(self._deselect)
        layer.events.data.connect(self._deselect)
        layer.bind_key(GROW_KEY, lambda _: self.resize(1), overwrite=True)
        layer.bind_key(SHRINK_KEY, lambda _: self.resize(-1), overwrite=True)

    def use(self, source: Superpixels | None) -> None:
        self._source = source
        self._deselect()

    def close(self) -> None:
        layer = self.layer
        self.use(None)
        layer.events.mode.disconnect(self._take_over)
        layer.events.paint.disconnect(self._deselect)
        layer.events.data.disconnect(self._deselect)
        for key in (GROW_KEY, SHRINK_KEY):
            layer.bind_key(key, None, overwrite=True)
        if layer.mode == "fill":
            # Else the next click would flood the whole background.
            layer.mouse_drag_callbacks.remove(self._drag)
            layer.mode = "pan_zoom"

    def resize(self, steps: int) -> None:
        """Grow or shrink the last stroke, once the hierarchy is there."""
        selection = self._selection
        if selection is None:
            self._fail(ValueError("there is no stroke to grow or shrink; click a superpixel first"))
            return
        self._depth = max(self._depth + steps, 0)
        self.worker.submit(lambda: selection.source.tree, lambda _: self._settle(selection))

    def _settle(self, selection: Selection) -> None:
        try:
            with self.layer.events.paint.blocker(self._deselect), self.layer.block_history():
                while selection.depth > self._depth:
                    selection.shrink()
                while selection.depth < self._depth and selection.grow():
                    pass
        except ValueError as error:
            self._fail(error)
        self._depth = selection.depth

    def _deselect(self) -> None:
        self.worker.cancel()
        self._selection, self._depth = None, 0

    def _take_over(self) -> None:
        """napari adds a tool's callback whenever the user picks that tool."""
        callbacks = self.layer.mouse_drag_callbacks
        if self._drag in callbacks:
            callbacks.remove(self._drag)
        if self.layer.mode == "fill":
            callbacks[:] = [*(c for c in callbacks if not _is_a_tool(c)), self._drag]

    def _drag(self, layer: Labels, event: Any) -> Iterator[None]:
        source = self._source
        if source is None or event.button not in (_LEFT, _RIGHT):
            return
        self._deselect()
        selection, erase, last = None, event.button == _RIGHT, None
        with layer.block_history():
            # The release counts too, since a busy napari drops moves.
            while True:
                here = source.grid.position(event.position, self._dims)
                try:
                    pixels = pointed_at(source, layer, event, self._dims, last)
                    if len(pixels):
                        selection = selection or self._begin(source, pixels, erase)
                        selection.add(pixels)
                except ValueError as error:
                    self._fail(error)
                    break
                if event.type == "mouse_release":
                    break
                last = here
                yield
        if source is self._source:
            self._selection = selection

    def _begin(self, source: Superpixels, pixels: NDArray[np.intp], erase: bool) -> Selection:
        layer, background = self.layer, self.layer.colormap.background_value
        label, over = background if erase else layer.selected_label, None
        if layer.preserve_labels:
            under = int(painted_at(source.grid, layer, pixels)[0])
            over = under if label == background else background
        return Selection(source, layer, label, over)


def _is_a_tool(callback: object) -> bool:
    return getattr(callback, "__module__", "").startswith("napari.layers.labels.")


def check_paintable(layer: Labels) -> None:
    data = layer.data
    locked = getattr(data, "read_only", False) or (
        isinstance(data, np.ndarray) and not data.flags.writeable
    )
    for applies, cause in (
        (layer.multiscale, "multiscale"),
        (is_a(data, "dask.array", "Array"), "a Dask array"),
        (locked or not layer.editable, "read-only"),
    ):
        if applies:
            raise ValueError(f"{layer.name!r} cannot be painted, since it is {cause}")
