"""Train the screening model that ships in the package.

    AFINN_DATA=... python benchmarks/train_screening_model.py

Runs `afinn extract` on isic2017 and `afinn train` with screening.yaml, which leaves out the test split, and installs
the rules. It also records the model's features on a few drawn photos, by which a test notices any later change.
"""

import argparse
import hashlib
import json
import os
import shutil
from pathlib import Path

from PIL import Image

from afinn_features.drawn import draw_lesion
from afinn_features.images import write_mask
from afinn_torch import cli
from afinn_torch.screening import SHIPPED_MODEL, Screener

CONFIG = Path(__file__).with_name("screening.yaml")
PROBES = Path(__file__).parents[1] / "tests" / "screening" / "probes"
WORK = Path("runs/screening")


def afinn(*arguments: object) -> None:
    if code := cli.main([*map(str, arguments), "--overwrite"]):
        raise SystemExit(code)


def record_probes() -> None:
    screener, probes = Screener(), {}
    for number in range(6):
        lesion = draw_lesion(number, melanoma=number > 1, size=(640, 480) if number == 5 else (256, 192), hairs=number)
        photo, mask = PROBES / f"{number}.jpg", PROBES / f"{number}_mask.png"
        write_mask(mask, lesion.mask)
        Image.fromarray(lesion.pixels).save(photo, quality=85)
        given, found = screener.screen(photo, mask=mask).grounds, screener.screen(photo).grounds
        assert given and found
        probes[photo.stem] = {"features": given.measurement.features, "outline_area": found.measurement.lesion.area}
    record = {"rules_sha256": hashlib.sha256(SHIPPED_MODEL.read_text("utf-8").encode()).hexdigest(), "probes": probes}
    (PROBES / "measured.json").write_text(json.dumps(record, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=WORK, help="the folder for the feature table and the run")
    work, data = parser.parse_args().work, Path(os.environ["AFINN_DATA"]) / "isic2017"
    table = work / "isic2017.parquet"
    measuring = ("--features", "clinical", "--segmenter", "learned")
    afinn("extract", data / "images", "--labels", data / "labels.csv", *measuring, "--out", table)
    afinn("train", table, "--config", CONFIG, "--out", work / "run")
    shutil.copyfile(work / "run" / "rules.json", SHIPPED_MODEL)
    record_probes()


if __name__ == "__main__":
    main()
