"""What happens when a device, a precision or a compiler lets us down. No GPU is needed."""

import pytest
import torch

from tests.test_resume import crash_at, weights
from transformer_cli import train
from transformer_cli.device import CPU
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
