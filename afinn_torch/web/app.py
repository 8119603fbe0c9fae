"""The routes: pages for people, and JSON for programs."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from importlib import metadata, resources
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from afinn_torch.rules.schema import Model
from afinn_torch.screening import Screener, Screening
from afinn_torch.screening.models import OLDEST
from afinn_torch.screening.page import environment
from afinn_torch.web.guard import HEADERS, POLICY, refuse_other_sites
from afinn_torch.web.schema import Refusal, Result, sample_answer
from afinn_torch.web.uploads import MAX_UPLOAD_MB, REQUEST_BODY, read_upload

Answer = TypeVar("Answer")

THREADS = 2  # so that one slow photo does not hold up the next
MAX_UPLOADS = 32  # being received, waiting or at work; this bounds the memory
PATIENCE = 60  # seconds after which the page gives up on an answer
_REFUSALS: dict[int | str, dict[str, Any]] = {
    403: {"model": Refusal, "description": "The request came from another site's page."},
    413: {"model": Refusal, "description": f"The upload is larger than {MAX_UPLOAD_MB} MB."},
    422: {"model": Refusal, "description": "The request does not hold the expected files, or the age is no age."},
    503: {"model": Refusal, "description": f"{MAX_UPLOADS} uploads are in progress already."},
}


class _Queue:
    """Screens uploads in threads, which leaves the event loop free for other requests."""

    def __init__(self, screener: Screener) -> None:
        self._screener = screener
        self._threads = ThreadPoolExecutor(THREADS, "screening")
        self._places = asyncio.Semaphore(MAX_UPLOADS)

    async def answer(self, request: Request, present: Callable[[Screening], Answer]) -> Answer:
        if self._places.locked():
            raise HTTPException(503, "too many uploads at once; try again in a moment", {"Retry-After": "2"})
        async with self._places:
            upload = await read_upload(request)

            def work() -> Answer:
                case = self._screener.screen(upload.photo, mask=upload.mask, age=upload.age, image_id=upload.name)
                return present(case)

            return await asyncio.wrap_future(self._threads.submit(work))


def create_app(screener: Screener, host: str = "localhost") -> FastAPI:
    """The ASGI application. It answers to `host`, to "localhost" and to bare addresses."""
    app = FastAPI(
        title="afinn-torch screening",
        summary="A research tool, not a medical device.",
        version=metadata.version("afinn-torch"),
        docs_url=None,  # FastAPI's own pages load scripts from the network
        redoc_url=None,
    )
    queue = _Queue(screener)

    @app.middleware("http")
    async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            refuse_other_sites(request, host)
        except HTTPException as refusal:
            return JSONResponse({"detail": refusal.detail}, refusal.status_code, HEADERS)
        response = await call_next(request)
        response.headers.update(HEADERS)
        return response

    @app.post(
        "/api/screen",
        summary="Screen a photo",
        response_description='The result, also where it is "cannot assess".',
        responses=_REFUSALS,
        openapi_extra={"requestBody": REQUEST_BODY},
    )
    async def screen(request: Request) -> Result:
        """A photo that is damaged, cannot be measured or is unlike the training images gets "cannot assess"."""
        return await queue.answer(request, Result.of)

    @app.get("/api/rules", summary="The model", response_model_exclude_none=True)
    async def rules() -> Model:
        """The rules behind `risk`, with their threshold and extraction settings, as in a rules.json."""
        return screener.rules.model

    if carcinoma := screener.model.carcinoma:

        @app.get("/api/rules/carcinoma", summary="The carcinoma checklist", response_model_exclude_none=True)
        async def carcinoma_rules() -> Model:
            """The rules behind `carcinoma_risk`, in the same form."""
            return carcinoma.model

    @app.post("/screen", include_in_schema=False)
    async def screen_page(request: Request) -> HTMLResponse:
        return HTMLResponse(await queue.answer(request, Screening.to_html))

    _add_pages(app, screener)
    return app


def _add_pages(app: FastAPI, screener: Screener) -> None:
    values = {"screener": screener, "api": app.openapi(), "policy": POLICY}
    values |= {
        "max_mb": MAX_UPLOAD_MB,
        "patience": PATIENCE,
        "oldest": OLDEST,
        "sample": cache(partial(sample_answer, screener)),
    }

    def add(path: str, content: Callable[[Request], str], media_type: str) -> None:
        @app.api_route(path, methods=["GET", "HEAD"], include_in_schema=False)
        def answer(request: Request) -> Response:
            return Response(content(request), media_type=media_type)

    def page(name: str, request: Request) -> str:
        template = environment("afinn_torch.web").get_template(name)
        return template.render(values, path=request.url.path, address=request.base_url)

    def script(name: str, _: Request) -> str:
        return (resources.files("afinn_torch.web") / "static" / name).read_text(encoding="utf-8")

    for path, name in {"/": "start.html", "/rules": "browse.html", "/docs": "api.html"}.items():
        add(path, partial(page, name), "text/html")
    for name in ("start.js", "files.js", "browsing.js"):
        add(f"/{name}", partial(script, name), "text/javascript")
