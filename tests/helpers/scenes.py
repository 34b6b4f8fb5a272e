"""Seeded images, each with edge maps, objects, masks and starts that are hard on topology."""

import numpy as np
from scipy import ndimage
from skimage import measure

KINDS = ("blobs", "blobs", "noise", "flat", "stripes", "rings", "chequers")


class Scene:
    def __init__(self, seed, shape=None):
        self.random = np.random.default_rng(seed)
        self.shape = shape or tuple(self.random.choice([1, 3, 17, 32, 45, 64], 2))
        self.image = (np.dstack([self.pattern() for _ in range(3)]) * 255).astype(np.uint8)

    def pattern(self, kinds=KINDS):
        """Values from 0 to 1."""
        noise, period = self.random.random(self.shape), self.random.integers(1, 9)
        y, x = np.indices(self.shape)
        middle = self.random.integers(self.shape)
        values = {
            "blobs": ndimage.gaussian_filter(noise, period / 2 + min(self.shape) / 30),
            "noise": noise,
            "flat": 0 * noise,
            "stripes": x // period % 3,
            "rings": np.hypot(y - middle[0], x - middle[1]) // period % 3,
            "chequers": (x // period + y // period) % 2,
        }[self.random.choice(kinds)]
        return (values - values.min()) / (np.ptp(values) or 1)

    def options(self, names, kinds=KINDS):
        makers = {
            "edges": lambda values: values,
            "mask": lambda values: values < 0.6,
            "within": lambda values: (values * 3).astype(int) - 1,
            "init": lambda values: (values * 9).astype(int) - 1,
        }
        return {name: make(self.pattern(kinds)) for name, make in makers.items() if name in names}

    def piece_areas(self, options):
        zones = (options.get("within", 0) + 2) * options.get("mask", np.ones(self.shape, bool))
        return np.bincount(measure.label(zones, connectivity=1).ravel())[1:]
