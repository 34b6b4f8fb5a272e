import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import ndimage

from bass_rs import metrics


def neighbours(cells, *place):
    """The labels before it along each axis, then those after it."""
    return [
        cells.get((*place[:axis], at + step, *place[axis + 1 :]))
        for step in (-1, 1)
        for axis, at in enumerate(place)
    ]


def boundary(cells):
    return {p for p, label in cells.items() if set(neighbours(cells, *p)) - {label, None}}


def groups(cells):
    return [{p for p in cells if cells[p] == label} for label in set(cells.values())]


shapes = hnp.array_shapes(min_dims=2, max_dims=3, max_side=7)


@given(shapes, st.booleans(), st.sampled_from([-1, 0]), st.integers(0, 10**6))
def test_every_measure_equals_its_definition(shape, has_spacing, least, seed):
    rng = np.random.default_rng(seed)
    labels, *truths = rng.integers(least, 3, (3, *shape))
    labels.flat[0] = truths[0].flat[0] = truths[1].flat[0] = 2**62
    image = rng.random((*shape, 2))
    steps = rng.uniform(0.2, 0.9, len(shape)) if has_spacing else np.ones(len(shape))
    cells = {p: label for p, label in np.ndenumerate(labels) if label >= 0}

    by_truth, contour = [], boundary(cells)
    for truth in truths:
        known = {p: truth[p] for p in cells if truth[p] >= 0}
        regions, segments = [r & known.keys() for r in groups(cells)], groups(known)
        right = sum(max(len(r & s) for s in segments) for r in regions)
        leaked = sum(min(len(r & s), len(r - s)) for r in regions for s in segments)
        found = [p in contour for p in boundary(known)] or [True]
        by_truth.append((right / len(known), leaked / len(known), np.mean(found)))
    expected = dict(zip(("asa", "ue", "br"), np.mean(by_truth, 0), strict=True))
    within, expected["co"] = 0, 0
    for region in groups(cells):
        within += np.var([image[p] for p in region], 0).sum() * len(region)
        size, faces = len(region) * steps.prod(), np.tile(steps.prod() / steps, 2)
        surface = sum(
            faces @ [other != cells[p] for other in neighbours(cells, *p)] for p in region
        )
        # Over the size of the disc or the ball that has the same surface.
        disc, ball = surface**2 / (4 * math.pi), 4 / 3 * math.pi * (surface / 4 / math.pi) ** 1.5
        roundness = size / disc if len(shape) == 2 else (size / ball) ** 2
        expected["co"] += roundness * len(region) / len(cells)
    total = image[labels >= 0].var(0).sum() * len(cells)
    expected["ev"] = 1 - within / total if total else 1
    expected |= {"k": len(groups(cells)), "cd": len(contour) / len(cells)}
    found = metrics.evaluate(labels, truths, image, spacing=steps if has_spacing else None)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(("shift", "recall"), [(5, 1.0), (6, 0.5), (7, 0.0)])
def test_the_tolerance_follows_the_diagonal(shift, recall):
    columns = np.arange(2000)[None]
    assert metrics.evaluate(columns > 900, columns > 900 + shift)["br"] == recall


@pytest.mark.parametrize(("thickness", "recall"), [(1, 1.0), (4, 0.5), (20, 0.0)])
def test_the_tolerance_is_a_length_in_space(thickness, recall):
    planes = np.indices((6, 1, 2000))[0]
    assert metrics.evaluate(planes > 1, planes > 3, spacing=(thickness, 1, 1))["br"] == recall


@given(hnp.array_shapes(min_dims=2, max_dims=3, max_side=30), st.integers(0, 99))
def test_dilation_agrees_with_scipy(shape, seed):
    rng = np.random.default_rng(seed)
    marks, radii = rng.random(shape) < 0.01, rng.integers(13, size=len(shape))
    expected = ndimage.maximum_filter(marks, 2 * radii + 1, mode="constant")
    assert np.array_equal(metrics._dilate(marks, radii.tolist()), expected)


@pytest.mark.parametrize("is_volume", [False, True])
def test_truths_may_be_one_map_or_several_in_any_container(is_volume):
    labels, truth = [[0, 0, 1], [0, 2, 1]], [[0, 1, 1], [0, 0, 1]]
    if is_volume:
        labels, truth = [labels, truth], [truth, labels[::-1]]
    forms = (np.array(truth), list(np.array(truth)), [truth], np.array([truth, truth]))
    assert all(metrics.evaluate(labels, f) == metrics.evaluate(labels, truth) for f in forms)
    assert list(metrics.evaluate(labels, [])) == ["k", "co", "cd"]
    with pytest.raises(ValueError, match="truths"):
        metrics.evaluate(labels, [[0, 1]])


def test_explained_variation_takes_each_band_where_it_has_values():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=(20, 20))
    image = np.ma.array(rng.random((20, 20, 3)) + labels[..., None] + [0, 1e6, 0])
    image[rng.random(image.shape) < [0.3, 0.5, 1]] = image[labels == 0, 1] = np.ma.masked

    def squares(values):
        return ((values - values.mean(0)) ** 2).sum()

    within = sum(squares(image[labels == label]) for label in range(4))
    found = metrics.evaluate(labels, [], image.filled(np.nan))["ev"]
    assert found == pytest.approx(1 - within / squares(image.reshape(-1, 3)))


def test_an_empty_map_scores_nan():
    scores = metrics.evaluate([[0, 0]], [[0, 1]], [[1, 2]], background=0)
    assert scores["k"] == 0
    assert all(math.isnan(scores[name]) for name in ("asa", "ue", "ev", "co", "cd"))
