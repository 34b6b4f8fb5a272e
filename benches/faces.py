"""How many faces survive when a photograph is reduced to its superpixels' mean colours.

    pip install torch torchvision requests tqdm scikit-image
    pip install --no-deps facenet-pytorch
    python benches/faces.py FOLDER

facenet-pytorch holds MTCNN and its weights; --no-deps keeps it from asking for an old PyTorch.
FOLDER is searched for JPEG and PNG files at any depth. A face is one that MTCNN finds in the
original. It is kept if MTCNN finds a box in the mean-colour picture that overlaps it enough, and
each box can keep only one face. Other boxes count as spurious.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from facenet_pytorch import MTCNN
from PIL import Image, ImageOps
from scipy.optimize import linear_sum_assignment
from skimage.segmentation import slic
from torchvision.ops import box_iou

import bass_rs

METHODS = {
    "BASS": bass_rs.segment,
    "bass_rs.slic": bass_rs.slic,
    "scikit-image SLIC": slic,
}


def read_photographs(folder):
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in {".jpg", ".jpeg", ".png"}:
            with Image.open(path) as photograph:
                yield np.array(ImageOps.exif_transpose(photograph).convert("RGB"))


def detect(detector, image):
    boxes, _ = detector.detect(image)
    return torch.empty(0, 4) if boxes is None else torch.from_numpy(boxes.astype(np.float32))


def count_matches(faces, boxes, overlap):
    close = box_iou(faces, boxes).numpy() >= overlap
    return close[linear_sum_assignment(close, maximize=True)].sum()


def segment_near(method, image, count):
    """scikit-image misses the count asked for, so the closest of a few requests stands in."""
    request, attempts = count, []
    for _ in range(4):
        labels = method(image, request)
        made = len(np.unique(labels))
        attempts.append((made, labels))
        if abs(made - count) <= 0.03 * count:
            break
        request = max(1, round(request * count / made))
    return min(attempts, key=lambda attempt: abs(attempt[0] - count))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=1100, help="superpixels a photograph")
    parser.add_argument("--overlap", type=float, default=0.5, help="least intersection over union")
    arguments = parser.parse_args()
    detector = MTCNN(min_face_size=20, thresholds=[0.6, 0.7, 0.7], factor=0.709)

    face_counts, rows = [], {name: [] for name in METHODS}
    for image in read_photographs(arguments.folder):
        faces = detect(detector, image)
        face_counts.append(len(faces))
        if len(faces) == 0:
            continue
        for name, method in METHODS.items():
            made, labels = segment_near(method, image, arguments.count)
            boxes = detect(detector, bass_rs.draw.mean_color(image, labels))
            kept = count_matches(faces, boxes, arguments.overlap)
            rows[name].append((made, kept, len(boxes) - kept))

    total, with_faces = sum(face_counts), np.count_nonzero(face_counts)
    print(f"{total} faces in {with_faces} of {len(face_counts)} photographs")
    if total > 0:
        print(f"{'':18} superpixels  kept  share  spurious")
        for name in METHODS:
            made, kept, spurious = np.sum(rows[name], axis=0)
            print(f"{name:18} {made / with_faces:11.0f} {kept:5} {kept / total:6.0%} {spurious:9}")


if __name__ == "__main__":
    main()
