"""Accurate, connected, hole-free superpixels at the speed of SLIC."""

from bass_rs._core import __version__

__all__ = ["__version__"]
