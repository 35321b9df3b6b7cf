"""Several processes over gloo, which is what several GPUs do over NCCL."""

import json
import os
import socket
import subprocess
import sys

import pytest
import torch

from tests.conftest import COMMAND
from tests.test_resume import wait_until
from transformer_cli import train
from transformer_cli.storage.run_folder import RunFolder


@pytest.fixture
def arguments(tiny_config, tmp_path):
    tiny_config["model"]["dropout"] = 0
    tiny_config["training"] |= {"validate_every": 100, "precision": "float32"}
    (tmp_path / "tiny.yaml").write_text(json.dumps(tiny_config))
    return ["train", "--config", tmp_path / "tiny.yaml", "--out", tmp_path / "ranks"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def assert_equals_one_process(config, folder):
    alone, together = RunFolder(train(config, folder / "alone")), RunFolder(folder / "ranks")
    torch.testing.assert_close(
        together.model.read_model().state_dict(),
        alone.model.read_model().state_dict(),
        atol=1e-4,
        rtol=0,
    )
    assert [r.get("tokens") for r in together.metrics.read()] == [
        r.get("tokens") for r in alone.metrics.read()
    ]


def test_two_devices_equal_one_process(arguments, tiny_config, tmp_path, cli):
    result = cli(*arguments, "--devices", 2, env={"CUDA_VISIBLE_DEVICES": ""})
    assert result.stderr.count("as 2 ranks") == 1
    assert_equals_one_process(tiny_config, tmp_path)


def test_two_torchrun_nodes_equal_one_process(arguments, tiny_config, tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nnodes=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    nodes = [
        subprocess.Popen([*torchrun, f"--node-rank={i}", *COMMAND[1:], *arguments]) for i in (0, 1)
    ]
    assert [node.wait(120) for node in nodes] == [0, 0]
    assert_equals_one_process(tiny_config, tmp_path)


@pytest.mark.parametrize("dying", [0, 1])
def test_a_dying_rank_ends_the_other(arguments, tmp_path, dying):
    group = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": free_port(),
        "WORLD_SIZE": "2",
        "OMP_NUM_THREADS": "1",
    }
    command = [*COMMAND, *arguments, "--set", "training.max_steps=1000000"]
    ranks = [
        subprocess.Popen(command, env=group | {"RANK": i}, stderr=subprocess.PIPE, text=True)
        for i in "01"
    ]
    wait_until(RunFolder(tmp_path / "ranks").metrics.read, ranks[0])
    ranks[dying].kill()
    messages = [rank.communicate(timeout=60)[1] for rank in ranks]
    assert ranks[1 - dying].returncode == 1
    assert "error: lost contact with another rank" in messages[1 - dying]
