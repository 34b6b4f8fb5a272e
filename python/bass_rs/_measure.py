"""The measures of each region of a label map, as columns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bass_rs import _core
from bass_rs._blocks import Block, Blocks, Sums, Tables
from bass_rs._inputs import scalars
from bass_rs._inputs.axis_order import by_axis_names
from bass_rs._inputs.images import ChannelAxis, Image, Spacing, read_spacing, refuse_batch
from bass_rs._inputs.label_maps import LabelMap
from bass_rs._scenes import Scene, read_scene

Group = Literal["intensity", "shape", "texture", "neighbours"]
Columns = dict[str, NDArray[Any]]
Floats = NDArray[np.float64]

GROUPS: tuple[Group, ...] = get_args(Group)
LEVELS = 16

_USUAL: tuple[Group, ...] = ("intensity", "shape")
_INTENSITIES = ("mean", "std", "min", "max", "skewness", "kurtosis")
_TEXTURES = ("slope", "contrast", "homogeneity", "entropy")
_FORMS = (
    "perimeter",
    "compactness",
    "axis_major_length",
    "axis_minor_length",
    "eccentricity",
    "orientation",
    "extent",
)


@by_axis_names
def measure(
    labels: ArrayLike,
    image: ArrayLike | None = None,
    *,
    groups: Group | Sequence[Group] = _USUAL,
    levels: int = LEVELS,
    limits: ArrayLike | None = None,
    spacing: Spacing = None,
    background: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> Columns:
    """Measure the intensity, shape, texture and neighbours of each region of a label map.

    A measure that scikit-image's ``regionprops_table`` has takes its name and its value. As there,
    the columns of an image with an axis of bands end in ``-0``, ``-1`` and so on.

    Parameters
    ----------
    labels : (H, W) or (D, H, W) integer array
        Any label map. Negative labels are left out. A Dask array is measured block by block.
    image : array, optional
        Missing values (NaN, infinite or masked) are skipped, band by band. Without an image, the
        default groups give only the shape.
    groups : some of "intensity", "shape", "texture" and "neighbours"
        - "intensity": ``intensity_mean``, ``_std``, ``_min``, ``_max``, ``_skewness`` and
          ``_kurtosis``.
        - "shape": ``area``, ``centroid``, ``bbox``, ``perimeter``, ``compactness``,
          ``axis_major_length``, ``axis_minor_length``, ``eccentricity``, ``extent`` and, in an
          image, ``orientation``.
        - "texture": ``texture_slope``, ``_contrast``, ``_homogeneity``, ``_entropy``.
        - "neighbours": their number ``neighbours`` and, given an image, ``neighbour_difference``.
    levels : int
        For the co-occurrences of "texture", a band is divided into so many levels, from 2 to 256.
    limits : (low, high), or such a pair for each band, optional
        The range that the levels divide. By default it is that of each band within the regions.
        Give it to compare the textures of several images.
    spacing : sequence of float, optional
        The length of a pixel along each axis. Lengths, areas and slopes are then in its units.
    background, mask, channel_axis, threads
        As for `region_graph`.

    Returns
    -------
    dict of (K,) arrays
        ``label`` first, and then the columns of each group. The rows are in the order of the
        labels, as in `pool`. ``pandas.DataFrame`` takes it.

    Examples
    --------
    >>> columns = measure([[7, 7, 9], [3, 3, 9]], [[1, 3, 5], [0, 0, 5]])
    >>> [columns[name].tolist() for name in ("label", "intensity_max", "centroid-1")]
    [[3, 7, 9], [0.0, 3.0, 5.0], [0.5, 0.5, 2.0]]
    """
    threads, levels = scalars.threads(threads), scalars.integer("levels", levels, 2, 256)
    chosen = read_groups(groups, has_image=image is not None)
    refuse_batch(image, channel_axis, spacing)
    scene = read_scene(
        labels, image, background=background, mask=mask, channel_axis=channel_axis, threads=threads
    )
    steps = read_spacing(spacing, len(scene.shape))
    ranges = None if limits is None else _read_limits(limits, scene.bands or 1)
    has_band_axis = image is not None and np.ndim(image) > len(steps)
    columns = Columns()
    for name, values in measure_scene(scene, chosen, steps, levels, ranges).items():
        if values.ndim == 1 or (values.shape[1] == 1 and not has_band_axis):
            columns[name] = values.flatten()
        else:
            columns |= {f"{name}-{index}": column for index, column in enumerate(values.T.copy())}
    return columns


def read_groups(groups: Any, has_image: bool) -> tuple[Group, ...]:
    if groups is _USUAL and not has_image:
        return ("shape",)
    names = (
        list(groups) if isinstance(groups, Iterable) and not isinstance(groups, str) else [groups]
    )
    if not all(isinstance(name, str) and name in GROUPS for name in names):
        raise ValueError(f"groups must be some of {GROUPS}, got {scalars.describe(groups)}")
    for name in ("intensity", "texture"):
        if name in names and not has_image:
            raise ValueError(f'groups has "{name}", which needs an image, but image is None')
    return tuple(dict.fromkeys(names))


def _read_limits(limits: ArrayLike, bands: int) -> Floats:
    try:
        ranges = np.asarray(limits).astype(np.float64, casting="same_kind")
        if ranges.shape[-1:] == (2,) and np.isfinite(ranges).all():
            low, high = np.broadcast_to(ranges, (bands, 2)).T
            if (low < high).all():
                return np.stack([low, high], axis=1)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(
        f"limits must be finite numbers (low, high) with low < high, or such a pair for each of "
        f"the {bands} band(s), got {scalars.describe(limits)}"
    )


def by_band(columns: Iterable[Floats], bands: int) -> list[Floats]:
    """Give each of the core's columns a row for each region."""
    return [column.reshape(-1, bands) for column in columns]


def moments(regions: LabelMap, image: Image, threads: int | None) -> list[Floats]:
    """Return, for each region and band, the number of values, their mean and their deviation."""
    block = Block(regions, image, threads=threads)
    rows = block.moments().rows
    return by_band(_core.counts(rows, threads) + _core.moments(rows, threads), block.bands)


def _intensities(sums: dict[str, Sums], bands: int, threads: int | None) -> Columns:
    tables = by_band(_core.statistics(sums["distributions"].rows, threads), bands)
    return dict(zip((f"intensity_{name}" for name in _INTENSITIES), tables, strict=True))


def measure_scene(
    scene: Scene,
    groups: Sequence[Group],
    spacing: tuple[float, ...],
    levels: int = LEVELS,
    limits: Floats | None = None,
) -> Columns:
    """Return each measure as (K,), or as (K, N) if it has a value for each band or axis."""
    scan, bands, threads = _Scan(groups, spacing, levels, limits), scene.bands, scene.threads
    if "texture" in groups and (limits is None or isinstance(scene, Blocks)):
        scan = _prepared_for_texture(scan, scene)
    ids, sums, pairs, by_pair, aside = scene.add_up(scan, scan.halo)
    columns: Columns = {"label": ids}
    intensities = _intensities(sums, bands, threads) if "distributions" in sums else {}
    for group in groups:
        if group == "intensity":
            columns |= intensities
        elif group == "shape":
            columns |= _shape(sums, spacing, threads)
        elif group == "texture":
            textures = sums["textures"].rows
            if aside:
                matrices = aside.by_label["matrices"].rows
                textures[np.searchsorted(ids, aside.ids)] = _textures(matrices, levels, scene)
            columns |= {f"texture_{name}": textures[:, at] for at, name in enumerate(_TEXTURES)}
        else:
            columns["neighbours"] = np.bincount(pairs.ravel(), minlength=len(ids))
            if bands:
                lengths, means = by_pair["lengths"].rows, intensities["intensity_mean"]
                columns["neighbour_difference"] = _core.neighbour_differences(pairs, lengths, means)
    return columns


def _prepared_for_texture(scan: _Scan, scene: Scene) -> _Scan:
    """A first pass finds each band's limits, and the regions that lie in several blocks."""
    ids, sums, *_ = scene.add_up(_survey)
    found = _intensities(sums, scene.bands, scene.threads)
    low = np.fmin.reduce(found["intensity_min"], initial=np.nan)
    high = np.fmax.reduce(found["intensity_max"], initial=np.nan)
    limits = np.stack([low, high], axis=1) if scan.limits is None else scan.limits
    return replace(scan, limits=limits, spanning=ids[sums["blocks"].rows > 1])


def _survey(block: Block) -> Tables:
    blocks = Sums(np.ones(len(block.regions.ids)))
    return Tables.of(block, distributions=block.distributions(), blocks=blocks)


def _textures(matrices: Floats, levels: int, scene: Scene) -> Floats:
    """For each region, each of the `_TEXTURES` and each band."""
    return np.stack(by_band(_core.textures(matrices, levels, scene.threads), scene.bands), axis=1)


@dataclass(frozen=True)
class _Scan:
    groups: Sequence[Group]
    spacing: tuple[float, ...]
    levels: int
    limits: Floats | None
    spanning: ArrayLike = ()

    @property
    def halo(self) -> int:
        return (
            2 if "shape" in self.groups else int(bool({"texture", "neighbours"} & {*self.groups}))
        )

    def __call__(self, block: Block) -> Tables:
        tables = Tables.of(block)
        if block.bands and ("intensity" in self.groups or "neighbours" in self.groups):
            tables.by_label["distributions"] = block.distributions()
        if "shape" in self.groups:
            products = Sums(block.window.products(), _core.join_products)
            steps = Sums(block.window.steps())
            tables.by_label.update(shapes=block.shapes(), products=products, steps=steps)
        if "texture" in self.groups:
            tables = self._with_textures(tables, block)
        if "neighbours" in self.groups:
            pairs, by_pair = block.borders(self.spacing)
            tables = tables._replace(pairs=pairs, by_pair=by_pair)
        return tables

    def _with_textures(self, tables: Tables, block: Block) -> Tables:
        """The matrices are large, so only the regions that span blocks keep theirs."""
        assert self.limits is not None
        limits = self.limits.tolist()
        matrices = block.window.textures(*block.pixels, self.levels, limits, self.spacing)
        # A region has NaN in a block whose halo alone it lies in.
        textures = Sums(_textures(matrices, self.levels, block), np.fmax.reduceat)
        spans = np.isin(tables.ids, self.spanning)
        aside = Tables(tables.ids[spans], {"matrices": Sums(matrices[spans])}, tables.pairs, {})
        return tables._replace(by_label=tables.by_label | {"textures": textures}, aside=aside)


def _shape(sums: dict[str, Sums], spacing: tuple[float, ...], threads: int | None) -> Columns:
    shapes, products, steps = (sums[name].rows for name in ("shapes", "products", "steps"))
    areas, centroids, boxes = _core.places(shapes, len(spacing), threads)
    columns = {"area": areas * math.prod(spacing), "centroid": centroids * spacing, "bbox": boxes}
    columns |= zip(_FORMS, _core.forms(shapes, products, steps, spacing, threads), strict=True)
    if len(spacing) == 3:
        del columns["orientation"]
    return columns
