"""Work off the UI thread, where a newer job replaces an older one."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
# Has a function called on the UI thread. Any thread may call it.
Post = Callable[[Callable[[], None]], None]


class Worker:
    """Runs one job at a time, and keeps only the newest of those that wait.

    A job that has begun still delivers its result, or nothing would show during a long drag.
    All methods and callbacks run on the UI thread.
    """

    def __init__(self, post: Post, fail: Callable[[BaseException], None]) -> None:
        self._post, self._fail = post, fail
        self._thread = ThreadPoolExecutor(1, "bass-rs")
        self._waiting: tuple[Callable[[], Any], Callable[[Any], None]] | None = None
        self._deliver: Callable[[Any], None] | None = None
        self.busy = False

    def submit(self, job: Callable[[], T], deliver: Callable[[T], None]) -> None:
        self._waiting = job, deliver
        if not self.busy:
            self._start_next()

    def cancel(self) -> None:
        self._waiting = self._deliver = None

    def _start_next(self) -> None:
        waiting, self._waiting, self._deliver = self._waiting, None, None
        self.busy = waiting is not None
        if waiting is not None:
            job, self._deliver = waiting
            future = self._thread.submit(job)
            future.add_done_callback(lambda done: self._post(lambda: self._finish(done)))

    def _finish(self, future: Future[Any]) -> None:
        deliver, error = self._deliver, future.exception()
        self._start_next()
        if deliver is not None and error is None:
            deliver(future.result())
        elif deliver is not None and error is not None and not self.busy:
            self._fail(error)
