"""How `segment` scales with threads, pixels and superpixels, and where its time and memory go.

    python benches/scaling.py BSDS500

Memory is read from /proc, so this needs Linux.
"""

import time
from functools import partial

import numpy as np
from bsds import mosaic, parser, photographs
from timing import milliseconds, peak_bytes

import bass_rs
from bass_rs import _core
from bass_rs._inputs.images import read_image
from bass_rs._inputs.problem import Problem, read_request


def stage_times(image: np.ndarray, count: int, threads: int) -> dict[str, float]:
    """`serial` is the time outside the steps that were cut into tasks."""
    start = time.perf_counter()
    fit = _core.Fit(Problem(read_image(image), read_request(count)), threads)
    solved = time.perf_counter()
    fit.labels(threads)
    end = time.perf_counter()
    stages, parallel = fit.profile
    serial = solved - start - parallel
    return {**dict(stages), "output": end - solved, "all": end - start, "serial": serial}


def print_stages(image: np.ndarray, count: int) -> None:
    """As shares of one thread's time. Some short steps are cut into tasks only for two threads."""
    one, two = (
        min((stage_times(image, count, threads) for _ in range(9)), key=lambda it: it["all"])
        for threads in (1, 2)
    )
    times = one | {"serial on two threads": two["serial"]}
    print(image.shape[:2], *(f"{name} {time / one['all']:.1%}" for name, time in times.items()))


def print_rates(image: np.ndarray, counts: list[int]) -> None:
    calls = {count: partial(bass_rs.segment, n_segments=count, threads=2) for count in counts}
    millions = image[..., 0].size / 1e6
    for count, taken in milliseconds(calls, [image], repeats=4).items():
        print(
            f"{millions:6.1f} megapixels {count:7} superpixels {taken / millions:6.1f} ns a pixel"
        )


def print_options(images: list[np.ndarray]) -> None:
    segment = partial(bass_rs.segment, threads=1)
    calls = {
        "plain": lambda given: segment(given[0]),
        "init": lambda given: segment(given[0], init=given[1]),
        "adaptive": lambda given: segment(given[0], adaptive=True),
        "one row": lambda given: segment(given[0].reshape(1, -1, 3)),
        "one column": lambda given: segment(given[0].reshape(-1, 1, 3)),
    }
    times = milliseconds(calls, [(image, bass_rs.slic(image)) for image in images], repeats=7)
    print(*(f"{name} {time / times['plain']:.2f}" for name, time in times.items()), sep=", ")


def main() -> None:
    photos = photographs(parser(__doc__).parse_args())
    large = mosaic(photos, 9)
    noise = np.random.default_rng(0).integers(0, 500, large.shape[:2], np.int32)
    for name, method, count in [
        ("segment", bass_rs.segment, 500),
        ("segment", bass_rs.segment, 10_000),
        ("segment with noise as init", partial(bass_rs.segment, init=noise), 10_000),
        ("slic", bass_rs.slic, 10_000),
    ]:
        peak = peak_bytes(partial(method, large, count)) / noise.size
        print(f"peak of {name} at {count}: {peak:.1f} bytes a pixel")
    print_options([photo.image for photo in photos[:10]])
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
