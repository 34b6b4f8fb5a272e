"""Legal arguments, however odd, give a valid result. Others may give an error that names them."""

import inspect
import math
import pickle
import re
from collections.abc import Iterator
from functools import partial
from random import Random

import numpy as np
import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

import bass_rs
from bass_rs.testing import assert_consistent_statistics, assert_valid_labels
from tests.helpers.arguments import (
    BANDS,
    HUGE_NUMBERS,
    IMAGES,
    LABELS,
    SCALARS,
    SEEDS,
    SHAPES,
    arbitrary,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

IMAGE_NAMES = {"image", "images", "frames", "array"}
# A huge value of these is legal, and takes as long as it asks for.
DURATIONS = {"n_samples", "burn_in", "thinning"}
# What another argument's error may name, when this one no longer fits it.
PARTNERS = {
    **dict.fromkeys(
        IMAGE_NAMES, "image|frame|mask|init|labels|truths|edges|within|channel_axis|weights"
    ),
    "channel_axis": "mask|init|labels|edges|within|weights",
    "spacing": "channel_axis|mask|init|labels|edges|within|weights",
    "labels": "truths",
    "masks": "mask",
}


def has_data(array):
    return ~np.ma.getmaskarray(array) & np.isfinite(np.ma.getdata(array))


def is_true(array):
    return has_data(array) & (np.ma.getdata(array) != 0)


class Case:
    """Legal arguments for a function, and the pixels that they leave in."""

    def __init__(self, function, draw):
        parameters = inspect.signature(function).parameters
        self.names, self.shape, self.seed = list(parameters), draw(SHAPES), draw(SEEDS)
        self.draw_image(draw)
        required = {name for name, p in parameters.items() if p.default is p.empty} | DURATIONS
        coin = Random(self.seed)
        for name in self.names:
            if name not in self.arguments and (name in required or coin.getrandbits(1)):
                self.draw_argument(name, draw)
        if "labels" not in self.arguments:
            self.arguments.pop("background", None)
        if "max_area" in self.names:
            self.reconcile_sizes(parameters["area"].default)

    def reconcile_sizes(self, usual_area):
        """A count stands alone, and a mean area lies between the limits."""
        if self.seed % 3 and "n_segments" in self.arguments:
            for name in ("area", "min_area", "max_area"):
                self.arguments.pop(name, None)
            return
        self.arguments.pop("n_segments", None)
        area = self.get("area", usual_area)
        if "min_area" in self.arguments and area is not None:
            self.arguments["min_area"] = min(self.get("min_area"), math.floor(area))
        if "max_area" in self.arguments:
            least = math.ceil(area or self.get("min_area", 1))
            self.arguments["max_area"] = max(self.get("max_area"), least)

    def draw_image(self, draw):
        (bands, channel_axis), recipe = draw(BANDS), draw(IMAGES)
        axis = 2 if channel_axis == "auto" or bands is None else channel_axis % 3
        shape = self.shape if bands is None else (*self.shape[:axis], bands, *self.shape[axis:])
        image = recipe(shape, self.seed)
        self.bands = np.moveaxis(np.atleast_3d(has_data(image)), axis, 0)
        self.present = self.bands.any(0)
        (name,) = IMAGE_NAMES.intersection(self.names)
        self.arguments = {name: image, "channel_axis": channel_axis}
        if name in ("images", "frames"):
            self.arguments[name] = [image, recipe(shape), image]

    def draw_argument(self, name, draw):
        if name in SCALARS:
            self.arguments[name] = draw(SCALARS[name])
        elif name == "edges":
            self.arguments[name] = np.random.default_rng(0).random(self.shape).round(1)
        elif name == "weights":
            choices = np.random.default_rng(self.seed).choice([0, 1, 0.3, 1e-9, 1e300], 40)
            self.arguments[name] = np.append(choices[: len(self.bands) - 1], 1)
            self.present &= self.bands[self.arguments[name] > 0].any(0)
        elif name not in ("masks", "features"):
            self.arguments[name] = draw(LABELS)(self.shape, self.seed + 1)
        if name == "mask":
            self.present &= is_true(self.arguments[name])

    def get(self, name, default=None):
        return self.arguments.get(name, default)

    def labelled(self):
        """Where the label map among the arguments has a region."""
        labels = np.ma.getdata(self.get("labels")).astype(object)
        return has_data(self.get("labels")) & (labels >= 0) & (labels != self.get("background"))


def check_labels(case, labels, *, exact=True, **allowances):
    count = case.get("n_segments") if exact and not case.get("adaptive") else None
    start = int(case.get("start_label", 0))
    # Beside an upper limit or in small tiles, the lower one depends on the mask's shape.
    limit = "max_area" if case.arguments.keys() & {"max_area", "tile_size"} else "min_area"
    steering = {name: case.get(name) for name in ("within", limit)}
    assert_valid_labels(
        labels, count, mask=case.present, start_label=start, **steering, **allowances
    )


def check_fit(case, fit):
    check_labels(case, fit.labels)
    assert_consistent_statistics(fit)
    assert all(np.isfinite(values).all() for values in vars(fit.posterior).values())


def check_samples(case, draws):
    assert len(draws) == case.get("n_samples")
    for labels in draws:
        check_labels(case, labels)


def check_probability(case, probability):
    assert ((probability >= 0) & (probability <= case.present)).all()


def check_batch(case, results):
    check_labels(case, results[0])
    np.testing.assert_array_equal(results[0], results[2])


def check_track(case, results):
    for labels in results[::2]:
        check_labels(case, labels, exact=False, allow_gaps=True)


def check_graph(case, graph):
    pixel = 1 if case.get("spacing") is None else np.prod(case.get("spacing"), dtype=float)
    assert graph.areas.sum() / pixel == pytest.approx(case.labelled().sum(), rel=1e-12)
    labels = np.asarray(case.get("labels"), graph.ids.dtype)
    kept = case.labelled() & case.present
    seen = np.transpose([np.isin(graph.ids, labels[kept & band]) for band in case.bands])
    np.testing.assert_array_equal(np.isfinite(graph.means), seen)
    np.testing.assert_array_equal(np.isfinite(graph.stds), seen)
    assert graph.to_scipy().nnz == 2 * graph.to_networkx().number_of_edges()


def check_hierarchy(case, tree):
    kept = case.present & (case.labelled() if "labels" in case.arguments else True)
    assert np.isfinite(tree.appearance).all()
    assert np.isfinite(tree.ranks).all()
    for labels in (tree.level(0), tree.level(-1), tree.select(), tree.select(0)):
        np.testing.assert_array_equal(labels >= tree.start_label, kept)
    half = (tree.n_leaves + 1) // 2
    assert tree.cut(half).max() == int(case.get("start_label", 0)) + half - 1
    assert all(node.mask().sum() == node.area for node in tree.candidates()[-3:])


def check_picture(case, picture):
    assert (picture.shape, picture.dtype) == ((*case.shape, 3), np.uint8)


def check_scores(case, scores):
    assert scores["k"] == len(np.unique(np.ma.getdata(case.get("labels"))[case.labelled()]))
    assert not any(value < 0 or value > 1 + 1e-9 for name, value in scores.items() if name != "k")
    assert np.isnan(scores["ev"]) == (not (case.labelled() & case.present).any())


CHECKS = {
    bass_rs.segment: check_labels,
    bass_rs.fit: check_fit,
    bass_rs.slic: lambda case, labels: check_labels(case, labels, allow_holes=True),
    bass_rs.sample: check_samples,
    bass_rs.boundary_probability: check_probability,
    bass_rs.segment_many: check_batch,
    bass_rs.track: check_track,
    bass_rs.region_graph: check_graph,
    bass_rs.hierarchy: check_hierarchy,
    bass_rs.draw.boundaries: check_picture,
    bass_rs.draw.mean_color: check_picture,
    bass_rs.metrics.evaluate: check_scores,
}


def finish(result):
    if isinstance(result, Iterator):
        return list(result)
    return result.compute(scheduler="synchronous") if hasattr(result, "compute") else result


def try_anything(function, arguments, name, draw, shape=(2, 3)):
    values = arbitrary(shape)
    value = draw(values if name in DURATIONS else values | HUGE_NUMBERS)
    try:
        finish(function(**arguments | {name: value}))
    except (TypeError, ValueError) as error:
        if not re.search(rf"\b({name}|{PARTNERS.get(name, name)})", str(error)):
            raise AssertionError(f"the error does not name {name}") from error


def try_legal_arguments(function, check, draw):
    case = Case(function, draw)
    note(case.arguments)
    before = pickle.dumps(case.arguments)
    check(case, pickle.loads(pickle.dumps(finish(function(**case.arguments)))))
    assert pickle.dumps(case.arguments) == before


def try_one_arbitrary_argument(function, draw):
    case = Case(function, draw)
    note(case.arguments)
    try_anything(function, case.arguments, draw(st.sampled_from(case.names)), draw, case.shape)


each_function = pytest.mark.parametrize("function", CHECKS, ids=lambda function: function.__name__)


@each_function
@given(data=st.data())
def test_legal_arguments_give_a_valid_result(function, data):
    try_legal_arguments(function, CHECKS[function], data.draw)


@each_function
@given(data=st.data())
def test_an_error_names_its_argument(function, data):
    try_one_arbitrary_argument(function, data.draw)


@settings(max_examples=settings().max_examples // 5)
@given(data=st.data())
def test_any_arguments_for_tiles(data):
    pytest.importorskip("dask")
    try_legal_arguments(bass_rs.segment_tiled, partial(check_labels, allow_gaps=True), data.draw)
    try_one_arbitrary_argument(bass_rs.segment_tiled, data.draw)


@given(data=st.data())
def test_any_arguments_for_priors_and_methods(data):
    tree = bass_rs.hierarchy(np.eye(3), np.arange(9).reshape(3, 3))
    methods = {"i": tree.level, "n_regions": tree.cut, "threshold": tree.select}
    methods["position"] = tree.enclosing
    methods["crop"] = tree.candidates()[0].mask
    methods |= dict.fromkeys(vars(bass_rs.Priors()), bass_rs.Priors)
    name = data.draw(st.sampled_from(list(methods)))
    try_anything(methods[name], {}, name, data.draw)


@pytest.mark.parametrize("count", [np.uint8(5), np.int8(5), np.int16(5)])
def test_a_count_may_be_a_narrow_numpy_integer(count):
    image = np.zeros((20, 20))
    results = [bass_rs.segment(image, count), bass_rs.slic(image, count)]
    results += [next(bass_rs.sample(image, count)), next(bass_rs.track([image], count))]
    assert [labels.max() for labels in results] == [4] * 4


def test_a_threshold_beyond_any_float_is_infinite():
    assert not bass_rs.hierarchy([[0, 9]], [[0, 1]]).select(10**400).any()


def test_a_signalling_nan_in_a_mask_is_refused_without_a_warning():
    with pytest.raises(ValueError, match="mask must be true or false"):
        bass_rs.segment([[0, 9]], mask=np.array([[0, 0x7FA00000]], np.uint32).view(np.float32))


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_moments_survive_any_unit(unit):
    labels, image = [[0, 0, 1, 1]], np.array([[0, 2, 2, 4]]) * unit
    np.testing.assert_allclose(bass_rs.region_graph(labels, image).stds, unit)
    assert bass_rs.metrics.evaluate(labels, [], image)["ev"] == pytest.approx(0.5)
