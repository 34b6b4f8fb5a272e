"""Ordinary images that fixed units would get wrong: dark, noisy, sparse or partly missing."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data, transform

import bass_rs
from bass_rs.testing import assert_valid_labels


def explained(labels, image):
    """The share of the image's variance that lies between its superpixels."""
    values = np.reshape(image, (labels.size, -1)).astype(float)
    rows = np.unique(labels, return_inverse=True)[1].ravel()
    means = (
        np.transpose([np.bincount(rows, band) for band in values.T]) / np.bincount(rows)[:, None]
    )
    return 1 - ((values - means[rows]) ** 2).sum() / ((values - values.mean(0)) ** 2).sum()


def scattered_discs(side, count, radius):
    """Objects 1 to `count`, each somewhere in a square of its own."""
    rng, across = np.random.default_rng(count), int(np.ceil(np.sqrt(count)))
    pitch, objects = side // across, np.zeros((side, side), np.int32)
    rows, columns = np.ogrid[:side, :side]
    for number in range(count):
        offset = rng.integers(radius + 2, pitch - radius - 2, 2)
        y, x = np.array(divmod(number, across)) * pitch + offset
        objects[(rows - y) ** 2 + (columns - x) ** 2 <= radius**2] = number + 1
    return objects


def recovered(labels, objects):
    """For each object, its Jaccard index with the superpixels that lie mostly in it."""
    areas, scores = np.bincount(labels.ravel()), []
    for number in range(1, objects.max() + 1):
        inside = np.bincount(labels[objects == number], minlength=len(areas))
        chosen = inside > areas / 2
        scores.append(inside[chosen].sum() / (inside.sum() + (areas - inside)[chosen].sum()))
    return np.array(scores)


@pytest.mark.parametrize("bright", [1, 2, 4, 8])
@pytest.mark.parametrize("flip", [np.asarray, np.flipud, np.transpose])
def test_dim_nuclei_survive_beside_bright_ones(bright, flip):
    objects = scattered_discs(400, 25, 10)
    levels = np.where(objects > bright, 40, 20_000) * (objects > 0)
    image = np.random.default_rng(0).normal(300 + levels, 3).astype(np.uint16)
    assert recovered(bass_rs.segment(flip(image)), flip(objects)).mean() > 0.9


@pytest.mark.parametrize("bands", [(), (3,)])
def test_a_rare_cell_keeps_its_nucleus(bands):
    radius = np.hypot(*(np.indices((900, 900)) - 333))
    parts = np.digitize(-radius, [-24, -12])
    rates = np.multiply.outer(np.array([80, 700, 4000])[parts], np.ones(bands))
    image = np.random.default_rng(0).poisson(rates).astype(np.uint16)
    assert recovered(bass_rs.segment(image, 1500), parts).min() > 0.8


@pytest.mark.parametrize(("side", "radius"), [(500, 2), (1500, 5)])
def test_sparse_spots_get_superpixels_of_their_own(side, radius):
    spots = scattered_discs(side, 25, radius)
    image = np.random.default_rng(0).poisson(np.where(spots, 2500, 90)).astype(np.uint16)
    assert (recovered(bass_rs.segment(image), spots) > 0.5).sum() >= 24


@pytest.mark.parametrize("fill", [-9999, 65535, np.finfo(np.float32).min])
@pytest.mark.parametrize("side", [140, 200, 500, 2000])
def test_a_fill_of_any_share_leaves_the_scene_its_detail(fill, side):
    scene = data.coins()[60:188, 100:228] / 255
    image = np.full((side, side), fill, np.float32)
    image[5:133, 7:135] = scene
    inside = bass_rs.segment(image, area=300)[5:133, 7:135]
    assert explained(inside, scene) > explained(bass_rs.segment(scene, area=300), scene) - 0.03


def test_glare_leaves_the_rest_its_detail():
    scene = data.camera()[::2, ::2].astype(float)
    glare = 1e6 * np.exp(-(np.hypot(*(np.indices(scene.shape) - 20)) ** 2) / 200)
    far = np.s_[90:]
    clean, dazzled = (bass_rs.segment(image, 300)[far] for image in (scene, scene + glare))
    assert explained(dazzled, scene[far]) > explained(clean, scene[far]) - 0.02


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize("haze", [0, 150])
def test_exposure_hardly_matters(photograph, adaptive, haze):
    usual, faint = (
        bass_rs.segment(image, 200, adaptive=adaptive)
        for image in (photograph, photograph // 8 + np.uint8(haze))
    )
    assert explained(faint, photograph) > explained(usual, photograph) - 0.03
    assert faint.max() == pytest.approx(usual.max(), rel=0.2)


@pytest.mark.parametrize("count", [300, 2500])
@pytest.mark.parametrize("noise", [40, 1000])
def test_noise_leaves_no_dust(count, noise):
    image = np.random.default_rng(0).normal(data.chelsea(), noise).clip(0, 255).astype(np.uint8)
    assert (np.bincount(bass_rs.segment(image, count).ravel()) <= 4).mean() < 0.01


def test_a_noisy_image_needs_no_blur_first():
    objects = scattered_discs(300, 16, 18)
    image = np.random.default_rng(0).normal(1.5 * (objects > 0))
    raw, blurred = (
        recovered(bass_rs.segment(each, 200), objects).mean()
        for each in (image, ndimage.gaussian_filter(image, 2))
    )
    assert raw > max(blurred - 0.02, 0.8)


def test_a_fine_pattern_does_not_pass_for_a_blank_image():
    stripes = np.indices((400, 400)).sum(0) // 3 % 2 * np.uint8(255)
    assert bass_rs.segment(stripes.astype(np.uint8), adaptive=True).max() >= 100


def test_thumbnails_lose_nothing_to_slic():
    scenes = (data.astronaut(), data.coffee(), data.rocket(), data.immunohistochemistry())
    crops = [scene[at : at + 256, at : at + 256] for scene in scenes for at in (0, 80, 140)]
    small = [transform.downscale_local_mean(crop, (8, 8, 1)).astype(np.uint8) for crop in crops]
    maps = [bass_rs.segment(image, 100) for image in small]
    gains = [
        explained(labels, image) - explained(bass_rs.slic(image, 100), image)
        for labels, image in zip(maps, small, strict=True)
    ]
    assert np.mean(gains) > 0
    assert np.mean([np.bincount(labels.ravel()) <= 2 for labels in maps]) < 0.05


@pytest.mark.parametrize("call", [bass_rs.segment, lambda *a, **k: next(bass_rs.sample(*a, **k))])
def test_the_specks_of_a_thresholded_mask_do_not_starve_the_tissue(call):
    image = data.immunohistochemistry()
    tissue = image.mean(axis=2) < 215
    pieces, count = ndimage.label(tissue)
    labels = call(image, 200, mask=tissue)
    assert count > 200
    assert_valid_labels(labels, 200, mask=tissue)
    largest = pieces == np.bincount(pieces[tissue]).argmax()
    assert np.bincount(labels[largest]).max() < 15 * tissue.sum() / 200


@pytest.mark.parametrize("hide", [lambda a, gaps: np.where(gaps, np.nan, a), np.ma.masked_array])
def test_clouds_in_some_bands_hide_no_field(hide):
    rng = np.random.default_rng(1)
    rows, columns = np.indices((180, 180))
    fields = (rows + columns // 5) // 47 * 4 + columns // 45
    stack = rng.normal(rng.normal(0.4, 0.1, (24, 10))[fields], 0.02)
    clouds = ndimage.gaussian_filter(rng.normal(size=stack.shape), (9, 9, 0))
    gaps = clouds > np.quantile(clouds, 0.85)
    gaps[..., 6] = True
    gaps[:3, :3] = True
    labels = bass_rs.segment(hide(stack, gaps), 90, channel_axis=-1)
    assert_valid_labels(labels, 90, mask=~gaps.all(axis=2))
    assert bass_rs.metrics.evaluate(labels, fields)["asa"] > 0.97


@pytest.mark.parametrize("bands", [1, 3, 6])
def test_an_empty_band_changes_nothing(photograph, bands):
    image = np.dstack([photograph, photograph[::-1]])[..., :bands] / 255
    padded = np.dstack([image, np.full(image.shape[:2], np.nan)])
    expected = bass_rs.segment(image, 100, channel_axis=-1)
    np.testing.assert_array_equal(bass_rs.segment(padded, 100, channel_axis=-1), expected)


def test_a_missing_band_is_predicted_from_the_others(photograph):
    whole = photograph @ np.random.default_rng(0).random((3, 8))
    holed = whole.copy()
    holed[60:160, :, 2] = holed[:, 100:130, 5] = np.inf
    found, expected = (
        explained(bass_rs.segment(image, 200, channel_axis=-1), whole) for image in (holed, whole)
    )
    assert found > expected - 0.005


@pytest.mark.parametrize("side", [4, 5, 6])
def test_a_fine_chequer_is_not_taken_for_noise(side):
    rows, columns = np.indices((200, 200)) // side
    fit = bass_rs.fit(((rows + columns) % 2 * 255).astype(np.uint8), 1200)
    assert len(np.unique(fit.features)) == 2


@pytest.mark.parametrize("bits", [0xFFFFFFFF, 0x7FC01234])
def test_every_nan_in_a_band_means_the_same(bits):
    rng = np.random.default_rng(0)
    usual = data.astronaut()[:160, :160].astype(np.float32) @ rng.random((3, 12), np.float32)
    lacking, odd = rng.random(usual.shape) < 0.02, usual.copy()
    usual[lacking], odd.view(np.uint32)[lacking] = np.nan, bits
    labels = [bass_rs.segment(image, 100, channel_axis=-1) for image in (usual, odd)]
    assert np.array_equal(*labels)
