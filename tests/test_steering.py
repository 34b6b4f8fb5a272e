"""Edge maps, objects and limits on area: alone, together, and with a mask and a start."""

import math
import re
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage import segmentation

import bass_rs
from bass_rs import segment
from bass_rs.testing import (
    assert_consistent_statistics,
    assert_valid_labels,
    vector_level,
    vector_levels,
)
from tests.helpers.scenes import Scene

WAYS = ("edges", "within", "mask", "init", "min_area", "max_area")
MIXES = [mix for size in range(1, 7) for mix in combinations(WAYS, size)]


def areas(labels):
    return np.bincount(labels[labels >= 0])


def check(labels, count, options):
    """In pieces of any shape, the upper limit goes before the lower one and the count."""
    promises = {name: options.get(name) for name in ("mask", "within", "min_area", "max_area")}
    if "max_area" in options and options.keys() & {"mask", "within"}:
        count, promises["allow_leftovers"] = None, True
    assert_valid_labels(labels, count, **promises)


def steered(seed, mix):
    """An image, a count, and arguments that suit it."""
    scene = Scene(seed)
    options = scene.options(mix)
    pieces = scene.piece_areas(options)
    area = scene.random.uniform(8, 80)
    least = area * scene.random.uniform(0.1, 0.7) if "min_area" in mix else 1
    most = area * scene.random.uniform(1.4, 4) if "max_area" in mix else math.inf
    options |= {
        name: limit for name, limit in [("min_area", least), ("max_area", most)] if name in mix
    }
    possible = np.maximum(pieces // math.ceil(least), 1).sum()
    count = min(max(math.ceil(pieces.sum() / area), 1), possible)
    return scene.image, max(count, np.ceil(pieces / np.floor(most)).sum()), options


@pytest.mark.parametrize("mix", MIXES, ids="-".join)
def test_every_mix_keeps_the_promises(mix):
    for seed in range(2):
        image, count, options = steered([seed, MIXES.index(mix)], mix)
        fit = bass_rs.fit(image, count, **options)
        check(fit.labels, count, options)
        assert_consistent_statistics(fit)
        assert_array_equal(segment(image, count, **options), fit.labels)
        check(segment(image, count, adaptive=True, **options), None, options)
        for draw in bass_rs.sample(image, count, n_samples=2, burn_in=1, thinning=1, **options):
            check(draw, count, options)
            assert draw.max() == fit.labels.max()


@pytest.mark.parametrize("mix", [("edges",), ("within",), (), WAYS[:4]], ids="-".join)
def test_labels_depend_on_neither_threads_nor_vectors(photograph, mix):
    image = np.pad(photograph, ((0, 60), (0, 60), (0, 0)), "reflect")
    options = Scene(1, image.shape[:2]).options(mix, ["blobs"])
    options |= {} if len(mix) == 1 else {"min_area": 200, "max_area": 450}

    def results(threads):
        draws = bass_rs.sample(image, area=300, burn_in=0, thinning=1, threads=threads, **options)
        return segment(image, area=300, threads=threads, **options), next(draws)

    expected = results(1)
    for threads, level in enumerate(vector_levels(), 2):
        with vector_level(level):
            assert_array_equal(results(threads), expected)


def test_a_batch_is_steered_like_one_image():
    image, count, options = steered(3, WAYS)
    images = [image, image[::-1], image[:, ::-1]]
    expected = [segment(each, count, **options) for each in images]
    assert_array_equal(list(bass_rs.segment_many(images, count, threads=2, **options)), expected)


# Edge maps


@pytest.mark.parametrize("level", [0, 0.3, 1, True])
def test_a_constant_edge_map_changes_nothing(rgb, level):
    edges, mask = np.full(rgb.shape[:2], level), rgb[..., 0] > 60
    assert_array_equal(segment(rgb, 40, edges=edges), segment(rgb, 40))
    edges = np.where(mask, edges, np.nan)
    assert_array_equal(segment(rgb, 40, edges=edges, mask=mask), segment(rgb, 40, mask=mask))
    draws = [next(bass_rs.sample(rgb, 40, mask=mask, edges=each)) for each in (edges, None)]
    assert_array_equal(*draws)


def cells(shape, count, seed=0):
    """Cells around random points, and the blurred map of their borders."""
    empty = np.ones(shape, bool)
    empty.flat[np.random.default_rng(seed).choice(empty.size, count, replace=False)] = False
    nearest = ndimage.distance_transform_edt(empty, return_distances=False, return_indices=True)
    truth = np.ravel_multi_index(tuple(nearest), shape)
    return truth, ndimage.gaussian_filter(segmentation.find_boundaries(truth) * 0.99, 1)


def error(labels, *truths):
    return bass_rs.metrics.evaluate(labels, truths)["ue"]


def test_an_edge_map_leads_as_strongly_as_asked(photograph):
    truth, edges = cells(photograph.shape[:2], 20)
    plain, weak, usual = (
        segment(photograph, 200, edges=edges, priors=bass_rs.Priors(edge_strength=strength))
        for strength in (0, 0.1, 1)
    )
    assert_array_equal(plain, segment(photograph, 200))
    assert error(usual, truth) < error(weak, truth) < error(plain, truth)
    assert error(usual, truth) < error(plain, truth) / 4


def test_the_channels_decide_where_the_edge_map_is_silent():
    (seen, _), (told, edges) = cells((120, 240), 12, 1), cells((120, 240), 12, 2)
    edges[:, 120:] = 0
    image = np.random.default_rng(0).integers(0, 256, (seen.size, 3), np.uint8)[seen]
    labels = segment(image, 150, edges=edges)
    assert error(labels[:, 125:], seen[:, 125:]) < 0.01
    assert (
        error(labels[:, :115], told[:, :115])
        < error(segment(image, 150)[:, :115], told[:, :115]) / 2
    )


def strays(shape, column):
    """The pixels that a line of the edge map parts from the bulk of their superpixel."""
    beyond = np.indices(shape)[-1] - column
    labels = segment(np.zeros(shape), 100, edges=beyond == 0, channel_axis=None)
    left, right = (np.bincount(labels[side], minlength=100) for side in (beyond < 0, beyond > 0))
    return np.minimum(left, right).sum()


@pytest.mark.parametrize("column", range(100, 104))
def test_borders_settle_on_a_line_one_pixel_wide(column):
    assert strays((200, 200), column) == 0
    # In a volume, a few bulges are beyond the line's pull. The line has 1,200 voxels.
    assert strays((6, 200, 200), column) < 120


def test_an_edge_map_may_come_in_any_form(rgb):
    lines = cells(rgb.shape[:2], 9)[1] > 0.5
    expected = segment(rgb, 40, edges=lines.astype(np.float32))
    forms = [lines, lines.astype("u1"), lines.astype(">f8"), np.asfortranarray(lines, "f2")]
    for form in [*forms, lines.tolist(), np.ma.array(lines, mask=False)]:
        assert_array_equal(segment(rgb, 40, edges=form), expected)


def test_human_borders_serve_at_least_as_well_as_in_a_watershed(bsds500):
    errors = []
    for image, truths in bsds500[::3]:
        drawn = np.mean([segmentation.find_boundaries(truth) for truth in truths], 0)
        edges = ndimage.gaussian_filter(drawn, 1).clip(0, 1)
        flooded = segmentation.watershed(edges, 500)
        ours = segment(image, flooded.max(), edges=edges)
        errors.append([error(ours, *truths), error(flooded, *truths)])
    ours, watershed = np.mean(errors, 0)
    assert ours <= watershed


# Objects


def test_only_the_borders_of_within_matter(rgb):
    zones = np.unique(cells(rgb.shape[:2], 4)[0], return_inverse=True)[1].reshape(rgb.shape[:2])
    expected = segment(rgb, 40, within=zones)
    assert_valid_labels(expected, 40, within=zones)
    names = [
        np.array([-1, -2, 0, 1], "i1"),
        np.array([-(2**63), 2**63 - 1, 2**32, 0], ">i8"),
        np.array([2**64 - 1, 2**63, 1, 0], "u8"),
    ]
    forms = [each[zones] for each in names] + [np.ma.masked_equal(zones.astype("u1"), 2)]
    for form in forms:
        assert_array_equal(segment(rgb, 40, within=form), expected)


def test_a_superpixel_may_surround_an_object(rgb):
    spot = np.zeros(rgb.shape[:2], bool)
    spot[30:33, 50:53] = True
    labels = segment(rgb, 1, within=spot)
    assert_array_equal(labels == labels[31, 51], spot)
    assert labels.max() == 1


def test_superpixels_nest_in_coarser_ones(photograph):
    coarse = segment(photograph, 30)
    assert_valid_labels(segment(photograph, 300, within=coarse), 300, within=coarse)


# Sizes


def test_an_area_is_a_count_of_the_pixels_with_data(rgb):
    mask = rgb[..., 0] > 60
    assert_array_equal(segment(rgb, area=70), segment(rgb, 128))
    assert_array_equal(segment(rgb, 127.6), segment(rgb, 128))
    assert_array_equal(segment(rgb, area=70, mask=mask), segment(rgb, mask.sum() / 70, mask=mask))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("least", "most"), [(15, 150), (48, 75), (58, 62), (60, 60)])
def test_tight_limits_hold_at_the_exact_count(seed, least, most):
    scene = Scene(seed, (48, 60))
    options = scene.options(["edges", "init"][: seed % 3])
    labels = segment(scene.image, 48, min_area=least, max_area=most, **options)
    assert_valid_labels(labels, 48, min_area=least, max_area=most)


@pytest.mark.parametrize(("least", "most"), [(24, 36), (28, 32)])
def test_tight_limits_keep_the_count_among_scattered_gaps(photograph, least, most):
    for seed in range(40):
        mask = np.random.default_rng(seed).random((120, 150)) > 0.03
        mask &= (pieces := ndimage.label(mask)[0]) == pieces[mask][len(mask)]
        options = {"min_area": least, "max_area": most, "mask": mask}
        assert_valid_labels(segment(photograph[10:130, 10:160], 582, **options), 582, **options)


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize(("least", "most"), [(10, 40), (18, 22)])
def test_limits_hold_along_a_winding_path(photograph, width, least, most):
    y, x = np.indices((60, 60)) // width
    path = (y % 2 == 0) | (x == np.where(y % 4 == 1, 0, x.max()))
    limits = {"mask": path, "min_area": least, "max_area": most}
    assert_valid_labels(segment(photograph[:60, :60], area=20, **limits), path.sum() / 20, **limits)


def test_the_two_exceptions_to_min_area():
    mask = np.zeros((11, 20), bool)
    mask[5, :11] = mask[:, 5] = mask[:2, -2:] = True
    labels = segment(np.zeros(mask.shape), mask=mask, min_area=7, max_area=12)
    # Two arms of the cross are left alone.
    assert_valid_labels(labels, mask=mask, min_area=7, max_area=12, allow_leftovers=True)
    assert areas(labels)[labels[0, -1]] == 4


@pytest.mark.parametrize("limits", [{"min_area": 400}, {"max_area": 9}, {"min_area": 10**6}])
def test_the_default_count_gives_way_to_the_limits(rgb, limits):
    assert_valid_labels(segment(rgb, **limits), **limits)


@pytest.mark.parametrize("function", [segment, bass_rs.fit, bass_rs.sample])
@pytest.mark.parametrize(("count", "named"), [(44, "max_area"), (90, "min_area")])
def test_a_contradiction_is_refused_with_the_range(rgb, function, count, named):
    with pytest.raises(ValueError, match=f"contradicts {named}.* from 45 to 89$"):
        function(rgb, count, min_area=100, max_area=200)


@pytest.mark.parametrize("seed", range(9))
def test_the_range_that_a_refusal_names_would_do(seed):
    scene = Scene(seed, (40, 50))
    options = scene.options([["mask"], ["within"], []][seed % 3], ["blobs"])
    options |= {"min_area": 20, "max_area": 70}
    with pytest.raises(ValueError, match="contradicts") as refusal:
        segment(scene.image, 2000, **options)
    fewest, most = map(int, re.findall(r"from (\d+) to (\d+)", str(refusal.value))[0])
    for count in (fewest, most):
        check(segment(scene.image, count, **options), count, options)
    for count in (fewest - 1, most + 1):
        with pytest.raises(ValueError, match="contradicts"):
            segment(scene.image, count, **options)


def test_wide_limits_cost_little_accuracy(bsds500):
    errors = []
    for image, truths in bsds500[::2]:
        mean = image[..., 0].size / 500
        limited = segment(image, 500, min_area=mean / 4, max_area=2.5 * mean)
        assert limited.max() == 499
        assert mean / 4 <= areas(limited).min() <= areas(limited).max() <= 2.5 * mean
        errors.append([error(limited, *truths), error(segment(image, 500), *truths)])
    limited, plain = np.mean(errors, 0)
    assert limited <= 1.1 * plain


@pytest.mark.parametrize(
    "function", [segment, lambda image, **options: list(bass_rs.segment_many([image], **options))]
)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_segments": 5, "area": 9}, "either n_segments or area"),
        ({"area": 9, "min_area": 10, "max_area": 20}, "area must be from 10 to 20"),
        ({"min_area": 10, "max_area": 9}, "min_area must be at most max_area"),
        ({"max_area": 0.5}, "max_area must be from 1"),
        ({"edges": np.eye(9) * 255}, "edges must be from 0 to 1, got 255"),
        ({"edges": np.eye(9) * np.nan}, "edges must be from 0 to 1"),
        ({"edges": np.eye(8)}, "edges must have the height and width"),
        ({"within": np.eye(8, dtype=int)}, "within must have the height and width"),
        ({"within": np.eye(9)}, "within must be an array of integers"),
    ],
)
def test_bad_steering_is_refused(function, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        function(np.eye(9), **options)
