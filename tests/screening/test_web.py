import asyncio
import html
import json
import re
import socket
import tempfile
import threading

import httpx
import pytest
from fastapi.testclient import TestClient

from afinn_features.drawn import draw_lesion
from afinn_torch.cli import main
from afinn_torch.rules import RuleBase
from afinn_torch.rules.schema import Model
from afinn_torch.screening import Screener
from afinn_torch.web import app as routes
from afinn_torch.web import create_app, uploads
from screening_models import encoded, one_rule, risk_of_size

LESION = draw_lesion(1, size=(256, 192))
PHOTO = {"photo": ("arm.png", encoded(LESION.pixels))}
HOME = "http://127.0.0.1:8000"


@pytest.fixture(scope="module")
def client():
    with TestClient(create_app(Screener(one_rule())), base_url=HOME) as client:
        yield client


def test_json_holds_the_risk_and_its_grounds(client):
    result = client.post("/api/screen", files={**PHOTO, "mask": ("m.png", encoded(LESION.mask))}).json()
    assert (result["image_id"], result["status"], result["decision"]) == ("arm", "ok", "low suspicion")
    assert result["risk"] == pytest.approx(risk_of_size(LESION.mask), abs=1e-3)
    assert sum(rule["fitness"] for rule in result["rules"]) == pytest.approx(1)
    assert [check["feature"] for rule in result["rules"] for check in rule["conditions"]] == ["lesion_size"]


def test_the_page_is_that_of_afinn_screen(client):
    page = Screener(one_rule()).screen(PHOTO["photo"][1], image_id="arm").to_html()
    assert client.post("/screen", files={**PHOTO, "mask": ("", b"")}).text == page


@pytest.mark.parametrize("content", [b"", b"%PDF-1.7"])
def test_a_damaged_photo_cannot_be_assessed(client, content):
    result = client.post("/api/screen", files={"photo": ("x.jpg", content)}).json()
    assert (result["decision"], result["risk"]) == ("cannot assess", None)


def test_the_served_rules_load_as_the_same_model(client, tmp_path):
    (tmp_path / "rules.json").write_bytes(client.get("/api/rules").content)
    assert RuleBase.load(tmp_path) == one_rule()
    assert "Lesion size" in client.get("/rules").text


def test_openapi_and_its_page_describe_every_field(client):
    schema, page = client.get("/openapi.json").json(), client.get("/docs").text
    fields = client.post("/api/screen", files=PHOTO).json()
    assert set(schema["components"]["schemas"]["Result"]["properties"]) == set(fields)
    assert all(f"<code>{name}</code>" in page for name in (*fields, "photo", "mask", "age"))


@pytest.mark.parametrize(
    "request_",
    [
        {},
        {"json": {"photo": "arm.png"}},
        {"files": {"picture": PHOTO["photo"]}},
        {"files": {**PHOTO, "outline": PHOTO["photo"]}},
        {"files": [*PHOTO.items(), *PHOTO.items()]},
        {"files": PHOTO, "data": {"mask": "mask.png"}},
        {"content": b"--x\r\nbroken", "headers": {"content-type": "multipart/form-data; boundary=x"}},
    ],
)
def test_a_malformed_request_is_told_what_to_send(client, request_):
    response = client.post("/api/screen", **request_)
    assert response.status_code == 422
    assert "a file named 'photo'" in response.json()["detail"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": HOME, "sec-fetch-site": "same-origin"}, 200),
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"origin": "https://elsewhere.test"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "image"}, 403),
        ({"sec-fetch-site": "same-site", "sec-fetch-dest": "iframe"}, 403),
        ({"host": "elsewhere.test:8000", "origin": "http://elsewhere.test:8000"}, 403),
        ({"host": "localhost.elsewhere.test"}, 403),
    ],
)
def test_only_our_own_page_is_answered(client, headers, status):
    assert client.post("/api/screen", files=PHOTO, headers=headers).status_code == status
    assert client.get("/api/rules", headers=headers).status_code == status


def test_a_link_from_elsewhere_opens_the_page_but_a_form_does_not_post(client):
    headers = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert client.get("/", headers=headers).status_code == 200
    assert client.post("/screen", files=PHOTO, headers=headers).status_code == 403


def test_the_size_limit_holds_with_or_without_a_declared_length(client, monkeypatch):
    monkeypatch.setattr(uploads, "_MAX_BYTES", 10_000)
    whole = client.build_request("POST", "/api/screen", files=PHOTO)
    body, kind = whole.read(), {"content-type": whole.headers["content-type"]}
    assert client.post("/api/screen", content=body, headers=kind).status_code == 413
    assert client.post("/api/screen", content=iter([body]), headers=kind).status_code == 413


def test_a_large_photo_reaches_neither_the_disk_nor_a_cache(client, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))  # any temporary file would fail
    large = encoded(draw_lesion(1, size=(1024, 768)).pixels, "BMP")
    response = client.post("/api/screen", files={"photo": ("large.bmp", large)})
    assert (response.json()["status"], response.headers["cache-control"]) == ("ok", "no-store")


def test_pages_are_served_while_uploads_are_at_work_and_a_full_queue_says_so(monkeypatch):
    monkeypatch.setattr(routes, "MAX_UPLOADS", 4)
    release = threading.Event()

    class Held(Screener):
        def screen(self, *arguments, **options):
            assert release.wait(60)
            return super().screen(*arguments, **options)

    async def visit():
        transport = httpx.ASGITransport(create_app(Held(one_rule())))
        async with httpx.AsyncClient(transport=transport, base_url=HOME) as client:
            files = [{"photo": (f"{number}.png", PHOTO["photo"][1])} for number in range(5)]
            posts = [asyncio.create_task(client.post("/api/screen", files=own)) for own in files]
            (refused,), _ = await asyncio.wait(posts, return_when=asyncio.FIRST_COMPLETED)
            assert (refused.result().status_code, (await client.get("/rules")).status_code) == (503, 200)
            release.set()
            for number, post in enumerate(posts):
                assert post is refused or (await post).json()["image_id"] == str(number)

    asyncio.run(visit())


def test_the_api_page_gives_this_server_s_address_and_a_real_answer(client):
    page = client.get("http://127.0.0.1:8123/docs").text
    assert "http://127.0.0.1:8123/api/screen" in page and "8000" not in page
    sample = json.loads(html.unescape(re.search('<pre id="sample">(.*?)</pre>', page, re.DOTALL)[1]))
    assert set(sample) == set(client.post("/api/screen", files=PHOTO).json()) and sample["status"] == "ok"


def test_the_age_reaches_both_checklists_of_the_shipped_model():
    with TestClient(create_app(Screener()), base_url=HOME) as client:
        young, unknown, old = (
            client.post("/api/screen", files=PHOTO, data={"age": age}).json() for age in ("25", "", "85")
        )
        assert RuleBase(Model(**client.get("/api/rules/carcinoma").json())).positive == "carcinoma"
    for place, risk in enumerate(("risk", "carcinoma_risk")):
        assert young[risk] < unknown[risk] < old[risk]
        own = old["checklists"][place]
        assert own["total"] == pytest.approx(sum(rule["points"] for rule in own["rules"]))
    assert (young["age"], unknown["age"]) == (25, None)


@pytest.mark.parametrize("age", ["-1", "121", "nan", "inf", "sixty", "1980-05-01"])
def test_what_is_no_age_is_refused(client, age):
    response = client.post("/api/screen", files=PHOTO, data={"age": age})
    assert (response.status_code, "number of years" in response.json()["detail"]) == (422, True)


def test_a_port_in_use_is_a_clear_error(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1])]) == 2
    assert "try another --port" in capsys.readouterr().err
