"""Superpixels for PyTorch: batches in, differentiable tokens and graphs out.

Needs the extra `torch`. Bands come first, as everywhere in PyTorch: a batch of images is
(N, C, H, W), and one of volumes is (N, C, D, H, W).
"""

try:
    from bass_rs.torch._graph import ToSuperpixelGraph
    from bass_rs.torch._segment import segment
    from bass_rs.torch._tokens import paint, pool
except ModuleNotFoundError as missing:
    hint = f'bass_rs.torch needs {missing.name}: pip install "bass-rs[torch]"'
    raise ModuleNotFoundError(hint, name=missing.name) from missing

__all__ = ["ToSuperpixelGraph", "paint", "pool", "segment"]
