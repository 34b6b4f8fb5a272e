"""The command's limits on area, edge maps and objects."""

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import bass_rs
from tests.helpers.command import names, run, save
from tests.helpers.scenes import Scene

LIMITS = {"min_area": 20, "max_area": 120}


@pytest.fixture
def maps(tmp_path, monkeypatch, rgb):
    """An image, and its two maps in several forms."""
    monkeypatch.chdir(tmp_path)
    edges, zones = Scene(0, rgb.shape[:2]).options(["edges", "within"], ["blobs"]).values()
    grey = (edges * 255).astype(np.uint8)
    save("a.png", rgb)
    save("edges.png", grey)
    save("edges.tif", grey.astype(np.uint16) * 257)
    np.save("edges.npy", grey / 255)
    np.save("zones.npy", zones)
    save("zones.tif", (zones + 1).astype(np.uint16))
    save("zones.png", np.array([[0, 0, 0], [0, 0, 9], [0, 9, 0], [9, 0, 0]], np.uint8)[zones + 1])
    return {"edges": grey / 255, "within": zones}


@pytest.mark.parametrize("form", ["png", "tif", "npy"])
def test_the_options_steer_as_the_arguments_do(maps, rgb, form):
    steering = f"--edges edges.{form} --within zones.{form} --min-area 20 --max-area 120"
    run(f"segment a.png -o whole --no-pictures {steering}")
    assert_array_equal(np.load("whole/a.labels.npy"), bass_rs.segment(rgb, **maps, **LIMITS))
    run(f"segment a.png -o tiled --area 50 {steering}")
    expected = bass_rs.segment_tiled(rgb, 50, **maps, **LIMITS)
    assert_array_equal(zarr.open_array("tiled/a.labels.zarr"), expected)


@pytest.mark.parametrize(
    "command",
    [
        "segment",
        "segment --method slic",
        "segment --area 50",
        "group --regions 9",
        "group --area 50 --regions 9",
    ],
)
def test_weights_choose_a_band(maps, rgb, command):
    save("green.png", rgb[..., 1])
    run(f"{command} a.png -o out --format npy --no-pictures --weights 0,0.5,0")
    run(f"{command} green.png -o out --format npy --no-pictures")
    assert_array_equal(np.load("out/a.labels.npy"), np.load("out/green.labels.npy"))


@pytest.mark.parametrize("options", ["", "--area 50 --format tif"])
def test_a_map_of_zeros_and_ones_is_as_strong_as_black_and_white(maps, tmp_path, options):
    for white in (1, 255):
        np.save("lines.npy", (maps["edges"] > 0.7) * np.uint8(white))
        run(f"segment a.png -o {white} --no-pictures --edges lines.npy {options}")
    ones, whites = (next(tmp_path.glob(f"{white}/a.labels.*")) for white in (1, 255))
    assert ones.read_bytes() == whites.read_bytes()


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--min-area 9 --max-area 8", 2, "min-area must be at most max-area"),
        ("--area 50 --min-area 60", 2, "area must be from 60"),
        ("--method slic --within zones.npy", 2, "cannot be combined"),
        ("--weights 1,x,1", 2, "--weights: give a number"),
        ("--weights 1,1", 1, "one for each of 3 band(s), got 2"),
        ("--area 50 --weights 1,1", 1, "one for each of 3 band(s), got 2"),
        ("--edges nowhere.png", 2, "does not exist"),
        ("-n 500 --min-area 100", 1, "from 1 to 89"),
        ("--edges a.png", 1, "--edges a.png: must have one band"),
        ("--within edges.npy", 1, "within must be an array of integers"),
        ("--within small.png", 1, "--within small.png: has 5 x 4 pixels, and the image 112 x 80"),
        ("--area 50 --edges small.png", 1, "--edges small.png: has 5 x 4 pixels"),
    ],
)
def test_bad_steering_is_named(maps, options, status, message):
    save("small.png", np.zeros((4, 5), np.uint8))
    assert message in run(f"segment a.png -o out {options}", status).output


def test_labels_that_steer_are_not_replaced(maps, tmp_path):
    run("segment a.png -o out -n 5 --no-pictures")
    coarse = np.load("out/a.labels.npy")
    run("segment a.png -o out --within out/a.labels.npy --overwrite --no-pictures")
    assert_array_equal(np.load("out/a.labels.npy"), coarse)
    assert names(tmp_path / "out") == {"a.labels.npy", "a.png.labels.npy"}
