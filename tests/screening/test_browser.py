"""`afinn serve` as a person meets it, in headless Chromium."""

import datetime
import shutil
import signal
import socket
import subprocess
import sys
import threading
from urllib.request import ProxyHandler, build_opener

import pytest
import uvicorn

from afinn_features.drawn import draw_lesion, draw_skin
from afinn_torch.screening import Screener
from afinn_torch.web import app as routes
from afinn_torch.web import create_app
from platforms import needs_posix
from screening_models import encoded

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on the PATH")

LESION = draw_lesion(2, melanoma=True, size=(256, 192))
PHOTO, MASK, SKIN = encoded(LESION.pixels, "JPEG"), encoded(LESION.mask), encoded(draw_skin(0), "JPEG")
DROP = """([target, files]) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.querySelector(target).dispatchEvent(drop);
}"""


class Troubled(Screener):
    """Calls `trouble` before each photo."""

    trouble = None

    def screen(self, *arguments, **options):
        if self.trouble:
            self.trouble()
        return super().screen(*arguments, **options)


@pytest.fixture(scope="module")
def screener():
    return Troubled()


@pytest.fixture(scope="module")
def address(screener):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(routes, "MAX_UPLOADS", 2)
        server = uvicorn.Server(uvicorn.Config(create_app(screener), log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, address, screener):
    """Fails the test on a script error, a blocked resource, or a request to anywhere else."""
    page, faults, screener.trouble = browser.new_page(), [], None
    page.on("pageerror", faults.append)
    page.on("console", lambda note: note.type == "error" and "Failed to load" not in note.text and faults.append(note))
    page.on("request", lambda request: request.url.startswith((address, "data:", "blob:")) or faults.append(request))
    page.goto(address)
    yield page
    page.close()
    assert faults == []


def choose(page, button, name, content=None):
    with page.expect_file_chooser() as chooser:
        page.get_by_text(button).click()
    chooser.value.set_files(name if content is None else {"name": name, "mimeType": "image/png", "buffer": content})


def drop(page, *files, on="body"):
    page.evaluate(
        DROP, [on, [[name, content if isinstance(content, int) else list(content)] for name, content in files]]
    )


def screened(page, name="arm.jpg"):
    drop(page, (name, PHOTO))
    page.get_by_text("Automatic outline", exact=True).wait_for()


def complaint(page):
    """The message, once it is the only thing in sight."""
    message = page.locator("#message.caution")
    message.wait_for()
    assert 0 <= message.bounding_box()["y"] < page.viewport_size["height"] and page.inner_text("#result") == ""
    return message.inner_text()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@needs_posix
def test_the_command_listens_on_loopback_and_stops_at_ctrl_c():
    command = [sys.executable, "-m", "afinn_torch.cli", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[2]
            assert address.startswith("http://127.0.0.1:")
            assert b"Screen a lesion" in build_opener(ProxyHandler({})).open(address, timeout=60).read()
            server.send_signal(signal.SIGINT)
            assert server.wait(60) == 0
        finally:
            server.kill()


@pytest.mark.parametrize("width", [1200, 360])
def test_the_result_outlives_a_visit_to_the_other_pages(page, address, width):
    page.set_viewport_size({"width": width, "height": 740})
    assert fits(page)
    choose(page, "Choose a photo", "<b>arm.jpg", PHOTO)
    assert page.inner_text("#result .name") == "<b>arm"
    page.wait_for_function("() => [...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("img.evidence").count() > 0 and fits(page)
    for link, heading in [("Rules", "The rules"), ("API", "The API")]:
        page.get_by_role("link", name=link, exact=True).click()
        page.get_by_role("heading", name=heading, exact=True).wait_for()
        assert fits(page) and not page.is_visible("#result")
    assert f"{address}api/screen" in page.inner_text("#away")
    page.go_back()
    page.go_back()
    page.locator("#result .name").wait_for()
    page.get_by_role("link", name="Rules", exact=True).click()
    page.get_by_role("link", name="Screen", exact=True).click()
    page.locator("#result .name").wait_for()


def test_a_changed_file_of_the_same_name_is_screened_afresh(page, tmp_path):
    (path := tmp_path / "arm.jpg").write_bytes(PHOTO)
    choose(page, "Choose a photo", path)
    page.get_by_text("Automatic outline", exact=True).wait_for()
    path.write_bytes(SKIN)
    choose(page, "Another photo", path)
    page.get_by_role("heading", name="Cannot assess").wait_for()


def test_a_mask_dropped_on_the_photo_is_its_mask_and_not_the_next_one_s(page):
    screened(page, "first.jpg")
    assert "filled in white" in page.inner_text("#about-masks") and page.is_visible("#about-masks")
    drop(page, ("drawn.png", MASK), on="#result figure img")
    page.get_by_text("Outline from your mask").wait_for()
    assert page.inner_text("#result .name") == "first"
    screened(page, "second.jpg")
    assert page.inner_text("#result .name") == "second"


def test_an_age_is_used_at_once_and_is_not_carried_to_the_next_photo(page):
    screened(page)
    page.get_by_label("Patient's age").fill("200")
    page.keyboard.press("Enter")
    assert "from 0 to 120" in complaint(page)
    page.get_by_label("Patient's age").fill("61")
    page.keyboard.press("Enter")
    page.get_by_text("· age 61 ·").wait_for()
    screened(page, "next.jpg")
    assert "Age not given" in page.inner_text("#result")


def test_a_mask_without_a_photo_asks_for_one(page):
    drop(page, ("drawn.png", MASK))
    assert "its photo first" in complaint(page)


def test_focus_follows_the_mask_s_buttons_and_its_faults_are_about_masks(page):
    screened(page)
    choose(page, "Use my own mask", "overlay.jpg", PHOTO)
    page.get_by_text("The fault lies with the mask").wait_for()
    assert "through a dermoscope" not in page.inner_text("#result")
    assert page.evaluate("document.activeElement.id") == "remove-mask"
    page.keyboard.press("Enter")
    page.get_by_text("Automatic outline", exact=True).wait_for()
    assert page.evaluate("document.activeElement.name") == "mask"


@pytest.mark.parametrize(
    ("files", "reason"),
    [([("a.jpg", PHOTO), ("b.jpg", PHOTO)], "one photo at a time"), ([("huge.tif", 51_000_000)], "limit of 50 MB")],
    ids=["two", "huge"],
)
def test_a_refused_drop_is_in_sight_and_the_last_result_is_not(page, files, reason):
    screened(page)
    page.evaluate("scrollTo(0, 1e4)")
    drop(page, *files)
    assert reason in complaint(page)


def test_a_dropped_folder_is_called_a_folder(page, tmp_path):
    devtools, data = (
        page.context.new_cdp_session(page),
        {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1},
    )
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})
    assert "folder" in complaint(page)


def test_a_server_s_error_is_called_one_and_can_be_tried_again(page, screener):
    screener.trouble = lambda: 1 / 0
    drop(page, ("arm.jpg", PHOTO))
    assert "met an error (500)" in complaint(page)
    screener.trouble = None
    page.keyboard.press("Enter")
    assert page.inner_text("#result .name") == "arm"


def test_a_stopped_server_is_called_one_and_can_be_tried_again(page):
    page.context.set_offline(True)
    drop(page, ("arm.jpg", PHOTO))
    assert "still running" in complaint(page)
    page.context.set_offline(False)
    page.get_by_text("Try again").click()
    assert page.inner_text("#result .name") == "arm"


def test_a_hanging_server_is_given_up_and_then_says_that_it_is_full(page, screener):
    release, arrived = threading.Event(), threading.Semaphore(0)
    screener.trouble = lambda: (arrived.release(), release.wait(60))
    try:
        page.evaluate("document.forms[0].dataset.patience = 0.5")
        for _ in range(2):  # which takes both of its places
            drop(page, ("arm.jpg", PHOTO))
            assert "has not answered" in complaint(page) and arrived.acquire(timeout=60)
        page.evaluate("document.forms[0].dataset.patience = 60")
        page.get_by_text("Try again").click()
        assert "too many uploads" in complaint(page)
    finally:
        release.set()


def test_a_request_that_the_server_forbids_shows_its_reason(page):
    def from_elsewhere(route):
        route.fulfill(response=page.request.post(route.request.url, headers={"sec-fetch-site": "cross-site"}))

    page.route("**/screen", from_elsewhere)
    drop(page, ("arm.jpg", PHOTO))
    assert "other sites' pages are refused" in complaint(page)


def test_save_and_print_hold_the_name_the_date_and_the_version(page, screener):
    screened(page)
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save").click()
    assert saving.value.suggested_filename == f"arm {datetime.date.today()}.html"
    assert saving.value.path().read_text(encoding="utf-8") == screener.screen(PHOTO, image_id="arm").to_html()
    page.evaluate("() => { window.print = () => { window.printed = true; }; }")
    page.get_by_role("button", name="Print").click()
    page.emulate_media(media="print")
    assert page.evaluate("window.printed") and not page.is_visible("form")
    assert f"arm · screened {datetime.date.today()} · model {screener.model.version}" in page.inner_text("main")
