"""The assertions must be able to fail."""

import dataclasses
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import measure

import bass_rs
from bass_rs.testing import assert_consistent_statistics, assert_valid_labels, masks, volumes

RING = np.array([[0, 0, 0], [0, 1, 0], [0, 0, 0]], np.int32)
SHELL = np.pad(np.int32([[[1]]]), 1)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (RING, {}, "label 0 has a hole"),
        (np.int32([[0, 1], [1, 0]]), {}, "2 pieces"),
        (SHELL, {}, "label 0 has a cavity"),
        (np.int32([[[0, 1]], [[1, 0]]]), {}, "2 pieces"),
        (np.int32([[[0]], [[0]]]), {"within": [[[3]], [[4]]]}, "crosses a border of within"),
        (np.int32([[[[0]]]]), {}, "2 or 3 axes"),
        (np.int32([[0, 2]]), {}, "gaps"),
        (np.int32([[0, 1]]), {"n_segments": 1}, "2 labels, not 1"),
        (np.int32([[0, -1]]), {}, "has no label"),
        (np.int32([[0, 0]]), {"mask": [[True, False]]}, "left-out pixel has a label"),
        (np.int64([[0]]), {}, "int64"),
    ],
)
def test_each_fault_is_found(labels, options, message):
    with pytest.raises(AssertionError, match=message):
        assert_valid_labels(labels, **options)


def test_what_is_allowed_passes():
    assert_valid_labels(RING, allow_holes=True)
    assert_valid_labels(-RING, 1, mask=RING == 0)
    assert_valid_labels(np.int32([[0, 0, 2], [0, 1, 0], [0, 0, 0]]), 3)


def test_a_supervoxel_may_have_a_tunnel_and_surround_what_it_cannot_take():
    assert_valid_labels(np.stack([RING] * 3), 2)
    assert_valid_labels(-SHELL, 1, mask=SHELL == 0)
    assert_valid_labels(SHELL, 2, within=SHELL)
    open_at_a_corner = SHELL.copy()
    open_at_a_corner[0, 0, 0] = 2
    assert_valid_labels(open_at_a_corner, 3)


@pytest.mark.parametrize("axes", [2, 3])
def test_a_speck_in_a_hole_does_not_excuse_its_other_pixels(axes):
    labels = np.pad(np.int32([1, -1]).reshape([1] * (axes - 1) + [2]), 1)
    with pytest.raises(AssertionError, match=r"label 0 has a (hole|cavity)"):
        assert_valid_labels(labels, mask=labels >= 0)
    with pytest.raises(AssertionError, match=r"label 0 has a (hole|cavity)"):
        assert_valid_labels(labels % 3, within=labels < 0)
    assert_valid_labels(labels, mask=labels >= 0, within=labels)


def test_an_island_of_the_mask_may_lie_in_a_hole():
    labels = np.pad(np.pad(np.int32([[1]]), 1, constant_values=-1), 1)
    assert_valid_labels(labels, 2, mask=labels >= 0)


def runs(*areas):
    return np.repeat(np.arange(len(areas), dtype=np.int32), areas)[None]


@pytest.mark.parametrize("allow_leftovers", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (2, 2, 1)])
@pytest.mark.parametrize(
    "areas",
    [
        (4, 6, 12),  # The first two can be joined.
        (8, 12),  # The second has pixels to spare.
        (12, 9, 4),  # No cut suits all of 25 pixels, but one suits the first 21.
    ],
)
def test_a_min_area_that_could_be_met_is_found(areas, shape, allow_leftovers):
    labels, scale = np.tile(runs(*areas), shape), np.prod(shape)
    with pytest.raises(AssertionError, match="below min_area"):
        assert_valid_labels(
            labels, min_area=10 * scale, max_area=12 * scale, allow_leftovers=allow_leftovers
        )


def test_a_min_area_that_the_area_rules_out_is_excused():
    assert_valid_labels(runs(12, 10, 3), min_area=10, max_area=12)
    assert_valid_labels(runs(4, 12), within=runs(4, 12), min_area=10, max_area=12)
    with pytest.raises(AssertionError, match="below min_area"):
        assert_valid_labels(runs(2, 2), min_area=10, allow_leftovers=True)


def test_a_min_area_that_the_shape_rules_out_is_excused_on_request():
    cross = np.full((7, 7), -1, np.int32)
    cross[:, 3], cross[3] = [1, 1, 1, 0, 2, 2, 2], 0
    limits = {"mask": cross >= 0, "min_area": 4, "max_area": 9}
    assert_valid_labels(cross, **limits, allow_leftovers=True)
    with pytest.raises(AssertionError, match="below min_area"):
        assert_valid_labels(cross, **limits)


def test_a_join_that_would_enclose_a_label_is_not_demanded():
    labels = np.int32(
        [[0, 0, 0, 0, 0], [0, 2, 2, 2, 0], [0, 2, 2, 2, 0], [0, 2, 2, 2, 0], [0, 0, 1, 0, 0]]
    )
    assert_valid_labels(labels, min_area=16, max_area=16, allow_leftovers=True)
    with pytest.raises(AssertionError, match="could meet"):
        assert_valid_labels(labels, min_area=16, max_area=16, allow_holes=True)


def flood(start, allowed):
    """All that steps across faces, edges and corners reach."""
    reached, front = set(), set(start)
    while front:
        reached |= front
        near = (itertools.product(*[(at - 1, at, at + 1) for at in voxel]) for voxel in front)
        front = set(itertools.chain(*near)) & allowed - reached
    return reached


@settings(max_examples=150)
@given(volumes(6), st.booleans(), st.data())
def test_cavities_are_those_that_a_flood_does_not_reach(volume, has_mask, data):
    tones = volume.reshape(*volume.shape[:3], -1)[..., 0].astype(int) + 1
    mask = data.draw(masks(tones.shape)) | (not has_mask)
    labels = measure.label(tones * mask, connectivity=1).astype(np.int32) - 1
    framed = np.pad(labels, 1, constant_values=-1)

    def voxels(where):
        return set(map(tuple, np.argwhere(where).tolist()))

    # It takes six voxels to enclose one.
    hosts = np.flatnonzero(np.bincount(labels[mask]) > 5)
    pieces = measure.label(framed >= 0, connectivity=1)

    def encloses_its_own_piece(host):
        rest = voxels(framed != host)
        return (rest - flood({(0, 0, 0)}, rest)) & voxels(pieces == pieces[framed == host][0])

    if not any(map(encloses_its_own_piece, hosts)):
        assert_valid_labels(labels, mask=mask)
    else:
        with pytest.raises(AssertionError, match="has a cavity"):
            assert_valid_labels(labels, mask=mask)
    assert_valid_labels(labels, mask=mask, within=tones)


def test_a_starved_piece_of_a_mask_is_found():
    def check(large, small, count):
        labels = np.int32([[*np.arange(16) * large // 16, -1, *large + np.arange(4) * small // 4]])
        assert_valid_labels(labels, count, mask=labels >= 0)

    check(3, 2, 5)
    with pytest.raises(AssertionError, match="16 pixels has 2 of its 3 labels"):
        check(2, 3, 5)


def test_specks_raise_the_count_as_far_as_they_must():
    mask = np.array([[1] * 12 + [0, 1] * 4], bool)
    fair, starved = (np.where(mask, np.cumsum(~mask), -1).astype(np.int32) for _ in range(2))
    fair[:, 6:] += mask[:, 6:]
    assert_valid_labels(fair, 4, mask=mask)
    with pytest.raises(AssertionError, match="5 labels, not 6"):
        assert_valid_labels(starved, 4, mask=mask)


def test_one_moved_pixel_spoils_the_statistics(photograph):
    fit = bass_rs.fit(photograph, 20)
    labels = fit.labels.copy()
    labels[0, 0] = labels[-1, -1]
    with pytest.raises(AssertionError, match="counts"):
        assert_consistent_statistics(dataclasses.replace(fit, labels=labels))
