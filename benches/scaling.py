"""How `segment` scales with threads, pixels and superpixels, and where its time and memory go.

    python benches/scaling.py BSDS500

Memory is read from /proc, so this needs Linux.
"""

import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from bsds import mosaic, parser, photographs
from timing import milliseconds

import bass_rs
from bass_rs import _bass, _core, _input


def stage_times(image: np.ndarray, count: int) -> dict[str, float]:
    """On one thread. `serial` is what further threads could not have shared."""
    start = time.perf_counter()
    features = _input.read_image(image, None, "auto", 1).features(1)
    read = time.perf_counter()
    fit = _core.Fit(features, _bass.read_settings(count), None, 1)
    solved = time.perf_counter()
    del features
    freed = time.perf_counter()
    fit.labels(0, 1)
    end = time.perf_counter()
    stages, parallel = fit.profile
    serial = solved - read - parallel + freed - solved
    return {
        "CIELAB": read - start,
        **dict(stages),
        "output": end - freed,
        "all": end - start,
        "serial": serial,
    }


def print_stages(image: np.ndarray, count: int) -> None:
    times = min((stage_times(image, count) for _ in range(9)), key=lambda times: times["all"])
    print(image.shape[:2], *(f"{name} {time / times['all']:.1%}" for name, time in times.items()))


def bytes_a_pixel(method: Callable[..., object], image: np.ndarray) -> float:
    def kilobytes(field: str) -> int:
        return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])

    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = kilobytes("VmRSS")
    method(image, 10_000)
    return (kilobytes("VmHWM") - before) * 1024 / image[..., 0].size


def print_rates(image: np.ndarray, counts: list[int]) -> None:
    calls = {count: partial(bass_rs.segment, n_segments=count, threads=2) for count in counts}
    millions = image[..., 0].size / 1e6
    for count, taken in milliseconds(calls, [image], repeats=4).items():
        print(
            f"{millions:6.1f} megapixels {count:7} superpixels {taken / millions:6.1f} ns a pixel"
        )


def main() -> None:
    photos = photographs(parser(__doc__).parse_args())
    large = mosaic(photos, 9)
    print(f"segment's peak: {bytes_a_pixel(bass_rs.segment, large):.1f} bytes a pixel")
    print(f"slic's peak: {bytes_a_pixel(bass_rs.slic, large):.1f} bytes a pixel")
    calls = {n: partial(bass_rs.segment, n_segments=10_000, threads=n) for n in (1, 2)}
    times = milliseconds(calls, [large], repeats=15)
    print(f"two threads are {times[1] / times[2]:.2f} times as fast as one")
    print_stages(photos[0].image, 500)
    print_stages(large, 10_000)
    print_rates(np.ascontiguousarray(large[:894, :1342]), [1000, 10_000])
    print_rates(large, [100, 1000, 10_000, 100_000])
    print_rates(np.ascontiguousarray(mosaic(photos, 29)[:8960]), [10_000, 100_000])


if __name__ == "__main__":
    main()
