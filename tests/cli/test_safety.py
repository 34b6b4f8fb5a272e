"""Other runs, signals and other images' results cost the user nothing."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import geopandas
import numpy as np
import pyogrio
import pytest
import rasterio
import tifffile
import zarr

from bass_rs.cli import _polygons, _results, _spool
from tests.helpers.command import names, run, save
from tests.helpers.maps import CRS, TRANSFORM, assert_outlines, write_scene
from tests.helpers.volume_files import AFFINE, GREY, write_nifti, write_ome_zarr

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture(autouse=True)
def out(here, rgb):
    save("a.png", rgb)
    (here / "out").mkdir()
    return here / "out"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def command_after(setup, line):
    code = f"import os, signal, sys\n{setup}\nfrom bass_rs.cli import main\nmain()"
    words = [sys.executable, "-B", "-c", code, *line.split()]
    return subprocess.run(words, capture_output=True, text=True, timeout=120)


def test_overwrite_spares_a_named_file_that_looks_like_a_result(out, rgb):
    np.save(out / "a.labels.npy", rgb[..., 0].astype(np.int32))
    before = contents(out)
    assert "written as a.png.*" in run("segment a.png out/a.labels.npy -o out --overwrite").stderr
    assert before.items() < contents(out).items()


def test_the_output_is_known_in_another_letter_case(here, out, rgb, monkeypatch):
    if not Path("OUT").exists():  # Act like macOS, where a real path keeps the case that was typed.
        Path("OUT").symlink_to("out")
        monkeypatch.setattr(os.path, "realpath", lambda path, **_: str(Path(path).absolute()))
    np.save(out / "a.labels.npy", rgb[..., 0].astype(np.int32))
    before = contents(out)
    run("segment a.png out/a.labels.npy -o OUT --overwrite")
    assert before.items() < contents(out).items()
    save("out/b.png", rgb)
    assert run("segment . -o OUT --recursive --overwrite").stderr.startswith("1 image")


def test_results_are_made_in_a_folder_with_the_usual_permissions(out, monkeypatch):
    """On Windows they would keep those of a private folder."""
    modes = set()

    def put(entry, target, put=_results._put):
        modes.add(entry.parent.stat().st_mode)
        put(entry, target)

    monkeypatch.setattr(_results, "_put", put)
    run("segment a.png -o out")
    assert modes == {out.stat().st_mode}


@pytest.mark.parametrize(
    ("path", "address"),
    [(r"C:\a b\c", "file:///C:/a%20b/c"), (r"\\server\share\c", "file:////server/share/c")],
)
@pytest.mark.filterwarnings("ignore:.*as_uri:DeprecationWarning")
def test_sqlite_is_given_no_host(path, address):
    class Absolute(PureWindowsPath):
        def absolute(self):
            return self

    assert _polygons._address(Absolute(path)) == address


@pytest.mark.parametrize("option", ["--within", "--mask"])
def test_a_guide_is_never_stale(out, option):
    run("segment a.png -o out -n 5")
    before = contents(out)
    run(f"segment a.png -o out {option} out/a.mean.png --no-pictures --overwrite")
    assert before.items() < contents(out).items()


@pytest.mark.parametrize("ours", [False, True])
def test_overwrite_spares_a_group_with_anything_of_the_users(out, ours):
    write_ome_zarr("a.zarr", GREY)
    if ours:
        run("segment a.zarr -o out -n 5")
        run("segment a.zarr -o out -n 9 --overwrite")
    zarr.open_group("out/a.labels.zarr", mode="a")
    zarr.save_array("out/a.labels.zarr/" + ("by_hand" if ours else "0"), GREY)
    before = contents(out)
    assert "remove it first" in run("segment a.zarr -o out --overwrite", 1).stderr
    assert contents(out) == before


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("form", ["npy", "zarr"])
def test_a_name_that_is_taken_after_the_last_look_is_not_replaced(
    out, monkeypatch, form, has_links
):
    theirs = out / ("a.labels.npy" if form == "npy" else "a.labels.zarr")

    def intrude(descriptor):
        if not theirs.exists():
            theirs.mkdir() if form == "zarr" else theirs.write_text("theirs")

    def refuse(*paths, **options):
        raise PermissionError(errno.EPERM, "no links here")

    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    run(f"segment a.png -o alone --format {form}")
    monkeypatch.setattr(os, "fsync", intrude)
    assert "is in the way" in run(f"segment a.png -o out --format {form}", 1).stderr
    assert names(out) == {theirs.name}
    assert list(contents(out).values()) == ([b"theirs"] if form == "npy" else [])


def test_old_results_come_back_if_the_new_ones_cannot_take_their_place(out, monkeypatch):
    def fail_on_new_labels(entry, target, put=_results._put):
        if entry.parent.parent.name == "out" and target.suffix == ".npy":
            raise OSError(errno.EIO, "Input/output error")
        put(entry, target)

    run("segment a.png -o out -n 5 --table")
    before = contents(out)
    monkeypatch.setattr(_results, "_put", fail_on_new_labels)
    run("segment a.png -o out -n 9 --overwrite", 1)
    assert contents(out) == before


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGBREAK", 149)])
def test_a_signal_within_a_finalizer_still_ends_the_run(out, rgb, name, status):
    if not hasattr(signal, name):
        pytest.skip("only Windows has it")
    save("b.png", rgb)
    setup = f"""
from bass_rs.cli import _whole
class Finalized:
    def __del__(self):
        signal.raise_signal(signal.{name})
def write(*arguments, write=_whole.write_labels):
    Finalized()
    write(*arguments)
_whole.write_labels = write
signal.signal(signal.SIGINT, signal.default_int_handler)
"""
    done = command_after(setup, "segment a.png b.png -o out --no-pictures")
    assert (done.returncode, done.stderr, names(out)) == (status, "", set())


@posix
def test_a_signal_waits_until_zarr_has_written(out):
    setup = """
from bass_rs.cli.formats._zarr_labels import StoredLabels
def put(*arguments, put=StoredLabels.put):
    signal.raise_signal(signal.SIGTERM)
    put(*arguments)
    print("written")
StoredLabels.put = put
"""
    done = command_after(setup, "segment a.png -o out --format zarr")
    assert (done.returncode, done.stdout, names(out)) == (143, "written\n", set())


@pytest.mark.parametrize("form", ["npy", "csv", "png", "tif", "zarr", "nii", "gpkg", "geojson"])
def test_skip_existing_adds_to_its_own_labels_and_refuses_another_shape(out, rgb, form):
    line = f"-o out -n 9 --no-pictures --format {form} --skip-existing"
    run(f"segment a.png {line}")
    labels = contents(out)
    assert "is in the way" in run(f"segment a.png {line} --table -n 8", 1).stderr
    assert "1 image written" in run(f"segment a.png {line} --table").stderr
    assert "1 done before" in run(f"segment a.png {line} --table").stderr
    save("other/a.png", rgb[:50, :60])
    assert "belongs to another image" in run(f"segment other/a.png {line}", 1).stderr
    assert labels.items() < contents(out).items()


@pytest.mark.parametrize("form", ["tif", "zarr", "gpkg", "geojson"])
@pytest.mark.parametrize(
    "place",
    [
        {"crs": CRS, "transform": TRANSFORM * rasterio.Affine.translation(112, 0)},
        {"crs": "EPSG:32632", "transform": TRANSFORM},
        {"crs": None},
    ],
)
def test_skip_existing_refuses_another_place(rgb, form, place):
    line = f"segment a.tif -o out --area 200 --format {form} --skip-existing"
    write_scene("a.tif", rgb)
    run(line)
    assert "1 done before" in run(line).stderr
    write_scene("a.tif", rgb, **place)
    assert "choose another folder" in run(line, 1).stderr


@pytest.mark.parametrize("form", ["nii", "npy"])
def test_skip_existing_refuses_another_scan(form):
    line = f"segment a.nii -o out -n 9 --format {form} --skip-existing"
    write_nifti("a.nii", GREY)
    run(line)
    assert "1 done before" in run(line).stderr
    write_nifti("a.nii", GREY if form == "nii" else GREY.T, affine=AFFINE * [-1, 1, 1, 1])
    assert "belongs to another image" in run(line, 1).stderr


def test_skip_existing_knows_a_stack_whose_depth_came_from_the_option():
    about = {"PhysicalSizeX": 1, "PhysicalSizeY": 1, "Plane": [{"PositionX": 9}] * 12}
    tifffile.imwrite("a.tif", GREY, ome=True, metadata={"axes": "ZYX", **about})
    line = "segment a.tif -o out -n 9 --spacing 2,1,1 --skip-existing"
    run(line)
    assert "1 done before" in run(line).stderr


def test_labels_from_before_their_format_kept_a_place_are_resumed(out, rgb):
    write_scene("a.tif", rgb)
    run("segment a.tif -o new --area 200")
    zarr.save_array("out/a.labels.zarr", zarr.open_array("new/a.labels.zarr", mode="r")[:])
    assert (
        "1 image written" in run("segment a.tif -o out --area 200 --table --skip-existing").stderr
    )


@pytest.mark.parametrize("form", ["gpkg", "geojson"])
def test_polygons_in_many_batches_are_one_sound_layer(monkeypatch, photograph, form):
    monkeypatch.setattr(_spool, "_BATCH_ROWS", 37)
    write_scene("a.tif", np.tile(photograph[:40], (1, 9, 1)))
    run("segment a.tif -o out --area 300 --format tif")
    odd = "wow!#%41" if os.name == "nt" else "wow!#%41?"
    run(f"segment a.tif -o {odd} --area 300 --format {form}")
    path = shutil.copy(f"{odd}/a.labels.{form}", f"a.{form}")
    frame = geopandas.read_file(path)
    assert_outlines(frame.to_crs(CRS), tifffile.imread("out/a.labels.tif"), TRANSFORM)
    about = pyogrio.read_info(path)
    assert (about["features"], about["total_bounds"]) == (len(frame), tuple(frame.total_bounds))
    last = frame.geometry.iloc[-1]
    assert frame["label"].iloc[-1] in geopandas.read_file(path, bbox=last.bounds)["label"].values
    if form == "gpkg":
        pyogrio.write_dataframe(frame[:1], path, layer="regions", append=True)
        with _polygons._read_only(Path(path)) as file:
            for count in (
                "count(*) FROM rtree_regions_geom",
                "feature_count FROM gpkg_ogr_contents",
            ):
                assert file.execute(f"SELECT {count}").fetchall() == [(len(frame) + 1,)]


@posix
def test_a_geopackage_that_outgrows_the_disk_says_so(out, photograph):
    save("a.png", photograph)
    setup = """
import resource
from bass_rs.cli import _polygons, _spool
def append(*paths, append=_polygons._append):
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
    append(*paths)
_polygons._append, _spool._BATCH_ROWS = append, 50
"""
    done = command_after(setup, "segment a.png -o out --area 40 --format gpkg")
    assert "a file is too large" in done.stderr
    assert not names(out)
