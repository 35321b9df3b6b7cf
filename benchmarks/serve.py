"""`transformer serve` beside a plain FastAPI endpoint around CTranslate2, and over a long haul."""

import argparse
import os
import re
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle, islice, takewhile
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import psutil

from benchmarks import models
from benchmarks.clients import ask
from benchmarks.files import read_lines
from benchmarks.ours import TRANSFORMER
from benchmarks.peers import plain_server
from benchmarks.process import Command, progress
from benchmarks.results import print_ratios, print_table
from transformer_cli import Translator
from transformer_cli.storage.run_folder import find_model

CLIENTS = 32
LONE_REQUESTS, CROWDED_REQUESTS, REPEATS = 200, 2000, 3
LONG_REQUEST_LINES = 5000
ADDRESS = re.compile(r"https://example\.org/\d+")


class Server(NamedTuple):
    port: int
    process: psutil.Process


@contextmanager
def running(command: Command) -> Iterator[Server]:
    """The command gets a free port as its last argument."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*map(str, command), str(port)]) as child:
        try:
            while not _answers(port):
                if child.poll() is not None:
                    raise SystemExit(f"Failed: {command}")
                time.sleep(0.1)
            yield Server(port, psutil.Process(child.pid))
        finally:
            child.terminate()


def _answers(port: int) -> bool:
    with suppress(ConnectionError):
        return bool(ask(port, ["A man."], 1))
    return False


def commands(model: Path) -> dict[str, Command]:
    Translator.load(model)  # converts it, if need be
    folder = find_model(model)
    files = [folder.conversion_folder("int8"), *folder.vocabulary_files]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return {
        "Ours": [TRANSFORMER, "serve", "--model", model, "--port"],
        "Plain": [sys.executable, plain_server.__file__, *files, cores],
    }


def race(servers: dict[str, Server], sentences: list[str]) -> dict[str, float]:
    """Medians of several rounds, in which the servers take turns on the same sentences."""
    rates, lone = ({name: [] for name in servers} for _ in range(2))
    for round_ in range(REPEATS):
        texts = sentences[round_ * CROWDED_REQUESTS :][:CROWDED_REQUESTS]
        for name, server in servers.items():
            lone[name] += (reply.seconds for reply in ask(server.port, texts[:LONE_REQUESTS], 1))
            start = time.perf_counter()
            if not all(reply.translation for reply in ask(server.port, texts, CLIENTS)):
                raise SystemExit(f"{name}: a request failed")
            rates[name].append(len(texts) / (time.perf_counter() - start))
    rate = {name: median(values) for name, values in rates.items()}
    milliseconds = {name: 1000 * median(values) for name, values in lone.items()}
    print_table(
        [
            {
                "Server": name,
                f"Requests a second, {CLIENTS} clients": f"{rate[name]:,.0f}",
                "A lone request, ms": f"{milliseconds[name]:.1f}",
            }
            for name in servers
        ]
    )
    return {
        "throughput": rate["Ours"] / rate["Plain"],
        "lone": milliseconds["Plain"] / milliseconds["Ours"],
    }


def beside_a_long_request(server: Server, sentences: list[str]) -> None:
    long = []
    text = "\n".join(sentences[-LONG_REQUEST_LINES:])
    thread = threading.Thread(target=lambda: long.extend(ask(server.port, [text], 1)))
    thread.start()
    short = ask(server.port, takewhile(lambda _: thread.is_alive(), sentences), 1)
    thread.join()
    print(
        f"While a request of {LONG_REQUEST_LINES:,} lines took {long[0].seconds:.1f} s, "
        f"short ones took {1000 * median(reply.seconds for reply in short):.0f} ms at the median "
        f"and {1000 * max(reply.seconds for reply in short):.0f} ms at most.\n"
    )


def long_haul(server: Server, sentences: list[str], n_requests: int) -> None:
    """Each request carries its own address, and the translation must hold that one alone."""
    # Every fifth has the same texts, so that the bounded caches of words cannot hide a leak.
    some = islice(cycle(sentences), n_requests // 5)
    texts = [f"{sentence} https://example.org/{n}" for n, sentence in enumerate(some)]
    rows = []
    for part in range(1, 6):
        replies = ask(server.port, texts, CLIENTS)
        answered = [reply for reply in replies if reply.translation is not None]
        mixed_up = sum(ADDRESS.findall(r.text) != ADDRESS.findall(r.translation) for r in answered)
        slowest = quantiles([reply.seconds for reply in replies], n=100)[-1]
        rows.append(
            {
                "Requests": f"{part * len(replies):,}",
                "Errors": str(len(replies) - len(answered)),
                "Mixed up": str(mixed_up),
                "99th percentile, ms": f"{1000 * slowest:.0f}",
                "Memory, MB": f"{server.process.memory_info().rss / 1e6:.1f}",
            }
        )
    print_table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, help="from English to German; default: train one")
    parser.add_argument("--requests", type=int, default=50_000, help="in the long haul")
    args = parser.parse_args()
    corpus = args.data.resolve() / "multi30k"
    sentences = list(dict.fromkeys(read_lines(corpus / "train.en.gz")))
    with ExitStack() as stack:
        named = commands(models.default(args.model, corpus))
        servers = {name: stack.enter_context(running(command)) for name, command in named.items()}
        ratios = race(servers, sentences)
        beside_a_long_request(servers["Ours"], sentences)
        if args.requests:
            progress(f"Sending {args.requests:,} requests")
            long_haul(servers["Ours"], sentences, args.requests)
    print_ratios(ratios)


if __name__ == "__main__":
    main()
