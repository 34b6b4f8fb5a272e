"""Many images at once: the small ones a core each, the large ones on all the cores."""

from __future__ import annotations

import itertools
import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from numpy.typing import ArrayLike

from bass_rs import _core
from bass_rs._inputs import declared, scalars
from bass_rs._inputs.axis_order import matched
from bass_rs._inputs.images import (
    ChannelAxis,
    Labels,
    Spacing,
    Weights,
    check_mask,
    read_channel_axis,
    read_spacing,
    read_weights,
)
from bass_rs._inputs.label_maps import read_cells
from bass_rs._inputs.problem import Problem, read_problem, read_request
from bass_rs._priors import Priors

# An image this large keeps many cores busy by itself. It also runs on the caller's thread, the
# only one that Ctrl-C reaches.
_LARGE_PIXELS = 2**20
# Smaller images go to a thread in batches of about so many pixels, which repay waking it.
_BATCH_PIXELS = 2**14
# So many values of an image with many bands take as long as a pixel.
_PIXEL_VALUES = 8
# A batch is kept so short that each thread gets so many, of the images that are known to exist.
_LEAST_TURNS = 8
# Batches read ahead for each thread, so that none waits while the caller uses a result.
_AHEAD = 3


def segment_many(
    images: Iterable[ArrayLike],
    n_segments: float | None = None,
    *,
    area: float | None = None,
    min_area: float | None = None,
    max_area: float | None = None,
    adaptive: bool = False,
    regularity: float = 1.0,
    mask: ArrayLike | None = None,
    masks: Iterable[ArrayLike | None] | None = None,
    edges: ArrayLike | None = None,
    within: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    weights: Weights = None,
    spacing: Spacing = None,
    init: ArrayLike | None = None,
    priors: Priors | None = None,
    start_label: int = 0,
    threads: int | None = None,
) -> Iterator[Labels]:
    """Yield what `segment` gives for each image, in order, working on several at once.

    Only a few images for each thread are read ahead, or a few batches of thumbnails, so `images`
    may be endless. An error is raised in its image's turn, and its message begins with the
    image's position.

    Parameters
    ----------
    images
        Any iterable of images or volumes, which may differ in size and type. Each is copied before
        the next is asked for, so a reader may reuse its buffer.
    mask, init, edges, within, spacing, weights
        One for all the images.
    masks
        One mask, or None, for each image.
    channel_axis
        The axis of the bands within one image.
    n_segments, area, min_area, max_area, adaptive, regularity, priors, start_label, threads
        As for `segment`.

    Examples
    --------
    >>> import bass_rs
    >>> from skimage import data
    >>> for labels in bass_rs.segment_many([data.coins(), data.astronaut()], 100):
    ...     print(labels.shape, labels.max())
    (303, 384) 99
    (512, 512) 99
    """
    request = read_request(
        n_segments, area, min_area, max_area, adaptive, regularity, priors, start_label
    ).checked()
    if not (isinstance(channel_axis, str) and _may_name_axes(images)):
        read_channel_axis(channel_axis)
    if spacing is not None:
        spacing = read_spacing(spacing)
    weights = read_weights(weights)
    threads = scalars.threads(threads)
    _refuse_one_image(images)
    if mask is not None and masks is not None:
        raise ValueError("give either mask, one for all images, or masks, one for each; got both")
    if mask is not None:
        check_mask(mask)
    if init is not None:
        read_cells(init, name="init")
    if within is not None:
        read_cells(within, name="within")
    inputs: Iterator[tuple[Any, Any]]
    if masks is None:
        inputs = zip(_iterate("images", images), itertools.repeat(mask))
    else:
        images, masks = matched(images, masks) if hasattr(images, "shape") else (images, masks)
        inputs = _pair(_iterate("images", images), _iterate("masks", masks))

    def problem(given: tuple[Any, Any]) -> Problem:
        image, own_mask, own_edges, zones, start = matched(*given, edges, within, init)
        return read_problem(
            request, image, own_mask, own_edges, zones, spacing, channel_axis, weights, start
        )

    return solve_many("images", problem, inputs, operator.length_hint(images), threads)


def solve_many(
    name: str,
    read: Callable[[Any], Problem],
    inputs: Iterable[Any],
    expected: int,
    threads: int | None,
) -> Iterator[Labels]:
    """Yield the labels of each input's problem. An error begins with `name` and the position."""
    workers = min(threads or _core.cores(), _core.cores())

    def problems() -> Iterator[Problem]:
        for index, given in enumerate(inputs):
            with _blaming(name, index):
                problem = read(given)
            yield problem

    return _in_order(name, _batches(problems(), expected, workers), workers)


def _may_name_axes(images: object) -> bool:
    """Of an iterator, nothing is known before it runs."""
    if isinstance(images, list | tuple):
        return any(map(declared.axis_names, images))
    return not hasattr(images, "shape") or bool(declared.axis_names(images))


def _refuse_one_image(images: object) -> None:
    """Iterating over one image would yield its rows."""
    shape = getattr(images, "shape", None)
    if isinstance(shape, tuple) and (len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)):
        raise ValueError(
            f"images must be several images, got what looks like one, of shape {tuple(shape)}; "
            "call segment, or give a list"
        )


def _iterate(name: str, values: Any) -> Iterator[Any]:
    try:
        if isinstance(values, str | bytes):
            raise TypeError
        return declared.unstack(values)
    except TypeError:
        found = scalars.describe(values)
        raise TypeError(f"{name} must be an iterable of arrays, got {found}") from None


def _pair(images: Iterator[Any], masks: Iterator[Any]) -> Iterator[tuple[Any, Any]]:
    end = object()
    for count, (image, mask) in enumerate(itertools.zip_longest(images, masks, fillvalue=end)):
        if image is end or mask is end:
            shorter = "images" if image is end else "masks"
            raise ValueError(f"masks must be as many as images, but {shorter} ended after {count}")
        yield image, mask


@contextmanager
def _blaming(name: str, index: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if len(error.args) == 1 and str(error) is error.args[0]:
            error.args = (f"{name}[{index}]: {error}",)
        else:
            error.__notes__ = [*getattr(error, "__notes__", []), f"in {name}[{index}]"]
        raise


def _size(problem: Problem) -> int:
    """The work that an image takes, in pixels."""
    pixels = problem.image.pixels
    return pixels.size // min(pixels.shape[-1], _PIXEL_VALUES)


def _is_large(problem: Problem) -> bool:
    return _size(problem) > _LARGE_PIXELS


def _copied(problem: Problem) -> Problem:
    pixels, mask = problem.image.pixels, problem.image.mask
    image = problem.image._replace(
        pixels=pixels.copy("K"), mask=None if mask is None else mask.copy()
    )
    return problem._replace(image=image)


def _batches(problems: Iterator[Problem], expected: int, workers: int) -> Iterator[list[Problem]]:
    """Copies of small images in groups. An image for the caller's thread comes alone, as it is."""
    batch: list[Problem] = []
    pixels = 0
    try:
        for count, problem in enumerate(problems):
            if workers == 1 or _is_large(problem):
                yield from filter(None, [batch, [problem]])
                batch, pixels = [], 0
                continue
            batch.append(_copied(problem))
            pixels += _size(problem)
            longest = max(count, expected) // (_LEAST_TURNS * workers)
            if pixels >= _BATCH_PIXELS or len(batch) >= longest:
                yield batch
                batch, pixels = [], 0
    except Exception:
        yield from filter(None, [batch])  # The images before a bad one have their turn first.
        raise
    yield from filter(None, [batch])


class _Job:
    """One batch's work, done by whichever thread takes it."""

    def __init__(self, first: int, batch: list[Problem]) -> None:
        self.first, self.batch = first, batch
        self.labels: list[Labels] = []
        self.error: BaseException | None = None
        self.done = threading.Event()

    def run(self, threads: int = 1) -> None:
        try:
            self.labels, self.error = _core.segment_each(self.batch, threads)
        except BaseException as error:
            self.error = error
        self.done.set()

    def results(self, name: str) -> Iterator[Labels]:
        yield from self.labels
        if self.error is not None:
            with _blaming(name, self.first + len(self.labels)):
                raise self.error


class _Crew:
    """Threads that last only while there is work, so that a forgotten iterator holds none."""

    def __init__(self, size: int) -> None:
        self.process = os.getpid()
        self.vacancies = size
        self.queue: deque[_Job] = deque()
        self.threads: list[threading.Thread] = []
        self.lock = threading.Lock()

    def is_here(self) -> bool:
        """A forked child has none of the threads, and does the work itself."""
        return os.getpid() == self.process

    def submit(self, job: _Job) -> None:
        with self.lock:
            self.queue.append(job)
            if not self.vacancies:
                return
            self.vacancies -= 1
        thread = threading.Thread(target=self._work, name="bass-rs-batch")
        try:
            thread.start()
        except RuntimeError:  # The system refuses another thread, so the caller stands in.
            self._work()
        else:
            self.threads = [*filter(threading.Thread.is_alive, self.threads), thread]

    def _work(self) -> None:
        while True:
            with self.lock:
                if not self.queue:
                    self.vacancies += 1
                    return
                job = self.queue.popleft()
            job.run()

    def dismiss(self) -> None:
        with self.lock:
            self.queue.clear()
        # The garbage collector may close the iterator on any thread, even one of these.
        for thread in set(self.threads) - {threading.current_thread()}:
            thread.join()


def _in_order(name: str, batches: Iterator[list[Problem]], workers: int) -> Iterator[Labels]:
    crew, pending, count = _Crew(workers), deque[_Job](), 0

    def results(keep: int) -> Iterator[Labels]:
        while len(pending) > keep:
            job = pending.popleft()
            if crew.is_here():
                job.done.wait()
            elif not job.done.is_set():
                job = _Job(job.first, job.batch)  # The fork may have caught it half done.
                job.run()
            yield from job.results(name)

    try:
        while True:
            try:
                batch = next(batches, None)
            except Exception:
                yield from results(0)
                raise
            if batch is None:
                yield from results(0)
                return
            job = _Job(count, batch)
            count += len(batch)
            if workers > 1 and not _is_large(batch[0]) and crew.is_here():
                crew.submit(job)
                pending.append(job)
                yield from results(_AHEAD * workers)
            else:
                yield from results(0)
                job.run(workers if _is_large(batch[0]) else 1)
                yield from job.results(name)
    finally:
        if crew.is_here():
            crew.dismiss()
