"""An image as a graph of PyTorch Geometric."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from bass_rs import _core
from bass_rs._inputs.images import Spacing, Weights, read_spacing, read_weights, to_array
from bass_rs._inputs.problem import Request, read_problem, read_request
from bass_rs._pool import means
from bass_rs._priors import Priors
from bass_rs.torch._arguments import mean_type, read_tensor, read_threads, refuse_bands_last

if TYPE_CHECKING:
    from torch_geometric.data import Data

_COUNT_OF_TO_SLIC = 100


@dataclass(frozen=True, eq=False)
class ToSuperpixelGraph:
    """A transform from an image to the graph of its superpixels, in place of PyG's ``ToSLIC``.

    Needs PyTorch Geometric. It takes a (C, H, W) tensor, or with three entries in `spacing` a
    volume, (C, D, H, W). It returns a ``Data`` on the image's device, with these attributes:

    - ``x``: each superpixel's mean in each band.
    - ``pos``: its centroid, as (x, y) or (x, y, z), in pixels or the units of `spacing`.
    - ``edge_index``: the superpixels that touch, in both directions, sorted.

    Parameters
    ----------
    n_segments
        The exact number of nodes. Without it and `area`, there are 100.
    add_seg
        Add the labels as ``seg``, of (1, H, W).
    add_img
        Add the image as ``img``, of (1, C, H, W).
    add_edge_weight
        Add the length of each border as ``edge_weight``.
    area, min_area, max_area, adaptive, regularity, spacing, weights, priors, threads
        As for `segment`. `regularity` takes the place of SLIC's ``compactness``.

    Examples
    --------
    >>> graph = ToSuperpixelGraph(n_segments=75)(torch.rand(3, 32, 32))
    >>> graph.x.shape, graph.pos.shape, graph.is_undirected()
    (torch.Size([75, 3]), torch.Size([75, 2]), True)
    """

    n_segments: float | None = None
    _: KW_ONLY
    add_seg: bool = False
    add_img: bool = False
    add_edge_weight: bool = False
    area: float | None = None
    min_area: float | None = None
    max_area: float | None = None
    adaptive: bool = False
    regularity: float = 1.0
    spacing: Spacing = None
    weights: Weights = None
    priors: Priors | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        """Fail here, rather than in a worker."""
        _data_class()
        self._request.checked()
        read_spacing(self.spacing)
        read_weights(self.weights)
        read_threads(self.threads)

    def __call__(self, image: Tensor) -> Data:
        spacing, threads = self.spacing, read_threads(self.threads)
        if read_tensor("image", image).ndim != (3 if spacing is None else 1 + len(spacing)):
            raise ValueError(
                "image must be (C, H, W), or (C, D, H, W) if spacing has three entries, "
                f"got shape {tuple(image.shape)}"
            )
        refuse_bands_last("image", image, image.ndim - 1)
        pixels = to_array("image", image.cpu())
        problem = read_problem(
            self._request, pixels, None, None, None, spacing, 0, self.weights, None
        )
        labels = _core.segment(problem, threads)
        nodes = means(labels, problem.image, threads)
        steps = problem.image.spacing or (1.0, 1.0)
        places, links, lengths = _core.directed_graph(labels, len(nodes), steps, threads)
        graph = _data_class()(
            x=torch.from_numpy(nodes).to(mean_type(image)),
            edge_index=torch.from_numpy(links),
            pos=torch.from_numpy(places),
        )
        if self.add_edge_weight:
            graph.edge_weight = torch.from_numpy(lengths)
        if self.add_seg:
            graph.seg = torch.from_numpy(labels[None]).long()
        if self.add_img:
            graph.img = image[None]
        return graph if image.is_cpu else graph.to(image.device)

    @cached_property
    def _request(self) -> Request:
        is_open = self.n_segments is None and self.area is None
        count = _COUNT_OF_TO_SLIC if is_open else self.n_segments
        sizes = self.area, self.min_area, self.max_area
        return read_request(count, *sizes, self.adaptive, self.regularity, self.priors)


@cache
def _data_class() -> Any:
    try:
        from torch_geometric.data import Data
    except ModuleNotFoundError as missing:
        hint = f"ToSuperpixelGraph needs {missing.name}: pip install torch-geometric"
        raise ModuleNotFoundError(hint, name=missing.name) from missing
    return Data
