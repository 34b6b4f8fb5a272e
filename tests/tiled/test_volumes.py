"""`segment_tiled` on volumes, and with a spacing."""

import dask
import dask.array as da
import numpy as np
import pytest
import xarray
import zarr
from numpy.testing import assert_array_equal
from scipy import ndimage

import bass_rs
from bass_rs import _core, segment_tiled
from bass_rs.testing import assert_valid_labels


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def pattern(rng, shape):
    places = np.indices(shape) - rng.integers(shape)[:, None, None, None]
    period = rng.integers(1, 6)
    radius = np.linalg.norm(places, axis=0)
    kinds = [
        rng.random(shape),
        ndimage.gaussian_filter(rng.random(shape), period / 2),
        radius // period % 2,
        abs(places).max(0) // period % 2,
        np.hypot(np.hypot(*places[:2]) - 9, places[2]) // period % 2,
        (places // period).sum(0) % 2,
    ]
    return kinds[rng.integers(len(kinds))].astype(float)


@pytest.fixture(scope="module")
def cells():
    """Cells of about 4,000 voxels, each of its own grey, and a noisy picture of them."""
    rng, shape = np.random.default_rng(0), (96, 96, 96)
    empty = rng.random(shape) > 1 / 4000
    nearest = ndimage.distance_transform_edt(empty, return_distances=False, return_indices=True)
    truth = np.ravel_multi_index(nearest, shape)
    return (rng.uniform(40, 200, truth.size)[truth] + rng.normal(0, 8, shape)).astype("u2"), truth


@pytest.mark.parametrize("seed", range(24))
def test_any_volume_keeps_the_promises(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.permutation([rng.choice([1, 2, 9, 30]), *rng.integers(22, 36, 2)]).tolist())
    volume = np.stack([pattern(rng, shape) for _ in range(1 + seed % 3)], -1)
    options = [{}, {"max_area": 40}, {}][seed // 8]
    if seed & 1:
        levels = pattern(rng, shape)
        options["mask"] = levels >= np.quantile(levels, rng.choice([0.05, 0.4, 0.7]))
    if seed & 2:
        levels = pattern(rng, shape)
        options["within"] = levels > levels.mean()
    others = {"tile_size": 14, "spacing": [(1, 1, 1), (4, 1, 1), (1, 2, 1)][rng.integers(3)]}
    others |= {"edges": pattern(rng, shape)} if seed & 4 else {}
    area = rng.choice([6, 12, 27])
    labels = segment_tiled(volume, area, **options, **others).compute()
    assert_valid_labels(labels, allow_gaps=True, **options)


@pytest.mark.parametrize("shape", [(30, 40), (9, 12, 14)])
def test_the_pieces_that_hold_a_seed_are_scipys(shape):
    rng = np.random.default_rng(0)
    mask, zones, seeds = (rng.random(shape) < share for share in (0.8, 0.4, 0.02))
    pieces = [ndimage.binary_propagation(seeds & m, mask=m) for m in (mask & zones, mask & ~zones)]
    boxes = [tuple(map(slice, seed, seed + 1)) for seed in np.argwhere(seeds)]
    _core.keep_pieces(mask, zones.astype("i4"), boxes)
    assert_array_equal(mask, pieces[0] | pieces[1])


def test_one_tile_is_plain_segment(cells, rgb):
    for image, spacing in [(cells[0][:9, :40, :50], (3, 1, 1)), (rgb, (1, 3))]:
        expected = bass_rs.segment(image, area=100, spacing=spacing)
        assert_array_equal(segment_tiled(image, 100, spacing=spacing), expected)


@pytest.mark.parametrize("step", [1, 4])
def test_no_seams_the_right_count_and_nearly_the_accuracy_of_the_whole(cells, step):
    volume, truth = (each[::step] for each in cells)
    sides, spacing, area = (32 // step, 32, 32), (step, 1, 1), 125 / step
    labels = segment_tiled(volume, area, spacing=spacing, tile_size=sides)
    assert labels.chunksize == sides
    tiled, whole = labels.compute(), bass_rs.segment(volume, area=area, spacing=spacing)
    assert len(np.unique(tiled)) == pytest.approx(volume.size / area, rel=0.01)
    for axis, side in enumerate(sides):
        borders = (np.diff(tiled, axis=axis) != 0).mean(tuple({0, 1, 2} - {axis}))
        assert borders[side - 1 :: side].mean() <= 1.25 * borders.mean()
    errors = [bass_rs.metrics.evaluate(each, [truth])["ue"] for each in (tiled, whole)]
    assert errors[0] <= 1.1 * errors[1]


def test_both_limits_hold_across_tiles(cells):
    limits = {"min_area": 60, "max_area": 200}
    labels = segment_tiled(cells[0][:50, :70], 125, channel_axis=None, tile_size=32, **limits)
    assert_valid_labels(labels.compute(), allow_gaps=True, **limits)


def test_oblong_pixels_shape_the_superpixels_as_in_the_whole():
    def elongation(labels):
        return (np.diff(labels, axis=0) != 0).mean() / (np.diff(labels, axis=1) != 0).mean()

    image, options = np.zeros((120, 400)), {"area": 100, "spacing": (4, 1)}
    tiled = segment_tiled(image, tile_size=(40, 128), **options).compute()
    assert_valid_labels(tiled, allow_gaps=True)
    whole = elongation(bass_rs.segment(image, **options))
    assert whole > 1.5
    assert elongation(tiled) == pytest.approx(whole, rel=0.1)


def test_every_kind_of_source_gives_the_same_labels(tmp_path, cells):
    volume = np.stack([cells[0][:24, :30, :40], cells[0][-24:, :30, :40]])
    np.save(tmp_path / "a.npy", np.asfortranarray(volume))
    stored = zarr.array(volume[None], chunks=(1, 1, 9, 30, 16))
    named = xarray.DataArray(volume, dims=list("czyx"))
    options = {"area": 27, "tile_size": 20}
    expected = segment_tiled(np.moveaxis(volume, 0, -1), **options).compute()
    for source, axis in [
        (np.load(tmp_path / "a.npy", mmap_mode="r"), 0),
        (zarr.array(volume, chunks=(1, 9, 30, 16)), 0),
        (da.from_zarr(stored)[0].transpose(1, 0, 2, 3), 1),
        (da.from_zarr(stored)[0] + 0, 0),
        (named, "auto"),
        (named.chunk(z=5), "c"),
    ]:
        assert_array_equal(segment_tiled(source, channel_axis=axis, **options), expected)


def test_declared_nodata_and_nan_are_left_out(cells):
    volume, options = cells[0][:24, :30, :40], {"tile_size": 20, "channel_axis": None}
    stored = zarr.array(np.where(volume > 90, volume, 7), chunks=(9, 9, 9))
    stored.attrs["nodata"] = 7
    for source in (stored, da.from_array(np.where(volume > 90, volume, np.nan), 11)):
        labels = segment_tiled(source, 27, **options).compute()
        assert_valid_labels(labels, allow_gaps=True, mask=volume > 90)


@pytest.mark.parametrize("opened", [lambda array: array, lambda array: da.from_zarr(array)[:60]])
def test_no_chunk_of_a_stored_volume_is_held(cells, opened):
    held = []

    def count_voxels(key, result, graph, state, worker):
        arrays = (part for part in state["cache"].values() if isinstance(part, np.ndarray))
        held.append(sum(part.size for part in arrays if part.dtype == np.uint16))

    volume = opened(zarr.array(cells[0][:, :40, :40], chunks=(20, 20, 20)))
    with dask.callbacks.Callback(posttask=count_voxels):
        segment_tiled(volume, 27, channel_axis=None, tile_size=20).max().compute()
    assert held
    assert not any(held)


def test_a_computed_volume_is_not_computed_for_each_tile(cells):
    calls = []

    def note(block):
        calls.append(block.shape)
        return block

    volume = da.from_zarr(zarr.array(cells[0][:40, :40, :40], chunks=(20, 20, 20)))
    computed = volume.map_blocks(note, meta=volume._meta)
    segment_tiled(computed, 27, channel_axis=None, tile_size=20).compute()
    assert len(calls) == 2 * volume.npartitions  # Once for the scaling, once for the labels.


@pytest.mark.parametrize(
    ("shape", "spacing", "tile"),
    [
        ((1024, 1024, 1024), (1, 1, 1), (256, 256, 256)),
        ((100, 3000, 3000), (8, 1, 1), (64, 512, 512)),
        ((2, 9000, 9000), (1, 1, 1), (2, 2048, 4096)),
    ],
)
def test_default_tiles_suit_the_shape_and_the_spacing(shape, spacing, tile):
    labels = segment_tiled(da.zeros(shape, dtype="u2"), 1000, spacing=spacing)
    assert (labels.chunksize, labels.dtype) == (tile, np.int32)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"spacing": None}, "channel_axis"),
        ({"spacing": (1, 0, 1)}, "spacing"),
        ({"array": da.zeros((9, 9))}, "spacing"),
        ({"mask": np.ones((9, 9))}, "depth, height and width"),
        ({"tile_size": (4, 4)}, "tile_size"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(options, named):
    with pytest.raises(ValueError, match=named):
        segment_tiled(**{"array": da.zeros((9, 9, 9)), "spacing": (1, 1, 1), **options})
