import pytest

from transformer_cli import ConfigError
from transformer_cli.config_file import bundled_configs, load_config

DATA = "data: {source: en, target: de, train: pairs.tsv}\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        file = tmp_path / "config.yaml"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(file, overrides)

    return load


def test_values_get_their_types_from_the_settings(load):
    config = load(
        "data: {source: no, target: on, train: a.tsv}\ntraining: {learning_rate: 1e-4, seed: 010}"
    )
    assert (config.data.source, config.data.target) == ("no", "on")
    assert (config.training.learning_rate, config.training.seed) == (0.0001, 10)


@pytest.mark.parametrize("section", ["model:", "model: {}"])
def test_an_empty_model_section_is_the_base_model(load, section):
    model = load(DATA + section).model
    assert (model.d_model, model.d_ff, model.n_heads, model.decoder_depth) == (512, 2048, 8, 6)
    assert load(DATA).model is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DATA + "model: {d_modle: 8}", "did you mean 'model.d_model'"),
        (DATA + "trainig: {seed: 1}", "did you mean 'training'"),
        (DATA + "training: {dropout: 0.1}", "did you mean 'model.dropout'"),
        ("data: {source: en, target: de, train: {file: a}}", "did you mean 'data.train.files'"),
        ("data: {source: en, train: a.tsv}", "'data.target' is missing"),
        (DATA + "model: {d_model: 100}", r"d_model \(100\) must be divisible by n_heads \(8\)"),
        (DATA + "model: {dropout: .nan}", "model.dropout"),
        (DATA + "training: {learning_rate: nan}", "learning_rate: should be a finite number"),
        (DATA + "training: {max_steps: yes}", "max_steps: should be a valid integer"),
        (DATA + "model: small", "'model' must be a section"),
        (DATA + "model: {}\nmodel: {}", "line 3: 'model' appears twice"),
        (DATA + "model:\n\td_model: 8", "line 3: .*indent with spaces"),
        ("", "holds no settings"),
        (DATA.encode() + b"# \xe4", "not UTF-8"),
        (DATA + "model: !!python/object/apply:os.getpid []", "'model' must be a section"),
    ],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(ConfigError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("training.max_steps=many", "^--set training.max_steps: .*valid integer"),
        ("training={seed: -1}", "^--set training: training.seed"),
        ("model.dropout=2", "^--set model.dropout: .*less than 1"),
        ("data.target=en", "^--set data.target: .*both 'en'"),
        ("trainig.seed=1", "^--set trainig.seed: .*did you mean 'training'"),
        ("training.epochs=1", "did you mean 'training.max_epochs'"),
        ("training.max-step=1", "did you mean 'training.max_steps'"),
        ("training.warmup_steps=1", "^--set training.warmup_steps: .*the keys here are"),
        ("training.min_steps=1", "the keys here are"),
        ("training.min_learning_rate=1", "the keys here are"),
        ("model.n_encoder_layers=1", "the keys here are"),
    ],
)
def test_a_mistake_in_an_option_names_the_option_and_guesses_only_at_typos(load, override, message):
    with pytest.raises(ConfigError, match=message):
        load(DATA, "vocab.size=900", override)


def test_a_mistake_in_the_file_names_the_file_whatever_the_options(load):
    for mistake in "model: {d_model: 100}", "model: {d_ff: x}", "model: {d_modle: 8}":
        with pytest.raises(ConfigError, match=r"^\S+config\.yaml: "):
            load(DATA + mistake, "model.dropout=0.2")


@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 100_000,
        "#" * 1_000_001,
        "a: &a [*a]",
        "a0: &a0 x\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 20}]\n" for i in range(1, 12)),
    ],
    ids=["deep", "large", "circular", "aliases"],
)
def test_input_past_the_limits_is_refused(load, text):
    with pytest.raises(ConfigError, match="limit"):
        load(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    text = DATA + "Model:\n  d_model: 64  # größer\n"
    assert load(text.replace("\n", "\r\n").encode(encoding)) == load(text.lower())


def test_paths_are_relative_to_where_they_were_written(load, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    data = load(DATA, "data.valid=[v.en, v.de]", "data.test.files=http://localhost/t.tsv").data
    assert data.train[0].files == [str(tmp_path / "pairs.tsv")]
    assert data.valid[0].files == [str(tmp_path / "elsewhere" / name) for name in ("v.en", "v.de")]
    assert data.test[0].files == ["http://localhost/t.tsv"]


def test_files_group_into_corpora():
    train = [
        "/a.en",
        "/a.de",
        "/b.TSV.gz",
        ["/c.txt", "/d.txt"],
        {"files": "/e.csv", "weight": 2},
        "/f.txt",
    ]
    corpora = load_config({"data": {"source": "en", "target": "de", "train": train}}).data.train
    assert [(corpus.files, corpus.weight) for corpus in corpora] == [
        (["/a.en", "/a.de"], 1),
        (["/b.TSV.gz"], 1),
        (["/c.txt", "/d.txt"], 1),
        (["/e.csv"], 2),
        (["/f.txt"], 1),
    ]


def test_the_bundled_configs_are_valid():
    configs = {name: load_config(name) for name in bundled_configs()}
    assert configs.keys() >= {"toy", "base", "multi30k", "multi30k-best"}
    assert configs["base"].model == load_config("toy", ["model={bias: true}"]).model
    assert [len(corpus.sha256) for corpus in configs["multi30k"].data.train] == [2]
