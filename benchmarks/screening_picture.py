"""Make docs/screening.png: the top of the shipped model's page, for a drawn lesion.

Needs Playwright, and either Chromium on the PATH or Playwright's own (`playwright install chromium`).
"""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from afinn_features.drawn import draw_lesion
from afinn_features.images import Photo
from afinn_torch.screening import Screener

PICTURE = Path(__file__).parents[1] / "docs" / "screening.png"
WIDTH, MARGIN = 1060, 10


def main() -> None:
    photo = Photo.from_array(draw_lesion(2, melanoma=True).pixels)
    case = Screener().screen(photo, age=58, image_id="a drawn lesion")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 2000})
        page.set_content(case.to_html())
        lists = page.locator(".checklists").bounding_box()
        shot = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": lists["y"] + lists["height"] + MARGIN})
    Image.open(io.BytesIO(shot)).convert("RGB").save(PICTURE, optimize=True)
    print(f"{case}\n\nWrote {PICTURE}")


if __name__ == "__main__":
    main()
