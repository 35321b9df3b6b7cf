"""The endpoints, with the requests and responses of LibreTranslate's."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar
from urllib.parse import quote

from fastapi import FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from transformer_cli.errors import InputError
from transformer_cli.reports.pages import render
from transformer_cli.server.downloads import Downloads
from transformer_cli.server.gate import Gate, error_response
from transformer_cli.server.models import Detection, Models, name_of
from transformer_cli.server.parameters import (
    FileToTranslate,
    Text,
    TextToTranslate,
    read_parameters,
)
from transformer_cli.server.service import FILE_SUFFIXES, Answer, Service

# Weblate accepts a server only if this succeeds, whichever languages the server lists.
_WEBLATE_PROBE = ["test"], "en", "de"

_WATCHED_BYTES = 2000  # a smaller request is soon done, and watching would slow it
_NO_TELEMETRY: Any = {"tracing": False, "metrics": False, "logs": False}

T = TypeVar("T")


def create_app(models: Models, api_key: str | None = None, on_loopback: bool = True) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        telemetry=_NO_TELEMETRY,
        exception_handlers={HTTPException: error_response},
    )
    app.add_middleware(Gate, checks_host=on_loopback)
    if api_key:  # without one, any web page could use the server
        app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["GET", "POST"])
    service, downloads = Service(models), Downloads()
    page = render(
        "translate.html",
        __package__,
        data=models.languages(),
        needs_key=bool(api_key),
        suffixes=FILE_SUFFIXES,
    )

    async def translate(request: Request) -> Response:
        asked = await read_parameters(request, TextToTranslate, api_key)
        try:
            answers, source = await _while_connected(request, service.translate_texts(asked))
        except InputError as error:
            if (asked.texts, asked.source, asked.target) != _WEBLATE_PROBE:
                raise
            answers, source = [Answer(asked.texts[0], (), [str(error)])], Detection("en", 100.0)
        return JSONResponse(_translated(asked, answers, source))

    async def translate_file(request: Request) -> Response:
        asked = await read_parameters(request, FileToTranslate, api_key)
        file, warnings = await _while_connected(request, service.translate_file(asked))
        url = request.url_for("download_file", token=downloads.add(file))
        url = url.replace(netloc=request.headers.get("x-forwarded-host", url.netloc))
        return JSONResponse({"translatedFileUrl": str(url), "warnings": warnings})

    async def download_file(request: Request) -> Response:
        name, content = downloads.get(request.path_params["token"])
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
            "X-Content-Type-Options": "nosniff",
        }
        return Response(content, headers=headers, media_type="application/octet-stream")

    async def detect(request: Request) -> Response:
        asked = await read_parameters(request, Text, api_key)
        if not (found := models.detect(" ".join(asked.texts))):
            raise InputError("This model cannot detect languages")
        return JSONResponse([_detected(d) for d in found if d.confidence >= 1])

    async def languages(_: Request) -> Response:
        return JSONResponse(models.languages())

    async def settings(_: Request) -> Response:
        return JSONResponse(_settings(models, api_key))

    async def index(_: Request) -> Response:
        return HTMLResponse(page)

    # As plain routes: one endpoint takes JSON and forms alike, which FastAPI's parameters cannot.
    for endpoint in translate, translate_file, detect:
        app.add_route(f"/{endpoint.__name__}", endpoint, ["POST"])
    app.add_route("/download_file/{token}", download_file)
    app.add_route("/languages", languages)
    app.add_route("/frontend/settings", settings)
    app.add_route("/", index)
    return app


async def _while_connected(request: Request, work: Awaitable[T]) -> T:
    """Gives the work up if its client has."""
    if int(request.headers.get("content-length", _WATCHED_BYTES)) < _WATCHED_BYTES:
        return await work
    task = asyncio.ensure_future(work)
    while not (await asyncio.wait([task], timeout=0.5))[0]:
        if await request.is_disconnected():
            task.cancel()
            raise ClientDisconnect
    return task.result()


def _translated(asked: TextToTranslate, answers: list[Answer], source: Detection) -> dict[str, Any]:
    columns: dict[str, list[Any]] = {"translatedText": [answer.text for answer in answers]}
    if asked.source == "auto":
        columns["detectedLanguage"] = [_detected(source)] * len(answers)
    if asked.alternatives:
        columns["alternatives"] = [answer.alternatives for answer in answers]
    if any(answer.warnings for answer in answers):
        columns["warnings"] = [answer.warnings for answer in answers]
    return {key: rows if isinstance(asked.q, list) else rows[0] for key, rows in columns.items()}


def _detected(detection: Detection) -> dict[str, Any]:
    return {"confidence": round(detection.confidence, 1), "language": detection.language}


def _settings(models: Models, api_key: str | None) -> dict[str, Any]:
    """Some clients ask for these before anything else."""
    first = next(iter(models.routes))._asdict()
    return {
        "apiKeys": bool(api_key),
        "keyRequired": bool(api_key),
        "charLimit": -1,
        "frontendTimeout": 500,
        "suggestions": False,
        "filesTranslation": True,
        "supportedFilesFormat": FILE_SUFFIXES,
        "language": {side: {"code": code, "name": name_of(code)} for side, code in first.items()},
    }
