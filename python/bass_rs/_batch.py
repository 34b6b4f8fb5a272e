"""Many images at once: the small ones a core each, the large ones on all the cores."""

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from bass_rs import _arguments, _core, _declared
from bass_rs._bass import read_settings, segment
from bass_rs._input import ChannelAxis, Image, Labels, check_mask, read_channel_axis, read_image
from bass_rs._label_maps import read_labels
from bass_rs._priors import Priors
from bass_rs._steering import read_sizes

# An image this large keeps many cores busy by itself. It also runs on the caller's thread, the
# only one that Ctrl-C reaches.
_LARGE_PIXELS = 2**20
_LARGE_VALUES = 2**23
# Images read ahead for each thread, so that none waits while the caller uses a result.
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
    init: ArrayLike | None = None,
    priors: Priors | None = None,
    start_label: int = 0,
    threads: int | None = None,
) -> Iterator[Labels]:
    """Yield what `segment` gives for each image, in order, working on several at once.

    Only a few images for each thread are read ahead, so `images` may be endless. An error is
    raised in its image's turn, and its message begins with the image's position.

    Parameters
    ----------
    images
        Any iterable of images, which may differ in size and type. Each is copied before the next
        is asked for, so a reader may reuse its buffer.
    mask, init, edges, within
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
    read_settings(1, adaptive, regularity, priors, read_sizes(n_segments, area, min_area, max_area))
    _arguments.start_label(start_label, 1)
    if not (isinstance(channel_axis, str) and _may_name_axes(images)):
        read_channel_axis(channel_axis)
    workers = min(_arguments.threads(threads) or _core.cores(), _core.cores())
    _refuse_one_image(images)
    if mask is not None and masks is not None:
        raise ValueError("give either mask, one for all images, or masks, one for each; got both")
    if mask is not None:
        check_mask(mask)
    if init is not None:
        read_labels(init, name="init", threads=workers)
    if within is not None:
        read_labels(within, name="within", threads=workers)
    inputs: Iterator[tuple[Any, Any]]
    if masks is None:
        inputs = zip(_iterate("images", images), itertools.repeat(mask))
    else:
        inputs = _pair(_iterate("images", images), _iterate("masks", masks))

    def solve(image: Image, threads: int) -> Labels:
        return segment(
            image.pixels,
            n_segments,
            area=area,
            min_area=min_area,
            max_area=max_area,
            edges=edges,
            within=within,
            adaptive=adaptive,
            regularity=regularity,
            mask=image.mask,
            channel_axis=-1,
            init=init,
            priors=priors,
            start_label=start_label,
            threads=threads,
        )

    return _in_order(_jobs(inputs, channel_axis, solve, workers), workers)


def _may_name_axes(images: object) -> bool:
    """Of an iterator, nothing is known before it runs."""
    if isinstance(images, list | tuple):
        return any(map(_declared.axis_names, images))
    return not hasattr(images, "shape") or bool(_declared.axis_names(images))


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
        return _declared.unstack(values)
    except TypeError:
        found = _arguments.describe(values)
        raise TypeError(f"{name} must be an iterable of arrays, got {found}") from None


def _pair(images: Iterator[Any], masks: Iterator[Any]) -> Iterator[tuple[Any, Any]]:
    end = object()
    for count, (image, mask) in enumerate(itertools.zip_longest(images, masks, fillvalue=end)):
        if image is end or mask is end:
            shorter = "images" if image is end else "masks"
            raise ValueError(f"masks must be as many as images, but {shorter} ended after {count}")
        yield image, mask


@contextmanager
def _blaming(index: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if len(error.args) == 1 and str(error) is error.args[0]:
            error.args = (f"images[{index}]: {error}",)
        else:
            error.__notes__ = [*getattr(error, "__notes__", []), f"in images[{index}]"]
        raise


class _Job:
    """One image's work, done by whichever thread takes it."""

    def __init__(self, index: int, work: Callable[[], Labels], *, in_background: bool) -> None:
        self.index, self.work, self.in_background = index, work, in_background
        self.outcome: Labels | BaseException | None = None
        self.done = threading.Event()

    def run(self) -> None:
        try:
            self.outcome = self.work()
        except BaseException as error:
            self.outcome = error
        self.done.set()

    def result(self, *, wait: bool) -> Labels:
        if wait:
            self.done.wait()
        with _blaming(self.index):
            if isinstance(self.outcome, BaseException):
                raise self.outcome
            return self.work() if self.outcome is None else self.outcome


def _jobs(
    inputs: Iterator[tuple[Any, Any]],
    channel_axis: ChannelAxis,
    solve: Callable[[Image, int], Labels],
    workers: int,
) -> Iterator[_Job]:
    for index, (array, mask) in enumerate(inputs):
        with _blaming(index):
            image = read_image(array, mask, channel_axis)
            height, width = image.shape
            if workers == 1 or height * width > _LARGE_PIXELS or image.pixels.size > _LARGE_VALUES:
                job = _Job(index, partial(solve, image, workers), in_background=False)
            else:
                kept = None if image.mask is None else image.mask.copy()
                image = Image(image.pixels.copy("K"), kept)
                job = _Job(index, partial(solve, image, 1), in_background=True)
        yield job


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


def _in_order(jobs: Iterator[_Job], workers: int) -> Iterator[Labels]:
    crew, pending = _Crew(workers), deque[_Job]()

    def results(keep: int) -> Iterator[Labels]:
        while len(pending) > keep:
            yield pending.popleft().result(wait=crew.is_here())

    try:
        while True:
            try:
                job = next(jobs, None)
            except Exception:
                yield from results(0)
                raise
            if job is not None and job.in_background and crew.is_here():
                crew.submit(job)
                pending.append(job)
                yield from results(_AHEAD * workers)
                continue
            yield from results(0)
            if job is None:
                return
            yield job.result(wait=False)
    finally:
        if crew.is_here():
            crew.dismiss()
