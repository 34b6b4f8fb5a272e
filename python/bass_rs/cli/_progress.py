"""How far a run has come: a bar on a terminal, and elsewhere a line now and then."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

_FIRST_SECONDS, _MOST_SECONDS = 5.0, 60.0


@contextmanager
def showing(total: int) -> Iterator[Callable[[str, float], None]]:
    """Yield a function that takes what is in work, and how much of `total` is done."""
    console = Console(stderr=True, soft_wrap=True)
    console.quiet = not console.is_interactive
    bar = bars.Progress(
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=console.quiet,
    )
    task = bar.add_task("", total=total)
    with _logging(bar.tasks[0]) if console.quiet else bar:
        yield lambda name, done: bar.update(task, description=name, completed=done)


@contextmanager
def _logging(task: bars.Task) -> Iterator[None]:
    def log() -> None:
        pause = _FIRST_SECONDS
        while not ended.wait(pause):
            sys.stderr.write(
                f"{task.percentage:.0f}% after {task.elapsed:.0f} s, at {task.description}\n"
            )
            pause = min(2 * pause, _MOST_SECONDS)

    ended, thread = threading.Event(), threading.Thread(target=log, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
