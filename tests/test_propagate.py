"""From strokes to a mask, on drawings whose right mask is known."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

import bass_rs
from bass_rs import propagate
from bass_rs._propagate import prepare


def noisy(values, sigma=6):
    return np.random.default_rng(0).normal(values, sigma).clip(0, 255).astype(np.uint8)


def cells(shape, count):
    """The cells around some seeds, from 1, and the seeds as marks."""
    side = (np.prod(shape) / count) ** (1 / len(shape))
    places = np.stack(np.meshgrid(*(np.arange(side / 2, n, side) for n in shape)), -1)
    places += np.random.default_rng(1).uniform(-side / 5, side / 5, places.shape)
    places = np.minimum(places.reshape(-1, len(shape)).astype(int), np.subtract(shape, 1))
    seeds = np.zeros(shape, np.int32)
    seeds[tuple(places.T)] = np.arange(1, len(places) + 1)
    return seeds[tuple(ndimage.distance_transform_edt(seeds == 0, return_indices=True)[1])], seeds


def walls(truth):
    return ndimage.grey_dilation(truth, 2) != ndimage.grey_erosion(truth, 2)


@pytest.fixture(scope="module")
def halves():
    truth = np.where(np.indices((60, 90))[1] < 25, 7, 200).astype(np.uint8)
    marks = np.zeros_like(truth)
    marks[5:20, 3], marks[40:55, 85] = 7, 200
    return noisy(np.where(truth == 7, 60, 160)), marks, truth


@pytest.mark.parametrize("shape", [(150, 200), (30, 50, 60)])
@pytest.mark.parametrize("bands", [1, 3, 5, 40])
def test_a_stroke_on_one_object_finds_all_that_look_like_it(shape, bands):
    offsets = np.indices(shape) % 25 - 12
    truth = np.where((offsets**2).sum(0) <= 64, 2, 1)
    marks, middle = np.zeros_like(truth), (12,) * (len(shape) - 1)
    marks[(*middle, slice(7, 18))], marks[(*middle[1:], 24)] = 2, 1
    colours = np.random.default_rng(bands).uniform(40, 90, (3, bands))
    colours[2] += 90
    found = propagate(noisy(colours[truth]), marks, channel_axis=-1)
    assert (found[truth == 2] == 2).mean() > 0.97
    assert (found[truth == 1] == 1).mean() > 0.99


@pytest.mark.parametrize(("shape", "count"), [((120, 150), 12), ((500, 600), 400), ((50,) * 3, 8)])
def test_outlines_part_objects_that_look_alike(shape, count):
    truth, marks = cells(shape, count)
    found = propagate(noisy(np.where(walls(truth), 40, 170)), marks)
    assert (found == truth)[~walls(truth)].mean() > 0.97


@pytest.mark.parametrize("colours", [np.arange(11)[:, None] * 25, noisy(np.full((11, 3), 128), 60)])
@pytest.mark.parametrize("sigma", [0, 3])
def test_patches_go_to_the_stroke_of_their_own_colour_among_many(colours, sigma):
    truth = np.random.default_rng(0).integers(1, 11, (12, 12)).repeat(32, 0).repeat(32, 1)
    marks = np.zeros_like(truth)
    for kind in range(1, 11):
        top, left = np.argwhere(truth == kind)[0]
        marks[top + 14 : top + 18, left + 10 : left + 22] = kind
    assert (propagate(noisy(colours[truth], sigma), marks) == truth).mean() > 0.97


@pytest.mark.parametrize("bands", [6, 12, 30])
@pytest.mark.parametrize("length", [128, 256])
def test_the_one_band_that_tells_the_classes_apart_is_found(bands, length):
    rng, truth = np.random.default_rng(0), 1 + (np.indices((256, 256)) // 64).sum(0) % 2
    image = ndimage.gaussian_filter(rng.normal(size=(256, 256, bands)), (4, 4, 0))
    image[..., -1] = rng.normal(truth, 0.03)
    marks = np.zeros_like(truth)
    marks[30, :length], marks[:length, 100] = truth[30, :length], truth[:length, 100]
    assert (propagate(image, marks, channel_axis=-1) == truth).mean() > 0.9


def test_a_texture_is_told_from_a_plain_area_of_the_same_mean():
    truth = 1 + (np.indices((160, 160)) // 40).sum(0) % 2
    marks = np.zeros_like(truth)
    marks[20, 8:32], marks[20, 48:72] = 1, 2
    assert (propagate(noisy(128, np.where(truth == 1, 2, 40)), marks) == truth).mean() > 0.9


@pytest.mark.parametrize("blur", [0, 1])
def test_a_dab_fills_each_cell_of_a_map_of_membranes(blur):
    rng, marks = np.random.default_rng(0), np.zeros((256, 256), int)
    marks.flat[rng.choice(marks.size, 80, replace=False)] = np.arange(1, 81)
    cells = marks[tuple(ndimage.distance_transform_edt(marks == 0, return_indices=True)[1])]
    membranes = ndimage.binary_dilation(bass_rs.borders(cells))
    organelles = 300 * ndimage.gaussian_filter(rng.normal(size=cells.shape), 3)
    image = rng.normal(np.where(membranes, 0, 100) + organelles, 10)
    found = propagate(image, marks, edges=ndimage.gaussian_filter(membranes * 1.0, blur).clip(0, 1))
    assert (found == cells)[~membranes].mean() > 0.98


def test_coloured_strokes_are_not_taken_for_a_volume(photograph):
    marks = np.zeros_like(photograph)
    marks[50, 20:60, 0] = marks[100, 200:240, 1] = 255
    with pytest.raises(ValueError, match=r"marks .* looks like colours"):
        propagate(photograph, marks)
    assert propagate(photograph, marks, channel_axis=None).shape == marks.shape


def test_edges_give_outlines_that_the_image_lacks():
    truth = np.where(np.indices((80, 120))[1] < 25, 1, 2)
    marks = np.zeros_like(truth)
    marks[30:50, 5], marks[30:50, 115] = 1, 2
    image = noisy(np.full(truth.shape, 128))
    assert (propagate(image, marks) == truth).mean() < 0.9
    assert (propagate(image, marks, edges=walls(truth)) == truth).mean() > 0.98


@pytest.mark.parametrize("seed", range(20))
def test_marked_pixels_keep_their_class_even_in_one_superpixel(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 30, rng.integers(2, 4)))
    marks = rng.integers(1, rng.choice([2, 3, 9, 500]), shape) * (rng.random(shape) < 0.3)
    marks.flat[0] = 1
    found, confidence = propagate(rng.random(shape), marks, n_segments=4, return_confidence=True)
    assert_array_equal(found[marks > 0], marks[marks > 0])
    assert np.isin(found, marks[marks > 0]).all()
    assert (confidence[marks > 0] == 1).all()
    assert ((confidence >= 0.25) & (confidence <= 1)).all()


@pytest.mark.parametrize("shape", [(90, 120), (20, 30, 120)])
@pytest.mark.parametrize("axis", [0, -1])
def test_a_superpixel_under_two_classes_is_divided_at_the_edge_between_them(shape, axis):
    place = np.indices(shape)
    truth, marks = 1 + (place[-1] >= 50), np.zeros(shape, int)
    marks.reshape(-1, 120)[3:7, 42], marks.reshape(-1, 120)[3, 52] = 1, 2
    squares = np.ravel_multi_index(tuple(place // 20), shape)
    image, marks, squares, truth = (
        np.moveaxis(each, -1, axis) for each in (noisy(60 * truth), marks, squares, truth)
    )
    is_whole = (squares == squares[marks == 2]) | (np.moveaxis(place[-1], -1, axis) // 20 != 2)
    assert_array_equal(propagate(image, marks, squares)[is_whole], truth[is_whole])


def test_short_strokes_on_both_sides_of_a_faint_edge_fill_both_sides():
    truth, marks = 1 + (np.indices((512, 512))[1] >= 200), np.zeros((512, 512), int)
    marks[100:104, 198], marks[100:103, 201] = 1, 2
    for seed in range(80):
        image = np.random.default_rng(seed).normal(20 * truth, 10)
        assert (propagate(image, marks) == truth).mean() > 0.99


def test_a_kept_canvas_forgets_how_earlier_strokes_divided_it(rgb):
    rng, shape = np.random.default_rng(0), rgb.shape[:2]
    mask = rng.random(shape) > 0.1
    unset = dict.fromkeys(["edges", "spacing", "background"])
    canvas = prepare(rgb, shape, None, mask=mask, channel_axis=-1, **unset)
    for share in 0.001, 0.05, 0.05, 0.001, 0.001:
        marks = rng.integers(1, 4, shape) * (rng.random(shape) < share)
        fresh = propagate(rgb, marks, mask=mask, return_confidence=True)
        assert_array_equal(canvas.fill(marks, True, None), fresh)
        assert_array_equal(canvas.fill(marks, True, None), fresh)


def test_the_rest_of_a_plain_superpixel_goes_to_the_nearest_mark():
    marks = np.array([[1, 2, 3, 4, 5, 5, 0, 0]])
    found = propagate(np.zeros(marks.shape), marks, np.zeros_like(marks))
    assert found.tolist() == [[1, 2, 3, 4, 5, 5, 5, 5]]
    found = propagate(np.zeros(marks.shape), [[1, 1, 1, 0, 0, 2, 0, 0]], np.zeros_like(marks))
    assert found.tolist() == [[1, 1, 1, 1, 2, 2, 2, 2]]


@pytest.mark.parametrize("classes", [2, 7])
def test_an_island_without_a_stroke_is_classed_by_its_looks(classes):
    rows, columns = np.indices((70, 20 * classes))
    truth = np.where(rows < 40, columns // 20, classes - 1 - columns // 20) + 1
    mask = (rows < 40) | ((rows > 45) & (columns % 20 > 3))
    marks = truth * ((rows // 10 == 1) & (columns % 20 == 10))
    found, confidence = propagate(noisy(30 * truth, 3), marks, mask=mask, return_confidence=True)
    assert_array_equal(found, truth * mask)
    assert_array_equal(confidence > 0, mask)


def test_left_out_pixels_get_no_class_and_their_marks_do_not_count(halves):
    image, marks, truth = halves
    gap = np.zeros(image.shape, bool)
    gap[25:35] = True
    marks = np.where(gap, 99, marks)
    for given in (
        {"image": image, "mask": ~gap},
        {"image": np.where(gap, np.nan, image)},
        {"image": np.ma.array(image, mask=gap)},
        {"image": image, "labels": np.where(gap, -1, bass_rs.segment(image))},
        {"image": image, "labels": ~gap * bass_rs.segment(image, start_label=1), "background": 0},
    ):
        assert_array_equal(propagate(marks=marks, **given), truth * ~gap)


def test_each_of_the_users_superpixels_gets_one_class(rgb):
    rows, columns = np.indices(rgb.shape[:2])
    labels = (rows // 9 * 1000 + columns % 56 // 7).astype(np.uint64) + 2**60  # In two pieces each.
    marks = np.zeros(labels.shape, int)
    marks[3, 3], marks[40, 50], marks[70, 20] = 1, 2, 3
    found = propagate(rgb, marks, labels)
    assert all(len(np.unique(found[labels == label])) == 1 for label in np.unique(labels))


@pytest.mark.parametrize("size", [{"area": 50}, {"n_segments": 70}])
def test_its_own_superpixels_are_those_of_segment(rgb, size):
    marks = np.zeros(rgb.shape[:2], int)
    marks[3, 3:30], marks[40, 50:60], marks[70, 20:90] = 1, 2, 3
    given = propagate(rgb, marks, bass_rs.segment(rgb, **size), return_confidence=True)
    assert_array_equal(propagate(rgb, marks, **size, return_confidence=True), given)


@pytest.mark.parametrize("dtype", ["u1", "i2", ">u2", "i4", "u4", "i8", "u8"])
def test_the_values_of_the_classes_have_no_effect(rgb, dtype):
    marks = np.zeros(rgb.shape[:2], int)
    marks[3, 3:30], marks[40, 50:60], marks[70, 20:90] = 1, 2, 3
    values = np.array([0, np.iinfo(dtype).max, 1, 77], dtype)
    found = propagate(rgb, np.asfortranarray(values[marks]))
    assert found.dtype == values.dtype.newbyteorder("=")
    assert_array_equal(found, values[propagate(rgb, marks)])


def test_masked_marks_are_not_drawn(halves):
    image, marks, truth = halves
    assert_array_equal(propagate(image, np.ma.masked_equal(marks - (marks == 0) * 5, -5)), truth)


def test_one_class_fills_the_image(halves):
    image, marks, _ = halves
    assert (propagate(image, marks * (marks == 7)) == 7).all()


def test_the_confidence_is_lowest_where_the_evidence_is_even():
    ramp = np.tile(np.linspace(40, 220, 200), (60, 1))
    marks = np.zeros(ramp.shape, int)
    marks[:, 3], marks[:, -4] = 1, 2
    confidence = propagate(noisy(ramp, 2), marks, return_confidence=True)[1].mean(0)
    assert 70 < confidence.argmin() < 130
    assert confidence.min() < 0.85 < 0.97 < min(confidence[:30].min(), confidence[-30:].min())


@pytest.mark.parametrize(
    ("change", "error", "text"),
    [
        (lambda marks: {"marks": 0 * marks}, ValueError, "marks has no strokes"),
        (lambda marks: {"mask": marks == 0}, ValueError, "all lie on left-out pixels"),
        (lambda marks: {"mask": marks < 0}, ValueError, "all lie on left-out pixels"),
        (lambda marks: {"marks": marks.T}, ValueError, r"marks must have .* \(60, 90\)"),
        (lambda marks: {"marks": np.dstack([marks] * 3)}, ValueError, "marks of shape"),
        (lambda marks: {"marks": marks[0]}, ValueError, "marks must have 2 or 3 axes"),
        (lambda marks: {"marks": marks / 1}, TypeError, "marks must be an array of integers"),
        (lambda marks: {"marks": None}, TypeError, "marks must be an array of integers"),
        (lambda marks: {"marks": marks.astype(int) - 1}, ValueError, "must not be negative"),
        (lambda marks: {"labels": marks, "area": 9}, ValueError, "either labels, or"),
        (lambda marks: {"labels": marks[1:]}, ValueError, "labels must have"),
        (lambda marks: {"background": 0}, ValueError, "labels is None"),
    ],
)
def test_an_error_names_the_cause(halves, change, error, text):
    image, marks, _ = halves
    with pytest.raises(error, match=text):
        propagate(**{"image": image, "marks": marks} | change(marks))


def test_the_limit_of_classes():
    marks = np.arange(10_100).reshape(101, 100)
    most = marks * (marks <= 10_000)
    assert_array_equal(propagate(marks, most)[most > 0], most[most > 0])
    with pytest.raises(ValueError, match="at most 10000 classes"):
        propagate(marks, marks)
