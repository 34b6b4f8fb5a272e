"""Error and time of `segment` on the same photographs in every form of array, and under masks.

    python benches/forms.py BSDS500 [--every 2] [--threads 2]

BSDS500 is the folder that holds images/ and groundTruth/. Ratios are to plain 8-bit RGB.
"""

import argparse
import runpy
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat

import bass_rs

SHARED = runpy.run_path(str(Path(__file__).parent.parent / "tests" / "forms.py"))


def read_samples(root, every):
    for path in sorted((root / "images" / "val").glob("*.jpg"))[::every]:
        cells = loadmat(root / "groundTruth" / "val" / f"{path.stem}.mat")["groundTruth"][0]
        truths = [cell["Segmentation"][0, 0] for cell in cells]
        yield np.array(Image.open(path).convert("RGB")), truths


def measure(image, mask, truths, threads, repeats):
    call = partial(bass_rs.segment, image, 500, mask=mask, channel_axis=-1, threads=threads)
    error = bass_rs.metrics.evaluate(call(), truths)["ue"]
    return error, 1e3 * min(timeit.repeat(call, number=1, repeat=repeats))


def time_batches(rgb, threads):
    print(f"\n{'microseconds an image':34} {'loop':>7} {'many':>7}")
    for side, n_segments, count in [(28, 75, 500), (128, 100, 200), (None, 500, 50)]:
        images = [rgb[:side, :side].copy()] * count
        calls = [
            lambda a=images, n=n_segments: [bass_rs.segment(x, n, threads=threads) for x in a],
            lambda a=images, n=n_segments: list(bass_rs.segment_many(a, n, threads=threads)),
        ]
        loop, many = (1e6 / count * min(timeit.repeat(call, number=1, repeat=3)) for call in calls)
        print(f"{images[0].shape!s:34} {loop:7.0f} {many:7.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--every", type=int, default=2, help="take each nth photograph")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    samples = list(read_samples(options.root, options.every))
    run = partial(measure, threads=options.threads, repeats=options.repeats)

    cases = {name: lambda rgb, f=form: (f(rgb), None) for name, form in SHARED["FORMS"].items()}
    cases |= {name: lambda rgb, m=m: (rgb, m(rgb.shape)) for name, m in SHARED["MASKS"].items()}
    plain = np.mean([run(rgb, None, truths) for rgb, truths in samples], 0)
    print(f"{f'{len(samples)} photographs':34} {'error':>7} {'ratio':>7} {'ms':>7} {'ratio':>7}")
    for name, make in cases.items():
        error, time = np.mean([run(*make(rgb), truths) for rgb, truths in samples], 0)
        print(f"{name:34} {error:7.4f} {error / plain[0]:7.2f} {time:7.2f} {time / plain[1]:7.2f}")
    time_batches(samples[0][0], options.threads)


if __name__ == "__main__":
    main()
