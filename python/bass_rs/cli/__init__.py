"""The `bass-rs` command."""

import sys

from bass_rs.cli import _signals


def main() -> None:
    """Run the command, or say what to install for it."""
    with _signals.handled():
        try:
            from bass_rs.cli._commands import app
        except ModuleNotFoundError as missing:
            sys.exit(f'bass-rs: the command needs {missing.name}: pip install "bass-rs[cli]"')
        app(prog_name="bass-rs")
