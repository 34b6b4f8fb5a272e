"""The dock widget."""

from collections.abc import Callable

from napari import Viewer
from napari.layers import Image, Labels
from qtpy.QtCore import QEvent, QObject, Qt, QTimer, Signal
from qtpy.QtGui import QFontDatabase
from qtpy.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QPlainTextEdit,
    QPushButton,
    QWidget,
)

from bass_rs.napari._bucket import GROW_KEY, SHRINK_KEY
from bass_rs.napari._controls import LayerBox, LayerList, LogSlider
from bass_rs.napari._grid import is_lazy
from bass_rs.napari._labeller import Labeller
from bass_rs.napari._request import Choices, usual_size

# napari has no event for a change of the visible area, so the panel looks this often.
_LOOK_EVERY_MS = 200


class _Mailbox(QObject):
    """Calls functions on the UI thread. It has no parent, so a late job may outlive the panel."""

    _posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def post(self, function: Callable[[], None]) -> None:
        self._posted.emit(function)

    def _call(self, function: Callable[[], None]) -> None:
        function()


class Panel(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self._viewer = napari_viewer
        self._size_was_set = False
        self._adapted_to: Image | None = None
        self.labeller = Labeller(napari_viewer, _Mailbox().post, self._show_state)
        self._lay_out()
        self._connect()
        self._offer_layers(napari_viewer.layers.selection.active)
        self._show_state()

    def _lay_out(self) -> None:
        self.image, self.channels, self.volume = LayerBox(), LayerList(), QCheckBox("3-D")
        self.mask_layer, self.edges, self.within = (LayerBox("none") for _ in range(3))
        self.size_slider, self.regularity = LogSlider(2, 500, 16, 1), LogSlider(0.1, 10, 1, 2)
        self.segment, self.status = QPushButton("Segment"), _text()
        self.strokes, self.predict = LayerBox("a new layer"), QCheckBox("Live prediction")
        self.accept = QPushButton("Accept")
        self.predict.setToolTip("Draw a few strokes of each label, and the full mask follows")
        self.accept.setToolTip(
            "Write the prediction into the layer to paint in, and correct it there"
        )
        self.drawing_hint = _text(
            "Draw a stroke on each kind of thing, and one on the background. = and - change the "
            "label. Add strokes where the mask is wrong."
        )
        self.target, self.paint = LayerBox("a new layer"), QPushButton("Paint", checkable=True)
        self.grow, self.shrink = QPushButton("Grow"), QPushButton("Shrink")
        self.table, self.python = QPushButton("Table"), QPushButton("Python", checkable=True)
        self.hint = _text(
            f"Click or drag to fill, right-click to erase. {GROW_KEY} grows the last stroke and "
            f"{SHRINK_KEY} shrinks it. Hold Space to pan."
        )
        self.code = QPlainTextEdit(readOnly=True)
        self.code.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.table.setToolTip("Show the statistics of each superpixel")
        self.python.setToolTip("Show the call that repeats this result")

        self._form = form = QFormLayout(self)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, control, tip in (
            ("image", self.image, "The layer to segment"),
            ("channels", self.channels, "Other layers to segment together with it"),
            ("stack", self.volume, "Make supervoxels, or else segment only the plane in view"),
            ("mask", self.mask_layer, "Pixels are left out where this layer is 0"),
            ("edges", self.edges, "A map of borders, read between its contrast limits"),
            ("within", self.within, "Objects whose borders no superpixel crosses"),
            ("size", self.size_slider, "The mean width of a superpixel, in pixels"),
            ("regularity", self.regularity, "Higher is rounder; lower keeps closer to the edges"),
        ):
            control.setToolTip(tip)
            form.addRow(name, control)
        form.addRow(self.segment)
        form.addRow(self.status)
        form.addRow("strokes in", self.strokes)
        form.addRow(_row(self.predict, self.accept))
        form.addRow(self.drawing_hint)
        form.addRow("paint in", self.target)
        form.addRow(_row(self.paint, self.grow, self.shrink))
        form.addRow(self.hint)
        form.addRow(_row(self.table, self.python))
        form.addRow(self.code)

    def _connect(self) -> None:
        for box in (self.image, self.mask_layer, self.edges, self.within):
            box.currentIndexChanged.connect(self._look)
        self.channels.itemChanged.connect(self._look)
        self.volume.clicked.connect(self._suggest_size)
        self.volume.clicked.connect(self._look)
        self.size_slider.changed.connect(self._keep_size)
        self.size_slider.changed.connect(self._update)
        self.regularity.changed.connect(self._update)
        self.segment.clicked.connect(self._segment)
        self.strokes.currentIndexChanged.connect(self._change_strokes)
        self.predict.clicked.connect(self._toggle_predicting)
        self.accept.clicked.connect(self._accept)
        self.target.currentIndexChanged.connect(self._retarget)
        self.paint.clicked.connect(self._toggle_painting)
        self.grow.clicked.connect(lambda: self._resize(1))
        self.shrink.clicked.connect(lambda: self._resize(-1))
        self.table.clicked.connect(self._open_table)
        self.python.clicked.connect(self._show_state)
        self._timer = QTimer(self, interval=_LOOK_EVERY_MS)
        # Only then does the status say "working", which spares a quick run the redraw.
        self._timer.timeout.connect(self._show_state)
        self._timer.timeout.connect(self._look)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self._look()
            self._timer.start()
        elif event.type() == QEvent.Type.ParentChange and self.parent() is None:
            # That is how napari closes a dock widget.
            self._timer.stop()
            self.labeller.stop()
        return bool(super().event(event))

    def _choices(self) -> Choices:
        self._offer_layers()
        return Choices(
            self.image.layer(),
            self.channels.layers(),
            self.mask_layer.layer(),
            self.edges.layer(),
            self.within.layer(),
            self.volume.isChecked(),
            self.size_slider.value(),
            self.regularity.value(),
        )

    def _segment(self) -> None:
        self.labeller.segment(self._choices())
        self._show_state()

    def _update(self) -> None:
        self.labeller.update(self._choices())

    def _look(self) -> None:
        choices = self._choices()
        if self.labeller.image is not None:
            self.labeller.update(choices)

    def _offer_layers(self, preferred: Image | None = None) -> None:
        predictor = self.labeller.predictor
        own = [self.labeller.layer, predictor and predictor.layer]
        layers = [layer for layer in self._viewer.layers if layer not in own]
        images = [layer for layer in layers if isinstance(layer, Image)]
        labels = [layer for layer in layers if isinstance(layer, Labels)]
        self.image.offer(images)
        if preferred in images:
            self.image.choose_quietly(preferred)
        image = self.image.layer()
        others = [layer for layer in images if layer != image]
        self.channels.offer(others)
        self.edges.offer(images)
        self.mask_layer.offer(labels + others)
        self.within.offer(labels + others)
        self.strokes.offer(labels)
        self.target.offer(
            [layer for layer in labels if not predictor or layer != predictor.strokes]
        )
        is_stack = image is not None and image.ndim > 2
        for control, shown in ((self.channels, bool(others)), (self.volume, is_stack)):
            control.setVisible(shown)
            self._form.labelForField(control).setVisible(shown)
        if image != self._adapted_to:
            self._adapted_to = image
            if self.labeller.image is None:
                self.labeller.stop()  # Clears the complaint that there is no image.
            self.volume.setChecked(is_stack and not is_lazy(image))
            self._suggest_size()

    def _keep_size(self) -> None:
        self._size_was_set = True

    def _suggest_size(self) -> None:
        image = self.image.layer()
        if image is not None and not self._size_was_set:
            predicting = self.predict.isChecked()
            size = usual_size(image, self._viewer.dims, self.volume.isChecked(), predicting)
            self.size_slider.set_quietly(round(size))

    def _toggle_painting(self, on: bool) -> None:
        if not on:
            self.labeller.stop_painting()
            return
        self._update()
        if self.labeller.image is not None:
            self.labeller.paint(self.target.layer())
        self._show_layers_in_use()

    def _toggle_predicting(self, on: bool) -> None:
        if not on:
            self.labeller.stop_predicting()
            return
        self._offer_layers()
        self.predict.setChecked(True)
        self._suggest_size()
        self._update()
        if self.labeller.image is not None:
            self.labeller.predict(self.strokes.layer())
        self._show_layers_in_use()

    def _accept(self) -> None:
        self.labeller.accept(self.target.layer())
        self._show_layers_in_use()

    def _show_layers_in_use(self) -> None:
        self._offer_layers()
        if self.labeller.bucket is not None:
            self.target.choose_quietly(self.labeller.bucket.layer)
        if self.labeller.predictor is not None:
            self.strokes.choose_quietly(self.labeller.predictor.strokes)

    def _change_strokes(self) -> None:
        self._toggle_predicting(self.labeller.predictor is not None)

    def _retarget(self) -> None:
        self._toggle_painting(self.labeller.bucket is not None)

    def _resize(self, steps: int) -> None:
        if self.labeller.bucket is not None:
            self.labeller.bucket.resize(steps)

    def _open_table(self) -> None:
        self.labeller.stop_painting()
        self._viewer.layers.selection.active = self.labeller.layer
        dock, _ = self._viewer.window.add_plugin_dock_widget("napari", "Features table widget")
        dock.show()

    def _show_state(self) -> None:
        labeller = self.labeller
        result, painting = labeller.result, labeller.bucket is not None
        self.status.setText(labeller.problem or self._summary())
        self.paint.setChecked(painting)
        self.hint.setVisible(painting)
        predicting = labeller.predictor is not None
        self.predict.setChecked(predicting)
        self.accept.setEnabled(predicting)
        self.drawing_hint.setVisible(predicting)
        for button in (self.grow, self.shrink):
            button.setEnabled(painting)
        for button in (self.table, self.python):
            button.setEnabled(result is not None)
        self.code.setVisible(result is not None and self.python.isChecked())
        if result is not None and self.code.toPlainText() != result.request.code():
            self.code.setPlainText(result.request.code())

    def _summary(self) -> str:
        result = self.labeller.result
        if result is None:
            return "Working…" if self.labeller.segmenting else "Press Segment, or move a slider."
        kind = "superpixel" if len(result.grid.axes) == 2 else "supervoxel"
        found = f"{result.count:,} {kind}{'s' * (result.count > 1)}"
        return f"{found}, working…" if self.labeller.segmenting else found


def _text(text: str = "") -> QLabel:
    return QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)


def _row(*buttons: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    for button in buttons:
        row.addWidget(button)
    return row
