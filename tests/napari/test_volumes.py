"""The napari plugin on stacks, without a window."""

import numpy as np
import pytest
from scipy import ndimage

import bass_rs
from tests.helpers.viewers import User

assert_equal = np.testing.assert_array_equal


@pytest.fixture
def user():
    return User()


@pytest.fixture(scope="module")
def stack():
    return ndimage.gaussian_filter(np.random.default_rng(0).random((12, 30, 34)), 2)


def expected(volume, area=256, **options):
    """At size 8, with planes twice as far apart as rows, a supervoxel is 4 x 8 x 8."""
    options = {"spacing": (2, 1, 1), "channel_axis": None} | options
    return bass_rs.segment(volume, area=area, start_label=1, **options)


def test_the_scale_gives_the_spacing(user, stack):
    layer = user.viewer.add_image(stack, scale=(2, 1, 1))
    labels = user.segment(layer, volume=True, size=8)
    assert_equal(labels, expected(stack))
    assert_equal(user.labeller.layer.features["area"], 2 * np.bincount(labels.ravel()))
    layer.scale = (1, 1, 1)
    assert_equal(user.segment(layer, volume=True, size=8), expected(stack, 512, spacing=None))
    layer.scale, layer.units = (0.002, 1, 1), ("mm", "um", "um")
    assert_equal(user.segment(layer, volume=True, size=8), labels)


def test_a_plane_across_the_stack_has_its_spacing_too(user, stack):
    layer = user.viewer.add_image(stack, scale=(2, 1, 1))
    user.viewer.dims.order, user.viewer.dims.point = (1, 0, 2), (0, 7, 0)
    labels = user.segment(layer, size=8)
    assert_equal(labels[:, 0], expected(stack[:, 7], 32, spacing=(2, 1)))
    painted = user.paint()
    user.drag((10, 7, 20))
    assert_equal(painted.data[:, 7], labels[:, 0] == labels[5, 0, 20])
    assert painted.data.sum() == painted.data[:, 7].sum()


def test_channels_and_a_mask_in_a_series_of_volumes(user, stack):
    series = np.stack([stack, stack[::-1]])
    first, second = (user.viewer.add_image(s, scale=(1, 2, 1, 1)) for s in (series, -(series**2)))
    mask = user.viewer.add_labels(stack > 0.49, scale=(2, 1, 1))
    user.viewer.dims.set_point(0, 1)
    labels = user.segment(first, channels=[second], mask=mask, volume=True, size=8)
    bands = np.stack([series[1], -(series[1] ** 2)], axis=-1)
    assert_equal(labels[0], expected(bands, mask=mask.data, channel_axis=-1))
    painted, voxel = user.paint(), np.argwhere(mask.data)[500]
    user.drag((1, *voxel * (2, 1, 1)))
    assert_equal(painted.data[1], labels[0] == labels[0][tuple(voxel)])
    assert not painted.data[0].any()


def test_a_flat_mask_is_refused(user, stack):
    mask = user.viewer.add_labels(np.ones((30, 34), int), name="flat")
    user.update(user.viewer.add_image(stack), mask=mask, volume=True)
    assert "'flat' has 2 axes, but the image has 3; untick 3-D" in user.notices[0]


def test_a_supervoxel_grows_through_the_hierarchy(user, stack):
    labels = user.segment(user.viewer.add_image(stack, scale=(2, 1, 1)), volume=True, size=8)
    tree = bass_rs.hierarchy(stack, labels, connected=True, spacing=(2, 1, 1))
    leaf, *above = (region.mask() for region in tree.enclosing((5, 10, 20)))
    painted = user.paint()
    user.drag((10, 10, 20))
    user.resize(1)
    assert_equal(painted.data, next(mask for mask in above if mask.sum() >= 1.1 * leaf.sum()))
    user.resize(-1)
    assert_equal(painted.data, leaf)


def test_a_click_in_the_3d_view_takes_what_is_seen(user, stack):
    labels = user.segment(user.viewer.add_image(stack, scale=(2, 1, 1)), volume=True, size=8)
    painted = user.paint()
    user.viewer.dims.ndisplay = 3
    assert not user.labeller.layer.visible
    user.drag((10, 40, -50), direction=(0, 0, 1))
    assert not painted.data.any()
    brightest = labels == labels[5, 10, stack[5, 10].argmax()]
    user.drag((10, 10, -50), direction=(0, 0, 1))
    assert_equal(painted.data, brightest)
    painted.data[:] = 1
    user.drag((10, 10, -50), direction=(0, 0, -1), button=2)
    assert_equal(painted.data, labels != labels[5, 10, -1])
    user.viewer.dims.ndisplay = 2
    assert user.labeller.layer.visible


def test_the_plane_the_mask_and_the_clicks_follow_each_layers_units(user, stack):
    layer = user.viewer.add_image(stack, scale=(0.04, 4, 4), units=("um", "nm", "nm"))
    if getattr(user.viewer.dims, "units", None) is None:
        pytest.skip("this version of napari draws layers without regard to their units")
    user.viewer.dims.set_current_step(0, 3)
    assert_equal(user.segment(layer, size=8)[0], expected(stack[3], 64, spacing=None))
    painted = user.paint()
    # The viewer now counts in picometres.
    mask = user.viewer.add_labels(stack > 0.49, scale=(40_000, 4000, 4000), units="pm")
    user.viewer.dims.set_current_step(0, 5)
    labels = user.segment(layer, mask=mask, size=8)[0]
    assert_equal(labels > 0, mask.data[5])
    row, column = np.argwhere(mask.data[5])[-1]
    user.viewer.layers.selection.active = painted
    user.drag((5 * 40_000, row * 4000, column * 4000))
    assert_equal(painted.data[5], labels == labels[row, column])
