"""The error of `segment` under several `weights` for a network's features and for Sentinel-2.

    pip install torch transformers
    python benches/weights.py BSDS500 --every 4 --sentinel FOLDER

Each photograph gets the 384 features of DINOv2-small, enlarged bilinearly, as further bands.
FOLDER holds scenes with all 13 bands of Sentinel-2, laid out as a set of `benches/fields.py`.
"""

from pathlib import Path

import numpy as np
import torch
from bsds import Photograph, parser, photographs
from fields import read_fields
from torch.nn.functional import interpolate
from transformers import AutoModel

import bass_rs

COUNTS = (20, 50, 200, 500)
FEATURE_WEIGHTS = (0.005, 0.01, 0.02, 0.05, 1)
PATCH = 14
METRES = np.array([60, 10, 10, 10, 20, 20, 20, 10, 20, 60, 60, 20, 20])
SENTINEL_WEIGHTS = {
    "10 m bands": METRES == 10,
    "10 and 20 m bands": METRES < 60,
    "10 / metres": 10 / METRES,
    "(10 / metres)²": (10 / METRES) ** 2,
}


@torch.no_grad()
def with_features(model: torch.nn.Module, image: np.ndarray) -> np.ndarray:
    rgb = torch.tensor(image).permute(2, 0, 1)[None] / 255
    rows, columns = (round(side / PATCH) for side in image.shape[:2])
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    given = interpolate((rgb - mean) / std, (rows * PATCH, columns * PATCH), mode="bilinear")
    grid = model(given).last_hidden_state[:, 1:].mT.unflatten(2, (rows, columns))
    return torch.cat([rgb, interpolate(grid, image.shape[:2], mode="bilinear")], 1)[0].numpy()


def errors(photo: Photograph, bands: np.ndarray, weight: float) -> list[float]:
    weights = [1] * 3 + [weight] * (len(bands) - 3)
    maps = (bass_rs.segment(bands, count, channel_axis=0, weights=weights) for count in COUNTS)
    return [bass_rs.metrics.evaluate(labels, photo.truths)["ue"] for labels in maps]


def report_features(photos: list[Photograph]) -> None:
    model, rows = AutoModel.from_pretrained("facebook/dinov2-small").eval(), []
    for photo in photos:
        bands = with_features(model, photo.image)
        rows.append([errors(photo, bands, weight) for weight in (0, *FEATURE_WEIGHTS)])
    rgb, *others = np.mean(rows, axis=0)
    print(f"{len(photos)} photographs: error over that of RGB, at {COUNTS} superpixels")
    for weight, error in zip(FEATURE_WEIGHTS, others, strict=True):
        print(f"{weight:<20}", *(f"{ratio:5.2f}" for ratio in error / rgb))


def report_sentinel(folder: Path) -> None:
    field = read_fields(folder.parent)[folder.name]
    print(f"{len(field.cases)} scenes: error over that of equal weights, {field.error():.4f}")
    for name, weights in SENTINEL_WEIGHTS.items():
        print(f"{name:20} {field.error(weights=weights) / field.error():5.2f}")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sentinel", type=Path, metavar="FOLDER")
    arguments = options.parse_args()
    if arguments.sentinel:
        report_sentinel(arguments.sentinel)
    report_features(photographs(arguments))


if __name__ == "__main__":
    main()
