import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import segmentation

from bass_rs import _label_maps, borders, testing

label_maps = st.tuples(st.integers(1, 12), st.integers(1, 12)).flatmap(testing.label_maps)


@given(label_maps, st.sampled_from([None, 0]), st.sampled_from([1, 30, 2**21]))
def test_marks_equal_their_definition_across_blocks(labels, background, block):
    kept = {at: label for at, label in np.ndenumerate(labels) if 0 <= label != background}
    both, thin = np.zeros((2, *labels.shape), bool)
    for (y, x), label in kept.items():
        for other in ((y - 1, x), (y, x - 1), (y + 1, x), (y, x + 1)):
            differs = kept.get(other, label) != label
            is_left_out = other not in kept and other in set(np.ndindex(labels.shape))
            both[y, x] |= differs
            thin[y, x] |= is_left_out or (differs and other > (y, x))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_label_maps, "_BLOCK_VALUES", block)
        assert np.array_equal(borders(labels, background=background), both)
        assert np.array_equal(borders(labels, background=background, outline=True), thin)


def test_agrees_with_scikit_image(photograph):
    labels = segmentation.slic(photograph, 100)
    assert np.array_equal(borders(labels), segmentation.find_boundaries(labels))
