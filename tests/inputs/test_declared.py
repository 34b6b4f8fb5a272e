"""xarray, Zarr and masked Dask arrays give what the same pixels give as a masked NumPy array."""

from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import rioxarray
import xarray
import zarr
from numpy.testing import assert_array_equal

import bass_rs
from bass_rs.testing import assert_valid_labels
from tests.helpers.calls import CALLS, Scene, digest
from tests.helpers.maps import write_scene

SCENE = Scene.of(40, 50, 12)
GAP = np.add(*np.indices((40, 50))) < 15
FILLED = np.where(GAP[..., None], -9999, SCENE.image.astype("i2") * 9)
MASKED = np.ma.masked_equal(FILLED, -9999)


def labelled(values=FILLED, **attributes):
    axes = ("y", "x", "band")[: values.ndim]
    return xarray.DataArray(values, dims=axes, attrs=attributes or {"_FillValue": -9999})


def stored():
    array = zarr.array(FILLED, chunks=(16, 16, 1))
    array.attrs["_FillValue"] = -9999
    return array


FORMS = {
    "DataArray": labelled,
    "bands first": lambda: labelled().transpose("band", "y", "x"),
    "chunked": lambda: labelled().chunk(y=16, band=1),
    "nodata": lambda: labelled(nodata=np.int16(-9999)),
    "masked Dask": lambda: da.ma.masked_equal(da.from_array(FILLED, 16), -9999),
    "masked Dask in a DataArray": lambda: labelled(FORMS["masked Dask"](), units="m"),
    "Zarr": stored,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("call", [call for call in CALLS if "volume" not in call])
def test_every_call_leaves_out_what_is_declared(form, call):
    # The usual calls of these three slice the image, which turns Zarr into NumPy.
    if call in ("segment_many", "track"):
        given, expected = (
            next(getattr(bass_rs, call)([image], 12)) for image in (FORMS[form](), MASKED)
        )
        assert_array_equal(given, expected)
    elif call == "pool":
        given, expected = (bass_rs.pool(SCENE.labels, image) for image in (FORMS[form](), MASKED))
        assert_array_equal(given, expected)
    else:
        given, expected = (replace(SCENE, image=image) for image in (FORMS[form](), MASKED))
        assert digest(CALLS[call](given)) == digest(CALLS[call](expected))


@pytest.mark.parametrize("function", [bass_rs.segment, bass_rs.slic])
@pytest.mark.parametrize("form", ["DataArray", "Zarr"])
def test_a_volume_leaves_out_what_is_declared(function, form):
    """Read as a volume, the three bands are three voxels of a row."""
    labels = function(FORMS[form](), 12, spacing=(1, 1, 1), channel_axis=None)
    assert_array_equal(labels < 0, np.ma.getmaskarray(MASKED))


@pytest.mark.parametrize("form", FORMS)
def test_tiles_leave_out_what_is_declared(form):
    labels = bass_rs.segment_tiled(FORMS[form](), 20, tile_size=27).compute()
    assert_array_equal(labels < 0, GAP)
    assert_array_equal(labels, bass_rs.segment_tiled(MASKED, 20, tile_size=27))


@pytest.mark.parametrize("function", [bass_rs.segment, bass_rs.slic, bass_rs.segment_tiled])
def test_the_band_axis_may_be_named(function):
    image = labelled().rename(band="dye").transpose("y", "dye", "x")
    assert_array_equal(function(image, 20, channel_axis="dye"), function(MASKED, 20))
    with pytest.raises(ValueError, match=r"channel_axis.*'y', 'dye', 'x'"):
        function(image, 20, channel_axis="band")
    with pytest.raises(ValueError, match="channel_axis"):
        function(image, 20)


@pytest.mark.parametrize("function", [bass_rs.segment_many, bass_rs.track])
@pytest.mark.parametrize("kind", [lambda series: series, list, iter])
def test_a_time_series_is_many_images(function, kind):
    series = labelled().rename(band="dye").expand_dims(time=2)
    given = function(kind(series), 12, channel_axis="dye")
    assert_array_equal(list(given), list(function([MASKED, MASKED], 12)))


@pytest.mark.parametrize("function", [bass_rs.segment_many, bass_rs.track])
def test_the_images_of_a_zarr_stack_keep_its_nodata_and_axes(function):
    stack = zarr.array(np.stack([FILLED, FILLED]).transpose(0, 3, 1, 2))
    stack.attrs.update(_FillValue=-9999, _ARRAY_DIMENSIONS=["time", "band", "y", "x"])
    assert_array_equal(list(function(stack, 12)), list(function([MASKED, MASKED], 12)))


def test_masks_labels_and_lists_of_bands_keep_their_gaps():
    lazy = da.ma.masked_array(da.ones(GAP.shape, dtype=int), GAP)
    for ones in (lazy, labelled(np.where(GAP, 255, 1), _FillValue=255)):
        assert_array_equal(bass_rs.segment(SCENE.image, 9, mask=ones) < 0, GAP)
        assert_array_equal(bass_rs.segment_tiled(SCENE.image, mask=ones) < 0, GAP)
        assert bass_rs.pool(ones, np.ones(GAP.shape), "sum").tolist() == [(~GAP).sum()]
        assert bass_rs.region_graph(ones).areas.tolist() == [(~GAP).sum()]
        assert_array_equal(bass_rs.segment([ones, ones], 9, channel_axis=0) < 0, GAP)


@pytest.mark.parametrize("function", [bass_rs.segment, bass_rs.segment_tiled])
def test_a_saturated_colour_is_not_nodata(function):
    colours = SCENE.image * ~GAP[..., None]
    colours[-9:, :, 1] = 0
    assert_array_equal(function(labelled(colours, nodata=0), 20), function(colours, 20, mask=~GAP))


def test_nodata_is_compared_in_the_arrays_own_precision():
    image = labelled(np.where(GAP, -3.4e38, FILLED[..., 0]).astype("f4"), _FillValue=-3.4e38)
    assert_array_equal(bass_rs.segment(image, 9) < 0, GAP)


@pytest.mark.parametrize("masked", [False, True])
def test_a_file_behind_a_dataarray_is_read_tile_by_tile(tmp_path, rgb, masked):
    bands = write_scene(tmp_path / "a.tif", rgb)
    scene = rioxarray.open_rasterio(tmp_path / "a.tif", masked=masked)
    labels = bass_rs.segment_tiled(scene)
    assert_array_equal(labels < 0, bands.mask.all(2))
    scene.close()
    (tmp_path / "a.tif").unlink()
    with pytest.raises(OSError, match=r"a\.tif"):
        labels.compute()


@pytest.mark.parametrize("function", [bass_rs.segment, bass_rs.segment_tiled])
@pytest.mark.parametrize(
    "attributes",
    [
        {"_FillValue": np.nan, "missing_value": -9999.0},
        {"_FillValue": -1.0, "missing_value": -9999.0},
        {"missing_value": [-1.0, -9999.0]},
    ],
)
@pytest.mark.filterwarnings("ignore:variable .* has multiple fill values")
def test_every_missing_value_counts_as_it_does_for_xarray(function, attributes):
    values = FILLED[..., 0].astype("f4")
    values[-3:] = -1
    image, kept = labelled(values, **attributes), zarr.array(values)
    kept.attrs.update({key: value for key, value in attributes.items() if value == value})
    missing = xarray.decode_cf(image.to_dataset(name="v")).v.isnull()
    for form in (image, kept):
        assert_array_equal(function(form, 20) < 0, missing)


@pytest.mark.parametrize(("coordinates", "is_data"), [("time", True), ("time spatial_ref", False)])
def test_the_default_fill_of_format_2_is_nodata_only_with_a_crs(coordinates, is_data):
    form = {"zarr_format": 2} if zarr.__version__ >= "3" else {}
    image = zarr.array((~GAP).astype("i2"), fill_value=0, **form)
    image.attrs.update(_ARRAY_DIMENSIONS=["y", "x"], coordinates=coordinates)
    assert_array_equal(bass_rs.segment(image, 9) >= 0, ~GAP | is_data)


def test_only_some_tiles_have_pixels_that_lack_a_band():
    values = SCENE.image.astype("i2")
    values[:3, :3, 0] = -9999
    floats = np.where(values < 0, np.nan, values).astype("f4")
    given, expected = (
        bass_rs.segment_tiled(it, 9, tile_size=18) for it in (labelled(values), floats)
    )
    assert_array_equal(given, expected)


BY_NAMES = {
    "segment": lambda image, labels, mask: bass_rs.segment(image, 30, within=labels, mask=mask),
    "fit": lambda image, labels, mask: bass_rs.fit(mask=mask, init=labels, image=image).labels,
    "slic": lambda image, labels, mask: bass_rs.slic(image, 30, mask=mask),
    "tiled": lambda image, labels, mask: bass_rs.segment_tiled(image, 40, mask=mask),
    "tree": lambda image, labels, mask: bass_rs.hierarchy(image, labels, mask=mask).parents,
    "strokes": lambda image, labels, mask: bass_rs.propagate(image, labels % 9 // 7, mask=mask),
    "pool": lambda image, labels, mask: bass_rs.pool(labels, image, mask=mask),
    "graph": lambda image, labels, mask: bass_rs.region_graph(labels, image, mask=mask).means,
    "measure": lambda image, labels, mask: [*bass_rs.measure(labels, image, mask=mask).values()],
    "draw": lambda image, labels, mask: bass_rs.draw.boundaries(image, labels),
    "metrics": lambda image, labels, mask: bass_rs.metrics.evaluate(labels, mask)["asa"],
    "truths": lambda image, labels, mask: bass_rs.metrics.evaluate(labels, [labels, mask])["asa"],
    "bands": lambda image, labels, mask: bass_rs.segment([image[..., 0], labels], channel_axis=0),
    "many": lambda image, labels, mask: [*bass_rs.segment_many([image], mask=mask, within=labels)],
    "masks": lambda image, labels, mask: [*bass_rs.segment_many(iter([image]), masks=[mask])],
    "track": lambda image, labels, mask: [*bass_rs.track([image[..., 0], labels], 30, mask=mask)],
}


@pytest.mark.parametrize("name", BY_NAMES)
@pytest.mark.parametrize("width", [40, 50])
def test_dataarrays_are_matched_by_the_names_of_their_axes(name, width):
    arrays = SCENE.image, bass_rs.segment(SCENE.image, 20), np.indices(GAP.shape)[1] > 9
    plain = [array[:, :width] for array in arrays]
    first = int(name in ("pool", "graph", "measure", "metrics", "truths"))
    named = [labelled(array, unit="none") for array in plain]
    turned = [it if at == first else it.transpose("x", "y", ...) for at, it in enumerate(named)]
    assert_array_equal(BY_NAMES[name](*turned), BY_NAMES[name](*plain))


def test_the_assertions_match_axes_by_name():
    mask = labelled(np.indices((30, 30))[1] > 9, unit="none")
    labels = labelled(bass_rs.segment(SCENE.image[:30, :30], 9, mask=mask), unit="none")
    assert_valid_labels(labels, 9, mask=mask.T)
    with pytest.raises(AssertionError):
        assert_valid_labels(labels, 9, mask=mask.T.data)


def test_a_stack_of_masks_is_matched_to_its_stack_of_images():
    rng, axes = np.random.default_rng(0), ("t", "y", "x")
    images, masks = rng.random((12, 12, 12)), rng.random((12, 12, 12)) > 0.2
    named = xarray.DataArray(masks, dims=axes).transpose("y", "x", "t")
    found = bass_rs.segment_many(xarray.DataArray(images, dims=axes), 5, masks=named)
    assert_array_equal([*found], [*bass_rs.segment_many(images, 5, masks=masks)])


def test_an_entry_with_other_names_does_not_set_the_order_of_its_list():
    labels = labelled(bass_rs.segment(SCENE.image[:30, :30], 9), unit="none")
    other = labels.rename(y="row", x="column")
    assert bass_rs.metrics.evaluate(labels, [other, labels.T])["asa"] == 1


def test_a_named_mask_sets_the_order_of_a_video_that_starts_without_names():
    frame, mask = labelled(SCENE.image[:30, :30, 0], unit="none"), np.indices((30, 30))[1] > 9
    found = bass_rs.track([frame.data, frame.T], 9, mask=labelled(mask, unit="none"))
    assert_array_equal([*found], [*bass_rs.track([frame.data] * 2, 9, mask=mask)])
