"""How long Ctrl-C can take to end each call on a 60-megapixel image.

python benches/interrupt.py [--segments N] [--threads N] [CALL...]

Python runs a signal's handler only when the call lets it. So a timer signals every 5 ms throughout
one whole call, and the longest gap between two runs of its handler is the longest wait that Ctrl-C
could have met at any moment. A real interruption midway then adds the time to unwind.
"""

import argparse
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent))
from tests.helpers.calls import CALLS, Scene


def longest_gap(call, scene, clock):
    """Return the call's duration, its longest deaf stretch, and the line where that ended."""
    start = last = clock()
    longest = (0.0, "")

    def note(_, frame):
        nonlocal last, longest
        now, place = clock(), f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"
        longest, last = max(longest, (now - last, place)), now
        signal.setitimer(signal.ITIMER_REAL, 0.005)

    signal.signal(signal.SIGALRM, note)
    signal.setitimer(signal.ITIMER_REAL, 0.005)
    call(scene)
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return clock() - start, *longest


def unwinding(call, scene, delay, clock):
    raised = []

    def stop(*_):
        raised.append(clock())
        raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, stop)
    try:
        signal.setitimer(signal.ITIMER_REAL, delay)
        while True:
            call(scene)
    except KeyboardInterrupt:
        return clock() - raised[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("calls", nargs="*", default=list(CALLS), help=", ".join(CALLS))
    parser.add_argument("--segments", type=int, default=10_000)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    clock = time.thread_time if options.cpu_time else time.perf_counter
    scene = replace(Scene.of(6000, 10_000, options.segments), threads=options.threads)
    print(f"{'seconds':22}{'call':>8}{'wait':>8}{'unwind':>8}  the wait ended at")
    for name in options.calls:
        duration, gap, place = longest_gap(CALLS[name], scene, clock)
        unwind = unwinding(CALLS[name], scene, duration / 2, clock)
        print(f"{name:22}{duration:8.2f}{gap:8.3f}{unwind:8.3f}  {place}", flush=True)


if __name__ == "__main__":
    main()
