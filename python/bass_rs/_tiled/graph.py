"""The tasks that Dask runs."""

import operator
import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise, product
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks
from dask.base import tokenize
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef

from bass_rs._tiled import reread, survey
from bass_rs._tiled.inputs import Inputs
from bass_rs._tiled.layout import Box, Index, Layout
from bass_rs._tiled.tile import Settings, segment_tile

Chunks = tuple[tuple[int, ...], ...]


def label_tiles(inputs: Inputs, settings: Settings) -> Any:
    """Return the labels, in one chunk a tile."""
    layout, surveyed = settings.layout, None
    if layout.count > 1 and survey.is_needed(inputs):
        surveyed = _survey(inputs, layout)
        inputs = inputs.map(partial(reread.after, event=surveyed))

    token = tokenize(*inputs, settings)
    tasks = _Tasks(token)
    for index in layout.indices():
        window = tasks.read(inputs, layout.window(index))
        earlier = [TaskRef((f"fringe-{token}", *at)) for at in layout.earlier_neighbours(index)]
        shared = survey.Survey() if surveyed is None else TaskRef(surveyed.key)
        tile = tasks.add(
            "segment", index, segment_tile, settings, index, window, shared, List(*earlier)
        )
        tasks.add("labels", index, operator.getitem, tile, 0)
        if layout.window(index) != layout.core(index):
            tasks.add("fringe", index, operator.getitem, tile, 1)
    chunks = normalize_chunks(layout.side, (layout.height, layout.width))
    return tasks.array("labels", chunks, settings.dtype, *inputs, surveyed)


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


def _survey(inputs: Inputs, layout: Layout) -> Any:
    inputs = inputs._replace(within=None)
    tasks = _Tasks(tokenize(*inputs, layout))
    share = survey.share(inputs.pixels.shape)
    looks = []
    for index in layout.indices():
        core = tasks.read(inputs, layout.core(index))
        looks.append(tasks.add("look", index, survey.look, core, share, layout.number(index)))
    found = tasks.add("survey", (), survey.conclude, List(*looks))
    return Delayed(found.key, tasks.graph("survey", *inputs), layer=tasks.name("survey"))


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

    def read(self, inputs: Inputs, box: Box) -> Task:
        return Task(None, _join_each, *inputs.map(partial(self.parts, box=box)))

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


def _join_each(*parts: Sequence[Sequence[Any]] | None) -> Inputs:
    return Inputs(*parts).map(_join)
