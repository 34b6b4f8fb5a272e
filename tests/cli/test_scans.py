"""Medical scans give NIfTI labels that a viewer lays over them."""

import gzip
import os
import struct
import sys
from pathlib import Path

import nibabel
import numpy as np
import pandas
import pytest
import SimpleITK
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import bass_rs
from tests.helpers.command import names, run
from tests.helpers.reading import load
from tests.helpers.scans import (
    CORNER,
    DOWN,
    NORMAL,
    series_affine,
    voxels,
    write_dicom,
    write_series,
    write_with_itk,
)
from tests.helpers.volume_files import AFFINE, BALL, BANDS, GREY, SPACING, write_nifti

whole_or_tiled = pytest.mark.parametrize("how", ["-n 40", "--area 60"])
pytestmark = pytest.mark.usefixtures("here")


def assert_labels_of(path, volume, affine):
    assert_allclose(nibabel.load(path).affine, affine, atol=1e-4)
    assert_array_equal(voxels(path), bass_rs.segment(volume, 40, spacing=SPACING))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.img", nibabel.Nifti1Pair),
        ("a.img.gz", nibabel.Nifti1Pair),
        ("a.img", nibabel.Nifti2Pair),
        ("a.img", nibabel.Spm2AnalyzeImage),
        ("a.mgz", nibabel.MGHImage),
        ("a.mgh", nibabel.MGHImage),
    ],
)
@pytest.mark.parametrize("named", ["in", "in/*"])
def test_what_nibabel_reads(name, kind, named):
    Path("in").mkdir()
    kind(GREY.T.astype("i2"), AFFINE).to_filename(f"in/{name}")
    inputs = [str(path) for path in Path().glob(named) if path.suffix != ".mat"]
    assert "1 image written" in run(["segment", *inputs, "-o", "out", "-n", "40"]).stderr
    assert_labels_of("out/a.labels.nii.gz", GREY.astype("i2"), AFFINE)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("ending", ["nrrd", "nhdr", "mha", "mhd"])
def test_what_itk_reads(ending, compressed):
    Path("in").mkdir()
    write_with_itk(f"in/a.{ending}", GREY, compressed)
    assert "1 image written" in run("segment in -o out -n 40").stderr
    assert_labels_of("out/a.labels.nii.gz", GREY, series_affine())
    scan, labels = map(SimpleITK.ReadImage, (f"in/a.{ending}", "out/a.labels.nii.gz"))
    for geometry in ("GetSpacing", "GetOrigin", "GetDirection"):
        assert_allclose(getattr(labels, geometry)(), getattr(scan, geometry)(), atol=1e-5)


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha"])
def test_vectors_are_bands_under_any_name(name):
    write_with_itk(name, BANDS)
    assert_array_equal(load(Path(name).rename("scan"))[0], BANDS)


def nrrd(*lines):
    usual = ["NRRD0004", "type: ushort", "dimension: 3", "sizes: 40 30 12", "endian: little"]
    return "\n".join([*usual, "encoding: raw", *lines, "\n"]).encode()


def test_a_nrrd_has_its_own_unit_and_handedness():
    space = ["space: RAS", "space directions: (1,0,0) (0,2,0) (0,0,3)", "space origin: (4,5,6)"]
    Path("a.nrrd").write_bytes(nrrd(*space, 'space units: "um" "um" "um"') + GREY.tobytes())
    run("segment a.nrrd -o out -n 40")
    labels = nibabel.load("out/a.labels.nii.gz")
    assert_allclose(labels.affine[:3], [[1, 0, 0, 4], [0, 2, 0, 5], [0, 0, 3, 6]])
    assert labels.header.get_xyzt_units()[0] == "micron"


@pytest.mark.parametrize("name", ["../secret", "{}/secret", "LIST\n../secret", "../s%02d 1 1 1"])
@pytest.mark.parametrize("ending", ["nhdr", "mhd"])
def test_a_header_leads_to_no_file_outside_its_folder(here, name, ending):
    name = name.format(here)
    for file in ("secret", "s01"):
        Path(file).write_bytes(GREY.tobytes())
    meta = f"NDims = 3\nDimSize = 40 30 12\nElementType = MET_USHORT\nElementDataFile = {name}\n"
    (path := Path(f"in/a.{ending}")).parent.mkdir()
    path.write_bytes(nrrd(f"data file: {name}") if ending == "nhdr" else meta.encode())
    assert "outside its folder" in run("segment in -o out", 1).stderr


@pytest.mark.parametrize("name", ["z%02d.raw 0 11 1", "LIST"])
def test_a_header_may_have_a_data_file_for_each_slice(name):
    files = [f"z{index:02}.raw" for index in range(12)]
    for file, plane in zip(files, GREY, strict=True):
        Path(file).write_bytes(plane.tobytes())
    Path("a.nhdr").write_bytes(nrrd(f"data file: {name}", *files * (name == "LIST"))[:-1])
    assert_array_equal(load(Path("a.nhdr"))[0][..., 0], GREY)


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha", "a.mgz", "a.img"])
@pytest.mark.parametrize("harm", ["cut", "changed"])
def test_a_damaged_scan_is_refused(name, harm):
    if name in ("a.nrrd", "a.mha"):
        write_with_itk(name, GREY, compressed=True)
    else:
        nibabel.save(nibabel.Nifti1Image(GREY.T.astype("i2"), AFFINE), name)
    data = Path(name).read_bytes()
    rest = bytes(9) + data[9009:] if harm == "changed" and name != "a.img" else b""
    Path(name).write_bytes(data[:9000] + rest)
    with pytest.raises(ValueError, match=r"truncated|damaged"):
        load(Path(name))


def test_a_header_without_its_data_and_a_huge_one_are_named():
    nibabel.save(nibabel.Nifti1Pair(GREY.T, AFFINE), "a.img")
    Path("a.img").unlink()
    Path("b.nhdr").write_bytes(nrrd("data file: b.raw"))
    huge = nrrd().replace(b"40 30 12", b"4000 3000 1200").replace(b"raw", b"gzip")
    Path("c.nrrd").write_bytes(huge + gzip.compress(bytes(99)))
    said = run("segment a.hdr b.nhdr c.nrrd -o out", 1).stderr
    assert said.count("is a header without its data file") == 2
    assert "declares 4,000 x 3,000 x 1,200 pixels" in said


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid such a name")
def test_a_name_that_itk_cannot_take_fails_only_its_file():
    write_with_itk("a.nrrd", GREY)
    Path("a.nrrd").rename(os.fsdecode(b"caf\xe9.nrrd"))
    assert "rename it" in run("segment . -o out", 1).stderr


@pytest.mark.parametrize("line", ["ct", "ct --volume", "{} --volume", ". -r"])
def test_a_dicom_series_is_one_volume_in_the_order_of_its_positions(line):
    paths = write_series("ct", GREY, intercept=-1024)
    write_dicom("ct/report", None, kind="1.2.840.10008.5.1.4.1.1.88.11")
    run(f"segment {line.format(' '.join(path.as_posix() for path in paths))} -o out -n 40")
    assert_labels_of("out/ct.labels.nii.gz", GREY.astype("i4") - 1024, series_affine())


def test_each_slice_has_its_own_rescaling():
    for index, plane in enumerate(GREY):
        write_dicom(f"pet/{index}.dcm", plane, CORNER + 2 * index * NORMAL, slope=1 + index / 4)
    run("segment pet -o out -n 40 --table")
    table, labels = pandas.read_csv("out/pet.regions.csv"), voxels("out/pet.labels.nii.gz")
    values = GREY * (1 + np.arange(12) / 4)[:, None, None]
    assert_allclose(table["mean_band1"], ndimage.mean(values, labels, table["label"]))


@whole_or_tiled
def test_a_tilted_gantry_gives_sheared_labels_and_true_volumes(how):
    step = 2 * NORMAL + 0.9 * DOWN
    write_series("ct", GREY, step)
    write_nifti("same.nii", GREY, affine=series_affine(step))
    run(f"segment ct same.nii -o out {how} --table")
    for stem, signs in (("ct", [-1, -1, 1]), ("same", 1)):
        table, path = pandas.read_csv(f"out/{stem}.regions.csv"), f"out/{stem}.labels.nii.gz"
        assert_allclose(nibabel.load(path).affine, series_affine(step), atol=1e-4)
        assert table["volume"].sum() == pytest.approx(GREY.size * 2 * 0.5 * 0.25, rel=1e-5)
        centres = np.array(ndimage.center_of_mass(GREY > 0, voxels(path), table["label"]))
        world = nibabel.affines.apply_affine(series_affine(step), centres[:, ::-1])
        assert_allclose(table[["x", "y", "z"]], world * signs, atol=1e-3)


def test_several_series_and_lone_images_in_one_folder(here):
    write_series("study", GREY, series=2)
    write_series("study", GREY[:5], series=7)
    write_dicom("study/xray1.dcm", GREY[0], series=9)
    write_dicom("study/xray2.dcm", GREY[1], series=9)
    run("segment study -o out -n 9 --no-pictures")
    shapes = {name[:-14]: voxels(f"out/{name}").shape[0] for name in names(here / "out")}
    assert shapes == {"study-2": 12, "study-7": 5, "xray1": 1, "xray2": 1}


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda paths: paths[5].unlink(), "lie from 2 to 4 apart"),
        (lambda paths: os.truncate(paths[-1], 900), "is truncated"),
        (lambda paths: write_dicom("ct/again", GREY[0], CORNER), "several slices at one position"),
        (lambda paths: write_dicom(paths[0], GREY[0, :9], CORNER), "is not one volume"),
    ],
)
def test_a_series_that_is_not_one_even_volume_is_refused(here, harm, message):
    harm(write_series("ct", GREY))
    assert message in run("segment ct -o out", 1).stderr
    assert not names(here / "out")


@whole_or_tiled
@pytest.mark.parametrize("mask", ["reoriented.nii", "ball.nrrd", "ball", "ball.npy"])
def test_a_mask_in_any_format_of_scans_lies_where_its_geometry_says(how, mask):
    write_series("ct", GREY)
    ball = np.roll(BALL, (2, 3, 5), (0, 1, 2)).astype("u1")
    write_series("ball", ball)
    write_with_itk("ball.nrrd", ball)
    np.save("ball.npy", ball)
    canonical = nibabel.as_closest_canonical(nibabel.Nifti1Image(ball.T, series_affine()))
    assert canonical.shape != ball.T.shape
    canonical.to_filename("reoriented.nii")
    run(f"segment ct -o out {how} --mask {mask}")
    assert_array_equal(voxels("out/ct.labels.nii.gz") >= 0, ball)


def test_run_lengths_of_deep_colours_are_refused_since_gdcm_misreads_them():
    plain = np.dstack([GREY[0]] * 3)
    write_dicom("a.dcm", plain)
    assert_array_equal(load(Path("a.dcm"))[0], plain)
    # Each of a pixel's six bytes has a segment, here of one literal run a row.
    planes = np.moveaxis(plain.astype(">u2").view("u1"), 2, 0)
    segments = [b"".join(b"\x27" + row.tobytes() for row in plane) for plane in planes]
    offsets = [64 + len(segments[0]) * number for number in range(6)]
    frame = struct.pack("<7I36x", 6, *offsets) + b"".join(segments)
    items = [(0xE000, b""), (0xE000, frame), (0xE0DD, b"")]
    body = b"".join(struct.pack("<HHI", 0xFFFE, tag, len(it)) + it for tag, it in items)
    header = Path("a.dcm").read_bytes()[: -plain.nbytes - 8].replace(b"8.1.2.1", b"8.1.2.5")
    Path("a.dcm").write_bytes(header + b"OB\0\0\xff\xff\xff\xff" + body)
    assert "in run lengths, which is unsupported" in run("segment a.dcm -o out", 1).stderr


@pytest.mark.parametrize(("unit", "factor"), [("unknown", 1), ("mm", 1e-3)])
def test_a_mask_has_its_own_unit_or_else_the_scans(unit, factor):
    for name, values, own, scale in [("a", GREY, "micron", 1), ("mask", BALL, unit, factor)]:
        image = nibabel.Nifti1Image(values.T.astype("i2"), np.diag([scale] * 3 + [1]) @ AFFINE)
        image.header.set_xyzt_units(own)
        image.to_filename(f"{name}.nii")
    run("segment a.nii -o out -n 9 --mask mask.nii")
    assert_array_equal(voxels("out/a.labels.nii.gz") >= 0, BALL)
