"""Labels, guides and measures are where the file says, and in its units."""

import json
from pathlib import Path

import geopandas
import numpy as np
import pandas
import pyproj
import pytest
import rasterio
import rasterio.shutil
import rioxarray  # noqa: F401  For the accessor `rio`.
import shapely
import tifffile
import xarray
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine
from rasterio.control import GroundControlPoint
from scipy import ndimage

import bass_rs
from bass_rs.cli._picture import Reading
from tests.helpers.command import run, save
from tests.helpers.maps import CRS, TRANSFORM, write_scene
from tests.helpers.reading import read, write_geotiff
from tests.helpers.volume_files import GREY, HAS_ZARR_3, write_imagej, write_ome_zarr

whole_or_tiled = pytest.mark.parametrize("how", ["-n 40", "--area 200"])
pytestmark = pytest.mark.usefixtures("here")

ROWS, COLUMNS = np.indices((80, 112))
# In blocks of 4 x 4, and like itself in no mirror.
SHAPE = ((ROWS // 4 * 3 + COLUMNS // 4 < 50) & (COLUMNS >= 8)).astype("u1")


def write_map(path, values, transform=TRANSFORM, crs=CRS, **options):
    write_geotiff(path, np.atleast_3d(values), crs=crs, transform=transform, **options).close()


@whole_or_tiled
@pytest.mark.parametrize(
    ("values", "move", "crs"),
    [
        (SHAPE[::-1], Affine(1, 0, 0, 0, -1, 80), CRS),
        (SHAPE.T, Affine(0, 1, 0, 1, 0, 0), CRS),
        (np.pad(SHAPE, ((5, 900), (7, 900)), constant_values=1), Affine.translation(-7, -5), CRS),
        (SHAPE[::4, ::4], Affine.scale(4), None),
        (SHAPE, Affine.translation(1e-4, 0), "EPSG:32633+5773"),
    ],
    ids=["south up", "transposed", "larger", "coarser", "with heights"],
)
def test_a_guide_is_placed_by_its_coordinates(rgb, how, values, move, crs):
    write_map("a.tif", rgb)
    write_map("guide.tif", values, TRANSFORM * move, crs)
    run(f"segment a.tif -o masked --format tif {how} --mask guide.tif")
    assert_array_equal(tifffile.imread("masked/a.labels.tif") >= 0, SHAPE)
    run(f"segment a.tif -o zoned --format tif {how} --within guide.tif")
    labels = tifffile.imread("zoned/a.labels.tif")
    assert not np.intersect1d(labels[SHAPE == 0], labels[SHAPE == 1]).size


@pytest.mark.parametrize(
    ("move", "crs", "message"),
    [
        (Affine.translation(3, 0), CRS, "does not cover it"),
        (Affine.rotation(5), CRS, "is rotated"),
        (Affine.scale(0.5), CRS, "has smaller pixels"),
        (Affine.identity(), "EPSG:32632", "is in other coordinates"),
    ],
)
@pytest.mark.parametrize("option", ["--mask", "--edges", "--within"])
def test_a_guide_that_cannot_be_placed_is_refused(rgb, move, crs, message, option):
    write_map("a.tif", rgb)
    write_map("guide.tif", SHAPE, TRANSFORM * move, crs)
    said = run(f"segment a.tif -o out {option} guide.tif", 1).stderr
    assert f"{option} guide.tif: has another place than the image: it {message}" in said


def test_a_guide_lies_on_the_stage_too():
    write_imagej("a.tif", GREY[2:, 5:, 9:], about={"zorigin": -12, "yorigin": -15, "xorigin": -19})
    mask = (GREY > 900).astype("u1")
    write_imagej("mask.tif", mask, about={"zorigin": -10, "yorigin": -10, "xorigin": -10})
    run("segment a.tif -o out --mask mask.tif -n 9")
    assert_array_equal(tifffile.imread("out/a.labels.tif") >= 0, mask[2:, 5:, 9:])


@whole_or_tiled
@pytest.mark.parametrize("source", ["a.tif", "a.zarr/a"])
def test_longitude_and_latitude_are_measured_on_the_ground(how, source):
    """At 60 degrees north, a pixel of equal angles is half as wide as it is high."""
    noise, step = np.random.default_rng(0).random((120, 160), "f4"), 1e-3
    write_map("a.tif", noise, Affine(step, 0, 20, 0, -step, 60.06), "EPSG:4326")
    angles = {
        "lat": 60.06 - step * (np.arange(120) + 0.5),
        "lon": 20 + step * (np.arange(160) + 0.5),
    }
    xarray.DataArray(noise, angles, name="a").to_zarr("a.zarr", consolidated=False)
    run(f"segment {source} -o out {how} --format gpkg")
    frame = geopandas.read_file("out/a.labels.gpkg")
    earth = pyproj.Geod(ellps="WGS84")
    areas = [abs(earth.geometry_area_perimeter(each)[0]) for each in frame.segmentize(step)]
    assert_allclose(frame["area"], areas, rtol=1e-6)
    sides = [earth.inv(20, 60 - dy, 20 + dx, 60 + dy)[2] for dx, dy in [(0, step / 2), (step, 0)]]
    assert read(Path(source), Reading()).with_spacing(None).spacing == pytest.approx(sides)


@whole_or_tiled
@pytest.mark.parametrize("source", ["a.tif", "a.zarr/a", "imagej.tif"])
def test_means_are_physical_values(how, source):
    values = GREY[6]
    with write_geotiff("a.tif", values[..., None]) as file:
        file.scales, file.offsets = [-0.25], [7]
    packed = xarray.DataArray(values, name="a", attrs={"scale_factor": -0.25, "add_offset": 7})
    packed.to_zarr("a.zarr", consolidated=False)
    write_imagej("imagej.tif", GREY[6:7], about={"cf": 0, "c0": 7, "c1": -0.25})
    run(f"segment {source} -o out {how} --format npy --table")
    table, labels = pandas.read_csv(*Path("out").glob("*.csv")), np.load(*Path("out").glob("*.npy"))
    physical = [values[labels == label] * -0.25 + 7 for label in table["label"]]
    assert_allclose(table[["mean_band1", "std_band1"]], [(v.mean(), v.std()) for v in physical])


POINTS = [GroundControlPoint(y, x, 15 + x / 99, 45 - y / 99) for y, x in np.ndindex(2, 2)]


@pytest.mark.parametrize("how", ["-n 40 --format zarr", "--area 200"])
@pytest.mark.parametrize(
    "place", [{"crs": CRS, "transform": Affine(3, 1, 50, 2, 4, 60)}, {"crs": 4326, "gcps": POINTS}]
)
def test_zarr_labels_stay_an_array_and_keep_their_place(rgb, how, place):
    write_scene("a.tif", rgb, **place)
    run(f"segment a.tif -o out {how}")
    labels = zarr.open_array("out/a.labels.zarr", mode="r")
    assert pyproj.CRS(labels.attrs["proj:wkt2"]) == pyproj.CRS(place["crs"])
    assert labels.attrs.get("spatial:transform") == (
        None if "gcps" in place else [3, 1, 50, 2, 4, 60]
    )
    run("segment out/a.labels.zarr -o again --format tif -n 4")
    with rasterio.open("a.tif") as scene, rasterio.open("again/a.labels.labels.tif") as again:
        assert (again.crs, again.transform, again.gcps[1]) == (
            scene.crs,
            scene.transform,
            scene.gcps[1],
        )
        assert [(at.row, at.x) for at in again.gcps[0]] == [(at.row, at.x) for at in scene.gcps[0]]
    run(f"segment a.tif -o zoned {how} --within out/a.labels.zarr")


def test_gdals_zarr_has_a_place(rgb):
    write_map("a.tif", rgb[..., 0])
    rasterio.shutil.copy("a.tif", "b.zarr", driver="Zarr")
    run("segment b.zarr/b -o out -n 4 --format tif")
    with rasterio.open("out/b.labels.tif") as labels:
        assert (labels.crs, labels.transform) == (CRS, TRANSFORM)


def test_a_place_that_cannot_be_read_is_reported(rgb):
    uneven = {"y": np.arange(80.0) ** 2, "x": np.arange(112.0)}
    scene = xarray.DataArray(rgb[..., 0] | 1, uneven, name="a").rio.write_crs(CRS)
    scene.to_zarr("a.zarr", consolidated=False)
    assert "warning: its place is ignored" in run("segment a.zarr/a -o out --area 200").stderr
    assert "evenly spaced" in run("segment a.zarr/a -o map --format tif", 1).stderr


def ome_planes(path):
    with tifffile.TiffFile(path) as tiff:
        found = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]["Plane"]
    planes = found if isinstance(found, list) else [found]
    return [{key: at for key, at in plane.items() if "Position" in key} for plane in planes]


@whole_or_tiled
@pytest.mark.parametrize("depth", [1, 12])
def test_an_ome_tiff_keeps_its_stage_position(how, depth):
    """The stack was taken downwards, and its x is in another unit than its pixels."""
    units = {"PositionXUnit": "mm", "PositionYUnit": "µm", "PositionZUnit": "µm"}
    planes = [
        {"PositionX": 1.5, "PositionY": -7, "PositionZ": 90 - 2 * z} | units for z in range(depth)
    ]
    sizes = {"PhysicalSizeZ": 2, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.25}
    about = {"axes": "ZYX", "Plane": planes, **sizes}
    tifffile.imwrite("a.tif", GREY[:depth], ome=True, metadata=about)
    line = f"segment a.tif -o out {how} --format tif --table"
    run(line)
    assert ome_planes("out/a.labels.tif") == planes
    assert "1 done before" in run(f"{line} --skip-existing").stderr
    if depth > 1:
        table, labels = pandas.read_csv("out/a.regions.csv"), tifffile.imread("out/a.labels.tif")
        centres = ndimage.center_of_mass(GREY > 0, labels, table["label"])
        assert_allclose(
            table[["z", "y", "x"]], np.add(np.multiply(centres, (-2, 0.5, 0.25)), (90, -7, 1500))
        )


def test_an_ome_zarrs_translation_becomes_a_stage_position():
    write_ome_zarr("a.zarr", GREY)
    run("segment a.zarr -o out -n 9 --format tif")
    last = ome_planes("out/a.labels.tif")[-1]
    assert [last[f"Position{axis}"] for axis in "ZYX"] == [10 + 11 * 2, -20, 30]


def test_imagejs_centimetres_and_downward_stacks():
    """Micro-Manager gives the resolution in centimetres, and the unit as um."""
    about = "ImageJ=1.51s\nimages=12\nslices=12\nunit=um\nspacing=-2.0\n"
    tags = {"resolution": (40_000, 20_000), "resolutionunit": "CENTIMETER"}
    tifffile.imwrite("a.tif", GREY, description=about, metadata=None, **tags)
    assert read(Path("a.tif"), Reading()).grid.lengths == pytest.approx((2, 0.5, 0.25))


def write_pyramid(shape, about, paths):
    group = zarr.open_group("a.zarr", mode="w")
    group.attrs["ome"] = about
    for path in paths:
        parent = path.rpartition("/")[0]
        if parent:
            group.require_group(parent)
        zarr.save_array(f"a.zarr/{path}", np.resize(GREY, shape))


@pytest.mark.parametrize("names", ["yx", "zyx", "tczyx"])
@pytest.mark.parametrize("version", ["0.5", "0.6"])
def test_a_lower_level_in_a_subgroup_keeps_its_scale_in_any_version(names, version):
    scale, shift = [1, 1, 4, 1, 0.5][-len(names) :], [0, 0, 7, 3, 1][-len(names) :]
    kinds = {"t": "time", "c": "channel"}
    axes = [{"name": name, "type": kinds.get(name, "space")} for name in names]
    steps = [{"type": "scale", "scale": scale}, {"type": "translation", "translation": shift}]
    pyramid = {"axes": axes}
    if version == "0.6":
        steps = [{"type": "sequence", "transformations": steps, "output": {"name": "own"}}]
        systems = [{"name": "atlas", "axes": axes[:1]}, {"name": "own", "axes": axes}]
        pyramid = {"coordinateSystems": systems, "coordinateTransformations": [{"type": "affine"}]}
    levels = [{"path": "s0/image"}, {"path": "s1/image", "coordinateTransformations": steps}]
    about = {"version": version, "multiscales": [pyramid | {"datasets": levels}]}
    write_pyramid((1, 1, *GREY.shape)[-len(names) :], about, ["s0/image", "s1/image"])
    run("segment a.zarr/s1/image -o out -n 9 --format zarr")
    attributes = zarr.open_group("out/image.labels.zarr", mode="r").attrs
    [written] = (attributes["ome"] if HAS_ZARR_3 else attributes)["multiscales"]
    kept = [axis for axis, name in enumerate(names) if name != "c"]
    assert written["datasets"][0]["coordinateTransformations"] == [
        {"type": "scale", "scale": [scale[axis] for axis in kept]},
        {"type": "translation", "translation": [shift[axis] for axis in kept]},
    ]


def test_a_transformation_that_is_not_understood_is_refused():
    level = {"path": "0", "coordinateTransformations": [{"type": "displacements"}]}
    about = {"version": "0.6", "multiscales": [{"axes": list("zyx"), "datasets": [level]}]}
    write_pyramid(GREY.shape, about, ["0"])
    assert "0.6 with a transformation of type displacements" in run("segment a.zarr -o o", 1).stderr


@pytest.fixture
def slide(rgb):
    about = "Aperio Image Library v12\n112x80|AppMag = 20|MPP = 0.25"
    tifffile.imwrite("a.svs", rgb, tile=(32, 32), metadata=None, description=about)


def test_a_slides_labels_keep_its_microns(slide):
    run("segment a.svs -o out --area 200")
    about = zarr.open_array("out/a.labels.zarr", mode="r").attrs
    assert (about["scale"], about["unit"]) == ([0.25, 0.25], "micrometer")
    run("segment a.svs -o out --area 200 --format tif")
    with tifffile.TiffFile("out/a.labels.tif") as tiff:
        assert tiff.pages[0].get_resolution("MICROMETER") == pytest.approx((4, 4))


@whole_or_tiled
def test_a_slides_geojson_holds_detections_for_qupath(slide, how):
    run(f"segment a.svs -o out {how} --format geojson --table")
    features = json.loads(Path("out/a.labels.geojson").read_text(encoding="utf-8"))["features"]
    rows = pandas.read_csv("out/a.regions.csv").to_dict("records")
    for feature, row in zip(features, rows, strict=True):
        outline, properties = shapely.geometry.shape(feature["geometry"]), feature["properties"]
        assert (outline.area, outline.exterior.is_ccw) == (row["pixels"], True)
        assert properties.pop("objectType") == "detection"
        assert properties.pop("measurements") == pytest.approx(
            row | {"Area µm^2": outline.area / 16}
        )
        assert properties == pytest.approx(row)


def test_qupath_gets_no_measurement_that_is_not_a_number(rgb):
    channels = np.stack([rgb[..., 0], np.full(rgb.shape[:2], np.nan)]).astype("f4")
    tifffile.imwrite("a.tif", channels, ome=True, metadata={"axes": "CYX"})
    run("segment a.tif -o out -n 1 --format geojson")
    [feature] = json.loads(Path("out/a.labels.geojson").read_text())["features"]
    assert [name for name in feature["properties"]["measurements"] if "mean" in name] == [
        "mean_band1"
    ]


@pytest.mark.parametrize(
    ("crs", "transform", "message"),
    [
        (None, TRANSFORM, "has coordinates but no CRS"),
        ('LOCAL_CS["site",UNIT["metre",1]]', TRANSFORM, "not tied to the Earth"),
        ("+proj=geos +h=35786023", Affine(1e5, 0, -5.6e6, 0, -1.4e5, 5.6e6), "edge of the Earth"),
    ],
)
def test_geojson_needs_longitudes_and_a_geopackage_does_not(rgb, crs, transform, message):
    write_map("a.tif", rgb, transform, crs)
    said = run("segment a.tif -o out --format geojson -n 40", 1).stderr
    assert message in said
    assert "use --format gpkg" in said
    run("segment a.tif -o out --format gpkg -n 40")


def test_a_world_file_in_degrees_gives_geojson_and_oblong_pixels(rgb):
    save("a.png", rgb)
    Path("a.pgw").write_text("0.25\n0\n0\n-0.5\n10.125\n49.75\n")
    run("segment a.png -o out --format geojson -n 40 --no-pictures")
    assert_allclose(geopandas.read_file("out/a.labels.geojson").total_bounds, [10, 10, 38, 50])
    run("segment a.png -o out -n 40 --no-pictures")
    assert_array_equal(np.load("out/a.labels.npy"), bass_rs.segment(rgb, 40, spacing=(0.5, 0.25)))
