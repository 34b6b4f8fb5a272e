"""Checks of images and masks. Every public function reads its image through this module."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._inputs import declared, scalars
from bass_rs._inputs.declared import is_a

ChannelAxis = int | str | None
Labels = NDArray[np.int32]
Spacing = Sequence[float] | NDArray[Any] | None
Weights = Sequence[float] | NDArray[Any] | None

MAX_SIDE = 2**24
MAX_PIXELS = 2**31 - 1
MAX_BANDS = 4096
MAX_VALUES = 2**35
MAX_ANISOTROPY = 1e6

_BYTE = np.dtype(np.uint8)

# Pillow's modes whose stored numbers are not the grey or RGB values of the picture.
_PIL_CONVERSIONS = {"La": "LA", "PA": "RGBA", "RGBa": "RGBA"} | dict.fromkeys(
    ["P", "CMYK", "YCbCr", "HSV", "LAB", "RGBX"], "RGB"
)


@dataclass(frozen=True)
class Scaling:
    """How to convert images of one dtype and number of bands to features. It can be pickled."""

    units: str
    parameters: Any

    def suits(self, image: "Image") -> bool:
        return self.units == _units(image.pixels)

    def parameters_for(self, image: "Image") -> Any:
        if not self.suits(image):
            raise ValueError(
                f"image must have {self.units} like the one that set the scaling, "
                f"got {_units(image.pixels)}"
            )
        return self.parameters


class Image(NamedTuple):
    """An image that has been checked.

    `pixels` is (height, width, bands) or (depth, height, width, bands), in the image's own units.
    Wherever possible it is a view of the caller's array: with any strides and byte order, perhaps
    unaligned or read-only.

    `mask` is C-contiguous and true where there is data, or None if that is everywhere. It is false
    wherever every band is missing: NaN, infinite or a masked entry of a masked array. A pixel that
    lacks only some bands has NaN or an infinity in them.

    `spacing` has the length of a pixel along each spatial axis. None stands for ones.

    `weights` has one for each band, or is None. A band of weight 0 counts as missing everywhere.

    `were_bytes` is true if the pixels are floats only so that NaN can mark the missing bytes.
    """

    pixels: NDArray[Any]
    mask: NDArray[np.bool_] | None
    spacing: tuple[float, ...] | None = None
    weights: tuple[float, ...] | None = None
    were_bytes: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape[:-1]

    @property
    def span(self) -> NDArray[np.uint8]:
        """The bytes among which the values lie, so that the core reads any layout in place."""
        pixels = self.pixels
        if pixels.flags.c_contiguous:
            return pixels if pixels.dtype is _BYTE else pixels.ravel().view(_BYTE)
        axes = list(zip(pixels.shape, pixels.strides, strict=True))
        lowest = pixels[tuple(slice(-1, None) if step < 0 else slice(1) for _, step in axes)]
        size = pixels.itemsize + sum((length - 1) * abs(step) for length, step in axes)
        return as_strided(lowest.view(_BYTE), (size,), (1,), writeable=False)

    def scaling(self, threads: int | None = 1) -> Scaling:
        """Estimate how to convert these pixels to features. The result suits similar images too."""
        return Scaling(_units(self.pixels), _core.scaling(self, threads))

    def features(self, threads: int | None, scaling: Scaling | None = None) -> _core.Features:
        """Return the channels that the models work on. The default scaling is this image's own."""
        parameters = None if scaling is None else scaling.parameters_for(self)
        return _core.Features(self, parameters, threads)


def read_image(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = 1,
    *,
    spacing: Spacing = None,
    weights: Weights = None,
    axes: int | None = None,  # The number of spatial axes, if the caller knows it.
    find_nan: bool = True,  # False saves the search, if the core makes it or skips such values.
) -> Image:
    """Check an image and its mask. `threads` are used to search a float image for NaN."""
    hidden = None
    if type(image) is np.ndarray and image.dtype.kind in "iuf":  # It declares nothing.
        array = image
    else:
        channel_axis = named_channel_axis(image, channel_axis)
        if axes is None:
            refuse_batch(image, channel_axis, spacing)
        # Check the size of a lazy array before loading it.
        if (announced := _declared_shape(image)) is not None:
            axes = axes or spatial_axes(announced, channel_axis, spacing)
            axis = _checked_channel_axis(announced, read_channel_axis(channel_axis), axes)
            image = declared.load(image, axis)
        array, hidden = to_array("image", image), masked_entries(image)
    axes = axes or spatial_axes(array.shape, channel_axis, spacing)
    axis = _checked_channel_axis(array.shape, read_channel_axis(channel_axis), axes)
    lengths = None if spacing is None else read_spacing(spacing, axes)
    pixels = _bands_last(_readable(array), axis)

    present = None if mask is None else _read_mask(mask, pixels.shape[:-1])
    if hidden is not None:
        pixels, missing = _without_entries(pixels, _bands_last(hidden, axis))
        present = ~missing if present is None else present & ~missing
    if present is not None:
        present = None if present.all() else _plain_bools(np.ascontiguousarray(present))
    were_bytes = hidden is not None and array.dtype == _BYTE != pixels.dtype
    checked = Image(pixels, present, lengths, read_weights(weights, pixels.shape[-1]), were_bytes)
    if find_nan and (narrowed := _core.narrowed_mask(checked, threads)) is not None:
        return checked._replace(mask=narrowed.reshape(checked.shape))
    return checked


def refuse_batch(
    image: Any, channel_axis: ChannelAxis, spacing: Spacing, remedy: str = "spacing=(1, 1, 1)"
) -> None:
    """A tensor of four axes is more often a batch than a volume."""
    may_be_batch = spacing is None and is_a(image, "torch", "Tensor") and image.ndim == 4
    if may_be_batch and read_channel_axis(channel_axis) not in (0, -4):
        raise ValueError(
            f"image is a tensor of shape {tuple(image.shape)}, which may be a batch of images or "
            "one volume. For a batch, call bass_rs.torch.segment or bass_rs.torch.pool. For a "
            f"volume, pass {remedy}, or channel_axis=0 if its bands are first"
        )


def named_channel_axis(image: object, channel_axis: ChannelAxis) -> ChannelAxis:
    """Turn the name of an axis into its number. "auto" takes a name such as "band", if any."""
    names = declared.axis_names(image)
    if not (names and isinstance(channel_axis, str)):
        return channel_axis
    if channel_axis == "auto":
        axis = declared.band_axis(names) if len(names) > 2 else None
        return "auto" if axis is None else axis
    if channel_axis not in names:
        found = scalars.describe(channel_axis)
        raise ValueError(f"channel_axis must be one of the image's axes, {names}, got {found}")
    return names.index(channel_axis)


def read_channel_axis(value: ChannelAxis) -> ChannelAxis:
    if value is None or (isinstance(value, str) and value == "auto"):
        return value
    if isinstance(value, str):
        found = scalars.describe(value)
        raise ValueError(
            f'channel_axis must be "auto", None or an integer, got {found}; '
            "only the axes of an xarray.DataArray have names"
        )
    return scalars.integer("channel_axis", value, -4, 3)


def read_spacing(spacing: Spacing, axes: int | None = None) -> tuple[float, ...]:
    """Check `spacing`, which must have `axes` entries if that is given. None gives ones."""
    if spacing is None:
        return (1.0,) * (axes or 2)
    found = scalars.describe(spacing)
    lengths = _as_numbers(spacing)
    if lengths.dtype.kind not in "iuf" or lengths.ndim != 1:
        raise TypeError(f"spacing must be a number for each spatial axis, got {found}")
    if len(lengths) not in ((2, 3) if axes is None else (axes,)):
        raise ValueError(
            f"spacing must have {axes or '2 or 3'} entries, one for each spatial axis of the "
            f"image, which are all but channel_axis, got {found}"
        )
    steps = tuple(float(length) for length in lengths)
    if not all(0 < step < math.inf for step in steps) or max(steps) / min(steps) > MAX_ANISOTROPY:
        raise ValueError(
            f"spacing must be positive lengths within a factor of {MAX_ANISOTROPY:,.0f} of each "
            f"other, got {found}"
        )
    return steps


def read_weights(weights: Weights, bands: int | None = None) -> tuple[float, ...] | None:
    """Check `weights`, which must have `bands` entries if that is given."""
    if weights is None:
        return None
    values, found = _as_numbers(weights), scalars.describe(weights)
    if values.dtype.kind not in "biuf" or values.ndim != 1:
        raise TypeError(f"weights must be a number for each band, got {found}")
    if bands not in (None, len(values)):
        raise ValueError(f"weights must have one for each of {bands} band(s), got {len(values)}")
    shares = tuple(map(float, values.tolist()))
    if not (any(shares) and all(0 <= share < math.inf for share in shares)):
        raise ValueError(
            f"weights must be finite and not negative, and one must be above 0, got {found}"
        )
    return shares


def _as_numbers(values: object) -> NDArray[Any]:
    """What NumPy refuses becomes an array without axes."""
    try:
        return np.asarray(values)
    except (TypeError, ValueError, RuntimeError):
        return np.asarray(None)


def spatial_axes(shape: tuple[int, ...], channel_axis: ChannelAxis, spacing: Spacing = None) -> int:
    """Return 3 if an array of this shape is a volume, and else 2."""
    if len(shape) != 3:
        return 3 if len(shape) == 4 else 2
    return 3 if channel_axis is None else 2 if spacing is None else len(read_spacing(spacing))


def find_channel_axis(
    shape: tuple[int, ...], channel_axis: ChannelAxis, axes: int | None = None
) -> int | None:
    """Return which axis holds the bands, or None for grey. `axes` counts the spatial ones."""
    axes = axes or spatial_axes(shape, channel_axis)
    kind, sides = ("volume", "depth, height, width") if axes == 3 else ("image", "height, width")
    if len(shape) not in (axes, axes + 1):
        volumes = "; a volume has one more" if len(shape) not in (2, 3, 4) else ""
        raise ValueError(
            f"image must have {axes} axes, or {axes + 1} of which one is channel_axis{volumes}; "
            f"got shape {scalars.describe(shape)}"
        )
    axis = read_channel_axis(channel_axis)
    if len(shape) == axes:
        if isinstance(axis, int):
            raise ValueError(
                f'channel_axis must be "auto" or None for a grey {kind} of shape {shape}, '
                f"got {axis}"
            )
        return None
    if isinstance(axis, int):
        return scalars.integer("channel_axis", axis, -len(shape), axes) % len(shape)
    if axis is None or shape[-1] > 4:
        volume = ", or be None for a grey volume" if axes == 2 and axis is not None else ""
        raise ValueError(
            f"image has shape {shape}, so channel_axis must say which axis holds the bands, "
            f"0 for (bands, {sides}) or -1 for ({sides}, bands){volume}"
        )
    return axes


def name_sides(shape: tuple[int, ...]) -> str:
    return "depth, height and width" if len(shape) == 3 else "height and width"


def check_mask(mask: ArrayLike) -> None:
    """Check what can be checked of a mask before the image is known."""
    shape = to_array("mask", mask).shape
    if len(shape) not in (2, 3) and not (len(shape) == 4 and 1 in (shape[0], shape[3])):
        raise ValueError(f"mask must have the shape of an image or a volume, got shape {shape}")


@functools.lru_cache  # A stream of thumbnails would feel these checks.
def _checked_channel_axis(
    shape: tuple[int, ...], channel_axis: ChannelAxis, axes: int
) -> int | None:
    """As `find_channel_axis`, and check the limits on size."""
    axis = find_channel_axis(shape, channel_axis, axes)
    sides = [length for index, length in enumerate(shape) if index != axis]
    if 0 in shape:
        raise ValueError(f"image must have at least one pixel and one band, got shape {shape}")
    for count, most, what in (
        (math.prod(sides), MAX_PIXELS, "pixels (segment_tiled takes more)"),
        (max(sides), MAX_SIDE, "pixels a side"),
        (1 if axis is None else shape[axis], MAX_BANDS, "bands along channel_axis"),
        (math.prod(shape), MAX_VALUES, "values in all (segment_tiled takes more)"),
    ):
        if count > most:
            raise ValueError(f"image may have at most {most:,} {what}, got shape {shape}")
    return axis


def _declared_shape(value: Any) -> tuple[int, ...] | None:
    if is_a(value, "PIL.Image", "Image"):
        return value.height, value.width, *([3] if len(value.getbands()) > 1 else [])
    if isinstance(value, list | tuple) and value and hasattr(value[0], "shape"):
        inner = _declared_shape(value[0])
        return None if inner is None else (len(value), *inner)
    shape = getattr(value, "shape", None)
    if isinstance(shape, tuple) and all(isinstance(length, int) for length in shape):
        return tuple(shape)
    return None


def to_array(name: str, value: Any) -> NDArray[Any]:
    array = value
    if is_a(value, "PIL.Image", "Image") and value.mode in _PIL_CONVERSIONS:
        transparent = value.mode == "P" and "transparency" in value.info
        array = value.convert("RGBA" if transparent else _PIL_CONVERSIONS[value.mode])
    elif is_a(value, "torch", "Tensor"):
        array = value.detach()
        if array.is_floating_point() and array.element_size() < 4:
            array = array.float()  # NumPy has no bfloat16.
    try:
        array = np.asarray(array)
    except (TypeError, ValueError, RuntimeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"{name} must be something that numpy.asarray takes: {error}") from error
    if array.dtype.kind not in "biuf" and not np.can_cast(array.dtype, np.float32):
        found = f"dtype {array.dtype}" if array.ndim else scalars.describe(value)
        raise TypeError(f"{name} must be an array of real numbers or booleans, got {found}")
    return np.asarray(array)


def masked_entries(value: Any) -> NDArray[np.bool_] | None:
    if is_a(value, "numpy.ma", "MaskedArray") and value.mask.ndim:
        return np.asarray(value.mask)
    if isinstance(value, list | tuple) and any(is_a(v, "numpy.ma", "MaskedArray") for v in value):
        return np.array([np.ma.getmaskarray(part) for part in value])
    return None


def _without_entries(
    pixels: NDArray[Any], hidden: NDArray[np.bool_]
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the pixels, and a map of those whose bands are all hidden.

    If any pixel has only some bands hidden, the pixels are copied, with NaN in those bands.
    """
    # Reducing a short last axis is slow in NumPy.
    bands = np.moveaxis(hidden, -1, 0)
    missing = functools.reduce(np.logical_and, bands) if len(bands) <= 16 else bands.all(0)
    if np.count_nonzero(hidden) > np.count_nonzero(missing) * len(bands):
        least = np.float16 if pixels.dtype.kind == "f" else np.float32
        pixels = pixels.astype(np.promote_types(pixels.dtype, least))
        pixels[hidden] = np.nan
    return pixels, np.asarray(missing)


def _readable(array: NDArray[Any]) -> NDArray[Any]:
    """Return the array itself, or a converted copy if the core cannot read its dtype."""
    if array.dtype.kind in "iu" or array.dtype.char in "efd":
        return array
    if array.dtype.kind == "b":
        return _plain_bools(array)
    try:
        with np.errstate(all="ignore", over="raise"):
            return array.astype(np.float64)
    except FloatingPointError:
        raise ValueError(f"image must fit in float64, got larger {array.dtype} values") from None


def _plain_bools(array: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Make true the byte 1. Pillow stores it as 255, which is not a valid `bool` in Rust."""
    stored = array.view(np.uint8)
    return array if stored.max() <= 1 else stored.astype(np.bool_)


def _bands_last(array: NDArray[Any], axis: int | None) -> NDArray[Any]:
    if axis is None:
        return array[..., None]
    if axis == array.ndim - 1:
        return array
    return array.transpose((*range(axis), *range(axis + 1, array.ndim), axis))


def _units(pixels: NDArray[Any]) -> str:
    return f"{pixels.shape[-1]} band(s) of {pixels.dtype.name}"


def _read_mask(mask: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    def check(found: tuple[int, ...] | None) -> None:
        if found not in (None, shape, (*shape, 1), (1, *shape)):
            raise ValueError(
                f"mask must have the image's {name_sides(shape)}, {shape}, got shape {found}"
            )

    check(_declared_shape(mask))
    mask = declared.load(mask)
    values = to_array("mask", mask)
    check(values.shape)
    values = values.reshape(shape)
    if (hidden := masked_entries(mask)) is not None:
        values = np.where(hidden.reshape(shape), False, values)
    with np.errstate(invalid="ignore"):  # A signalling NaN is refused below.
        present = values.astype(np.bool_, copy=False)
    if values.dtype.kind == "f" and (present & (values != values.max())).any():
        raise ValueError(
            "mask must be true or false at each pixel, got floats with NaN or several levels; "
            "compare it with a threshold, as in mask > 0.5"
        )
    return present
