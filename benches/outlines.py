"""Fits the network by which `hierarchy` judges borders.

    maturin develop --release --features tuning
    python benches/outlines.py BSDS500 --split train --every 1 --fields FIELDS MORE_FIELDS \\
        --stress retina=22 x-ray=8 street=4

It learns from the pairs that its own merging meets, so it merges and fits in turns. A pair's target
is how often two pixels, one from each region, lie in different objects. A pair is drawn in
proportion to its smaller area. The result is written to the source and to the method's page.
"""

import re
from pathlib import Path

import numpy as np
from objects import Scene, options, overlaps, pieces, read_scenes
from scipy import ndimage, optimize, special

import bass_rs
from bass_rs import _core
from bass_rs._inputs.images import read_image
from bass_rs._inputs.label_maps import read_cells

ROOT = Path(__file__).resolve().parent.parent
SOURCE, PAGE = ROOT / "src/hierarchy/outlines/weights.rs", ROOT / "docs/methods/outlines.md"
ROW = re.compile(r"^( +)\[[-\d., ]+\],$", re.MULTILINE)
# Each round's network misjudges other pairs, so the result is the mean of the last few.
ROUNDS, REMEMBERED, AVERAGED = 12, 5, 6
# The pairs that a round takes from each set, and the factors on that.
PAIRS = 550
PHOTOGRAPHS, VOLUMES, DRAWN, SPOTS = 90, 1.2, 20, 4
DECAY = 1e-4
# The share of the photographs that are given in other bands, which have no units.
RECODED = 0.2
# Exposures differ, so the log of the contrast is varied by this much, and each cue by its power of
# the contrast.
GAIN_SPREAD = 0.2
POWERS = np.r_[[0] * 4, [0.5] * 4, 0, [0.5] * 6, 2, 2, 0, 2, 2, [0] * 4]

Sample = tuple[np.ndarray, np.ndarray]


def drawn(rng: np.random.Generator) -> Scene:
    """Plain fields of any contrast and size, clean or noisy, which the labelled sets lack."""
    tiny = (rng.choice([1, 1, 2, 5, 12]), rng.integers(4, 24))
    shape = [(40, 48, 48), (192, 256), tiny][rng.choice(3, p=[0.1, 0.4, 0.5])]
    seeds = np.zeros(shape, int)
    count, bands = rng.integers(2, min(40, seeds.size // 2 + 1)), rng.choice([1, 3, 3, 4, 6])
    seeds.flat[rng.choice(seeds.size, count)] = rng.integers(1, rng.integers(3, count + 2), count)
    nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)[1]
    classes, contrast = seeds[tuple(nearest)], np.exp(rng.uniform(np.log(3), np.log(200)))
    tones = 20 + contrast * rng.permuted(np.indices((count + 1, bands))[0], axis=0) / count
    noise = contrast * np.exp(rng.uniform(-6, -1.5)) * (rng.random(count + 1) < rng.uniform(0, 2))
    image = rng.normal(tones[classes], noise[classes, None]).round().clip(0, 255).astype(np.uint8)
    # Classes that are rounded to one colour are one object.
    colours = np.unique(tones.round(), axis=0, return_inverse=True)[1].ravel()
    return Scene(image, [pieces(colours[classes])], min(300, seeds.size // rng.choice([1, 2])))


def spots(rng: np.random.Generator) -> Scene:
    """Blurred spots of uneven brightness on a noisy ground, in an image or a volume."""
    shapes = ((160, 160), (1, 1)), ((40, 48, 48), (1, 1, 1)), ((16, 72, 72), (3, 1, 1))
    shape, spacing = shapes[rng.integers(3)]
    seeds, count, radius = np.zeros(shape, int), rng.integers(3, 25), rng.uniform(5, 12)
    seeds.flat[rng.choice(seeds.size, count)] = np.arange(1, count + 1)
    distances, nearest = ndimage.distance_transform_edt(seeds == 0, spacing, return_indices=True)
    objects = seeds[tuple(nearest)] * (distances < radius)
    glow = np.append(0, rng.uniform(0.25, 1, count))[objects]
    blurred = ndimage.gaussian_filter(glow, rng.uniform(0.3, 1.3) / np.sqrt(spacing))
    image = rng.normal(blurred, np.exp(rng.uniform(-4, -1.8))).astype(np.float32)
    return Scene(image, [pieces(objects)], 500, spacing)


def varied(scene: Scene, rng: np.random.Generator) -> Scene:
    """Flipped at random, and with up to twice or half as many superpixels."""
    axes = tuple(np.flatnonzero(rng.random(scene.objects[0].ndim) < 0.5))
    objects = [np.flip(each, axes) for each in rng.permutation(scene.objects)[:2]]
    count = round(scene.n_segments * 2 ** rng.triangular(-1, 0, 1))
    return Scene(np.flip(scene.image, axes), objects, count, scene.spacing)


def recoded(scene: Scene, rng: np.random.Generator) -> Scene:
    """A photograph as one to six bands, each a random mixture of its colours."""
    mixtures = rng.dirichlet([0.5] * 3, rng.choice([1, 1, 3, 4, 6]))
    bands = (scene.image / 255) ** rng.uniform(1, 2) @ mixtures.T
    return scene._replace(image=bands.astype(np.float32))


def meet(scene: Scene, network: np.ndarray, pairs: int, rng: np.random.Generator) -> Sample:
    """The cues and the targets of some of the pairs that the merging meets."""
    leaves = bass_rs.segment(scene.image, scene.n_segments, **scene.layout)
    image, count = read_image(scene.image, **scene.layout), leaves.max() + 1
    no_features, weights = np.zeros((count, 0), np.float32), [*network.ravel(), 0, 0]
    children, _, nodes, cues = _core.try_outlines(
        image, read_cells(leaves), None, no_features, weights
    )

    def by_node(by_leaf: np.ndarray) -> np.ndarray:
        table = np.concatenate([by_leaf, by_leaf[1:]])
        for node, (first, second) in enumerate(children.tolist(), count):
            table[node] = table[first] + table[second]
        return table

    stakes = by_node(np.bincount(leaves.ravel()))[nodes[:, 0]]
    chosen = rng.choice(len(nodes), pairs, p=stakes / stakes.sum())
    alike, all_pairs = np.zeros((2, pairs))
    for objects in scene.objects:
        first, second = by_node(overlaps(leaves, objects).toarray())[nodes[chosen].T]
        alike += (first * second).sum(1)
        all_pairs += first.sum(1) * second.sum(1)
    known = all_pairs > 0
    gains = rng.normal(0, GAIN_SPREAD, (pairs, 1))
    return (cues[chosen] + gains * POWERS)[known], 1 - alike[known] / all_pairs[known]


def fit(network: np.ndarray, cues: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Lower the cross-entropy, from these weights. The search is on whitened cues."""
    whiten = np.eye(len(network) - 1)
    variances, axes = np.linalg.eigh(np.cov(cues.T))
    whiten[:-1, :-1] = axes / np.sqrt(variances + 0.05)
    whiten[-1, :-1] = -cues.mean(0) @ whiten[:-1, :-1]
    inputs = (np.c_[cues, np.ones(len(cues))] @ whiten).astype(np.float32)
    is_linear, targets = np.arange(network.shape[1]) == 0, targets.astype(np.float32)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        rows = flat.reshape(network.shape).astype(np.float32)
        units = inputs @ rows[:-1]
        is_active = (units > 0) | is_linear
        units *= is_active
        odds = units @ rows[-1]
        misses = (special.expit(odds) - targets) / len(targets)
        slopes = np.vstack([inputs.T @ (is_active * misses[:, None]) * rows[-1], misses @ units])
        entropy = np.mean(np.logaddexp(0, odds) - targets * odds, dtype=float)
        return entropy + DECAY * flat @ flat / 2, slopes.ravel() + DECAY * flat

    start = np.vstack([np.linalg.solve(whiten, network[:-1]), network[-1]]).ravel()
    found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 120})
    print(f"cross-entropy {found.fun:.4f} on {len(cues)} pairs", flush=True)
    rows = found.x.reshape(network.shape)
    return np.vstack([whiten @ rows[:-1], rows[-1]])


def read_network() -> np.ndarray:
    rows = (row.group().strip(" [],") for row in ROW.finditer(SOURCE.read_text()))
    return np.array([row.split(",") for row in rows], float)


def write_network(network: np.ndarray) -> None:
    texts = [[f"{weight + 0:.2f}" for weight in row] for row in network.round(2)]
    rows = iter(texts)
    SOURCE.write_text(ROW.sub(lambda m: f"{m[1]}[{', '.join(next(rows))}],", SOURCE.read_text()))
    rows, numbers = iter(texts), rf"( -?\d+\.\d\d \|){{{network.shape[1]}}}$"
    page = re.sub(numbers, lambda _: f" {' | '.join(next(rows))} |", PAGE.read_text(), flags=re.M)
    PAGE.write_text(page)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--stress", nargs="*", default=[], help="SET=FACTOR, to count it more")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    sets, rng = read_scenes(arguments), np.random.default_rng(arguments.seed)
    stresses = dict(each.split("=") for each in arguments.stress)
    factors = {
        folder: (VOLUMES if scenes[0].objects[0].ndim == 3 else 1)
        * float(stresses.get(folder.name, 1))
        for folder, scenes in sets.items()
    } | {arguments.bsds500: PHOTOGRAPHS}

    network, rounds, networks = read_network(), [], []
    for _ in range(ROUNDS):
        samples = [meet(drawn(rng), network, DRAWN * PAIRS // 100, rng) for _ in range(100)]
        samples += [meet(spots(rng), network, SPOTS * PAIRS // 20, rng) for _ in range(20)]
        for folder, scenes in sets.items():
            pairs = round(factors[folder] * PAIRS / len(scenes))
            for scene in scenes:
                if folder == arguments.bsds500 and rng.random() < RECODED:
                    scene = recoded(scene, rng)
                samples.append(meet(varied(scene, rng), network, pairs, rng))
        if not rounds:  # The present network only chose the first pairs.
            network = rng.normal(0, 0.3, network.shape)
            network[-2] = -np.vstack([cues for cues, _ in samples]).mean(0) @ network[:-2]
        rounds = [*rounds[1 - REMEMBERED :], samples]
        cues, targets = zip(*(sample for samples in rounds for sample in samples), strict=True)
        network = fit(network, np.concatenate(cues), np.concatenate(targets))
        networks.append(network)
    write_network(np.mean(networks[-AVERAGED:], 0))


if __name__ == "__main__":
    main()
