"""Images that fit in memory: a label map and two pictures each."""

from collections.abc import Callable, Sequence
from pathlib import Path

from bass_rs import _arguments, draw
from bass_rs._input import Labels
from bass_rs.cli import _batch
from bass_rs.cli._picture import Picture
from bass_rs.cli._write import Format, write_labels, write_png


def run(
    files: _batch.Files,
    label: Callable[[Picture], Labels],
    form: Format,
    start_label: int,
    pictures: bool,
    threads: int | None,
) -> None:
    drawings = (
        {".boundaries.png": draw.boundaries, ".mean.png": draw.mean_color} if pictures else {}
    )
    steps = 2 + len(drawings)

    def work(picture: Picture, targets: Sequence[Path], report: _batch.Report) -> None:
        report(1 / steps)
        labels = label(picture)
        start = _arguments.start_label(start_label, int(labels.max()) + 1)
        write_labels(targets[0], labels + start, form)
        for index, drawing in enumerate(drawings.values(), 1):
            report((1 + index) / steps)
            drawn = drawing(
                picture.pixels, labels, mask=picture.mask, channel_axis=-1, threads=threads
            )
            write_png(targets[index], drawn)

    _batch.run(files, [f".labels.{form.value}", *drawings], work)
