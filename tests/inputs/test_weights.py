"""How much each band counts."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

import bass_rs
from bass_rs._inputs.images import read_image
from tests.helpers.forms import spectrum, standardised_tensor

GRID = np.arange(10 * 14).reshape(10, 14).repeat(8, 0).repeat(8, 1)
BRIEF = {"n_samples": 2, "burn_in": 0, "thinning": 1}
CALLS = {
    "segment": lambda image, **given: bass_rs.segment(image, 40, **given),
    "fit": lambda image, **given: bass_rs.fit(image, 40, **given).features,
    "slic": lambda image, **given: bass_rs.slic(image, 40, **given),
    "sample": lambda image, **given: [*bass_rs.sample(image, 40, **BRIEF, **given)],
    "borders": lambda image, **given: bass_rs.boundary_probability(image, 40, **BRIEF, **given),
    "many": lambda image, **given: [*bass_rs.segment_many([image] * 3, 40, threads=2, **given)],
    "track": lambda image, **given: [*bass_rs.track([image, image[::-1]], 40, **given)],
    "tiled": lambda image, **given: bass_rs.segment_tiled(image, 40, tile_size=48, **given),
    "tree": lambda image, **given: bass_rs.hierarchy(image, **given).cut(9),
    "strokes": lambda image, **given: bass_rs.propagate(image, GRID * (GRID % 7 == 1), **given),
    "leaves": lambda image, **given: bass_rs.hierarchy(image, GRID, **given).cut(9),
}


def features(image, weights=None):
    return read_image(image, channel_axis=-1, weights=weights).features(1).to_array()


def unrelated_bands(count, blur=3):
    noise = np.random.default_rng(count).standard_normal((80, 112, count))
    return ndimage.gaussian_filter(noise, (blur, blur, 0))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_weight_zero_is_as_if_the_band_were_not_there(call, rgb):
    junk = np.random.default_rng(0).integers(256, size=(80, 112), dtype=np.uint8)
    assert_array_equal(call(np.dstack([junk, rgb]), weights=[0, 2, 2, 2]), call(rgb))
    grey = rgb[..., 1] / 7.0
    grey[10:30, 20:50] = np.nan
    assert_array_equal(call(np.dstack([junk, grey, junk]), weights=[0, 1, 0]), call(grey))
    assert_array_equal(call(rgb, weights=[0, 0, 1]), call(rgb[..., 2]))


def test_only_the_ratios_matter(rgb):
    cube, weights = spectrum(rgb, 40, 2), np.linspace(0, 1, 40)
    assert_array_equal(features(cube, [1e-300] * 40), features(cube))
    assert_array_equal(features(cube, weights * 2.0**900), features(cube, weights))
    assert_array_equal(features(np.asfortranarray(cube), weights), features(cube, weights))


@pytest.mark.parametrize("weight", [0.5, 0.2, 0.05])
@pytest.mark.parametrize("blur", [3, 1])
def test_a_band_keeps_its_weight_through_whitening_and_the_cap_on_noise(weight, blur):
    bands = unrelated_bands(2, blur) * [1, 1000]
    found = features(bands, [weight, 1]).reshape(-1, 2)
    assert found[:, 1].std() / found[:, 0].std() == pytest.approx(weight, rel=0.15)
    assert np.corrcoef(found[:, 0], bands[..., 1].ravel())[0, 1] > 0.97


@pytest.mark.parametrize("count", [1, 6, 40])
@pytest.mark.parametrize("order", "CF")
def test_a_photograph_keeps_its_colours_beside_lighter_bands(rgb, count, order):
    others = unrelated_bands(count)
    others[5:9, 7:30] = np.nan
    image = np.asarray(np.dstack([rgb / 255, others]), order=order)
    found = features(image, [4] * 3 + [2] * count)
    assert_array_equal(found[..., :3], features(rgb))
    assert found.shape[-1] == min(3 + count, 32)
    assert 0.3 * 19 < found[..., 3].std() < 0.7 * 19
    assert_array_equal(features(image, [1] * 3 + [0.001] * count), features(rgb))


def test_light_bands_do_not_drown_a_photograph(rgb):
    image = np.dstack([standardised_tensor(rgb), unrelated_bands(100, 6)])

    def colour_error(**options):
        labels = bass_rs.segment(image, 60, channel_axis=-1, **options)
        return np.square(bass_rs.paint(labels, bass_rs.pool(labels, rgb)) - rgb).mean()

    alone = colour_error(weights=[1] * 3 + [0] * 100)
    assert colour_error(weights=[1] * 3 + [0.01] * 100) < 1.1 * alone
    assert colour_error() > 1.5 * alone


@pytest.mark.parametrize("weights", [[1, 1, 0.1, 0.1, 0.1], [1e-30, 0.3, 1, 1, 1]])
@pytest.mark.parametrize("band", [1, 2])
def test_a_missing_band_is_still_predicted(rgb, weights, band):
    whole = spectrum(rgb, 5)
    scaling = read_image(whole, channel_axis=-1, weights=weights).scaling()

    def patch(fill):
        torn = whole.copy()
        torn[30:40, 50:70, band] = fill
        image = read_image(torn, channel_axis=-1, weights=weights)
        return image.features(1, scaling).to_array()[30:40, 50:70]

    truth = patch(whole[30:40, 50:70, band])
    guessed = patch(np.median(whole[..., band]))
    assert np.abs(patch(np.nan) - truth).mean() < 0.1 * np.abs(guessed - truth).mean()


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_bad_weights_are_named(call, rgb):
    for weights in ([1, 1], [], [0, 0, 0], [1, -1, 1], [1, np.nan, 1], [1, np.inf, 1]):
        with pytest.raises(ValueError, match="weights must"):
            call(rgb, weights=weights)
    for weights in (1, "111", [[1, 1, 1]], {0: 1}):
        with pytest.raises(TypeError, match="weights must"):
            call(rgb, weights=weights)
