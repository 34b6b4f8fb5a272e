import itertools
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

import bass_rs
from bass_rs import testing
from bass_rs._inputs import images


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


@pytest.mark.parametrize("speed", [1, 2, 3, 9])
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


def test_ids_follow_a_fast_object_against_a_fast_pan():
    scene, face = data.coffee(), data.astronaut()[60:160, 170:270]
    frames = [scene[:, 24 * t : 24 * t + 400].copy() for t in range(7)]
    for t, frame in enumerate(frames):
        frame[40 + 8 * t :, 30 + 14 * t :][:100, :100] = face
    first, *_, last = bass_rs.track(frames)
    assert np.isin(last[88:188, 114:214], first[45:135, 35:125]).mean() > 0.8
    assert (first[260:, 144:] == last[260:, :-144]).mean() > 0.7


def test_no_superpixel_swells_under_a_long_pan():
    scene = data.rocket()[:200]
    frames = [scene[:, 2 * t : 2 * t + 240] for t in range(100)]
    *_, last = bass_rs.track(frames, 150)
    areas = [np.bincount(labels.ravel()) for labels in (last, bass_rs.segment(frames[-1], 150))]
    assert areas[0].max() < 2 * areas[1].max()


def test_ids_follow_a_pan_behind_a_mask():
    scene, (y, x) = data.coffee(), np.indices((400, 450))
    mask = (np.hypot(x - 225, y - 200) < 190) & (abs(x - 300) > 5)
    maps = list(bass_rs.track((scene[:, 4 * t : 4 * t + 450] for t in range(6)), 300, mask=mask))
    for labels in maps:
        testing.assert_valid_labels(labels, 300, mask=mask, allow_gaps=True)
    both = mask[:, 4:] & mask[:, :-4]
    assert np.mean([(a[:, 4:] == b[:, :-4])[both] for a, b in itertools.pairwise(maps)]) > 0.85


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_the_frames_of_a_scene_are_scaled_alike(dtype, monkeypatch):
    before = (data.coffee()[:200, :400] * [40.0, 90.0, 20.0]).astype(dtype)
    after = before.copy()
    after[:, 340:, 2] = 60_000  # By itself, this frame would have other principal components.
    channels, extract = [], images.Image.features

    def record(*arguments):
        features = extract(*arguments)
        channels.append(features.to_array()[:, :340])
        return features

    monkeypatch.setattr(images.Image, "features", record)
    first, second = bass_rs.track([before, after], 200)
    np.testing.assert_array_equal(*channels)
    assert second.min() <= first.max(), "a false cut"


@pytest.mark.parametrize("opening", [np.zeros((300, 400)), data.coffee()[:300, :400, 0] / 1e3])
def test_each_scene_has_its_own_scaling(opening):
    scene = data.camera()[:300, :400] * 50.0
    *_, before, after = bass_rs.track([opening, opening, scene])
    np.testing.assert_array_equal(after, bass_rs.segment(scene) + after.min())
    assert after.min() > before.max()


def test_narrow_frames_are_turned_as_for_segment():
    frames = [data.astronaut()[top : top + 400, 200:212] for top in (0, 3)]
    first, second = bass_rs.track(frames, 40)
    np.testing.assert_array_equal(first, bass_rs.segment(frames[0], 40))
    assert (first[3:] == second[:-3]).mean() > 0.85


@pytest.mark.parametrize("bands", [0, slice(None)], ids=["grey", "colour"])
def test_the_scaling_keeps_up_with_a_slow_fade_in(bands):
    scene = data.astronaut()[:256, 100:356, bands] * 200.0
    frames = [(scene * gain).astype(np.uint16) for gain in np.geomspace(0.02, 1, 30)]
    maps = list(bass_rs.track(frames, 100))
    assert np.mean([a == b for a, b in itertools.pairwise(maps)]) > 0.9
    assert all(b.min() <= a.max() for a, b in itertools.pairwise(maps)), "a false cut"
    tracked, fresh = (
        bass_rs.metrics.evaluate(labels, [], scene)["ev"]
        for labels in (maps[-1], bass_rs.segment(frames[-1], 100))
    )
    assert 1 - tracked < 1.2 * (1 - fresh)


def test_ids_do_not_wear_away_from_an_object_that_moves_by_odd_steps():
    scene, face = data.coffee(), data.astronaut()[30:190, 160:290]
    frames = [scene[:, 4 * t : 4 * t + 480].copy() for t in range(30)]
    for t, frame in enumerate(frames):
        frame[40 + 5 * t :, 30 + 9 * t :][:160, :130] = face
    first, *_, last = bass_rs.track(frames, 1000)
    assert np.isin(last[190:340, 296:416], first[40:200, 30:160]).mean() > 0.75


def test_frames_may_differ_in_dtype(photograph):
    before, after = bass_rs.track([photograph, photograph / 255])
    assert (before == after).mean() > 0.85


def test_a_blank_frame_is_a_cut_unless_it_follows_another(photograph):
    blank = np.zeros_like(photograph)
    maps = list(bass_rs.track([photograph, blank, blank, photograph]))
    assert [b.min() > a.max() for a, b in itertools.pairwise(maps)] == [True, False, True]


def test_a_cut_starts_afresh_with_new_ids():
    scenes = [data.coffee()[:300, :400], data.chelsea()[:, :400]]
    before, after = bass_rs.track(scenes)
    np.testing.assert_array_equal(after, bass_rs.segment(scenes[1]) + before.max() + 1)


@pytest.mark.parametrize("bars", [((0, 0), (150, 150)), ((220, 220), (0, 0))], ids=str)
def test_wide_bars_hide_no_cut(bars):
    scenes = [
        data.coffee()[:200, 200:340],
        data.coffee()[2:202, 203:343],
        data.chelsea()[:200, :140],
    ]
    maps = list(bass_rs.track(np.pad(scene, (*bars, (0, 0))) for scene in scenes))
    assert [b.min() > a.max() for a, b in itertools.pairwise(maps)] == [False, True]


def test_a_second_object_on_a_plain_ground_is_no_cut():
    before = np.zeros((200, 300, 3), np.uint8)
    before[90:110, 140:160] = 255
    after = before.copy()
    after[80:120, 130:170, 0] = 255
    first, second = bass_rs.track([before, after], 100)
    assert (first == second).mean() > 0.8


def test_a_change_of_exposure_is_no_cut():
    scene = data.chelsea()
    before, after = bass_rs.track([scene, (scene * 0.8).astype(np.uint8)])
    assert (before == after).mean() > 0.8


def test_a_lamp_that_enters_a_dim_scene_is_no_cut():
    dim = data.chelsea() // 5
    lit = dim.copy()
    lit[:, 380:] = 255
    before, after = bass_rs.track([dim, lit])
    assert np.isin(after[:, :360], before).mean() > 0.9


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


@pytest.fixture(scope="module")
def clips():
    """The first eleven frames of each clip, with the object's mask in the first and the last."""
    if not os.environ.get("VIDEO"):
        pytest.skip("set VIDEO to a folder of clips, each with JPEG frames and PNG masks")
    found = []
    for clip in sorted(path for path in Path(os.environ["VIDEO"]).iterdir() if path.is_dir()):
        paths = sorted(clip.glob("*.jpg"))[:11]
        masks = [Image.open(path.with_suffix(".png")).convert("L") for path in paths[::10]]
        found.append(([np.array(Image.open(path)) for path in paths], np.array(masks) > 0))
    return found


def test_ids_follow_real_objects(clips):
    overlaps = []
    for frames, (marked, truth) in clips:
        maps = list(bass_rs.track(frames, 1000))
        assert all(b.min() <= a.max() for a, b in itertools.pairwise(maps)), "a false cut"
        votes = np.bincount(maps[0].ravel(), np.where(marked, 1, -1).ravel())
        found = np.isin(maps[-1], np.flatnonzero(votes > 0))
        overlaps.append((found & truth).sum() / (found | truth).sum())
    assert np.mean(overlaps) > 0.57


def test_the_cuts_between_real_clips_are_found(clips):
    maps = bass_rs.track((frames[0][:480, :854] for frames, _ in clips), 1000)
    assert all(b.min() > a.max() for a, b in itertools.pairwise(maps))
