"""A run is never lost: not to a kill, a fault of the disk, a bad step or a careless command."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import pytest
import torch

from tests.conftest import COMMAND, needs_posix
from transformer_cli import RunError, TransformerError, Translator, train
from transformer_cli.storage.run_folder import RunFolder
from transformer_cli.training import step

KILLS = int(os.environ.get("KILLS", 4))


def weights(run):
    return (run / "model" / "model.safetensors").read_bytes()


def history(run):
    return [
        {k: v for k, v in r.items() if "second" not in k} for r in RunFolder(run).metrics.read()
    ]


def checkpoints(run):
    return sorted(run.glob("checkpoint-*"))


def start(config, run, **options):
    file = run.with_suffix(".yaml")
    file.write_text(json.dumps(config))
    return subprocess.Popen(
        [*COMMAND, "train", "--config", file, "--out", run],
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.0005)


def crash_at(config, run, last_step):
    def crash(progress):
        if progress.step == last_step:
            raise SystemExit

    with pytest.raises(SystemExit):
        train(config, run, on_progress=crash)


@pytest.fixture
def config(tiny_config):
    tiny_config["training"]["checkpoint_every"] = 3
    return tiny_config


def test_killed_at_random_moments_a_run_ends_as_if_unbroken(config, tmp_path):
    config["training"] |= {"max_steps": 25 * KILLS, "validate_every": 20, "patience": 1000}
    run, draw = tmp_path / "killed", random.Random(0)
    for kill in range(KILLS):
        before = checkpoints(run)
        with start(config, run) as process:
            if kill % 10 == 0:  # while preparing, or about to resume
                wait_until(lambda: (run / ".lock").exists(), process)
            else:
                wait_until(lambda: checkpoints(run) != before, process)  # noqa: B023
            if kill % 2:  # in the middle of a save
                wait_until(lambda: any(run.glob(".checkpoint-*.tmp")), process)
            else:
                time.sleep(draw.uniform(0, 0.06))
            process.kill()
    assert not (run / "outcome.json").exists()
    unbroken = train(config, tmp_path / "unbroken")
    assert weights(train(config, run)) == weights(unbroken)
    assert history(run) == history(unbroken)
    assert {file.name for file in run.rglob("*")} == {file.name for file in unbroken.rglob("*")}


@needs_posix
@pytest.mark.parametrize("name", [signal.SIGINT, signal.SIGTERM])
def test_a_live_run_is_locked_and_a_signal_saves_it(config, tmp_path, name):
    config["training"] = {"max_steps": 10**6}
    run = tmp_path / "run"
    with start(config, run) as process:
        wait_until(lambda: RunFolder(run).metrics.read(), process)
        try:
            with pytest.raises(RunError, match="being trained right now"):
                train(config, run, restart=True)
        finally:
            process.send_signal(name)
        assert "Stopped and saved" in process.stderr.read()
    assert process.returncode == 1
    assert len(checkpoints(run)) == 1
    assert Translator.load(run).translate(["I want a beer."])[0]


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[:-50], lambda b: b[:-50] + bytes([b[-50] ^ 1]) + b[-49:]],
    ids=["cut", "flipped"],
)
def test_a_damaged_checkpoint_costs_one_interval(config, tmp_path, caplog, damage):
    run, steps = tmp_path / "run", []
    crash_at(config, run, 11)
    _, newest = checkpoints(run)
    newest.write_bytes(damage(newest.read_bytes()))
    train(config, run, on_progress=lambda progress: steps.append(progress.step))
    assert steps == [7, 8, 9, 10, 11, 12]
    assert f"{newest} is damaged" in caplog.text
    assert weights(run) == weights(train(config, tmp_path / "unbroken"))


def test_a_full_disk_costs_one_interval(config, tmp_path):
    resource = pytest.importorskip("resource")
    run = tmp_path / "run"
    crash_at(config, run, 5)
    [saved] = checkpoints(run)
    room = saved.stat().st_size // 2
    with start(
        config, run, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    ) as process:
        assert f"error: cannot write to {run}" in process.stderr.read()
    assert (process.returncode, checkpoints(run)) == (2, [saved])
    assert weights(train(config, run)) == weights(train(config, tmp_path / "unbroken"))


@pytest.mark.parametrize(
    "stray",
    [
        b"\0\xff",
        b"",
        b"[1]",
        b'{"note": 1}',
        b'{"step": "x", "seconds": 1, "loss": 1}',
        b'{"step": 1, "seconds": 1, "chrf": 1}',
    ],
)
def test_a_stray_line_in_the_metrics_is_left_out(tmp_path, caplog, stray):
    run = shutil.copytree(Path(__file__).parent / "runs" / "v1", tmp_path / "run")
    metrics = RunFolder(run).metrics
    before = metrics.read()
    metrics.path.write_bytes(metrics.path.read_bytes().replace(b"\n", b"\n%b\n" % stray, 1))
    assert metrics.read() == before
    assert "metrics.jsonl, line 2: damaged" in caplog.text


def inject_nan(monkeypatch, calls):
    real, n_calls, seen = step.Trainer._accumulate, iter(range(1, 1000)), []

    def poisoned(trainer, examples, weight):
        seen.append(trainer.model.projection.weight.detach().clone())
        return real(trainer, examples, weight * (torch.nan if next(n_calls) in calls else 1))

    monkeypatch.setattr(step.Trainer, "_accumulate", poisoned)
    return seen


def test_a_step_that_is_not_finite_moves_no_weight(config, tmp_path, monkeypatch, caplog):
    before_step = inject_nan(monkeypatch, [4])
    model = RunFolder(train(config, tmp_path / "run")).model.read_model()
    assert [torch.equal(a, b) for a, b in pairwise(before_step[2:6])] == [
        False,
        True,
        False,
    ]
    assert all(p.isfinite().all() for p in model.parameters())
    assert "Skipped step 4" in caplog.text


def test_many_such_steps_stop_the_run_with_its_last_good_state(config, tmp_path, monkeypatch):
    config["training"]["max_steps"] = 20
    run = tmp_path / "run"
    inject_nan(monkeypatch, range(4, 100))
    with pytest.raises(TransformerError, match="not been finite for 8 steps"):
        train(config, run)
    monkeypatch.undo()
    assert weights(train(config, run)) == weights(train(config, tmp_path / "unbroken"))


def test_a_time_budget_counts_what_was_spent_before(config, tmp_path):
    config["training"] = {"max_minutes": 10, "checkpoint_every": 1}
    run, seen = tmp_path / "run", []
    crash_at(config, run, 3)
    tensors, state = RunFolder(run).checkpoints.read()
    RunFolder(run).checkpoints.write(tensors, state | {"seconds": 600})
    train(config, run, on_progress=seen.append)
    assert [(progress.step, progress.done) for progress in seen] == [(3, 1)]


def test_a_finished_run_is_left_alone(config, tmp_path, caplog):
    run = train(config, tmp_path / "run")
    written = (run / "model" / "model.safetensors").stat().st_mtime_ns
    with caplog.at_level("INFO"):
        train(config, run)
        train(run / "config.yaml")
    assert caplog.text.count(f"--init {run}") == 2
    assert (run / "model" / "model.safetensors").stat().st_mtime_ns == written


def test_other_settings_or_data_are_named_and_change_nothing(config, tmp_path):
    run = train(config, tmp_path / "run")
    before = weights(run)
    with pytest.raises(RunError, match=r"model\.d_ff was 32, now 64.*--restart"):
        train(config, run, overrides=["model.d_ff=64"])
    with (tmp_path / "train.tsv").open("a") as file:
        file.write("One more.\tNoch eins.\n")
    with pytest.raises(RunError, match=r"data\.train has other contents"):
        train(config, run)
    assert weights(run) == before


def test_restart_replaces_only_what_a_run_wrote_and_only_once_the_input_is_good(config, tmp_path):
    run = train(config, tmp_path / "run")
    before = weights(run)
    mine = ["notes.txt", "checkpoint-best.safetensors", "model/ctranslate2-int8-exported"]
    for name in mine:
        (run / name).write_text("mine")
    (tmp_path / "empty.tsv").touch()
    with pytest.raises(TransformerError, match="no sentence pairs"):
        train(config, run, overrides=[f"data.train={tmp_path / 'empty.tsv'}"], restart=True)
    with pytest.raises(TransformerError, match="does not fit in memory"):
        train(config, run, overrides=["model.d_model=10000000"], restart=True)
    assert weights(run) == before

    encoded = (run / "train.tokens").stat().st_mtime_ns
    train(config, run, overrides=["model.d_ff=64"], restart=True)
    assert RunFolder(run).model.read_model().config.d_ff == 64
    assert (run / "train.tokens").stat().st_mtime_ns == encoded
    assert [(run / name).read_text() for name in mine] == ["mine"] * 3


def test_a_model_copied_without_its_training_files_is_not_overwritten(config, tmp_path):
    run = train(config, tmp_path / "run")
    (run / "request.json").unlink()
    with pytest.raises(RunError, match="holds a model"):
        train(config, run)


def test_a_copy_of_a_runs_config_does_not_make_its_folder_a_run(config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = (train(config, "first") / "config.yaml").read_text() + "# mine\n"
    (tmp_path / "config.yaml").write_text(plan)
    assert train("config.yaml").resolve() == tmp_path / "runs" / "config"
    with pytest.raises(RunError, match="which no run wrote"):
        train("config.yaml", ".", restart=True)
    assert (tmp_path / "config.yaml").read_text() == plan


@pytest.mark.parametrize(
    "name", ["config.yaml", "model/model.json", "test.jsonl", "model/model.safetensors"]
)
def test_a_users_own_file_is_never_overwritten(config, tmp_path, name):
    (tmp_path / "model").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(RunError, match="which no run wrote"):
        train(config, tmp_path, restart=True)
    assert (tmp_path / name).read_text() == "mine"
