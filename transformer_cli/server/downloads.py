"""Translated files wait in memory, under names that nobody can guess, until they expire."""

import asyncio
import secrets

from starlette.exceptions import HTTPException

from transformer_cli.server import limits
from transformer_cli.server.parameters import File


class Downloads:
    def __init__(self) -> None:
        self._files: dict[str, File] = {}  # oldest first

    def add(self, file: File) -> str:
        token = secrets.token_urlsafe()
        self._files[token] = file
        while sum(len(file.content) for file in self._files.values()) > limits.MAX_DOWNLOAD_BYTES:
            del self._files[next(iter(self._files))]
        asyncio.get_running_loop().call_later(limits.DOWNLOAD_SECONDS, self._files.pop, token, None)
        return token

    def get(self, token: str) -> File:
        if token not in self._files:
            raise HTTPException(404, "This file has expired; translate it again")
        return self._files[token]
