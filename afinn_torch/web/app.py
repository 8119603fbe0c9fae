"""The routes: pages for people, and JSON for programs."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata, resources
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from afinn_features.catalogue import CATALOGUE
from afinn_torch.plots.pages import environment
from afinn_torch.rules.schema import Model
from afinn_torch.screening import Screener, Screening
from afinn_torch.screening.page import render_case
from afinn_torch.web.guard import HEADERS, POLICY, refuse_other_sites
from afinn_torch.web.schema import Refusal, Result
from afinn_torch.web.uploads import MAX_UPLOAD_MB, REQUEST_BODY, read_upload

Answer = TypeVar("Answer")

THREADS = 2  # so that one slow photo does not hold up the next
MAX_UPLOADS = 32  # being received, waiting or at work; this bounds the memory
_REFUSALS: dict[int | str, dict[str, Any]] = {
    403: {"model": Refusal, "description": "The request came from another site's page."},
    413: {"model": Refusal, "description": f"The upload is larger than {MAX_UPLOAD_MB} MB."},
    422: {"model": Refusal, "description": "The request does not hold the expected files."},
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
                return present(self._screener.screen(upload.photo, mask=upload.mask, image_id=upload.name))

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
        """Its rules, threshold and extraction settings, as in a rules.json."""
        return screener.rules.model

    @app.post("/screen", include_in_schema=False)
    async def screen_page(request: Request) -> HTMLResponse:
        return HTMLResponse(await queue.answer(request, render_case))

    pages = environment("afinn_torch.web", "afinn_torch.screening")
    values = {"screener": screener, "catalogue": CATALOGUE, "api": app.openapi(), "max_mb": MAX_UPLOAD_MB}
    for path, template in {"/": "start.html", "/rules": "browse.html", "/docs": "api.html"}.items():
        _add_fixed(app, path, pages.get_template(template).render(values, path=path, policy=POLICY), "text/html")
    script = resources.files("afinn_torch.web") / "static" / "start.js"
    _add_fixed(app, "/start.js", script.read_text(encoding="utf-8"), "text/javascript")
    return app


def _add_fixed(app: FastAPI, path: str, content: str, media_type: str) -> None:
    @app.api_route(path, methods=["GET", "HEAD"], include_in_schema=False)
    async def fixed() -> Response:
        return Response(content, media_type=media_type)
