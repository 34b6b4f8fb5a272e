"""`bass_rs.geo`, with GEOS and GDAL's rasteriser as the judges."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import rasterio
import rioxarray
import shapely
import xarray
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from maps import CRS, TRANSFORM, assert_outlines, assert_statistics, write_scene
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import bass_rs
from bass_rs import geo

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
