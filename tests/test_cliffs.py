"""Ordinary inputs on which a small change of the count, or a flip, must not spoil the result."""

from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import color, data, filters, measure

import bass_rs
from bass_rs import segment
from bass_rs.testing import assert_valid_labels

WORDS = ["pack", "my", "box", "with", "five", "dozen", "liquor", "jugs", "38", "Sphinx", "Quartz"]


def painted(labels, truth):
    """Each superpixel filled with the class that most of its pixels have."""
    classes = int(truth.max()) + 1
    cells = labels.ravel() * classes + truth.ravel()
    votes = np.bincount(cells, minlength=(labels.max() + 1) * classes)
    return votes.reshape(-1, classes).argmax(axis=1)[labels]


def error(labels, truth):
    return float(np.mean(painted(labels, truth) != truth))


def jaccard(found, truth):
    return float(np.sum(found & truth) / np.sum(found | truth))


def overlap(labels, objects):
    return jaccard(painted(labels, objects) == 1, objects)


def noisy(image, deviation, seed=7):
    return np.random.default_rng(seed).normal(image, deviation)


def clouds(shape, blur, seed):
    """Smooth noise with a deviation of 1."""
    values = ndimage.gaussian_filter(noisy(np.zeros(shape), 1, seed), blur)
    return (values - values.mean()) / values.std()


def distances(shape, pitch, scales=1):
    """The distance to the middle of each pixel's cell, in a lattice of cells of that pitch."""
    offsets = np.moveaxis(np.indices(shape), 0, -1) % pitch - np.divide(pitch, 2) + 0.4
    return np.linalg.norm(offsets * scales, axis=-1)


def page(size=18):
    """Clean, anti-aliased text, and where its ink is."""
    rng, paper = np.random.default_rng(size), Image.new("RGB", (400, 300), (250, 248, 240))
    text = "\n".join(" ".join(rng.choice(WORDS, 16)) for _ in range(220 // size))
    font = ImageFont.load_default(size)
    ImageDraw.Draw(paper).multiline_text((6, 6), text, (15, 15, 30), font, spacing=size // 3)
    image = np.array(paper)
    return image, image[..., 1] < 132


def photograph():
    """A photograph, and which of three ranges of tone each pixel is in."""
    image = data.coffee()[::2, ::2]
    tones = ndimage.gaussian_filter(color.rgb2gray(image), 1)
    return image, np.digitize(tones, filters.threshold_multiotsu(tones))


def drawing():
    """Flat shapes with thin outlines, anti-aliased, and the colour that each pixel has most of."""
    rng, canvas = np.random.default_rng(3), Image.new("L", (960, 720))
    pen = ImageDraw.Draw(canvas)
    for number in range(24):
        corner = rng.integers(0, (800, 600))
        box = [*corner, *corner + rng.integers(60, 260, 2)]
        (pen.ellipse if number % 2 else pen.rectangle)(box, 2 + number % 4, outline=1, width=7)
    palette = [(255,) * 3, (0,) * 3, (220, 60, 50), (60, 160, 80), (50, 90, 200), (240, 200, 60)]
    classes = np.array(canvas)
    shares = (
        np.eye(len(palette), dtype=np.float32)[classes].reshape(240, 3, 320, 3, -1).mean((1, 3))
    )
    return (shares @ palette).round().astype(np.uint8), shares.argmax(axis=2)


def noisy_volume(shape=(48, 56, 56), step=1):
    """Blobs whose contrast equals the noise. A step thins the planes."""
    blobs = (clouds(shape, 4, seed=5) > 0)[::step]
    return noisy(blobs, 1), blobs


# Each kind of input, with the largest and the smallest mean area of its scan.
SCANS = {photograph: (600, 20), page: (600, 20), drawing: (600, 20), noisy_volume: (400, 25)}


@cache
def scan(make):
    """Counts 4% apart, the error at each, and the error after a flip along each axis in turn."""
    image, truth = make()
    first, last = truth.size / np.array(SCANS[make])
    counts = np.exp(np.arange(np.log(first), np.log(last), np.log(1.04))).round().astype(int)
    axis = -1 if image.ndim > truth.ndim else None

    def flipped_error(count, axes):
        labels = segment(np.flip(image, axes), count, channel_axis=axis)
        return error(labels, np.flip(truth, axes))

    upright = [flipped_error(count, ()) for count in counts]
    flipped = [flipped_error(count, turn % truth.ndim) for turn, count in enumerate(counts)]
    return counts, np.array(upright), np.array(flipped)


def assert_no_cliff(counts, errors, references):
    cliffs = [
        f"{count}: {found:.4f} against {reference:.4f}"
        for count, found, reference in zip(counts, errors, references, strict=True)
        if found > 1.2 * reference + 0.002
    ]
    assert not cliffs, ", ".join(cliffs)


@pytest.mark.parametrize("make", SCANS)
def test_more_superpixels_are_never_much_worse(make):
    counts, errors, _ = scan(make)
    assert_no_cliff(counts, errors, np.minimum.accumulate(errors))


@pytest.mark.parametrize("make", SCANS)
def test_a_flip_is_never_much_worse(make):
    counts, *both = scan(make)
    assert_no_cliff(counts, np.max(both, axis=0), np.min(both, axis=0))


@pytest.mark.parametrize("size", [15, 21, 28])
def test_clean_text_is_not_taken_for_noise(size):
    image, ink = page(size)
    counts = (400, 480, 560, 800, 1200, 2400)
    found = np.array([overlap(segment(image, count), ink) for count in counts])
    assert (found > 0.8 * np.maximum.accumulate(found)).all(), found.round(2)


@pytest.mark.parametrize("flip", [np.flipud, np.fliplr, lambda array: array.swapaxes(0, 1)])
def test_text_is_found_whichever_way_it_lies(flip):
    image, ink = page(21)
    found = overlap(segment(image, 800), ink), overlap(segment(flip(image), 800), flip(ink))
    assert min(found) > 0.8 * max(found)


def test_a_scan_of_handwriting_loses_nothing_to_more_superpixels():
    image, counts = data.text().astype(float), np.arange(400, 800, 25)

    def unexplained(labels):
        means = ndimage.mean(image, labels, np.arange(labels.max() + 1))
        return np.var(image - means[labels]) / image.var()

    found = np.array([unexplained(segment(image, count)) for count in counts])
    assert (found < 1.2 * np.minimum.accumulate(found)).all(), found.round(3)


@pytest.mark.parametrize(("step", "areas"), [(1, (140, 128, 116)), (4, (38, 33, 28))])
def test_smaller_supervoxels_are_no_worse_in_noise(step, areas):
    volume, blobs = noisy_volume((80, 72, 72), step)
    found = np.array([error(segment(volume, area=a, spacing=(step, 1, 1)), blobs) for a in areas])
    assert (found < 1.2 * np.minimum.accumulate(found)).all(), found.round(4)


@pytest.mark.parametrize("area", [22, 27, 36])
@pytest.mark.parametrize(("width", "contrast"), [(2, 7), (3, 5)])
def test_thin_rings_that_stand_clear_of_the_noise_are_found(width, contrast, area):
    rings = np.abs(distances((260, 260), 260) % 56 - 28) < width / 2
    assert overlap(segment(noisy(contrast * rings, 1), area=area), rings) > 0.7


@pytest.mark.parametrize(("contrast", "least"), [(12, 0.9), (7, 0.6)])
def test_small_beads_that_stand_clear_of_the_noise_are_found(contrast, least):
    beads = distances((60, 60, 90), 30) <= 2.5
    labels = segment(noisy(contrast * beads, 1), area=1000, channel_axis=None)
    assert overlap(labels, beads) > least


def test_supervoxels_are_not_shredded_inside_textured_nuclei():
    shape = (56, 130, 195)
    nuclei = distances(shape, (56, 65, 65), (1.6, 1, 1)) < 26
    chromatin = nuclei * (100 + 25 * clouds(shape, 1.5, seed=2))
    volume = noisy(ndimage.gaussian_filter(chromatin, 0.7), 6)
    middle = segment(volume, area=4600, channel_axis=None)[28]
    pieces = measure.label(middle, background=-1, connectivity=1).max()
    pieces_each = float(pieces / len(np.unique(middle)))
    covered = float(bass_rs.borders(middle)[nuclei[28]].mean())
    assert pieces_each < 2.2, covered
    assert covered < 0.36


@pytest.mark.parametrize("area", [50, 70, 100, 140, 200, 280, 400])
def test_a_flat_sea_has_no_crumbs(area):
    areas = np.bincount(segment(np.full((500, 640), 90, np.uint8), area=area).ravel())
    assert float(np.mean(areas < area / 4)) < 0.05


@pytest.mark.parametrize("slope", [(1, 0), (0, 1), (0.8, 0.6)])
def test_a_smooth_sky_has_no_slivers(slope):
    height = np.tensordot(slope, np.indices((240, 300)), 1)[..., None] / 400
    sky = ((70, 110, 200) + height * (130, 110, 40)).astype(np.uint8)
    regions = measure.regionprops(segment(sky, area=130) + 1)
    elongations = [each.axis_major_length / max(each.axis_minor_length, 1) for each in regions]
    assert float(np.median(elongations)) < 5


@pytest.mark.parametrize("count", range(4, 12))
def test_a_few_superpixels_keep_flat_colours_apart(count):
    rows, columns = np.indices((451, 520))
    panes = rows // 226 + 2 * (columns // 261)
    flag = np.uint8([(230, 20, 30), (250, 220, 0), (10, 10, 10), (20, 60, 220)])[panes]
    assert error(segment(flag, count), panes) < 0.0005


def test_eight_supervoxels_keep_eight_flat_blocks_apart():
    blocks = np.arange(8).reshape(2, 2, 2).repeat([11, 12], 0).repeat(9, 1).repeat([13, 12], 2)
    assert error(segment(noisy(blocks, 0.007), 8, channel_axis=None), blocks) < 0.01


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("area", [30, 60, 120])
def test_borders_do_not_favour_even_rows_or_columns(area, axis):
    """A photograph may favour them itself, so each is also cropped by one line."""

    def odd_and_even(image):
        line = (np.diff(segment(image, area=area), axis=axis) != 0).mean(axis=1 - axis)
        return np.array([line[1::2].mean(), line[::2].mean()])

    for image in (data.astronaut(), data.chelsea()):
        odd, even = odd_and_even(image) + odd_and_even(image[1:, 1:])
        assert max(odd / even, even / odd) < 1.3


@pytest.mark.parametrize(("least", "most"), [(100, 200), (210, 420)])
@pytest.mark.parametrize("load", [data.camera, data.moon, data.coins])
def test_min_area_holds_in_ragged_objects_wherever_it_can(load, least, most):
    image = load()[:300, :380]
    limits = {"within": image > np.median(image), "min_area": least, "max_area": most}
    assert_valid_labels(segment(image, area=least / 0.7, **limits), **limits, allow_leftovers=True)


@pytest.mark.parametrize("missing", [0.03, 0.1, 0.25])
@pytest.mark.parametrize("count", [40, 150])
def test_no_superpixel_encloses_another_in_a_speckled_mask(count, missing):
    image = data.coffee()
    mask = np.random.default_rng(count).random(image.shape[:2]) > missing
    assert_valid_labels(segment(image, count, mask=mask), count, mask=mask)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_sharp_objects_keep_their_ids_on_a_still_scene(noise):
    objects = clouds((220, 280), 5, seed=4) > 1
    first, *_, last = bass_rs.track([noisy(objects, noise, seed) for seed in range(12)], 280)
    ids = first[painted(first, objects) == 1]
    assert jaccard(np.isin(last, ids), objects) > 0.95


@pytest.mark.parametrize("load", [data.astronaut, data.chelsea, data.coffee])
def test_an_enlarged_photograph_is_not_cut_by_tone_like_a_drawing(load):
    image = np.array(Image.fromarray(load()).resize((1600, 1600), Image.BICUBIC))
    assert bass_rs.fit(noisy(image, 1).clip(0, 255).astype(np.uint8), 50).history[-1].splits == 0


@pytest.mark.parametrize("area", [26, 50, 100])
def test_small_superpixels_cross_no_sharp_edge_in_slight_noise(area):
    boxes = np.zeros((80, 110), int)
    boxes[10:35, 10:45] = boxes[45:70, 60:100] = 1
    discs = (((np.indices((160, 200)) % 45 - 22) ** 2).sum(0) < 190).astype(int)
    for seed in range(30):
        for truth, deviation in (boxes, 5), (discs, 2):
            image = np.random.default_rng(seed).normal(100 * truth, deviation)
            assert error(segment(image, area=area), truth) == 0
