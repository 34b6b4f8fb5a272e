import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bass_rs import metrics


def neighbours(cells, y, x):
    return [cells.get(place) for place in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1))]


def boundary(cells):
    return {p for p, label in cells.items() if set(neighbours(cells, *p)) - {label, None}}


def groups(cells):
    return [{p for p in cells if cells[p] == label} for label in set(cells.values())]


@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from([-1, 0]), st.integers(0, 10**6))
def test_every_measure_equals_its_definition(height, width, least, seed):
    rng = np.random.default_rng(seed)
    labels, *truths = rng.integers(least, 3, (3, height, width))
    labels[0, 0] = truths[0][0, 0] = truths[1][0, 0] = 2**62
    image = rng.random((height, width, 2))
    cells = {p: label for p, label in np.ndenumerate(labels) if label >= 0}

    by_truth = []
    for truth in truths:
        known = {p: truth[p] for p in cells if truth[p] >= 0}
        regions, segments = [r & known.keys() for r in groups(cells)], groups(known)
        right = sum(max(len(r & s) for s in segments) for r in regions)
        leaked = sum(min(len(r & s), len(r - s)) for r in regions for s in segments)
        found = [p in boundary(cells) for p in boundary(known)] or [True]
        by_truth.append((right / len(known), leaked / len(known), np.mean(found)))
    expected = dict(zip(("asa", "ue", "br"), np.mean(by_truth, 0), strict=True))
    within, expected["co"] = 0, 0
    for region in groups(cells):
        within += np.var([image[p] for p in region], 0).sum() * len(region)
        perimeter = sum(other != cells[p] for p in region for other in neighbours(cells, *p))
        expected["co"] += 4 * math.pi * len(region) ** 2 / perimeter**2 / len(cells)
    total = image[labels >= 0].var(0).sum() * len(cells)
    expected["ev"] = 1 - within / total if total else 1
    expected |= {"k": len(groups(cells)), "cd": len(boundary(cells)) / len(cells)}
    assert metrics.evaluate(labels, truths, image) == pytest.approx(expected)


@pytest.mark.parametrize(("shift", "recall"), [(5, 1.0), (6, 0.5), (7, 0.0)])
def test_the_tolerance_follows_the_diagonal(shift, recall):
    columns = np.arange(2000)[None]
    assert metrics.evaluate(columns > 900, columns > 900 + shift)["br"] == recall


@given(st.integers(0, 12), st.integers(1, 30), st.integers(0, 99))
def test_dilation_agrees_with_scipy(radius, height, seed):
    marks = np.random.default_rng(seed).random((height, 25)) < 0.01
    expected = ndimage.maximum_filter(marks, 2 * radius + 1, mode="constant")
    assert np.array_equal(metrics._dilate(marks, radius), expected)


def test_truths_may_be_one_map_or_several_in_any_container():
    labels, truth = [[0, 0, 1], [0, 2, 1]], [[0, 1, 1], [0, 0, 1]]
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
