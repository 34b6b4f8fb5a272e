"""What released versions stored opens whole. Their pickles are of a reduced `data.coffee()`."""

import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest

import bass_rs
from bass_rs.testing import assert_consistent_statistics, assert_valid_labels

pytestmark = pytest.mark.skipif(np.__version__.startswith("1."), reason="pickled with NumPy 2")


def unpickled(version):
    return pickle.loads((Path(__file__).parent / f"released/results-{version}.pickle").read_bytes())


@pytest.fixture(scope="module", params=["0.1.0", "0.2.0"])
def stored(request):
    return unpickled(request.param)


@pytest.mark.parametrize("name", ["fit", "graph", "tree", "priors"])
def test_every_field_is_there(stored, name):
    found = stored[name]
    assert all(hasattr(found, field.name) for field in dataclasses.fields(found))
    assert type(found).__name__ in repr(pickle.loads(pickle.dumps(found)))


def test_a_fit_keeps_its_labels_and_its_model(stored):
    fit = stored["fit"]
    assert_consistent_statistics(fit)
    assert fit.history[-1].count == fit.n_segments == len(np.unique(fit.labels))
    assert fit.posterior.weight.sum() == pytest.approx(1)


def test_a_graph_is_that_of_its_labels(stored):
    graph, fresh = stored["graph"], bass_rs.region_graph(stored["labels"])
    np.testing.assert_array_equal(graph.edges, fresh.edges)
    np.testing.assert_array_equal(graph.areas, fresh.areas)
    assert graph.to_networkx().number_of_edges() == len(fresh.edges)
    assert graph.to_pandas()["area"].tolist() == fresh.areas.tolist()
    assert all(
        0 <= weight <= 1 for *_, weight in graph.to_networkx("similarity").edges(data="weight")
    )


def test_a_graph_has_strengths_if_it_was_stored_with_them():
    older, newer = (unpickled(version)["graph"] for version in ("0.1.0", "0.2.0"))
    assert older.border_strengths is None
    assert newer.border_strengths.shape == (len(newer.edges),)


def test_a_hierarchy_is_cut_as_before(stored):
    np.testing.assert_array_equal(stored["tree"].cut(5), stored["cut5"])


def test_a_stored_hierarchy_has_a_linkage_but_no_heights(stored):
    tree = stored["tree"]
    np.testing.assert_array_equal(tree.to_linkage()[:, 2], np.arange(1, tree.n_leaves))
    for call in lambda: tree.heights, tree.contours, lambda: tree.cut(scale=0.5):
        with pytest.raises(ValueError, match="method"):
            call()


@pytest.mark.parametrize(("version", "first"), [("0.1.0", 0), ("0.2.0", 1)])
def test_a_hierarchy_keeps_its_first_label(version, first):
    tree = unpickled(version)["tree"]
    assert tree.start_label == tree.level(0).min() == first


def test_a_hierarchy_has_every_method(stored):
    tree = stored["tree"]
    leaves, chain = tree.level(0), tree.enclosing((5, 7))
    first = tree.start_label
    assert first == leaves.min()
    assert (chain[0].node, chain[-1].area) == (leaves[5, 7] - first, leaves.size)
    assert all(region in tree.candidates() and region.mask()[5, 7] for region in chain)
    np.testing.assert_array_equal(tree.select(0), leaves)
    assert tree.select(np.inf).max() == first < tree.select().max()
    shifted = dataclasses.replace(tree, start_label=first + 1)
    np.testing.assert_array_equal(shifted.level(0), leaves + 1)
    assert shifted.ranks.shape == (tree.n_leaves,)
    assert shifted.ranks.sum() == pytest.approx(1)


def test_priors_keep_their_numbers_and_still_steer(photograph):
    priors = unpickled("0.1.0")["priors"]
    assert (priors.lightness_std, priors.colour_std) == (5.5, 3.5)
    fit = bass_rs.fit(photograph, 50, priors=priors)
    expected = np.sqrt(fit.prior.channel_b / fit.prior.channel_a)[0]
    np.testing.assert_allclose(expected, [5.5, 3.5, 3.5])


def test_priors_keep_the_defaults_of_their_day(photograph):
    priors = unpickled("0.2.0")["priors"]
    assert (priors.colour_strength, priors.potts, priors.log_alpha) == (0.45, 0.5, None)
    assert_valid_labels(bass_rs.segment(photograph, 50, priors=priors), 50)


def test_a_selection_is_made_as_before():
    stored = unpickled("0.2.0")
    np.testing.assert_array_equal(stored["tree"].select(), stored["selected"])


def test_the_results_of_a_volume_are_whole():
    stored = unpickled("0.2.0")
    fit, graph = stored["volume_fit"], stored["volume_graph"]
    assert_consistent_statistics(fit)
    assert fit.posterior.covariance.shape == (fit.n_segments, 3, 3)
    fresh = bass_rs.region_graph(fit.labels)
    np.testing.assert_array_equal(graph.edges, fresh.edges)
    assert graph.to_pandas()["area"].tolist() == (2 * fresh.areas).tolist()  # Voxels of 2 x 1 x 1.
    np.testing.assert_array_equal(stored["volume_tree"].cut(3), stored["volume_cut3"])
