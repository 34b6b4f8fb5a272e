import numpy as np
import pytest

import bass_rs
from bass_rs.testing import assert_consistent_statistics, assert_valid_labels

ROWS, COLUMNS = np.indices((256, 256))
RADIUS = np.hypot(ROWS - 128, COLUMNS - 128)
GRID = ROWS // 16 * 16 + COLUMNS // 16
MASKS = {
    "disc": RADIUS < 60,
    "thin ring": abs(RADIUS - 100) < 1.2,
    "rings": RADIUS.astype(int) % 20 < 3,
    "specks": np.random.default_rng(0).random(RADIUS.shape) > 0.05,
    "half at random": np.random.default_rng(0).random(RADIUS.shape) > 0.4,
    "islands of one pixel": (RADIUS < 50) | ((ROWS % 64 == 0) & (COLUMNS % 64 == 0)),
    "cells a line apart": (ROWS % 37 > 0) & (COLUMNS % 41 > 0),
    "empty": RADIUS < 0,
}


def scatter(image, labels):
    return ((image - bass_rs.draw.mean_color(image, labels).astype(float)) ** 2).mean()


@pytest.mark.parametrize("count", [1, 7, 300])
@pytest.mark.parametrize("name", MASKS)
def test_the_count_is_exact_under_any_mask(photograph, name, count):
    labels = bass_rs.segment(photograph, count, mask=MASKS[name], start_label=1)
    assert_valid_labels(labels, count, mask=MASKS[name], start_label=1)


def test_left_out_values_change_nothing(photograph):
    mask = MASKS["specks"] & (RADIUS < 110)
    spoiled = np.where(mask[..., None], photograph, 255 - photograph)
    np.testing.assert_array_equal(
        bass_rs.segment(spoiled, mask=mask), bass_rs.segment(photograph, mask=mask)
    )


def test_no_superpixel_is_wasted_on_a_crumb_beside_specks(photograph):
    mask = MASKS["specks"]
    areas = np.bincount(bass_rs.segment(photograph, 300, mask=mask)[mask])
    assert (areas < 4).mean() < 0.015


def test_init_sets_the_count_and_is_refined(photograph):
    labels = bass_rs.segment(photograph, init=GRID * 1000)
    assert_valid_labels(labels, 256)
    assert scatter(photograph, labels) < 0.4 * scatter(photograph, GRID)


def test_a_good_init_is_mostly_kept(photograph):
    start = bass_rs.segment(photograph[::-1], 200)[::-1]

    def agreement(labels):
        return bass_rs.metrics.evaluate(labels, [start])["asa"]

    assert agreement(bass_rs.segment(photograph, init=start)) > agreement(
        bass_rs.segment(photograph, 200)
    )


@pytest.mark.parametrize(
    ("init", "count"),
    [
        (np.where(MASKS["half at random"], GRID, -1), 256),
        (np.where(RADIUS < 30, 5, -1), 1),
        (RADIUS.astype(int) // 10 % 2, 2),
        (np.random.default_rng(0).integers(0, 40, RADIUS.shape), 40),
        (np.full(RADIUS.shape, -1), 500),
    ],
)
def test_a_broken_init_is_repaired(photograph, init, count):
    assert_valid_labels(bass_rs.segment(photograph, init=init), count)
    assert_valid_labels(bass_rs.segment(photograph, 120, init=init), 120)


def test_the_specks_of_an_init_give_way_and_the_rest_is_kept():
    halves = np.repeat([[0, 1]], 100, axis=1).repeat(120, axis=0)
    init = np.where(np.arange(120)[:, None] < 60, halves, np.arange(120 * 200).reshape(120, 200))
    labels = bass_rs.segment(np.zeros(init.shape), 2, init=init)
    assert_valid_labels(labels, 2)
    assert (labels[:60] == halves[:60]).mean() > 0.9


def test_one_column_is_segmented_as_one_row(photograph):
    row = photograph.reshape(1, -1, 3)[:, :5000]
    init, mask = np.arange(5000)[None] // 170, np.arange(5000)[None] % 900 > 9
    for options in ({}, {"init": init, "mask": mask}):
        lying = bass_rs.fit(row, 30, **options)
        upright = bass_rs.fit(row.swapaxes(0, 1), 30, **{k: v.T for k, v in options.items()})
        assert np.array_equal(upright.labels, lying.labels.T)
        assert upright.features.shape == (5000, 1, 3)
        assert np.array_equal(
            upright.posterior.covariance, lying.posterior.covariance[:, ::-1, ::-1]
        )
        assert_consistent_statistics(upright)


def test_a_perfect_init_survives_with_its_thin_regions():
    rng, (rows, columns) = np.random.default_rng(0), np.indices((256, 256))
    is_line = (columns % 64 >= 17) & (columns % 64 < 19)
    truth = 3 * (rows // 64 * 4 + columns // 64) + is_line + 2 * (columns % 64 >= 19)
    image = (100 + 25 * is_line + rng.normal(0, 5, truth.shape)).astype(np.uint8)
    labels = bass_rs.segment(image, init=truth)
    line_share = np.bincount(labels.ravel(), is_line.ravel()) / np.bincount(labels.ravel())
    assert (line_share[labels] > 0.5)[is_line].mean() > 0.95

    tiles = rows[:200, :200] // 5 * 40 + columns[:200, :200] // 5
    labels = bass_rs.segment(rng.integers(0, 256, (1600, 3), np.uint8)[tiles], init=tiles)
    assert bass_rs.metrics.evaluate(labels, tiles)["ue"] < 0.002
