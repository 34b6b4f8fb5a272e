"""The regions of a Dask label map, block by block, are those of the same map in memory."""

import dask
import dask.array as da
import numpy as np
import pytest
import xarray
from distributed import Client
from hypothesis import given, settings
from hypothesis import strategies as st

from bass_rs import measure, paint, pool, region_graph, testing
from tests.helpers.arguments import SEEDS
from tests.helpers.holding import bytes_held

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ALL = ("intensity", "shape", "texture", "neighbours")


def everything(labels, image, edges=None, spacing=None, **options):
    graph = region_graph(labels, image, edges=edges, spacing=spacing, **options)
    found = {name: values for name, values in vars(graph).items() if values is not None}
    found |= measure(labels, image, groups=ALL, spacing=spacing, **options)
    found |= {
        how: pool(labels, image, how, **options) for how in ("mean", "sum", "min", "max", "median")
    }
    painted = paint(labels, graph.means, background=options.get("background"))
    return found | {"painted": np.asarray(painted)}


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, values in expected.items():
        assert (found[name].shape, found[name].dtype) == (values.shape, values.dtype), name
        if values.dtype.kind == "f":
            np.testing.assert_allclose(found[name], values, 1e-11, 1e-10, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], values, name)


def uneven(rng, array):
    """Chunks of any lengths, including 0 and 1."""
    cuts = (np.sort(rng.integers(side + 1, size=rng.integers(3))) for side in array.shape)
    lengths = (
        np.diff(at, prepend=0, append=side) for at, side in zip(cuts, array.shape, strict=True)
    )
    return da.from_array(array, tuple(tuple(each.tolist()) for each in lengths))


def scene(shape=(60, 70)):
    rng = np.random.default_rng(0)
    labels = rng.integers(-1, 30, shape).repeat(7, 0).repeat(5, 1)[: shape[0], : shape[1]]
    return labels, rng.integers(1, 999, (*shape, 3), np.uint16)


@settings(max_examples=30)
@given(st.data(), SEEDS)
def test_any_chunks_give_the_results_of_the_whole(data, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, data.draw(st.sampled_from([(20, 40), (6, 7, 12)]))).tolist())
    labels = data.draw(testing.label_maps(shape))
    image = np.ma.masked_less(rng.normal(size=(2, *shape)), rng.choice([-9, -0.5]))
    arrays = {"image": image, "mask": rng.random(shape) < 0.9, "edges": rng.random(shape)}
    options = {"spacing": rng.uniform(0.2, 3, len(shape)), "background": 1, "channel_axis": 0}
    lazy = {name: uneven(rng, it) if rng.random() < 0.6 else it for name, it in arrays.items()}
    with dask.config.set(scheduler="synchronous"):
        found = everything(uneven(rng, labels), **lazy, **options)
    assert_same(found, everything(labels, **arrays, **options))


def test_integers_give_the_same_bits():
    labels, image = scene()
    lazy, edges = da.from_array(labels, 11), image[..., 0] / 1000
    np.testing.assert_equal(*(vars(region_graph(it, image, edges=edges)) for it in (lazy, labels)))
    np.testing.assert_equal(pool(lazy, image), pool(labels, image))


@pytest.mark.parametrize("how", ["mean", "max"])
@pytest.mark.parametrize(
    "shapes", [[(60, 70), (12, 7, 9)], [(60, 70), (2, 59, 69)], [(9, 30, 20), (3, 4, 6, 4)]]
)
def test_features_on_a_coarser_grid(shapes, how):
    labels, features = scene(shapes[0])[0], np.random.default_rng(0).normal(size=shapes[1])
    found, expected = (
        pool(it, features, how, channel_axis=0) for it in (da.from_array(labels, 13), labels)
    )
    np.testing.assert_allclose(found, expected, 1e-11)


def test_numbers_too_large_for_a_float_are_still_right():
    labels = da.zeros((1, 2), dtype=int, chunks=1)
    assert pool(labels, np.array([[1, 2]]) + 2**62, "max").tolist() == [2**62 + 2]
    with np.errstate(over="ignore"), dask.config.set(scheduler="synchronous"):
        assert pool(labels, [[1.5e308, 1.7e308]]) == pytest.approx([1.6e308])


def test_data_arrays_keep_their_nodata_and_their_bands():
    labels, image = scene()
    image[::3, :, 1] = 0
    lazy = xarray.DataArray(labels, attrs={"nodata": 4}).chunk(25)
    bands = xarray.DataArray(image, dims=("y", "x", "band"), attrs={"_FillValue": 0}).chunk(30)
    expected = everything(labels, np.ma.masked_equal(image, 0), background=4)
    assert_same(everything(lazy, bands.transpose("band", ...)), expected)


def test_worker_processes_give_the_same():
    labels, image = scene()
    lazy, expected = da.from_array(labels, 32), everything(labels, image)
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None):
        assert_same(everything(lazy, image), expected)
        assert_same(everything(lazy.persist(), da.from_array(image, 40).persist()), expected)


def test_only_the_tables_and_a_few_blocks_are_held():
    rows = da.arange(8192, chunks=256, dtype=np.int32)[:, None] // 100
    labels = rows * 100 + da.arange(2048, chunks=256, dtype=np.int32) // 100
    with bytes_held() as held:
        painted = paint(labels, measure(labels, labels * 2)["intensity_mean"])
        assert not (painted != labels * 2).any()
    assert isinstance(painted, da.Array)
    assert max(held) < labels.nbytes / 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": da.ones((4, 6))}, "labels must be an array of integers"),
        ({"labels": da.ones(4, dtype=int)}, "labels must have 2 or 3 axes"),
        ({"image": np.ones((4, 5))}, r"labels must have .* \(4, 5\)"),
        ({"image": np.ones((4, 6, 9))}, "image has shape .* channel_axis"),
        ({"mask": np.ones((4, 6), bool)}, "image is None"),
        ({"edges": np.ones((4, 5))}, "edges must have"),
        ({"edges": np.full((4, 6), 9)}, "edges must be from 0 to 1"),
    ],
)
def test_errors_name_the_argument(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        region_graph(**{"labels": da.ones((4, 6), dtype=int, chunks=3)} | options)
