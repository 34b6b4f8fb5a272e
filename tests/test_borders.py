import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from skimage import segmentation

from bass_rs import borders, testing
from bass_rs._inputs import label_maps

maps = hnp.array_shapes(min_dims=2, max_dims=3, max_side=9).flatmap(testing.label_maps)


@given(maps, st.sampled_from([None, 0]), st.sampled_from([1, 30, 2**21]))
def test_marks_equal_their_definition_across_blocks(labels, background, block):
    kept = {at: label for at, label in np.ndenumerate(labels) if 0 <= label != background}
    both, thin = np.zeros((2, *labels.shape), bool)
    inside, steps = set(np.ndindex(labels.shape)), np.eye(labels.ndim, dtype=int)
    for at, label in kept.items():
        for other in map(tuple, np.vstack([at - steps, at + steps]).tolist()):
            differs = kept.get(other, label) != label
            is_left_out = other not in kept and other in inside
            both[at] |= differs
            thin[at] |= is_left_out or (differs and other > at)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(label_maps, "_BLOCK_VALUES", block)
        assert np.array_equal(borders(labels, background=background), both)
        assert np.array_equal(borders(labels, background=background, outline=True), thin)


def test_agrees_with_scikit_image(photograph):
    labels = segmentation.slic(photograph, 100)
    assert np.array_equal(borders(labels), segmentation.find_boundaries(labels))
    volume = labels.reshape(16, 16, 256)
    assert np.array_equal(borders(volume), segmentation.find_boundaries(volume))
