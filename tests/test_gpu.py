"""These need a GPU, and skip without one. `make test-gpu` runs them alone."""

import pytest
import torch

from tests.models import SPECIALS, random_model, random_sentences
from tests.test_engines import PAIRS, SOURCES
from tests.test_resume import crash_at
from transformer_cli import Translator, train
from transformer_cli.device import choose_device
from transformer_cli.engines import Search
from transformer_cli.engines.pytorch import TorchEngine
from transformer_cli.storage.run_folder import RunFolder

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


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="fewer than two GPUs")
def test_two_gpus_learn_the_toy_task(tmp_path, cli):
    assert (
        cli("train", "--config", "toy", "--devices", 2, "--out", tmp_path / "run").returncode == 0
    )
    assert RunFolder(tmp_path / "run").outcome.read()["best"]["bleu"] > 90
