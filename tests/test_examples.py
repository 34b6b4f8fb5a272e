"""Each example runs, as a user would run it, against the real library that it names."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


def run(name, folder, *needs):
    for module in needs:
        if importlib.util.find_spec(module) is None:
            pytest.skip(f"{name} needs {module}")
    command = [sys.executable, EXAMPLES / name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_moving_from_scikit_image(tmp_path):
    printed = run("from_scikit_image.py", tmp_path)
    slic, bass = map(float, re.findall(r"colour error ([\d.]+)", printed))
    assert "bass: 400 superpixels" in printed
    assert bass < slic
    assert (tmp_path / "slic_and_bass.png").stat().st_size


def test_snapping_improves_a_coarse_mask(tmp_path):
    enlarged, snapped = map(float, re.findall(r"union ([\d.]+)", run("snap_mask.py", tmp_path)))
    assert 1 - snapped < 0.8 * (1 - enlarged)
    assert (tmp_path / "snapped_mask.png").stat().st_size


def test_a_membrane_map_separates_the_neurons(tmp_path):
    printed = run("neurons_from_membranes.py", tmp_path)
    truth, _, found = map(int, re.findall(r"(\d+) neurons", printed))
    plain, steered = map(float, re.findall(r"error ([\d.]+)", printed))
    assert found == pytest.approx(truth, rel=0.2)
    assert steered < plain / 4
    assert (tmp_path / "neurons.png").stat().st_size


def test_lime_finds_what_the_model_looks_at(tmp_path):
    places = re.findall(r"row (\d+), column (\d+)", run("lime_explanation.py", tmp_path))
    row, column = map(int, places[0])
    assert 36 < row < 84
    assert 90 < column < 134
    assert (tmp_path / "explanation.png").stat().st_size


def test_polygons_cover_exactly_the_data_of_a_geotiff(tmp_path):
    run("geotiff_to_polygons.py", tmp_path, "geopandas", "rioxarray")
    import geopandas
    import rasterio.features

    polygons = geopandas.read_file(tmp_path / "scene.superpixels.gpkg")
    assert polygons["label"].tolist() == list(range(300))
    with rasterio.open(tmp_path / "scene.tif") as source:
        bands, covered = source.read(masked=True), np.zeros(source.shape, int)
        outlines, means = polygons.to_crs(source.crs).geometry, polygons.filter(like="mean_").values
        for outline, mean in zip(outlines, means, strict=True):
            inside = ~rasterio.features.geometry_mask([outline], source.shape, source.transform)
            np.testing.assert_allclose(mean, bands[:, inside].mean(1))
            covered += inside
    np.testing.assert_array_equal(covered, ~bands.mask.any(0))


def test_the_tint_stays_on_the_marked_object(tmp_path):
    run("track_video.py", tmp_path, "av")
    import av

    with av.open(tmp_path / "out/tinted.mp4") as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    assert len(frames) == 30
    tinted = frames[-1][..., 1] > frames[-1][..., 0].astype(int) + 40
    y, x = np.indices(tinted.shape)
    face = ((x - 356) / 65) ** 2 + ((y - 265) / 80) ** 2 < 1
    assert (tinted & face).sum() > 0.8 * (tinted | face).sum()
