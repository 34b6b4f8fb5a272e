"""Images that fit in memory: a label map and two pictures each."""

from collections.abc import Callable, Sequence
from pathlib import Path

from bass_rs import _arguments, draw
from bass_rs._input import Labels
from bass_rs.cli import _batch
from bass_rs.cli._picture import Picture
from bass_rs.cli._regions import Regions
from bass_rs.cli._results import BOUNDARIES, MEAN, TABLE
from bass_rs.cli._write import POLYGONS, Format, write_labels, write_png


def run(
    files: _batch.Files,
    label: Callable[[Picture], Labels],
    form: Format,
    start_label: int,
    pictures: bool,
    table: bool,
    threads: int | None,
) -> None:
    drawings = {BOUNDARIES: draw.boundaries, MEAN: draw.mean_color} if pictures else {}
    steps, nodata = 2 + len(drawings), start_label - 1

    def work(picture: Picture, targets: Sequence[Path], report: _batch.Report) -> None:
        regions = Regions.of(picture, form, nodata) if table or form in POLYGONS else None
        report(1 / steps)
        labels = label(picture)
        numbered = labels + _arguments.start_label(start_label, int(labels.max()) + 1)
        if form not in POLYGONS:
            write_labels(targets[0], numbered, form, picture, nodata)
        if regions:
            regions.write(regions.describe(numbered, picture.pixels, threads), targets)
        for index, drawing in enumerate(drawings.values(), 1):
            report((1 + index) / steps)
            drawn = drawing(picture.pixels, labels, channel_axis=-1, threads=threads)
            write_png(targets[index], drawn)

    _batch.run(files, [f".labels.{form.value}", *drawings, *[TABLE] * table], work)
