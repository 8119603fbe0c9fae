"""Time extraction by stage, against a full decode, and on one core against two.

AFINN_DATA=... python benchmarks/extraction.py
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import cv2
from PIL import Image

from afinn_features.images import read_photo
from afinn_features.measures import FAMILIES, Lesion
from afinn_features.segmentation import Outline, load_segmenter

DATA = Path(os.environ["AFINN_DATA"])
LARGE = sorted((DATA / "full-size" / "images").iterdir())
SMALL = sorted((DATA / "isic2017" / "images").iterdir())[::25]
PHOTOS_FOR_SCALING = 700


def milliseconds_by_stage(paths):
    totals = defaultdict(float)

    @contextmanager
    def timed(stage):
        start = time.process_time()
        yield
        totals[stage] += 1000 * (time.process_time() - start) / len(paths)

    for path in paths:
        with timed("full decode"), Image.open(path) as image:
            image.load()
        with timed("reading"):
            photo = read_photo(path)
        with timed("frame, hair, glare, CIELAB (shared)"):
            _ = photo.lab
        with timed("classical outline"):
            (outline,) = load_segmenter().outline([photo])
        if isinstance(outline, Outline):
            with timed("regions and axes (shared)"):
                lesion = Lesion(photo, outline.mask)
                _ = lesion.interior, lesion.skin, lesion.border, lesion.hsv
            for family, measure in FAMILIES.items():
                with timed(family):
                    measure(lesion)
    return totals


def print_stages():
    cv2.setNumThreads(1)
    milliseconds_by_stage(LARGE[:1])  # warm up
    columns = [milliseconds_by_stage(paths) for paths in (SMALL, LARGE * 2)]
    decodes = [column.pop("full decode") for column in columns]
    rows = {stage: [column[stage] for column in columns] for stage in columns[0]}
    totals = [sum(column.values()) for column in columns]
    rows["**all, `--features paper`**"] = [
        total - column["clinical"] for total, column in zip(totals, columns, strict=True)
    ]
    rows["**all**"] = totals
    rows["a full decode by Pillow"] = decodes
    print("| ms an image on one core | 256 x 192 | 6 megapixels |\n|---|---|---|")
    for stage, (small, large) in rows.items():
        print(f"| {stage} | {small:.1f} | {large:.1f} |")
    print(f"| all, over a full decode | | {totals[1] / decodes[1]:.2f} |")


def seconds_to_decode(processes):
    """What the machine itself gains from a second core: processes that share nothing and only decode."""
    code = "import sys; from PIL import Image\nfor path in sys.argv[1:]: Image.open(path).load()"
    start = time.perf_counter()
    for process in [
        subprocess.Popen([sys.executable, "-c", code, *LARGE * (20 // processes)]) for _ in range(processes)
    ]:
        process.wait()
    return time.perf_counter() - start


def seconds_to_extract(folder, jobs):
    command = ["extract", folder, "--out", f"{folder}/{jobs}.parquet", "--jobs", str(jobs)]
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "afinn_torch.cli", *command], check=True, capture_output=True)
    return time.perf_counter() - start


def print_scaling():
    with tempfile.TemporaryDirectory() as folder:
        for number in range(PHOTOS_FOR_SCALING):
            Path(folder, f"{number}.jpg").symlink_to(LARGE[number % len(LARGE)])
        rows = {
            f"`afinn extract`, {PHOTOS_FOR_SCALING} photos": [seconds_to_extract(folder, jobs) for jobs in (1, 2)],
            f"decoding only, {20 * len(LARGE)} photos": [seconds_to_decode(processes) for processes in (1, 2)],
        }
    print("\n| 6 megapixels, start-up included | one core, s | two cores, s | speed-up |\n|---|---|---|---|")
    for name, (one, two) in rows.items():
        print(f"| {name} | {one:.1f} | {two:.1f} | {one / two:.2f} |")


if __name__ == "__main__":
    print_stages()
    print_scaling()
