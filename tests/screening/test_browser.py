"""`afinn serve` as a person meets it, in headless Chromium."""

import shutil
import signal
import subprocess
import sys

import pytest

from afinn_features.drawn import draw_lesion, draw_skin
from screening_models import encoded

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on the PATH")

LESION = draw_lesion(2, melanoma=True, size=(256, 192))
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def address():
    command = [sys.executable, "-m", "afinn_torch.cli", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[2]
            server.send_signal(signal.SIGINT)
            assert server.wait(60) == 0
        finally:
            server.kill()


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, address):
    """Fails the test on a script error, a blocked resource, or a request to anywhere else."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith((address, "data:")) or faults.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert faults == []


def choose(page, button, name, content):
    with page.expect_file_chooser() as chooser:
        page.get_by_text(button).click()
    chooser.value.set_files({"name": name, "mimeType": "image/png", "buffer": content})


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_it_listens_on_loopback(address):
    assert address.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("width", [1200, 360])
def test_a_photo_then_a_mask_then_the_rules(page, width):
    page.set_viewport_size({"width": width, "height": 740})
    assert fits(page)
    choose(page, "Choose a photo", "<b>arm.png", encoded(LESION.pixels))
    page.get_by_text("Automatic outline").wait_for()
    assert page.inner_text("#result .eyebrow") == "<b>arm"
    assert page.inner_text("#result h1") in ("Suspicious", "Low suspicion")
    page.wait_for_function("() => [...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("img.evidence").count() > 0 and fits(page)

    choose(page, "Use my own mask", "mask.png", encoded(LESION.mask))
    page.get_by_text("Outline from your mask").wait_for()
    page.get_by_text("Remove mask").click()
    page.get_by_text("Automatic outline").wait_for()

    for link, heading in [("Rules", "The rules"), ("API", "The API")]:
        page.get_by_role("link", name=link, exact=True).click()
        page.get_by_role("heading", name=heading, exact=True).wait_for()
        assert fits(page)


def test_a_dropped_photo_does_not_inherit_the_last_one_s_mask_or_result(page):
    choose(page, "Choose a photo", "first.png", encoded(LESION.pixels))
    choose(page, "Use my own mask", "mask.png", encoded(LESION.mask))
    page.get_by_text("Outline from your mask").wait_for()
    page.evaluate(DROP, ["second.jpg", list(encoded(LESION.pixels, "JPEG"))])
    page.get_by_text("Automatic outline").wait_for()
    page.evaluate(DROP, ["skin.jpg", list(encoded(draw_skin(0), "JPEG"))])
    assert page.inner_text("#result h1") == "Cannot assess"


def test_a_file_past_the_limit_is_refused_in_words(page):
    page.evaluate(DROP, ["huge.tif", 51_000_000])
    assert "larger than the limit of 50 MB" in page.inner_text("#message")
