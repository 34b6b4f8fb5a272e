"""`segment_many`: the labels of `segment`, lazily, in order, and without stray threads."""

import io
import itertools
import multiprocessing
import threading

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_array_equal

from bass_rs import _core, segment
from bass_rs._batch import segment_many


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(_core, "cores", lambda: 4)


def noise(seed, shape=(20, 30, 3)):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def crew():
    return [thread for thread in threading.enumerate() if thread.name == "bass-rs-batch"]


def assert_as_segment(results, images, *args, **options):
    for labels, image in zip(results, images, strict=True):
        assert_array_equal(labels, segment(image, *args, **options))


@pytest.mark.parametrize("threads", [None, 1, 2, 1000])
def test_results_are_those_of_segment_in_order(photograph, threads):
    large = np.tile(photograph[..., 0], (4, 5))
    holed = np.where(noise(1) < 9, np.nan, noise(2))
    images = [photograph, noise(0), large, holed, PIL.Image.fromarray(noise(3)).convert("P"), [[1]]]
    images += map(noise, range(20))
    options = {"regularity": 2, "start_label": 1}
    assert_as_segment(segment_many(images, 12, threads=threads, **options), images, 12, **options)


def test_a_stack_with_one_mask_and_one_start():
    stack = noise(0, (5, 6, 20, 30))
    options = {"channel_axis": 0, "mask": np.tri(20, 30), "init": np.indices((20, 30))[0] // 5}
    assert_as_segment(segment_many(stack, **options), stack, **options)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((6, 12, 14), {"spacing": (3, 1, 1)}),
        ((6, 12, 3), {"channel_axis": None}),
        ((2, 6, 12, 14), {"spacing": (1, 2, 1), "channel_axis": 0, "area": 90}),
        ((6, 12, 14), {"spacing": (3, 1, 1), "within": np.indices((6, 12, 14))[0] // 2}),
        ((6, 12, 14), {"spacing": (3, 1, 1), "mask": noise(0, (6, 12, 14)) > 30}),
        ((20, 30, 3), {"spacing": (4, 1)}),
    ],
)
def test_volumes_and_spacing(shape, options, threads):
    stack = noise(1, (36, *shape))
    count = None if "area" in options else 9
    assert_as_segment(
        segment_many(stack, count, threads=threads, **options), stack, count, **options
    )


def test_each_image_may_have_its_own_mask():
    masks = [np.tri(20, 30, 3), None, np.zeros((20, 30))]
    for labels, mask in zip(segment_many([noise(0)] * 3, 9, masks=masks), masks, strict=True):
        assert_array_equal(labels, segment(noise(0), 9, mask=mask))
    for count, shorter in [(2, "images ended after 2"), (4, "masks ended after 3")]:
        with pytest.raises(ValueError, match=shorter):
            list(segment_many([noise(0)] * count, 9, masks=masks))


def test_a_reader_may_reuse_its_buffer():
    def frames():
        buffer = noise(0)
        for seed in range(30):
            buffer[:] = noise(seed)
            yield buffer

    assert_as_segment(segment_many(frames(), 9), [noise(seed) for seed in range(30)], 9)


def test_an_endless_stream_is_read_only_a_little_ahead():
    taken = itertools.count()
    results = segment_many((noise(seed) for seed in taken), 9)
    assert next(taken) == 0
    assert len(list(itertools.islice(results, 40))) == 40
    assert next(taken) <= 40 + 4 * 4
    assert len(list(itertools.islice(results, 1500))) == 1500
    assert next(taken) <= 1540 + 4 * 4 * 28


def test_thumbnails_cross_into_the_core_in_batches_on_all_the_threads(monkeypatch):
    together, lengths, segment_each = threading.Barrier(3, timeout=60), [], _core.segment_each

    def meet(images, threads):
        together.wait()
        lengths.append(len(images))
        return segment_each(images, threads)

    monkeypatch.setattr(_core, "segment_each", meet)
    list(segment_many([noise(0)] * 240, 9, threads=3))
    assert lengths == [10] * 24


@pytest.mark.parametrize(
    "options",
    [{}, {"area": 40, "start_label": -5}, {"n_segments": 7, "adaptive": True}, {"min_area": 30}],
    ids=str,
)
def test_a_batch_may_mix_sizes_types_and_gaps(options):
    forms = [
        noise,
        lambda seed: noise(seed, (9, 14)).astype(">u2")[::-1],
        lambda seed: np.where(noise(seed, (12, 12)) < 60, np.nan, noise(seed + 1, (12, 12))),
        lambda seed: np.ma.masked_all((5, 5)),
        lambda seed: np.asfortranarray(noise(seed, (8, 8, 4)) / 7),
    ]
    images = [form(seed) for seed in range(20) for form in forms]
    assert_as_segment(segment_many(images, threads=2, **options), images, **options)


@pytest.mark.parametrize(
    ("bad", "options"),
    [
        ("a.png", {}),
        (noise(0, (9, 9)), {"within": np.tri(20, 30, dtype=int)}),
        (noise(0, (40, 40)), {"area": 100, "start_label": 2**31 - 10}),
    ],
    ids=["reading", "steering", "labels"],
)
def test_an_error_inside_a_batch_comes_in_turn(bad, options):
    results = segment_many([noise(0)] * 41 + [bad] + [noise(0)] * 99, threads=2, **options)
    assert len(list(itertools.islice(results, 41))) == 41
    with pytest.raises((TypeError, ValueError), match=r"^images\[41\]: "):
        next(results)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("bad", "kind"),
    [("a.png", TypeError), (np.zeros((3, 9, 9)), ValueError), (noise(0, (9, 9)), ValueError)],
)
def test_an_error_comes_in_turn_and_names_its_image(bad, kind, threads):
    init = np.indices((20, 30))[0] // 5
    results = segment_many([noise(0)] * 5 + [bad, noise(0)], init=init, threads=threads)
    assert len(list(itertools.islice(results, 5))) == 5
    with pytest.raises(kind, match=r"^images\[5\]: "):
        next(results)
    assert not crew()


def test_a_truncated_file_keeps_its_own_error():
    file = io.BytesIO()
    PIL.Image.fromarray(noise(0)).save(file, "png")
    with pytest.raises(OSError, match=r"^images\[1\]: .*truncated"):
        list(segment_many([noise(0), PIL.Image.open(io.BytesIO(file.getvalue()[:900]))]))


def test_the_iterable_s_own_error_comes_after_the_results_before_it():
    results = segment_many(noise(6 // divisor) for divisor in (2, 1, 0))
    assert len(list(itertools.islice(results, 2))) == 2
    with pytest.raises(ZeroDivisionError):
        next(results)


@pytest.mark.parametrize(
    "options",
    [
        {"n_segments": 0},
        {"threads": 0},
        {"regularity": -1},
        {"adaptive": "yes"},
        {"priors": {}},
        {"start_label": 0.5},
        {"channel_axis": "last"},
        {"spacing": (1, 0)},
        {"mask": "mask.png"},
        {"mask": np.ones((4, 4, 9, 9))},
        {"init": [[0.5]]},
        {"masks": 3},
        {"masks": [], "mask": [[1]]},
        {"images": None},
        {"images": "*.png"},
        {"images": noise(0)},
        {"images": noise(0, (9, 9))},
    ],
    ids=lambda options: next(iter(options)),
)
def test_arguments_are_checked_at_the_call(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        segment_many(**{"images": []} | options)


def test_abandoned_iterators_leave_no_threads():
    results = segment_many(itertools.repeat(noise(0, (200, 200))), 9)
    next(results)
    del results
    assert not crew()
    held = [segment_many(itertools.repeat(noise(0)), 9) for _ in range(5)]
    for results in held:
        next(results)
    for thread in crew():
        thread.join(60)
    assert not crew()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_finish_the_iterator():
    images = [noise(seed, (99, 99)) for seed in range(20)]
    results = segment_many(images, 9)
    next(results)
    context = multiprocessing.get_context("fork")
    child = context.Process(target=assert_as_segment, args=(results, images[1:], 9), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
