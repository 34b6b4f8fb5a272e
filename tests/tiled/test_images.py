"""`segment_tiled`, with SciPy as the judge of topology."""

import pickle
import sys

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from dask.core import get_deps, toposort
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import ndimage

import bass_rs
from bass_rs import segment_tiled


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_sound(labels, present):
    assert_array_equal(labels >= 0, present)
    assert (labels[~present] == -1).all()
    framed = np.pad(labels.astype(np.int64) + 1, 1)
    dense = np.searchsorted(np.unique(framed), framed)
    for label, box in enumerate(ndimage.find_objects(dense), 1):
        around = dense[tuple(slice(side.start - 1, side.stop + 1) for side in box)]
        assert ndimage.label(around == label)[1] == 1, "a superpixel is in pieces"
        outside, count = ndimage.label(around != label, np.ones((3, 3)))
        excused = {outside[0, 0], *outside[around == 0]}
        assert len(excused) == count, "a superpixel has a hole without a left-out pixel"


def seam_ratio(labels, step):
    """How much more frequent borders are on the lines every `step` pixels than elsewhere."""
    on, off = [], []
    for rows in (labels, labels.T):
        frequency = (rows[1:] != rows[:-1]).mean(1)
        is_line = np.arange(1, len(rows)) % step == 0
        on += list(frequency[is_line])
        off += list(frequency[~is_line])
    return np.mean(on) / np.mean(off)


@st.composite
def patterns(draw, shape):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    y, x = np.indices(shape)
    y, x = y - rng.integers(shape[0]), x - rng.integers(shape[1])
    period = draw(st.integers(1, 9))
    kinds = {
        "noise": rng.random(shape),
        "flat": np.ones(shape),
        "blobs": ndimage.gaussian_filter(rng.random(shape), period / 3),
        "stripes": x // period % 2,
        "chequers": (x // period + y // period) % 2,
        "rings": np.hypot(y, x) // period % 2,
        "frames": np.maximum(abs(y), abs(x)) // period % 2,
    }
    return kinds[draw(st.sampled_from(list(kinds)))].astype(float)


@st.composite
def chunked(draw, array):
    cuts = [draw(st.lists(st.integers(0, length), max_size=3)) for length in array.shape]
    chunks = [
        np.diff([0, *sorted(at), length]) for at, length in zip(cuts, array.shape, strict=True)
    ]
    return da.from_array(array, tuple(tuple(map(int, lengths)) for lengths in chunks))


@settings(max_examples=settings().max_examples * 3 // 2)
@given(st.data())
def test_any_image_mask_and_chunking_gives_sound_labels(data):
    sides = st.integers(1, 12) | st.integers(30, 70)
    shape = data.draw(st.tuples(sides, sides))
    image = np.dstack([data.draw(patterns(shape)) for _ in range(data.draw(st.integers(1, 3)))])
    if data.draw(st.booleans()):
        image = (image * 255).astype(np.uint8)
    mask = data.draw(st.none() | patterns(shape))
    if mask is not None:
        mask = mask >= np.quantile(mask, data.draw(st.sampled_from([0.05, 0.4, 0.7])))
    area = data.draw(st.sampled_from([2, 4.5, 9, 20, 50, 1, 10_000]))
    options = {"area": area, "tile_size": data.draw(st.integers(10, 24))}

    lazy_mask = None if mask is None else data.draw(chunked(mask))
    labels = segment_tiled(data.draw(chunked(image)), mask=lazy_mask, **options).compute()
    assert_sound(labels, np.ones(shape, bool) if mask is None else mask)
    assert_array_equal(labels, segment_tiled(image, mask=mask, **options))


def test_one_tile_is_plain_segment(photograph):
    for image in (photograph, photograph[..., 0] / 7):
        expected = bass_rs.segment(image, 256, regularity=2, start_label=1)
        assert_array_equal(segment_tiled(image, 256, regularity=2, start_label=1), expected)


@pytest.mark.parametrize("tile_size", [100, 128, None])
def test_no_seams_and_the_right_count(photograph, tile_size):
    image = np.pad(photograph, ((0, 900), (0, 900), (0, 0)), "reflect")[37:, 61:]
    labels = segment_tiled(image, 200, tile_size=tile_size).compute()
    assert seam_ratio(labels, tile_size or 1024) <= 1.25
    assert len(np.unique(labels)) == pytest.approx(labels.size / 200, rel=0.1)
    assert_sound(labels, np.ones(labels.shape, bool))


def test_long_superpixels_end_on_no_common_line():
    sky = np.linspace(0, 255, 600).astype(np.uint8)[:, None, None].repeat(3, 2).repeat(900, 1)
    sky[::2, ::2] |= 1
    labels = segment_tiled(sky, 300, regularity=0.25, tile_size=300).compute()
    assert (labels[:, 1:] != labels[:, :-1]).mean(0).max() < 0.25


def test_the_count_holds_where_detail_lies_in_a_halo(photograph):
    image = np.full((256, 512, 3), 200, np.uint8)
    image[:, 256:] = photograph
    labels = segment_tiled(image, 200, tile_size=256).compute()
    assert len(np.unique(labels)) == pytest.approx(labels.size / 200, abs=1)


def test_tiles_are_nearly_as_accurate_as_the_whole(bsds500):
    errors = []
    for image, truths in bsds500:
        tiled = segment_tiled(image, image[..., 0].size / 500, tile_size=128).compute()
        both = (tiled, bass_rs.segment(image, 500))
        errors.append([bass_rs.metrics.evaluate(labels, truths)["ue"] for labels in both])
    tiled, whole = np.mean(errors, 0)
    assert tiled <= 1.1 * whole


def test_the_noise_of_a_blank_tile_is_not_stretched(photograph):
    scene = np.random.default_rng(0).normal(2000, 3, (256, 768)).astype(np.float32)
    scene[:, :256] = photograph[..., 0] * 16.0

    def raggedness(labels):
        return (np.diff(labels[:, -200:]) != 0).mean()

    together = raggedness(segment_tiled(scene, tile_size=256).compute())
    scene[:, 256:] = 2000
    assert together <= 1.1 * raggedness(segment_tiled(scene, tile_size=256).compute())


def test_every_kind_of_source_gives_the_same_labels(tmp_path, photograph):
    image = photograph[:150, :140].astype(">u2") * 9
    np.save(tmp_path / "a.npy", np.pad(image[::-1], ((3, 0), (0, 5), (0, 0))))
    changed = np.load(tmp_path / "a.npy", mmap_mode="c")[:150, :140]
    changed[:] = image
    planes = zarr.array(np.moveaxis(image, 2, 0), chunks=(1, 50, 33))
    sources = [
        (np.load(tmp_path / "a.npy", mmap_mode="r")[:2:-1, :-5], "auto"),
        (changed, -1),
        (planes, 0),
        (da.from_array(np.moveaxis(image, 2, 1), (11, 2, 13)), 1),
    ]
    expected = segment_tiled(image, 50, tile_size=64).compute()
    for source, axis in sources:
        assert_array_equal(segment_tiled(source, 50, tile_size=64, channel_axis=axis), expected)


def test_missing_values_are_left_out_like_masked_ones(photograph):
    image, present = photograph / 300, photograph[..., 2] > 40
    present[:128, :128] = False
    expected = segment_tiled(image, tile_size=110, mask=present).compute()
    assert_sound(expected, present)
    holed = np.where(present[..., None], image, np.nan)
    masked = np.ma.masked_array(image, np.isnan(holed))
    for source in (holed, masked, da.from_array(masked, 70, asarray=False)):
        assert_array_equal(segment_tiled(source, tile_size=110), expected)
    assert_array_equal(segment_tiled(holed, tile_size=110, start_label=1), expected + 1)
    assert (segment_tiled(image * np.nan, tile_size=110) == -1).all()


def test_nothing_is_read_at_the_call_and_chunks_follow_the_input():
    def refuse(block):
        raise AssertionError("the image was read")

    image = da.zeros((3000, 2000), chunks=(700, 512)).map_blocks(refuse, meta=np.empty((0, 0)))
    labels = segment_tiled(image, mask=image > 0)
    assert (labels.chunks, labels.dtype) == (image.chunks, np.int32)
    assert segment_tiled(da.zeros((5000, 5000), chunks=-1)).chunksize == (1024, 1024)


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not tell which file is mapped")
def test_a_memory_map_travels_as_its_path(tmp_path):
    mapped = np.memmap(tmp_path / "a.raw", np.uint8, "w+", shape=(3000, 3000))
    assert len(pickle.dumps(segment_tiled(mapped))) < 100_000


@pytest.mark.skipif(sys.platform != "linux", reason="a mapped file is fixed, or not sent by path")
@pytest.mark.parametrize("when", ["before the call", "after the call"])
@pytest.mark.parametrize("fate", ["replaced", "removed", "moved"])
def test_tiles_are_of_the_memory_map_whatever_becomes_of_its_path(tmp_path, photograph, fate, when):
    path, other = tmp_path / "a.npy", tmp_path / "b.npy"
    np.save(path, photograph)
    mapped, expected = np.load(path, mmap_mode="r"), segment_tiled(photograph).compute()
    labels = segment_tiled(mapped) if when == "after the call" else None
    path.rename(other) if fate == "moved" else path.unlink()
    if fate != "removed":
        np.save(path, photograph[::-1])
    if labels is None:
        labels = pickle.loads(pickle.dumps(segment_tiled(mapped)))
    else:
        with pytest.raises((ValueError, OSError), match=r"a\.npy"):
            pickle.loads(pickle.dumps(labels)).compute()
    assert_array_equal(labels, expected)


def test_labels_widen_rather_than_overflow(photograph):
    image = np.broadcast_to(photograph[0, 0], (50_000, 50_000, 3))
    assert segment_tiled(image).dtype == np.int64
    labels = segment_tiled(photograph, tile_size=128, start_label=2**31 - 5).compute()
    assert_array_equal(labels - (2**31 - 5), segment_tiled(photograph, tile_size=128))


def longest_chain(array):
    graph = dict(array.dask)
    needs, depth = get_deps(graph)[0], {}
    for key in toposort(graph):
        depth[key] = 1 + max((depth[each] for each in needs[key]), default=0)
    return max(depth.values())


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_the_longest_chain_does_not_grow(dtype):
    images = (
        da.zeros((side, side, 3), dtype=dtype, chunks=(900, 900, 1)) for side in (4000, 16000)
    )
    small, large = (longest_chain(segment_tiled(image)) for image in images)
    assert small == large


@pytest.mark.parametrize("tuples", [False, True])
def test_the_input_is_not_held_while_its_scaling_is_estimated(tuples):
    held = []

    def count_chunks(key, result, graph, state, worker):
        held.append(sum(getattr(part, "size", 0) == 32 * 32 for part in state["cache"].values()))

    image = da.random.default_rng(0).random((32 * 6, 32 * 40), chunks=32)
    if tuples:  # The older form of Dask's tasks.
        noise = {
            ("noise", *at): (np.random.default_rng(at).random, (32, 32)) for at in np.ndindex(6, 40)
        }
        roots = {("roots", *key[1:]): (np.sqrt, key) for key in noise}
        image = da.Array(noise | roots, "roots", image.chunks, float)
    with dask.callbacks.Callback(posttask=count_chunks):
        segment_tiled(image, 25, tile_size=32).max().compute()
    assert 0 < max(held) < image.npartitions / 3


@pytest.mark.parametrize(
    ("options", "error", "named"),
    [
        ({"area": 0}, ValueError, "area"),
        ({"area": float("nan")}, ValueError, "area"),
        ({"area": "300"}, TypeError, "area"),
        ({"regularity": -1}, ValueError, "regularity"),
        ({"priors": 3}, TypeError, "priors"),
        ({"tile_size": 0}, ValueError, "tile_size"),
        ({"start_label": 0.5}, TypeError, "start_label"),
        ({"threads": 0}, ValueError, "threads"),
        ({"mask": np.ones((4, 5))}, ValueError, "mask"),
        ({"mask": np.full((9, 9), "a")}, TypeError, "mask"),
        ({"array": "slide.zarr"}, TypeError, "array"),
        ({"array": da.zeros((3, 9, 9))}, ValueError, "channel_axis"),
        ({"array": da.zeros((0, 9))}, ValueError, "array"),
        ({"array": da.zeros((9, 9), dtype=complex)}, TypeError, "array"),
        ({"array": da.zeros((9, 9))[da.ones(9) > 0]}, ValueError, "array"),
        ({"array": np.broadcast_to(0, (10**8, 10**8))}, ValueError, "array may have at most"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(options, error, named):
    with pytest.raises(error, match=named):
        segment_tiled(**{"array": da.zeros((9, 9)), **options})
