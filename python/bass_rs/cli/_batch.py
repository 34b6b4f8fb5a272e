"""Working through many files, where one that fails does not stop the others."""

import errno
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import typer

from bass_rs.cli import _resuming, _signals
from bass_rs.cli._inputs import Input
from bass_rs.cli._outputs import FOR_VOLUMES, Format
from bass_rs.cli._picture import Picture, Reading, Report
from bass_rs.cli._plan import Job, plan
from bass_rs.cli._results import Existing, Results
from bass_rs.cli._search import Search

Work = Callable[[Picture, Format, Sequence[Path], Report], bool]
"""Writes the labels in a format to the first path, and the other results to the others.

Returns whether any pixel has a label.
"""

_EXTRAS = {"dask": ",dask", "zarr": ",dask"} | dict.fromkeys(
    ["geopandas", "pyogrio", "pyproj", "rioxarray", "shapely", "xarray"], ",geo"
)


@dataclass(frozen=True)
class Files:
    """What to read and how, and where the results go."""

    inputs: Sequence[Path]
    output: Path
    recursive: bool
    stack: bool
    reading: Reading
    spacing: tuple[float, ...] | None
    form: Format | None
    existing: Existing
    guides: Sequence[Path]


def run(files: Files, usual: Format, others: Sequence[str], work: Work) -> None:
    """`usual` is the format of an image's labels. `others` are the other results' endings."""
    from bass_rs.cli import _progress

    def endings_of(source: Input) -> tuple[str, ...]:
        _signals.check()
        picture = None if files.form else source.peek(files.reading)
        return (files.form or (picture and picture.own_format) or usual).ending, *others

    output, search = files.output, _search(files)
    # Without --overwrite, nothing threatens the earlier results among the inputs.
    spared = [*files.guides, *(search.results if files.existing is Existing.overwrite else ())]
    planned = plan(search.inputs, output, endings_of, spared)
    jobs, kept = _unfinished(planned, files)
    if jobs:
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            _complain(output, error)
            raise typer.Exit(1) from None

    done = 0
    with _progress.showing(len(jobs)) as show:
        for index, (job, results) in enumerate(jobs):
            name = f"{index + 1}/{len(jobs)} {_printable(job.source.path.name)}"

            def report(share: float, index: int = index, name: str = name) -> None:
                _signals.check()
                show(name, index + share)

            report(0)
            try:
                _process(files, job, results, work, report)
            except Exception as error:  # Decoders raise every kind on a damaged file.
                _complain(job.source.path, error)
            else:
                done += 1
            report(1)

    failed = len(search.problems) + len(planned) - kept - done
    counts = {
        "done before": kept,
        "failed": failed,
        "skipped as no image or an earlier result": search.skipped,
    }
    summary = f"{done} {'image' if done == 1 else 'images'} written to {output}"
    _say(summary + "".join(f", {count} {what}" for what, count in counts.items() if count))
    if failed or not (done or kept):
        raise typer.Exit(1)


def _search(files: Files) -> Search:
    search = Search(files.reading, files.output, files.recursive)
    search.add(files.inputs)
    if files.stack:
        search.stack(files.inputs)
    for path, problem in search.problems:
        _complain(path, problem)
    return search


def _unfinished(planned: Sequence[Job], files: Files) -> tuple[list[tuple[Job, Results]], int]:
    """Return the jobs that are left to do, and how many were done before."""
    jobs, kept = [], 0
    for job in planned:
        _signals.check()
        results = Results(files.output, job.stem, job.endings, files.existing)
        try:
            if files.existing is Existing.skip:
                _resuming.require_own(results.targets[0], _format(job), job.source, files.reading)
        except (ValueError, OSError) as error:
            _complain(job.source.path, error)
            continue
        if results.are_done():
            kept += 1
        else:
            jobs.append((job, results))
    return jobs, kept


def _format(job: Job) -> Format:
    return next(form for form in Format if form.ending == job.endings[0])


def _process(files: Files, job: Job, results: Results, work: Work, report: Report) -> None:
    form, path = _format(job), job.source.path
    with results.staged(_resuming.same) as targets:
        picture = job.source.read(files.reading).with_spacing(files.spacing)
        if picture.is_volume and form not in FOR_VOLUMES:
            raise ValueError(
                f"is a volume, which --format {form.value} cannot hold; use npy, tif, zarr or nii"
            )
        has_data = work(picture, form, targets, report)
    if not has_data:
        _say(f"bass-rs: {path}: warning: it has no data, so every pixel is left out")
    try:
        picture.locate()
    except (ValueError, ImportError) as error:
        _say(f"bass-rs: {path}: warning: its place is ignored: {_cause(error)}")
    if job.stem != job.source.stem:
        _say(f"{path}: written as {job.stem}.*, since its stem is in use")


def _complain(path: Path, error: Exception) -> None:
    _signals.check()  # A library may have turned the interrupt into this error.
    _say(f"bass-rs: {path}: {_cause(error)}")


def _cause(error: Exception) -> str:
    match error:
        case MemoryError():
            return "not enough memory; --area segments in tiles"
        case ModuleNotFoundError(name="scipy"):  # For the .mat beside an Analyze file.
            return "needs scipy: pip install scipy"
        case ModuleNotFoundError(name=str(name)):
            return f'needs {name}: pip install "bass-rs[cli{_EXTRAS.get(name, "")}]"'
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return f"cannot write the results, since the disk is full ({error.strerror})"
        case OSError(errno=errno.EFBIG):
            return "cannot write the results: a file is too large for the disk or for ulimit -f"
        case OSError(strerror=str(text)):
            return text
        case SyntaxError() | EOFError():  # From Pillow and NumPy.
            return f"is damaged or not an image ({error})"
        case ValueError() | TypeError() | OSError():
            return str(error)
    return f"could not be processed ({type(error).__name__}: {error})"


def _say(line: str) -> None:
    print(_printable(line), file=sys.stderr)


def _printable(text: str) -> str:
    """A file's name must neither break the line nor send codes to the terminal."""
    return "".join(
        ascii(letter)[1:-1] if letter < " " or "\ud800" <= letter <= "\udfff" else letter
        for letter in text
    )
