"""Error and time of `segment` on the same photographs in every form of array, and under masks.

    python benches/forms.py BSDS500

Ratios are to plain 8-bit RGB.
"""

import runpy
from pathlib import Path

import numpy as np
from bsds import parser, photographs
from timing import milliseconds

import bass_rs

SHARED = runpy.run_path(str(Path(__file__).parent.parent / "tests/helpers/forms.py"))


def measure(
    rgb: np.ndarray, form: np.ndarray, mask: np.ndarray | None, truths: list
) -> list[float]:
    """The error and the time of plain RGB, then those of the form."""
    calls = {
        "plain": lambda _: bass_rs.segment(rgb),
        "form": lambda _: bass_rs.segment(form, mask=mask, channel_axis=-1),
    }
    errors = [bass_rs.metrics.evaluate(call(None), truths)["ue"] for call in calls.values()]
    return errors + list(milliseconds(calls, [None], repeats=3, pause=0).values())


def time_batches(rgb: np.ndarray) -> None:
    print(f"\n{'microseconds an image':34} {'loop':>7} {'serial':>7} {'many':>7}")
    for side, count, size in [(28, 75, 1000), (128, 100, 200), (None, 500, 50)]:
        calls = {
            "loop": lambda batch, count=count: [bass_rs.segment(each, count) for each in batch],
            "serial": lambda batch, count=count: [
                bass_rs.segment(each, count, threads=1) for each in batch
            ],
            "many": lambda batch, count=count: list(bass_rs.segment_many(batch, count)),
        }
        image = rgb[:side, :side].copy()
        loop, serial, many = (
            1e3 * time / size for time in milliseconds(calls, [[image] * size], 5).values()
        )
        print(f"{image.shape!s:34} {loop:7.0f} {serial:7.0f} {many:7.0f}")


def main() -> None:
    photos = photographs(parser(__doc__).parse_args())
    cases = {name: lambda rgb, f=form: (f(rgb), None) for name, form in SHARED["FORMS"].items()}
    cases |= {name: lambda rgb, m=m: (rgb, m(rgb.shape)) for name, m in SHARED["MASKS"].items()}
    print(f"{f'{len(photos)} photographs':34} {'error':>7} {'ratio':>7} {'ms':>7} {'ratio':>7}")
    for name, make in cases.items():
        rows = [measure(rgb, *make(rgb), truths) for rgb, truths in photos]
        plain_error, error, plain_time, time = np.mean(rows, axis=0)
        errors = f"{error:7.4f} {error / plain_error:7.2f}"
        print(f"{name:34} {errors} {time:7.2f} {time / plain_time:7.2f}")
    time_batches(photos[0].image)


if __name__ == "__main__":
    main()
