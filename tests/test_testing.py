"""The assertions must be able to fail."""

import dataclasses

import numpy as np
import pytest

import bass_rs
from bass_rs.testing import assert_consistent_statistics, assert_valid_labels

RING = np.array([[0, 0, 0], [0, 1, 0], [0, 0, 0]], np.int32)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (RING, {}, "label 0 has a hole"),
        (np.int32([[0, 1], [1, 0]]), {}, "2 pieces"),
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
