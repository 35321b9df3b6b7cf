"""Bytes to lines, safe replacement, downloads and checksums."""

import gzip
import hashlib
import io
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from transformer_cli.config.corpus import Corpus
from transformer_cli.corpora.reading import local_files, read_pairs
from transformer_cli.errors import InputError, UserError
from transformer_cli.storage.atomic import replacing
from transformer_cli.storage.streams import MAX_LINE_CHARACTERS, open_input, read_lines


class Trickle(io.BytesIO):
    def read1(self, size=-1):
        return super().read1(1)


@pytest.mark.parametrize("stream", [io.BytesIO, Trickle])
@pytest.mark.parametrize("encoding", [None, "utf-16-le"])
def test_only_lf_and_crlf_end_a_line(stream, encoding):
    data = "\ufeffa\rb\r\n\nc\x85d\u2028e\x0cf\n你好".encode(encoding or "utf-8")
    lines = list(read_lines(stream(data), "text", encoding))
    assert lines == ["a\rb", "", "c\x85d\u2028e\x0cf", "你好"]


def test_a_line_is_yielded_before_the_pipe_closes():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as stream, os.fdopen(writing, "wb", buffering=0) as writer:
        writer.write(b"a\n")
        assert next(read_lines(stream, "stdin")) == "a"


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (b"fine\n" * 30_000 + b"gr\xfc\xdf\n", None, "text, line 30001: .*--encoding"),
        (b"cut \xc3", None, "line 1"),
        (b"no mark", "utf-16", "not utf-16"),
        (b"a", "utf-9", "unknown encoding"),
        (b"a", "hex", "unknown encoding"),
        (b"a\n" + b"x" * (MAX_LINE_CHARACTERS + 1), None, "line 2: longer than the limit"),
    ],
    ids=range(6),
)
def test_bad_text_is_explained(data, encoding, message):
    with pytest.raises(InputError, match=message):
        list(read_lines(io.BytesIO(data), "text", encoding))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"plain", "not a gzip file"),
        (gzip.compress(b"a line\n" * 100)[:-10], "damaged"),
        (gzip.compress(b"\n" * 1_000_000) * 50, "200 times"),
    ],
    ids=range(3),
)
def test_bad_gzip_is_explained(tmp_path, data, message):
    (tmp_path / "a.gz").write_bytes(data)
    with pytest.raises(InputError, match=message), open_input(tmp_path / "a.gz") as stream:
        stream.read()


def test_missing_files_and_folders_are_explained(tmp_path):
    for path, message in (tmp_path / "a.tsv", "no such file"), (tmp_path, "is a folder"):
        with pytest.raises(InputError, match=message):
            local_files(Corpus(files=[path]))


def test_replacing_is_all_or_nothing(tmp_path):
    path = tmp_path / "out"
    path.write_text("old")
    mode = path.stat().st_mode
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    with replacing(path) as temporary:
        temporary.write_text("new")
        temporary.chmod(0o600)
    assert (path.read_text(), path.stat().st_mode) == ("new", mode)
    assert list(tmp_path.iterdir()) == [path]


def test_replacing_explains_a_bad_destination(tmp_path):
    for path in tmp_path, tmp_path / "missing" / "out":
        with pytest.raises(UserError), replacing(path):
            pass


def test_files_imports_no_heavy_library():
    check = "import sys, transformer_cli.storage.streams; assert 'pydantic' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A table on disk, its address on a loopback server, and its checksum."""
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    path = tmp_path / "pairs.tsv.gz"
    path.write_bytes(gzip.compress(b"Hello.\tHallo.\n"))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/{path.name}?download=1"
        yield path, url, hashlib.sha256(path.read_bytes()).hexdigest()
        server.shutdown()


def test_a_download_is_cached(served):
    path, url, sha256 = served
    corpus = Corpus(files=[url], sha256=[sha256.upper()])
    assert list(read_pairs(corpus, "en", "de")) == [("Hello.", "Hallo.")]
    path.unlink()
    assert list(read_pairs(corpus, "en", "de")) == [("Hello.", "Hallo.")]


def test_a_wrong_checksum_is_refused_near_and_far(served):
    path, url, sha256 = served
    assert local_files(Corpus(files=[path], sha256=[sha256])) == [path]
    for file in path, url:
        with pytest.raises(InputError, match=f"checksum.*{sha256}"):
            local_files(Corpus(files=[file], sha256=["0" * 64]))


def test_a_failed_download_is_explained(served):
    path, url, _ = served
    path.unlink()
    with pytest.raises(InputError, match=r"cannot be downloaded.*404"):
        local_files(Corpus(files=[url]))
