"""Running the command, and looking at what it left."""

import os
from pathlib import Path

from PIL import Image
from typer.testing import CliRunner

from bass_rs.cli._commands import app

NO_SUCH_FILE = "The system cannot find the file" if os.name == "nt" else "No such file"


def save(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name)


def run(line, status=0):
    result = CliRunner().invoke(app, line, catch_exceptions=False, env={"COLUMNS": "200"})
    assert result.exit_code == status, result.output
    return result


def names(folder):
    return {path.name for path in folder.iterdir()}


def results(*stems):
    return {stem + end for stem in stems for end in (".labels.npy", ".boundaries.png", ".mean.png")}
