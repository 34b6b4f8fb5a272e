"""`segment` on a batch, and the transform to graphs."""

import doctest
import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.measure import regionprops

import bass_rs

torch = pytest.importorskip("torch")
pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore:`torch.jit.script`")]


@pytest.fixture(params=["images", "volumes"])
def batch(request, photograph):
    images = torch.tensor(photograph).permute(2, 0, 1).unflatten(1, (4, 64)).transpose(0, 1) / 255
    return images[..., :80] if request.param == "images" else images.unflatten(3, (16, 16))


@pytest.mark.parametrize("threads", [None, 1, 3])
def test_each_image_gets_its_own_labels(batch, threads):
    labels = bass_rs.torch.segment(batch.requires_grad_(), 30, threads=threads)
    assert labels.dtype == torch.int64
    assert_array_equal(labels, [bass_rs.segment(image, 30, channel_axis=0) for image in batch])
    assert bass_rs.torch.segment(batch[:0], 30).shape == labels[:0].shape


def test_every_option_reaches_the_core(batch):
    torch.manual_seed(0)
    shape = batch[:, 0].shape
    maps = {
        "mask": (batch[:, :1] > 0.2),
        "edges": torch.rand(shape).bfloat16(),
        "within": (torch.arange(shape[-1]) // 9).expand(shape[1:]),
        "init": (batch[:, 1] * 4).long(),
    }
    options = {"area": 90, "min_area": 5, "max_area": 400, "adaptive": True, "regularity": 2}
    options |= {"weights": torch.tensor([1, 0.5, 0]), "priors": bass_rs.Priors(potts=2)}
    options |= {"spacing": (3, 2, 1)[: batch.ndim - 2]}
    for index, labels in enumerate(bass_rs.torch.segment(batch.bfloat16(), **maps, **options)):
        own = {name: each if name == "within" else each[index] for name, each in maps.items()}
        expected = bass_rs.segment(batch[index].bfloat16(), channel_axis=0, **own, **options)
        assert_array_equal(labels, expected)


def test_a_compiled_model_gives_the_same_result_and_gradient():
    def model(batch, features):
        labels = bass_rs.torch.segment(batch, 6)
        pixels = bass_rs.torch.paint(labels, bass_rs.torch.pool(labels, features))
        return (pixels * batch).sum()

    batch, features = torch.rand(3, 2, 16, 16), torch.rand(3, 2, 4, 4, requires_grad=True)
    losses = [each(batch, features) for each in (model, torch.compile(model, backend="eager"))]
    torch.testing.assert_close(*((loss, *torch.autograd.grad(loss, features)) for loss in losses))


def test_errors_name_the_argument_and_the_image():
    batch, edges = torch.rand(3, 1, 8, 8), torch.zeros(3, 8, 8)
    edges[2] = 7
    for message, given, options in [
        ("batch must be a tensor", batch.numpy(), {}),
        (r"image\[None\]", batch[0], {}),
        (r"batch\.movedim\(-1, 1\)", batch.movedim(1, -1), {}),
        ("mask must have the shape", batch, {"mask": edges[:2]}),
        ("weights must", batch, {"weights": [1, 1]}),
        (r"batch\[2\]: edges", batch, {"edges": edges}),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            bass_rs.torch.segment(given, **options)


@pytest.mark.parametrize("name", ["segment", "fit", "slic", "sample", "hierarchy"])
def test_a_batch_is_not_taken_for_a_volume(name):
    function, tensor = getattr(bass_rs, name), torch.rand(4, 3, 8, 4)
    given = [torch.zeros(4, 8, 4, dtype=torch.int64)] if name == "hierarchy" else []
    for axis in ("auto", 1, -1):
        with pytest.raises(ValueError, match=r"batch.*bass_rs\.torch\.segment.*volume.*spacing"):
            function(tensor, *given, channel_axis=axis)
    function(tensor, *given, channel_axis=1, spacing=(1, 1, 1))
    function(tensor.numpy(), *given, channel_axis=1)
    function(tensor.transpose(0, 1), *given, channel_axis=0)


def test_the_labels_of_a_batch_are_not_taken_for_a_volume():
    batch = torch.rand(4, 3, 16, 16)
    labels = bass_rs.torch.segment(batch, 5)
    for values in (batch, torch.rand(4, 8, 2, 2)):
        with pytest.raises(ValueError, match=r"batch.*bass_rs\.torch\.pool.*volume.*NumPy"):
            bass_rs.pool(labels, values)
    assert_array_equal(
        bass_rs.pool(labels, batch.transpose(0, 1)), bass_rs.pool(labels, batch.numpy())
    )
    evaluate = partial(bass_rs.metrics.evaluate, truths=labels)
    for function in (bass_rs.region_graph, bass_rs.measure, evaluate):
        with pytest.raises(ValueError, match=r"batch.*volume.*spacing"):
            function(labels, image=batch, channel_axis=1)
        function(labels, image=batch, channel_axis=1, spacing=(1, 1, 1))


def test_a_graph_has_the_regions_and_their_contacts(batch):
    pytest.importorskip("torch_geometric")
    image, spacing = batch[1], (3, 2, 1)[: batch.ndim - 2]
    image[:, :5, :7] = torch.nan
    added = {"add_seg": True, "add_img": True, "add_edge_weight": True}
    graph = bass_rs.torch.ToSuperpixelGraph(40, spacing=spacing, **added)(image)
    labels = bass_rs.segment(image, 40, channel_axis=0, spacing=spacing)
    assert graph.validate()
    assert_array_equal(graph.seg, labels[None])
    assert_array_equal(graph.img, image[None])

    regions = regionprops(labels + 1, image.movedim(0, -1).numpy(), spacing=spacing)
    assert_allclose(graph.x, [region.intensity_mean for region in regions], atol=1e-5)
    assert_allclose(graph.pos, [region.centroid[::-1] for region in regions], 1e-6)
    sizes = np.zeros((41, 41))
    for axis, step in enumerate(spacing):
        along = np.moveaxis(labels, axis, 0)
        np.add.at(sizes, (along[1:], along[:-1]), np.prod(spacing) / step)
    sizes = (sizes + sizes.T)[:40, :40] * (1 - np.eye(40))
    assert_array_equal(graph.edge_index, np.nonzero(sizes))
    assert_array_equal(graph.edge_weight, sizes[sizes > 0])


def test_a_graph_has_the_form_of_to_slic():
    transforms = pytest.importorskip("torch_geometric.transforms")
    image = torch.zeros(3, 8, 20)
    image[1, :, 10:] = 1
    options = {"n_segments": 2, "add_seg": True, "add_img": True}
    ours = bass_rs.torch.ToSuperpixelGraph(**options)(image)
    theirs = transforms.ToSLIC(**options, compactness=0.1)(image)
    torch.testing.assert_close({key: ours[key] for key in theirs.to_dict()}, theirs.to_dict())
    assert set(ours.keys()) - set(theirs.keys()) == {"edge_index"}
    assert bass_rs.torch.ToSuperpixelGraph()(image.byte()).x.shape == (100, 3)
    assert bass_rs.torch.ToSuperpixelGraph(1)(image).edge_index.shape == (2, 0)
    assert bass_rs.torch.ToSuperpixelGraph()(image * torch.nan).num_nodes == 0


def test_the_transform_pickles_and_works_in_workers():
    pytest.importorskip("torch_geometric")
    transform = bass_rs.torch.ToSuperpixelGraph(20, regularity=2, priors=bass_rs.Priors(potts=1))
    images, copy = torch.rand(6, 3, 200, 200), pickle.loads(pickle.dumps(transform))
    assert repr(copy) == repr(transform)
    expected = [transform(image).to_dict() for image in images]
    loader = torch.utils.data.DataLoader(images, None, num_workers=2, collate_fn=copy)
    torch.testing.assert_close([graph.to_dict() for graph in loader], expected)


def test_the_transform_refuses_early():
    pytest.importorskip("torch_geometric")
    for options in ({"n_segments": 0}, {"weights": [0]}, {"spacing": [1]}, {"regularity": 0}):
        with pytest.raises(ValueError, match=next(iter(options))):
            bass_rs.torch.ToSuperpixelGraph(**options)
    with pytest.raises(ValueError, match="spacing has three entries"):
        bass_rs.torch.ToSuperpixelGraph()(torch.rand(2, 3, 8, 8))
    with pytest.raises(ValueError, match=r"image\.movedim\(-1, 0\)"):
        bass_rs.torch.ToSuperpixelGraph()(torch.rand(8, 8, 3))


@pytest.mark.parametrize("name", ["segment", "pool", "paint", "ToSuperpixelGraph"])
def test_the_example_in_a_docstring(name):
    pytest.importorskip("torch_geometric")
    scope = vars(bass_rs.torch) | {"torch": torch}
    (example,) = (
        it for it in doctest.DocTestFinder().find(scope[name], globs=scope) if it.examples
    )
    assert not doctest.DocTestRunner().run(example).failed
