"""Finding a pretrained model, naming its languages, exporting it, and refusing what is none."""

import hashlib
import json
import pickle
import re
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.pretrained_models import FAMILIES, PAIRS, REQUESTS, load_library
from transformer_cli import RunError, Translator, UserError, evaluate, memory
from transformer_cli.engines import Search
from transformer_cli.engines.export import export
from transformer_cli.reports.inspection import inspect
from transformer_cli.storage.pretrained import folder as pretrained_folder
from transformer_cli.storage.run_folder import find_model
from transformer_cli.text.direction import Direction

LINES = [source for source, _ in PAIRS[:3]]
EN_DE = {"source": "en", "to": "de"}
COMMIT = "c" * 40


def translate(model, **loading):
    return Translator.load(model, **loading).translate(LINES, **EN_DE)


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.fixture
def marian(tiny_pretrained, tmp_path):
    return Path(shutil.copytree(tiny_pretrained("marian"), tmp_path / "marian"))


def _etag(name):
    return hashlib.sha1(name.encode()).hexdigest()


class Hub(BaseHTTPRequestHandler):
    """As much of the hub's protocol as a download needs. It has one model, `someone/tiny`."""

    def do_GET(self):
        path, files = self.path.partition("?")[0], sorted(self.server.folder.iterdir())
        self.server.asked.append(path)
        if "someone/tiny" not in path:
            return self.answer(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        if "/resolve/" in path:
            name = path.rpartition("/")[2]
            headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{_etag(name)}"'}
            return self.answer(200, (self.server.folder / name).read_bytes(), headers)
        tree = [
            {"type": "file", "path": f.name, "size": f.stat().st_size, "oid": _etag(f.name)}
            for f in files
        ]
        about = {
            "id": "someone/tiny",
            "sha": COMMIT,
            "siblings": [{"rfilename": f.name} for f in files],
        }
        return self.answer(200, json.dumps(tree if "/tree/" in path else about).encode(), {})

    do_HEAD = do_GET

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub_at(monkeypatch, tmp_path):
    def point_at(port):
        address = f"http://127.0.0.1:{port}"
        monkeypatch.setenv("TRANSFORMER_CACHE", str(tmp_path / "cache"))
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)

    return point_at


@pytest.fixture
def hub(marian, hub_at):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.asked = marian, []
        hub_at(server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_the_hub_is_asked_once_and_only_for_data(hub, marian):
    (marian / "modeling.py").write_text("raise SystemExit")
    (marian / "pytorch_model.bin").write_text("a second copy of the weights")
    assert translate("hf:someone/tiny") == translate(marian)
    assert [path for path in hub.asked if path.endswith((".py", ".bin"))] == []
    hub.asked.clear()
    assert evaluate("hf:someone/tiny", PAIRS[:3]).model == "hf:someone/tiny"
    with pytest.raises(RunError, match="or hf:NAME"):
        find_model("someone/tiny")
    assert hub.asked == []


def test_weights_in_the_older_format_load(hub, marian):
    expected = translate(marian)
    torch.save(load_file(marian / "model.safetensors"), marian / "pytorch_model.bin")
    (marian / "model.safetensors").unlink()
    assert translate("hf:someone/tiny") == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hf:someone/else", "no such model"),
        ("hf:a/b/c", "no model's name"),
        ("hf:", "no model's name"),
    ],
)
def test_an_unknown_name_is_refused(hub, name, message):
    with pytest.raises(RunError, match=message):
        find_model(name)


def test_no_network_is_named(hub_at):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        hub_at(deaf.getsockname()[1])
        with pytest.raises(RunError, match="hub cannot be reached"):
            find_model("hf:someone/tiny")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bert"}, "no translation model: its type is bert"),
        ({"d_model": 2**20}, r"needs about [\d,.]+ GB of memory"),
        ({"quantization_config": {"bits": 4}}, "is quantised"),
        ({"activation_function": "mish"}, "activation mish, which CTranslate2 lacks"),
    ],
)
def test_an_unfit_model_is_refused_before_its_weights_are_fetched(hub, marian, change, message):
    edit_json(marian / "config.json", **change)
    with pytest.raises(RunError, match=message):
        find_model("hf:someone/tiny")
    assert not any(path.endswith("model.safetensors") for path in hub.asked)


def test_a_container_has_only_its_own_memory(monkeypatch, tmp_path):
    for name, limit in ("small", "1000\n"), ("open", "max\n"):
        (tmp_path / name).write_text(limit)
    monkeypatch.setattr(
        memory, "_CONTAINER_LIMITS", [tmp_path / n for n in ("small", "open", "no")]
    )
    assert memory.machine_memory() == 1000


def test_a_t5_without_translation_tasks_is_no_translator(tiny_pretrained, tmp_path):
    folder = shutil.copytree(tiny_pretrained("t5"), tmp_path / "t5")
    edit_json(folder / "config.json", task_specific_params={"summarization": {}})
    with pytest.raises(RunError, match="names no language"):
        find_model(folder)
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(RunError, match="tokenizer"):
        find_model(folder)


def test_missing_or_damaged_weights_are_never_made_up(marian):
    file = marian / "model.safetensors"
    save_file({k: v for k, v in load_file(file).items() if "layers.1.fc1" not in k}, file)
    with pytest.raises(RunError, match="lacks 4 of its weights"):
        translate(marian)
    file.write_bytes(file.read_bytes()[:500])
    with pytest.raises(RunError, match="cannot read"):
        translate(marian)


def test_weights_of_another_shape_are_named(marian):
    edit_json(marian / "config.json", encoder_ffn_dim=64)
    with pytest.raises(
        RunError, match=r"do not fit its config.json: .*fc1.bias is \[48\], not \[64"
    ):
        translate(marian)


@pytest.mark.parametrize("name", ["source.spm", "target.spm", "vocab.json"])
def test_a_missing_tokenizer_file_is_named(marian, name):
    (marian / name).unlink()
    with pytest.raises(RunError, match=f"lacks {name}"):
        find_model(marian)


def test_an_export_without_its_pieces_names_them(marian, tmp_path):
    export(find_model(marian), tmp_path / "exported")
    (tmp_path / "exported" / "pieces.json").unlink()
    with pytest.raises(RunError, match=r"pieces\.json: No such file"):
        translate(tmp_path / "exported")


def test_two_vocabularies_are_refused(hub, marian):
    shutil.copyfile(marian / "vocab.json", marian / "target_vocab.json")
    edit_json(marian / "tokenizer_config.json", separate_vocabs=True)
    with pytest.raises(RunError, match="a vocabulary a side"):
        find_model("hf:someone/tiny")


def test_no_code_in_a_folder_runs(marian, tmp_path):
    expected, witness = translate(marian), tmp_path / "ran"
    (marian / "custom_generate").mkdir()
    for file in "custom.py", "custom_generate/generate.py":
        (marian / file).write_text(f"open({str(witness)!r}, 'w')")
    classes = dict.fromkeys(["AutoConfig", "AutoModelForSeq2SeqLM"], "custom.Thing")
    edit_json(marian / "config.json", auto_map=classes, _attn_implementation="someone/kernel")
    edit_json(marian / "tokenizer_config.json", auto_map={"AutoTokenizer": ["custom.Thing", None]})
    assert translate(marian) == expected

    class Touch:
        def __reduce__(self):
            return open, (str(witness), "w")

    (marian / "model.safetensors").unlink()
    (marian / "pytorch_model.bin").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(RunError, match="cannot read"):
        translate(marian)
    assert not witness.exists()


def test_a_folder_is_left_alone_and_its_changes_are_seen(marian):
    files, before = set(marian.iterdir()), translate(marian)
    (find_model(marian).path / "pieces.json").write_text("damaged")
    assert translate(marian) == before and set(marian.iterdir()) == files
    weights = load_file(marian / "model.safetensors")
    save_file({name: -weight for name, weight in weights.items()}, marian / "model.safetensors")
    assert translate(marian) != before


def test_translating_again_imports_neither_torch_nor_transformers(tiny_pretrained):
    folders = [str(tiny_pretrained(family)) for family in ("marian", "nllb")]
    expected = [translate(folder, engine="ctranslate2") for folder in folders]
    code = (
        "import sys; from transformer_cli import Translator\n"
        f"print([Translator.load(f, engine='ctranslate2').translate({LINES}, **{EN_DE})"
        f" for f in {folders}], {{'torch', 'transformers', 'huggingface_hub'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == f"{expected} set()\n"


def test_without_the_extra_it_says_what_to_install(marian, monkeypatch):
    monkeypatch.setattr(pretrained_folder, "find_spec", lambda _: None)
    with pytest.raises(RunError, match=r"pip install 'transformer-cli\[pretrained\]'"):
        find_model(marian)


@pytest.mark.parametrize(
    ("family", "language", "tag"),
    [
        *(("nllb", name, "deu_Latn") for name in ("de", "DE-at", "German", "deu", "deu_Latn")),
        *(("nllb", name, "zho_Hans") for name in ("zh", "zh-CN")),
        *(("nllb", name, "zho_Hant") for name in ("zh-TW", "zh-Hant")),
        ("nllb", "ar", "arb_Arab"),
        ("nllb", "no", "nob_Latn"),
        ("nllb", "pt-BR", "por_Latn"),
        ("m2m100", "nb", "__no__"),
        ("m2m100", "tl", "__tl__"),
        ("mbart50", "ja", "ja_XX"),
    ],
)
def test_a_language_finds_its_tag(tiny_pretrained, family, language, tag):
    tokenizer = find_model(tiny_pretrained(family)).tokenizer
    [token] = tokenizer.target_prefix(Direction("en", language))
    [[first, *_]] = tokenizer.encode_sources([""], Direction(language, "en"))
    assert tokenizer.target_pieces[token] == tokenizer.source_pieces[first] == tag


@pytest.mark.parametrize(
    ("family", "source", "to", "message"),
    [
        ("marian", "de", "en", "cannot translate from 'de': it translates from en$"),
        ("t5", "en", "es", "cannot translate to 'es': it translates to de, fr$"),
        ("nllb", "en", "tlh", "cannot translate to 'tlh': .* other languages"),
        ("nllb", None, "de", "from 202 languages; name one with --from"),
        ("m2m100", "en", None, "to 100 languages; name one with --to"),
    ],
)
def test_a_language_that_the_model_lacks_is_refused(tiny_pretrained, family, source, to, message):
    with pytest.raises(UserError, match=message):
        find_model(tiny_pretrained(family)).languages.direction(source, to)


def test_a_multilingual_model_evaluates_any_direction(tiny_pretrained):
    folder, pairs = tiny_pretrained("m2m100"), [(b, a) for a, b in PAIRS[:3]]
    found = evaluate(folder, pairs, source="de", to="en").translations
    translator, sources = Translator.load(folder), [source for source, _ in pairs]
    assert found == translator.translate(sources, source="de", to="en")
    assert found != translator.translate(sources, source="de", to="fr")


def test_text_longer_than_the_position_table_is_translated_and_scored(tiny_pretrained):
    line = " ".join(source.strip(".?!") for source, _ in PAIRS[:30])
    for engine in "torch", "ctranslate2":
        translator = Translator.load(tiny_pretrained("marian"), engine=engine)
        assert translator.translate([line])[0]
        assert translator.score([(line, line)])[0].tokens == translator.tokenizer.max_tokens


@pytest.mark.parametrize(
    "family",
    ["t5", *(pytest.param(f, marks=pytest.mark.pretrained) for f in FAMILIES if f != "t5")],
)
def test_an_export_serves_us_transformers_and_its_own_script(
    tiny_pretrained, family, tmp_path, monkeypatch
):
    original, exported = tiny_pretrained(family), tmp_path / "exported"
    export(find_model(original), exported)
    assert translate(exported) == translate(original)
    assert not find_model(exported).conversions(), "the exported conversion serves"
    texts = (
        file.read_text("utf-8") for file in exported.rglob("*") if file.suffix in (".json", ".md")
    )
    assert not any(str(original.parent) in text or str(tmp_path) in text for text in texts)

    (tokenizer, model), (their_tokenizer, theirs) = (
        load_library(family, f) for f in (exported, original)
    )
    torch.testing.assert_close(model.state_dict(), theirs.state_dict(), rtol=0, atol=0)
    request = REQUESTS.get(family, "") + LINES[0]
    assert tokenizer(request) == their_tokenizer(request)

    ours, script = Translator.load(exported, engine="ctranslate2"), {}
    direction = ours.languages.directions[0]
    [source] = ours.tokenizer.encode_sources(LINES[:1], direction)
    search = Search(prefix=ours.tokenizer.target_prefix(direction))
    [[best]] = ours.engine.translate([source], [5], search)
    monkeypatch.chdir(exported)
    exec(re.search(r"```python\n(.*)```", Path("README.md").read_text("utf-8"), re.S)[1], script)
    assert script["translate"](LINES[0]).strip().startswith(ours.tokenizer.decode([best.ids])[0])


def test_inspect_says_that_it_cannot(tiny_pretrained):
    with pytest.raises(UserError, match="pretrained"):
        inspect(find_model(tiny_pretrained("t5")), LINES[0])
