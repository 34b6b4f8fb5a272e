"""How soon the command starts, and what the polygons of a large scene take. For Linux.

python benches/command.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pyogrio
import rasterio
from skimage import data

SIDE = 10_240
PEAK = """
import atexit, pathlib
from bass_rs.cli import main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1]))
main()
"""


def run(*words):
    """Return the seconds that Python took, and what it printed."""
    start = time.perf_counter()
    said = subprocess.run([sys.executable, *words], capture_output=True, check=True).stdout
    return time.perf_counter() - start, said


def write_scene(path):
    rgb = np.pad(data.immunohistochemistry(), ((0, SIDE - 512),) * 2 + ((0, 0),), "reflect")
    place = "EPSG:32633", rasterio.Affine(10, 0, 500_000, 0, -10, 5_000_000)
    with rasterio.open(path, "w", "GTiff", SIDE, SIDE, 4, *place, "uint16", tiled=True) as file:
        for number, band in enumerate([*np.moveaxis(rgb, 2, 0), rgb[::-1, :, 0]], 1):
            file.write(band.astype("u2") * 20 + 1, number)


def main():
    starts = [("-c", "import bass_rs"), ("-m", "bass_rs", "--version")]
    rounds = [[run(*words)[0] for words in starts] for _ in range(21)]
    library, command = map(median, zip(*rounds, strict=True))
    print(f"import {library:.3f} s, --version {command:.3f} s: {command / library:.1f} times")
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "scene.tif")
        write_scene(scene)
        options = ["--area", "300", "--format", "gpkg", "--threads", "2", "--overwrite"]
        for command in [["segment"], ["group", "--scale", "0.5"]] * 2:
            before = sum(os.times()[2:4])
            seconds, said = run("-c", PEAK, *command, scene, "-o", folder, *options)
            spent, peak = sum(os.times()[2:4]) - before, int(said.split()[0]) * 1024 / 1e9
            count = pyogrio.read_info(scene.with_name("scene.labels.gpkg"))["features"]
            print(
                f"{command[0]}: {count:,} polygons in {seconds:.0f} s, "
                f"{spent:.0f} s of processor time and {peak:.2f} GB"
            )


if __name__ == "__main__":
    main()
