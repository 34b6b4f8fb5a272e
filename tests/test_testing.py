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
    others = [voxels(framed != label) for label in np.flatnonzero(np.bincount(labels[mask]) > 5)]
    if all(flood(voxels(framed < 0), rest) == rest for rest in others):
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
