"""Sizes, edge maps and objects across tiles."""

import math

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal
from skimage import data

import bass_rs
from bass_rs import segment_tiled
from bass_rs.testing import assert_valid_labels
from tests.helpers.scenes import Scene


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def areas(labels):
    return np.unique(labels[labels >= 0], return_counts=True)[1]


@pytest.mark.parametrize("seed", range(32))
def test_every_mix_keeps_the_promises_in_any_shapes(seed):
    scene = Scene(seed, (95 + seed, 130 - seed))
    names = [name for bit, name in enumerate(["mask", "within", "edges"]) if seed >> bit & 1]
    options = scene.options(names)
    options |= [{"min_area": 6}, {"max_area": 25}, {"min_area": 3}, {}][seed // 8]
    labels = segment_tiled(scene.image, 16, tile_size=36, **options).compute()
    options.pop("edges", None)
    assert_valid_labels(labels, allow_gaps=True, **options)


@pytest.mark.parametrize("tile_size", [1, 75, 128])
@pytest.mark.parametrize(("least", "most"), [(25, 250), (70, 140), (90, 110)])
def test_both_limits_hold_across_tiles(photograph, tile_size, least, most):
    limits = {"min_area": least, "max_area": most}
    labels = segment_tiled(photograph, 100, tile_size=tile_size, **limits).compute()
    assert_valid_labels(labels, allow_gaps=True, **limits)
    assert len(areas(labels)) == pytest.approx(labels.size / 100, rel=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_tiles_leave_no_crumbs(seed):
    """Long superpixels, as between stripes, run to the end of every reach."""
    stripes = Scene(seed, (400, 400)).pattern(["stripes", "rings"])
    image = [data.immunohistochemistry()[seed * 9 :, 37:], stripes, data.logo()][seed % 3]
    labels = segment_tiled(image, 400, tile_size=120 + 7 * seed).compute()
    assert areas(labels).min() >= 400 / 64


def test_specks_do_not_starve_the_main_piece_in_any_tile(photograph):
    image = np.tile(photograph, (2, 2, 1))
    y, x = np.indices(image.shape[:2])
    main = y % 128 < 100
    main[:, :9] = True
    mask = main | ((y % 128 > 101) & (y % 128 < 126) & (y % 3 == 0) & (x % 3 == 0) & (x > 9))
    labels = segment_tiled(image, 100, mask=mask, tile_size=128).compute()
    rounding = 2 * 16  # Each tile rounds down the shares of its two parts.
    assert len(areas(labels[main])) >= 0.75 * main.sum() / 100 - rounding


def test_one_tile_is_steered_like_the_whole(rgb):
    options = Scene(0, rgb.shape[:2]).options(["edges", "within", "mask"], ["blobs"])
    options |= {"area": 50, "min_area": 20, "max_area": 90}
    assert_array_equal(segment_tiled(rgb, **options), bass_rs.segment(rgb, **options))


def test_maps_may_be_lazy_and_labels_may_be_anything(photograph):
    scene = Scene(0, photograph.shape[:2])
    edges, zones = scene.options(["edges", "within"], ["blobs"]).values()
    expected = segment_tiled(photograph, tile_size=110, edges=edges, within=zones).compute()
    lazy = {
        "edges": zarr.array(edges, chunks=(50, 70)),
        "within": da.from_array(zones * -(2**40), 90),
    }
    assert_array_equal(segment_tiled(photograph, tile_size=110, **lazy), expected)


def test_only_the_relief_of_the_edge_map_matters(photograph):
    def tiled(edges):
        return segment_tiled(photograph, 100, tile_size=64, edges=edges).compute()

    assert_array_equal(tiled(np.full((256, 256), 0.4)), tiled(None))
    assert_array_equal(tiled(np.eye(256) / 2 + 0.25), tiled(np.eye(256) / 2))


def test_an_edge_map_leads_in_every_tile_and_makes_no_seams(photograph):
    objects = bass_rs.segment(data.coffee()[:256, :256], 30)
    edges = 0.5 * bass_rs.borders(objects) + np.linspace(0, 0.5, 256)
    tiled = segment_tiled(photograph, 100, tile_size=64, edges=edges).compute()
    whole, plain = (bass_rs.segment(photograph, area=100, edges=each) for each in (edges, None))
    errors = [bass_rs.metrics.evaluate(each, [objects])["ue"] for each in (tiled, whole, plain)]
    assert errors[0] <= min(1.25 * errors[1], errors[2] / 2)
    across = (tiled[:, 1:] != tiled[:, :-1]).mean(0) + (tiled[1:] != tiled[:-1]).mean(1)
    assert across[63::64].mean() <= 1.25 * across.mean()


@pytest.mark.parametrize(
    ("options", "error", "named"),
    [
        ({"min_area": 400}, ValueError, "area must be from 400"),
        ({"max_area": math.nan}, ValueError, "max_area"),
        ({"edges": np.ones((4, 5))}, ValueError, "edges"),
        ({"edges": np.ones((9, 9), complex)}, TypeError, "edges"),
        ({"within": np.ones((9, 9))}, TypeError, "within"),
        ({"within": "objects.zarr"}, TypeError, "within"),
    ],
)
def test_bad_steering_is_refused_at_the_call(options, error, named):
    with pytest.raises(error, match=named):
        segment_tiled(da.zeros((9, 9)), **options)
