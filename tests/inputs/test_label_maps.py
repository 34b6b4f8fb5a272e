import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from PIL import Image

from bass_rs._inputs.label_maps import read_labels

any_integers = hnp.integer_dtypes() | hnp.unsigned_integer_dtypes() | hnp.boolean_dtypes()


@given(hnp.arrays(any_integers, hnp.array_shapes(min_dims=2, max_dims=2, max_side=9)), st.data())
def test_any_integers_in_any_layout_are_numbered_in_order(labels, data):
    labels = data.draw(st.sampled_from([labels, labels.T, labels[::-1, ::2]]))
    background = data.draw(st.sampled_from([None, 0, -3, 2**63, int(labels[0, 0])]))
    found = read_labels(labels, background=background)
    values = labels.astype(object)
    ids = sorted({int(v) for v in values.flat if v >= 0 and v != background})
    assert found.ids.tolist() == ids
    assert found.dense.tolist() == [[ids.index(v) if v in ids else -1 for v in r] for r in values]
    assert found.dense.dtype == np.int32
    assert found.dense.flags.c_contiguous
    assert not np.shares_memory(found.dense, labels)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("largest", [300_000, 2**62])
def test_many_labels_agree_with_numpy(largest, threads):
    labels = np.random.default_rng(0).integers(largest, size=(600, 600))
    found = read_labels(labels, threads=threads)
    assert np.array_equal(found.ids, np.unique(labels))
    assert np.array_equal(found.ids[found.dense], labels)


def test_masked_entries_are_left_out():
    found = read_labels(np.ma.masked_equal([[4, 9], [2, 4]], 4))
    assert (found.ids.tolist(), found.dense.tolist()) == ([2, 9], [[-1, 1], [0, -1]])


def test_a_palette_image_is_read_as_its_indices():
    picture = Image.fromarray(np.array([[3, 5]], np.uint8))
    picture.putpalette(list(range(255, 0, -1)))
    assert read_labels(picture).ids.tolist() == [3, 5]


def test_unaligned_labels_are_read():
    labels = np.zeros(17, np.uint8)[1:].view(np.int32).reshape(2, 2)
    labels[0] = 7
    assert read_labels(labels).dense.tolist() == [[1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("labels", "shape", "error", "text"),
    [
        (np.zeros((2, 2)), None, TypeError, "init .* integers, got dtype float64"),
        (None, None, TypeError, "init .* got None"),
        ([[1], [1, 2]], None, ValueError, "init must be something"),
        (np.zeros((2, 2, 1, 1), int), None, ValueError, "init must have 2 or 3 axes"),
        (np.zeros((0, 2), int), None, ValueError, "init .* at least one pixel"),
        ([[1, 2]], (2, 1), ValueError, r"init .* \(2, 1\), got shape \(1, 2\)"),
        (np.broadcast_to(1, (200_000, 200_000)), None, ValueError, "init may have at most"),
        (np.broadcast_to(1, (1, 2**24 + 1)), None, ValueError, "init may have at most"),
    ],
)
def test_errors_name_the_argument(labels, shape, error, text):
    with pytest.raises(error, match=text):
        read_labels(labels, name="init", shape=shape)


def test_background_must_be_an_integer():
    with pytest.raises(TypeError, match="background"):
        read_labels([[0]], background=0.0)
