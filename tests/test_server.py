import json
import re
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.client import HTTPConnection
from urllib.error import HTTPError
from urllib.parse import urlencode

import httpx
import pytest
from libretranslatepy import LibreTranslateAPI

from tests.conftest import COMMAND, DATA
from tests.servers import serving
from transformer_cli import InputError, Translator, UserError
from transformer_cli.cli import serve
from transformer_cli.server import limits
from transformer_cli.server.gate import is_loopback
from transformer_cli.server.glossaries import add_glossary
from transformer_cli.server.listener import listen
from transformer_cli.server.models import Models
from transformer_cli.text.direction import Direction
from transformer_cli.text.language_identifier import LanguageIdentifier
from transformer_cli.text.segment import Segment

BEER, BIER = "I want a beer.", "Ich möchte ein Bier."
ASKED = {"q": BEER, "source": "en", "target": "de"}
SOURCES = [line.split("\t")[0] for line in (DATA / "test.tsv").read_text("utf-8").splitlines()]
KEY = "schlüssel"


@pytest.fixture(scope="module")
def translator(toy_run):
    return Translator.load(toy_run, precision="float32")  # in int8, batch neighbours matter


@pytest.fixture(scope="module")
def client(translator):
    with serving(Models({"toy": translator})) as address, connected(address) as client:
        yield client


@pytest.fixture(scope="module")
def locked(translator):
    """As on another address than loopback, which no test opens."""
    with serving(Models({"toy": translator}), api_key=KEY, on_loopback=False) as address:
        yield address


@pytest.fixture
def held(translator, monkeypatch):
    """Keeps the translator busy with its first batch until `release` is set."""
    translate, hold = translator.translate_segments, threading.Event()
    hold.release = threading.Event()

    def slowly(segments, **options):
        hold.set()
        assert hold.release.wait(60)
        return translate(segments, **options)

    monkeypatch.setattr(translator, "translate_segments", slowly)
    yield hold
    hold.release.set()


def connected(address):
    return httpx.Client(base_url=address, trust_env=False, timeout=60)


def translated(client, **changes):
    response = client.post("/translate", json=ASKED | changes)
    assert response.status_code == 200, response.text
    return response.json()


def renamed(translator, source, target, samples):
    """A one-way model of other languages, with the toy model's weights."""
    [forward, _] = translator.languages.directions
    languages = replace(
        translator.languages,
        length_ratios={Direction(source, target): 1.0},
        identifier=LanguageIdentifier.learn(dict(zip((source, target), samples, strict=True))),
    )

    class Renamed:
        def translate_segments(self, segments, **_):
            found = translator.translate_segments(segments, to=forward.target)
            return [t._replace(text=f"{target}: {t.text}") for t in found]

    Renamed.languages, Renamed.engine = languages, translator.engine
    return Renamed()


def test_the_python_client(locked):
    api = LibreTranslateAPI(locked, KEY)
    assert api.translate(BEER, "en", "de") == BIER
    assert api.translate(BIER, "auto", "en") == BEER
    assert api.detect(BIER) == [{"confidence": 100.0, "language": "de"}]
    assert api.languages() == [
        {"code": "en", "name": "English", "targets": ["de"]},
        {"code": "de", "name": "German", "targets": ["en"]},
    ]


@pytest.mark.parametrize(
    ("key", "status", "error"),
    [
        (None, 400, "Please contact the server operator to get an API key"),
        ("wrong", 403, "Invalid API key"),
    ],
)
def test_the_key_is_required(locked, key, status, error):
    api = LibreTranslateAPI(locked, key)
    for call in lambda: api.translate(BEER, "en", "de"), lambda: api.detect(BEER):
        with pytest.raises(HTTPError) as refusal:
            call()
        assert (refusal.value.code, json.load(refusal.value)) == (status, {"error": error})
    with connected(locked) as client:
        fields = {"source": "en", "target": "de", "api_key": key or ""}
        response = client.post("/translate_file", data=fields, files={"file": ("a.txt", BEER)})
    assert (response.status_code, response.json()) == (status, {"error": error})


def test_requests_as_weblate_makes_them(client, translator):
    """See weblate/machinery/libretranslate.py and base.py. With no key set, it sends ""."""
    headers = {"Referer": "https://weblate.example/", "Accept": "application/json; charset=utf-8"}
    assert [x["code"] for x in client.get("/languages", headers=headers).json()] == ["en", "de"]

    def ask(q, encoding="json"):
        body = {"api_key": "", "q": q, "source": "en", "target": "de"}
        return client.post("/translate", headers=headers, **{encoding: body}).json()

    assert ask(SOURCES[:20])["translatedText"] == translator.translate(SOURCES[:20], to="de")
    assert len(ask(["test"])["translatedText"]) == 1
    assert ask(BEER, "data")["translatedText"] == BIER  # as older releases ask
    [marked] = ask(["[X0X] I want a beer for [X22X]."])["translatedText"]
    assert sorted(re.findall(r"\[X\d+X\]", marked)) == ["[X0X]", "[X22X]"]


def test_weblate_can_add_a_server_without_english_to_german(translator):
    models = Models({"one": renamed(translator, "es", "fr", ["el perro", "le chien"])})
    with serving(models) as address, connected(address) as client:
        assert translated(client, q=["test"]) == {
            "translatedText": ["test"],
            "warnings": [["de is not supported"]],
        }
        assert client.post("/translate", json=ASKED).status_code == 400


def test_every_kind_of_body_gives_the_same(client):
    asked = {"q": BIER, "source": "de", "target": "en"}
    form = {"content-type": "application/x-www-form-urlencoded"}
    for body in (
        {"json": asked},
        {"data": asked},
        {"params": asked},
        {"files": {name: (None, value) for name, value in asked.items()}},
        {"content": f"q={BIER}&source=de&target=en", "headers": form},  # curl -d
    ):
        assert client.post("/translate", **body).json() == {"translatedText": BEER}


def test_a_form_repeats_q_for_a_list(client):
    asked = ASKED | {"q": [BEER, BEER]}
    for body in {"data": asked}, {"params": asked}, {"data": asked, "files": {"a": b""}}:
        assert client.post("/translate", **body).json() == {"translatedText": [BIER, BIER]}


def test_lines_and_their_spacing_stay(client):
    answer = translated(client, q=[f"  {BEER}\r\n\n\t{BEER} \n", "", " "])
    assert answer == {"translatedText": [f"  {BIER}\r\n\n\t{BIER} \n", "", " "]}


def test_alternatives_and_detection_follow_the_shape_of_q(client, translator):
    [[best, *others]] = translator.n_best([BEER], 3, to="de")
    one = translated(client, source="auto", alternatives=2)
    assert one["translatedText"] == best.text
    assert one["alternatives"] == [other.text for other in others] != []
    assert one["detectedLanguage"] == {"confidence": 100.0, "language": "en"}
    two = translated(client, q=[BEER, BEER], source="auto", alternatives="2")
    assert two == {key: [value, value] for key, value in one.items()}


def test_text_in_the_target_language_is_returned_as_it_is(client):
    for source in "auto", "de":
        answer = translated(client, q=BIER, source=source)
        assert (answer["translatedText"], answer["warnings"]) == (BIER, ["already in de"])
        page = translated(client, q=f"<p>{BIER}</p>", source=source, format="html")
        assert page["translatedText"] == f"<p>{BIER}</p>"


def test_warnings_are_the_translators(client, translator):
    text = "I see Şanlıurfa."
    [expected] = translator.translate_segments([Segment(text)], to="de")
    assert (
        translated(client, q=[BEER, text])["warnings"] == [[], list(expected.warnings)] != [[], []]
    )


def test_html(client):
    page = '<p title="{0}">{0}</p><code>I want a beer.</code>'
    answer = translated(client, q=[page.format(BEER), BEER], format="html", source="auto")
    assert answer["translatedText"] == [page.format(BIER), BIER]


def test_html_is_text_already_whatever_encoding_it_declares(client):
    page = '<meta charset="iso-8859-1"><code>café</code>'
    assert translated(client, q=page, format="html")["translatedText"] == page


def test_a_file_in_the_target_language_keeps_its_bytes(client):
    page = f'<meta charset="iso-8859-1">\r\n<p>{BIER}'.encode("latin-1")
    fields = {"source": "auto", "target": "de"}
    answer = client.post("/translate_file", data=fields, files={"file": ("a.html", page)}).json()
    assert answer["warnings"] == ["already in de"]
    assert client.get(answer["translatedFileUrl"]).content == page


@pytest.mark.parametrize(
    ("name", "content", "result_name"),
    [
        ("menü.json", '{"order": "%s"}\n', "men%C3%BC.de.json"),
        ("../talk.srt", "1\r\n00:00:01,000 --> 00:00:02,000\r\n%s\r\n", "talk.de.srt"),
        ("notes.txt", "%s\n", "notes.de.txt"),
    ],
)
def test_files(client, name, content, result_name):
    upload = {"file": (name, (content % BEER).encode())}
    answer = client.post("/translate_file", data={"source": "auto", "target": "de"}, files=upload)
    download = client.get(answer.json()["translatedFileUrl"])
    assert download.content.decode() == content % BIER
    assert download.headers["content-disposition"] == f"attachment; filename*=UTF-8''{result_name}"


def test_files_of_unknown_formats_are_refused_and_old_ones_expire(client, monkeypatch):
    def upload(name):
        return client.post("/translate_file", data=ASKED, files={"file": (name, BEER)})

    refusal = upload("a.docx")
    assert refusal.status_code == 400
    assert "a.docx" in refusal.json()["error"]
    assert "--format" not in refusal.json()["error"]
    monkeypatch.setattr(limits, "MAX_DOWNLOAD_BYTES", len(BIER.encode()))
    urls = [upload("a.txt").json()["translatedFileUrl"] for _ in range(2)]
    assert [client.get(url).status_code for url in urls] == [404, 200]
    monkeypatch.setattr(limits, "DOWNLOAD_SECONDS", 0)
    assert client.get(upload("a.txt").json()["translatedFileUrl"]).status_code == 404


@pytest.mark.parametrize(
    ("changes", "status", "error"),
    [
        ({"q": ""}, 400, "Invalid request: missing q parameter"),
        ({"source": None}, 400, "Invalid request: missing source parameter"),
        ({"target": "fr"}, 400, "fr is not supported"),
        ({"format": "pdf"}, 400, "pdf format is not supported"),
        ({"q": [BEER, 5]}, 400, "Invalid request: q parameter"),
        ({"alternatives": 11}, 400, "Invalid request: alternatives parameter"),
        ({"q": "a" * 100_001}, 413, "Invalid request: request (100001) exceeds text limit"),
        ({"q": "a\n" * 50_000}, 413, "Invalid request: request (50001) exceeds text limit"),
    ],
)
def test_errors_have_libretranslates_form(client, changes, status, error):
    response = client.post("/translate", json=ASKED | changes)
    assert (response.status_code, list(response.json())) == (status, ["error"])
    assert response.json()["error"].startswith(error)


@pytest.mark.parametrize(
    ("media_type", "body"),
    [
        ("application/json", b'{"q": '),
        ("application/json", b"[1]"),
        ("application/json", b"[" * 100_000),
        ("application/json", rb'{"q": "\ud800", "source": "en", "target": "de"}'),
        ("application/x-www-form-urlencoded", b"q=m%F6chte&source=de&target=en"),
        ("multipart/form-data", b"q"),
        ("multipart/form-data; boundary=x", b"q=1"),
    ],
    ids=range(7),
)
def test_a_malformed_body_is_the_clients_error(client, media_type, body):
    response = client.post("/translate", content=body, headers={"content-type": media_type})
    assert (response.status_code, list(response.json())) == (400, ["error"])


def test_a_large_body_is_refused_before_it_is_sent(client, monkeypatch):
    connection = HTTPConnection(client.base_url.host, client.base_url.port, timeout=60)
    connection.request("POST", "/translate", headers={"Content-Length": limits.MAX_BODY_BYTES + 1})
    assert connection.getresponse().status == 413
    connection.close()
    with pytest.raises(HTTPError, match="413"):  # this client reads only once it has sent all
        LibreTranslateAPI(str(client.base_url)).translate("a" * limits.MAX_BODY_BYTES, "en", "de")
    monkeypatch.setattr(limits, "MAX_BODY_BYTES", 100)
    in_chunks = client.post("/translate", content=iter([b"q=", b"a" * 99]))
    assert (in_chunks.status_code, list(in_chunks.json())) == (413, ["error"])


def test_a_body_that_never_comes_is_given_up(client, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_SECONDS", 0.01)
    connection = HTTPConnection(client.base_url.host, client.base_url.port, timeout=60)
    connection.request("POST", "/translate", headers={"Content-Length": 5})
    assert connection.getresponse().status == 408
    connection.close()


@pytest.mark.parametrize(("limit", "value"), [("MAX_OPEN_REQUESTS", 1), ("MAX_OPEN_BYTES", 80)])
def test_a_full_queue_answers_at_once(client, held, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(translated, client)
        assert held.wait(60)
        refusal = client.post("/translate", json=ASKED)
        held.release.set()
    assert (refusal.status_code, refusal.json()["error"][:9]) == (429, "Slowdown:")
    assert first.result() == translated(client) == {"translatedText": BIER}


def test_a_long_request_is_dropped_when_its_client_leaves(client, held, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OPEN_REQUESTS", 1)
    connection = HTTPConnection(client.base_url.host, client.base_url.port, timeout=60)
    connection.request("POST", "/translate", urlencode(ASKED | {"q": "\n".join(SOURCES[:100])}))
    assert held.wait(60)
    assert client.get("/languages").status_code == 429
    connection.close()
    statuses = (time.sleep(0.05) or client.get("/languages").status_code for _ in range(1000))
    assert 200 in statuses


def test_concurrent_clients_get_their_own_answers(client, translator):
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda q: translated(client, q=q), SOURCES[:200]))
    assert [a["translatedText"] for a in answers] == translator.translate(SOURCES[:200], to="de")


def test_a_failure_is_logged_without_its_text(client, translator, monkeypatch, caplog):
    def fail(segments, **_):
        raise RuntimeError(segments[0].text)

    monkeypatch.setattr(translator, "translate_segments", fail)
    response = client.post("/translate", json=ASKED)
    assert response.json() == {"error": "Cannot translate text: RuntimeError"}
    assert (response.status_code, "in fail" in caplog.text, "beer" in caplog.text) == (500, 1, 0)


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:5000", 200),
        ("[::1]:5000", 200),
        ("127.0.0.1", 200),
        ("translate.example", 403),
        ("localhost.example:5000", 403),
        ("127.0.0.1.example", 403),
    ],
)
def test_on_loopback_the_host_header_is_checked(client, locked, host, status):
    assert client.get("/languages", headers={"host": host}).status_code == status
    with connected(locked) as elsewhere:
        assert elsewhere.get("/languages", headers={"host": host}).status_code == 200


def test_other_sites_pages_may_call_only_a_server_with_a_key(client, locked):
    origin, allowed = {"origin": "https://tool.example"}, "access-control-allow-origin"
    assert allowed not in client.get("/languages", headers=origin).headers
    with connected(locked) as elsewhere:
        assert elsewhere.get("/languages", headers=origin).headers[allowed] == "*"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "translate.example"])
def test_another_address_needs_a_key(host, monkeypatch):
    def refuse(*_, **__):
        raise OSError(0, "not in a test")

    monkeypatch.setattr(socket, "create_server", refuse)
    assert not is_loopback(host)
    for key, message in (None, "needs a key"), ("", "needs a key"), (KEY, "not in a test"):
        with pytest.raises(UserError, match=message):
            listen(host, 5000, key)


def test_a_port_in_use_is_explained(client):
    with pytest.raises(UserError, match="another --host or --port"):
        listen("127.0.0.1", client.base_url.port, None)


def test_without_the_extra(monkeypatch):
    monkeypatch.setattr(serve, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"pip install 'transformer-cli\[server\]'"):
        serve.serve()


def test_several_models(translator):
    samples = ["o cão bebe uma cerveja não", " ".join(SOURCES[:5])]
    other = renamed(translator, "pt_br", "English", samples)
    with serving(Models({"toy": translator, "pt": other})) as address, connected(address) as client:
        assert client.get("/languages").json()[2:] == [
            {"code": "pt-BR", "name": "Portuguese (BR)", "targets": ["en"]}
        ]
        for q, source in (BIER, "de"), ("O cão não bebe.", "pt-BR"):
            answer = translated(client, q=q, source="auto", target="en")
            assert answer["detectedLanguage"]["language"] == source
            assert answer["translatedText"].startswith("English: ") == (source == "pt-BR")
        assert translated(client, source="EN-us", target="de-AT") == {"translatedText": BIER}
        assert client.post("/translate", json=ASKED | {"source": "pt"}).json() == {
            "error": "German (de) is not available as a target language "
            "from Portuguese (BR) (pt-BR)"
        }
    with pytest.raises(InputError, match="pt-PT is not supported"):
        Models({"pt": other}).code("pt-PT")
    with pytest.raises(UserError, match="second translates only what an earlier"):
        Models({"first": translator, "second": translator})


def test_a_pretrained_model_with_many_languages(tiny_pretrained):
    translator = Translator.load(tiny_pretrained("nllb"), precision="float32")
    [expected] = translator.translate_segments([Segment(BEER)], source="en", to="de")
    with serving(Models({"nllb": translator})) as address, connected(address) as client:
        assert {"en", "de"} < {language["code"] for language in client.get("/languages").json()}
        assert translated(client)["translatedText"] == expected.text
        refusal = client.post("/translate", json=ASKED | {"source": "auto"})
        assert refusal.json() == {"error": "This model cannot detect languages; name the source"}


@pytest.mark.parametrize(
    ("header", "served"), [("", ["en to de"]), ("en\tde\n", ["en to de", "de to en"])]
)
def test_a_glossary_serves_the_languages_that_it_names(translator, tmp_path, header, served):
    other = renamed(translator, "en", "fr", ["the dog", "le chien"])
    models = Models({"toy": translator, "fr": other})
    (tmp_path / "terms.tsv").write_text(f"{header}beer\tPils\n", encoding="utf-8")
    add_glossary(models, [tmp_path / "terms.tsv"])
    assert [str(key) for key, route in models.routes.items() if route.glossary] == served
    [[found]] = models.route("en", "de")([Segment(BEER)])
    assert "Pils" in found.text


def test_the_command_logs_no_text_and_finishes_open_requests_on_sigterm(toy_run):
    command = [*COMMAND, "serve", "--model", toy_run, "--port", "0", "--api-key", "secret"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            address = next(w for line in server.stderr for w in line.split() if "http://" in w)
            host, port = address.removeprefix("http://").split(":")
            assert host == "127.0.0.1"
            body = json.dumps(ASKED | {"q": [BEER, BIER, "Şanlıurfa"]}).encode()
            headers = {"Content-Type": "application/json", "Content-Length": len(body)}
            unfinished = HTTPConnection(host, port, timeout=60)
            unfinished.request("POST", "/translate?api_key=secret", body[:10], headers)
            with connected(address) as client, pytest.raises(httpx.TransportError):
                client.get("/")  # by now the server has begun the first request too
                server.send_signal(signal.SIGTERM)
                while client.get("/languages"):
                    time.sleep(0.02)
            unfinished.send(body[10:])
            assert json.load(unfinished.getresponse())["translatedText"][0] == BIER
            assert (server.wait(60), server.stderr.read()) == (0, "")
        finally:
            server.kill()
