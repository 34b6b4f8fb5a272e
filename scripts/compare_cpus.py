"""Check that every call gives the same bits on an emulated CPU, at each of its vector levels.

The arguments are a command that starts a Python with the package and Dask installed:

    python scripts/compare_cpus.py qemu-x86_64 -cpu Nehalem .venv-check/bin/python
"""

import json
import platform
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import bass_rs
from bass_rs import _core

sys.path.append(str(Path(__file__).parent.parent))
from tests.helpers.calls import CALLS, Scene, digest


def tree_arrays(tree):
    return [tree.parents, np.asarray(tree.cut(9)), np.asarray(tree.select())]


def steered(s):
    edges = (s.labels % 7 / 8).astype(np.float32)
    area = s.labels.size / s.count
    limits = {"min_area": area / 2, "max_area": area * 2}
    return [
        bass_rs.segment(s.image, s.count, edges=edges, regularity=3),
        *tree_arrays(bass_rs.hierarchy(s.image, s.labels, edges=edges)),
        bass_rs.segment(s.image, s.count, within=s.labels // 40, **limits),
    ]


def trees(s):
    features = np.random.default_rng(0).random((s.labels.max() + 1, 8), np.float32)
    outlines = bass_rs.hierarchy(s.image, s.labels, features=features)
    ranked = bass_rs.hierarchy(s.image, mask=s.mask, method="pagerank")
    return [outlines.contours(), outlines.cut(scale=0.5), *tree_arrays(ranked)]


def each_method(s, image, **options):
    return [
        bass_rs.segment(image, s.count, channel_axis=-1, **options),
        bass_rs.slic(image, s.count, channel_axis=-1, **options),
        *tree_arrays(bass_rs.hierarchy(image, s.labels, channel_axis=-1, **options)),
    ]


def weighted(s, image):
    return each_method(s, image, weights=np.linspace(1, 0.2, image.shape[-1]))


def spaced(s):
    return each_method(s, s.image, spacing=(2.5, 1.3, 1)[-s.labels.ndim :])


def many_bands(s):
    bands = np.concatenate([np.roll(s.image, shift, -2) for shift in range(0, 60, 5)], -1)
    return [bass_rs.segment(bands, s.count, channel_axis=-1), *weighted(s, bands)]


def tiled(s):
    labels = bass_rs.segment_tiled(s.image, 60, tile_size=110, channel_axis=-1).persist()
    return [labels.compute(), *tree_arrays(bass_rs.hierarchy(s.image, labels, channel_axis=-1))]


# Each scene takes all of these, so those that fold an image into a volume are left out.
METHODS = {name: call for name, call in CALLS.items() if "volume" not in name} | {
    "steered": steered,
    "trees": trees,
    "weighted": lambda s: weighted(s, s.image),
    "spaced": spaced,
    "many bands": many_bands,
    "tiled": tiled,
}
ONLY_IMAGES = {"track"}


def scenes():
    image = Scene.of(150, 203, 80)
    folded = (array.reshape(6, 25, *array.shape[1:]) for array in (image.image, image.mask))
    z, y, x = np.indices((6, 25, 203), np.int32)
    volume = Scene(*folded, z // 3 * 87 + y // 9 * 29 + x // 7, 80)
    for name, scene in {"an image": image, "a volume": volume}.items():
        floats = scene.image.astype(np.float32) * 70
        floats[..., ::9, ::11, 0] = np.nan
        grey = scene.image[..., :1].astype(np.uint16) * 99
        yield f"{name} in RGB", scene
        yield f"{name} in 16-bit grey", replace(scene, image=grey)
        yield f"{name} in floats with gaps", replace(scene, image=floats)


def results(level):
    _core.force_vector_level(level)
    return {
        f"{name} on {kind}": digest(call(scene))
        for kind, scene in scenes()
        for name, call in METHODS.items()
        if scene.labels.ndim == 2 or name not in ONLY_IMAGES
    }


def main(command):
    expected = results(None)
    machine, emulated = json.loads(subprocess.check_output([*command, __file__, "--emulated"]))
    different = [
        f"{name}, {level}"
        for level, found in emulated.items()
        for name in expected
        if found[name] != expected[name]
    ]
    print(f"here: {platform.machine()} {_core.vector_levels()[-1]}; emulated: {machine}", *emulated)
    if different:
        sys.exit("\n".join(["These results differ:", *different]))
    print(f"All {len(expected)} results are the same at each level.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            sys.exit(__doc__)
        case ["--emulated"]:
            levels = {level: results(level) for level in _core.vector_levels()}
            print(json.dumps([platform.machine(), levels]))
        case command:
            main(command)
