"""What the command of 0.2.0 wrote for a map and a scan, in each of its formats, opens whole."""

import shutil
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.helpers.command import run
from tests.helpers.reading import load

INPUTS = {"map": "map.tif", "scan": "scan.nii.gz"}


@pytest.fixture(autouse=True)
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(Path(__file__).parents[1] / "released/command-0.2.0", "old"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "name",
    [f"map.labels.{form}" for form in ("tif", "png", "zarr")]
    + [f"scan.labels.{form}" for form in ("tif", "nii.gz", "zarr")],
)
def test_labels_open(old, name):
    if name.endswith("zarr"):
        pytest.importorskip("zarr", "3", "the stored array is in Zarr's format 3")
    stem = name.split(".")[0]
    labels = np.load(old / f"{stem}.labels.npy")
    # The scan's .npy has NIfTI's order of axes, (x, y, z).
    assert_array_equal(load(old / name)[0][..., 0], labels.T if stem == "scan" else labels)


@pytest.mark.parametrize(("stem", "form"), [("map", "tif"), ("map", "npy"), ("scan", "nii.gz")])
def test_labels_can_steer_a_new_run(stem, form):
    run(f"segment old/{INPUTS[stem]} -o out -n 30 --format npy --within old/{stem}.labels.{form}")
    finer, labels = (np.load(f"{folder}/{stem}.labels.npy") for folder in ("out", "old"))
    assert len(set(zip(finer.flat, labels.flat, strict=True))) == 30


@pytest.mark.parametrize("stem", INPUTS)
def test_tables_describe_their_labels(old, stem):
    areas = np.bincount(np.load(old / f"{stem}.labels.npy").ravel())
    table = pd.read_csv(old / f"{stem}.regions.csv")
    assert table["label"].tolist() == list(range(len(areas)))
    assert table["voxels" if stem == "scan" else "pixels"].tolist() == areas.tolist()


@pytest.mark.parametrize("form", ["gpkg", "geojson"])
def test_polygons_cover_their_labels(old, form):
    areas = np.bincount(np.load(old / "map.labels.npy").ravel())
    polygons = geopandas.read_file(old / f"map.labels.{form}").to_crs(32633).sort_values("label")
    np.testing.assert_allclose(polygons.area, 100 * areas, 1e-3)


@pytest.mark.parametrize(
    ("stem", "form"),
    [("map", form) for form in ("npy", "tif", "png", "csv", "geojson")]
    + [("scan", form) for form in ("npy", "tif", "nii")],
)
def test_results_are_known_as_results(old, stem, form):
    before = contents(old)
    said = run(f"segment old/{INPUTS[stem]} -o old --skip-existing --format {form}").stderr
    assert "1 done before" in said
    assert contents(old) == before
