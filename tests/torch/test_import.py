"""These need no PyTorch."""

import subprocess
import sys


def run(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_the_package_imports_no_pytorch():
    code = "import sys, pydoc, bass_rs; from bass_rs import *; pydoc.render_doc(bass_rs)"
    assert run(f"{code}; print('torch' in sys.modules)").stdout == "False\n"


def test_the_missing_extra_is_named():
    said = run("import sys, bass_rs; sys.modules['torch'] = None; bass_rs.torch.pool").stderr
    assert 'bass_rs.torch needs torch: pip install "bass-rs[torch]"' in said
