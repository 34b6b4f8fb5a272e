import pickle

import numpy as np
import pytest
import skimage
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from skimage import feature, segmentation
from skimage.measure import regionprops_table

from bass_rs import measure, region_graph, testing
from tests.helpers.arguments import IMAGES, LABELS, SEEDS, SHAPES, arbitrary

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ALL = ("intensity", "shape", "texture", "neighbours")
SHARED = ["label", "area", "centroid", "bbox", "extent", "axis_major_length", "axis_minor_length"]
INTENSITIES = [f"intensity_{name}" for name in ("mean", "std", "min", "max")]


def patches(rng, shape):
    """Blocky labels from 1, with specks, gaps and several pieces each."""
    labels = np.kron(rng.integers(1, 7, shape), np.ones((3,) * len(shape), int))
    labels = labels[tuple(map(slice, shape))] * 3
    specks = rng.random(shape) < rng.choice([0, 0.1, 0.6])
    return np.where(specks, rng.choice([0, 3, 40], shape), labels)


def assert_columns(found, expected, **tolerances):
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, err_msg=name, **tolerances)


@pytest.mark.parametrize("spacing", [None, (0.3, 0.3)])
@pytest.mark.parametrize("bands", [slice(None), slice(1), 0])
def test_superpixels_have_the_names_and_values_of_regionprops(photograph, spacing, bands):
    labels, image = segmentation.slic(photograph, 80), photograph[..., bands]
    names = [*SHARED, *INTENSITIES, "perimeter", "eccentricity", "orientation"]
    theirs = regionprops_table(labels, image, names, spacing=spacing)
    ours = measure(labels, image, spacing=spacing)
    assert next(iter(ours)) == "label"
    assert_columns(ours, theirs, rtol=1e-9)
    assert_columns(ours, {"compactness": 4 * np.pi * theirs["area"] / theirs["perimeter"] ** 2})


@pytest.mark.skipif(
    skimage.__version__ < "0.26", reason="its regionprops fails on a flat region of a volume"
)
@given(SEEDS, st.sampled_from([(25, 70), (6, 7, 20)]), st.booleans())
def test_ragged_regions_have_the_shapes_of_regionprops(seed, most, has_spacing):
    rng = np.random.default_rng(seed)
    labels = patches(rng, tuple(rng.integers(2, most)))
    spacing = rng.uniform(0.2, 3, labels.ndim) if has_spacing else np.ones(labels.ndim)
    flat = ["eccentricity", "orientation", *["perimeter"] * (not has_spacing)]
    theirs = regionprops_table(labels, None, SHARED + flat * (labels.ndim == 2), spacing=spacing)
    ours = measure(labels, spacing=spacing, background=0)
    if labels.ndim == 2:  # An angle counts up to a half turn, and only if one axis is longer.
        turn = np.sin(ours["orientation"] - theirs.pop("orientation"))
        assert (abs(turn[ours["eccentricity"] > 1e-3]) < 1e-6).all()
    assert_columns(ours, theirs, atol=1e-5)


def test_a_perimeter_follows_the_spacing_of_each_axis():
    rectangle, diamond = np.ones((5, 9), int), np.add.outer(*[abs(np.arange(-6, 7))] * 2) <= 6
    assert measure(rectangle, spacing=(3, 0.5))["perimeter"] == pytest.approx([2 * (4 * 3 + 8 / 2)])
    assert measure(diamond, spacing=(3, 4), background=0)["perimeter"] == pytest.approx([24 * 5])


@given(SEEDS)
def test_a_volume_s_perimeter_is_the_area_of_its_exposed_faces(seed):
    rng = np.random.default_rng(seed)
    labels, spacing = patches(rng, tuple(rng.integers(1, (6, 7, 70)))), rng.uniform(0.2, 3, 3)
    found = measure(labels, spacing=spacing)
    for label, area, surface, compactness in zip(
        *(found[name] for name in ("label", "area", "perimeter", "compactness")), strict=True
    ):
        faces = [np.diff(np.pad(labels == label, 1), axis=axis).sum() for axis in range(3)]
        assert surface == pytest.approx(spacing.prod() / spacing @ faces)
        assert compactness == pytest.approx(36 * np.pi * area**2 / surface**3)


def test_a_long_strip_overflows_nothing():
    found = measure(np.zeros((1, 10_000_000), np.uint8))
    assert found["axis_major_length"] == pytest.approx([4 * np.sqrt((1e14 - 1) / 12)], rel=1e-12)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 2**40), (2.0**1015, 0), (2.0**-900, 0)])
def test_intensities_are_scipy_s_over_the_values_that_are_there_in_any_units(scale, offset):
    rng = np.random.default_rng(0)
    labels, mask = patches(rng, (300, 200)), rng.random((300, 200)) < 0.9
    image = np.round(rng.exponential(size=(300, 200, 2)) * 64) / 64 * [1, -8]
    image[rng.random(image.shape) < 0.1] = np.nan
    found = measure(labels, image * scale + offset, groups="intensity", mask=mask)
    for row, label in enumerate(found["label"]):
        for band, values in enumerate(image[mask & (labels == label)].T):
            values = values[np.isfinite(values)]
            places = {"mean": values.mean(), "min": values.min(), "max": values.max()}
            expected = {name: value * scale + offset for name, value in places.items()}
            expected |= {"std": values.std() * scale, "skewness": stats.skew(values)}
            for name, value in (expected | {"kurtosis": stats.kurtosis(values)}).items():
                assert found[f"intensity_{name}-{band}"][row] == pytest.approx(value, 1e-9, 0)


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("exponents", [(-1060, -700), (-400, 0), (0, 1020), (-1060, 1020)])
@pytest.mark.parametrize("step", [1, -1])
def test_intensities_hold_when_a_region_s_values_change_their_size(exponents, step, noise):
    # Each third is a strip of its own. Without noise, only the joining of strips sees a difference.
    rng, (low, high) = np.random.default_rng(1), exponents
    sizes = np.repeat([low, high - 3, high], 100) + noise * (np.arange(300) % 100 // 50 - 1) * 12
    image = np.ldexp(1 + noise * rng.random((300, 200)), sizes[::step, None])
    labels, values = np.zeros(image.shape, int), np.ldexp(image, -high).ravel()
    found, graph = measure(labels, image, groups="intensity"), region_graph(labels, image)
    expected = np.ldexp([values.mean(), values.std()], high)
    expected = [*expected, *expected, stats.skew(values), stats.kurtosis(values)]
    names = "mean", "std", "skewness", "kurtosis"
    numbers = [graph.means, graph.stds, *(found[f"intensity_{name}"] for name in names)]
    assert [number.item() for number in numbers] == pytest.approx(expected, 1e-9, 0)


def test_a_flat_region_has_numbers_and_one_without_values_has_nan():
    found = measure([[0, 0, 1, 2]], [[0.1, 0.1, 7, np.nan]], groups=ALL)
    for name, values in found.items():
        of_values = name.startswith(("intensity_", "texture_", "neighbour_"))
        assert np.isnan(values).tolist() == [False, False, of_values], name
    assert (
        found["intensity_kurtosis"][:2].tolist() == found["texture_entropy"][:2].tolist() == [0, 0]
    )


@pytest.mark.parametrize(("levels", "limits"), [(16, None), (5, (50, 200)), (255, (0, 255))])
def test_co_occurrences_are_those_of_graycomatrix(photograph, levels, limits):
    labels, image = segmentation.slic(photograph, 6), photograph[..., :2] // 2 + [20, 90]
    found = measure(labels, image, groups="texture", levels=levels, limits=limits)
    for band, values in enumerate(np.moveaxis(image, 2, 0)):
        low, high = limits or (values.min(), values.max())
        steps = np.clip((values - low) * levels // (high - low), 0, levels - 1)
        for row, label in enumerate(found["label"]):
            own = np.where(labels == label, steps, levels).astype(np.uint8)
            matrix = feature.graycomatrix(own, [1], [0, np.pi / 2], levels + 1, symmetric=True)
            matrix = matrix[:-1, :-1].sum(axis=3, keepdims=True)
            expected = {
                name: feature.graycoprops(matrix, name) for name in ("contrast", "homogeneity")
            }
            expected["entropy"] = stats.entropy(matrix.ravel())
            for name, value in expected.items():
                assert found[f"texture_{name}-{band}"][row] == pytest.approx(value.item())


@pytest.mark.parametrize("spacing", [(2, 0.5), (3, 1, 0.25)])
@pytest.mark.parametrize("gap", ["label", "nan", "mask"])
def test_the_slope_is_numpy_s_gradient_of_the_region_alone(spacing, gap):
    image = np.random.default_rng(0).normal(size=(9, 12, 14)[-len(spacing) :])
    inside, box = np.zeros(image.shape, bool), (slice(2, 8),) * image.ndim
    inside[box] = True
    found = measure(
        ~inside & (gap == "label"),
        np.where(inside, image, np.nan) if gap == "nan" else image,
        groups="texture",
        spacing=spacing,
        mask=inside if gap == "mask" else None,
    )
    slopes = np.linalg.norm(np.gradient(image[box], *spacing), axis=0)
    assert found["texture_slope"][0] == pytest.approx(slopes.mean())


def test_a_volume_s_co_occurrences_cross_the_planes():
    found = measure(np.zeros((2, 2, 2), int), np.indices((2, 2, 2))[0], groups="texture", levels=4)
    assert found["texture_contrast"] == pytest.approx([3**2 / 3])


@pytest.mark.parametrize("spacing", [(2, 0.5), (3, 1, 0.25)])
def test_neighbours_are_weighted_by_the_shared_border(spacing):
    rng = np.random.default_rng(1)
    labels = patches(rng, (9, 20, 30)[-len(spacing) :])
    image = rng.normal(labels[..., None], size=(*labels.shape, 2))
    found = measure(labels, image, groups="neighbours", spacing=spacing)
    graph = region_graph(labels, image, spacing=spacing)
    borders = graph.to_scipy().toarray()
    differences = graph.means - borders @ graph.means / borders.sum(1, keepdims=True)
    assert_columns(found, {f"neighbour_difference-{band}": differences[:, band] for band in (0, 1)})
    assert found["neighbours"].tolist() == (borders > 0).sum(1).tolist()
    assert list(measure(labels, groups=["neighbours"])) == ["label", "neighbours"]


def test_a_map_with_nothing_in_it_has_the_same_columns():
    empty, full = (measure([[label]], [[[1.0, 2]]], groups=ALL) for label in (-1, 0))
    assert {name: len(values) for name, values in empty.items()} == dict.fromkeys(full, 0)


@pytest.mark.parametrize("shape", [(400, 300), (7, 130, 110)])
def test_threads_and_vector_width_change_no_bit(shape):
    rng = np.random.default_rng(0)
    labels, image, results = patches(rng, shape), rng.normal(size=(*shape, 2)), set()
    for threads, level in enumerate(testing.vector_levels(), start=1):
        with testing.vector_level(level):
            results.add(pickle.dumps(measure(labels, image, groups=ALL, threads=threads)))
    assert len(results) == 1


@settings(max_examples=200)
@given(LABELS, IMAGES, SHAPES, SEEDS)
def test_any_layout_gives_what_a_plain_copy_does(labels, image, shape, seed):
    given = labels(shape, seed), image((*shape, 2), seed)
    plain = [np.ma.array(array, array.dtype.newbyteorder("="), True, order="C") for array in given]
    np.testing.assert_equal(*(measure(*it, groups=ALL, channel_axis=-1) for it in (given, plain)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ["shape", "colour"]}, "groups must be some of .*'colour'"),
        ({"groups": ["intensity", "shape"], "image": None}, '"intensity", which needs an image'),
        ({"levels": 1}, "levels must be from 2 to 256"),
        ({"limits": (3, 3)}, "limits must be .* low < high"),
        ({"limits": [(0, 1)] * 2}, r"each of the 1 band\(s\)"),
        ({"image": np.ones((3, 2))}, r"labels must have .* \(3, 2\)"),
    ],
)
def test_errors_name_the_argument(options, message):
    with pytest.raises(ValueError, match=message):
        measure(np.zeros((2, 3), int), **{"image": np.ones((2, 3))} | options)


@given(st.sampled_from(["groups", "levels", "limits", "spacing", "background", "mask"]), st.data())
def test_any_other_argument_works_or_is_named(name, data):
    arguments = {"labels": np.eye(2, 3, dtype=int), "image": np.ones((2, 3)), "groups": ALL}
    try:
        outcome = measure(**arguments | {name: data.draw(arbitrary((2, 3)))})
    except (TypeError, ValueError) as error:
        outcome = str(error)
    assert isinstance(outcome, dict) or name in outcome
