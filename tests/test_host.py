"""The library works inside any program, and leaves that program as it was."""

import csv
import random
import shutil
import signal

import numpy as np
import pytest
import torch
import torch._dynamo

from tests.test_resume import weights
from transformer_cli import Translator, evaluate, train
from transformer_cli.device import autocast
from transformer_cli.storage.run_folder import find_model
from transformer_cli.training.kernels.dropout import long_mask


def host_state():
    return {
        "threads": torch.get_num_threads(),
        "random": (random.getstate(), np.random.get_state()[1].tolist()),
        "torch's random": torch.get_rng_state().tolist(),
        "modes": (torch.is_grad_enabled(), torch.is_inference_mode_enabled()),
        "cuDNN": torch.backends.cuda.cudnn_sdp_enabled(),
        "compiler": torch._dynamo.config.suppress_errors,
        "signals": list(map(signal.getsignal, (signal.SIGINT, signal.SIGTERM))),
        "csv": csv.field_size_limit(),
    }


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_training_ignores_the_hosts_mode_and_leaves_nothing_behind(tiny_config, tmp_path, mode):
    expected = weights(train(tiny_config, tmp_path / "plain"))
    with mode():
        torch.rand(1)
        before = host_state()
        assert weights(train(tiny_config, tmp_path / "run")) == expected
        assert host_state() == before
    assert long_mask.cache_info().currsize == 0


@pytest.mark.parametrize("engine", ["torch", "ctranslate2"])
def test_translating_leaves_nothing_behind(toy_run, tmp_path, engine):
    model = find_model(shutil.copytree(toy_run / "model", tmp_path / "model"))
    for folder in model.conversions():
        shutil.rmtree(folder)
    before = host_state()
    assert Translator.load(model.path, engine=engine).translate(["A tea, please."]) != [""]
    evaluate(model.path, [("A tea, please.", "Einen Tee, bitte.")], engine=engine)
    assert host_state() == before


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_cudnns_attention_is_off_only_during_a_forward_pass():
    with autocast(torch.device("cuda"), torch.float32):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert torch.backends.cuda.cudnn_sdp_enabled()
