"""Ctrl-C, Ctrl-Break and SIGTERM. Each unwinds the run, which removes half-written results.

An exception is lost if a finalizer or a C library's callback happens to be running. So the signal
is also noted, and `check` raises again.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Windows never delivers SIGTERM. There, one program asks another to stop by SIGBREAK.
_STOPPING = ("SIGINT", "SIGTERM", "SIGBREAK")

_received: list[int] = []
_holds: list[None] = []


@contextmanager
def handled() -> Iterator[None]:
    """After a signal, exit with its status, however the block ends."""

    def report_unless_interrupt(lost: Any, report: Any = sys.unraisablehook) -> None:
        if not isinstance(lost.exc_value, KeyboardInterrupt):
            report(lost)

    sys.unraisablehook = report_unless_interrupt
    stopping = [number for number in signal.Signals if number.name in _STOPPING]
    numbers = [number for number in stopping if signal.getsignal(number) is not signal.SIG_IGN]
    try:
        for number in numbers:
            signal.signal(number, _receive)
        yield
    finally:
        for number in numbers:  # Nothing is left to unwind.
            signal.signal(number, signal.SIG_DFL)
        if _received:
            sys.exit(128 + _received[0])


def check() -> None:
    if _received and not _holds:
        raise KeyboardInterrupt


@contextmanager
def held() -> Iterator[None]:
    """Let a signal wait for the end of a block of the main thread."""
    _holds.append(None)
    try:
        yield
    finally:
        _holds.pop()
        check()


def _receive(number: int, frame: object) -> None:
    _received.append(number)
    check()
