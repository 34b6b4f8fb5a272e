"""The napari plugin's live prediction, without a window."""

import time

import numpy as np
import pytest
from skimage import data

import bass_rs
from tests.helpers.viewers import User

assert_equal = np.testing.assert_array_equal


class Artist(User):
    def start(self, image, strokes=None, **choices):
        self.image = image
        self.segment(image, **choices)
        self.labeller.predict(strokes)
        self.wait()
        self.strokes = self.labeller.predictor.strokes

    def draw(self, label, *positions):
        self.strokes.selected_label = label
        self.drag(*positions, positions[-1])
        self.wait()

    @property
    def shown(self):
        return self.viewer.layers["prediction"].data

    def expected(self, **options):
        superpixels = self.labeller.layer.data
        return bass_rs.propagate(
            self.image.data, self.strokes.data, superpixels, background=0, **options
        )


@pytest.fixture
def artist():
    return Artist()


@pytest.fixture
def drawn(artist, rgb):
    artist.start(artist.viewer.add_image(rgb, name="image"))
    artist.draw(1, (5, 5), (60, 8))
    artist.draw(4, (50, 45), (70, 60))
    return artist


def test_the_mask_follows_each_stroke_and_undoing(drawn):
    before = drawn.shown.copy()
    assert set(np.unique(before)) == {1, 4}
    assert_equal(before, drawn.expected())
    drawn.draw(2, (10, 100), (70, 105))
    assert 2 in drawn.shown
    assert_equal(drawn.shown, drawn.expected())
    drawn.strokes.undo()
    drawn.wait()
    assert_equal(drawn.shown, before)
    drawn.strokes.data = np.zeros_like(before)
    drawn.wait()
    assert not drawn.shown.any()
    assert not drawn.notices


def test_the_mask_follows_an_edit_that_is_announced_before_it_is_made(drawn):
    drawn.strokes.events.paint.connect(lambda: time.sleep(0.1), position="last")
    drawn.strokes.data_setitem((np.arange(10, 70), np.full(60, 100)), 2)
    drawn.wait()
    assert_equal(drawn.shown, drawn.expected())


def test_the_graph_is_built_once_for_all_strokes(artist, rgb, monkeypatch):
    built, canvas = [], bass_rs._core.Canvas
    monkeypatch.setattr(bass_rs._core, "Canvas", lambda *given: built.append(1) or canvas(*given))
    artist.start(artist.viewer.add_image(rgb))
    for label in 1, 2, 3:
        artist.draw(label, (5, 30 * label), (60, 30 * label))
    assert len(np.unique(artist.shown)) == 3
    assert len(built) == 1


def test_the_mask_follows_new_superpixels(drawn):
    before = drawn.shown.copy()
    drawn.update(drawn.image, size=4)
    assert (drawn.shown != before).any()
    assert_equal(drawn.shown, drawn.expected())
    assert drawn.viewer.layers.selection.active is drawn.strokes


def test_an_accepted_mask_is_corrected_by_clicking(drawn):
    predicted, superpixels = drawn.shown.copy(), drawn.labeller.layer
    assert not superpixels.visible
    drawn.labeller.accept(None)
    layer = drawn.viewer.layers.selection.active
    assert_equal(layer.data, predicted)
    assert "prediction" not in drawn.viewer.layers
    assert superpixels.visible
    layer.selected_label = 9
    drawn.drag((40, 90))
    assert_equal(layer.data, np.where(superpixels.data == superpixels.data[40, 90], 9, predicted))


def test_accepting_takes_the_newest_stroke_and_can_be_undone(drawn):
    layer = drawn.viewer.add_labels(np.full((80, 112), 3, np.uint8))
    drawn.strokes.paint((70, 100), 2)
    drawn.labeller.accept(layer)
    assert 2 in layer.data
    assert_equal(layer.data, drawn.expected())
    layer.undo()
    assert (layer.data == 3).all()


def test_accepting_refuses_a_layer_that_cannot_hold_the_classes(drawn):
    drawn.draw(300, (10, 100), (70, 105))
    layer = drawn.viewer.add_labels(np.zeros((80, 112), np.uint8), name="narrow")
    drawn.labeller.accept(layer)
    assert "'narrow' is uint8, and cannot hold 300" in drawn.notices[0]
    assert not layer.data.any()


def test_there_is_nothing_to_accept_without_strokes(artist, rgb):
    artist.start(artist.viewer.add_image(rgb))
    artist.labeller.accept(None)
    assert "draw some strokes first" in artist.notices[0]


def test_a_stroke_in_one_plane_fills_the_volume(artist):
    truth = np.ones((12, 40, 40), int)
    truth[2:10, 6:20, 20:34] = 2
    volume = np.random.default_rng(0).normal(100 * truth, 5)
    artist.start(artist.viewer.add_image(volume, scale=(2, 1, 1)), volume=True, size=6)
    artist.viewer.dims.set_current_step(0, 5)
    artist.draw(1, (10, 30, 3), (10, 30, 36))
    artist.draw(2, (10, 12, 24), (10, 12, 30))
    assert artist.strokes.data.any(axis=(1, 2)).sum() == 1
    assert_equal(artist.shown, truth)
    assert_equal(artist.viewer.layers["prediction"].scale, (2, 1, 1))


def test_each_plane_of_a_series_has_its_own_mask(artist, rgb):
    series = artist.viewer.add_image(np.stack([rgb, rgb[::-1], rgb]))
    artist.viewer.dims.set_current_step(0, 1)
    artist.start(series, volume=False)
    artist.draw(1, (1, 5, 5), (1, 60, 8))
    artist.draw(4, (1, 50, 45), (1, 70, 60))
    expected = bass_rs.propagate(rgb[::-1], artist.strokes.data[1], artist.labeller.layer.data[0])
    assert_equal(artist.shown, [expected])
    for plane, has_mask in (2, False), (1, True):
        artist.viewer.dims.set_current_step(0, plane)
        artist.update(series, volume=False)
        assert artist.shown.any() == has_mask
    artist.labeller.accept(None)
    assert_equal(artist.labeller.bucket.layer.data, [0 * expected, expected, 0 * expected])


def test_left_out_pixels_get_no_class(artist, rgb):
    mask = artist.viewer.add_labels(np.indices((80, 112))[0] > 20)
    artist.start(artist.viewer.add_image(rgb), mask=mask)
    artist.draw(2, (5, 5), (5, 60))
    assert not artist.shown.any()
    artist.draw(1, (50, 5), (50, 60))
    assert_equal(artist.shown, mask.data)
    assert not artist.notices


@pytest.mark.parametrize("name", ["prediction", "image strokes", "image"])
def test_removing_a_layer_ends_the_prediction(drawn, name):
    drawn.viewer.layers.remove(name)
    assert drawn.labeller.predictor is None
    assert "prediction" not in drawn.viewer.layers
    assert not drawn.notices


@pytest.mark.parametrize(
    "image",
    [
        data.immunohistochemistry(),
        data.coins() // 3,
        *(np.full((30, 50, 3), it, np.uint8) for it in [(255, 255, 0), (250, 235, 240), (0, 0, 0)]),
    ],
)
def test_the_borders_stand_out_from_the_image(artist, image):
    artist.segment(artist.viewer.add_image(image, contrast_limits=(0, 255)))
    luma = np.array([0.3, 0.59, 0.11])
    shown = np.median(image @ luma if image.ndim == 3 else image) / 255
    assert abs(artist.labeller.layer.get_color(1)[:3] @ luma - shown) > 0.5
