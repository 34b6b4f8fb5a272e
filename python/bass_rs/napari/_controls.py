"""The panel's sliders and its lists of layers."""

import math
from collections.abc import Sequence

from napari.layers import Layer
from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QSizePolicy,
    QSlider,
    QWidget,
)

_STEPS_PER_DECADE = 100


class LogSlider(QWidget):
    """A slider on a logarithmic scale, beside a box that takes the exact number."""

    changed = Signal()

    def __init__(self, least: float, most: float, value: float, decimals: int) -> None:
        super().__init__()
        self.slider, self.box = QSlider(Qt.Orientation.Horizontal), QDoubleSpinBox()
        self.slider.setRange(_place(least), _place(most))
        self.box.setDecimals(decimals)
        self.box.setRange(least, most)
        self.box.setKeyboardTracking(False)
        self.box.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.box.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        self.box.setFixedWidth(64)
        self.set_quietly(value)
        self.slider.valueChanged.connect(self._slid)
        self.box.valueChanged.connect(self._entered)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.slider)
        row.addWidget(self.box)

    def value(self) -> float:
        return float(self.box.value())

    def set_quietly(self, value: float) -> None:
        with QSignalBlocker(self.slider), QSignalBlocker(self.box):
            self.box.setValue(value)
            self.slider.setValue(_place(value))

    def _slid(self, place: int) -> None:
        with QSignalBlocker(self.box):
            self.box.setValue(10 ** (place / _STEPS_PER_DECADE))
        self.changed.emit()

    def _entered(self, value: float) -> None:
        self.set_quietly(value)
        self.changed.emit()


def _place(value: float) -> int:
    return round(math.log10(value) * _STEPS_PER_DECADE)


class LayerBox(QComboBox):
    """A choice of one layer. With `nothing`, an entry of that name stands for none."""

    def __init__(self, nothing: str | None = None) -> None:
        super().__init__()
        self._first = [] if nothing is None else [(None, nothing)]
        self._entries: list[tuple[Layer | None, str]] = []
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def layer(self) -> Layer | None:
        return self._entries[self.currentIndex()][0] if self._entries else None

    def choose_quietly(self, layer: Layer | None) -> None:
        layers = [entry for entry, _ in self._entries]
        with QSignalBlocker(self):
            self.setCurrentIndex(layers.index(layer) if layer in layers else 0)

    def offer(self, layers: Sequence[Layer]) -> None:
        entries = [*self._first, *((layer, layer.name) for layer in layers)]
        if entries != self._entries:
            chosen, self._entries = self.layer(), entries
            with QSignalBlocker(self):
                self.clear()
                self.addItems([name for _, name in entries])
            self.choose_quietly(chosen)


class LayerList(QListWidget):
    """A choice of any number of layers."""

    def __init__(self) -> None:
        super().__init__()
        self._entries: list[tuple[Layer, str]] = []
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def layers(self) -> list[Layer]:
        ticked = (
            self.item(row).checkState() == Qt.CheckState.Checked for row in range(self.count())
        )
        return [layer for (layer, _), tick in zip(self._entries, ticked, strict=True) if tick]

    def offer(self, layers: Sequence[Layer]) -> None:
        entries = [(layer, layer.name) for layer in layers]
        if entries == self._entries:
            return
        chosen, self._entries = self.layers(), entries
        with QSignalBlocker(self):
            self.clear()
            for layer, name in entries:
                state = Qt.CheckState.Checked if layer in chosen else Qt.CheckState.Unchecked
                QListWidgetItem(name, self).setCheckState(state)
        self.setFixedHeight(min(len(entries), 4) * max(self.sizeHintForRow(0), 0) + 8)
