"""`bass_rs.geo`, with GEOS and GDAL's rasteriser as the judges."""

import subprocess
import sys
from functools import partial

import numpy as np
import pyproj
import pytest
import rasterio
import rioxarray
import shapely
import xarray
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.control import GroundControlPoint
from scipy import ndimage

import bass_rs
from bass_rs import geo
from tests.helpers.maps import CRS, TRANSFORM, assert_outlines, assert_statistics, write_scene

NAMES = ["red", "green", "blue", "nir", "swir"]
TURNED = rasterio.Affine(0.3, 0.11, 500_000.7, 0.13, -0.29, 4_000_000.1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@given(
    arrays.arrays(
        "i2",
        arrays.array_shapes(min_dims=2, max_dims=2, max_side=9),
        elements=st.integers(-1, 2),
        fill=st.nothing(),
    )
)
def test_any_label_map_gives_a_valid_coverage(labels):
    frame = geo.polygons(labels)
    assert_outlines(frame, labels, rasterio.Affine.identity())
    pieces = [ndimage.label(labels == label)[1] for label in frame["label"]]
    assert shapely.get_num_geometries(frame.geometry.values).tolist() == pieces
    assert frame.crs is None


def test_holes_that_touch_each_other_and_the_shell():
    random = np.random.default_rng(0)
    for share in np.linspace(0.5, 0.9, 30):
        labels = (random.random((17, 19)) < share).astype(int)
        assert_outlines(geo.polygons(labels), labels, rasterio.Affine.identity())


@pytest.mark.parametrize("transform", [TRANSFORM, TURNED])
def test_polygons_lie_where_the_file_says(path, rgb, transform):
    bands = write_scene(path, rgb, crs=CRS, transform=transform)
    scene = rioxarray.open_rasterio(path)
    labels = bass_rs.segment(scene, 60)
    with rasterio.open(path) as file:
        frames = [
            geo.polygons(labels, like=scene, image=scene),
            geo.polygons(labels, image=scene),
            geo.polygons(labels, like=file),
            geo.polygons(geo.to_xarray(np.where(labels < 0, 99, labels), scene, background=99)),
        ]
    for frame in frames:
        assert frame.crs == CRS
        assert (frame.geom_type == "Polygon").all()
        assert_outlines(frame, labels, transform)
    assert_statistics(frames[0], labels, bands, NAMES)


@pytest.mark.parametrize(
    "cut",
    [
        lambda scene: scene[:, 11:, 7:50],
        lambda scene: scene[:, ::-1, ::3],
        lambda scene: scene[:, 5:6],
        lambda scene: scene.transpose("x", "band", "y"),
        lambda scene: scene.rename(x="lon", y="lat")[1, 3:],
    ],
)
def test_polygons_follow_the_coordinates_of_a_part(path, rgb, cut):
    write_scene(path, rgb)
    part = cut(rioxarray.open_rasterio(path))
    labels = geo.to_xarray(bass_rs.segment(part, 9), like=part)
    frame = geo.polygons(labels)
    x, y = (labels[name] for name in (("x", "y") if "x" in part.dims else ("lon", "lat")))
    for label, shape in zip(frame["label"], frame.geometry, strict=True):
        inside = xarray.apply_ufunc(partial(shapely.contains_xy, shape), x, y)
        assert_array_equal(inside.transpose(*labels.dims), labels == label)


@pytest.mark.parametrize("transform", [TRANSFORM, TURNED])
def test_to_xarray_is_written_as_the_scenes_twin(path, rgb, transform):
    write_scene(path, rgb, crs=CRS, transform=transform)
    scene = rioxarray.open_rasterio(path, chunks=True)
    lazy = geo.to_xarray(bass_rs.segment_tiled(scene), like=scene)
    assert lazy.chunks
    lazy.rio.to_raster(path.with_name("b.tif"))
    with rasterio.open(path.with_name("b.tif")) as file:
        assert (file.crs, file.nodata) == (CRS, -1)
        assert_allclose(file.transform, transform)
        assert_array_equal(file.read(1), lazy)


def test_band_names_follow_a_selection_and_never_collide(path, rgb):
    write_scene(path, rgb)
    scene, labels = rioxarray.open_rasterio(path), np.zeros(rgb.shape[:2], int)

    def means(image):
        return [name[5:] for name in geo.polygons(labels, image=image) if name.startswith("mean")]

    assert means(scene.sel(band=[4, 1])) == ["nir", "red"]
    assert means(scene[:3].assign_coords(band=["a", "A", "a_1"])) == ["a_1", "A_2", "a_1_3"]
    assert means(scene[2]) == ["blue"]
    assert means(rgb) == ["band1", "band2", "band3"]


def test_what_has_no_grid_is_refused():
    labels = np.zeros((2, 3), int)
    uneven = xarray.DataArray(labels, {"y": [0, 1], "x": [0, 1, 5]})
    with pytest.raises(ValueError, match="evenly spaced"):
        geo.polygons(labels, like=uneven)
    for function in (geo.polygons, geo.to_xarray):
        with pytest.raises(ValueError, match="height and width"):
            function(labels.T, like=uneven)
        with pytest.raises(TypeError, match="like"):
            function(labels, like="scene.tif")


def test_the_extra_is_needed_only_at_the_call():
    code = (
        "import sys; sys.modules['rioxarray'] = None; import bass_rs; bass_rs.geo.polygons([[0]])"
    )
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert 'geo.polygons needs rioxarray: pip install "bass-rs[geo]"' in said


@pytest.mark.parametrize(
    ("cut", "move"),
    [
        (np.s_[:, 40:, 30:50], rasterio.Affine.translation(30, 40)),
        (np.s_[:, ::-1, 1::3], rasterio.Affine(3, 0, 0, 0, -1, 80)),
        (np.s_[:, 5:6], rasterio.Affine.translation(0, 5)),
    ],
)
def test_a_part_of_a_rotated_scene_keeps_its_place(path, rgb, cut, move):
    write_scene(path, rgb, crs=CRS, transform=TURNED)
    part = rioxarray.open_rasterio(path)[cut]
    labels = bass_rs.segment(part, 9)
    assert_outlines(geo.polygons(labels, like=part), labels, TURNED * move)
    geo.to_xarray(labels, like=part).rio.to_raster(path.with_name("b.tif"))
    with rasterio.open(path.with_name("b.tif")) as file:
        assert_allclose(file.transform, TURNED * move, rtol=0, atol=1e-7)
    assert part.rio.transform() == TURNED


def test_to_xarray_keeps_control_points(path, rgb):
    points = [GroundControlPoint(y, x, 15 + x / 99, 45 - y / 99, 0) for y, x in np.ndindex(2, 2)]
    write_scene(path, rgb, crs="EPSG:4326", gcps=points)
    scene = rioxarray.open_rasterio(path)
    geo.to_xarray(np.zeros(rgb.shape[:2], "i4"), like=scene).rio.to_raster(path.with_name("b.tif"))
    with rasterio.open(path.with_name("b.tif")) as file:
        kept, crs = file.gcps
    assert crs == "EPSG:4326"
    assert [(p.row, p.col, p.x, p.y) for p in kept] == [(p.row, p.col, p.x, p.y) for p in points]


@pytest.mark.parametrize("transform", [TRANSFORM, TURNED])
@pytest.mark.parametrize("crs", [CRS, None])
def test_to_xarray_keeps_a_transform_under_any_name_and_without_coordinates(transform, crs):
    scene = xarray.DataArray(np.zeros((4, 5), "i4"), dims=("y", "x"))
    scene = (scene.rio.write_crs(crs, "where") if crs else scene).rio.write_transform(
        transform, "where"
    )
    labels = geo.to_xarray(scene.values, like=scene)
    assert (labels.rio.crs, labels.rio.transform()) == (crs, transform)


@pytest.mark.parametrize(
    ("crs", "unit"), [("EPSG:4326", 1), ("EPSG:4807", 0.9), ("+proj=longlat +R=3396190", 1)]
)
@pytest.mark.parametrize("angle", [0, 30])
def test_areas_in_longitude_and_latitude_are_square_metres(path, rgb, crs, unit, angle):
    """The regions are so large that a pixel's area differs by half within one."""
    transform = rasterio.Affine.translation(5, 65) * rasterio.Affine.rotation(angle)
    write_scene(path, rgb, crs=crs, transform=transform * rasterio.Affine.scale(0.2, -0.2))
    with rasterio.open(path) as file:
        frame = geo.polygons(bass_rs.segment(rgb, 3), like=file)
    outlines = shapely.transform(frame.segmentize(0.02).values, lambda points: points * unit)
    measure = pyproj.CRS(crs).get_geod().geometry_area_perimeter
    assert_allclose(frame["area"], [abs(measure(each)[0]) for each in outlines], rtol=1e-5)


@pytest.mark.parametrize("scales", [(0.5,) * 5, (1, 2, -3, 4, 5)])
@pytest.mark.parametrize("masked", [False, True])
def test_statistics_are_physical_values_and_are_scaled_once(path, rgb, scales, masked):
    bands = write_scene(path, rgb)
    with rasterio.open(path, "r+") as file:
        file.scales, file.offsets = scales, (7,) * 5
    scene, physical = rioxarray.open_rasterio(path, masked=masked), bands * np.array(scales) + 7
    labels = bass_rs.segment(scene, 9)
    for image in (scene, rioxarray.open_rasterio(path, mask_and_scale=True)):
        frame = geo.polygons(labels, image=image.sel(band=[3, 1]))
        assert_statistics(frame, labels, physical[..., [2, 0]], ["blue", "red"])
    with xarray.set_options(keep_attrs=True):
        by_hand = scene.sel(band=[1]) * float(scales[0]) + 7.0
    assert_statistics(geo.polygons(labels, image=by_hand), labels, physical[..., :1], ["red"])
