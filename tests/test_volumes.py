"""Supervoxels, with SciPy's labelling as the oracle."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import bass_rs
from bass_rs import testing
from bass_rs.testing import assert_consistent_statistics, assert_valid_labels

SPACINGS = st.sampled_from([(1, 1, 1), (1, 1, 1), (10, 1, 1), (1, 1.5, 1), (1, 1, 3), (1, 40, 40)])


def cells(shape, count, spacing=(1, 1, 1), seed=0):
    """Cells around random seeds, and a noisy picture of them."""
    rng = np.random.default_rng(seed)
    empty = np.ones(shape, bool)
    empty[tuple(rng.integers(0, shape, (count, len(shape))).T)] = False
    nearest = ndimage.distance_transform_edt(empty, spacing, False, True)
    truth = np.unique(np.ravel_multi_index(nearest, shape), return_inverse=True)[1].reshape(shape)
    tones = rng.permutation(np.linspace(20, 230, truth.max() + 1))
    return (tones[truth] + rng.normal(0, 3, shape)).astype(np.uint8), truth


def error(labels, truth):
    table = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(table, (labels, truth), 1)
    return 1 - table.max(1).sum() / truth.size


def extents(labels, spacing):
    """The typical standard deviation of a region along each axis, in space."""
    regions = np.arange(labels.max() + 1)
    spreads = [ndimage.standard_deviation(at, labels, regions) for at in np.indices(labels.shape)]
    return np.median(spreads, 1) * spacing


@pytest.fixture(scope="module")
def scene():
    return cells((30, 44, 50), 12)


@settings(max_examples=150)
@given(st.data(), testing.volumes(), st.integers(1, 60), SPACINGS)
def test_any_volume_gets_valid_supervoxels(data, volume, count, spacing):
    shape = volume.shape[:3]
    mask = data.draw(st.none() | testing.masks(shape))
    within = data.draw(st.none() | st.none() | testing.label_maps(shape))
    init = data.draw(st.none() | testing.label_maps(shape))
    fit = bass_rs.fit(volume, count, spacing=spacing, mask=mask, within=within, init=init)
    assert_valid_labels(fit.labels, count, mask=mask, within=within)
    assert_consistent_statistics(fit)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 1, 70), (70, 1, 1), (1, 9, 9), (2, 2, 2)])
def test_the_count_is_exact_up_to_one_for_each_voxel(shape):
    volume = np.random.default_rng(0).random(shape)
    for count in (1, 2, 7, 1000):
        assert_valid_labels(bass_rs.segment(volume, count, channel_axis=None), count)


def test_a_ball_inside_a_shell_leaves_no_cavity_in_it():
    radius = np.linalg.norm(np.indices((31, 31, 31)) - 15, axis=0)
    truth = np.digitize(radius, [6, 11])
    labels = bass_rs.segment(truth * 100, 12, channel_axis=None)
    assert_valid_labels(labels, 12)
    assert error(labels, truth) < 0.005


def test_a_supervoxel_may_surround_what_is_left_out():
    mask = np.ones((9, 9, 9), bool)
    mask[3:6, 3:6, 3:6] = False
    labels = bass_rs.segment(np.zeros(mask.shape), 1, mask=mask, channel_axis=None)
    assert np.array_equal(labels, mask - 1)


@pytest.mark.parametrize(
    ("shape", "spacing"),
    [((30, 44, 50), (1, 1, 1)), ((8, 120, 120), (10, 1, 1)), ((2, 150, 150), (1, 1, 1))],
)
def test_supervoxels_follow_the_cells(shape, spacing):
    volume, truth = cells(shape, 12, spacing)
    labels = bass_rs.segment(volume, 100, spacing=spacing)
    assert_valid_labels(labels, 100)
    assert error(labels, truth) < 0.01


def test_two_unlike_planes_are_told_apart():
    planes = [cells((100, 100), 6, (1, 1), seed) for seed in (1, 2)]
    volume, truth = np.stack([p[0] for p in planes]), np.stack([planes[0][1], planes[1][1] + 6])
    # Where the two happen to have the same tone, no method can tell them apart.
    alike = np.abs(np.diff(volume.astype(int), axis=0)) < 15
    labels = bass_rs.segment(volume, 80, channel_axis=None)
    assert alike.mean() < 0.4
    assert (labels[0] == labels[1])[~alike[0]].mean() < 0.01
    # Half of the voxels there count as wrong once the two planes are joined.
    assert error(labels, truth) < alike.mean() / 2 + 0.015


@pytest.mark.parametrize(
    ("shape", "spacing"),
    [
        ((20, 90, 90), (4, 1, 1)),
        ((60, 60, 20), (1, 1, 3)),
        ((90, 270), (3, 1)),
        ((300, 75), (1, 4)),
    ],
)
@pytest.mark.parametrize("blur", [0, 6])
def test_regions_are_compact_in_space(shape, spacing, blur):
    noise = np.random.default_rng(0).normal(size=shape)
    image = ndimage.gaussian_filter(noise, blur / np.array(spacing), mode="wrap")
    labels = bass_rs.segment(image, 60, spacing=spacing)
    assert_valid_labels(labels, 60)
    found = extents(labels, spacing)
    assert found.max() < 1.4 * found.min()


def test_the_unit_of_spacing_does_not_matter(scene):
    volume, image = scene[0], scene[0][0]
    expected = bass_rs.segment(volume, 50, spacing=(3, 1, 1))
    assert np.array_equal(bass_rs.segment(volume, 50, spacing=[3e-7, 1e-7, 1e-7]), expected)
    assert np.array_equal(bass_rs.segment(image, 9, spacing=(0.3, 0.3)), bass_rs.segment(image, 9))


def test_every_way_to_say_volume_and_every_layout_agree(scene):
    volume = scene[0]
    expected = bass_rs.segment(volume, 50, channel_axis=None)
    padded = np.pad(volume, 1)[::-1]
    for form, options in [
        (volume, {"spacing": np.ones(3)}),
        (volume[..., None], {}),
        (volume[None], {"channel_axis": 0}),
        (volume[:, None], {"channel_axis": 1}),
        (np.asfortranarray(volume), {"channel_axis": None}),
        (padded[-2:0:-1, 1:-1, 1:-1], {"channel_axis": None}),
        (np.repeat(volume, 2, axis=0)[::2], {"channel_axis": None}),
        (list(volume), {"channel_axis": None}),
    ]:
        assert np.array_equal(bass_rs.segment(form, 50, **options), expected)


@pytest.mark.parametrize("bands", [2, 3, 6, 20])
@pytest.mark.parametrize("dtype", ["u1", ">u2", "f4"])
def test_any_bands_and_type(scene, bands, dtype):
    volume, truth = scene
    gains = np.linspace(1, 0.3, bands)
    stack = (volume[..., None] * gains).astype(dtype)
    assert error(bass_rs.segment(stack, 80, channel_axis=-1), truth) < 0.01


def test_missing_voxels_are_left_out_and_do_no_harm(scene):
    volume, truth = scene
    mask = np.random.default_rng(0).random(volume.shape) > 0.05
    labels = bass_rs.segment(np.where(mask, volume, np.nan), 80, channel_axis=None)
    assert_valid_labels(labels, 80, mask=mask)
    assert error(labels[mask], truth[mask]) < 0.01


def test_edges_and_within_lead_where_the_volume_is_silent(scene):
    truth, blank = scene[1], np.zeros(scene[1].shape)
    edges = ndimage.gaussian_filter(bass_rs.borders(truth).astype(float), 0.7).clip(0, 1)
    blind = error(bass_rs.segment(blank, 60, channel_axis=None), truth)
    assert error(bass_rs.segment(blank, 60, edges=edges, channel_axis=None), truth) < blind / 4
    labels = bass_rs.segment(blank, 60, within=truth, channel_axis=None)
    assert_valid_labels(labels, 60, within=truth)
    assert error(labels, truth) == 0


def test_limits_on_size_hold(scene):
    volume, truth = scene
    labels = bass_rs.segment(volume, area=600, min_area=450, max_area=750, channel_axis=None)
    assert_valid_labels(labels, 110)
    sizes = np.bincount(labels.ravel())
    assert sizes.min() >= 450
    assert sizes.max() <= 750
    assert error(labels, truth) < 0.04


def test_a_porous_mask_keeps_to_an_upper_limit():
    noise = np.random.default_rng(0).random((30, 30, 30))
    labels = bass_rs.segment(noise, 30, mask=noise < 0.5, max_area=600, channel_axis=None)
    assert_valid_labels(labels, mask=noise < 0.5)
    assert np.bincount(labels[labels >= 0]).max() <= 600


def test_an_init_is_improved(scene):
    volume, truth = scene
    blocks = np.ravel_multi_index(np.indices(volume.shape) // 10, (3, 5, 5))
    labels = bass_rs.segment(volume, init=blocks, channel_axis=None)
    assert_valid_labels(labels, 75)
    assert error(labels, truth) < error(blocks, truth) / 4


def test_a_busy_volume_gets_more_supervoxels_than_a_plain_one():
    plain, busy = (cells((40, 40, 40), count)[0] for count in (3, 400))
    few, many = (bass_rs.segment(v, 100, adaptive=True, channel_axis=None) for v in (plain, busy))
    assert_valid_labels(many)
    assert 2 * few.max() < many.max()


def test_threads_and_vectors_change_nothing(scene):
    def run(threads):
        options = {"spacing": (2, 1, 1), "threads": threads}
        draws = bass_rs.sample(scene[0], 70, n_samples=1, burn_in=0, thinning=2, **options)
        return bass_rs.segment(scene[0], 70, **options), *draws

    expected = run(1)
    for threads, level in enumerate(testing.vector_levels(), 2):
        with testing.vector_level(level):
            assert np.array_equal(run(threads), expected)


def test_threads_change_nothing_where_many_merges_are_refused():
    rng = np.random.default_rng(0)
    for seed in range(60):
        volume = cells((9, 36, 48), 150, seed=seed)[0] // 40
        options = {
            "area": rng.uniform(40, 100),
            "mask": rng.random(volume.shape) < 1 - seed % 2 / 9,
        }
        one, two = (
            bass_rs.segment(volume, spacing=(3, 1, 1), threads=t, **options) for t in (1, 2)
        )
        assert np.array_equal(one, two)


def test_draws_are_valid_and_differ(scene):
    first, second = bass_rs.sample(scene[0], 40, n_samples=2, burn_in=2, channel_axis=None)
    assert_valid_labels(second, 40)
    assert 0.7 < (first == second).mean() < 1


def test_a_fit_reports_positions_as_plane_row_column(scene):
    fit = bass_rs.fit(scene[0], 30, spacing=(2, 1, 1))
    assert fit.features.shape == (*scene[0].shape, 1)
    for region in (0, 17):
        positions = np.argwhere(fit.labels == region)
        assert np.allclose(fit.posterior.location_mean[region], positions.mean(0), atol=1e-3)
        scatter = fit.posterior.location_lambda[region] - fit.prior.location_lambda[0]
        assert np.allclose(scatter, np.cov(positions.T, bias=True) * len(positions), atol=0.01)
    assert np.allclose(
        np.diag(fit.prior.covariance[0]) / fit.prior.covariance[0, 2, 2], [0.25, 1, 1]
    )


@pytest.mark.parametrize(
    ("shape", "options", "kind", "text"),
    [
        ((8, 8, 8), {}, ValueError, "channel_axis .* bands.* None for a grey volume"),
        ((8, 8, 8, 8), {}, ValueError, "channel_axis must say which axis holds the bands"),
        ((8, 8, 3), {"spacing": (1, 1, 1), "channel_axis": -1}, ValueError, "channel_axis"),
        ((8, 8), {"spacing": (1, 1, 1)}, ValueError, "spacing must have 2 entries"),
        ((8, 8, 8), {"spacing": (1, 1), "channel_axis": None}, ValueError, "must have 3 entries"),
        ((8, 8, 8), {"spacing": (1, 0, 1)}, ValueError, "spacing must be positive"),
        ((8, 8, 8), {"spacing": (1, np.nan, 1)}, ValueError, "spacing must be positive"),
        ((8, 8, 8), {"spacing": (1, 1e7, 1)}, ValueError, "within a factor"),
        ((8, 8), {"spacing": 2}, TypeError, "spacing must be a number for each"),
        ((8, 8, 8), {"channel_axis": None, "mask": np.ones((8, 8))}, ValueError, "mask .* depth"),
        ((8, 8, 8), {"channel_axis": None, "init": np.ones((8, 8), int)}, ValueError, "init"),
        ((1300, 1300, 1300), {"channel_axis": None}, ValueError, "at most .*segment_tiled"),
    ],
)
def test_unclear_or_oversized_input_is_refused(shape, options, kind, text):
    with pytest.raises(kind, match=text):
        bass_rs.segment(np.broadcast_to(np.uint8(0), shape), **options)
