"""A request's parameters, from JSON, a form or the query, checked in LibreTranslate's words."""

import asyncio
import secrets
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, Field, InstanceOf, ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import Request

from transformer_cli.errors import InputError
from transformer_cli.server import limits

_MAX_FIELDS = 1000  # as in a multipart form

Code = Annotated[str, Field(max_length=64)]


class File(NamedTuple):
    name: str
    content: bytes


class Text(BaseModel):
    q: str | Annotated[list[str], Field(fail_fast=True)]

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q


class TextToTranslate(Text):
    source: Code
    target: Code
    format: Literal["text", "html"] = "text"
    alternatives: Annotated[int, Field(ge=0, le=limits.MAX_ALTERNATIVES)] = 0


class FileToTranslate(BaseModel):
    file: InstanceOf[File]
    source: Code
    target: Code


P = TypeVar("P", bound=BaseModel)


async def read_parameters(request: Request, kind: type[P], api_key: str | None) -> P:
    try:
        async with asyncio.timeout(limits.UPLOAD_SECONDS):
            fields = _fields(request.query_params.multi_items()) | await _read_body(request)
    except TimeoutError:
        raise HTTPException(408, "Invalid request: the body came too slowly") from None
    if api_key:
        _require_key(fields.get("api_key"), api_key)
    given = {name: value for name, value in fields.items() if value not in (None, "", [])}
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError(_explained(error.errors()[0])) from None


async def _read_body(request: Request) -> dict[str, Any]:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == "multipart/form-data":
        async with request.form(max_files=1, max_part_size=limits.MAX_BODY_BYTES) as form:
            return _fields(
                [
                    (name, v if isinstance(v, str) else File(v.filename or "", await v.read()))
                    for name, v in form.multi_items()
                ]
            )
    body = await request.body()
    try:
        if media_type.endswith("json"):
            return {**from_json(body, cache_strings=False)}
        # Starlette would read unescaped bytes, as `curl -d` sends them, as Latin-1.
        return _fields(parse_qsl(body.decode(), errors="strict", max_num_fields=_MAX_FIELDS))
    except (ValueError, TypeError):
        as_form = f"form: send it in UTF-8, with at most {_MAX_FIELDS} fields"
        expected = "JSON format" if media_type.endswith("json") else as_form
        raise InputError(f"Invalid {expected}") from None


def _fields(form: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """A form gives a list by repeating the name."""
    texts = [value for name, value in form if name == "q"]
    return dict(form) | ({"q": texts} if len(texts) > 1 else {})


def _require_key(given: object, api_key: str) -> None:
    if not given:
        raise InputError("Please contact the server operator to get an API key")
    if not secrets.compare_digest(str(given).encode(), api_key.encode()):
        raise HTTPException(403, "Invalid API key")


def _explained(problem: Any) -> str:
    name = problem["loc"][0]
    if problem["type"] == "missing":
        return f"Invalid request: missing {name} parameter"
    if name == "format":
        return f"{problem['input']!s:.40} format is not supported"
    return f"Invalid request: {name} parameter: {problem['msg']}"
