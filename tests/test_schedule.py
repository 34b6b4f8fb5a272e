"""Steps of the schedule whose loss no promise would show."""

import numpy as np
from scipy import ndimage

import bass_rs
from bass_rs import fit, segment
from tests.test_masks_and_init import COLUMNS, GRID, ROWS, scatter


def blobs(seed, width):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=GRID.shape), width)
    return field / field.std()


def slivers(labels, zones):
    """How many superpixels are tiny, although they have a neighbour in their zone."""
    pairs, areas = bass_rs.region_graph(labels).edges, np.bincount(labels[labels >= 0])
    first, second = bass_rs.pool(labels, zones, "max")[pairs].T
    return np.sum(areas[np.unique(pairs[first == second])] < 0.06 * areas.mean())


def test_the_history_accounts_for_every_region(photograph):
    first, second, last = fit(photograph, 300).history
    assert first.count - second.merges + second.splits == second.count == 300
    assert second.count - last.merges + last.splits == last.count == 300
    assert min(first.merges, first.moved, second.merges, last.moved) > 0


def test_an_init_gets_rounds_only_while_they_help(photograph):
    from_squares = fit(photograph, init=GRID)
    assert len(from_squares.history) > 3
    assert len(fit(photograph, init=from_squares.labels).history) == 2


def test_a_coarse_init_ends_as_well_as_none(photograph):
    quarters = ROWS // 128 * 2 + COLUMNS // 128
    from_quarters, plain = segment(photograph, 600, init=quarters), segment(photograph, 600)
    assert scatter(photograph, from_quarters) < 1.3 * scatter(photograph, plain)


def test_marks_are_cut_out_of_an_init():
    is_mark = (ROWS % 16 // 2 == 3) & (COLUMNS % 16 // 2 == 4)
    labels = segment(np.where(is_mark, 30, 200).astype(np.uint8), 600, init=GRID)
    assert bass_rs.metrics.evaluate(labels, is_mark)["asa"] == 1


def test_zones_leave_few_slivers(photograph):
    zones = [blobs(seed, 2.5) > 0 for seed in range(8)]
    assert sum(slivers(segment(photograph, 200, within=each), each) for each in zones) < 15


def test_a_ragged_mask_leaves_few_slivers(photograph):
    masks = [blobs(seed, 1) > -0.5 for seed in range(16)]
    assert sum(slivers(segment(photograph, 200, mask=each), each) for each in masks) < 9


def test_sweeps_mend_what_balancing_does_to_a_volume():
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.normal(size=(48, 48, 48)), 4)
    truth = np.digitize(field, np.quantile(field, [0.3, 0.6, 0.7]))
    volume = np.random.default_rng(1).normal(truth, 0.1)

    def error(**limits):
        labels = segment(volume, area=500, channel_axis=None, **limits)
        return 1 - bass_rs.metrics.evaluate(labels, truth)["asa"]

    assert error(min_area=400, max_area=600) < 2.8 * error()
