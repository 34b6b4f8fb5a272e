"""Images and volumes that fit in memory: a label map and two pictures each."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bass_rs import draw
from bass_rs._inputs import scalars
from bass_rs._inputs.images import Labels
from bass_rs._measure import Group
from bass_rs._tiled.box import Box
from bass_rs.cli import _batch
from bass_rs.cli._outputs import BOUNDARIES, MEAN, POLYGONS, TABLE, Format
from bass_rs.cli._picture import Picture, Report
from bass_rs.cli._regions import Regions
from bass_rs.cli._write import write_labels, write_png

Drawing = Literal["boundaries", "mean_color"]


def run(
    files: _batch.Files,
    label: Callable[[Picture], Labels],
    start_label: int,
    pictures: bool,
    table: bool,
    groups: Sequence[Group],
    threads: int | None,
) -> None:
    drawings: dict[str, Drawing] = (
        {BOUNDARIES: "boundaries", MEAN: "mean_color"} if pictures else {}
    )
    steps, nodata = 2 + len(drawings), start_label - 1

    def work(picture: Picture, form: Format, targets: Sequence[Path], report: Report) -> bool:
        regions = Regions.of(picture, form, nodata) if table or form in POLYGONS else None
        report(1 / steps)
        labels = label(picture)
        count = int(labels.max()) + 1
        offset = scalars.start_label(start_label, count)
        numbered = labels + offset if offset else labels
        if form not in POLYGONS:
            write_labels(targets[0], numbered, form, picture, nodata)
        if regions:
            block = regions.block(numbered, picture.pixels, Box.of(labels.shape), threads)
            regions.write(regions.describe(block) | regions.measure(block, groups), targets)
            del block  # Drawing needs the memory.
        for index, drawing in enumerate(drawings.values(), 1):
            report((1 + index) / steps)
            write_png(targets[index], _draw(drawing, picture, labels, threads))
        return count > 0

    _batch.run(files, Format.npy, [*drawings, *[TABLE] * table], work)


def _draw(how: Drawing, picture: Picture, labels: Labels, threads: int | None) -> NDArray[np.uint8]:
    pixels, spacing = picture.pixels, picture.spacing
    if picture.is_volume:
        return draw.slices(pixels, labels, how, spacing=spacing, channel_axis=-1, threads=threads)
    drawing = draw.boundaries if how == "boundaries" else draw.mean_color
    return drawing(pixels, labels, channel_axis=-1, threads=threads)
