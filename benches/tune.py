"""Fits constants of the model to labelled images, by CMA-ES. Needs `pip install cma`.

    maturin develop --release --features tuning
    python benches/tune.py BSDS500 OUTLINE_COST ODDS_BASE potts --split train --every 1 \\
        --fields FIELDS MORE_FIELDS

Names in capitals are those in the `tuned!` blocks of src/bass; the others are fields of `Priors`.
A constant with two values has its second, for volumes, under the name VOLUME_<name>.
It prints the best values, which are then written into the source by hand. Results are chaotic in
every constant, so a few photographs are not enough: use the whole training split.
"""

import os
import re
from pathlib import Path

import cma
import numpy as np
from bsds import Photograph, parser, photographs
from fields import Field, read_fields

import bass_rs

SOURCE = Path(__file__).resolve().parent.parent / "src" / "bass"
# Of the photographs at 500 superpixels: the least boundary recall and the most contour density.
LEAST_RECALL, MOST_DENSITY = 0.885, 0.25


def present_value(name: str) -> float:
    if name.islower():
        return float(getattr(bass_rs.Priors(), name))
    text = "".join(path.read_text() for path in SOURCE.rglob("*.rs"))
    shared = name.removeprefix("VOLUME_")
    values = re.findall(rf"^ +{shared} = (.+);", text, re.MULTILINE)[0].split(",")
    return float(values[name != shared])


def loss(values: dict[str, float], photos: list[Photograph], fields: list[Field]) -> float:
    """The photographs count five times as much as the fields, none of which may near its peer."""
    os.environ.update({f"BASS_{name}": str(value) for name, value in values.items()})
    priors = bass_rs.Priors(**{name: value for name, value in values.items() if name.islower()})
    rows = [
        bass_rs.metrics.evaluate(bass_rs.segment(image, priors=priors), truths)
        for image, truths in photos
    ]
    error, recall, density = (np.mean([row[name] for row in rows]) for name in ("ue", "br", "cd"))
    ratios = np.log([field.error(priors=priors) / field.peer_error for field in fields])
    breaches = max(LEAST_RECALL - recall, 0) + max(density - MOST_DENSITY, 0)
    near_peers = np.maximum(ratios + 0.05, 0).sum()
    return float(5 * np.log(error) + ratios.mean() + 8 * breaches + 0.3 * near_peers)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("names", nargs="+", help="at least two")
    options.add_argument(
        "--fields", type=Path, nargs="+", required=True, help="the folders that fields.py takes"
    )
    options.add_argument("--evaluations", type=int, default=500)
    arguments = options.parse_args()
    photos = photographs(arguments)
    fields = [field for folder in arguments.fields for field in read_fields(folder).values()]
    start = {name: present_value(name) for name in arguments.names}

    def values(steps: np.ndarray) -> dict[str, float]:
        """The regression's coefficients may change sign; the other constants are scales."""
        return {
            name: float(value + step if name.startswith("ODDS") else value * np.exp(step))
            for (name, value), step in zip(start.items(), steps, strict=True)
        }

    search = cma.CMAEvolutionStrategy(
        np.zeros(len(start)), 0.3, {"maxfevals": arguments.evaluations, "seed": 1}
    )
    search.optimize(lambda steps: loss(values(steps), photos, fields))
    for name, value in values(search.result.xfavorite).items():
        print(f"{name} = {value:.2g}")


if __name__ == "__main__":
    main()
