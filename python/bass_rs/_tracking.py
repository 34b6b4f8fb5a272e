"""Superpixels through a video."""

from collections.abc import Iterable, Iterator

from numpy.typing import ArrayLike

from bass_rs import _arguments, _core
from bass_rs._bass import read_settings
from bass_rs._input import ChannelAxis, Image, Labels, Scaling, read_image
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
    Frames are read one at a time, as the results are asked for, and none is kept. All frames
    of a scene are scaled as its first one is.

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
        shape, scaling = None, None
        for index, frame in enumerate(stream):
            try:
                image = read_image(frame, mask, channel_axis, threads, axes=2)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"frame {index} of frames: {error}") from error
            if image.shape != (shape := shape or image.shape):
                raise ValueError(
                    f"frames must all have the height and width of the first, {shape}, "
                    f"but frame {index} has {image.shape}"
                )
            labels = None
            if index:
                if scaling is None or not scaling.suits(image):
                    scaling = _lasting_scaling(image, threads)
                labels = tracker.follow(image.features(threads, scaling), threads)
            if labels is None:
                scaling = _lasting_scaling(image, threads)
                labels = tracker.begin(image.features(threads, scaling), threads)
            yield labels

    return advance()


def _lasting_scaling(image: Image, threads: int | None) -> Scaling | None:
    """The image's scaling, unless it is blank and so tells nothing of the frames to come."""
    first = (0, 0) if image.mask is None else divmod(int(image.mask.argmax()), image.shape[1])
    for y, row in enumerate(image.pixels):
        differs = (row != image.pixels[first]) & (row == row)  # NaN is no contrast.
        if (differs if image.mask is None else differs[image.mask[y]]).any():
            return image.scaling(threads)
    return None
