"""Working through many files, where one that fails does not stop the others."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import typer
from rich import progress as bars
from rich.console import Console

from bass_rs.cli._picture import Limit, Picture
from bass_rs.cli._plan import Search, plan
from bass_rs.cli._read import read
from bass_rs.cli._write import staged

Report = Callable[[float], None]
"""Takes the share of the present file that is done."""

Work = Callable[[Picture, Sequence[Path], Report], None]
"""Writes one result for each ending."""


@dataclass(frozen=True)
class Files:
    """What to read and how, and where the results go."""

    inputs: Sequence[Path]
    output: Path
    recursive: bool
    limit: Limit
    channel_axis: int | None


def run(files: Files, endings: Sequence[str], work: Work, *, lazy: bool = False) -> None:
    output = files.output
    search = Search(output, files.recursive)
    for path in files.inputs:
        search.add(path)
    for path, problem in search.problems:
        _complain(path, problem)
    jobs = plan(search.images, output, endings)
    if jobs:
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            _complain(output, error)
            raise typer.Exit(1) from None

    failed = len(search.problems)
    done = 0
    with _progress_bar() as bar:
        task = bar.add_task("", total=len(jobs))
        for index, job in enumerate(jobs):

            def report(share: float, index: int = index) -> None:
                bar.update(task, completed=index + share)

            bar.update(task, description=f"{index + 1}/{len(jobs)} {_printable(job.source.name)}")
            try:
                with staged(output) as stage:
                    targets = [stage / (job.stem + ending) for ending in endings]
                    work(read(job.source, files.limit, files.channel_axis, lazy), targets, report)
            except Exception as error:  # Decoders raise every kind on a damaged file.
                _complain(job.source, error)
                failed += 1
            else:
                done += 1
                if job.stem != job.source.stem:
                    _say(f"{job.source}: written as {job.stem}.*, since its stem is in use")
            report(1)

    summary = f"{done} {'image' if done == 1 else 'images'} written to {output}"
    summary += f", {failed} failed" if failed else ""
    summary += (
        f", {search.skipped} skipped as no image or an earlier result" if search.skipped else ""
    )
    _say(summary)
    if failed or not done:
        raise typer.Exit(1)


def _progress_bar() -> bars.Progress:
    console = Console(stderr=True, soft_wrap=True)
    console.quiet = not console.is_terminal
    name = bars.TextColumn("{task.description}", markup=False)
    return bars.Progress(
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        name,
        console=console,
        transient=True,
        disable=console.quiet,
    )


def _complain(path: Path, error: Exception) -> None:
    match error:
        case MemoryError():
            cause = "not enough memory; --area segments in tiles"
        case ModuleNotFoundError():
            cause = f'needs {error.name}: pip install "bass-rs[cli,dask]"'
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
