"""The Python blocks of each page run, in order, in one namespace and an empty folder."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import bass_rs

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^( *)```python\b[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def blocks(page):
    """Each is padded so that a traceback shows the page's own line numbers."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2])
        for block in BLOCK.finditer(text)
    ]


def heavy_imports(page):
    return re.findall(r"^(?:import|from) (torch\w*|shap)\b", "".join(blocks(page)), re.MULTILINE)


def case(page):
    marks = [pytest.mark.heavy] if heavy_imports(page) else []
    return pytest.param(page, id=page.relative_to(ROOT).as_posix(), marks=marks)


@pytest.mark.parametrize("page", [case(page) for page in PAGES if blocks(page)])
def test_the_blocks_of_a_page_run(page, tmp_path, monkeypatch):
    for module in heavy_imports(page):
        pytest.importorskip(module)
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in blocks(page):
        exec(compile(block, page, "exec"), namespace)


def examples():
    """All but those that test_examples.py runs, so that a new one cannot go unrun."""
    tested = (ROOT / "tests/test_examples.py").read_text()
    return [path for path in sorted((ROOT / "examples").glob("*.py")) if path.name not in tested]


@pytest.mark.parametrize("script", examples(), ids=lambda script: script.name)
def test_an_example_runs(script, tmp_path):
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True, timeout=600)


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: bass_rs\.(\w+)", (ROOT / "docs/reference.md").read_text(), re.M)
    assert set(bass_rs.__all__) - {"__version__"} <= set(listed)
