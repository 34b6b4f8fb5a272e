"""Every public call on one scene, for the checks that all of them must pass."""

import hashlib
from dataclasses import dataclass

import numpy as np

import bass_rs


@dataclass
class Scene:
    image: np.ndarray
    mask: np.ndarray
    labels: np.ndarray
    count: int
    threads: int | None = None

    @classmethod
    def of(cls, height, width, count):
        """Noisy patches of colour, a mask with gaps, and a grid of about `count` labels."""
        random = np.random.default_rng(0)

        def enlarge(array, factor):
            return array.repeat(factor, 0)[:height].repeat(factor, 1)[:, :width].copy()

        def grid(side):
            return -(-height // side), -(-width // side)

        image = enlarge(random.integers(0, 224, (*grid(23), 3), np.uint8), 23)
        image += random.integers(0, 32, image.shape, np.uint8)
        side = max(1, round((height * width / count) ** 0.5))
        cells = np.arange(np.prod(grid(side)), dtype=np.int32).reshape(grid(side))
        return cls(image, enlarge(random.random(grid(5)) > 0.1, 5), enlarge(cells, side), count)


def _superpixels(function, s, **options):
    return function(s.image, s.count, threads=s.threads, **options)


def _volume(function, s, **options):
    """The scene's first band, folded into five thick sections."""
    grey = s.image[..., 0]
    depth = 5 if len(grey) % 5 == 0 else 1
    shape = (depth, -1, grey.shape[1])
    maps = {name: each.reshape(shape) for name, each in options.items()}
    return [function(grey.reshape(shape), s.count, spacing=(2, 1, 1), threads=s.threads, **maps)]


def _stream(function, s):
    return [*function([s.image, s.image[::-1]], s.count, threads=s.threads)]


def _fit(s):
    fit = _superpixels(bass_rs.fit, s)
    return [fit.labels, fit.features, fit.posterior.covariance]


def _hierarchy(s):
    tree = bass_rs.hierarchy(s.image, s.labels, threads=s.threads)
    return [tree.parents, tree.cut(2), tree.select()]


def _region_graph(s):
    graph = bass_rs.region_graph(s.labels, s.image, threads=s.threads)
    return [graph.edges, graph.centroids, graph.stds]


def _pool(s):
    coarse = s.image[::3, ::3]
    cases = [(s.image, "mean"), (s.image, "median"), (coarse, "mode")]
    return [bass_rs.pool(s.labels, values, how, threads=s.threads) for values, how in cases]


def _measure(s):
    groups = ["intensity", "shape", "texture", "neighbours"]
    return [
        *bass_rs.measure(s.labels, s.image, groups=groups, levels=4, threads=s.threads).values()
    ]


def _paint(s):
    return [bass_rs.paint(s.labels, np.arange(s.labels.flat[-1] + 1.0), threads=s.threads)]


def _evaluate(s):
    scores = bass_rs.metrics.evaluate(s.labels, s.labels[::-1], s.image, threads=s.threads)
    return [np.array([*scores.values()])]


_BRIEF = {"n_samples": 2, "burn_in": 0, "thinning": 1}

# Each takes a scene and returns a list of arrays.
CALLS = {
    "segment": lambda s: [_superpixels(bass_rs.segment, s)],
    "segment-init": lambda s: [_superpixels(bass_rs.segment, s, init=s.labels)],
    "segment-mask": lambda s: [_superpixels(bass_rs.segment, s, mask=s.mask)],
    "segment-adaptive": lambda s: [_superpixels(bass_rs.segment, s, adaptive=True)],
    "segment-volume": lambda s: _volume(bass_rs.segment, s),
    "segment-volume-init": lambda s: _volume(bass_rs.segment, s, init=s.labels, mask=s.mask),
    "fit": _fit,
    "slic": lambda s: [_superpixels(bass_rs.slic, s)],
    "slic-mask": lambda s: [_superpixels(bass_rs.slic, s, mask=s.mask)],
    "slic-volume": lambda s: _volume(bass_rs.slic, s),
    "sample": lambda s: [*_superpixels(bass_rs.sample, s, **_BRIEF)],
    "boundary_probability": lambda s: [_superpixels(bass_rs.boundary_probability, s, **_BRIEF)],
    "segment_many": lambda s: _stream(bass_rs.segment_many, s),
    "track": lambda s: _stream(bass_rs.track, s),
    "hierarchy": _hierarchy,
    "region_graph": _region_graph,
    "pool": _pool,
    "measure": _measure,
    "paint": _paint,
    "borders": lambda s: [bass_rs.borders(s.labels, threads=s.threads)],
    "boundaries": lambda s: [bass_rs.draw.boundaries(s.image, s.labels, threads=s.threads)],
    "mean_color": lambda s: [bass_rs.draw.mean_color(s.image, s.labels, threads=s.threads)],
    "evaluate": _evaluate,
}


def digest(arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def digests(scene):
    return {name: digest(call(scene)) for name, call in CALLS.items()}
