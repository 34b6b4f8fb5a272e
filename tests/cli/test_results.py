"""The command destroys no file, and leaves none that misleads."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal

from tests.helpers.command import names, results, run, save
from tests.helpers.reading import load

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's names, links or limits")

# Each set of options, with the ending of one of its results.
WRITERS = {
    "": ".mean.png",
    "--no-pictures": ".labels.npy",
    "--format tif": ".labels.tif",
    "--format png": ".labels.png",
    "--format csv": ".labels.csv",
    "--format gpkg": ".labels.gpkg",
    "--format geojson": ".labels.geojson",
    "--table": ".regions.csv",
    "--area 20": ".labels.zarr",
    "--area 20 --format tif": ".labels.tif",
}


@pytest.fixture(autouse=True)
def out(tmp_path, monkeypatch, rgb):
    monkeypatch.chdir(tmp_path)
    save("a.png", rgb)
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("options", WRITERS)
def test_a_file_in_the_way_is_named_and_kept_unless_overwritten(out, rgb, options):
    (mine := out / f"a{WRITERS[options]}").write_text("mine")
    save("b.png", rgb)
    said = run(f"segment a.png b.png -o out {options}", 1).stderr
    assert f"{mine.name} is in the way; --overwrite" in said
    assert {name for name in names(out) if name[0] != "b"} == {mine.name}
    assert mine.read_text() == "mine"
    assert (out / f"b{WRITERS[options]}").exists()
    run(f"segment a.png -o out {options} --overwrite")
    assert mine.is_dir() or mine.read_bytes() != b"mine"


@posix
def test_a_link_in_the_way_is_never_written_through(out):
    Path("mine").write_text("mine")
    (out / "a.mean.png").symlink_to("../mine")
    (out / "a.labels.npy").symlink_to("../nowhere")
    assert "a.labels.npy is in the way" in run("segment a.png -o out", 1).stderr
    run("segment a.png -o out --overwrite")
    assert Path("mine").read_text() == "mine"
    assert not Path("nowhere").exists()


def test_a_file_that_appears_during_the_work_is_kept(out, monkeypatch):
    from bass_rs.cli import _whole

    def write_and_intrude(path, pixels, write=_whole.write_png):
        write(path, pixels)
        (out / "a.labels.npy").write_text("mine")

    monkeypatch.setattr(_whole, "write_png", write_and_intrude)
    run("segment a.png -o out", 1)
    assert contents(out) == {out / "a.labels.npy": b"mine"}


@pytest.mark.parametrize("options", ["", "--area 20"])
def test_skip_existing_does_only_what_is_left(out, rgb, options):
    run(f"segment a.png -o out {options}")
    before = contents(out)
    Path("a.png").write_text("no longer read")
    save("b.png", rgb)
    line = f"segment . -o out {options} --skip-existing"
    assert "1 image written to out, 1 done before" in run(line).stderr
    assert before.items() < contents(out).items()
    assert "0 images written to out, 2 done before" in run(line).stderr


def test_skip_existing_finishes_an_input_only_with_the_same_options(out):
    run("segment a.png -o out -n 9")
    before = contents(out)
    (out / "a.labels.npy").unlink()
    assert "is in the way" in run("segment a.png -o out -n 5 --skip-existing", 1).stderr
    run("segment a.png -o out -n 9 --skip-existing")
    assert contents(out) == before


@pytest.mark.parametrize("options", ["--no-pictures --format tif", "--area 20"])
def test_nothing_stale_stays_beside_new_labels(out, options):
    run("segment a.png -o out --table")
    before = contents(out)
    assert "belongs to earlier labels" in run(f"segment a.png -o out {options}", 1).stderr
    assert contents(out) == before
    run(f"segment a.png -o out {options} --overwrite")
    assert all(".labels." in name for name in names(out))


def test_overwrite_removes_sidecars_but_no_picture_of_the_users(out, rgb):
    save(out / "a.mean.png", rgb)
    run("segment a.png -o out --no-pictures --format tif")
    (out / "a.labels.tif.ovr").write_text("overviews of the old labels")
    run("segment a.png -o out --no-pictures --format tif --overwrite")
    assert names(out) == {"a.mean.png", "a.labels.tif"}


@posix
@pytest.mark.parametrize("options", ["", "--format gpkg", "--area 20", "--area 20 --format tif"])
def test_odd_names_and_looping_links(rgb, options):
    stems = ["a::b", "zip:c", "d!e?f#", os.fsdecode(b"caf\xe9")]
    (folder := Path("in::put")).mkdir()
    for stem in stems:
        tifffile.imwrite(folder / f"{stem}.tif", rgb)
    zarr.save_array("z.zarr", rgb)
    Path("z.zarr").rename(folder / "y::z.zarr")
    for name in ("loop", "loop.png"):
        (folder / name).symlink_to(name)
    said = run(f"segment in::put in::put/loop -r -o o::ut {options}", 1).stderr
    assert "5 images written to o::ut, 2 failed" in said
    assert {name.partition(".")[0] for name in names(Path("o::ut"))} == {*stems, "y::z"}


@posix
@pytest.mark.parametrize("options", WRITERS)
def test_a_short_write_names_its_cause_and_leaves_nothing(out, options):
    code = """
import resource
from bass_rs.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
main()
"""
    words = [sys.executable, "-B", "-c", code, "segment", "a.png", "-o", "out", *options.split()]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    complaint, _ = done.stderr.splitlines()
    assert "a file is too large" in complaint
    assert not names(out)


@posix
@pytest.mark.parametrize("options", [each for each in WRITERS if each != "--area 20"])
def test_a_full_disk_is_called_so(out, monkeypatch, options):
    from bass_rs.cli import _results

    def full_stage(parent, make=_results._hidden_folder):
        stage = make(parent)
        Path(stage, f"a{WRITERS[options]}").symlink_to("/dev/full")
        return stage

    monkeypatch.setattr(_results, "_hidden_folder", full_stage)
    assert "the disk is full" in run(f"segment a.png -o out {options}", 1).stderr
    assert not names(out)


@pytest.fixture
def released():
    """What the command of 0.1.0 wrote for a.png: 12 superpixels, in each of its formats."""
    return Path(shutil.copytree(Path(__file__).parents[1] / "released/command-0.1.0", "old"))


@pytest.mark.parametrize("form", ["npy", "tif", "png", "zarr"])
def test_labels_of_0_1_0_open(released, form):
    if form == "zarr":
        pytest.importorskip("zarr", "3", "the stored array is in Zarr's format 3")
    path = released / f"a.labels.{form}"
    labels = load(path)[0][..., 0]
    assert np.unique(labels).tolist() == list(range(12))
    assert_array_equal(labels, np.loadtxt(released / "a.labels.csv", delimiter=","))
    run(f"segment {path.as_posix()} -o out -n 12")


def test_results_of_0_1_0_are_known_as_results(released):
    before = contents(released)
    for options in ("", "--format tif", "--format png", "--format csv", "--area 64"):
        said = run(f"segment old -o old --skip-existing {options}").stderr
        assert "0 images written to old, 1 done before, 7 skipped" in said
    assert contents(released) == before
    run("segment old -o old --area 32 --overwrite")
    assert not names(released) & (results("a") - {"a.labels.npy"})
    assert len(np.unique(load(released / "a.labels.zarr")[0])) == 24
