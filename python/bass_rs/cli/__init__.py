"""The `bass-rs` command."""

import signal
import sys


def main() -> None:
    """Run the command, or say what to install for it."""
    try:
        from bass_rs.cli._commands import app
    except ModuleNotFoundError as missing:
        sys.exit(f'bass-rs: the command needs {missing.name}: pip install "bass-rs[cli]"')
    # Unwinding removes half-written results, as it does after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    app(prog_name="bass-rs")
