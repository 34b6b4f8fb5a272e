import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from skimage import graph as skimage_graph
from skimage import measure, segmentation

from bass_rs import _core
from bass_rs._graph import region_graph

shapes = st.tuples(st.integers(1, 7), st.integers(1, 70))
label_maps = hnp.arrays(np.int64, shapes, elements=st.sampled_from([-1, 0, 1, 2, 5, 2**62]))
real_dtypes = st.sampled_from(["?", "u1", "i1", ">u2", "i2", "i4", "u8", "f2", "f4", ">f8"])


@given(label_maps, real_dtypes, st.integers(1, 6), st.sampled_from([None, 0]), st.integers(0, 99))
def test_every_table_equals_a_recount(labels, dtype, bands, background, seed):
    rng = np.random.default_rng(seed)
    cube = rng.uniform(0, 120, (bands, *labels.shape)).astype(dtype)
    mask = rng.random(labels.shape) < 0.8
    graph = region_graph(labels, cube, background=background, mask=mask, channel_axis=0)

    ids = sorted(set(labels.flat) - {-1, background})
    assert graph.ids.tolist() == ids
    sides = Counter()
    for view in (labels, labels.T):
        for a, b in zip(view[1:].flat, view[:-1].flat, strict=True):
            if a != b and a in ids and b in ids:
                sides[tuple(sorted([ids.index(a), ids.index(b)]))] += 1
    found = zip(map(tuple, graph.edges.tolist()), graph.border_lengths.tolist(), strict=True)
    assert list(found) == sorted(sides.items())
    assert graph.means.shape == graph.stds.shape == (len(ids), bands)
    for row, label in enumerate(ids):
        places = np.argwhere(labels == label)
        assert graph.areas[row] == len(places)
        assert np.allclose(graph.centroids[row], places.mean(0))
        assert graph.boxes[row].tolist() == [*places.min(0), *places.max(0) + 1]
        values = cube[:, (labels == label) & mask].astype(float)
        expected = (values.mean(1), values.std(1)) if values.size else np.nan
        assert np.allclose((graph.means[row], graph.stds[row]), expected, equal_nan=True)


def test_agrees_with_scikit_image(photograph):
    labels = segmentation.slic(photograph, 150, start_label=1)
    graph = region_graph(labels, photograph)
    theirs, ours = skimage_graph.rag_mean_color(photograph, labels, 1), graph.to_networkx()
    assert set(map(frozenset, ours.edges)) == set(map(frozenset, theirs.edges))
    for region in measure.regionprops(labels, photograph.astype(float)):
        node = ours.nodes[region.label]
        assert np.allclose(node["mean"], theirs.nodes[region.label]["mean color"])
        assert np.allclose(node["std"], region.image_intensity[region.image].std(0))
        assert np.allclose(node["centroid"], region.centroid)
        assert (node["area"], tuple(node["box"])) == (region.area, region.bbox)


def test_a_large_offset_costs_no_precision():
    rng = np.random.default_rng(0)
    labels, noise = rng.integers(3, size=(300, 300)), rng.integers(64, size=(300, 300)) / 64
    plain, shifted = region_graph(labels, noise), region_graph(labels, noise + 1e12)
    assert np.allclose(shifted.stds, plain.stds, rtol=1e-12)
    assert not region_graph(labels, np.full(labels.shape, 0.1)).stds.any()


def test_pixels_without_data_count_in_the_shape_alone():
    graph = region_graph([[0, 0, 0, 1]], [[2, np.nan, 4, np.inf]])
    assert graph.areas.tolist() == [3, 1]
    assert np.array_equal(graph.means, [[3], [np.nan]], equal_nan=True)
    assert np.array_equal(graph.stds, [[1], [np.nan]], equal_nan=True)


def test_threads_and_vector_width_change_no_bit():
    rng = np.random.default_rng(0)
    labels, image = rng.integers(200, size=(400, 300)), rng.normal(size=(400, 300, 2))
    results = set()
    try:
        for threads, level in enumerate(_core.vector_levels(), start=1):
            _core.force_vector_level(level)
            results.add(pickle.dumps(region_graph(labels, image, threads=threads)))
    finally:
        _core.force_vector_level(None)
    assert len(results) == 1
    assert pickle.loads(results.pop()).border_lengths.sum() == sum(
        np.count_nonzero(np.diff(labels, axis=axis)) for axis in (0, 1)
    )


def test_a_long_strip_overflows_nothing():
    graph = region_graph(np.zeros((1, 10_000_000), np.uint8))
    assert graph.centroids.tolist() == [[0, 4_999_999.5]]


def test_scipy_is_indexed_by_row_and_networkx_by_label():
    graph = region_graph([[7, 7, 9, -1, 20], [3, 3, 9, -1, 20]])
    assert graph.means is None
    assert graph.to_scipy().toarray().tolist() == [
        [0, 2, 1, 0],
        [2, 0, 1, 0],
        [1, 1, 0, 0],
        [0] * 4,
    ]
    network = graph.to_networkx()
    assert list(network) == [3, 7, 9, 20]
    assert list(network.edges(data="border_length")) == [(3, 7, 2), (3, 9, 1), (7, 9, 1)]


def test_a_map_with_nothing_in_it_gives_an_empty_graph():
    graph = region_graph([[-1]], [[1.0]])
    assert (graph.edges.shape, graph.means.shape, graph.boxes.shape) == ((0, 2), (0, 1), (0, 4))
    assert (graph.to_scipy().shape, len(graph.to_networkx())) == ((0, 0), 0)


def test_mismatched_arguments_are_named():
    with pytest.raises(ValueError, match=r"labels .* \(2, 2\), got shape \(1, 2\)"):
        region_graph([[0, 1]], np.zeros((2, 2)))
    with pytest.raises(ValueError, match=r"mask .* image is None"):
        region_graph([[0, 1]], mask=[[True, False]])
