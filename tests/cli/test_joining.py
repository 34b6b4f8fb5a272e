"""Several files as one picture: --stack for bands, and --volume for a folder of slices."""

from pathlib import Path

import numpy as np
import pandas
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import bass_rs
from tests.helpers.command import NO_SUCH_FILE, names, run, save
from tests.helpers.maps import CRS, TRANSFORM
from tests.helpers.reading import load, write_geotiff
from tests.helpers.scans import voxels
from tests.helpers.volume_files import AFFINE, BANDS, GREY, RGB, SPACING, write_imagej, write_nifti

pytestmark = pytest.mark.usefixtures("here")


def write_band(name, values, step=1, transform=TRANSFORM, **options):
    Path(name).parent.mkdir(exist_ok=True)
    place = {"crs": CRS, "transform": transform * rasterio.Affine.scale(step)}
    return write_geotiff(name, values[..., None], **place | options)


@pytest.mark.parametrize("how", ["segment -n 40", "segment --area 900", "group --regions 9"])
def test_bands_have_their_own_resolution_nodata_type_and_scale(photograph, how):
    """Only the last tile has pixels that lack some bands."""
    rgb = np.tile(photograph[:60], (1, 9, 1))[:, :2100]
    fine, half, sixth = (
        rgb[..., 0].astype("u2") * 9 + 1,
        rgb[::2, ::2, 1] | 1,
        rgb[::6, ::6, 2].astype("i2") - 99,
    )
    fine[:12, -48:], half[:9, -12:], sixth[:, -1] = 0, 0, -9999
    write_band("in/T33_B05_x.tif", half, 2, nodata=0).close()
    write_band("in/T33_B02_x.tif", fine, nodata=0).close()
    with write_band("in/T33_B11_x.tif", sixth, 6, nodata=-9999) as file:
        file.scales, file.offsets = [0.5], [3]
    files = "in/T33_B05_x.tif in/T33_B02_x.tif in/T33_B11_x.tif"
    assert "1 image written" in run(f"{how} {files} --stack -o out --format tif --table").stderr

    with rasterio.open("out/T33.labels.tif") as file:
        assert (file.crs, file.transform, file.shape) == (CRS, TRANSFORM, fine.shape)
        labels = file.read(1)
    bands = {
        "B05": np.ma.masked_equal(np.kron(half, np.ones((2, 2))), 0),
        "B02": np.ma.masked_equal(fine, 0),
        "B11": np.ma.masked_equal(np.kron(sixth, np.ones((6, 6))), -9999) * 0.5 + 3,
    }
    assert_array_equal(labels < 0, np.all([band.mask for band in bands.values()], axis=0))
    table = pandas.read_csv("out/T33.regions.csv")
    assert [name[5:] for name in table if name.startswith("mean")] == [*bands]
    for name, band in bands.items():
        means = [band[labels == label].astype(float).filled(np.nan) for label in table["label"]]
        assert_allclose(table[f"mean_{name}"], [pandas.Series(each).mean() for each in means])


def test_a_folder_of_channels_gives_the_labels_of_the_whole_image(here, rgb):
    for band, number in enumerate((2, 10, 11)):
        save(f"cells.v2/c{number}.png", rgb[..., band])
    run("segment cells.v2 --stack -o out -n 40 --table")
    assert_array_equal(np.load("out/cells.v2.labels.npy"), bass_rs.segment(rgb, 40))
    assert "mean_c2,mean_c10,mean_c11" in Path("out/cells.v2.regions.csv").read_text()
    assert "done before" in run("segment cells.v2 --stack -o out --table --skip-existing").stderr


def test_a_gap_in_one_band_of_8_bits_is_a_gap(rgb):
    holed = rgb[..., 0] | 1
    holed[:40] = 0
    write_band("a.tif", holed, nodata=0).close()
    write_band("b.tif", rgb[..., 1] | 1, nodata=0).close()
    run("segment a.tif b.tif --stack -o out -n 1 --table")
    table = pandas.read_csv(next(Path("out").glob("*.csv")))
    assert_allclose(table[["pixels", "mean_a"]], [[holed.size, holed[40:].mean()]])


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda grey: write_band("b.tif", grey, crs="EPSG:32632").close(), "other coordinates"),
        (lambda grey: write_band("b.tif", grey[:20, :20], 2).close(), "does not cover it"),
        (
            lambda grey: save("b.tif", grey[::2, ::2]),
            "b.tif: has 56 x 40 pixels, and a.tif 112 x 80",
        ),
        (
            lambda grey: Path("b.tif").write_bytes(Path("a.tif").read_bytes()[:900]),
            "b.tif: is trunc",
        ),
        (lambda grey: None, f"b.tif: {NO_SUCH_FILE}"),
    ],
)
def test_bands_that_do_not_belong_together_give_nothing(rgb, write, message):
    write_band("a.tif", rgb[..., 0]).close()
    write(rgb[..., 1])
    assert message in run("segment a.tif b.tif --stack -o out", 1).stderr
    assert not list(Path().glob("out/*"))


def test_scans_and_folders_of_slices_are_bands_too():
    for band, name in enumerate(["t1", "t2"]):
        write_nifti(f"p_{name}.nii", BANDS[..., band], affine=AFFINE)
        for index, plane in enumerate(BANDS[..., band]):
            save(f"p_{name}/{index}.png", plane)
    expected = bass_rs.segment(BANDS, 40, spacing=SPACING)
    run("segment p_t1.nii p_t2.nii --stack -o out -n 40")
    assert_array_equal(voxels("out/p.labels.nii.gz"), expected)
    run("segment p_t1 p_t2 --stack -o slices -n 40 --spacing 2,0.5,0.25")
    assert_array_equal(tifffile.imread("slices/p.labels.tif"), expected)


@pytest.mark.parametrize("how", ["-n 40", "--area 60"])
@pytest.mark.parametrize(("ending", "volume"), [("tif", GREY), ("png", RGB), ("npy", GREY)])
def test_a_folder_of_slices_is_one_volume_in_natural_order(here, how, ending, volume):
    Path("cells").mkdir()
    for index, plane in enumerate(volume):
        (np.save if ending == "npy" else save)(f"cells/Z{index}.{ending}", plane)
    Path("cells/notes.txt").write_text("not a slice")
    for more in ("", "--overwrite"):
        run(f"segment cells -o cells {how} --spacing 2,0.5,0.25 --no-pictures {more}")
    [path] = here.glob("cells/cells.labels.*")
    function, size = (bass_rs.segment, 40) if how == "-n 40" else (bass_rs.segment_tiled, 60)
    assert path.suffix == (".npy" if ending == "npy" else ".tif")
    assert_array_equal(load(path, volume=True)[0][..., 0], function(volume, size, spacing=SPACING))


def test_calibrated_slices_ask_for_their_depth_and_keep_their_unit():
    Path("in").mkdir()
    for index in range(12):
        write_imagej(f"in/{index}.tif", GREY[index : index + 1])
    assert "add --spacing" in run("segment in -o out --volume", 1).stderr
    run("segment in -o out -n 40 --spacing 8,2,1 --table")
    with tifffile.TiffFile("out/in.labels.tif") as tiff:
        about, labels = (
            tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"],
            tiff.asarray(),
        )
    assert tuple(about[f"PhysicalSize{axis}"] for axis in "ZYX") == SPACING
    table = pandas.read_csv("out/in.regions.csv")
    assert_allclose(table["mean_band1"], ndimage.mean(GREY, labels, table["label"]))


def test_a_folder_of_volumes_stays_several(here):
    for name in "ab":
        np.save(f"{name}.npy", GREY)
    run("segment . -o out --volume --no-pictures")
    assert names(here / "out") == {"a.labels.npy", "b.labels.npy"}


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: save(path, GREY[0, :9]), "5.png has 40 x 9 pixels"),
        (lambda path: path.write_bytes(path.read_bytes()[:999]), "5.png: is damaged"),
        (lambda path: path.write_bytes(b""), "5.png: is empty"),
        (lambda path: save("in/preview.tif", GREY[0]), "several kinds (.png, .tif)"),
    ],
)
def test_one_bad_slice_fails_its_volume(here, harm, message):
    for index, plane in enumerate(GREY):
        save(f"in/{index}.png", plane)
    harm(Path("in/5.png"))
    assert message in run("segment in -o out --volume", 1).stderr
    assert not names(here / "out")


def test_slices_of_several_channels_are_not_mixed_into_one_volume():
    for index, plane in enumerate(GREY[:6]):
        save(f"mixed/z{index // 2}_{['dapi', 'gfp'][index % 2]}.png", plane)
        save(f"depths/n{index}_z{index / 2}.png", plane)
    said = run("segment mixed depths -o out --volume", 1).stderr
    assert "mixed: is not one volume" in said
    assert tifffile.imread("out/depths.labels.tif").shape == GREY[:6].shape


def test_a_folder_of_maps_is_no_volume(here):
    for name in "ab":
        write_band(f"in/{name}.tif", GREY[0]).close()
    run("segment in -o out --volume --no-pictures")
    assert names(here / "out") == {"a.labels.npy", "b.labels.npy"}


def test_the_limit_is_on_all_the_slices_together():
    for index in range(3):
        save(f"in/{index}.png", np.zeros((600, 600), "u1"))
    said = run("segment in -o out --volume --max-megapixels 1", 1).stderr
    assert "declares 600 x 600 x 3 pixels" in said
