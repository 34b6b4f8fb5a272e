import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from skimage import data, measure, segmentation
from skimage import graph as skimage_graph

from bass_rs import _core, segment
from bass_rs._graph import region_graph

shapes = st.tuples(st.integers(1, 7), st.integers(1, 70)) | st.tuples(
    st.integers(1, 4), st.integers(1, 4), st.integers(1, 70)
)
label_maps = hnp.arrays(np.int64, shapes, elements=st.sampled_from([-1, 0, 1, 2, 5, 2**62]))
real_dtypes = st.sampled_from(["?", "u1", "i1", ">u2", "i2", "i4", "u8", "f2", "f4", ">f8"])


def facing(array):
    """For each axis, the values on one side of every face across it, and those on the other."""
    views = (array.swapaxes(0, axis) for axis in range(array.ndim))
    return [(view[1:].ravel(), view[:-1].ravel()) for view in views]


@given(label_maps, real_dtypes, st.integers(1, 6), st.sampled_from([None, 0]), st.integers(0, 99))
def test_every_table_equals_a_recount(labels, dtype, bands, background, seed):
    rng = np.random.default_rng(seed)
    cube = rng.uniform(0, 120, (bands, *labels.shape)).astype(dtype)
    mask = rng.random(labels.shape) < 0.8
    graph = region_graph(labels, cube, background=background, mask=mask, channel_axis=0)

    ids = sorted(set(labels.flat) - {-1, background})
    assert graph.ids.tolist() == ids
    sides = Counter()
    for pairs in facing(labels):
        for a, b in zip(*pairs, strict=True):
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


def test_each_band_is_measured_where_it_has_values():
    rng = np.random.default_rng(0)
    labels, image = rng.integers(5, size=(20, 30)), rng.normal(size=(20, 30, 4))
    gaps = rng.random(image.shape) < [0.3, 0.9, 1, 0]
    gaps[labels == 2, 0] = True
    hidden = np.ma.array(image, mask=gaps)
    expected = [
        [f(hidden[labels == i], 0).filled(np.nan) for i in range(5)]
        for f in (np.ma.mean, np.ma.std)
    ]
    for form in (hidden, hidden.filled(np.nan), hidden.filled(-np.inf)):
        graph = region_graph(labels, form)
        np.testing.assert_allclose((graph.means, graph.stds), expected)


@given(label_maps, st.booleans(), st.integers(0, 99))
def test_border_strengths_are_the_means_along_each_border(labels, has_spacing, seed):
    rng = np.random.default_rng(seed)
    edges = rng.random(labels.shape) ** 3
    steps = rng.choice([0.3, 1, 4], labels.ndim) if has_spacing else np.ones(labels.ndim)
    given = np.where(labels < 0, np.nan, edges)
    graph, faces = region_graph(labels, edges=given, spacing=steps if has_spacing else None), {}
    for pairs, values, step in zip(facing(labels), facing(edges), steps, strict=True):
        for a, b, mean in zip(*pairs, np.mean(values, 0), strict=True):
            faces.setdefault((min(a, b), max(a, b)), []).append((mean, steps.prod() / step))
    found = [np.transpose(faces[tuple(pair)]) for pair in graph.ids[graph.edges]]
    np.testing.assert_allclose(graph.border_lengths, [sizes.sum() for _, sizes in found], 1e-12)
    assert graph.border_lengths.dtype == graph.areas.dtype == ("f8" if has_spacing else "i8")
    expected = [np.average(means, weights=sizes) for means, sizes in found]
    np.testing.assert_allclose(graph.border_strengths, expected, rtol=1e-7, atol=1e-9)
    weights = [graph.to_networkx().edges[pair]["weight"] for pair in graph.ids[graph.edges][:3]]
    assert weights == graph.border_strengths[:3].tolist()


@pytest.mark.parametrize("mode", ["distance", "similarity"])
def test_scikit_image_cuts_the_graph_as_it_does_its_own(photograph, mode):
    labels = segmentation.slic(photograph, 60, start_label=1)
    theirs = skimage_graph.rag_mean_color(photograph, labels, 1, mode)
    ours = region_graph(labels, photograph).to_networkx(
        mode, sigma=255 if mode != "distance" else None
    )
    for first, second, weight in theirs.edges(data="weight"):
        assert ours.edges[first, second]["weight"] == pytest.approx(weight, rel=1e-9, abs=0)
    if mode == "distance":
        cuts = [skimage_graph.cut_threshold(labels, graph, 30) for graph in (ours, theirs)]
        assert 1 < len(np.unique(cuts[0])) == len(set(zip(cuts[0].flat, cuts[1].flat, strict=True)))
        assert len(np.unique(cuts[0])) == len(np.unique(cuts[1]))


def test_a_normalised_cut_finds_two_tones_in_any_units():
    labels = np.arange(36).reshape(6, 6)
    tones = labels % 6 > 2
    image = 1e-5 * (tones + np.random.default_rng(0).normal(0, 0.02, tones.shape))
    network = region_graph(labels, image).to_networkx("similarity")
    cut = skimage_graph.cut_normalized(labels, network, 0.01, rng=0)
    assert np.array_equal(cut != cut[0, 0], tones)


@pytest.mark.parametrize("name", ["cat", "rocket"])
def test_a_normalised_cut_of_a_photograph_neither_collapses_nor_shatters(name):
    image = getattr(data, name)()
    labels = segment(image, 200)
    network = region_graph(labels, image).to_networkx("similarity")
    assert 5 < len(np.unique(skimage_graph.cut_normalized(labels, network, rng=0))) < 100


def test_a_hierarchical_merge_reads_the_attributes_of_scikit_image_s_own_graph(photograph):
    def weigh(graph, _, merged, other):
        gap = graph.nodes[merged]["mean color"] - graph.nodes[other]["mean color"]
        return {"weight": np.linalg.norm(gap)}

    def merge(graph, source, target):
        node = graph.nodes[target]
        for name in ("total color", "pixel count"):
            node[name] += graph.nodes[source][name]
        node["mean color"] = node["total color"] / node["pixel count"]

    labels = segmentation.slic(photograph, 60)
    network = region_graph(labels, photograph).to_networkx()
    assert all(edge["count"] == edge["border_length"] for edge in network.edges.values())
    ours, theirs = (
        skimage_graph.merge_hierarchical(labels, graph, 40, False, True, merge, weigh).ravel()
        for graph in (
            skimage_graph.RAG(data=network),
            skimage_graph.rag_mean_color(photograph, labels, 1),
        )
    )
    assert (
        1 < len({*ours}) == len({*theirs}) == len({*zip(ours, theirs, strict=True)}) < labels.max()
    )


def test_means_are_compared_in_the_bands_that_both_have():
    image = [[[0, 1, np.nan], [3, 5, 7], [np.nan] * 3]]
    graph = region_graph([[0, 1, 2]], image)
    assert [weight for *_, weight in graph.to_networkx().edges(data="weight")] == [5, np.inf]
    similar = graph.to_networkx("similarity").edges(data="weight")
    assert [weight for *_, weight in similar] == pytest.approx([np.exp(-10), 0])


def test_the_table_agrees_with_scikit_image(photograph):
    labels = segmentation.slic(photograph, 50, start_label=1) * 3
    names = ["label", "area", "centroid", "bbox", "intensity_mean", "intensity_std"]
    theirs = measure.regionprops_table(labels, photograph.astype(float), names)
    table = region_graph(labels, photograph).to_pandas().reset_index()
    np.testing.assert_allclose(table, np.transpose([*theirs.values()]))
    shapes = ["area", "row", "column", "top", "left", "bottom", "right"]
    assert list(table) == [
        "label",
        *shapes,
        "mean_0",
        "mean_1",
        "mean_2",
        "std_0",
        "std_1",
        "std_2",
    ]
    assert list(region_graph(labels).to_pandas()) == shapes


@pytest.mark.parametrize("spacing", [(0.5, 3), (4, 0.3, 0.3)])
def test_spacing_means_what_it_does_in_scikit_image(photograph, spacing):
    image = photograph[..., 0].reshape((256, 256) if len(spacing) == 2 else (16, 64, 64))
    labels = segmentation.slic(image, 50, 0.3, channel_axis=None)
    names = ["label", "area", "centroid", "bbox", "intensity_mean", "intensity_std"]
    theirs = measure.regionprops_table(labels, image.astype(float), names, spacing=spacing)
    table = region_graph(labels, image, spacing=spacing).to_pandas().reset_index()
    np.testing.assert_allclose(table, np.transpose([*theirs.values()]))


def test_the_exports_of_a_volume():
    graph = region_graph([[[5, 5]], [[5, 8]]], spacing=(2, 0.5, 1))
    assert graph.to_pandas().loc[8].to_dict() == {
        **{"area": 1, "plane": 2, "row": 0, "column": 1},
        **{"front": 1, "top": 0, "left": 1, "back": 2, "bottom": 1, "right": 2},
    }
    assert graph.to_scipy().toarray().tolist() == [[0, 1.5], [1.5, 0]]
    network = graph.to_networkx()
    assert network.edges[5, 8]["border_length"] == 1.5
    assert network.nodes[5]["box"].tolist() == [0, 0, 0, 2, 1, 2]


@pytest.mark.parametrize("shape", [(400, 300), (7, 130, 110)])
def test_threads_and_vector_width_change_no_bit(shape):
    rng = np.random.default_rng(0)
    labels, image = rng.integers(200, size=shape), rng.normal(size=(*shape, 2))
    results, spacing = set(), np.array([0.7, 0.3, 0.1][: len(shape)])
    try:
        for threads, level in enumerate(_core.vector_levels(), start=1):
            _core.force_vector_level(level)
            graph = region_graph(
                labels, image, edges=labels / 200, spacing=spacing, threads=threads
            )
            results.add(pickle.dumps(graph))
    finally:
        _core.force_vector_level(None)
    assert len(results) == 1
    faces = [np.count_nonzero(a != b) for a, b in facing(labels)]
    assert graph.border_lengths.sum() == pytest.approx(spacing.prod() / spacing @ faces)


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
    assert (graph.to_scipy().shape, len(graph.to_networkx("similarity"))) == ((0, 0), 0)
    assert graph.to_pandas().shape == (0, 9)


def test_mismatched_arguments_are_named():
    with pytest.raises(ValueError, match=r"labels .* \(2, 2\), got shape \(1, 2\)"):
        region_graph([[0, 1]], np.zeros((2, 2)))
    with pytest.raises(ValueError, match=r"labels .* \(1, 2, 9\), got shape \(1, 1, 2\)"):
        region_graph([[[0, 1]]], np.zeros((1, 2, 9)))
    with pytest.raises(ValueError, match=r"edges must have the depth, height and width"):
        region_graph([[[0, 1]]], edges=[[0, 1]])
    with pytest.raises(ValueError, match="spacing must have 2 entries"):
        region_graph([[0, 1]], spacing=(1, 1, 1))
    with pytest.raises(ValueError, match=r"mask .* image is None"):
        region_graph([[0, 1]], mask=[[True, False]])
    with pytest.raises(ValueError, match="edges must be from 0 to 1, got 255"):
        region_graph([[0, 1]], edges=[[0, 255]])
    for name, options in (("mode", {"mode": "near"}), ("sigma", {"sigma": 2})):
        with pytest.raises(ValueError, match=name):
            region_graph([[0, 1]]).to_networkx(**options)
