"""Every public call and command, small and large, beside a peer or its floor.

python benchmarks/speed.py [fit] [use] [commands] [images]
"""

import contextlib
import json
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from afinn_features.drawn import draw_lesion, write_drawn_lesions
from afinn_features.extraction import ExtractionSettings, measure_photo
from afinn_features.images import read_photo
from afinn_torch import AFINN, AFINNClassifier, AFINNRegressor, RuleBase
from afinn_torch.screening import Screener
from timing import duration, heading, measure, measure_process, row

AFINN_COMMAND = Path(sys.executable).with_name("afinn")
FAMILIES = ("two_sided_gaussian", "bell", "triangular", "trapezoidal", "sigmoid")


def table(rows, features, classes=2):
    informative = min(features, 12)
    X, y = make_classification(
        rows, features, n_informative=informative, n_redundant=0, n_classes=classes, random_state=0
    )
    return pd.DataFrame(X).add_prefix("f"), y


def report(case, ours, against, theirs):
    row(case, duration(ours[0]), f"{ours[1]:,.0f}", against, duration(theirs[0]), f"{ours[0] / theirs[0]:.2f}")


def fit():
    for warm_up in (AFINNClassifier(), HistGradientBoostingClassifier()):
        warm_up.fit(*table(200, 4))
    shapes = [(150, 4), (1000, 30), (10_000, 30), (100_000, 30), (1_000_000, 30), (1000, 500), (1000, 5000)]
    for shape in [*shapes, (10_000, 30, 10), (10_000, 30, 50)]:
        X, y = table(*shape)
        case = f"fit {shape[0]:,} x {shape[1]:,}" + "".join(f", {count} classes" for count in shape[2:])
        report(
            case, measure(AFINNClassifier().fit, X, y), "boosting", measure(HistGradientBoostingClassifier().fit, X, y)
        )
    X, y = table(10_000, 30)
    values = X.f0 * X.f1 + np.sin(X.f2)
    ours, theirs = (measure(model.fit, X, values) for model in (AFINNRegressor(), HistGradientBoostingRegressor()))
    report("fit 10,000 x 30, regression", ours, "boosting", theirs)
    default = measure(AFINNClassifier().fit, X, y)
    changes = [{"membership": name} for name in FAMILIES]
    for change in [*changes, {"max_rules": 50}, {"max_rules": 200}, {"max_conditions": None}, {"config": "paper"}]:
        ((name, value),) = change.items()
        report(f"fit 10,000 x 30, {name}={value}", measure(AFINNClassifier(**change).fit, X, y), "the default", default)


def use():
    X, y = table(1_000_000, 30)
    few, labels = X[:10_000], y[:10_000]
    model, boosting = AFINNClassifier().fit(few, labels), HistGradientBoostingClassifier().fit(few, labels)
    for rows in (1, 10_000, 100_000, 1_000_000):
        ours, theirs = (measure(each.predict_proba, X[:rows], repeats=3) for each in (model, boosting))
        report(f"predict_proba, {rows:,} x 30", ours, "boosting", theirs)
    report("explain, 1,000,000 x 30", measure(model.rules_.explain, X, repeats=2), "predict_proba", ours)
    for family in FAMILIES:
        other = AFINNClassifier(family).fit(few, labels)
        report(f"predict_proba, 1,000,000 x 30, {family}", measure(other.predict_proba, X), "gaussian", ours)
    large = RuleBase.from_network(AFINN(30, 500), few, labels, link="logistic")
    report("predict_proba, 1,000,000 x 30, 500 dense rules", measure(large.predict_proba, X), "boosting", theirs)
    large.save("large.json")
    parsing = measure(json.loads, Path("large.json").read_text())
    report("load and print 500 dense rules", measure(lambda: str(RuleBase.load("large.json"))), "json.loads", parsing)


def commands():
    def afinn(*words):
        return measure_process(AFINN_COMMAND, *words)

    def python(code):
        return measure_process(sys.executable, "-c", code)

    report("`afinn --help`", afinn("--help"), "starting Python", python("pass"))
    for rows in (1000, 200_000):
        X, y = table(rows, 30)
        X.assign(y=y).to_parquet(name := f"{rows}.parquet")
        reading = python(f"import torch, pandas; pandas.read_parquet('{name}')")
        training = python(f"import lightning, sklearn.metrics, pandas; pandas.read_parquet('{name}')")
        run, size, floor = f"run{rows}", f"{rows:,} x 30", "import torch, read"
        report(
            f"`train`, {size}", afinn("train", name, "--target", "y", "--out", run), "import Lightning, read", training
        )
        evaluation = afinn("evaluate", name, "--target", "y", "--out", f"cv{rows}")
        report(f"`evaluate`, {size}", evaluation, "import Lightning, read", training)
        report(f"`refit`, {size}", afinn("refit", run, name, "--what", "all", "--out", f"re{rows}"), floor, reading)
        report(f"`predict`, {size}", afinn("predict", run, name, "--out", f"p{rows}.csv"), floor, reading)
        report(f"`explain`, {size}", afinn("explain", run, name, "--row", "7", "--out", f"{rows}.html"), floor, reading)
    importing = python("import torch, pandas")
    report("`rules`", afinn("rules", run), "import torch", importing)
    report(
        "`rules --format score`, 1,000 x 30", afinn("rules", "run1000", "--format", "score"), "import torch", importing
    )
    write_drawn_lesions("drawn", 200)
    report(
        "`screen`, 1 photo", afinn("screen", "drawn/images/drawn_000.jpg", "--out", "one"), "import torch", importing
    )
    decoding = python("import glob, PIL.Image as I\nfor p in glob.glob('drawn/images/*'): I.open(p).load()")
    for command, out in (("segment", "masks"), ("extract", "drawn.parquet"), ("screen", "pages")):
        report(f"`{command}`, 200 photos of 512 px", afinn(command, "drawn/images", "--out", out), "decoding", decoding)


def images():
    picture, screener = Image.fromarray(draw_lesion(1, melanoma=True).pixels), Screener()
    grain = np.random.default_rng(0).integers(-4, 5, (4000, 6000, 1), dtype=np.int16)
    for width, height in ((256, 192), (1024, 768), (3000, 2000), (6000, 4000)):
        pixels = (np.asarray(picture.resize((width, height))) + grain[:height, :width]).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save("photo.jpg", quality=92)
        decoding = measure(lambda: Image.open("photo.jpg").load(), repeats=3)
        features = measure(lambda: measure_photo(read_photo("photo.jpg"), ExtractionSettings("all")), repeats=3)
        report(f"outline and all features, {width} x {height}", features, "decoding", decoding)
        page = measure(lambda: screener.screen("photo.jpg").to_html(), repeats=3)
        report(f"screen, with its page, {width} x {height}", page, "decoding", decoding)


def main():
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (fit, use, commands, images)}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[1:] or parts:
            heading("case", "time", "peak MB", "against", "its time", "ratio")
            parts[name]()


if __name__ == "__main__":
    main()
