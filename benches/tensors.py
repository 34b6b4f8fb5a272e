"""The CPU time of `bass_rs.torch` beside what a PyTorch user would otherwise call, on one thread.

python benches/tensors.py
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from skimage import data
from timing import milliseconds
from torch.nn.functional import interpolate
from torch_geometric.transforms import ToSLIC

import bass_rs


def photographs(side: int) -> torch.Tensor:
    """As `ToTensor` gives them."""
    images = (data.astronaut(), data.chelsea(), data.coffee(), data.rocket())
    tensors = (torch.tensor(image).permute(2, 0, 1)[None].float() for image in images)
    resized = [interpolate(each, (side, side), mode="bilinear", antialias=True) for each in tensors]
    return torch.cat(resized).round().contiguous() / 255


def compare(name: str, ours: Callable, theirs: Callable, inputs: Any, repeats: int) -> None:
    calls = {"ours": ours, "theirs": theirs}
    mine, other = milliseconds(calls, inputs, repeats, 0, time.process_time).values()
    print(f"{name:52} {mine:8.2f} {other:8.2f} {other / mine:7.1f}")


def enlarge_and_average(labels: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
    values = interpolate(features, labels.shape[1:], mode="bilinear").flatten(2)
    index = labels.flatten(1)[:, None].expand_as(values)
    sums = values.new_zeros(*values.shape[:2], int(labels.max()) + 1)
    return (
        sums.scatter_add(2, index, values)
        / torch.stack([*map(torch.bincount, index[:, 0])])[:, None]
    )


def there_and_back(pool: Callable, labels: torch.Tensor, features: torch.Tensor) -> None:
    torch.autograd.grad(pool(labels, features).sum(), features)


def main() -> None:
    torch.set_num_threads(1)
    print(f"{'milliseconds':52} {'ours':>8} {'theirs':>8} {'ratio':>7}")
    for side, count in (224, 196), (32, 75):
        images = photographs(side)
        forms = {"RGB": images, "normalised": (images - 0.45) / 0.22, "grey": images[:, :1]}
        ours, theirs = bass_rs.torch.ToSuperpixelGraph(count), ToSLIC(n_segments=count)
        for form, batch in forms.items():
            compare(f"ToSLIC, {side} x {side}, {count} nodes, {form}", ours, theirs, batch, 20)

    batch = photographs(224).repeat(16, 1, 1, 1)
    calls = {str(n): partial(bass_rs.torch.segment, n_segments=196, threads=n) for n in (1, 2)}
    one, two = milliseconds(calls, [batch], 9).values()
    print(
        f"segment on 64 images of 224 x 224, by the clock: {one:.0f} ms, {two:.0f} on two threads"
    )

    labels = bass_rs.torch.segment(photographs(224), 196)
    for channels, side in (384, 16), (256, 56), (64, 112), (64, 224):
        features = torch.rand(len(labels), channels, side, side, requires_grad=True)
        pools = bass_rs.torch.pool, enlarge_and_average
        name = f"pool and its gradient, 4 x {channels} x {side} x {side}"
        compare(name, *(partial(there_and_back, pool, labels) for pool in pools), [features], 3)


if __name__ == "__main__":
    main()
