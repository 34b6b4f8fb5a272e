"""The command as a user runs it: what it writes, what it says and what it leaves alone."""

import os
import re
import subprocess
import sys
import time

import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal
from PIL import Image

import bass_rs
from bass_rs.cli import _progress, _results, _whole
from bass_rs.cli._grid import Grid
from bass_rs.cli.formats import _geotiff
from bass_rs.geo._place import Place
from tests.helpers.command import NO_SUCH_FILE, names, results, run, save


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, rgb):
    monkeypatch.chdir(tmp_path)
    save("a.png", rgb)
    return tmp_path


def test_segment_writes_the_labels_and_pictures_of_the_library(folder, rgb):
    run("segment a.png -o out/deep -n 40")
    out, labels = folder / "out/deep", bass_rs.segment(rgb, 40)
    assert names(out) == results("a")
    assert_array_equal(np.load(out / "a.labels.npy"), labels)
    assert_array_equal(Image.open(out / "a.mean.png"), bass_rs.draw.mean_color(rgb, labels))
    assert_array_equal(Image.open(out / "a.boundaries.png"), bass_rs.draw.boundaries(rgb, labels))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("segment", lambda rgb: bass_rs.segment(rgb)),
        ("segment -n 30 --adaptive", lambda rgb: bass_rs.segment(rgb, 30, adaptive=True)),
        ("segment --regularity 3 --threads 1", lambda rgb: bass_rs.segment(rgb, regularity=3)),
        ("segment --method slic --start-label 1", lambda rgb: bass_rs.slic(rgb, start_label=1)),
        ("group", lambda rgb: bass_rs.hierarchy(rgb).select()),
        ("group --regions 7", lambda rgb: bass_rs.hierarchy(rgb).cut(7)),
        ("group --scale 0.4", lambda rgb: bass_rs.hierarchy(rgb).cut(scale=0.4)),
        ("group --scale 0", lambda rgb: bass_rs.segment(rgb)),
        (
            "group --grouping pagerank",
            lambda rgb: bass_rs.hierarchy(rgb, method="pagerank").select(),
        ),
        (
            "group --scale 0.2 --min-area 90",
            lambda rgb: bass_rs.hierarchy(rgb, min_area=90).cut(scale=0.2),
        ),
        ("group --threshold 12", lambda rgb: bass_rs.hierarchy(rgb).select(12)),
        (
            "group --regions 7 --connected --method slic -n 90",
            lambda rgb: bass_rs.hierarchy(rgb, bass_rs.slic(rgb, 90), connected=True).cut(7),
        ),
    ],
)
def test_options_reach_the_library(folder, rgb, line, expected):
    run(f"{line} a.png -o out --no-pictures")
    assert names(folder / "out") == {"a.labels.npy"}
    assert_array_equal(np.load("out/a.labels.npy"), expected(rgb))


@pytest.mark.parametrize(
    ("form", "load"),
    [
        ("tif", tifffile.imread),
        ("png", Image.open),
        ("csv", lambda p: np.loadtxt(p, delimiter=",")),
    ],
)
def test_formats_hold_the_same_labels(rgb, form, load):
    run(f"segment a.png -o out --format {form}")
    assert_array_equal(load(f"out/a.labels.{form}"), bass_rs.segment(rgb))


@pytest.mark.parametrize("command", ["segment", "group"])
def test_png_refuses_left_out_pixels_unless_they_are_zero(folder, rgb, command):
    visible = rgb[..., 0] > 60
    save("b.png", np.dstack([rgb, visible * np.uint8(255)]))
    assert "--start-label 1" in run(f"{command} b.png -o out --format png", 1).stderr
    assert not names(folder / "out")
    run(f"{command} b.png -o out --format png --start-label 1")
    assert_array_equal(np.asarray(Image.open("out/b.labels.png")) > 0, visible)


@pytest.mark.parametrize("command", ["segment", "group"])
def test_what_is_transparent_is_neither_labelled_nor_shown(rgb, command):
    save("b.png", np.dstack([rgb, np.zeros_like(rgb[..., 0])]))
    run(f"{command} b.png -o out")
    assert (np.load("out/b.labels.npy") == -1).all()
    assert not np.any(Image.open("out/b.boundaries.png"))


def test_labels_never_wrap_around(folder):
    assert "65535" in run("segment a.png -o out --format png --start-label 65100", 1).stderr
    assert "start_label" in run(f"segment a.png -o out --start-label {2**31 - 9}", 1).stderr
    assert not names(folder / "out")


@pytest.mark.parametrize("command", ["segment", "group"])
@pytest.mark.parametrize(
    ("bands", "dtype"), [(1, "f4"), (1, "u2"), (1, "?"), (2, "i2"), (3, "f8"), (3, "u2"), (7, "f4")]
)
def test_any_array_gets_pictures(rgb, command, bands, dtype):
    pixels = (rgb[..., np.arange(bands) % 3] // 40 * 40).astype(dtype)
    if pixels.dtype.kind == "f":
        pixels[:9] = np.nan
    np.save("b.npy", pixels)
    run(f"{command} b.npy -o out --channel-axis -1")
    assert_array_equal(np.load("out/b.labels.npy") < 0, np.isnan(pixels[..., 0]))
    for name in ("mean", "boundaries"):
        picture = np.asarray(Image.open(f"out/b.{name}.png"))
        assert picture.shape[:2] == rgb.shape[:2]
        assert picture.dtype == np.uint8
        assert picture.std() > 20


def test_a_folder_gives_its_images_only(folder, rgb):
    for name in ("in/Café au lait.JPG", "in/b.v2.Png", "in/below/c.png", "in/.hidden.png"):
        save(name, rgb)
    (folder / "in/notes.txt").write_text("not an image")
    (folder / "in/._b.png").write_text("a resource fork")
    (folder / "in/folder.png").mkdir()
    run("segment in -o out")
    assert names(folder / "out") == results("Café au lait", "b.v2")
    for _ in range(2):
        run("segment in -r -o in/out --overwrite")
        assert names(folder / "in/out") == results("Café au lait", "b.v2", "c")


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "gif", "npy"])
@pytest.mark.parametrize("kept", [0, 0.004, 0.6])
def test_a_truncated_file_is_named_and_the_others_go_on(folder, rgb, suffix, kept):
    path = folder / f"0.{suffix}"
    np.save(path, rgb) if suffix == "npy" else save(path, rgb)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    complaint, summary = run("segment . -o out", 1).stderr.splitlines()
    assert complaint.startswith(f"bass-rs: 0.{suffix}: ")
    assert "1 failed" in summary
    assert names(folder / "out") == results("a")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_damage_in_the_middle_is_noticed(folder, rgb, suffix):
    path = folder / f"b.{suffix}"
    Image.fromarray(rgb).save(path, compression="tiff_adobe_deflate")
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2] + b"\xff\xd3" * 100 + data[len(data) // 2 + 200 :])
    assert f"b.{suffix}: is damaged" in run(f"segment b.{suffix} -o out", 1).stderr


def test_missing_inputs_are_named(folder):
    (folder / "empty").mkdir()
    said = run("segment gone.png empty a.png -o out", 1).stderr
    assert f"gone.png: {NO_SUCH_FILE}" in said
    assert "empty: holds no images" in said
    assert names(folder / "out") == results("a")


def test_inputs_with_one_stem_do_not_collide(folder, rgb):
    sources = ["a.bmp", "x/b.png", "y/b.png", "c.png", "y/C.png", "x-b.png"]
    for width, name in enumerate(sources, 30):
        save(name, rgb[:, :width])
    run("segment . x y a.png ./x/../a.png -o out")
    widths = [np.load(path).shape[1] for path in (folder / "out").glob("*.npy")]
    assert sorted(widths) == [*range(30, 36), rgb.shape[1]]
    assert results("a.png", "a.bmp", "y-b") < names(folder / "out")
    assert len({name.lower() for name in names(folder / "out")}) == 3 * 7


@pytest.mark.parametrize("form", ["npy", "png", "tif"])
def test_results_beside_the_inputs_are_not_read_again(folder, form):
    run(f"segment . -o . --format {form}")
    first = names(folder)
    run(f"segment . -o . --format {form} --overwrite")
    said = run(["segment", *first, "-o", ".", "--format", form, "--skip-existing"]).stderr
    assert "1 done before, 3 skipped" in said
    assert names(folder) == first
    before = {name: (folder / name).read_bytes() for name in first}
    run(["segment", *first, "-o", ".", "--format", form, "--overwrite", "-n", "9"])
    assert {name: (folder / name).read_bytes() for name in first} == before
    assert names(folder) - first == {name.replace("a.", "a.png.", 1) for name in first - {"a.png"}}


def test_a_tiff_of_many_tiles_is_known_as_a_result(folder):
    labels = np.zeros((1, 2**18), np.int32)
    _geotiff.write_geotiff(folder / "b.labels.tif", labels, Place(), -1, Grid())
    assert _results.is_result(folder / "b.labels.tif")


@pytest.mark.parametrize("line", ["segment . -o .", "segment a.png link/b.png -o ."])
def test_an_input_named_like_a_result_is_not_replaced(folder, rgb, line):
    save("a.mean.png", rgb[::-1])
    (folder / "link").mkdir()
    (folder / "link/b.png").symlink_to(folder / "a.mean.png")
    before = (folder / "a.mean.png").read_bytes()
    for _ in range(2):
        run(f"{line} --overwrite")
        assert (folder / "a.mean.png").read_bytes() == before
        assert len(list(folder.glob("*.labels.npy"))) == 2


@pytest.mark.parametrize(
    ("error", "status"), [(OSError(28, "No space"), 1), (KeyboardInterrupt, 130)]
)
def test_a_failed_write_leaves_the_earlier_results(folder, monkeypatch, error, status):
    def fail(path, pixels):
        path.write_bytes(b"half")
        raise error

    run("segment a.png -o out -n 5")
    monkeypatch.setattr(_whole, "write_png", fail)
    run("segment a.png -o out -n 9 --overwrite", status)
    assert names(folder / "out") == results("a")
    assert np.load("out/a.labels.npy").max() == 4


@pytest.mark.parametrize(
    "line",
    [
        "segment -n 0",
        "segment --method slic --adaptive",
        "segment --regularity nan",
        "segment --regularity 0",
        "segment --area 300 -n 5",
        "segment --area 300 --format png",
        "segment --scheduler tcp://127.0.0.1:1",
        "group --regions 3 --threshold 0",
        "group --regions 501",
        "group --scale 1.5",
        "group --scale nan",
        "group --scale 0.5 --regions 3",
        "group --scale 0.5 --threshold 0",
        "group --scale 0.5 --grouping pagerank",
        "group --grouping ward",
        "group --area 300 -n 5",
        "group --area 300 --method slic",
        "group --area 300 --format csv",
        "group --scheduler tcp://127.0.0.1:1",
        "group --overwrite --skip-existing",
    ],
)
def test_options_that_clash_are_refused_at_once(folder, line):
    assert "Invalid value" in run(f"{line} a.png -o out", 2).stderr
    assert names(folder) == {"a.png"}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)


def test_the_module_runs_as_a_program():
    program = [sys.executable, "-m", "bass_rs", "segment", "--help"]
    assert "photo.jpg" in subprocess.run(program, capture_output=True, text=True, check=True).stdout


def test_without_its_extra_the_command_says_what_to_install():
    result = python("import sys, bass_rs.cli; sys.modules['typer'] = None; bass_rs.cli.main()")
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        'bass-rs: the command needs typer: pip install "bass-rs[cli]"'
    ]


@pytest.mark.parametrize(
    ("options", "module", "extra"),
    [("--area 300", "zarr", "dask"), ("--format gpkg", "geopandas", "geo")],
)
def test_a_missing_extra_is_named_before_any_work(folder, monkeypatch, options, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f'"bass-rs[cli,{extra}]"' in run(f"segment a.png -o out {options}", 1).output
    assert names(folder) == {"a.png"}


@pytest.mark.parametrize("line", ["segment", "segment --format tif --table", "group --format gpkg"])
def test_a_log_shows_the_progress_within_one_image(monkeypatch, photograph, line):
    from bass_rs.cli import _tiles

    def store_slowly(stored, labels, block_id, store=_tiles._store):
        time.sleep(0.05)
        return store(stored, labels, block_id)

    monkeypatch.setattr(_tiles, "_store", store_slowly)
    monkeypatch.setattr(_progress, "_FIRST_SECONDS", 0.01)
    monkeypatch.setattr(_progress, "_MOST_SECONDS", 0.01)
    np.save("b.npy", np.tile(photograph[:20], (1, 32, 1)))
    said = run(f"{line} b.npy -o out --area 300 --threads 1").stderr
    shares = [int(share) for share in re.findall(r"(\d+)% after \d+ s, at 1/1 b.npy", said)]
    assert shares == sorted(shares)
    assert len(set(shares) - {0, 100}) >= 4


@pytest.mark.parametrize("name", ["b.tif", "b.zarr", "b.npy", "b.png"])
def test_area_writes_zarr(folder, photograph, name):
    wide = np.tile(photograph[:70], (1, 5, 1))
    match name[2:]:
        case "tif":
            tifffile.imwrite(name, wide, tile=(48, 48), compression="zstd")
        case "zarr":
            zarr.save_array(name, wide)
        case "npy":
            np.save(name, wide)
        case "png":
            save(name, wide)
    (folder / "a.png").unlink()
    run("segment . -o . --area 500")
    run("segment . -o . --area 200 --start-label 1 --overwrite")
    assert names(folder) == {name, "b.labels.zarr"}
    expected = bass_rs.segment_tiled(wide, 200, start_label=1)
    assert_array_equal(zarr.open_array("b.labels.zarr", mode="r")[:], expected)


def test_a_damaged_tile_leaves_nothing(folder, photograph):
    tifffile.imwrite(
        "b.tif", np.tile(photograph[:64], (1, 9, 1)), tile=(64, 64), compression="zlib"
    )
    data = (folder / "b.tif").read_bytes()
    (folder / "b.tif").write_bytes(data[:-500] + bytes(500))
    assert "b.tif: is damaged" in run("segment b.tif -o out --area 300", 1).stderr
    assert not names(folder / "out")


def test_a_folder_of_the_user_is_not_replaced(folder, rgb):
    save("out/a.labels.zarr/precious.png", rgb)
    assert "cannot replace" in run("segment a.png -o out --area 300 --overwrite", 1).stderr
    assert names(folder / "out/a.labels.zarr") == {"precious.png"}


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("signal", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupted_run_leaves_nothing_that_looks_finished(folder, photograph, signal):
    np.save("b.npy", np.tile(photograph[:40], (1, 40, 1)))
    result = python(f"""
import os, signal, sys
from bass_rs.cli import _tiles, main

def store_then_signal(stored, labels, block_id, store=_tiles._store, sent=[]):
    written = store(stored, labels, block_id)
    if not sent:
        sent.append(os.kill(os.getpid(), signal.{signal}))
    return written

signal.signal(signal.SIGINT, signal.default_int_handler)
_tiles._store = store_then_signal
sys.argv[1:] = "segment b.npy -o out --area 300 --threads 1".split()
main()
""")
    assert result.returncode == {"SIGINT": 130, "SIGTERM": 143, "SIGKILL": -9}[signal]
    assert "Traceback" not in result.stderr
    left = [name.rpartition(".")[2] for name in names(folder / "out")]
    assert left == (["partial"] if signal == "SIGKILL" else [])
