import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

import bass_rs
from bass_rs import testing


def noisy(image, rng):
    return (image + rng.normal(0, 2, image.shape)).round().clip(0, 255).astype(np.uint8)


def assert_no_id_returns(maps):
    retired, last = set(), set()
    for labels in maps:
        ids = set(np.unique(labels)) - {-1}
        assert not ids & retired
        retired, last = retired | (last - ids), ids


@given(testing.images(max_side=60), st.integers(1, 40), st.data())
def test_every_frame_keeps_the_promises(image, count, data):
    steps = data.draw(st.lists(st.integers(-9, 9), min_size=2, max_size=4))
    masks = [data.draw(st.none() | testing.masks(image.shape[:2])) for _ in steps]
    frames = [np.roll(image, step, 1).astype(float) for step in steps]
    for frame, mask in zip(frames, masks, strict=True):
        if mask is not None:
            frame[~mask] = np.nan
    maps = list(bass_rs.track(frames, count))
    for labels, mask in zip(maps, masks, strict=True):
        testing.assert_valid_labels(labels, count, mask=mask, allow_gaps=True)
    assert_no_id_returns(maps)


def test_ids_stay_on_a_still_scene():
    rng, scene = np.random.default_rng(0), data.chelsea()
    maps = list(bass_rs.track(noisy(scene, rng) for _ in range(8)))
    assert np.mean([a == b for a, b in itertools.pairwise(maps)]) >= 0.9


@pytest.mark.parametrize("speed", [2, 3, 9])
def test_ids_follow_a_pan(speed):
    scene = data.coffee()
    maps = list(bass_rs.track(scene[:, speed * t : speed * t + 450] for t in range(12)))
    assert np.mean([a[:, speed:] == b[:, :-speed] for a, b in itertools.pairwise(maps)]) >= 0.8
    assert_no_id_returns(maps)


def test_ids_follow_an_object_and_stay_on_its_background():
    def frame(t):
        image = data.coffee()
        image[120:280, 60 + 6 * t : 220 + 6 * t] = data.astronaut()[40:200, 140:300]
        return image

    maps = list(bass_rs.track(map(frame, range(11))))
    assert (maps[0][120:280, 60:220] == maps[10][120:280, 120:280]).mean() > 0.6
    assert (maps[0][:, 320:] == maps[10][:, 320:]).mean() > 0.7


def test_a_cut_starts_afresh_with_new_ids():
    scenes = [data.coffee()[:300, :400], data.chelsea()[:, :400]]
    before, after = bass_rs.track(scenes)
    np.testing.assert_array_equal(after, bass_rs.segment(scenes[1]) + before.max() + 1)


def test_a_change_of_exposure_is_no_cut():
    scene = data.chelsea()
    before, after = bass_rs.track([scene, (scene * 0.8).astype(np.uint8)])
    assert (before == after).mean() > 0.8


def test_ids_do_not_depend_on_threads_or_vectors(photograph):
    frames = [photograph[t:, 3 * t :][:240, :240] for t in range(4)]
    expected = list(bass_rs.track(frames, 200, threads=1))
    for threads, level in enumerate(testing.vector_levels(), start=2):
        with testing.vector_level(level):
            np.testing.assert_array_equal(
                list(bass_rs.track(frames, 200, threads=threads)), expected
            )


def test_frames_are_read_as_results_are_asked_for(photograph):
    frames = iter([photograph] * 3)
    next(bass_rs.track(frames))
    assert len(list(frames)) == 2


def test_a_frame_of_another_size_is_named(photograph):
    with pytest.raises(ValueError, match=r"\(256, 256\).*frame 1 has \(100, 256\)"):
        list(bass_rs.track([photograph, photograph[:100]]))


def test_running_out_of_ids_is_an_error(photograph):
    with pytest.raises(ValueError, match="start_label"):
        list(bass_rs.track([photograph], 10, start_label=2**31 - 5))
