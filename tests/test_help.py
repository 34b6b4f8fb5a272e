"""`help()` shows types by their short names, such as `ArrayLike`.

Python expands each to some 300 characters unless its module has
`from __future__ import annotations`.
"""

import pydoc
import typing

import pytest
from numpy.typing import ArrayLike

import bass_rs
import bass_rs.testing

PUBLIC = {name: getattr(bass_rs, name) for name in bass_rs.__all__ if name != "__version__"}
PUBLIC["testing"] = bass_rs.testing


@pytest.mark.parametrize("name", PUBLIC)
def test_help_expands_no_type(name):
    text = pydoc.render_doc(PUBLIC[name], renderer=pydoc.plaintext)
    for expansion in ("numpy._typing", "numpy.ndarray[", "Union["):
        assert expansion not in text


def test_the_real_types_are_still_there():
    assert "image: 'ArrayLike'" in pydoc.render_doc(bass_rs.segment, renderer=pydoc.plaintext)
    assert typing.get_type_hints(bass_rs.segment)["image"] == ArrayLike
