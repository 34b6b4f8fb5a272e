"""A map goes in, and maps come out."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import geopandas
import numpy as np
import pandas
import pytest
import rasterio
import rioxarray
import shapely
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.control import GroundControlPoint

import bass_rs
from tests.helpers.command import names, run, save
from tests.helpers.maps import CRS, TRANSFORM, assert_outlines, assert_statistics, write_scene
from tests.helpers.reading import write_geotiff

NAMES = ["red", "green", "blue", "nir", "swir"]
whole_or_tiled = pytest.mark.parametrize("how", ["-n 40", "--area 200"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@whole_or_tiled
@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize(
    "place",
    [
        {"crs": CRS, "transform": TRANSFORM},
        {"crs": "ESRI:54009", "transform": rasterio.Affine(3, 1, 50, 2, 4, 60)},
        {"crs": "+proj=ob_tran +o_proj=longlat +o_lat_p=39 +lon_0=18", "transform": TRANSFORM},
        {"crs": None, "transform": TRANSFORM},
    ],
)
def test_a_tiff_keeps_crs_transform_and_nodata(rgb, how, start, place):
    bands = write_scene("a.tif", rgb, **place)
    run(f"segment a.tif -o out --format tif {how} --start-label {start}")
    with rasterio.open("a.tif") as scene, rasterio.open("out/a.labels.tif") as labels:
        assert (labels.crs, labels.transform) == (scene.crs, scene.transform)
        assert (labels.nodata, labels.compression.name) == (start - 1, "deflate")
        assert_array_equal(labels.read_masks(1) == 0, bands.mask.all(2))


def test_control_points_are_kept_but_make_no_polygons(rgb):
    points = [GroundControlPoint(y, x, 15 + x / 99, 45 - y / 99) for y, x in np.ndindex(2, 2)]
    write_scene("a.tif", rgb, crs="EPSG:4326", gcps=points)
    assert "rectify" in run("segment a.tif -o out --format gpkg", 1).stderr
    run("segment a.tif -o out --format tif")
    with rasterio.open("out/a.labels.tif") as labels:
        kept, crs = labels.gcps
    assert crs == "EPSG:4326"
    assert [(p.row, p.col, p.x, p.y) for p in kept] == [(p.row, p.col, p.x, p.y) for p in points]


@whole_or_tiled
@pytest.mark.parametrize("source", ["b.png", "b.jpg", "b.tif", "x.zarr/b"])
def test_world_files_and_xarrays_zarr_give_a_place(rgb, how, source):
    if source.startswith("b"):
        save(source, rgb)
        Path("b.wld").write_text("10\n0\n0\n-10\n500005\n3999995\n")
        Path(f"{source}.aux.xml").write_text(f"<PAMDataset><SRS>{CRS}</SRS></PAMDataset>")
    else:
        write_scene("a.tif", rgb)
        rioxarray.open_rasterio("a.tif").to_dataset(name="b").to_zarr("x.zarr", consolidated=False)
    run(f"segment {source} -o out --format tif {how}")
    with rasterio.open("out/b.labels.tif") as labels:
        assert (labels.crs, labels.transform, labels.shape) == (CRS, TRANSFORM, rgb.shape[:2])


def test_a_map_is_not_turned_by_its_orientation_tag(rgb):
    place = [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0))]
    tifffile.imwrite("a.tif", rgb, extratags=[(0x0112, "H", 1, 3), *place])
    run("segment a.tif -o out")
    assert_array_equal(np.load("out/a.labels.npy"), bass_rs.segment(rgb))


@pytest.mark.parametrize(
    "line",
    [
        "segment -n 40",
        "group --regions 5",
        "segment --area 900",
        "segment --area 90 --start-label 1",
    ],
)
def test_polygons_and_table_describe_the_labels(folder, photograph, line):
    tiled, nodata = "--area" in line, 0 if "--start-label" in line else -1
    rgb = np.tile(photograph, (5, 9, 1))[:1060, :2100] if "900" in line else photograph[:60]
    bands = write_scene("a.tif", np.tile(rgb, (1, 9, 1)) if tiled and nodata == 0 else rgb)
    run(f"{line} a.tif -o raster --format tif")
    run(f"{line} a.tif -o out --format gpkg --table --no-pictures")
    assert names(folder / "out") == {"a.labels.gpkg", "a.regions.csv"}

    labels, frame = tifffile.imread("raster/a.labels.tif"), geopandas.read_file("out/a.labels.gpkg")
    assert frame.crs == CRS
    assert_outlines(frame, labels, TRANSFORM, nodata)
    assert_statistics(frame, labels, bands, NAMES)
    table = pandas.read_csv("out/a.regions.csv")
    pandas.testing.assert_frame_equal(table, frame.drop(columns="geometry"), check_dtype=False)


@pytest.mark.parametrize("line", ["segment -n 40", "segment --area 900", "group --regions 9"])
def test_measure_adds_the_columns_of_the_whole_map_in_physical_units(folder, photograph, line):
    rgb = np.tile(photograph, (1, 5, 1))[:70, :1200]
    transform = rasterio.Affine(10, 0, 700_000, 0, -20, 4_000_000)
    write_scene("a.tif", rgb, crs=CRS, transform=transform)
    with rasterio.open("a.tif", "r+") as file:
        file.scales, file.offsets = [-0.5] * file.count, [7] * file.count
        physical = file.read(masked=True) * -0.5 + 7
    groups = ["intensity", "shape", "texture", "neighbours"]
    run(f"{line} a.tif -o out --format tif --measure {','.join(groups)}")
    run(f"{line} a.tif -o out2 --format gpkg --measure shape")
    labels, table = tifffile.imread("out/a.labels.tif"), pandas.read_csv("out/a.regions.csv")
    expected = bass_rs.measure(labels, physical, groups=groups, spacing=(20, 10), channel_axis=0)
    same = {name: name for name in ("label", "area", "perimeter", "orientation", "neighbours")}
    same |= {"left": "bbox-1", "difference_green": "neighbour_difference-1"}
    same |= {f"{it}_green": f"intensity_{it}-1" for it in ("mean", "min", "max", "skewness")}
    for ours, theirs in (same | {"slope_green": "texture_slope-1"}).items():
        assert_allclose(table[ours], expected[theirs], atol=1e-9, err_msg=ours)

    scene = rioxarray.open_rasterio("a.tif")
    frame = bass_rs.geo.polygons(labels, image=scene, groups=groups).drop(columns="geometry")
    pandas.testing.assert_frame_equal(table, frame, check_dtype=False)
    assert_allclose(geopandas.read_file("out2/a.labels.gpkg").extent, table.extent)
    assert "a.regions.csv" not in names(folder / "out2")


def test_an_unknown_group_of_measures_is_refused(rgb):
    save("a.png", rgb)
    assert "intensity, shape" in run("segment a.png -o out --measure shape,size", 2).output


@pytest.mark.parametrize("side", [10, 0.01])
def test_geojson_is_in_longitude_and_latitude_without_slivers(rgb, side):
    transform = rasterio.Affine(side, 0, 700_000, 0, -side, 4_000_000)
    write_scene("a.tif", rgb, crs=CRS, transform=transform)
    run("segment a.tif -o out --format geojson -n 40 --no-pictures")
    run("segment a.tif -o out -n 40 --no-pictures")
    assert "crs" not in json.loads(Path("out/a.labels.geojson").read_text())
    frame = geopandas.read_file("out/a.labels.geojson")
    assert_allclose(frame.total_bounds, [17.22, 36.12, 17.23, 36.12], atol=0.02)
    assert shapely.coverage_is_valid(frame.geometry.values)
    assert_outlines(frame.to_crs(CRS), np.load("out/a.labels.npy"), transform)


@whole_or_tiled
@pytest.mark.parametrize("form", ["gpkg", "geojson"])
@pytest.mark.parametrize("alpha", [0, 255])
def test_a_plain_picture_gives_polygons_in_pixels(rgb, how, form, alpha):
    save("a.png", np.dstack([rgb, np.full_like(rgb[..., 0], alpha)]))
    run(f"segment a.png -o out --format {form} --table {how}")
    frame = geopandas.read_file(f"out/a.labels.{form}")
    assert len(pandas.read_csv("out/a.regions.csv")) == len(frame)
    assert shapely.union_all(frame.geometry.values).equals(shapely.box(0, 0, 112, 80)) == bool(
        alpha
    )


def test_band_names_stay_text_in_a_spreadsheet(rgb):
    write_scene("a.tif", rgb, ["=1+1", 'x";@SUM(A1)', "y,\n-2\t+3", "Größe", None])
    run("segment a.tif -o out --table --format gpkg -n 5")
    text = Path("out/a.regions.csv").read_text(encoding="utf-8-sig")
    assert "mean_=1+1" in text
    assert "mean_Größe,mean_band5" in text
    for delimiter in ",;\t":
        header, *rows = csv.reader(text.splitlines(), delimiter=delimiter)
        assert len(rows) == 5
        assert all(cell[0].isalpha() for cell in header)


def test_a_band_without_data_in_a_region_leaves_an_empty_cell(rgb):
    np.save("a.npy", np.dstack([rgb[..., 0], np.full(rgb.shape[:2], np.nan)]))
    run("segment a.npy -o out --table -n 5")
    with Path("out/a.regions.csv").open() as file:
        assert [row["mean_band2"] for row in csv.DictReader(file)] == [""] * 5


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_the_memory_for_a_tiled_geotiff_does_not_grow_with_the_scene(photograph):
    code = """
import atexit, pathlib
from bass_rs.cli import main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1]))
main()
"""
    peaks = []
    # One tile wide, since Dask holds the front between finished and unfinished tiles.
    for count in (64, 256):
        scene = np.tile(photograph, (count, 4, 1))
        write_geotiff(f"{count}.tif", scene, crs=CRS, transform=TRANSFORM, tiled=True).close()
        line = f"segment {count}.tif -o out --area 2000 --format tif --threads 1"
        said = subprocess.check_output([sys.executable, "-c", code, *line.split()])
        peaks.append(int(said.split()[0]) * 1024)
    with rasterio.open("out/256.labels.tif") as labels:
        assert (labels.shape, labels.block_shapes) == (scene.shape[:2], [(512, 512)])
    assert peaks[1] - peaks[0] < scene[..., 0].size * 4 / 3  # A third of the labels.
