"""A volume goes in, and labels of the same format and geometry come out."""

from pathlib import Path

import nibabel
import numpy as np
import pandas
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

import bass_rs
from bass_rs._tiled import layout
from bass_rs.cli._picture import Reading
from tests.helpers.command import names, run
from tests.helpers.reading import load, read
from tests.helpers.volume_files import (
    AFFINE,
    BALL,
    BANDS,
    GREY,
    HAS_ZARR_3,
    SPACING,
    X,
    write_imagej,
    write_nifti,
    write_ome_tiff,
    write_ome_zarr,
)

whole_or_tiled = pytest.mark.parametrize("how", ["-n 40", "--area 60"])
WRITERS = {"a.tif": write_ome_tiff, "a.zarr": write_ome_zarr, "a.nii.gz": write_nifti}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(layout, "_volume_sides", lambda *_: [8, 24, 36])
    return tmp_path


def expected(how, pixels=GREY, spacing=SPACING, **options):
    if how.startswith("-n"):
        return bass_rs.segment(pixels, 40, spacing=spacing, **options)
    return bass_rs.segment_tiled(pixels, 60, spacing=spacing, **options).compute()


@whole_or_tiled
def test_ome_tiff_gives_ome_tiff(how):
    write_ome_tiff("a.ome.tif", BANDS, "TZCYX")
    run(f"segment a.ome.tif -o out {how}")
    with tifffile.TiffFile("out/a.ome.labels.tif") as tiff:
        assert (tiff.series[0].axes, tiff.series[0].kind) == ("ZYX", "ome")
        assert_array_equal(tiff.asarray(), expected(how, BANDS))
        about = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
    assert tuple(about[f"PhysicalSize{axis}"] for axis in "ZYX") == SPACING
    assert {about[f"PhysicalSize{axis}Unit"] for axis in "ZYX"} == {"µm"}


@whole_or_tiled
def test_imagej_gives_imagej(how):
    write_imagej("a.tif", GREY, about={"xorigin": 7, "zorigin": -1.5})
    run(f"segment a.tif -o out {how}")
    with tifffile.TiffFile("out/a.labels.tif") as tiff:
        assert (tiff.series[0].axes, tiff.series[0].kind) == ("ZYX", "imagej")
        assert_array_equal(tiff.asarray(), expected(how))
        assert tiff.pages[0].resolution == (4, 2)
        kept = {"spacing": 2, "unit": "micron", "xorigin": 7, "zorigin": -1.5}
        assert kept.items() <= tiff.imagej_metadata.items()


@whole_or_tiled
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_nifti_gives_nifti(folder, how, kind):
    scan = write_nifti("a.nii.gz", GREY, "XYZT", kind)
    run(f"segment a.nii.gz -o out {how} --start-label 1 --no-pictures")
    assert names(folder / "out") == {"a.labels.nii.gz"}
    labels = nibabel.load("out/a.labels.nii.gz")
    assert type(labels) is kind
    assert_array_equal(np.asarray(labels.dataobj).T, expected(how, start_label=1), strict=True)
    for form in ("get_qform", "get_sform"):
        (ours, code), (theirs, their_code) = (getattr(it, form)(True) for it in (labels, scan))
        assert_array_equal(ours, theirs)
        assert code == their_code
    assert labels.header.get_xyzt_units() == ("mm", "sec")


@whole_or_tiled
@pytest.mark.parametrize("version", ["0.4", "0.5"] if HAS_ZARR_3 else ["0.4"])
def test_ome_zarr_gives_ome_zarr(folder, how, version):
    write_ome_zarr("a.zarr", BANDS, "TCZYX", version)
    run(f"segment a.zarr -o out {how}")
    assert (folder / "out/a.labels.zarr" / {"0.4": ".zgroup", "0.5": "zarr.json"}[version]).exists()
    group = zarr.open_group("out/a.labels.zarr", mode="r")
    about = group.attrs["ome"] if version == "0.5" else group.attrs
    [pyramid] = about["multiscales"]
    assert (about if version == "0.5" else pyramid)["version"] == version
    assert [axis["name"] for axis in pyramid["axes"]] == list("tzyx")
    assert [axis["unit"] for axis in pyramid["axes"]] == ["second", *["micrometer"] * 3]
    assert pyramid["coordinateTransformations"] == [{"type": "scale", "scale": [2] * 4}]
    assert pyramid["datasets"][0]["coordinateTransformations"] == [
        {"type": "scale", "scale": [1, 1, 0.25, 0.125]},
        {"type": "translation", "translation": [0, 5, -10, 15]},
    ]
    assert_array_equal(group[pyramid["datasets"][0]["path"]][:], expected(how, BANDS)[None])


@whole_or_tiled
def test_npy_gives_npy_and_three_lengths_mean_a_volume(how):
    np.save("a.npy", np.asfortranarray(GREY))
    assert "--volume" in run(f"segment a.npy -o out {how}", 1).stderr
    run(f"segment a.npy -o out {how} --spacing 2,0.5,0.25")
    run(f"segment a.npy -o cubes {how} --volume")
    assert_array_equal(np.load("out/a.labels.npy"), expected(how), strict=True)
    assert_array_equal(np.load("cubes/a.labels.npy"), expected(how, spacing=(1, 1, 1)))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("form", ["tif", "zarr", "nii"])
def test_any_format_keeps_the_lengths_and_their_unit(folder, name, form):
    WRITERS[name](name, GREY)
    run(f"segment {name} -o out -n 40 --format {form} --no-pictures")
    labels = read(next((folder / "out").iterdir()), Reading())
    assert_array_equal(labels.pixels[..., 0], expected("-n"))
    assert labels.grid.lengths == SPACING
    assert labels.grid.unit == ("millimeter" if "nii" in name else "micrometer")


def test_npy_labels_of_a_nifti_suit_nibabels_array():
    write_nifti("a.nii", GREY)
    run("segment a.nii -o out -n 40 --format npy")
    assert_array_equal(np.load("out/a.labels.npy"), expected("-n").T)


def test_the_option_overrides_the_spacing_but_the_labels_still_overlay_the_file():
    write_nifti("a.nii", GREY)
    run("segment a.nii -o out -n 40 --spacing 1,2,2 --table")
    labels = nibabel.load("out/a.labels.nii.gz")
    assert_array_equal(np.asarray(labels.dataobj).T, expected("-n", spacing=(1, 2, 2)))
    assert_allclose(labels.affine, AFFINE, atol=1e-6)
    assert pandas.read_csv("out/a.regions.csv")["volume"].sum() == 4 * GREY.size


@whole_or_tiled
def test_an_image_with_oblong_pixels(how):
    write_imagej("a.tif", GREY[6:7])
    write_nifti("b.nii", GREY[6:7])
    run(f"segment a.tif -o out {how} --format tif")
    run(f"segment b.nii -o out {how}")
    labels = expected(how, GREY[6], SPACING[1:])
    with tifffile.TiffFile("out/a.labels.tif") as tiff:
        assert_array_equal(tiff.asarray(), labels)
        assert tiff.pages[0].get_resolution("MICROMETER") == pytest.approx((4, 2))
    assert_array_equal(nibabel.load("out/b.labels.nii.gz").dataobj, labels.T[..., None])


def test_the_pictures_are_three_slices():
    write_ome_tiff("a.tif", GREY)
    run("segment a.tif -o out -n 40")
    for name, how in [("boundaries", "boundaries"), ("mean", "mean_color")]:
        drawn = bass_rs.draw.slices(GREY, expected("-n"), how, spacing=SPACING)
        assert_array_equal(Image.open(f"out/a.{name}.png"), drawn)


@whole_or_tiled
@pytest.mark.parametrize("name", ["a.nii.gz", "a.zarr"])
def test_the_table_is_in_the_files_coordinates(how, name):
    WRITERS[name](name, GREY)
    run(f"segment {name} -o out {how} --table")
    table, labels = pandas.read_csv("out/a.regions.csv"), expected(how)
    ids, voxels = np.unique(labels, return_counts=True)
    centres = np.array(ndimage.center_of_mass(labels >= 0, labels, ids))
    world = nibabel.affines.apply_affine(AFFINE, centres[:, ::-1])
    world = world if "nii" in name else (centres * SPACING + (10, -20, 30))[:, ::-1]
    assert_array_equal(table[["label", "voxels", "volume"]].T, [ids, voxels, voxels / 4])
    assert_allclose(table[["x", "y", "z"]], world, atol=1e-4)
    assert_allclose(table["mean_band1"], ndimage.mean(GREY, labels, ids))


@whole_or_tiled
@pytest.mark.parametrize("name", WRITERS)
def test_every_option_steers_as_its_argument_does(folder, how, name):
    edges = (BALL ^ ndimage.binary_erosion(BALL)) * np.uint8(255)
    maps = {"mask": (X > 4).astype("u1"), "edges": edges, "within": (X // 25).astype("f4")}
    for option, values in {"a": GREY, **maps}.items():
        WRITERS[name](option + name[1:], values)
    steering = " ".join(f"--{option} {option}{name[1:]}" for option in maps)
    run(f"segment {name} -o out {how} {steering} --min-area 20 --max-area 500 --no-pictures")
    maps |= {"edges": edges / np.float32(255), "within": X // 25}
    labels = load(next((folder / "out").iterdir()))[0][..., 0]
    assert_array_equal(labels, expected(how, **maps, min_area=20, max_area=500))


def test_slic_and_group():
    write_ome_tiff("a.tif", GREY)
    np.save("ball.npy", BALL)
    run("segment a.tif -o slic -n 40 --method slic --mask ball.npy")
    slic = bass_rs.slic(GREY, 40, spacing=SPACING, mask=BALL)
    assert_array_equal(tifffile.imread("slic/a.labels.tif"), slic)
    run("group a.tif -o groups -n 40 --regions 3")
    tree = bass_rs.hierarchy(GREY, expected("-n"), spacing=SPACING)
    assert_array_equal(tifffile.imread("groups/a.labels.tif"), tree.cut(3))


@whole_or_tiled
def test_a_mixed_folder_is_resumed_and_its_results_are_known(folder, how):
    for stem, (name, write) in zip("bcd", WRITERS.items(), strict=True):
        write(stem + name[1:], GREY)
    write_imagej("e.tif", GREY)
    tifffile.imwrite("f.tif", GREY[0])
    line = f"segment . -o . {how} --table"
    run(line)
    first = names(folder)
    image = "f.labels.npy" if how.startswith("-n") else "f.labels.zarr"
    labels = {"b.labels.tif", "c.labels.zarr", "d.labels.nii.gz", "e.labels.tif", image}
    assert {name for name in first if ".labels." in name} == labels
    assert run(line, 1).stderr.count("is in the way") == 5
    assert "0 images written to ., 5 done before" in run(f"{line} --skip-existing").stderr
    for table in folder.glob("*.csv"):
        table.unlink()
    assert "5 images written" in run(f"{line} --skip-existing").stderr
    assert "5 images written" in run(f"{line} --overwrite").stderr
    assert names(folder) == first


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        *[(f"--format {it}", 1, f"--format {it} cannot hold") for it in ("png", "csv", "gpkg")],
        ("--area 60 --format geojson", 1, "is a volume"),
        ("--spacing 1,2", 1, "is a volume, so --spacing must be Z,Y,X"),
        ("--spacing 1,2 --volume", 2, "give three positive lengths"),
        ("--spacing 1,0,1", 2, "positive lengths"),
        ("--spacing thick", 2, "positive lengths"),
        ("--mask ball.npy", 1, "must both be NIfTI or neither"),
        ("--mask mirrored.nii", 1, "another affine"),
        ("--within thin.nii", 1, "has 40 x 30 x 2 pixels, and the image 40 x 30 x 12"),
        ("--area 60 --within shares.nii", 1, "must be an array of integers"),
    ],
)
def test_what_does_not_suit_a_volume_is_refused_with_the_cause(options, status, message):
    write_nifti("a.nii", GREY)
    write_nifti("thin.nii", GREY[:2])
    write_nifti("shares.nii", BALL / 2)
    write_nifti("mirrored.nii", BALL.astype("u1"), affine=AFFINE * [-1, 1, 1, 1])
    np.save("ball.npy", BALL)
    assert message in run(f"segment a.nii -o out {options}", status).output
    assert not list(Path().glob("out/*"))
