"""The napari plugin's segmenting and measuring, without a window."""

import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import bass_rs
from bass_rs.testing import assert_valid_labels
from tests.helpers.viewers import Choices, User

assert_equal = np.testing.assert_array_equal


@pytest.fixture
def user():
    return User()


def expected(image, **options):
    return bass_rs.segment(image, **{"area": 100, "start_label": 1} | options)


class Watched:
    """A lazy array that notes how much is read of it."""

    def __init__(self, array):
        self.array, self.reads = array, []
        self.shape, self.dtype = array.shape, array.dtype
        self.ndim, self.size = array.ndim, array.size

    def __getitem__(self, key):
        self.reads.append(self.array[key].size)
        return self.array[key]


def test_only_the_panel_imports_qt():
    code = """
import sys, bass_rs
assert not {"napari", "qtpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    package = Path(bass_rs.__file__).parent
    users = {path.name for path in package.rglob("*.py") if "qtpy" in path.read_text("utf-8")}
    assert users == {"_panel.py", "_controls.py"}


@pytest.mark.parametrize("grey", [False, True])
def test_an_image_gives_the_librarys_labels_from_1(user, rgb, grey):
    image = rgb[..., 1] * np.uint16(200) if grey else rgb
    layer = user.viewer.add_image(image)
    labels = user.segment(layer, regularity=3)
    assert_equal(labels, expected(image, regularity=3))
    assert_valid_labels(labels, 90, start_label=1)
    assert user.viewer.layers.selection.active is layer
    assert not user.labeller.layer.editable


def test_every_superpixel_is_visible(user, rgb):
    ids = np.unique(user.segment(user.viewer.add_image(rgb)))
    colours = user.labeller.layer.colormap
    assert (colours.map(ids) == [*colours.map(1)[:3], 1]).all()
    assert colours.map(0)[3] == 0


def test_channel_layers_are_segmented_together(user, rgb):
    red, green = user.viewer.add_image(rgb[..., :2], channel_axis=-1, name=["a", "b"])
    assert_equal(user.segment(red, channels=[green]), expected(rgb[..., :2]))
    colour = user.viewer.add_image(rgb, name="c")
    assert_equal(user.segment(colour, channels=[red]), expected(rgb[..., [0, 1, 2, 0]]))
    means = [name for name in user.labeller.layer.features if name.startswith("mean")]
    assert means == ["mean c red", "mean c green", "mean c blue", "mean a"]


def test_transparent_pixels_are_left_out(user, rgb):
    alpha = np.full(rgb.shape[:2], 255, np.uint8)
    assert_equal(user.segment(user.viewer.add_image(np.dstack([rgb, alpha]))), expected(rgb))
    alpha[:20] = 0
    layer = user.viewer.add_image(np.dstack([rgb, alpha]))
    assert_equal(user.segment(layer), expected(rgb, mask=alpha))
    mask = np.ones_like(alpha)
    mask[:, :30] = 0
    labels = user.segment(layer, mask=user.viewer.add_labels(mask))
    assert_equal(labels, expected(rgb, mask=alpha * mask))


def test_declared_nodata_is_left_out(user, rgb):
    import xarray

    image = rgb.copy()
    image[:20], image[40:, :, 0] = 0, 0
    image = xarray.DataArray(image, attrs={"_FillValue": 0})
    layer = user.viewer.add_image(image)
    layer.corner_pixels = np.array([[0, 0], [79, 111]])
    labels = user.segment(layer)
    assert not labels[:20].any()
    assert_equal(labels, expected(image))


def test_other_layers_steer(user, rgb):
    rows, columns = np.indices(rgb.shape[:2])
    mask, within, edges = rows > 9, columns // 37, np.uint8(200) * (rows == 41)
    labels = user.segment(
        user.viewer.add_image(rgb),
        mask=user.viewer.add_labels(mask),
        within=user.viewer.add_labels(within),
        edges=user.viewer.add_image(edges, contrast_limits=(0, 200)),
    )
    assert_equal(labels, expected(rgb, mask=mask, within=within, edges=edges / 200))


def test_a_coarser_mask_counts_where_it_is_shown(user, rgb):
    coarse = np.random.default_rng(0).random((20, 28)) < 0.9
    mask = user.viewer.add_labels(coarse, scale=(4, 4), translate=(1.5, 1.5))
    labels = user.segment(user.viewer.add_image(rgb), mask=mask)
    assert_equal(labels > 0, coarse.repeat(4, 0).repeat(4, 1))


def test_the_superpixels_lie_on_their_image(user, rgb):
    layer = user.viewer.add_image(rgb, scale=(2, 2), translate=(5, -7), rotate=30, units="um")
    for affine in (np.eye(3), [[0, 3, 1], [3, 0, 2], [0, 0, 1]]):
        layer.affine = np.array(affine)
        assert_equal(user.segment(layer), expected(rgb))
        for pixel in ((0, 0), (70, 3), (9, 100)):
            found = user.labeller.layer.data_to_world(pixel)
            np.testing.assert_allclose(found, layer.data_to_world(pixel))
    assert user.labeller.layer.units == layer.units


def test_a_stack_can_be_segmented_plane_by_plane(user, rgb):
    stack = np.moveaxis(rgb, 2, 0)
    layer = user.viewer.add_image(stack, scale=(5, 1, 1))
    mask = user.viewer.add_labels(rgb[..., 0] > 60)
    for plane in (2, 0):
        user.viewer.dims.set_point(0, 5 * plane)
        labels = user.segment(layer, mask=mask)
        assert_equal(labels[0], expected(stack[plane], mask=mask.data))
        assert user.labeller.layer.data_to_world((0, 0, 0)) == (5 * plane, 0, 0)


def test_only_the_visible_area_of_a_lazy_layer_is_read(user, photograph):
    lazy = Watched(photograph)
    layer = user.viewer.add_image(lazy, rgb=True)
    layer.corner_pixels = np.array([[30, 40], [89, 139]])
    lazy.reads.clear()
    assert_equal(user.segment(layer), expected(photograph[30:90, 40:140]))
    assert set(lazy.reads) == {60 * 100 * 3}
    assert user.labeller.layer.data_to_world((0, 0)) == (30, 40)


@pytest.mark.parametrize("side", [256, 255])
def test_a_multiscale_layer_is_segmented_at_the_level_in_view(user, photograph, side):
    full = photograph[:side, :side]
    layer = user.viewer.add_image([full, full[::2, ::2]], multiscale=True)
    layer.data_level, layer.corner_pixels = 1, np.array([[10, 20], [69, 127]])
    assert_equal(user.segment(layer), expected(full[::2, ::2][10:70, 20:]))
    corner = user.labeller.layer.data_to_world((-0.5, -0.5))
    np.testing.assert_allclose(corner, np.multiply((10, 20), side / 128) - 0.5)
    mask = user.viewer.add_labels(np.indices((side, side))[0] < 100)
    assert_equal(user.segment(layer, mask=mask).all(1), np.arange(10, 70) < 50)


def test_the_features_are_each_labels_statistics(user, rgb):
    layer = user.viewer.add_image(rgb)
    for size in (10, 20):
        labels = user.segment(layer, size=size)
        features, ids = user.labeller.layer.features, np.arange(1, labels.max() + 1)
        assert_equal(features["area"], np.bincount(labels.ravel()))
        np.testing.assert_allclose(
            features["mean blue"][1:], ndimage.mean(rgb[..., 2], labels, ids)
        )
    status = user.labeller.layer.get_status((40, 50), world=True)["coordinates"]
    assert f"area: {np.sum(labels == labels[40, 50])}," in status


def test_areas_and_centroids_are_in_world_coordinates(user, rgb):
    layer = user.viewer.add_image(rgb, scale=(0.5, 0.5), translate=(9, -4), rotate=30)
    labels, features = user.segment(layer), user.labeller.layer.features
    assert_equal(features["area"], np.bincount(labels.ravel()) / 4)
    centre = layer.data_to_world(ndimage.center_of_mass(labels == 7))
    np.testing.assert_allclose(features.loc[7, ["row", "column"]], centre)


def test_a_newer_request_replaces_those_that_wait(user, rgb, monkeypatch):
    calls, segment, release = [], bass_rs.segment, threading.Event()

    def held(**arguments):
        assert release.wait(60)
        calls.append((arguments["area"], threading.current_thread() is threading.main_thread()))
        return segment(**arguments)

    monkeypatch.setattr(bass_rs, "segment", held)
    layer = user.viewer.add_image(rgb)
    for size in (5, 6, 7, 8, 8):
        user.labeller.update(Choices(layer, size=size))
    release.set()
    user.wait()
    user.update(layer, size=8)
    assert calls == [(25, False), (64, False)]
    assert user.labeller.layer.data.max() == 140


def test_new_and_edited_data_are_segmented_again(user, rgb):
    layer = user.viewer.add_image(rgb)
    user.segment(layer)
    layer.data = rgb[::-1].copy()
    assert_equal(user.segment(layer), expected(rgb[::-1]))
    layer.data[:] = rgb
    user.labeller.segment(Choices(layer, size=10))
    user.wait()
    assert_equal(user.labeller.layer.data, expected(rgb))


def test_listeners_hear_of_new_superpixels(user, rgb):
    image, heard = user.viewer.add_image(rgb), []
    user.segment(image)
    user.labeller.layer.events.data.connect(lambda event: heard.append(event.value))
    labels = user.segment(image, size=20)
    assert_equal(heard, [labels])


def test_the_superpixels_lie_above_a_later_image(user, rgb):
    for name in ("first", "second"):
        user.segment(user.viewer.add_image(rgb, name=name))
    assert [layer.name for layer in user.viewer.layers] == ["first", "second", "superpixels"]


def test_a_result_for_a_removed_image_is_dropped(user, rgb):
    user.labeller.update(Choices(user.viewer.add_image(rgb)))
    user.viewer.layers.clear()
    user.wait()
    assert not user.viewer.layers


def test_a_layers_name_stays_text(user, rgb):
    layer = user.viewer.add_image(rgb, name="{0}'] + \"\n<b>")
    assert_equal(user.segment(layer), expected(rgb))
    user.update(layer, mask=layer)
    assert "&lt;b&gt;" in user.notices[0]


def test_the_manual_shows_the_real_call(user, photograph):
    page = (Path(__file__).parents[2] / "docs/napari.md").read_text("utf-8")
    user.segment(user.viewer.add_image(photograph, name="coffee"), size=20)
    [shown] = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    assert shown.replace('"', "'") == user.labeller.result.request.code()


@pytest.mark.parametrize(
    ("role", "data", "placement", "cause"),
    [
        ("mask", np.ones((79, 112)), {}, r"'other' does not cover the image.*\(79, 112\)"),
        ("mask", np.ones((80, 112)), {"translate": (3, 0)}, "does not cover.*translation"),
        ("mask", np.ones((80, 112)), {"rotate": 20}, "'other' is rotated"),
        ("mask", np.ones((5, 80, 112)), {}, "'other' has 3 axes, but the image has 2"),
        ("mask", np.zeros((80, 112)), {}, "every pixel is masked"),
        ("mask", np.arange(8960.0).reshape(80, 112), {}, "mask must be true or false"),
        ("edges", np.ones((80, 112, 3)), {"rgb": True}, "edges needs one value.*in colour"),
        ("edges", np.full((80, 112), np.nan), {"contrast_limits": (0, 1)}, "edges.*NaN"),
        ("within", np.ones((80, 112)), {}, "within must be an array of integers"),
    ],
)
def test_bad_input_gives_one_notification(user, rgb, role, data, placement, cause):
    layer = user.viewer.add_image(rgb)
    before = user.segment(layer).copy()
    other = user.viewer.add_image(data, name="other", **placement)
    for size in (11, 12):
        user.update(layer, size=size, **{role: other})
    [notice] = user.notices
    assert re.search(cause, notice)
    assert_equal(user.labeller.layer.data, before)
    assert_equal(user.segment(layer), before)


def test_no_image_gives_a_notification(user):
    user.update(None)
    assert "no image layer" in user.notices[0]


def test_too_large_a_view_is_refused_unread(user):
    lazy = Watched(np.broadcast_to(np.uint8(0), (10**5, 100, 100)))
    layer = user.viewer.add_image(lazy, contrast_limits=(0, 1))
    layer.corner_pixels = np.array([[0, 0, 0], [0, 99, 99]])
    lazy.reads.clear()
    user.update(layer, volume=True)
    assert re.search("1,000,000,000 pixels.*zoom in, or untick 3-D", user.notices[0])
    assert not lazy.reads
