"""What every request passes: the Host check, the limits, and errors in LibreTranslate's form."""

import asyncio
import ipaddress
import logging
import traceback
from contextlib import suppress
from functools import lru_cache

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from transformer_cli.errors import UserError
from transformer_cli.server import limits

log = logging.getLogger(__name__)


@lru_cache
def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


async def error_response(_request: object, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, UserError | ClientDisconnect):
        return JSONResponse({"error": str(error)}, 400)
    # Without the exception's message, which may quote the text.
    place = "".join(traceback.format_tb(error.__traceback__))
    log.error(f"A request failed with {type(error).__name__}:\n{place}")
    return JSONResponse({"error": f"Cannot translate text: {type(error).__name__}"}, 500)


class Gate:
    def __init__(self, app: ASGIApp, checks_host: bool) -> None:
        self._app = app
        self._checks_host = checks_host
        self._open_requests = self._open_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            """A body sent in chunks does not declare its length."""
            nonlocal received
            message = await receive()
            received += (size := len(message.get("body", b"")))
            self._open_bytes += size
            if size:
                self._require_room(received, to_come=0)
            return message

        try:
            headers = Headers(scope=scope)
            self._require_own_host(headers.get("host", ""))
            self._require_room(declared := int(headers.get("content-length", 0)), to_come=declared)
            if self._open_requests >= limits.MAX_OPEN_REQUESTS:
                raise _queue_is_full()
        except HTTPException as refusal:
            await _refuse(await error_response(None, refusal), receive, send)
            return
        self._open_requests += 1
        try:
            await self._app(scope, counted, send)
        except Exception as error:
            response = await error_response(None, error)
            await response(scope, receive, send)
        finally:
            self._open_requests -= 1
            self._open_bytes -= received

    def _require_own_host(self, header: str) -> None:
        """Else any web page could read our answers, by pointing its own name at 127.0.0.1."""
        host = header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]
        if self._checks_host and not is_loopback(host):
            raise HTTPException(403, "This server answers only as localhost or 127.0.0.1")

    def _require_room(self, size: int, to_come: int) -> None:
        if size > limits.MAX_BODY_BYTES:
            raise HTTPException(
                413, f"Invalid request: the body exceeds the limit ({limits.MAX_BODY_BYTES} bytes)"
            )
        if self._open_bytes + to_come > limits.MAX_OPEN_BYTES:
            raise _queue_is_full()


def _queue_is_full() -> HTTPException:
    return HTTPException(429, "Slowdown: the queue is full", {"Retry-After": "1"})


async def _refuse(response: JSONResponse, receive: Receive, send: Send) -> None:
    """Answers at once, then lets the body pass: a client that is cut off never reads why."""
    status, headers = response.status_code, response.raw_headers
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(limits.UPLOAD_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
