"""Rust and Python give the same labels under every option. This builds the crate with Cargo."""

import inspect
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bass_rs

# A name stands for the scene's map of that name.
SEGMENT = {
    "n_segments": 30,
    "area": 70.5,
    "min_area": 12,
    "max_area": 8,
    "adaptive": True,
    "regularity": 3.5,
    "mask": "mask",
    "edges": "edges",
    "within": "within",
    "spacing": "spacing",
    "weights": "weights",
    "init": "init",
    "priors": bass_rs.Priors(potts=2.5),
    "threads": 3,
}
SLIC = {
    "n_segments": 30,
    "compactness": 3.5,
    "mask": "mask",
    "spacing": "spacing",
    "weights": "weights",
    "threads": 3,
}
HIERARCHY = {
    "method": "method",
    "features": "features",
    "min_area": 40,
    "connected": True,
    "edges": "edges",
    "spacing": "spacing",
    "weights": "weights",
    "mask": "mask",
    "threads": 3,
}
PROPAGATE = {
    "labels": "labels",
    "n_segments": 30,
    "area": 70.5,
    "edges": "edges",
    "spacing": "spacing",
    "weights": "weights",
    "mask": "mask",
    "threads": 3,
}


def cases(options, *clashing):
    """No option, each alone, and all that go together."""
    together = {name: value for name, value in options.items() if name not in clashing}
    chosen = [{}, *({name: value} for name, value in options.items()), together]
    return pytest.mark.parametrize("options", chosen, ids="+".join)


@pytest.fixture(scope="module")
def program():
    if not shutil.which("cargo"):
        pytest.skip("needs Cargo")
    build = [
        "cargo",
        "build",
        "--locked",
        "--example",
        "front_end",
        "--message-format=json-render-diagnostics",
    ]
    messages = subprocess.check_output(build, cwd=Path(__file__).parents[1], text=True)
    return next(
        filter(None, (json.loads(line).get("executable") for line in messages.splitlines()))
    )


@pytest.fixture(scope="module", params=["photograph", "volume"])
def scene(request, rgb):
    rng, image = np.random.default_rng(0), rgb
    if request.param == "volume":
        image = (rgb[..., :2] / 7 - 3).astype(np.float32).reshape(5, 16, 112, 2)
        image[1, 4:9, 20:40] = image[3, 5, ::2, 0] = np.nan
    shape = image.shape[:-1]
    y, x = np.indices(shape)[-2:]
    mask = (x % 50 > 4) | (y < 6)
    return {
        "image": image,
        "mask": mask,
        "edges": (0.2 + 0.7 * ((x + y) % 17 == 0) + 0.1 * rng.random(shape)).astype(np.float32),
        "within": (x // 45 - 1).astype(np.int32),
        "init": (x // 9 * 100 + y // 11 - 101).astype(np.int32),
        "labels": (x // 5 * 100 + y // 7 - 1).astype(np.int32),
        "spacing": (3.0, 1.5, 1.0)[-len(shape) :],
        "weights": (0.0, 2.0, 0.5)[-image.shape[-1] :],
    }


@pytest.fixture
def in_rust(program, scene, tmp_path):
    def call(function, **options):
        image = scene["image"]
        words = [f"dtype={image.dtype}"]
        for name, value in ({"image": image, "shape": image.shape} | options).items():
            if isinstance(value, np.ndarray):
                value.tofile(tmp_path / name)
                words.append(f"{name}={tmp_path / name}")
            elif isinstance(value, bass_rs.Priors):
                words.append(f"potts={value.potts}")
            else:
                words.append(f"{name}={json.dumps(value, separators=',:').strip('[]')}")
        labels = subprocess.check_output([program, function, *words])
        return np.frombuffer(labels, np.int32).reshape(image.shape[:-1])

    return call


def filled(options, scene):
    return {name: scene[it] if isinstance(it, str) else it for name, it in options.items()}


@cases(SEGMENT, "area", "max_area")
def test_segment(options, scene, in_rust):
    options = filled(options, scene)
    assert_array_equal(in_rust("segment", **options), bass_rs.segment(scene["image"], **options))


@cases(SLIC)
def test_slic(options, scene, in_rust):
    options = filled(options, scene)
    assert_array_equal(in_rust("slic", **options), bass_rs.slic(scene["image"], **options))


@cases(HIERARCHY)
def test_hierarchy(options, scene, in_rust):
    leaves = np.unique(scene["labels"][scene["labels"] >= 0])
    features = np.random.default_rng(0).random((len(leaves), 3), np.float32)
    method = "outlines" if "features" in options else "pagerank"
    options = filled(options, scene | {"method": method, "features": features})
    options |= {"labels": scene["labels"]}
    tree = bass_rs.hierarchy(scene["image"], **options)
    if options.get("method") != "pagerank":
        assert_array_equal(in_rust("hierarchy", scale=0.4, **options), tree.cut(scale=0.4))
    assert_array_equal(in_rust("hierarchy", n_regions=9, **options), tree.cut(9))
    assert_array_equal(in_rust("hierarchy", **options), tree.select())
    assert_array_equal(in_rust("hierarchy", threshold=20, **options), tree.select(20))


@cases(PROPAGATE, "n_segments", "area")
def test_propagate(options, scene, in_rust):
    options = filled(options, scene) | {"marks": scene["init"] % 5 * (scene["labels"] % 31 == 0)}
    found = bass_rs.propagate(scene["image"], **options)
    assert_array_equal(in_rust("propagate", **options), found)


@pytest.mark.parametrize(
    ("function", "compared"),
    [
        (bass_rs.segment, SEGMENT),
        (bass_rs.slic, SLIC),
        (bass_rs.hierarchy, HIERARCHY | {"labels": "labels"}),  # Its test always gives them.
        (bass_rs.propagate, PROPAGATE),
    ],
)
def test_every_option_is_compared(function, compared):
    only_python = {"channel_axis", "start_label", "background", "return_confidence"}
    options = inspect.signature(function).parameters.keys() - {"image", "marks"} - only_python
    assert options == compared.keys()
