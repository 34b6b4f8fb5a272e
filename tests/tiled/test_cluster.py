"""Tiles on worker processes, which these tests start on loopback."""

import os
from contextlib import contextmanager

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from distributed import Client, LocalCluster, SchedulerPlugin
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

from bass_rs import segment_tiled
from bass_rs.cli._commands import app


@contextmanager
def cluster_of(workers):
    place = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    place["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Its HTTP routes remain.
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **place) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with cluster_of(2) as client:
        yield client


@pytest.fixture(scope="module")
def scene(photograph):
    return np.tile(photograph, (2, 2, 1)).astype(np.uint16) * 11


def on_threads(array, **options):
    return segment_tiled(array, **options).compute(scheduler="threads")


def test_a_cluster_gives_the_labels_of_threads(client, scene, tmp_path):
    options = {"tile_size": 128, "mask": scene[..., 0] > 300}
    np.save(tmp_path / "a.npy", scene)
    zarr.save_array(str(tmp_path / "a.zarr"), scene)
    expected = on_threads(scene, **options)
    for source in (
        np.load(tmp_path / "a.npy", mmap_mode="r"),
        zarr.open_array(str(tmp_path / "a.zarr"), mode="r"),
        client.persist(da.from_array(scene, (200, 150, 2))),
        client.persist(da.from_array(scene, (200, 150, 3)) + 1) - 1,
        da.from_array(scene, (64, -1, 3)).rechunk((-1, 64, 3), method="p2p"),
    ):
        assert_array_equal(client.compute(segment_tiled(source, **options)).result(60), expected)


def test_a_mask_may_lie_on_the_cluster(client, scene):
    mask = scene[..., 0] > 300
    labels = segment_tiled(scene, tile_size=256, mask=client.persist(da.from_array(mask, 100)))
    expected = on_threads(scene, tile_size=256, mask=mask)
    assert_array_equal(client.compute(labels).result(60), expected)


def test_a_volume_is_stored_as_its_tiles_are_finished(tmp_path):
    """How many wait depends a little on the workers' speeds. The planned order does not."""

    class Holding(SchedulerPlugin):
        def transition(self, key, start, finish, *others, **options):
            if "segment" in key[0] or key[0].startswith("labels"):
                (held.add if finish == "memory" else held.discard)(key)
                counts.append(len(held))
                if finish == "memory":
                    # The task of a tile that has no halo makes it and stores it.
                    change = ("segment" in key[0]) - key[0].startswith("labels")
                    planned[client.cluster.scheduler.tasks[key].priority] = change

    held, counts, planned = set(), [], {}
    zarr.save_array(str(tmp_path / "a.zarr"), np.random.default_rng(0).random((48, 48, 48)))
    volume = da.from_zarr(str(tmp_path / "a.zarr"))
    labels = segment_tiled(volume, 8, channel_axis=None, tile_size=12)
    layout = {"shape": labels.shape, "chunks": labels.chunksize, "dtype": labels.dtype}
    stored = zarr.open_array(str(tmp_path / "b.zarr"), mode="w", **layout)
    with cluster_of(2) as client:
        client.cluster.scheduler.add_plugin(Holding(), name="holding")
        labels.store(stored, lock=False, scheduler=client)
    assert 0 < max(counts) < labels.npartitions / 2
    assert 0 < np.cumsum([planned[turn] for turn in sorted(planned)]).max() < labels.npartitions / 4
    assert_array_equal(stored, labels.compute(scheduler="threads"))


def test_the_command_takes_a_scheduler(client, scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wide = np.tile(scene[:100], (1, 5, 1))
    tifffile.imwrite("a.tif", wide, tile=(64, 64), compression="zlib")
    (tmp_path / "b.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-500] + bytes(500))
    line = f"segment b.tif a.tif -o out --area 300 --scheduler {client.scheduler.address}"
    result = CliRunner().invoke(app, line, catch_exceptions=False)
    assert result.exit_code == 1
    assert "b.tif: is damaged" in result.stderr
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["a.labels.zarr"]
    assert_array_equal(zarr.open_array("out/a.labels.zarr", mode="r")[:], on_threads(wide))


def test_a_cluster_writes_the_maps_of_threads(client, scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", np.tile(scene[:60], (1, 5, 1)))
    line = "segment a.tif --area 300 --format tif --table --measure shape,texture,neighbours"
    for options in ("-o here", f"-o there --scheduler {client.scheduler.address}"):
        assert CliRunner().invoke(app, f"{line} {options}", catch_exceptions=False).exit_code == 0
    for name in ("a.labels.tif", "a.regions.csv"):
        assert (tmp_path / "here" / name).read_bytes() == (tmp_path / "there" / name).read_bytes()


def test_a_worker_killed_midway_changes_nothing(client, scene, tmp_path):
    def die_once(block, block_id=None):
        if block_id == (2, 2) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return block

    labels = segment_tiled(da.from_array(scene, (128, 128, 3)), tile_size=128)
    survived = client.compute(labels.map_blocks(die_once, meta=labels._meta)).result(120)
    assert (tmp_path / "died").exists()
    assert_array_equal(survived, labels.compute(scheduler="threads"))
