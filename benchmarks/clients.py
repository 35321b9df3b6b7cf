"""HTTP clients that cost little, since they share the cores with the server that they measure."""

import asyncio
import json
import re
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Reply(NamedTuple):
    text: str
    translation: str | None  # None if the server did not answer 200
    seconds: float


def ask(port: int, texts: Iterable[str], n_clients: int) -> list[Reply]:
    """Each client keeps one connection, and sends its next request once it has an answer."""

    async def together(remaining: Iterator[str]) -> None:
        await asyncio.gather(*(_client(port, remaining, replies) for _ in range(n_clients)))

    replies: list[Reply] = []
    asyncio.run(together(iter(texts)))
    return replies


async def _client(port: int, texts: Iterator[str], replies: list[Reply]) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for text in texts:
        body = json.dumps({"q": text, "source": "en", "target": "de"}).encode()
        start = time.perf_counter()
        writer.write(
            b"POST /translate HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        head = await reader.readuntil(b"\r\n\r\n")
        content = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
        translation = json.loads(content)["translatedText"] if b" 200 " in head[:13] else None
        replies.append(Reply(text, translation, time.perf_counter() - start))
    writer.close()
