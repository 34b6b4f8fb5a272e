"""What version 0.1.0 pickled opens whole. It made these results from a reduced `data.coffee()`."""

import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest

import bass_rs
from bass_rs.testing import assert_consistent_statistics


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((Path(__file__).parent / "released" / "results-0.1.0.pickle").read_bytes())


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
    assert graph.border_strengths is None
    assert graph.to_pandas()["area"].tolist() == fresh.areas.tolist()
    assert all(
        0 <= weight <= 1 for *_, weight in graph.to_networkx("similarity").edges(data="weight")
    )


def test_a_hierarchy_is_cut_as_before(stored):
    np.testing.assert_array_equal(stored["tree"].cut(5), stored["cut5"])


def test_a_hierarchy_has_every_method(stored):
    tree = stored["tree"]
    leaves, chain = tree.level(0), tree.enclosing((5, 7))
    assert tree.start_label == leaves.min() == 0
    assert (chain[0].node, chain[-1].area) == (leaves[5, 7], leaves.size)
    assert all(region in tree.candidates() and region.mask()[5, 7] for region in chain)
    np.testing.assert_array_equal(tree.select(0), leaves)
    assert tree.select(np.inf).max() == 0 < tree.select().max()
    np.testing.assert_array_equal(dataclasses.replace(tree, start_label=1).level(0), leaves + 1)


def test_priors_keep_their_numbers_and_still_steer(stored, photograph):
    priors = stored["priors"]
    assert (priors.lightness_std, priors.colour_std) == (5.5, 3.5)
    fit = bass_rs.fit(photograph, 50, priors=priors)
    expected = np.sqrt(fit.prior.channel_b / fit.prior.channel_a)[0]
    np.testing.assert_allclose(expected, [5.5, 3.5, 3.5])
