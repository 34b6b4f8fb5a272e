"""Superpixels through a video."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._core import DEFAULT_COUNT
from bass_rs._inputs import declared, scalars
from bass_rs._inputs.axis_order import Order, first_order, in_order
from bass_rs._inputs.images import (
    ChannelAxis,
    Image,
    Labels,
    Scaling,
    Weights,
    read_image,
    read_weights,
)
from bass_rs._inputs.problem import read_request
from bass_rs._priors import Priors

# A scene gets a new scaling once this share of its values has left the range of the old one.
_OUTGROWN_SHARE = 0.2
# That is judged on a grid of about so many pixels a side.
_SAMPLE_SIDE = 32


def track(
    frames: Iterable[ArrayLike],
    n_segments: float = DEFAULT_COUNT,
    *,
    regularity: float = 1.0,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    weights: Weights = None,
    priors: Priors | None = None,
    start_label: int = 0,
    threads: int | None = None,
) -> Iterator[Labels]:
    """Segment a stream of frames so that an id follows its patch of the scene.

    Each frame has `n_segments` superpixels, connected and hole-free as those of `segment`. What
    appears gets new ids, as does everything after a cut, and a retired id is never used again.
    Frames are read one at a time, as the results are asked for, and none is kept. All frames
    of a scene are scaled as its first one is, until their values leave its range.

    Parameters
    ----------
    frames
        Images of one height and width: any iterable, or an array with time as its first axis.
    mask, channel_axis, weights
        For every frame. A frame can leave out more pixels by NaN, or as a masked array.
    n_segments, regularity, priors, start_label, threads
        As for `segment`.

    Examples
    --------
    >>> import bass_rs
    >>> from skimage import data
    >>> scene = data.astronaut()
    >>> first, second = bass_rs.track([scene[:, :400], scene[:, 4:404]])
    >>> bool((first[:, 4:] == second[:, :-4]).mean() > 0.85)
    True
    """
    threads = scalars.threads(threads)
    weights = read_weights(weights)
    count = scalars.n_segments(n_segments)
    tracker = _core.Tracker(
        read_request(count, regularity=regularity, priors=priors, start_label=start_label)
    )
    try:
        stream = declared.unstack(frames)
    except TypeError:
        found = scalars.describe(frames)
        raise TypeError(f"frames must be an iterable of images, got {found}") from None

    def advance() -> Iterator[Labels]:
        shape, scene, order = None, None, Order()
        for index, given in enumerate(stream):
            order = order or first_order([given, mask])
            frame, kept = in_order(given, order), in_order(mask, order)
            try:
                image = read_image(frame, kept, channel_axis, threads, weights=weights, axes=2)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"frame {index} of frames: {error}") from error
            if image.shape != (shape := shape or image.shape):
                raise ValueError(
                    f"frames must all have the height and width of the first, {shape}, "
                    f"but frame {index} has {image.shape}"
                )
            labels = None
            if scene is not None:
                if scene.scaling is None or not scene.scaling.suits(image):
                    scene = _Calibration(image, threads)
                labels = tracker.follow(image.features(threads, scene.scaling), threads)
            if scene is None or labels is None:
                scene = _Calibration(image, threads)
                labels = tracker.begin(image.features(threads, scene.scaling), threads)
            elif scene.is_outgrown_by(image):
                outgrown, scene = scene, _Calibration(image, threads)
                if scene.scaling != outgrown.scaling:
                    tracker.rescale(image.features(threads, scene.scaling), threads)
            yield labels

    return advance()


class _Calibration:
    """A frame's scaling, and the range of each band that it was made for.

    A blank frame tells nothing of the frames to come, so it has no scaling to pass on.
    """

    def __init__(self, image: Image, threads: int | None) -> None:
        self.scaling: Scaling | None = None if _is_blank(image) else image.scaling(threads)
        sample = _sample(image)
        finite = np.isfinite(sample)
        self.low = sample.min(0, initial=np.inf, where=finite)
        self.high = sample.max(0, initial=-np.inf, where=finite)

    def is_outgrown_by(self, image: Image) -> bool:
        sample = _sample(image)
        outside = np.isfinite(sample) & ((sample < self.low) | (sample > self.high))
        return bool(np.count_nonzero(outside) > _OUTGROWN_SHARE * sample.size)


def _counted(image: Image) -> slice | NDArray[np.intp]:
    return slice(None) if image.weights is None else np.flatnonzero(image.weights)


def _sample(image: Image) -> NDArray[Any]:
    """A row of bands for each pixel of a coarse grid that has data."""
    grid = tuple(slice(None, None, max(side // _SAMPLE_SIDE, 1)) for side in image.shape)
    pixels = image.pixels[grid] if image.mask is None else image.pixels[grid][image.mask[grid]]
    with np.errstate(invalid="ignore"):  # A signalling NaN is only missing.
        return pixels.astype(np.float64).reshape(-1, pixels.shape[-1])[:, _counted(image)]


def _is_blank(image: Image) -> bool:
    first = (0, 0) if image.mask is None else divmod(int(image.mask.argmax()), image.shape[1])
    bands = _counted(image)
    for y, row in enumerate(image.pixels):
        differs = (row != image.pixels[first]) & (row == row)  # NaN is no contrast.
        if (differs if image.mask is None else differs[image.mask[y]])[:, bands].any():
            return False
    return True
