"""The tasks that Dask runs."""

import operator
import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise, product
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks
from dask.base import tokenize
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef

from bass_rs._input import Image, read_image
from bass_rs._tiled import reread, sampling
from bass_rs._tiled.layout import Box, Index, Layout
from bass_rs._tiled.tile import Settings, segment_tile

Chunks = tuple[tuple[int, ...], ...]


def label_tiles(pixels: Any, mask: Any, settings: Settings) -> Any:
    """Return the labels of `pixels`, which is (height, width, bands), in one chunk a tile."""
    layout, scaling = settings.layout, None
    if layout.count > 1 and sampling.depends_on_the_data(pixels):
        scaling = _estimate_scaling(pixels, mask, layout)
        pixels = reread.after(pixels, scaling)
        mask = None if mask is None else reread.after(mask, scaling)

    token = tokenize(pixels, mask, settings)
    tasks = _Tasks(token)
    for index in layout.indices():
        image = tasks.image(pixels, mask, layout.window(index))
        earlier = [TaskRef((f"fringe-{token}", *at)) for at in layout.earlier_neighbours(index)]
        shared = scaling if scaling is None else TaskRef(scaling.key)
        tile = tasks.add(
            "segment", index, segment_tile, settings, index, image, shared, List(*earlier)
        )
        tasks.add("labels", index, operator.getitem, tile, 0)
        if layout.window(index) != layout.core(index):
            tasks.add("fringe", index, operator.getitem, tile, 1)
    chunks = normalize_chunks(layout.side, pixels.shape[:2])
    return tasks.array("labels", chunks, settings.dtype, pixels, mask, scaling)


def map_windows(function: Callable[[Index, Box, Any], object], pixels: Any, layout: Layout) -> Any:
    """Return an array of one object a tile, made from its window and one more pixel around it."""
    tasks = _Tasks(uuid.uuid4().hex)
    for index in layout.indices():
        top, bottom, left, right = layout.window(index)
        bottom, right = min(bottom + 1, layout.height), min(right + 1, layout.width)
        box = Box(max(top - 1, 0), bottom, max(left - 1, 0), right)
        window = Task(None, _join, tasks.parts(pixels, box))
        tasks.add("windows", index, _as_chunk, Task(None, function, index, box, window))
    return tasks.array("windows", normalize_chunks(1, layout.grid), np.dtype(object), pixels)


def rechunk(labels: Any, chunks: Chunks) -> Any:
    """Dask's own `rechunk` takes more steps for larger arrays."""
    if chunks == labels.chunks:
        return labels
    tasks = _Tasks(tokenize(labels, chunks))
    spans = [list(pairwise(accumulate(lengths, initial=0))) for lengths in chunks]
    for (y, rows), (x, columns) in product(*map(enumerate, spans)):
        tasks.add("labels", (y, x), _join, tasks.parts(labels, Box(*rows, *columns)))
    return tasks.array("labels", chunks, labels.dtype, labels)


def _estimate_scaling(pixels: Any, mask: Any, layout: Layout) -> Any:
    tasks = _Tasks(tokenize(pixels, mask, layout))
    share = sampling.share(pixels.shape)
    samples = []
    for index in layout.indices():
        image = tasks.image(pixels, mask, layout.core(index))
        seed = layout.number(index)
        samples.append(tasks.add("sample", index, sampling.sample, image, share, seed))
    scaling = tasks.add("scaling", (), sampling.estimate, List(*samples))
    return Delayed(scaling.key, tasks.graph("scaling", pixels, mask), layer=tasks.name("scaling"))


class _Tasks:
    """One layer of a graph."""

    def __init__(self, token: str) -> None:
        self.token = token
        self.tasks: dict[Any, Task] = {}
        self.bounds: dict[str, list[list[int]]] = {}

    def name(self, kind: str) -> str:
        return f"{kind}-{self.token}"

    def add(self, kind: str, index: tuple[int, ...], *call: Any) -> TaskRef:
        key: Any = (self.name(kind), *index) if index else self.name(kind)
        self.tasks[key] = Task(key, *call)
        return TaskRef(key)

    def image(self, pixels: Any, mask: Any, box: Box) -> Task:
        masks = None if mask is None else self.parts(mask, box)
        return Task(None, _image, self.parts(pixels, box), masks)

    def parts(self, array: Any, box: Box) -> List:
        """The rows of parts that make up a box. Each is cut out where its chunk is."""
        if array.name not in self.bounds:
            self.bounds[array.name] = [list(accumulate(c, initial=0)) for c in array.chunks[:2]]
        ys, xs = self.bounds[array.name]

        def part(y: int, x: int) -> TaskRef:
            chunk = Box(ys[y], ys[y + 1], xs[x], xs[x + 1])
            whole = TaskRef((array.name, y, x, 0)[: 1 + array.ndim])
            shared = chunk & box
            if shared is None or shared == chunk:
                return whole
            return self.add("cut", (len(self.tasks),), _cut, whole, shared.within(chunk))

        columns = _overlapping(xs, box.left, box.right)
        rows = _overlapping(ys, box.top, box.bottom)
        return List(*(List(*(part(y, x) for x in columns)) for y in rows))

    def graph(self, kind: str, *inputs: Any) -> HighLevelGraph:
        given = [each for each in inputs if each is not None]
        return HighLevelGraph.from_collections(self.name(kind), self.tasks, given)

    def array(self, kind: str, chunks: Chunks, dtype: np.dtype[Any], *inputs: Any) -> Any:
        meta = np.empty((0, 0), dtype)
        return da.Array(self.graph(kind, *inputs), self.name(kind), chunks, meta=meta)


def _overlapping(bounds: Sequence[int], start: int, stop: int) -> list[int]:
    chunks = range(bisect_right(bounds, start) - 1, bisect_left(bounds, stop))
    return [chunk for chunk in chunks if bounds[chunk] < bounds[chunk + 1]]


def _as_chunk(value: object) -> Any:
    chunk = np.empty((1, 1), object)
    chunk[0, 0] = value
    return chunk


def _cut(chunk: Any, part: tuple[slice, slice]) -> Any:
    """A view would keep the whole chunk in memory."""
    return np.array(chunk[part], subok=True)


def _join(rows: Sequence[Sequence[Any]]) -> Any:
    if len(rows) == len(rows[0]) == 1:
        return np.asanyarray(rows[0][0])
    first = rows[0][0]
    ys = list(accumulate((row[0].shape[0] for row in rows), initial=0))
    xs = list(accumulate((part.shape[1] for part in rows[0]), initial=0))
    masked = any(np.ma.is_masked(part) for row in rows for part in row)
    joined = (np.ma if masked else np).empty((ys[-1], xs[-1], *first.shape[2:]), first.dtype)
    for y, row in enumerate(rows):
        for x, part in enumerate(row):
            joined[ys[y] : ys[y + 1], xs[x] : xs[x + 1]] = part
    return joined


def _image(pixels: Sequence[Sequence[Any]], mask: Sequence[Sequence[Any]] | None) -> Image:
    return read_image(_join(pixels), None if mask is None else _join(mask), channel_axis=-1)
