"""Make docs/explanation.png: the top of a real explanation page, for a held-out row of the breast-cancer table.

Needs Playwright, and either Chromium on the PATH or Playwright's own (`playwright install chromium`).
"""

import io
import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from afinn_torch import AFINNClassifier

PICTURE = Path(__file__).parents[1] / "docs" / "explanation.png"
WIDTH, MARGIN = 1000, 20


def main():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    y = y.map({0: "malignant", 1: "benign"}).rename("diagnosis")
    X_train, X_test, y_train, _ = train_test_split(X, y, stratify=y, random_state=0)
    rules = (
        AFINNClassifier(positive="malignant", max_rules=5, max_conditions=1, random_state=0)
        .fit(X_train, y_train)
        .rules_
    )
    explanations = rules.explain(X_test)
    # Of the rows clearly called malignant, the one for which most rules count.
    counting = (explanations.fitness[:, :-1] > 0.2).sum(1)
    case = explanations[int(np.argmax(counting * (explanations.outputs[:, 0] > 2)))]

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 2000}, device_scale_factor=1.5)
        page.set_content(case.to_html())
        fall = page.locator(".fall").bounding_box()
        shot = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": fall["y"] + fall["height"] + MARGIN})
    Image.open(io.BytesIO(shot)).convert("RGB").quantize(256, Image.Quantize.MEDIANCUT).save(PICTURE, optimize=True)
    print(f"{case}\n\nWrote {PICTURE}")


if __name__ == "__main__":
    main()
