"""Inputs too large for memory: labels go to Zarr tile by tile, and from there to other formats."""

import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from dask.array.core import normalize_chunks
from dask.callbacks import Callback
from numpy.typing import NDArray

from bass_rs import _core
from bass_rs._blocks import Blocks
from bass_rs._inputs.images import Weights
from bass_rs._inputs.problem import Request
from bass_rs._measure import Group
from bass_rs._tiled import arguments, graph
from bass_rs._tiled.arrays import Arrays
from bass_rs._tiled.box import Box
from bass_rs._tiled.layout import Index
from bass_rs._tiled.parts import Parts
from bass_rs._tiled.tile import Plan
from bass_rs.cli import _batch, _signals
from bass_rs.cli._grouping import Grouper
from bass_rs.cli._guides import Guides
from bass_rs.cli._outputs import POLYGONS, TABLE, Format
from bass_rs.cli._picture import Picture, Report
from bass_rs.cli._regions import Regions
from bass_rs.cli._spool import Spool
from bass_rs.cli._write import write_labels
from bass_rs.cli.formats import _zarr_labels
from bass_rs.cli.formats._zarr_labels import StoredLabels
from bass_rs.geo._table import Columns

_CONNECT_SECONDS = 10

Compute = Callable[[Any, Report], Any]


def run(
    files: _batch.Files,
    request: Request,
    weights: Weights,
    guides: Guides,
    table: bool,
    groups: Sequence[Group],
    scheduler: str | None,
    threads: int | None,
    grouper: Grouper | None = None,
) -> None:
    with _connected(scheduler) as client:
        compute = partial(_on_cluster, client) if client else partial(_on_threads, threads)
        work = _Work(request, weights, guides, table, groups, grouper, compute)
        _batch.run(files, Format.zarr, [TABLE] * table, work)


@dataclass(frozen=True)
class _Work:
    """What is done with each input. Without a `grouper`, the regions are the superpixels."""

    request: Request
    weights: Weights
    guides: Guides
    table: bool
    groups: Sequence[Group]
    grouper: Grouper | None
    compute: Compute

    @property
    def nodata(self) -> int:
        return self.request.start_label - 1

    def __call__(
        self, picture: Picture, form: Format, targets: Sequence[Path], report: Report
    ) -> bool:
        converts, polygons = form not in (Format.zarr, *POLYGONS), form in POLYGONS
        # Roughly the time of each step.
        costs = [9, 1] if self.grouper else [0, 4]
        tracing = (4, 1) if self.grouper else (8, 3)
        costs += [converts, tracing[0] if polygons else self.table, len(self.groups)]
        grouping, storing, converting, describing, measuring, writing = _steps(
            [*costs, tracing[1] * polygons], report
        )
        regions = Regions.of(picture, form, self.nodata) if self.table or polygons else None
        if form is Format.tif:
            picture.locate()  # If it fails, then before the long work.
        inputs = arguments.read_arrays(picture.pixels, -1, **self.guides.read(picture, lazy=True))
        plan = arguments.read_plan(
            inputs.pixels.shape, self.request, picture.spacing, weights=self.weights
        )
        labels = graph.label_tiles(inputs, plan)
        tile, scratch = labels.chunksize, targets[0].absolute().with_name("scratch")
        scratch.mkdir()
        if self.grouper:
            segmenting, merging = _steps([4, 5], grouping)
            with _signals.held():  # Zarr's own thread would go on writing after the clean-up.
                leaves = _zarr_labels.create_leaves(scratch / "leaves", labels, tile, self.nodata)
            self._store(labels, leaves, segmenting)
            passes = _steps([1, 3] if inputs.edges is not None else [1, 2, 3], merging)
            blocks = self._blocks(leaves, inputs, passes)
            labels = self.grouper.by_blocks(blocks, plan)
        with _signals.held():
            if form is Format.zarr:
                notes = {"area": round(plan.area)}
                stored = _zarr_labels.create(
                    targets[0], labels, tile, picture, self.nodata, **notes
                )
            else:
                stored = _zarr_labels.create_scratch(scratch / "labels", labels, tile, self.nodata)
        has_data = self._store(labels, stored, storing)
        if converts:
            write_labels(targets[0], stored, form, picture, self.nodata, converting)
        if regions:
            spool, pixels = Spool(scratch), Arrays(inputs.pixels)
            if self.grouper:
                scanning, uniting = _steps([3, polygons], describing)
                blocks = self._blocks(stored, pixels, [scanning])
                columns = regions.describe_spanning(blocks, spool, uniting)
            else:
                describe = partial(_describe, regions, stored, plan, spool)
                tiles = graph.map_windows(describe, inputs.pixels, plan.layout)
                columns = _joined(self.compute(tiles, describing).ravel())
            # A tile's window cuts the neighbours of its regions, so this is a pass of its own.
            passes = _steps([1, 3] if "texture" in self.groups else [1], measuring)
            columns |= regions.measure(self._blocks(stored, pixels, passes), self.groups)
            regions.write(columns, targets, spool, writing)
        shutil.rmtree(scratch)
        return has_data

    def _store(self, labels: Any, stored: StoredLabels, report: Report) -> bool:
        """Return whether there is any data."""
        ones, meta = (1,) * labels.ndim, np.empty((0,) * labels.ndim, bool)
        storing = labels.map_blocks(partial(_store, stored), chunks=ones, meta=meta)
        return bool(self.compute(storing, report).any())

    def _blocks(self, stored: StoredLabels, arrays: Arrays, passes: Sequence[Report]) -> Blocks:
        parts = Parts(stored.shape, stored.dtype, stored.tile, partial(_read, stored))
        labels, reports = arguments.read_map("labels", parts, stored.shape), iter(passes)
        chunks = normalize_chunks(stored.tile, stored.shape)
        return Blocks(
            labels, chunks, self.nodata, 1, arrays, lambda it: self.compute(it, next(reports))
        )


def _steps(costs: Sequence[float], report: Report) -> list[Report]:
    """Give each step a `Report` of its own, which covers its share of the total cost."""

    def report_step(before: float, cost: float, share: float) -> None:
        report((before + share * cost) / sum(costs))

    return [partial(report_step, sum(costs[:step]), cost) for step, cost in enumerate(costs)]


def _store(stored: StoredLabels, labels: NDArray[Any], block_id: Index) -> NDArray[np.bool_]:
    """Return whether the tile has any data."""
    stored.put(block_id, labels)
    return np.full((1,) * labels.ndim, labels.max() > stored.array.fill_value)


def _read(stored: StoredLabels, *box: slice) -> NDArray[Any]:
    return stored[box]


def _describe(
    regions: Regions,
    stored: Any,
    plan: Plan,
    spool: Spool,
    index: Index,
    box: Box,
    pixels: Any,
) -> Columns:
    """Describe the superpixels that a tile made, each of which lies whole in its window."""
    columns = regions.describe(regions.block(stored[box.slices], pixels, box, 1))
    makers = (columns["label"] - plan.start_label) % plan.layout.count
    number = plan.layout.number(index)
    columns = {name: values[makers == number] for name, values in columns.items()}
    if "geometry" in columns:
        columns["geometry"] = spool.put(number, columns["geometry"])
    return columns


def _joined(tiles: NDArray[Any]) -> Columns:
    order = np.concatenate([tile["label"] for tile in tiles]).argsort()
    return {name: np.concatenate([tile[name] for tile in tiles])[order] for name in tiles[0]}


@contextmanager
def _connected(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ImportError:
        sys.exit('bass-rs: --scheduler needs distributed: pip install "bass-rs[cli,dask]"')
    except (OSError, ValueError) as error:
        sys.exit(f"bass-rs: no Dask scheduler answers at {address} ({error})")
    with client:
        yield client


def _on_threads(threads: int | None, array: Any, report: Report) -> Any:
    def count(key: Any, result: Any, tasks: Any, state: Any, worker: Any) -> None:
        left = len(state["waiting"]) + len(state["ready"]) + len(state["running"])
        report(len(state["finished"]) / (len(state["finished"]) + left))

    # Leaving the pool waits for running tasks, so none writes after a failure is cleaned up.
    with ThreadPoolExecutor(threads or _core.cores()) as pool, Callback(posttask=count):
        return array.compute(scheduler="threads", pool=pool)


def _on_cluster(client: Any, array: Any, report: Report) -> Any:
    from distributed import as_completed, futures_of

    array = client.persist(array)
    futures = futures_of(array)
    try:
        for done, future in enumerate(as_completed(futures, loop=client.loop), 1):
            if future.status != "finished":
                future.result()
            report(done / len(futures))
        return client.compute(array).result()
    finally:
        client.cancel(futures)
