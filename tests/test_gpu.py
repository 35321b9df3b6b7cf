"""These need a GPU, and skip without one. `make test-gpu` runs them alone."""

import shutil

import pytest
import torch

from tests.models import SPECIALS, random_model, random_sentences
from tests.pretrained_models import FAMILIES
from tests.test_engines import PAIRS, SOURCES
from tests.test_fine_tuning import tuning
from tests.test_resume import crash_at, history
from tests.test_synthetic_pairs import with_mono
from tests.word_languages import share_right
from transformer_cli import Translator, train
from transformer_cli.device import choose_device
from transformer_cli.engines import Search
from transformer_cli.engines.pytorch import TorchEngine
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.training import job, kernels, self_test, step

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(choose_device().type == "cpu", reason="no GPU")]


@pytest.mark.parametrize("beam", [1, 4])
def test_search_on_the_gpu_equals_the_cpus(beam):
    model, sources = random_model().float(), random_sentences([3, 9, 1, 6])
    on_cpu = TorchEngine(model, SPECIALS).translate(sources, [9, 5, 7, 12], Search(beam))
    on_gpu = TorchEngine(model.to(choose_device()), SPECIALS).translate(
        sources, [9, 5, 7, 12], Search(beam)
    )
    assert [best.ids for [best] in on_gpu] == [best.ids for [best] in on_cpu]


@pytest.mark.parametrize("precision", ["auto", "float32", "float16"])
def test_the_toy_task_is_learnt_on_the_gpu(tmp_path, caplog, precision):
    with caplog.at_level("INFO"):
        run = train("toy", tmp_path / "run", overrides=[f"training.precision={precision}"])
    assert "Training on the GPU" in caplog.text
    for engine in "torch", "ctranslate2":
        translations = Translator.load(run, engine=engine).translate(SOURCES)
        assert sum(
            t == target for t, (_, target) in zip(translations, PAIRS, strict=True)
        ) > 0.9 * len(PAIRS)


def test_a_run_moves_from_the_gpu_to_the_cpu(tiny_config, tmp_path):
    on_gpu = tiny_config | {
        "training": tiny_config["training"] | {"device": "auto", "checkpoint_every": 2}
    }
    crash_at(on_gpu, tmp_path / "run", 6)
    steps = []
    train(tiny_config, tmp_path / "run", on_progress=lambda progress: steps.append(progress.step))
    assert steps == list(range(5, 13))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_the_gpu_passes_its_trial_with_room_to_spare(monkeypatch, dtype):
    monkeypatch.setattr(self_test, "_TOLERANCE", self_test._TOLERANCE / 2)
    assert self_test.find_fault(choose_device(), dtype) is None


def test_the_gpus_random_state_and_settings_are_left_alone(tiny_config, tmp_path):
    def state():
        random = torch.get_device_module(choose_device()).get_rng_state().tolist()
        return random, torch.backends.cuda.cudnn_sdp_enabled()

    before = state()
    run = train(tiny_config, tmp_path / "run", overrides=["training.device=auto"])
    Translator.load(run, engine="torch").translate(SOURCES[:5])
    assert state() == before


def test_a_bare_model_is_fine_tuned_and_resumed_on_the_gpu(toy_run, tmp_path):
    bare = shutil.copytree(toy_run / "model", tmp_path / "bare")
    config = tuning(bare, max_steps=40, batch_tokens=150, learning_rate=0.01, checkpoint_every=10)
    crash_at(config, tmp_path / "run", 20)
    outcome = RunFolder(train(config, tmp_path / "run")).outcome.read()
    assert outcome["best"]["chrf"] > outcome["start"]["chrf"] + 20


def test_a_run_back_translates_resumes_and_samples_on_the_gpu(tmp_path):
    config = with_mono(tmp_path, max_steps=400, checkpoint_every=10, device="auto")
    crash_at(config, tmp_path / "run", 100)
    translator = Translator.load(train(config, tmp_path / "run"), engine="torch")
    assert share_right(translator, "en", "de") > 0.9
    source = ["red cat sees blue dog today."]
    assert translator.translate(source, mbr=8) == translator.translate(source)


@pytest.mark.parametrize("rank", [4, 0], ids=["low rank", "all weights"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_pretrained_model_is_tuned_on_the_gpu(tiny_pretrained, tmp_path, family, rank):
    data = {"source": "en", "target": "de", "train": PAIRS[:40], "valid": PAIRS[40:42]}
    training = {"max_steps": 30, "batch_tokens": 200, "lora_rank": rank, "learning_rate": 0.01}
    config = {"data": data, "training": training | {"init": str(tiny_pretrained(family))}}
    run = train(config, tmp_path / "run")
    first, *_, last = (record["perplexity"] for record in history(run) if "perplexity" in record)
    assert last < 0.9 * first


@pytest.mark.skipif(not kernels.can_compile(choose_device()), reason="no compiler")
@pytest.mark.parametrize("fails", [False, True], ids=["compiled", "backward fails"])
def test_the_toy_task_is_learnt_whether_or_not_it_compiles(tmp_path, monkeypatch, caplog, fails):
    from torch._dynamo.backends.common import aot_autograd

    failing = aot_autograd(fw_compiler=lambda graph, _: graph, bw_compiler=lambda *_: 1 / 0)
    backend = failing if fails else "inductor"
    monkeypatch.setattr(job, "_is_long", lambda *_: True)
    monkeypatch.setattr(step, "compile_layers", lambda m: kernels.compile_layers(m, backend))
    assert RunFolder(train("toy", tmp_path / "run")).outcome.read()["best"]["bleu"] > 90
    assert ("Compiling failed" in caplog.text) == fails


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="fewer than two GPUs")
def test_two_gpus_learn_the_toy_task(tmp_path, cli):
    assert (
        cli("train", "--config", "toy", "--devices", 2, "--out", tmp_path / "run").returncode == 0
    )
    assert RunFolder(tmp_path / "run").outcome.read()["best"]["bleu"] > 90
