"""Superpixels through a video."""

from collections.abc import Iterable, Iterator

from numpy.typing import ArrayLike

from bass_rs import _arguments, _core
from bass_rs._bass import read_settings
from bass_rs._input import ChannelAxis, Labels, read_image
from bass_rs._priors import Priors
from bass_rs._steering import DEFAULT_COUNT


def track(
    frames: Iterable[ArrayLike],
    n_segments: float = DEFAULT_COUNT,
    *,
    regularity: float = 1.0,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    priors: Priors | None = None,
    start_label: int = 0,
    threads: int | None = None,
) -> Iterator[Labels]:
    """Segment a stream of frames so that an id follows its patch of the scene.

    Each frame has `n_segments` superpixels, connected and hole-free as those of `segment`. What
    appears gets new ids, as does everything after a cut, and a retired id is never used again.
    Frames are read one at a time, as the results are asked for, and none is kept.

    Parameters
    ----------
    frames
        Images of one height and width: any iterable, or an array with time as its first axis.
    mask, channel_axis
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
    threads = _arguments.threads(threads)
    settings = read_settings(n_segments, regularity=regularity, priors=priors)
    tracker = _core.Tracker(settings, _arguments.start_label(start_label, 1))
    try:
        stream = iter(frames)
    except TypeError:
        found = _arguments.describe(frames)
        raise TypeError(f"frames must be an iterable of images, got {found}") from None

    def advance() -> Iterator[Labels]:
        shape = None
        for index, frame in enumerate(stream):
            try:
                image = read_image(frame, mask, channel_axis, threads)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"frame {index} of frames: {error}") from error
            if image.shape != (shape := shape or image.shape):
                raise ValueError(
                    f"frames must all have the height and width of the first, {shape}, "
                    f"but frame {index} has {image.shape}"
                )
            yield tracker.advance(image.features(threads), threads)

    return advance()
