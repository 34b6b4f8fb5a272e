"""Segmentation follows edges in every form of array, with no argument but `channel_axis`."""

import numpy as np
import pytest
from skimage import data

import bass_rs
import bass_rs.testing
from tests.helpers.forms import FORMS, speckled


def error(samples, form, make_mask=lambda shape: None):
    errors = []
    for rgb, truths in samples:
        labels = bass_rs.segment(FORMS[form](rgb), mask=make_mask(rgb.shape), channel_axis=-1)
        errors.append(bass_rs.metrics.evaluate(labels, truths)["ue"])
    return np.mean(errors)


@pytest.fixture(scope="module")
def samples(bsds500):
    return bsds500[::7]


@pytest.fixture(scope="module")
def baseline(samples):
    return error(samples, "uint8")


@pytest.mark.parametrize(
    "form",
    [
        "12 bits in uint16",
        "standardised tensor",
        "reflectances near 1e-4",
        "floats with hot pixels",
        "spectrum of 6 bands",
        "mixture of 30 bands, noisy",
        "mixture of 200 bands",
    ],
)
def test_the_error_stays_near_that_of_eight_bit_colour(samples, baseline, form):
    assert error(samples, form) < 1.15 * baseline


def test_missing_pixels_cost_little(samples, baseline):
    assert error(samples, "uint8", speckled) < 1.15 * baseline


@pytest.mark.parametrize("segment", [bass_rs.segment, bass_rs.slic])
def test_an_opaque_alpha_changes_no_label(photograph, segment):
    for image in (photograph, photograph[..., 0]):
        opaque = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])
        np.testing.assert_array_equal(segment(opaque), segment(image))


def purity(labels, inside):
    """The share of `inside` that lies in superpixels which are mostly inside."""
    share = np.bincount(labels.ravel(), inside.ravel()) / np.bincount(labels.ravel())
    return (share[labels[inside]] > 0.8).mean()


def test_each_of_eight_fluorescence_channels_makes_borders():
    rng = np.random.default_rng(0)
    rows, columns = np.indices((160, 240))
    cells = [np.hypot(rows - 43 - 71 * (i % 2), columns - 22 - 28 * i) < 13 for i in range(8)]
    image = rng.poisson(10 + 60 * np.array(cells)) * 3 ** np.arange(8)[:, None, None]
    labels = bass_rs.segment(image, 100, channel_axis=0)
    assert min(purity(labels, cell) for cell in cells) > 0.95


@pytest.mark.parametrize("noise", [0, 2])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_mark_on_a_blank_page_gets_its_own_superpixels(dtype, noise):
    mark = np.zeros((400, 400), bool)
    mark[131:143, 250:263] = True
    page = np.where(mark, 30, 240) + noise * np.random.default_rng(0).standard_normal(mark.shape)
    assert purity(bass_rs.segment(page.astype(dtype), 200), mark) > 0.95


@pytest.mark.parametrize("scale", [1, 1 / 255])
def test_a_digit_gets_as_many_superpixels_as_asked(scale):
    digit = np.where(data.horse()[::12, :336:12], 0, 255).astype(np.uint8) * scale
    assert digit.shape == (28, 28)
    bass_rs.testing.assert_valid_labels(bass_rs.segment(digit, 75), 75)
