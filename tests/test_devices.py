"""What happens when a device, a platform or a compiler lets us down. No GPU is needed."""

import importlib
import os
import sys

import ctranslate2
import pytest
import torch

import transformer_cli
from tests.test_resume import crash_at, weights
from transformer_cli import Translator, device, train
from transformer_cli.device import CPU
from transformer_cli.evaluation import metrics
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.training import job, optimizer, self_test, step


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_a_sound_device_passes_its_trial_with_room_to_spare(monkeypatch, dtype):
    monkeypatch.setattr(self_test, "_TOLERANCE", self_test._TOLERANCE / 2)
    assert self_test.find_fault(CPU, dtype) is None


@pytest.mark.parametrize("factor", [0.0, 2.0, torch.nan])
def test_one_wrong_gradient_fails_the_trial(monkeypatch, factor):
    def faulty(model, batch, config, weight, dtype):
        step.backpropagate(model, batch, config, weight, dtype)
        model.projection.weight.grad *= factor if dtype == torch.bfloat16 else 1

    monkeypatch.setattr(self_test, "backpropagate", faulty)
    assert "gradient of projection.weight" in self_test.find_fault(CPU, torch.bfloat16)


def test_a_wrong_update_fails_the_trial(monkeypatch):
    real = optimizer.orthogonalize
    monkeypatch.setattr(optimizer, "orthogonalize", lambda x: real(x) * (x.dtype == torch.float32))
    assert "update differs" in self_test.find_fault(CPU, torch.bfloat16)


def test_a_device_that_fails_leaves_the_run_to_the_cpu(tiny_config, tmp_path, monkeypatch, caplog):
    expected = weights(train(tiny_config, tmp_path / "cpu"))
    monkeypatch.setattr(job, "choose_device", lambda _: torch.device("meta"))  # it cannot compute
    assert weights(train(tiny_config, tmp_path / "run")) == expected
    assert "A trial step failed on meta" in caplog.text


@pytest.mark.parametrize(
    ("engine", "kind"), [("auto", "CTranslate2Engine"), ("torch", "TorchEngine")]
)
def test_a_card_without_kernels_leaves_translating_to_the_cpu(
    toy_run, monkeypatch, caplog, engine, kind
):
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(device, "choose_device", lambda: torch.device("meta"))
    translator = Translator.load(toy_run, engine=engine)
    assert type(translator.engine).__name__ == kind
    assert translator.translate(["I want a beer."]) == ["Ich möchte ein Bier."]
    assert caplog.text.count("PyTorch cannot compute on meta") == 1


@pytest.mark.parametrize(
    ("version", "chosen"), [("2.9.0", "cpu"), ("2.13.0", "cpu"), ("2.14.0", "mps")]
)
def test_apples_gpu_needs_a_torch_that_computes_rightly_on_it(monkeypatch, version, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)(version))
    assert device.choose_device().type == device.choose_device("mps").type == chosen


@pytest.mark.parametrize(
    ("platform", "added"), [("win32", {"KMP_DUPLICATE_LIB_OK": "TRUE"}), ("linux", {})]
)
def test_two_openmp_runtimes_are_allowed_on_windows_alone(monkeypatch, platform, added):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(os, "environ", environment := {})
        importlib.reload(transformer_cli)
    assert environment == added


@pytest.mark.parametrize(
    ("text", "module"), [("これはペンです。", "MeCab"), ("이것은 펜입니다.", "mecab_ko")]
)
def test_mecab_without_its_dictionary_is_not_used(monkeypatch, text, module):
    monkeypatch.setattr(metrics, "find_spec", lambda name: name == module)
    scorer = metrics.Scorer([[text]])
    assert scorer.scores([text]) == pytest.approx((100, 100))
    assert "tok:char" in scorer.signatures()[0]


class FailingBackward(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x.clone())

    @staticmethod
    def backward(context, gradient):
        raise RuntimeError("no code for this\nand pages more")


@pytest.mark.parametrize(
    "failure", [lambda x: 1 / 0, FailingBackward.apply], ids=["forward", "backward"]
)
def test_a_failing_compiler_changes_nothing(tiny_config, tmp_path, monkeypatch, caplog, failure):
    def compile_badly(model):
        model.encoder[0].register_forward_hook(lambda _, inputs, output: failure(output))

    tiny_config["model"]["dropout"] = 0
    monkeypatch.setattr(step, "_can_fuse", lambda *_: False)  # as on a GPU
    expected = weights(train(tiny_config, tmp_path / "eager"))
    monkeypatch.setattr(job, "_is_long", lambda *_: True)
    monkeypatch.setattr(step, "can_compile", lambda _: True)
    monkeypatch.setattr(step, "compile_layers", compile_badly)
    assert weights(train(tiny_config, tmp_path / "run")) == expected
    assert caplog.text.count("Compiling failed") == 1


@pytest.mark.parametrize(
    ("first", "second", "scale"),
    [
        ("float32", "float16", 2**12.002),
        ("float16", "float16", 2**12.004),
        ("float16", "float32", 1),
    ],
)
def test_the_loss_scale_suits_the_precision_after_resuming(
    tiny_config, tmp_path, first, second, scale
):
    tiny_config["training"]["checkpoint_every"] = 2
    for precision, last_step in (first, 3), (second, 5):
        tiny_config["training"]["precision"] = precision
        crash_at(tiny_config, tmp_path / "run", last_step)
    tensors, _ = RunFolder(tmp_path / "run").checkpoints.read()
    assert tensors["loss_scale"].item() == pytest.approx(scale, rel=1e-5)
