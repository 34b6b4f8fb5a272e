"""The tasks that Dask runs."""

import operator
import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, product
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks
from dask.base import is_dask_collection, tokenize
from dask.delayed import Delayed, delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, List, Task, TaskRef

from bass_rs._inputs.images import Image
from bass_rs._tiled import reread, survey
from bass_rs._tiled.arrays import Arrays
from bass_rs._tiled.box import Box
from bass_rs._tiled.layout import Index, Layout, lay_out
from bass_rs._tiled.parts import Parts
from bass_rs._tiled.scratch import scratch
from bass_rs._tiled.tile import Plan, segment_tile

Chunks = tuple[tuple[int, ...], ...]


def label_tiles(arrays: Arrays, plan: Plan) -> Any:
    """Return the labels, in one chunk a tile."""
    layout, surveyed = plan.layout, None
    if layout.count > 1 and survey.is_needed(arrays, plan.weights):
        surveyed = _survey(arrays, layout, plan.weights)
        arrays = arrays.map(
            lambda array: array if isinstance(array, Parts) else reread.after(array, surveyed)
        )

    token = tokenize(*arrays, plan)
    tasks = Tasks(token)
    for index in layout.indices():
        window = tasks.read_each(arrays, layout.window(index))
        earlier = [TaskRef((f"fringe-{token}", *at)) for at in layout.earlier_neighbours(index)]
        shared = survey.Survey() if surveyed is None else TaskRef(surveyed.key)
        tile = tasks.add(
            "segment", index, segment_tile, plan, index, window, shared, List(*earlier)
        )
        if layout.window(index) == layout.core(index):
            tasks.add("labels", index, operator.getitem, tile, 0)
        else:
            tasks.add("fringe", index, operator.getitem, tile, 1)
            # Dask puts a plain branch off a needed task last, so it would begin new tiles before it
            # stored this one. A task at which two branches meet comes as soon as it can.
            tasks.add(
                "labels", index, operator.getitem, tile, tasks.add("turn", index, _zero, tile)
            )
    chunks = normalize_chunks(layout.sides, layout.shape)
    return tasks.array("labels", chunks, plan.dtype, *arrays, surveyed)


def shared_scaling(
    arrays: Arrays, spacing: Sequence[float], weights: tuple[float, ...] | None
) -> Any:
    """Return a `Delayed` scaling for all parts of an image, whatever its chunks.

    It is None where any pixels give the same. An image of one tile gets the one it has in memory.
    """
    arrays, (*shape, bands) = Arrays(arrays.pixels, arrays.mask), arrays.pixels.shape
    layout = lay_out(tuple(shape), bands, spacing, area=1, least=1, sides=None)
    if not survey.is_needed(arrays, weights):
        return delayed(None)
    if layout.count > 1:
        return _survey(arrays, layout, weights).scaling
    tasks = Tasks(uuid.uuid4().hex)
    image = Task(None, Arrays.image, tasks.read_each(arrays, Box.of(shape)), weights)
    found = tasks.add("scaling", (), Image.scaling, image)
    return Delayed(found.key, tasks.graph("scaling", *arrays), layer=tasks.name("scaling"))


def map_windows(function: Callable[[Index, Box, Any], object], pixels: Any, layout: Layout) -> Any:
    """Return an array of one object a tile, made from its window and one more pixel around it."""
    tasks = Tasks(uuid.uuid4().hex)
    for index in layout.indices():
        box = layout.window(index).grown([1] * len(index), layout.shape)
        value = Task(None, function, index, box, tasks.read(pixels, box))
        tasks.add("windows", index, _as_chunk, value, len(index))
    return tasks.array("windows", normalize_chunks(1, layout.grid), np.dtype(object), pixels)


def rechunk(labels: Any, chunks: Chunks) -> Any:
    """In one step. Dask's own `rechunk` takes more steps for larger arrays."""
    if chunks == labels.chunks:
        return labels
    tasks, bounds = Tasks(tokenize(labels, chunks)), _bounds(chunks)
    for index in np.ndindex(*map(len, chunks)):
        tasks.add("labels", index, np.asarray, tasks.read(labels, _chunk_box(bounds, index)))
    return tasks.array("labels", chunks, labels.dtype, labels)


def _survey(arrays: Arrays, layout: Layout, weights: tuple[float, ...] | None) -> Any:
    arrays = arrays._replace(within=None)
    tasks = Tasks(tokenize(*arrays, layout, weights))
    share = survey.share(arrays.pixels.shape)
    looks = []
    for index in layout.indices():
        core = tasks.read_each(arrays, layout.core(index))
        seed = layout.number(index)
        looks.append(tasks.add("look", index, survey.look, core, weights, share, seed))
    found = tasks.add("survey", (), survey.conclude, List(*looks))
    return Delayed(found.key, tasks.graph("survey", *arrays), layer=tasks.name("survey"))


class Tasks:
    """One layer of a graph."""

    def __init__(self, token: str) -> None:
        self.token = token
        self.tasks: dict[Any, Task | DataNode] = {}
        self.bounds: dict[str, list[list[int]]] = {}
        self.sources: dict[int, TaskRef] = {}
        self.bundles: dict[Any, tuple[TaskRef, list[Box]]] = {}

    def name(self, kind: str) -> str:
        return f"{kind}-{self.token}"

    def add(self, kind: str, index: tuple[int, ...], *call: Any) -> TaskRef:
        key: Any = (self.name(kind), *index) if index else self.name(kind)
        self.tasks[key] = Task(key, *call)
        return TaskRef(key)

    def read_each(self, arrays: Arrays, box: Box, reuse: bool = True) -> Task:
        """With `reuse` they may be scratch arrays, which the task must not keep."""
        named = [(name if reuse else None, it) for name, it in arrays._asdict().items()]
        return Task(
            None, Arrays, *(None if it is None else self.read(it, box, name) for name, it in named)
        )

    def read(self, array: Any, box: Box, purpose: str | None = None) -> Task:
        """A box of an array, as a part of the task that needs it, so that it is never held."""
        if isinstance(array, Parts):
            # The box is a task without inputs, as the loading of a chunk is. A cluster starts such
            # tasks only when it is idle, so it stores finished tiles before it begins new ones.
            slices = self.add("box", (len(self.tasks),), getattr, box, "slices")
            return Task(None, operator.getitem, self._source(array), slices)
        if array.name not in self.bounds:
            self.bounds[array.name] = _bounds(array.chunks[: len(box.shape)])
        bounds, places, pieces = self.bounds[array.name], [], []
        for index in product(*map(_overlapping, bounds, box.start, box.stop)):
            chunk = _chunk_box(bounds, index)
            whole = TaskRef((array.name, *index, 0)[: 1 + array.ndim])
            if shared := chunk & box:
                places.append(shared)
                pieces.append(whole if shared == chunk else self._part(whole, chunk, shared, box))
        return Task(None, _join, box, tuple(places), List(*pieces), purpose)

    def graph(self, kind: str, *arrays: Any) -> HighLevelGraph:
        collections = list(filter(is_dask_collection, arrays))
        return HighLevelGraph.from_collections(self.name(kind), self.tasks, collections)

    def array(self, kind: str, chunks: Chunks, dtype: np.dtype[Any], *arrays: Any) -> Any:
        meta = np.empty((0,) * len(chunks), dtype)
        return da.Array(self.graph(kind, *arrays), self.name(kind), chunks, meta=meta)

    def _part(self, whole: TaskRef, chunk: Box, part: Box, reader: Box) -> Task:
        """Another task cuts the chunk, on the worker that has it.

        A task costs more than a thin part does, so one cuts a whole *bundle* of them. Each reader
        gets all of the bundle, which therefore stays small beside the reader's box.
        """
        bundle, parts = self.bundles.get(whole.key, (None, []))
        if bundle is None or sum(each.size for each in [*parts, part]) > reader.size / 3:
            parts = []
            bundle = self.add("cut", (len(self.tasks),), _cut, whole, chunk, parts)
            self.bundles[whole.key] = bundle, parts
        parts.append(part)
        return Task(None, operator.getitem, bundle, len(parts) - 1)

    def constant(self, kind: str, value: Any) -> TaskRef:
        """It is in the graph once, so that it travels to each worker once."""
        self.tasks[self.name(kind)] = DataNode(self.name(kind), value)
        return TaskRef(self.name(kind))

    def _source(self, parts: Parts) -> TaskRef:
        if id(parts) not in self.sources:
            self.sources[id(parts)] = self.constant(f"source{len(self.sources)}", parts)
        return self.sources[id(parts)]


def _bounds(chunks: Chunks) -> list[list[int]]:
    return [list(accumulate(lengths, initial=0)) for lengths in chunks]


def _chunk_box(bounds: Sequence[Sequence[int]], index: Index) -> Box:
    axes = list(zip(bounds, index, strict=True))
    return Box(tuple(ends[at] for ends, at in axes), tuple(ends[at + 1] for ends, at in axes))


def _overlapping(bounds: Sequence[int], start: int, stop: int) -> range:
    return range(bisect_right(bounds, start) - 1, bisect_left(bounds, stop))


def _zero(_: object) -> int:
    return 0


def _as_chunk(value: object, axes: int) -> Any:
    chunk = np.empty((1,) * axes, object)
    chunk[(0,) * axes] = value
    return chunk


def _cut(values: Any, chunk: Box, parts: Sequence[Box]) -> list[Any]:
    """Copies, since a view would keep the whole chunk in memory."""
    return [np.array(values[part.within(chunk)], subok=True) for part in parts]


def _join(box: Box, places: Sequence[Box], pieces: Sequence[Any], purpose: str | None) -> Any:
    first = pieces[0]
    if len(pieces) == 1:
        return np.asanyarray(first)
    empty: Any = np.empty if purpose is None else partial(scratch, purpose)
    empty = np.ma.empty if any(map(np.ma.is_masked, pieces)) else empty
    joined = empty(box.shape + first.shape[len(box.shape) :], first.dtype)
    for place, piece in zip(places, pieces, strict=True):
        joined[place.within(box)] = piece
    return joined
