import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.segmentation import find_boundaries

import bass_rs
from bass_rs import testing


@given(testing.images(max_side=30), st.integers(1, 60), st.integers(0, 2**64 - 1), st.data())
def test_every_draw_keeps_the_promises(image, count, seed, data):
    mask = data.draw(st.none() | testing.masks(image.shape[:2]))
    draws = list(bass_rs.sample(image, count, n_samples=3, seed=seed, burn_in=2, mask=mask))
    assert len(draws) == 3
    for labels in draws:
        testing.assert_valid_labels(labels, count, mask=mask)


def test_a_seed_gives_the_same_draws_everywhere(photograph):
    def draws(seed, threads):
        options = {"n_samples": 2, "burn_in": 1, "thinning": 2, "seed": seed, "threads": threads}
        return np.array(list(bass_rs.sample(photograph, 1200, **options)))

    expected = draws(5, 1)
    assert (expected[0] != expected[1]).any()
    assert (expected != draws(6, 1)).any()
    for threads, level in enumerate(testing.vector_levels(), start=2):
        with testing.vector_level(level):
            np.testing.assert_array_equal(draws(5, threads), expected)


def test_thinning_and_burn_in_pick_from_one_chain(photograph):
    image = photograph[:60, :60]
    chain = list(bass_rs.sample(image, 20, n_samples=7, burn_in=0, thinning=1))
    picked = list(bass_rs.sample(image, 20, n_samples=2, burn_in=3, thinning=2))
    np.testing.assert_array_equal(picked, [chain[4], chain[6]])


def test_the_probability_is_the_share_of_draws(photograph, monkeypatch):
    monkeypatch.setattr("bass_rs._inputs.label_maps._BLOCK_VALUES", 1000)
    image, options = photograph[:80, :90], {"n_samples": 6, "seed": 3}
    borders = [find_boundaries(labels) for labels in bass_rs.sample(image, 30, **options)]
    found = bass_rs.boundary_probability(image, 30, **options)
    np.testing.assert_allclose(found, np.mean(borders, 0), 1e-6)


def test_a_true_edge_is_certain_and_a_flat_area_is_not():
    image = np.zeros((60, 60, 3), np.uint8)
    image[:, 27:] = (220, 120, 40)
    probability = bass_rs.boundary_probability(image, 16, n_samples=30)
    assert (probability[:, 26:28] == 1).all()
    assert 0 < probability[:, :24].mean() < 0.5
    assert (probability[:, :24] == 1).mean() < 0.01


def test_draws_on_a_flat_image_stay_even():
    *_, last = bass_rs.sample(np.zeros((60, 90, 3), np.uint8), 24, n_samples=40)
    areas = np.bincount(last.ravel())
    assert areas.mean() / 4 < areas.min() <= areas.max() < 3 * areas.mean()


def test_the_edge_of_a_mask_is_no_border():
    mask = np.pad(np.ones((6, 6), bool), 2)
    assert not bass_rs.boundary_probability(np.zeros((10, 10)), 1, mask=mask).any()


@pytest.mark.parametrize("name", ["n_samples", "seed", "burn_in", "thinning"])
def test_arguments_are_checked_at_the_call(name):
    with pytest.raises(ValueError, match=name):
        bass_rs.sample(np.zeros((4, 4)), **{name: -1})
