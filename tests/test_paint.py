import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bass_rs import paint, pool
from tests.helpers.arguments import LABELS, SEEDS, SHAPES, arbitrary


@given(LABELS, SHAPES, SEEDS)
def test_painting_the_pooled_labels_gives_them_back(labels, shape, seed):
    labels = labels(shape, seed)
    values = np.ma.getdata(labels)
    left_out = np.ma.getmaskarray(labels) | (values < 0) | (values == 1)
    painted = paint(labels, pool(labels, values, "max", background=1), background=1)
    np.testing.assert_array_equal(painted, np.where(left_out, 0, values))


@pytest.mark.parametrize(
    ("rows", "fill", "expected", "dtype"),
    [
        (np.float32([1, 2]), None, [2, np.nan, 1], "f4"),
        (np.float32([1, 2]), 0.5, [2, 0.5, 1], "f4"),
        (np.float32([1, 2]), 0.1, [2, 0.1, 1], "f4"),
        (np.float32([1, 2]), -9999, [2, -9999, 1], "f4"),
        (np.float32([1, 2]), -3.4e38, [2, -3.4e38, 1], "f4"),
        (np.float32([1, 2]), 2**31 - 1, [2, 2**31 - 1, 1], "f8"),
        (np.float16([1, 2]), np.inf, [2, np.inf, 1], "f2"),
        (np.float16([1, 2]), -9999.0, [2, -9999, 1], "f4"),
        (np.float16([1, 2]), 1e300, [2, 1e300, 1], "f8"),
        ([True, True], None, [True, False, True], "?"),
        (np.uint8([1, 2]), 255, [2, 255, 1], "u1"),
        (np.uint8([1, 2]), -1, [2, -1, 1], "i2"),
        (np.uint8([1, 2]), np.nan, [2, np.nan, 1], "f8"),
        (np.uint8([[1, 2], [3, 4]]), (9, 8), [[3, 4], [9, 8], [1, 2]], "u1"),
        (np.ma.masked_equal(np.int8([1, 2]), 1), 7, [2, 7, 7], "i1"),
        (["a", "b"], None, ["b", "", "a"], "U1"),
        (np.array(["a", "b"], object), "none", ["b", "none", "a"], "O"),
    ],
)
def test_left_out_pixels_get_the_fill_in_a_type_that_holds_it(rows, fill, expected, dtype):
    painted = paint([[[2**62, -1, 5]]], rows, fill)
    np.testing.assert_array_equal(painted, np.array([[expected]], dtype), strict=True)


def test_errors_name_the_argument():
    with pytest.raises(ValueError, match=r"each of the 2 regions of labels, got 1; .* background"):
        paint([[0, 1]], [5])
    with pytest.raises(TypeError, match="rows must have a row"):
        paint([[0, 1]], 5)
    for fill in ("none", (1, 2, 3)):
        with pytest.raises(ValueError, match="fill must be"):
            paint([[0, 1]], [5, 6], fill)


@pytest.mark.parametrize("name", ["rows", "fill", "background"])
@given(data=st.data())
def test_any_other_argument_works_or_is_named(name, data):
    value = data.draw(arbitrary((2,)))
    try:
        outcome = paint(**{"labels": [[0, 1, -1]], "rows": [5, 6], name: value})
    except (TypeError, ValueError) as error:
        outcome = str(error)
    assert isinstance(outcome, np.ndarray) or name in outcome
