import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, stats

from bass_rs import pool, region_graph, testing
from tests.helpers.arguments import IMAGES, LABELS, SEEDS, SHAPES, arbitrary

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ORACLES = {
    "mean": np.mean,
    "sum": np.sum,
    "min": np.min,
    "max": np.max,
    "median": np.median,
    "mode": lambda values: stats.mode(values).mode,
}
each_statistic = pytest.mark.parametrize("how", ORACLES)


def by_hand(labels, values, how):
    """For values with their bands last, in which the missing ones are NaN."""
    empty = 0 if how == "sum" else np.nan
    samples = [
        band[np.isfinite(band)]
        for label in np.unique(labels[labels >= 0])
        for band in values[labels == label].astype(float).T
    ]
    table = [ORACLES[how](sample) if len(sample) else empty for sample in samples]
    return np.reshape(table, (-1, values.shape[-1]))


def enlarged(values, shape):
    indices = (
        (2 * np.arange(pixels) + 1) * cells // (2 * pixels)
        for pixels, cells in zip(shape, values.shape, strict=False)
    )
    return values[np.ix_(*indices)]


@each_statistic
@given(data=st.data(), seed=SEEDS)
def test_each_statistic_equals_a_recount(how, data, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, data.draw(st.sampled_from([(20, 80), (6, 7, 40)]))).tolist())
    labels = data.draw(testing.label_maps(shape))
    grid = shape if rng.random() < 0.6 else [rng.integers(1, side + 1) for side in shape]
    dtype = rng.choice(["?", "u1", "i1", ">u2", "i2", "i4", "i8", "f2", "f4", "f4", ">f8", "f8"])
    spread = rng.choice([2, 100, 10_000])
    values = rng.normal(0, spread, (*grid, rng.choice([1, 2, 3, 5])))
    values = (values if "f" in dtype else values.astype(int)).astype(dtype)
    if "f" in dtype and rng.random() < 0.5:
        values[rng.random(values.shape) < 0.3] = rng.choice([np.nan, np.inf, -np.inf])
    mask = rng.random(grid) < rng.choice([0.5, 1, 1])
    background = rng.choice([None, 0, 1])

    axis = rng.integers(values.ndim)
    given = np.ascontiguousarray(np.moveaxis(values, -1, axis))
    found = pool(labels, given, how, background=background, mask=mask, channel_axis=axis)
    visible = enlarged(np.where(mask[..., None], values, np.nan), shape)
    expected = by_hand(np.where(labels == background, -1, labels), visible, how)
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-7)
    keeps_type = how in ("min", "max", "mode") and ("f" in dtype or not np.isnan(expected).any())
    assert found.dtype == (values.dtype.newbyteorder("=") if keeps_type else np.float64)


@pytest.mark.parametrize("shape", [(740, 780), (37, 20, 780)])
@pytest.mark.parametrize("how", ["mean", "sum", "min", "max", "median"])
def test_large_and_small_regions_agree_with_scipy_at_any_thread_count(how, shape):
    rng = np.random.default_rng(0)
    labels = np.pad(rng.integers(1, 900, (20, 20)).repeat(7, 0).repeat(9, 1), 300).reshape(shape)
    values = rng.standard_cauchy(labels.shape)
    peer = getattr(ndimage, {"min": "minimum", "max": "maximum", "sum": "sum_labels"}.get(how, how))
    found = pool(labels, values, how)
    np.testing.assert_allclose(found, peer(values, labels, np.unique(labels)), rtol=1e-9)
    for threads, level in enumerate(testing.vector_levels(), start=1):
        with testing.vector_level(level):
            assert np.array_equal(pool(labels, values, how, threads=threads), found)


@given(SEEDS, st.lists(st.floats(0, 1), min_size=1, max_size=3), st.sampled_from([1, 3]))
def test_quantiles_are_numpy_s(seed, shares, stride):
    rng = np.random.default_rng(seed)
    labels = rng.integers(-1, 4, (18, 30))
    values = rng.normal(0, 3, (18 // stride, 30 // stride, 2)).round(rng.choice([0, 9]))
    values[rng.random(values.shape) < 0.1] = np.nan
    samples = [enlarged(values, labels.shape)[labels == label] for label in range(4)]
    expected = np.stack([np.nanquantile(sample, shares, axis=0) for sample in samples], axis=1)
    np.testing.assert_allclose(pool(labels, values, "quantile", q=shares), expected, atol=1e-12)
    found = pool(labels, values[..., 0], "quantile", q=shares[0])
    np.testing.assert_allclose(found, expected[0, :, 0], atol=1e-12)


@pytest.mark.parametrize("how", ["mean", "sum"])
def test_many_bands_skip_their_gaps_too(how):
    rng = np.random.default_rng(0)
    labels, features = rng.integers(400, size=(32, 48)), rng.random((8, 12, 40))
    features[rng.random(features.shape) < 0.003] = np.nan
    expected = by_hand(labels, enlarged(features, labels.shape), how)
    np.testing.assert_allclose(pool(labels, features, how), expected)


@pytest.mark.parametrize("classes", [[0, 1, 2], [0, 254, 255], [1, 255, 256], [-1, 0, 0.5]])
def test_the_mode_of_classes_skips_what_is_left_out(classes):
    rng = np.random.default_rng(0)
    labels, mask = rng.integers(-9, 300, (30, 40)), rng.random((30, 40)) < 0.8
    values = rng.choice([*classes, np.nan, -np.inf], labels.shape)
    visible = np.where(mask, values, np.nan)[..., None]
    expected = by_hand(np.where(labels == 5, -1, labels), visible, "mode")[:, 0]
    for level in testing.vector_levels():
        with testing.vector_level(level):
            found = pool(labels, values, "mode", background=5, mask=mask)
        np.testing.assert_array_equal(found, expected)


def test_rows_are_those_of_the_graph(photograph):
    labels = np.ma.masked_equal(photograph[..., 0] // 16 * 3, 6)
    graph = region_graph(labels, photograph, background=9)
    np.testing.assert_allclose(pool(labels, photograph, background=9), graph.means)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_huge_integers_are_picked_exactly(dtype):
    values = np.array([[1, 2, 2, 3]], dtype) + dtype(2**62)
    found = [pool([[0] * 4], values, how).tolist() for how in ("min", "mode", "max")]
    assert found == [[2**62 + 1], [2**62 + 2], [2**62 + 3]]


@pytest.mark.parametrize("how", ["mean", "median"])
def test_the_largest_floats_do_not_overflow(how):
    assert pool([[0, 0]], [[1.5e308, 1.7e308]], how) == pytest.approx([1.6e308])


def test_the_two_zeros_are_one_value():
    assert pool([[0] * 5], [[0.0, -0.0, 0.0, -1, -1]], "mode").tolist() == [0]


@pytest.mark.parametrize("grid", [(64, 96), (8, 12), (3, 4), (7, 7)])
@pytest.mark.parametrize("bands", [128, 200])
@pytest.mark.parametrize("axis", [0, 2])
def test_the_bands_of_a_feature_map_are_found_first_or_last(grid, bands, axis):
    rng = np.random.default_rng(0)
    labels, features = rng.integers(3, size=(64, 96)), rng.random((*grid, bands))
    expected = by_hand(labels, enlarged(features, labels.shape), "mean")
    np.testing.assert_allclose(pool(labels, np.moveaxis(features, 2, axis)), expected)


@pytest.mark.parametrize("grid", [(16, 32, 32), (2, 8, 8), (16, 8, 8)])
@pytest.mark.parametrize("bands", [3, 12, 40])
@pytest.mark.parametrize("axis", [0, 3])
def test_the_bands_of_a_volume_of_features_are_found_first_or_last(grid, bands, axis):
    rng = np.random.default_rng(0)
    labels, features = rng.integers(3, size=(16, 32, 32)), rng.random((*grid, bands))
    expected = by_hand(labels, enlarged(features, labels.shape), "mean")
    np.testing.assert_allclose(pool(labels, np.moveaxis(features, 3, axis)), expected)
    np.testing.assert_allclose(pool(labels, features[..., 0]), expected[:, 0])


def test_bands_that_could_be_at_either_end_of_a_volume_must_be_named():
    labels, features = np.zeros((16, 16, 16), int), np.ones((8, 4, 4, 4))
    with pytest.raises(ValueError, match="give channel_axis"):
        pool(labels, features)
    assert pool(labels, features, channel_axis=0).shape == (1, 8)


@pytest.mark.parametrize("axis", range(4))
def test_the_axis_that_fits_exactly_holds_the_bands(axis):
    labels = np.zeros((8, 16, 16), int)
    values = np.moveaxis(np.broadcast_to([1, 2, 3], (*labels.shape, 3)), 3, axis)
    assert pool(labels, values).tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("shape", [(8, 8, 16, 16), (8, 3, 4, 4)])
def test_depth_is_not_taken_for_bands(shape):
    labels = np.zeros((8, 16, 16), int)
    with pytest.raises(ValueError, match="give channel_axis"):
        pool(labels, np.ones(shape))
    assert pool(labels, np.ones(shape), channel_axis=1).shape == (1, shape[1])


def test_a_grid_out_of_proportion_must_be_declared():
    labels, tokens = np.zeros((448, 448), int), np.ones((196, 384))
    with pytest.raises(ValueError, match=r"out of proportion .* channel_axis=None"):
        pool(labels, tokens)
    assert pool(labels, tokens, channel_axis=None).tolist() == [1]


def test_a_few_bands_are_told_from_the_grid_by_its_proportions():
    labels = np.zeros((64, 96), int)
    shapes = [(21, 8, 12), (8, 12, 21), (16, 2, 3), (7, 7, 3), (8, 12, 1), (8, 12)]
    found = [pool(labels, np.ones(shape)).shape for shape in shapes]
    assert found == [(1, 21), (1, 21), (1, 16), (1, 3), (1, 1), (1,)]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (np.ones((8, 8)), {"how": "std"}, "how must be one of .* got 'std'"),
        (np.ones((8, 8)), {"how": "quantile"}, "needs q"),
        (np.ones((8, 8)), {"how": "quantile", "q": 90}, "q must be from 0 to 1"),
        (np.ones((8, 8)), {"q": 0.9}, "q applies only"),
        (np.ones((9, 8)), {}, r"values must have .* \(8, 8\), or smaller ones, got \(9, 8\)"),
        (np.ones((8, 8, 8)), {}, "channel_axis must say"),
        (np.ones((1, 8, 8, 8)), {}, "values"),
        (np.ones((4, 4)), {"mask": np.ones((8, 8), bool)}, r"mask must have .* \(4, 4\)"),
    ],
)
def test_errors_name_the_argument(values, options, message):
    with pytest.raises(ValueError, match=message):
        pool(np.zeros((8, 8), int), values, **options)


@settings(max_examples=300)
@given(LABELS, IMAGES, SHAPES, SEEDS, st.sampled_from(list(ORACLES)))
def test_any_layout_gives_what_a_plain_copy_does(labels, values, shape, seed, how):
    given = labels(shape, seed), values((*shape, 2), seed)
    plain = [np.ma.array(array, array.dtype.newbyteorder("="), True, order="C") for array in given]
    found, expected = (pool(*pair, how, channel_axis=-1) for pair in (given, plain))
    np.testing.assert_array_equal(found, expected)
    assert len(found) == len(region_graph(given[0]).ids)


@given(
    st.sampled_from(["labels", "values", "how", "background", "mask", "channel_axis"]), st.data()
)
def test_any_other_argument_works_or_is_named(name, data):
    arguments = {"labels": np.eye(2, 3, dtype=int), "values": np.ones((2, 3))}
    try:
        outcome = pool(**arguments | {name: data.draw(arbitrary((2, 3)))})
    except (TypeError, ValueError) as error:
        outcome = str(error)
    assert isinstance(outcome, np.ndarray) or name in outcome


def test_a_masked_value_leaves_half_floats_their_type():
    values = np.ma.masked_equal(np.float16([[[1, 2], [3, 9]]]), 9)
    np.testing.assert_array_equal(pool([[0, 0]], values, "max"), np.float16([[3, 2]]), strict=True)
