"""The tree of a Dask label map, block by block, is that of the same map in memory."""

import pickle

import dask
import dask.array as da
import numpy as np
import pytest
import xarray
import zarr
from distributed import Client
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data as samples

import bass_rs
from bass_rs import hierarchy, testing
from tests.helpers.arguments import SEEDS
from tests.helpers.holding import bytes_held
from tests.tiled.test_regions import uneven

TABLES = ("ids", "parents", "level_sizes", "areas", "centroids", "boxes", "appearance", "ranks")


def maps(tree, method):
    found = [tree.level(0), tree.level(tree.n_levels // 2), tree.select()]
    if method == "outlines":
        found += [tree.cut(scale=0.5), tree.contours()]
    for region in tree.candidates()[-2:-1]:
        found += [region.mask(), region.mask(crop=True)]
    return found


def assert_same(lazy, tree, method="outlines"):
    for name in TABLES + ("heights",) * (method == "outlines"):
        np.testing.assert_array_equal(getattr(lazy, name), getattr(tree, name), name, strict=True)
    found = maps(lazy, method)
    assert all(isinstance(each, da.Array) for each in found)
    for each, computed, expected in zip(found, da.compute(*found), maps(tree, method), strict=True):
        assert each.dtype == expected.dtype
        np.testing.assert_array_equal(computed, expected, strict=True)
    corner = (0,) * found[0].ndim
    assert lazy.enclosing(corner) == tree.enclosing(corner)


@settings(max_examples=60)
@given(st.data(), SEEDS, st.sampled_from(["outlines", "pagerank"]))
def test_any_chunks_give_the_tree_of_the_whole(data, seed, method):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, [(50, 70), (26, 26, 30)][rng.integers(2)]).tolist())
    labels = data.draw(testing.label_maps(shape))
    image = rng.normal(size=(rng.choice([1, 3, 6]), *shape)).cumsum(-1).cumsum(-2)
    image[:, rng.random(shape) < rng.choice([0, 0.1])] = np.nan
    image[0, rng.random(shape) < rng.choice([0, 0.1])] = np.nan
    image = np.ma.masked_less(image, rng.choice([-999, -9]))
    arrays = {"image": image, "mask": rng.random(shape) < 0.9, "edges": rng.random(shape)}
    options = {"spacing": rng.choice([1, 2, 4], len(shape)), "min_area": 9, "start_label": 3}
    weights = rng.permutation([1, *rng.choice([0, 0.2, 1], len(image) - 1)])
    options |= {"background": 1, "connected": True, "weights": weights}
    arrays, options = (
        {name: it for name, it in each.items() if name == "image" or rng.random() < 0.5}
        for each in (arrays, options)
    )
    if method == "outlines" and rng.random() < 0.3:
        count = len(bass_rs.measure(labels, background=options.get("background"))["label"])
        options["features"] = rng.normal(size=(count, 2))
    options |= {"method": method, "channel_axis": 0}
    lazy = {name: uneven(rng, it) if rng.random() < 0.6 else it for name, it in arrays.items()}
    with dask.config.set(scheduler="synchronous"):
        found = hierarchy(labels=uneven(rng, labels), **lazy, **options)
        assert_same(found, hierarchy(labels=labels, **arrays, **options), method)


@pytest.mark.parametrize("weights", [[1, 1, 1, 0], [2, 2, 2, 1], [0, 1, 0, 0]])
def test_weights_on_eight_bits_with_a_masked_band(photograph, weights):
    image = np.ma.array(np.dstack([photograph, photograph[::-1, :, 0]]))[:150]
    image[:40, :, 3] = np.ma.masked
    labels = bass_rs.segment(photograph[:150])
    found = hierarchy(image, da.from_array(labels, 101), weights=weights)
    assert_same(found, hierarchy(image, labels, weights=weights))


def test_a_map_without_regions():
    labels, image = np.full((9, 9), -1), np.eye(9)
    assert_same(hierarchy(image, da.from_array(labels, 5)), hierarchy(image, labels))


def test_stored_and_named_images_with_a_grid_of_features(photograph):
    labels, grid = bass_rs.segment(photograph), np.random.default_rng(0).normal(size=(5, 16, 16))
    bands = photograph.astype(np.uint16) ** 2
    tree, lazy = hierarchy(bands, labels, features=grid), da.from_array(labels, 101)
    named = xarray.DataArray(bands, dims=("y", "x", "band")).transpose("band", ...)
    for image in zarr.array(bands), named, named.chunk(70):
        found = hierarchy(image, xarray.DataArray(lazy), features=da.from_array(grid, 8))
        assert_same(found, tree)


def test_a_scene_of_several_tiles_has_one_scaling_whatever_the_chunks():
    parts = samples.astronaut(), samples.immunohistochemistry(), samples.coffee()[:, :512]
    scene = np.vstack(parts)[:, :300].astype(np.uint16) ** 2
    labels = bass_rs.segment(scene, area=300)
    one, other = (hierarchy(scene, da.from_array(labels, side)) for side in (200, 333))
    np.testing.assert_array_equal(one.heights, other.heights)
    cuts = np.asarray(one.cut(scale=0.5)), hierarchy(scene, labels).cut(scale=0.5)
    assert min(bass_rs.metrics.evaluate(*pair)["asa"] for pair in (cuts, cuts[::-1])) > 0.9


def test_worker_processes_and_pickles_give_the_same(photograph):
    labels, mask = bass_rs.segment(photograph), photograph[..., 0] > 20
    tree, lazy = hierarchy(photograph, labels, mask=mask), da.from_array(labels, 150)
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None):
        found = hierarchy(da.from_array(photograph, 200).persist(), lazy, mask=mask)
        assert_same(found, tree)
    assert_same(pickle.loads(pickle.dumps(hierarchy(photograph, lazy, mask=mask))), tree)


def test_only_the_tables_and_a_few_blocks_are_held():
    rows = da.arange(8192, chunks=256, dtype=np.int32)[:, None] // 100
    labels = rows * 100 + da.arange(1024, chunks=256, dtype=np.int32) // 100
    with bytes_held() as held:
        tree = hierarchy((labels >= 4000).astype(np.uint8), labels)
        assert not (tree.cut(2) != (labels >= 4000)).any()
    assert max(held) < labels.nbytes / 3
    assert len(pickle.dumps(tree)) < labels.nbytes / 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"image": None}, "image must be"),
        ({"image": np.ones((4, 5))}, r"labels must have .* \(4, 5\)"),
        ({"edges": np.full((4, 6), 9)}, "edges must be from 0 to 1"),
        ({"spacing": (1, 1, 1)}, "spacing"),
        ({"weights": (1, 1)}, "weights"),
        ({"features": [1, 2]}, "features .* 1 leaves, got 2"),
        ({"start_label": 2**31}, "start_label"),
        ({"method": "pagerank"}, "no heights"),
    ],
)
def test_errors_name_the_argument(options, message):
    arguments = {"image": np.ones((4, 6)), "labels": da.ones((4, 6), dtype=int, chunks=3)}
    with pytest.raises((TypeError, ValueError), match=message):
        hierarchy(**arguments | options).contours()
