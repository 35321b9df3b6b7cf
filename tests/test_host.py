"""The library works inside any program, and leaves that program as it was."""

import csv
import os
import random
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch._dynamo

from tests.conftest import needs_posix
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


FORKING = """
import os, signal, sys
from transformer_cli import Translator

translator, lines = Translator.load(sys.argv[1], engine=sys.argv[2]), ["I want a beer. " * 9]
use = lambda: (translator.translate(lines), translator.score([lines * 2]))
expected = use()
for is_used in [True] if sys.argv[2] == 'torch' else [True, False]:
    if not (child := os.fork()):
        signal.alarm(60)  # the fault to find is a hang, in the work or on the way out
        assert not is_used or use() == expected
        del translator
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
"""


@needs_posix
@pytest.mark.parametrize("engine", ["torch", "ctranslate2"])
def test_a_loaded_translator_works_in_a_forked_worker(toy_run, engine):
    if engine == "torch" and torch.mps.is_available():
        pytest.skip("a GPU does not survive a fork")
    environment = os.environ | {"OMP_NUM_THREADS": "2", "CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-c", FORKING, toy_run, engine], env=environment, check=True)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_cudnns_attention_is_off_only_during_a_forward_pass():
    with autocast(torch.device("cuda"), torch.float32):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert torch.backends.cuda.cudnn_sdp_enabled()
