"""Tables of sums by label and by pair of labels, of a map in memory or of a Dask map's blocks.

A *scan* turns one `Block` into `Tables`. A map in memory is a single block, so the same scan serves
both. Dask is imported only for a map that is a Dask array.
"""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, product
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bass_rs import _core
from bass_rs._inputs.edges import read_edges
from bass_rs._inputs.images import Image, read_image
from bass_rs._inputs.label_maps import LabelMap, contiguous, read_labels, readable_type
from bass_rs._tiled.arrays import Arrays
from bass_rs._tiled.box import Box

if TYPE_CHECKING:
    from bass_rs._tiled.graph import Tasks

# How many tables one task unites.
_FAN_IN = 16

_T = TypeVar("_T")


class Sums(NamedTuple):
    """`join(rows, starts)` makes one row of those from each start to the next."""

    rows: NDArray[Any]
    join: Callable[[NDArray[Any], NDArray[np.intp]], NDArray[Any]] = np.add.reduceat


class Tables(NamedTuple):
    """Named sums, with a row for each of the ascending `ids`, or for each of the `pairs`.

    A pair is two indices into `ids`, the lower first, and the pairs are sorted. Sums that only a
    few labels need are in tables `aside`.
    """

    ids: NDArray[np.integer[Any]]
    by_label: dict[str, Sums]
    pairs: NDArray[np.int64]
    by_pair: dict[str, Sums]
    aside: Tables | None = None

    @classmethod
    def of(cls, block: Block, **by_label: Sums) -> Tables:
        return cls(block.regions.ids, by_label, np.empty((0, 2), np.int64), {})


class _kept(Generic[_T]):
    """A `cached_property` without the lock that it has before Python 3.12. All instances share
    that lock, so threads would take turns, and a forked child could find it held."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self.compute = compute

    def __get__(self, instance: object, owner: type) -> _T:
        value = vars(instance)[self.compute.__name__] = self.compute(instance)
        return value


@dataclass
class Block:
    """The arrays of a label map, or of a part of one. A scan counts only the pixels of `core`.

    `place` is where a part starts in the map, and where its core starts and stops. The rest of it
    is its halo.
    """

    regions: LabelMap
    image: Image | None = None
    edges: NDArray[np.float32] | None = None
    threads: int | None = None
    place: tuple[tuple[int, ...], ...] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.regions.shape

    @property
    def bands(self) -> int:
        return 0 if self.image is None else self.image.pixels.shape[-1]

    @property
    def origin(self) -> tuple[int, ...]:
        return self.place[0] if self.place else (0,) * len(self.shape)

    @property
    def core(self) -> Box:
        return Box(*self.place[1:]) if self.place else Box.of(self.shape)

    @property
    def inner(self) -> tuple[slice, ...]:
        """The core within the arrays."""
        return self.core.within(Box(self.origin, self.core.stop))

    @_kept
    def window(self) -> _core.Window:
        return _core.Window(self.regions.dense, len(self.regions.ids), self.place, self.threads)

    @_kept
    def pixels(self) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
        """The image's values and mask, as `window` takes them."""
        assert self.image is not None
        values = self.image.pixels
        return contiguous(values, readable_type(values.dtype)), self.image.mask

    def shapes(self) -> Sums:
        return Sums(self.window.shapes(), _core.join_shapes)

    def places(self) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int64]]:
        """The areas, centroids and boxes, in pixels."""
        return _core.places(self.window.shapes(), len(self.shape), self.threads)

    def moments(self) -> Sums:
        return Sums(self.window.moments(*self.pixels), _core.join_moments)

    def distributions(self) -> Sums:
        """As `moments`, with the extremes and two more powers."""
        return Sums(self.window.distributions(*self.pixels), _core.join_distributions)

    def borders(self, spacing: tuple[float, ...]) -> tuple[NDArray[np.int64], dict[str, Sums]]:
        """The pairs, with the "lengths" of their borders and the "integrals" of any `edges`."""
        if self.edges is not None:
            _core.lowest_edge(self.edges, self.regions.dense >= 0)  # It checks their range.
        pairs, lengths, integrals = self.window.borders(spacing, self.edges)
        by_pair = {"lengths": Sums(lengths)}
        if integrals is not None:
            by_pair["integrals"] = Sums(integrals)
        return pairs, by_pair

    def add_up(self, scan: Scan, halo: int = 0) -> Tables:
        return scan(self)


Scan = Callable[[Block], Tables]


@dataclass(frozen=True)
class Blocks:
    """A Dask label map with its `chunks`, and the lazy `arrays` that go with it.

    Those may lie on a coarser grid. A block then has the cells under its pixels' centres.
    """

    labels: Any
    chunks: tuple[tuple[int, ...], ...]
    background: int | None
    threads: int
    arrays: Arrays
    compute: Callable[[Any], Any] = methodcaller("compute")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.labels.shape)

    @property
    def bands(self) -> int:
        return 0 if self.arrays.pixels is None else int(self.arrays.pixels.shape[-1])

    def add_up(self, scan: Scan, halo: int = 0, step: int = 1) -> Tables:
        """Scan every block, with at least `halo` pixels around it, from multiples of `step` on."""
        from dask.delayed import Delayed
        from dask.task_spec import List

        tasks, parts = self._for_each_block("scan", scan, halo, step)
        while len(parts) > _FAN_IN:
            groups = (parts[at : at + _FAN_IN] for at in range(0, len(parts), _FAN_IN))
            parts = [tasks.add("unite", (len(tasks.tasks),), unite, List(*it)) for it in groups]
        total = tasks.add("tables", (), unite, List(*parts))
        graph = tasks.graph("tables", self.labels, *self.arrays)
        tables: Tables = self.compute(Delayed(total.key, graph, layer=tasks.name("tables")))
        return tables

    def map(self, function: Callable[[Block], NDArray[Any]], dtype: DTypeLike) -> Any:
        """Return the Dask array of what `function` makes of each block."""
        tasks, _ = self._for_each_block("map", function)
        return tasks.array("map", self._filled_chunks, np.dtype(dtype), self.labels, *self.arrays)

    @property
    def _filled_chunks(self) -> tuple[tuple[int, ...], ...]:
        return tuple(tuple(filter(None, lengths)) for lengths in self.chunks)

    def _for_each_block(
        self, kind: str, function: Callable[[Block], Any], halo: int = 0, step: int = 1
    ) -> tuple[Tasks, list[Any]]:
        """Workers must be able to load `function`."""
        from bass_rs._tiled.graph import Tasks

        tasks, results = Tasks(uuid.uuid4().hex), []
        shared = tasks.constant("call", (function, self.background, self.threads))
        ends = [list(pairwise(accumulate(lengths, initial=0))) for lengths in self._filled_chunks]
        for index, spans in zip(np.ndindex(*map(len, ends)), product(*ends), strict=True):
            core = Box(*zip(*spans, strict=True))
            box = core.grown([halo] * len(self.shape), self.shape).aligned(step)
            labels = tasks.read(self.labels, box)
            read = tasks.read_each(self.arrays, self._cells_under(box), reuse=False)
            results.append(tasks.add(kind, index, _on_block, shared, box, core, labels, read))
        return tasks, results

    def _cells_under(self, box: Box) -> Box:
        if self.arrays.pixels is None:
            return box
        grid = self.arrays.pixels.shape[:-1]
        axes = list(zip(box.start, box.stop, grid, self.shape, strict=True))
        first = ((2 * start + 1) * cells // (2 * pixels) for start, _, cells, pixels in axes)
        end = ((2 * stop - 1) * cells // (2 * pixels) + 1 for _, stop, cells, pixels in axes)
        return Box(tuple(first), tuple(end))


def _on_block(
    call: tuple[Callable[[Block], Any], int | None, int],
    box: Box,
    core: Box,
    labels: NDArray[Any],
    arrays: Arrays,
) -> Any:
    function, background, threads = call
    regions = read_labels(labels, background=background, threads=threads)
    image = edges = None
    if arrays.pixels is not None:
        image = read_image(arrays.pixels, arrays.mask, -1, find_nan=False)
    if arrays.edges is not None:
        edges = read_edges(arrays.edges, regions.shape)
    return function(Block(regions, image, edges, threads, (box.start, core.start, core.stop)))


def unite(parts: Sequence[Tables]) -> Tables:
    """Join the rows of equal labels, and of equal pairs, in the order of the parts."""
    if len(parts) == 1:
        return parts[0]
    ids, by_label = _joined([part.ids for part in parts], [part.by_label for part in parts])
    count = max(len(ids), 1)
    keys = [np.searchsorted(ids, part.ids)[part.pairs] @ [count, 1] for part in parts]
    pairs, by_pair = _joined(keys, [part.by_pair for part in parts])
    asides = [part.aside for part in parts if part.aside]
    aside = unite(asides) if asides else None
    return Tables(ids, by_label, np.stack(np.divmod(pairs, count), axis=1), by_pair, aside)


def _joined(
    keys: Sequence[NDArray[Any]], parts: Sequence[dict[str, Sums]]
) -> tuple[NDArray[Any], dict[str, Sums]]:
    every = np.concatenate(keys)
    order = every.argsort(kind="stable")
    distinct, starts = np.unique(every[order], return_index=True)
    places = np.split(order.argsort(), np.cumsum([len(each) for each in keys[:-1]]))
    joined = {}
    for name, (first, join) in parts[0].items():
        rows = np.empty((len(every), *first.shape[1:]), first.dtype)
        for place, part in zip(places, parts, strict=True):
            rows[place] = part[name].rows
        joined[name] = Sums(join(rows, starts), join)
    return distinct, joined
