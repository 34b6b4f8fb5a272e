"""`group --area`: whole objects of a scene that is read tile by tile."""

from functools import partial
from pathlib import Path

import dask.array as da
import geopandas
import numpy as np
import pandas
import pyogrio
import pytest
import rasterio
import tifffile
import zarr
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal

import bass_rs
from bass_rs._tiled import arguments
from bass_rs.cli import _spool
from tests.helpers.command import names, run, save
from tests.helpers.maps import CRS, TRANSFORM, assert_outlines, assert_statistics, write_scene

pytestmark = pytest.mark.usefixtures("here")

NAMES = ["red", "green", "blue", "nir", "swir"]


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(arguments, "_read_tile_size", lambda size, axes: [50] * axes)


def tree_of(image, area, **options):
    """In memory, but for its leaves."""
    steering = {name: options[name] for name in ("mask", "edges", "spacing") if name in options}
    leaves = np.asarray(bass_rs.segment_tiled(image, area, channel_axis=-1, **steering))
    return bass_rs.hierarchy(image, leaves, channel_axis=-1, **options)


@pytest.mark.parametrize(
    ("line", "options", "cut"),
    [
        ("", {}, lambda tree: tree.select()),
        ("--scale 0.4 --start-label 1", {"start_label": 1}, lambda tree: tree.cut(scale=0.4)),
        ("--scale 0.2 --min-area 200", {"min_area": 200}, lambda tree: tree.cut(scale=0.2)),
        ("--regions 501", {}, lambda tree: tree.cut(501)),
        (
            "--grouping pagerank --threshold 30",
            {"method": "pagerank"},
            lambda tree: tree.select(30),
        ),
    ],
)
def test_options_reach_the_library(photograph, line, options, cut):
    save("a.png", photograph[:120])
    run(f"group a.png -o out --area 50 {line}")
    assert names(Path("out")) == {"a.labels.zarr"}
    expected = cut(tree_of(photograph[:120], 50, **options))
    assert_array_equal(zarr.open_array("out/a.labels.zarr", mode="r")[:], expected)


def test_labels_that_would_wrap_are_refused(rgb):
    save("a.png", rgb)
    result = run("group a.png -o out --area 50 --scale 0 --start-label 2147483640", 1)
    assert "must be from" in result.output
    assert not list(Path("out").glob("a.*"))


def test_weights_steer_the_superpixels_and_the_tree(rgb):
    save("a.png", rgb)
    run("group a.png -o out --area 50 --scale 0.4 --weights 1,0.1,0.3 --format npy")
    leaves = bass_rs.segment_tiled(rgb, 50, weights=[1, 0.1, 0.3])
    weighted, plain = (
        bass_rs.hierarchy(rgb, leaves, weights=each).cut(scale=0.4).compute()
        for each in ([1, 0.1, 0.3], None)
    )
    assert_array_equal(np.load("out/a.labels.npy"), weighted)
    assert not np.array_equal(weighted, plain)


@pytest.mark.parametrize("how", ["--area 50", "-n 90"])
def test_a_mask_and_edges_steer_the_objects(rgb, how):
    guides = {"mask": rgb[..., 0] > 30, "edges": np.float32(np.indices(rgb.shape[:2])[1] == 70)}
    for name, values in (guides | {"a": rgb}).items():
        np.save(f"{name}.npy", values)
    run(f"group a.npy -o out {how} --scale 0.5 --mask mask.npy --edges edges.npy --format npy")
    whole = bass_rs.hierarchy(rgb, bass_rs.segment(rgb, 90, **guides), **guides)
    tree = tree_of(rgb, 50, **guides) if "area" in how else whole
    assert_array_equal(np.load("out/a.labels.npy"), tree.cut(scale=0.5))


@pytest.mark.parametrize(
    ("form", "cut", "transform"),
    [
        ("gpkg", "--scale 0.5", TRANSFORM),
        ("gpkg", "--regions 9 --grouping pagerank", rasterio.Affine(3.1, 1.7, 50, 2.3, -4.9, 60)),
        ("geojson", "--scale 0.2", TRANSFORM),
    ],
)
def test_an_object_is_one_feature_with_one_row(photograph, form, cut, transform):
    bands = write_scene("a.tif", photograph[:130, :190], crs=CRS, transform=transform)
    run(f"group a.tif -o raster --area 40 {cut} --format tif")
    run(f"group a.tif -o out --area 40 {cut} --format {form} --table --measure shape,texture")
    labels = tifffile.imread("raster/a.labels.tif")
    frame = geopandas.read_file(f"out/a.labels.{form}").to_crs(CRS)
    assert (frame["right"] - frame["left"]).max() > 50  # It is wider than a tile.
    assert_outlines(frame, labels, transform)
    assert_statistics(frame, labels, bands, NAMES)
    expected = bass_rs.measure(labels, bands, groups="texture", channel_axis=-1)
    assert_allclose(frame["entropy_nir"], expected["texture_entropy-3"])
    table = pandas.read_csv("out/a.regions.csv")
    pandas.testing.assert_frame_equal(table, frame.drop(columns="geometry"), check_dtype=False)


@pytest.mark.parametrize("seed", range(3))
def test_objects_that_touch_themselves_at_seams_are_valid(seed):
    rng = np.random.default_rng(seed)
    np.save("mask.npy", rng.random((70, 110)) < 0.75)
    np.save("a.npy", rng.random((70, 110)))
    line = "group a.npy -o out --area 9 --scale 0.6 --mask mask.npy --format"
    run(f"{line} npy")
    run(f"{line} gpkg")
    frame = geopandas.read_file("out/a.labels.gpkg")
    assert_outlines(frame, np.load("out/a.labels.npy"), rasterio.Affine.identity())


def test_a_layers_type_suits_every_batch(monkeypatch):
    monkeypatch.setattr(_spool, "_BATCH_ROWS", 1)
    mask = np.zeros((40, 120), bool)
    mask[:, :30] = mask[5::10, 105::10] = True
    np.save("mask.npy", mask)
    np.save("a.npy", np.zeros(mask.shape))
    for cut, kind in ("--regions 3", "Unknown"), ("--scale 0.5", "Polygon"):
        run(f"group a.npy -o {kind} --area 50 {cut} --mask mask.npy --format gpkg")
        assert pyogrio.read_info(f"{kind}/a.labels.gpkg")["geometry_type"] == kind
    kinds = geopandas.read_file("Unknown/a.labels.gpkg").geom_type
    assert kinds.iloc[0] == "Polygon"
    assert "MultiPolygon" in kinds.values


def test_areas_on_the_globe_add_up_over_the_tiles(rgb):
    write_scene("a.tif", rgb, crs="EPSG:4326", transform=rasterio.Affine(0.1, 0, 5, 0, -0.1, 70))
    run("group a.tif -o out --area 50 --scale 0.5 --format gpkg")
    frame = geopandas.read_file("out/a.labels.gpkg")
    assert_allclose(frame["area"], frame.to_crs("EPSG:6933").area, rtol=1e-4)


def test_a_volume_gives_objects_and_their_table(photograph):
    volume = np.stack([photograph[z : z + 70, :110] for z in range(60)])
    np.save("a.npy", volume)
    run("group a.npy -o out --area 200 --scale 0.4 --spacing 2,1,1 --measure shape")
    labels, table = np.load("out/a.labels.npy"), pandas.read_csv("out/a.regions.csv")
    leaves = bass_rs.segment_tiled(volume, 200, spacing=(2, 1, 1))
    tree = bass_rs.hierarchy(volume, da.asarray(leaves.compute()), spacing=(2, 1, 1))
    assert_array_equal(labels, tree.cut(scale=0.4))
    add_up = partial(np.bincount, labels.ravel())
    assert_array_equal(table["voxels"], add_up())
    assert_allclose(table["mean_band2"], add_up(volume[..., 1].ravel()) / add_up())


@pytest.mark.parametrize("form", ["gpkg", "tif"])
def test_a_scene_without_data_gives_no_objects(form):
    np.save("a.npy", np.full((60, 70), np.nan))
    assert (
        "no data" in run(f"group a.npy -o out --area 50 --scale 0.5 --format {form} --table").stderr
    )
    assert pandas.read_csv("out/a.regions.csv").empty


def test_too_many_regions_fail_and_leave_nothing(rgb):
    save("a.png", rgb)
    assert (
        "--regions must be at most the number of leaves"
        in run("group a.png -o out --area 300 --regions 99", 1).stderr
    )
    assert not list(Path().glob("out/*"))


def test_a_cluster_gives_the_same(rgb):
    write_scene("a.tif", rgb)
    line = "group a.tif --area 50 --scale 0.5 --format gpkg -o"
    run(f"{line} threads")
    with Client(n_workers=1, threads_per_worker=2, dashboard_address=None) as client:
        run(f"{line} cluster --scheduler {client.scheduler.address}")
    frames = (geopandas.read_file(f"{name}/a.labels.gpkg") for name in ("threads", "cluster"))
    pandas.testing.assert_frame_equal(*frames)
