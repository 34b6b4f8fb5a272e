"""What only a tree that merges by outlines has: probabilities, and further features."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, special
from scipy.cluster import hierarchy as clusters
from skimage import data as samples

import bass_rs
from bass_rs import hierarchy
from tests.helpers.outlines_reference import Odds
from tests.test_hierarchy import refines, scenes, specks, squares

outline_scenes = scenes(methods=["outlines"])


def same_partition(a, b):
    return refines(a, b) and refines(b, a)


@pytest.mark.parametrize("kind", ["colour", "grey", "eight bands", "volume"])
def test_each_merge_is_the_one_with_the_lowest_odds(kind):
    image = samples.astronaut()[100:196:2, 160:288:2]
    image = {
        "colour": image,
        "grey": image[..., :1],
        "eight bands": np.dstack([image, image[::-1], image[:, ::-1, :2]]),
        "volume": image[..., 0].reshape(12, 16, 16, 1),
    }[kind]
    labels = bass_rs.segment(image, 24, channel_axis=-1)
    tree, odds, height = hierarchy(image, labels, channel_axis=-1), Odds(image, labels), 0
    for node, row in enumerate(tree.to_linkage(), tree.n_leaves):
        pair, expected = tuple(row[:2].astype(int).tolist()), odds.of_all_pairs(labels)
        assert expected[pair] < min(expected.values()) + 0.01
        height = max(height, special.expit(expected[pair]))
        assert tree.heights[node] == pytest.approx(height, abs=0.003)
        labels = np.where(np.isin(labels, pair), node, labels)


@given(outline_scenes, st.data())
def test_a_scale_cuts_the_heights_and_the_contours_alike(scene, data):
    _, labels, tree = scene
    heights, leaves = tree.heights, tree.level(0)
    assert not heights[: tree.n_leaves].any()
    assert (heights[tree.parents] >= heights).all()
    assert heights.max() <= 1
    scale = data.draw(st.floats(0, 1, width=32) | st.sampled_from(heights.tolist()))
    tops = np.arange(len(heights))
    for node in reversed(tops[:-1]):
        tops[node] = tops[tree.parents[node]] if heights[tree.parents[node]] < scale else node
    cut = tree.cut(scale=scale)
    assert_array_equal(cut < 0, labels < 0)
    assert same_partition(cut[cut >= 0], tops[leaves[cut >= 0]])
    assert scale == 0 or np.array_equal(tree.contours() >= scale, bass_rs.borders(cut))
    assert not tree.contours()[~bass_rs.borders(leaves)].any()


@given(outline_scenes)
def test_no_scale_joins_what_does_not_touch(scene):
    _, labels, tree = scene
    cut, pieces = tree.cut(scale=1), ndimage.label(labels >= 0)[0]
    whole = hierarchy(np.zeros(labels.shape), labels, connected=True, channel_axis=None)
    assert refines(pieces, cut)
    assert same_partition(cut, whole.cut(scale=1))
    assert cut.max() == np.sum(tree.heights == 1)


@pytest.mark.parametrize("method", ["outlines", "pagerank"])
def test_scipy_cuts_the_linkage_as_the_tree_does(photograph, method):
    tree = hierarchy(photograph, method=method)
    linkage, leaves = tree.to_linkage(), tree.level(0)
    assert clusters.is_valid_linkage(linkage, throw=True)
    assert clusters.is_monotonic(linkage)
    assert clusters.to_tree(linkage).count == tree.n_leaves  # It checks every node's count.
    height = linkage[-30, 2]
    cut = tree.cut(scale=np.nextafter(height, 1)) if method == "outlines" else tree.cut(30)
    assert same_partition(clusters.fcluster(linkage, height, "distance")[leaves], cut)


def test_both_kinds_of_tree_have_the_same_ranks_and_about_as_many_levels(photograph):
    outlines, ranked = hierarchy(photograph), hierarchy(photograph, method="pagerank")
    assert_array_equal(outlines.ranks, ranked.ranks)
    assert outlines.n_levels == pytest.approx(ranked.n_levels, rel=0.3)
    sizes = np.array(outlines.level_sizes[:15])
    assert_allclose(sizes[1:] / sizes[:-1], 0.85, atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_a_lake_stays_whole_and_its_fields_apart(seed):
    rng, (y, x) = np.random.default_rng(seed), np.indices((200, 700))
    truth = np.where(x < 200, 1 + y // 40 * 5 + x // 40, 0)
    spectra = np.vstack([np.full(4, 80), rng.uniform(400, 2500, (25, 4))])
    image = rng.normal(spectra[truth], 25 * (truth > 0)[..., None])
    tree = hierarchy(image, bass_rs.segment(image, area=120))
    for cut in tree.cut(26), tree.cut(scale=0.5):
        assert bass_rs.metrics.evaluate(cut, truth)["asa"] > 0.995
        assert len(np.unique(cut[truth == 0])) == 1


@pytest.mark.parametrize("bands", [1, 3, 4])
def test_a_scale_means_the_same_in_a_crop(bands):
    parts = samples.astronaut(), samples.immunohistochemistry(), samples.coffee()[:, :512]
    scene = np.vstack(parts)
    scene = np.dstack([scene, scene[..., 0] // 2 + scene[..., 2] // 3])[..., :bands]
    leaves = bass_rs.segment(scene, area=300)
    whole = hierarchy(scene, leaves).cut(scale=0.5)
    for rows in np.s_[:512], np.s_[512:1024], np.s_[1024:]:
        crop = hierarchy(scene[rows], leaves[rows]).cut(scale=0.5)
        lengths = [bass_rs.borders(each).sum() for each in (crop, whole[rows])]
        assert lengths[0] == pytest.approx(lengths[1], rel=0.25)


def test_single_pixels_as_leaves_part_at_a_clear_step():
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(100):
        is_bright = np.arange(rng.integers(4, 12)) >= 2
        row = 20 + 170 * is_bright + rng.integers(6, size=len(is_bright))
        tree = hierarchy([row], [range(len(row))])
        wrong += not np.array_equal(tree.cut(2)[0], is_bright)
    assert wrong == 0


def test_a_sea_among_a_quarter_of_a_million_specks_ends():
    labels = specks(500)
    tree = hierarchy(np.random.default_rng(0).normal(size=labels.shape), labels)
    assert len(tree.parents) == 2 * 500**2 + 1


@pytest.fixture
def halves():
    """Leaves, and which of them are in a half that the flat image does not show."""
    labels = np.unique(squares(48, 64, 8), return_inverse=True)[1].reshape(48, 64)
    return labels, np.arange(48) % 8 >= 3


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_features_decide_where_the_image_does_not(halves, unit):
    labels, is_right = halves
    rows = unit * np.random.default_rng(0).normal(np.outer(is_right, np.ones(6)), 0.1)
    tree = hierarchy(np.zeros((48, 64)), labels, features=rows)
    assert_array_equal(tree.cut(2), is_right[labels])
    merged = hierarchy(np.zeros((48, 64)), labels, features=rows, min_area=100)
    assert_array_equal(merged.cut(2), is_right[labels])


def test_a_grid_of_features_is_pooled_and_a_mask_drops_rows(halves):
    labels, is_right = halves
    grid, image = np.stack([is_right.reshape(6, 8)] * 50), np.zeros((48, 64))
    expected = hierarchy(image, labels, features=np.column_stack([is_right] * 50))
    assert_array_equal(hierarchy(image, labels, features=grid).heights, expected.heights)
    mask, rows = labels >= 8, np.where(np.arange(48) < 8, np.nan, is_right)
    cut = hierarchy(image, labels, features=rows, mask=mask).cut(2)
    assert_array_equal(cut, np.where(mask, is_right[labels], -1))


@pytest.mark.parametrize("chunks", [None, 50])
@pytest.mark.parametrize("how", ["mask", "nan", "weights"])
def test_features_count_only_where_the_image_has_data(photograph, how, chunks):
    image, labels = photograph.astype(float), 3 * bass_rs.segment(photograph, 200) + 7
    hidden = np.zeros(labels.shape, bool)
    hidden[:45, :75] = True
    options = {"mask": {"mask": ~hidden}, "nan": {}, "weights": {"weights": [1, 1, 0]}}[how]
    image[hidden, : {"mask": 0, "nan": 3, "weights": 2}[how]] = np.nan
    seen = np.where(hidden, -1, labels)
    expected = hierarchy(image, seen, features=bass_rs.pool(seen, photograph), **options)
    if chunks:
        labels = pytest.importorskip("dask.array").from_array(labels, chunks)
    filled = np.where(hidden[..., None], -9999.0, photograph)
    found = hierarchy(image, labels, features=filled, **options)
    assert_array_equal(found.heights, expected.heights)


def test_constant_features_change_nothing(photograph):
    tree = hierarchy(photograph, features=np.ones((8, 16, 16)))
    assert_array_equal(tree.heights, hierarchy(photograph).heights)


def test_ranks_are_found_after_a_pickle_too_and_cannot_be_changed(photograph):
    tree = pickle.loads(pickle.dumps(hierarchy(photograph)))
    assert_array_equal(tree.ranks, hierarchy(photograph, method="pagerank").ranks)
    assert tree.ranks is tree.ranks
    assert not tree.ranks.flags.writeable


@pytest.mark.parametrize("spacing", [(1, 1), (1, 2.7)])
@pytest.mark.parametrize("has_edges", [False, True])
def test_the_ranks_of_islands_and_oblong_pixels_are_those_of_pagerank(spacing, has_edges):
    image, mask = samples.astronaut()[:60, 200:280], np.ones((60, 80), bool)
    mask[:9, 8] = mask[8, :9] = False
    edges = image[..., 0] / 255 if has_edges else None
    options = {"spacing": spacing, "edges": edges, "mask": mask}
    labels = bass_rs.segment(image, 30, mask=mask)
    ranked = hierarchy(image, labels, method="pagerank", **options)
    assert_array_equal(hierarchy(image, labels, **options).ranks, ranked.ranks)


def test_heights_survive_a_pickle(photograph):
    tree = hierarchy(photograph)
    assert_array_equal(pickle.loads(pickle.dumps(tree)).cut(scale=0.5), tree.cut(scale=0.5))


@pytest.mark.parametrize(
    ("options", "call", "name"),
    [
        ({"method": "pagerank"}, lambda tree: tree.heights, "method"),
        ({"method": "pagerank"}, lambda tree: tree.contours(), "method"),
        ({"method": "pagerank"}, lambda tree: tree.cut(scale=0.5), "method"),
        ({"method": "pagerank", "features": [1, 2]}, repr, "features .* method"),
        ({"method": "ward"}, repr, "method"),
        ({"features": [[1]]}, repr, "features .* 2 leaves, got 1"),
        ({"features": [[1], [2], [3]]}, repr, "features must have a row for each leaf"),
        ({"features": [1, np.inf]}, repr, "features must be finite"),
        ({"features": np.ma.array([1, 2], mask=[0, 1])}, repr, "features must be finite"),
        ({"features": np.zeros((2, 0))}, repr, "features"),
        ({"features": "deep"}, repr, "features"),
        ({}, lambda tree: tree.cut(), "n_regions or scale"),
        ({}, lambda tree: tree.cut(1, scale=0.5), "n_regions or scale"),
        ({}, lambda tree: tree.cut(scale=50), "scale"),
        ({}, lambda tree: tree.cut(scale=np.nan), "scale"),
    ],
)
def test_errors_name_the_argument(options, call, name):
    with pytest.raises((TypeError, ValueError), match=name):
        call(hierarchy([[0, 9]], [[0, 1]], **options))


@pytest.mark.parametrize("method", ["outlines", "pagerank"])
def test_the_default_threshold_is_the_manuals(photograph, method):
    image = photograph[:100, 150:]
    tree = hierarchy(image, method=method)
    pairs = bass_rs.region_graph(tree.level(0)).edges
    steps = np.linalg.norm(np.diff(tree.appearance[pairs].astype(float), axis=1)[:, 0], axis=1)
    expected = 0.9 * np.average(steps, weights=steps**5)
    if method == "outlines":
        objects = bass_rs.pool(tree.level(0), tree.cut(scale=0.5), "max")[pairs]
        inner = np.average(steps, weights=steps**5 * (objects[:, 0] == objects[:, 1]))
        assert 1.4 * inner > expected
        expected = min(1.4 * inner, steps.max())
    assert tree.default_threshold == pytest.approx(expected)


@pytest.mark.parametrize("features", [None, np.zeros((4, 4, 1))])
def test_an_edge_map_alone_gives_the_objects_and_no_crumbs_on_its_ridges(features):
    truth = np.arange(16).reshape(4, 4).repeat(128, 0).repeat(128, 1)
    image, ridges = np.random.default_rng(0).normal(100, 5, truth.shape), bass_rs.borders(truth)
    tree = bass_rs.hierarchy(image, edges=ridges, features=features)
    for objects in tree.cut(16), tree.cut(scale=0.5):
        assert objects.max() == 15
        assert bass_rs.metrics.evaluate(objects, truth)["asa"] > 0.98


def test_the_heights_in_one_island_do_not_depend_on_another():
    """Large regions among small leaves are priced late, which must not delay merges elsewhere."""
    image = np.vstack([samples.rocket()[:400, :512], samples.astronaut()[:208]])
    leaves = bass_rs.segment(image, area=12)
    leaves[384:416] = -1
    both, alone = (
        hierarchy(image, part, connected=True).contours()[416:]
        for part in (leaves, np.where(np.indices(leaves.shape)[0] < 416, -1, leaves))
    )
    assert_allclose(both, alone, atol=1e-6)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_certain_outline_stands_where_the_image_shows_none(noise):
    radii = np.hypot(*np.indices((128, 128)) - 64)
    image = np.random.default_rng(0).normal(0, noise, radii.shape)
    objects = hierarchy(image, edges=abs(radii - 30) <= 0.6).cut(scale=0.9)
    assert objects.max() == 1
    assert bass_rs.metrics.evaluate(objects, (radii < 30).astype(int))["asa"] > 0.98
