"""Check that the installed package gives the same results on an emulated CPU without AVX.

python scripts/check_old_cpu.py    (needs qemu-x86_64, from the package qemu-user)
"""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from bass_rs import _core

sys.path.append(str(Path(__file__).parent.parent))
from tests.helpers.calls import Scene, digests


def results():
    scene = Scene.of(150, 200, 80)
    forms = {"uint8": scene.image, "float32": (scene.image / 255).astype("float32")}
    return {
        f"{name} on {form}": digest
        for form, image in forms.items()
        for name, digest in digests(replace(scene, image=image)).items()
    }


def main():
    command = ["qemu-x86_64", "-cpu", "Nehalem", sys.executable, __file__, "--emulated"]
    levels, emulated = json.loads(subprocess.check_output(command))
    print("here:", *_core.vector_levels(), "\nemulated:", *levels)
    if different := [name for name, digest in results().items() if emulated[name] != digest]:
        sys.exit(f"results differ: {', '.join(different)}")
    print(f"all {len(emulated)} results are the same")


if __name__ == "__main__":
    if "--emulated" in sys.argv:
        print(json.dumps([_core.vector_levels(), results()]))
    else:
        main()
