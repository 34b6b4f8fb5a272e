"""The odds of an outline, computed slowly from the pixels and from the manual's table."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from bass_rs._inputs.images import read_image
from tests.helpers.hierarchy_reference import fixed_point, sobel

PAGE = Path(__file__).parents[2] / "docs" / "methods" / "outlines.md"
ROWS = re.findall(r"^\| [^|]+((?:\| -?\d+\.\d\d ){8,})\|$", PAGE.read_text(), re.MULTILINE)
WEIGHTS = np.array([row.split("|")[1:] for row in ROWS], float)


def halved(values):
    """The mean of each block of two along every axis, and the range of its first channel."""
    axes = values.ndim - 1
    blocks = values.reshape(*(n for side in values.shape[:-1] for n in (side // 2, 2)), -1)
    within = tuple(range(1, 2 * axes, 2))
    return np.floor(64 * blocks.mean(within) + 0.5) / 64, np.ptp(blocks[..., 0], within)


def root_of_gradient(values, shape):
    axes, kept = len(shape), np.ones(values.shape[:-1], bool)
    slopes = np.array([sobel(band, kept, np.ones(axes)) for band in np.moveaxis(values, -1, 0)])
    gradient = fixed_point(np.sqrt((slopes[..., [0, 1, 4][:axes]] ** 2).sum((0, -1))))
    roots = np.minimum(np.rint(16 * np.sqrt(gradient)), 255) / 16
    return np.kron(roots, np.ones(np.floor_divide(shape, roots.shape)))


def channels_of(image):
    """In the tree's own scaling, and whether they are true CIELAB."""
    scaling = image.scaling()
    factor, bands, weights, loadings = scaling.parameters
    if len(weights) > 1:
        stretches = np.linalg.norm(weights, axis=1, keepdims=True)
        weights = (weights * np.minimum(2 * stretches[0] / stretches, 1)).tolist()
    tempered = replace(scaling, parameters=(factor, bands, weights, loadings))
    return image.features(1, tempered).to_array().astype(float), factor is not None


class Odds:
    """For square pixels that all have data, and sides that are multiples of four."""

    def __init__(self, image, leaves):
        self.values, is_cielab = channels_of(read_image(image, channel_axis=-1))
        self.shape, channels = self.values.shape[:-1], self.values.shape[-1]
        middle = halved(self.values)[0]
        coarse, ranges = halved(middle)
        if channels % 4:
            coarse = np.concatenate([coarse, fixed_point(4 * np.sqrt(ranges + 1))[..., None]], -1)
        roots = [root_of_gradient(each, self.shape) for each in (self.values, middle, coarse)]
        self.slopes = np.stack(roots, -1).reshape(-1, 3)
        self.values = self.values.reshape(-1, channels)
        pixels = np.arange(len(self.values)).reshape(self.shape)
        self.faces = np.concatenate(
            [
                np.column_stack([np.delete(pixels, end, axis).ravel() for end in (-1, 0)])
                for axis in range(pixels.ndim)
            ]
        )
        self.root_gains = np.ones(leaves.size) if is_cielab else self.surroundings(leaves.ravel())

    def surroundings(self, leaves):
        """The square root of each pixel's gain."""
        touch = np.zeros((leaves.max() + 1,) * 2)
        touch[tuple(leaves[self.faces].T)] = 1
        touch = np.maximum(touch, touch.T) * (1 - np.eye(len(touch)))
        inside = [self.values[leaves == leaf] for leaf in range(len(touch))]
        means, variances = (np.array([how(it, 0) for it in inside]) for how in (np.mean, np.var))
        squares = ((means[:, None] - means) ** 2 + variances[:, None] + variances).sum(2) / 2
        squares, steps = np.average(squares, 1, touch), touch + np.eye(len(touch))
        squares = np.linalg.matrix_power(steps / steps.sum(1, keepdims=True), 32) @ squares
        return np.sqrt(14 / np.sqrt(squares + 9))[leaves]

    def of_all_pairs(self, labels):
        labels = labels.ravel()
        ends = np.sort(labels[self.faces], 1)
        pairs = np.unique(ends[ends[:, 0] != ends[:, 1]], axis=0).tolist()
        return {(a, b): self.log_odds(labels == a, labels == b) for a, b in pairs}

    def log_odds(self, first, second):
        small, large = sorted([first, second], key=np.sum)
        axes, channels = len(self.shape), self.values.shape[1]
        faces = self.faces[small[self.faces].any(1) & large[self.faces].any(1)]
        root_gain = self.root_gains[faces].mean()
        slopes, values = root_gain * self.slopes, root_gain**2 * self.values
        along = slopes[faces].max(1)
        steps = np.linalg.norm(np.diff(self.values[faces], axis=1)[:, 0], axis=1)
        inside = np.array([slopes[each].mean(0) for each in (small, large)])
        a, b = (values[each].mean(0) for each in (small, large))
        u, v = (values[each].var(0) for each in (small, large))
        sides, squares = np.array([small.sum(), large.sum()]) ** (1 / axes), (a - b) ** 2
        perimeter = np.sum(small[self.faces].sum(1) == 1)
        ratios = [
            *np.array([len(faces), perimeter]) ** (1 / (axes - 1)) / sides[0],
            *sides,
            root_gain * np.mean(np.floor(64 * np.sqrt(steps)) / 64) + 0.1,
            *along.mean(0) + 0.1,
            (np.mean(along[:, 1] ** 2) + 0.01) / (along[:, 1].mean() ** 2 + 0.01),
            *inside.min(0) + 0.1,
            *inside.max(0) + 0.1,
            squares.sum() + 0.2,
            squares[1:].sum() + 0.2,
            np.sum(squares / (u + v + 0.2)) / np.sqrt(channels) + 0.05,
            *np.sort([u.sum(), v.sum()]) + 0.2,
        ]
        ridge = values[faces, 0].mean() - (a[0] + b[0]) / 2
        cues = [
            *np.log(ratios),
            np.mean(np.abs(u - v) / (u + v + 0.2)),
            ridge / np.sqrt(u.sum() + v.sum() + 0.4 + squares[0]),
            channels == 1,
            axes == 3,
        ]
        units = np.r_[cues, 1] @ WEIGHTS[:-1]
        return np.r_[units[0], np.maximum(units[1:], 0)] @ WEIGHTS[-1]
