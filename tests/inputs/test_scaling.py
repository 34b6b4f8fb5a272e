"""The map from an image's own units to the channels that the models see."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

from bass_rs import _core
from bass_rs._inputs.images import read_image
from tests.helpers.forms import FORMS, spectrum
from tests.inputs.test_images import assert_same, features

# In CIELAB units, several times the spread that the model expects within a superpixel.
CLEAR = 15


def contrast(found, first, second):
    return np.linalg.norm(found[first].mean((0, 1)) - found[second].mean((0, 1)))


def assert_alike(found, expected, tolerance):
    """Equal but for each channel's offset, on 99% of the pixels."""
    assert found.shape == expected.shape
    difference = found - expected
    assert np.quantile(np.abs(difference - np.median(difference, (0, 1))), 0.99) < tolerance


def blobs(rng, shape):
    return ndimage.gaussian_filter(rng.standard_normal(shape), 5) > 0.08


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.astype(np.int64),
        lambda a: a.astype(np.uint16),
        lambda a: a * np.uint16(257),
        lambda a: a.astype(np.float32),
        lambda a: a / 255,
        lambda a: (a / 255).astype(np.float16),
    ],
)
def test_eight_bit_colour_in_another_type_is_recognised(photograph, convert):
    assert_same(features(convert(photograph)), features(photograph))
    assert_same(features(convert(FORMS["uint8, opaque alpha"](photograph))), features(photograph))


def test_small_integers_in_unlike_ranges_are_not_taken_for_colour():
    image = np.zeros((60, 60, 3), int)
    image[..., 0] = np.arange(60) * 4
    image[30:, :, 2] = 1
    assert contrast(features(image), np.s_[:30], np.s_[30:]) > CLEAR


@pytest.mark.parametrize("form", ["uint8", "12 bits in uint16", "spectrum of 6 bands, noisy"])
def test_a_constant_band_changes_nothing(photograph, form):
    for image in (FORMS[form](photograph), photograph[..., :1], np.zeros((5, 5, 1), np.uint8)):
        padded = np.dstack([image, np.full_like(image[..., 0], 255)])
        assert_same(features(padded, None, -1), features(image, None, -1))


@pytest.mark.parametrize("spot", [np.s_[:100, :100], np.s_[71:73, 90:92]])
def test_a_varying_fourth_band_counts(photograph, spot):
    image = FORMS["uint8, opaque alpha"](photograph)
    changed = image.copy()
    changed[..., 3][spot] = 200
    scaling = read_image(changed).scaling()
    before, after = (read_image(a).features(1, scaling).to_array() for a in (image, changed))
    assert np.linalg.norm(after - before, axis=2)[spot].min() > CLEAR


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a * 1e-4,
        lambda a: a * 7e305,
        lambda a: (a - 128.0) * 7e305,
        lambda a: a * 5e-324,
        lambda a: a * np.float32(1e-44),
        lambda a: a + 1e15,
        lambda a: a.astype(np.int64) + (2**63 - 256),
        lambda a: a.astype(np.int64) + (-(2**63)),
        lambda a: a.astype(np.uint64) + np.uint64(2**64 - 256),
        lambda a: a * [1e-200, 1, 1e200] + [0, -1e6, 1e201],
    ],
)
def test_units_do_not_matter(photograph, convert):
    assert_alike(features(convert(photograph)), features(photograph + 0.5), 0.05)


@pytest.mark.parametrize("value", [1e4, 1e308, -1e308])
@pytest.mark.parametrize("scale", [1 / 255, 0.37])
def test_hot_pixels_change_nothing_elsewhere(photograph, scale, value):
    clean = photograph * scale
    hot = np.where(np.random.default_rng(0).random(clean.shape) < 1e-3, value, clean)
    assert_alike(features(hot), features(clean), 0.5)


@pytest.mark.parametrize("fill", [0, -9999, 65535, np.finfo(np.float32).min])
@pytest.mark.parametrize("columns", [20, 180])
def test_an_unmasked_fill_leaves_the_scene_its_contrast(photograph, fill, columns):
    image = photograph * np.float32(15.3) + 8000
    image[:, :columns] = fill
    alone, beside = features(image[:, columns:]), features(image)
    assert beside[:, columns:, 0].std() > alone[..., 0].std() / 3
    assert contrast(beside, np.s_[:, :columns], np.s_[:, columns:]) > CLEAR


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("bands", [1, 3, 8])
def test_a_nearly_blank_page_keeps_its_few_marks(bands, noise):
    page = 900 + noise * np.random.default_rng(0).standard_normal((700, 700, bands))
    page[123:126, 456:459, -1] = 800
    page[::90, ::90] = 1e12
    assert contrast(features(page, None, -1), np.s_[123:126, 456:459], np.s_[1:9, 1:9]) > CLEAR


def test_single_dots_on_a_blank_page_are_marks():
    page = np.ones((500, 500))
    page[77, 311] = 0.999
    assert contrast(features(page), np.s_[77:78, 311:312], np.s_[:9, :9]) > CLEAR


def test_noise_is_not_stretched_into_edges():
    found = features(np.random.default_rng(0).standard_normal((99, 99, 50)), None, -1)
    assert found.shape[2] == 1
    assert found.std() < 6


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("bands", [8, 24, 40])
def test_independent_channels_each_keep_their_contrast(bands, noise):
    rng = np.random.default_rng(0)
    image = np.dstack([blobs(rng, (200, 200)) for _ in range(bands)]).astype(float)
    gains = 10 ** rng.uniform(-3, 3, bands)
    image = (image + noise * rng.standard_normal(image.shape)) * gains
    scaling = read_image(image, None, -1).scaling()
    probes = np.vstack([np.zeros(bands), np.diag(gains)])[None]
    found = read_image(probes, None, -1).features(1, scaling).to_array()[0]
    assert np.linalg.norm(found[1:] - found[0], axis=1).min() > CLEAR


@pytest.mark.parametrize("bands", [6, 40, 600])
def test_noise_and_rounding_get_no_channels(photograph, bands):
    small = photograph[::2, ::2]
    assert features(spectrum(small, bands, noise=2), None, -1).shape[2] == 3
    rounded = np.round(small[..., :1] * np.linspace(0.1, 0.3, bands))
    assert features(rounded, None, -1).shape[2] == 1


@pytest.mark.parametrize(
    "form", ["uint8, opaque alpha", "12 bits in uint16", "spectrum of 6 bands"]
)
def test_left_out_values_have_no_say(photograph, form):
    rng = np.random.default_rng(0)
    image, mask = FORMS[form](photograph), blobs(rng, (256, 256))
    other = np.where(mask[..., None], image, rng.integers(0, 255, image.shape).astype(image.dtype))
    assert_same(features(other, mask, -1), features(image, mask, -1))


def test_a_small_mask_is_scaled_like_a_crop(photograph):
    image, mask = photograph[..., 0] / 7, np.zeros((256, 256), bool)
    mask[100:120, 90:120] = True
    assert_alike(features(image, mask)[100:120, 90:120], features(image[100:120, 90:120]), 1)


@pytest.mark.parametrize("form", ["float32, 0..1", "standardised tensor", "mixture of 200 bands"])
def test_threads_and_vector_width_change_nothing(photograph, form):
    image = read_image(FORMS[form](photograph[:150]), None, -1)
    expected = image.features(1).to_array()
    try:
        for threads, level in enumerate(_core.vector_levels(), 2):
            _core.force_vector_level(level)
            assert_same(image.features(threads).to_array(), expected)
    finally:
        _core.force_vector_level(None)


@pytest.mark.parametrize("form", ["uint8", "uint16", "spectrum of 30 bands"])
def test_a_scaling_pickles_and_applies_to_a_part(photograph, form):
    array = FORMS[form](photograph)
    whole, part = read_image(array, None, -1), read_image(array[50:70, 9:99], None, -1)
    scaling = pickle.loads(pickle.dumps(whole.scaling()))
    assert scaling == whole.scaling(None)
    assert_same(part.features(1, scaling).to_array(), whole.features(1).to_array()[50:70, 9:99])


def test_the_scaling_of_a_flat_image_shows_what_appears_later():
    frame = np.full((9, 9), 0.5)
    scaling = read_image(frame).scaling()
    frame[4:] = 0.5001
    assert contrast(read_image(frame).features(1, scaling).to_array(), np.s_[:4], np.s_[4:]) > CLEAR


def test_a_scaling_refuses_other_units(photograph):
    scaling = read_image(photograph).scaling()
    for other in (photograph / 255, photograph[..., 0]):
        with pytest.raises(ValueError, match=r"3 band.* of uint8"):
            read_image(other).features(1, scaling)
