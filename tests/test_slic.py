import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

from bass_rs import _core, metrics, slic, testing


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def checked_count(labels, mask=None, start=0):
    """Assert what every result promises, and return the number of superpixels."""
    mask = np.ones(labels.shape, bool) if mask is None else mask
    assert labels.dtype == np.int32
    assert labels.shape == mask.shape
    assert (labels[~mask] == start - 1).all()
    ids, firsts = np.unique(labels[mask], return_index=True)
    np.testing.assert_array_equal(ids, start + np.arange(len(ids)))
    assert (np.diff(firsts) > 0).all()
    testing.assert_valid_labels(labels, mask=mask, start_label=start, allow_holes=labels.ndim == 2)
    return len(ids)


def spacings(axes):
    return st.tuples(*[st.sampled_from([1, 1, 0.3, 1.4, 10, 1e5])] * axes)


@st.composite
def volume_cases(draw):
    volume = draw(testing.volumes(20))
    shape = volume.shape[:3]
    options = {
        "n_segments": draw(st.integers(1, 12) | st.integers(1, np.prod(shape) + 3)),
        "compactness": draw(st.sampled_from([10, 0, 1, 1e300])),
        "mask": draw(st.none() | testing.masks(shape)),
        "spacing": draw(spacings(3)),
    }
    return volume, options


@st.composite
def cases(draw):
    shape = draw(st.integers(1, 70)), draw(st.integers(1, 70))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    y, x = np.indices(shape)
    period = draw(st.integers(1, 9))
    rings = np.hypot(y - shape[0] / 2, x - shape[1] / 3) // period % 2
    patterns = [0 * x, x // period % 2, y // period % 2, (x // period + y // period) % 2, rings]
    images = [(200 * pattern).astype(np.uint8) for pattern in patterns]
    images += [noise((*shape, 3), period), noise((*shape, 3), period) // 8]
    masks = [pattern > 0 for pattern in patterns]
    masks += [rng.random(shape) < share for share in (0.05, 0.6, 0.95)]
    options = {
        "n_segments": draw(st.integers(1, 40) | st.integers(1, x.size + 3)),
        "compactness": draw(st.sampled_from([10, 0, 1e-9, 1, 100, 1e300])),
        "mask": draw(st.none() | st.sampled_from(masks)),
        "spacing": draw(st.none() | spacings(2)),
    }
    return draw(st.sampled_from(images)), options


@settings(max_examples=600)
@given(cases() | volume_cases(), st.sampled_from([0, 1, -7]))
def test_superpixels_are_connected_and_as_many_as_asked(case, start):
    image, options = case
    labels = slic(image, start_label=start, **options)
    mask = np.ones(labels.shape, bool) if options["mask"] is None else options["mask"]
    count, pieces = min(options["n_segments"], mask.sum()), ndimage.label(mask)[0][mask] - 1
    least = np.maximum(1, 3 * count * np.bincount(pieces) // max(1, 4 * mask.sum()))
    assert checked_count(labels, mask, start) == max(count, least.sum())
    assert (np.bincount(pieces[np.unique(labels[mask], return_index=True)[1]]) >= least).all()


def test_specks_in_a_mask_do_not_starve_its_main_piece():
    image = data.immunohistochemistry()
    tissue = image.min(axis=2) < 220
    assert ndimage.label(tissue)[1] > 500
    areas = np.bincount(slic(image, 500, mask=tissue)[tissue])
    assert areas.max() < 5 * tissue.sum() / 500


@pytest.fixture(params=_core.vector_levels())
def under_level(request):
    def run(*arguments, **options):
        _core.force_vector_level(request.param)
        try:
            return slic(*arguments, **options)
        finally:
            _core.force_vector_level(None)

    return run


@pytest.mark.parametrize("count", [3, 300, 20_000])
@pytest.mark.parametrize("kept", [1, 0.8])
def test_labels_depend_on_neither_threads_nor_vectors(photograph, under_level, count, kept):
    image = photograph[:, :-3]
    mask = np.random.default_rng(0).random(image.shape[:2]) < kept
    expected = slic(image, count, mask=mask, threads=1)
    for threads in (2, 7):
        labels = under_level(image, count, mask=mask, threads=threads)
        np.testing.assert_array_equal(labels, expected)


@pytest.mark.parametrize("bands", [1, 3, 6])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (3.3, 1, 1.1)])
def test_supervoxels_depend_on_neither_threads_nor_vectors(under_level, bands, spacing):
    volume = ndimage.uniform_filter(noise((21, 40, 53, bands)), (3, 3, 3, 1))
    mask = noise(volume.shape[:3]) > 20 if bands < 6 else None
    options = {"mask": mask, "spacing": spacing, "channel_axis": -1}
    expected = slic(volume, 90, threads=1, **options)
    np.testing.assert_array_equal(under_level(volume, 90, threads=7, **options), expected)


@pytest.mark.parametrize("count", [2, 3, 8, 60])
def test_a_supervoxel_around_a_ball_is_opened_and_the_ball_is_kept(count):
    ball = np.square(np.indices((30, 30, 30)) - 15).sum(0) < 100
    labels = slic(200 * ball.astype(np.uint8), count, compactness=0.1, channel_axis=None)
    assert checked_count(labels) == count
    if count > 2:
        assert not set(labels[ball]) & set(labels[~ball])


@pytest.mark.parametrize(
    ("shape", "spacing", "count", "sides"),
    [
        ((40, 40, 40), (1, 1, 1), 64, (10, 10, 10)),
        ((8, 60, 60), (10, 1, 1), 36, (2, 20, 20)),
        ((60, 60, 8), (0.1, 0.1, 1), 36, (20, 20, 2)),
        ((5, 60, 60), (500, 1, 1), 45, (1, 20, 20)),
        ((2, 60, 60), (1, 1, 1), 9, (2, 20, 20)),
        ((40, 160), (4, 1), 16, (10, 40)),
        ((160, 40), (1, 4), 16, (40, 10)),
    ],
)
def test_superpixels_are_cubes_in_space(shape, spacing, count, sides):
    labels = slic(noise(shape), count, compactness=1e6, spacing=spacing, start_label=1)
    found = [labels[box].shape for box in ndimage.find_objects(labels)]
    np.testing.assert_allclose(np.median(found, axis=0), sides, rtol=0.25)


def test_the_unit_of_spacing_does_not_matter(photograph):
    np.testing.assert_array_equal(slic(photograph, spacing=(0.3, 0.3)), slic(photograph))
    volume = noise((9, 30, 30))
    both = [slic(volume, 40, spacing=unit * np.array([3, 1, 1])) for unit in (1, 1e-7)]
    np.testing.assert_array_equal(*both)


@pytest.mark.parametrize("compactness", [0, 10, 1e300])
@pytest.mark.parametrize(
    ("shape", "count"),
    [((1, 100_000), 500), ((100_000, 1), 500), ((3, 9000), 7), ((28, 28), 75), ((200, 300), 1)],
)
def test_odd_shapes_get_even_superpixels(shape, count, compactness):
    for image in (noise((*shape, 3)), np.zeros(shape, np.uint8)):
        labels = slic(image, count, compactness=compactness)
        assert checked_count(labels) == count
        assert np.bincount(labels.ravel()).max() < 5 * labels.size / count


def test_high_compactness_gives_a_grid(photograph):
    labels = slic(photograph[:200, :250], 80, compactness=1e9)
    y, x = np.indices(labels.shape)
    assert (labels == y // 25 * 10 + x // 25).mean() > 0.85


@pytest.mark.parametrize("count", [30, 100, 400])
def test_no_superpixel_crosses_a_clean_edge(count):
    y, x = np.indices((120, 160))
    disc = np.hypot(y - 60, x - 70) <= 40
    labels = slic(np.where(disc, 220, 30).astype(np.uint8), count)
    assert not set(labels[disc]) & set(labels[~disc])


@pytest.mark.parametrize("shape", ["corner", "ring", "diagonal", "row", "column", "comb"])
def test_the_count_is_spent_evenly_inside_the_mask(photograph, shape):
    y, x = np.indices(photograph.shape[:2])
    mask = {
        "corner": (y > 200) & (x > 190),
        "ring": abs(np.hypot(y - 128, x - 128) - 100) < 1,
        "diagonal": abs(y - x) < 2,
        "row": y == 77,
        "column": x == 77,
        "comb": (y == 0) | (x % 16 == 0),
    }[shape]
    labels = slic(photograph, 40, mask=mask)
    assert checked_count(labels, mask) == 40
    assert np.bincount(labels[mask]).max() < 4 * mask.sum() / 40


def test_left_out_pixels_have_no_say(photograph):
    mask = np.random.default_rng(0).random(photograph.shape[:2]) < 0.9
    spoiled = np.where(mask[..., None], photograph, noise(photograph.shape))
    np.testing.assert_array_equal(slic(spoiled, mask=mask), slic(photograph, mask=mask))


@pytest.mark.parametrize("bands", [1, 2, 4, 5, 9, 33])
def test_an_edge_in_the_last_band_alone_is_followed(under_level, bands):
    y, x = np.indices((50, 70))
    inside = np.hypot(y - 20, x - 30) < 17
    image = np.zeros((50, 70, bands), np.float32)
    image[inside, -1] = 1e-4
    image[3, 5] = np.nan
    labels = under_level(image, 30, channel_axis=-1)
    assert checked_count(labels, ~np.isnan(image[..., 0])) == 30
    assert not set(labels[inside]) & set(labels[~inside])


def test_an_empty_mask_leaves_every_pixel_out(photograph):
    assert (slic(photograph, mask=np.zeros(photograph.shape[:2], bool), start_label=1) == 0).all()


def test_a_count_that_is_a_float_is_rounded():
    assert checked_count(slic(noise((20, 20)), 400 / 70)) == 6


def test_a_count_beyond_the_pixels_gives_each_a_label():
    np.testing.assert_array_equal(slic(noise((5, 7)), 10**30), np.arange(35).reshape(5, 7))


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("n_segments", 0, ValueError),
        ("n_segments", "25", TypeError),
        ("compactness", -1, ValueError),
        ("compactness", np.nan, ValueError),
        ("compactness", np.inf, ValueError),
        ("compactness", "10", TypeError),
        ("start_label", 2**31 - 2, ValueError),
        ("spacing", (1, 0), ValueError),
        ("threads", 0, ValueError),
    ],
)
def test_a_bad_argument_is_named(name, value, error):
    with pytest.raises(error, match=name):
        slic(noise((8, 8)), **{name: value})


def test_error_on_bsds500_with_and_without_missing_pixels(bsds500):
    rng = np.random.default_rng(0)
    errors = []
    for image, truths in bsds500:
        both = slic(image), slic(image, mask=rng.random(image.shape[:2]) > 0.05)
        assert [labels.max() for labels in both] == [499, 499]
        errors.append([metrics.evaluate(labels, truths)["ue"] for labels in both])
    clean, holed = np.mean(errors, axis=0)
    assert clean < 0.073
    assert holed < 1.05 * clean
