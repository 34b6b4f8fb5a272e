"""A batch through the core."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bass_rs._batch import solve_many
from bass_rs._inputs.images import Spacing, Weights, read_spacing, read_weights, to_array
from bass_rs._inputs.problem import Problem, read_problem, read_request
from bass_rs._priors import Priors
from bass_rs.torch._arguments import read_tensor, read_threads, refuse_bands_last, untraced


@untraced
def segment(
    batch: Tensor,
    n_segments: float | None = None,
    *,
    area: float | None = None,
    min_area: float | None = None,
    max_area: float | None = None,
    adaptive: bool = False,
    regularity: float = 1.0,
    mask: Tensor | None = None,
    edges: Tensor | None = None,
    within: Tensor | None = None,
    spacing: Spacing = None,
    weights: Weights = None,
    init: Tensor | None = None,
    priors: Priors | None = None,
    threads: int | None = None,
) -> Tensor:
    """Give each image of a batch the labels that `bass_rs.segment` would, several at once.

    The work is done on the CPU, and has no gradient. Arguments that are not listed here are those
    of `bass_rs.segment`.

    Parameters
    ----------
    batch : (N, C, H, W) or (N, C, D, H, W) tensor
        Of any real dtype, on any device, normalised or not.
    mask, edges, within, init : tensor, optional
        A map for each image, (N, H, W) or (N, 1, H, W), or one for all, (H, W). A mask is true
        where there is data, so false on padding.
    threads : int, optional
        By default ``torch.get_num_threads()``: all cores, but one in a DataLoader's worker.

    Returns
    -------
    (N, H, W) or (N, D, H, W) int64 tensor on the batch's device
        Each image's labels count from 0. Left-out pixels get -1.

    Examples
    --------
    >>> labels = segment(torch.rand(8, 3, 32, 32), 20)
    >>> labels.shape, labels.amax(dim=(1, 2)).tolist()
    (torch.Size([8, 32, 32]), [19, 19, 19, 19, 19, 19, 19, 19])
    """
    if read_tensor("batch", batch).ndim not in (4, 5):
        raise ValueError(
            f"batch must be (N, C, H, W) or (N, C, D, H, W), got shape {tuple(batch.shape)}; "
            "for one image, pass image[None]"
        )
    count, bands, *sides = batch.shape
    refuse_bands_last("batch", batch, len(sides))
    request = read_request(n_segments, area, min_area, max_area, adaptive, regularity, priors)
    spacing = None if spacing is None else read_spacing(spacing, len(sides))
    weights, threads = read_weights(weights, bands), read_threads(threads)
    images = to_array("batch", batch.cpu())
    maps = {"mask": mask, "edges": edges, "within": within, "init": init}
    masks, strengths, zones, starts = (_each(*it, count, sides) for it in maps.items())

    def problem(i: int) -> Problem:
        return read_problem(
            request, images[i], masks[i], strengths[i], zones[i], spacing, 0, weights, starts[i]
        )

    request.checked()
    labels = np.empty((count, *sides), np.int64)
    for index, found in enumerate(solve_many("batch", problem, range(count), count, threads)):
        labels[index] = found
    return torch.from_numpy(labels).to(batch.device)


def _each(name: str, maps: Any, count: int, sides: Sequence[int]) -> Any:
    """A map or None for each image."""
    if maps is None:
        return [None] * count
    array, shape = to_array(name, read_tensor(name, maps).cpu()), (count, *sides)
    if array.shape == shape[1:]:
        return [array] * count
    if array.shape not in (shape, (count, 1, *sides)):
        raise ValueError(
            f"{name} must have the shape {shape}, or {shape[1:]} to serve all of the batch, "
            f"got {array.shape}"
        )
    return array.reshape(shape)
