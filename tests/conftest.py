import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "long", settings.get_profile("quick"), derandomize=False, max_examples=5000
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty folder, which is the current one."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def photograph():
    from skimage import data

    image = data.astronaut()[::2, ::2].copy()
    image.setflags(write=False)
    return image


@pytest.fixture(scope="module")
def rgb(photograph):
    return photograph[20:100, 60:172].copy()


@pytest.fixture(scope="session")
def bsds500():
    """Every second validation photograph of BSDS500, each with its human segmentations."""
    from PIL import Image
    from scipy.io import loadmat

    if not os.environ.get("BSDS500"):
        pytest.skip("set BSDS500 to the folder that holds its images/ and groundTruth/")
    root = Path(os.environ["BSDS500"])
    samples = []
    for path in sorted((root / "images" / "val").glob("*.jpg"))[::2]:
        cells = loadmat(root / "groundTruth" / "val" / f"{path.stem}.mat")["groundTruth"][0]
        truths = [cell["Segmentation"][0, 0] for cell in cells]
        samples.append((np.array(Image.open(path).convert("RGB")), truths))
    assert samples, f"no photographs under {root}"
    return samples
