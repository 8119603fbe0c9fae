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
WIDTH, MARGIN, SHOWN_CONDITIONS = 880, 10, 2


def main():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    y = y.map({0: "malignant", 1: "benign"}).rename("diagnosis")
    X_train, X_test, y_train, _ = train_test_split(X, y, stratify=y, random_state=0)
    rules = AFINNClassifier(positive="malignant", random_state=0).fit(X_train, y_train).rules_
    explanations = rules.explain(X_test)
    # Of the rows called malignant, the one that a single rule explains best.
    case = explanations[int(np.argmax(explanations.fitness[:, :-1].max(1) * (explanations.answers == "malignant")))]
    conditions = np.cumsum([len(ground.important) for ground in case.deciding])
    last_card = min(int(np.searchsorted(conditions, SHOWN_CONDITIONS)), len(conditions) - 1)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 2000}, device_scale_factor=1.5)
        page.set_content(case.to_html())
        card = page.locator(".card").nth(last_card).bounding_box()
        shot = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": card["y"] + card["height"] + MARGIN})
    Image.open(io.BytesIO(shot)).convert("RGB").quantize(256, Image.Quantize.MEDIANCUT).save(PICTURE, optimize=True)
    print(f"{case}\n\nWrote {PICTURE}")


if __name__ == "__main__":
    main()
