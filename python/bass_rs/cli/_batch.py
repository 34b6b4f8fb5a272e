"""Working through many files, where one that fails does not stop the others."""

import errno
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import typer

from bass_rs.cli import _progress
from bass_rs.cli._picture import Picture, Reading, Report
from bass_rs.cli._plan import Job, Search, plain_stem, plan
from bass_rs.cli._read import matching_format, read
from bass_rs.cli._results import Existing, Results
from bass_rs.cli._write import FOR_VOLUMES, Format

Work = Callable[[Picture, Format, Sequence[Path], Report], None]
"""Writes the labels in a format to the first path, and the other results to the others."""


@dataclass(frozen=True)
class Files:
    """What to read and how, and where the results go."""

    inputs: Sequence[Path]
    output: Path
    recursive: bool
    reading: Reading
    spacing: tuple[float, ...] | None
    form: Format | None
    existing: Existing
    guides: Sequence[Path]


def run(files: Files, usual: Format, others: Sequence[str], work: Work) -> None:
    """`usual` is the format of an image's labels. `others` are the other results' endings."""

    def endings_of(path: Path) -> tuple[str, ...]:
        return (files.form or matching_format(path, files.reading) or usual).ending, *others

    output = files.output
    search = Search(output, files.recursive)
    for path in files.inputs:
        search.add(path)
    for path, problem in search.problems:
        _complain(path, problem)
    planned = plan(search.images, output, endings_of, files.guides)
    jobs = {job: Results(output, job.stem, job.endings, files.existing) for job in planned}
    jobs = {job: results for job, results in jobs.items() if not results.are_done()}
    if jobs:
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            _complain(output, error)
            raise typer.Exit(1) from None

    failed, done, kept = len(search.problems), 0, len(planned) - len(jobs)
    with _progress.showing(len(jobs)) as show:
        for index, (job, results) in enumerate(jobs.items()):
            name = f"{index + 1}/{len(jobs)} {_printable(job.source.name)}"

            def report(share: float, index: int = index, name: str = name) -> None:
                show(name, index + share)

            report(0)
            try:
                with results.staged() as targets:
                    _process(files, job, work, targets, report)
            except Exception as error:  # Decoders raise every kind on a damaged file.
                _complain(job.source, error)
                failed += 1
            else:
                done += 1
                if job.stem != plain_stem(job.source):
                    _say(f"{job.source}: written as {job.stem}.*, since its stem is in use")
            report(1)

    counts = {
        "done before": kept,
        "failed": failed,
        "skipped as no image or an earlier result": search.skipped,
    }
    summary = f"{done} {'image' if done == 1 else 'images'} written to {output}"
    _say(summary + "".join(f", {count} {what}" for what, count in counts.items() if count))
    if failed or not (done or kept):
        raise typer.Exit(1)


def _process(files: Files, job: Job, work: Work, targets: Sequence[Path], report: Report) -> None:
    form = next(form for form in Format if form.ending == job.endings[0])
    picture = read(job.source, files.reading).with_spacing(files.spacing)
    if picture.is_volume and form not in FOR_VOLUMES:
        raise ValueError(
            f"is a volume, which --format {form.value} cannot hold; use npy, tif, zarr or nii"
        )
    work(picture, form, targets, report)


def _complain(path: Path, error: Exception) -> None:
    match error:
        case MemoryError():
            cause = "not enough memory; --area segments in tiles"
        case ModuleNotFoundError():
            extra = "dask" if error.name in ("dask", "zarr") else "geo"
            cause = f'needs {error.name}: pip install "bass-rs[cli,{extra}]"'
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            cause = f"cannot write the results, since the disk is full ({error.strerror})"
        case OSError(errno=errno.EFBIG):
            cause = "cannot write the results: a file is too large for the disk or for ulimit -f"
        case OSError(strerror=str(text)):
            cause = text
        case SyntaxError() | EOFError():  # From Pillow and NumPy.
            cause = f"is damaged or not an image ({error})"
        case ValueError() | TypeError() | OSError():
            cause = str(error)
        case _:
            cause = f"could not be processed ({type(error).__name__}: {error})"
    _say(f"bass-rs: {path}: {cause}")


def _say(line: str) -> None:
    print(_printable(line), file=sys.stderr)


def _printable(text: str) -> str:
    """A file's name must neither break the line nor send codes to the terminal."""
    return "".join(
        ascii(letter)[1:-1] if letter < " " or "\ud800" <= letter <= "\udfff" else letter
        for letter in text
    )
