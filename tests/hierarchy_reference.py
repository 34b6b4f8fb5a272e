"""The hierarchy's definitions, computed slowly from the pixels."""

from collections import defaultdict

import networkx as nx
import numpy as np

from bass_rs._input import read_image

SMOOTH, SLOPE, CURVE = np.array([[1, 2, 1], [-1, 0, 1], [1, -2, 1]])
KERNELS = [
    np.outer(*pair) / 8
    for pair in ((SMOOTH, SLOPE), (SLOPE, SMOOTH), (SMOOTH, CURVE), (CURVE, SMOOTH))
]


def sobel(channel, kept):
    """The x, y, xx and yy derivatives, where a missing neighbour equals the pixel."""
    framed = np.pad(np.where(kept, channel, np.nan), 1, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(framed, (3, 3))
    return np.einsum("yxij,kij->yxk", np.nan_to_num(windows - channel[..., None, None]), KERNELS)


def fixed_point(values):
    return np.rint(np.clip(64 * values, -32767, 32767)) / 64


class Reference:
    def __init__(self, image, leaves, edges=None):
        channels = read_image(image, channel_axis=-1).features(1).to_array().astype(float)
        kept = leaves >= 0
        slopes = np.array([sobel(channel, kept) for channel in np.moveaxis(channels, 2, 0)])
        self.values = np.dstack([channels, fixed_point(slopes[0])])
        if edges is None:
            gradient = fixed_point(np.sqrt((slopes[..., :2] ** 2).sum((0, 3))))
            cap = max(1, np.floor(8 * 64 * gradient[kept].sum() / max(1, kept.sum()))) / 64
            edges = np.minimum(1, gradient / cap)
        self.masks = [leaves == leaf for leaf in range(leaves.max() + 1)]
        self.areas = np.bincount(leaves[kept])
        self.sides = defaultdict(list)
        for y, x in np.argwhere(kept):
            for other in ((y + 1, x), (y, x + 1)):
                if np.less(other, leaves.shape).all() and leaves[other] not in (-1, leaves[y, x]):
                    i, j = int(leaves[y, x]), int(leaves[other])
                    for pair in ((i, j), (j, i)):
                        self.sides[pair].append((edges[y, x] + edges[other]) / 2)
        self.graph = nx.empty_graph(len(self.masks))
        self.graph.add_edges_from(self.sides)

        colour = [np.sqrt(3 / channels.shape[2])] * channels.shape[2]
        means, deviations = [0.25 * c for c in colour] + [0.06] * 4, 0.19 * np.r_[colour, [1] * 4]
        self.vectors = np.array([self.vector(mask) for mask in self.masks])
        self.linked = sorted({i for i, _ in self.sides})
        scales = np.sqrt(self.vectors[self.linked].var(0) + 0.5**2) if self.linked else 1
        self.factors = np.r_[means, deviations, 0.05, 0.05, 0.02, 0.02] / scales

    def vector(self, mask):
        places, values = np.argwhere(mask), self.values[mask]
        return np.r_[values.mean(0), values.std(0), places.mean(0), np.ptp(places, axis=0) + 1]

    def dissimilarity(self, i, j):
        moved = self.vector(self.masks[i] | self.masks[j]) - self.vectors[i]
        change = np.linalg.norm(self.factors * moved)
        if (i, j) not in self.sides:
            return 1 + change
        areas = self.areas[[i, j]]
        size = areas.mean() / self.areas[self.linked].mean()
        factor = (size * np.sqrt(areas.min()) / len(self.sides[i, j])) ** 0.25
        return (np.mean(self.sides[i, j]) + change) * factor

    def ranks(self):
        walk = nx.empty_graph(len(self.masks), nx.DiGraph)
        for (i, j), sides in self.sides.items():
            walk.add_edge(i, j, weight=len(sides) / (1e-9 + self.dissimilarity(i, j)))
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
