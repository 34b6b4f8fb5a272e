import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

import bass_rs
from bass_rs import testing
from bass_rs.testing import assert_consistent_statistics, assert_valid_labels

counts = st.integers(1, 12) | st.integers(1, 3000)
regularities = st.sampled_from([1.0, 0.01, 0.25, 4.0, 100.0])


def optional(strategy):
    return st.none() | strategy


@given(testing.images(max_side=70), counts, regularities)
def test_labels_are_valid_exact_and_counted_right(image, count, regularity):
    fit = bass_rs.fit(image, count, regularity=regularity)
    assert_valid_labels(fit.labels, count)
    assert_consistent_statistics(fit)


@settings(max_examples=3 * settings().max_examples)
@given(testing.images(), counts, st.booleans(), st.integers(-3, 3), st.data())
def test_the_promises_hold_with_any_mask_and_start(image, count, adaptive, start_label, data):
    mask = data.draw(optional(testing.masks(image.shape[:2])))
    init = data.draw(optional(testing.label_maps(image.shape[:2])))
    fit = bass_rs.fit(
        image, count, adaptive=adaptive, mask=mask, init=init, start_label=start_label
    )
    assert_valid_labels(fit.labels, None if adaptive else count, mask=mask, start_label=start_label)
    assert_consistent_statistics(fit)


@given(testing.images(max_side=260), st.integers(1, 600), st.booleans(), st.data())
@settings(max_examples=settings().max_examples // 3)
def test_labels_do_not_depend_on_threads_or_vectors(image, count, adaptive, data):
    mask = data.draw(optional(testing.masks(image.shape[:2])))
    expected = bass_rs.segment(image, count, adaptive=adaptive, mask=mask, threads=1)
    for index, level in enumerate(testing.vector_levels()):
        with testing.vector_level(level):
            found = bass_rs.segment(image, count, adaptive=adaptive, mask=mask, threads=2 + index)
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("bands", [3, 7])
def test_a_large_photograph_gives_the_same_labels_everywhere(photograph, bands):
    tiled = np.tile(photograph, (2, 5, 1))[:-1, :-3]
    image = np.dstack([np.roll(tiled[..., band % 3], 40 * (band // 3), 0) for band in range(bands)])
    expected = bass_rs.fit(image, 900, channel_axis=-1, threads=1)
    assert_valid_labels(expected.labels, 900)
    assert_consistent_statistics(expected)
    for level, threads in zip(testing.vector_levels(), [2, 3, 64, 8, 13], strict=False):
        with testing.vector_level(level):
            found = bass_rs.segment(image, 900, channel_axis=-1, threads=threads)
        np.testing.assert_array_equal(found, expected.labels)


@pytest.mark.parametrize("radius", range(31, 39))
def test_no_superpixel_crosses_a_clear_edge(radius):
    rows, columns = np.indices((120, 150))
    disc = np.hypot(rows - 57, columns - 71) < radius
    labels = bass_rs.segment(
        np.where(disc[..., None], (200, 40, 40), (30, 90, 160)).astype("u1"), 40
    )
    assert not set(labels[disc]) & set(labels[~disc])


@pytest.mark.parametrize("noise", [0, 2])
def test_a_plain_image_is_not_divided_into_giants_and_dust(noise):
    disc = np.hypot(*(np.indices((320, 480)) - 160)) < 100
    grey = np.where(disc, 70, 30)[..., None] + np.random.default_rng(0).normal(
        0, noise, (320, 480, 3)
    )
    areas = np.bincount(bass_rs.segment(grey.round().astype(np.uint8)).ravel())
    assert areas.max() < 5 * areas.mean()
    assert (areas < 10).mean() < 0.02


def test_a_photograph_with_much_sky_is_not_either():
    moon = data.moon()[::2, ::2]
    sky = (
        np.full((321, 481, 3), (70, 130, 170), np.uint8)
        + (np.arange(481) // 20).astype("u1")[:, None]
    )
    sky[100:200, 150:250] = data.astronaut()[::5, ::5][:100, :100]
    for image in (sky, moon):
        areas = np.bincount(bass_rs.segment(image).ravel())
        assert areas.max() < 15 * areas.mean()
        assert (areas < areas.mean() / 50).mean() < 0.02


def test_a_flat_image_gets_even_superpixels():
    areas = np.bincount(bass_rs.segment(np.zeros((200, 300), np.uint8), 150).ravel())
    assert areas.max() < 4 * areas.min()


@pytest.mark.parametrize("bands", [1, 3])
def test_a_blank_page_keeps_its_marks(bands):
    rows, columns = np.indices((300, 400))
    marks = (rows % 97 // 3 == 11) & (columns % 89 // 3 == 14) | (
        abs(rows - 0.3 * columns - 60) < 1.1
    )
    labels = bass_rs.segment(np.dstack([np.where(marks, 20, 240).astype(np.uint8)] * bands))
    assert not set(labels[marks]) & set(labels[~marks])


def test_the_history_tells_every_split_and_merge(photograph):
    fit = bass_rs.fit(photograph, init=bass_rs.slic(photograph))
    assert fit.n_segments == fit.history[-1].count == 500
    assert all(sum(column) > 0 for column in zip(*fit.history, strict=True))
    for before, after in zip(fit.history, fit.history[1:], strict=False):
        assert after.count == before.count + after.splits - after.merges


def test_a_digit_gets_its_75_superpixels(photograph):
    assert_valid_labels(bass_rs.segment(photograph[40:68, 100:128, 0], 75), 75)


def test_a_larger_alpha_gives_more_superpixels(photograph):
    usual = bass_rs.fit(photograph, adaptive=True)
    priors = [bass_rs.Priors(log_alpha=usual.log_alpha + shift) for shift in (-200, -20, 0, 10, 30)]
    found = [bass_rs.fit(photograph, adaptive=True, priors=each).n_segments for each in priors]
    assert found == sorted(set(found))
    assert found[2] == usual.n_segments


def test_the_adaptive_count_follows_the_detail(photograph):
    inset = np.pad(photograph[::3, ::3], ((85, 85), (85, 85), (0, 0)), constant_values=100)
    busy, plain = (bass_rs.fit(image, adaptive=True).n_segments for image in (photograph, inset))
    assert busy > 2 * plain


def test_regularity_makes_borders_shorter(photograph):
    maps = [bass_rs.segment(photograph, 200, regularity=value) for value in (0.25, 1, 4)]
    lengths = [bass_rs.region_graph(labels).border_lengths.sum() for labels in maps]
    assert lengths[0] > lengths[1] > lengths[2]


def test_the_default_priors_are_the_cores(photograph):
    explicit = bass_rs.segment(photograph, priors=bass_rs.Priors())
    np.testing.assert_array_equal(explicit, bass_rs.segment(photograph))


def test_the_spreads_come_from_the_image_unless_they_are_given(photograph):
    def spreads(image, **given):
        prior = bass_rs.fit(image, priors=bass_rs.Priors(**given)).prior
        return np.sqrt(prior.channel_b / prior.channel_a)[0]

    hazy = photograph // 4 + np.uint8(100)
    np.testing.assert_allclose(spreads(hazy), spreads(photograph) / 4, rtol=0.25)
    np.testing.assert_allclose(spreads(hazy, colour_std=3), [spreads(hazy)[0], 3, 3])


@pytest.mark.parametrize(("count", "expected"), [(256**2 / 512, 128), (np.float32(20.6), 21)])
def test_a_count_is_rounded(photograph, count, expected):
    assert bass_rs.segment(photograph, count).max() + 1 == expected


def test_a_fit_can_be_pickled(photograph):
    fit = bass_rs.fit(photograph, 30)
    copy = pickle.loads(pickle.dumps(fit))
    np.testing.assert_array_equal(copy.posterior.covariance, fit.posterior.covariance)
    assert_consistent_statistics(copy)


@pytest.mark.parametrize("shape", [(1, 10_000_000), (3_500_000, 1)])
def test_sums_along_a_long_strip_do_not_overflow(shape):
    fit = bass_rs.fit(np.zeros(shape, np.uint8), 1)
    n, axis = max(shape), int(np.argmax(shape))
    assert fit.statistics.location_products[0, axis, axis] == float((n - 1) * n * (2 * n - 1) // 6)
    assert fit.posterior.covariance[0, axis, axis] == pytest.approx(n**2 / 12, rel=0.5)


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (ValueError, {"n_segments": 0}),
        (TypeError, {"n_segments": "2"}),
        (TypeError, {"adaptive": "yes"}),
        (ValueError, {"regularity": 0}),
        (ValueError, {"regularity": float("nan")}),
        (TypeError, {"priors": {"potts": 1}}),
        (ValueError, {"start_label": 2**31 - 2}),
        (ValueError, {"threads": 0}),
        (ValueError, {"init": np.zeros((3, 3), int)}),
        (TypeError, {"init": np.full((8, 8), 0.5)}),
    ],
)
def test_a_bad_argument_is_named(error, arguments):
    with pytest.raises(error, match=next(iter(arguments))):
        bass_rs.segment(np.zeros((8, 8)), **arguments)


def test_a_bad_prior_is_named():
    with pytest.raises(ValueError, match="colour_std"):
        bass_rs.Priors(colour_std=-1)
