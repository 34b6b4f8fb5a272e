"""The metadata of OME-Zarr images, of every version up to 0.6."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from bass_rs.cli._grid import Grid, Kind
from bass_rs.cli._picture import Reading
from bass_rs.cli.formats import _axes

_TYPES = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}
_TRANSFORMS = "coordinateTransformations"
LEVEL = "0"


@dataclass(frozen=True)
class Level:
    """One resolution of an image. `transforms` are its own, and `shared` those of all levels."""

    axes: list[dict[str, Any]]
    transforms: list[dict[str, Any]]
    shared: list[dict[str, Any]]
    version: str

    @classmethod
    def of(cls, attributes: Any, name: str) -> "Level | None":
        """The level that a group keeps in its array `name`."""
        about = metadata(attributes)
        for pyramid in about.get("multiscales", ()):
            for dataset in pyramid["datasets"]:
                if PurePosixPath(dataset["path"]) != PurePosixPath(name):
                    continue
                own, shared = dataset.get(_TRANSFORMS, []), pyramid.get(_TRANSFORMS, [])
                # The earliest versions have no axes, and 0.3 has only their names.
                named = pyramid.get("axes", "tczyx")
                if systems := pyramid.get("coordinateSystems"):
                    # From 0.6 on, the pyramid's own transforms lead away to further systems.
                    named, shared = _system_of(own, systems)["axes"], []
                axes = [
                    {"name": axis, "type": _TYPES.get(axis)} if isinstance(axis, str) else axis
                    for axis in named
                ]
                own, shared = (list(_steps(each, about.get("version"))) for each in (own, shared))
                return cls(axes, own, shared, "0.5" if "ome" in attributes else "0.4")
        return None

    def find_axes(self, shape: tuple[int, ...], reading: Reading) -> _axes.Axes:
        if len(shape) != len(self.axes):
            raise ValueError(f"is damaged (it names {len(self.axes)} axes for shape {shape})")
        types = (axis.get("type") or _TYPES.get(axis["name"]) for axis in self.axes)
        letters = [{"space": "Z", "time": "T", "channel": "C"}.get(str(it), "Q") for it in types]
        space = [axis for axis, letter in enumerate(letters) if letter == "Z"]
        for axis, letter in zip(reversed(space), "XY", strict=False):
            letters[axis] = letter
        return _axes.by_letters(shape, "".join(letters), reading)

    def grid(self, axes: _axes.Axes) -> Grid:
        scale, shift = np.ones(axes.count), np.zeros(axes.count)
        for step in (*self.transforms, *self.shared):
            factor = step.get("scale", 1)
            scale, shift = scale * factor, shift * factor + step.get("translation", 0)
        chosen = axes.pick(self.axes)
        grid = Grid.of(
            [
                length if axis.get("type", "space") == "space" else None
                for axis, length in zip(chosen, axes.pick(scale.tolist()), strict=True)
            ],
            [axis.get("unit") if axis.get("type", "space") == "space" else None for axis in chosen],
            axes.pick(shift.tolist()),
            kind=Kind.ome_zarr,
            header=self._of_labels(axes),
        )
        names = [axis["name"].lower() for axis in chosen]
        if names == list("zyx") or sorted(names) != list("xyz") or not grid.origin:
            return grid
        order = [names.index(name) for name in "zyx"]
        return replace(grid, turn=np.eye(3)[order], origin=tuple(np.take(grid.origin, order)))

    def attributes(self) -> dict[str, Any]:
        """Those of a group of labels, which has this level only."""
        identity = [{"type": "scale", "scale": [1.0] * len(self.axes)}]
        dataset = {"path": LEVEL, _TRANSFORMS: self.transforms or identity}
        pyramid = {"name": "labels", "axes": self.axes, "datasets": [dataset]}
        pyramid |= {_TRANSFORMS: self.shared} if self.shared else {}
        version = {"version": self.version}
        if self.version == "0.4":
            return {"multiscales": [pyramid | version], "image-label": version}
        return {"ome": {**version, "multiscales": [pyramid], "image-label": {}}}

    def _of_labels(self, axes: _axes.Axes) -> "LabelLevel":
        """Labels have the image's axes, except that of the channels."""
        kept = [
            number
            for number, axis in enumerate(self.axes)
            if number in axes.spatial or (number != axes.band and axis.get("type") != "channel")
        ]

        def cut(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
            return [step | {step["type"]: [step[step["type"]][n] for n in kept]} for step in steps]

        names = [self.axes[axis] for axis in kept]
        level = Level(names, cut(self.transforms), cut(self.shared), self.version)
        return level, _axes.Axes(len(kept), tuple(map(kept.index, axes.spatial)))


LabelLevel = tuple[Level, _axes.Axes]


def level_for_labels(grid: Grid, count: int) -> LabelLevel | None:
    """For labels of `count` axes. None if a plain array will do."""
    if grid.kind is Kind.ome_zarr:
        found: LabelLevel = grid.header
        return found
    if count == 2 or not grid.is_complete:
        return None
    unit = {"unit": grid.unit} if grid.unit else {}
    transforms = [{"type": "scale", "scale": list(grid.lengths)}]
    if grid.turn is None and any(grid.origin):
        transforms.append({"type": "translation", "translation": list(grid.origin)})
    axes = [{"name": name, "type": "space", **unit} for name in "zyx"]
    return Level(axes, transforms, [], "0.4"), _axes.Axes(3, (0, 1, 2))


def _system_of(transforms: list[dict[str, Any]], systems: list[dict[str, Any]]) -> dict[str, Any]:
    """The coordinate system to which a level's transforms lead."""
    output = transforms[-1].get("output") if transforms else None
    name = output.get("name") if isinstance(output, dict) else output
    return next((system for system in systems if system.get("name") == name), systems[0])


def _steps(transforms: list[dict[str, Any]], version: str | None) -> Iterator[dict[str, Any]]:
    """Yield the scales and translations."""
    for step in transforms:
        kind = step["type"]
        if kind == "sequence":
            yield from _steps(step["transformations"], version)
        elif kind in ("scale", "translation") and kind in step:
            yield {"type": kind, kind: step[kind]}
        elif kind != "identity" and version:
            raise ValueError(
                f"is an OME-Zarr {version} with a transformation of type {kind}, and only scales "
                "and translations that are given as numbers are supported"
            )


def metadata(attributes: Any) -> Any:
    return attributes.get("ome", attributes)


def channel_names(attributes: Any) -> list[str | None]:
    channels = metadata(attributes).get("omero", {}).get("channels", [])
    return [channel.get("label") for channel in channels]
