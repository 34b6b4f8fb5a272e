"""From pixels to a token for each superpixel, and back."""

from __future__ import annotations

import math
import numbers
from typing import Literal, overload

import torch
from torch import Tensor

from bass_rs._inputs import scalars
from bass_rs._pool import is_in_proportion
from bass_rs.torch._arguments import mean_type, read_tensor
from bass_rs.torch._bilinear import interpolated_sums

# A float32 sum of more terms than this may be off by more than 1e-4.
_MOST_TERMS = 4096


@overload
def pool(
    labels: Tensor,
    features: Tensor,
    *,
    n_tokens: int | None = None,
    return_mask: Literal[False] = False,
) -> Tensor: ...
@overload
def pool(
    labels: Tensor, features: Tensor, *, n_tokens: int | None = None, return_mask: Literal[True]
) -> tuple[Tensor, Tensor]: ...
def pool(
    labels: Tensor, features: Tensor, *, n_tokens: int | None = None, return_mask: bool = False
) -> Tensor | tuple[Tensor, Tensor]:
    """Average the features over each superpixel. The gradient flows back to `features`.

    Parameters
    ----------
    labels : (N, H, W) or (N, D, H, W) integer tensor
        Negative labels are left out.
    features : (N, C, h, w) or (N, C, d, h, w) tensor
        On the labels' grid, or on a coarser one that covers the same space. That counts as if
        ``interpolate`` had enlarged it linearly, with ``align_corners=False``, but is not enlarged.
        There, a NaN or an infinity may spoil its channel in all of the image's tokens.
    n_tokens : int, optional
        K, so that all batches have one shape. By default, one more than the highest label.
    return_mask : bool
        Also return which tokens exist.

    Returns
    -------
    tokens : (N, K, C) tensor
        Token k is that of label k, and 0 if the image lacks that label. It has the device and the
        dtype of `features`, except that integers give floats.
    mask : (N, K) bool tensor
        With `return_mask`. A Transformer's ``src_key_padding_mask`` is ``~mask``.

    Examples
    --------
    >>> labels = torch.tensor([[[0, 0, 1]], [[0, -1, 0]]])
    >>> features = torch.tensor([[[[1.0, 3.0, 8.0]]], [[[2.0, 9.0, 4.0]]]])
    >>> tokens, mask = pool(labels, features, return_mask=True)
    >>> tokens[..., 0].tolist(), mask.tolist()
    ([[2.0, 8.0], [3.0, 0.0]], [[True, True], [True, False]])
    """
    return_mask = scalars.flag("return_mask", return_mask)
    rows, count = _read_labels(labels, read_tensor("features", features).device)
    _check_features(tuple(features.shape), tuple(rows.shape))
    if n_tokens is not None:
        count = scalars.integer("n_tokens, being above every label,", n_tokens, count)
    dtype, areas = mean_type(features), _areas(rows, count)
    features, (parts, owners) = features.to(_sum_type(dtype)), _parts(rows, areas)
    slots = count + 1 if owners is None else owners.shape[1]
    if features.shape[2:] == rows.shape[1:]:
        sums = _totals(parts.flatten(1), slots, features.flatten(2)).mT
    else:
        with torch.autocast(features.device.type, enabled=False):  # A sum overflows in float16.
            sums = interpolated_sums(parts, slots, features)
    if owners is not None:
        sums = _totals(owners, count + 1, sums.mT).mT
    tokens = (sums[:, 1:] / areas.clamp(min=1)[..., None]).to(dtype).contiguous()
    return (tokens, areas > 0) if return_mask else tokens


def paint(labels: Tensor, tokens: Tensor, fill: float = 0) -> Tensor:
    """Give each pixel its superpixel's token. The gradient flows back to `tokens`.

    Parameters
    ----------
    labels : (N, H, W) or (N, D, H, W) integer tensor
        Negative labels are left out.
    tokens : (N, K, C) or (N, K) tensor
        Token k is that of label k.
    fill : number
        For the left-out pixels, such as the ``ignore_index`` of a loss.

    Returns
    -------
    (N, C, H, W) or (N, C, D, H, W) tensor
        It has the device and the dtype of `tokens`. Tokens of (N, K) give the labels' shape.

    Examples
    --------
    >>> paint(torch.tensor([[[0, 0, -1, 1]]]), torch.tensor([[7, 9]]), fill=-100).tolist()
    [[[7, 7, -100, 9]]]
    """
    rows, count = _read_labels(labels, read_tensor("tokens", tokens).device)
    if tokens.ndim not in (2, 3) or len(tokens) != len(rows) or tokens.shape[1] < count:
        raise ValueError(
            f"tokens must be (N, K, C) or (N, K), with N = {len(rows)} and K at least {count} "
            f"like labels, got shape {tuple(tokens.shape)}"
        )
    if tokens.ndim == 2:
        return paint(labels, tokens[..., None], fill)[:, 0]
    table = torch.nn.functional.pad(tokens.mT, (1, 0), value=_read_fill(fill, tokens))
    if table.requires_grad:
        rows, owners = _parts(rows, _areas(rows, count))
        table = table.to(_sum_type(table.dtype))
        table = table if owners is None else _picks(owners, table)
    return _picks(rows.flatten(1), table).to(tokens.dtype).view(*table.shape[:2], *rows.shape[1:])


def _totals(groups: Tensor, count: int, values: Tensor) -> Tensor:
    """Return (N, C, count), for `groups` of (N, P) and `values` of (N, C, P)."""
    sums = values.new_zeros(*values.shape[:2], count)
    return sums.scatter_add_(2, groups[:, None].expand_as(values), values)


def _picks(groups: Tensor, table: Tensor) -> Tensor:
    """The reverse of `_totals`, which is also its gradient."""
    return table.gather(2, groups[:, None].expand(-1, table.shape[1], -1))


def _areas(rows: Tensor, count: int) -> Tensor:
    flat = rows.flatten(1)
    return _totals(flat, count + 1, flat.new_ones(()).expand_as(flat)[:, None])[:, 0, 1:]


def _parts(rows: Tensor, areas: Tensor) -> tuple[Tensor, Tensor | None]:
    """Cut large regions into parts that are summed by themselves, since a long sum drifts.

    Return each pixel's part, and each part's row. If no region is large, the parts are the rows.
    """
    flat = rows.flatten(1)
    most = max(_MOST_TERMS, math.isqrt(flat.shape[1]))
    if not (areas > most).any():
        return rows, None
    # Along the pixels in the order of their rows, a part ends with its row or after `most` pixels.
    ascending, order = flat.int().sort(stable=True)
    numbers = ascending + torch.arange(flat.shape[1], device=flat.device) // most
    owners = flat.new_zeros(len(flat), areas.shape[1] + 1 + flat.shape[1] // most)
    parts = torch.empty_like(flat).scatter_(1, order, numbers)
    return parts.view_as(rows), owners.scatter_(1, parts, flat)


def _read_labels(labels: Tensor, device: torch.device) -> tuple[Tensor, int]:
    """Return each pixel's row, where row 0 is for the left-out ones, and the number of tokens."""
    if read_tensor("labels", labels).is_floating_point() or labels.is_complex():
        raise TypeError(f"labels must be integers, got {labels.dtype}")
    if labels.ndim not in (3, 4) or 0 in labels.shape[1:]:
        raise ValueError(
            f"labels must be (N, H, W) or (N, D, H, W), got shape {tuple(labels.shape)}"
        )
    rows = labels.to(device, torch.int64).clamp(min=-1).add_(1)
    return rows, int(rows.max()) if len(rows) else 0


def _check_features(shape: tuple[int, ...], labels: tuple[int, ...]) -> None:
    fits = len(shape) == len(labels) + 1 and shape[0] == labels[0]
    grid, first, last = labels[1:], shape[2:], shape[1:-1]
    if fits and first != grid and (last == grid or _has_bands_last(first, last, grid)):
        raise ValueError(
            f"features must have its bands first, but in shape {shape} they seem to be last; "
            "pass features.movedim(-1, 1)"
        )
    if not (fits and all(0 < a <= b for a, b in zip(shape[2:], labels[1:], strict=True))):
        axes = "(N, C, h, w)" if len(labels) == 3 else "(N, C, d, h, w)"
        raise ValueError(
            f"features must be {axes}, on the grid of labels {labels} or a coarser one, "
            f"got shape {shape}"
        )


def _has_bands_last(first: tuple[int, ...], last: tuple[int, ...], grid: tuple[int, ...]) -> bool:
    """A network's grid has the image's proportions, or is square if the image was resized."""
    is_usual = is_in_proportion(first, grid) or first[-2] == first[-1]
    return is_in_proportion(last, grid) and not is_usual


def _sum_type(dtype: torch.dtype) -> torch.dtype:
    """In 16 bits, a sum stops growing after a few hundred pixels."""
    return dtype if dtype.itemsize >= 4 else torch.float32


def _read_fill(fill: float, tokens: Tensor) -> float:
    """PyTorch itself would wrap or round a code such as -9999, and let a float overflow."""
    if not isinstance(fill, numbers.Real):
        raise TypeError(f"fill must be a number, got {scalars.describe(fill)}")
    is_exact = mean_type(tokens) != tokens.dtype
    held = torch.tensor(fill, device="cpu").to(tokens.dtype).item()
    if held != fill and (is_exact or isinstance(fill, numbers.Integral) or abs(held) == math.inf):
        raise ValueError(f"fill must be a value of {tokens.dtype} like tokens, got {fill}")
    return fill
