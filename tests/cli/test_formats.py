"""JPEG 2000, ENVI and Erdas; what is not read; and what a palette means."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import bass_rs
from tests.helpers.command import names, run, save
from tests.helpers.maps import CRS, TRANSFORM
from tests.helpers.reading import either_way, load, write_geotiff

pytestmark = pytest.mark.usefixtures("here")

DRIVERS = {"a.jp2": "JP2OpenJPEG", "a.dat": "ENVI", "a": "ENVI", "a.img": "HFA"}
BANDS = np.random.default_rng(0).integers(1, 9000, (70, 90, 5), "u2")
BANDS[:9] = 0
GREY = (BANDS[..., 0] // 40).astype("u1")
RAMP = np.arange(256)


def write_with_gdal(name, **options):
    driver = DRIVERS[Path(name).name]
    options |= {"reversible": True, "quality": 100} if driver == "JP2OpenJPEG" else {}
    with rasterio.open(
        name, "w", driver, 90, 70, 5, CRS, TRANSFORM, "uint16", 0, **options
    ) as file:
        file.write(np.moveaxis(BANDS, 2, 0))


@pytest.mark.parametrize("how", ["-n 40", "--area 200"])
@pytest.mark.parametrize("name", DRIVERS)
def test_a_scene_in_a_folder_has_its_values_nodata_and_place(name, how):
    Path("in").mkdir()
    write_with_gdal(f"in/{name}")
    Path("in/a.txt").write_text("notes")
    Path("in/b.rrd").write_bytes(b"EHFA_HEADER_TAG\0 overviews")
    assert "1 image written" in run(f"segment in -o out {how} --format tif --table").stderr
    with rasterio.open("out/a.labels.tif") as file:
        assert (file.crs, file.transform) == (CRS, TRANSFORM)
        assert_array_equal(file.read(1) < 0, BANDS[..., 0] == 0)
    table = pandas.read_csv("out/a.regions.csv")
    assert_allclose(table["mean_band5"] @ table["pixels"], BANDS[..., 4].sum())


@either_way
@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
def test_envi_as_a_sensor_writes_it(interleave, lazy):
    """Its first numbers spell the start of a Netpbm file."""
    values = BANDS.astype(">u2")
    values[0, 0], values[0, 1, 0] = [0x5035, 0x2020, 1, 1, 1], 0x2020
    order = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave]
    Path("cube.raw").write_bytes(values.transpose(order).tobytes())
    about = "samples = 90\nlines = 70\nbands = 5\ndata type = 12\nbyte order = 1"
    Path("cube.raw.hdr").write_text(f"ENVI\n{about}\ninterleave = {interleave}\n")
    for name in ("cube.raw", "cube.raw.hdr"):
        assert_array_equal(load(Path(name), lazy)[0], values)


@either_way
@pytest.mark.parametrize("name", DRIVERS)
def test_a_truncated_scene_is_refused(name, lazy):
    write_with_gdal(name)
    os.truncate(name, Path(name).stat().st_size * 3 // 4)
    with pytest.raises(ValueError, match=r"truncated|damaged"):
        load(Path(name), lazy)


def test_erdas_reads_its_own_spill_file_and_no_other(here):
    Path("in").mkdir()
    write_with_gdal("in/a.img", use_spill=True)
    assert_array_equal(load(Path("in/a.img"))[0], BANDS)
    Path("in/a.ige").rename("bb")
    Path("in/a.img").write_bytes(Path("in/a.img").read_bytes().replace(b"a.ige", b"../bb"))
    with pytest.raises(
        ValueError, match=r"outside its folder|Path traversal"
    ):  # The second is a newer GDAL's.
        load(Path("in/a.img"))


@pytest.mark.parametrize("name", ["a.tga", "a.pdf", "a.ico", "a.npz", "a.zip", "a.hdr", "a.heic"])
def test_a_sound_file_of_another_format_is_unsupported_and_not_damaged(here, rgb, name):
    match name:
        case "a.npz":
            np.savez(name, rgb)
        case "a.zip":
            zipfile.ZipFile(name, "w").close()
        case "a.hdr":
            Path(name).write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n\1\2\3\x80")
        case "a.heic":
            Path(name).write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
        case _:
            save(name, rgb)
    said = run(f"segment {name} -o out", 1).stderr
    assert "unsupported format" in said
    assert "JPEG 2000, ENVI" in said
    assert "damaged" not in said
    save("b.png", rgb)
    assert "1 image written to out, 1 skipped" in run("segment . -o out").stderr


def test_a_map_with_a_codec_that_gdal_lacks_is_not_called_damaged(rgb):
    tifffile.imwrite("a.tif", rgb, compression="jpegxr", extratags=[(42113, "s", 0, "0")])
    said = run("segment a.tif -o out", 1).stderr
    assert "unsupported compression" in said
    assert "damaged" not in said


def test_avif_is_read(rgb):
    import pyvips

    pyvips.Image.new_from_array(rgb, interpretation="srgb").write_to_file("a.avif", Q=95)
    assert np.abs(load(Path("a.avif"))[0] - rgb.astype(int)).mean() < 4


@either_way
@pytest.mark.parametrize("compression", [None, "png"])
@pytest.mark.parametrize(
    "display",
    [
        {"photometric": "miniswhite"},
        {"photometric": "palette", "colormap": np.outer([256] * 3, RAMP[::-1]).astype("u2")},
        {"photometric": "palette", "colormap": np.outer([0, 256, 0], RAMP).astype("u2")},
    ],
)
def test_imagejs_lookup_table_changes_no_value(display, compression, lazy):
    about = {"description": "ImageJ=1.54f\n", "metadata": None, "compression": compression}
    tifffile.imwrite("a.tif", GREY, **about, **display)
    assert_array_equal(load(Path("a.tif"), lazy)[0], GREY[..., None])


@pytest.mark.parametrize("ending", ["png", "gif", "bmp", "tif"])
def test_a_palette_changes_no_value_of_a_mask_or_an_edge_map(ending):
    indexed = Image.fromarray(GREY)
    indexed.putpalette(np.column_stack([RAMP[::-1], RAMP, RAMP * 0]).astype("u1").tobytes())
    indexed.save(f"guide.{ending}", optimize=False)
    np.save("a.npy", BANDS[::-1, :, 1])
    run(f"segment a.npy -o out -n 9 --mask guide.{ending} --edges guide.{ending}")
    expected = bass_rs.segment(BANDS[::-1, :, 1], 9, mask=GREY > 0, edges=GREY / np.float32(255))
    assert_array_equal(np.load("out/a.labels.npy"), expected)


def test_a_transparent_entry_of_a_masks_palette_is_left_out(rgb):
    indexed = Image.fromarray(rgb).quantize(8)
    indexed.save("mask.png", transparency=3)
    save("a.png", rgb)
    run("segment a.png -o out --mask mask.png")
    assert_array_equal(np.load("out/a.labels.npy") < 0, np.isin(indexed, [0, 3]))


@either_way
@pytest.mark.parametrize(
    ("peak", "on_a_map", "is_a_mask"),
    [
        (0, False, False),
        (1, False, False),
        (65535, False, True),
        (0, True, True),
        (255, True, True),
    ],
)
def test_alpha_is_a_mask_only_on_a_map_or_if_it_is_ever_opaque(peak, on_a_map, is_a_mask, lazy):
    four = np.dstack([BANDS[..., :3], (GREY > 99) * np.uint16(peak)])
    place = {"crs": CRS, "transform": TRANSFORM} if on_a_map else {}
    write_geotiff("a.tif", four, photometric="rgb", alpha="yes", **place).close()
    pixels, mask = load(Path("a.tif"), lazy)
    assert_array_equal(pixels, four[..., : 4 - is_a_mask])
    assert_array_equal(mask, four[..., 3] > 0 if is_a_mask else None)


@pytest.mark.parametrize("how", ["segment", "segment --area 50", "group"])
def test_an_input_without_data_succeeds_with_a_warning(here, how):
    np.save("none.npy", np.full((9, 9), np.nan))
    np.save("some.npy", np.where(np.eye(9), 1, np.nan))
    said = run(f"{how} none.npy some.npy -o out --format npy --start-label 5").stderr
    assert [line for line in said.splitlines() if "warning" in line] == [
        "bass-rs: none.npy: warning: it has no data, so every pixel is left out"
    ]
    assert {"none.labels.npy", "some.labels.npy"} <= names(here / "out")


@pytest.mark.parametrize(
    ("line", "needed"),
    [
        ("--version", set()),
        ("segment a.npy -o out --no-pictures", set()),
        ("segment a.png -o out", {"pyvips", "PIL"}),
    ],
)
def test_a_library_is_imported_only_for_a_file_that_needs_it(line, needed):
    np.save("a.npy", GREY)
    save("a.png", GREY)
    code = """
import atexit, sys
from bass_rs.cli import main
atexit.register(lambda: print(*sys.modules))
main()
"""
    modules = subprocess.check_output(
        [sys.executable, "-c", code, *line.split()], text=True
    ).split()
    libraries = (
        "pyvips PIL rasterio tifffile imagecodecs nibabel SimpleITK openslide zarr dask xarray"
    )
    assert set(libraries.split()) & set(modules) == needed
