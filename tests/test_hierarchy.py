import pickle
from functools import partial
from itertools import pairwise

import higra
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage import data as samples

import bass_rs
from bass_rs import _core
from bass_rs._hierarchy import hierarchy
from bass_rs._inputs.images import read_image
from tests.helpers.hierarchy_reference import Reference, fixed_point

METHODS = ("outlines", "pagerank")


def squares(height, width, side):
    return np.add.outer(np.arange(height) // side * width, np.arange(width) // side)


def specks(side):
    """One region that surrounds side x side others."""
    labels = np.zeros((2 * side + 1, 2 * side + 1), int)
    labels[1::2, 1::2] = np.arange(1, side * side + 1).reshape(side, side)
    return labels


@st.composite
def scenes(draw, methods=METHODS):
    """An image or a volume, a label map with at least one region, and the tree of the two."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    height, width = draw(st.integers(1, 12)), draw(st.integers(1, 40))
    labels = draw(
        st.sampled_from(
            [
                squares(height, width, 3),
                rng.integers(9, size=(height, width)) * 2**59,
                specks(20)[:height, :width],
            ]
        )
    )
    if draw(st.booleans()):
        depth = draw(st.integers(1, 4))
        labels = np.stack([np.roll(labels[:5, :34], plane // 2, 1) for plane in range(depth)])
    labels = np.where(rng.random(labels.shape) < draw(st.sampled_from([0, 0.1, 0.7])), -1, labels)
    labels.flat[0] = 0
    shape = (*labels.shape, draw(st.sampled_from([1, 3, 3, 6])))
    image = rng.integers(draw(st.sampled_from([1, 2, 256])), size=shape, dtype=np.uint8)
    image[..., : width // 2, :] //= 2
    options = {"method": draw(st.sampled_from(methods)), "connected": draw(st.booleans())}
    return image, labels, hierarchy(image, labels, channel_axis=-1, **options)


@pytest.fixture(scope="module", params=METHODS)
def grouped(request):
    return partial(hierarchy, method=request.param)


def leaves_of_nodes(tree):
    members = [{node} if node < tree.n_leaves else set() for node in range(len(tree.parents))]
    for node, parent in enumerate(tree.parents[:-1]):
        members[parent] |= members[node]
    return members


def refines(fine, coarse):
    return len(set(zip(fine.flat, coarse.flat, strict=True))) == len(np.unique(fine))


@given(scenes())
def test_levels_nest_from_the_labels_to_one_region(scene):
    _, labels, tree = scene
    levels = [tree.level(i) for i in range(tree.n_levels)]
    assert np.array_equal(np.where(levels[0] < 0, -1, tree.ids[levels[0]]), labels)
    assert np.array_equal(tree.level(-1), np.where(labels < 0, -1, 0))
    assert tuple(level.max() + 1 for level in levels) == tree.level_sizes
    assert all(refines(a, b) and a.max() > b.max() for a, b in pairwise(levels))


@given(scenes(), st.data())
def test_a_cut_has_as_many_regions_as_asked_and_higra_agrees(scene, data):
    _, labels, tree = scene
    count = data.draw(st.integers(1, tree.n_leaves))
    cut = tree.cut(count)
    assert cut.dtype == np.int32
    assert np.array_equal(cut < 0, labels < 0)
    assert np.unique(cut[cut >= 0]).tolist() == list(range(count))

    theirs = higra.Tree(tree.parents)
    assert theirs.num_leaves() == tree.n_leaves
    sums = higra.accumulate_sequential(theirs, tree.areas[: tree.n_leaves], higra.Accumulators.sum)
    assert np.array_equal(sums, tree.areas)
    altitudes = np.maximum(np.arange(len(tree.parents)) - tree.n_leaves + 1, 0)
    regions = higra.labelisation_horizontal_cut_from_threshold(
        theirs, altitudes, tree.n_leaves - count
    )
    assert refines(cut[cut >= 0], regions[tree.level(0)[cut >= 0]])
    assert len(set(regions)) == count


@given(scenes())
def test_every_node_equals_a_recount_from_its_pixels(scene):
    image, _, tree = scene
    leaves = tree.level(0)
    reference = Reference(image, leaves)
    for candidate, members in zip(tree.candidates(), leaves_of_nodes(tree), strict=True):
        mask = np.isin(leaves, list(members))
        assert np.array_equal(candidate.mask(), mask)
        (box,) = ndimage.find_objects(mask.view(np.uint8))
        assert candidate.box == (*(side.start for side in box), *(side.stop for side in box))
        assert np.array_equal(candidate.mask(crop=True), mask[box])
        assert candidate.area == mask.sum()
        found = np.r_[tree.appearance[candidate.node], tree.centroids[candidate.node]]
        assert np.allclose(found, reference.vector(mask)[: -mask.ndim], atol=1e-5)


@given(scenes(), st.booleans(), st.lists(st.sampled_from([0.5, 1, 4]), min_size=3, max_size=3))
def test_ranks_agree_with_networkx(scene, own_edges, steps):
    image, labels, plain = scene
    edges = np.random.default_rng(0).random(labels.shape) if own_edges else None
    spacing = steps[: labels.ndim]
    tree = hierarchy(image, labels, edges=edges, spacing=spacing, channel_axis=-1)
    assert (
        np.abs(tree.ranks - Reference(image, plain.level(0), edges, spacing).ranks()).sum() < 1e-4
    )
    for name in ("areas", "centroids", "boxes"):
        assert np.array_equal(*(getattr(each, name)[: tree.n_leaves] for each in (tree, plain)))


def test_derivatives_of_a_volume_of_many_strips_are_those_of_scipy():
    volume = np.random.default_rng(0).integers(256, size=(9, 70, 90), dtype=np.uint8)
    inner = np.s_[1:-1, 1:-1, 1:-1]
    labels = np.zeros(volume.shape, int)
    labels[inner] = 1 + squares(7, 68, 2)[..., None]
    tree = hierarchy(volume, labels, spacing=(4, 2, 1))
    grey = read_image(volume, channel_axis=None).features(1).to_array()[..., 0].astype(float)
    for column, axis, step in ((1, 2, 1), (2, 1, 2), (5, 0, 4)):
        slopes = fixed_point(ndimage.sobel(grey, axis) / 32 / step)
        expected = ndimage.mean(slopes, labels, tree.ids[1:])
        np.testing.assert_allclose(tree.appearance[1 : tree.n_leaves, column], expected, atol=1e-5)


@pytest.mark.parametrize("spacing", [None, (5, 1, 1), (1e-6, 1e-6, 3e-6)])
def test_a_ball_is_told_from_its_ground(grouped, spacing):
    ball = np.linalg.norm(np.indices((8, 8, 8)) - 3.5, axis=0) < 3
    ball, blocks = (
        np.kron(a, np.ones((4, 4, 4), int)) for a in (ball, np.arange(512).reshape(8, 8, 8))
    )
    volume = 100 * ball + np.random.default_rng(0).normal(0, 5, ball.shape)
    tree = grouped(volume, blocks, spacing=spacing)
    assert np.array_equal(tree.cut(2), ball)
    assert ball.sum() in [region.area for region in tree.enclosing((16, 16, 16))]


@pytest.mark.parametrize("connected", [False, True])
@pytest.mark.parametrize("scene", ["photograph", "chequers"])
def test_the_first_level_follows_the_rules(photograph, scene, connected):
    image, labels, edges = photograph[60:130, 70:140], squares(70, 70, 7), None
    if scene == "chequers":
        light = np.add.outer(np.arange(70) // 7, np.arange(70) // 7) % 2
        image, edges = image // 8 + 200 * light.astype(np.uint8)[..., None], np.ones((70, 70))
    tree = hierarchy(image, labels, method="pagerank", connected=connected, edges=edges)
    reference = Reference(image, tree.level(0), edges)
    merged = leaves_of_nodes(tree)[tree.n_leaves : 2 * tree.n_leaves - tree.level_sizes[1]]
    expected = reference.first_pairs(connected)
    assert len(expected) >= 4
    assert set(map(frozenset, merged)) == expected
    jumps = [pair for pair in merged if tuple(pair) not in reference.sides]
    assert bool(jumps) == (scene == "chequers" and not connected)


@given(scenes())
def test_connected_nodes_are_connected_until_the_islands_join(grouped, scene):
    image, labels, _ = scene
    tree = grouped(image, labels, connected=True, channel_axis=-1)
    graph = Reference(image, tree.level(0)).graph
    members = leaves_of_nodes(tree)
    whole = len(members) - nx.number_connected_components(graph) + 1
    assert all(nx.is_connected(graph.subgraph(leaves)) for leaves in members[:whole])


@given(scenes(), st.none() | st.floats(0, 1.1))
def test_selected_regions_are_homogeneous_and_cannot_grow(scene, share):
    image, _, tree = scene
    leaves, members = tree.level(0), leaves_of_nodes(tree)
    graph = Reference(image, leaves).graph
    steps = nx.to_numpy_array(graph) + np.eye(tree.n_leaves)
    gaps = cdist(*[tree.appearance[: tree.n_leaves]] * 2) * (steps @ steps > 0)
    threshold = None if share is None else share * 0.999 * gaps.max()
    selected = tree.select(threshold)
    threshold = tree.default_threshold if threshold is None else threshold

    def homogeneous(node):
        inside = list(members[node])
        one_island = set(inside) <= nx.node_connected_component(graph, inside[0])
        return len(inside) == 1 or (one_island and gaps[np.ix_(inside, inside)].max() < threshold)

    assert np.array_equal(selected < 0, leaves < 0)
    assert refines(leaves, selected)
    for region in range(selected.max() + 1):
        node = members.index(set(leaves[selected == region].tolist()))
        assert homogeneous(node)
        assert tree.parents[node] == node or not homogeneous(tree.parents[node])


@given(st.integers(0, 200), st.integers(1, 55), st.integers(1, 47), st.integers(1, 48), st.data())
def test_a_clean_two_tone_image_is_never_one_region(grouped, dark, contrast, width, height, data):
    image = np.full((48, 48, data.draw(st.sampled_from([1, 3]))), dark, np.uint8)
    image[:height, :width] += contrast
    labels = data.draw(st.sampled_from([None, squares(48, 48, 5)]))
    assert grouped(image, labels).select().max() >= 1


@pytest.mark.parametrize("contrast", [2, 150])
def test_a_shape_is_told_from_its_ground_at_any_contrast(grouped, contrast):
    shape = np.kron(np.hypot(*np.ogrid[-7:9, -10:10]) < 5, np.ones((10, 10), np.uint8))
    tree = grouped(np.dstack([60 + contrast * shape] * 3), squares(160, 200, 10))
    assert np.array_equal(tree.select(), shape)
    assert np.array_equal(tree.cut(2), shape)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 40))
def test_a_flat_image_ends_and_is_selected_whole(grouped, height, width, side):
    tree = grouped(np.full((height, width), 0.5), squares(height, width, side))
    assert tree.level_sizes[-1] == 1
    assert not tree.select().any()


@pytest.mark.parametrize("connected", [False, True])
@pytest.mark.parametrize("background", [None, 0])
def test_thousands_of_neighbours_or_islands_need_few_levels(grouped, connected, background):
    labels = specks(100)
    image = np.random.default_rng(0).integers(256, size=(*labels.shape, 3), dtype=np.uint8)
    tree = grouped(image, labels, connected=connected, background=background)
    assert tree.n_levels < 150
    assert len(tree.parents) == 2 * tree.n_leaves - 1


@pytest.mark.parametrize("share", [0.999, 1.001])
def test_selection_finds_the_one_far_pair_among_many_neighbours(grouped, share):
    labels = specks(20)
    image = np.random.default_rng(1).integers(256, size=(*labels.shape, 3), dtype=np.uint8)
    tree = grouped(image, labels)
    widest = cdist(*[tree.appearance[: tree.n_leaves]] * 2).max()
    assert tree.select(share * widest).any() == (share < 1)


def test_islands_join_by_appearance(grouped):
    tree = grouped([[10, 0, 200, 0, 12, 0, 205]], [[1, 0, 2, 0, 3, 0, 4]], background=0)
    assert tree.cut(2).tolist() == [[0, -1, 1, -1, 0, -1, 1]]


@pytest.fixture(scope="module")
def tissue():
    """An image, a mask of 521 pieces, and the one piece that holds 97% of it."""
    image = samples.immunohistochemistry()
    pieces = ndimage.label(image.min(axis=2) < 220)[0]
    return image, pieces > 0, pieces == np.bincount(pieces.ravel())[1:].argmax() + 1


@pytest.mark.parametrize("leaves", [bass_rs.segment, bass_rs.slic])
def test_specks_in_a_mask_do_not_starve_its_main_piece(grouped, tissue, leaves):
    image, mask, main = tissue
    tree = grouped(image, leaves(image, mask=mask), mask=mask)
    for count in (3, 12, 50, 200, 400):
        cut = tree.cut(count)
        assert cut.max() + 1 == count
        assert len(np.unique(cut[main])) >= int(0.75 * count * main.sum() / mask.sum())
        assert not set(cut[main]) & set(cut[mask & ~main])


def test_islands_stay_apart_while_each_can_have_its_share(grouped, photograph):
    pieces = ndimage.label(np.outer(*[np.arange(256) % 90 > 3] * 2))[0]
    tree = grouped(photograph, mask=pieces > 0)
    assert refines(tree.cut(9), pieces)
    assert refines(tree.cut(20), pieces)


@given(scenes(), st.integers(0, 60))
def test_min_area_joins_small_regions_to_neighbours_and_no_others(grouped, scene, least):
    image, labels, plain = scene
    tree = grouped(image, labels, min_area=least - 0.5 if least else 0, channel_axis=-1)
    before, leaves = plain.level(0), tree.level(0)
    graph = Reference(image, before).graph
    assert refines(before, leaves)
    assert np.array_equal(leaves < 0, labels < 0)
    assert np.array_equal(tree.areas[: tree.n_leaves], np.bincount(leaves[leaves >= 0]))
    for leaf in range(tree.n_leaves):
        members = np.unique(before[leaves == leaf]).tolist()
        assert tree.ids[leaf] == plain.ids[members[0]]
        assert nx.is_connected(graph.subgraph(members))
        assert (plain.areas[members] >= least).sum() <= 1
        whole = set(members) == nx.node_connected_component(graph, members[0])
        assert tree.areas[leaf] >= least or whole


def test_a_small_region_joins_the_neighbour_most_like_it(grouped):
    image, labels = [[10] * 4 + [190] + [200] * 4], [[0] * 4 + [1] + [2] * 4]
    assert grouped(image, labels, min_area=2).level(0).tolist() == [[0] * 4 + [1] * 5]


@given(scenes(), st.sampled_from([1, -9, 2**31 - 700]))
def test_start_label_shifts_every_map(scene, start):
    image, labels, _ = scene
    plain, tree = (hierarchy(image, labels, start_label=s, channel_axis=-1) for s in (0, start))
    for view in (lambda t: t.level(0), lambda t: t.cut(1), lambda t: t.select()):
        assert view(tree).dtype == np.int32
        assert np.array_equal(view(tree), view(plain) + start)
    assert np.array_equal(tree.candidates()[0].mask(), plain.level(0) == 0)


@given(scenes(), st.data())
def test_enclosing_lists_the_nodes_that_hold_a_pixel(scene, data):
    _, labels, tree = scene
    position = tuple(data.draw(st.integers(0, side - 1)) for side in labels.shape)
    holding = [node for node in tree.candidates() if node.mask()[position]]
    assert tree.enclosing(position) == sorted(holding, key=lambda node: node.area)
    assert tree.enclosing(np.array(position)) == holding


def test_a_coarse_cut_by_pagerank_has_no_crumbs():
    images = (samples.astronaut(), samples.coffee(), samples.chelsea(), samples.rocket())
    cuts = [hierarchy(image, method="pagerank").cut(12) for image in images]
    assert sum((np.bincount(cut.ravel()) < 0.005 * cut.size).sum() for cut in cuts) <= 1


def test_a_coarse_cut_by_pagerank_on_bsds500_is_about_as_accurate_as_segment(bsds500):
    errors, crumbs = [], []
    for image, truths in bsds500:
        both = hierarchy(image, method="pagerank").cut(12), bass_rs.segment(image, 12)
        errors.append([bass_rs.metrics.evaluate(labels, truths)["ue"] for labels in both])
        crumbs.append((np.bincount(both[0].ravel()) < 0.005 * both[0].size).sum())
    cut, direct = np.mean(errors, axis=0)
    assert cut <= 1.1 * direct
    assert np.mean(crumbs) <= 1


def test_given_edges_decide_where_the_image_does_not(grouped):
    edges = np.zeros((40, 40))
    edges[:, 9:11] = 1
    tree = grouped(np.zeros((40, 40)), squares(40, 40, 5), edges=edges)
    assert np.array_equal(tree.cut(2), np.tile(np.arange(40) >= 10, (40, 1)))


def test_missing_data_is_left_out_whatever_it_holds(grouped, photograph):
    mask, labels = np.hypot(*np.ogrid[-128:128, -128:128]) < 100, squares(256, 256, 16)
    tree = grouped(photograph, labels, mask=mask)
    assert np.array_equal(tree.level(0) >= 0, mask)
    assert np.array_equal(tree.ids, np.unique(labels[mask]))
    blanked = np.where(mask[..., None], photograph, np.nan).transpose(2, 0, 1)
    assert np.array_equal(grouped(blanked, labels, channel_axis=0).parents, tree.parents)


def test_an_empty_mask_gives_an_empty_tree(grouped):
    tree = grouped(np.zeros((2, 2)), mask=np.zeros((2, 2), bool))
    assert (tree.n_leaves, tree.n_levels, tree.candidates()) == (0, 1, [])
    assert tree.level(0).tolist() == tree.select().tolist() == [[-1, -1], [-1, -1]]


def test_the_default_leaves_are_those_of_segment(photograph):
    assert np.array_equal(hierarchy(photograph).level(0), bass_rs.segment(photograph))
    volume = photograph[:120, :50, 0].reshape(4, 30, 50)
    leaves = hierarchy(volume, spacing=(5, 1, 1)).level(0)
    assert np.array_equal(leaves, bass_rs.segment(volume, spacing=(5, 1, 1)))


def test_a_noisy_image_has_the_same_tree_when_its_leaves_are_given(photograph):
    noisy = photograph + np.random.default_rng(0).normal(0, 50, photograph.shape)
    given = hierarchy(noisy, bass_rs.segment(noisy))
    assert np.array_equal(hierarchy(noisy).appearance, given.appearance)


def test_threads_and_vector_width_change_no_bit(grouped, photograph):
    results = set()
    try:
        for threads, level in enumerate(_core.vector_levels(), start=1):
            _core.force_vector_level(level)
            tree = grouped(photograph, squares(256, 256, 3), threads=threads)
            results.add(pickle.dumps(tree))
    finally:
        _core.force_vector_level(None)
    assert len(results) == 1
    assert np.array_equal(pickle.loads(results.pop()).select(), tree.select())


def test_the_tree_keeps_its_own_copy_of_the_labels():
    labels = np.array([[0, 1]], np.int32)
    tree = hierarchy([[0, 9]], labels)
    labels[:] = 0
    tree.level(0)[:] = 5
    assert tree.level(0).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda tree: tree.cut(3), "n_regions .* leaves, 2, got 3"),
        (lambda tree: tree.cut(0), "n_regions"),
        (lambda tree: tree.cut(1.5), "n_regions"),
        (lambda tree: tree.level(2), "level"),
        (lambda tree: tree.select(-1), "threshold"),
        (lambda tree: tree.select(np.nan), "threshold"),
        (lambda tree: tree.enclosing((0, 2)), "position's column must be from 0 to 1, got 2"),
        (lambda tree: tree.enclosing((0.5, 0)), "position's row"),
        (lambda tree: tree.enclosing(1), "position"),
        (lambda _: hierarchy([[[0]]], [[[0]]]).enclosing((0, 0)), r"be \(plane, row, column\)"),
        (lambda _: hierarchy([[0, 9]], spacing=(1, 0)), "spacing"),
        (lambda _: hierarchy([[0, 9]], min_area=-1), "min_area"),
        (lambda _: hierarchy([[0, 9]], start_label=2**31 - 1), "start_label"),
        (lambda _: hierarchy([[0, 9]], [[0]]), "labels"),
        (lambda _: hierarchy([[0, 9]], connected="no"), "connected"),
        (lambda _: hierarchy([[0, 9]], background=0), "background"),
        (lambda _: hierarchy([[0, 9]], edges=[[0, 255]]), "edges .* 0 to 1, got 255"),
        (lambda _: hierarchy([[0, 9]], edges=[[0, np.nan]]), "edges"),
        (lambda _: hierarchy([[0, 9]], edges=[[0]]), "edges"),
        (lambda _: hierarchy([[0, 9]], edges="sobel"), "edges"),
    ],
)
def test_errors_name_the_argument(call, name):
    with pytest.raises((TypeError, ValueError), match=name):
        call(hierarchy([[0, 9]], [[0, 1]]))
