"""The napari plugin's painting, without a window."""

import numpy as np
import pytest

import bass_rs
from tests.helpers.viewers import User

assert_equal = np.testing.assert_array_equal


@pytest.fixture
def user():
    return User()


@pytest.fixture
def labels(user, rgb):
    return user.segment(user.viewer.add_image(rgb, name="image"))


def around(labels, *key):
    return np.isin(labels, labels[key])


def test_a_click_fills_one_superpixel(user, labels):
    layer = user.paint()
    layer.selected_label = 7
    user.drag((40.2, 49.6))
    assert_equal(layer.data, 7 * around(labels, 40, 50))
    user.drag((40, 50), button=2)
    assert not layer.data.any()


def test_a_quick_drag_fills_all_on_its_way_and_is_undone_at_once(user, labels):
    layer = user.paint()
    user.drag((5, 5))
    first = layer.data.copy()
    user.drag((60, -30), (60, 50), (60, 500))
    both = first | around(labels, 60)
    assert_equal(layer.data, both)
    layer.undo()
    assert_equal(layer.data, first)
    layer.redo()
    assert_equal(layer.data, both)


def test_nothing_is_filled_outside_the_image_or_the_mask(user, rgb):
    mask = user.viewer.add_labels(np.indices((80, 112))[0] > 20)
    user.segment(user.viewer.add_image(rgb), mask=mask)
    layer = user.paint()
    for position in ((-1, 50), (80, 50), (10, 50)):
        user.drag(position)
    assert not layer.data.any()
    assert not user.notices


def test_preserve_labels_is_respected(user, labels):
    layer = user.paint()
    layer.data[40], layer.preserve_labels = 3, True
    before = layer.data.copy()
    user.drag((40, 50))
    assert_equal(layer.data, np.where(before, 3, around(labels, 40, 50)))
    user.drag(tuple(np.argwhere(layer.data == 1)[0]), button=2)
    assert_equal(layer.data, before)


def test_a_click_grows_through_the_regions_that_enclose_it(user, labels, rgb):
    tree = bass_rs.hierarchy(rgb, labels, connected=True)
    chain = {region.area: region.mask() for region in tree.enclosing((40, 50))}
    layer = user.paint()
    layer.data[::3] = 9
    before = layer.data.copy()
    user.drag((40, 50))
    states = [layer.data.copy()]
    while (layer.data != 1).any():
        user.resize(1)
        area = np.sum(layer.data == 1)
        assert area > np.sum(states[-1] == 1)
        assert_equal(layer.data, np.where(chain[area], 1, before))
        states.append(layer.data.copy())
    assert len(states) > 3
    user.resize(1, 1)
    for state in [*states[-2::-1], states[0]]:
        user.resize(-1)
        assert_equal(layer.data, state)
    user.resize(1, 1, 1, -1)
    assert_equal(layer.data, states[2])
    layer.undo()
    assert_equal(layer.data, states[0])


def test_a_drag_grows_too(user, labels):
    layer = user.paint()
    user.drag((60, 10), (60, 100))
    stroke = layer.data.copy()
    user.resize(1)
    assert layer.data[stroke > 0].all()
    assert layer.data.sum() >= 1.1 * stroke.sum()
    assert_equal(layer.data, around(labels, layer.data > 0))


def test_shrinking_never_takes_back_other_work(user, labels):
    layer = user.paint()
    user.drag((40, 50))
    user.resize(1, 1)
    layer.paint((40, 50), 5)
    painted = layer.data.copy()
    user.resize(-1)
    assert_equal(layer.data, painted)
    assert "no stroke" in user.notices[0]


def test_new_superpixels_keep_the_paint_and_its_history(user, labels):
    layer = user.paint()
    user.drag((40, 50))
    painted = layer.data.copy()
    coarser = user.segment(user.viewer.layers["image"], size=25)
    assert_equal(layer.data, painted)
    assert user.viewer.layers.selection.active is layer
    user.drag((5, 5))
    assert_equal(layer.data, painted | around(coarser, 5, 5))
    layer.undo()
    layer.undo()
    assert not layer.data.any()


def test_the_other_tools_stay_and_the_bucket_is_given_back(user, labels):
    layer = user.paint()
    layer.mode, layer.brush_size = "paint", 1
    user.drag((40, 50))
    assert layer.data.sum() == 1
    layer.mode = "fill"
    user.drag((40, 50))
    assert_equal(layer.data, around(labels, 40, 50))
    user.labeller.stop_painting()
    assert layer.mode == "pan_zoom"
    assert not layer.keymap
    layer.mode = "fill"
    user.drag((0, 0))
    assert layer.data.all()


@pytest.mark.parametrize("stored", [False, True])
def test_a_coarse_level_paints_at_full_resolution(user, photograph, stored):
    import zarr

    image = user.viewer.add_image([photograph, photograph[::4, ::4]], multiscale=True, scale=(2, 2))
    image.data_level, image.corner_pixels = 1, np.array([[8, 16], [47, 63]])
    labels = user.segment(image)
    own = user.viewer.add_labels(zarr.zeros((256, 256), dtype="u1"), scale=(2, 2))
    layer = user.paint(own if stored else None)
    user.drag((2 * 101, 2 * 150))
    wanted = np.zeros((256, 256), bool)
    wanted[32:192, 64:] = around(labels, 17, 21).repeat(4, 0).repeat(4, 1)
    assert_equal(layer.data[:], wanted)
    user.resize(1)
    user.resize(-1)
    assert_equal(layer.data[:], wanted)


def test_one_plane_of_a_stack_is_painted(user, rgb):
    image = user.viewer.add_image(np.moveaxis(rgb, 2, 0), scale=(5, 1, 1))
    user.viewer.dims.set_point(0, 10)
    labels = user.segment(image)
    layer = user.paint()
    user.drag((10, 40, 50))
    assert_equal(layer.data[2], around(labels[0], 40, 50))
    assert not layer.data[:2].any()


def test_a_layer_that_cannot_be_painted_is_refused(user, labels):
    import dask.array

    zeros = np.zeros(labels.shape, int)
    for cause, data in {
        "multiscale": [zeros, zeros[::2, ::2]],
        "a Dask array": dask.array.from_array(zeros),
        "read-only": np.broadcast_to(0, labels.shape),
    }.items():
        user.labeller.paint(user.viewer.add_labels(data))
        assert user.labeller.bucket is None
        assert user.notices[-1].endswith(cause)
    layer = user.paint(user.viewer.add_labels(zeros, rotate=10))
    user.drag((40, 50), (41, 70))
    assert "rotated" in user.notices[-1]
    assert len(user.notices) == 4
    assert not layer.data.any()


def test_painting_ends_with_its_layers(user, labels):
    user.viewer.layers.remove(user.paint())
    assert user.labeller.bucket is None
    layer = user.paint()
    user.drag((40, 50))
    user.viewer.layers.remove("superpixels")
    assert user.labeller.bucket is None
    assert_equal(layer.data, around(labels, 40, 50))
