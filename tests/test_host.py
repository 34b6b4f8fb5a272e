"""The library as a guest: in forks and threads, under Ctrl-C and short of memory."""

import ctypes
import faulthandler
import itertools
import multiprocessing
import os
import platform
import signal
import sys
import sysconfig
import threading
import time
import tracemalloc
from collections import Counter, deque
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import bass_rs
from tests.helpers.calls import CALLS, Scene, digest, digests

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")
# Seconds after which a process counts as hung.
PATIENCE = 300
SAME, DIFFERENT, NO_MEMORY, OTHER_ERROR = range(4)


def isolated(function, *arguments):
    """Call a function in a new interpreter, where a crash or a hang fails only one test."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), watch) as pool:
        return pool.submit(function, *arguments).result()


def watch():
    faulthandler.dump_traceback_later(PATIENCE, exit=True)


def in_fork(work, expected):
    """Return how the work ended in a forked child; a negative number is a signal."""
    return outcome_of(start_fork(work, expected))


def outcome_of(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def start_fork(work, expected):
    if child := os.fork():
        return child
    outcome = OTHER_ERROR
    try:
        signal.alarm(PATIENCE // 2)
        outcome = SAME if digest(work()) == expected else DIFFERENT
    except MemoryError:
        outcome = NO_MEMORY
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(outcome)


def status(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def small_scene():
    """Just large enough that its work is shared among threads."""
    return Scene.of(120, 160, 60)


def fork_200_times():
    scene, stop = small_scene(), threading.Event()
    expected = digests(scene)
    names = itertools.cycle(CALLS)

    def fork():
        name = next(names)
        return in_fork(lambda: CALLS[name](scene), expected[name])

    def keep_segmenting():
        found = {digest(CALLS["segment"](scene))}
        while not stop.is_set():
            found.add(digest(CALLS["segment"](scene)))
        return found

    outcomes = Counter(fork() for _ in range(100))
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_segmenting)
        outcomes.update(fork() for _ in range(100))
        stop.set()
    assert busy.result() == {expected["segment"]}
    return outcomes


@linux_only
def test_forked_children_get_the_same_results_even_while_another_thread_segments():
    assert isolated(fork_200_times) == {SAME: 200}


def every_call(scene):
    node = bass_rs.hierarchy(scene.image, scene.labels).enclosing((0, 0))[0]
    return [node.mask(), *(array for call in CALLS.values() for array in call(scene))]


def fork_during_first_calls(scene, expected):
    """Fork whenever the other thread gives up the GIL, as it does to set something up."""
    children = []
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(every_call, scene)
        while not (children and first.done()):
            children.append(start_fork(partial(every_call, scene), expected))
            time.sleep(1e-4)
    assert digest(first.result()) == expected
    return set(map(outcome_of, children))


@linux_only
def test_a_child_may_be_forked_while_another_thread_makes_the_first_calls():
    scene = Scene.of(16, 20, 6)
    assert isolated(fork_during_first_calls, scene, digest(every_call(scene))) == {SAME}


def test_a_spawned_process_gets_the_same_results():
    assert isolated(digests, small_scene()) == digests(small_scene())


def test_eight_threads_at_once_get_the_same_results():
    scene = small_scene()
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(digests, [replace(scene, threads=n or None) for n in range(8)])
        assert list(found) == [digests(scene)] * 8


def test_eight_threads_may_share_one_tree_and_one_fit():
    scene, together = small_scene(), threading.Barrier(8)

    def ask(tree, fit):
        nodes = tree.enclosing((5, 5))
        maps = [tree.cut(7), tree.select(), tree.contours(), *(node.mask() for node in nodes)]
        return digest([*maps, fit.labels, fit.features, fit.posterior.covariance])

    def ask_together(shared):
        together.wait(PATIENCE)
        return ask(*shared)

    def results():
        return bass_rs.hierarchy(scene.image, scene.labels), bass_rs.fit(scene.image, 60)

    with ThreadPoolExecutor(8) as pool:
        for _ in range(10):
            assert set(pool.map(ask_together, [results()] * 8)) == {ask(*results())}


def test_tiles_on_eight_threads_get_the_same_labels():
    scene = Scene.of(300, 400, 1)
    labels = bass_rs.segment_tiled(scene.image, area=30, mask=scene.mask, tile_size=100)
    alone = labels.compute(scheduler="synchronous")
    assert np.array_equal(labels.compute(scheduler="threads", num_workers=8), alone)


def has_gil_after_calls():
    digests(small_scene())
    return sys._is_gil_enabled()


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="has a GIL anyway")
def test_the_gil_stays_off(monkeypatch):
    monkeypatch.delenv("PYTHON_GIL", raising=False)
    assert not isolated(has_gil_after_calls)


def count_threads():
    def helpers():
        assert threading.active_count() == 1
        return sum(name.startswith("bass-rs") for name in thread_names())

    scene = small_scene()
    at_import = helpers()
    for threads in (None, 1, 2, 3, 7, 64, 10**6):
        digests(replace(scene, threads=threads))
    return at_import, helpers()


def thread_names():
    for task in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            yield (task / "comm").read_text()


@linux_only
def test_threads_do_not_multiply():
    at_import, after_calls = isolated(count_threads)
    assert at_import == 0
    assert after_calls < len(os.sched_getaffinity(0))


def interrupt(work, delay):
    """Press Ctrl-C during repeated work, and return the CPU seconds that the caller went on for."""
    clock, pressed = time.pthread_getcpuclockid(threading.get_ident()), []

    def press():
        pressed.append(time.clock_gettime(clock))
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Timer(delay, press).start()
        while True:
            work()
    except KeyboardInterrupt:
        return time.clock_gettime(clock) - pressed[0]


def interrupt_every_call():
    small, large = small_scene(), Scene.of(3000, 4000, 100_000)
    endless = {
        "sample": lambda: next(bass_rs.sample(small.image, burn_in=2**31 - 1)),
        "segment_many": lambda: deque(bass_rs.segment_many(itertools.repeat(small.image)), 0),
    }
    expected = digests(small)
    works = [(name, partial(call, large)) for name, call in CALLS.items()]
    for name, work in [*works, *endless.items()]:
        for delay in (0.03, 0.2):
            assert interrupt(work, delay) < 2, name
            assert digest(CALLS[name](small)) == expected[name], name


@linux_only
def test_ctrl_c_ends_any_call_and_the_next_one_works():
    isolated(interrupt_every_call)


def capped(call, scene, room):
    import resource

    original = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (1024 * status("VmSize") + room, original[1]))
    try:
        return call(scene)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, original)


def leave_small_holes_in_the_heap():
    """Allocations of a fixed, small size cannot fail gracefully. Any larger one meets the cap."""
    libc = ctypes.CDLL(None)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    for block in [libc.malloc(2**14) for _ in range(512)][::2]:
        libc.free(block)


def run_under_caps(scene, expected):
    """Raise the cap in steps until each call succeeds. No call runs here, to keep the heap bare."""
    leave_small_holes_in_the_heap()
    rooms = np.geomspace(2**18, 2**29, int(os.environ.get("MEMORY_CAPS", 20))).astype(int).tolist()
    outcomes = {}
    for name, call in CALLS.items():
        # CPython can hang if memory runs out just as it starts a thread of its own.
        given = replace(scene, threads=1) if name == "segment_many" else scene
        for room in rooms:
            outcomes[name, room] = in_fork(partial(capped, call, given, room), expected[name])
            if outcomes[name, room] == SAME:
                break
    return outcomes


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="settings of glibc")
@pytest.mark.parametrize("count", [200, 20_000])
def test_too_little_memory_is_a_memory_error(count, monkeypatch):
    # Otherwise glibc keeps freed buffers, and serves later calls from them whatever the cap.
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "65536")
    # So it would from the 64 MB that it reserves for each thread, such as the watchdog's.
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    scene = Scene.of(400, 500, count)
    outcomes = isolated(run_under_caps, scene, digests(scene))
    assert {case: end for case, end in outcomes.items() if end not in (SAME, NO_MEMORY)} == {}
    assert {name for (name, _), end in outcomes.items() if end == SAME} == set(CALLS)
    assert {name for (name, _), end in outcomes.items() if end == NO_MEMORY} == set(CALLS)


def test_a_batch_goes_on_when_the_system_refuses_threads(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    expected = digest(CALLS["segment_many"](small_scene()))
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert digest(CALLS["segment_many"](small_scene())) == expected


def grow_over_10_000_calls():
    scene = Scene.of(16, 20, 6)

    def resident_after(calls):
        for call in itertools.islice(itertools.cycle(CALLS.values()), calls):
            call(scene)
        return status("VmRSS")

    before = resident_after(1000)
    return resident_after(10_000) - before


@linux_only
def test_many_calls_leave_memory_flat():
    # A label map lost at each call would come to 12,500 kB.
    assert isolated(grow_over_10_000_calls) < 3000


def peak_bytes_a_pixel(kind):
    image = Scene.of(3000, 3000, 1).image
    noise = np.random.default_rng(0).integers(0, 500, image.shape[:2], np.int32)
    given, options = {
        "photograph": (image, {}),
        "noisy": (noise.astype(np.uint8)[..., None].repeat(3, 2), {}),
        "volume": (image[..., 0].reshape(150, 200, 300), {"channel_axis": None, "area": 1000}),
        "noise as init": (image, {"init": noise}),
    }[kind]
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = status("VmRSS")
    bass_rs.segment(given, threads=2, **options)
    return (status("VmHWM") - before) * 1024 / noise.size


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="reads /proc; the bounds are glibc's")
@pytest.mark.parametrize(
    ("kind", "most"), [("photograph", 13), ("noisy", 13), ("volume", 12), ("noise as init", 40)]
)
def test_the_peak_of_memory(kind, most):
    assert isolated(peak_bytes_a_pixel, kind) <= most


def fresh_bytes_a_pixel_of_tiles():
    import resource

    image = Scene.of(1000, 1000, 1).image
    labels = bass_rs.segment_tiled(image, tile_size=500)
    labels.sum().compute(scheduler="synchronous")
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    labels.max().compute(scheduler="synchronous")
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
    return faults * resource.getpagesize() / labels.size


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="a setting of glibc")
def test_tiles_reuse_memory_under_the_allocator_setting_of_dask_s_workers(monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    assert isolated(fresh_bytes_a_pixel_of_tiles) < 15


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("shape", [(200_000, 200_000), (1, 2**24 + 1)])
def test_an_image_past_the_limits_is_refused_before_anything_is_copied(name, shape):
    image = np.broadcast_to(np.uint8(1), (*shape, 3))
    scene = Scene(image, np.broadcast_to(True, shape), np.broadcast_to(1, shape), 500)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="may have at most"):
            CALLS[name](scene)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()
