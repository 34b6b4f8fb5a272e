"""The hierarchy's definitions, computed slowly from the pixels."""

from collections import defaultdict
from functools import reduce

import networkx as nx
import numpy as np

from bass_rs._inputs.images import read_image

SMOOTH, SLOPE, CURVE = np.array([[1, 2, 1], [-1, 0, 1], [1, -2, 1]])


def sobel(channel, kept, steps):
    """The x, y, xx, yy and perhaps z, zz derivatives. A missing neighbour equals the pixel."""
    axes = channel.ndim
    framed = np.pad(np.where(kept, channel, np.nan), 1, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(framed, (3,) * axes)
    gaps = np.nan_to_num(windows.reshape(*channel.shape, -1) - channel[..., None])
    order = [(SLOPE, -1), (SLOPE, -2), (CURVE, -1), (CURVE, -2), (SLOPE, -3), (CURVE, -3)]
    found = []
    for taps, axis in order[: 2 * axes]:
        factors = [taps / 2 if other == axis else SMOOTH / 4 for other in range(-axes, 0)]
        found.append(gaps @ reduce(np.multiply.outer, factors).ravel() / steps[axis])
    return np.stack(found, -1)


def fixed_point(values):
    return np.rint(np.clip(64 * values, -32767, 32767)) / 64


class Reference:
    def __init__(self, image, leaves, edges=None, spacing=None):
        channels = read_image(image, channel_axis=-1).features(1).to_array().astype(float)
        kept, axes = leaves >= 0, leaves.ndim
        self.steps = np.ones(axes) if spacing is None else np.divide(spacing, min(spacing))
        slopes = np.array([sobel(band, kept, self.steps) for band in np.moveaxis(channels, -1, 0)])
        self.values = np.concatenate([channels, fixed_point(slopes[0])], -1)
        if edges is None:
            gradient = fixed_point(np.sqrt((slopes[..., [0, 1, 4][:axes]] ** 2).sum((0, -1))))
            cap = max(1, np.floor(8 * 64 * gradient[kept].sum() / max(1, kept.sum()))) / 64
            edges = np.minimum(1, gradient / cap)
        self.masks = [leaves == leaf for leaf in range(leaves.max() + 1)]
        self.areas = np.bincount(leaves[kept])
        self.sides = defaultdict(list)
        for here in map(tuple, np.argwhere(kept)):
            for axis, other in enumerate(map(tuple, here + np.eye(axes, dtype=int))):
                if np.less(other, leaves.shape).all() and leaves[other] not in (-1, leaves[here]):
                    i, j = int(leaves[here]), int(leaves[other])
                    face = (edges[here] + edges[other]) / 2, self.steps.prod() / self.steps[axis]
                    for pair in ((i, j), (j, i)):
                        self.sides[pair].append(face)
        self.graph = nx.empty_graph(len(self.masks))
        self.graph.add_edges_from(self.sides)

        colour = [np.sqrt(3 / channels.shape[-1])] * channels.shape[-1]
        means = [0.25 * c for c in colour] + [0.06] * 2 * axes
        deviations = 0.19 * np.r_[colour, [1] * 2 * axes]
        self.vectors = np.array([self.vector(mask) for mask in self.masks])
        self.linked = sorted({i for i, _ in self.sides})
        scales = np.sqrt(self.vectors[self.linked].var(0) + 0.5**2) if self.linked else 1
        self.factors = np.r_[means, deviations, [0.05] * axes, [0.02] * axes] / scales

    def vector(self, mask):
        places, values = np.argwhere(mask), self.values[mask]
        centroid, box = self.steps * [places.mean(0), np.ptp(places, axis=0) + 1]
        return np.r_[values.mean(0), values.std(0), centroid, box]

    def length(self, i, j):
        return sum(size for _, size in self.sides[i, j])

    def dissimilarity(self, i, j):
        moved = self.vector(self.masks[i] | self.masks[j]) - self.vectors[i]
        change = np.linalg.norm(self.factors * moved)
        if (i, j) not in self.sides:
            return 1 + change
        areas = self.areas[[i, j]]
        size = areas.mean() / self.areas[self.linked].mean()
        side = (areas.min() * self.steps.prod()) ** (1 - 1 / len(self.steps))
        strengths, sizes = np.transpose(self.sides[i, j])
        factor = (size * side / self.length(i, j)) ** 0.25
        return (np.average(strengths, weights=sizes) + change) * factor

    def ranks(self):
        walk = nx.empty_graph(len(self.masks), nx.DiGraph)
        for i, j in self.sides:
            walk.add_edge(i, j, weight=self.length(i, j) / (1e-9 + self.dissimilarity(i, j)))
        ranks = nx.pagerank(walk, alpha=0.85, tol=1e-11, max_iter=1000)
        return np.array([ranks[leaf] for leaf in range(len(self.masks))])

    def first_pairs(self, connected):
        """The pairs of the first level, trying every second neighbour."""
        pairs, taken = set(), set()
        least = np.array([min(self.dissimilarity(i, j) for j in self.graph[i]) for i in self.graph])
        for i in np.argsort(self.areas * (least**2 + 1e-6) / self.ranks()).tolist():
            if i in taken or len(pairs) == round(0.15 * len(self.masks)):
                continue
            near = nx.single_source_shortest_path_length(self.graph, i, 1 if connected else 2)
            cost, j = min((self.dissimilarity(i, j), j) for j in near if j != i)
            back, rivals = (
                self.dissimilarity(j, i),
                sorted(self.dissimilarity(j, k) for k in self.graph[j]),
            )
            if j not in taken and cost >= 0.9 * back and back <= rivals[(len(rivals) - 1) // 2]:
                taken |= {i, j}
                pairs.add(frozenset((i, j)))
        return pairs
