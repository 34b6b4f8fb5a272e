"""What `numpy.asarray` would lose of an array: the names of its axes, its nodata and its mask."""

import base64
import functools
import numbers
import struct
import sys
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BAND_AXES = {"band", "bands", "channel", "channels", "c", "variable", "wavelength"}
_NODATA_KEYS = ("_FillValue", "missing_value", "nodata")


@dataclass(frozen=True)
class _Entry:
    """One image of a Zarr stack, with what the stack declares. Zarr itself yields bare arrays."""

    values: NDArray[Any]
    axis_names: tuple[Hashable, ...]
    nodata: tuple[Any, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)


def unstack(stack: Any) -> Iterator[Any]:
    """Iterate over any iterable, so that the entries of an array keep what it declares."""
    entries: Iterator[Any] = iter(stack)
    if not is_a(stack, "zarr", "Array"):
        return entries
    names, gaps = axis_names(stack)[1:], nodata(stack)
    return (_Entry(values, names, gaps) for values in entries)


def is_a(value: object, module: str, name: str) -> bool:
    """Like `isinstance`, but imports nothing: a module that is not loaded has no instances."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def load(array: Any, band_axis: int | None = None) -> Any:
    """Return an xarray, Dask or Zarr array in memory, masked where it has no data.

    Anything else is returned as it is.
    """
    if isinstance(array, list | tuple) and array and hasattr(array[0], "shape"):
        return [load(part) for part in array]
    gaps = nodata(array)
    values = array.data if is_a(array, "xarray", "DataArray") else array
    values = values.compute() if is_a(values, "dask.array", "Array") else values
    return hide_nodata(np.asanyarray(values), gaps, band_axis) if gaps else values


def axis_names(array: Any) -> tuple[Hashable, ...]:
    """One name for each axis, or none at all."""
    if isinstance(array, _Entry):
        return array.axis_names
    if is_a(array, "xarray", "DataArray"):
        return tuple(array.dims)
    if is_a(array, "zarr", "Array"):
        names = getattr(getattr(array, "metadata", None), "dimension_names", None)
        return tuple(names or array.attrs.get("_ARRAY_DIMENSIONS", ()))
    return ()


def band_axis(names: tuple[Hashable, ...]) -> int | None:
    """The one axis whose name says that it holds bands."""
    found = [axis for axis, name in enumerate(names) if str(name).lower() in _BAND_AXES]
    return found[0] if len(found) == 1 else None


def nodata(array: Any) -> tuple[Any, ...]:
    """The numbers that stand for no data."""
    if isinstance(array, _Entry):
        return array.nodata
    stored = is_a(array, "zarr", "Array")
    if not (stored or is_a(array, "xarray", "DataArray")) or array.dtype.kind not in "iuf":
        return ()
    declared = [array.attrs.get(key) for key in _NODATA_KEYS]
    if stored:
        declared = [*map(_decoded, declared), _fill_value_of_format_2(array)]
    values = (value for each in declared for value in np.ravel(each).tolist())
    # NaN is missing anyway.
    return tuple({value for value in values if isinstance(value, numbers.Real) and value == value})


def _decoded(value: Any) -> Any:
    """xarray stores a float in a Zarr array's attributes as its bytes."""
    packed = isinstance(value, str) and value.endswith("=")
    return struct.unpack("<d", base64.b64decode(value)) if packed else value


def _fill_value_of_format_2(array: Any) -> Any:
    """xarray and GDAL store nodata as the fill value. The default, 0, counts only with a CRS."""
    attributes = array.attrs
    if "_ARRAY_DIMENSIONS" not in attributes:
        return None
    zero_counts = has_crs(attributes) and not any(key in attributes for key in _NODATA_KEYS)
    return array.fill_value if array.fill_value != 0 or zero_counts else None


def has_crs(attributes: Any) -> bool:
    """Of a stored array, as CF, GDAL or rioxarray declare it."""
    coordinates = str(attributes.get("coordinates")).split()
    return "grid_mapping" in attributes or "_CRS" in attributes or "spatial_ref" in coordinates


def equals(values: NDArray[Any], number: float) -> NDArray[np.bool_]:
    """Round `number` to the precision of float values first, as the file's writer did."""
    with np.errstate(over="ignore"):
        return np.asarray(
            values == (values.dtype.type(number) if values.dtype.kind == "f" else number)
        )


def hide(values: NDArray[Any], gaps: NDArray[np.bool_], axis: int | None) -> NDArray[Any]:
    """Mask the entries that hold nodata. `axis` is that of the bands.

    In 8 bits, a pixel with only some bands at the nodata value is an ordinary saturated colour.
    """
    if values.dtype == np.uint8 and axis is not None:
        gaps = np.broadcast_to(gaps.all(axis, keepdims=True), values.shape)
    return np.ma.masked_array(values, gaps) if gaps.any() else values


def hide_nodata(values: NDArray[Any], nodata: Sequence[float], axis: int | None) -> NDArray[Any]:
    gaps = (equals(np.asarray(values), number) for number in nodata)
    return hide(values, functools.reduce(np.logical_or, gaps), axis)
