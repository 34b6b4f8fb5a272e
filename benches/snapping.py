"""When pooling a network's coarse scores over superpixels helps, and when it harms.

    python benches/snapping.py BSDS500 --every 4

The scores are made from a person's segmentation: each segment's share of each cell. To imitate a
less accurate network, a smooth random field first displaces the borders by some pixels.
"""

import numpy as np
import torch
from bsds import parser, photographs
from torch.nn.functional import adaptive_avg_pool2d, interpolate, one_hot

import bass_rs

CASES = [(stride, shift) for shift in (0, 2, 5) for stride in (4, 16, 32)]
COUNT = 500


def displaced(truth: torch.Tensor, pixels: float) -> torch.Tensor:
    field = interpolate(torch.randn(1, 2, 12, 12), truth.shape, mode="bicubic")[0]
    places = (torch.tensor(np.indices(truth.shape)) + pixels * field / field.std()).round().long()
    return truth[places[0].clamp(0, len(truth) - 1), places[1].clamp(0, truth.shape[1] - 1)]


def errors(labels: torch.Tensor, truth: torch.Tensor, stride: int, shift: float) -> list[float]:
    shares = one_hot(displaced(truth, shift)).permute(2, 0, 1)[None].float()
    scores = adaptive_avg_pool2d(shares, [round(side / stride) for side in truth.shape])
    nearest = bass_rs.pool(labels[0], scores[0], channel_axis=0)
    maps = [
        interpolate(scores, truth.shape, mode="bilinear").argmax(1),
        bass_rs.torch.paint(labels, bass_rs.torch.pool(labels, scores).argmax(2)),
        bass_rs.torch.paint(labels, torch.tensor(nearest.argmax(1))[None]),
    ]
    return [100 * (classes != truth).float().mean().item() for classes in maps]


def main() -> None:
    torch.manual_seed(0)
    photos, rows = photographs(parser(__doc__).parse_args()), []
    for image, truths in photos:
        labels = bass_rs.torch.segment(torch.tensor(image).permute(2, 0, 1)[None], COUNT)
        truth = torch.tensor(truths[0].astype(np.int64))
        rows.append([errors(labels, truth, *case) for case in CASES])
    print(f"{len(photos)} photographs, {COUNT} superpixels: percent of pixels that are wrong")
    print("stride  shift  enlarged  snapped  snapped by nearest cell")
    for (stride, shift), row in zip(CASES, np.mean(rows, axis=0), strict=True):
        print(f"{stride:6} {shift:6}", *(f"{error:8.2f}" for error in row))


if __name__ == "__main__":
    main()
